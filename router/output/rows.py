"""The rows of a table as text, for CSV, a workbook's XML and GeoJSON.

Libraries write one cell at a time, which takes twenty times as long. Here the rows are put together from
*pieces*: some texts, each spelled once, and which of them each row takes.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Strings, offsets
from router.core.progress import Progress
from router.jit.kernels import kernel, unsigned
from router.output.table import Picked, Table, cells_of, is_numeric

ROWS_AT_ONCE = 10_000  # their text stays in the processor's cache
MAX_SPLIT_NUMBER = 1e12  # below this, a float holds every thousandth


class _Piece(NamedTuple):
    """A part of each row. That of row i is `texts[picks[i]]`."""

    texts: Strings
    picks: Array


class Spelling(NamedTuple):
    """How a format writes a cell.

    `cell` can write any cell. The other fields describe what it makes of a number, so that a whole column of
    numbers can be written without calling it.
    """

    cell: Callable[[Any], str]
    before_number: str = ""
    after_number: str = ""
    decimal: str | None = "."  # None if only `cell` can write a number
    whole_ending: str = ""  # what follows a float that is whole, such as ".0"


def row_slices(table: Table) -> Iterator[slice]:
    """Yield the rows a slice at a time, so that memory stays bounded, and show the progress."""
    with Progress("Writing", len(table)) as progress:
        for start in range(0, len(table), ROWS_AT_ONCE):
            stop = min(start + ROWS_AT_ONCE, len(table))
            yield slice(start, stop)
            progress.advance(stop - start)


def rows_in_utf8(
    table: Table,
    spelling: Spelling,
    closings: Sequence[str],
    openings: Callable[[slice], Sequence[str]] | None = None,
) -> Iterator[bytes]:
    """Yield the text of each slice of rows.

    Args:
        closings: For each column, what follows its cell.
        openings: Returns what begins each row of a slice.
    """
    columns = list(zip(table.columns.values(), closings, strict=True))
    picked_texts = {
        index: Strings.of(_spelled(column.values, spelling, closing))
        for index, (column, closing) in enumerate(columns)
        if isinstance(column, Picked)
    }
    for rows in row_slices(table):
        each_row = np.arange(rows.stop - rows.start)
        pieces = [_Piece(Strings.of(openings(rows)), each_row)] if openings else []
        for index, (column, closing) in enumerate(columns):
            cells: Any = column[rows]
            if isinstance(cells, Picked):
                picks = cells.positions.astype(np.int64)
                picks[picks < 0] += len(cells.values)  # a negative position counts from the end
                pieces.append(_Piece(picked_texts[index], picks))
            elif is_numeric(cells) and spelling.decimal:
                pieces += _number_pieces(cells, spelling, closing)
            else:
                pieces.append(_Piece(Strings.of(_spelled(cells, spelling, closing)), each_row))
        yield _joined(pieces)


def _spelled(cells: Any, spelling: Spelling, closing: str) -> list[str]:
    blank = spelling.cell(None) + closing
    return [blank if cell is None else spelling.cell(cell) + closing for cell in cells_of(cells)]


def _number_pieces(numbers: Array, spelling: Spelling, closing: str) -> list[_Piece]:
    """Return three pieces: the thousands, the rest of the whole part, and the decimals.

    Printing a float is slow. But times and lengths are whole thousandths, so each of those pieces is one of a
    few texts: 12034.5 is "12", "034" and ".5". Any other number is spelled by itself as its first piece, and
    its other two are empty.
    """
    is_small = (numbers >= 0) & (numbers < MAX_SPLIT_NUMBER)
    thousandths = np.rint(np.where(is_small, numbers, 0).astype(float) * 1000).astype(np.int64)
    wholes, decimals = np.divmod(thousandths, 1000)
    thousands, units = np.divmod(wholes, 1000)
    units += 1000 * (thousands > 0)  # picks the text with leading zeros
    distinct, start_picks = np.unique(thousands, return_inverse=True)
    start_texts = [f"{spelling.before_number}{each or ''}" for each in distinct.tolist()]

    others = np.flatnonzero(~is_small | (thousandths / 1000 != numbers))
    start_picks[others] = len(start_texts) + np.arange(len(others))
    start_texts += _spelled(numbers[others], spelling, closing)
    whole_ending = spelling.whole_ending if numbers.dtype.kind == "f" else ""
    decimal_texts = _decimal_texts(spelling.decimal, whole_ending, spelling.after_number + closing)
    units[others] = len(_UNIT_TEXTS) - 1
    decimals[others] = len(decimal_texts) - 1
    return [
        _Piece(Strings.of(start_texts), start_picks),
        _Piece(_UNIT_TEXTS, units),
        _Piece(decimal_texts, decimals),
    ]


# The numbers below 1,000 as they stand alone, then as they follow thousands. The last text is empty.
_UNIT_TEXTS = Strings.of([*map(str, range(1000)), *(f"{number:03}" for number in range(1000)), ""])


@lru_cache(64)
def _decimal_texts(decimal: str, whole_ending: str, closing: str) -> Strings:
    """Return what follows the whole part for each number of thousandths. The last text is empty."""
    texts = [whole_ending, *(f"{decimal}{number:03}".rstrip("0") for number in range(1, 1000))]
    return Strings.of([*(text + closing for text in texts), ""])


def _joined(pieces: Sequence[_Piece]) -> bytes:
    """Return the rows that these pieces make, end to end."""
    # Unlike the kernel, `take` checks that each pick is in range.
    sizes = sum(texts.first[1:].take(picks) - texts.first.take(picks) for texts, picks in pieces)
    ends = offsets(sizes)  # Each row is empty so far, so it ends where it starts.
    joined = np.empty(ends[-1], np.uint8)
    for texts, picks in pieces:
        _append(texts.first, texts.utf8, picks, ends, joined)
    return joined.tobytes()


@kernel
def _append(first: Array, utf8: Array, picks: Array, ends: Array, joined: Array) -> None:
    """Copy each row's text to where the row ends so far, and move that end on."""
    for row, pick in enumerate(picks):
        start = first[pick]
        size = first[pick + 1] - start
        end = ends[row]
        for offset in range(size):
            joined[unsigned(end + offset)] = utf8[unsigned(start + offset)]
        ends[row] = end + size
