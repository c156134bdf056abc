"""Files that are large enough to be mapped, and the cache's entries for files that change."""

import gc
import mmap
import os
import pickle
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import router
from command import run
from drawing import Drawing
from router import InputError, MapFileError, Router
from router.graph.connectivity import mark_main_networks, unmark_cut_off
from router.graph.streets import WELL_CONNECTED, Streets
from router.maps.opening import SAMPLE
from router.search.ch import contraction
from router.storage import store
from router.storage.packed import PackedNumbers

TRIP = "Bulevardi 14", "Unioninkatu 45"


@pytest.fixture
def large(tmp_path, monkeypatch):
    """The sample in a file, with every file counting as large."""
    monkeypatch.setattr(store, "MAPPED_FROM_BYTES", 1)
    monkeypatch.setenv("ROUTER_CACHE", str(tmp_path / "cache"))
    Router.sample().prepare(save_as=tmp_path / "city.router")
    return tmp_path / "city.router"


@pytest.fixture
def checks(monkeypatch):
    """Whether each file that is opened is checked."""
    found, read = [], Streets.read
    monkeypatch.setattr(Streets, "read", lambda file: found.append(file.needs_check) or read(file))
    return found


@pytest.mark.posix
def test_a_mapped_file_gives_the_same_answers(large, sample):
    city = Router.open(large)
    assert city._engine.network.file is not None
    for algorithm in router.ALGORITHMS:
        assert city.route(*TRIP, algorithm=algorithm).node_ids == sample.route(*TRIP).node_ids
    copy = pickle.loads(pickle.dumps(city))
    large.write_bytes(b"")
    assert copy.matrix(TRIP).duration_s[0, 1] == sample.route(*TRIP).duration_s


def test_saving_while_preparing_gives_the_same_file(large, tmp_path):
    Router.sample().prepare().save(tmp_path / "other.router")
    assert (tmp_path / "other.router").read_bytes() == large.read_bytes()


@pytest.mark.posix
def test_a_file_is_checked_once_and_again_when_it_has_changed(large, checks):
    content, copy = large.read_bytes(), large.with_name("copy.router")
    copy.write_bytes(content)
    for path in (large, copy, copy):
        Router.open(path)
    assert checks == [False, True, False]
    before = copy.stat()
    copy.write_bytes(content[:5000] + bytes([content[5000] ^ 1]) + content[5001:])
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        with pytest.raises(MapFileError, match="checksum"):
            Router.open(copy)


@pytest.mark.posix
def test_a_mapped_file_that_is_written_over_reaches_no_kernel(large):
    city = Router.open(large)
    route, works = city.route(*TRIP), city.scenario(closed="Kaisaniemenkatu")
    large.write_bytes(b"")
    point = (60.17, 24.945)
    queries = [
        lambda: city.route(point, point),
        lambda: city.route(point, point, algorithm="astar"),
        lambda: works.matrix([point]),
        lambda: city.geocode(TRIP[0]),
        lambda: city.reverse(point),
        lambda: city.route_nodes(1, 2),
        lambda: city.scenario("toll"),
        lambda: city.prepare(3),
        lambda: city.save(large.with_name("copy.router")),
        lambda: route.coordinates,
        lambda: route.stops,
        lambda: route.way_ids,
        city.to_networkx,
        city.info,
    ]
    for query in queries:
        with pytest.raises(MapFileError, match="written over"):
            query()


@pytest.mark.slow
def test_a_mapped_file_may_be_replaced(large, sample):
    city = Router.open(large)
    Router.sample("foot").save(large)
    assert city.route(*TRIP).cost == sample.route(*TRIP).cost


def test_a_scenario_leaves_the_mapped_map_and_its_file_alone(large, sample):
    city, content = Router.open(large), large.read_bytes()
    works = city.scenario(closed="Kaisaniemenkatu").scenario(speeds={sample.route(*TRIP).way_ids[0]: 5})
    same = sample.scenario(closed="Kaisaniemenkatu", speeds={sample.route(*TRIP).way_ids[0]: 5})
    assert works.route(*TRIP).cost == same.route(*TRIP).cost > city.route(*TRIP).cost
    assert city.route(*TRIP).cost == sample.route(*TRIP).cost
    assert large.read_bytes() == content


@pytest.mark.parametrize("street", ["Kaisaniemenkatu", "Bulevardi", "Unioninkatu"])
def test_streets_cut_off_by_a_closure_are_found_from_its_neighbourhood(sample, street):
    network = sample.scenario(closed=street)._engine.network
    flags = network.streets.edges["flags"]
    mark_main_networks(network.streets, network.turns)
    expected, before = flags.copy(), sample._engine.network.streets.edges["flags"]
    points = network.streets.shapes(np.flatnonzero(flags != before))[0]
    near = network.edges_in(*points.min(axis=0) - 0.001, *points.max(axis=0) + 0.001)
    flags |= before & WELL_CONNECTED
    unmark_cut_off(network.streets, network.turns, near)
    assert len(near) < len(flags)
    assert np.array_equal(flags, expected)


def test_the_index_finds_the_edges_in_a_box(sample):
    network, box = sample._engine.network, (60.168, 24.94, 60.171, 24.946)
    everything, inside = np.arange(len(network.streets.edges)), []
    for edge in everything:
        points = network.streets.shapes(everything[edge : edge + 1])[0]
        if (points.max(axis=0) >= box[:2]).all() and (points.min(axis=0) <= box[2:]).all():
            inside.append(edge)
    assert network.edges_in(*box).tolist() == inside != []
    main = [edge for edge, rank in zip(inside, network.streets.ranks(inside), strict=True) if rank <= 2]
    assert network.edges_in(*box, max_rank=2).tolist() == main != []
    assert not len(network.edges_in(0, 0, 1, 1))


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=9), st.integers(1, 90))
def test_packed_numbers_come_back(numbers, repeats):
    plain = np.array(numbers * repeats, np.int64)
    packed, some = PackedNumbers.of(plain), np.arange(len(plain))[::-7]
    assert packed.is_whole()
    assert np.array_equal(np.asarray(packed), plain)
    assert np.array_equal(packed[some], plain[some])
    assert np.array_equal(packed[repeats : 3 * repeats + 2], plain[repeats : 3 * repeats + 2])


def test_prepare_writes_one_file(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_CACHE", str(tmp_path / "cache"))
    assert not run("prepare", SAMPLE, "-o", tmp_path / "city.router").status
    assert list(tmp_path.rglob("*.router")) == [tmp_path / "city.router"]
    assert Router.open(tmp_path / "city.router").info()["hierarchy_arcs"]


@pytest.mark.slow
@pytest.mark.posix
def test_a_prepare_that_is_told_to_stop_leaves_nothing(sample, tmp_path):
    program = f"""import time
from router.cli import main
from router.search.ch import contraction
contraction.contract = lambda *_: print(flush=True) or time.sleep(100)
main(["prepare", {str(SAMPLE)!r}, "--metric", "distance", "-o", {str(tmp_path / "city.router")!r}])"""
    settings = os.environ | {"ROUTER_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)}
    root = Path(router.__file__).parents[1]
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=subprocess.PIPE, cwd=root, env=settings
    ) as child:
        child.stdout.readline()
        assert list(tmp_path.glob(".*.part"))
        child.send_signal(signal.SIGTERM)
    assert child.returncode == 128 + signal.SIGTERM
    assert {path.name for path in tmp_path.iterdir()} <= {"cache"}


def test_a_new_version_of_a_source_replaces_its_entry(tmp_path):
    def entries():
        return list((tmp_path / "maps").iterdir())

    Drawing("a b", {"ab": ""}).open(tmp_path, cache_dir=tmp_path, profile="foot")
    for picture in ("a b", "a  b"):
        city = Drawing(picture, {"ab": ""}).open(tmp_path, cache_dir=tmp_path)
        assert city.info()["streets_km"] == len(picture[1:]) / 10
        assert len(entries()) == 2


def test_prepared_files_cannot_be_joined(large):
    with pytest.raises(InputError, match="cannot be joined"):
        Router.open([large, SAMPLE])


def test_what_is_written_is_freed_before_the_contraction(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAPPED_FROM_BYTES", 1)
    monkeypatch.setattr(contraction, "LARGE_GRAPH_VERTICES", 1)
    city = Router.open(SAMPLE, cache_dir=tmp_path, keep=False)
    cost, landmarks, held = city.route(*TRIP).cost, weakref.ref(city._engine.prepared.landmarks), []
    contract = contraction.contract
    monkeypatch.setattr(contraction, "contract", lambda *given: held.append(landmarks()) or contract(*given))
    city.prepare(save_as=tmp_path / "city.router")
    assert held == [None] and city.route(*TRIP, algorithm="ch").cost == cost


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such limit")
def test_scenarios_use_up_no_file_descriptors(large):
    city = Router.open(large)
    city.scenario(closed="Kaisaniemenkatu").route(*TRIP)
    before = psutil.Process().num_fds()
    kept = [city.scenario(closed="Kaisaniemenkatu").route(*TRIP) for _ in range(5)]
    assert psutil.Process().num_fds() <= before
    assert len({route.cost for route in kept}) == 1


def test_a_copy_maps_its_own_bytes_and_lets_go_of_them(large):
    network = Router.open(large)._engine.network
    edges = network.streets.edges
    copy = network.copy_of(edges)
    assert np.array_equal(copy, edges) and not np.shares_memory(copy, edges)
    assert copy.base.nbytes < edges.nbytes + mmap.ALLOCATIONGRANULARITY
    pages = weakref.ref(copy.base)
    del copy
    assert pages() is None


def test_a_map_is_saved_over_the_file_that_it_is_mapped_from(large, sample):
    city = Router.open(large)
    city.prepare(3, hierarchy=False).save(large)
    assert Router.open(large).info()["landmarks"] == 3
    assert city.route(*TRIP).cost == sample.route(*TRIP).cost
    del city
    gc.collect()
    assert {path.name for path in large.parent.iterdir()} == {"cache", large.name}
