"""Fitting a map to a user's own trips, and testing it on some that are held back."""

import dataclasses
from datetime import datetime
from typing import Any

import numpy as np
from scipy import sparse

from router.core.arrays import Array
from router.core.errors import InputError, NoRouteError
from router.engine.engine import Engine
from router.maps.prepared import Prepared
from router.search.graph import FORWARD
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock
from router.traffic.fitting import Fitted, Sample, fit
from router.traffic.records import FURTHEST_M, Seen, read_seen
from router.traffic.recosting import cost_per_ms, slowed
from router.traffic.routing import timed_trip

LEAST_TRIPS = 10
HELD_BACK_SHARE, MOST_HELD_BACK = 0.1, 500
LEAST_LIGHT_S = 10  # of a trip
RATIOS = (0.2, 10)  # of a trip's time to that in light traffic, beyond which it is taken for a mistake


def learn(engine: Engine, table: Any, threads: int) -> Prepared:
    """Return the map with its times fitted. Its `info.learnt` tells how well."""
    clock, old = Clock.of(engine), engine.network
    seen = read_seen(engine, clock.calendar, table, threads)
    sample = _sample(clock.calendar, seen, len(old.turns.directed_edges))
    trips = _plausible(sample, seen.given)
    order = np.random.default_rng(0).permutation(trips)
    held_back = np.isin(sample.trips, order[: min(int(HELD_BACK_SHARE * len(trips)), MOST_HELD_BACK)])
    taught = sample.take(np.flatnonzero(np.isin(sample.trips, trips) & ~held_back))
    fitted = fit(old, clock.traffic, taught)
    new = _with_times(engine.prepared, fitted, threads)

    if seen.ends is None:  # a trace is timed along its own streets
        tested, before = (
            sample.take(np.flatnonzero(held_back)),
            Fitted(np.ones_like(fitted.paces), clock.traffic),
        )
        real_s = np.bincount(tested.trips, tested.observed_s)
        ratios = [np.bincount(tested.trips, tested.expected_s(each)) / real_s for each in (before, fitted)]
    else:
        ratios = [_routed_ratios(each, seen, seen.spans[held_back]) for each in (engine, Engine(new))]
    errors = [round(float(np.median(np.abs(each - 1))), 4) if len(each) else None for each in ratios]
    learnt = {
        "trips": int(taught.trips.max()) + 1,
        "held_back": len(ratios[0]),
        "left_out": max(seen.given - len(trips), 0),
        "error_before": errors[0],
        "error_after": errors[1],
    }
    info = dataclasses.replace(old.info, learnt=learnt)
    return dataclasses.replace(new, network=dataclasses.replace(new.network, info=info))


def _sample(calendar: Calendar, seen: Seen, directed_count: int) -> Sample:
    spans, parts = seen.spans, seen.parts
    places = parts["span"], parts["edge"]
    light_s = sparse.csr_array((parts["light_ms"].clip(1) / 1000, places), (len(spans), directed_count))
    middles_s = spans["start_s"] + spans["observed_s"].clip(0, 24 * 3600) / 2
    hours = np.array([calendar.hour_of_week(middle_s) for middle_s in middles_s.tolist()])
    return Sample(light_s, np.unique(spans["trip"], return_inverse=True)[1], hours, spans["observed_s"])


def _plausible(sample: Sample, given: int) -> Array:
    """Return the trips that can be learnt from, or raise the reason why there are too few."""
    light_s = np.bincount(sample.trips, sample.light_s.sum(axis=1))
    moving = np.flatnonzero(light_s >= LEAST_LIGHT_S)
    if len(moving) < LEAST_TRIPS:
        raise InputError(
            f"Learning takes at least {LEAST_TRIPS} trips, and {len(moving)} of {given:,} can be used. "
            f"A trip needs its times, and must run on this map, within {FURTHEST_M} m of its streets."
        )
    ratios = np.bincount(sample.trips, sample.observed_s)[moving] / light_s[moving]
    trips: Array = moving[(ratios >= RATIOS[0]) & (ratios <= RATIOS[1])]
    if len(trips) < max(LEAST_TRIPS, len(moving) / 2):
        raise InputError(
            f"Only {len(trips):,} of {len(moving):,} trips have a likely duration: most take about "
            f"{np.median(ratios):.2g} times as long as the map expects. Check the unit and the profile."
        )
    return trips


def _with_times(prepared: Prepared, fitted: Fitted, threads: int) -> Prepared:
    """Return the map with the fitted paces as its light traffic, and landmarks for those."""
    old, user_graph = prepared.network, prepared.network.user_graph
    if user_graph and cost_per_ms(old):
        user_graph = dataclasses.replace(user_graph, weights=user_graph.weights * fitted.paces)
    turns = slowed(old, old.turns, fitted.paces)
    network = dataclasses.replace(old, turns=turns, traffic=fitted.traffic, user_graph=user_graph)
    count, selection = len(prepared.landmarks.vertices), prepared.landmarks.selection
    return Prepared(network, prepared.addresses, network.landmarks(count, selection, threads))


def _routed_ratios(engine: Engine, seen: Seen, spans: Array) -> Array:
    """Return for each of these trips the time that a route gives it, over the time that it took."""
    assert seen.ends is not None
    zone, ratios = Clock.of(engine).calendar.zone, []
    for trip, start_s, observed_s in spans.tolist():
        try:
            ends = seen.ends.take([2 * trip, 2 * trip + 1])
            (leg,) = timed_trip(engine, ends, datetime.fromtimestamp(start_s, zone), FORWARD).legs
        except NoRouteError:
            continue
        ratios.append(leg["duration_ms"] / (1000 * observed_s + leg["off_road_ms"]))
    return np.array(ratios)
