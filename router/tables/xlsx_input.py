"""Reading Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from router.core.errors import InputError, RouterError, require
from router.tables.cells import filled
from router.tables.sheet import HeaderTest, Row, Sheet, check_size
from router.tables.workbooks import Merge, Worksheet, check_unpacked_size, table_in

EXCEL_ROWS = 1_048_576


def read_xlsx(path: Path, is_header: HeaderTest) -> Sheet | None:
    openpyxl = require("openpyxl", "excel")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        try:
            check_unpacked_size(path)
            with (
                closing(openpyxl.load_workbook(file, read_only=True)) as typed,
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as worked_out,
            ):
                sheets = (
                    Worksheet(sheet.title, _rows(path, sheet, worked_out[sheet.title]), _merges(sheet))
                    for sheet in typed.worksheets
                    if sheet.sheet_state == "visible"
                )
                return table_in(path, sheets, getattr(typed.active, "title", ""), is_header)
        except RouterError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
            raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx or CSV.") from error


def _merges(sheet: Any) -> list[Merge]:
    """openpyxl tells of merged cells only if it loads every cell, so they are taken from the sheet's XML."""
    from openpyxl.utils import coordinate_to_tuple

    with sheet._get_source() as source:
        ranges = re.findall(rb"""mergeCell ref=["'](\w+):(\w+)""", source.read())
    corners = ([coordinate_to_tuple(corner.decode()) for corner in pair] for pair in ranges)
    return [Merge(top, left - 1, bottom, right - 1) for (top, left), (bottom, right) in corners]


def _rows(path: Path, sheet: Any, worked_out: Any) -> Iterator[Row]:
    for each in (sheet, worked_out):
        each.reset_dimensions()  # some programs state them wrongly
    results = worked_out.iter_rows()
    results_read = 0
    cells_read = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells_read += len(row)
        check_size(path, number if number > EXCEL_ROWS else 0, cells_read)
        cells = [_value(cell) for cell in row]
        if any(cell.data_type == "f" for cell in row):
            saved = next(islice(results, number - results_read - 1, None))
            results_read = number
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
