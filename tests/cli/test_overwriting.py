"""No command replaces an input, nor another map under a name of its own choosing."""

import os
from pathlib import Path

import pytest
import shapely

from command import run
from drawing import Drawing
from router.maps.opening import SAMPLE

A, B = "Bulevardi 14", "Unioninkatu 45"
COMMANDS = [
    ["route", A, B],
    ["alternatives", A, B],
    ["isochrone", A],
    ["tour", A, B],
    ["batch", "trips.csv"],
    ["matrix", "stops.csv"],
    ["prepare"],
]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_refused(message, *arguments):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(*arguments)
    assert (outcome.status, message in outcome.err) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("option", ["--close", "--within", "--speeds", "--network"])
@pytest.mark.posix
def test_no_command_replaces_an_input(command, option):
    Path("area.geojson").write_text(shapely.to_geojson(shapely.box(24.94, 60.17, 24.941, 60.171)))
    os.symlink("area.geojson", "soft.geojson")
    os.link("area.geojson", "hard.geojson")
    for output in ("area.geojson", "soft.geojson", "hard.geojson", "absent/../area.geojson"):
        assert_refused("overwrite the input", *command, option, "area.geojson", "-o", output)


def test_a_file_of_stops_is_an_input():
    Path("stops.geojson").write_text("{}")
    for command in (["tour"], ["batch"], ["matrix"], ["matrix", "other.csv"]):
        assert_refused("overwrite the input", *command, "stops.geojson", "--sample", "-o", "stops.geojson")


def test_prepare_replaces_only_the_same_map_under_its_own_name(tmp_path):
    source = Drawing("a b c d", {"ab": "", "bc": "", "cd": "name=Last"}).write(tmp_path)
    assert [run("prepare", source, option).status for option in ("--no-hierarchy", "--hierarchy")] == [0, 0]
    [whole] = Path().glob("*.router")
    assert_refused("overwrite the input", "prepare", whole)
    assert run("prepare", whole, "--close", "Last").status == 0
    [scenario] = Path().glob("*-scenario.router")
    assert_refused("overwrite the input", "prepare", scenario, "--avoid", "toll")
    assert_refused("another map", "prepare", whole, "--avoid", "toll")


def test_a_part_of_a_map_replaces_the_whole_only_when_told_to():
    assert run("prepare", SAMPLE, "--no-hierarchy").status == 0
    part = ["prepare", SAMPLE, "--no-hierarchy", "--within", "60.165,24.935,60.172,24.95"]
    assert_refused("another map", *part)
    assert run(*part, "-o", "helsinki.router").status == 0
