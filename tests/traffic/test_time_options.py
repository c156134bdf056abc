"""Times in sheets, commands, the server and the planner, and speeds for one direction."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import router
from command import run
from drawing import Drawing
from router.core.units import format_duration
from router.tables.speeds import read_speeds
from serving import get, serving

START, END, RUSH = "Bulevardi 14", "Unioninkatu 45", "2027-01-11T08:30"


@pytest.fixture(scope="module")
def url(sample):
    with serving(sample) as base:
        yield base


def test_commands_take_a_time_or_say_that_traffic_is_light(sample):
    assert "by car in light traffic" in run("route", START, END, "--sample").out
    assert "by car, Mon 08:30 to 08:" in run("route", START, END, "--sample", "--depart", RUSH).out
    found = json.loads(run("route", START, END, "--sample", "--arrive", RUSH, "--json").out)
    assert found["arrive"] == found["steps"][-1]["time"] == f"{RUSH}:00+02:00"
    areas = json.loads(run("isochrone", START, "--sample", "--minutes", "2", "--depart", RUSH, "--json").out)
    assert areas == json.loads(json.dumps(sample.at(RUSH).isochrones(START, 2).as_dict()))


@pytest.mark.parametrize("end", ["depart", "arrive"])
def test_printed_times_differ_by_the_printed_duration(sample, end):
    for goal in (END, "Fabianinkatu 12", "Annankatu 20", "Kaivokatu 1"):
        route = sample.route(START, goal, **{end: "Mon 16:50"})
        minutes = round(route.duration_s / 60)
        first = 50 if end == "depart" else 50 - minutes
        assert route._traffic_suffix == f", Mon 16:{first} to 16:{first + minutes}"


def test_each_row_of_a_sheet_has_its_own_time(sample, tmp_path):
    times = [f"{RUSH},", f",{RUSH}", ",", "soon,"]
    (tmp_path / "in.csv").write_text(
        "from,to,Depart,arrive\n" + "".join(f"{START},{END},{t}\n" for t in times)
    )
    run("batch", tmp_path / "in.csv", "--sample", "--depart", "Sun 03:00", "-o", tmp_path / "out.csv")
    *rows, bad = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    for row, when in zip(rows, ({"depart": RUSH}, {"arrive": RUSH}, {"depart": "Sun 03:00"}), strict=True):
        assert float(row["duration_s"]) == pytest.approx(sample.route(START, END, **when).duration_s, abs=0.1)
    assert rows[0]["departs"] == rows[1]["arrives"] == "2027-01-11 08:30:00"
    assert "'soon'" in bad["problem"] and not bad["duration_s"]


def test_many_timed_routes_obey_their_algorithm(sample):
    [many] = sample.routes([(START, END)], depart=RUSH, algorithm="dijkstra")
    one = sample.route(START, END, depart=RUSH, algorithm="dijkstra")
    assert (many.algorithm, many.cost) == ("dijkstra", one.cost)
    with pytest.raises(router.InputError, match="With a time"):
        sample.routes([(START, END)], depart=RUSH, algorithm="astar")


@pytest.mark.parametrize("missing", [pd.NaT, np.datetime64("NaT"), np.nan, pd.NA, None, ""], ids=repr)
def test_a_missing_time_in_a_series_is_no_time(sample, missing):
    timed, untimed = sample.routes(
        [(START, END)] * 2, depart=pd.Series([pd.Timestamp(RUSH), missing], dtype=object)
    )
    assert timed.duration_s == sample.route(START, END, depart=RUSH).duration_s
    assert untimed.depart is None and untimed.duration_s == sample.route(START, END).duration_s


def test_a_french_start_is_no_time(sample):
    assert sample.routes([{"Départ": START, "Arrivée": END}])[0].depart is None


def test_the_server_takes_times(sample, url):
    route = sample.route(START, END, depart=RUSH)
    ends = ";".join(f"{stop.road_lon},{stop.road_lat}" for stop in route.stops)
    [found] = get(f"{url}/route/v1/car/{ends}?depart={RUSH}&steps=true&annotations=true")["routes"]
    assert found["depart"] == f"{RUSH}:00+02:00"
    assert found["duration"] == pytest.approx(route.duration_s, abs=1)
    table = get(f"{url}/table/v1/car/{ends}?depart={RUSH}")
    assert table["durations"][0][1] == pytest.approx(route.duration_s, rel=0.02)
    for service in ("route", "table", "trip"):
        refusal = get(f"{url}/{service}/v1/car/{ends}?depart=soon")
        assert refusal["code"] != "Ok" and "as a time" in refusal["message"]


def test_the_planner_has_a_time_control(browser, sample, url):
    page = browser.new_page(viewport={"width": 900, "height": 560})
    page.goto(f"{url}/#from={START}&to={END}")
    expect(page.locator(".sr-totals")).to_contain_text("in light traffic")
    page.get_by_label("When").select_option("arrive")
    page.get_by_label("Day", exact=True).select_option("Tue")
    page.get_by_label("Time", exact=True).fill("17:45")
    page.reload()
    expect(page.locator(".sr-totals")).to_contain_text("to 17:45")
    wanted = sample.route(START, END, arrive="Tue 17:45")
    expect(page.locator(".sr-totals")).to_contain_text(format_duration(wanted.duration_s))


def test_a_speed_can_be_set_for_one_direction(tmp_path):
    drawing = Drawing("a  b", {"ab": ""})
    city, (a, b) = drawing.open(tmp_path), drawing.points.values()
    (tmp_path / "speeds.csv").write_text("way_id,direction,speed_kmh\n1,Backward,6\n1,,12\n")
    slow = city.scenario(speeds=read_speeds(tmp_path / "speeds.csv"))
    assert [slow.route(*ends).duration_s for ends in ((a, b), (b, a))] == pytest.approx([90, 180], abs=0.1)
    assert city.scenario(speeds={(1, "forward"): 6}).route(b, a).cost == city.route(b, a).cost
    with pytest.raises(router.InputError, match="direction"):
        city.scenario(speeds={(1, "north"): 6})
