"""Silent coordinates, which shape a route but at which it does not arrive."""

import numpy as np

from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.streets import reverse
from router.search.graph import NONE


def runs_through(legs: list[Trip]) -> list[Trip]:
    """Join consecutive legs, so that a turn or a roundabout at a silent coordinate is told like any other.

    One leg cannot turn round in mid-street, so a new run begins there.
    """
    runs: list[list[Trip]] = [[]]
    standing: list[Trip] = []  # legs of no length. One may take the time to turn round, so it joins the next
    last_edge = NONE
    for leg in legs:
        if not (edges := leg.pieces["edge"].tolist()):
            standing.append(leg)
            continue
        if reverse(edges[0]) == last_edge:
            runs.append([])
        runs[-1] += [*standing, leg]
        standing = []
        last_edge = edges[-1]
    runs[-1] += standing
    return list(map(_as_one_leg, runs))


def _as_one_leg(legs: list[Trip]) -> Trip:
    if len(legs) == 1 or not len(pieces := np.concatenate([leg.pieces for leg in legs])):
        return legs[-1]
    first = legs[0]
    last = legs[-1]
    totals = np.concatenate([leg.legs for leg in legs])
    # A piece that begins in mid-street carries on along the edge of the piece before it.
    starts = np.flatnonzero(np.append(True, pieces["from_cm"][1:] == 0))
    ends = Stops(first.network, np.concatenate((first.stops.records[:1], last.stops.records[1:])))
    whole = {
        "cost": totals["cost"].sum(),
        "turns_round": totals["turns_round"][0],
        "start_cm": pieces["from_cm"][0],
        "end_cm": pieces["to_cm"][-1],
    }
    edges = pieces["edge"][starts].astype(first.edges.dtype)
    trip = Trip.along(first.network, ends, edges, first.algorithm, **whole)
    # The legs' own times hold what the edges do not: turns at stops, and the traffic of the hour.
    pieces["duration_ms"][0] += totals["duration_ms"].sum() - pieces["duration_ms"].sum()
    trip.pieces["duration_ms"] = np.add.reduceat(pieces["duration_ms"], starts)
    trip.legs["duration_ms"] = totals["duration_ms"].sum()
    return trip
