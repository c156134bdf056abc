"""From times along streets to the land that they serve.

Each cell of a grid belongs to its nearest street, reached or not, much as a stop there would be snapped. Its
time is that street's, and the walk from there to its middle.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import contourpy
import numpy as np
import shapely
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, Record, ranges
from router.core.geometry import METRES_PER_DEGREE, lon_scale, wrapped
from router.engine.stops import off_road_m, walking_s
from router.engine.street_times import StreetTimes
from router.graph.network import Network
from router.graph.streets import BRIDGE, CLOSED, FERRY, MOTORWAY, TUNNEL, WELL_CONNECTED

MARGIN_M = 50  # land further from its street is left out, which also keeps areas off open water
CORRIDOR_M = 12  # likewise for a motorway or a bridge, which nobody can step off
COURTYARD_M2 = 40_000  # land beyond the margin still counts if streets enclose no more of it than this
SCOUTING_M = 50  # the spacing of a first, coarse sample of the streets, which sets the size of the grid
MAX_GRID_CELLS = 600_000
MIN_CELL_M = 5
TOLERANCE_CELLS = 0.25  # how far simplifying may move the outline
# Heights on either side of the outline stay in this range, so that it passes at least 0.3 cells from each
# cell's middle. That is more than the tolerance, so simplifying moves no cell in or out.
MIN_HEIGHT = 0.15
MAX_HEIGHT = 0.35


class _Samples(NamedTuple):
    xy_m: Array  # east and north of the stop
    seconds: Array
    flags: Array


class ReachedLand:
    """The land that is served by the streets round one stop."""

    def __init__(self, network: Network, times: StreetTimes, stop: Record) -> None:
        self._network = network
        self._streets = network.streets
        self._times = times
        self.start_s = float(self._walk_s(stop["snap_m"]))  # the walk between the stop and its street
        self._origin = np.array([stop["road_lon"], stop["road_lat"]])
        self._m_per_degree = METRES_PER_DEGREE * np.array([lon_scale(stop["road_lat"]), 1])
        self._door_m = wrapped(np.array([stop["lon"], stop["lat"]]) - self._origin) * self._m_per_degree

    def _with_land(self, edges: Array, reached: Array) -> Array:
        """Return the edges that land can belong to: those on the surface that a stop could be put on."""
        flags = self._network.index.edges["flags"][edges]
        is_used = (flags & WELL_CONNECTED > 0) | np.isin(edges, reached)
        claiming: Array = edges[is_used & (flags & (CLOSED | FERRY | TUNNEL) == 0)]
        return claiming

    def _walk_s(self, from_street_m: Array) -> Array:
        seconds: Array = walking_s(self._network, off_road_m(self._network, from_street_m))
        return seconds

    def within(self, seconds: float) -> BaseGeometry:
        """Return the area reached in this time, with x as longitude."""
        seconds -= self.start_s
        reached_edges = self._times.edges_within(seconds)
        scouts = self._sample(self._with_land(reached_edges, reached_edges), SCOUTING_M)
        reached = np.vstack((scouts.xy_m[scouts.seconds <= seconds], (0, 0), self._door_m))
        cell_m = max(math.sqrt(np.prod(np.ptp(reached, axis=0) + 4 * MARGIN_M) / MAX_GRID_CELLS), MIN_CELL_M)
        border_m = SCOUTING_M + 4 * max(MARGIN_M, cell_m)
        low = np.floor((reached.min(axis=0) - border_m) / cell_m).astype(np.int64)
        high = np.ceil((reached.max(axis=0) + border_m) / cell_m).astype(np.int64)

        def degrees(cells: Array) -> Array:
            lon_lat: Array = self._origin + cells * cell_m / self._m_per_degree
            return lon_lat

        (west, south), (east, north) = degrees(np.array([low, high]))
        near = self._network.edges_in(south, west, north, east)
        samples = self._sample(self._with_land(near, reached_edges), 0.8 * cell_m)
        columns, rows = high - low + 1
        at = (samples.xy_m / cell_m - low)[:, ::-1]
        cells = _paint((rows, columns), at, seconds - samples.seconds, samples.flags, cell_m, self._walk_s)
        cells[-low[1], -low[0]] |= seconds >= 0
        # The stop itself is reached, however short the time.
        column, row = np.floor(self._door_m / cell_m).astype(np.int64) - low
        cells[row : row + 2, column : column + 2] = True
        return shapely.transform(outline(cells), lambda xy: degrees(xy + low))

    def _sample(self, edges: Array, spacing_m: float) -> _Samples:
        """Return points spread evenly along each of these edges."""
        if not len(edges):
            return _Samples(np.empty((0, 2)), np.empty(0), np.empty(0, np.uint32))
        streets = self._streets
        lengths_cm = streets.edges["length_cm"][edges].astype(np.int64)
        counts = np.ceil(lengths_cm / (100 * spacing_m)).astype(np.int64)
        owner = np.repeat(np.arange(len(edges)), counts)
        shares = (ranges(np.zeros_like(counts), counts) + 0.5) / counts[owner]

        start_cm, line_cm, coordinates = streets.as_one_line(edges)
        line_m = wrapped(coordinates[:, ::-1] - self._origin) * self._m_per_degree
        wanted_cm = start_cm[owner] + shares * lengths_cm[owner]
        xy_m = np.column_stack([np.interp(wanted_cm, line_cm, axis) for axis in line_m.T])
        return _Samples(xy_m, self._times.at(edges[owner], shares), streets.edges["flags"][edges][owner])


def _paint(
    shape: tuple[int, int],
    at: Array,
    left_s: Array,
    flags: Array,
    cell_m: float,
    walk_s: Callable[[Array], Array],
) -> Array:
    """Return which cells are reached, given street points at fractional (row, column) and their time left."""
    rows, columns = np.rint(at).astype(np.int64).T
    on_grid = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    cell = rows * shape[1] + columns
    is_corridor = flags & (MOTORWAY | BRIDGE) > 0

    def marked(chosen: Array) -> Array:
        grid = np.zeros(shape, np.bool_)
        grid.flat[cell[chosen & on_grid]] = True
        return grid

    # Where streets share a cell, the one nearest its middle decides.
    ground = on_grid & ~is_corridor
    off_middle = np.hypot(at[:, 0] - rows, at[:, 1] - columns)
    least = np.full(shape[0] * shape[1], np.inf)
    np.minimum.at(least, cell[ground], off_middle[ground])
    has_street = marked(ground)
    deciding = np.flatnonzero(ground & (off_middle <= least.take(cell, mode="clip")))
    decider = np.zeros(shape, np.int64)
    painted = np.zeros(shape, np.bool_)
    decider.flat[cell[deciding]] = deciding
    if has_street.any():
        away, nearest = ndimage.distance_transform_edt(~has_street, return_indices=True)
        # Cells far from any street count only in a small patch that streets enclose, such as a courtyard.
        is_remote = away > max(MARGIN_M / cell_m, 1)
        patches, _ = ndimage.label(is_remote)
        is_land = np.bincount(patches.ravel()) * cell_m**2 <= COURTYARD_M2
        is_land[patches[marked(is_corridor)]] = False  # what a bridge spans is likely to be water
        # A patch that touches the grid's border is not enclosed.
        is_land[patches[[0, -1]]] = False
        is_land[patches[:, [0, -1]]] = False
        land = np.nonzero(is_land[patches] | ~is_remote)
        points = decider[nearest[0][land], nearest[1][land]]
        painted[land] = walk_s(cell_m * np.hypot(*(at[points].T - land))) <= left_s[points]

    # Motorways and bridges serve no land, and show only as narrow strips.
    corridors = marked(is_corridor & (left_s >= 0))
    if widening := int(CORRIDOR_M / cell_m):
        corridors = ndimage.binary_dilation(corridors, iterations=widening)
    cells: Array = painted | (corridors & ~has_street)
    return cells


def outline(cells: Array) -> BaseGeometry:
    """Outline the true cells by marching squares. In the area, x is the column and y the row."""
    inside = np.pad(cells, 1)
    # The outline is the zero contour of the blurred cells, which rounds off their steps.
    blurred = ndimage.uniform_filter(inside.astype(np.float32), 3) - 0.5
    heights = np.where(inside, blurred.clip(min=MIN_HEIGHT), blurred.clip(max=-MIN_HEIGHT))
    heights = heights.clip(-MAX_HEIGHT, MAX_HEIGHT)
    # Two cells that touch only at a corner are joined if their square's mean height is above zero. Without
    # that, a thin road that runs diagonally would fall into beads.
    is_even = (inside[:-1, :-1] == inside[1:, 1:]) & (inside[:-1, 1:] == inside[1:, :-1])
    rows, columns = np.nonzero(is_even & (inside[:-1, :-1] != inside[:-1, 1:]))
    saddles = rows[:, None] + (0, 0, 1, 1), columns[:, None] + (0, 1, 0, 1)
    heights[saddles] = np.where(inside[saddles], 0.2, -0.19)
    rings = contourpy.contour_generator(z=heights, line_type="Separate").lines(0)
    if not rings:
        return shapely.Polygon()
    lines = shapely.multilinestrings([shapely.linestrings(np.asarray(ring) - 1) for ring in rings])
    area: BaseGeometry = shapely.build_area(shapely.simplify(lines, TOLERANCE_CELLS))
    return area if area.is_valid else area.buffer(0)
