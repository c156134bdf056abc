"""NetworkX and OSMnx graphs, in and out."""

import math
import random
from itertools import pairwise, permutations

import networkx as nx
import numpy as np
import osmnx as ox
import pytest
import shapely

import router
from drawing import Drawing
from router import InputError, MapFileError, NoRouteError, OutsideMapError, Router

WEIGHTS = {
    "tiny": lambda chance: chance.uniform(1e-4, 2e-4),
    "huge": lambda chance: chance.uniform(1e9, 2e9),
    "huge and nearly equal": lambda chance: 1e9 + chance.random(),
    "often zero": lambda chance: chance.choice([0, 0, chance.random()]),
    "all zero": lambda chance: 0,
    "every size": lambda chance: 10 ** chance.uniform(-4, 9),
}


@pytest.fixture(scope="module")
def helsinki(sample):
    return sample.to_networkx()


def some_pairs(graph, count=60):
    chance, nodes = random.Random(1), list(graph)
    return [(chance.choice(nodes), chance.choice(nodes)) for _ in range(count)]


def assert_agrees(graph, city, weight, algorithms=("auto",)):
    routed = 0
    for start, end in some_pairs(graph):
        for algorithm in algorithms:
            if not nx.has_path(graph, start, end):
                with pytest.raises(NoRouteError):
                    city.route_nodes(start, end, algorithm=algorithm)
                continue
            route = city.route_nodes(start, end, algorithm=algorithm)
            wanted = nx.dijkstra_path_length(graph, start, end, weight)
            assert route.weight == pytest.approx(wanted, rel=1e-14, abs=0)
            assert (route.node_ids[0], route.node_ids[-1]) == (start, end)
            assert nx.path_weight(graph, route.node_ids, weight) == pytest.approx(wanted, rel=1e-14, abs=0)
            routed += 1
    assert routed > 10


@pytest.mark.slow
@pytest.mark.parametrize("kind", [nx.MultiDiGraph, nx.DiGraph, nx.MultiGraph, nx.Graph])
@pytest.mark.parametrize("weights", WEIGHTS)
def test_weights_equal_those_of_networkx(kind, weights):
    chance, graph = random.Random(weights), kind()
    graph.add_nodes_from(f"n{index}" for index in range(40))
    for _ in range(90):
        graph.add_edge(*chance.choices(list(graph), k=2), toll=WEIGHTS[weights](chance))
    assert_agrees(graph, Router.from_networkx(graph, weight="toll"), "toll", router.ALGORITHMS)


def test_a_graph_without_coordinates_says_what_it_cannot_know():
    graph = nx.grid_2d_graph(3, 3)
    graph.add_node("alone")
    city = Router.from_networkx(graph, weight=None)
    route = city.route_nodes((0, 0), (0, 2))
    assert (route.node_ids, route.weight) == ([(0, 0), (0, 1), (0, 2)], 2)
    assert math.isnan(route.distance_m) and math.isnan(route.duration_s)
    assert city.route_nodes("alone", "alone").node_ids == ["alone"]
    with pytest.raises(NoRouteError, match="'alone'"):
        city.route_nodes((0, 0), "alone")
    for call in (lambda: route.coordinates, lambda: city.route((0, 0), (0, 1))):
        with pytest.raises(InputError, match="no x and y"):
            call()
    with pytest.raises(OutsideMapError, match=r"\(9, 9\)"):
        city.route_nodes((0, 0), (9, 9))


@pytest.mark.parametrize("bad", [{"w": -1}, {"w": math.nan}, {"w": [1, 2]}, {"w": "far"}, {"other": 1}])
def test_a_bad_weight_is_refused_with_its_edge(bad):
    graph = nx.DiGraph([("a", "b", {"w": 1}), ("b", "c", bad)])
    with pytest.raises(InputError, match="from 'b' to 'c'"):
        Router.from_networkx(graph, weight="w")


def test_an_infinite_weight_closes_an_edge():
    graph = nx.DiGraph([(1, 2, {"w": math.inf}), (1, 3, {"w": 5}), (3, 2, {"w": 5})])
    assert Router.from_networkx(graph, weight="w").route_nodes(1, 2).node_ids == [1, 3, 2]


def test_osmnx_takes_our_graph(sample, helsinki):
    assert ox.stats.edge_length_total(helsinki) > 1000 * sample.info()["streets_km"]
    edges = ox.convert.graph_to_gdfs(helsinki, nodes=False)
    for (tail, head, _), edge in edges.iterrows():
        ends = [(helsinki.nodes[node]["x"], helsinki.nodes[node]["y"]) for node in (tail, head)]
        np.testing.assert_allclose(np.array(edge.geometry.coords)[[0, -1]], ends, atol=1e-9, rtol=0)
        assert edge.oneway or helsinki.has_edge(head, tail)
    assert "Bulevardi" in set(edges["name"])


@pytest.mark.slow
@pytest.mark.parametrize("weight", ["travel_time", "length"])
@pytest.mark.parametrize("projected", [False, True])
def test_osmnx_graphs_route_by_node_and_by_point(helsinki, weight, projected):
    graph = helsinki.copy()
    for _, _, data in graph.edges(data=True):  # as in OSMnx's own simplified graphs
        data.update(osmid=[data["osmid"], 1], highway=[data["highway"], "service"])
        if len(data["geometry"].coords) == 2:
            del data["geometry"]
    graph = ox.projection.project_graph(graph) if projected else graph
    city = Router.from_networkx(graph, weight=weight)
    assert_agrees(graph, city, weight)
    route = city.route((60.1650, 24.9385), (60.1745, 24.9505))
    assert max(stop.snap_m for stop in route.stops) < 60
    assert route.weight == pytest.approx(
        route.distance_m if weight == "length" else route.duration_s, rel=1e-3
    )
    assert all(graph.has_edge(*step) for step in pairwise(route.node_ids))


def test_a_stop_on_a_two_way_street_may_leave_either_way():
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from([(1, {"x": 0, "y": 0}), (2, {"x": 0.01, "y": 0})])
    graph.add_edges_from([(1, 2, {"length": 1000.0}), (2, 1, {"length": 1000.0})])
    city, ends = Router.from_networkx(graph, weight="length"), [(0, 0.002), (0, 0.007)]
    assert city.route(*ends).distance_m == city.route(*ends[::-1]).distance_m == 500


@pytest.mark.slow
def test_graphml_and_saved_files(helsinki, tmp_path):
    ox.save_graphml(helsinki, tmp_path / "city.graphml")
    Router.open(tmp_path / "city.graphml", metric="distance").save(tmp_path / "city.router")
    assert_agrees(helsinki, Router.open(tmp_path / "city.graphml"), "travel_time")
    assert_agrees(helsinki, Router.open(tmp_path / "city.router"), "length")
    (tmp_path / "cut.graphml").write_bytes((tmp_path / "city.graphml").read_bytes()[:5000])
    with pytest.raises(MapFileError, match=r"cut\.graphml"):
        Router.open(tmp_path / "cut.graphml")


def test_graphml_without_times_gets_the_profiles_speeds(tmp_path):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from([(1, {"x": 0, "y": 0}), (2, {"x": 0.01, "y": 0})])
    graph.add_edge(1, 2, length=1000.0, highway="residential", name=["High Street", "Low Street"])
    ox.save_graphml(graph, tmp_path / "street.graphml")
    route = Router.open(tmp_path / "street.graphml").route_nodes(1, 2)
    assert route.duration_s == pytest.approx(3600 / router.CAR.speeds_kmh["residential"])
    assert route.stops[0].label == "High Street"


def test_route_nodes_on_osm_takes_any_node_of_a_street(tmp_path):
    town = Drawing("a b c d", {"abcd": ""})
    route = town.open(tmp_path, metric="distance").route_nodes(town.node_id["d"], town.node_id["b"])
    assert (town.spell(route), round(route.weight)) == ("dcb", 400)


def test_a_frame_has_a_row_for_each_edge_and_adds_up(tmp_path):
    town = Drawing("a 1 b c\n      2\n      d", {"abc": "name=High Street", "dc": "highway=primary"})
    route = town.route(town.open(tmp_path), "12")
    frame = route.to_gdf()
    assert frame["way_id"].tolist() == [1, 2]
    assert (frame["name"][0], frame["road_class"].tolist()) == ("High Street", ["residential", "primary"])
    assert frame["distance_m"].tolist() == pytest.approx([400, 100], abs=0.1)
    assert frame["duration_s"].sum() == pytest.approx(route.duration_s)
    line = shapely.LineString(route.coordinates[:, ::-1])
    assert shapely.union_all(frame.geometry).hausdorff_distance(line) < 2e-7
    assert frame.crs == "epsg:4326"
    assert town.route(town.open(tmp_path), "11").to_gdf().empty


def test_opposite_edges_of_two_roads_keep_their_own_names():
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from([(1, {"x": 10.0, "y": 50.0}), (2, {"x": 10.001, "y": 50.0})])
    graph.add_edge(1, 2, length=70.0, osmid=11, name="Up Street")
    graph.add_edge(2, 1, length=70.0, osmid=12, name="Down Street")
    city = Router.from_networkx(graph, weight="length")
    rows = [city.route_nodes(*ends).to_gdf()[["way_id", "name"]].values.tolist() for ends in ((1, 2), (2, 1))]
    assert rows == [[[11, "Up Street"]], [[12, "Down Street"]]]


def test_a_stop_on_a_two_way_graphml_edge_can_leave_either_way(tmp_path):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_nodes_from([(1, {"x": 10.0, "y": 50.0}), (2, {"x": 10.001, "y": 50.0})])
    graph.add_edge(1, 2, length=70.00000000000001, osmid=11)
    graph.add_edge(2, 1, length=70.0, osmid=11)
    ox.save_graphml(graph, tmp_path / "road.graphml")
    city = Router.open(tmp_path / "road.graphml", metric="distance")
    west, east = (50, 10.0004), (50, 10.0006)
    assert city.route(west, east).distance_m == pytest.approx(14, abs=0.1)
    assert city.route(east, west).distance_m == pytest.approx(14, abs=0.1)


@pytest.mark.parametrize("name", ["route.html", "route.geojson", "route.gpx"])
def test_a_route_without_coordinates_cannot_be_saved(name, tmp_path):
    with pytest.raises(InputError, match="no x and y"):
        Router.from_networkx(nx.path_graph(3), None).route_nodes(0, 2).save(tmp_path / name)


def square(*edges):
    """Return a graph of four corners, and the point of each."""
    corners = {"a": (0, 0), "b": (0, 0.01), "c": (0.01, 0.01), "d": (0.01, 0)}
    graph = nx.MultiGraph(crs="epsg:4326")
    graph.add_nodes_from((node, {"y": lat, "x": lon}) for node, (lat, lon) in corners.items())
    graph.add_edges_from(edges)
    return graph, list(corners.values())


@pytest.mark.parametrize(
    "change",
    [
        {"closed": "Mill Road"},
        {"closed": "Hidden Lane"},
        {"closed": "B2"},
        {"closed": 2},
        {"closed": 3},
        {"avoid": "steps"},
        {"avoid": "motorway"},
        {"speeds": {3: 1}},
        {"factors": [{"way_id": 3, "factor": 10}]},
    ],
    ids=str,
)
def test_a_scenario_finds_a_merged_edge_by_any_of_its_values(change, tmp_path):
    merged = {
        "osmid": [1, 2, 3],
        "name": ["High Street", "Mill Road", "Hidden Lane"],
        "ref": ["B1", "B2"],
        "highway": ["primary", "steps", "motorway"],
    }
    graph, _ = square(
        ("a", "b", {"travel_time": 100, **merged}),
        ("b", "c", {"travel_time": 100, "osmid": 2, "name": "Mill Road"}),
        ("a", "d", {"travel_time": 100, "osmid": 4}),
        ("d", "b", {"travel_time": 100, "osmid": 5}),
    )
    Router.from_networkx(graph).save(tmp_path / "city.router")
    city = Router.open(tmp_path / "city.router")
    assert city.route_nodes("a", "b").node_ids == ["a", "b"]
    assert city.scenario(**change).route_nodes("a", "b").node_ids == ["a", "d", "b"]


def test_a_tour_minimises_the_graphs_own_weight():
    risks = {"ab": 5, "bc": 8, "cd": 5, "da": 8, "ac": 5, "bd": 5}  # the quickest tour is round the edge
    graph, stops = square(*((*ends, {"risk": risk}) for ends, risk in risks.items()))
    city = Router.from_networkx(graph, weight="risk")
    weights = [city.route(stops[0], *order, stops[0]).weight for order in permutations(stops[1:])]
    assert city.tour(stops).weight == min(weights) == 20
