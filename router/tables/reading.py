"""Reading any table into a `Sheet`, without the rows that only decorate it or sum it up."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from router.core.errors import InputError
from router.core.files import PathLike
from router.core.threads import collecting_seldom
from router.tables import words
from router.tables.cells import count_filled, number_in, text_of
from router.tables.csv_input import read_csv
from router.tables.options import Input, OptionError
from router.tables.options import TableLike as TableLike
from router.tables.records import from_dicts, from_frame, read_geojson, read_layers, read_parquet
from router.tables.sheet import MAX_BYTES, MAX_ROWS_TO_HEADER, HeaderTest, Row, Sheet
from router.tables.workbooks import read_xls, read_xlsx

XLSX = (".xlsx", ".xlsm")
XLS = (".xls", ".xlsb", ".ods")
GEOJSON = (".geojson", ".json")
PARQUET = (".parquet", ".geoparquet")
LAYERS = (".gpkg", ".shp", ".zip")
# These are known as tables only so that they get a clear refusal, and are not taken for addresses.
UNREAD = (".numbers", ".kml", ".kmz", ".gpx")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *XLSX, *XLS, *GEOJSON, *PARQUET, *LAYERS, *UNREAD)


def is_table(given: Any) -> bool:
    """Tell a table from a list of stops, and a file's name from an address."""
    if isinstance(given, str):
        return given.lower().endswith(SUFFIXES)
    if isinstance(given, list | tuple):
        return bool(given) and all(isinstance(item, Mapping) for item in given)
    return isinstance(given, Input | os.PathLike) or hasattr(given, "columns")


@collecting_seldom()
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
        sheet = _read_file(source, is_header, given.encoding, errors)
        if sheet is None:
            raise OptionError(
                f"{source} has no header in its first {MAX_ROWS_TO_HEADER} rows with {wanted}", options
            )
        sheet.rows = _without_fillers(sheet.rows)
        if not sheet.rows:
            raise InputError(f"{source} has no rows below its header.")
        for position in reversed(_totals_in(sheet)):
            sheet.notes.insert(
                0, f"Left out row {sheet.rows.pop(position).number}, which sums up the others."
            )
    elif is_table(source) or (isinstance(source, list | tuple) and not source):
        sheet = from_dicts(source) if isinstance(source, list | tuple) else from_frame(source)
        for position in _totals_in(sheet):  # it stays, so that results line up with the caller's rows
            sheet.rows[position] = sheet.rows[position]._replace(problem="The row sums up the others.")
    else:
        raise InputError(f"{source!r:.60} is not a table. Give a file, a DataFrame or a list of dicts.")
    if not sheet.header:
        raise InputError(f"{sheet.source} is empty. It needs rows with {wanted}")
    if not is_header(sheet.header):
        problem = f"{sheet.source} has the columns {sheet.header!s:.300}, but needs {wanted}"
        raise OptionError(problem, options)
    return sheet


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


# Rows that hold no data

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_UNIT = re.compile(rf"\W*(?:(?:{words.UNIT_CELLS})\W*)?", re.IGNORECASE)
_LABEL_OF_TOTALS = re.compile(
    rf"\W*(?:(?P<sum>{words.SUMS})|{words.MEANS})\b[\W\d]*(?:rows|stops)?\W*", re.IGNORECASE
)


def _without_fillers(rows: list[Row]) -> list[Row]:
    """Leave out the rows that have no letter or digit, and a first row that only gives the units."""
    rows = [row for row in rows if any(map(_LETTER_OR_DIGIT.search, map(text_of, row.cells)))]
    first = rows[0].cells if rows else []
    has_units = count_filled(first) > 1 and all(_UNIT.fullmatch(text_of(cell)) for cell in first)
    return rows[1:] if has_units else rows


def _first_filled(cells: Sequence[Any]) -> int:
    """Return the position of the first cell that is not empty, or 0."""
    for index, cell in enumerate(cells):
        if cell not in (None, ""):
            return index
    return 0


def is_label_of_totals(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL_OF_TOTALS.fullmatch(cell))


def _totals_in(sheet: Sheet) -> list[int]:
    """Return the positions of the rows of totals, subtotals and averages.

    A label is not enough, since a petrol station may be called Total. Each other cell of the row must sum up
    the rows above it: either all of them, or those since the last subtotal.
    """
    found: list[int] = []
    data_rows: list[Row] = []
    section_start = 0  # the first of `data_rows` since the last subtotal
    columns = [_RunningSums(data_rows, index) for index in range(len(sheet.header))]
    for position, row in enumerate(sheet.rows):
        first = _first_filled(row.cells)
        text = row.cells[first] if row.cells else None
        if data_rows and isinstance(text, str) and (label := _LABEL_OF_TOTALS.fullmatch(text)):
            others = [index for index in range(first + 1, len(row.cells)) if count_filled([row.cells[index]])]
            is_last = position == len(sheet.rows) - 1
            is_mean = not label["sum"]
            sums_up = all(
                any(columns[index].is_summed_by(row, start, is_mean) for start in (section_start, 0))
                for index in others
            )
            if sums_up and (others or is_last):
                found.append(position)
                section_start = len(data_rows)
                continue
        data_rows.append(row)
    return found


class _RunningSums:
    """The sums down one column of a growing list of rows. Each row is read once, and only if it is needed."""

    def __init__(self, rows: list[Row], column: int) -> None:
        self._rows = rows
        self._column = column
        self._sums = [0.0]  # of the numbers before each row
        self._counts = [0]  # of those numbers

    def is_summed_by(self, row: Row, start: int, is_mean: bool) -> bool:
        """Tell whether a row has a formula, or the rounded sum, mean or count of the rows from `start` on."""
        text = text_of(row.cells[self._column]).strip()
        if (stated := number_in(text)) is None:
            return text.startswith("=") or text == "-"
        if stated == len(self._rows) - start:
            return True
        for unread in self._rows[len(self._sums) - 1 :]:
            number = number_in(unread.cells[self._column])
            self._sums.append(self._sums[-1] + (number or 0))
            self._counts.append(self._counts[-1] + (number is not None))
        expected = self._sums[-1] - self._sums[start]
        if is_mean:
            expected /= max(self._counts[-1] - self._counts[start], 1)
        decimals = len(text.replace(",", ".").partition(".")[2])
        return math.isclose(stated, expected, rel_tol=1e-6, abs_tol=10.0**-decimals / 2)
