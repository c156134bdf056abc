"""Reading the workbooks that openpyxl cannot: xls, xlsb and ods."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from router.core.errors import InputError, require
from router.tables.cells import filled
from router.tables.sheet import HeaderTest, Row, Sheet, check_size
from router.tables.workbooks import Merge, Worksheet, check_unpacked_size, table_in

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_xls(path: Path, is_header: HeaderTest) -> Sheet | None:
    calamine = require("python_calamine", "excel")
    try:
        if zipfile.is_zipfile(path):
            check_unpacked_size(path)
        ods_merges = _ods_merges(path) if path.suffix.lower() == ".ods" else None
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = []
            for about in book.sheets_metadata:
                if about.visible == calamine.SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(about.name, load_merged_cells=ods_merges is None)
                    merges = _merges(sheet) if ods_merges is None else ods_merges[about.name]
                    sheets.append(Worksheet(about.name, _rows(path, sheet), merges))
            return table_in(path, sheets, "", is_header)
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx or CSV.") from error


def _rows(path: Path, sheet: Any) -> Iterator[Row]:
    last_row, last_column = sheet.end or (0, 0)
    check_size(path, sheet.height, (last_row + 1) * (last_column + 1))
    for number, values in enumerate(sheet.to_python(skip_empty_area=False), 1):
        cells = list(map(_value, values))
        while cells and cells[-1] is None:
            cells.pop()
        if filled(cells):
            yield Row(number, cells)


def _value(cell: Any) -> Any:
    """These formats hold whole numbers as floats."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _merges(sheet: Any) -> list[Merge]:
    ranges = sheet.merged_cell_ranges or ()
    return [Merge(top + 1, left, bottom + 1, right) for (top, left), (bottom, right) in ranges]


def _ods_merges(path: Path) -> dict[str, list[Merge]]:
    """Return each sheet's merged cells, which calamine does not read from this format."""

    def count(element: ElementTree.Element, what: str) -> int:
        text = element.get(f"{_ODS}number-{what}", "")
        return max(int(text), 1) if text.isdecimal() else 1

    merges: dict[str, list[Merge]] = defaultdict(list)
    title = ""
    row = 1
    column = 0
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            tag = element.tag.removeprefix(_ODS)
            if (event, tag) == ("start", "table"):
                title = element.get(f"{_ODS}name", "")
                row = 1
            elif (event, tag) == ("end", "table-row"):
                row = row + count(element, "rows-repeated")
                column = 0
                element.clear()
            elif event == "end" and tag in ("table-cell", "covered-table-cell"):
                height = count(element, "rows-spanned")
                width = count(element, "columns-spanned")
                if height * width > 1:
                    merges[title].append(Merge(row, column, row + height - 1, column + width - 1))
                column += count(element, "columns-repeated")
    return merges
