"""Segments: the straight lines between the points of a leg's shape. OSRM's annotations describe each."""

import numpy as np

from router.core.arrays import Array, Record
from router.engine.trip import Trip
from router.graph.streets import Streets, edge_of, is_against, reverse
from router.search.graph import NONE


def points_around(streets: Streets, stop: Record) -> Array:
    """Return the two points between which a STOP lies, in its edge's direction."""
    edge = streets.edges[stop["edge"]]
    inner_cm = streets.points["along_cm"][edge["first_point"] + 1 : edge["last_point"]]
    around: Array = int(edge["first_point"]) + np.searchsorted(inner_cm, stop["along_cm"]) + np.arange(2)
    return around


def segment_points(leg: Trip, passed: Array) -> Array:
    """Return the points of a leg's shape. An end that lies between two points becomes the outer one."""
    points = passed.copy()
    for end in (0, -1):
        if points[end] == NONE:
            is_backward = len(leg.pieces) > 0 and is_against(leg.pieces["edge"][end])
            around = points_around(leg.network.streets, leg.stops.records[end])
            points[end] = around[-1 - end if is_backward else end]
    return points


def segment_measures(leg: Trip, passed: Array) -> tuple[Array, Array]:
    """Return each segment's metres and seconds. The wait at a junction is spread over the edge before it."""
    streets = leg.network.streets
    pieces = leg.pieces
    if not len(pieces):
        distances_m, durations_s = np.zeros((2, len(passed) - 1))
        durations_s[:1] = (leg.legs["duration_ms"] - leg.legs["off_road_ms"]) / 1000
        return distances_m, durations_s
    rows = leg.piece_rows(passed)
    counts = rows[1:] - rows[:-1]
    origins_cm = streets.edges["length_cm"][edge_of(pieces["edge"])] * is_against(pieces["edge"])
    from_cm = np.abs(streets.points["along_cm"][passed[:-1]] - origins_cm.repeat(counts))
    before, after = _untravelled_segments(leg)
    from_cm[: before + 1] = pieces["from_cm"][0]
    from_cm[len(from_cm) - after :] = pieces["to_cm"][-1]
    to_cm = np.append(from_cm[1:], 0)
    to_cm[rows[1:] - 1] = pieces["to_cm"]
    ms_per_cm = pieces["duration_ms"] / (pieces["to_cm"] - pieces["from_cm"])
    return (to_cm - from_cm) / 100, (to_cm - from_cm) * ms_per_cm.repeat(counts) / 1000


def _untravelled_segments(leg: Trip) -> tuple[int, int]:
    """Return how many segments lie before a leg's first piece, and after its last.

    A leg may begin or end with an edge that it only touches. Its shape then has that edge's repeated points.
    """
    if len(leg.edges) == len(leg.pieces):
        return 0, 0
    streets = leg.network.streets
    first = int(leg.edges[0])
    last = int(leg.edges[-1])
    touches_first = leg.legs["start_cm"][0] == streets.edges["length_cm"][edge_of(first)]
    return (
        _repeats_at_start(streets, reverse(first)) if touches_first else 0,
        _repeats_at_start(streets, last) if leg.legs["end_cm"][0] == 0 else 0,
    )


def _repeats_at_start(streets: Streets, directed: int) -> int:
    """Return how many of a directed edge's inner points lie exactly at its start."""
    edge = streets.edges[edge_of(directed)]
    inner_cm = streets.points["along_cm"][edge["first_point"] + 1 : edge["last_point"]]
    return int(np.count_nonzero(inner_cm == edge["length_cm"] * is_against(directed)))
