"""The traces that users give, as arrays, tables or GPS files."""

import datetime
import math
import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias
from xml.etree import ElementTree

import fitdecode
import gpxpy
import gpxpy.gpx
import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import great_circle_m
from router.tables import words
from router.tables.cells import (
    date_and_time,
    duration_s,
    number_in,
    time_of_day_s,
    why_no_time,
    with_years_first,
)
from router.tables.columns import find_column, find_parts, refuse_twins
from router.tables.reading import is_table, read_table
from router.tables.records import SOURCE, geometry_of, header_of
from router.tables.stops import stop_parts
from router.tables.trips import dated_cells

MAX_FIXES = 1_000_000  # in one trace
GPS_FILES = (".gpx", ".fit")
TIME_NAMES = "time timestamp datetime time_s recorded_at gps_time utc time_utc ts t seconds zeit date"
TRIP_NAMES = "trip trip_id trace trace_id track track_id journey journey_id ride_id vehicle vehicle_id"
WANTED = "lat and lon, and perhaps time and trip."
UNIX_FROM_S = 1e8  # a smaller number counts from a start of the user's own
EPOCH = datetime.datetime(1970, 1, 1)
_ZONE = re.compile(r" ?(?:Z|UTC|[-+]\d\d:?\d\d)$")  # it says nothing of a time that has no date

# What times count from: 1970 in UTC, 1970 on the wall clock at the map, or a start of the user's own.
Epoch = Literal["utc", "wall", "own"]
KINDS: dict[Epoch, str] = {"utc": "a date and a zone", "wall": "a date and no zone", "own": "no date"}


class Trace(NamedTuple):
    points: Array  # (lat, lon) rows, with NaN where a fix has no position
    times_s: Array | None = None  # NaN where a fix has no time
    epoch: Epoch = "own"
    problem: str = ""  # why its times cannot be used

    def take(self, rows: Array) -> "Trace":
        return self._replace(
            points=self.points[rows], times_s=None if self.times_s is None else self.times_s[rows]
        )


class Times(NamedTuple):
    seconds: Array | None  # None if every one is missing
    epoch: Epoch
    problems: dict[int, str]  # why a time cannot be read, by its position


def read_trace(fixes: Any, times: Any = None) -> Trace:
    """Return the one trace that is given. `times` take the place of any that it has."""
    if isinstance(fixes, Trace):
        trace = fixes
    elif is_gps_file(fixes) or is_table(fixes) or isinstance(fixes, str):
        traces = read_traces(fixes)
        if len(traces) > 1 and not is_gps_file(fixes):
            raise InputError(f"The table holds {len(traces):,} trips. Use matches, or give one trip's rows.")
        trace = _joined(list(traces.values()))
    else:
        trace = Trace(_points(fixes))
    if times is None:
        return trace
    if isinstance(times, str) or not hasattr(times, "__len__") or len(times) != len(trace.points):
        raise InputError(f"times must hold one time for each of the {len(trace.points):,} fixes.")
    seconds, epoch, problems = read_times(times)
    if problems:
        raise InputError(f"times[{min(problems)}]: {problems[min(problems)]}")
    return Trace(trace.points, seconds, epoch)


def read_traces(source: Any) -> dict[Hashable, Trace]:
    """Return each trip of a table, or each track of a GPS file, in the order of their first fixes.

    A time that cannot be read is the `problem` of its own trip alone.
    """
    if isinstance(source, dict) and source and all(isinstance(trace, Trace) for trace in source.values()):
        return source
    if is_gps_file(source):
        return {
            name: Trace(_points([fix[:2] for fix in track]), *read_times([fix[2] for fix in track])[:2])
            for name, track in read_tracks(Path(source).expanduser()).items()
        }
    (lat, lon, cells, trips), in_row = _columns(source)
    if not len(lat):
        raise InputError(f"The table is empty. It needs rows with {WANTED}")
    points = np.column_stack((_degrees(lat), _degrees(lon)))
    seconds, epoch, problems = read_times([] if cells is None else cells)
    _refuse_days(whole := Trace(points, seconds, epoch))

    numbers: dict[Hashable, int] = {}
    names = (name.strip() if isinstance(name, str) else name for name in trips or [0] * len(points))
    trip_of = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
    rows_of = np.split(np.argsort(trip_of, kind="stable"), np.bincount(trip_of).cumsum()[:-1])
    first_bad = {int(trip_of[row]): row for row in sorted(problems, reverse=True)}
    blame = {trip: in_row(row, problems[row]) for trip, row in first_bad.items()}
    return {
        name: whole.take(rows)._replace(problem=blame.get(trip, ""))
        for trip, (name, rows) in enumerate(zip(numbers, rows_of, strict=True))
    }


def _refuse_days(trace: Trace) -> None:
    """A spreadsheet counts time in days. Taken for seconds, those make every move absurdly quick."""
    if trace.epoch != "own" or trace.times_s is None:
        return
    with np.errstate(invalid="ignore"):
        moves_m = great_circle_m(*trace.points[:-1].T, *trace.points[1:].T)
        steps_s = abs(np.diff(trace.times_s))
    moves = (moves_m > 0) & (steps_s > 0)
    if moves.any() and np.median(steps_s[moves]) < 0.1 and np.median(moves_m[moves] / steps_s[moves]) > 5000:
        raise InputError(
            f"Times such as {np.nanmin(trace.times_s):.5f} seem to count days, as a spreadsheet's do. "
            "Give seconds, or format them as 2027-01-11 08:30:05."
        )


def is_gps_file(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in GPS_FILES


def _joined(traces: list[Trace]) -> Trace:
    if len(traces) == 1:
        return traces[0]
    points = np.concatenate([np.empty((0, 2)), *(trace.points for trace in traces)])
    times = [trace.times_s for trace in traces if trace.times_s is not None]
    if not traces or len(times) < len(traces):
        return Trace(points)
    return Trace(points, np.concatenate(times), traces[0].epoch)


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
    parts = find_parts(header, ("", "gps", "position")) | stop_parts(header)
    axes = [parts[axis][0] if axis in parts else None for axis in ("lat", "lon")]
    return [*axes, *(find_column(header, names.split()) for names in (TIME_NAMES, TRIP_NAMES))]


def _columns(source: Any) -> tuple[list[Any], Callable[[int, str], str]]:
    """Return the cells of each column of `_find_columns`, or None if it is missing, and `Sheet.in_row`."""
    if hasattr(source, "iloc") and hasattr(source, "columns") and geometry_of(source) is None:
        header = header_of(source)
        found = _find_columns(header)
        is_plain = len(set(header)) == len(header)
        if None not in found[:2] and is_plain and find_column(header, ["date"]) is None:
            lat, lon, time, trip = (None if index is None else source.iloc[:, index] for index in found)
            if trip is not None:
                trip = trip.astype(object).where(trip.notna(), None).tolist()
            return [lat, lon, time, trip], lambda position, remark: f"{SOURCE}, row {position + 1}: {remark}"

    table = read_table(source, lambda header: None not in _find_columns(header)[:2], WANTED)
    found = _find_columns(table.header)
    refuse_twins(table, [index for index in found if index is not None])
    columns = [None if index is None else [row.cells[index] for row in table.rows] for index in found]
    if found[2] is not None:
        columns[2] = dated_cells(table, found[2])
    return columns, table.in_row


def _degrees(cells: Any) -> Array:
    try:
        return np.asarray(cells, np.float64)
    except (TypeError, ValueError):
        return np.array([number_in(cell) for cell in cells], np.float64)


def read_times(times: Any) -> Times:
    """Return times as seconds from one epoch, with NaN for each that is missing or cannot be read."""
    has_zone = getattr(getattr(times, "dtype", None), "tz", None) is not None
    cells = np.asarray(times, "datetime64[us]" if has_zone else None if hasattr(times, "dtype") else object)
    if cells.ndim != 1:
        raise InputError("times must be a list of seconds or datetimes, with one for each fix.")
    epoch: Epoch = "own"
    problems: dict[int, str] = {}
    if cells.dtype.kind == "M":
        seconds = (cells - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        epoch = "utc" if has_zone else "wall"
    elif cells.dtype.kind == "m":
        seconds = cells / np.timedelta64(1, "s")
    elif cells.dtype.kind in "fiu":
        seconds = cells.astype(np.float64)
    else:
        seconds, epoch, problems = _read_cells(cells.tolist())

    seconds = np.where(np.isfinite(seconds), seconds, np.nan)
    if np.isnan(seconds).all():
        return Times(None, "own", problems)
    if epoch == "own" and np.nanmedian(seconds) > UNIX_FROM_S:
        # Unix times also come in thousandths, millionths and billionths of a second.
        seconds = seconds / 1000 ** (np.log10(np.fmax(seconds / UNIX_FROM_S, 1)) // 3)
        epoch = "utc"
    return Times(seconds, epoch, problems)


def _read_cells(cells: list[Any]) -> tuple[Array, Epoch, dict[int, str]]:
    """The epoch is that of most cells. A time that has another cannot be compared with theirs."""
    moments = list(map(_moment, with_years_first(cells)))
    counts = Counter(moment[1] for moment in moments if moment and not math.isnan(moment[0]))
    epoch: Epoch = max(counts, key=counts.__getitem__) if counts else "own"
    seconds = np.full(len(cells), np.nan)
    problems = {}
    for row, moment in enumerate(moments):
        if moment is None:
            problems[row] = why_no_time(cells[row], "Give seconds, or write it as 2027-01-11 08:30:05.")
        elif moment[1] == epoch:
            seconds[row] = moment[0]
        elif not math.isnan(moment[0]):
            problems[row] = (
                f"The times are of several kinds: {cells[row]!r:.60} has {KINDS[moment[1]]}, "
                f"and most have {KINDS[epoch]}."
            )
    return seconds, epoch, problems


def _moment(cell: Any) -> tuple[float, Epoch] | None:
    """Return a cell's seconds, which are NaN for a blank, and their epoch; None if it is no time."""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, str):
        if (text := cell.strip()) in words.NO_VALUE:
            return math.nan, "own"
        number = None if ":" in text else number_in(text)
        cell = (date_and_time(text) or _ZONE.sub("", text)) if number is None else number
    if cell is None or type(cell).__name__ in ("NaTType", "NAType"):
        return math.nan, "own"
    if isinstance(cell, datetime.datetime):
        return (cell.timestamp(), "utc") if cell.tzinfo else ((cell - EPOCH).total_seconds(), "wall")
    seconds = float(cell) if isinstance(cell, Real) else time_of_day_s(cell)
    seconds = duration_s(cell) if seconds is None else seconds
    return None if seconds is None else (seconds, "own")


# The tracks of GPX and FIT files.

Track: TypeAlias = list[tuple[float, float, datetime.datetime | None]]
MAX_BYTES = 100_000_000
DEGREES_PER_SEMICIRCLE = 180 / 2**31


def read_tracks(path: Path) -> dict[str, Track]:
    """Return the fixes of each track, by a name that no other has."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        return _read_fit(path) if path.suffix.lower() == ".fit" else _read_gpx(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_gpx(path: Path) -> dict[str, Track]:
    """A file with no recorded track may hold a planned route, which serves as well."""
    try:
        # The XML parser honours the encoding that a file declares, which gpxpy takes to be UTF-8.
        root = ElementTree.fromstring(path.read_bytes().lstrip())
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        gpx = gpxpy.parse(ElementTree.tostring(root, encoding="unicode"))
    except (ElementTree.ParseError, gpxpy.gpx.GPXException, ValueError, LookupError) as error:
        raise InputError(f"{path} is damaged, or is not a GPX file: {error!s:.100}.") from error
    recorded = [(track.name, [*track.walk(only_points=True)]) for track in gpx.tracks]
    planned = [(route.name, route.points) for route in gpx.routes]
    lines = [line for line in recorded if line[1]] or [line for line in planned if line[1]]
    if not lines:
        instead = ", only waypoints" if gpx.waypoints else ""
        raise InputError(f"{path} holds no track{instead}. Export the recorded activity or track.")
    tracks: dict[str, Track] = {}
    for number, (given, points) in enumerate(lines, 1):
        name = given or f"Track {number}"
        while name in tracks:
            name = f"{name} ({number})"
        tracks[name] = [(point.latitude, point.longitude, _in_utc(point.time)) for point in points]
    return tracks


def _in_utc(time: datetime.datetime | None) -> datetime.datetime | None:
    """GPX's times are in UTC unless they say otherwise."""
    return time.replace(tzinfo=datetime.UTC) if time and not time.tzinfo else time


def _read_fit(path: Path) -> dict[str, Track]:
    track: Track = []
    try:
        with fitdecode.FitReader(
            path, check_crc=fitdecode.CrcCheck.RAISE, error_handling=fitdecode.ErrorHandling.IGNORE
        ) as frames:
            for frame in frames:
                if frame.frame_type == fitdecode.FIT_FRAME_DATA and frame.name == "record":
                    lat, lon, time = (
                        frame.get_value(name, fallback=None)
                        for name in ("position_lat", "position_long", "timestamp")
                    )
                    if lat is not None and lon is not None:
                        track.append((lat * DEGREES_PER_SEMICIRCLE, lon * DEGREES_PER_SEMICIRCLE, time))
    except (fitdecode.FitError, ValueError, LookupError, TypeError, AssertionError) as error:
        raise InputError(f"{path} is damaged, or is not a FIT file: {error!s:.100}.") from error
    if not track:
        raise InputError(f"{path} holds no track. It may be of settings, or of an activity indoors.")
    return {path.stem: track}
