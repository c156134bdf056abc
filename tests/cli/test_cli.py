"""The commands, when all goes well."""

import json
from pathlib import Path

import pytest

from command import run
from drawing import Drawing
from router import ALGORITHMS, Router
from router.core.units import format_distance, format_duration

START, VIA, END = "Bulevardi 14", "60.170, 24.945", "Unioninkatu 45"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_route_prints_the_stops_totals_and_steps(sample):
    route = sample.route(START, END)
    status, out, _ = run("route", START, END, "--sample")
    assert status == 0
    assert out.splitlines() == [
        f"From {START}",
        f"To   {END}",
        f"{format_distance(route.distance_m)}, {format_duration(route.duration_s)} by car in light traffic",
        "",
        *(
            f"{number:>{len(str(len(route.steps)))}}. {step.instruction}"
            + ("" if step.type == "arrive" else f" ({format_distance(step.distance_m)})")
            for number, step in enumerate(route.steps, 1)
        ),
    ]


def test_route_passes_on_its_options_and_prints_json():
    options = ["--profile", "bike", "--metric", "distance", "--algorithm", "astar", "--via", VIA]
    status, out, _ = run("route", START, END, "--sample", "--json", "-o", "route.gpx", *options)
    assert status == 0
    route = Router.sample("bike", "distance").route(START, VIA, END, algorithm="astar")
    assert json.loads(out) == route.as_dict()


@pytest.mark.parametrize(
    ("command", "name", "mark"),
    [
        ("route", "route.html", "<html"),
        ("route", "route.geojson", "LineString"),
        ("route", "route.gpx", "<gpx"),
        ("compare", "compare.html", "<html"),
    ],
)
def test_output_goes_to_the_named_file(command, name, mark, tmp_path):
    status, out, err = run(command, START, END, "--sample", "-o", name)
    assert status == 0
    assert START in out
    assert name in err
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert mark in Path(name).read_text(encoding="utf-8")


def test_coordinates_may_begin_with_a_minus(tmp_path):
    street = Drawing("a b c", {"abc": ""}, origin=(-33.9, -70.7))
    a, b, c = ("{},{}".format(*street.points[mark]) for mark in "abc")
    status, out, _ = run("route", a, b, "--via", c, "--network", street.write(tmp_path), "--json")
    assert status == 0
    assert json.loads(out)["distance_m"] == pytest.approx(600, abs=0.1)


def test_compare_lists_every_algorithm_at_one_cost(sample):
    cost = sample.route(START, END).cost
    table = run("compare", START, END, "--sample").out.splitlines()[-len(ALGORITHMS) :]
    assert [line.split()[:2] for line in table] == [[name, f"{cost:,}"] for name in ALGORITHMS]
    rows = json.loads(run("compare", START, END, "--sample", "--json").out)["rows"]
    assert [(row["algorithm"], row["cost"]) for row in rows] == [(name, cost) for name in ALGORITHMS]


@pytest.mark.parametrize(("metric", "unit"), [("time", "ms"), ("distance", "cm")])
def test_compare_gives_the_unit_of_its_costs(metric, unit):
    assert f"Cost ({unit})" in run("compare", START, END, "--sample", "--metric", metric, "-o", "x.html").out
    assert f"Cost ({unit})" in Path("x.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", [[], ["tour"], ["prepare"], ["cache"]])
def test_plain_help_shows_no_python_types(command):
    out = run(*command, "--help").out
    assert "Show this message" in out and "<bool>" not in out and "<list" not in out


def test_prepare_writes_a_file_that_info_and_route_read(sample):
    status, out, err = run(
        "prepare", "--sample", "--landmarks", 4, "--selection", "farthest", "-o", "x.router"
    )
    assert status == 0
    assert "4 (farthest)" in out
    assert "100%" in err
    assert run("info", "--network", "x.router").out == out
    route = json.loads(run("route", START, END, "--network", "x.router", "--json").out)
    assert route["cost"] == sample.route(START, END).cost


@pytest.mark.parametrize(("options", "name"), [([], "helsinki"), (["--profile", "foot"], "helsinki-foot")])
def test_prepare_names_its_file_after_the_source(options, name, tmp_path):
    assert run("prepare", "--sample", *options).status == 0
    assert [path.name for path in tmp_path.iterdir()] == [f"{name}.router"]


@pytest.mark.parametrize(("option", "is_built"), [("--hierarchy", True), ("--no-hierarchy", False)])
def test_prepare_builds_the_hierarchy_unless_told_not_to(option, is_built):
    assert ("not built" not in run("prepare", "--sample", option, "-o", "x.router").out) == is_built
    assert bool(Router.open("x.router").info()["hierarchy_arcs"]) == is_built


def test_info_tells_what_a_map_holds_and_what_was_dropped(tmp_path):
    turns = [("ab", "b", to, "restriction=no_right_turn") for to in ("bd", "absent")]
    source = Drawing("a b c\n  d", {"ab": "", "bc": "", "bd": ""}, turns=turns).write(tmp_path)
    facts = json.loads(run("info", "--network", source, "--json").out)
    assert (facts["junctions"], facts["edges"], facts["streets_km"]) == (4, 3, 0.5)
    assert list(facts["restrictions_dropped"].values()) == [[2]]
    assert "1 applied, 1 dropped" in run("info", "--network", source).out


@pytest.mark.parametrize("command", ["route", "compare", "geocode", "prepare", "info"])
def test_help_describes_each_command(command):
    assert command in run("--help").out
    status, out, _ = run(command, "--help")
    assert status == 0
    assert "Helsinki" in out


def test_commands_about_a_whole_map_take_its_file_without_an_option(sample):
    sample.save("city.router")
    assert run("prepare", "city.router", "--no-hierarchy", "--landmarks", 1, "-o", "small.router").status == 0
    assert run("info", "small.router") == run("info", "--network", "small.router")
    assert "Give one" in run("info", "city.router", "--network", "small.router").err
