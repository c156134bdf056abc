"""The rows of a result: named columns, and perhaps a shape for each row.

Everything is held by column, so that a writer converts a whole column at once. Shapes are made only when a
format asks for them, a slice of rows at a time.
"""

import datetime
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import shapely

from router.core.arrays import Array, offsets
from router.core.errors import require
from router.output.geojson import line_string
from router.tables.cells import text_of
from router.tables.sheet import Sheet

LIST_SEPARATOR = " | "  # between the items of a cell that is a list, in formats that have no lists
MAX_EXACT_INTEGER = 2**53  # a float, and so a spreadsheet, loses the last digits of a larger one


@dataclass(frozen=True)
class Picked:
    """A column whose row i holds `values[positions[i]]`. Writers convert each of the values only once."""

    values: Array | Sequence[Any]
    positions: Array

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Array) -> "Picked":
        return Picked(self.values, self.positions[rows])


# An array of numbers, in which NaN and inf mean "no value"; or a list of cells, in which None does.
Column: TypeAlias = Array | Sequence[Any] | Picked
# Given a slice of the rows, it returns a shapely shape, or None, for each of them. Longitude is x.
Shapes: TypeAlias = Callable[[slice], Array]


class CsvStyle(NamedTuple):
    separator: str = ","
    decimal: str = "."
    has_bom: bool = False


@dataclass(frozen=True)
class Table:
    """What a result saves, in any format but a map.

    Attributes:
        columns: Each column by its name. There is at least one, and all have one length.
        shapes: The rows' shapes: see `point_shapes`, `line_shapes` and `listed_shapes`.
        csv_style: That of the user's own file, so that the output opens as the input did.
        headings: What the user wrote above a column that had to be renamed, since it was blank or repeated.
        parquet_has_shapes: Whether .parquet holds the shapes. A .geoparquet always does.
    """

    columns: Mapping[str, Column]
    shapes: Shapes | None = None
    csv_style: CsvStyle = field(default_factory=CsvStyle)
    headings: Mapping[str, str] = field(default_factory=dict)
    parquet_has_shapes: bool = True

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @property
    def header(self) -> list[str]:
        """The first row of a spreadsheet, which may have blank or repeated names."""
        return [self.headings.get(name, name) for name in self.columns]

    def with_columns(self, added: Mapping[str, Column]) -> "Table":
        """Return the table with more columns at its end. A name that is taken gets a number."""
        names = free_names(added, taken=self.columns)
        return replace(self, columns={**self.columns, **dict(zip(names, added.values(), strict=True))})

    def with_scenario(self, changes: Sequence[str]) -> "Table":
        """Name a scenario's changes in every row, so that no copy of a row loses them."""
        if not changes:
            return self
        return self.with_columns({"scenario": repeated("; ".join(changes), len(self))})

    def with_user_columns(
        self, sheet: Sheet | None, rows: Array | None = None, *, prefix: str = "", first: bool = True
    ) -> "Table":
        """Return the table with the columns of the user's own sheet, if there is one.

        The user's names stay as they are. One of ours that clashes gets a number, as in `note_2`.

        Args:
            sheet: What the user gave.
            rows: For each of our rows, its position in the sheet, or -1. By default they match one to one.
            prefix: What to put before each of the user's names.
            first: Whether the user's columns come before ours.
        """
        if sheet is None:
            return self
        headings = [prefix + heading for heading in sheet.header]
        own: dict[str, Column] = {}
        for index, name in enumerate(free_names(headings)):
            cells = [_plain(row.cells[index]) for row in sheet.rows]
            own[name] = cells if rows is None else Picked([*cells, None], rows)
        ours = dict(zip(free_names(self.columns, taken=own), self.columns.values(), strict=True))
        return replace(
            self,
            columns=own | ours if first else ours | own,
            headings={**self.headings, **dict(zip(own, headings, strict=True))},
        ).styled_like(sheet)

    def styled_like(self, sheet: Sheet | None) -> "Table":
        """Return the table with the separator, decimal mark and byte order mark of the user's sheet."""
        if sheet is None:
            return self
        return replace(self, csv_style=CsvStyle(sheet.separator, sheet.decimal, sheet.bom))

    def shapes_of(self, rows: slice) -> Array:
        if self.shapes is None:
            return np.full(len(range(len(self))[rows]), None)
        return self.shapes(rows)

    def to_frame(self) -> Any:
        pandas = require("pandas", "gis")
        columns = {name: _series(column, pandas) for name, column in self.columns.items()}
        return pandas.DataFrame(columns)

    def to_gdf(self) -> Any:
        geopandas = require("geopandas", "gis")
        frame = self.to_frame()
        frame.columns = free_names(frame.columns, taken=["geometry"])
        return geopandas.GeoDataFrame(frame, geometry=self.shapes_of(slice(None)), crs="epsg:4326")


def free_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return the names, with a number after each that is taken or repeated. Letter case does not count."""
    seen = {name.strip().casefold() for name in taken}
    chosen = []
    for wanted in names:
        stem = wanted or "column"
        name = stem
        count = 1
        while name.strip().casefold() in seen:
            count += 1
            name = f"{stem}_{count}"
        seen.add(name.strip().casefold())
        chosen.append(name)
    return chosen


def repeated(value: Any, count: int) -> Picked:
    """Return a column with one value in every row."""
    return Picked([value], np.zeros(count, np.int8))


def joined(*remarks: str | None) -> str | None:
    """Return the remarks that are not empty as one cell, or None if all are."""
    return LIST_SEPARATOR.join(filter(None, remarks)) or None


def columns_of(records: Sequence[Mapping[str, Any]]) -> dict[str, Column]:
    """Return the columns of a few rows that are dicts. A row that lacks a name has no value there."""
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _plain(cell: Any) -> Any:
    """Return a user's cell as a type that every writer knows."""
    if isinstance(cell, np.number | np.bool_):
        return cell.item()
    if isinstance(cell, str | int | float | datetime.date | datetime.time | datetime.timedelta | None):
        return cell
    return text_of(cell)


def point_shapes(points: Array) -> Shapes:
    """Return a point for each (lat, lon) row, and no shape for a row of NaN."""

    def shapes(rows: slice) -> Array:
        chosen = points[rows]
        made = np.asarray(shapely.points(chosen[:, ::-1]))
        made[np.isnan(chosen[:, 0])] = None
        return made

    return shapes


def line_shapes(points: Array, counts: Array) -> Shapes:
    """Return lines that lie end to end in (lat, lon) rows. Row i has `counts[i]` points, or none."""
    first = offsets(counts)

    def shapes(rows: slice) -> Array:
        start, stop, _ = rows.indices(len(counts))
        return lines_of(points[first[start] : first[stop]], counts[start:stop])

    return shapes


def listed_shapes(listed: Sequence[Any]) -> Shapes:
    """Return shapely shapes that are made already."""
    return lambda rows: _objects(listed[rows])


def lines_of(points: Array, counts: Array) -> Array:
    """Return a shapely line, or None, for each count of the points. One is cut at the 180th meridian."""
    lines = np.full(len(counts), None)
    if not len(points):
        return lines
    owners = np.repeat(np.arange(len(counts)), counts)
    shapely.linestrings(points[:, ::-1], indices=owners, out=lines)
    jumps = (np.abs(np.diff(points[:, 1])) > 180) & (owners[1:] == owners[:-1])
    first = offsets(counts)
    for row in np.unique(owners[1:][jumps]).tolist():
        lines[row] = shapely.geometry.shape(line_string(points[first[row] : first[row + 1]]))
    return lines


def _objects(cells: Sequence[Any]) -> Array:
    """Return an array of objects. Unlike np.array, this leaves a cell that is a list as one cell."""
    return np.fromiter(cells, object, len(cells))


def is_numeric(column: Column) -> bool:
    return isinstance(column, np.ndarray) and column.dtype.kind in "fiu"


def cells_of(column: Array | Sequence[Any]) -> list[Any]:
    """Return a column as Python values, with None for a number that is not finite."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        numbers = column.astype(object)
        numbers[~np.isfinite(column)] = None
        return list(numbers)
    cells = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in cells]


def listed_cells(column: Column) -> list[Any]:
    """Return the `cells_of` any column, a `Picked` one too."""
    if not isinstance(column, Picked):
        return cells_of(column)
    cells: list[Any] = _objects(cells_of(column.values))[column.positions].tolist()
    return cells


def cell_text(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, list):
        return LIST_SEPARATOR.join(map(str, cell))
    return text_of(cell, decimal)


def of_one_type(column: Array | Sequence[Any]) -> tuple[type, list[Any]]:
    """Return a type and the cells, for formats that hold one type in a column. Mixed cells become text."""
    cells = cells_of(column)
    types = set(map(type, cells)) - {type(None)}
    if int in types and any(type(cell) is int and abs(cell) > MAX_EXACT_INTEGER for cell in cells):
        types.add(str)
    if types == {int, float}:
        return float, cells
    if types in ({int}, {float}, {bool}, {str}):
        return types.pop(), cells
    if types and all(issubclass(each, datetime.datetime) for each in types):
        has_zone = {cell.tzinfo is not None for cell in cells if cell is not None}
        if len(has_zone) == 1:
            return datetime.datetime, cells
    return str, [None if cell is None else cell_text(cell) for cell in cells]


def _series(column: Column, pandas: Any) -> Any:
    if isinstance(column, Picked):
        return _series(column.values, pandas).take(column.positions).reset_index(drop=True)
    if isinstance(column, np.ndarray) and column.dtype.kind != "O":
        return pandas.Series(column, copy=True)
    kind, cells = of_one_type(column)
    # Left to itself, pandas would turn whole numbers with gaps into floats.
    with_gaps = {int: "Int64", bool: "boolean"}
    return pandas.Series(cells, dtype=with_gaps.get(kind) if None in cells else None)
