"""What a new process loads and compiles."""

import json

import pytest

from command import python

HEAVY = {"folium", "geopandas", "networkx", "osmnx", "pandas"}

EVERYTHING = """
import contextlib, json, sys
import router
from router.cli import main
from router.jit.kernels import KERNELS

def run(*arguments):
    with contextlib.redirect_stdout(sys.stderr):
        try:
            main(list(arguments))
        except SystemExit as ending:
            assert ending.code == 0, arguments

trip = "Bulevardi 14", "Unioninkatu 45"
run("prepare", "--sample", "--landmarks", "3", "--selection", "farthest", "-o", "city.router")
run("info", "--network", "city.router")
for streets in ["--sample"], ["--network", "city.router"], ["--sample", "--metric", "distance"]:
    run("compare", *trip, *streets)
    for algorithm in router.ALGORITHMS:
        run("route", *trip, "--via", "60.17, 24.945", "--algorithm", algorithm, "--json", *streets)
run("compare", *trip, "--sample", "-o", "compare.html")
for name in "route.html", "route.geojson", "route.gpx":
    run("route", *trip, "--sample", "-o", name)
city = router.Router.sample("bike")
city.route(*trip * 200, max_snap_m=500).legs[1].as_dict()
for sides in [trip], [trip * 40], [trip * 40, trip], [trip, trip * 40], [[], trip]:
    city.matrix(*sides)
city.routes([trip, (trip[0], (0, 0))] * 200)[0].as_dict()
city.routes([trip], algorithm="astar")
with contextlib.suppress(router.OutsideMapError):
    city.route((25, 60), (60, 25))
print(json.dumps({kernel.__name__: len(kernel.stats.cache_misses) for kernel in KERNELS}))
"""


@pytest.mark.slow
def test_only_the_first_run_compiles(tmp_path):
    for _ in range(2):
        done = python("-c", EVERYTHING, cwd=tmp_path)
        assert done.status == 0, done.err
    assert "Compiling" not in done.err
    compilations = json.loads(done.out)
    assert set(compilations.values()) == {0}, compilations


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["-c", "import router"], HEAVY | {"numba"}),
        (["-m", "router", "--help"], HEAVY | {"numba"}),
        (["-m", "router", "route", "Bulevardi 14", "Unioninkatu 45", "--sample"], HEAVY | {"tzfpy"}),
    ],
    ids=["import", "help", "route"],
)
def test_heavy_libraries_stay_unloaded(arguments, unwanted, sample, tmp_path):
    status, _, err = python("-X", "importtime", *arguments, cwd=tmp_path)
    assert status == 0, err
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in err.splitlines()}
    assert "router" in loaded
    assert not loaded & unwanted


@pytest.mark.slow
def test_a_mistake_ends_the_process_with_one_line(sample, tmp_path):
    sample.route((60.17, 24.94), (60.17, 24.945))  # so that nothing is left to compile
    status, out, err = python("-m", "router", "route", "-33.9,-70.7", "60.17,24.94", "--sample", cwd=tmp_path)
    assert (status, out) == (1, "")
    (line,) = err.splitlines()
    assert line.startswith("Error: (-33.9, -70.7)")
