"""What all kinds of workbook share: merged cells, finding the header, and the choice of a sheet."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from router.core.errors import InputError
from router.tables.cells import text_of
from router.tables.sheet import HEADER_WITHIN, HeaderTest, Row, Sheet, fill_table, find_header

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
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to over the limit of {MAX_UNPACKED_BYTES // 10**6} MB. Save it as CSV."
            )


def table_in(path: Path, sheets: Iterable[Worksheet], active: str, is_header: HeaderTest) -> Sheet | None:
    """Return the table of the sheet that the workbook opens on, or else of the only one that has a header."""
    tables = {}
    for sheet in sheets:
        rows = _filled_down(sheet.rows, sheet.merges)
        top = _under_headings(list(islice(rows, HEADER_WITHIN)), sheet.merges, is_header)
        if (index := find_header(top, is_header)) is not None:
            tables[sheet.title] = top[index], chain(top[index + 1 :], rows)
    if not tables:
        return None
    title, notes = _choose(path, list(tables), active)
    header, below = tables[title]
    return fill_table(Sheet(str(path), list(map(text_of, header.cells)), notes=notes), below)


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
        spanning = {column: span for column, span in spanning.items() if span[0] >= row.number}
        for column, (_, value) in spanning.items():
            row.cells.extend([None] * (column + 1 - len(row.cells)))
            row.cells[column] = value
        for merge in starting.get(row.number, ()):
            if merge.left < len(row.cells):
                spanning[merge.left] = merge.bottom, row.cells[merge.left]
        yield row


def _under_headings(top: list[Row], merges: Sequence[Merge], is_header: HeaderTest) -> list[Row]:
    """Start at a header of two rows, in which a heading such as "From" is merged over "lat" and "lon"."""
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
