"""Tables of figures for streets: speeds by way, and factors or penalties by edge, way or shape."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import shapely

from router.core.arrays import Array
from router.core.errors import InputError
from router.tables import words
from router.tables.cells import number_in, plain_numbers, quantity_in, text_of
from router.tables.columns import find_column, find_parts, folded, refuse_twins, words_in
from router.tables.options import Input, TableLike
from router.tables.reading import is_table, read_table
from router.tables.records import SOURCE, geometry_of, header_of
from router.tables.sheet import Row, Sheet

_SPEED_WORDS = set(words.SPEEDS.split())
_NEW_WORDS = set(words.NEW_SPEED.split())
_OLD_WORDS = set(words.OLD_SPEED.split())
_NOT_UNITS = _SPEED_WORDS | _NEW_WORDS | _OLD_WORDS | set(words.SPEED_FILLERS.split())
_WAY_ID = re.compile(r"(?:way/|w)?(-?\d{1,18})(?:[.,]0+)?")


def read_speeds(path: TableLike) -> dict[Any, float]:
    """Return km/h by way id, or by way id and direction.

    A bad row is an error: skipping it would change the routes unnoticed.
    """

    def is_header(header: Sequence[str]) -> bool:
        return find_column(header, words.WAYS) is not None and any(map(_names_speed, header))

    # Ids and numbers are ASCII, so the encoding of any other column does not matter.
    sheet = read_table(path, is_header, "way_id and speed_kmh.", errors="replace")
    way_column = find_column(sheet.header, words.WAYS)
    speed_column = _speed_column(sheet)
    assert way_column is not None
    refuse_twins(sheet, (way_column, speed_column))
    unit_column = find_column(sheet.header, words.SPEED_UNIT_COLUMNS)
    usual_unit = _unit_in(sheet.header[speed_column]) or "kmh"
    direction_column = find_column(sheet.header, ["direction"])
    decimal_mark = sheet.decimal_mark(speed_column)

    def text_in(row: Row, column: int | None) -> str:
        return "" if column is None else text_of(row.cells[column]).strip()

    speeds: dict[Any, float] = {}
    for position, row in enumerate(sheet.rows):
        try:
            if row.problem:
                raise InputError(row.problem)
            way = text_in(row, way_column)
            key = _speed_key(way, text_in(row, direction_column))
            unit = folded(text_in(row, unit_column)) or usual_unit
            speed_kmh = _speed_kmh(row.cells[speed_column], decimal_mark, unit)
            if speeds.setdefault(key, speed_kmh) != speed_kmh:
                raise InputError(f"way {way} has another speed further up.")
        except InputError as problem:
            raise InputError(sheet.in_row(position, problem)) from None
    return speeds


def _speed_key(way: str, direction: str) -> int | tuple[int, str]:
    way_id = _id(way, "a way id")
    return way_id if _direction(direction) == BOTH_DIRECTIONS else (way_id, folded(direction))


def _speed_kmh(cell: Any, decimal_mark: str, usual_unit: str) -> float:
    speed = quantity_in(cell, decimal_mark)
    if speed is None or speed.number <= 0:
        raise InputError(f"{text_of(cell).strip()!r:.40} is not a speed above 0.")
    unit = speed.unit or usual_unit
    if unit not in words.KMH_IN:
        raise InputError(f"the unit {unit!r:.40} is none of km/h, mph and m/s.")
    return speed.number * words.KMH_IN[unit]


def _holds_number(cell: Any) -> bool:
    try:
        return quantity_in(cell, "") is not None
    except InputError:
        return True  # it is a number, though which one is in doubt


def _unit_in(name: str) -> str:
    """Return what a name says besides "speed", "new" and the like: nothing, a unit, or something unknown."""
    return "".join(word for word in words_in(name.replace("%", " percent")) if word not in _NOT_UNITS)


def _names_speed(name: str) -> bool:
    return (
        "speed" in folded(name) or bool(_SPEED_WORDS & set(words_in(name))) or _unit_in(name) in words.KMH_IN
    )


def _speed_column(sheet: Sheet) -> int:
    """Choose the column of speeds. "new_speed" outranks a plain "speed", which outranks "old_speed"."""
    named = {index: name for index, name in enumerate(sheet.header) if _names_speed(name)}
    numeric = [index for index in named if any(map(_holds_number, sheet.column(index)))]
    # A column of new speeds that is still empty is an error, and no reason to take the old ones.
    new = [index for index, name in named.items() if _NEW_WORDS & set(words_in(name))]
    not_old = [index for index in numeric if not _OLD_WORDS & set(words_in(named[index]))]
    choice = new or not_old or numeric or list(named)
    names = " and ".join(repr(named[index]) for index in choice)
    if len(choice) > 1:
        raise InputError(f"{sheet.source} has speeds in {names}. Keep one, or name it new_speed.")
    if _unit_in(named[choice[0]]) not in ("", *words.KMH_IN):
        raise InputError(
            f"{sheet.source}: cannot tell what the column {names} measures. "
            "Name it speed_kmh, speed_mph or speed (m/s)."
        )
    return choice[0]


# Factors and penalties

BOTH_DIRECTIONS = -1
_DIRECTIONS = {"": BOTH_DIRECTIONS, "both": BOTH_DIRECTIONS, "forward": 0, "backward": 1}
_VAGUE_WAYS = ("osm_id", "id")  # Beside a geometry, such a column may number anything.
_PLACES = "edge_id, way_id or a geometry"
MAX_AMOUNT = 1e100  # Within this and its inverse, no product of factors overflows.


class Measure(NamedTuple):
    """A kind of amount that a scenario takes."""

    argument: str
    columns: tuple[str, ...]
    neutral: float
    least: float
    advice: str


FACTOR = Measure(
    "factors", ("factor", "factors"), 1.0, 1 / MAX_AMOUNT, "a factor: a number above 0, with 1 for no change"
)
PENALTY = Measure(
    "penalties_s", ("penalty_s", "penalties_s", "penalty"), 0.0, 0.0, "a penalty: seconds, from 0 up"
)


class Amounts(NamedTuple):
    """A user's factors or penalties. Rows that name the same id have the same value."""

    measure: Measure
    by: Literal["edge_id", "way_id", "geometry"]
    places: Array  # ids, or shapely shapes in degrees
    directions: Array  # of a way: 0 along it, 1 against it, or BOTH_DIRECTIONS
    values: Array
    may_be_row_numbers: bool = False  # The ids are the unnamed index of what looks like a frame's column.


def read_amounts(given: Any, measure: Measure) -> Amounts:
    """Read a table, or a mapping or Series by edge id. A bad row is an error, as among speeds."""
    if isinstance(given, Input) and not given.file:
        given = given.table
    if hasattr(given, "iloc") and hasattr(given, "columns"):
        return _frame_amounts(given, measure)
    if is_table(given) or isinstance(given, str):
        return _sheet_amounts(given, measure)
    if not hasattr(given, "items"):
        raise InputError(
            f"{measure.argument} must be a dict or Series by edge_id, or a table with {measure.columns[0]} "
            f"and {_PLACES}, not {given!r:.60}."
        )
    is_series = hasattr(given, "iloc")
    keys = given.index.to_numpy() if is_series else _array(list(given))
    cells = given.to_numpy() if is_series else _array(list(given.values()))
    by: Any = "way_id" if is_series and given.index.name == "way_id" else "edge_id"
    amounts = _amounts(measure, by, keys, None, cells, ".", lambda row, why: f"{by} {keys[row]}: {why}")
    is_column = is_series and (given.name is not None or hasattr(given.index, "step"))
    return amounts._replace(may_be_row_numbers=is_column and given.index.name is None)


def _array(cells: list[Any]) -> Array:
    """Return an array of numbers if the cells are all of one such type, and otherwise one of objects."""
    types = set(map(type, cells))
    is_numeric = len(types) == 1 and types <= {int, float, np.int64, np.float64}
    return np.array(cells) if is_numeric else np.fromiter(cells, object, len(cells))


def _array_read_as(cells: list[Any], dtype: type) -> Array:
    numbers = plain_numbers(cells, dtype)
    return _array(cells) if numbers is None else numbers


def _value_column(header: Sequence[str], measure: Measure) -> int | None:
    """Unlike `find_column`, this does not pass over a unit in brackets, as in "penalty (min)"."""
    names = [folded(name) for name in header]
    return next((names.index(name) for name in map(folded, measure.columns) if name in names), None)


def _id_column(header: Sequence[str], has_shapes: bool) -> tuple[Any, int | None]:
    if (column := find_column(header, ["edge_id"])) is not None:
        return "edge_id", column
    column = find_column(header, [name for name in words.WAYS if not (has_shapes and name in _VAGUE_WAYS)])
    return "geometry" if column is None else "way_id", column


def with_ids_as_columns(frame: Any) -> Any:
    """Return a pandas frame in which an index of edge or way ids has become a column."""
    is_of_ids = frame.index.name in ("edge_id", "way_id") and frame.index.name not in frame.columns
    return frame.reset_index() if is_of_ids else frame


def _frame_amounts(frame: Any, measure: Measure) -> Amounts:
    """Read a frame by its columns. A `Sheet` would take seconds for a row on every edge of a city."""
    frame = with_ids_as_columns(frame)
    header = header_of(frame)
    has_shapes = hasattr(type(frame), "total_bounds")
    value_column = _value_column(header, measure)
    by, id_column = _id_column(header, has_shapes or "geometry" in header)
    if value_column is None or (id_column is None and not has_shapes):
        return _sheet_amounts(frame, measure)
    refuse_twins(Sheet(SOURCE, header), [each for each in (value_column, id_column) if each is not None])
    keys = np.asarray(geometry_of(frame) if id_column is None else frame.iloc[:, id_column])
    direction_column = find_column(header, ["direction"])
    directions = None if direction_column is None else frame.iloc[:, direction_column].fillna("")
    cells = frame.iloc[:, value_column].to_numpy()
    return _amounts(
        measure, by, keys, directions, cells, ".", lambda row, why: f"{SOURCE}, row {row + 1}: {why}"
    )


def _sheet_amounts(table: TableLike, measure: Measure) -> Amounts:
    wanted = f"{measure.columns[0]} and {_PLACES}."
    sheet = read_table(
        table, lambda header: _value_column(header, measure) is not None, wanted, errors="replace"
    )
    value_column = _value_column(sheet.header, measure)
    assert value_column is not None
    shapes = _shapes_of(sheet)
    by, id_column = _id_column(sheet.header, shapes is not None)
    refuse_twins(sheet, [each for each in (value_column, id_column) if each is not None])
    if id_column is not None:
        keys = _array_read_as(sheet.column(id_column), np.int64)
    elif shapes is not None:
        keys = shapes
    else:
        raise InputError(f"{sheet.source} has the columns {sheet.header!s:.300}, but needs {wanted}")
    for position, row in enumerate(sheet.rows):
        if row.problem and row.number not in sheet.other_shapes:  # That one is merely no stop.
            raise InputError(sheet.in_row(position, row.problem))
    direction_column = find_column(sheet.header, ["direction"])
    directions = None if direction_column is None else sheet.column(direction_column)
    decimal_mark = sheet.decimal_mark(value_column)
    column = sheet.column(value_column)
    cells = _array_read_as(column, np.float64) if decimal_mark == "." else _array(column)
    return _amounts(measure, by, keys, directions, cells, decimal_mark, sheet.in_row)


def _shapes_of(sheet: Sheet) -> Array | None:
    """Return each row's shape, from a GIS file, a column `geometry`, or lat and lon. Else return None."""
    of_layer = sheet.polygons | sheet.other_shapes
    geometry = find_column(sheet.header, ["geometry", "wkt"])
    parts = find_parts(sheet.header, ("",))
    has_points = "lat" in parts and "lon" in parts
    if not (of_layer or has_points or geometry is not None):
        return None

    def shape_in(row: Row) -> Any:
        if row.number in of_layer:
            return of_layer[row.number]
        if geometry is not None:
            cell = row.cells[geometry]
            return cell if shapely.is_geometry(cell) else shapely.from_wkt(text_of(cell), on_invalid="ignore")
        point = [number_in(row.cells[parts[axis][0]]) for axis in ("lon", "lat")] if has_points else [None]
        return None if None in point else shapely.Point(np.array(point))

    return np.fromiter(map(shape_in, sheet.rows), object, len(sheet.rows))


def _amounts(
    measure: Measure,
    by: Any,
    keys: Array,
    directions: Any,
    cells: Array,
    decimal_mark: str,
    in_row: Callable[[int, object], str],
) -> Amounts:
    """Check the columns of a table. `in_row` words a problem in one of its rows."""

    def each(read: Callable[[Any], Any], column: Any, dtype: type) -> Array:
        found: Array = np.empty(len(column), dtype)
        for row, cell in enumerate(column):
            try:
                found[row] = read(cell)
            except InputError as problem:
                raise InputError(in_row(row, problem)) from None
        return found

    def refuse_first(is_bad: Array, problem: Callable[[int], str]) -> None:
        for row in np.flatnonzero(is_bad)[:1].tolist():
            raise InputError(in_row(row, problem(row)))

    is_numeric = cells.dtype.kind in "iuf"
    values = (
        cells.astype(float) if is_numeric else each(lambda cell: _number(cell, decimal_mark), cells, float)
    )
    is_valid = (values >= measure.least) & (values <= MAX_AMOUNT)
    refuse_first(~is_valid, lambda row: f"{str(cells[row])!r:.40} is not {measure.advice}.")
    sides = np.full(len(keys), BOTH_DIRECTIONS)
    if by == "geometry":
        refuse_first(
            shapely.is_missing(keys) | shapely.is_empty(keys),
            lambda _: "its geometry, or its lat or lon, is missing or cannot be read.",
        )
        is_finite = np.isfinite(shapely.bounds(keys).sum(axis=1))
        refuse_first(~is_finite, lambda _: "its geometry lies outside its coordinate system.")
        return Amounts(measure, by, keys, sides, values)

    ids = keys.astype(np.int64) if keys.dtype.kind in "iu" else each(_id, keys, np.int64)
    if by == "way_id" and directions is not None:
        sides = each(_direction, directions, np.int64)
    order = np.lexsort((ids, sides))
    is_repeat = (np.diff(ids[order]) == 0) & (np.diff(sides[order]) == 0)
    differs = np.zeros(len(ids), np.bool_)
    differs[order[1:]] = is_repeat & (np.diff(values[order]) != 0)
    refuse_first(differs, lambda row: f"{by} {ids[row]} has another {measure.columns[0]} further up.")
    return Amounts(measure, by, ids, sides, values)


def _number(cell: Any, decimal_mark: str) -> float:
    """Return a cell's number, or NaN if it has none, or has a unit other than seconds."""
    if isinstance(cell, str) and "e" in cell.lower() and (scientific := number_in(cell)) is not None:
        return scientific
    found = None if isinstance(cell, bool | np.bool_) else quantity_in(cell, decimal_mark)
    return found.number if found and found.unit in ("", "s") else np.nan


def _id(cell: Any, what: str = "an id") -> int:
    if (found := _WAY_ID.fullmatch(text_of(cell).strip().lower())) is None:
        raise InputError(f"{text_of(cell)!r:.40} is not {what}.")
    return int(found[1])


def _direction(cell: Any) -> int:
    if (direction := _DIRECTIONS.get(folded(text_of(cell)))) is None:
        raise InputError(f"the direction {cell!r:.40} is none of forward, backward and both.")
    return direction
