"""The conditions of `:conditional` tags: which concern a traveller, and when those can hold."""

import operator
import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from opening_hours import OpeningHours, State, validate

from router.graph.profile import Profile
from router.graph.turns import NEVER
from router.profiles.access import SIZES, size_of

WORKING_HOURS = (7, 19)
SLOT_MIN = 5
_COMPARISON = re.compile(r"(?:max)?([a-z_:]+?)(?:rating)?\s*(<=|>=|<|>|=)\s*(.+)")
_OPERATORS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
_PURPOSES = r"destination|delivery|customers?|residents?|visitors?|loading"
_WEATHER = r"wet|rain|snow|ice|fog|frost|flood\w*|high_(?:tide|water|winds?)|wind|storm"
_OTHER_TRAVELLERS = (
    r"disabled|emergency|doctor|permit\w*|private|employees|agricultural|forestry|psv|bus|taxi|hov|hazmat\S*"
    r"|trailer|caravan|hgv|goods|motorcycle|moped|(?:stay|occupants)\s*>.*"
)
# The year of a date that is not written as `opening_hours` asks: 2016-04-25, 25.04.2016 or 25 Apr 2016.
_YEAR = re.compile(r"(20\d\d)-\d\d-\d\d|(?:\d\.\d\d?\.|[a-zA-Z]{3} )(20\d\d)\b")


class Condition(NamedTuple):
    text: str  # as it was tagged, less what is about the traveller; empty if it always holds
    hours: str  # in the syntax of `opening_hours`; empty if it cannot be read


ALWAYS = Condition("", "24/7")


def read_condition(text: str, profile: Profile) -> tuple[Condition | None, bool]:
    """Return when a condition holds for this traveller, and whether only for a trip that ends there.

    The first is None if it never does: it is about other vehicles, or its dates are over.
    """
    times = []
    is_for_ends = False
    for part in filter(None, map(_bare, re.split(r"(?i)\s+and\s+", _bare(text)))):
        words = [word.strip() for word in re.split(r"[,;]", part.lower())]
        if (matches := _is_about(part.lower(), profile)) is not None:
            if not matches:
                return None, False
        elif any(word in profile.modes for word in words):
            continue
        elif all(re.fullmatch(f"{_PURPOSES}|{_OTHER_TRAVELLERS}", word) for word in words):
            if not (is_for_ends := any(re.fullmatch(_PURPOSES, word) for word in words)):
                return None, False
        else:
            times.append(part)
    return _of_times(tuple(times), date.today()) if times else ALWAYS, is_for_ends


def has_ended(text: str) -> bool:
    """Tell whether the dates of a condition, as a map has stored it, are over by now."""
    return _of_times(tuple(text.split(" and ")), date.today()) is None


def _bare(text: str) -> str:
    text = " ".join(text.split())
    return text[1:-1].strip() if re.fullmatch(r"\([^()]*(?:\([^()]*\)[^()]*)*\)", text) else text


def _is_about(part: str, profile: Profile) -> bool | None:
    """Tell whether a comparison such as "weight>7.5" is true of the traveller; None if it is not one."""
    match = _COMPARISON.fullmatch(part)
    if not match or match[1] not in SIZES or (limit := SIZES[match[1]](match[3])) is None:
        return None
    return bool(_OPERATORS[match[2]](size_of(profile, match[1]), limit))


@lru_cache(maxsize=4096)
def _of_times(parts: tuple[str, ...], today: date) -> Condition | None:
    text = " and ".join(parts)
    hours = " ".join(parts)
    if any(re.fullmatch(rf"(?:(?:{_WEATHER})[,; ]*)+", part.lower()) for part in parts):
        return Condition(text, NEVER)
    if '"' in hours or not validate(hours):  # the library takes a comment, such as "school days", for always
        years = [int(first or second) for first, second in _YEAR.findall(text)]
        return None if years and max(years) < today.year else Condition(text, "")
    if re.search(r"\d{4}", hours) and not re.search("[PS]H", hours):
        calendar = OpeningHours(hours, max_interval_days=20 * 366)
        now = datetime(*today.timetuple()[:3])
        if calendar.is_closed(now) and calendar.next_change(now) is None:
            return None
    return Condition(text, hours)


def by_day(conditions: tuple[Condition, ...]) -> list[int]:
    """Return the combinations that can hold in working hours within a year, as a bit for each condition."""
    today = date.today()
    moments = {0: _working_moments("24/7", today)}  # of each combination of the conditions so far
    for bit, condition in enumerate(conditions):
        # One that cannot be read may hold at any moment, or not.
        holds = _working_moments(condition.hours, today) if condition.hours else -1
        fails = ~holds if condition.hours else -1
        moments = {combination: each & fails for combination, each in moments.items()} | {
            combination | 1 << bit: each & holds for combination, each in moments.items()
        }
    return [combination for combination, each in moments.items() if each]


@lru_cache(maxsize=1024)
def _working_moments(hours: str, today: date) -> int:
    """Return a bit for each slot of the coming year's working hours, set where these hours hold."""
    start = datetime(*today.timetuple()[:3])
    days = np.datetime64(today) + np.arange(372)
    times = np.arange(60 * WORKING_HOURS[0], 60 * WORKING_HOURS[1], SLOT_MIN).astype("timedelta64[m]")
    moments = (days[np.is_busday(days), None] + times).ravel()
    spans = list(OpeningHours(hours).intervals(start, start + timedelta(len(days))))
    begins = np.array([span[0] for span in spans], "datetime64[m]")
    holds = np.array([span[2] != State.CLOSED for span in spans])
    return int.from_bytes(np.packbits(holds[begins.searchsorted(moments, side="right") - 1]).tobytes())
