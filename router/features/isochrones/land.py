"""From times along streets to the land that they serve. The same holds for distances.

A point belongs to its nearest street, reached or not, much as a stop there would be snapped. Its *amount* is
that street's, and the walk from there. One grid serves several limits:

1. The streets are cut into straight segments, and each cell near one notes which is nearest.
2. Each cell gets a *band*: the number of limits that its amount exceeds.
3. The outline of a band crosses the line between each two neighbouring cells of which just one is inside. The
   crossing is found from the two cells' segments, so an outline is much finer than the grid.
4. `outlines.py` joins the crossings into polygons.

Positions are in cells: x is the column, and y the row.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, Record
from router.core.geometry import E7, METRES_PER_E7, lon_scale
from router.engine.stops import off_road_m, uncounted_door_m, walking_s
from router.engine.street_times import EdgeTable, StreetTimes, best_at
from router.features.isochrones.outlines import Crossings, Outliner
from router.graph.network import Network
from router.graph.streets import BRIDGE, CLOSED, FERRY, MOTORWAY, TUNNEL, WELL_CONNECTED, east_of
from router.jit.kernels import inlined, kernel, signed, unsigned
from router.search.graph import NONE

MARGIN_M = 50  # land further from its street is left out, which also keeps areas off open water
CORRIDOR_M = 12  # likewise for a motorway or a bridge, which nobody can step off
# On a coarse grid these two grow, so that a street's cells always join up.
MIN_MARGIN_CELLS = 1.0
MIN_CORRIDOR_CELLS = 0.55
COURTYARD_M2 = 40_000  # land beyond the margin still counts if streets enclose no more of it than this
SCOUTING_M = 50  # the spacing of the points along the streets that set the size of the grid

# A grid has about GRID_CELLS, but more if they would be wider than USUAL_CELL_M, and fewer if narrower than
# MIN_CELL_M. Much wider cells cannot tell a town's streets apart.
GRID_CELLS = 180_000
MAX_GRID_CELLS = 1_000_000
USUAL_CELL_M = 24
MIN_CELL_M = 13
# A small area is less true on the grid of a large one, but a grid of its own adds about half to the time.
# A limit below the first of these shares of the largest limit gets its own grid, and one above the second
# does not. Between them, it gets one if the cells would be much finer.
ALWAYS_FINER_SHARE = 0.25
NEVER_FINER_SHARE = 0.5
MUCH_FINER = 0.6  # the ratio of the cells' widths
STRAIGHT_CELLS = 0.08  # how far a street's point may lie from the segment that passes it over
MAX_PASSED_OVER = 6  # how many points one segment may pass over
STROKE_CELLS = 6  # a long segment is painted in parts of this length, since each part paints a whole box
BISECTIONS = 4  # each halves the doubt about where an outline crosses between two cells
CLEARANCE_DEG = 1e-9  # between the outlines of two grids, so that rounding cannot make them cross

# A straight part of an edge, from (x, y) to (x + dx, y + dy), and from `share` to `share + d_share` of the
# edge's length. `row` is that of the edge in the EdgeTable, or NONE.
SEGMENT = np.dtype(
    [(name, "<f4") for name in ("x", "y", "dx", "dy", "share", "d_share")]
    + [("row", "<i4"), ("is_corridor", "<i4")]
)
# A cell's *claim* has its squared distance from a segment in its high bits, and that segment's index in the
# rest. So the least claim is that of the nearest segment.
CLAIM_AT_MARGIN = 1 << 30  # distances are scaled so that the margin comes to this
NO_CLAIM = np.iinfo(np.int32).max
LANES = 8  # the processor paints this many cells of a row at once, as long as all numbers have 32 bits
# What is known of an unclaimed cell: nothing yet, that it is in a small patch which streets enclose, or not.
UNSEEN, COURTYARD, OPEN = range(3)

# Numba widens any other number to 64 bits, and with it the whole sum that it is in.
_float32 = cast(Callable[[float], float], np.float32)
_int32 = cast(Callable[[float], int], np.int32)


class _Plane(NamedTuple):
    """A flat map, on which a point of the Earth lies at (x, y)."""

    lat_e7: float
    lon_e7: float
    x: float
    y: float
    x_per_e7: float
    y_per_e7: float

    def degrees(self, xy: Array) -> Array:
        """Return (lon, lat) rows."""
        from_origin_e7 = (xy - (self.x, self.y)) / (self.x_per_e7, self.y_per_e7)
        lon_lat: Array = (from_origin_e7 + np.array([self.lon_e7, self.lat_e7])) / E7
        return lon_lat


class _Grid(NamedTuple):
    claims: Array  # for each cell; NO_CLAIM for one that is no street's land
    segments: Array
    index_mask: int  # the bits of a claim that hold a segment's index
    table: EdgeTable
    margin: float  # MARGIN_M, in cells
    corridor: float
    free_walk: float  # how many cells of the walk from a street are not counted
    walk_per_cell: float  # the amount that each further cell adds


class ReachedLand:
    """The land that is served by the streets round one stop.

    Attributes:
        start: The seconds or metres of the walk between the stop and its street.
    """

    def __init__(self, network: Network, times: StreetTimes, stop: Record) -> None:
        self._network = network
        self._times = times
        self._stop = stop
        self._walk_per_m = 1.0 if times.measure.is_length else float(walking_s(network, 1))
        self.start = float(off_road_m(network, stop["snap_m"])) * self._walk_per_m

    def areas(self, limits: Sequence[float]) -> list[BaseGeometry]:
        """Return the area within each of some rising seconds or metres. Each contains those before it."""
        amounts = (np.array(limits, float) - self.start) * self._times.measure.scale
        plane, shape, cell_m = self._lay_out(amounts[-1])

        def shares_grid(index: int) -> bool:
            if limits[index] < ALWAYS_FINER_SHARE * limits[-1]:
                return cell_m <= MIN_CELL_M
            if limits[index] > NEVER_FINER_SHARE * limits[-1] or MUCH_FINER * cell_m < MIN_CELL_M:
                return True
            return self._lay_out(amounts[index])[2] > MUCH_FINER * cell_m

        # The limits rise, so all that come before the first to share this grid need a finer one.
        finer = limits[: bisect_left(range(len(limits)), True, key=shares_grid)]
        areas = self._trace(plane, shape, cell_m, amounts[len(finer) :])
        # Outlines from two grids may cross, so each finer area is cut to the next.
        for area in reversed(self.areas(finer) if finer else []):
            areas.insert(0, _cut_to(area, areas[0]))
        return areas

    def _plane(self, cell_m: float, x: float, y: float) -> _Plane:
        """Return the plane on which the stop's door lies at (x, y)."""
        lat = float(self._stop["lat"])
        per_e7 = METRES_PER_E7 / cell_m
        return _Plane(lat * E7, float(self._stop["lon"]) * E7, x, y, per_e7 * float(lon_scale(lat)), per_e7)

    def _lay_out(self, limit: float) -> tuple[_Plane, tuple[int, int], float]:
        """Return the plane, shape and cell width of a grid that holds all the land within a limit."""
        streets = self._network.streets
        edges = self._times.edges
        rows = np.flatnonzero(self._network.index.edges["flags"][edges] & (FERRY | TUNNEL) == 0)
        snap_m = self._stop["snap_m"]
        box_m = np.array([[-snap_m, -snap_m], [snap_m, snap_m]])
        in_metres = self._plane(1.0, 0.0, 0.0)
        _widen(streets.edges, streets.points, edges[rows], rows, self._times.table, in_metres, limit, box_m)
        area_m2 = np.prod(box_m[1] - box_m[0] + 4 * MARGIN_M)
        cell_m = min(math.sqrt(area_m2 / GRID_CELLS), USUAL_CELL_M)
        cell_m = float(max(cell_m, math.sqrt(area_m2 / MAX_GRID_CELLS), MIN_CELL_M))
        border_m = SCOUTING_M + 2 * MARGIN_M + 3 * cell_m
        low = np.floor((box_m[0] - border_m) / cell_m)
        high = np.ceil((box_m[1] + border_m) / cell_m)
        width, height = (high - low + 1).astype(int).tolist()
        return self._plane(cell_m, *(-low).tolist()), (height, width), cell_m

    def _segments(self, plane: _Plane, shape: tuple[int, int]) -> Array:
        """Return the SEGMENTs that land can belong to: those on the surface that a stop could be put on."""
        network = self._network
        streets = network.streets
        (west, south), (east, north) = plane.degrees(np.array([(0, 0), shape[::-1]]))
        edges = network.edges_in(south, west, north, east)
        rows = self._times.rows_of(edges)
        flags = network.index.edges["flags"][edges]
        is_used = (flags & WELL_CONNECTED > 0) | (rows != NONE)
        chosen = is_used & (flags & (CLOSED | FERRY | TUNNEL) == 0)
        edges = edges[chosen]
        segments = np.empty(streets.point_counts(edges).sum() - len(edges), SEGMENT)
        return segments[: _cut(streets.edges, streets.points, edges, rows[chosen], plane, segments)]

    def _trace(
        self, plane: _Plane, shape: tuple[int, int], cell_m: float, limits: Array
    ) -> list[BaseGeometry]:
        segments = self._segments(plane, shape)
        grid = _Grid(
            claims=np.full(shape, NO_CLAIM, np.int32),
            segments=segments,
            index_mask=(1 << len(segments).bit_length()) - 1,
            table=self._times.table,
            margin=max(MARGIN_M / cell_m, MIN_MARGIN_CELLS),
            corridor=max(CORRIDOR_M / cell_m, MIN_CORRIDOR_CELLS),
            free_walk=uncounted_door_m(self._network) / cell_m,
            walk_per_cell=self._walk_per_m * cell_m * self._times.measure.scale,
        )
        _claim_land(grid)
        patches = np.full(shape, OPEN, np.uint8)
        patches[1:-1, 1:-1] = UNSEEN
        _find_courtyards(grid, patches, np.empty(int(COURTYARD_M2 / cell_m**2) + 1, np.int64))
        _claim_courtyards(grid, np.flatnonzero(patches == COURTYARD))
        bands = np.full(shape, len(limits), np.uint8)
        _fill_bands(grid, limits, bands)
        bands[int(plane.y), int(plane.x)] = 0  # The stop itself is reached, however small the limit.

        outliner = Outliner(shape)
        areas = []
        for band in reversed(range(len(limits))):
            crossings = outliner.crossings(bands <= band)
            shares = np.empty(len(crossings.inner))
            _place_crossings(grid, limits[band], crossings, shares)
            areas.append(outliner.area(crossings, shares, plane.degrees))
        return areas[::-1]


def _cut_to(area: BaseGeometry, outer: BaseGeometry) -> BaseGeometry:
    """Return the part of an area that lies clearly within another."""
    # Shrinking is slow, so only the part nearby is shrunk. A mitre keeps one point for each corner.
    nearby = outer & area.envelope.buffer(1000 * CLEARANCE_DEG, join_style="mitre")
    return area & nearby.buffer(-CLEARANCE_DEG, join_style="mitre")


@inlined
def _position(plane: _Plane, point: Record) -> tuple[float, float]:
    x = plane.x + east_of(point.lon_e7, plane.lon_e7) * plane.x_per_e7
    return x, plane.y + (point.lat_e7 - plane.lat_e7) * plane.y_per_e7


@kernel
def _widen(
    edges: Array,
    points: Array,
    chosen: Array,
    rows: Array,
    table: EdgeTable,
    plane: _Plane,
    limit: float,
    box: Array,
) -> None:
    """Widen a box of two (x, y) corners to hold all that is within the limit on some edges."""
    for index, row in enumerate(rows):
        edge = edges[chosen[index]]
        for point in range(signed(edge.first_point), signed(edge.last_point)):
            from_x, from_y = _position(plane, points[point])
            to_x, to_y = _position(plane, points[point + 1])
            from_cm = points[point].along_cm
            length_cm = points[point + 1].along_cm - from_cm
            steps = length_cm // (100 * SCOUTING_M) + 1
            for step in range(steps + 1):
                part = step / steps
                x = from_x + part * (to_x - from_x)
                y = from_y + part * (to_y - from_y)
                if box[0, 0] <= x <= box[1, 0] and box[0, 1] <= y <= box[1, 1]:
                    continue
                if best_at(table, row, (from_cm + part * length_cm) / edge.length_cm)[1] <= limit:
                    box[0, 0] = min(box[0, 0], x)
                    box[0, 1] = min(box[0, 1], y)
                    box[1, 0] = max(box[1, 0], x)
                    box[1, 1] = max(box[1, 1], y)


@kernel
def _cut(edges: Array, points: Array, chosen: Array, rows: Array, plane: _Plane, segments: Array) -> int:
    """Write the SEGMENTs of some edges, and return how many there are.

    Each edge is cut from its western end. So two opposite edges on one line give the very same segments, and
    the first gets all their land. Otherwise rounding errors would deal it out cell by cell.
    """
    count = 0
    for index, row in enumerate(rows):
        edge = edges[chosen[index]]
        start = signed(edge.first_point)
        last = signed(edge.last_point)
        step = 1
        if _position(plane, points[last]) < _position(plane, points[start]):
            start, last = last, start
            step = -1
        while start != last:
            end = start + step
            while end != last and abs(end - start) < MAX_PASSED_OVER:
                if not _is_straight(plane, points, start, end + step):
                    break
                end += step
            line = _line_between(plane, points[start], points[end])
            segment = segments[count]
            segment.x = line.x
            segment.y = line.y
            segment.dx = line.dx
            segment.dy = line.dy
            segment.share = points[start].along_cm / edge.length_cm
            segment.d_share = points[end].along_cm / edge.length_cm - segment.share
            segment.row = row
            segment.is_corridor = edge.flags & (MOTORWAY | BRIDGE) > 0
            count += 1
            start = end
    return count


@inlined
def _is_straight(plane: _Plane, points: Array, start: int, end: int) -> bool:
    line = _line_between(plane, points[start], points[end])
    worst = 0.0
    for point in range(min(start, end) + 1, max(start, end)):
        x, y = _position(plane, points[point])
        worst = max(worst, _nearest_on(line, x, y)[0])
    return worst <= STRAIGHT_CELLS**2


class _Line(NamedTuple):
    """A SEGMENT's place. Unlike a record, this stays in registers while a loop writes to an array."""

    x: float
    y: float
    dx: float
    dy: float
    per_length2: float


@inlined
def _line(x: float, y: float, dx: float, dy: float) -> _Line:
    # The small term serves a line of no length.
    return _Line(x, y, dx, dy, _float32(1) / (dx * dx + dy * dy + _float32(1e-12)))


@inlined
def _line_of(segment: Record) -> _Line:
    return _line(segment.x, segment.y, segment.dx, segment.dy)


@inlined
def _line_between(plane: _Plane, start: Record, end: Record) -> _Line:
    x, y = _position(plane, start)
    end_x, end_y = _position(plane, end)
    return _line(x, y, end_x - x, end_y - y)


@inlined
def _nearest_on(line: _Line, x: float, y: float) -> tuple[float, float]:
    """Return the squared distance from a point to a line, and at what share of the line it is nearest."""
    east = x - line.x
    north = y - line.y
    part = min(max((east * line.dx + north * line.dy) * line.per_length2, _float32(0)), _float32(1))
    east -= part * line.dx
    north -= part * line.dy
    return east * east + north * north, part


@inlined
def _distance2(segment: Record, x: float, y: float) -> float:
    return _nearest_on(_line_of(segment), x, y)[0]


@inlined
def _claim(grid: _Grid, distance2: float, segment: int) -> int:
    """Return a segment's claim to a cell, which is NO_CLAIM beyond the margin."""
    scaled = _float32(distance2) * _float32(CLAIM_AT_MARGIN / grid.margin**2)
    claim = _int32(scaled) & ~grid.index_mask | segment
    return _int32(claim) if scaled <= _float32(CLAIM_AT_MARGIN) else _int32(NO_CLAIM)


@inlined
def _claimant(grid: _Grid, claim: int) -> int:
    return unsigned(claim & grid.index_mask)


@inlined
def _amount_at(grid: _Grid, segment: Record, x: float, y: float) -> float:
    """Return the amount at a point that is reached from this segment."""
    if segment.row == NONE:
        return math.inf
    distance2, part = _nearest_on(_line_of(segment), x, y)
    amount = best_at(grid.table, unsigned(segment.row), segment.share + part * segment.d_share)[1]
    return amount + max(math.sqrt(distance2) - grid.free_walk, 0.0) * grid.walk_per_cell


@inlined
def _strokes(segment: Record) -> int:
    return int((abs(segment.dx) + abs(segment.dy)) / STROKE_CELLS) + 1


@inlined
def _cells_near(start: float, step: float, stroke: int, reach: float, size: int) -> range:
    """Return the rows or columns within reach of one stroke of a segment. The grid's rim is left out."""
    low = start + min(stroke * step, (stroke + 1) * step) - reach
    high = low + abs(step) + 2 * reach
    return range(int(max(low, 0.0)) + 1, min(int(max(high, 0.0)) + 1, size - 1))


@kernel
def _claim_land(grid: _Grid) -> None:
    """Give each cell to its nearest segment, if that is within the margin. Corridors serve no land."""
    claims = grid.claims
    height, width = claims.shape
    for index, segment in enumerate(grid.segments):
        if segment.is_corridor:
            continue
        line = _line_of(segment)
        strokes = _strokes(segment)
        for stroke in range(strokes):
            columns = _cells_near(segment.x, segment.dx / strokes, stroke, grid.margin, width)
            # Painting more cells does no harm, and whole groups of them are quickest.
            count = min((len(columns) + LANES - 1) // LANES * LANES, width - 1 - columns.start)
            for y in _cells_near(segment.y, segment.dy / strokes, stroke, grid.margin, height):
                for offset in range(count):
                    x = _float32(columns.start) + _float32(_int32(offset))
                    distance2, _ = _nearest_on(line, x, _float32(y))
                    cell = unsigned(y), unsigned(columns.start + offset)
                    claims[cell] = min(claims[cell], _claim(grid, distance2, index))


@inlined
def _mark_patch(claims: Array, patches: Array, start: int, found: Array) -> None:
    """Mark the UNSEEN cell of this number, and unclaimed cells that it leads to, as COURTYARD or OPEN.

    The search gives up at an OPEN cell, or when `found` is full, so a large patch is marked bit by bit.
    """
    width = claims.shape[1]
    found[0] = start
    patches.flat[start] = COURTYARD
    count = 1
    for index in range(len(found)):
        if index == count:
            return
        for step in (-1, -width, 1, width):
            cell = found[index] + step
            if patches.flat[cell] == OPEN or count == len(found):
                for each in found[:count]:
                    patches.flat[each] = OPEN
                return
            if patches.flat[cell] == UNSEEN and claims.flat[cell] == NO_CLAIM:
                patches.flat[cell] = COURTYARD
                found[count] = cell
                count += 1


@kernel
def _find_courtyards(grid: _Grid, patches: Array, found: Array) -> None:
    """Mark each cell of a small patch of unclaimed cells as COURTYARD.

    `patches` is OPEN along the rim and UNSEEN within. A small patch has fewer cells than `found`.
    """
    claims = grid.claims
    height, width = claims.shape
    for segment in grid.segments:
        # What a bridge spans is likely to be water.
        steps = int(abs(segment.dx) + abs(segment.dy)) + 1 if segment.is_corridor else 0
        for step in range(steps):
            x = round(segment.x + segment.dx * step / steps)
            y = round(segment.y + segment.dy * step / steps)
            if 0 <= x < width and 0 <= y < height and claims[y, x] == NO_CLAIM:
                patches[y, x] = OPEN
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            at = unsigned(y), unsigned(x)
            if claims[at] != NO_CLAIM or patches[at] != UNSEEN:
                continue
            if patches[unsigned(y - 1), unsigned(x)] == OPEN:  # Most cells are, and need no search.
                patches[at] = OPEN
            else:
                _mark_patch(claims, patches, y * width + x, found)


@kernel
def _claim_courtyards(grid: _Grid, cells: Array) -> None:
    """Give each of these cells, whose numbers rise, to the nearest of its neighbours' segments."""
    claims = grid.claims
    width = claims.shape[1]
    # One sweep spreads claims north and east, and the other south and west.
    for back in (-1, 1):
        for index in range(len(cells)) if back < 0 else range(len(cells) - 1, -1, -1):
            y, x = divmod(cells[index], width)
            least = math.inf
            for claim in (claims[y, x], claims[y, x + back], claims[y + back, x]):
                if claim == NO_CLAIM:
                    continue
                distance2 = _distance2(grid.segments[_claimant(grid, claim)], x, y)
                if distance2 < least:
                    least = distance2
                    claims[y, x] = CLAIM_AT_MARGIN | claim & grid.index_mask


@inlined
def _band_of(limits: Array, amount: float) -> int:
    band = 0
    for limit in limits:
        band += amount > limit
    return band


@kernel
def _fill_bands(grid: _Grid, limits: Array, bands: Array) -> None:
    """Write the band of each claimed cell. Then draw the corridors, and give them the cells they gain."""
    claims = grid.claims
    height, width = claims.shape
    for y in range(height):
        for x in range(width):
            if claims[y, x] != NO_CLAIM:
                segment = grid.segments[_claimant(grid, claims[y, x])]
                bands[y, x] = _band_of(limits, _amount_at(grid, segment, x, y))
    # A cell that another street runs through stays that street's.
    on_street = _claim(grid, MIN_CORRIDOR_CELLS**2, 0)
    for index, segment in enumerate(grid.segments):
        if not segment.is_corridor or segment.row == NONE:
            continue
        strokes = _strokes(segment)
        for stroke in range(strokes):
            columns = _cells_near(segment.x, segment.dx / strokes, stroke, grid.corridor, width)
            for y in _cells_near(segment.y, segment.dy / strokes, stroke, grid.corridor, height):
                for x in columns:
                    if claims[y, x] < on_street or _distance2(segment, x, y) > grid.corridor**2:
                        continue
                    band = _band_of(limits, _amount_at(grid, segment, x, y))
                    if band < bands[y, x]:
                        bands[y, x] = band
                        claims[y, x] = on_street + index


@kernel
def _place_crossings(grid: _Grid, limit: float, crossings: Crossings, shares: Array) -> None:
    """Write at what share of the way from its inner cell to its outer one each crossing lies."""
    width = grid.claims.shape[1]
    for index in range(len(shares)):
        y, x = divmod(crossings.inner[index], width)
        outer_y, outer_x = divmod(crossings.outer[index], width)
        claim = grid.claims[y, x]
        outer_claim = grid.claims[outer_y, outer_x]
        if claim == NO_CLAIM:  # This is the stop's own cell, far from any street.
            shares[index] = 0.0
            continue
        own = grid.segments[_claimant(grid, claim)]
        other = own if outer_claim == NO_CLAIM else grid.segments[_claimant(grid, outer_claim)]
        low = 0.0
        high = 1.0
        if outer_claim == NO_CLAIM or own.is_corridor:
            # The land ends between the two cells. If its end is in time, that is the crossing.
            reach = grid.corridor if own.is_corridor else grid.margin
            near = math.sqrt(_distance2(own, x, y))
            far = math.sqrt(_distance2(own, outer_x, outer_y))
            high = (reach - near) / (far - near) if near < reach < far else 0.5
            if _amount_at(grid, own, x + high * (outer_x - x), y + high * (outer_y - y)) <= limit:
                shares[index] = high
                continue
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            at_x = x + middle * (outer_x - x)
            at_y = y + middle * (outer_y - y)
            is_own = _distance2(own, at_x, at_y) <= _distance2(other, at_x, at_y)
            if _amount_at(grid, own if is_own else other, at_x, at_y) <= limit:
                low = middle
            else:
                high = middle
        shares[index] = (low + high) / 2
