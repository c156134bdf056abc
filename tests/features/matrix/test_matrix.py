"""Every cell of a matrix is the single route."""

import geopandas
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from router import AddressNotFoundError, InputError, OutsideMapError, Router
from trips import TOWN, cells, grid, scattered, table

START, END = "Bulevardi 14", "Unioninkatu 45"


@pytest.fixture(params=[True, False], ids=["sweeps", "no hierarchy"])
def hierarchy(request):
    return request.param


@pytest.fixture
def city(hierarchy):
    return Router.sample().prepare(hierarchy=hierarchy)


@pytest.mark.parametrize("options", [{}, {"metric": "distance"}, {"profile": "bike"}], ids=str)
def test_cells_are_routes_between_all_kinds_of_stop(options, hierarchy, tmp_path):
    town = TOWN.open(tmp_path, **options).prepare(hierarchy=hierarchy)
    stops = [*TOWN.points.values(), TOWN.points["1"], TOWN.points["b"]]
    expected = table(town, stops, stops)
    assert 0 < np.isinf(expected).mean() < 0.6

    assert_array_equal(cells(town.matrix(stops)), expected)
    for index, stop in enumerate(stops):
        assert_array_equal(cells(town.matrix([stop], stops))[0], expected[index])
        assert_array_equal(cells(town.matrix(stops, [stop]))[:, 0], expected[:, index])
    assert bool(town.info()["hierarchy_arcs"]) == hierarchy


def test_a_stop_just_behind_on_a_one_way_is_round_the_block(hierarchy, tmp_path):
    town = TOWN.open(tmp_path).prepare(hierarchy=hierarchy)
    (stay, ahead), (behind, _) = town.matrix([TOWN.points[mark] for mark in "45"]).distance_m
    assert (stay, ahead) == pytest.approx((0, 100), abs=1)
    assert behind > 1500


@pytest.mark.parametrize("shape", [(35, 35), (70, 3), (3, 70), (1, 1), (17, 16), (600, 2)], ids=str)
def test_cells_are_routes_on_real_streets(shape, city):
    origins, destinations = (scattered(city, count, seed) for seed, count in enumerate(shape))
    assert_array_equal(cells(city.matrix(origins, destinations)), table(city, origins, destinations))


@pytest.mark.parametrize("seed", range(8))
def test_durations_match_networkx(seed, hierarchy):
    graph, random = grid(5), np.random.default_rng(seed)
    graph.remove_edges_from([edge for edge in graph.edges if random.random() < 0.35])
    graph.add_edges_from([(u, v) for u, v in graph.edges() if random.random() < 0.2] + [(7, 7)])
    graph.remove_nodes_from(list(nx.isolates(graph)))
    nx.set_edge_attributes(
        graph, {edge: int(random.choice([0, 0, 1, 9])) for edge in graph.edges}, "travel_time"
    )
    # A stop off the main network is drawn onto it, unless that is too far.
    for node in graph.nodes.values():
        node.update(y=50 + 10 * (node["y"] - 50), x=10 + 10 * (node["x"] - 10))
    city = Router.from_networkx(graph).prepare(hierarchy=hierarchy)
    matrix = city.matrix([(node["y"], node["x"]) for node in graph.nodes.values()])
    assert_allclose(matrix.duration_s, nx.floyd_warshall_numpy(graph, weight="travel_time"))


@pytest.mark.parametrize("measure", [{"travel_time": 400_000}, {"length": 4_000_000}], ids=str)
def test_totals_beyond_30_bits_do_not_wrap(measure, hierarchy):
    graph = nx.path_graph(20).to_directed()
    nx.set_node_attributes(graph, {node: {"y": 50, "x": node / 100} for node in graph})
    attributes = {"toll": 1, "travel_time": 1, "length": 1000} | measure
    nx.set_edge_attributes(graph, dict.fromkeys(graph.edges, attributes))
    city = Router.from_networkx(nx.MultiDiGraph(graph), weight="toll").prepare(hierarchy=hierarchy)
    stops = [(50, node / 100) for node in graph]
    steps = abs(np.subtract.outer(range(20), range(20)))
    expected = steps[..., None] * (attributes["travel_time"], attributes["length"])

    assert_allclose(cells(city.matrix(stops)), expected)
    assert_allclose(cells(city.matrix(stops, stops[:2])), expected[:, :2])
    assert_allclose(cells(city.routes([(stops[0], stop) for stop in stops])), expected[0])


@pytest.mark.parametrize("copies", [1, 5], ids=["square", "tall"])
def test_a_stop_that_cannot_be_placed_spoils_only_its_own_cells(copies, city):
    origins = [START, (0, 0), "Qqqqq 1", (np.nan, 24.9), None, END] * copies
    destinations = [END, (91, 0), (60.17, 24.945)]

    matrix = city.matrix(origins, destinations)

    assert_array_equal(cells(matrix), table(city, origins, destinations))
    assert np.isfinite(matrix.duration_s).sum() == 4 * copies
    errors = OutsideMapError, AddressNotFoundError, InputError, InputError
    assert [(role, position, type(error)) for role, position, error in matrix.problems] == [
        *(("origin", 6 * copy + at, error) for copy in range(copies) for at, error in enumerate(errors, 1)),
        ("destination", 1, InputError),
    ]
    assert list(matrix.origins[:3]) == [city.route(START, END).stops[0], None, None]


def test_no_stop_can_be_placed(city):
    matrix = city.matrix(scattered(city, 3), max_snap_m=1e-6)
    assert np.isnan(cells(matrix)).all()
    assert len(matrix.problems) == 6


@pytest.mark.parametrize(("origins", "destinations"), [([], []), ([], [END]), ([START], [])])
def test_an_empty_side_gives_an_empty_matrix(origins, destinations, city):
    matrix = city.matrix(origins, destinations)
    assert cells(matrix).shape == (len(origins), len(destinations), 2)
    assert matrix.problems == []


def frame_of(points):
    return geopandas.GeoDataFrame(geometry=geopandas.points_from_xy(*points.T[::-1]), crs=4326)


FORMS = {
    "array": np.asfortranarray,
    "rows": list,
    "generator": lambda points: map(tuple, points),
    "text": lambda points: pd.Series([f"{lat}, {lon}" for lat, lon in points]),
    "DataFrame": lambda points: pd.DataFrame(points, columns=["lat", "lon"], index=[9, 7, 5, 3]),
    "GeoDataFrame": frame_of,
    "GeoSeries": lambda points: frame_of(points).geometry,
    "projected GeoDataFrame": lambda points: frame_of(points).to_crs(3067),
}


@pytest.mark.parametrize("form", FORMS)
def test_stops_come_in_many_forms(form, sample):
    points = scattered(sample, 4)
    assert_allclose(cells(sample.matrix(FORMS[form](points))), table(sample, points, points), atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"origins": START}, "origins"),
        ({"origins": [START], "destinations": 7}, "destinations"),
        ({"origins": [START], "threads": 0}, "threads"),
        ({"origins": [START], "max_snap_m": -1}, "max_snap_m"),
        ({"origins": [START] * 16_000}, "16,000 × 16,000"),
    ],
)
def test_a_senseless_call_is_refused(arguments, message, sample):
    with pytest.raises(InputError, match=message):
        sample.matrix(**arguments)


def test_a_frames_coordinates_are_found_by_name(sample):
    points = [(60.1699, 24.9384), (60.17, 24.945)]
    frame = pd.DataFrame([("x", lon, lat) for lat, lon in points], columns=["shop", "Lon", "Lat"])
    assert_array_equal(sample.matrix(frame).duration_s, sample.matrix(points).duration_s)
    assert sample.matrix(pd.DataFrame({"address": ["Bulevardi 14"]})).duration_s.tolist() == [[0]]
    with pytest.raises(InputError, match="one point"):
        sample.matrix(points[0])
