"""Telling rows of totals, units and dashes from the rows of data."""

import math
import re

from router.tables import words
from router.tables.table import Row, Table, filled, number_in, text_of

_WORD = re.compile(r"[^\W_]")
_UNIT = re.compile(rf"\W*(?:(?:{words.UNIT_CELLS})\W*)?", re.IGNORECASE)
_LABEL = re.compile(rf"\W*(?:(?P<sum>{words.SUMS})|{words.MEANS})\b[\W\d]*(?:rows|stops)?\W*", re.IGNORECASE)


def without_fillers(rows: list[Row]) -> list[Row]:
    """Leave out the rows that have no letter or digit, and a first row that only gives the units."""
    rows = [row for row in rows if any(_WORD.search(text_of(cell)) for cell in row.cells)]
    has_units = (
        rows and filled(rows[0].cells) > 1 and all(_UNIT.fullmatch(text_of(cell)) for cell in rows[0].cells)
    )
    return rows[1:] if has_units else rows


def is_label_of_totals(cell: object) -> bool:
    return isinstance(cell, str) and bool(_LABEL.fullmatch(cell))


def totals_in(table: Table) -> list[int]:
    """Return the positions of such rows. The label is not enough: a petrol station may be called Total."""
    found: list[int] = []
    rows: list[Row] = []
    section = 0  # where the rows since the last subtotal begin
    for position, row in enumerate(table.rows):
        first = next((index for index, cell in enumerate(row.cells) if cell not in (None, "")), 0)
        text = row.cells[first] if row.cells else None
        if rows and isinstance(text, str) and (label := _LABEL.fullmatch(text)):
            others = [index for index in range(first + 1, len(row.cells)) if filled([row.cells[index]])]
            is_last = position == len(table.rows) - 1
            if (others or is_last) and all(
                any(_sums_up(row, index, above, not label["sum"]) for above in (rows[section:], rows))
                for index in others
            ):
                found.append(position)
                section = len(rows)
                continue
        rows.append(row)
    return found


def _sums_up(row: Row, column: int, above: list[Row], is_mean: bool) -> bool:
    """Tell whether a cell is a formula, or its column's sum, mean or count, as far as its digits go."""
    text = text_of(row.cells[column]).strip()
    if (stated := number_in(text)) is None:
        return text.startswith("=") or text == "-"
    numbers = [number for each in above if (number := number_in(each.cells[column])) is not None]
    worked_out = math.fsum(numbers) / (len(numbers) or 1 if is_mean else 1)
    last_digit = 10.0 ** -len(text.replace(",", ".").partition(".")[2])
    return stated == len(above) or math.isclose(stated, worked_out, rel_tol=1e-6, abs_tol=last_digit / 2)
