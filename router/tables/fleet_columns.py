"""The columns that orders and vehicles share: ids, amounts and spans of time."""

import datetime
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from router.core.errors import InputError
from router.core.times import date_and_time, time_of_day_s
from router.tables import words
from router.tables.columns import find_column, folded, refuse_twins, words_in
from router.tables.table import Row, Table, number_in, text_of

# The likeliest name comes first. Case, spaces and a unit in brackets do not count.
EARLIEST = (
    "earliest earliesttime earliestarrival earlieststart earliestdelivery windowstart windowfrom twstart "
    "timewindowstart timefrom fromtime starttime shiftstart shiftfrom notbefore deliverfrom deliverafter "
    "availablefrom readytime opens after frühestens beginn schichtbeginn auplustôt início"
)
LATEST = (
    "latest latesttime latestarrival latestend latestdelivery windowend windowto twend timewindowend timeto "
    "totime endtime finishtime shiftend shiftto notafter deliverby deliverbefore availableuntil deadline "
    "duetime closes before until spätestens schichtende auplustard fim"
)
SPANS = "window timewindow deliverywindow slot timeslot deliveryslot shift hours zeitfenster schicht horário"
# These name times in some tables, and places or dates in others.
MAYBE_EARLIEST, MAYBE_LATEST = "from start open von ab de desde", "to end finish close due by bis ende até"
AMOUNTS = (
    "weight weightkg kg load demand quantity qty amount units parcels packages boxes crates pallets volume "
    "gewicht menge poids peso quantidade"
)
UNITS = {
    **dict.fromkeys(("t", "tonne", "tonnes", "ton", "tons"), "t"),
    **dict.fromkeys(("kg", "kgs"), "kg"),
    **dict.fromkeys(("lb", "lbs"), "lb"),
    **dict.fromkeys(("l", "litres", "liters"), "l"),
    **{unit: unit for unit in ("g", "m3", "pallets", "parcels", "boxes", "crates")},
}
MOST_AMOUNT = 1e12

_DASH = re.compile(r"\s*(?:[-–—]|\bto\b|\bbis\b)\s*")
_AMOUNT = re.compile(r"(.*?)\s*([^\W\d_]+[3³]?\.?)?", re.DOTALL)


def is_blank(cell: Any) -> bool:
    return text_of(cell).strip() in words.NOTHING


def column_of(table: Table, names: str) -> int | None:
    if (column := find_column(table.header, names.split())) is not None:
        refuse_twins(table, [column])
    return column


def cell_in(row: Row, column: int | None) -> Any:
    """Return a cell, or None if it is blank or the table has no such column."""
    return None if column is None or is_blank(row.cells[column]) else row.cells[column]


def limit_in(row: Row, column: int | None) -> Any:
    """Return `cell_in` for a cell in which a blank means no limit. A formula that failed is not a blank."""
    if column is not None and (text := text_of(row.cells[column]).strip()) in words.FAILED:
        raise InputError(f"A cell holds the spreadsheet error {text}. Mend it, or leave it empty.")
    return cell_in(row, column)


def ids_in(table: Table, column: int | None) -> list[Hashable]:
    """Return an id for each row, no two alike. A row's number stands in for a missing one."""
    ids: dict[Hashable, None] = {}
    for row in table.rows:
        cell = cell_in(row, column)
        own = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        own = own if isinstance(own, int) else text_of(own).strip() or f"row {row.number}"
        while own in ids:
            own = f"{own} (row {row.number})"
        ids[own] = None
    return list(ids)


def amount_in(table: Table, row: Row, column: int | None) -> tuple[float | None, str]:
    """Return a cell's number and the word after it, such as its unit."""
    if column is None or (cell := limit_in(row, column)) is None:
        return None, ""
    parts = _AMOUNT.fullmatch(text_of(cell).strip()[:60])
    assert parts is not None
    named, digits = f"The {table.header[column]} {text_of(cell)!r:.40}", re.sub(r"\s(?=\d{3})", "", parts[1])
    thousands = "." if table.decimal == "," or table.separator == ";" else ","
    if isinstance(cell, str) and re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands}]\d{{3}}", digits):
        raise InputError(f"{named} may have thousands or decimals. Write it without the {thousands!r}.")
    if (number := number_in(digits)) is None or not 0 <= number <= MOST_AMOUNT:
        raise InputError(f"{named} is not a number{'' if number is None else ' from 0 to a trillion'}.")
    return number, folded(parts[2] or "")


def units_in(name: str, after_numbers: Iterable[str]) -> set[str]:
    """Return the units of load that a column's name and cells speak of."""
    return {UNITS[word] for word in (*words_in(name), *after_numbers) if word in UNITS}


class SpanColumns:
    """The columns of an earliest and a latest time, or the one that has both, as in 08:00-12:00."""

    def __init__(self, table: Table) -> None:
        self._ends = [
            _time_column(table, *names) for names in ((EARLIEST, MAYBE_EARLIEST), (LATEST, MAYBE_LATEST))
        ]
        self._both = column_of(table, SPANS) if self._ends == [None, None] else None
        self.used = [column for column in (*self._ends, self._both) if column is not None]

    def cells_in(self, row: Row) -> Sequence[Any]:
        if (both := limit_in(row, self._both)) is None:
            return [limit_in(row, column) for column in self._ends]
        if len(ends := _DASH.split(text_of(both).strip())) != 2:
            raise InputError(f"Cannot read {text_of(both)!r:.40} as a span of time, such as 08:00-12:00.")
        return [end or None for end in ends]


def _time_column(table: Table, sure: str, maybe: str) -> int | None:
    if (column := column_of(table, sure)) is not None:
        return column
    for name in maybe.split():
        column = find_column(table.header, [name])
        cells = [cell for row in table.rows if (cell := cell_in(row, column)) is not None]
        if cells and 2 * sum(map(_is_time, cells)) >= len(cells):
            return column
    return None


def _is_time(cell: Any) -> bool:
    if isinstance(cell, datetime.time | datetime.timedelta) or date_and_time(text := text_of(cell).strip()):
        return True
    _day, _, rest = text.partition(" ")  # as in "Sat 08:30", but not "Griffin 7"
    return time_of_day_s(text) is not None or (not rest.isdigit() and time_of_day_s(rest) is not None)
