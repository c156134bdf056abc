"""Draw the cells that Dijkstra's algorithm and A* each expand on their way round a wall."""

from collections.abc import Iterable

from router.textbook import astar, grid_neighbors, manhattan
from router.textbook.grids import Cell
from router.textbook.problem import Heuristic

ROWS = [
    "                            ",
    "                            ",
    "              #             ",
    "              #             ",
    "     S        #        G    ",
    "              #             ",
    "              #             ",
    "              #             ",
    "                            ",
]
START = (4, 5)
GOAL = (4, 23)


def show(name: str, heuristic: Heuristic | None) -> None:
    moves = grid_neighbors(ROWS)
    marks = dict[Cell, str]()

    def neighbors(cell: Cell) -> Iterable[tuple[Cell, float]]:
        marks[cell] = "."
        return moves(cell)

    result = astar(START, GOAL, neighbors, heuristic)
    assert result
    marks |= dict.fromkeys(result.path, "o")
    print(f"{name}: cost {result.cost}, {result.expanded} cells expanded (.), path (o)")
    for row, text in enumerate(ROWS):
        cells = (mark.strip() or marks.get((row, column), " ") for column, mark in enumerate(text))
        print(f"|{''.join(cells)}|")


if __name__ == "__main__":
    show("Dijkstra", None)
    print()
    show("A*", lambda cell: manhattan(cell, GOAL))
