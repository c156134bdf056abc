"""The traces that users give, as arrays, tables or GPS files."""

import datetime
import os
from collections.abc import Hashable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import great_circle_m
from router.tables.columns import find_column, find_parts, refuse_twins
from router.tables.reading import is_table, read_table
from router.tables.records import geometry_of, header_of
from router.tables.stops import stop_parts
from router.tables.table import number_in, text_of
from router.tables.trips import UNNAMED

MAX_FIXES = 1_000_000  # in one trace
GPS_FILES = (".gpx", ".fit")
TIME_NAMES = "time timestamp datetime time_s recorded_at gps_time utc time_utc ts t seconds zeit date"
TRIP_NAMES = "trip trip_id trace trace_id track track_id journey journey_id ride_id vehicle vehicle_id"
UNIX_FROM_S = 1e8  # a smaller number counts from a start of the user's own
EPOCH = datetime.datetime(1970, 1, 1)

# What times count from: 1970 in UTC, 1970 on the wall clock at the map, or a start of the user's own.
Clock = Literal["utc", "wall", "own"]


class Trace(NamedTuple):
    points: Array  # (lat, lon) rows, with NaN where a fix has no position
    times_s: Array | None = None  # NaN where a fix has no time
    clock: Clock = "own"

    def take(self, rows: Array) -> "Trace":
        return Trace(self.points[rows], None if self.times_s is None else self.times_s[rows], self.clock)


def read_trace(fixes: Any, times: Any = None) -> Trace:
    """Return the one trace that is given. `times` take the place of any that it has."""
    if isinstance(fixes, Trace):
        trace = fixes
    elif _is_gps_file(fixes) or is_table(fixes) or isinstance(fixes, str):
        traces = read_traces(fixes)
        if len(traces) > 1 and not _is_gps_file(fixes):
            raise InputError(f"The table holds {len(traces):,} trips. Use matches, or give one trip's rows.")
        trace = _joined(list(traces.values()))
    else:
        trace = Trace(_points(fixes))
    if times is None:
        return trace
    if isinstance(times, str) or not hasattr(times, "__len__") or len(times) != len(trace.points):
        raise InputError(f"times must hold one time for each of the {len(trace.points):,} fixes.")
    return Trace(trace.points, *seconds_of(times))


def read_traces(source: Any) -> dict[Hashable, Trace]:
    """Return each trip of a table, or each track of a GPS file, in the order of their first fixes."""
    if isinstance(source, dict) and all(isinstance(trace, Trace) for trace in source.values()):
        return source
    if _is_gps_file(source):
        from router.matching.gps_files import read_tracks

        return {
            name: Trace(_points([fix[:2] for fix in track]), *seconds_of([fix[2] for fix in track]))
            for name, track in read_tracks(Path(source).expanduser()).items()
        }
    lat, lon, times, trips = _columns(source)
    whole = Trace(np.column_stack((_degrees(lat), _degrees(lon))))
    if times is not None:
        whole = Trace(whole.points, *seconds_of(times))
        _refuse_days(whole)
    if trips is None:
        return {0: whole}
    numbers: dict[Hashable, int] = {}
    names = (name.strip() if isinstance(name, str) else name for name in trips)
    trip_of = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
    rows = np.split(np.argsort(trip_of, kind="stable"), np.bincount(trip_of).cumsum()[:-1])
    return {name: whole.take(rows[number]) for name, number in numbers.items()}


def _refuse_days(trace: Trace) -> None:
    """A spreadsheet counts time in days. Taken for seconds, those make every move absurdly quick."""
    if trace.clock != "own" or trace.times_s is None:
        return
    with np.errstate(invalid="ignore"):
        moves_m, steps_s = (
            great_circle_m(*trace.points[:-1].T, *trace.points[1:].T),
            abs(np.diff(trace.times_s)),
        )
    moves = (moves_m > 0) & (steps_s > 0)
    if moves.any() and np.median(steps_s[moves]) < 0.1 and np.median(moves_m[moves] / steps_s[moves]) > 5000:
        raise InputError(
            f"Times such as {np.nanmin(trace.times_s):.5f} seem to count days, as a spreadsheet's do. "
            "Give seconds, or format them as 2027-01-11 08:30:05."
        )


def _is_gps_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in GPS_FILES


def _joined(traces: list[Trace]) -> Trace:
    if len(traces) == 1:
        return traces[0]
    points = np.concatenate([np.empty((0, 2)), *(trace.points for trace in traces)])
    times = [trace.times_s for trace in traces if trace.times_s is not None]
    if not traces or len(times) < len(traces):
        return Trace(points)
    return Trace(points, np.concatenate(times), traces[0].clock)


def _points(given: Any) -> Array:
    if (shapes := geometry_of(given)) is not None:
        given = list(shapes)
    if getattr(given, "geom_type", None) == "LineString":
        return np.array(given.coords).reshape(-1, 2 + given.has_z)[:, 1::-1]
    try:
        if isinstance(given, list | tuple) and given and hasattr(given[0], "geom_type"):
            given = [(point.y, point.x) for point in given]
        points = np.asarray(given if hasattr(given, "__len__") else list(given), np.float64)
        if points.size == 0 or (points.ndim == 2 and points.shape[1] == 2):
            return points.reshape(-1, 2)
    except (TypeError, ValueError, AttributeError, OverflowError):
        pass
    raise InputError(f"Fixes must be (lat, lon) rows, a table, or a GPX or FIT file, not {given!r:.60}.")


def _find_columns(header: Sequence[str]) -> list[int | None]:
    """Return the columns of latitude, longitude, time and trip."""
    parts = find_parts(header, ("", "gps", "position")) | stop_parts(header, UNNAMED)
    axes = [parts[axis][0] if axis in parts else None for axis in ("lat", "lon")]
    return [*axes, *(find_column(header, names.split()) for names in (TIME_NAMES, TRIP_NAMES))]


def _columns(source: Any) -> list[Any]:
    """Return the cells of the columns that `_find_columns` finds, or None for one that is missing."""
    if hasattr(source, "iloc") and hasattr(source, "columns") and geometry_of(source) is None:
        header = header_of(source)
        found = _find_columns(header)
        if (
            None not in found[:2]
            and len(set(header)) == len(header)
            and find_column(header, ["date"]) is None
        ):
            lat, lon, time, trip = (None if index is None else source.iloc[:, index] for index in found)
            if trip is not None:
                trip = trip.astype(object).where(trip.notna(), None).tolist()
            return [lat, lon, time, trip]
    table = read_table(
        source, lambda header: None not in _find_columns(header)[:2], "the columns lat and lon."
    )
    found = _find_columns(table.header)
    refuse_twins(table, [index for index in found if index is not None])
    columns = [None if index is None else [row.cells[index] for row in table.rows] for index in found]
    if (date := find_column(table.header, ["date"])) not in (None, found[2]):
        days = [text_of(row.cells[date or 0]).strip() for row in table.rows]
        columns[2] = [_on_day(day, time) for day, time in zip(days, columns[2] or (), strict=True)]
    return columns


def _on_day(day: str, time: Any) -> Any:
    """Join a date to a time of day from another column."""
    text = text_of(time).strip()
    return f"{day} {text.zfill(8) if text.count(':') == 2 else text}" if ":" in text[:3] else time


def _degrees(cells: Any) -> Array:
    try:
        return np.asarray(cells, np.float64)
    except (TypeError, ValueError):
        return np.array([number_in(cell) for cell in cells], np.float64)


def seconds_of(times: Any) -> tuple[Array | None, Clock]:
    """Return times as seconds, and what those count from. If every one is missing, there are none."""
    has_zone = getattr(getattr(times, "dtype", None), "tz", None) is not None
    cells = np.asarray(times, "datetime64[us]" if has_zone else None if hasattr(times, "dtype") else object)
    if cells.ndim != 1:
        raise InputError("times must be a list of seconds or datetimes, with one for each fix.")
    clock: Clock = "own"
    if cells.dtype.kind == "M":
        seconds, clock = (
            (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s"),
            "utc" if has_zone else "wall",
        )
    elif cells.dtype.kind == "m":
        seconds = cells / np.timedelta64(1, "s")
    elif cells.dtype.kind in "fiu":
        seconds = cells.astype(np.float64)
    else:
        read = [_moment(cell) for cell in cells.tolist()]
        clocks = {clock for second, clock in read if second == second}
        if len(clocks) > 1:
            raise InputError(
                "The times are of several kinds. Give all as seconds, or all with a zone, or none."
            )
        seconds, clock = np.array([second for second, _ in read]), clocks.pop() if clocks else "own"
    is_known = np.isfinite(seconds)
    if not is_known.any():
        return None, "own"
    if clock == "own" and (latest := seconds[is_known].max()) > UNIX_FROM_S:
        # Unix times also come in thousandths, millionths and billionths of a second.
        seconds, clock = seconds / 1000 ** int(np.log10(latest / UNIX_FROM_S) // 3), "utc"
    return np.where(is_known, seconds, np.nan), clock


def _moment(cell: Any) -> tuple[float, Clock]:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, str):
        cell = _parsed(cell.strip())
    if cell is None or str(type(cell).__name__) in ("NaTType", "NAType"):
        return np.nan, "own"
    if isinstance(cell, datetime.datetime):
        return (cell.timestamp(), "utc") if cell.tzinfo else ((cell - EPOCH).total_seconds(), "wall")
    if isinstance(cell, datetime.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6, "own"
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds(), "own"
    if isinstance(cell, Real):
        return float(cell), "own"
    raise InputError(f"Cannot read the time {cell!r:.60}. Give seconds, or write it as 2027-01-11 08:30:05.")


def _parsed(text: str) -> Any:
    """Return the number, time of day or ISO date and time that a text holds, or else the text."""
    if ":" not in text:
        return text if (number := number_in(text)) is None and text else number
    try:
        if ":" in text[:3]:
            return datetime.time.fromisoformat("0" * (text[1:2] == ":") + text)
        return datetime.datetime.fromisoformat(text.replace("/", "-").replace(" UTC", "Z"))
    except ValueError:
        return text
