"""The straight pieces between the points of a leg's shape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record, offsets
from router.core.geometry import great_circle_m
from router.graph.directed import is_against
from router.graph.streets import Streets
from router.route.result import Route
from router.search.graph import NONE


class Segments(NamedTuple):
    node_ids: list[Any]  # one for each point; an end between two nodes has the node beyond it
    distances_m: Array
    durations_s: Array  # the wait at a junction is spread over the edge before it


def points_around(streets: Streets, stop: Record) -> Array:
    """Return the two points between which a STOP lies, in its edge's direction."""
    edge = streets.edges[stop["edge"]]
    inner_cm = streets.points["along_cm"][edge["first_point"] + 1 : edge["last_point"]]
    around: Array = int(edge["first_point"]) + np.searchsorted(inner_cm, stop["along_cm"]) + np.arange(2)
    return around


def segments_of(legs: Sequence[Route]) -> Segments:
    """Return the segments of consecutive legs, end to end. They add up to the legs."""
    node_ids, distances_m, durations_s = zip(*map(_segments_of_leg, legs), strict=True)
    later_ids = [node_id for ids in node_ids[1:] for node_id in ids[1:]]
    return Segments(node_ids[0] + later_ids, np.concatenate(distances_m), np.concatenate(durations_s))


def _segments_of_leg(leg: Route) -> Segments:
    (line, points), pieces, streets = leg.trip.shape(), leg.trip.pieces, leg.trip.network.streets
    points = points.copy()
    for end in (0, -1):
        if points[end] == NONE:
            is_backward = len(pieces) > 0 and is_against(pieces["edge"][end])
            points[end] = points_around(streets, leg.trip.stops.records[end])[
                -1 - end if is_backward else end
            ]

    along_m = np.append(0, great_circle_m(*line[:-1].T, *line[1:].T).cumsum())
    along_m *= leg.distance_m / (along_m[-1] or 1)
    piece_ends_m, piece_ends_s = (
        offsets(pieces["to_cm"] - pieces["from_cm"]) / 100,
        offsets(pieces["duration_ms"]) / 1000,
    )
    along_s = np.interp(along_m, piece_ends_m, piece_ends_s)
    along_s[-1] = leg.duration_s
    return Segments(leg.trip.network.node_names(points), np.diff(along_m), np.diff(along_s))
