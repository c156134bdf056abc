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
from router.traffic.observations import FURTHEST_M, Seen, read_seen
from router.traffic.recosting import cost_per_ms, slowed
from router.traffic.routing import timed_trip

LEAST_TRIPS = 10
HELD_BACK_SHARE = 0.1
MOST_ROUTED = 500  # trips, for one measure of the error
MOST_DETOUR = 1.5  # of a trace that counts as a trip from its start to its end
MOST_ALLOWANCE = 1.15
LEAST_LIGHT_S = 10  # of a trip
RATIOS = (0.2, 10)  # of a trip's time to that in light traffic, beyond which it is taken for a mistake


def learn(engine: Engine, table: Any, threads: int) -> Prepared:
    """Return the map with its times fitted. Its `info.learnt` tells how well."""
    clock = Clock.of(engine)
    old = engine.network
    seen = read_seen(engine, clock.calendar, table, threads)
    sample = _sample(clock.calendar, seen, len(old.turns.directed_edges))
    trips = _plausible(sample, seen.given)
    order = np.random.default_rng(0).permutation(trips)
    held, rest = np.split(order, [min(int(HELD_BACK_SHARE * len(trips)), MOST_ROUTED)])
    fitted = fit(old, clock.traffic, sample.take(np.flatnonzero(np.isin(sample.trips, rest))))
    new = _with_times(engine.prepared, fitted, threads)
    # Drivers seldom take quite the best way, so routes are quicker than the traces they learn from.
    if (
        seen.lengths_cm.any()
        and len(ratios := _routed_ratios(Engine(new), seen, rest[:MOST_ROUTED])) >= LEAST_TRIPS
    ):
        paces = fitted.paces * np.clip(1 / np.median(ratios), 1, MOST_ALLOWANCE)
        new = _with_times(engine.prepared, fitted._replace(paces=paces), threads)

    tests = [_routed_ratios(each, seen, held) for each in (engine, Engine(new))]
    if 2 * len(tests[0]) < len(held):  # rounds can only be timed along their own streets
        tested = sample.take(np.flatnonzero(np.isin(sample.trips, held)))
        real_s = np.bincount(tested.trips, tested.observed_s)
        before = Fitted(np.ones_like(fitted.paces), clock.traffic)
        tests = [np.bincount(tested.trips, tested.expected_s(each)) / real_s for each in (before, fitted)]
    errors = [round(float(np.median(np.abs(each - 1))), 4) if len(each) else None for each in tests]
    learnt = {
        "trips": len(rest),
        "held_back": len(tests[0]),
        "left_out": max(seen.given - len(trips), 0),
        "error_before": errors[0],
        "error_after": errors[1],
    }
    info = dataclasses.replace(old.info, learnt=learnt)
    return dataclasses.replace(new, network=dataclasses.replace(new.network, info=info))


def _sample(calendar: Calendar, seen: Seen, directed_count: int) -> Sample:
    spans = seen.spans
    parts = seen.parts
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
    old = prepared.network
    user_graph = prepared.network.user_graph
    if user_graph and cost_per_ms(old):
        user_graph = dataclasses.replace(user_graph, weights=user_graph.weights * fitted.paces)
    turns = slowed(old, old.turns, fitted.paces)
    network = dataclasses.replace(old, turns=turns, traffic=fitted.traffic, user_graph=user_graph)
    count = len(prepared.landmarks.vertices)
    selection = prepared.landmarks.selection
    return prepared.recosted(network, network.landmarks(count, selection, threads))


def _routed_ratios(engine: Engine, seen: Seen, trips: Array) -> Array:
    """Return the time of a route between each trip's ends over the time that it took, if it went directly."""
    zone = Clock.of(engine).calendar.zone
    ratios = []
    numbers, firsts = np.unique(seen.spans["trip"], return_index=True)
    observed_s = np.add.reduceat(seen.spans["observed_s"], firsts)
    for trip in trips.tolist():
        number = numbers[trip]
        depart = datetime.fromtimestamp(seen.spans["start_s"][firsts[trip]], zone)
        try:
            (leg,) = timed_trip(engine, seen.ends.take([2 * number, 2 * number + 1]), depart, FORWARD).legs
        except NoRouteError:
            continue
        if seen.lengths_cm[number] <= MOST_DETOUR * leg["length_cm"]:
            ratios.append(leg["duration_ms"] / (1000 * observed_s[trip] + leg["off_road_ms"]))
    return np.array(ratios)
