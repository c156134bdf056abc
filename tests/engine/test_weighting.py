"""Factors and penalties: where they land, that searches stay exact, and that times stay true."""

import json
from itertools import pairwise, permutations

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely

from command import run
from drawing import Drawing
from router import ALGORITHMS, InputError, Router
from router.engine.street_times import StreetTimes
from router.search.graph import FORWARD, NONE, UNREACHABLE
from serving import get, serving

PICTURE = """
a b   m   c d

  e       f
"""
WAYS = {"ab": "", "cd": "", "bm": "", "mc": "", "befc": ""}
TOWN = Drawing(PICTURE, WAYS)


def xy(mark):
    return np.array(TOWN.points[mark][::-1])


def box(west, east):
    """Return a thin box round the street from b to c, between these shares of its length."""
    corners = [xy("b") + share * (xy("c") - xy("b")) for share in (west, east)]
    return shapely.box(*(corners[0] - (0, 1e-4)), *(corners[1] + (0, 1e-4)))


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return TOWN.open(tmp_path_factory.mktemp("town"), metric="distance")


def by_way(city, column):
    """Return the amounts that differ from the usual, by way and direction."""
    rows = city.streets().to_frame()
    rows = rows[rows[column] != (1 if column == "factor" else 0)]
    names = list(WAYS)
    return {
        names[row.way_id - 1][:: 1 if row.direction == "forward" else -1]: round(getattr(row, column), 2)
        for row in rows.itertuples()
    }


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([(box(0.1, 0.35), 3)], {"bm": 2}),
        ([(box(0.1, 0.35), 3), (box(0.35, 0.45), 11)], {"bm": 4}),
        ([(box(0.1, 0.35), 3), (box(0.1, 0.35), 2)], {"bm": 2}),
        ([(box(0.1, 0.35) | box(0.6, 0.85), 0.5)], {"bm": 0.75, "mc": 0.75}),
        ([(shapely.LineString([xy("b") - (0, 4e-5), xy("m") - (0, 4e-5)]), 3)], {"bm": 3}),
        ([(shapely.LineString(box(0.1, 0.35).exterior.coords[:2]), 3)], {"bm": 3}),
        ([(box(0.1, 0.35).centroid, 3), (box(0.2, 0.35).centroid, 2)], {"bm": 6}),
    ],
)
def test_shapes_in_any_system_count_where_they_lie(town, shapes, expected):
    table = gpd.GeoDataFrame(shapes, columns=["geometry", "factor"], crs=4326).to_crs(25832).assign(id=1)
    both_ways = expected | {way[::-1]: factor for way, factor in expected.items()}
    assert by_way(town.scenario(factors=table), "factor") == both_ways


def test_an_area_counts_on_a_street_each_time_that_it_passes(tmp_path):
    there_and_back = Drawing(PICTURE, {"ab": "", "bmb": ""}).open(tmp_path)
    table = gpd.GeoDataFrame({"factor": [3]}, geometry=[box(0.1, 0.35)], crs=4326)
    rows = there_and_back.scenario(factors=table).streets().to_frame()
    assert set(rows.factor[rows.way_id == 2].round(2)) == {2}


def test_a_point_at_a_junction_is_paid_once(town):
    lat, lon = TOWN.points["m"]
    changed = town.scenario(penalties_s=[{"lat": lat, "lon": lon, "penalty_s": 5}])
    assert by_way(changed, "penalty_s") == {"bm": 5, "cm": 5}


@pytest.mark.parametrize("ending", ["gpkg", "geojson"])
def test_a_file_of_mixed_shapes(town, tmp_path, ending):
    shapes = [
        box(0.1, 0.35),
        shapely.LineString([xy("c"), xy("d")]),
        shapely.Point(xy("e")),
        shapely.Point(9, 49),
    ]
    path = tmp_path / f"zones.{ending}"
    gpd.GeoDataFrame({"factor": [3, 4, 5, 6]}, geometry=shapes, crs=4326).to_crs(25832).to_file(path)
    changed = town.scenario(factors=path)
    assert by_way(changed, "factor") == {"bm": 2, "mb": 2, "cd": 4, "dc": 4, "befc": 5, "cfeb": 5}
    assert changed.info()["scenario"] == ["factors on 6 edges", "passed over 1 shape away from the streets"]


def test_the_command_takes_ways_with_directions(tmp_path):
    table = tmp_path / "factors.csv"
    table.write_text("Way ID;Direction;Factor\n3;forward;9,5\n3;;1,5\n77;;2\n", encoding="utf-8")
    ends = ["{}, {}".format(*TOWN.points[mark]) for mark in "ad"]
    options = "--network", TOWN.write(tmp_path), "--factors", table, "--json", "--breakdown", "highway"
    there, back = (json.loads(run("route", *stops, *options).out) for stops in (ends, ends[::-1]))
    assert (there["way_ids"], back["way_ids"]) == ([1, 5, 2], [2, 4, 3, 1])
    assert there["notes"] == ["In this scenario: factors on 2 edges; passed over 1 way that the map lacks."]
    assert there["breakdown"] == {"highway": [["residential", pytest.approx(there["distance_m"])]]}


def test_many_ways_are_counted(sample):
    ways = sample.streets().to_frame().way_id.drop_duplicates()[:107]
    changes = sample.scenario(closed=[*ways, 1, 2], speeds={ways.iloc[0]: 5, 3: 5}).info()["scenario"]
    assert changes[:2] == ["107 ways closed", "passed over 2 ways that the map lacks"]
    assert sample.scenario(closed=ways.to_frame()).info()["scenario"] == ["107 ways closed"]


def test_the_columns_of_streets_serve_as_they_are(sample):
    streets = sample.streets().to_frame().assign(factor=2.0, speed_kmh=7)[100:140]
    edges = f"{len(set(streets.edge_id // 2))} edges closed"
    for closed in (streets, streets.edge_id, streets.set_index("edge_id")):
        assert sample.scenario(closed=closed).info()["scenario"] == [edges]
    slowed = sample.scenario(speeds=streets).streets().to_frame()[100:140]
    assert (3.6 * slowed.length_m / slowed.duration_s).tolist() == pytest.approx([7] * 40, rel=0.01)
    with pytest.raises(InputError, match="row numbers"):
        sample.scenario(factors=streets.factor)


@pytest.mark.parametrize(
    ("amounts", "key", "classes"),
    [
        ({"factors": [{"way_id": 1, "direction": "forward", "factor": 0.5}]}, "factor", ["0.5", "1"]),
        ({"penalties_s": [{"way_id": 1, "penalty_s": 1500}]}, "penalty_s", ["0", "1,500"]),
    ],
)
def test_the_map_of_streets_shows_the_amounts(town, amounts, key, classes):
    html = town.scenario(**amounts).streets().map().get_root().render()
    assert f"by {key}." in html
    assert json.dumps(classes, separators=(",", ":")) in html


@pytest.mark.parametrize(
    ("change", "said"),
    [
        *(({"factors": {0: bad}}, "not a factor") for bad in (0, -1, np.nan, np.inf, "high", None, True)),
        ({"penalties_s": {0: -1}}, "not a penalty"),
        ({"factors": {-1: 2}}, "edge_id -1"),
        ({"factors": {"High Street": 2}}, "not an id"),
        ({"factors": [1, 2]}, "dict or Series"),
        ({"factors": pd.DataFrame({"way_id": [1, 1], "factor": [2, 3]})}, "row 2: way_id 1 has another"),
        ({"factors": pd.DataFrame({"way_id": [8, 9], "factor": 2})}, "no way 8"),
        ({"factors": pd.DataFrame({"factor": [2]})}, "needs factor and edge_id"),
        ({"penalties_s": pd.DataFrame({"way_id": [1], "penalty (min)": 2})}, "needs penalty_s"),
        (
            {"factors": gpd.GeoDataFrame({"factor": [2]}, geometry=[shapely.Point(5e5, 5e6)])},
            "x is longitude",
        ),
    ],
)
def test_bad_costs_are_an_error(town, change, said):
    with pytest.raises(InputError, match=said):
        town.scenario(**change)


@pytest.mark.parametrize("profile", ["car", "foot"])
@pytest.mark.parametrize(("argument", "amount"), [("factors", 500), ("factors", 1e9), ("penalties_s", 1e9)])
def test_no_cost_makes_a_private_road_a_short_cut_or_loses_a_route(tmp_path, profile, argument, amount):
    drawn = Drawing(PICTURE, WAYS | {"befc": "access=private"})
    city = drawn.open(tmp_path, profile=profile)
    changed = city.scenario(**{argument: [{"way_id": way, argument: amount} for way in (3, 4)]})
    route = drawn.route(changed, "ad")
    assert (drawn.spell(route), route.duration_s) == ("abmcd", drawn.route(city, "ad").duration_s)


def test_no_factor_makes_a_timed_ban_a_short_cut(tmp_path):
    ban = "bm", "m", "mc", "restriction:conditional=no_straight_on @ (07:00-09:00)"
    drawn = Drawing(PICTURE, WAYS, turns=[ban])
    changed = drawn.open(tmp_path).scenario(factors=[{"way_id": 5, "factor": 500}])
    assert drawn.spell(drawn.route(changed, "ad")) == "abefcd"
    ends = drawn.points["a"], drawn.points["d"]
    for route in (changed.route(*ends, depart="Mon 12:00"), changed.at("Mon 12:00").route(*ends)):
        assert drawn.spell(route) == "abmcd"
        assert route.weight < 2 * route.duration_s


def test_no_factor_starts_a_trip_against_a_timed_one_way(tmp_path):
    drawn = Drawing(PICTURE, WAYS | {"bm": "oneway:conditional=yes @ (07:00-09:00)"})
    changed = drawn.open(tmp_path)
    start = tuple((0.2 * xy("b") + 0.8 * xy("m"))[::-1])
    for way, factor in ((3, 0.01), (5, 20), (3, 100), (5, 20)):
        changed = changed.scenario(factors=[{"way_id": way, "factor": factor}])
        assert drawn.spell(changed.route(start, drawn.points["a"])) == "mcfeba"
    assert drawn.spell(changed.route(start, drawn.points["a"], depart="Mon 12:00")) == "ba"


def test_factors_penalties_and_speeds_add_up_in_any_order(tmp_path):
    city = TOWN.open(tmp_path, metric="duration")
    edge = int(TOWN.route(city, "bm").to_gdf().edge_id[0])
    steps = [
        {"factors": {edge: 0.25}},
        {"penalties_s": {edge: 7}},
        {"speeds": {3: 36}},
        {"factors": {edge: 2}},
    ]
    for order in (steps, steps[::-1]):
        changed = city
        for step in order:
            changed = changed.scenario(**step)
        route = TOWN.route(changed, "bm")
        assert (route.duration_s, route.weight) == pytest.approx((40, 27), abs=0.02)


def test_a_timed_street_keeps_its_factor_at_every_hour(tmp_path):
    drawn = Drawing(PICTURE, WAYS | {"bm": "maxspeed:conditional=10 @ (07:00-09:00)"})
    city = drawn.open(tmp_path, metric="duration")
    changed = city.scenario(factors=dict.fromkeys(city.streets().edge_ids.tolist(), 0.25))
    ends = drawn.points["b"], drawn.points["m"]
    for when in ("Mon 08:00", "Mon 12:00"):
        usual_s = city.route(*ends, depart=when).duration_s
        for route in (changed.route(*ends, depart=when), changed.at(when).route(*ends)):
            assert (route.duration_s, 4 * route.weight) == pytest.approx((usual_s, usual_s), rel=0.01)


def test_a_users_graph_takes_factors():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([(0, 1, 1), (1, 3, 1), (0, 2, 2), (2, 3, 3)])
    city = Router.from_networkx(graph, "weight")
    streets = city.streets().to_frame()
    changed = city.scenario(factors=dict.fromkeys(streets.edge_id, 0.5))
    assert changed.route_nodes(0, 3).weight == 1
    slow = city.route_nodes(0, 1)._trip.pieces["edge"][0]
    assert changed.scenario(factors={slow: 100}).route_nodes(0, 3).node_ids == [0, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "least", "most"), [(1, 0.2, 5), (2, 1, 3), (3, 1e-4, 1), (4, 1, 5000)])
def test_random_costs_are_exact_and_leave_durations_true(seed, least, most, tmp_path):
    city = Router.sample(metric="duration").prepare()
    generator = np.random.default_rng(seed)
    streets = city.streets().to_gdf().set_index("edge_id")
    chosen = streets.index[generator.random(len(streets)) < (0.05 if seed == 2 else 1)]
    factors = pd.Series(np.exp(generator.uniform(np.log(least), np.log(most), len(chosen))), chosen)
    changed = city.scenario(factors=factors, penalties_s=dict.fromkeys(chosen[::9], 20))
    changed.save(tmp_path / "changed.router")
    reopened = Router.open(tmp_path / "changed.router")
    points = shapely.get_coordinates(streets.geometry.values)[:, ::-1]
    origins, destinations = generator.choice(points, (2, 12))
    usual = city.routes(list(zip(origins, destinations, strict=True)))
    trips = [(tuple(origins[n]), tuple(destinations[n])) for n in range(12) if n not in usual.problems]
    best = [changed.route(*trip, algorithm="dijkstra") for trip in trips]
    assert len(best) > 6
    assert any(route.way_ids != city.route(*trip).way_ids for route, trip in zip(best, trips, strict=True))

    for trip, route in zip(trips, best, strict=True):
        for each in (changed, reopened):
            assert {each.route(*trip, algorithm=name).cost for name in ALGORITHMS} == {route.cost}
            timed = [each.route(*trip, depart="Mon 08:00", algorithm=name) for name in ("alt", "dijkstra")]
            assert timed[0].cost == timed[1].cost >= route.cost
        # The same edges, measured on the unchanged map, take the same time.
        found = route._trip
        ends = {name: found.legs[name][0] for name in ("cost", "start_cm", "end_cm")}
        plain = type(found).along(city._engine.network, found.stops, found.edges, "", **ends)
        assert plain.legs["duration_ms"][0] == round(1000 * route.duration_s)

    at_eight = changed.at("Mon 08:00")
    for each in (changed, changed.prepare(), at_eight, changed.scenario(closed="Bulevardi")):
        exact = each.routes(trips, algorithm="dijkstra")
        assert each.routes(trips)._legs["cost"].tolist() == exact._legs["cost"].tolist()
        assert each.matrix(*zip(*trips, strict=True)).duration_s.diagonal() == pytest.approx(exact.duration_s)


def random_study(seed, profile, stop_count):
    """Return the sample with random costs, and some stops that all have routes to each other."""
    # Another test may have left a hierarchy in the cache, and alternatives depend on whether there is one.
    city = Router.sample(profile).prepare(hierarchy=False)
    generator = np.random.default_rng(seed)
    edge_ids = city.streets().edge_ids
    factors = pd.Series(np.exp(generator.uniform(-2, 3, len(edge_ids))), edge_ids)
    changed = city.scenario(factors=factors, penalties_s=dict.fromkeys(edge_ids[::7], 60))
    houses = city.addresses()
    points = [(houses[n].lat, houses[n].lon) for n in generator.choice(len(houses), 2 * stop_count, False)]
    round_trips_s = (
        city.matrix(points, points[:1]).duration_s[:, 0] + city.matrix(points[:1], points).duration_s[0]
    )
    return (
        city,
        changed,
        [point for point, s in zip(points, round_trips_s, strict=True) if s < np.inf][:stop_count],
    )


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "profile"), [(1, "car"), (2, "foot")])
def test_every_query_agrees_with_the_route(seed, profile):
    _, changed, stops = random_study(seed, profile, 12)
    start, *others = stops
    best = [changed.route(start, other, algorithm="dijkstra") for other in others]
    seconds = np.array([route.duration_s for route in best])
    limit_s = np.median(seconds) + 1

    access = changed.access([start], others, minutes=limit_s / 60)
    assert (access.duration_s[0], access.within[0]) == pytest.approx((seconds.min(), sum(seconds <= limit_s)))
    times = StreetTimes.within(changed._engine, best[0]._trip.stops.records[:1], FORWARD, 2 * limit_s)
    for route in (route for route in best if route.duration_s < 2 * limit_s):
        ends = route._trip.stops.records
        share = ends["along_cm"][1:] / changed._engine.network.streets.edges["length_cm"][ends["edge"][1:]]
        on_streets_s = route.duration_s - ends["off_road_ms"].sum() / 1000
        if ends["junction"][1] == NONE:
            assert times.at(ends["edge"][1:], share)[0] == pytest.approx(on_streets_s, abs=0.1)

    pairs = [(start, other) for other in others]
    travelled = changed.routes(pairs).edges().to_frame().edge_id
    assert travelled.tolist() == [edge for route in best for edge in route.to_gdf().edge_id]
    assert (
        changed.loads(pairs).to_frame().set_index("edge_id").load.to_dict()
        == travelled.value_counts().to_dict()
    )
    with serving(changed) as url:
        for other, route in zip(others, best, strict=True):
            assert changed.alternatives(start, other)[0].cost == route.cost
            timed = [
                changed.route(start, other, arrive="Mon 08:00", algorithm=name)
                for name in ("auto", "dijkstra")
            ]
            assert timed[0].cost == timed[1].cost
            found = get(f"{url}/route/v1/{profile}/{start[1]},{start[0]};{other[1]},{other[0]}")["routes"][0]
            assert found["weight"] == pytest.approx(route.weight, abs=0.06)


@pytest.mark.slow
def test_a_tour_takes_the_order_that_costs_least():
    city, changed, stops = random_study(3, "foot", 6)
    weights = {pair: changed.route(*(stops[n] for n in pair)).weight for pair in permutations(range(6), 2)}
    least = min(sum(map(weights.get, pairwise((0, *order, 0)))) for order in permutations(range(1, 6)))
    assert changed.tour(stops).weight == pytest.approx(least)
    assert changed.tour(stops).order != city.tour(stops).order


@pytest.mark.slow
def test_a_fleet_takes_the_order_that_costs_least():
    _, changed, stops = random_study(3, "foot", 6)
    orders = [{"lat": lat, "lon": lon} for lat, lon in stops[1:]]
    plan = changed.fleet(orders, [{"id": "Cart", "start": "{}, {}".format(*stops[0])}], seconds=0.2)
    assert plan.routes["Cart"].weight == pytest.approx(changed.tour(stops).weight, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("closed", [(), "Bulevardi"])
def test_a_table_of_costs_is_that_of_single_routes(closed):
    _, changed, stops = random_study(4, "car", 55)
    changed = changed.scenario(closed=closed)
    records = changed._engine.snap([*stops, "Bulevardi 14", "Bulevardi 7"]).records
    ends = records.repeat(len(records)), np.tile(records, len(records))
    costs = np.array(
        [
            changed._engine.legs(one[None], other[None], "alt")[0]["cost"][0]
            for one, other in zip(*ends, strict=True)
        ]
    )
    expected = np.where(costs < UNREACHABLE, costs, np.inf).reshape(len(records), -1)
    for each in (changed, changed.prepare()):
        assert each._engine.costs(records, 1).tolist() == expected.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.13, 37.7])
def test_one_factor_on_every_edge_changes_no_route(factor):
    city, _, stops = random_study(5, "car", 16)
    changed = city.scenario(factors=dict.fromkeys(city.streets().edge_ids.tolist(), factor))
    assert changed.route(*stops).way_ids == city.route(*stops).way_ids
    for pair in pairwise(stops):
        usual, scaled = ([route.way_ids for route in each.alternatives(*pair)] for each in (city, changed))
        assert scaled == usual


def test_the_weight_is_the_sum_of_factors_times_seconds():
    city = Router.sample(metric="duration")
    edge_ids = city.streets().edge_ids
    factors = pd.Series(np.random.default_rng(5).uniform(0.5, 2, len(edge_ids)), edge_ids)
    route = city.scenario(factors=factors).route("Bulevardi 14", "Unioninkatu 45")
    edges = route.to_gdf()
    assert route.weight == pytest.approx(edges.duration_s.to_numpy() @ factors[edges.edge_id], abs=0.2)


def test_a_closure_lowers_no_weighted_cost(tmp_path):
    city = TOWN.open(tmp_path)
    costs = {"factors": [{"way_id": 1, "factor": 200}], "penalties_s": [{"way_id": 1, "penalty_s": 900}]}
    open_cost = TOWN.route(city.scenario(**costs), "ad").cost
    one, other = city.scenario(**costs).scenario(closed=1), city.scenario(closed=1, **costs)
    assert TOWN.route(one, "ad").weight == pytest.approx(TOWN.route(other, "ad").weight, rel=1e-3)
    assert TOWN.route(one, "ad").cost >= open_cost
