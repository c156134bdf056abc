"""Workers, odd paths and consoles, and a cache that cannot be trusted or written."""

import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import router
from command import python, run
from drawing import Drawing
from router import AddressNotFoundError, Router

TRIP = "Bulevardi 14", "Unioninkatu 45"
PACKAGE = Path(router.__file__).parent


def test_a_pickled_router_gives_the_same_answers():
    city = Router.sample().prepare().scenario(closed="Kaisaniemenkatu")
    route = city.route(*TRIP)
    with pytest.raises(AddressNotFoundError) as caught:
        city.geocode("Bulevardy Street 14")
    city, same_route, error = pickle.loads(pickle.dumps((city, route, caught.value)))
    assert city.route(*TRIP).as_dict() == same_route.as_dict() == route.as_dict()
    assert city.matrix(TRIP).duration_s[0, 1] == route.duration_s
    assert error.suggestions == caught.value.suggestions


def duration_s(city):
    return city.matrix(TRIP * 20, threads=2).duration_s[0, 1]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_worker_processes(method):
    city = Router.sample().prepare()
    wanted = duration_s(city)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(duration_s, city).result(timeout=300) == wanted


@pytest.mark.slow
def test_several_processes_prepare_one_city_at_once(sample, tmp_path):
    def route(_):
        return python(
            "-m",
            "router",
            "route",
            *TRIP,
            "--sample",
            "--algorithm",
            "ch",
            "--json",
            cwd=tmp_path,
            ROUTER_CACHE=str(tmp_path),
        )

    with ThreadPoolExecutor(3) as pool:
        assert [json.loads(done.out)["cost"] for done in pool.map(route, range(3))] == [
            sample.route(*TRIP).cost
        ] * 3
    (entry,) = (tmp_path / "maps").iterdir()
    assert Router.open(entry).info()["hierarchy_arcs"]


@pytest.mark.slow
def test_odd_paths_an_ascii_console_and_a_cache_that_cannot_be_written(tmp_path):
    (folder := tmp_path / "Mes cartes é 東京").mkdir()
    (blocked := tmp_path / "a file").touch()
    town = Drawing("a b", {"ab": "name=Töölö 通り"})
    ends = [f"{lat}, {lon}" for lat, lon in town.points.values()]
    arguments = ["route", *ends, "--network", str(town.write(folder)), "-o", str(folder / "ma route.gpx")]
    done = python(
        "-m", "router", *arguments, cwd=folder, PYTHONIOENCODING="ascii", ROUTER_CACHE=str(blocked / "cache")
    )
    assert (done.status, done.out.splitlines()[0]) == (0, "From T??l? ??")
    assert "Töölö 通り" in (folder / "ma route.gpx").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_closed_pipe_is_no_error_to_report(sample):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "router", "route", *TRIP, "--sample"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, cwd=PACKAGE.parent)
    os.close(writing)
    assert done.stderr == b""


ONE_KERNEL = """
import numpy as np
from router.search.graph import build_graph
from router.search.dijkstra import tree_from
print(tree_from(build_graph(2, *np.array([[0], [1], [5]]))[0], 0, 0).costs[1])
"""


@pytest.mark.slow
def test_kernels_follow_their_callees_and_outlive_a_damaged_or_missing_cache(tmp_path):
    shutil.copytree(
        PACKAGE, tmp_path / "router", ignore=shutil.ignore_patterns("__pycache__", "output", "data")
    )

    def answer(kernels="kernels"):
        done = python("-c", ONE_KERNEL, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / kernels))
        return done.out.strip(), "Compiling" in done.err

    assert answer() == ("5", True)
    edit(
        callee := tmp_path / "router" / "search" / "heap.py",
        "@inlined\ndef key_of",
        "# Said.\n@inlined\ndef key_of",
    )
    assert answer() == ("5", False)
    (compiled,) = (tmp_path / "kernels").rglob("*.nbc")
    compiled.write_bytes(b"")
    assert answer() == ("5", True)
    edit(callee, "return packed >> 32", "return (packed >> 32) - 1")
    assert answer() == answer("router/py.typed/unwritable") == ("4", True)


def edit(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


@pytest.mark.slow
def test_a_maps_key_follows_the_code_that_shapes_it_and_not_its_comments(tmp_path):
    shutil.copytree(PACKAGE, copy := tmp_path / "router", ignore=shutil.ignore_patterns("__pycache__"))

    def key():
        return python(
            "-c", "from router.maps.cached_maps import builder_digest as d; print(d())", cwd=tmp_path
        ).out

    (rules,), before = copy.rglob("travel.py"), key()
    edit(rules, '"""', '# A comment.\n"""More words. ')
    edit(copy / "output" / "page.py", "MAX_ZOOM = ", "MAX_ZOOM = 1 + ")
    assert key() == before != ""
    edit(rules, '"ferry"', '"raft"')
    assert key() not in (before, "")


# File modes do not bind root, so the process refuses its own writes.
READ_ONLY = """
import os, sys

def refuse_writes(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes and str(arguments[0]).startswith(os.environ["NUMBA_CACHE_DIR"]):
        raise PermissionError(13, "Permission denied")

sys.addaudithook(refuse_writes)
from router import Router
from router.jit.kernels import KERNELS

Router.sample().route("Bulevardi 14", "Unioninkatu 45")
print(any(k.stats.cache_hits for k in KERNELS), any(k.stats.cache_misses for k in KERNELS))
"""


@pytest.mark.slow
def test_a_read_only_kernel_cache_is_used(sample, tmp_path):
    sample.route(*TRIP)
    done = python("-c", READ_ONLY, cwd=tmp_path)
    assert done.out.split() == ["True", "False"], done.err
    assert "Compiling" not in done.err


def test_a_missing_argument_is_named_whichever_typer_and_click_are_installed():
    done = run("batch", "--sample")
    assert (done.status, "Missing argument" in done.err) == (2, True)
