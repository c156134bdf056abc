"""The full shape of a route, from its legs."""

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7
from router.core.kernel import helper, inlined, kernel, prefetch, signed, unsigned
from router.graph.directed import edge_of, is_against
from router.search.graph import NONE

USUAL_POINTS_PER_EDGE = 6
BLOCK = 8  # Points are listed so many at a time, so that most edges need no loop whose end must be guessed.


def trace(edges: Array, points: Array, stops: Array, legs: Array, directed: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of a route, and the point that each is (NONE for a stop between points)."""
    count = -(len(stops) + 1 + BLOCK + USUAL_POINTS_PER_EDGE * len(directed))
    while count < 0:
        coordinates, passed = np.empty((-count, 2)), np.empty(-count, np.int64)
        count = trace_into(edges, points, stops, legs, coordinates, passed, directed)
    return coordinates[:count], passed[:count]


@kernel
def trace_into(
    edges: Array, points: Array, stops: Array, legs: Array, coordinates: Array, passed: Array, directed: Array
) -> int:
    """Write what `trace` returns, and return its length or, if it may not fit, minus the room needed."""
    room = len(stops) + 1 + BLOCK
    for leg in legs:
        for edge in directed[leg.first_edge : leg.first_edge + leg.edge_count]:
            record = edges[edge_of(edge)]
            room += signed(record.last_point) + 1 - record.first_point
            prefetch(points, record.first_point)
            prefetch(points, record.last_point)
    if room > len(passed):
        return -room
    count = _put_stop(stops[0], coordinates, passed, 0)
    for index, leg in enumerate(legs):
        count, ends_on_point = _put_leg(edges, points, leg, directed[leg.first_edge :], passed, count)
        if not ends_on_point and leg.length_cm > leg.off_road_cm:
            count = _put_stop(stops[index + 1], coordinates, passed, count)
    if count == 1:  # even a line of no length has two ends
        count = _put_stop(stops[0], coordinates, passed, count)
    for row in range(count):
        if passed[row] != NONE:
            point = points[unsigned(passed[row])]
            coordinates[row, 0], coordinates[row, 1] = point.lat_e7 / E7, point.lon_e7 / E7
    return count


@inlined
def _put_stop(stop: Record, coordinates: Array, passed: Array, count: int) -> int:
    coordinates[count, 0], coordinates[count, 1], passed[count] = stop.road_lat, stop.road_lon, NONE
    return count + 1


@helper
def _put_leg(
    edges: Array, points: Array, leg: Record, directed: Array, passed: Array, count: int
) -> tuple[int, bool]:
    """Append the points that a leg passes. Return the new count, and whether the leg ends on one."""
    ends_on_point = False
    for index in range(leg.edge_count):
        edge, is_backward = edges[edge_of(directed[index])], is_against(directed[index])
        left = signed(edge.last_point) - edge.first_point  # how many points follow `at`
        at, step = edge.first_point + left * is_backward, 1 - 2 * is_backward
        origin_cm = edge.length_cm * is_backward  # a point lies abs(along_cm - origin_cm) along the way
        from_cm = leg.start_cm if index == 0 else 0
        while left > 0 and abs(points[at].along_cm - origin_cm) < from_cm:
            at, left = at + step, left - 1
        if abs(points[at].along_cm - origin_cm) == from_cm:
            count -= 1  # the row written last is this very point
        if index == leg.edge_count - 1:
            while left >= 0 and abs(points[at + step * left].along_cm - origin_cm) > leg.end_cm:
                left -= 1
            ends_on_point = left >= 0 and abs(points[at + step * left].along_cm - origin_cm) == leg.end_cm
        for start in range(0, left + 1, BLOCK):
            for offset in range(BLOCK):
                passed[unsigned(count + start + offset)] = at + step * (start + offset)
        count += left + 1
    return count, ends_on_point
