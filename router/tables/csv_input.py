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
from router.tables.cells import filled
from router.tables.options import OptionError
from router.tables.sheet import (
    HEADER_WITHIN,
    MAX_BYTES,
    HeaderTest,
    Row,
    Sheet,
    check_size,
    fill_table,
    find_header,
)

SEPARATORS = ",;\t|"


def read_csv(path: Path, is_header: HeaderTest, encoding: str, errors: str) -> Sheet | None:
    """Return the table under the separator that reveals a header, if any does."""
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
    check_size(path, max(text.count("\n"), text.count("\r")) - HEADER_WITHIN, 0)
    lines = io.StringIO(text.removeprefix("\ufeff"), newline="").readlines()
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE) if lines else None
    if declared:
        del lines[0]
    found = []
    for separator in declared[1] if declared else SEPARATORS:
        top = list(islice(_rows(lines, separator), HEADER_WITHIN))
        if (index := find_header(top, is_header)) is not None:
            found.append((top[index].cells, separator, index))
    if not found:
        return None
    header, separator, index = max(found, key=lambda each: len(each[0]))
    rows = (_fitted(row, len(header), separator) for row in islice(_rows(lines, separator), index + 1, None))
    bom = encoding in ("utf-8-sig", "utf-16") or text.startswith("\ufeff")
    table = fill_table(Sheet(str(path), list(header), separator=separator, bom=bom), rows)
    table.decimal = _decimal_mark(table)
    return table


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
    start = number = 0
    while start < len(lines):
        first = start
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, strict=True)
        try:
            for cells in reader:
                # A quote after a space opens a cell too, but other cells keep their spaces.
                if any(cell.startswith(' "') and cell.count('"') in (1, 2) for cell in cells):
                    own = lines[start : first + reader.line_num]
                    if not any(' ""' in line for line in own):
                        cells = next(csv.reader(own, delimiter=separator, skipinitialspace=True))
                start = first + reader.line_num
                number = number + 1
                if filled(cells):
                    yield Row(number, cells)
        except csv.Error:
            line = lines[start].rstrip("\r\n")
            start = start + 1
            number = number + 1
            if line.count('"') % 2 or len(line) > csv.field_size_limit():
                yield Row(number, line.split(separator), "The row has an unclosed quote, or is far too long.")
            else:
                yield Row(number, next(csv.reader([line], delimiter=separator)))


def _fitted(row: Row, width: int, separator: str) -> Row:
    if len(row.cells) <= width:
        return row
    if not filled(row.cells[width:]):
        return row._replace(cells=row.cells[:width])
    if width == 1:  # a plain list of addresses, with their commas
        return row._replace(cells=[separator.join(row.cells)])
    return row._replace(
        problem=f"The row has more cells than the header. Put quotes round any text that holds {separator!r}."
    )


def _decimal_mark(table: Sheet) -> str:
    """Return the mark that most numbers use. Without any, semicolons suggest the comma."""
    numbers = (
        re.fullmatch(r"\s*-?\d+([.,])\d+\s*", cell or "") for row in table.rows[:1000] for cell in row.cells
    )
    marks = [number[1] for number in numbers if number]
    return max(",." if table.separator == ";" else ".,", key=marks.count)
