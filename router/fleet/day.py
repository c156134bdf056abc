"""The day of a plan, and its times as seconds from that day's midnight."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from router.core.errors import InputError
from router.core.times import DAY_S, HOUR_S, date_and_time, time_of_day_s
from router.tables.table import text_of
from router.traffic.calendar import YEARS, Calendar

_FRACTION = re.compile(r"0[.,](\d|\d{3,}|[6-9]\d)")  # of a day, as spreadsheets hold a time


class Day:
    """The first day that any group of cells names, in the first group that names one; else a weekday."""

    def __init__(self, calendar: Calendar, *groups: Iterable[Any]) -> None:
        self.calendar = calendar
        named = next(filter(None, (list(self._dates(cells)) for cells in groups)), [])
        self.is_named = bool(named)
        self.date = min(named, default=calendar.read("12:00").date())
        # Counted back from noon, working hours keep their names on a day when the clocks change.
        self.midnight_s = datetime.combine(self.date, time(12), calendar.zone).timestamp() - 12 * HOUR_S

    def _dates(self, cells: Iterable[Any]) -> Iterable[date]:
        for cell in cells:
            if cell is not None and _time_of_day_s(cell) is None:
                with suppress(InputError):  # its row is blamed when its span is read
                    yield self.calendar.read(cell).date()

    def span_s(self, cells: Sequence[Any]) -> tuple[float, float]:
        """Return an earliest and a latest time, which are infinite where none is given."""
        earliest, latest = cells
        return (
            -math.inf if earliest is None else self._seconds(earliest),
            math.inf if latest is None else self._seconds(latest) or DAY_S,
        )

    def is_named_in(self, cells: Iterable[Any]) -> bool:
        return any(self._dates(cells))

    def _seconds(self, cell: Any) -> float:
        if (seconds := _time_of_day_s(cell)) is not None:
            return seconds
        moment = self.calendar.read(cell)
        if isinstance(cell, str) and cell.strip()[0].isalpha() and not date_and_time(cell.strip()):
            # A weekday is the plan's own, or the next such.
            day = self.date + timedelta((moment.weekday() - self.date.weekday()) % 7)
            moment = datetime.combine(day, moment.timetz())
        return moment.timestamp() - self.midnight_s

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(self.midnight_s + seconds, UTC).astimezone(self.calendar.zone)


def _time_of_day_s(cell: Any) -> float | None:
    """Return the seconds of a time that names no day, or None for anything else."""
    if isinstance(cell, datetime) and cell.year < YEARS.start:  # a spreadsheet's day zero
        cell = cell.time()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        return time_of_day_s(cell)
    text = text_of(cell).strip().lstrip("'")
    if _FRACTION.fullmatch(text) or text == "0.25":
        return round(float(text.replace(",", ".")) * DAY_S)
    return time_of_day_s(text)


def on_the_clock(seconds: float) -> str:
    """Return a time to the minute below, so that one within a window never reads as past it."""
    days, minutes = divmod(int(seconds // 60), 24 * 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f" ({days:+} d)" if days else "")


def span_in_words(earliest_s: float, latest_s: float) -> str:
    if math.isinf(earliest_s):
        return "" if math.isinf(latest_s) else f"by {on_the_clock(latest_s)}"
    start = on_the_clock(earliest_s)
    return f"from {start}" if math.isinf(latest_s) else f"{start}–{on_the_clock(latest_s)}"
