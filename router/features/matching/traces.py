"""The traces that users give, as arrays, tables or GPS files."""

import datetime
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias
from xml.etree import ElementTree

import fitdecode
import gpxpy
import gpxpy.gpx
import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.files import PathLike
from router.core.geometry import great_circle_m
from router.tables.cells import decimal_mark_of, number_in, timestamp_in, with_years_first
from router.tables.columns import UNNAMED, Named, find_column, find_parts, refuse_twins
from router.tables.options import Input
from router.tables.reading import is_table, read_table
from router.tables.records import SOURCE, geometry_of, header_of
from router.tables.stops import stop_parts
from router.tables.trips import dated_cells

MAX_FIXES = 1_000_000  # in one trace
GPS_FILES = (".gpx", ".fit")
TIME_NAMES = "time timestamp datetime time_s recorded_at gps_time utc time_utc ts t seconds zeit date"
TRIP_NAMES = "trip trip_id trace trace_id track track_id journey journey_id ride_id vehicle vehicle_id"
WANTED = "lat and lon, and perhaps time and trip."
MIN_UNIX_TIME_S = 1e8  # a smaller number counts from a start of the user's own
UNIX_EPOCH = datetime.datetime(1970, 1, 1)

# What times count from: 1970 in UTC, 1970 on the wall clock at the map, or a start of the user's own.
Epoch = Literal["utc", "wall", "own"]
EPOCH_WORDS: dict[Epoch, str] = {"utc": "a date and a zone", "wall": "a date and no zone", "own": "no date"}
Track: TypeAlias = list[tuple[float, float, datetime.datetime | None]]  # each fix's lat, lon and time


class Trace(NamedTuple):
    points: Array  # (lat, lon) rows, with NaN where a fix has no position
    times_s: Array | None = None  # NaN where a fix has no time
    epoch: Epoch = "own"
    problem: str = ""  # why its times cannot be used
    file: PathLike | None = None  # where it was read from; no output may replace that

    def take(self, rows: Array) -> "Trace":
        return self._replace(
            points=self.points[rows], times_s=None if self.times_s is None else self.times_s[rows]
        )


class Times(NamedTuple):
    seconds: Array | None  # None if every one is missing
    epoch: Epoch
    problems: dict[int, str]  # why a time cannot be read, by its position


def read_trace(fixes: Any, times: Any = None) -> Trace:
    """Read the argument of `Router.match`. If `times` are given, they replace the trace's own."""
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
    return Trace(trace.points, seconds, epoch, file=trace.file)


def read_traces(source: Any) -> dict[Hashable, Trace]:
    """Return each trip of a table, or each track of a GPS file, in the order of their first fixes.

    A time that cannot be read is the `problem` of its own trip alone.
    """
    if isinstance(source, dict) and source and all(isinstance(trace, Trace) for trace in source.values()):
        return source
    given = Input.of(source)
    if given.file is not None and is_gps_file(given):
        given.refuse_other_options(())
        tracks = _read_tracks(Path(given.file).expanduser())
        return {name: _trace_of(track, given.file) for name, track in tracks.items()}
    columns = _columns_of_frame(source) or _columns_of_table(given)
    if not len(columns.lat):
        raise InputError(f"The table is empty. It needs rows with {WANTED}")
    points = np.column_stack((_degrees(columns.lat), _degrees(columns.lon)))
    times = read_times([] if columns.time is None else columns.time)
    whole = Trace(points, times.seconds, times.epoch, file=given.file)

    # Number the trips as they first appear, and group the rows by those numbers.
    numbers: dict[Hashable, int] = {}
    names = (name.strip() if isinstance(name, str) else name for name in columns.trip or [0] * len(points))
    trip_of = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)
    by_trip = np.argsort(trip_of, kind="stable")
    _refuse_days(whole, by_trip, trip_of[by_trip])
    rows_of = np.split(by_trip, np.bincount(trip_of).cumsum()[:-1])
    problem_of: dict[int, str] = {}  # for each trip, that of its first bad row
    for row, problem in sorted(times.problems.items()):
        if (trip := int(trip_of[row])) not in problem_of:
            problem_of[trip] = columns.in_row(row, problem)
    return {
        name: whole.take(rows_of[trip])._replace(problem=problem_of.get(trip, ""))
        for name, trip in numbers.items()
    }


def _trace_of(track: Track, file: PathLike) -> Trace:
    times = read_times([time for _, _, time in track])
    return Trace(_points([(lat, lon) for lat, lon, _ in track]), times.seconds, times.epoch, file=file)


def _refuse_days(trace: Trace, rows: Array, trips: Array) -> None:
    """Refuse times that count days, as a spreadsheet's do. Read as seconds, they give absurd speeds.

    `rows` lists the fixes trip by trip, and `trips` has the trip of each of those.
    """
    if trace.epoch != "own" or trace.times_s is None:
        return
    points = trace.points[rows]
    with np.errstate(invalid="ignore"):
        moves_m = great_circle_m(*points[:-1].T, *points[1:].T)
        steps_s = abs(np.diff(trace.times_s[rows]))
    moves = (moves_m > 0) & (steps_s > 0) & (np.diff(trips) == 0)
    if moves.any() and np.median(steps_s[moves]) < 0.1 and np.median(moves_m[moves] / steps_s[moves]) > 5000:
        raise InputError(
            f"Times such as {np.nanmin(trace.times_s):.5f} seem to count days, as a spreadsheet's do. "
            "Give seconds, or format them as 2027-01-11 08:30:05."
        )


def is_gps_file(given: Any) -> bool:
    file = Input.of(given).file
    return file is not None and Path(file).suffix.lower() in GPS_FILES


def _joined(traces: list[Trace]) -> Trace:
    """Return the tracks of a file as one trace, which has times only if every track has."""
    if len(traces) == 1:
        return traces[0]
    points = np.concatenate([trace.points for trace in traces])
    times = [trace.times_s for trace in traces if trace.times_s is not None]
    if len(times) < len(traces):
        return Trace(points, file=traces[0].file)
    return traces[0]._replace(points=points, times_s=np.concatenate(times))


def _points(given: Any) -> Array:
    """Return (lat, lon) rows for such rows, shapely points, a GeoSeries or a line."""
    if (shapes := geometry_of(given)) is not None:
        given = list(shapes)
    if getattr(given, "geom_type", None) == "LineString":
        return np.array([(lat, lon) for lon, lat, *_ in given.coords]).reshape(-1, 2)
    try:
        if isinstance(given, list | tuple) and given and hasattr(given[0], "geom_type"):
            given = [(point.y, point.x) for point in given]
        points = np.asarray(given if hasattr(given, "__len__") else list(given), np.float64)
        if points.size == 0 or (points.ndim == 2 and points.shape[1] == 2):
            return points.reshape(-1, 2)
    except (TypeError, ValueError, AttributeError, OverflowError):
        pass
    raise InputError(f"Fixes must be (lat, lon) rows, a table, or a GPX or FIT file, not {given!r:.60}.")


class _Columns(NamedTuple):
    """The cells of a table of fixes, by column. A column that the table lacks is None."""

    lat: Any
    lon: Any
    time: Any
    trip: Any
    in_row: Callable[[int, str], str]  # as `Sheet.in_row`


def _find_columns(header: Sequence[str], named: Named = UNNAMED) -> list[int | None]:
    """Return the positions of the columns of latitude, longitude, time and trip."""
    parts = stop_parts(header, named)
    if not any(named):
        parts = find_parts(header, ("", "gps", "position")) | parts
    axes = [parts[axis][0] if axis in parts else None for axis in ("lat", "lon")]
    return [*axes, *(find_column(header, names.split()) for names in (TIME_NAMES, TRIP_NAMES))]


def _columns_of_frame(frame: Any) -> _Columns | None:
    """Take a plain DataFrame's columns as they are, which is quick. Return None for any other table."""
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")) or geometry_of(frame) is not None:
        return None
    header = header_of(frame)
    found = _find_columns(header)
    has_twins = len(set(header)) < len(header)
    if None in found[:2] or has_twins or find_column(header, ["date"]) is not None:
        return None
    lat, lon, time, trip = (None if index is None else frame.iloc[:, index] for index in found)
    if trip is not None:
        trip = trip.astype(object).where(trip.notna(), None).tolist()
    return _Columns(lat, lon, time, trip, lambda position, remark: f"{SOURCE}, row {position + 1}: {remark}")


def _columns_of_table(table: Input) -> _Columns:
    named = Named(None, table.lat, table.lon).check()

    def is_header(header: Sequence[str]) -> bool:
        return None not in _find_columns(header, named)[:2]

    sheet = read_table(table, is_header, WANTED, options=("lat", "lon"))
    found = _find_columns(sheet.header, named)
    refuse_twins(sheet, [index for index in found if index is not None])
    lat, lon, time, trip = (None if index is None else sheet.column(index) for index in found)
    if found[2] is not None:
        time = dated_cells(sheet, found[2])
    return _Columns(lat, lon, time, trip, sheet.in_row)


def _degrees(cells: Any) -> Array:
    try:
        return np.asarray(cells, np.float64)
    except (TypeError, ValueError):
        return np.array([number_in(cell) for cell in cells], np.float64)


def read_times(times: Any) -> Times:
    """Return times as seconds from one epoch, with NaN for each that is missing or cannot be read."""
    has_zone = getattr(getattr(times, "dtype", None), "tz", None) is not None
    if has_zone:
        cells = np.asarray(times, "datetime64[us]")  # pandas converts these to UTC
    else:
        cells = np.asarray(times, None if hasattr(times, "dtype") else object)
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
    if epoch == "own" and np.nanmedian(seconds) > MIN_UNIX_TIME_S:
        # Unix times also come in ms, µs and ns. Divide each by the power of 1000 that makes it seconds.
        seconds = seconds / 1000 ** (np.log10(np.fmax(seconds / MIN_UNIX_TIME_S, 1)) // 3)
        epoch = "utc"
    return Times(seconds, epoch, problems)


def _read_cells(cells: list[Any]) -> tuple[Array, Epoch, dict[int, str]]:
    """Return the seconds, the epoch of most cells, and the problems. A time of another epoch is a problem."""
    decimal_mark = decimal_mark_of(cells)
    moments: dict[int, tuple[float, Epoch]] = {}
    problems = {}
    for row, cell in enumerate(with_years_first(cells)):
        try:
            if moment := _seconds_and_epoch(cell, decimal_mark):
                moments[row] = moment
        except InputError as problem:
            problems[row] = str(problem)

    counts = Counter(own_epoch for _, own_epoch in moments.values())
    epoch: Epoch = max(counts, key=counts.__getitem__) if counts else "own"
    seconds = np.full(len(cells), np.nan)
    for row, (own_seconds, own_epoch) in moments.items():
        if own_epoch == epoch:
            seconds[row] = own_seconds
        else:
            problems[row] = (
                f"The times are of several kinds: {cells[row]!r:.60} has {EPOCH_WORDS[own_epoch]}, "
                f"and most have {EPOCH_WORDS[epoch]}."
            )
    return seconds, epoch, problems


def _seconds_and_epoch(cell: Any, decimal_mark: str) -> tuple[float, Epoch] | None:
    """Return a fix's time, or None if its cell is blank. Raise an InputError if the cell is no time."""
    time = timestamp_in(cell, decimal_mark)
    if isinstance(time, datetime.datetime):
        return (time.timestamp(), "utc") if time.tzinfo else ((time - UNIX_EPOCH).total_seconds(), "wall")
    return None if time is None else (time, "own")


# GPX and FIT files

MAX_GPS_FILE_BYTES = 100_000_000
DEGREES_PER_SEMICIRCLE = 180 / 2**31


def _read_tracks(path: Path) -> dict[str, Track]:
    """Return the fixes of each track, by a name that no other has."""
    try:
        if path.stat().st_size > MAX_GPS_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_GPS_FILE_BYTES // 10**6} MB. Split it.")
        return _read_fit(path) if path.suffix.lower() == ".fit" else _read_gpx(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def _read_gpx(path: Path) -> dict[str, Track]:
    """Read the recorded tracks or, if the file has none, its planned routes."""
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
