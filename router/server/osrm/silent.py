"""Directions past silent coordinates, which shape a route but at which it does not arrive."""

from dataclasses import replace

import numpy as np

from router.engine.trip import Trip
from router.route.directions.steps import Step
from router.route.result import Route
from router.search.graph import NONE


def steps_through(legs: list[Route]) -> list[Step]:
    """Return the steps of consecutive legs, with one departure and one arrival.

    The legs are joined first, so that a turn or a roundabout at a silent coordinate is told like any other.
    """
    runs: list[list[Route]] = [[]]  # one leg cannot turn round in mid-street, so a new run begins there
    last_edge = NONE
    for leg in legs:
        if edges := leg._pieces["edge"].tolist():
            if edges[0] ^ 1 == last_edge:
                runs.append([])
            last_edge = edges[-1]
        runs[-1].append(leg)
    steps = list(_as_one_leg(runs[0]).steps)
    for run in runs[1:]:
        arrival, (departure, *later) = steps.pop(), _as_one_leg(run).steps
        turn = replace(departure, type="continue", modifier="uturn", bearing_before=arrival.bearing_before)
        steps += [turn, *later]
    return steps


def _as_one_leg(legs: list[Route]) -> Route:
    if len(legs) == 1 or not len(pieces := np.concatenate([leg._pieces for leg in legs])):
        return legs[-1]
    first, last = legs[0]._trip, legs[-1]._trip
    # A piece that begins in mid-street carries on along the edge of the piece before it.
    edges = pieces["edge"][np.append(True, pieces["from_cm"][1:] == 0)].astype(first.edges.dtype)
    whole = first.legs.copy()
    for total in ("cost", "duration_ms", "length_cm"):
        whole[total] = sum(int(leg._trip.legs[total][0]) for leg in legs)
    whole["first_edge"], whole["edge_count"] = 0, len(edges)
    whole["start_cm"], whole["end_cm"] = pieces["from_cm"][0], pieces["to_cm"][-1]
    ends = np.concatenate((first.stops[:1], last.stops[1:]))
    return Route(Trip(first.network, ends, whole, edges), [None, None], legs[0].algorithm)
