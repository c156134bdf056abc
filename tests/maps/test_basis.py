"""A scenario gets its hierarchy by repairing its map's, and answers as Dijkstra's algorithm does."""

import pickle
import random
import weakref
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import shapely

from router import Router
from router.engine.placing import SnapOptions
from router.search.ch import contraction, repair
from router.search.graph import UNREACHABLE


@pytest.fixture
def built(monkeypatch):
    """The names of the builders, as each is called."""
    calls = []

    def watch(module, name):
        build = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: calls.append(name) or build(*arguments))

    watch(contraction, "contract")
    watch(repair, "repair")
    return calls


@pytest.fixture(scope="module")
def city():
    return Router.sample().prepare()


def points_of(city, count, seed=1):
    points = city._engine.network.streets.shapes(np.arange(len(city._engine.network.streets.edges)))[0]
    return [tuple(point) for point in random.Random(seed).sample(points.tolist(), count)]


def busy_ways(city):
    return list(city.route("Bulevardi 14", "Unioninkatu 45").way_ids)


def assert_is_exact(city):
    """Hold the hierarchy's costs against Dijkstra's, and its measures against the paths' own arcs."""
    engine = city.prepare()._engine
    stops = engine.placer.each(points_of(city, 12), SnapOptions(5000), 1).records
    sources, targets = stops.repeat(len(stops)), np.tile(stops, len(stops))
    found, expected = (engine.legs(sources, targets, name)[0] for name in ("ch", "dijkstra"))
    assert (expected["cost"] < UNREACHABLE).any()
    for field in ("cost", "duration_ms", "length_cm"):
        np.testing.assert_array_equal(found[field], expected[field])


CHANGES = {
    "a way": lambda city: city.scenario(closed=busy_ways(city)[5]),
    "a street": lambda city: city.scenario(closed="Kaisaniemenkatu"),
    "an area": lambda city: city.scenario(closed=shapely.Point(24.945, 60.169).buffer(0.002)),
    "slower": lambda city: city.scenario(speeds=dict.fromkeys(busy_ways(city), 5)),
    "faster": lambda city: city.scenario(speeds=dict.fromkeys(busy_ways(city), 120)),
    "rush hour": lambda city: city.at("Mon 08:30"),
    "night": lambda city: city.at("Sun 03:00"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_scenario_repairs_the_hierarchy_of_its_map(city, change, built):
    assert_is_exact(CHANGES[change](city))
    assert built == ["repair"]


def test_durations_change_where_costs_do_not(built):
    city = Router.sample(metric="distance").prepare()
    slower, points = CHANGES["slower"](city), points_of(city, 12)
    assert_is_exact(slower)
    assert built[-1] == "repair"
    assert (slower.matrix(points).duration_s > city.matrix(points).duration_s).any()


@pytest.mark.parametrize("each_is_built", [False, True])
def test_a_chain_of_scenarios_is_exact_and_lets_go_of_its_start(city, each_is_built, built):
    networks = []
    for name in ("a way", "faster", "a street", "slower", "an area", "faster"):
        city = CHANGES[name](city.prepare() if each_is_built else city)
        networks.append(weakref.ref(city._engine.network))
    assert_is_exact(city)
    assert set(built) == {"repair"}
    assert len(built) == 6 if each_is_built else len(built) <= 2
    assert sum(network() is not None for network in networks) <= 3


def test_closures_of_a_map_without_a_hierarchy_share_one_contraction(built):
    city = Router.sample().prepare(hierarchy=False)
    for way in busy_ways(city)[3:6]:
        assert_is_exact(city.scenario(closed=way))
    assert city.info()["hierarchy_arcs"] is None
    assert_is_exact(city)
    assert built == ["contract", "repair", "repair", "repair"]


def test_a_scenario_contracts_if_the_old_ranks_will_not_do(city, built, monkeypatch):
    monkeypatch.setattr(repair, "repair", lambda *_: None)
    assert_is_exact(CHANGES["a way"](city))
    assert built == ["contract"]


def test_only_a_matrix_that_gains_by_a_repair_makes_one(city, built):
    closed, points = CHANGES["a way"](city), points_of(city, 30)
    small = closed.matrix(points[:4])
    assert built == []
    large = closed.matrix(points)
    assert built == ["repair"]
    np.testing.assert_allclose(large.duration_s[:4, :4], small.duration_s)


def test_only_a_batch_that_gains_by_a_repair_makes_one(city, built):
    closed, pairs = CHANGES["a way"](city), [points_of(city, 2)]
    closed.routes(pairs * 10)
    assert built == []
    closed.routes(pairs * 2000)
    assert built == ["repair"]


def test_closures_at_one_moment_share_its_hierarchy(city, built):
    rush = city.at("Mon 08:30")
    for way in busy_ways(city)[3:5]:
        assert_is_exact(rush.scenario(closed=way))
    assert_is_exact(rush)
    assert built == ["repair"] * 3


def test_a_repaired_hierarchy_is_saved(city, tmp_path, built):
    CHANGES["an area"](city).prepare().save(tmp_path / "closed.router")
    assert_is_exact(Router.open(tmp_path / "closed.router"))
    assert built == ["repair"]


def test_a_pickled_scenario_leaves_its_map_behind(city):
    closed = pickle.loads(pickle.dumps(CHANGES["a way"](city)))
    assert closed._engine.prepared.repair_from is None
    assert_is_exact(closed)


def test_a_hierarchy_of_format_1_is_repaired(built):
    city = Router.open(Path(__file__).parents[1] / "data" / "format-1.router")
    assert_is_exact(city.scenario(closed=city.route(*points_of(city, 2)).way_ids[0]))
    assert built == ["repair"]


def test_a_detour_that_changes_the_scale_of_a_graph(built):
    graph = nx.MultiDiGraph(crs="EPSG:4326")
    graph.add_nodes_from((node, {"x": node % 3 / 100, "y": node // 3 / 100}) for node in range(6))
    weights = {(0, 1): 1, (1, 2): 1, (0, 3): 1, (3, 4): 1, (4, 1): 1, (4, 5): 1e7, (5, 2): 1}
    for way, ((u, v), weight) in enumerate(weights.items(), 1):
        graph.add_edges_from([(u, v), (v, u)], osmid=way, weight=weight, length=1000)
    city = Router.from_networkx(graph, weight="weight").prepare()
    closed = city.scenario(closed=2).prepare()
    assert built == ["contract", "repair"]
    assert closed._engine.network.user_graph.cost_per_weight < city._engine.network.user_graph.cost_per_weight
    assert_is_exact(closed)
