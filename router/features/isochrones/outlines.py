"""Polygons round the cells of a grid, by marching squares, each within the one before.

An outline crosses the line between each two neighbouring cells of which just one is inside. A stretch of that
line is the crossing's *gate*. A ring keeps only as many corners as it needs to pass through all its gates.

Two things follow, with no test of geometry. Gates stop short of the cells' middles, so rings never touch, and
each polygon is valid and holds just its cells. And a gate stops short of where the larger outline passed, so
each polygon lies within the one before. A contouring library and a general simplifier promise neither.

Cells are numbered row by row. In a position, x is the column and y the row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, offsets, ranges
from router.jit.kernels import inlined, kernel
from router.search.graph import NONE

# These three are shares of the way from one cell to the next.
TOLERANCE = 0.15  # how far a gate reaches on either side of its crossing
CLEARANCE = 0.06  # between a gate and a cell's middle
NESTING_GAP = 0.0005  # between one outline and the next; a hundred of them must fit in CLEARANCE


class Crossings(NamedTuple):
    """The pairs of neighbouring cells that an outline separates. Those within rows come first, in order."""

    is_inside: Array  # for each cell; false all along the grid's rim
    inner: Array
    outer: Array


def crossings_of(is_inside: Array) -> Crossings:
    cells = is_inside.ravel()
    width = is_inside.shape[1]
    in_rows = np.flatnonzero(cells[:-1] != cells[1:])
    in_columns = np.flatnonzero(cells[:-width] != cells[width:])
    first = np.append(in_rows, in_columns)
    second = np.append(in_rows + 1, in_columns + width)
    is_first = cells[first]
    return Crossings(cells, np.where(is_first, first, second), np.where(is_first, second, first))


class Outliner:
    """Outlines areas on one grid. The cells of each must be among those of the one before."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._width = shape[1]
        # For each line between two cells, its position among the last area's crossings, or NONE.
        self._crossing_at = np.full(2 * shape[0] * shape[1], NONE, np.int32)
        self._lines = np.empty(0, np.int64)  # the line of each of those crossings
        self._passed = np.empty(0)  # at what share the last outline passed each of its crossings
        self._floor = CLEARANCE

    def area(self, crossings: Crossings, shares: Array, project: Callable[[Array], Array]) -> BaseGeometry:
        """Return the polygon whose outline passes near these shares of the way from inner cells to outer.

        `project` turns (x, y) rows into the polygon's coordinates.
        """
        count = len(shares)
        lines = _line_between(crossings.inner, crossings.outer)
        # A line that the last outline did not cross lies wholly within it.
        ceilings = np.append(self._passed, 1.0)[self._crossing_at[lines]] - NESTING_GAP
        self._floor -= NESTING_GAP
        highs = np.minimum((shares + TOLERANCE).clip(max=1 - CLEARANCE), ceilings)
        lows = np.minimum(shares - TOLERANCE, highs - TOLERANCE / 2).clip(min=self._floor)
        self._crossing_at[self._lines] = NONE
        self._lines = lines
        self._crossing_at[lines] = np.arange(count)

        order = np.empty(count, np.int64)
        first = np.empty(count + 1, np.int64)
        shells = np.empty(count, np.int64)
        ring_of = np.full(count, NONE)
        ring_count = _find_rings(crossings, self._width, self._crossing_at, ring_of, order, first, shells)
        first = first[: ring_count + 1]
        shells = shells[:ring_count]

        inner = crossings.inner[order]
        across = crossings.outer[order] - inner
        y = inner // self._width
        dy = np.sign(across) * (np.abs(across) > 1)
        gates = _Gates(inner - y * self._width, y, across - dy * self._width, dy, lows[order], highs[order])
        passed = shares.clip(lows + (highs - lows) / 4, highs - (highs - lows) / 4)[order]
        corners = np.empty((count + ring_count, 2))
        sizes = np.empty(ring_count, np.int64)
        corners = project(corners[: _straighten(gates, first, passed, corners, sizes)])
        self._passed = np.empty(count)
        self._passed[order] = passed

        # A shell was found before its holes, so a stable sort puts it first among them.
        rings = np.argsort(shells, kind="stable")
        ring_counts = np.bincount(shells)
        ring_counts = ring_counts[ring_counts > 0]
        layout = offsets(sizes[rings]), offsets(ring_counts), np.array([0, len(ring_counts)])
        corners = corners.take(ranges(offsets(sizes)[rings], sizes[rings]), axis=0)
        area = shapely.from_ragged_array(shapely.GeometryType.MULTIPOLYGON, corners, layout)[0]
        whole: BaseGeometry = area.geoms[0] if len(ring_counts) == 1 else area
        return whole


@inlined
def _line_between(cell: Any, neighbour: Any) -> Any:
    """Number the line between two cells: each cell has one along its row, and one to the next row."""
    return 2 * np.minimum(cell, neighbour) + (np.abs(cell - neighbour) > 1)


@kernel
def _find_rings(
    crossings: Crossings,
    width: int,
    crossing_at: Array,
    ring_of: Array,
    order: Array,
    first: Array,
    shells: Array,
) -> int:
    """Follow each ring with the inside on its left, and return how many rings there are.

    Ring r passes the crossings order[first[r] : first[r + 1]]. It is the ring shells[r], or a hole in it.
    """
    count = 0
    ring = 0
    for start in range(len(order)):
        if ring_of[start] != NONE:
            continue
        inner = crossings.inner[start]
        outer = crossings.outer[start]
        # A ring is first met within a row. If the row leaves the area there, the ring is a hole, in the part
        # that the row entered at the crossing before.
        shells[ring] = shells[ring_of[start - 1]] if inner < outer else ring
        first[ring] = count
        crossing = start
        while ring_of[crossing] == NONE:
            ring_of[crossing] = ring
            order[count] = crossing
            count += 1
            across = outer - inner
            ahead = across * width if abs(across) == 1 else -across // width  # a quarter turn to the left
            # Turning right comes first. That joins cells which touch at a corner, as a thin road's do.
            if crossings.is_inside[outer + ahead]:
                inner = outer + ahead
            elif crossings.is_inside[inner + ahead]:
                inner += ahead
                outer += ahead
            else:
                outer = inner + ahead
            crossing = crossing_at[_line_between(inner, outer)]
        ring += 1
    first[ring] = count
    return ring


class _Gates(NamedTuple):
    """Gate i runs from (x, y) + lows[i] * (dx, dy), on the ring's left, to the same with highs[i]."""

    x: Array
    y: Array
    dx: Array
    dy: Array
    lows: Array
    highs: Array


@inlined
def _on_gate(gates: _Gates, gate: int, share: float) -> complex:
    return complex(gates.x[gate] + share * gates.dx[gate], gates.y[gate] + share * gates.dy[gate])


@inlined
def _turn(start: complex, end: complex) -> float:
    """Return the cross product, which is positive if `end` points to the left of `start`."""
    return start.real * end.imag - start.imag * end.real


@kernel
def _straighten(gates: _Gates, first: Array, passed: Array, corners: Array, sizes: Array) -> int:
    """Write the corners of closed rings that pass through all their gates, and return how many there are.

    `passed` gives the share at which each gate would have a corner, and is changed to where the ring passes.
    """
    count = 0
    for ring in range(len(sizes)):
        start = first[ring]
        end = first[ring + 1]
        before = count
        gate = start
        while gate < end:
            corner = _on_gate(gates, gate, passed[gate])
            corners[count, 0] = corner.real
            corners[count, 1] = corner.imag
            count += 1
            # Go on to the last gate that is in sight through all those before it.
            last = gate + 1
            left = 0j
            right = 0j
            while last < end:
                to_left = _on_gate(gates, last, gates.lows[last]) - corner
                to_right = _on_gate(gates, last, gates.highs[last]) - corner
                left = to_left if _turn(left, to_left) <= 0 else left
                right = to_right if _turn(right, to_right) >= 0 else right
                following = last + 1 if last + 1 < end else start
                side = _on_gate(gates, following, passed[following]) - corner
                if _turn(side, left) <= 0 or _turn(side, right) >= 0:
                    break
                last += 1
            following = last if last < end else start
            side = _on_gate(gates, following, passed[following]) - corner
            for between in range(gate + 1, last):
                across = complex(gates.dx[between], gates.dy[between])
                passed[between] = _turn(corner - _on_gate(gates, between, 0.0), side) / _turn(across, side)
            gate = last
        corners[count, 0] = corners[before, 0]
        corners[count, 1] = corners[before, 1]
        count += 1
        sizes[ring] = count - before
    return count
