"""Reading tag values as mappers write them, and testing them against a profile's rules.

Each parser returns None for what it cannot read. A *rule* is a test such as "highway=steps" or "maxspeed>30".
"""

import math
import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache

from router.core.units import KMH_PER_MPH
from router.graph.extract import Tags, TagTable
from router.graph.profile import Profile, Rule, read_rule
from router.profiles.built_in import PROFILES
from router.profiles.speed_limits import WALKING_PACE_KMH, limits_in

_NUMBER = r"([0-9]{1,6}(?:[.,][0-9]{1,9})?)"
_SPEED_UNITS = {"": 1, "km/h": 1, "kmh": 1, "kmph": 1, "kph": 1, "mph": KMH_PER_MPH, "knots": 1.852}
_LENGTH_UNITS = {
    **dict.fromkeys(("", "m", "meter", "meters", "metre", "metres", "mt", "mts", "м"), 1.0),
    **dict.fromkeys(("in", "inch", "inches", '"', "″"), 0.0254),
    "cm": 0.01,
    "mm": 0.001,
}
_WEIGHT_UNITS = {
    **dict.fromkeys(("", "t", "to", "ton", "tons", "tonne", "tonnes", "т"), 1.0),
    **dict.fromkeys(("lb", "lbs", "pounds"), 0.00045359),
    "kg": 0.001,
    "st": 0.90718,
    "lt": 1.01605,
}

MIN_LIMIT_KMH = 3  # a lower speed limit is a mistake in the data
# The limits that words stand for in `maxspeed`, alone ("walk") or after a country ("de:rural").
_IMPLIED_KMH = {
    "urban": 50,
    "rural": 90,
    "trunk": 100,
    "expressway": 110,
    "motorroad": 100,
    "motorway": 130,
    "living_street": WALKING_PACE_KMH,
    "walk": WALKING_PACE_KMH,
    "bicycle_road": 30,
    "cyclestreet": 30,
    "nsl_restricted": 30 * KMH_PER_MPH,
    "nsl_single": 60 * KMH_PER_MPH,
    "nsl_dual": 70 * KMH_PER_MPH,
    "national": 60 * KMH_PER_MPH,
    "none": math.inf,
    "gb-wls:nsl_restricted": limits_in("GB-WLS").urban,
}


def _quantity(text: str, units: dict[str, float]) -> float | None:
    """Read a number and its unit, and multiply by the unit's factor. Zero counts as unreadable."""
    match = re.fullmatch(_NUMBER + r"\s*(\D*?)\.?", text.strip().lower())
    if not match or match[2] not in units:
        return None
    return float(match[1].replace(",", ".")) * units[match[2]] or None


def _one_speed_kmh(text: str) -> float | None:
    """Read one limit, such as "50", "30 mph", "DE:zone30" or "FR:urban"."""
    text = text.strip().lower()
    if zone := re.fullmatch(r"(?:([a-z-]+):)?(?:zone:?)?([0-9]{1,3})", text):
        country, number = zone.groups()
        kmh_per_unit = KMH_PER_MPH if country in ("gb", "uk") else 1
        return int(number) * kmh_per_unit or None
    region, _, kind = text.rpartition(":")
    national_kmh = limits_in("GB" if region == "uk" else region.upper())._asdict().get(kind, math.inf)
    if national_kmh < math.inf or text == "de:motorway":
        return float(national_kmh)
    return _quantity(text, _SPEED_UNITS) or _IMPLIED_KMH.get(text) or _IMPLIED_KMH.get(kind)


@lru_cache(maxsize=1024)
def speed_kmh(text: str) -> float | None:
    """Read a `maxspeed`; "none" is infinite. Of several limits, the lowest counts."""
    speeds = (_one_speed_kmh(part) for part in re.split(r"[;|]", text))
    return min((speed for speed in speeds if speed and speed >= MIN_LIMIT_KMH), default=None)


def length_m(text: str) -> float | None:
    """Read a length in metres, or in feet and inches."""
    feet = rf"{_NUMBER}\s*(?:'|′|’|ft\.?|feet|foot)[\s-]*(?:{_NUMBER}\s*(?:\"|''|″|”|in\.?|inch|inches)?)?"
    text = re.sub(r"^(?:ca\.?|approx\.?|~)", "", text.strip().lower())
    if match := re.fullmatch(feet, text.strip()):
        whole, inches = (float(part.replace(",", ".")) for part in match.groups("0"))
        return (12 * whole + inches) * 0.0254 or None
    return _quantity(text, _LENGTH_UNITS)


def weight_t(text: str) -> float | None:
    """Read a weight. The comma in "3,500 kg" separates thousands, and the one in "3,5" is a decimal point."""
    return _quantity(re.sub(r",(?=[0-9]{3}\s*(?:kg|lb|pound))", "", text.lower()), _WEIGHT_UNITS)


def duration_s(text: str) -> float | None:
    """Read minutes, h:mm, h:mm:ss, "1 h 30 min" or ISO 8601."""
    # Both patterns have four groups: days, hours, minutes and seconds. The clock's first is always empty.
    clock = r"()([0-9]{1,3}):([0-9]{1,2})(?::([0-9]{1,2}))?"
    hours = rf"{_NUMBER}h(?:ours?|rs?)?"
    minutes = rf"{_NUMBER}(?:m|mins?|minutes?)?"
    words = rf"p?(?:{_NUMBER}d)?t?(?:{hours})?(?:{minutes})?(?:{_NUMBER}s)?"
    text = text.lower().replace(" ", "").replace(",", ".")
    if match := re.fullmatch(clock, text) or re.fullmatch(words, text):
        parts = zip(match.groups(), (86_400, 3600, 60, 1), strict=True)
        return sum(float(part) * seconds for part, seconds in parts if part) or None
    return None


def conditional_values(text: str) -> Iterator[tuple[str, str]]:
    """Yield each (value, condition) of "a @ (x; y); b @ z"."""
    # A clause begins only where a value and an "@" follow, since hours hold semicolons and commas too.
    for part in re.split(r";(?=[^;@()]*@)|(?<=\)),(?=[^;@()]*@)", text):
        value, _, condition = part.partition("@")
        yield value.strip(), condition.strip("; ")


def stated_slope(text: str) -> float | None:
    """Read an `incline` that gives a number, as rise over run. A bare number is a percentage."""
    text = text.strip().replace(",", ".").replace("−", "-")
    match = re.fullmatch(r"[<>~ ]*([-+]?[0-9]{1,3}(?:\.[0-9]{1,9})?)\s*(%|°|)", text)
    if not match:
        return None
    number, unit = match.groups()
    return math.tan(math.radians(float(number))) if unit == "°" else float(number) / 100


# Which of a profile's rules, such as "highway=steps" or "maxspeed>30", an object's tags meet.

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


def keys_of(rules: Iterable[str]) -> list[str]:
    """Return the keys that these rules test."""
    return list(_by_key(tuple(rules)))


def rules_met(tags: Tags, rules: Collection[str]) -> list[str]:
    """Return those of the rules that these tags meet. No rule is met by an object that lacks its key."""
    if not rules:
        return []
    by_key = _by_key(tuple(rules))
    return [text for key in by_key.keys() & tags.keys() for text in _met_by(by_key[key], tags[key])]


@lru_cache(maxsize=256)
def _by_key(rules: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    by_key: dict[str, tuple[str, ...]] = {}
    for text in rules:
        if rule := read_rule(text):
            by_key[rule.key] = (*by_key.get(rule.key, ()), text)
    return by_key


@lru_cache(maxsize=4096)
def _met_by(rules: tuple[str, ...], tagged: str) -> list[str]:
    return [text for text in rules if (rule := read_rule(text)) and _is_met(rule, tagged)]


def _is_met(rule: Rule, tagged: str) -> bool:
    """Tell whether a tag's value meets a rule. Of a list such as "sand;mud", one value is enough."""
    listed = [value.strip() for value in tagged.split(";")]
    if rule.sign in ("=", "!="):
        return (rule.value in ("*", tagged, *listed)) == (rule.sign == "=")
    bound = _number(rule.key, rule.value)
    numbers = (_number(rule.key, value) for value in listed)
    return bound is not None and any(
        number is not None and COMPARISONS[rule.sign](number, bound) for number in numbers
    )


def _number(key: str, text: str) -> float | None:
    """Read a value in its key's usual unit: km/h, tonnes, per cent up or down, or else metres."""
    if "incline" in key:
        slope = stated_slope(text)
        return None if slope is None else round(100 * abs(slope), 6)
    if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", text):
        return float(text)
    if "speed" in key:
        return speed_kmh(text)
    return weight_t(text) if "weight" in key or "load" in key else length_m(text)


def unmatched_rules(profile: Profile, tables: Iterable[TagTable]) -> list[str]:
    """Return the rules that a user has added to a profile, and that no object in these tables meets."""
    built_in = {rule for each in PROFILES.values() for rule in each.rules}
    unmatched = [rule for rule in dict.fromkeys(profile.rules) if rule not in built_in]
    for table in tables:
        for key in keys_of(unmatched):
            met = {rule for tags in table.distinct([key])[0] for rule in rules_met(tags, unmatched)}
            unmatched = [rule for rule in unmatched if rule not in met]
    return unmatched
