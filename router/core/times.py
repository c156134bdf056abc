"""Reading times of day, dates and durations as people write them. Nothing here knows of a map's zone."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from numbers import Real
from typing import Any

HOUR_S = 3600
DAY_S = 86_400
SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "minuten", "minutos"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "std"), HOUR_S),
}
MONTHS = "january february march april may june july august september october november december"

_TIME_OF_DAY = re.compile(
    r"(\d\d?)(?:[:.h]?([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?)? *(?:([ap])\.?m\.?|h|hrs|uhr)?", re.I
)
_YEAR_LAST = re.compile(r"\s*(\d\d?|[a-z]{3,9})([-./ ]) ?(\d\d?|[a-z]{3,9})(?:\2|,) ?(\d{4})(?!\d)", re.I)
_YEAR_FIRST = re.compile(
    r"(\d{4})[-./](\d\d?)[-./](\d\d?)(?:t|,? +)(.+?) ?(z|utc|gmt|[-+]\d\d(?::?\d\d)?)?", re.I
)


def time_of_day_s(cell: Any) -> float | None:
    """Return the seconds since midnight of a time such as 08:30, 8.30, 0830 or 2pm, up to 24:00."""
    if isinstance(cell, time):
        return cell.hour * HOUR_S + cell.minute * 60 + cell.second + cell.microsecond / 1e6
    if not (isinstance(cell, str) and (match := _TIME_OF_DAY.fullmatch(cell.strip()))):
        return None
    hour = int(match[1])
    minute = int(match[2] or 0)
    second = float((match[3] or "0").replace(",", "."))
    if half := match[4]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (half.lower() == "p")
    seconds = hour * HOUR_S + minute * 60 + second
    return seconds if seconds <= DAY_S else None


def duration_s(cell: Any) -> float | None:
    """Return the seconds of a duration that needs no unit: a timedelta, 1:30:00, or 0:45 for 45 minutes."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if not (match := re.fullmatch(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)|(00?):(\d\d)", str(cell).strip())):
        return None
    parts = (float(part) for part in match.groups() if part)
    return sum(part * unit_s for part, unit_s in zip(parts, (HOUR_S, 60, 1), strict=False))


def date_and_time(text: str) -> datetime | None:
    """Return the moment of a text that has both a date and a time, with its zone if it names one."""
    with suppress(ValueError):
        if ":" in text:
            return datetime.fromisoformat(text)
    match = _YEAR_FIRST.fullmatch(with_years_first([text])[0])
    if not match or match[4].isdigit() or (seconds := time_of_day_s(match[4])) is None:
        return None
    with suppress(ValueError, OverflowError):
        offset = "Z" if match[5] and match[5].isalpha() else match[5] or ""
        zone = time.fromisoformat(f"00:00{offset}").tzinfo
        return datetime(int(match[1]), int(match[2]), int(match[3]), tzinfo=zone) + timedelta(seconds=seconds)
    return None


def with_years_first(cells: Sequence[Any]) -> list[Any]:
    """Rewrite each date such as 13.01.2027 or 1/13/2027 as 2027-01-13, where its order is certain.

    A number over 12 or a month's name settles the order, also for the other cells of its column. Failing
    that, dots put the day first. So 03/04/2027 alone stays as it is, and cannot be read.
    """
    found = [_YEAR_LAST.match(cell) if isinstance(cell, str) else None for cell in cells]
    orders = {_is_day_first(match) for match in found if match} - {None}

    def rewritten(match: re.Match[str]) -> str:
        day_first = _is_day_first(match)
        if day_first is None and len(orders) == 1:
            (day_first,) = orders
        elif day_first is None and (match[2] == "." or int(match[1]) == int(match[3])):
            day_first = True
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        if month.isalpha():
            month = next(
                (str(n) for n, name in enumerate(MONTHS.split(), 1) if name.startswith(month.lower())), ""
            )
        if day_first is None or not month:
            return match.string
        return f"{match[4]}-{month:0>2}-{day:0>2}{match.string[match.end() :]}"

    return [rewritten(match) if match else cell for cell, match in zip(cells, found, strict=True)]


def _is_day_first(match: re.Match[str]) -> bool | None:
    first = match[1]
    second = match[3]
    if first.isalpha() or second.isalpha():
        return second.isalpha()
    return int(first) > 12 if max(int(first), int(second)) > 12 else None


def unreadable(cell: Any, advice: str) -> str:
    """Return why a cell is no time. `advice` says what is."""
    match = _YEAR_LAST.match(cell) if isinstance(cell, str) else None
    if match and _is_day_first(match) is None and with_years_first([cell]) == [cell]:
        advice = "Its day and month could be either way round. Put the year first, as in 2027-01-11 08:30."
    return f"Cannot read {cell!r:.60} as a time. {advice}"


def is_length_of_time(given: Any) -> bool:
    """Tell whether a caller's minutes or seconds are a finite number above 0."""
    return isinstance(given, Real) and not isinstance(given, bool) and 0 < float(given) < math.inf
