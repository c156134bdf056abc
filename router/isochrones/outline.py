"""The outline of a set of grid cells, by marching squares."""

import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array

TOLERANCE_CELLS = 0.25
CORNERS = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])  # (row, column); side i runs from corner i to the next


def outline(cells: Array) -> BaseGeometry:
    """Return a valid area around the true cells, in which x is the column and y the row."""
    inside = np.pad(cells, 1)
    at_corner = [inside[:-1, :-1], inside[:-1, 1:], inside[1:, 1:], inside[1:, :-1]]
    is_crossed = (
        (at_corner[0] != at_corner[1]) | (at_corner[1] != at_corner[2]) | (at_corner[2] != at_corner[3])
    )
    squares = np.argwhere(is_crossed)
    if not len(squares):
        return shapely.Polygon()
    holds = np.column_stack([corner[is_crossed] for corner in at_corner])
    holds_next = np.roll(holds, -1, axis=1)
    # Each side that leaves the area is joined to the next that enters it, so diagonal cells stay connected.
    square, leaving = np.nonzero(holds & ~holds_next)
    later = (leaving[:, None] + (1, 2, 3)) % 4
    entering = (leaving + 1 + (~holds & holds_next)[square[:, None], later].argmax(axis=1)) % 4

    inner, outer = (squares[square] + CORNERS[(leaving + step) % 4] for step in (0, 1))
    ends = 2 * squares[square] + CORNERS[entering] + CORNERS[(entering + 1) % 4]
    start_keys, end_keys = (doubled @ (2 * inside.shape[1], 1) for doubled in (inner + outer, ends))
    by_key = np.argsort(start_keys)
    order, rings = _cycles(by_key[np.searchsorted(start_keys[by_key], end_keys)].tolist())

    # Blurring slides each point along its side, which rounds off the steps but moves no cell in or out.
    blurred = ndimage.uniform_filter(inside.astype(np.float32), 3)
    above = (blurred[tuple(inner.T)].astype(np.float64) - 0.5).clip(min=0.1)
    below = (0.5 - blurred[tuple(outer.T)].astype(np.float64)).clip(min=0.1)
    points = inner + (outer - inner) * (above / (above + below)).clip(0.3, 0.7)[:, None] - 1
    lines = shapely.multilinestrings(shapely.linearrings(points[order, ::-1], indices=rings))
    # Unlike an area's, the simplified lines are quick to keep from crossing.
    area: BaseGeometry = shapely.build_area(shapely.simplify(lines, TOLERANCE_CELLS))
    return area if area.is_valid else area.buffer(0)


def _cycles(successors: list[int]) -> tuple[list[int], list[int]]:
    """Return the members of a permutation's cycles, end to end, and the number of each one's cycle."""
    order, cycles, count = [], [], 0
    for member in range(len(successors)):
        is_new = successors[member] >= 0
        while (following := successors[member]) >= 0:
            order.append(member)
            cycles.append(count)
            successors[member], member = -1, following
        count += is_new
    return order, cycles
