"""Finding the route through many stops in their best order."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.core.threads import thread_count
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.snapping import EITHER
from router.engine.stops import Stops, no_route
from router.engine.via_stops import allow_unknown_houses
from router.features.tours.result import Tour
from router.features.tours.tsp import best_order
from router.tables.arguments import Given, given_stops

MAX_TOUR_STOPS = 1000


def find_tour(
    engine: Engine, stops: Any, round_trip: bool, keep_last: bool, snap: SnapOptions, threads: int
) -> Tour:
    given = given_stops(stops)
    count = len(given.values)
    if not 2 <= count <= MAX_TOUR_STOPS:
        advice = "Add a stop." if count < 2 else "Split them into several tours."
        raise InputError(f"A tour takes from 2 to {MAX_TOUR_STOPS:,} stops, not {count:,}. {advice}")
    placed = engine.placer.each(given.values, snap, threads)
    if placed.problems:
        raise _blamed(placed.problems, count, given)
    last = count - 1 if keep_last and not round_trip else None
    return tour_through(engine, placed, round_trip, 0, last, snap.kerb, given, threads)


def tour_through(
    engine: Engine,
    placed: Stops,
    round_trip: bool,
    first: int | None,
    last: int | None,
    leaves_either_way: bool = False,
    given: Given | None = None,
    threads: int | None = None,
) -> Tour:
    """Return the tour of stops that are all placed. An end that is None is free."""
    records = allow_unknown_houses(placed.records)
    durations_s, distances_m = engine.table(records, records, thread_count(threads))
    costs = engine.to_minimise(records, durations_s, distances_m, thread_count(threads))
    order = best_order(costs, round_trip, first, last)
    visits = order + order[:1] if round_trip else order
    if problems := _stops_cut_off(engine, placed, costs, visits):
        raise _blamed(problems, len(costs), given)

    stops = placed.take(visits)
    if leaves_either_way:
        stops.records["direction"][0] = EITHER
    return Tour(engine.route(stops), order, given)


def _stops_cut_off(engine: Engine, placed: Stops, costs: Array, visits: list[int]) -> dict[int, RouterError]:
    """Return the stops at fault, with the reasons, if even the best order has a leg with no route."""
    is_missing = ~np.isfinite(costs)
    broken = [leg for leg in pairwise(visits) if is_missing[leg]]
    if not broken:
        return {}
    # The hub is the stop that is joined to most others. Any stop that is cut off from it is at fault.
    gaps = is_missing.sum(axis=0) + is_missing.sum(axis=1)
    hub = int(gaps.argmin())
    # A round trip needs a way to each stop and a way back; an open one may do with either.
    lacks = np.logical_or if visits[0] == visits[-1] else np.logical_and
    cut_off = np.flatnonzero(lacks(is_missing[hub], is_missing[:, hub])).tolist()
    legs = {stop: (hub, stop) if is_missing[hub, stop] else (stop, hub) for stop in cut_off}
    # That may blame nobody, so the worst joined end of any broken leg is always blamed too.
    start, end = max(broken, key=lambda leg: max(gaps[leg[0]], gaps[leg[1]]))
    legs[start if gaps[start] > gaps[end] else end] = start, end
    return {stop: no_route(engine.network, placed.take(list(leg)), 0) for stop, leg in legs.items()}


def _blamed(problems: Mapping[int, RouterError], count: int, given: Given | None) -> RouterError:
    """Return an error of the first problem's type that names every bad stop, or its row of a file."""
    reasons = {position: str(problems[position]) for position in sorted(problems)}
    if given and given.file and given.sheet:
        lines = [given.sheet.in_row(position, why) for position, why in reasons.items()]
    else:
        lines = [f"Stop {position + 1} of {count}: {why}" for position, why in reasons.items()]
    return problems[min(problems)].restated("\n".join(lines), reasons)
