"""Directions past silent coordinates, which shape a route but at which it does not arrive."""

from dataclasses import replace

import numpy as np

from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.directed import reverse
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
        if edges := leg.trip.pieces["edge"].tolist():
            if reverse(edges[0]) == last_edge:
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
    if len(legs) == 1 or not len(pieces := np.concatenate([leg.trip.pieces for leg in legs])):
        return legs[-1]
    first, last = legs[0].trip, legs[-1].trip
    # A piece that begins in mid-street carries on along the edge of the piece before it.
    edges = pieces["edge"][np.append(True, pieces["from_cm"][1:] == 0)].astype(first.edges.dtype)
    ends = Stops(first.network, np.concatenate((first.stops.records[:1], last.stops.records[1:])))
    whole = {
        "cost": sum(leg.cost for leg in legs),
        "start_cm": pieces["from_cm"][0],
        "end_cm": pieces["to_cm"][-1],
    }
    trip = Trip.along(first.network, ends, edges, first.algorithm, **whole)
    trip.legs["duration_ms"] = pieces["duration_ms"].sum()  # with the time of a turn at the first stop
    return Route(trip)
