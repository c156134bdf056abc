"""Writing tables as CSV and as Excel workbooks, in which text stays text."""

import datetime
import html
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from router.core.text import xml_safe
from router.output.geojson import credit
from router.output.rows import Spelling, rows_in_utf8
from router.output.table import MAX_EXACT_INTEGER, Table, cell_text, listed_cells
from router.tables.cells import text_of

# Text that a spreadsheet program would run as a formula.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# Signed numbers, points and telephone numbers begin like a formula, but cannot call any function.
_HARMLESS = re.compile(r" *(?:-[\d .,°%]*(?:[eE][-+]?\d+|[,;] ?-[\d.,]+)?|\+[\d .,()-]*)")


def defused(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(table: Table, path: Path) -> None:
    separator, decimal, has_bom = table.csv_style
    needs_quotes = re.compile(f'["\r\n{re.escape(separator)}]').search

    def field(cell: Any) -> str:
        text = text_of(cell, decimal) if type(cell) is float else defused(cell_text(cell, decimal))
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    spelling = Spelling(field, decimal=None if decimal == separator else decimal)
    closings = [separator] * (len(table.columns) - 1) + ["\r\n"]
    header = separator.join(map(field, table.header)) + "\r\n"
    with path.open("wb") as file:
        file.write(header.encode("utf-8-sig" if has_bom else "utf-8"))
        file.writelines(rows_in_utf8(table, spelling, closings))


# A workbook is a zip file of XML parts (ECMA-376). All but its sheets are fixed, or nearly so.

MEASURED_ROWS = 100  # the first so many rows set the widths of the columns
MIN_WIDTH = 10
MAX_WIDTH = 90
MAX_CELL_CHARACTERS = 32_767  # Excel refuses a workbook that has a longer text
# Excel counts days from here. It takes 1900 for a leap year, so its dates are right only from March 1900.
_DAY_ZERO = datetime.datetime(1899, 12, 30)
_FIRST_RIGHT_DAY = 61
_DAY = datetime.timedelta(days=1)

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_CONTENT = "application/vnd.openxmlformats"

# A cell names its style by its position among the cellXfs.
_QUOTED, _DATE_TIME, _DATE, _TIME, _DURATION = range(1, 6)
_STYLES = f"""<styleSheet xmlns="{_MAIN}">
<numFmts count="3"><numFmt numFmtId="164" formatCode="yyyy-mm-dd h:mm:ss"/>
<numFmt numFmtId="165" formatCode="yyyy-mm-dd"/><numFmt numFmtId="166" formatCode="[hh]:mm:ss"/></numFmts>
<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0"/></cellStyleXfs>
<cellXfs count="6"><xf numFmtId="0" xfId="0"/><xf numFmtId="0" xfId="0" quotePrefix="1"/>
<xf numFmtId="164" xfId="0" applyNumberFormat="1"/><xf numFmtId="165" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="21" xfId="0" applyNumberFormat="1"/><xf numFmtId="166" xfId="0" applyNumberFormat="1"/>
</cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""
_PROPERTIES = f"""<cp:coreProperties xmlns:cp="{_SCHEMAS}/package/2006/metadata/core-properties"
 xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:creator>street-router</dc:creator>
<dc:description>{{credit}}</dc:description></cp:coreProperties>"""
_FROZEN_HEADER = """<sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>"""


def write_xlsx(sheets: Mapping[str, Table], path: Path) -> None:
    """Write each table as a sheet of that name."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        for name, xml in _fixed_parts(list(sheets)).items():
            with book.open(name, "w") as part:
                part.write((_XML + xml).encode())
        for number, table in enumerate(sheets.values(), 1):
            may_pass_2_gb = len(table) * len(table.columns) > 5_000_000
            with book.open(f"xl/worksheets/sheet{number}.xml", "w", force_zip64=may_pass_2_gb) as part:
                _write_sheet(table, part)


def _fixed_parts(sheet_names: list[str]) -> dict[str, str]:
    """Return the XML of every part but the sheets, by its name in the zip file."""
    sheet_files = [f"worksheets/sheet{number}.xml" for number in range(1, len(sheet_names) + 1)]
    spreadsheet = f"{_CONTENT}-officedocument.spreadsheetml"
    content_types = {
        "xl/workbook.xml": f"{spreadsheet}.sheet.main+xml",
        "xl/styles.xml": f"{spreadsheet}.styles+xml",
        "docProps/core.xml": f"{_CONTENT}-package.core-properties+xml",
        **{f"xl/{file}": f"{spreadsheet}.worksheet+xml" for file in sheet_files},
    }
    types = "".join(
        f'<Override PartName="/{part}" ContentType="{kind}"/>' for part, kind in content_types.items()
    )
    sheets = "".join(
        f'<sheet name="{html.escape(name)}" sheetId="{number}" r:id="rId{number}"/>'
        for number, name in enumerate(sheet_names, 1)
    )
    of_package = {
        "xl/workbook.xml": f"{_RELATIONS}/officeDocument",
        "docProps/core.xml": f"{_SCHEMAS}/package/2006/relationships/metadata/core-properties",
    }
    of_book = dict.fromkeys(sheet_files, f"{_RELATIONS}/worksheet") | {"styles.xml": f"{_RELATIONS}/styles"}
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_CONTENT}-package.relationships+xml"/>'
        f'<Default Extension="xml" ContentType="application/xml"/>{types}</Types>',
        "_rels/.rels": _relationships(of_package),
        "docProps/core.xml": _PROPERTIES.format(credit=html.escape(credit(), quote=False)),
        "xl/workbook.xml": f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relationships(of_book),
        "xl/styles.xml": _STYLES,
    }


def _relationships(kinds: Mapping[str, str]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{kind}" Target="{target}"/>'
        for number, (target, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


def _write_sheet(table: Table, part: IO[bytes]) -> None:
    """Cells carry no addresses, so each follows the one before it, and an empty one is written too."""
    header = "".join(map(_xlsx_cell, table.header))
    start = f'{_XML}<worksheet xmlns="{_MAIN}">{_FROZEN_HEADER}<cols>{_widths(table)}</cols><sheetData>'
    part.write(f'{start}<row r="1">{header}</row>'.encode())

    def openings(rows: slice) -> list[str]:
        return [f'<row r="{number}">' for number in range(rows.start + 2, rows.stop + 2)]

    spelling = Spelling(_xlsx_cell, before_number="<c><v>", after_number="</v></c>")
    closings = [""] * (len(table.columns) - 1) + ["</row>"]
    part.writelines(rows_in_utf8(table, spelling, closings, openings))
    part.write(b"</sheetData></worksheet>")


def _widths(table: Table) -> str:
    elements = []
    for number, (heading, column) in enumerate(zip(table.header, table.columns.values(), strict=True), 1):
        cells = [heading, *listed_cells(column[:MEASURED_ROWS])]
        longest = max(len(cell_text(cell) if isinstance(cell, list) else str(cell)) for cell in cells)
        width = min(max(longest + 2, MIN_WIDTH), MAX_WIDTH)
        elements.append(f'<col min="{number}" max="{number}" width="{width}" customWidth="1"/>')
    return "".join(elements)


def _xlsx_cell(cell: Any) -> str:
    if isinstance(cell, bool):
        return f'<c t="b"><v>{cell:d}</v></c>'
    if isinstance(cell, float) or (isinstance(cell, int) and abs(cell) <= MAX_EXACT_INTEGER):
        return f"<c><v>{cell}</v></c>"
    if in_days := _in_days(cell):
        style, days = in_days
        return f'<c s="{style}"><v>{days}</v></c>'
    text = xml_safe(cell_text(cell))[:MAX_CELL_CHARACTERS]
    if not text:
        return "<c/>"
    # A cell of this type is never run. The quoted style keeps it so after the user has edited it.
    quoted = f' s="{_QUOTED}"' if _FORMULA.match(text) else ""
    spaced = ' xml:space="preserve"' if text != text.strip() else ""
    return f'<c t="inlineStr"{quoted}><is><t{spaced}>{html.escape(text, quote=False)}</t></is></c>'


def _in_days(cell: Any) -> tuple[int, float] | None:
    """Return the style and the number that stand for a date or a time, or None if Excel has none for it."""
    if isinstance(cell, datetime.timedelta):
        return _DURATION, cell / _DAY
    if not isinstance(cell, datetime.date | datetime.time) or getattr(cell, "tzinfo", None):
        return None
    if isinstance(cell, datetime.time):
        return _TIME, (datetime.datetime.combine(_DAY_ZERO, cell) - _DAY_ZERO) / _DAY
    if isinstance(cell, datetime.datetime):
        style = _DATE_TIME
        days = (cell - _DAY_ZERO) / _DAY
    else:
        style = _DATE
        days = (cell - _DAY_ZERO.date()).days
    return (style, days) if days >= _FIRST_RIGHT_DAY else None
