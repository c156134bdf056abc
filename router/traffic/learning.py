"""Learning a map's times from a user's own trips, and testing the result on some that are held back.

Trips come as GPS traces, or as rows with their ends and durations. The first half of this module reads either
kind into `Observations`. The second fits them with fitting.py: start reading at `learn`.
"""

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, spatial

from router.core.arrays import Array, offsets, records
from router.core.errors import InputError, NoRouteError
from router.core.geometry import METRES_PER_DEGREE, lon_scale
from router.core.progress import Progress
from router.engine.engine import Engine
from router.engine.placing import DEFAULT_SNAP
from router.engine.stops import Stops
from router.engine.trip import Trip, piece_shapes
from router.features.matching.matcher import Matcher
from router.features.matching.traces import Trace, is_gps_file, read_traces
from router.graph.network import Network
from router.graph.recosting import landmarks_for_any_time, slowed
from router.graph.streets import edge_of
from router.maps.prepared import Prepared
from router.search.graph import FORWARD, UNREACHABLE
from router.tables.cells import SECONDS_IN, duration_s, quantity_in
from router.tables.columns import refuse_twins, words_in
from router.tables.reading import read_table
from router.tables.records import header_of
from router.tables.sheet import Sheet
from router.tables.stops import stop_parts
from router.tables.trips import ARRIVE_NAMES, DEPART_NAMES, end_parts, time_cells, trips_in
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock
from router.traffic.fitting import Fitted, Sample, fit
from router.traffic.routing import timed_trip

# A span is a trip, or some minutes of a trace, with the seconds that it took on the streets.
SPAN = np.dtype([("trip", "<i8"), ("start_s", "<f8"), ("observed_s", "<f8")])
# The part of a span that lies on one directed edge, with its time in light traffic, including the turn.
PART = np.dtype([("span", "<i4"), ("edge", "<i4"), ("light_ms", "<i4")])

DURATION_WORDS = {"duration", "travel", "trip", "time", "elapsed", "actual", "driving"}
WANTED = "from, to, depart and duration_s; or, for traces, trip, time, lat and lon."
FURTHEST_M = 200  # A trip is left out if an end lies further than this from its street.
TRIPS_PER_CALL = 1000
SPAN_S = 60  # A trace is cut into spans that take about this long in light traffic.
PARKED_S = 300  # A vehicle that spends this much longer on an edge than expected was parked.
ACCURACY_M = 10


class Observations(NamedTuple):
    """What was observed. Parts are in order of their spans, and spans in order of their trips."""

    spans: Array
    parts: Array
    given: int  # how many trips were given, including those that cannot be used
    ends: Stops  # the start and the end of each trip, by its number
    lengths_cm: Array  # how far each trip went; 0 where that is not known


def read_observations(engine: Engine, calendar: Calendar, source: Any, threads: int) -> Observations:
    """Read a table of trips' ends and durations, or GPS traces, whichever the source holds."""

    def has_ends(header: Sequence[str]) -> bool:
        return bool(end_parts(header))

    def is_header(header: Sequence[str]) -> bool:
        return has_ends(header) or "lat" in stop_parts(header)

    # Judge a DataFrame by its header alone: one of GPS fixes may be too long to read cell by cell.
    is_traces = is_gps_file(source) or (hasattr(source, "columns") and not has_ends(header_of(source)))
    if not is_traces and has_ends((table := read_table(source, is_header, WANTED)).header):
        return _of_ends(engine, calendar, table, threads)
    return _of_traces(engine, read_traces(source), threads)


def _of_ends(engine: Engine, calendar: Calendar, table: Sheet, threads: int) -> Observations:
    """Observe trips that are known only by their ends. Each is assumed to have taken the best route."""
    if not table.rows:
        raise InputError(f"{table.source} is empty. It needs rows with {WANTED}")
    starts_s, durations_s = _departures_and_durations(calendar, table)
    sheet = trips_in(table)
    if any(len(trip) > 2 for trip in sheet.trips):
        raise InputError(f"{table.source} has stops on the way. Give each leg a row, with its own duration.")
    ends = engine.placer.each([stop for trip in sheet.trips for stop in trip], DEFAULT_SNAP, threads)
    pairs = ends.records.reshape(-1, 2)
    usable = np.flatnonzero((durations_s > 0) & (starts_s > 0) & (pairs["snap_m"] <= FURTHEST_M).all(axis=1))
    spans = [np.empty(0, SPAN)]
    parts = [np.empty(0, PART)]
    algorithm = engine.choose("auto")
    with Progress("Routing the trips", len(usable)) as progress:
        for first in range(0, len(usable), TRIPS_PER_CALL):
            trips = usable[first : first + TRIPS_PER_CALL]
            legs, edges = engine.legs(pairs[:, 0].take(trips), pairs[:, 1].take(trips), algorithm)
            progress.advance(len(trips))
            has_route = legs["cost"] < UNREACHABLE
            legs = legs[has_route]
            trips = trips[has_route]
            pieces = Trip(engine.network, ends, legs, edges, algorithm).pieces
            span = pieces["leg"] + sum(map(len, spans))
            parts.append(
                records(PART, len(span), span=span, edge=pieces["edge"], light_ms=pieces["duration_ms"])
            )
            observed_s = durations_s[trips] - legs["off_road_ms"] / 1000
            spans.append(
                records(SPAN, len(trips), trip=trips, start_s=starts_s[trips], observed_s=observed_s)
            )
    return Observations(np.concatenate(spans), np.concatenate(parts), len(pairs), ends, np.zeros(len(pairs)))


def _departures_and_durations(calendar: Calendar, table: Sheet) -> tuple[Array, Array]:
    """Return each row's departure as a Unix time, and its duration; NaN where they cannot be read."""

    def moments_s(cells: list[Any]) -> Array:
        found = np.full(len(cells), np.nan)
        errors = []
        for row, cell in enumerate(cells):
            try:
                found[row] = calendar.read(cell).timestamp()
            except InputError as error:
                errors.append(table.in_row(row, error))
        if errors and len(errors) == len(cells):
            raise InputError(errors[0])
        return found

    if (departures := time_cells(table, DEPART_NAMES)) is None:
        raise InputError(f"{table.source} needs a column depart, with the time at which each trip left.")
    starts_s = moments_s(departures)
    for column, name in enumerate(table.header):
        said = set(words_in(name))
        units = said & SECONDS_IN.keys()
        if said - units <= DURATION_WORDS and (units or "duration" in said):
            refuse_twins(table, [column])
            unit_s = SECONDS_IN[min(units)] if units else None
            return starts_s, _durations_s(table, column, unit_s)
    if (arrivals := time_cells(table, ARRIVE_NAMES)) is None:
        raise InputError(f"{table.source} needs a column duration_s, duration_min or arrive.")
    return starts_s, moments_s(arrivals) - starts_s


def _durations_s(sheet: Sheet, column: int, unit_s: int | None) -> Array:
    """Return a column of durations, with NaN for a cell that is none. `unit_s` is the one that it names."""
    decimal_mark = sheet.decimal_mark(column)
    durations_s = np.full(len(sheet.rows), np.nan)
    for row, cell in enumerate(sheet.column(column)):
        if (seconds := duration_s(cell)) is not None:
            durations_s[row] = seconds
            continue
        try:
            quantity = quantity_in(cell, decimal_mark)
        except InputError as doubt:
            raise InputError(sheet.in_row(row, doubt)) from None
        if quantity is None:
            continue
        if quantity.unit:
            durations_s[row] = quantity.number * SECONDS_IN.get(quantity.unit, np.nan)
        elif unit_s is None:
            name = sheet.header[column]
            raise InputError(f"The column {name!r} has no unit. Name it duration_s or duration_min.")
        else:
            durations_s[row] = quantity.number * unit_s
    return durations_s


def _of_traces(engine: Engine, traces: dict[Any, Trace], threads: int) -> Observations:
    """Match traces to the streets, and cut them into trips and spans."""
    traces = {name: trace.in_unix_time() for name, trace in traces.items()}
    if all(trace.problem for trace in traces.values()):
        raise InputError(next(iter(traces.values())).problem)
    if all(trace.epoch == "own" for trace in traces.values()):
        raise InputError("To be learnt from, fixes need a date and a time, such as 2027-01-11 08:30:05.")
    dated = {name: trace for name, trace in traces.items() if trace.epoch != "own"}
    observed = Matcher.of(engine).matches(dated, ACCURACY_M, threads).observations
    observed = observed[np.isfinite(observed["observed_s"])]
    is_parked = observed["observed_s"] - observed["duration_ms"] / 1000 > PARKED_S
    is_first = np.ones(len(observed), np.bool_)
    is_first[1:] = (np.diff(observed["trip"]) != 0) | (np.diff(observed["stretch"]) != 0)
    # A vehicle that is logged all day makes a new trip after each stop.
    _, starts, trips = np.unique(
        (is_first | is_parked).cumsum()[~is_parked], return_index=True, return_inverse=True
    )
    observed = observed[~is_parked]
    before_ms = offsets(observed["duration_ms"])[:-1]
    steps = (before_ms - before_ms[starts[trips]]) // (1000 * SPAN_S)
    _, firsts, span = np.unique(trips << 32 | steps, return_index=True, return_inverse=True)
    observed_s = np.bincount(span, observed["observed_s"])
    spans = records(
        SPAN, len(firsts), trip=trips[firsts], start_s=observed["enter_s"][firsts], observed_s=observed_s
    )
    parts = records(PART, len(observed), span=span, edge=observed["edge"], light_ms=observed["duration_ms"])
    first_line, first_rows = piece_shapes(engine.network, observed[starts])
    last_line, last_rows = piece_shapes(engine.network, observed[np.append(starts, len(observed))[1:] - 1])
    points: Any = np.hstack((first_line[first_rows[:-1]], last_line[last_rows[1:] - 1])).reshape(-1, 2)
    placed = engine.placer.each(points, DEFAULT_SNAP, threads)
    return Observations(
        spans, parts, len(traces), placed, np.bincount(trips, observed["to_cm"] - observed["from_cm"])
    )


# Learning from the observations

MIN_TRIPS = 10
HELD_BACK_SHARE = 0.1
MAX_ROUTED = 500  # At most this many trips are routed for one measure of the error.
# A trace is compared with the route between its ends only if it is at most this many times as long.
MAX_DETOUR = 1.5
MAX_ALLOWANCE = 1.15  # the most by which all times are raised because drivers miss the best route
MIN_LIGHT_S = 10  # A trip that would take less than this in light traffic is left out.
# A trip whose time, divided by that in light traffic, lies outside this range is taken for a mistake.
RATIOS = (0.2, 10)
SAME_PLACE_M = 300  # Two ends that are this close, both northward and eastward, may be one person's.
# A trip is near its end for this long, in light traffic, after it starts and before it stops.
NEAR_END_S = 30


def learn(engine: Engine, table: Any, threads: int) -> Prepared:
    """Return the map with its times fitted. Its `info.learnt` tells how well."""
    clock = Clock.of(engine)
    old = engine.network
    observed = read_observations(engine, clock.calendar, table, threads)
    sample = _sample(clock.calendar, observed, old)
    trips = _plausible(sample, observed.given)
    order = np.random.default_rng(0).permutation(trips)
    held, rest = np.split(order, [min(int(HELD_BACK_SHARE * len(trips)), MAX_ROUTED)])
    fitted = fit(old, clock.traffic, sample.take(np.flatnonzero(np.isin(sample.trips, rest))))
    new = _with_times(engine.prepared, fitted, threads)
    # Drivers seldom take quite the best way, so our routes would be quicker than the real trips. Raise all
    # paces to make up for that.
    if (
        observed.lengths_cm.any()
        and len(ratios := _routed_ratios(Engine(new), observed, rest[:MAX_ROUTED])) >= MIN_TRIPS
    ):
        paces = fitted.paces * np.clip(1 / np.median(ratios), 1, MAX_ALLOWANCE)
        new = _with_times(engine.prepared, fitted._replace(paces=paces), threads)

    tests = [_routed_ratios(each, observed, held) for each in (engine, Engine(new))]
    # Most trips are not direct, such as delivery rounds, so test them along their own streets instead.
    if 2 * len(tests[0]) < len(held):
        tested = sample.take(np.flatnonzero(np.isin(sample.trips, held)))
        real_s = np.bincount(tested.trips, tested.observed_s)
        before = Fitted(np.ones_like(fitted.paces), clock.traffic)
        tests = [np.bincount(tested.trips, tested.expected_s(each)) / real_s for each in (before, fitted)]
    errors = [round(float(np.median(np.abs(each - 1))), 4) if len(each) else None for each in tests]
    learnt = {
        "trips": len(rest),
        "held_back": len(tests[0]),
        "left_out": max(observed.given - len(trips), 0),
        "error_before": errors[0],
        "error_after": errors[1],
    }
    info = dataclasses.replace(old.info, learnt=learnt)
    return dataclasses.replace(new, network=dataclasses.replace(new.network, info=info))


def _sample(calendar: Calendar, observed: Observations, network: Network) -> Sample:
    spans = observed.spans
    parts = observed.parts
    numbers, trips = np.unique(spans["trip"], return_inverse=True)
    trip_of_part = trips[parts["span"]]
    first_part = offsets(np.bincount(trip_of_part, minlength=len(numbers)))
    clock_s = offsets(parts["light_ms"]) / 1000
    since_start_s = clock_s[:-1] - clock_s[first_part[trip_of_part]]
    until_end_s = clock_s[first_part[trip_of_part + 1]] - clock_s[1:]

    def by_span_and_edge(some: Array) -> Any:
        shape = len(spans), len(network.turns.directed_edges)
        return sparse.csr_array((some["light_ms"].clip(1) / 1000, (some["span"], some["edge"])), shape)

    ends = observed.ends.records.reshape(-1, 2)[numbers]
    middles_s = spans["start_s"] + spans["observed_s"].clip(0, 24 * 3600) / 2
    return Sample(
        light_s=by_span_and_edge(parts),
        near_ends_s=by_span_and_edge(parts[np.minimum(since_start_s, until_end_s) < NEAR_END_S]),
        trips=trips,
        journeys=_journeys(network, ends, parts["edge"], first_part)[trips],
        hours=np.array([calendar.hour_of_week(middle_s) for middle_s in middles_s.tolist()]),
        observed_s=spans["observed_s"],
    )


def _journeys(network: Network, ends: Array, edges: Array, first_edge: Array) -> Array:
    """Number the trips so that those between the same two places, in either direction, share a number.

    `ends` has two STOPs for each trip, and `first_edge` says where its directed `edges` begin. The two places
    of a round trip are its start and its furthest point.
    """
    streets = network.streets
    south, _, north, _ = network.bounds
    scale = METRES_PER_DEGREE * np.array([1, lon_scale((south + north) / 2)])
    places_m = np.stack((ends["lat"], ends["lon"]), axis=-1) * scale
    is_round = (abs(places_m[:, 0] - places_m[:, 1]) <= SAME_PLACE_M).all(axis=1)
    for trip in np.flatnonzero(is_round & (np.diff(first_edge) > 0)).tolist():
        own = edge_of(edges[first_edge[trip] : first_edge[trip + 1]])
        passed_m = streets.coordinates(streets.edges["first_point"][own]) * scale
        places_m[trip, 1] = passed_m[np.hypot(*(passed_m - places_m[trip, 0]).T).argmax()]

    # The tree holds each trip twice: as it went, and the other way round.
    count = len(places_m)
    tree = spatial.KDTree(np.concatenate((places_m, places_m[:, ::-1])).reshape(-1, 4))
    journeys = np.full(count, -1)
    for trip in range(count):
        if journeys[trip] < 0:
            alike = np.array(tree.query_ball_point(tree.data[trip], SAME_PLACE_M, p=np.inf)) % count
            journeys[alike[journeys[alike] < 0]] = trip
    return journeys


def _plausible(sample: Sample, given: int) -> Array:
    """Return the trips that can be learnt from, or raise the reason why there are too few."""
    light_s = np.bincount(sample.trips, sample.light_s.sum(axis=1))
    moving = np.flatnonzero(light_s >= MIN_LIGHT_S)
    if len(moving) < MIN_TRIPS:
        raise InputError(
            f"Learning takes at least {MIN_TRIPS} trips, and {len(moving)} of {given:,} can be used. "
            f"A trip needs its times, and must run on this map, within {FURTHEST_M} m of its streets."
        )
    ratios = np.bincount(sample.trips, sample.observed_s)[moving] / light_s[moving]
    trips: Array = moving[(ratios >= RATIOS[0]) & (ratios <= RATIOS[1])]
    if len(trips) < max(MIN_TRIPS, len(moving) / 2):
        raise InputError(
            f"Only {len(trips):,} of {len(moving):,} trips have a likely duration: most take about "
            f"{np.median(ratios):.2g} times as long as the map expects. Check the unit and the profile."
        )
    return trips


def _with_times(prepared: Prepared, fitted: Fitted, threads: int) -> Prepared:
    """Return the map with the fitted paces as its light traffic, and landmarks for those."""
    old = prepared.network
    user_graph = old.user_graph
    if user_graph and old.cost_per_ms:
        user_graph = dataclasses.replace(user_graph, weights=user_graph.weights * fitted.paces)
    turns = slowed(old, old.turns, fitted.paces)
    network = dataclasses.replace(old, turns=turns, traffic=fitted.traffic, user_graph=user_graph)
    count = len(prepared.landmarks.vertices)
    selection = prepared.landmarks.selection
    return prepared.recosted(network, landmarks_for_any_time(network, count, selection, threads))


def _routed_ratios(engine: Engine, observed: Observations, trips: Array) -> Array:
    """For each of these trips that went directly, return our route's duration divided by the real one."""
    zone = Clock.of(engine).calendar.zone
    ratios = []
    numbers, firsts = np.unique(observed.spans["trip"], return_index=True)
    observed_s = np.add.reduceat(observed.spans["observed_s"], firsts)
    for trip in trips.tolist():
        number = numbers[trip]
        depart = datetime.fromtimestamp(observed.spans["start_s"][firsts[trip]], zone)
        try:
            (leg,) = timed_trip(
                engine, observed.ends.take([2 * number, 2 * number + 1]), depart, FORWARD
            ).legs
        except NoRouteError:
            continue
        if observed.lengths_cm[number] <= MAX_DETOUR * leg["length_cm"]:
            ratios.append(leg["duration_ms"] / (1000 * observed_s[trip] + leg["off_road_ms"]))
    return np.array(ratios)
