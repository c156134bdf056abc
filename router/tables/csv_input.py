"""Reading CSV files as people save them."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from router.core.errors import InputError
from router.tables.cells import count_filled
from router.tables.options import OptionError
from router.tables.sheet import (
    MAX_BYTES,
    MAX_ROWS_TO_HEADER,
    SAMPLED_ROWS,
    HeaderTest,
    Row,
    Sheet,
    check_size,
    fill_sheet,
    find_header,
)

SEPARATORS = ",;\t|"


def read_csv(path: Path, is_header: HeaderTest, encoding: str, errors: str) -> Sheet | None:
    """Read the file with the separator that gives the widest header. Return None if none gives a header."""
    data = _unpacked(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    if encoding == "utf-8":
        encoding = json.detect_encoding(data)  # whichever form of Unicode it is; never a legacy code page
    try:
        text = data.decode(encoding, errors)
    except UnicodeError:
        raise OptionError(
            f'{path} is not {encoding} text. Save it as "CSV UTF-8" or .xlsx.', ["encoding"]
        ) from None
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Try cp1252 or utf-16.") from None
    check_size(path, max(text.count("\n"), text.count("\r")) - MAX_ROWS_TO_HEADER, 0)
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        del lines[0]
    found = []
    for separator in declared[1] if declared else SEPARATORS:
        top = list(islice(_rows(lines, separator), MAX_ROWS_TO_HEADER))
        if (index := find_header(top, is_header)) is not None:
            found.append((top[index].cells, separator, index))
    if not found:
        return None
    header, separator, index = max(found, key=lambda each: len(each[0]))
    rows = (_fitted(row, len(header), separator) for row in islice(_rows(lines, separator), index + 1, None))
    bom = encoding in ("utf-8-sig", "utf-16") or text.startswith("\ufeff")
    sheet = fill_sheet(Sheet(str(path), list(header), separator=separator, bom=bom), rows)
    sheet.decimal = _decimal_mark(sheet)
    return sheet


def _unpacked(path: Path) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged or cut short. Pack it again.") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB. Split it.")
    return data


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    """Yield the rows that are not empty. A stray quote spoils its own line, and swallows no other."""
    start = 0  # the first line that is not yet read; a row with quotes may span several
    number = 0
    while start < len(lines):
        first = start
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        try:
            for cells in reader:
                # People type a space between a separator and an opening quote. Only such a row is read again
                # with those spaces skipped, so that the cells of other rows stay as they are.
                text = "".join(cells)
                if ' "' in text and any(
                    cell.startswith(' "') and cell.count('"') in (1, 2) for cell in cells
                ):
                    row_lines = lines[start : first + reader.line_num]
                    if not any(' ""' in line for line in row_lines):
                        cells = next(csv.reader(row_lines, delimiter=separator, skipinitialspace=True))
                start = first + reader.line_num
                number += 1
                if text.strip():
                    yield Row(number, cells)
        except csv.Error:
            line = lines[start].rstrip("\r\n")
            start += 1
            number += 1
            if line.count('"') % 2 or len(line) > csv.field_size_limit():
                yield Row(number, line.split(separator), "The row has an unclosed quote, or is far too long.")
            else:
                yield Row(number, next(csv.reader([line], delimiter=separator)))


def _fitted(row: Row, width: int, separator: str) -> Row:
    """Cut a row to the header's width, or give it a problem if that would lose a cell."""
    if len(row.cells) <= width:
        return row
    if not count_filled(row.cells[width:]):
        return row._replace(cells=row.cells[:width])
    if width == 1:  # a plain list of addresses, with their commas
        return row._replace(cells=[separator.join(row.cells)])
    return row._replace(
        problem=f"The row has more cells than the header. Put quotes round any text that holds {separator!r}."
    )


def _decimal_mark(sheet: Sheet) -> str:
    """Return the mark that most numbers use. Without any, semicolons suggest the comma."""
    numbers = (
        re.fullmatch(r"\s*-?\d+([.,])\d+\s*", cell or "")
        for row in sheet.rows[:SAMPLED_ROWS]
        for cell in row.cells
    )
    marks = [number[1] for number in numbers if number]
    if marks.count(",") == marks.count("."):
        return "," if sheet.separator == ";" else "."
    return max(",.", key=marks.count)
