"""What the straight walk between a door and its street may not cross or stand in for.

Obstacles are lines, cut into pieces of a few points. Each piece is a leaf of an R-tree like that of the
streets, and the leaf's `rank` is its kind. Most walks are short and end on an edge that is IN_THE_CLEAR,
and need no look at the tree.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7, METRES_PER_E7, lon_scale
from router.graph.streets import BOX, StreetIndex, contents_of, east_of, overlaps, read_boxes, window_around
from router.jit.kernels import helper, inlined, signed, unsigned
from router.storage.store import Reader

# Files hold these numbers. The first two kinds are ways that a walker can take and the map's profile cannot.
# They come first, so that the root's `rank`, which is the least of all, tells whether the map has any.
STEPS, BARRED_WAY, RAILWAY, RIVER, MOTORWAY = range(5)
NO_OBSTACLE = -1
OBSTACLE_POINT = np.dtype([("lat_e7", "<i4"), ("lon_e7", "<i4")])

TOLERANCE_M = 0.4  # how far a stored line may lie from the mapped one
# An end of a walk that is this near to a line is on it, and crosses nothing. The street may be the motorway
# itself, and the point of a station is often a node of its track.
ON_LINE_M = 0.5
PLATFORM_M = 25.0  # the widest space between the tracks of one station
# A door that is this much nearer to a barred way than to a street is reached by the barred way.
BARRED_EXTRA_M = 20.0
STEPS_HALF_WIDTH_M = 1.5
PAVEMENT_M = 3.0  # Steps that leave the street beside a walk's end are no part of the walk.

IN_THE_CLEAR = 67108864  # an edge flag: no obstacle lies within CLEARANCE_M
SHORT_WALK_M = 50.0
# The furthest from a street that an obstacle can lie, and still forbid a short walk to it.
CLEARANCE_M = 2 * SHORT_WALK_M - BARRED_EXTRA_M


class Obstacles(NamedTuple):
    """A leaf of `boxes` holds the line points[first : first + count]."""

    boxes: Array
    points: Array  # OBSTACLE_POINT records

    def arrays(self) -> dict[str, Array]:
        return self._asdict() if len(self.boxes) else {}

    @classmethod
    def read(cls, file: Reader) -> "Obstacles":
        points = file.array("points", OBSTACLE_POINT)
        boxes = read_boxes(file, len(points))
        file.require(not file.needs_check or (boxes["rank"] <= MOTORWAY).all(), "boxes")
        return cls(boxes, points)


NO_OBSTACLES = Obstacles(np.empty(0, BOX), np.empty(0, OBSTACLE_POINT))


@inlined
def has_barred_ways(index: StreetIndex) -> bool:
    boxes = index.obstacle_boxes
    return len(boxes) > 0 and bool(boxes[len(boxes) - 1].rank <= BARRED_WAY)


@helper
def obstacle_on_walk(index: StreetIndex, scratch: Array, stop: Record) -> int:
    """Return the kind of an obstacle that forbids a placed STOP's walk, or NO_OBSTACLE.

    The end of `scratch` is overwritten: one cell for each of the obstacles' boxes.
    """
    if stop.snap_m <= SHORT_WALK_M and index.edges[stop.edge].flags & IN_THE_CLEAR:
        return NO_OBSTACLE
    return _obstacle_towards(index, scratch, stop, 1.0)


@helper
def is_between_tracks(index: StreetIndex, scratch: Array, stop: Record) -> bool:
    """Tell whether a STOP whose walk crosses a railway has another close behind it, as on a platform."""
    return _obstacle_towards(index, scratch, stop, -PLATFORM_M / stop.snap_m) == RAILWAY


@helper
def _obstacle_towards(index: StreetIndex, scratch: Array, stop: Record, share: float) -> int:
    """Return the kind of an obstacle on this share of the walk. A negative share leads the other way."""
    boxes = index.obstacle_boxes
    walk_m = abs(share) * stop.snap_m
    if len(boxes) == 0 or walk_m <= 2 * ON_LINE_M:
        return NO_OBSTACLE
    east_scale = lon_scale(stop.lat)
    window = window_around(stop.lat * E7, stop.lon * E7, east_scale, walk_m)
    # An address says which street its door faces, so a barred way behind the house does not matter.
    is_own_street = stop.name_key != 0 and stop.name_key == index.edges[stop.edge].name_key
    road = share * _from_door(stop, stop.road_lat * E7, stop.road_lon * E7, east_scale)
    stack = scratch[len(scratch) - len(boxes) :]
    stack[0] = len(boxes) - 1
    size = 1
    while size > 0:
        size -= 1
        box = boxes[stack[size]]
        if not box.is_leaf:
            # Each child is written, and counted only if it is near. A branch would often be mispredicted.
            for child in contents_of(box):
                stack[unsigned(size)] = child
                size += overlaps(boxes[unsigned(child)], window)
            continue
        for point in range(signed(box.first) + 1, signed(box.first) + box.count):
            a = index.obstacle_points[point - 1]
            b = index.obstacle_points[point]
            start = _from_door(stop, a.lat_e7, a.lon_e7, east_scale)
            end = _from_door(stop, b.lat_e7, b.lon_e7, east_scale)
            if _forbids(box.rank, start, end, road, is_own_street):
                return signed(box.rank)
    return NO_OBSTACLE


# Below, a point is a complex number: metres east of the door, plus 1j times metres north of it.


@inlined
def _from_door(stop: Record, lat_e7: float, lon_e7: float, east_scale: float) -> complex:
    east_e7 = east_of(float(lon_e7), stop.lon * E7) * east_scale
    return complex(east_e7 * METRES_PER_E7, (lat_e7 - stop.lat * E7) * METRES_PER_E7)


@inlined
def _forbids(kind: int, start: complex, end: complex, road: complex, is_own_street: bool) -> bool:
    """Tell whether one segment of an obstacle forbids the walk from the door to `road`."""
    walk_m = math.sqrt(_dot(road, road))
    margin = road * (ON_LINE_M / walk_m)
    if kind != BARRED_WAY and _cross_each_other(start, end, margin, road - margin):
        return True
    if kind > BARRED_WAY:
        return False
    door_m = _distance_m(0j, start, end)
    if not is_own_street and door_m + BARRED_EXTRA_M < walk_m:
        return True
    if kind != STEPS or walk_m <= PAVEMENT_M:
        return False
    pavement = road * (1 - PAVEMENT_M / walk_m)
    beside_m = min(_distance_m(start, 0j, pavement), _distance_m(end, 0j, pavement))
    return min(door_m, beside_m, _distance_m(pavement, start, end)) < STEPS_HALF_WIDTH_M


@inlined
def _dot(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inlined
def _is_left(point: complex, start: complex, end: complex) -> bool:
    return _dot(point - start, 1j * (end - start)) > 0


@inlined
def _cross_each_other(a: complex, b: complex, c: complex, d: complex) -> bool:
    """Tell whether the segment from a to b crosses that from c to d."""
    return _is_left(a, c, d) != _is_left(b, c, d) and _is_left(c, a, b) != _is_left(d, a, b)


@inlined
def _distance_m(point: complex, start: complex, end: complex) -> float:
    """Return the distance from a point to a segment."""
    step = end - start
    share = min(max(_dot(point - start, step) / (_dot(step, step) + 1e-9), 0.0), 1.0)
    gap = start + share * step - point
    return math.sqrt(_dot(gap, gap))
