"""Reading Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from router.core.errors import InputError, RouterError
from router.core.extras import require
from router.tables.table import (
    HEADER_WITHIN,
    HeaderTest,
    Row,
    Table,
    check_size,
    fill_table,
    filled,
    find_header,
    text_of,
)

MAX_UNPACKED_BYTES = 300_000_000
EXCEL_ROWS = 1_048_576


def read_xlsx(path: Path, is_header: HeaderTest) -> Table | None:
    """Return the table of the sheet that the workbook opens on, or else of the only one that has a header."""
    openpyxl = require("openpyxl", "excel")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        try:
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV."
                )
            with (
                closing(openpyxl.load_workbook(file, read_only=True)) as typed,
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as worked_out,
            ):
                tables = {}
                for sheet in typed.worksheets:
                    rows = _rows(path, sheet, worked_out[sheet.title])
                    top = list(islice(rows, HEADER_WITHIN)) if sheet.sheet_state == "visible" else []
                    if (index := find_header(top, is_header)) is not None:
                        tables[sheet.title] = top[index], chain(top[index + 1 :], rows)
                if tables:
                    title, notes = _choose(path, list(tables), getattr(typed.active, "title", ""))
                    header, below = tables[title]
                    return fill_table(Table(str(path), list(map(text_of, header.cells)), notes=notes), below)
        except RouterError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
            raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx or CSV.") from error
    return None


def _choose(path: Path, titles: list[str], active: str) -> tuple[str, list[str]]:
    """Return the sheet to read, and a note that names any others with such columns."""
    others = ", ".join(repr(title) for title in titles if title != active)
    if len(titles) == 1:
        return titles[0], []
    if active not in titles:
        raise InputError(f"{path} has such columns in the sheets {others}. Save it with one of them showing.")
    return active, [f"Read the sheet {active!r}, on which {path.name} opens, and not {others}."]


def _rows(path: Path, sheet: Any, worked_out: Any) -> Iterator[Row]:
    for each in (sheet, worked_out):
        each.reset_dimensions()  # some programs state them wrongly
    results, results_read, cells_read = worked_out.iter_rows(), 0, 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells_read += len(row)
        check_size(path, number if number > EXCEL_ROWS else 0, cells_read)
        cells = [_value(cell) for cell in row]
        if any(cell.data_type == "f" for cell in row):
            saved, results_read = next(islice(results, number - results_read - 1, None)), number
            for index, cell in enumerate(saved):
                if cell.value is not None or cell.data_type == "str":
                    cells[index] = _value(cell)
        while cells and cells[-1] is None:
            cells.pop()
        if filled(cells):
            yield Row(number, cells)


def _value(cell: Any) -> Any:
    """Return what a cell shows: 7 in the format 000 is "007". A formula gives its text."""
    value = cell.value
    if cell.data_type == "f":
        return getattr(value, "text", value if isinstance(value, str) else None)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value
