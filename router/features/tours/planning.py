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
from router.features.tours.tsp import best_order, require_solver
from router.tables.arguments import as_sequence

MAX_TOUR_STOPS = 1000


def find_tour(
    engine: Engine,
    stops: Any,
    round_trip: bool,
    keep_last: bool,
    snap: SnapOptions,
) -> Tour:
    given = as_sequence(stops, "stops")
    if not 2 <= len(given) <= MAX_TOUR_STOPS:
        advice = "Add a stop." if len(given) < 2 else "Split them into several tours."
        raise InputError(f"A tour takes from 2 to {MAX_TOUR_STOPS:,} stops, not {len(given):,}. {advice}")
    require_solver(len(given))
    placed = engine.placer.each(given, snap, thread_count(None))
    last = len(given) - 1 if keep_last and not round_trip else None
    if placed.problems:
        raise _blamed(placed.problems, len(placed))
    return tour_through(engine, placed, round_trip, 0, last, leaves_either_way=snap.kerb)


def tour_through(
    engine: Engine,
    placed: Stops,
    round_trip: bool,
    first: int | None,
    last: int | None,
    leaves_either_way: bool = False,
) -> Tour:
    """Return the tour of stops that are all placed. An end that is None is free."""
    records = allow_unknown_houses(placed.records)
    durations_s, distances_m = engine.table(records, records, thread_count(None))
    costs = distances_m if engine.network.info.metric == "distance" else durations_s
    order = best_order(costs, round_trip, first, last)
    visits = order + order[:1] if round_trip else order
    _check_legs(engine, placed, costs, visits)

    stops = placed.take(visits)
    if leaves_either_way:
        stops.records["direction"][0] = EITHER
    return Tour(engine.route(stops), order)


def _check_legs(engine: Engine, placed: Stops, costs: Array, visits: list[int]) -> None:
    """Where even the best order lacks a leg, blame its worse joined end, and every other stop cut off."""
    is_missing = ~np.isfinite(costs)
    if broken := [leg for leg in pairwise(visits) if is_missing[leg]]:
        gaps = is_missing.sum(axis=0) + is_missing.sum(axis=1)
        hub = int(gaps.argmin())
        # A round trip needs a way to each stop and a way back; an open one may do with either.
        lacks = np.logical_or if visits[0] == visits[-1] else np.logical_and
        cut_off = np.flatnonzero(lacks(is_missing[hub], is_missing[:, hub])).tolist()
        legs = {stop: (hub, stop) if is_missing[hub, stop] else (stop, hub) for stop in cut_off}
        start, end = max(broken, key=lambda leg: max(gaps[leg[0]], gaps[leg[1]]))
        legs[start if gaps[start] > gaps[end] else end] = start, end
        problems = {stop: no_route(engine.network, placed.take(list(leg)), 0) for stop, leg in legs.items()}
        raise _blamed(problems, len(costs))


def _blamed(problems: Mapping[int, RouterError], count: int) -> RouterError:
    """Name every bad stop, in an error of the first one's type. `problems` lets a caller name their rows."""
    reasons = {position: str(problems[position]) for position in sorted(problems)}
    message = "\n".join(f"Stop {at + 1} of {count}: {why}" for at, why in reasons.items())
    return problems[min(problems)].restated(message, reasons)
