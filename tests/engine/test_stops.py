"""Trips run from door to door, and a vehicle passes each stop in some direction."""

import json
import multiprocessing
import threading

import numpy as np
import pytest

import router
from command import run
from drawing import Drawing
from router import FOOT, NoRouteError, OutsideMapError, Router
from router.core.geometry import great_circle_m
from router.search.ch import contraction

WALKING_M_S = 4.8 / 3.6
# 1 lies 40 m off the street, 2 lies 200 m off it and 3 lies 120 m off it. x and y only widen the map.
FIELD = Drawing(
    """
x   2            y

                3

 1
a                b
""",
    {"ab": "name=Long Lane", "xy": "highway=proposed"},
    step_m=40,
)


@pytest.fixture
def field(tmp_path):
    path = FIELD.write(tmp_path)
    box = '<bounds minlat="49.99" minlon="9.99" maxlat="50.01" maxlon="10.02"/><node'
    path.write_text(path.read_text().replace("<node", box, 1))
    return path


def random_points(city, count, seed=0):
    south, west, north, east = city.info()["bounds"]
    return np.random.default_rng(seed).uniform((south, west), (north, east), (count, 2))


@pytest.mark.parametrize(("profile", "off_road_m"), [("foot", 240), ("car", 150), ("bike", 150)])
def test_the_way_to_the_street_counts_at_walking_pace(field, profile, off_road_m):
    city = Router.open(field, profile)
    route = FIELD.route(city, "12")
    on_street = city.route(*[(stop.road_lat, stop.road_lon) for stop in route.stops])
    assert route.off_road_m == pytest.approx(off_road_m, abs=0.1)
    assert route.distance_m == pytest.approx(120 + off_road_m, abs=0.2)
    assert route.duration_s == pytest.approx(on_street.duration_s + off_road_m / WALKING_M_S, abs=0.1)
    assert route.cost == on_street.cost
    assert np.allclose(route.coordinates, on_street.coordinates)


def test_a_walker_of_ones_own_keeps_their_pace_off_the_road(field, tmp_path):
    Router.open(field, FOOT.derive("slow", max_speed_kmh=2)).save(tmp_path / "slow.router")
    route = FIELD.route(Router.open(tmp_path / "slow.router"), "12")
    assert route.duration_s == pytest.approx(360 / (2 / 3.6), abs=0.5)
    assert {step.mode for step in route.steps} == {"walking"}


def test_a_far_stop_gets_a_step_and_a_note(field):
    route = FIELD.route(Router.open(field), "23")
    first, _, walk, last = route.steps
    assert (first.type, first.mode, first.instruction) == ("depart", "walking", "Walk 200 m to Long Lane")
    assert walk.instruction == f"Walk 120 m to {route.stops[1].label}"
    assert (last.type, last.location) == ("arrive", FIELD.points["3"])
    assert sum(step.distance_m for step in route.steps) == pytest.approx(route.distance_m)
    assert sum(step.duration_s for step in route.steps) == pytest.approx(route.duration_s)
    assert route.notes == [
        f"{route.stops[0].label}: It is 200 m from the street.",
        f"{route.stops[1].label}: It is 120 m from the street.",
    ]
    stops = [f"{lat},{lon}" for lat, lon in map(FIELD.points.get, "23")]
    text = run("route", *stops, "--network", field).out
    assert "It is 200 m from the street." in text
    assert "1. Walk 200 m to Long Lane\n" in text
    assert (
        json.loads(run("route", *stops, "--network", field, "--json").out)["off_road_m"] == route.off_road_m
    )


@pytest.mark.parametrize("profile", ["car", "foot"])
def test_a_stop_to_itself_is_no_way_at_all(field, profile):
    city, far = Router.open(field, profile), FIELD.points["2"]
    for side in ("any", "kerb"):
        assert city.route(far, far, side=side).distance_m == 0
        assert city.route(far, far, far, side=side).duration_s == 0
        assert city.matrix([far], side=side).duration_s.tolist() == [[0]]


def test_a_stop_well_outside_the_map_is_refused(sample):
    with pytest.raises(OutsideMapError, match=r"lies \d+ m outside helsinki"):
        sample.route((60.158, 24.945), (60.162, 24.945))
    assert np.isnan(sample.matrix([(60.158, 24.945)], ["Bulevardi 14"]).duration_s).all()


def test_a_map_with_no_edge_to_it_takes_a_stop_beyond_its_last_street(tmp_path):
    drawing = Drawing("a b  1", {"ab": ""})
    assert drawing.route(drawing.open(tmp_path), "a1").off_road_m == pytest.approx(250, abs=0.1)


@pytest.mark.parametrize("side", ["any", "kerb"])
@pytest.mark.parametrize("profile", ["car", "foot"])
def test_every_query_agrees_with_route(profile, side):
    city = Router.sample(profile)
    points = random_points(city, 60)
    pairs = [(a, b) for a in points[:4] for b in points]
    found = city.routes(pairs, side=side)
    for pair, route in zip(pairs[::7], found[::7], strict=True):
        if isinstance(route, router.Route):
            assert city.route(*pair, side=side).duration_s == route.duration_s
            assert sum(step.duration_s for step in route.steps) == pytest.approx(route.duration_s)
            if profile == "foot":
                assert route.distance_m >= great_circle_m(*pair[0], *pair[1]) - 1
    for _ in ("by trees", "by sweeps"):
        matrix = city.matrix(points[:4], points, side=side)
        assert np.allclose(matrix.duration_s.ravel(), found.duration_s, equal_nan=True)
        assert np.allclose(matrix.distance_m.ravel(), found.distance_m, equal_nan=True)
        city.prepare()


def test_alternatives_run_from_door_to_door_too():
    city = Router.sample("foot")
    points = random_points(city, 8)
    found = [city.alternatives(a, b) for a, b in zip(points[::2], points[1::2], strict=True)]
    assert max(map(len, found)) > 1
    for routes in found:
        for route in routes:
            on_streets_m = great_circle_m(*route.coordinates[:-1].T, *route.coordinates[1:].T).sum()
            assert route.off_road_m == routes[0].off_road_m > 0
            assert route.distance_m == pytest.approx(on_streets_m + route.off_road_m, abs=1)


THROUGH_ROAD = Drawing("a 1 2" + " " * 30 + "b", {"ab": "highway=primary|name=Main Road"})
BLOCK = Drawing("a1b2c\n\n  d e", {"ab": "", "bc": "", "ced": "", "db": ""}, step_m=20)


def test_a_vehicle_pays_for_turning_round_and_is_told(tmp_path):
    city = THROUGH_ROAD.open(tmp_path)
    there, back, both = (THROUGH_ROAD.route(city, marks) for marks in ("12", "21", "121"))
    assert both.distance_m == pytest.approx(400, abs=0.1)
    assert both.duration_s == pytest.approx(there.duration_s + back.duration_s + 20)
    assert both.cost == there.cost + back.cost + 20_000 + 144_000
    turning = both.legs[1].steps[0]
    assert (turning.modifier, turning.instruction) == ("uturn", "Make a U-turn and head west on Main Road")
    assert sum(step.duration_s for step in both.steps) == pytest.approx(both.duration_s)


def test_a_vehicle_drives_on_where_that_is_cheaper(tmp_path):
    route = BLOCK.route(BLOCK.open(tmp_path), "121")
    assert BLOCK.spell(route) in ("bcedb", "bdecb")
    assert "uturn" not in [step.modifier for step in route.steps if step.type == "depart"]


def test_a_walker_turns_round_for_nothing(tmp_path):
    city = BLOCK.open(tmp_path, profile="foot")
    assert BLOCK.route(city, "121").cost == 2 * BLOCK.route(city, "12").cost


def test_a_stop_at_a_dead_end_is_left_by_a_u_turn(tmp_path):
    route = BLOCK.route(BLOCK.open(tmp_path), "2a2")
    assert route.legs[1].steps[0].instruction.startswith("Make a U-turn and head east")
    assert route.duration_s > 20
    assert route.to_gdf()["duration_s"].sum() == pytest.approx(route.duration_s)


@pytest.mark.parametrize(
    ("via", "turn"),
    [
        ("b", ("ab", "b", "bd", "restriction=no_right_turn")),
        ("2", ("ab", "bc", "ce", "restriction=no_right_turn")),
    ],
)
def test_a_stop_lifts_no_turn_ban(tmp_path, via, turn):
    ways = dict.fromkeys(("ab", "bc", "bd", "ce", "cfge", "ed"), "")
    drawing = Drawing("a1b2c f\n  3 4\n  d e g", ways, turns=[turn])
    end, city = "3" if via == "b" else "4", drawing.open(tmp_path)
    assert drawing.route(city, "1" + via + end).distance_m > 500
    assert drawing.route(city, via + end).distance_m < 250


def test_a_stop_on_the_best_route_changes_nothing(sample):
    points, checked = random_points(sample, 30), 0
    for route in sample.routes(points.reshape(-1, 2, 2)):
        if isinstance(route, router.Route) and len(route.coordinates) > 10:
            start, end = ((stop.lat, stop.lon) for stop in route.stops)
            on_the_way = sample.matrix(route.coordinates[3:-3:4], []).origins
            vias = [(stop.lat, stop.lon) for stop in on_the_way if stop.snap_m < 0.1]
            through = sample.route(start, *vias, end)
            assert through.cost == pytest.approx(route.cost, abs=len(through.legs))
            assert through.duration_s == pytest.approx(route.duration_s, abs=0.1)
            checked += 1
    assert checked > 8


@pytest.mark.parametrize(("origin", "near", "far"), [((50, 10), "3", "2"), ((52, -1), "2", "3")])
def test_kerb_side_follows_the_side_of_the_road(tmp_path, origin, near, far):
    drawing = Drawing("      2\na 1         b\n      3", {"ab": ""}, step_m=10, origin=origin)
    city, at = drawing.open(tmp_path), drawing.points
    assert city.route(at["1"], at[far]).distance_m == pytest.approx(40, abs=0.1)
    assert city.route(at["1"], at[near], side="kerb").distance_m == pytest.approx(40, abs=0.1)
    round_the_end = city.route(at["1"], at[far], side="kerb")
    assert round_the_end.distance_m == pytest.approx(160, abs=0.1)
    own_side = "left" if city.info()["keeps_left"] else "right"
    tour = city.tour([at["1"], at["2"], at["3"]], round_trip=False, keep_last=False, side="kerb")
    for route in (round_the_end, city.route(at["1"], at[far], at[near], side="kerb"), tour):
        assert {step.modifier for step in route.steps if step.type == "arrive"} == {own_side}


def test_either_kerb_of_a_one_way_street_will_do(tmp_path):
    drawing = Drawing("      2\na 1         b", {"ab": "oneway=yes"}, step_m=10)
    route = drawing.open(tmp_path).route(*map(drawing.points.get, "12"), side="kerb")
    assert route.distance_m == pytest.approx(40, abs=0.1)


def test_an_unknown_side_is_refused(sample):
    with pytest.raises(router.InputError, match="any, kerb"):
        sample.route("Bulevardi 14", "Unioninkatu 45", side="left")


def test_two_houses_that_fall_back_to_one_street_are_not_0_m_apart(tmp_path):
    city = Drawing("a b c", {"ab": "name=Long Lane", "bc": "name=High Street"}).open(tmp_path)
    one, other = "Long Lane 1", "Long Lane 99"
    with pytest.raises(NoRouteError, match=r"no number 1;.*no number 99;"):
        city.route(one, other)
    assert city.matrix([one, other]).distance_m.tolist() == [[0, np.inf], [np.inf, 0]]
    assert isinstance(city.routes([(one, other)])[0], NoRouteError)
    for route in (city.route("High Street", one, other), city.tour(["High Street", one, other])):
        assert sum("the street stands in" in note for note in route.notes) == 2


def test_every_result_of_a_scenario_names_its_changes(sample, tmp_path):
    works, ends = sample.scenario(closed=["Kaisaniemenkatu"]), ["Bulevardi 14", "Unioninkatu 45"]
    drawn = [
        works.route(*ends),
        works.routes([ends]),
        works.matrix(ends),
        works.tour(ends),
        works.alternatives(*ends),
        works.compare(*ends),
    ]
    for result in (*drawn, works.matrix_to_parquet(tmp_path / "matrix", ends)):
        assert "In this scenario: Kaisaniemenkatu closed." in result.notes
    for result in drawn:
        result.save(tmp_path / "page.html")
        assert "Kaisaniemenkatu closed" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.posix
def test_a_child_forked_while_a_thread_builds_the_hierarchy_builds_its_own(tmp_path, monkeypatch):
    city, contract = BLOCK.open(tmp_path, cache_dir=tmp_path), contraction.contract
    building, forked = threading.Event(), threading.Event()

    def slow_in_a_thread(*arguments):
        if threading.current_thread() is not threading.main_thread():
            building.set()
            forked.wait()
        return contract(*arguments)

    def route():
        city.route(*map(BLOCK.points.get, "12"), algorithm="ch")

    monkeypatch.setattr(contraction, "contract", slow_in_a_thread)
    thread = threading.Thread(target=route)
    thread.start()
    assert building.wait(60)
    child = multiprocessing.get_context("fork").Process(target=route, daemon=True)
    child.start()
    forked.set()
    thread.join()
    child.join(60)
    assert child.exitcode == 0
