"""Writing an .xlsx file in which text stays text."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from numbers import Number
from pathlib import Path
from typing import Any

from router.core.errors import require
from router.core.text import xml_safe
from router.output.formulas import FORMULA

ROWS_MEASURED = 100  # for the widths of the columns
NARROWEST = 10
WIDEST = 90
_XLSX_TYPES = (Number, datetime.date, datetime.time, datetime.timedelta, type(None))


def write_workbook(sheets: Mapping[str, Iterable[Sequence[Any]]], path: Path) -> None:
    """Write sheets by their names. The first row of each is its header."""
    openpyxl = require("openpyxl", "excel")
    book = openpyxl.Workbook(write_only=True)

    def cell_of(sheet: Any, value: Any) -> Any:
        if isinstance(value, _XLSX_TYPES) and not getattr(value, "tzinfo", None):
            return value
        cell = openpyxl.cell.WriteOnlyCell(sheet, xml_safe(text := str(value)))
        cell.data_type = "s"  # or text that starts with = becomes a formula
        if FORMULA.match(text):
            cell.quotePrefix = True  # so that it stays text when it is edited
        return cell

    for name, given in sheets.items():
        sheet = book.create_sheet(name)
        rows = iter(given)
        sheet.freeze_panes = "A2"
        first = list(islice(rows, ROWS_MEASURED))
        for index, cells in enumerate(zip(*first, strict=False), 1):
            width = min(max(NARROWEST, *(len(str(cell)) + 2 for cell in cells)), WIDEST)
            sheet.column_dimensions[openpyxl.utils.get_column_letter(index)].width = width
        for row in chain(first, rows):
            sheet.append([cell_of(sheet, value) for value in row])
    book.save(path)
