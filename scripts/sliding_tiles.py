"""Solve the 3 × 3 sliding-tile puzzle by A* and IDA*, and count what four heuristics expand."""

from collections.abc import Iterator
from functools import cache

from router.textbook import astar, ida_star, manhattan
from router.textbook.best_first import Priority, best_first
from router.textbook.problem import Neighbors, Node, Problem

Board = tuple[int, ...]  # row by row; 0 is the gap
Rows = tuple[Board, ...]
SIDE = 3
GOAL = (1, 2, 3, 4, 5, 6, 7, 8, 0)
START = (8, 6, 1, 3, 0, 4, 5, 7, 2)
PATTERNS = ((1, 2, 3, 4), (5, 6, 7, 8))
OTHER = -1  # a tile outside the pattern
CELLS = [divmod(place, SIDE) for place in range(SIDE * SIDE)]
BESIDE = [[place for place, other in enumerate(CELLS) if manhattan(cell, other) == 1] for cell in CELLS]


def slides(board: Board) -> Iterator[tuple[Board, int]]:
    """Yield each next board and the move's cost. Tiles outside a pattern move free, so patterns' costs add
    up.
    """
    gap = board.index(0)
    for place in BESIDE[gap]:
        tiles = list(board)
        tiles[gap] = board[place]
        tiles[place] = 0
        yield tuple(tiles), int(board[place] != OTHER)


@cache
def costs_from(goal: Node, moves: Neighbors) -> dict[Node, float]:
    """Return the cost of every state of a simpler puzzle. Moves can be undone, so search outward from its
    goal.
    """
    return {path.node: path.cost for path in best_first(goal, Problem(None, moves, None, None), Priority())}


def misplaced_tiles(board: Board) -> float:
    return sum(tile not in (0, wanted) for tile, wanted in zip(board, GOAL, strict=True))


def manhattan_distance(board: Board) -> float:
    return sum(manhattan(cell, CELLS[tile - 1]) for tile, cell in zip(board, CELLS, strict=True) if tile)


def walking_distance(board: Board) -> float:
    """Add the moves that would bring every tile to its row, ignoring the order within rows, and to its
    column.
    """
    return sum(costs_from(lines(GOAL, axis), walks)[lines(board, axis)] for axis in (0, 1))


def lines(board: Board, axis: int) -> Rows:
    """Return, for each row (axis 0) or column, the sorted rows or columns in which its tiles belong."""
    homes: list[list[int]] = [[] for _ in range(SIDE)]
    for tile, cell in zip(board, CELLS, strict=True):
        if tile:
            homes[cell[axis]].append(CELLS[tile - 1][axis])
    return tuple(tuple(sorted(line)) for line in homes)


def walks(rows: Rows) -> Iterator[tuple[Rows, int]]:
    gap = [len(row) for row in rows].index(SIDE - 1)
    for beside in {gap - 1, gap + 1} & set(range(SIDE)):
        for tile in set(rows[beside]):
            moved = [list(row) for row in rows]
            moved[beside].remove(tile)
            moved[gap].append(tile)
            yield tuple(tuple(sorted(row)) for row in moved), 1


def pattern_database(board: Board) -> float:
    return sum(costs_from(only(tiles, GOAL), slides)[only(tiles, board)] for tiles in PATTERNS)


def only(pattern: Board, board: Board) -> Board:
    return tuple(tile if tile == 0 or tile in pattern else OTHER for tile in board)


if __name__ == "__main__":
    print(f"{'Heuristic':<20}{'Moves':>6}{'A*':>9}{'IDA*':>9}")
    for heuristic in (misplaced_tiles, manhattan_distance, walking_distance, pattern_database):
        best, deepened = (search(START, GOAL, slides, heuristic) for search in (astar, ida_star))
        assert best and deepened and best.cost == deepened.cost
        name = heuristic.__name__.replace("_", " ")
        print(f"{name:<20}{best.cost:>6}{best.expanded:>9,}{deepened.expanded:>9,}")
