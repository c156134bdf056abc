"""A table as the stops or trips of a call. A frame of plain numbers is never read cell by cell."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.tables import words
from router.tables.columns import Parts, find_column, folded, words_in
from router.tables.reading import is_label_of_totals, is_table
from router.tables.records import geometry_of, header_of
from router.tables.stop_columns import holds_stop
from router.tables.stops import read_stops, stop_parts
from router.tables.trips import PLANNED_NAMES, end_parts, planned_times, read_trips, via_marks


def stops_of(table: Any) -> Any:
    """Return a stop for each row: an N × 2 array, or a list in which a bad row is its error."""
    if (shapes := geometry_of(table)) is not None:
        if hasattr(shapes, "geom_type") and ((shapes.geom_type == "Point") & ~shapes.is_empty).all():
            own = np.column_stack((shapes.y, shapes.x))
            if own.any(axis=1).all() or not hasattr(table, "columns"):  # a row at 0,0 may have an address
                return own
        if not hasattr(table, "columns"):
            return list(shapes)
    elif hasattr(table, "columns"):
        header = header_of(table)
        if holds_stop(parts := stop_parts(header)):
            if (points := _points(table, [parts])) is not None:
                return points
        elif len(header) == 1:
            return np.asarray(table.to_numpy())[:, 0]
        elif len(header) == 2 and not parts and _may_be_in_order(header):
            return table.to_numpy()
    return read_stops(table).stops_or_errors()


def timed_trips_of(table: Any) -> tuple[Any, dict[str, list[Any]]]:
    """Return `trips_of` a table, and its `planned_times`."""
    if hasattr(table, "columns") and find_column(header_of(table), PLANNED_NAMES) is None:
        return trips_of(table), {}
    sheet = read_trips(table)
    return sheet.trips_or_errors(), planned_times(sheet.table)


def trips_of(table: Any) -> Any:
    """Return the stops of each row's trip: an array, or a list in which a bad row starts with its error."""
    if hasattr(table, "columns") and not via_marks(header := header_of(table)):
        if ends := end_parts(header):
            if (points := _points(table, ends)) is not None:
                return points
        elif len(header) in (2, 4) and _may_be_in_order(header) and not stop_parts(header):
            return table.to_numpy()
    return read_trips(table).trips_or_errors()


def _points(frame: Any, stops: Sequence[Parts]) -> Array | None:
    """Return the stops' lat and lon columns side by side, if numbers alone say where every stop is."""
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
    has_address = any(parts.keys() - {"lat", "lon"} for parts in stops)
    return None if has_address and (np.isnan(points) | (points == 0)).any() else points


def _may_be_in_order(header: Sequence[str]) -> bool:
    """Tell whether no name speaks against taking the columns as lat before lon, and start before end."""
    for index, name in enumerate(header):
        other_axis = ("lat",) if index % 2 else ("lon", "lng")
        other_end = words.TO if index < len(header) / 2 else words.FROM
        said = set(words_in(name))
        if any(axis in folded(name) for axis in other_axis) or said & {
            *other_end,
            "x" if index % 2 == 0 else "y",
        }:
            return False
    return True


def as_sequence(items: Any, what: str) -> Any:
    """Return a list or an array of stops. In those of a table, a row that holds none is its error."""
    if is_table(items) or hasattr(items, "geometry"):
        return stops_of(items)
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r:.60}.")
    listed = items if isinstance(items, list | np.ndarray) else list(items)
    if len(listed) == 2 and all(isinstance(item, Real) for item in listed):
        raise InputError(f"{what} must be a list, not one point. Put it in a list: [{tuple(listed)}].")
    return listed
