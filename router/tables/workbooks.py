"""Reading workbooks: choosing a worksheet, finding its header, and spreading merged cells."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from router.core.errors import InputError, RouterError, require
from router.tables.cells import count_filled, text_of
from router.tables.sheet import (
    MAX_ROWS_TO_HEADER,
    HeaderTest,
    Row,
    Sheet,
    check_size,
    fill_sheet,
    find_header,
)

MAX_UNPACKED_BYTES = 300_000_000


class Merge(NamedTuple):
    """Merged cells, with both ends included. Rows count from 1, as in `Row`, and columns from 0."""

    top: int
    left: int
    bottom: int
    right: int


class Worksheet(NamedTuple):
    title: str
    rows: Iterator[Row]  # those that are not empty
    merges: Sequence[Merge]


def check_unpacked_size(path: Path) -> None:
    """Refuse a zip archive, as most workbooks are, that would unpack to more than the limit."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV."
            )


def _sheet_in(
    path: Path, worksheets: Iterable[Worksheet], active: str, is_header: HeaderTest
) -> Sheet | None:
    """Read the worksheet that the workbook opens on, or else the only one that has a header."""
    with_header = {}
    for worksheet in worksheets:
        rows = _filled_down(worksheet.rows, worksheet.merges)
        top = _under_headings(list(islice(rows, MAX_ROWS_TO_HEADER)), worksheet.merges, is_header)
        if (index := find_header(top, is_header)) is not None:
            with_header[worksheet.title] = top[index], chain(top[index + 1 :], rows)
    if not with_header:
        return None
    title, notes = _choose(path, list(with_header), active)
    header, below = with_header[title]
    return fill_sheet(Sheet(str(path), list(map(text_of, header.cells)), notes=notes), below)


def _choose(path: Path, titles: list[str], active: str) -> tuple[str, list[str]]:
    """Return the sheet to read, and a note that names any others with such columns."""
    others = ", ".join(repr(title) for title in titles if title != active)
    if len(titles) == 1:
        return titles[0], []
    if active not in titles:
        advice = "Save it as .xlsx with one of them showing."
        raise InputError(f"{path} has such columns in the sheets {others}. {advice}")
    return active, [f"Read the sheet {active!r}, on which {path.name} opens, and not {others}."]


def _filled_down(rows: Iterable[Row], merges: Sequence[Merge]) -> Iterator[Row]:
    """Give a merged cell's value to each row that it spans."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.top].append(merge)
    spanning: dict[int, tuple[int, object]] = {}  # by column, the last row and the value
    for row in rows:
        spanning = {column: (last, value) for column, (last, value) in spanning.items() if last >= row.number}
        for column, (_, value) in spanning.items():
            row.cells.extend([None] * (column + 1 - len(row.cells)))
            row.cells[column] = value
        for merge in starting.get(row.number, ()):
            if merge.left < len(row.cells):
                spanning[merge.left] = merge.bottom, row.cells[merge.left]
        yield row


def _under_headings(top: list[Row], merges: Sequence[Merge], is_header: HeaderTest) -> list[Row]:
    """Join a header of two rows, in which a heading such as "From" is merged over "lat" and "lon".

    Return the rows from that header on, or all of `top` if it has no such header.
    """
    for index, row in enumerate(top[:-1]):
        upper, lower = (list(map(text_of, each.cells)) for each in top[index : index + 2])
        wide = [merge for merge in merges if merge.top == row.number and merge.right > merge.left]
        if wide:
            upper += [""] * (len(lower) - len(upper))
            for merge in wide:
                for column in range(merge.left, min(merge.right + 1, len(upper))):
                    upper[column] = upper[merge.left]
            both = [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip_longest(upper, lower)]
            for header in (lower, both):
                if is_header(header) and sum(map(bool, header)) > 1:
                    return [top[index + 1]._replace(cells=header), *top[index + 2 :]]
        elif is_header(upper) and len(upper) > 1:
            break
    return top


# xlsx and xlsm, through openpyxl

EXCEL_ROWS = 1_048_576


def read_xlsx(path: Path, is_header: HeaderTest) -> Sheet | None:
    openpyxl = require("openpyxl", "excel")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which do not matter here
        try:
            check_unpacked_size(path)
            with (
                closing(openpyxl.load_workbook(file, read_only=True)) as with_formulas,
                closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as with_results,
            ):
                worksheets = (
                    Worksheet(
                        worksheet.title,
                        _xlsx_rows(path, worksheet, with_results[worksheet.title]),
                        _xlsx_merges(worksheet),
                    )
                    for worksheet in with_formulas.worksheets
                    if worksheet.sheet_state == "visible"
                )
                return _sheet_in(path, worksheets, getattr(with_formulas.active, "title", ""), is_header)
        except RouterError:
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML readers raise
            raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx or CSV.") from error


def _xlsx_merges(worksheet: Any) -> list[Merge]:
    """Return the merged cells from the worksheet's XML. openpyxl would load every cell to list them."""
    from openpyxl.utils import coordinate_to_tuple

    with worksheet._get_source() as source:
        ranges = re.findall(rb"""mergeCell ref=["'](\w+):(\w+)""", source.read())
    corners = ([coordinate_to_tuple(corner.decode()) for corner in pair] for pair in ranges)
    return [Merge(top, left - 1, bottom, right - 1) for (top, left), (bottom, right) in corners]


def _xlsx_rows(path: Path, worksheet: Any, with_results: Any) -> Iterator[Row]:
    """Yield the rows that are not empty. A formula gives its saved result, or its text if it has none.

    openpyxl gives either formulas or their results, so `with_results` is the same worksheet, loaded again.
    """
    for each in (worksheet, with_results):
        each.reset_dimensions()  # some programs save a wrong size, and openpyxl would drop the rows beyond it
    results = with_results.iter_rows()
    results_read = 0
    cells_read = 0
    for number, row in enumerate(worksheet.iter_rows(), 1):
        cells_read += len(row)
        # Only a row past Excel's own last counts as too many here, since the rows so far may be empty.
        check_size(path, number if number > EXCEL_ROWS else 0, cells_read)
        cells = [_xlsx_value(cell) for cell in row]
        if any(cell.data_type == "f" for cell in row):
            saved = next(islice(results, number - results_read - 1, None))
            results_read = number
            for index, cell in enumerate(saved):
                if cell.value is not None or cell.data_type == "str":
                    cells[index] = _xlsx_value(cell)
        while cells and cells[-1] is None:
            cells.pop()
        if count_filled(cells):
            yield Row(number, cells)


def _xlsx_value(cell: Any) -> Any:
    """Return what a cell shows: 7 in the format 000 is "007". A formula gives its text."""
    value = cell.value
    if cell.data_type == "f":
        return getattr(value, "text", value if isinstance(value, str) else None)
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value


# xls, xlsb and ods, through calamine

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_xls(path: Path, is_header: HeaderTest) -> Sheet | None:
    calamine = require("python_calamine", "excel")
    try:
        if zipfile.is_zipfile(path):
            check_unpacked_size(path)
        ods_merges = _ods_merges(path) if path.suffix.lower() == ".ods" else None
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            worksheets = []
            for about in book.sheets_metadata:
                if about.visible == calamine.SheetVisibleEnum.Visible:
                    worksheet = book.get_sheet_by_name(about.name, load_merged_cells=ods_merges is None)
                    merges = _calamine_merges(worksheet) if ods_merges is None else ods_merges[about.name]
                    worksheets.append(Worksheet(about.name, _calamine_rows(path, worksheet), merges))
            return _sheet_in(path, worksheets, "", is_header)
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise InputError(f"{path} is not a readable workbook. Save it again as .xlsx or CSV.") from error


def _calamine_rows(path: Path, worksheet: Any) -> Iterator[Row]:
    last_row, last_column = worksheet.end or (0, 0)
    check_size(path, worksheet.height, (last_row + 1) * (last_column + 1))
    for number, values in enumerate(worksheet.to_python(skip_empty_area=False), 1):
        cells = list(map(_calamine_value, values))
        while cells and cells[-1] is None:
            cells.pop()
        if count_filled(cells):
            yield Row(number, cells)


def _calamine_value(cell: Any) -> Any:
    """Return a cell, with a whole number as an int: these formats hold all numbers as floats."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell


def _calamine_merges(worksheet: Any) -> list[Merge]:
    ranges = worksheet.merged_cell_ranges or ()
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
                row += count(element, "rows-repeated")
                column = 0
                element.clear()
            elif event == "end" and tag in ("table-cell", "covered-table-cell"):
                height = count(element, "rows-spanned")
                width = count(element, "columns-spanned")
                if height * width > 1:
                    merges[title].append(Merge(row, column, row + height - 1, column + width - 1))
                column += count(element, "columns-repeated")
    return merges
