"""Compiling ahead: the exercises reach all that features need, and a wheel's kernels load where they fit."""

import json
import shutil
from pathlib import Path

import llvmlite.binding
import pytest

from command import python, run
from router import RouterError
from router.jit import ahead, cache

# Runs the exercises, and then uses every feature in other ways. It prints the kernels that were not reached,
# and those that were needed again with other types.
EXERCISES_THEN_FEATURES = """
import contextlib, importlib, json, pathlib, pkgutil, sys
import numpy as np
import router, router.exercises
from router.jit.ahead import EXERCISES
from router.jit.kernels import KERNELS
from router.storage import store

def signatures():
    return {f"{kernel.__module__}.{kernel.__name__}": len(kernel.signatures) for kernel in KERNELS}

for name in EXERCISES:
    getattr(router.exercises, name)()
for module in pkgutil.walk_packages(router.__path__, "router."):
    if module.name != "router.__main__":
        importlib.import_module(module.name)
exercised = signatures()

sys.path[:0] = sys.argv[1:]
from test_results import A, B, C, CALLS, write_inputs

write_inputs(pathlib.Path(), router.Router.sample())
store.MAPPED_FROM_BYTES = 1
router.Router.sample().prepare(3, selection="farthest", save_as="city.router")
stored = router.Router.open("city.router")
for city in stored, router.Router.sample("foot", "distance"):
    for call in CALLS.values():
        call(city).to_frame()
stored.at("Mon 08:30").matrix([A, B])
for city in stored, stored.scenario("tunnel", "Unioninkatu"), router.Router.sample("bike"):
    for algorithm in router.ALGORITHMS:
        city.route(A, (60.17, 24.945), C, algorithm=algorithm, side="kerb").as_dict()
    city.route((60.17, 24.945), (60.166, 24.94)).save("route.html")
    city.routes([(A, C), (A, (0, 0))] * 2, arrive="Sat 23:00").to_gdf()
    city.isochrones(A, 1, toward=True)
    for sides in [(A, C) * 30], [(A, C) * 30, [A]], [[], [A]]:
        city.matrix(*sides)
fixes = np.asfortranarray(stored.route(A, B).coordinates[::4], np.float32)
stored.match(fixes, accuracy_m=np.float32(8))
stored.learn([{"from": A, "to": B, "depart": "Mon 08:30", "duration_s": 400 + row} for row in range(12)])

needed = signatures()
unreached = [name for name in needed if not exercised[name]]
print(json.dumps([unreached, [name for name in needed if needed[name] > exercised[name]]]))
"""


@pytest.mark.slow
def test_the_exercises_reach_every_kernel_and_no_feature_needs_more(tmp_path):
    tests = Path(__file__).parent
    done = python(
        "-c", EXERCISES_THEN_FEATURES, tests, tests / "output", cwd=tmp_path, ROUTER_CACHE=str(tmp_path)
    )
    assert done.status == 0, done.err
    assert json.loads(done.out) == [[], []], "Call these kernels' features in router/exercises.py."


FIRST_ROUTE = """
from router import Router
from router.jit.kernels import KERNELS
Router.sample().route("Bulevardi 14", "Unioninkatu 45").save("route.html")
print(*(kernel.__name__ for kernel in KERNELS if kernel.signatures))
"""


@pytest.mark.slow
def test_a_second_run_needs_no_kernel_that_the_first_did_not(tmp_path):
    first, second = (python("-c", FIRST_ROUTE, cwd=tmp_path, ROUTER_CACHE=str(tmp_path)) for _ in range(2))
    assert "find_legs" in second.out
    assert set(second.out.split()) <= set(first.out.split())
    assert "Compiling" not in second.err


BUILD = """
import pathlib, router.jit.ahead as ahead
ahead.EXERCISES = ["one_kernel"]
ahead.compile_for_wheel(pathlib.Path("installed"))
"""
ONE_KERNEL = """
import numpy as np
from router.search.dijkstra import tree_from
from router.search.graph import build_graph
assert tree_from(build_graph(2, *np.array([[0], [1], [5]]))[0], 0, 0).costs[1] == 5
"""


@pytest.mark.slow
def test_a_wheels_kernels_are_used_unless_they_do_not_fit(tmp_path):
    shutil.copytree(cache.PACKAGE, tmp_path / "router", ignore=shutil.ignore_patterns("compiled", "data"))
    (tmp_path / "router" / "exercises.py").write_text(ONE_KERNEL)
    settings = {
        "cwd": tmp_path,
        "PYTHONPATH": str(tmp_path / "installed"),
        "NUMBA_CACHE_DIR": str(tmp_path / "kernels"),
    }
    built = python("-c", BUILD, **settings)
    assert built.status == 0, built.err
    assert python("-c", ONE_KERNEL, **settings) == (0, "", "")
    other_numba = f"import numba; numba.__version__ += '.1'\n{ONE_KERNEL}"
    assert "Compiling" in python("-c", other_numba, **settings).err


@pytest.mark.parametrize("lacking", cache.X86_64_V3)
def test_a_processor_that_lacks_a_feature_is_of_another_level(lacking, monkeypatch):
    features = dict.fromkeys(cache.X86_64_V3, True)
    monkeypatch.setattr(llvmlite.binding, "get_host_cpu_features", lambda: features)
    fitting = cache._shipped_path()
    assert "x86-64-v3" in fitting.name
    features[lacking] = False
    assert cache._shipped_path() != fitting


@pytest.mark.slow
def test_the_command_shows_progress_and_reports_a_failure(monkeypatch):
    monkeypatch.setattr(ahead, "EXERCISES", ["search"])
    done = run("compile")
    assert (done.status, "100%" in done.err) == (0, True)
    monkeypatch.setattr(ahead, "EXERCISES", ["absent"])
    with pytest.raises(RouterError, match="absent"):
        ahead.compile_all()


def test_the_command_refuses_a_cache_that_cannot_keep_its_work(monkeypatch):
    monkeypatch.setattr(ahead, "KERNEL_FOLDER", Path(__file__) / "kernels")
    assert "Set ROUTER_CACHE" in run("compile").err


@pytest.mark.parametrize(
    ("has_any", "program", "wanted"),
    [(False, "python3", ["search", "directions"]), (True, "python3", []), (False, "qgis.exe", [])],
)
def test_only_a_first_run_of_python_itself_starts_others(has_any, program, wanted, monkeypatch):
    started = []
    monkeypatch.setattr(ahead, "_start", lambda exercise, *_: started.append(exercise))
    monkeypatch.setattr(ahead, "_stop", lambda process: None)
    monkeypatch.setattr(ahead, "thread_count", lambda _: 2)
    monkeypatch.setattr(ahead, "has_any_kernel", lambda: has_any)
    monkeypatch.setattr(ahead.sys, "executable", program)
    ahead.hasten_first_route.__wrapped__()
    assert started == wanted
