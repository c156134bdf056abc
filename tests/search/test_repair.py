"""A repaired hierarchy against Dijkstra's algorithm, on random graphs whose costs rise, fall and close."""

from copy import copy
from unittest.mock import patch

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_hierarchy import assert_finds_cheapest_paths, hierarchy_of
from test_search import COSTS, Case, cases

from kernels import Searcher
from router.core.arrays import records
from router.search.ch import draft, query, repair
from router.search.ch.contraction import contract
from router.search.ch.rphast import LENGTH, MEASURED_SEED, descent_to, new_space, sweep
from router.search.graph import BACKWARD, FORWARD, MEASURE, UNREACHABLE, build_graph


def measures_of(graph):
    return records(
        MEASURE, len(graph.arcs), duration_ms=graph.arcs["cost"], length_cm=graph.arcs["cost"] // 3
    )


def repaired(hierarchy, before, after):
    changed = np.flatnonzero(before.arcs != after.arcs)
    return repair.repair(hierarchy, before, after, measures_of(after), changed)


def with_other_costs(case, share):
    """Return the case with about this share of its arcs closed or given another cost, and at least one."""
    surely = case.random.randrange(len(case.arcs) + 1)
    arcs = [
        (u, v, case.random.choice([UNREACHABLE, case.random.choice(case.costs), cost // 2, 2 * cost + 1]))
        if case.random.random() < share or number == surely
        else (u, v, cost)
        for number, (u, v, cost) in enumerate(case.arcs)
    ]
    return with_arcs(case, arcs)


def with_arcs(case, arcs):
    new = copy(case)
    new.arcs = arcs
    new.searcher = Searcher([[0, 0, 0]] * case.size, new.arcs)
    new.reference = nx.MultiDiGraph()
    new.reference.add_nodes_from(range(case.size))
    new.reference.add_weighted_edges_from(new.arcs)
    return new


def assert_has_every_cost(case, hierarchy):
    """A duration is the cost, so a sweep from every vertex to every vertex tells them all."""
    stops = np.arange(case.size + 1), records(MEASURED_SEED, case.size, vertex=np.arange(case.size))
    space, (durations_s, distances_m) = new_space(case.size), np.empty((2, case.size, case.size))
    descent = descent_to(hierarchy, *stops, BACKWARD, space)
    sweep(hierarchy, *stops, FORWARD, descent, space, LENGTH, durations_s, distances_m)
    costs = np.full((case.size, case.size), np.inf)
    for source, reached in nx.all_pairs_dijkstra_path_length(case.reference, cutoff=UNREACHABLE - 1):
        costs[source, list(reached)] = list(reached.values())
    np.testing.assert_array_equal(durations_s, costs / 1000)


def assert_a_chain_of_repairs_is_exact(case, shares):
    hierarchy = hierarchy_of(case)
    for share in shares:
        before, case = case, with_other_costs(case, share)
        with patch.object(repair, "MAX_GROWTH", 100):
            hierarchy = repaired(hierarchy, before.searcher.graph, case.searcher.graph)
        assert query._is_sound(hierarchy)
        assert_has_every_cost(case, hierarchy)
        assert_finds_cheapest_paths(case, hierarchy)


@given(case=cases, shares=st.lists(st.sampled_from([0, 0.05, 0.3, 1]), min_size=1, max_size=3))
def test_a_chain_of_repairs_is_exact(case, shares):
    assert_a_chain_of_repairs_is_exact(case, shares)


@pytest.mark.parametrize("seed", range(12))
def test_single_changes_to_a_larger_graph(seed):
    assert_a_chain_of_repairs_is_exact(Case(seed, 60, 2.5, ("ordinary", "tiny")[seed % 4 == 0], 0), [0] * 4)


def test_closing_each_arc_of_a_grid_where_witnesses_cost_just_as_much_as_their_valleys():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 5))
    case = with_arcs(Case(1, 25, 0, "tiny", 0), [(min(ends), max(ends), 1) for ends in grid.edges])
    hierarchy = hierarchy_of(case)
    for arc in case.arcs:
        closed = with_arcs(case, [(*arc[:2], UNREACHABLE) if each == arc else each for each in case.arcs])
        assert_has_every_cost(closed, repaired(hierarchy, case.searcher.graph, closed.searcher.graph))


@pytest.mark.parametrize("costs", COSTS)
def test_a_rank_with_more_arcs_than_lanes(costs, monkeypatch):
    monkeypatch.setattr(repair, "STEPS_PER_CALL", 50)
    assert_a_chain_of_repairs_is_exact(Case(1, 50, 30, costs, 0), [0.5, 0])


@pytest.mark.parametrize("gap_bits", range(3))
def test_halves_with_gaps_too_wide_for_their_bits(gap_bits, monkeypatch):
    for module in (query, draft):
        monkeypatch.setattr(module, "gap_bits_of", lambda _: gap_bits)
    assert_a_chain_of_repairs_is_exact(Case(gap_bits, 60, 3, "ordinary", 0), [0.02, 0.3])


def test_no_change_leaves_every_array_as_it_was():
    case = Case(1, 60, 3, "ordinary", 0)
    old = hierarchy_of(case)
    new = repaired(old, case.searcher.graph, case.searcher.graph)
    assert all(np.array_equal(array, old.arrays()[name]) for name, array in new.arrays().items())


def test_ranks_that_would_need_too_many_shortcuts_are_given_up():
    """The hub is ranked lowest while its spokes are closed, and then lies between every two others."""
    spokes, hub = np.arange(1, 30), np.zeros(29, np.int64)
    tails, heads = np.concatenate((spokes, hub)), np.concatenate((hub, spokes))
    closed, opened = (build_graph(30, tails, heads, np.full(58, cost))[0] for cost in (UNREACHABLE, 1))
    assert repaired(contract(closed, lambda: measures_of(closed)), closed, opened) is None
