"""Closures, things to avoid and other speeds."""

import json
import random
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
import shapely

import router
from command import run
from drawing import Drawing
from router import AmbiguousAddressError, InputError, NoRouteError, Router
from router.graph.streets import CLOSED

PICTURE = """
      g
a b 1 m   c d
      h

  e       f
"""


def town(tags=""):
    ways = {
        "ab": "",
        "cd": "",
        "bmc": f"name=High Street|ref=B 12;L 3|{tags}",
        "befc": "",
        "gmh": "name=Cross Lane",
    }
    return Drawing(PICTURE, ways)


@pytest.mark.parametrize(
    ("tags", "avoid"),
    [
        ("toll=yes", "toll"),
        ("highway=motorway|oneway=no", ["Motorways"]),
        ("highway=|route=ferry|duration=1", ["ferry", "toll"]),
    ],
)
def test_avoiding(tags, avoid, tmp_path):
    drawn = town(tags)
    city = drawn.open(tmp_path, metric="distance")
    assert drawn.spell(drawn.route(city.scenario(avoid=avoid), "ad")) == "abefcd"
    assert drawn.spell(drawn.route(city, "ad")) == "abmcd"


@pytest.mark.parametrize("closed", ["High Street", "high street", "L3", 3, np.int64(3)])
def test_a_closed_street_leaves_its_crossings_open(closed, tmp_path):
    drawn = town()
    city = drawn.open(tmp_path).scenario(closed=[closed])
    assert drawn.spell(drawn.route(city, "ad")) == "abefcd"
    assert drawn.spell(drawn.route(city, "gh")) == "gmh"
    assert drawn.spell(drawn.route(city, "1d")) == "befcd"
    with pytest.raises(NoRouteError):
        drawn.route(city, "ah")


NAMESAKES = Drawing(
    """
    a  b              e        i                      m
     P                 Q
    c  d              f                               n
    """,
    {"ab": "name=Via Roma|ref=SP 1", "ef": "name=Via Roma|ref=SP 1", "mn": "name=Via Roma"}
    | dict.fromkeys(("ac", "cd", "db", "be", "df", "ei", "im", "fn"), ""),
    {"P": "name=Bresso|place=village", "Q": "name=Cusano|place=village"},
    step_m=100,
)


def closed_ways(city, drawn, text):
    streets = city.scenario(closed=[text])._engine.network.streets
    ids = streets.ways["id"][streets.edges["way"][streets.edges["flags"] & CLOSED > 0]]
    return [way for way, number in drawn.way_id.items() if number in ids]


def test_a_name_of_separate_streets_is_ambiguous_and_each_candidate_closes_one(tmp_path):
    city = NAMESAKES.open(tmp_path)
    with pytest.raises(AmbiguousAddressError, match="3 separate streets") as caught:
        city.scenario(closed=["Via Roma"])
    closed = [closed_ways(city, NAMESAKES, place.label) for place in caught.value.candidates]
    assert sorted(closed) == [["ab"], ["ef"], ["mn"]]
    assert closed_ways(city, NAMESAKES, "Via Roma, Bresso") == ["ab"]
    assert closed_ways(city, NAMESAKES, "via roma cusano") == ["ef"]
    assert closed_ways(city, NAMESAKES, "SP1") == ["ab", "ef"]
    for text in ("Via Roma, Torino", "Via Roma, Sicilia", "Via Roma 5", "Via Roma near 10.0, 10.0"):
        with pytest.raises(InputError, match="Did you mean 'Via Roma"):
            city.scenario(closed=[text])


def test_carriageways_and_pieces_in_line_close_as_one_street(tmp_path):
    row = "a" + " " * 19 + "b" + " " * 69 + "c" + " " * 19 + "d"
    ways = {"ab": "name=Long Lane|oneway=yes", "fe": "name=Long Lane|oneway=yes", "cd": "name=Long Lane"}
    drawn = Drawing(f"{row}\ne{' ' * 19}f", ways | {"ea": "", "bf": "", "bc": ""}, step_m=20)
    assert closed_ways(drawn.open(tmp_path), drawn, "Long Lane") == ["ab", "fe", "cd"]


def test_closing_an_area(tmp_path):
    drawn = town()
    area = shapely.Point(drawn.points["1"][::-1]).buffer(1e-4)
    city = drawn.open(tmp_path).scenario(closed=area)
    assert drawn.spell(drawn.route(city, "ag")) == "abefcmg"


def test_speeds_may_rise_and_fall_and_scenarios_add_up(tmp_path):
    drawn = town()
    city = drawn.open(tmp_path)
    fast = city.scenario(speeds={drawn.way_id["befc"]: 140})
    assert drawn.spell(drawn.route(fast, "ad")) == "abefcd"
    assert drawn.route(fast, "ef").duration_s == pytest.approx(800 / 140 * 3.6, abs=0.01)
    assert drawn.spell(drawn.route(city.scenario(speeds={drawn.way_id["bmc"]: 5}), "ad")) == "abefcd"
    both = fast.scenario(closed=drawn.way_id["befc"])
    assert drawn.spell(drawn.route(both, "ad")) == "abmcd"
    both.save(tmp_path / "both.router")
    assert len(Router.open(tmp_path / "both.router").info()["scenario"]) == 2


@pytest.mark.parametrize("speeds_kmh", [(2, 5), (5, 150)], ids=["rising costs", "falling costs"])
def test_routes_and_matrices_stay_exact(speeds_kmh, monkeypatch):
    monkeypatch.setattr("router.engine.engine.TREES_PER_CONTRACTION", 1e9)
    sample = Router.sample().prepare()
    chance = random.Random(1)
    points = [(chance.uniform(60.166, 60.177), chance.uniform(24.938, 24.951)) for _ in range(60)]
    pairs = list(zip(points[:30], points[30:], strict=True))
    ways = sorted({way for route in sample.routes(pairs) for way in getattr(route, "way_ids", ())})
    closed, changed = chance.sample(ways, 6), chance.sample(ways, 60)
    city = sample.scenario(closed=closed, speeds={way: chance.uniform(*speeds_kmh) for way in changed})
    by_trees = city.matrix(points[:30], points)
    assert city.info()["hierarchy_arcs"] is None
    wanted = city.routes(pairs, algorithm="dijkstra")
    assert len(wanted.problems) < 15 and (wanted.duration_s != sample.routes(pairs).duration_s).sum() > 15
    for route in wanted:
        if isinstance(route, router.Route) and set(route.way_ids) & set(closed):
            assert "on_foot" in [note.kind for note in route.notes]
    for algorithm in router.ALGORITHMS:
        costs = (
            [getattr(route, "cost", None) for route in found]
            for found in (city.routes(pairs, algorithm=algorithm), wanted)
        )
        assert next(costs) == next(costs)
    assert (city.info()["hierarchy_arcs"] is None) == (speeds_kmh[1] == 5)
    for matrix in (by_trees, city.prepare().matrix(points[:30], points)):
        np.testing.assert_array_equal(matrix.duration_s[:, 30:].diagonal(), wanted.duration_s)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"avoid": ["hills"]}, "hills"),
        ({"closed": ["Bulevard"]}, "Did you mean 'Bulevardi'"),
        ({"closed": [""]}, "no street"),
        ({"closed": [5]}, "way 5"),
        ({"closed": [1.5]}, "1.5"),
        ({"closed": [shapely.box(60.1, 24.9, 60.2, 25)]}, "x is longitude"),
        ({"speeds": {5: 30}}, "way 5"),
        ({"speeds": {5: 0}}, "close the way"),
        ({"speeds": {5: float("nan")}}, "nan"),
    ],
)
def test_what_is_unknown_is_an_error(sample, change, said):
    with pytest.raises(InputError, match=said):
        sample.scenario(**change)


def test_the_command_takes_changes(tmp_path):
    drawn = town("toll=yes")
    (tmp_path / "speeds.csv").write_text("way_id,km/h\n3,2\n")
    lat, lon = drawn.points["1"]
    ends = [f"{lat}, {lon}" for lat, lon in map(drawn.points.get, "ad")]
    for change in (
        ["--avoid", "ferry,toll"],
        ["--close", "High Street"],
        ["--close", "way/3"],
        ["--close", f"{lat - 1e-4},{lon - 1e-4},{lat + 1e-4},{lon + 1e-4}"],
        ["--speeds", str(tmp_path / "speeds.csv")],
    ):
        outcome = run("route", *ends, "--network", drawn.write(tmp_path), "--json", *change)
        assert json.loads(outcome.out)["way_ids"] == [1, 4, 2]


@pytest.mark.parametrize("bypass_s", [4, 100, 1e7])
def test_a_users_graph_keeps_routes_far_longer_than_any_before(bypass_s):
    graph = nx.MultiDiGraph()
    graph.add_nodes_from((node, {"x": 10 + node / 1000, "y": 50 + node % 2 / 1000}) for node in range(7))
    for node in range(1, 7):
        for ends in ((0, node), (node, 0)):
            graph.add_edge(*ends, osmid=node, length=100, travel_time=1)
    graph.add_edges_from(pairwise(range(1, 7)), osmid=9, length=100, travel_time=bypass_s)
    city = Router.from_networkx(graph).prepare()
    closed, slowed = city.scenario(closed=range(1, 7)), city.scenario(speeds={1: 1})
    for algorithm in router.ALGORITHMS:
        assert closed.route_nodes(1, 6, algorithm=algorithm).weight == 5 * bypass_s
        assert slowed.route_nodes(0, 1, algorithm=algorithm).weight == 360


def test_speeds_must_be_given_by_way(sample):
    with pytest.raises(InputError, match="way ids"):
        sample.scenario(speeds=[30])


def test_a_map_with_every_street_closed_is_walked(tmp_path):
    street = Drawing("a b", {"ab": ""})
    route = street.open(tmp_path).scenario(closed=1).route(*street.points.values())
    assert route.duration_s == pytest.approx(200 * 3.6 / router.CAR.walking_kmh, abs=1)


def test_each_of_several_areas_closes_its_streets_and_must_touch_one(tmp_path):
    street = Drawing("a 1 b 2 c 3 d", {"ab": "", "bc": "", "cd": ""})
    city = street.open(tmp_path)
    first, last = (shapely.Point(street.points[mark][::-1]).buffer(1e-4) for mark in "13")
    route = city.scenario(closed=[first, last]).route(street.points["a"], street.points["d"])
    assert route._trip.walked().tolist() == [True, False, True]
    for areas in ([shapely.box(1, 2, 3, 4)], [first, shapely.box(1, 2, 3, 4), last]):
        with pytest.raises(InputError, match=r"lat 2\.0000, lon 1\.0000, touches no street"):
            city.scenario(closed=areas)


def test_no_route_names_the_scenario(tmp_path):
    road = Drawing("a b c d", {"ab": "", "bc": "toll=yes", "cd": ""}, step_m=500)
    with pytest.raises(NoRouteError, match=r"scenario may be the cause \(.*toll"):
        road.route(road.open(tmp_path).scenario(avoid="toll"), "ad")


@pytest.mark.parametrize(("one", "other"), [("Rua A", "Rua E"), ("Calle A Norte", "Calle E Norte")])
def test_streets_that_differ_by_a_lone_letter_are_closed_apart(tmp_path, one, other):
    drawing = Drawing("a b c d\n\n  e f", {"ab": "", "bc": f"name={one}", "befc": f"name={other}", "cd": ""})
    city, ends = drawing.open(tmp_path), (drawing.points["a"], drawing.points["d"])
    assert drawing.spell(city.scenario(closed=[one]).route(*ends)) == "abefcd"
    assert drawing.spell(city.scenario(closed=[other]).route(*ends)) == "abcd"
