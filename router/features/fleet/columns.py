"""The kinds of column that a fleet's tables have: amounts, lengths of time, windows and days."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import (
    SECONDS_IN,
    Quantity,
    TimesOfDay,
    WeeklyTime,
    date_and_time,
    day_in,
    duration_s,
    is_blank,
    moment_in,
    quantity_in,
    serial_moment,
    text_of,
    window_spans,
    with_years_first,
)
from router.tables.columns import find_column, folded, refuse_twins, words_in
from router.tables.sheet import Row, Sheet

MAX_AMOUNT = 1e12
MAX_SPANS = 10  # in one window
STAY_UNITS_S = SECONDS_IN | {"m": 60}  # in the length of a stay, "m" cannot mean metres
YES = ("yes", "y", "true", "x", "1", "ja", "wahr", "oui", "vrai", "sim", "si", "✓", "✔")
NO = ("no", "n", "false", "0", "nein", "falsch", "non", "faux", "nao")

# An earliest and a latest time. Each is None if it is not given, a timedelta from midnight if it is a time of
# day, and otherwise the cell itself, which may name a day.
Window: TypeAlias = Sequence[Any]
NO_WINDOW: Window = (None, None)
NamedDay: TypeAlias = datetime.date | int  # a date, or a weekday from 0 for Monday


class Column:
    """A column, given by its position or by its usual names. If there is none, every cell counts as blank."""

    def __init__(self, sheet: Sheet, which: str | int) -> None:
        self.index = which if isinstance(which, int) else find_column(sheet.header, which.split())
        self.used = [] if self.index is None else [self.index]
        self.name = "" if self.index is None else sheet.header[self.index]
        refuse_twins(sheet, self.used)

    def cell(self, row: Row) -> Any:
        """Return a row's cell, or None if it is blank."""
        if self.index is None or is_blank(row.cells[self.index]):
            return None
        return row.cells[self.index]

    def limit(self, row: Row) -> Any:
        """Return `cell` where a blank means "no limit". A formula that failed must not pass for that."""
        text = "" if self.index is None else text_of(row.cells[self.index]).strip()
        if text in words.FORMULA_ERRORS:
            raise InputError(f"A cell holds the spreadsheet error {text}. Mend it, or leave it empty.")
        return self.cell(row)

    def text(self, row: Row) -> str:
        return text_of(self.limit(row)).strip().lstrip("'")

    def says_yes(self, row: Row) -> bool:
        """Read a cell of a column of yes and no. A blank is no."""
        text = self.text(row)
        if text and _answer_in(text) not in (*YES, *NO):
            raise InputError(f"The {self.name} {text!r:.40} is neither yes nor no.")
        return _answer_in(text) in YES


class AmountColumn(Column):
    """A column of numbers from 0 up, each perhaps with its unit."""

    def __init__(self, sheet: Sheet, which: str | int) -> None:
        super().__init__(sheet, which)
        self._decimal_mark = "" if self.index is None else sheet.decimal_mark(self.index)

    def amount(self, row: Row) -> Quantity | None:
        if (cell := self.limit(row)) is None:
            return None
        try:
            amount = quantity_in(cell, self._decimal_mark)
        except InputError as doubt:
            raise InputError(f"The {self.name} {doubt}") from None
        if amount is None or isinstance(cell, bool):
            raise InputError(f"The {self.name} {text_of(cell)!r:.40} is not a number.")
        if not 0 <= amount.number <= MAX_AMOUNT:
            raise InputError(f"The {self.name} {text_of(cell)!r:.40} is not a number from 0 to a trillion.")
        return amount

    def count(self, row: Row, otherwise: float) -> float:
        if (amount := self.amount(row)) is None:
            return otherwise
        if amount.number % 1:
            raise InputError(f"The {self.name} {self.text(row)!r:.40} is not a whole number.")
        return amount.number

    def seconds(self, row: Row) -> float:
        """Return a length of time. Its unit is the one in the cell, else in the heading, else minutes."""
        cell = self.limit(row)
        if (seconds := duration_s(cell)) is not None:
            return max(seconds, 0)
        if (amount := self.amount(row)) is None:
            return 0
        unit = amount.unit or next((word for word in words_in(self.name) if word in STAY_UNITS_S), "min")
        if unit not in STAY_UNITS_S:
            raise InputError(f"The {self.name} {text_of(cell)!r:.40} is not in minutes.")
        return amount.number * STAY_UNITS_S[unit]


def holds_yes_or_no(column: Iterable[Any], only: bool = False) -> bool:
    """Tell whether at least half of the filled cells say yes or no, or with `only` all of them.

    A count such as 0, 1, 2 is no such column.
    """
    answers = [_answer_in(text_of(cell)) for cell in column if not is_blank(cell)]
    others = [answer for answer in answers if answer not in (*YES, *NO)]
    max_others = 0 if only else len(answers) // 2
    return bool(answers) and len(others) <= max_others and not any(map(str.isdigit, others))


def _answer_in(text: str) -> str:
    return folded(text) or text.strip()[:1]  # folding drops a tick


class WindowColumns:
    """The columns of an earliest and a latest time, and the one that has both, as in 08:00-12:00."""

    def __init__(self, sheet: Sheet, earliest: Column, latest: Column, both: Column) -> None:
        self.used = earliest.used + latest.used + both.used
        self._both = both
        # All cells are gathered before any is read, since they settle each other's dates and fractions.
        cells: list[Any] = []
        self._rows: list[slice | InputError] = []
        for row in sheet.rows:
            try:
                spans = window_spans(both.limit(row))
                if len(spans) > MAX_SPANS:
                    raise InputError(f"The {both.name} has more than {MAX_SPANS} spans.")
                own = [
                    earliest.limit(row),
                    latest.limit(row),
                    *(end or None for span in spans for end in span),
                ]
            except InputError as error:
                self._rows.append(error)
            else:
                self._rows.append(slice(len(cells), len(cells) + len(own)))
                cells += own
        self._cells = [serial_moment(cell) or cell for cell in with_years_first(cells)]
        self._times = TimesOfDay(cells)

    def spans(self, index: int) -> list[Window]:
        """Return one or more spans for the row at this position, or raise the reason why there are none."""
        if isinstance(found := self._rows[index], InputError):
            raise found
        times = []
        for cell in self._cells[found]:
            seconds = self._times.seconds(cell)
            times.append(cell if seconds is None else datetime.timedelta(seconds=seconds))
        bounds, *spans = zip(times[::2], times[1::2], strict=True)
        if spans and bounds not in (NO_WINDOW, (spans[0][0], spans[-1][1])):
            raise InputError(f"Its {self._both.name} differs from its earliest and latest. Keep one of them.")
        return [*spans] or [bounds]

    def span(self, index: int) -> Window:
        first, *others = self.spans(index)
        if others:
            raise InputError(f"Its {self._both.name} may have only one span.")
        return first


def time_column(sheet: Sheet, sure_names: str, maybe_names: str) -> Column:
    """Return the column with a sure name, or else one with a doubtful name if it mostly holds times."""
    sure = Column(sheet, sure_names)
    if sure.used:
        return sure
    for name in maybe_names.split():
        index = find_column(sheet.header, [name])
        if index is not None and _are_mostly_times(sheet.column(index)):
            return Column(sheet, index)
    return sure


def _are_mostly_times(column: Iterable[Any]) -> bool:
    cells = with_years_first([cell for cell in column if not is_blank(cell)])
    times = TimesOfDay(cells)

    def is_time(cell: Any) -> bool:
        try:
            if times.seconds(cell) is not None:
                return True
        except InputError:
            return True  # it is a time, though which one is in doubt
        names_day = serial_moment(cell) or date_and_time(text_of(cell).strip())
        return bool(names_day) or isinstance(moment_in(cell), WeeklyTime)

    return bool(cells) and 2 * sum(map(is_time, cells)) >= len(cells)


class DayColumn(Column):
    """A column that says on which day each row is due."""

    def __init__(self, sheet: Sheet, names: str, chosen: NamedDay | None) -> None:
        super().__init__(sheet, names)
        self._rows = sheet.rows
        cells = [self.cell(row) for row in sheet.rows]
        # Dates such as 03/04/2027 are tried both ways round, each beside a date that has only that order.
        readings = [with_years_first([*cells, sure])[:-1] for sure in ("13/01/2027", "01/13/2027")]
        self._cells = with_years_first(cells)
        if self._cells not in readings:
            fitting = [each for each in readings if chosen and chosen in map(day_in, each)]
            if len(fitting) != 1:
                doubtful = next(
                    cell for cell, *both in zip(cells, *readings, strict=True) if both[0] != both[1]
                )
                raise InputError(
                    f"{sheet.source}: the {self.name} {doubtful!r:.40} may have its day or its month first. "
                    "Put the year first, as in 2027-01-11, or name the day in that way with day= or --day."
                )
            self._cells = fitting[0]

    def day(self, index: int) -> NamedDay | None:
        if self.limit(self._rows[index]) is None:
            return None
        return read_day(self._cells[index], self.name)


def read_day(cell: Any, name: str) -> NamedDay:
    if (day := day_in(cell)) is None:
        raise InputError(
            f"Cannot tell which day the {name} {text_of(cell)!r:.40} is. Write it like 2027-01-11."
        )
    return day
