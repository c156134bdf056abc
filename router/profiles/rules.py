"""Which of a profile's rules, such as "highway=steps" or "maxspeed>30", an object's tags meet."""

import operator
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache

from router.graph.extract import Tags, TagTable
from router.graph.profile import Profile, Rule, read_rule
from router.profiles import values
from router.profiles.built_in import PROFILES

COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}


def rules_met(tags: Tags, rules: Collection[str]) -> list[str]:
    """Return those of the rules that these tags meet. No rule is met by an object that lacks its key."""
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
        slope = values.stated_slope(text)
        return None if slope is None else round(100 * abs(slope), 6)
    if re.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?", text):
        return float(text)
    if "speed" in key:
        return values.speed_kmh(text)
    return values.weight_t(text) if "weight" in key or "load" in key else values.length_m(text)


def unmatched_rules(profile: Profile, tables: Iterable[TagTable]) -> list[str]:
    """Return the rules that a user has added to a profile, and that no object in these tables meets."""
    built_in = {rule for each in PROFILES.values() for rule in each.rules}
    unmatched = [rule for rule in dict.fromkeys(profile.rules) if rule not in built_in]
    for table in tables:
        for key in {rule.key for rule in map(read_rule, unmatched) if rule}:
            met = {rule for tags in table.distinct([key])[0] for rule in rules_met(tags, unmatched)}
            unmatched = [rule for rule in unmatched if rule not in met]
    return unmatched
