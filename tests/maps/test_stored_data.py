"""Prepared files and the cache, damaged in every way: the right answer or a clear error."""

import contextlib
import errno
import json
import math
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import osmium
import pytest
import xxhash

import router
from command import python, run
from drawing import Drawing
from router import InputError, MapFileError, Router, RouterError
from router.graph.streets import KEEPS_LEFT
from router.maps.opening import SAMPLE
from router.storage import store

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1.router"
TOWN = Drawing(
    "a b c\n x\nd e f\n   y\ng h i",
    {
        "abc": "name=North Street",
        "def": "name=Mill Lane",
        "ghi": "",
        "adg": "",
        "beh": "oneway=yes",
        "cfi": "access=private",
    },
    nodes={
        "x": "addr:street=North Street|addr:housenumber=1",
        "y": "addr:street=Mill Lane|addr:housenumber=7",
    },
    turns=[("abc", "b", "beh", "restriction=no_right_turn")],
)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    TOWN.open(folder).prepare(2).save(folder / "town.router")
    return (folder / "town.router").read_bytes()


def use(city):
    points = list(map(TOWN.points.get, "ahix"))
    city.info()
    city.matrix(points)
    for algorithm in router.ALGORITHMS:
        with contextlib.suppress(RouterError):
            route = city.route(*points, algorithm=algorithm)
            assert route.cost >= 0 and len(route.coordinates) >= 2
    with contextlib.suppress(RouterError):
        city.geocode("7 Mill Lane")


def resealed(content):
    """Return the bytes with the checksum that they now need."""
    return content[:12] + xxhash.xxh3_128_digest(content[store.HEADER.size :]) + content[store.HEADER.size :]


def taken_apart(content):
    """Return the bytes before the manifest, and the manifest."""
    start = len(content) - 4 - int.from_bytes(content[-4:], "little")
    return content[:start], json.loads(content[start:-4])


def test_a_file_of_format_1_opens_whole():
    city = Router.open(FORMAT_1)
    facts = city.info()
    assert (facts["junctions"], facts["addresses"], facts["landmarks"]) == (9, 2, 2) and facts[
        "hierarchy_arcs"
    ]
    for algorithm in router.ALGORITHMS:
        route = city.route("North Street 1", "7 Mill Lane", algorithm=algorithm)
        on_streets = route.distance_m - route.off_road_m, route.duration_s - route.off_road_m * 0.75
        assert (TOWN.spell(route), route.cost) == ("be", 73242)
        assert on_streets == pytest.approx((400.01, 64.601), abs=0.002)


def test_a_scenario_on_a_mapped_file_of_format_1_keeps_to_the_left(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAPPED_FROM_BYTES", 1)
    fact = store.Reader.fact
    monkeypatch.setattr(
        store.Reader, "fact", lambda file, name, kind: name == "keeps_left" or fact(file, name, kind)
    )
    city = Router.open(FORMAT_1, cache_dir=tmp_path)
    assert city._engine.network.file is not None
    assert (city.scenario(avoid="toll")._engine.network.streets.edges["flags"] & KEEPS_LEFT).all()


def test_info_lists_the_dropped_restrictions_under_their_own_title():
    lines = run("info", "--sample", "--avoid", "toll").out.splitlines()
    first_reason = next(index for index, line in enumerate(lines) if "(relation " in line)
    assert lines[first_reason - 1].startswith("Restrictions")


def test_a_file_cut_or_changed_anywhere_is_refused(whole, tmp_path):
    chance, path = random.Random(1), tmp_path / "town.router"
    for position in [*range(64), *chance.sample(range(len(whole)), 200), len(whole) - 1]:
        changed = (
            whole[:position] + bytes([whole[position] ^ 1 << chance.randrange(8)]) + whole[position + 1 :]
        )
        for content in (whole[:position], changed):
            path.write_bytes(content)
            with pytest.raises(MapFileError, match=r"town\.router"):
                Router.open(path)


def test_a_newer_format_is_refused_by_name(whole, tmp_path):
    (tmp_path / "town.router").write_bytes(whole[:8] + (7).to_bytes(4, "little") + whole[12:])
    with pytest.raises(MapFileError, match="format 7"):
        Router.open(tmp_path / "town.router")


def one_cell_of_each_field(content, chance):
    """Yield the position and size of a value in each array that has any, or in each field of its records."""
    for entry in taken_apart(content)[1]["arrays"].values():
        fields = [("only", entry["type"])] if isinstance(entry["type"], str) else map(tuple, entry["type"])
        record = np.dtype(list(fields))
        if count := math.prod(entry["shape"]):
            for field, start in record.fields.values():
                yield entry["offset"] + chance.randrange(count) * record.itemsize + start, field.itemsize


@pytest.mark.slow
def test_impossible_contents_behind_a_right_checksum_never_reach_a_kernel(whole, tmp_path):
    """With numba's bounds checks on, as in one of CI's runs, a stray index raises IndexError here."""
    chance, path, refused = random.Random(1), tmp_path / "town.router", 0
    for at, size in one_cell_of_each_field(whole, chance):
        all_ones = 256**size - 1
        for value in (all_ones, all_ones // 2, chance.choice([0, 1, 2, 7, 23])):
            changed = whole[:at] + value.to_bytes(size, "little") + whole[at + size :]
            if changed == whole:
                continue
            path.write_bytes(resealed(changed))
            try:
                city = Router.open(path)
            except MapFileError:
                refused += 1
            else:
                with np.errstate(all="ignore"):
                    use(city)
    assert refused > 150


def test_distances_that_rise_only_by_overflowing_are_refused(tmp_path):
    city = Drawing("a b c d", {"abcd": ""}).open(tmp_path)
    city._engine.network.streets.points["along_cm"][1:3] = 2**31 - 1, -2
    city.save(tmp_path / "street.router")
    with pytest.raises(MapFileError, match="points"):
        Router.open(tmp_path / "street.router")


@pytest.mark.slow
def test_an_impossible_manifest_is_refused(whole, tmp_path):
    (body, manifest), path = taken_apart(whole), tmp_path / "town.router"
    changes = [
        ("facts", name, [[]]) for name in ("source", "metric", "keeps_left", "profile", "lacks", "coverage")
    ]
    for name, entry in manifest["arrays"].items():
        wrong = ({"offset": 1 << 40}, {"offset": -(1 << 40)}, {"shape": [1 << 40]}, {"type": "|O"})
        changes += [("arrays", name, entry | change) for change in wrong]
    for part, name, value in changes:
        text = json.dumps(manifest | {part: manifest[part] | {name: value}}).encode()
        path.write_bytes(resealed(body + text + len(text).to_bytes(4, "little")))
        with pytest.raises(MapFileError, match="damaged"):
            Router.open(path)


def test_an_open_map_does_not_mind_its_file_being_written_over(whole, tmp_path):
    (path := tmp_path / "town.router").write_bytes(whole)
    city = Router.open(path)
    path.write_bytes(b"")
    assert city.route("North Street 1", "7 Mill Lane").distance_m > 0


def test_a_full_disk_leaves_the_old_file_and_nothing_else(sample, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "city.router").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        sample.save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_a_killed_writer_leaves_the_old_file_whole_and_others_do_not_collide(tmp_path):
    code = """import sys
from router.core.files import replacing
with replacing(sys.argv[1]) as draft:
    draft.write_text("new")
    print(flush=True)
    input()"""
    (path := tmp_path / "city.router").write_text("old")

    def writer():
        child = subprocess.Popen(
            [sys.executable, "-c", code, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(router.__file__).parents[1],
        )
        child.stdout.readline()
        return child

    with writer() as child:
        child.kill()
    assert path.read_text() == "old"
    left = set(tmp_path.iterdir())
    for child in [writer(), writer()]:
        child.communicate(b"\n")
        assert child.returncode == 0
    assert (set(tmp_path.iterdir()), path.read_text()) == (left, "new")


def test_a_source_that_changes_while_it_is_read_is_not_cached(tmp_path, monkeypatch):
    from router.importer import preparing

    def read_after_a_change(paths, read=preparing.Inventory):
        Drawing("a b", {"ab": ""}).write(tmp_path)
        return read(paths)

    monkeypatch.setattr(preparing, "Inventory", read_after_a_change)
    with pytest.raises(MapFileError, match="changed"):
        TOWN.open(tmp_path, cache_dir=tmp_path)
    assert not list(tmp_path.rglob("*.router"))


def test_the_cache_command_lists_and_clears_only_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_CACHE", str(tmp_path))
    TOWN.open(tmp_path)
    (mine := tmp_path / "maps" / "my-city.router").write_text("mine")
    assert [entry["kind"] for entry in json.loads(run("cache", "--json").out)] == ["maps"]
    assert "drawing-car-time" in run("cache").out and "0 entries" in run("cache", "downloads", "--clear").out
    assert "1 entry" in run("cache", "--clear").out
    assert list((tmp_path / "maps").iterdir()) == [mine]
    assert run("cache", "everything").status == 1


@pytest.mark.slow
def test_the_same_source_gives_the_same_file_in_every_process(tmp_path):
    countries = dict(zip("wxyz", ("DE", "NL", "BE", "LU"), strict=True))
    nodes = {mark: f"addr:street=Rim|addr:housenumber=1|addr:country={countries[mark]}" for mark in countries}
    source = Drawing("a  b\nwxyz", {"ab": "name=Rim"}, nodes).write(tmp_path)
    code = "import sys, router; router.Router.open(sys.argv[1], cache_dir=sys.argv[2])"
    for seed in "12":
        subprocess.run(
            [sys.executable, "-c", code, source, tmp_path / seed],
            check=True,
            cwd=Path(router.__file__).parents[1],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
    first, second = (path.read_bytes() for path in tmp_path.rglob("*.router"))
    assert first == second


@pytest.mark.parametrize("name", ["city.osm.pbf", "city.osm"])
@pytest.mark.slow
@pytest.mark.posix
def test_no_room_for_temporary_files_is_one_error(name, sample, tmp_path):
    with osmium.SimpleWriter(tmp_path / name) as writer:
        osmium.apply(SAMPLE, writer)
    limited = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))"
    limited += (
        "; from router.storage import scratch; scratch.SMALL_BYTES = 1000"  # or the sample stays in memory
    )
    command = f"{limited}; from router.cli import main; main(['info', {name!r}])"
    status, _, err = python("-c", command, cwd=tmp_path, ROUTER_CACHE=str(tmp_path))
    assert status == 1 and "TMPDIR" in err and "Traceback" not in err
