"""A sheet with a stop in each row."""

import math
from dataclasses import dataclass

from router.core.errors import InputError
from router.core.files import PathLike
from router.sheets.columns import Named, SheetStop, StopColumns, find_column, find_stop_columns, refuse_twins
from router.sheets.reading import read_table
from router.sheets.table import Table, text_of

ID_NAMES = ("id", "name", "label", "stop id", "stop name", "code", "customer", "store", "site", "title")
NOWHERE = (math.nan, math.nan)


@dataclass(frozen=True)
class StopSheet:
    """A row that holds no stop has NaN coordinates, and its reason in `problems`, by position."""

    table: Table
    stops: list[SheetStop]
    names: list[str]
    row_numbers: list[int]
    problems: dict[int, str]


def read_stops(
    path: PathLike,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    *,
    encoding: str = "utf-8",
) -> StopSheet:
    """Read a CSV or xlsx file. Columns that are not named here are found by their usual names."""
    named = Named(address, lat, lon).check()
    wanted = (
        named.wanted("address, or lat and lon") + ". Name your columns with --address, or --lat and --lon."
    )
    table = read_table(path, lambda header: find_stop_columns(header, named) is not None, wanted, encoding)
    columns = find_stop_columns(table.header, named)
    assert columns is not None
    stops, problems = stops_in(table, columns)
    return StopSheet(table, stops, row_names(table, columns), [row.number for row in table.rows], problems)


def row_names(table: Table, columns: StopColumns | None = None) -> list[str]:
    """Return each row's id or name, else its address, else its number."""
    label = find_column(table.header, ID_NAMES)
    return [
        ("" if label is None else text_of(row.cells[label]).strip())
        or (columns and columns.address_in(row.cells))
        or f"row {row.number}"
        for row in table.rows
    ]


def stops_in(table: Table, columns: StopColumns) -> tuple[list[SheetStop], dict[int, str]]:
    """Return a stop for each row, and the reasons of the rows that hold none."""
    refuse_twins(table.path, table.header, columns.used())
    stops: list[SheetStop] = [NOWHERE] * len(table.rows)
    problems = {}
    for index, row in enumerate(table.rows):
        if row.problem:
            problems[index] = row.problem
            continue
        try:
            stops[index] = columns.stop_in(row.cells)
        except InputError as problem:
            problems[index] = str(problem)
    return stops, problems
