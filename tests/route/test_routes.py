"""Routes through the public API."""

import contextlib
import json
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from shapely import Point

from drawing import Drawing
from router import ALGORITHMS, NoRouteError, Router
from router.core.geometry import great_circle_m

START, END = "Bulevardi 14", "Unioninkatu 45"
TOWN = Drawing(
    """
      5
    a 1 b 2 c 3 d
            4
            e
    """,
    {"abc": "name=High Street", "cd": "name=East Street", "ec": "ref=B 7"},
)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return TOWN.open(tmp_path_factory.mktemp("town"))


def line_m(coordinates):
    return great_circle_m(*coordinates[:-1].T, *coordinates[1:].T).sum()


def random_points(city, count):
    rng, (south, west, north, east) = random.Random(1), city.info()["bounds"]
    return [(rng.uniform(south, north), rng.uniform(west, east)) for _ in range(count)]


@pytest.mark.parametrize(
    ("stops", "nodes", "shape", "ways", "distance_m"),
    [
        ("ad", "abcd", "abcd", "abc cd", 1200),
        ("ea", "ecba", "ecba", "ec abc", 1000),
        ("14", "bc", "1bc4", "abc ec", 700),
        ("12", "b", "1b2", "abc", 400),
        ("21", "b", "2b1", "abc", 400),
        ("b3", "bc", "bc3", "abc cd", 600),
        ("3b", "cb", "3cb", "cd abc", 600),
        ("1c", "bc", "1bc", "abc", 600),
        ("c3", "c", "c3", "cd", 200),
        ("5a", "a", "1a", "abc", 200),
        ("acd", "abcd", "abcd", "abc cd", 1200),
        ("a2d", "abcd", "ab2cd", "abc cd", 1200),
        ("aed", "abcecd", "abcecd", "abc ec cd", 1600),
        ("aad", "abcd", "abcd", "abc cd", 1200),
        ("113", "bc", "1bc3", "abc cd", 800),
        ("ccd", "cd", "cd", "cd", 400),
        ("cce", "ce", "ce", "ec", 200),
        ("acc", "abc", "abc", "abc", 800),
        ("dcc", "dc", "dc", "cd", 400),
    ],
)
def test_a_route_lists_what_it_passes(town, stops, nodes, shape, ways, distance_m):
    route = TOWN.route(town, stops)
    assert TOWN.spell(route) == nodes
    assert route.distance_m - route.off_road_m == pytest.approx(distance_m, abs=0.1)
    assert route.off_road_m == pytest.approx(50 * stops.count("5"), abs=0.1)
    assert route.way_ids == [TOWN.way_id[way] for way in ways.split()]
    np.testing.assert_allclose(route.coordinates, [TOWN.points[mark] for mark in shape], rtol=0, atol=2e-7)


def test_stops_tell_where_they_meet_the_road(town):
    start, via, end = TOWN.route(town, "534").stops
    assert (start.label, via.label, end.label) == ("49.99910, 10.00839", "East Street", "B 7")
    assert (start.lat, start.lon) == TOWN.points["5"]
    assert (start.road_lat, start.road_lon) == pytest.approx(TOWN.points["1"], abs=2e-7)
    assert (start.snap_m, end.snap_m) == pytest.approx((100, 0), abs=0.05)


@pytest.mark.parametrize("mark", "abc15")
def test_identical_stops_make_a_true_zero_route(town, mark):
    route = TOWN.route(town, mark * 2)
    assert (route.distance_m, route.duration_s, route.cost) == (0, 0, 0)
    assert route.coordinates.shape == (2, 2)
    assert line_m(route.coordinates) < 0.02


def test_a_stop_just_behind_on_a_one_way_street_is_round_the_block(tmp_path):
    block = Drawing("a12b\nd  c", {"ab": "oneway=yes", "bcda": "oneway=yes"})
    city = block.open(tmp_path)
    assert block.route(city, "12").node_ids == []
    assert block.spell(block.route(city, "21")) == "bcda"
    assert block.route(city, "21").distance_m == pytest.approx(700, abs=0.1)


def test_each_metric_minimises_its_own_measure(tmp_path):
    roads = Drawing("a        b\nc        d", {"ab": "maxspeed=10", "acdb": "highway=primary|maxspeed=80"})
    quickest, shortest = (roads.route(roads.open(tmp_path, metric=m), "ab") for m in ("time", "distance"))
    assert (roads.spell(quickest), roads.spell(shortest)) == ("acdb", "ab")
    assert quickest.duration_s < shortest.duration_s


@pytest.mark.parametrize("origin", [(-16.8, 179.9965), (0.001, -0.0035), (78.2, 15.6)])
def test_routes_cross_the_antimeridian_the_equator_and_the_arctic(origin, tmp_path):
    roads = Drawing("a 1  2 b\n\n       c", {"ab": "", "bc": ""}, origin=origin)
    city = roads.open(tmp_path)
    for stops, distance_m in {"ac": 900, "12": 300, "c1": 700, "2a": 500}.items():
        route = roads.route(city, stops)
        assert route.distance_m == pytest.approx(distance_m, abs=0.2)
        assert line_m(route.coordinates) == pytest.approx(distance_m, abs=0.2)
        assert np.abs(route.coordinates[:, 1]).max() <= 180


def test_every_kind_of_stop_gives_the_same_route(town):
    lat, lon = TOWN.points["1"]
    expected = town.route((lat, lon), TOWN.points["d"])
    texts = [f"{lat}, {lon}", f" {lat},{lon} ", f"({lat}, {lon})", f"{lat} {lon}"]
    for stop in [[lat, lon], np.array([lat, lon]), Point(lon, lat), expected.stops[0], *texts]:
        assert town.route(stop, TOWN.points["d"]).as_dict() == expected.as_dict(), stop


def test_the_house_number_may_come_first_or_last(sample):
    place = sample.geocode("Bulevardi 14")
    assert sample.geocode("14 Bulevardi") == place
    assert (place.label, place.precision) == ("Bulevardi 14", "house")
    assert (place.lat, place.lon) == pytest.approx((60.165, 24.939), abs=0.002)


def test_a_route_between_addresses(sample):
    route = sample.route(START, END)
    assert [stop.label for stop in route.stops] == [START, END]
    assert 1400 < route.distance_m < 2500
    assert 120 < route.duration_s < 720
    assert route.cost == sample.route(sample.geocode(START), sample.geocode(END)).cost
    assert json.loads(json.dumps(route.as_dict()))["distance_m"] == route.distance_m
    assert f"{START} to {END}" in repr(route)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["time", "distance"])
@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
def test_all_algorithms_agree_on_the_sample(profile, metric):
    city, found = Router.sample(profile, metric), 0
    for trip in pairwise(random_points(city, 41)):
        try:
            reference = city.route(*trip, algorithm="dijkstra")
        except NoRouteError:
            continue
        found += 1
        for algorithm in ALGORITHMS:
            route = city.route(*trip, algorithm=algorithm)
            assert route.cost == reference.cost, (trip, algorithm)
            on_streets_m = route.distance_m - route.off_road_m
            assert line_m(route.coordinates) == pytest.approx(on_streets_m, abs=0.5), (trip, algorithm)
            on_road = [(stop.road_lat, stop.road_lon) for stop in route.stops]
            np.testing.assert_allclose(route.coordinates[[0, -1]], on_road, rtol=0, atol=2e-7)
    assert found >= 36


@pytest.mark.parametrize("count", [3, 400])
@pytest.mark.slow
def test_a_walkers_legs_are_the_single_routes_and_add_up(count):
    """A walker turns freely at a stop. So many legs do not fit in the search's buffer at once."""
    sample = Router.sample("foot")
    stops = ([START, END, (60.170, 24.945)] * count)[:count]
    route = sample.route(*stops)
    singles = [sample.route(*trip).as_dict() for trip in pairwise(stops)]
    assert [leg.as_dict() for leg in route.legs] == singles
    for total in ("cost", "settled", "distance_m", "duration_s"):
        assert getattr(route, total) == pytest.approx(sum(single[total] for single in singles))
    assert line_m(route.coordinates) == pytest.approx(route.distance_m - route.off_road_m, rel=1e-4)


def test_a_route_is_unchanged_by_later_ones(sample):
    expected, unread = sample.route(START, END).as_dict(), sample.route(START, END)
    sample.route(END, START)
    assert unread.as_dict() == expected


def test_threads_may_share_a_router(sample):
    def nodes_from(point):
        with contextlib.suppress(NoRouteError):
            return sample.route(point, END, algorithm="dijkstra").node_ids

    points = random_points(sample, 200)
    expected = list(map(nodes_from, points))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(nodes_from, points)) == expected
    assert expected.count(None) < 20


def test_a_comparison_has_a_row_for_each_algorithm(sample):
    rows = {row.algorithm: row for row in sample.compare(START, END).rows}
    assert tuple(rows) == ALGORITHMS
    for algorithm, row in rows.items():
        route = sample.route(START, END, algorithm=algorithm)
        assert (row.cost, row.settled) == (route.cost, route.settled)
        assert len(row.forward_edges) > 0
    assert len(rows["dijkstra"].backward_edges) == 0 < len(rows["bidirectional-dijkstra"].backward_edges)
    assert len(rows["ch"].backward_edges) > 0
    assert rows["ch"].settled < rows["bidirectional-dijkstra"].settled
    assert rows["alt"].settled < rows["astar"].settled < rows["dijkstra"].settled
