"""Polygons round the cells of a grid, by marching squares, each within the one before.

An outline crosses the line between each two neighbouring cells of which just one is inside. A stretch of that
line is the crossing's *gate*. A ring keeps only as many corners as it needs to pass through all its gates.

Two things follow, with no test of geometry. Gates stop short of the cells' middles, so rings never touch, and
each polygon is valid and holds just its cells. And a gate stops short of where the larger outline passed, so
each polygon lies within the one before. A contouring library and a general simplifier promise neither.

Cells are numbered row by row. In a position, x is the column and y the row.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, Record, offsets
from router.jit.kernels import inlined, kernel, unsigned
from router.search.graph import NONE

# These three are shares of the way from one cell to the next.
TOLERANCE = 0.15  # how far a gate reaches on either side of its crossing
CLEARANCE = 0.06  # between a gate and a cell's middle
NESTING_GAP = 0.0005  # between one outline and the next; a hundred of them must fit in CLEARANCE


# A gate lies on the line from the inner cell (x, y) to the outer one (x + dx, y + dy). It runs from the share
# `low` of that way, on the ring's left, to the share `high`. `passed` is the share at which the ring goes
# through it: at first the best place for a corner, and after straightening the true place. `line` numbers the
# line: each cell has one to the next cell in its row, and one to the next row.
GATE = np.dtype(
    [(name, "<f4") for name in ("x", "y", "dx", "dy", "low", "high", "passed")] + [("line", "<i4")]
)


class Crossings(NamedTuple):
    """The pairs of neighbouring cells that an outline separates, in the order that its rings pass them."""

    is_inside: Array  # for each cell; false all along the grid's rim
    inner: Array
    outer: Array
    first: Array  # ring r passes the crossings first[r] : first[r + 1]
    shells: Array  # ring r is the ring shells[r], or a hole in it


class Outliner:
    """Outlines areas on one grid. The cells of each must be among those of the one before."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._width = shape[1]
        size = shape[0] * shape[1]
        self._ring_at = np.empty(size, np.int32)  # the ring that crosses between each cell and the next
        self._was_inside = np.ones(size, np.bool_)  # the cells of the last area
        self._passed_at = np.empty(2 * size, np.float32)  # the `passed` of each line that its outline crossed
        self._floor = CLEARANCE  # the least `low`; it sinks with each area, to leave room within the last

    def crossings(self, is_inside: Array) -> Crossings:
        """Return the crossings of the outline round the cells that are inside."""
        cells = is_inside.ravel()
        width = self._width
        in_rows = np.flatnonzero(cells[:-1] != cells[1:])
        count = len(in_rows) + np.count_nonzero(cells[:-width] != cells[width:])
        inner, outer, first, shells = np.empty((4, count), np.int64)
        self._ring_at[in_rows] = NONE
        ring_count = _find_rings(Crossings(cells, inner, outer, first, shells), width, in_rows, self._ring_at)
        return Crossings(cells, inner, outer, first[: ring_count + 1], shells[:ring_count])

    def area(self, crossings: Crossings, shares: Array, project: Callable[[Array], Array]) -> BaseGeometry:
        """Return the polygon whose outline passes near these shares of the way from inner cells to outer.

        `project` turns (x, y) rows into the polygon's coordinates.
        """
        gates = np.empty(len(shares), GATE)
        self._floor -= NESTING_GAP
        _set_gates(crossings, shares, self._width, self._was_inside, self._passed_at, self._floor, gates)
        # A shell was found before its holes, so a stable sort puts it first among them.
        rings = crossings.shells.argsort(kind="stable")
        corners = np.empty((len(gates) + len(rings), 2))
        first_corners = np.zeros(len(rings) + 1, np.int64)
        _straighten(gates, crossings.first, rings, corners, first_corners)
        self._was_inside = crossings.is_inside
        self._passed_at[gates["line"]] = gates["passed"]

        ring_counts = np.bincount(crossings.shells)
        layout = [first_corners, offsets(ring_counts[ring_counts > 0])]
        kind = shapely.GeometryType.POLYGON
        if len(layout[1]) > 2:
            kind = shapely.GeometryType.MULTIPOLYGON
            layout.append(np.array([0, len(layout[1]) - 1]))
        area: BaseGeometry = shapely.from_ragged_array(kind, project(corners[: first_corners[-1]]), layout)[0]
        return area


@kernel
def _find_rings(crossings: Crossings, width: int, in_rows: Array, ring_at: Array) -> int:
    """Follow each ring with the inside on its left, write its crossings, and return how many rings there are.

    `in_rows` are the cells, in order, with a crossing between them and the next. Their `ring_at` is NONE.
    """
    is_inside = crossings.is_inside
    count = 0
    ring = 0
    for index, start in enumerate(in_rows):
        if ring_at[start] != NONE:
            continue
        # A ring is first met within a row. If the row leaves the area there, the ring is a hole, in the part
        # that the row entered at the crossing before.
        is_hole = is_inside[start]
        crossings.shells[ring] = crossings.shells[ring_at[in_rows[index - 1]]] if is_hole else ring
        crossings.first[ring] = count
        inner = start if is_hole else start + 1
        across = 1 if is_hole else -1  # the step from the inner cell to the outer
        ahead = across * width  # a quarter turn to the left of that
        while True:
            if abs(across) == 1:
                if ring_at[min(inner, inner + across)] != NONE:
                    break
                ring_at[min(inner, inner + across)] = ring
            crossings.inner[count] = inner
            crossings.outer[count] = inner + across
            count += 1
            # Turning right comes first. That joins cells which touch at a corner, as a thin road's do.
            if is_inside[unsigned(inner + across + ahead)]:
                inner += across + ahead
                across, ahead = -ahead, across
            elif is_inside[unsigned(inner + ahead)]:
                inner += ahead
            else:
                across, ahead = ahead, -across
        ring += 1
    crossings.first[ring] = count
    return ring


@kernel
def _set_gates(
    crossings: Crossings,
    shares: Array,
    width: int,
    was_inside: Array,
    passed_at: Array,
    floor: float,
    gates: Array,
) -> None:
    """Put a GATE round each crossing's share, above the floor and short of where the last outline passed."""
    for index, share in enumerate(shares):
        gate = gates[index]
        inner = crossings.inner[index]
        outer = crossings.outer[index]
        is_in_row = abs(outer - inner) == 1
        gate.y, gate.x = divmod(inner, width)
        gate.dx = (outer - inner) * is_in_row
        gate.dy = np.sign(outer - inner) * (not is_in_row)
        gate.line = 2 * min(inner, outer) + (not is_in_row)
        # A line that the last outline did not cross lies wholly within it.
        ceiling = 1.0 if was_inside[outer] else passed_at[gate.line]
        gate.high = min(share + TOLERANCE, 1 - CLEARANCE, ceiling - NESTING_GAP)
        gate.low = max(min(share - TOLERANCE, gate.high - TOLERANCE / 2), floor)
        quarter = (gate.high - gate.low) / 4
        gate.passed = min(max(share, gate.low + quarter), gate.high - quarter)


@inlined
def _on_gate(gate: Record, share: float) -> complex:
    return complex(gate.x + share * gate.dx, gate.y + share * gate.dy)


@inlined
def _turn(start: complex, end: complex) -> float:
    """Return the cross product, which is positive if `end` points to the left of `start`."""
    return start.real * end.imag - start.imag * end.real


@kernel
def _straighten(gates: Array, first: Array, rings: Array, corners: Array, first_corners: Array) -> None:
    """Write the corners of closed rings that pass through all their GATEs, in the order of `rings`."""
    count = 0
    for index, ring in enumerate(rings):
        own = gates[first[ring] : first[ring + 1]]
        at = 0
        while at < len(own):
            corner = _on_gate(own[at], own[at].passed)
            corners[count, 0] = corner.real
            corners[count, 1] = corner.imag
            count += 1
            # Go on to the last gate that is in sight through all those before it.
            last = at + 1
            left = 0j
            right = 0j
            while last < len(own):
                to_left = _on_gate(own[last], own[last].low) - corner
                to_right = _on_gate(own[last], own[last].high) - corner
                left = to_left if _turn(left, to_left) <= 0 else left
                right = to_right if _turn(right, to_right) >= 0 else right
                following = own[last + 1 if last + 1 < len(own) else 0]
                side = _on_gate(following, following.passed) - corner
                if _turn(side, left) <= 0 or _turn(side, right) >= 0:
                    break
                last += 1
            following = own[last if last < len(own) else 0]
            side = _on_gate(following, following.passed) - corner
            for between in own[at + 1 : last]:
                across = complex(between.dx, between.dy)
                between.passed = _turn(corner - _on_gate(between, 0.0), side) / _turn(across, side)
            at = last
        corners[count, 0] = corners[first_corners[index], 0]
        corners[count, 1] = corners[first_corners[index], 1]
        count += 1
        first_corners[index + 1] = count
