"""Labels that tell namesakes apart, and that lead back to their place when typed in."""

from collections import Counter

from router.geocode.matches import Match, address_label
from router.geocode.reverse import nearest_house
from router.geocode.search import Search, near_qualifier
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


def _labelled(tables: Tables, match: Match, qualifiers: list[str]) -> Match:
    for qualifier in qualifiers:
        found = Search(tables, match.label + qualifier, enough=1).matches()
        if len(found) == 1 and found[0].is_same(match):
            return match._replace(point=found[0].point, qualifier=qualifier)
    return match._replace(qualifier=near_qualifier(match.point))


def _qualifiers(tables: Tables, match: Match) -> list[str]:
    texts = tables.texts
    names = [texts[area] for area in tables.own_areas(match.setting)]
    if match.precision == "place":
        facts = tables.feature(match.feature)
        if facts.street:
            names.insert(0, address_label(texts[facts.street], texts[facts.number].split(",")[0]))
        elif house := nearest_house(tables, match.point, NEXT_DOOR_M):
            names.append(house.label)
    return ["", *dict.fromkeys(f", {name}" for name in names if name and name != match.label)]
