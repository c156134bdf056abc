"""Segments: the straight lines between the points of a leg's shape. OSRM's annotations describe each."""

from bisect import bisect_left

import numpy as np

from router.core.arrays import Array
from router.engine.trip import Trip
from router.graph.streets import Streets, edge_of, is_against, reverse
from router.jit.kernels import kernel
from router.search.graph import NONE


def points_around(streets: Streets, edge: int, along_cm: int) -> slice:
    """Return the two points between which a place on an edge lies, in the edge's direction."""
    first = streets.edges["first_point"].item(edge)
    inner_cm = streets.points["along_cm"][first + 1 : streets.edges["last_point"].item(edge)]
    before = first + bisect_left(inner_cm, along_cm)
    return slice(before, before + 2)


def segment_points(leg: Trip, passed: Array) -> Array:
    """Return the points of a leg's shape. An end that lies between two points becomes the outer one."""
    points = passed.copy()
    for end in (0, -1):
        if points[end] == NONE:
            is_backward = len(leg.pieces) > 0 and is_against(leg.pieces["edge"][end])
            stops = leg.stops.records
            around = points_around(leg.network.streets, stops["edge"].item(end), stops["along_cm"].item(end))
            points[end] = (around.start, around.stop - 1)[-1 - end if is_backward else end]
    return points


def segment_measures(leg: Trip, passed: Array) -> tuple[Array, Array]:
    """Return each segment's metres and seconds. The wait at a junction is spread over the edge before it."""
    streets = leg.network.streets
    distances_m = np.zeros(len(passed) - 1)
    durations_s = np.zeros(len(passed) - 1)
    if len(leg.pieces):
        shape = passed, leg.piece_rows(passed), *_untravelled_segments(leg)
        _measure_segments(streets.edges, streets.points, leg.pieces, *shape, distances_m, durations_s)
    else:
        durations_s[:1] = (leg.legs["duration_ms"] - leg.legs["off_road_ms"]) / 1000
    return distances_m, durations_s


@kernel
def _measure_segments(
    edges: Array,
    points: Array,
    pieces: Array,
    passed: Array,
    piece_rows: Array,
    untravelled_before: int,
    untravelled_after: int,
    distances_m: Array,
    durations_s: Array,
) -> None:
    for index, piece in enumerate(pieces):
        origin_cm = edges[edge_of(piece.edge)].length_cm * is_against(piece.edge)
        ms_per_cm = piece.duration_ms / (piece.to_cm - piece.from_cm)
        from_cm = piece.from_cm
        end_row = min(piece_rows[index + 1], len(distances_m) - untravelled_after)
        for row in range(max(piece_rows[index], untravelled_before), end_row):
            to_cm = piece.to_cm if row + 1 == end_row else abs(points[passed[row + 1]].along_cm - origin_cm)
            distances_m[row] = (to_cm - from_cm) / 100
            durations_s[row] = (to_cm - from_cm) * ms_per_cm / 1000
            from_cm = to_cm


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
