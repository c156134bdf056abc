"""Snapping: finding the street nearest to each stop.

The search is a best-first walk of the R-tree (Hjaltason and Samet, "Distance Browsing in Spatial Databases",
1999). It measures on a plane that touches the Earth at the stop.

A street is first chosen with no regard to obstacles, and the one walk to it is tested. Only if that walk is
forbidden, which is rare, is the choice made again with a test of every walk.
"""

import math
from collections.abc import Callable

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7, METRES_PER_E7, flat_distance_m, lon_scale
from router.graph.obstacles import NO_OBSTACLE, RAILWAY, has_barred_ways, is_between_tracks, obstacle_on_walk
from router.graph.sections import NO_ENTRANCE, OF_LARGE_PLACE
from router.graph.streets import (
    CLOSED,
    DRIVEWAY,
    FAN_OUT,
    FERRY,
    MOTORWAY,
    PUBLIC,
    TUNNEL,
    WELL_CONNECTED,
    StreetIndex,
    box_distance_m,
    contents_of,
    east_of,
    overlaps,
    window_around,
)
from router.jit.kernels import bind, helper, inlined, kernel, pasted, prefetch, signed, unsigned
from router.search import heap
from router.search.graph import NONE, UNREACHABLE
from router.storage.scratch import untouched

# The first six fields are inputs, and `snap_stops` fills in the position on the street. `edge` is NONE if no
# street is in reach, or `obstacle` bars the way to all that are. `direction` and `copy` may be set later.
STOP = np.dtype(
    [
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("name_key", "<u4"),  # of the street that an address names, or 0
        ("is_address", "<u2"),
        ("entrance", "<u2"),  # what the door is the entrance of, or NO_ENTRANCE
        # for an unmapped house that fell back to its street, a key of its number; else 0
        ("stand_in", "<u4"),
        ("edge", "<i4"),
        ("junction", "<i4"),  # NONE in mid-street
        ("along_cm", "<i4"),
        ("obstacle", "<i2"),  # the kind that leaves it with no street, or NO_OBSTACLE
        ("passed_over", "<i2"),  # 1 if a nearer street was skipped for being cut off from the main network
        ("direction", "<i4"),  # how it must be passed; unless this is EITHER, `junction` is NONE
        ("copy", "<i4"),  # if n > 0, it must be passed on the nth vertex of its directed edge
        ("off_road_cm", "<i4"),  # the part of the way between door and street that a trip counts
        ("off_road_ms", "<i8"),
        ("road_lat", "<f8"),
        ("road_lon", "<f8"),
        ("snap_m", "<f8"),
    ]
)
EITHER, ALONG, AGAINST = range(3)  # A stop's `direction`: any, along its edge's way, or against it.

FIRST_TRY_M = 25.0  # Try this small radius first. It suffices for most stops, and queues few boxes.
AT_JUNCTION_CM = 50  # A stop this near to an end of its edge is put on the junction.
WELL_CONNECTED_EXTRA_M = 150  # how much further it is worth going to reach the main network
# The same for a profile that cannot take every path. Its cut-off streets lie behind steps and the like.
PAST_BARRED_EXTRA_M = 20
# The same for a walker from a house beside a named street. That street is cut off where the map ends, and a
# longer line would lead through the neighbours' gardens.
PAST_NAMED_EXTRA_M = 50
PUBLIC_EXTRA_M = 300  # how much further it is worth going to reach a large place from a public road
DRIVEWAY_WITHIN_M = 25  # A driveway that is a house's nearest street, and this near, is its own.
AT_ENTRANCE_M = 2  # A street that is this near to an entrance leads to it.
OWN_STREET_EXTRA_M = 100  # how much further it is worth going to reach the street that an address names
NEXT_DOOR_M = 50  # Stops that are this near to each other may share a point on the road.
IN_TUNNEL_M = 15  # A point that is further than this from a tunnel's line is taken to be above ground.


def new_queue(index: StreetIndex) -> Array:
    """Return one thread's scratch: a queue for the streets' boxes, then a stack for the obstacles'."""
    return untouched((len(index.boxes) + heap.SPARE + len(index.obstacle_boxes),), np.int64)


@inlined
def project(index: StreetIndex, edge: int, stop: Record, east_scale: float, within_m: float) -> float:
    """Move the stop onto this edge if it is nearer than `within_m`. Return the smaller distance."""
    shape = index.edges[edge]
    return _project_part(
        index, edge, signed(shape.first_point), signed(shape.last_point), stop, east_scale, within_m
    )


@inlined
def _project_part(
    index: StreetIndex,
    edge: int,
    first_point: int,
    last_point: int,
    stop: Record,
    east_scale: float,
    within_m: float,
) -> float:
    """Do as `project`, with the part of the edge between two of its points."""
    lat_e7 = stop.lat * E7
    lon_e7 = stop.lon * E7
    least_square = (within_m / METRES_PER_E7) ** 2
    for point in range(unsigned(first_point), unsigned(last_point)):
        a = index.points[point]
        b = index.points[point + 1]
        east_e7 = east_of(float(b.lon_e7), float(a.lon_e7))
        # With the stop at the origin, the segment runs from (x, y) by (dx, dy).
        x = east_of(float(a.lon_e7), lon_e7) * east_scale
        y = a.lat_e7 - lat_e7
        dx = east_e7 * east_scale
        dy = float(b.lat_e7 - a.lat_e7)
        share = min(max(-(x * dx + y * dy) / (dx * dx + dy * dy + 1e-9), 0.0), 1.0)
        square = (x + share * dx) ** 2 + (y + share * dy) ** 2
        if square < least_square:
            least_square = square
            stop.edge = edge
            stop.along_cm = a.along_cm + int(share * (b.along_cm - a.along_cm) + 0.5)
            stop.road_lat = (a.lat_e7 + share * dy) / E7
            stop.road_lon = east_of(a.lon_e7 + share * east_e7, 0.0) / E7
            within_m = METRES_PER_E7 * math.sqrt(square)
            stop.snap_m = within_m
    return within_m


@helper
def _project_if_clear(
    index: StreetIndex, queue: Array, edge: int, stop: Record, east_scale: float, within_m: float
) -> float:
    """Do as `project`, with only those segments of the edge to which no obstacle forbids the walk."""
    for point in range(signed(index.edges[edge].first_point), signed(index.edges[edge].last_point)):
        before = (stop.edge, stop.along_cm, stop.road_lat, stop.road_lon, stop.snap_m)
        nearer_m = _project_part(index, edge, point, point + 1, stop, east_scale, within_m)
        if nearer_m < within_m and obstacle_on_walk(index, queue, stop) == NO_OBSTACLE:
            within_m = nearer_m
        else:
            stop.edge, stop.along_cm, stop.road_lat, stop.road_lon, stop.snap_m = before
    return within_m


@inlined
def _begin_walk(index: StreetIndex, queue: Array) -> int:
    """Queue the root box, and return the queue's size."""
    return heap.push(queue, 0, heap.entry(0, len(index.boxes) - 1))


@inlined
def _next_leaf(
    index: StreetIndex, queue: Array, size: int, stop: Record, east_scale: float, within_m: float
) -> tuple[int, int]:
    """Return the leaf that is next nearest (NONE if none is within reach), and the queue's size."""
    lat_e7 = stop.lat * E7
    lon_e7 = stop.lon * E7
    window = window_around(lat_e7, lon_e7, east_scale, within_m)
    # The queue's keys are distances in whole decimetres.
    while size > 0 and heap.key_of(queue[0]) <= 10 * within_m:
        number = heap.item_of(queue[0])
        size = heap.pop(queue, size)
        if index.boxes[number].is_leaf:
            return number, size
        for child in contents_of(index.boxes[number]):
            box = index.boxes[unsigned(child)]
            if not overlaps(box, window):
                continue
            distance_m = box_distance_m(box, lat_e7, lon_e7, east_scale)
            if distance_m < within_m:
                size = heap.push(queue, size, heap.entry(int(10 * distance_m), child))
                _prefetch_contents(index, box)
    return NONE, size


@inlined
def _prefetch_contents(index: StreetIndex, box: Record) -> None:
    for item in range(signed(box.first), signed(box.first) + FAN_OUT, 2):
        if box.is_leaf:
            prefetch(index.edges, item)
        else:
            prefetch(index.boxes, item)


@helper
def _move_to_nearest(
    index: StreetIndex,
    queue: Array,
    stop: Record,
    within_m: float,
    needed: int,
    unwanted: int,
    name_key: int,
    is_careful: bool,
) -> None:
    """Move the stop to the nearest fitting edge within reach. If there is none, leave it where it is.

    An edge fits if it has all the `needed` flags, no `unwanted` one, and this `name_key` unless that is 0. If
    `is_careful`, the walk to it must also be clear of obstacles.
    """
    east_scale = lon_scale(stop.lat)
    size = _begin_walk(index, queue)
    while True:
        leaf, size = _next_leaf(index, queue, size, stop, east_scale, within_m)
        if leaf == NONE:
            return
        for number in contents_of(index.boxes[leaf]):
            prefetch(index.points, index.edges[number].first_point)
            prefetch(index.points, index.edges[number].last_point)
        for number in contents_of(index.boxes[leaf]):
            edge = index.edges[number]
            if edge.flags & (needed | unwanted) != needed or (name_key != 0 and name_key != edge.name_key):
                continue
            if is_careful:
                within_m = _project_if_clear(index, queue, number, stop, east_scale, within_m)
            else:
                within_m = project(index, number, stop, east_scale, within_m)


@inlined
def are_pulled_together(a: Record, b: Record) -> bool:
    """Tell whether two stops share a point on the road only because one skipped its own, cut-off street."""
    return bool(a.passed_over or b.passed_over) and flat_distance_m(a.lat, a.lon, b.lat, b.lon) > NEXT_DOOR_M


@inlined
def _move_to_junction(index: StreetIndex, stop: Record) -> None:
    """Put the stop on a junction if it lies within AT_JUNCTION_CM of that end of its edge."""
    edge = index.edges[stop.edge]
    if min(stop.along_cm, edge.length_cm - stop.along_cm) <= AT_JUNCTION_CM:
        at_start = 2 * stop.along_cm <= edge.length_cm
        point = index.points[edge.first_point if at_start else edge.last_point]
        stop.junction = edge.start if at_start else edge.end
        stop.along_cm = point.along_cm
        stop.road_lat = point.lat_e7 / E7
        stop.road_lon = point.lon_e7 / E7


@inlined
def _has_own_approach(index: StreetIndex, stop: Record) -> bool:
    """Tell whether an address's nearest street is its driveway, or a path to its door."""
    if stop.entrance != NO_ENTRANCE and stop.snap_m <= AT_ENTRANCE_M:
        return True
    return bool(index.edges[stop.edge].flags & DRIVEWAY and stop.snap_m <= DRIVEWAY_WITHIN_M)


@inlined
def _main_network_extra_m(index: StreetIndex, stop: Record, is_on_foot: bool) -> int:
    """Return how much further than to its own, cut-off street a stop may go to reach the main network."""
    if has_barred_ways(index):
        return PAST_BARRED_EXTRA_M
    if is_on_foot and stop.name_key != 0 and index.edges[stop.edge].name_key != 0:
        return PAST_NAMED_EXTRA_M
    return WELL_CONNECTED_EXTRA_M


@helper
def _choose_street(
    index: StreetIndex, queue: Array, stop: Record, max_snap_m: float, is_on_foot: bool, is_careful: bool
) -> None:
    """Move the stop to the nearest street, or to a better one that is not much further, or to NONE."""
    stop.edge = NONE
    stop.passed_over = 0
    unwanted = CLOSED | FERRY | (MOTORWAY | TUNNEL if stop.is_address else 0)
    _move_to_nearest(index, queue, stop, min(max_snap_m, FIRST_TRY_M), 0, unwanted, 0, is_careful)
    if stop.edge == NONE:
        _move_to_nearest(index, queue, stop, max_snap_m, 0, unwanted, 0, is_careful)
    if stop.edge == NONE:
        return
    if index.edges[stop.edge].flags & TUNNEL and stop.snap_m > IN_TUNNEL_M:
        unwanted |= TUNNEL  # nobody walks to a tunnel from the ground above it
        _move_to_nearest(index, queue, stop, max_snap_m, 0, unwanted, 0, is_careful)
    if not index.edges[stop.edge].flags & WELL_CONNECTED:
        reach_m = min(stop.snap_m + _main_network_extra_m(index, stop, is_on_foot), max_snap_m)
        _move_to_nearest(index, queue, stop, reach_m, WELL_CONNECTED, unwanted, 0, is_careful)
        stop.passed_over = index.edges[stop.edge].flags & WELL_CONNECTED != 0
    edge = index.edges[stop.edge]
    if stop.entrance == OF_LARGE_PLACE:
        if edge.flags & WELL_CONNECTED and not edge.flags & PUBLIC:
            reach_m = min(stop.snap_m + PUBLIC_EXTRA_M, max_snap_m)
            _move_to_nearest(index, queue, stop, reach_m, PUBLIC, unwanted, 0, is_careful)
    elif stop.name_key != 0 and stop.name_key != edge.name_key and not _has_own_approach(index, stop):
        reach_m = min(stop.snap_m + OWN_STREET_EXTRA_M, max_snap_m)
        needed = edge.flags & WELL_CONNECTED
        _move_to_nearest(index, queue, stop, reach_m, needed, unwanted, signed(stop.name_key), is_careful)


@pasted
def _avoid_obstacles(
    index: StreetIndex, queue: Array, stop: Record, max_snap_m: float, is_on_foot: bool
) -> None:
    """If a placed stop's walk is forbidden, choose among the streets to which it is not."""
    obstacle = obstacle_on_walk(index, queue, stop)
    if obstacle == NO_OBSTACLE:
        return
    # A platform has a bridge or a subway, even where the profile's map does not. What has an address may be a
    # house between two lines, so a clear walk is sought for it first.
    is_on_platform = obstacle == RAILWAY and is_between_tracks(index, queue, stop)
    if is_on_platform and stop.name_key == 0:
        return
    _choose_street(index, queue, stop, max_snap_m, is_on_foot, True)
    if stop.edge == NONE and is_on_platform:
        _choose_street(index, queue, stop, max_snap_m, is_on_foot, False)
    if stop.edge == NONE:
        stop.obstacle = obstacle


@kernel
def snap_stops(
    index: StreetIndex, queue: Array, stops: Array, max_snap_m: float, free_m: float, ms_per_m: float
) -> float:
    """Place each stop. Return the greatest distance from one to its street, or infinity if one has none.

    The way from door to street counts only beyond its first `free_m`, which is 0 on foot, and takes
    `ms_per_m`. If `free_m` is infinite, nobody goes that way, so obstacles do not matter.
    """
    is_on_foot = free_m == 0
    furthest_m = 0.0
    for stop in stops:
        stop.junction = NONE
        stop.obstacle = NO_OBSTACLE
        _choose_street(index, queue, stop, max_snap_m, is_on_foot, False)
        if stop.edge != NONE and free_m < math.inf:
            _avoid_obstacles(index, queue, stop, max_snap_m, is_on_foot)
        if stop.edge == NONE:
            furthest_m = math.inf
            continue
        _move_to_junction(index, stop)
        stop.off_road_cm = int(min(100 * max(stop.snap_m - free_m, 0.0) + 0.5, UNREACHABLE))
        stop.off_road_ms = int(stop.off_road_cm * ms_per_m / 100 + 0.5)
        furthest_m = max(furthest_m, stop.snap_m)
    return furthest_m


def bind_snap(index: StreetIndex) -> Callable[[Array, float, float, float], float]:
    """Return `snap_stops` for one thread, bound to this index and to a queue of its own."""
    return bind(snap_stops, index, new_queue(index), like=(STOP, 0.0, 0.0, 0.0))


@kernel
def snap_to_main_network(index: StreetIndex, queue: Array, stops: Array, within_m: float) -> None:
    """Move each stop to the nearest street of a main network, however many others are nearer."""
    for stop in stops:
        stop.edge = NONE
        stop.junction = NONE
        _move_to_nearest(
            index, queue, stop, within_m, WELL_CONNECTED, CLOSED | FERRY | MOTORWAY | TUNNEL, 0, False
        )


@kernel
def nearest_edges(index: StreetIndex, queue: Array, stops: Array, within_m: float) -> int:
    """Place a point on each of its nearest edges, nearest first, and return how many were found.

    Every record of `stops` must hold the point. The last is used as scratch, and the others get the results.
    """
    trial = stops[len(stops) - 1]
    count = 0
    wanted = len(stops) - 1
    east_scale = lon_scale(trial.lat)
    size = _begin_walk(index, queue)
    while True:
        leaf, size = _next_leaf(index, queue, size, trial, east_scale, within_m)
        if leaf == NONE:
            return count
        for edge in contents_of(index.boxes[leaf]):
            trial.edge = NONE
            trial.junction = NONE
            if not index.edges[edge].flags & (CLOSED | FERRY):
                project(index, edge, trial, east_scale, within_m)
            if trial.edge != NONE:
                _move_to_junction(index, trial)
                count = min(count + 1, wanted)
                _insert(stops, count - 1, trial)
                within_m = stops[wanted - 1].snap_m if count == wanted else within_m


@inlined
def _insert(stops: Array, last: int, stop: Record) -> None:
    """Insert a stop among stops[:last], which are sorted by distance. This overwrites stops[last]."""
    position = last
    while position > 0 and stops[position - 1].snap_m > stop.snap_m:
        stops[position] = stops[position - 1]
        position -= 1
    stops[position] = stop
