"""A table with a stop in each row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import text_of
from router.tables.columns import UNNAMED, Named, Parts, find_column, find_parts, named_parts
from router.tables.options import STOP_OPTIONS, Input
from router.tables.reading import TableLike, read_table
from router.tables.sheet import Row, Sheet
from router.tables.stop_columns import StopColumns, holds_stop, refuse_unused

NOWHERE = (math.nan, math.nan)
TITLES = tuple(label for label in words.LABELS if label not in ("id", "stop id", "code"))
NO_STOP = "No address or coordinates are given."


@dataclass(frozen=True)
class StopSheet:
    """A row that holds no stop has NaN coordinates, and its reason in `problems`, by position."""

    table: Sheet
    stops: list[Any]
    names: list[str]
    row_numbers: list[int]
    problems: dict[int, str]

    @property
    def titles(self) -> list[str]:
        return row_titles(self.table, self.names)

    def stops_or_errors(self) -> list[Any]:
        """Return the stops, with its error in place of each bad row."""
        return [
            InputError(self.problems[index]) if index in self.problems else stop
            for index, stop in enumerate(self.stops)
        ]


def read_stops(
    path: TableLike,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    *,
    encoding: str = "utf-8",
) -> StopSheet:
    """Read a table of stops. Columns that are not named here are found by their usual names."""
    given = Input.of(path, address=address, lat=lat, lon=lon, encoding=encoding)
    named = Named(given.address, given.lat, given.lon).check()
    wanted = named.wanted("address, or lat and lon") + "."
    table = read_table(given, lambda header: holds_stop(stop_parts(header, named)), wanted, STOP_OPTIONS)
    columns = StopColumns(table, stop_parts(table.header, named))
    refuse_unused(table, [columns], ["address"])
    found = [InputError(NO_STOP) if (stop := stop_of(row, columns)) is None else stop for row in table.rows]
    problems = {index: str(stop) for index, stop in enumerate(found) if isinstance(stop, InputError)}
    stops = [NOWHERE if index in problems else stop for index, stop in enumerate(found)]
    return StopSheet(table, stops, row_names(table, columns), [row.number for row in table.rows], problems)


def stop_parts(header: Sequence[str], named: Named = UNNAMED) -> Parts:
    return named_parts(header, named) if any(named) else find_parts(header, words.STOP)


def stop_of(row: Row, columns: StopColumns) -> Any:
    """Return a row's stop, None if its cells are empty, or the error that tells what is wrong with them."""
    try:
        return InputError(row.problem) if row.problem else columns.stop_in(row.cells)
    except InputError as problem:
        return problem.with_traceback(None)


def row_names(table: Sheet, columns: StopColumns | None = None) -> list[str]:
    """Return each row's id or name, else its address, else its number."""
    label = find_column(table.header, words.LABELS)
    return [
        ("" if label is None else text_of(row.cells[label]).strip())
        or (columns and columns.address_in(row.cells))
        or f"row {row.number}"
        for row in table.rows
    ]


def row_titles(table: Sheet, names: Sequence[str]) -> list[str]:
    """Return each row's name of `row_names`, and after an id the name that a person would know it by."""
    if (column := find_column(table.header, TITLES)) is None:
        return list(names)
    known_as = (text_of(row.cells[column]).strip() for row in table.rows)
    return [name if own in ("", name) else f"{name} {own}" for name, own in zip(names, known_as, strict=True)]
