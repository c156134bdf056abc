"""The trips that a map learns from, whether they are given as traces or by their ends."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, records
from router.core.errors import InputError
from router.core.progress import Progress
from router.core.times import SECONDS_IN, duration_s
from router.engine.engine import Engine
from router.engine.placing import DEFAULT_MAX_SNAP_M
from router.engine.stops import Stops
from router.engine.trip import Trip, piece_shapes
from router.features.matching.matcher import Matcher
from router.features.matching.traces import Trace, is_gps_file, read_traces
from router.search.graph import UNREACHABLE
from router.tables.cells import number_in
from router.tables.columns import refuse_twins, words_in
from router.tables.reading import read_table
from router.tables.records import header_of
from router.tables.sheet import Sheet
from router.tables.stops import stop_parts
from router.tables.trips import ARRIVE_NAMES, DEPART_NAMES, end_parts, time_cells, trips_in
from router.traffic.calendar import Calendar

# A span is a trip, or some minutes of a trace, with the seconds that it took on the streets.
SPAN = np.dtype([("trip", "<i8"), ("start_s", "<f8"), ("observed_s", "<f8")])
# A span's part of a directed edge, with the time that the map expects of that and of the turn at its end.
PART = np.dtype([("span", "<i4"), ("edge", "<i4"), ("light_ms", "<i4")])

DURATION_WORDS = {"duration", "travel", "trip", "time", "elapsed", "actual", "driving"}
WANTED = "from, to, depart and duration_s; or, for traces, trip, time, lat and lon."
FURTHEST_M = 200  # from its street, for a trip's end
TRIPS_PER_CALL = 1000
SPAN_S = 60  # of a trace, in light traffic
PARKED_S = 300  # one who spends this much longer on an edge than expected is not in traffic
ACCURACY_M = 10


class Seen(NamedTuple):
    """What was observed. Parts are in order of their spans, and spans in order of their trips."""

    spans: Array
    parts: Array
    given: int  # trips, including those that are of no use
    ends: Stops  # the start and the end of each trip, by its number
    lengths_cm: Array  # how far each trip went; 0 where that is not known


def read_seen(engine: Engine, calendar: Calendar, source: Any, threads: int) -> Seen:
    def has_ends(header: Sequence[str]) -> bool:
        return bool(end_parts(header))

    def is_header(header: Sequence[str]) -> bool:
        return has_ends(header) or "lat" in stop_parts(header)

    # A frame of fixes may be too long to be read cell by cell.
    is_traces = is_gps_file(source) or (hasattr(source, "columns") and not has_ends(header_of(source)))
    if not is_traces and has_ends((table := read_table(source, is_header, WANTED)).header):
        return _of_ends(engine, calendar, table, threads)
    return _of_traces(engine, calendar, read_traces(source), threads)


def _of_ends(engine: Engine, calendar: Calendar, table: Sheet, threads: int) -> Seen:
    if not table.rows:
        raise InputError(f"{table.source} is empty. It needs rows with {WANTED}")
    starts_s, durations_s = _times(calendar, table)
    sheet = trips_in(table)
    if any(len(trip) > 2 for trip in sheet.trips):
        raise InputError(f"{table.source} has stops on the way. Give each leg a row, with its own duration.")
    ends = engine.placer.each([stop for trip in sheet.trips for stop in trip], DEFAULT_MAX_SNAP_M, threads)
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
    return Seen(np.concatenate(spans), np.concatenate(parts), len(pairs), ends, np.zeros(len(pairs)))


def _times(calendar: Calendar, table: Sheet) -> tuple[Array, Array]:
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
            return starts_s, np.array(
                [_seconds(row.cells[column], unit_s, name) for row in table.rows], np.float64
            )
    if (arrivals := time_cells(table, ARRIVE_NAMES)) is None:
        raise InputError(f"{table.source} needs a column duration_s, duration_min or arrive.")
    return starts_s, moments_s(arrivals) - starts_s


def _seconds(cell: Any, unit_s: int | None, column: str) -> float | None:
    if (seconds := duration_s(cell)) is not None:
        return seconds
    if (number := number_in(cell)) is None:
        return None
    if unit_s is None:
        raise InputError(f"The column {column!r} has no unit. Name it duration_s or duration_min.")
    return number * unit_s


def _of_traces(engine: Engine, calendar: Calendar, traces: dict[Any, Trace], threads: int) -> Seen:
    traces = {name: _in_unix_time(calendar, trace) for name, trace in traces.items()}
    if all(trace.problem for trace in traces.values()):
        raise InputError(next(iter(traces.values())).problem)
    if all(trace.epoch == "own" for trace in traces.values()):
        raise InputError("To be learnt from, fixes need a date and a time, such as 2027-01-11 08:30:05.")
    dated = {name: trace for name, trace in traces.items() if trace.epoch != "own"}
    seen = Matcher.of(engine).matches(dated, ACCURACY_M, threads).observations
    seen = seen[np.isfinite(seen["observed_s"])]
    is_parked = seen["observed_s"] - seen["duration_ms"] / 1000 > PARKED_S
    is_first = np.append(True, (np.diff(seen["trip"]) != 0) | (np.diff(seen["stretch"]) != 0))[: len(seen)]
    # A vehicle that is logged all day makes a new trip after each stop.
    _, starts, trips = np.unique(
        (is_first | is_parked).cumsum()[~is_parked], return_index=True, return_inverse=True
    )
    seen = seen[~is_parked]
    before_ms = offsets(seen["duration_ms"])[:-1]
    steps = (before_ms - before_ms[starts[trips]]) // (1000 * SPAN_S)
    _, firsts, span = np.unique(trips << 32 | steps, return_index=True, return_inverse=True)
    observed_s = np.bincount(span, seen["observed_s"])
    spans = records(
        SPAN, len(firsts), trip=trips[firsts], start_s=seen["enter_s"][firsts], observed_s=observed_s
    )
    parts = records(PART, len(seen), span=span, edge=seen["edge"], light_ms=seen["duration_ms"])
    first_line, first_rows = piece_shapes(engine.network, seen[starts])
    last_line, last_rows = piece_shapes(engine.network, seen[np.append(starts, len(seen))[1:] - 1])
    points: Any = np.hstack((first_line[first_rows[:-1]], last_line[last_rows[1:] - 1])).reshape(-1, 2)
    placed = engine.placer.each(points, DEFAULT_MAX_SNAP_M, threads)
    return Seen(spans, parts, len(traces), placed, np.bincount(trips, seen["to_cm"] - seen["from_cm"]))


def _in_unix_time(calendar: Calendar, trace: Trace) -> Trace:
    if trace.epoch != "wall" or trace.times_s is None or np.isnan(trace.times_s).all():
        return trace
    first_s = float(np.nanmin(trace.times_s))
    shift_s = calendar.read(datetime.fromtimestamp(first_s, UTC).replace(tzinfo=None)).timestamp() - first_s
    return trace._replace(times_s=trace.times_s + shift_s, epoch="utc")
