"""The stops, trips and weights that a call is given, with the user's own rows if they came as a table.

A frame whose stops are plain numbers is read by column. Its cells are read only if its rows are asked for.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import shapely

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.files import PathLike
from router.core.points import POLYGONS, middle_of
from router.tables import words
from router.tables.cells import decimal_mark_of, plain_numbers, quantity_in, text_of
from router.tables.columns import Parts, find_column, folded, refuse_twins, words_in
from router.tables.options import Input
from router.tables.reading import is_label_of_totals, is_table
from router.tables.records import SOURCE, from_frame, geometry_of, header_of
from router.tables.sheet import Sheet
from router.tables.stops import StopSheet, holds_stop, read_stops, row_names, row_titles, stop_parts
from router.tables.trips import PLANNED_NAMES, end_parts, planned_times, read_trips, via_roles


class Given:
    """The stops or the trips of one argument.

    Attributes:
        values: A list or an array with a stop or a trip for each row. A bad row has its error in place of
            its stop, or of its trip's start.
        file: The file that was read, if any. No output may replace it.
    """

    def __init__(
        self,
        values: Any,
        *,
        sheet: Sheet | None = None,
        frame: Any = None,
        names: list[str] | None = None,
        file: PathLike | None = None,
    ) -> None:
        self.values = values
        self.file = file
        self._sheet = sheet
        self._frame = copy(frame)  # the caller may change the frame before its rows are asked for
        self._names = names

    @property
    def sheet(self) -> Sheet | None:
        """The user's own rows, one for each of `values`, or None if these did not come as a table."""
        if self._sheet is None and self._frame is not None:
            self._sheet = from_frame(self._frame)
        return self._sheet

    @property
    def table(self) -> Any:
        """The `sheet`, or the frame if its cells have not been read. It serves for reading one column."""
        return self._frame if self._sheet is None else self._sheet

    @cached_property
    def names(self) -> list[str] | None:
        """Each row's id or name, else its address, else its number."""
        if self._names is not None or self.sheet is None:
            return self._names
        return row_names(self.sheet)

    @property
    def titles(self) -> list[str] | None:
        """The `names`, with the name that a person would know a row by after each id."""
        if self.sheet is None or self.names is None:
            return None
        return row_titles(self.sheet, self.names)

    @cached_property
    def times(self) -> dict[str, list[Any]]:
        """Each trip's time to "depart" and to "arrive", or nothing if the table gives no such time."""
        # A frame with a column of times is never read by column, so its sheet is there from the start.
        return {} if self._sheet is None else planned_times(self._sheet)


def given_stops(stops: Any, what: str = "stops") -> Given:
    """Read the stops of a list, an array or a table. Messages call the argument `what`."""
    if isinstance(stops, Given):
        return stops
    if isinstance(stops, StopSheet):
        return Given(stops.stops_or_errors(), sheet=stops.sheet, names=stops.names)
    if not is_table(stops) and not hasattr(stops, "geometry"):
        return Given(_listed(stops, what))
    if (values := _stops_by_column(stops)) is not None:
        return Given(values, frame=stops if hasattr(stops, "columns") else None)
    read = read_stops(stops)
    return Given(read.stops_or_errors(), sheet=read.sheet, names=read.names, file=Input.of(stops).file)


def given_trips(trips: Any, what: str = "pairs") -> Given:
    """Read the trips of a list, an array or a table. Messages call the argument `what`."""
    if isinstance(trips, Given):
        return trips
    if not is_table(trips):
        return Given(_listed(trips, what))
    if (values := _trips_by_column(trips)) is not None:
        return Given(values, frame=trips)
    read = read_trips(trips)
    return Given(read.trips_or_errors(), sheet=read.sheet, file=Input.of(trips).file)


def _listed(items: Any, what: str) -> Any:
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r:.60}.")
    listed = items if isinstance(items, list | np.ndarray) else list(items)
    if len(listed) == 2 and all(isinstance(item, Real) for item in listed):
        raise InputError(f"{what} must be a list, not one point. Put it in a list: [{tuple(listed)}].")
    return listed


def _stops_by_column(frame: Any) -> Any:
    """Return the stops of a frame or a GeoSeries, or None if the table must be read cell by cell."""
    is_frame = hasattr(frame, "columns")
    if (shapes := getattr(frame, "geometry", None)) is not None:
        # Beside polygons, a frame may have columns with better middles.
        kinds = ["Point"] if is_frame else ["Point", *POLYGONS]
        if hasattr(shapes, "geom_type") and (shapes.geom_type.isin(kinds) & ~shapes.is_empty).all():
            middles = np.asarray(geometry_of(frame))
            if not is_frame:
                middles = middle_of(middles)
            points = np.column_stack((shapely.get_y(middles), shapely.get_x(middles)))
            if points.any(axis=1).all() or not is_frame:  # a frame's row at 0,0 may have an address
                return points
        return None if is_frame else list(geometry_of(frame))
    if not is_frame:
        return None
    header = header_of(frame)
    parts = stop_parts(header)
    if holds_stop(parts):
        return _points(frame, [parts])
    if len(header) == 1:
        return np.asarray(frame.to_numpy())[:, 0]
    if len(header) == 2 and not parts and _may_be_in_order(header):
        return frame.to_numpy()
    return None


def _trips_by_column(frame: Any) -> Any:
    """Return the trips of a frame, or None if the table must be read cell by cell."""
    if not hasattr(frame, "columns"):
        return None
    header = header_of(frame)
    if via_roles(header) or find_column(header, PLANNED_NAMES) is not None:
        return None
    if ends := end_parts(header):
        return _points(frame, ends)
    if len(header) in (2, 4) and _may_be_in_order(header) and not stop_parts(header):
        return frame.to_numpy()
    return None


def _points(frame: Any, stops: Sequence[Parts]) -> Array | None:
    """Return the stops' lat and lon columns side by side, or None if some row needs more than these."""
    if not all(len(parts.get(axis, ())) for parts in stops for axis in ("lat", "lon")):
        return None
    chosen = [parts[axis][0] for parts in stops for axis in ("lat", "lon")]
    names = [folded(name) for name in header_of(frame)]
    if any(names.count(names[index]) > 1 for index in chosen):
        return None
    columns = [np.asarray(frame[frame.columns[index]].to_numpy()) for index in chosen]
    if any(column.dtype.kind not in "fiu" for column in columns):
        return None
    points = np.column_stack(columns)
    if len(frame) and is_label_of_totals(next(iter(np.asarray(frame.tail(1).to_numpy())[0]))):
        return None
    # A row with no coordinates falls back on its address, which takes reading the cells.
    has_address = any(parts.keys() - {"lat", "lon"} for parts in stops)
    return None if has_address and (np.isnan(points) | (points == 0)).any() else points


def _may_be_in_order(header: Sequence[str]) -> bool:
    """Tell whether the columns may be read as lat, lon and as start, end: no name says otherwise."""
    for index, name in enumerate(header):
        other_axis = ("lat",) if index % 2 else ("lon", "lng")
        other_end = words.TO if index < len(header) / 2 else words.FROM
        name_words = set(words_in(name))
        other_letter = "y" if index % 2 else "x"
        if any(axis in folded(name) for axis in other_axis) or name_words & {*other_end, other_letter}:
            return False
    return True


# Weights say how much each row counts: the trips of a flow, or the beds of a hospital.

FLOW_NAMES = ("trips", "flow", "flows", "weight", "weights", "count", "volume", "demand")


class Weights(NamedTuple):
    values: Array  # 0 for a row that has a problem
    problems: dict[int, str]


def given_weights(weights: Any, what: str, count: int | None = None, argument: str = "weights") -> Array:
    """Return a caller's numbers, one for each `what`. Messages call them by the name of their `argument`."""
    if isinstance(weights, str):
        raise InputError(f"{argument}={weights!r:.60} names a column, but the {what}s are not a table.")
    try:
        values = np.asarray(weights if hasattr(weights, "__len__") else list(weights), np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty((0, 0))
    if values.ndim != 1:
        raise InputError(
            f"{argument} must be a number for each {what}, or a column's name, not {weights!r:.60}."
        )
    if count not in (None, len(values)):
        raise InputError(f"Give a weight for each of the {count:,} {what}s, not {len(values):,}.")
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(f"{argument}[{bad[0]}] is {values[bad[0]]}. A weight must be a number, 0 or more.")
    return values


def column_names(table: Any) -> list[str]:
    """Return the header of a Sheet or a frame."""
    return table.header if isinstance(table, Sheet) else header_of(table)


def flow_column(table: Any) -> str | None:
    """Return the name of the column of a Sheet or a frame that says how many trips each row stands for."""
    column = find_column(column_names(table), FLOW_NAMES)
    return None if column is None else column_names(table)[column]


def column_weights(table: Any, name: str) -> Weights:
    """Read a column of a Sheet or a frame."""
    header = column_names(table)
    column = header.index(name) if name in header else find_column(header, [name])
    if column is None:
        raise InputError(f"There is no column {name!r:.60} of weights. The columns are {header!s:.300}.")
    refuse_twins(table if isinstance(table, Sheet) else Sheet(SOURCE, header), [column])
    if isinstance(table, Sheet):
        cells: Any = table.column(column)
        values = _numbers(cells, name, table.decimal_mark(column))
    else:
        series = table[table.columns[column]]
        cells = np.asarray(series.to_numpy())
        if cells.dtype.kind in "fiu":
            values = cells.astype(np.float64)
        else:
            cells = series.to_list()  # as a Sheet holds them; NumPy would call a duration a number
            values = _numbers(cells, name, decimal_mark_of(cells))
    bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
    values[bad] = 0
    problems = {
        row: f"Its {header[column]} is {text_of(cells[row]).strip()!r:.40}, not a number of 0 or more."
        for row in bad.tolist()
    }
    if problems and len(problems) == len(values):
        raise InputError(f"The column {name!r:.60} holds no weights. Name one that has numbers of 0 or more.")
    return Weights(values, problems)


def _numbers(cells: Any, name: str, decimal_mark: str) -> Array:
    """Return each cell's number, or NaN if it holds anything else."""
    if decimal_mark == "." and (numbers := plain_numbers(cells)) is not None:
        return numbers
    try:
        quantities = [quantity_in(cell, decimal_mark) for cell in cells]
    except InputError as doubt:
        raise InputError(f"In the column {name!r:.60}, {doubt}") from None
    return np.array([each.number if each and not each.unit else np.nan for each in quantities], np.float64)
