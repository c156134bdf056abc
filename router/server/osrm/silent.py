"""Silent coordinates, which shape a route but at which it does not arrive."""

import numpy as np

from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.directed import reverse
from router.search.graph import NONE


def runs_through(legs: list[Trip]) -> list[Trip]:
    """Join consecutive legs, so that a turn or a roundabout at a silent coordinate is told like any other.

    One leg cannot turn round in mid-street, so a new run begins there.
    """
    runs: list[list[Trip]] = [[]]
    last_edge = NONE
    for leg in legs:
        if edges := leg.pieces["edge"].tolist():
            if reverse(edges[0]) == last_edge:
                runs.append([])
            last_edge = edges[-1]
        runs[-1].append(leg)
    return list(map(_as_one_leg, runs))


def _as_one_leg(legs: list[Trip]) -> Trip:
    if len(legs) == 1 or not len(pieces := np.concatenate([leg.pieces for leg in legs])):
        return legs[-1]
    first, last = legs[0], legs[-1]
    # A piece that begins in mid-street carries on along the edge of the piece before it.
    edges = pieces["edge"][np.append(True, pieces["from_cm"][1:] == 0)].astype(first.edges.dtype)
    ends = Stops(first.network, np.concatenate((first.stops.records[:1], last.stops.records[1:])))
    whole = {
        "cost": sum(leg.legs["cost"][0] for leg in legs),
        "start_cm": pieces["from_cm"][0],
        "end_cm": pieces["to_cm"][-1],
    }
    trip = Trip.along(first.network, ends, edges, first.algorithm, **whole)
    trip.legs["duration_ms"] = pieces["duration_ms"].sum()  # with the time of a turn at the first stop
    return trip
