"""What a new process loads."""

import pytest

from command import python

HEAVY = {"folium", "geopandas", "networkx", "osmnx", "pandas"}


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
