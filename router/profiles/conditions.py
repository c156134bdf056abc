"""Rules that hold only at times: `:conditional` tags, such as `access:conditional=no @ (Mo-Fr 07:00-09:00)`.

Such a tag lists *clauses*, each a value and a condition. What a condition says about the traveller
("weight>7.5") is settled here, when the map is prepared. What it says about time is kept as a `Condition`. A
`Schedule` then gives the outcome under each combination of an object's conditions, and a timed search has
only to find which combination holds.
"""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from router.graph.extract import Tags
from router.graph.profile import Profile
from router.graph.turns import MAX_CONDITIONS, NEVER
from router.profiles import values
from router.profiles.access import SHUT, SIZES, size_of
from router.profiles.ferries import is_line
from router.profiles.hours import AND, OUTSIDE, WEEKDAYS, Locality, is_over, spans_of, standard_hours
from router.profiles.values import COMPARISONS

WORKING_HOURS = (7, 19)  # a trip with no time given is taken to be made on a weekday between these
WEEKS_AHEAD = 53
SLOT_MIN = 5  # working hours are sampled every so many minutes
# Such a trip passes a park's gate that is shut for no more than this share of working hours.
MAX_SHUT_SHARE = 0.4
EVERY_SLOT = -1  # as a bit set, this has all bits set
_COMPARISON = re.compile(r"(?:max)?([a-z_:]+?)(?:rating)?\s*(<=|>=|<|>|=)\s*(.+)")
_WEEKLY = re.compile(rf"(?:{'|'.join(WEEKDAYS)}|[PS]H|off|24/7|\d\d:\d\d|[-,;!& ])*")
_PURPOSES = r"destination|delivery|customers?|residents?|visitors?|loading"
_WEATHER = r"wet|rain|snow|ice|fog|frost|flood\w*|high_(?:tide|water|winds?)|wind|storm"
_OTHER_TRAVELLERS = (
    r"disabled|emergency|doctor|permit\w*|private|employees|agricultural|forestry|psv|bus|taxi|hov|hazmat\S*"
    r"|trailer|caravan|hgv|goods|motorcycle|moped|(?:stay|occupants)\s*>.*"
)
_OUTSIDE_TEXT = "outside "  # begins the text of the condition that is made of `opening_hours`
_OLD_TIME_KEYS = ("date_on", "date_off", "day_on", "day_off", "hour_on", "hour_off")
ACCESS_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar", "hgv", "goods", "bicycle", "foot")

SUFFIX = ":conditional"
T = TypeVar("T")


class Condition(NamedTuple):
    """The times at which a clause holds."""

    text: str  # as tagged, without the parts that are about the traveller; empty if it always holds
    hours: str  # an expression of hours.py; empty if it cannot be read


ALWAYS = Condition("", "24/7")


def read_condition(text: str, profile: Profile) -> tuple[Condition | None, bool]:
    """Return when a condition holds for this traveller, and whether only for trips that start or end there.

    The condition is None if it never holds, because it is about other travellers or its dates are over.
    """
    times = []
    is_for_ends = False
    parts = re.split(r"(?i)\s+(?:and|&&?)\s+", _unbracketed(text))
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
    is_opening_hours = text.startswith(_OUTSIDE_TEXT)
    return not is_opening_hours and _read_times(tuple(text.split(" and ")), date.today()) is None


def read_opening_hours(text: str) -> Condition | None:
    """Return when a gate, path or ferry with these hours is shut, or None if it never is."""
    if text.strip().removeprefix("Mo-Su ") in ("24/7", "00:00-24:00"):
        return None
    hours = standard_hours(text)
    return Condition(_OUTSIDE_TEXT + text, hours and OUTSIDE + hours)


def with_standard_keys(tags: Tags) -> Tags:
    """Return the tags with older forms rewritten: `access:hgv` as `hgv`, and `hour_on` as a condition."""
    tags = {key.removeprefix("access:"): tags[key] for key in tags if _is_prefixed_mode(key)} | tags
    if not any(key in tags for key in _OLD_TIME_KEYS):
        return tags
    periods = []
    for unit in ("date", "day", "hour"):
        # Each key may list several values, as in hour_on=07:00;16:00 with hour_off=09:00;18:00.
        ends = [tags[key].split(";") for key in (f"{unit}_on", f"{unit}_off") if key in tags]
        if ends:
            periods.append(",".join("-".join(map(str.strip, pair)) for pair in zip(*ends, strict=False)))
    standard = {}
    for key, value in tags.items():
        is_ban = key.partition(":")[0] == "restriction" or (key in ACCESS_KEYS and value == "no")
        if is_ban and not key.endswith(SUFFIX) and key + SUFFIX not in tags:
            standard[key + SUFFIX] = f"{value} @ ({' AND '.join(periods)})"
        else:
            standard[key] = value
    return standard


def _is_prefixed_mode(key: str) -> bool:
    return key.startswith("access:") and key.split(":")[1] in (*ACCESS_KEYS, "psv", "bus")


def has_opening_hours(tags: Tags) -> bool:
    """Tell whether an object has `opening_hours` that say when it can be passed, unlike a kiosk's."""
    is_passage = any(key in tags for key in ("barrier", "entrance", "door", "highway")) or is_line(tags)
    is_service = "amenity" in tags or "shop" in tags or tags.get("barrier") == "toll_booth"
    is_beside_road = tags.get("highway") in ("bus_stop", "services", "rest_area", "traffic_signals")
    return "opening_hours" in tags and is_passage and not is_service and not is_beside_road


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
    return None if limit is None else bool(COMPARISONS[sign](size_of(profile, dimension), limit))


@lru_cache(maxsize=4096)
def _read_times(parts: tuple[str, ...], today: date) -> Condition | None:
    """Return the condition that all these parts make, or None if its dates are over. Weather never holds."""
    text = " and ".join(parts)
    if any(re.fullmatch(rf"(?:(?:{_WEATHER})[,; ]*)+", part.lower()) for part in parts):
        return Condition(text, NEVER)
    expressions = [standard_hours(part) for part in parts]
    if any(is_over(expression, today) for expression in expressions):
        return None
    if all(expressions):
        return Condition(text, AND.join(expressions))
    years = [int(year) for year in re.findall(r"\b20[1-9]\d\b", text)]
    is_open_ended = re.search(r"(?i)\+|from|since|after|\bab\b|seit|-$", text)
    return None if years and max(years) < today.year and not is_open_ended else Condition(text, "")


def working_hour_combinations(conditions: tuple[Condition, ...]) -> list[int]:
    """Return the combinations of these conditions that can occur in the coming year's working hours.

    A combination is a number in which bit i is set if conditions[i] holds.
    """
    today = date.today()
    every_slot = _working_slots("24/7", today, False)
    slots_of = {0: every_slot}  # when each combination of the conditions so far occurs
    for bit, condition in enumerate(conditions):
        if condition.hours:
            in_term = _working_slots(condition.hours, today, False)
            in_holidays = _working_slots(condition.hours, today, "SH" in condition.hours)
            holds = in_term | in_holidays
            fails = ~(in_term & in_holidays)
            is_seldom = holds.bit_count() <= MAX_SHUT_SHARE * every_slot.bit_count()
            if condition.hours.startswith(OUTSIDE) and is_seldom:
                holds = 0
        else:  # it cannot be read, so at any moment it may hold or not
            holds = fails = EVERY_SLOT
        without_it = {combination: slots & fails for combination, slots in slots_of.items()}
        with_it = {combination | 1 << bit: slots & holds for combination, slots in slots_of.items()}
        slots_of = without_it | with_it
    return [combination for combination, slots in slots_of.items() if slots]


@lru_cache(maxsize=1024)
def _working_slots(hours: str, today: date, are_schools_shut: bool) -> int:
    """Return a bit for each slot of the coming year's working hours, set where these hours hold."""
    # Hours that name no dates repeat every week, so one week of them is worked out and then repeated.
    weeks = 1 if _WEEKLY.fullmatch(hours) else WEEKS_AHEAD
    days = np.datetime64(today) + np.arange(7 * weeks)
    times = np.arange(60 * WORKING_HOURS[0], 60 * WORKING_HOURS[1], SLOT_MIN).astype("timedelta64[m]")
    moments_s = (days[np.is_busday(days), None] + times).ravel().astype("datetime64[s]").astype(np.int64)
    start_s = datetime.combine(today, time(), UTC).timestamp()
    period = start_s, start_s + 86_400 * len(days)
    spans = spans_of(hours, period, Locality(), lambda kind, _: kind == "SH" and are_schools_shut)
    holds = np.ravel(spans).searchsorted(moments_s, side="right") % 2
    return int.from_bytes(np.packbits(np.tile(holds, WEEKS_AHEAD // weeks)).tobytes())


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

    def is_stricter_under(self, bit: int, strictness: Callable[[T], float]) -> bool:
        """Tell whether one of the conditions hinders a traveller by holding, rather than by failing."""
        signs = (1 if combination >> bit & 1 else -1 for combination in range(len(self.states)))
        return sum(sign * strictness(state) for sign, state in zip(signs, self.states, strict=True)) >= 0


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
    if has_opening_hours(tags) and (shut := read_opening_hours(tags["opening_hours"])):
        clauses.append(Clause("opening_hours", SHUT, shut, is_for_ends=False))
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
