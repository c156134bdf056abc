"""Rules that hold only at times: `:conditional` tags, such as `access:conditional=no @ (Mo-Fr 07:00-09:00)`.

Such a tag lists *clauses*, each a value and a condition. What a condition says about the traveller
("weight>7.5") is settled here, when the map is prepared. What it says about time is kept as a `Condition`. A
`Schedule` then gives the outcome under each combination of an object's conditions, and a timed search has
only to find which combination holds.
"""

import operator
import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from opening_hours import OpeningHours, State, validate

from router.graph.extract import Tags
from router.graph.profile import Profile
from router.graph.turns import MAX_CONDITIONS, NEVER
from router.profiles import values
from router.profiles.access import SIZES, size_of

WORKING_HOURS = (7, 19)  # a trip with no time given is taken to be made on a weekday between these
SLOT_MIN = 5  # working hours are sampled every so many minutes
EVERY_SLOT = -1  # as a bit set, this has all bits set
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


SUFFIX = ":conditional"
T = TypeVar("T")


class Condition(NamedTuple):
    """The times at which a clause holds."""

    text: str  # as tagged, without the parts that are about the traveller; empty if it always holds
    hours: str  # in the syntax of `opening_hours`; empty if it cannot be read


ALWAYS = Condition("", "24/7")


def read_condition(text: str, profile: Profile) -> tuple[Condition | None, bool]:
    """Return when a condition holds for this traveller, and whether only for trips that start or end there.

    The condition is None if it never holds, because it is about other travellers or its dates are over.
    """
    times = []
    is_for_ends = False
    parts = re.split(r"(?i)\s+and\s+", _unbracketed(text))
    for part in filter(None, map(_unbracketed, parts)):
        words = [word.strip() for word in re.split(r"[,;]", part.lower())]
        has_the_size = _compare_size(part.lower(), profile)
        if has_the_size is not None:
            if not has_the_size:
                return None, False
        elif any(word in profile.modes for word in words):
            continue
        elif all(re.fullmatch(f"{_PURPOSES}|{_OTHER_TRAVELLERS}", word) for word in words):
            is_for_ends = any(re.fullmatch(_PURPOSES, word) for word in words)
            if not is_for_ends:
                return None, False
        else:
            times.append(part)
    condition = _read_times(tuple(times), date.today()) if times else ALWAYS
    return condition, is_for_ends


def has_ended(text: str) -> bool:
    """Tell whether the dates of a condition, as a map has stored it, are over by now."""
    return _read_times(tuple(text.split(" and ")), date.today()) is None


def _unbracketed(text: str) -> str:
    """Return the text with single spaces, and without the brackets that enclose all of it."""
    text = " ".join(text.split())
    return text[1:-1].strip() if re.fullmatch(r"\([^()]*(?:\([^()]*\)[^()]*)*\)", text) else text


def _compare_size(part: str, profile: Profile) -> bool | None:
    """Tell whether a comparison such as "weight>7.5" is true of the traveller. Other text gives None."""
    match = _COMPARISON.fullmatch(part)
    if not match or match[1] not in SIZES:
        return None
    dimension, sign, value = match.groups()
    limit = SIZES[dimension](value)
    return None if limit is None else bool(_OPERATORS[sign](size_of(profile, dimension), limit))


@lru_cache(maxsize=4096)
def _read_times(parts: tuple[str, ...], today: date) -> Condition | None:
    """Return the condition that all these parts make, or None if its dates are over. Weather never holds."""
    text = " and ".join(parts)
    hours = " ".join(parts)
    if any(re.fullmatch(rf"(?:(?:{_WEATHER})[,; ]*)+", part.lower()) for part in parts):
        return Condition(text, NEVER)
    # The library would read a quoted comment, such as "school days", as meaning always.
    if '"' in hours or not validate(hours):
        years = [int(first or second) for first, second in _YEAR.findall(text)]
        return None if years and max(years) < today.year else Condition(text, "")
    # Hours that name a year may be over. That cannot be told here if they also depend on holidays.
    if re.search(r"\d{4}", hours) and not re.search("[PS]H", hours):
        calendar = OpeningHours(hours, max_interval_days=20 * 366)
        now = datetime(*today.timetuple()[:3])
        if calendar.is_closed(now) and calendar.next_change(now) is None:
            return None
    return Condition(text, hours)


def working_hour_combinations(conditions: tuple[Condition, ...]) -> list[int]:
    """Return the combinations of these conditions that can occur in the coming year's working hours.

    A combination is a number in which bit i is set if conditions[i] holds.
    """
    today = date.today()
    slots_of = {0: _working_slots("24/7", today)}  # when each combination of the conditions so far occurs
    for bit, condition in enumerate(conditions):
        if condition.hours:
            holds = _working_slots(condition.hours, today)
            fails = ~holds
        else:  # it cannot be read, so at any moment it may hold or not
            holds = fails = EVERY_SLOT
        without_it = {combination: slots & fails for combination, slots in slots_of.items()}
        with_it = {combination | 1 << bit: slots & holds for combination, slots in slots_of.items()}
        slots_of = without_it | with_it
    return [combination for combination, slots in slots_of.items() if slots]


@lru_cache(maxsize=1024)
def _working_slots(hours: str, today: date) -> int:
    """Return a bit for each slot of the coming year's working hours, set where these hours hold."""
    start = datetime(*today.timetuple()[:3])
    days = np.datetime64(today) + np.arange(372)
    times = np.arange(60 * WORKING_HOURS[0], 60 * WORKING_HOURS[1], SLOT_MIN).astype("timedelta64[m]")
    moments = (days[np.is_busday(days), None] + times).ravel()
    spans = list(OpeningHours(hours).intervals(start, start + timedelta(len(days))))
    begins = np.array([span[0] for span in spans], "datetime64[m]")
    holds = np.array([span[2] != State.CLOSED for span in spans])
    return int.from_bytes(np.packbits(holds[begins.searchsorted(moments, side="right") - 1]).tobytes())


# How one way is travelled in one direction.


class Clause(NamedTuple):
    """One "value @ condition" of a `:conditional` tag. The key is that of the plain tag which it replaces."""

    key: str
    value: str
    condition: Condition
    is_for_ends: bool  # it holds only for a trip that starts or ends there


class Schedule(NamedTuple, Generic[T]):
    """The state of a way, a gate or a turn under each combination of its conditions."""

    conditions: tuple[Condition, ...]
    states: list[T]  # states[n] applies while exactly those conditions hold whose bits are set in n
    untimed: T  # the state for a trip with no time given


def read_clauses(tags: Tags, profile: Profile, is_wanted: Callable[[str, str], bool]) -> list[Clause]:
    """Return the clauses that can hold for this traveller, and whose key and value are wanted.

    They stay in their tagged order, since of several that hold at once for a key, the last counts.
    """
    clauses = []
    for conditional_key, text in tags.items():
        if not conditional_key.endswith(SUFFIX):
            continue
        key = conditional_key.removesuffix(SUFFIX)
        for value, condition_text in values.conditional_values(text):
            if is_wanted(key, value):
                condition, is_for_ends = read_condition(condition_text, profile)
                if condition:
                    clauses.append(Clause(key, value, condition, is_for_ends))
    conditions = _timed_conditions(clauses)
    if len(conditions) > MAX_CONDITIONS:
        # Each condition doubles the number of states, so the surplus is merged into one that is unreadable.
        surplus = conditions[MAX_CONDITIONS - 1 :]
        merged = Condition(" or ".join(condition.text for condition in surplus), "")
        clauses = [each._replace(condition=merged) if each.condition in surplus else each for each in clauses]
    return clauses


def _timed_conditions(clauses: list[Clause]) -> tuple[Condition, ...]:
    return tuple(dict.fromkeys(clause.condition for clause in clauses if clause.condition != ALWAYS))


def tabulate(
    clauses: list[Clause], decide: Callable[[list[Clause]], T]
) -> tuple[tuple[Condition, ...], list[T]]:
    """Return the conditions that make a difference, and the state under each combination of them.

    `decide` is given the clauses that hold, and returns the state.
    """
    conditions = _timed_conditions(clauses)
    states = []
    for combination in range(1 << len(conditions)):
        holding = {ALWAYS, *(each for bit, each in enumerate(conditions) if combination >> bit & 1)}
        states.append(decide([clause for clause in clauses if clause.condition in holding]))
    for bit, condition in enumerate(conditions):
        matters = any(state != states[combination ^ (1 << bit)] for combination, state in enumerate(states))
        if not matters:
            return tabulate([clause for clause in clauses if clause.condition != condition], decide)
    return conditions, states
