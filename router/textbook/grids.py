"""Grids, in which a cell is (row, column) and "#" is a wall."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from router.textbook.best_first import astar
from router.textbook.problem import Neighbors, Result

Cell: TypeAlias = tuple[int, int]
Rows: TypeAlias = Sequence[Sequence[str]]
Costs: TypeAlias = Sequence[Sequence[float]]
WALL = "#"
SQRT_2 = math.sqrt(2)
STRAIGHT = ((0, 1), (1, 0), (0, -1), (-1, 0))
DIAGONAL = ((1, 1), (1, -1), (-1, 1), (-1, -1))


def manhattan(a: Cell, b: Cell) -> float:
    """The distance with no diagonal moves."""
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def chebyshev(a: Cell, b: Cell) -> float:
    """The distance when a diagonal move costs 1."""
    return max(abs(a[0] - b[0]), abs(a[1] - b[1]))


def octile(a: Cell, b: Cell) -> float:
    """The distance when a diagonal move costs √2."""
    return chebyshev(a, b) + (SQRT_2 - 1) * min(abs(a[0] - b[0]), abs(a[1] - b[1]))


def euclidean(a: Cell, b: Cell) -> float:
    """The distance in a straight line."""
    return math.dist(a, b)


def grid_neighbors(
    rows: Rows, diagonal: bool = False, *, costs: Costs | None = None, diagonal_cost: float = SQRT_2
) -> Neighbors:
    """Return a grid's moves. One costs its length times the cost of the cell that it enters."""
    if isinstance(rows, str) or not all(
        isinstance(row, str) or all(isinstance(cell, str) for cell in row) for row in rows
    ):
        raise ValueError(
            'rows must be a list of rows of text, such as ["..#", "..."]. Give numbers as costs.'
        )

    def neighbors(cell: Cell) -> Iterator[tuple[Cell, float]]:
        for down, right in STRAIGHT + DIAGONAL if diagonal else STRAIGHT:
            row = cell[0] + down
            column = cell[1] + right
            # A diagonal move cuts no corner, so it needs both cells beside it too.
            if all(
                _is_open(rows, costs, each) for each in ((row, column), (row, cell[1]), (cell[0], column))
            ):
                length = diagonal_cost if down and right else 1
                yield (row, column), length * (1 if costs is None else costs[row][column])

    return neighbors


def _is_open(rows: Rows, costs: Costs | None, cell: Cell) -> bool:
    row, column = cell
    is_inside = 0 <= row < len(rows) and 0 <= column < len(rows[row])
    return is_inside and rows[row][column] != WALL and (costs is None or costs[row][column] != math.inf)


def grid_path(
    rows: Rows,
    start: Cell,
    goal: Cell,
    diagonal: bool = False,
    *,
    costs: Costs | None = None,
    diagonal_cost: float = SQRT_2,
) -> Result | None:
    """Find the cheapest path by A*, with the strongest heuristic that fits the moves."""
    if diagonal_cost != 1 and not math.isclose(diagonal_cost, SQRT_2):
        raise ValueError(f"diagonal_cost must be √2 or 1, not {diagonal_cost!r}.")
    least_cost: float = 1
    if costs is not None:
        if list(map(len, costs)) != list(map(len, rows)):
            raise ValueError("costs must have a number for each cell of rows.")
        costs = [list(map(float, row)) for row in costs]  # an image's bytes would overflow as they add up
        if not all(cost >= 0 for row in costs for cost in row):
            raise ValueError("Each of costs must be 0 or more.")
        least_cost = min((cost for row in costs for cost in row), default=1)
    neighbors = grid_neighbors(rows, diagonal, costs=costs, diagonal_cost=diagonal_cost)
    start = (start[0], start[1])
    goal = (goal[0], goal[1])
    for name, cell in (("start", start), ("goal", goal)):
        if not _is_open(rows, costs, cell):
            raise ValueError(f"The {name} {cell} is a wall or outside the grid. A cell is (row, column).")
    distance = manhattan
    if diagonal:
        distance = chebyshev if diagonal_cost == 1 else octile
    return astar(start, goal, neighbors, lambda cell: least_cost * distance(cell, goal))
