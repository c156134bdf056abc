"""Contraction hierarchies: against NetworkX on plain graphs, and as a router keeps them."""

from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_search import COSTS, Case, cases

from kernels import climb
from router import Router
from router.core.arrays import offsets, records
from router.core.errors import InputError
from router.jit.kernels import LANES
from router.search.ch import contraction, contractor, transit
from router.search.ch.contraction import contract
from router.search.ch.rphast import LENGTH, MEASURED_SEED, descent_to, new_space, sweep
from router.search.graph import BACKWARD, FORWARD, MEASURE, UNREACHABLE, build_graph

START, END = "Bulevardi 14", "Unioninkatu 45"


def hierarchy_of(case, threads=1):
    """An arc's duration is its cost, and its length a third of that, so that both can be checked."""
    costs = case.searcher.graph.arcs["cost"]
    measures = records(MEASURE, len(costs), duration_ms=costs, length_cm=costs // 3)
    return contract(case.searcher.graph, lambda: measures, threads)


def least_cost(reach, targets):
    return min([UNREACHABLE, *(reach[vertex] + cost for vertex, cost in targets)])


def assert_finds_cheapest_paths(case, hierarchy):
    for _ in range(4):
        sources, targets = case.seeds(), case.seeds()
        expected = least_cost(case.true_costs(sources, FORWARD), targets)

        cost, path, duration_ms, length_cm = climb(hierarchy, sources, targets)

        assert cost == expected
        if expected == UNREACHABLE:
            assert path == []
            continue
        assert case.path_cost(sources, path, targets) == expected
        steps = [min(arc["weight"] for arc in case.reference[u][v].values()) for u, v in pairwise(path)]
        assert (duration_ms, length_cm) == (sum(steps), sum(step // 3 for step in steps))
        assert climb(hierarchy, sources, targets, expected + 1)[0] == expected
        assert climb(hierarchy, sources, targets, expected)[:2] == (expected, [])


@given(case=cases, share=st.sampled_from([0, 0.2, 0.6, 1]))
def test_the_search_finds_the_cheapest_path(case, share):
    with patch.object(transit, "TRANSIT_SHARE", share):
        assert_finds_cheapest_paths(case, hierarchy_of(case))


@given(case=cases)
def test_the_transit_table_holds_the_costs_between_the_highest_ranks(case):
    hierarchy = hierarchy_of(case)
    highest = np.argsort(hierarchy.ranks)[case.size - case.size // 2 :].tolist()
    with patch.object(transit, "TRANSIT_SHARE", 0.5):
        table = transit.transit_table(hierarchy.upward)
    reaches = (case.true_costs([(start, 0)], FORWARD) for start in highest)
    assert table.tolist() == [[reach[end] for end in highest] for reach in reaches]


@given(case=cases, cell_size=st.integers(2, 12))
@pytest.mark.slow
def test_small_cells_keep_every_cheapest_path(case, cell_size):
    with patch.multiple(contraction, CELL_SIZE=cell_size, MAX_BORDER_SHARE=0.9, VERTICES_AT_ONCE=7):
        assert_finds_cheapest_paths(case, hierarchy_of(case, threads=2))


def street_hierarchy(sample, threads):
    graph = sample._engine.network.turns.graph
    return contract(graph, lambda: records(MEASURE, len(graph.arcs), duration_ms=graph.arcs["cost"]), threads)


def test_the_hierarchy_is_the_same_on_any_number_of_threads(sample, monkeypatch):
    monkeypatch.setattr(contraction, "CELL_SIZE", sample._engine.network.turns.graph.vertex_count // 8)
    first, *others = (street_hierarchy(sample, threads).arrays() for threads in (1, 2, 5))
    for other in others:
        assert {name: array.tobytes() for name, array in other.items()} == {
            name: array.tobytes() for name, array in first.items()
        }


def test_cells_add_few_shortcuts(sample, monkeypatch):
    count, arcs = sample._engine.network.turns.graph.vertex_count, []
    for cell_size in (count, count // 4):
        monkeypatch.setattr(contraction, "CELL_SIZE", cell_size)
        arcs.append(len(street_hierarchy(sample, 2).upward.arcs))
    assert arcs[1] < 1.05 * arcs[0]


def test_progress_adds_up_to_the_whole(sample, monkeypatch):
    shares = []
    monkeypatch.setattr(contraction.Progress, "advance", lambda _, share: shares.append(share))
    street_hierarchy(sample, 1)
    assert min(shares) >= 0 and sum(shares) == pytest.approx(1)


def test_a_hub_with_too_many_arcs_is_refused():
    spokes = np.arange(1, 20_000)
    graph, _ = build_graph(20_000, np.zeros_like(spokes), spokes, spokes)
    with pytest.raises(InputError, match="too densely connected"):
        contract(graph, lambda: np.zeros(len(graph.arcs), MEASURE))


@pytest.mark.parametrize("costs", COSTS)
def test_a_dense_graph_makes_the_arrays_grow(costs, monkeypatch):
    sizes, with_room = set(), contractor._with_room

    def watched(before):
        after = with_room(before)
        sizes.update((len(state.graph.links), len(state.witnesses.needed)) for state in (before, after))
        return after

    monkeypatch.setattr(contractor, "_with_room", watched)
    case = Case(1, 70, 50, costs, 0)
    assert_finds_cheapest_paths(case, hierarchy_of(case))
    assert len(sizes) > 1


@given(case=cases, side=st.sampled_from([FORWARD, BACKWARD]), count=st.sampled_from([1, 3, LANES + 2]))
def test_a_sweep_finds_every_cost(case, side, count):
    def packed(stops):
        seeds = [(vertex, cost, cost, 0) for stop in stops for vertex, cost in stop]
        return offsets(np.array([len(stop) for stop in stops])), np.array(seeds, MEASURED_SEED)

    batched, others = [case.seeds() for _ in range(count)], [case.seeds(), [], case.seeds(), case.seeds()]
    hierarchy, space = hierarchy_of(case), new_space(case.size)
    durations_s, distances_m = np.empty((2, count, len(others)))

    descent = descent_to(hierarchy, *packed(others), side ^ 1, space)
    sweep(hierarchy, *packed(batched), side, descent, space, LENGTH, durations_s, distances_m)

    reaches = [case.true_costs(seeds, side ^ 1) for seeds in others if seeds]
    reaches.insert(1, [UNREACHABLE] * case.size)
    costs = np.array([[least_cost(reach, seeds) for reach in reaches] for seeds in batched])
    np.testing.assert_array_equal(durations_s, np.where(costs < UNREACHABLE, costs / 1000, np.inf))
    np.testing.assert_array_equal(np.isinf(distances_m), costs == UNREACHABLE)


def forbid_building(monkeypatch):
    monkeypatch.setattr(
        contraction, "_contract_in_rounds", lambda *_: pytest.fail("The hierarchy was built again.")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        Router.prepare,
        lambda city: city.route(START, END, algorithm="ch"),
        lambda city: city.matrix([START, END] * 100),
    ],
    ids=["prepare", "route", "matrix"],
)
def test_the_cache_keeps_a_hierarchy(build, tmp_path, monkeypatch):
    city = Router.sample(cache_dir=tmp_path)
    before = city.route(START, END)
    assert (before.algorithm, city.info()["hierarchy_arcs"]) == ("bidirectional-alt", None)
    build(city)
    forbid_building(monkeypatch)
    for built in city, Router.sample(cache_dir=tmp_path).prepare(4), Router.sample(cache_dir=tmp_path):
        route = built.route(START, END)
        assert (route.algorithm, route.cost, route.node_ids) == ("ch", before.cost, before.node_ids)


def test_a_saved_file_holds_the_hierarchy(tmp_path, monkeypatch):
    city = Router.sample().prepare()
    city.save(tmp_path / "city.router")
    forbid_building(monkeypatch)
    copy = Router.open(tmp_path / "city.router")
    assert copy.info()["hierarchy_arcs"] == city.info()["hierarchy_arcs"] > 0
    assert copy.route(START, END).as_dict() == city.route(START, END, algorithm="ch").as_dict()


def test_a_file_saved_without_one_is_left_as_it_is(sample, tmp_path):
    saved = tmp_path / "city.router"
    Router.sample().prepare().prepare(hierarchy=False).save(saved)
    before, copy = saved.read_bytes(), Router.open(saved)
    assert copy.info()["hierarchy_arcs"] is None
    assert copy.route(START, END, algorithm="ch").cost == sample.route(START, END, algorithm="alt").cost
    assert saved.read_bytes() == before
