"""The full shape of a route, from its legs."""

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7
from router.core.kernel import kernel
from router.graph.streets import Streets
from router.search.graph import NONE


def trace(streets: Streets, stops: Array, legs: Array, directed: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of a route, and the point that each is (NONE for a stop between points)."""
    room = _most_points(streets.edges, directed) + len(stops) + 1
    coordinates, points = np.empty((room, 2)), np.empty(room, np.int64)
    count = _trace(streets.edges, streets.points, stops, legs, directed, coordinates, points)
    return coordinates[:count], points[:count]


@kernel
def _most_points(edges: Array, directed: Array) -> int:
    count = 0
    for edge in directed:
        count += edges[edge >> 1].last_point + 1 - edges[edge >> 1].first_point
    return count


@kernel
def _trace(
    edges: Array, points: Array, stops: Array, legs: Array, directed: Array, coordinates: Array, passed: Array
) -> int:
    coordinates[0, 0], coordinates[0, 1], passed[0] = stops[0].road_lat, stops[0].road_lon, NONE
    count = 1
    for leg_index in range(len(legs)):
        leg, ends_on_point = legs[leg_index], False
        for index in range(leg.edge_count):
            edge, backward = (
                edges[directed[leg.first_edge + index] >> 1],
                directed[leg.first_edge + index] & 1,
            )
            from_cm = leg.start_cm if index == 0 else 0
            to_cm = leg.end_cm if index == leg.edge_count - 1 else edge.length_cm
            seen_start = False
            for step in range(edge.last_point + 1 - edge.first_point):
                at = edge.last_point - step if backward else edge.first_point + step
                offset_cm = edge.length_cm - points[at].along_cm if backward else points[at].along_cm + 0
                if from_cm <= offset_cm <= to_cm:
                    if offset_cm == from_cm and not seen_start:  # the row written last is this very point
                        count, seen_start = count - 1, True
                    coordinates[count, 0], coordinates[count, 1] = (
                        points[at].lat_e7 / E7,
                        points[at].lon_e7 / E7,
                    )
                    passed[count] = at
                    count += 1
                    ends_on_point = offset_cm == to_cm and index == leg.edge_count - 1
        if not ends_on_point and leg.length_cm > 0:
            coordinates[count, 0], coordinates[count, 1] = (
                stops[leg_index + 1].road_lat,
                stops[leg_index + 1].road_lon,
            )
            passed[count] = NONE
            count += 1
    if count == 1:  # even a line of no length has two ends
        coordinates[1, 0], coordinates[1, 1], passed[1], count = coordinates[0, 0], coordinates[0, 1], NONE, 2
    return count
