"""The rows of a table as text, for CSV, a workbook's XML and GeoJSON.

Libraries write one cell at a time, which takes twenty times as long. Here each distinct value is spelled
once. A column of a slice of rows becomes one or two arrays of such *pieces*, and one join makes the text.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.progress import Progress
from router.output.table import Picked, Table, cells_of, is_numeric

ROWS_AT_ONCE = 50_000
MAX_SPLIT_NUMBER = 1e12  # below this, a float holds every thousandth


class Spelling(NamedTuple):
    """How a format writes a cell. The fields after the first repeat what it does to a plain number."""

    cell: Callable[[Any], str]
    before_number: str = ""
    after_number: str = ""
    decimal: str | None = "."  # None if only `cell` can write a number
    no_decimals: str = ""  # what ends a float that is whole


def row_slices(table: Table) -> Iterator[slice]:
    """Yield the rows a slice at a time, so that memory stays bounded, and show the progress."""
    with Progress("Writing", len(table)) as progress:
        for start in range(0, len(table), ROWS_AT_ONCE):
            stop = min(start + ROWS_AT_ONCE, len(table))
            yield slice(start, stop)
            progress.advance(stop - start)


def rows_as_text(
    table: Table,
    spelling: Spelling,
    closings: Sequence[str],
    openings: Callable[[slice], Sequence[str]] | None = None,
) -> Iterator[str]:
    """Yield the text of each slice of rows.

    Args:
        closings: For each column, what follows its cell.
        openings: Returns what begins each row of a slice.
    """
    columns = _with_picked_spelled(table, spelling, closings)
    for rows in row_slices(table):
        pieces: list[Any] = [openings(rows)] if openings else []
        for column, closing in columns:
            if isinstance(column, Picked):
                pieces.append(np.take(column.values, column.positions[rows]))
            elif is_numeric(column) and spelling.decimal:
                pieces += _number_pieces(column[rows], spelling, closing)
            else:
                pieces.append(_spelled(column[rows], spelling, closing))
        in_order = np.empty((rows.stop - rows.start, len(pieces)), object)
        for index, piece in enumerate(pieces):
            in_order[:, index] = piece
        yield "".join(in_order.ravel().tolist())


def _spelled(cells: Any, spelling: Spelling, closing: str) -> Array:
    blank = spelling.cell(None) + closing
    texts = [blank if cell is None else spelling.cell(cell) + closing for cell in cells_of(cells)]
    return np.array(texts, object)


def _with_picked_spelled(table: Table, spelling: Spelling, closings: Sequence[str]) -> list[tuple[Any, str]]:
    """Return each column with its closing. The values of a `Picked` one are pieces already.

    Neighbours that pick the same rows become one column, since a matrix repeats all of an origin's own
    columns in many rows.
    """
    columns: list[tuple[Any, str]] = []
    for column, closing in zip(table.columns.values(), closings, strict=True):
        if isinstance(column, Picked):
            pieces = _spelled(column.values, spelling, closing)
            last = columns[-1][0] if columns else None
            is_alike = isinstance(last, Picked) and last.positions is column.positions
            if is_alike and len(columns[-1][0].values) == len(pieces):
                pieces = columns.pop()[0].values + pieces
            column = Picked(pieces, column.positions)
        columns.append((column, closing))
    return columns


def _number_pieces(numbers: Array, spelling: Spelling, closing: str) -> tuple[Array, Array]:
    """Return the two pieces of each number: its whole part, and the rest.

    Printing a float is slow. But times and lengths are whole thousandths, so they have one of a thousand
    endings, and many share their whole part. Any other number is spelled by itself.
    """
    is_small = (numbers >= 0) & (numbers < MAX_SPLIT_NUMBER)
    thousandths = np.rint(np.where(is_small, numbers, 0).astype(float) * 1000).astype(np.int64)
    wholes, fractions = np.divmod(thousandths, 1000)
    distinct, positions = np.unique(wholes, return_inverse=True)
    heads = np.array([f"{spelling.before_number}{whole}" for whole in distinct.tolist()], object)[positions]
    no_decimals = spelling.no_decimals if numbers.dtype.kind == "f" else ""
    tails = _endings(spelling.decimal, no_decimals, spelling.after_number + closing)[fractions]
    others = np.flatnonzero(~is_small | (thousandths / 1000 != numbers))
    heads[others] = _spelled(numbers[others], spelling, closing)
    tails[others] = ""
    return heads, tails


@lru_cache(64)
def _endings(decimal: str, no_decimals: str, closing: str) -> Array:
    """Return what follows the whole part for each number of thousandths, such as ".001", with a closing."""
    endings = [no_decimals, *(f"{decimal}{number:03}".rstrip("0") for number in range(1, 1000))]
    return np.array([ending + closing for ending in endings], object)
