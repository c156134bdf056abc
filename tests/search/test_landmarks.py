"""Landmark tables: rounded to 16 bits where that loses little, and exactly consistent either way."""

import networkx as nx
import numpy as np
import pytest

from router.search.dijkstra import tree_from
from router.search.graph import FORWARD, UNREACHABLE, build_graph
from router.search.landmarks import SELECTIONS, build_landmarks, default_landmark_count

SIDE = 15
COUNT = SIDE * SIDE
STEPS = np.array(nx.convert_node_labels_to_integers(nx.grid_2d_graph(SIDE, SIDE)).to_directed().edges)


def grid_costs(low, high):
    return np.exp(np.random.default_rng(1).uniform(np.log(low), np.log(high), len(STEPS))).astype(np.int64)


def bounds(table, starts, ends):
    rows = table.rows.astype(np.int64)
    return table.quantum * (rows[starts] - rows[ends]).max(axis=-1)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize(
    ("low", "high", "row_type"),
    [(1, 50, np.uint16), (5_000, 60_000, np.uint16), (1e6, 2e7, np.uint16), (1, 1e8, np.int32)],
)
def test_the_bound_is_consistent_and_strong(low, high, row_type, selection):
    costs = grid_costs(low, high)
    graph, _ = build_graph(COUNT, *STEPS.T, costs)
    table = build_landmarks(graph, np.arange(COUNT), 16, selection, 1).table
    assert table.rows.dtype == row_type
    assert (bounds(table, *STEPS.T) <= costs).all()
    true_costs = tree_from(graph, 100, FORWARD).costs
    assert bounds(table, 100, np.arange(COUNT)).sum() > 0.85 * true_costs.sum()


def test_costs_beyond_the_candidates_saturate():
    """One vertex lies behind a huge penalty, another behind a closed arc, and the last has no arcs."""
    arcs = np.vstack((STEPS, [(0, COUNT), (COUNT, 0), (1, COUNT + 1), (COUNT + 1, 1)]))
    costs = np.append(grid_costs(5_000, 60_000), [10**9, 7, UNREACHABLE, 7])
    graph, _ = build_graph(COUNT + 3, *arcs.T, costs)
    table = build_landmarks(graph, np.arange(COUNT), 16, "avoid", 1).table
    assert table.rows[0].nbytes == 64 and table.rows.ctypes.data % 64 == 0
    assert (bounds(table, *arcs.T) <= costs).all()


def test_a_large_map_has_fewer_landmarks():
    assert [default_landmark_count(count) for count in (10, 500_000, 500_001)] == [16, 16, 8]
