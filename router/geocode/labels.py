"""Labels that tell namesakes apart, and that lead back to their place when typed in."""

from collections import Counter

from router.geocode.lookup import Lookup
from router.geocode.matches import NO_FEATURE, Match, address_label
from router.geocode.records import Rank
from router.geocode.reverse import nearest_house
from router.geocode.search import near_qualifier, split_near
from router.geocode.tables import Tables

NEXT_DOOR_M = 60
MAX_TRIED = 30  # beyond so many candidates, the rest are told apart by their coordinates


def told_apart(tables: Tables, matches: list[Match], limit: int = MAX_TRIED) -> list[Match]:
    """Return the matches, each with a qualifier that finds it alone. Past `limit`, that is its point."""
    choices = [_qualifiers(tables, match) for match in matches[:MAX_TRIED]]
    uses = Counter(match.label + one for match, some in zip(matches, choices, strict=False) for one in some)
    labelled = []
    for index, match in enumerate(matches):
        untried = index >= min(limit, MAX_TRIED)
        unique = [] if untried else [one for one in choices[index] if uses[match.label + one] == 1]
        labelled.append(_labelled(tables, match, unique))
    return labelled


def with_town(tables: Tables, match: Match) -> Match:
    """Return the match with its town in its label, if the map has several."""
    town = tables.texts[tables.settings[match.setting]["town"]] if tables.hints.has_several_towns else ""
    qualifier, near = split_near(match.qualifier)
    is_named = any(part and part in town for part in qualifier.strip().split(", "))
    is_settlement = match.feature != NO_FEATURE and tables.feature(match.feature).rank == Rank.SETTLEMENT
    is_named |= match.precision == "place" and town in match.label
    if not town[:1].isalpha() or town == match.label or is_named or is_settlement:
        return match
    return match._replace(qualifier=f"{qualifier.rstrip()}, {town}{near_qualifier(near) if near else ''}")


def _labelled(tables: Tables, match: Match, qualifiers: list[str]) -> Match:
    for qualifier in qualifiers:
        qualifier = with_town(tables, match._replace(qualifier=qualifier)).qualifier
        found = Lookup(tables, match.label + qualifier, enough=1).matches()
        if len(found) == 1 and found[0].is_same(match):
            return match._replace(point=found[0].point, qualifier=qualifier)
    return with_town(tables, match._replace(qualifier=near_qualifier(match.point)))


def _qualifiers(tables: Tables, match: Match) -> list[str]:
    texts = tables.texts
    names = [texts[area] for area in tables.own_areas(match.setting)]
    if match.precision == "place" and match.feature != NO_FEATURE:
        facts = tables.feature(match.feature)
        if facts.street:
            names.insert(0, address_label(texts[facts.street], texts[facts.number].split(",")[0]))
        elif house := nearest_house(tables, match.point, NEXT_DOOR_M):
            names.append(house.label)
    return ["", *dict.fromkeys(f", {name}" for name in names if name and name != match.label)]
