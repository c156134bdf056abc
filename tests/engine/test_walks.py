"""A stop keeps its door under closures and timed rules, so no closure lowers a cost."""

import dataclasses
import math
import pickle
import random
import string
from datetime import timedelta

import numpy as np
import pytest
import shapely

import router
from drawing import Drawing

WALKING_M_S = router.CAR.walking_kmh / 3.6
# The High Street runs from b to e. Only a cul-de-sac leaves it at c, and nothing at d.
TOWN = Drawing(
    """
a0b1c2d3e4f
    |
    5
    g
  h       i
""".replace("|", " "),
    {"ab": "", "bc": "name=High Street", "cd": "name=High Street", "de": "name=High Street"}
    | {"ef": "", "cg": "", "bhif": ""},
)


def outcome(city, *stops, **options):
    try:
        return city.route(*stops, **options)
    except router.NoRouteError:
        return None


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return TOWN.open(tmp_path_factory.mktemp("town"))


@pytest.fixture(scope="module")
def works(town):
    return town.scenario(closed="High Street")


def test_a_stop_on_a_closed_street_is_walked_to_from_the_first_open_junction(town, works):
    for marks, spelt in (("20", "cb"), ("02", "bc"), ("34", "e")):
        stops = [TOWN.points[mark] for mark in marks]
        route = works.route(*stops)
        assert route.stops == town.route(*stops).stops
        assert TOWN.spell(route) == spelt
        walked_m = route.distance_m - 100
        assert route.duration_s == pytest.approx(walked_m / WALKING_M_S + 100 / 7, abs=15)
        assert route.steps and sum(step.duration_s for step in route.steps) == pytest.approx(route.duration_s)
        assert "on_foot" in [note.kind for note in route.notes]


def test_a_trip_between_open_streets_goes_round(works):
    route = works.route(TOWN.points["0"], TOWN.points["4"])
    assert TOWN.spell(route) == "bhif"
    assert "on_foot" not in [note.kind for note in route.notes]


def test_neighbours_on_a_closed_street_walk_straight_to_each_other(works):
    route = works.route(TOWN.points["2"], TOWN.points["3"])
    assert route.distance_m == pytest.approx(200, abs=1)
    assert route.duration_s == pytest.approx(200 / WALKING_M_S, abs=5)


def test_a_stop_that_is_cut_off_has_no_route_and_says_why(works):
    home, shop = TOWN.points["5"], TOWN.points["4"]
    with pytest.raises(router.NoRouteError, match=r"the scenario cuts off \(49.99.*High Street closed"):
        works.route(home, shop)
    assert works.matrix([home, shop]).duration_s.tolist() == [[0, math.inf], [math.inf, 0]]
    matrix = works.matrix([home, shop])
    problems = matrix.to_frame().problem.dropna().tolist()
    assert problems == ["The scenario cuts off the origin.", "The scenario cuts off the destination."]
    assert [note.kind for note in matrix.notes].count("cut_off") == 2
    assert works.access([home], [shop]).to_frame().problem.tolist() == ["The scenario cuts it off."]


def test_a_closed_one_way_street_is_walked_its_own_way(tmp_path):
    drawn = Drawing("a0b1      c\n\n  d       e", {"ab": "", "bc": "oneway=yes", "cedb": ""})
    works = drawn.open(tmp_path).scenario(closed=drawn.way_id["bc"])
    assert drawn.spell(works.route(drawn.points["1"], drawn.points["0"])) == "cedb"


def test_a_saved_or_pickled_scenario_keeps_its_doors(works, tmp_path):
    works.save(tmp_path / "works.router")
    points = [TOWN.points[mark] for mark in "012345"]
    for again in (router.Router.open(tmp_path / "works.router"), pickle.loads(pickle.dumps(works))):
        assert np.array_equal(again.matrix(points).duration_s, works.matrix(points).duration_s)


def test_an_isochrone_reaches_along_a_closed_street_as_routes_do(works):
    for origin, toward in (("0", False), ("0", True), ("1", False), ("1", True)):
        for mark in "23":
            ends = [TOWN.points[origin], TOWN.points[mark]]
            minutes = works.route(*(ends[::-1] if toward else ends)).duration_s / 60
            less, more = works.isochrones(ends[0], [minutes - 0.4, minutes + 0.4], toward=toward)
            point = shapely.Point(ends[1][::-1])
            assert more.polygon.contains(point) and not less.polygon.contains(point)


def random_town(seed, timed=False):
    """Return a grid with gaps, one-way, private and main roads, and points on its streets and junctions."""
    rng = random.Random(seed)
    rows = [string.ascii_letters[start : start + 5] for start in range(0, 25, 5)]
    lines = (*rows, *map("".join, zip(*rows, strict=True)))
    pairs = rng.sample([line[n : n + 2] for line in lines for n in range(4)], 33)
    kinds = ["", "", "", "oneway=yes", "access=private", "highway=primary", "highway=service"]
    if timed:
        kinds += [f"access:conditional=no @ (08:{start:02}-08:{start + 9:02})" for start in (0, 5, 10)]
        kinds += ["access:conditional=no @ (06:00-12:00)"]
    drawn = Drawing("\n".join(rows), {pair: rng.choice(kinds) for pair in pairs}, step_m=150)
    points = []
    for start, end in rng.sample(pairs, 9):
        share = rng.choice([0, 0.2, 0.5, 0.7])
        point = (1 - share) * np.array(drawn.points[start]) + share * np.array(drawn.points[end])
        points.append(tuple((point + (share > 0) * 0.00005).tolist()))
    return drawn, points, rng


@pytest.mark.parametrize("seed", range(6))
def test_no_closure_lowers_a_cost_and_every_query_agrees(seed, tmp_path):
    drawn, points, rng = random_town(seed)
    city = drawn.open(tmp_path, profile=["car", "bike", "foot"][seed % 3])
    works = city.scenario(closed=rng.sample(list(drawn.way_id.values()), 10))
    side = ["any", "kerb"][seed % 2]
    pairs = [(start, end) for start in points for end in points]
    before = city.routes(pairs, side=side)
    after = works.routes(pairs, side=side)
    assert list(after.origins) == list(before.origins)
    found = [pair for pair in range(len(pairs)) if pair not in after.problems]
    assert len(found) > len(points)
    assert all(after[pair].cost >= before[pair].cost for pair in found)

    durations_s = np.full(len(pairs), math.inf)
    durations_s[found] = [after[pair].duration_s for pair in found]
    durations_s = durations_s.reshape(len(points), -1)
    by_trees = works.matrix(points, points * 6, side=side).duration_s[:, : len(points)]
    by_sweeps = works.prepare().matrix(points, side=side).duration_s
    assert by_trees == pytest.approx(durations_s, abs=0.1)
    assert by_sweeps == pytest.approx(durations_s, abs=0.1)
    for toward in (False, True):
        nearest_s = works.access(points[:5], points[5:], minutes=0.1, toward=toward).duration_s
        assert nearest_s == pytest.approx(
            (
                works.matrix(points[5:], points[:5]).duration_s.T
                if toward
                else works.matrix(points[:5], points[5:]).duration_s
            ).min(axis=1)
        )

    for _ in range(10):
        stops = rng.sample(points, 3)
        if via := outcome(works, *stops, side=side):
            assert via.cost >= city.route(*stops, side=side).cost
            for route in works.alternatives(*stops[:2]):
                assert route.cost >= city.route(*stops[:2]).cost
                assert route.coordinates[-1] == pytest.approx(via.legs[0].coordinates[-1])


@pytest.mark.parametrize("seed", range(4))
def test_leaving_when_told_arrives_when_told(seed, tmp_path):
    drawn, points, rng = random_town(seed, timed=True)
    city = drawn.open(tmp_path)
    for _ in range(15):
        stops = rng.sample(points, rng.choice([2, 2, 2, 3]))
        wanted = f"2027-01-11 08:{rng.randrange(25):02}"
        if not (usual := outcome(city, *stops)):
            continue
        told = city.route(*stops, arrive=wanted)
        real = city.route(*stops, depart=told.depart)
        assert told.stops == real.stops == usual.stops
        assert told.way_ids == real.way_ids
        assert abs(real.arrive - told.arrive) < timedelta(seconds=0.1)
        assert f"{told.arrive - timedelta(seconds=0.001):%F %R}" < wanted


@pytest.mark.parametrize(
    ("depart", "waits"),
    [("2027-01-11 05:00", False), ("2027-01-11 05:50", False), ("2027-01-11 05:58", True)],
)
def test_a_stop_behind_a_timed_gate_is_reached_on_foot_unless_waiting_is_quicker(depart, waits, tmp_path):
    gate = {"c": "barrier=gate|access=yes|access:conditional=no @ (00:00-06:00)"}
    drawn = Drawing("a     0bc d 1e\n\nf      g", {"abc": "", "cd": "", "de": "", "afgb": ""}, gate)
    city = drawn.open(tmp_path)
    stops = drawn.points["0"], drawn.points["1"]
    route = city.route(*stops, depart=depart)
    kinds = [note.kind for note in route.notes]
    assert route.distance_m == pytest.approx(600, abs=1)
    assert ("wait" in kinds, "on_foot" in kinds) == (waits, not waits)
    if not waits:
        assert route.duration_s == pytest.approx(400 / WALKING_M_S + 200 / 7, abs=30)
        assert city.at(depart).matrix(stops).duration_s[0, 1] == pytest.approx(route.duration_s, abs=2)


@pytest.mark.parametrize(("depart", "is_one_way"), [("2027-01-11 08:00", True), ("2027-01-11 20:00", False)])
def test_either_kerb_will_do_while_a_street_is_one_way(depart, is_one_way, tmp_path):
    ways = {"ab": "", "bc": "oneway:conditional=yes @ (07:00-10:00)", "cdeb": ""}
    drawn = Drawing("    1\na b   c\n  e   d", ways, step_m=40)
    city = drawn.open(tmp_path)
    stops = drawn.points["a"], drawn.points["1"]
    shortest_m = city.route(*stops).distance_m
    for route in (city.route(*stops, depart=depart, side="kerb"), city.at(depart).route(*stops, side="kerb")):
        assert (route.distance_m == pytest.approx(shortest_m)) == is_one_way
        assert "on_foot" not in [note.kind for note in route.notes]


def test_a_quicker_route_that_was_open_before_is_no_gain(tmp_path):
    # The side street is a little quicker than the main road, but a driver likes it less.
    ways = {"ab": "", "cd": "", "befc": "highway=primary", "bc": ""}
    drawn = Drawing("a0b       c1d\n  e       f", ways)
    city = drawn.open(
        tmp_path, profile=dataclasses.replace(router.CAR, reluctance={"highway=residential": 2})
    )
    city = city.scenario(speeds={drawn.way_id["bc"]: 30, drawn.way_id["befc"]: 30})
    stops = [drawn.points["0"]], [drawn.points["1"]]
    minutes = (city.matrix(*stops).duration_s.item() - 2) / 60
    before = city.access(*stops, minutes=minutes)
    after = city.scenario(closed=drawn.way_id["befc"]).access(*stops, minutes=minutes)
    assert after.duration_s < before.duration_s - 2
    for change in (after - before, before - after):
        assert change.duration_s.tolist() == change.within.tolist() == [0]
        assert "0 take longer and 0 are quicker" in change.summary
    faster = city.scenario(speeds={drawn.way_id["befc"]: 90}).access(*stops, minutes=minutes)
    assert (faster - before).duration_s < 0
