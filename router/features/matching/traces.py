"""The traces that users give, as arrays, tables or GPS files."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError
from router.core.files import PathLike
from router.core.geometry import great_circle_m
from router.core.progress import Progress
from router.features.matching.gps_files import Track, format_of, gps_files_in, read_tracks
from router.features.matching.times import Epoch, read_times, run_on, spans_clock_change, unix_times
from router.tables.cells import number_in
from router.tables.columns import UNNAMED, Named, find_column, find_parts, refuse_twins
from router.tables.options import Input
from router.tables.reading import is_table, read_table
from router.tables.records import SOURCE, geometry_of, header_of
from router.tables.sheet import Sheet
from router.tables.stops import stop_parts
from router.tables.trips import dated_cells

MAX_FIXES = 1_000_000  # in one trace
TIME_NAMES = "time timestamp datetime time_s recorded_at gps_time utc time_utc ts t seconds zeit date"
TRIP_NAMES = (
    "trip trip_id trace trace_id track track_id track_fid journey journey_id ride_id vehicle vehicle_id"
)
WANTED = "lat and lon, and perhaps time and trip."
APART_M = 50  # Pieces of a file whose ends are further apart than this are not joined up.


class OtherColumns(NamedTuple):
    """The columns of a table of fixes that matching does not read, which its result carries along."""

    sheet: Sheet  # their headings and the file's style; it has no rows
    cells: Array  # objects, with a row for each fix


class Trace(NamedTuple):
    points: Array  # (lat, lon) rows, with NaN where a fix has no position
    times_s: Array | None = None  # NaN where a fix has no time
    epoch: Epoch = "own"
    problem: str = ""  # why its file or its times cannot be read
    file: PathLike | None = None  # where it was read from; no output may replace that
    # The rows that begin a new *piece*. Nothing was recorded of the way to there from the row before.
    breaks: tuple[int, ...] = ()
    others: OtherColumns | None = None

    def take(self, rows: Array) -> "Trace":
        """Return some rows of a trace that is in one piece."""
        return self._replace(
            points=self.points[rows],
            times_s=None if self.times_s is None else self.times_s[rows],
            others=self.others and self.others._replace(cells=self.others.cells[rows]),
        )

    def in_unix_time(self) -> "Trace":
        """Return the trace with Unix times, if its times are those of a wall clock."""
        if self.epoch != "wall" or self.times_s is None:
            return self
        return self._replace(times_s=unix_times(self.times_s, self.points), epoch="utc")


def read_trace(fixes: Any, times: Any = None) -> Trace:
    """Read the argument of `Router.match`. If `times` are given, they replace the trace's own."""
    if isinstance(fixes, Trace):
        trace = fixes
    elif is_gps_file(fixes) or is_table(fixes) or isinstance(fixes, str):
        traces = read_traces(fixes)
        if len(traces) > 1 and not is_gps_file(fixes):
            raise InputError(f"There are {len(traces):,} trips. Use matches, or give one trip alone.")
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
    return _with_running_times([trace._replace(times_s=seconds, epoch=epoch, problem="")])[0]


def read_traces(source: Any) -> dict[Hashable, Trace]:
    """Return each trip of a table, each track of a GPS file, or each GPS file of a folder.

    A time, or a folder's file, that cannot be read is the `problem` of its own trip alone.
    """
    if isinstance(source, dict) and source and all(isinstance(trace, Trace) for trace in source.values()):
        return source
    given = Input.of(source)
    if given.file is not None and Path(given.file).expanduser().is_dir() and not is_table(str(given.file)):
        given.refuse_other_options(())
        return _traces_of_folder(Path(given.file).expanduser())
    if given.file is not None and is_gps_file(given):
        given.refuse_other_options(())
        tracks = read_tracks(Path(given.file).expanduser())
        return {name: _trace_of(track, given.file) for name, track in tracks.items()}
    columns = _columns_of_frame(source) or _columns_of_table(given)
    if not len(columns.lat):
        raise InputError(f"The table is empty. It needs rows with {WANTED}")
    points = np.column_stack((_degrees(columns.lat), _degrees(columns.lon)))
    times = read_times([] if columns.time is None else columns.time)
    whole = Trace(points, times.seconds, times.epoch, file=given.file, others=columns.others)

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
    traces = [
        whole.take(rows)._replace(problem=problem_of.get(trip, "")) for trip, rows in enumerate(rows_of)
    ]
    return dict(zip(numbers, _with_running_times(traces), strict=True))


def _traces_of_folder(folder: Path) -> dict[Hashable, Trace]:
    files = gps_files_in(folder)
    traces: dict[Hashable, Trace] = {}
    with Progress("Reading", len(files)) as progress:
        for file in files:
            try:
                traces[file.name] = read_trace(file)
            except InputError as error:
                traces[file.name] = Trace(np.empty((0, 2)), problem=str(error), file=file)
            progress.advance()
    return traces


def _with_running_times(traces: list[Trace]) -> list[Trace]:
    """Return the trips of one table with times that do not jump at midnight or when the clocks change."""
    timed = [(trace, trace.times_s) for trace in traces if trace.times_s is not None]
    if timed and traces[0].epoch == "own":
        return [trace._replace(times_s=run_on(times_s)) for trace, times_s in timed]
    if any(trace.epoch == "wall" and spans_clock_change(times_s, trace.points) for trace, times_s in timed):
        return [trace.in_unix_time() for trace in traces]  # all of them, since they share a column
    return traces


def _trace_of(track: Track, file: PathLike) -> Trace:
    """Return a track as a trace that breaks between segments, unless they are as close as its fixes are."""
    fixes = [fix for segment in track for fix in segment]
    points = _points([(fix.lat, fix.lon) for fix in fixes])
    times = read_times([fix.time for fix in fixes])
    starts = offsets(list(map(len, track)))[1:-1]
    breaks: tuple[int, ...] = ()
    if len(starts):
        moves_m = _moves_m(points)
        within_m = np.delete(moves_m, starts - 1)
        usual_m = np.median(within_m if len(within_m) else moves_m)
        breaks = tuple(starts[moves_m[starts - 1] > max(APART_M, 2 * usual_m)].tolist())
    return Trace(points, times.seconds, times.epoch, file=file, breaks=breaks)


def _moves_m(points: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.asarray(great_circle_m(*points[:-1].T, *points[1:].T))


def _refuse_days(trace: Trace, rows: Array, trips: Array) -> None:
    """Refuse times that count days, as a spreadsheet's do. Read as seconds, they give absurd speeds.

    `rows` lists the fixes trip by trip, and `trips` has the trip of each of those.
    """
    if trace.epoch != "own" or trace.times_s is None:
        return
    moves_m = _moves_m(trace.points[rows])
    steps_s = abs(np.diff(trace.times_s[rows]))
    moves = (moves_m > 0) & (steps_s > 0) & (np.diff(trips) == 0)
    if moves.any() and np.median(steps_s[moves]) < 0.1 and np.median(moves_m[moves] / steps_s[moves]) > 5000:
        raise InputError(
            f"Times such as {np.nanmin(trace.times_s):.5f} seem to count days, as a spreadsheet's do. "
            "Give seconds, or format them as 2027-01-11 08:30:05."
        )


def is_gps_file(given: Any) -> bool:
    file = Input.of(given).file
    return file is not None and format_of(file) is not None


def _joined(traces: list[Trace]) -> Trace:
    """Return the tracks of a file as one trace, which has times only if every track has.

    It breaks wherever a track does not begin at the end of the one before.
    """
    if len(traces) == 1:
        return traces[0]
    points = np.concatenate([trace.points for trace in traces])
    moves_m = _moves_m(points)
    breaks: list[int] = []
    for trace, start in zip(traces, offsets([len(each.points) for each in traces]).tolist(), strict=False):
        if start and moves_m[start - 1] > APART_M:
            breaks.append(start)
        breaks += [start + row for row in trace.breaks]
    joined = Trace(points, file=traces[0].file, breaks=tuple(breaks))
    times = [trace.times_s for trace in traces if trace.times_s is not None]
    if len(times) < len(traces):
        return joined
    return joined._replace(times_s=np.concatenate(times), epoch=traces[0].epoch)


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
    raise InputError(f"Fixes must be (lat, lon) rows, a table, or a GPX, TCX or FIT file, not {given!r:.60}.")


class _Columns(NamedTuple):
    """The cells of a table of fixes, by column. A column that the table lacks is None."""

    lat: Any
    lon: Any
    time: Any
    trip: Any
    others: OtherColumns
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
    unread = _unread_columns(header, found)
    rest = frame.iloc[:, unread]
    cells = rest.astype(object).where(rest.notna(), None).to_numpy(object)
    others = OtherColumns(Sheet(SOURCE, [header[index] for index in unread]), cells)
    return _Columns(
        lat, lon, time, trip, others, lambda position, remark: f"{SOURCE}, row {position + 1}: {remark}"
    )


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
    unread = _unread_columns(sheet.header, found)
    cells = np.empty((len(sheet.rows), len(unread)), object)
    for position, index in enumerate(unread):
        cells[:, position] = np.fromiter(sheet.column(index), object)
    others = OtherColumns(replace(sheet, header=[sheet.header[index] for index in unread], rows=[]), cells)
    return _Columns(lat, lon, time, trip, others, sheet.in_row)


def _unread_columns(header: Sequence[str], found: Sequence[int | None]) -> list[int]:
    """Return the other columns, but for the shapes and one with no heading, such as a saved frame's index."""
    return [index for index, name in enumerate(header) if index not in found and name not in ("", "geometry")]


def _degrees(cells: Any) -> Array:
    try:
        return np.asarray(cells, np.float64)
    except (TypeError, ValueError):
        return np.array([number_in(cell) for cell in cells], np.float64)
