"""A* and its relatives on any graph, in plain Python. docs/algorithms.md explains them.

Every search takes a start, a goal and `neighbors`, and returns a `Result`, or None if it finds no path.

- A node is any hashable value. The goal is a node, or a function that tells whether a node is one.
- `neighbors(node)` yields (node, cost) pairs. No cost is negative, and an infinite one means no edge.
- `heuristic(node)` estimates the cost from there to the goal.
- With `max_expansions`, a search that needs more raises `SearchLimitError`.
"""

from router.textbook.best_first import (
    HeuristicReport,
    astar,
    breadth_first,
    check_heuristic,
    dijkstra,
    greedy,
    weighted_astar,
)
from router.textbook.bounded import beam, ida_star, sma_star
from router.textbook.grids import chebyshev, euclidean, grid_neighbors, grid_path, manhattan, octile
from router.textbook.problem import Result, SearchLimitError

__all__ = [
    "HeuristicReport",
    "Result",
    "SearchLimitError",
    "astar",
    "beam",
    "breadth_first",
    "chebyshev",
    "check_heuristic",
    "dijkstra",
    "euclidean",
    "greedy",
    "grid_neighbors",
    "grid_path",
    "ida_star",
    "manhattan",
    "octile",
    "sma_star",
    "weighted_astar",
]
