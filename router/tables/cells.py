"""The one reader of a cell as text, a number or a time, in the forms that people and spreadsheets write.

Some cells have two readings: "1,200" may have thousands or decimals, and "03/04/2027" may be in March or in
April. The other cells of the column may settle which is meant. If they do not, the cell is refused.
Nothing here knows of a map's time zone; `traffic/calendar.py` adds that.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.units import DAY_S, HOUR_S
from router.tables import words

# Text


def text_of(cell: Any, decimal: str = ".") -> str:
    """Return a cell as a spreadsheet would show it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bool):
        return str(cell).upper()
    return "" if cell is None else str(cell)


def count_filled(cells: Iterable[Any]) -> int:
    """Return how many cells hold more than white space."""
    return sum(cell is not None and (not isinstance(cell, str) or bool(cell.strip())) for cell in cells)


def is_blank(cell: Any) -> bool:
    """Tell whether a cell is empty, or says that it has no value, as "NA" and "#N/A" do."""
    return text_of(cell).strip() in words.NO_VALUE


# Numbers

MAX_QUANTITY_LENGTH = 100  # characters; it bounds the time that the patterns below can take
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NOT_OF_A_NUMBER = re.compile("[^-+0-9.eE ]")
# A unit is letters, perhaps with slashes and spaces. The only digit that it may have is that of "m3".
_UNIT = r"[^\W\d_](?:[^\W\d_]|[/ ])*(?:(?<=[mM])3)?\.?"
_NUMBER_AND_UNIT = re.compile(rf"(?P<digits>.*?)\s*(?P<unit>{_UNIT})?", re.DOTALL)
_SPACE_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'’](?=\d{3}\b)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_WITH_BOTH_MARKS = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?P<thousands>[.,])\d{3})+(?!(?P=thousands))[.,]\d+")
_WITH_MARK = re.compile(r"[-+]?\d*(?P<mark>[.,])\d+")


class Quantity(NamedTuple):
    number: float
    unit: str  # what follows the number, in lower case and without punctuation: "kmh" for "50 km/h"


def number_in(cell: Any) -> float | None:
    """Read a number that cannot have thousands, such as a latitude. Either decimal mark will do."""
    is_tidy = isinstance(cell, float) or (isinstance(cell, str) and _NUMBER.fullmatch(cell))  # Most are.
    if not is_tidy:
        text = unicodedata.normalize("NFKC", text_of(cell)).strip().lstrip("'")
        cell = text.replace("−", "-").replace(",", ".")
        if not _NUMBER.fullmatch(cell):
            return None
    number = float(cell)
    return number if math.isfinite(number) else None


def plain_numbers(cells: Sequence[Any], dtype: type = float) -> Array | None:
    """Read a whole column at once, if its texts are all numbers as a program writes them. Else None."""
    if set(map(type, cells)) == {str} and not _NOT_OF_A_NUMBER.search("".join(cells)):
        with suppress(ValueError, OverflowError):
            numbers: Array = np.array(cells, dtype)
            return numbers if np.isfinite(numbers).all() else None
    return None


def quantity_in(cell: Any, decimal_mark: str) -> Quantity | None:
    """Read a number and any unit after it, such as "1 200 kg". Return None if the cell holds no number.

    `decimal_mark` is the one that the cell's column is known to use, or "" if that is not known.

    Raises:
        InputError: The cell is like "1,200", and its mark is not `decimal_mark`.
    """
    if isinstance(cell, Real):
        return Quantity(float(cell), "") if math.isfinite(cell) else None
    digits, unit = _digits_and_unit(text_of(cell))
    doubtful = _THOUSANDS_OR_DECIMALS.fullmatch(digits)
    if isinstance(cell, str) and doubtful and doubtful["mark"] != decimal_mark:
        raise InputError(
            f"{cell.strip()!r:.40} may have thousands or decimals. "
            "Write it with no mark between the thousands, or with another number of decimals."
        )
    number = number_in(digits)
    return None if number is None else Quantity(number, "".join(filter(str.isalnum, unit.casefold())))


def decimal_marks(cells: Iterable[Any]) -> set[str]:
    """Return the marks that some cell of text can only mean as decimal: "3,5" does, and "3,500" does not."""
    marks = set()
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell) and ":" not in cell:
            digits, _ = _digits_and_unit(cell)
            marked = _WITH_MARK.fullmatch(digits)
            if marked and not _THOUSANDS_OR_DECIMALS.fullmatch(digits):
                marks.add(marked["mark"])
    return marks


def decimal_mark_of(column: Iterable[Any], otherwise: str = ".") -> str:
    """Return the decimal mark that a column shows: `otherwise` if it shows none, and "" if it shows both."""
    marks = decimal_marks(column)
    if len(marks) > 1:
        return ""
    return marks.pop() if marks else otherwise


def _digits_and_unit(text: str) -> tuple[str, str]:
    if text.isascii() and text.replace(".", "", 1).isdigit():  # Most cells are, and the patterns are slow.
        return text[:MAX_QUANTITY_LENGTH], ""
    if len(text) > MAX_QUANTITY_LENGTH:
        text = text.strip()[:MAX_QUANTITY_LENGTH]
    parts = _NUMBER_AND_UNIT.fullmatch(unicodedata.normalize("NFKC", text).strip().lstrip("'"))
    assert parts is not None  # the pattern matches any text
    digits = _SPACE_BETWEEN_THOUSANDS.sub("", parts["digits"])
    if both := _WITH_BOTH_MARKS.fullmatch(digits):
        digits = digits.replace(both["thousands"], "")
    return digits, parts["unit"] or ""


# Durations and times of day

SECONDS_IN = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes", "minuten", "minutos"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "std"), HOUR_S),
}
YEARS = range(1971, 2200)  # an earlier date is a spreadsheet's day zero, or a small number taken as Unix time

_DURATION = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)|(00?):(\d\d)")
_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?)?"
    r" *(?:(?P<half>[ap])\.?m\.?|h|hrs|uhr)?",
    re.IGNORECASE,
)
_DASH = re.compile(r"\s*(?:[-–—]|\bto\b|\bbis\b)\s*")
_BETWEEN_SPANS = re.compile(r"[,;/|&+\n]|\b(?:and|or|und|oder)\b", re.IGNORECASE)
_UNTIL = re.compile(r"^(?:before|by|until|till|up to|bis|vor|<=?)\s*(?=\d)", re.IGNORECASE)
_FROM = re.compile(r"^(?:after|from|between|not before|ab|von|nach|>=?)\s*(?=\d)", re.IGNORECASE)
_PARTS_OF_DAY = {
    **dict.fromkeys(("am", "morning", "vormittags"), "-12:00"),
    **dict.fromkeys(("pm", "afternoon", "nachmittags"), "12:00-"),
    **dict.fromkeys(("any", "anytime", "any time", "all day", "ganztags"), "-"),
}
_BELOW_TWO = re.compile(r"[01](?:[.,]\d+)?")
_HOURS_DOT_MINUTES = re.compile(r"\d\d?\.[0-5]\d")


def duration_s(cell: Any) -> float | None:
    """Return the seconds of a duration that needs no unit: a timedelta, 1:30:00, or 0:45 for 45 minutes."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if not (match := _DURATION.fullmatch(str(cell).strip())):
        return None
    parts = (float(part) for part in match.groups() if part)
    return sum(part * unit_s for part, unit_s in zip(parts, (HOUR_S, 60, 1), strict=False))


def time_of_day_s(cell: Any) -> float | None:
    """Return the seconds since midnight of a time such as 08:30, 8.30, 0830 or 2pm, up to 24:00."""
    if isinstance(cell, time):
        return cell.hour * HOUR_S + cell.minute * 60 + cell.second + cell.microsecond / 1e6
    if not (isinstance(cell, str) and (match := _TIME_OF_DAY.fullmatch(cell.strip()))):
        return None
    hour = int(match["hour"])
    if match["half"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    second = float((match["second"] or "0").replace(",", "."))
    seconds = hour * HOUR_S + int(match["minute"] or 0) * 60 + second
    return seconds if seconds <= DAY_S else None


def window_ends(cell: Any) -> tuple[str, str]:
    """Split a text such as "08:00-12:00" into its two times, of which one may be empty."""
    text = text_of(cell).strip()
    ends = _DASH.split(text)
    if len(ends) != 2:
        raise InputError(f"Cannot read {text!r:.40} as a span of time, such as 08:00-12:00.")
    first, last = ends
    # In "2-4pm" the "pm" holds for both ends. In "10-4pm" it cannot, since the window would run backwards.
    closing = _TIME_OF_DAY.fullmatch(last)
    if closing and closing["half"] and not first.startswith("0"):
        in_same_half = f"{first} {closing['half']}m"
        opens_s = time_of_day_s(in_same_half)
        if opens_s is not None and opens_s < (time_of_day_s(last) or 0):
            first = in_same_half
    # "9-5" and "1pm-3" end in the afternoon. "22-6" and "09:00-05:00" pass midnight.
    opens_s = time_of_day_s(first)
    if opens_s is not None and (opens_s < 13 * HOUR_S or "p" in first.lower()):
        last = _after(last, opens_s)
    return first, last


def _after(text: str, earlier_s: float) -> str:
    """Add "pm" to a time such as "5" or "5:30", if only that puts it after an earlier time."""
    as_written_s = time_of_day_s(text)
    in_afternoon_s = time_of_day_s(f"{text} pm")
    if text.startswith("0") or as_written_s is None or in_afternoon_s is None:
        return text
    return f"{text} pm" if as_written_s < earlier_s <= in_afternoon_s else text


def window_spans(cell: Any) -> list[tuple[str, str]]:
    """Return the `window_ends` of each span in a text such as "8-12, 14-18", "before noon" or "morning"."""
    text = re.sub(r"\b(?:noon|midday)\b", "12:00", text_of(cell).strip(), flags=re.IGNORECASE)
    if text.lower().startswith("between"):
        text = text.replace(" and ", "-", 1)
    spans: list[tuple[str, str]] = []
    for part in filter(None, map(str.strip, _BETWEEN_SPANS.split(text))):
        span = _UNTIL.sub("-", _PARTS_OF_DAY.get(part.lower(), part))
        if _FROM.match(span):
            span = _FROM.sub("", span) + ("" if _DASH.search(span) else "-")
        first, last = window_ends(span)
        if spans and time_of_day_s(last) is not None:
            # In "8-12, 2-6" the second span is in the afternoon.
            previous_s = time_of_day_s(spans[-1][1]) or 0
            if previous_s <= 13 * HOUR_S and _after(last, previous_s) != last:
                first, last = _after(first, previous_s), _after(last, previous_s)
        spans.append((first, last))
    return spans


class TimesOfDay:
    """Reads the times of day in some cells, which may also be in a spreadsheet's own forms.

    A spreadsheet holds 10:48 as the number 0.45, a fraction of a day. A person may type 00:45 as "0.45".
    So a number is a fraction, and for such a text the other cells must show which style is in use.
    """

    def __init__(self, cells: Sequence[Any]) -> None:
        self._has_fractions = any(map(_is_surely_fraction, cells))
        self._has_dotted_minutes = any(
            _HOURS_DOT_MINUTES.fullmatch(text) and not _BELOW_TWO.fullmatch(text)
            for text in map(_bare, cells)
        )

    def seconds(self, cell: Any) -> float | None:
        """Return the seconds since midnight, or None if the cell is no time or also names a day.

        Raises:
            InputError: The cell has two readings, and the other cells do not settle which is meant.
        """
        if isinstance(cell, datetime) and cell.year < YEARS.start:
            cell = cell.time()
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        if isinstance(cell, time):
            return time_of_day_s(cell)
        text = _bare(cell)
        if _BELOW_TWO.fullmatch(text):
            days = float(text.replace(",", "."))
            if _is_surely_fraction(cell) or (self._has_fractions and not self._has_dotted_minutes):
                return round(days * DAY_S)
            if 0 < days < 1 and self._has_fractions == self._has_dotted_minutes:
                raise InputError(
                    f"{text!r} may be a fraction of a day, or hours and minutes. Write it like 08:30."
                )
        return time_of_day_s(text)


def _bare(cell: Any) -> str:
    """Return a cell's text, without the apostrophe that tells a spreadsheet to keep it as text."""
    return text_of(cell).strip().lstrip("'")


def _is_surely_fraction(cell: Any) -> bool:
    text = _bare(cell)
    if not _BELOW_TWO.fullmatch(text) or not 0 < float(text.replace(",", ".")) < 1:
        return False
    return not (isinstance(cell, str) and _HOURS_DOT_MINUTES.fullmatch(text))


# Dates and moments

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WORKING_DAYS = (0, 1, 2, 3, 4)
MONTHS = "january february march april may june july august september october november december"

_YEAR_LAST = re.compile(
    r"\s*(?P<first>\d\d?|[a-z]{3,9})(?P<mark>[-./ ]) ?(?P<second>\d\d?|[a-z]{3,9})(?:(?P=mark)|,)"
    r" ?(?P<year>\d{4})(?!\d)",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(
    r"(?P<year>\d{4})[-./](?P<month>\d\d?)[-./](?P<day>\d\d?)(?:t|,? +)"
    r"(?P<time>.+?) ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?",
    re.IGNORECASE,
)
_WEEKDAY_AND_TIME = re.compile(r"(?:(?P<weekday>[a-z]{2,})\.?,? +)?(?P<time>.+)")
_ZONE = re.compile(r" ?(?:Z|UTC|[-+]\d\d:?\d\d)$")
_SERIAL_DAY = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")  # from 1982 to 2091
_SERIAL_DAY_ZERO = datetime(1899, 12, 30)
_UNIX_TIME = re.compile(r"\d{9,10}(\.\d*)?")


class WeeklyTime(NamedTuple):
    """A time that has no date, such as "Sat 08:30". One that names no weekday is of any working day."""

    weekdays: Sequence[int]  # Monday is 0
    seconds: float  # since midnight


def moment_in(cell: Any) -> datetime | WeeklyTime | None:
    """Read a date with its time, a Unix time, "now", or a time that has no date. Return None for the rest."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(cell, datetime):
            return datetime.combine(cell.date(), cell.timetz())  # pandas' subclass has other arithmetic
        if isinstance(cell, Real):
            return datetime.fromtimestamp(float(cell), UTC)
    if isinstance(cell, time):
        return WeeklyTime(WORKING_DAYS, time_of_day_s(cell) or 0)
    if not isinstance(cell, str):
        return None
    text = " ".join(cell.lower().split())
    if text == "now":
        return datetime.now(UTC)
    if _UNIX_TIME.fullmatch(text):
        return moment_in(float(text))
    return date_and_time(text) or _weekly_time(text)


def serial_moment(cell: Any) -> datetime | None:
    """Read a spreadsheet's own number for a date, such as 46398.375 for 2027-01-11 09:00."""
    if not _SERIAL_DAY.fullmatch(text := _bare(cell)):
        return None
    return _SERIAL_DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * DAY_S))


def day_in(cell: Any) -> date | int | None:
    """Read a date, or the name of a weekday as its number from 0 for Monday. Return None for the rest."""
    moment = serial_moment(cell) or cell
    if isinstance(moment, date):
        return moment.date() if isinstance(moment, datetime) else moment
    text = _bare(cell)
    word, _, rest = text.partition(" ")
    word = word.lower().rstrip(".,")
    weekdays = [number for number, name in enumerate(WEEKDAYS) if len(word) > 1 and name.startswith(word)]
    if weekdays and not rest:
        return weekdays[0]
    text = rest.strip() if weekdays else text
    moment = date_and_time(text) or date_and_time(f"{text} 12:00")
    return moment.date() if moment else None


def _weekly_time(text: str) -> WeeklyTime | None:
    match = _WEEKDAY_AND_TIME.fullmatch(text)
    if not match or match["time"].isdigit() or (seconds := time_of_day_s(match["time"])) is None:
        return None
    if not match["weekday"]:
        return WeeklyTime(WORKING_DAYS, seconds)
    weekdays = [number for number, name in enumerate(WEEKDAYS) if name.startswith(match["weekday"])]
    return WeeklyTime(weekdays, seconds) if weekdays else None


def timestamp_in(cell: Any, decimal_mark: str) -> datetime | float | None:
    """Read a time that a device recorded: a date with its time, or seconds from any start. A blank is None.

    Raises:
        InputError: The cell is no such time.
    """
    value = cell
    if isinstance(cell, np.datetime64 | np.timedelta64):
        value = cell.astype(f"{cell.dtype.kind}8[us]").item()
    elif isinstance(cell, str):
        text = cell.strip()
        if text in words.NO_VALUE:
            return None
        if ":" not in text and (quantity := quantity_in(text, decimal_mark)) and not quantity.unit:
            return quantity.number
        value = date_and_time(text) or _ZONE.sub("", text)  # a zone says nothing of a time that has no date
    if value is None or type(value).__name__ in ("NaTType", "NAType"):  # the blanks of pandas
        return None
    if isinstance(value, datetime):
        return value
    if isinstance(value, Real):
        return None if math.isnan(value) else float(value)
    for read in (time_of_day_s, duration_s):
        if (seconds := read(value)) is not None:
            return seconds
    raise InputError(why_no_time(cell, "Give seconds, or write it as 2027-01-11 08:30:05."))


def date_and_time(text: str) -> datetime | None:
    """Return the moment of a text that has both a date and a time, with its zone if it names one."""
    with suppress(ValueError):
        if ":" in text:
            return datetime.fromisoformat(text)
    match = _YEAR_FIRST.fullmatch(with_years_first([text])[0])
    if not match or match["time"].isdigit() or (seconds := time_of_day_s(match["time"])) is None:
        return None
    offset = match["zone"] or ""
    with suppress(ValueError, OverflowError):
        zone = UTC if offset.isalpha() else time.fromisoformat(f"00:00{offset}").tzinfo
        midnight = datetime(int(match["year"]), int(match["month"]), int(match["day"]), tzinfo=zone)
        return midnight + timedelta(seconds=seconds)
    return None


def with_years_first(cells: Sequence[Any]) -> list[Any]:
    """Rewrite each date such as 13.01.2027 or 1/13/2027 as 2027-01-13, where its order is certain.

    A number over 12 or a month's name settles the order, also for the other cells of its column. Failing
    that, dots put the day first. So 03/04/2027 alone stays as it is, and cannot be read.
    """
    dates = [_YEAR_LAST.match(cell) if isinstance(cell, str) else None for cell in cells]
    orders = {_is_day_first(each) for each in dates if each} - {None}
    column_order = orders.pop() if len(orders) == 1 else None
    return [
        _year_first(each, column_order) if each else cell for cell, each in zip(cells, dates, strict=True)
    ]


def _year_first(written: re.Match[str], column_is_day_first: bool | None) -> str:
    day_first = _is_day_first(written)
    if day_first is None:
        day_first = column_is_day_first
    if day_first is None and (written["mark"] == "." or int(written["first"]) == int(written["second"])):
        day_first = True
    if day_first is None:
        return written.string
    day, month = written.group("first", "second") if day_first else written.group("second", "first")
    if month.isalpha():
        numbers = [number for number, name in enumerate(MONTHS.split(), 1) if name.startswith(month.lower())]
        if not numbers:
            return written.string
        month = str(numbers[0])
    return f"{written['year']}-{month:0>2}-{day:0>2}{written.string[written.end() :]}"


def _is_day_first(written: re.Match[str]) -> bool | None:
    """Tell whether a date has its day before its month. Return None if the date alone does not show it."""
    first, second = written.group("first", "second")
    if first.isalpha() or second.isalpha():
        return second.isalpha()
    return int(first) > 12 if max(int(first), int(second)) > 12 else None


def why_no_time(cell: Any, advice: str) -> str:
    """Return the message for a cell that cannot be read as a time. `advice` says which forms can."""
    written = _YEAR_LAST.match(cell) if isinstance(cell, str) else None
    if written and _is_day_first(written) is None and with_years_first([cell]) == [cell]:
        advice = "Its day and month could be either way round. Put the year first, as in 2027-01-11 08:30."
    return f"Cannot read {cell!r:.60} as a time. {advice}"
