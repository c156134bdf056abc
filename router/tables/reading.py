"""The one reader of tables, whatever they come as."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from router.core.errors import InputError
from router.core.files import PathLike
from router.tables import words
from router.tables.cells import filled, number_in, text_of
from router.tables.csv_input import read_csv
from router.tables.gis_input import read_layers, read_parquet
from router.tables.options import Input, OptionError
from router.tables.options import TableLike as TableLike
from router.tables.records import from_dicts, from_frame, read_geojson
from router.tables.sheet import HEADER_WITHIN, MAX_BYTES, HeaderTest, Row, Sheet
from router.tables.xls_input import read_xls
from router.tables.xlsx_input import read_xlsx

# Telling rows of totals, units and dashes from the rows of data.

_WORD = re.compile(r"[^\W_]")
_UNIT = re.compile(rf"\W*(?:(?:{words.UNIT_CELLS})\W*)?", re.IGNORECASE)
_LABEL = re.compile(rf"\W*(?:(?P<sum>{words.SUMS})|{words.MEANS})\b[\W\d]*(?:rows|stops)?\W*", re.IGNORECASE)


def without_fillers(rows: list[Row]) -> list[Row]:
    """Leave out the rows that have no letter or digit, and a first row that only gives the units."""
    rows = [row for row in rows if any(_WORD.search(text_of(cell)) for cell in row.cells)]
    has_units = (
        rows and filled(rows[0].cells) > 1 and all(_UNIT.fullmatch(text_of(cell)) for cell in rows[0].cells)
    )
    return rows[1:] if has_units else rows


def is_label_of_totals(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL.fullmatch(cell))


def totals_in(table: Sheet) -> list[int]:
    """Return the positions of such rows. The label is not enough: a petrol station may be called Total."""
    found: list[int] = []
    rows: list[Row] = []
    section = 0  # where the rows since the last subtotal begin
    for position, row in enumerate(table.rows):
        first = next((index for index, cell in enumerate(row.cells) if cell not in (None, "")), 0)
        text = row.cells[first] if row.cells else None
        if rows and isinstance(text, str) and (label := _LABEL.fullmatch(text)):
            others = [index for index in range(first + 1, len(row.cells)) if filled([row.cells[index]])]
            is_last = position == len(table.rows) - 1
            if (others or is_last) and all(
                any(_sums_up(row, index, above, not label["sum"]) for above in (rows[section:], rows))
                for index in others
            ):
                found.append(position)
                section = len(rows)
                continue
        rows.append(row)
    return found


def _sums_up(row: Row, column: int, above: list[Row], is_mean: bool) -> bool:
    """Tell whether a cell is a formula, or its column's sum, mean or count, as far as its digits go."""
    text = text_of(row.cells[column]).strip()
    if (stated := number_in(text)) is None:
        return text.startswith("=") or text == "-"
    numbers = [number for each in above if (number := number_in(each.cells[column])) is not None]
    worked_out = math.fsum(numbers) / (len(numbers) or 1 if is_mean else 1)
    last_digit = 10.0 ** -len(text.replace(",", ".").partition(".")[2])
    return stated == len(above) or math.isclose(stated, worked_out, rel_tol=1e-6, abs_tol=last_digit / 2)


# The one reader of tables, whatever they come as.


XLSX = (".xlsx", ".xlsm")
XLS = (".xls", ".xlsb", ".ods")
GEOJSON = (".geojson", ".json")
PARQUET = (".parquet", ".geoparquet")
LAYERS = (".gpkg", ".shp", ".zip")
UNREAD = (".numbers", ".kml", ".kmz", ".gpx")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *XLSX, *XLS, *GEOJSON, *PARQUET, *LAYERS, *UNREAD)


def is_table(given: Any) -> bool:
    """Tell a table from a list of stops, and a file's name from an address."""
    if isinstance(given, str):
        return given.lower().endswith(SUFFIXES)
    if isinstance(given, list | tuple):
        return bool(given) and all(isinstance(item, Mapping) for item in given)
    return isinstance(given, Input | os.PathLike) or hasattr(given, "columns")


def read_table(
    table_like: TableLike,
    is_header: HeaderTest,
    wanted: str,
    options: Sequence[str] = (),
    errors: str = "strict",
) -> Sheet:
    """Read the rows below the header.

    Args:
        wanted: Tells the user which columns the table must have.
        options: The column options of `Input` that the caller obeys.
        errors: What to do with bytes that do not fit the encoding, as for `bytes.decode`.
    """
    given = Input.of(table_like)
    given.refuse_other_options(options)
    source = given.table
    if isinstance(source, str | os.PathLike):
        table = _read_file(source, is_header, given.encoding, errors)
        if table is None:
            raise OptionError(
                f"{source} has no header in its first {HEADER_WITHIN} rows with {wanted}", options
            )
        table.rows = without_fillers(table.rows)
        if not table.rows:
            raise InputError(f"{source} has no rows below its header.")
        for position in reversed(totals_in(table)):
            table.notes.insert(
                0, f"Left out row {table.rows.pop(position).number}, which sums up the others."
            )
    elif is_table(source) or (isinstance(source, list | tuple) and not source):
        table = from_dicts(source) if isinstance(source, list | tuple) else from_frame(source)
        for position in totals_in(table):  # it stays, so that results line up with the caller's rows
            table.rows[position] = table.rows[position]._replace(problem="The row sums up the others.")
    else:
        raise InputError(f"{source!r:.60} is not a table. Give a file, a DataFrame or a list of dicts.")
    if not table.header:
        raise InputError(f"{table.source} is empty. It needs rows with {wanted}")
    if not is_header(table.header):
        problem = f"{table.source} has the columns {table.header!s:.300}, but needs {wanted}"
        raise OptionError(problem, options)
    return table


def _read_file(path: PathLike, is_header: HeaderTest, encoding: str, errors: str) -> Sheet | None:
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if suffix in UNREAD:
        raise InputError(f"Cannot read {suffix} files. Save {path} as .xlsx, CSV or GeoJSON.")
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        if suffix in GEOJSON:
            return read_geojson(file)
        if suffix in PARQUET:
            return read_parquet(file)
        if suffix in LAYERS:
            return read_layers(file, is_header, encoding)
        if suffix in XLS:
            return read_xls(file, is_header)
        if suffix in XLSX:
            return read_xlsx(file, is_header)
        return read_csv(file, is_header, encoding, errors)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
