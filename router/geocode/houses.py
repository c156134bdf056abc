"""Finding a house on a street, or what can stand in for it."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from router.geocode.matches import Match, address_label
from router.geocode.numbers import leading
from router.geocode.records import House, Source, metres
from router.geocode.tables import Tables

SAME_HOUSE_M = 250  # a large site repeats its address on buildings this far apart
SAME_DOOR_M = 60  # any nearer, and differing towns are a mapper's slip
SAME_POINT_M = 10  # any nearer, and differing streets are two spellings
NEIGHBOURS_M = 200  # a missing number is placed between neighbours that are at most this far apart
NEIGHBOURS_NUMBERS = 20


class _Found(NamedTuple):
    street: int
    house: House


def house_match(tables: Tables, street: int, house: House) -> Match:
    shown = tables.texts[house.number]
    if "," in shown or ";" in shown:  # a list, or a number with a remark
        shown = tables.texts[house.key]
    label = address_label(tables.texts[house.street], shown)
    name = tables.texts[tables.feature(street).name]
    match = Match(house.point, house.setting, street, label, "house", name)
    if house.source == Source.INTERPOLATED:
        note = f"Number {shown} is estimated from its neighbours."
        return match._replace(precision="interpolated", note=note)
    return match


def _with_leading(tables: Tables, street: int, number: str) -> list[House]:
    houses = tables.houses_of(street)
    return [House(*houses.item(row)) for row in (houses["leading"] == leading(number)).nonzero()[0].tolist()]


def numbered(tables: Tables, street: int, number: str) -> list[House]:
    """Return the street's houses that have exactly this number."""
    houses = _with_leading(tables, street, number)
    texts = tables.texts
    found = [house for house in houses if texts[house.key] == number]
    if not found and "/" in number:  # a double number, with the street's own first
        own, _, conscription = number.partition("/")
        return [
            h for h in houses if (texts[h.key], texts[h.number].lower()) == (own, f"{conscription}/{own}")
        ]
    return [house for house in found if house.source != Source.CONSCRIPTION] or found


def mapped_houses(
    tables: Tables, streets: list[int], number: str, inexact: Container[int] = ()
) -> list[Match]:
    """Return one match for each place at which the map has this number.

    The `inexact` streets may have different names, as have the neighbours 7 East and 7 West Alder Road.
    """

    def is_same(a: _Found, b: _Found) -> bool:
        is_other_street = a.street != b.street and a.house.street != b.house.street
        if is_other_street and (a.street in inexact or b.street in inexact):
            return metres(a.house.point, b.house.point) <= SAME_POINT_M
        return _is_same(tables, a.house, b.house)

    found = [_Found(street, house) for street in streets for house in numbered(tables, street, number)]
    groups: list[list[_Found]] = []
    for one in sorted(found, key=lambda one: one.house.source):
        group = next((g for g in groups if any(is_same(one, other) for other in g)), None)
        if group is None:
            groups.append([one])
        elif one.house.source == group[0].house.source:  # a number spelt out beats a range, and that a line
            group.append(one)
    return [house_match(tables, *_central(tables, group)) for group in groups]


def _is_same(tables: Tables, a: House, b: House) -> bool:
    apart_m = metres(a.point, b.point)
    if not SAME_DOOR_M < apart_m <= SAME_HOUSE_M:
        return apart_m <= SAME_DOOR_M
    towns = {int(tables.settings[house.setting]["town"]) for house in (a, b)}
    return len(towns - {0}) < 2


def _central(tables: Tables, group: list[_Found]) -> _Found:
    """Return the house nearest the middle, of those that name their town if any does."""
    if len(group) == 1:
        return group[0]
    middle = (
        sum(one.house.lat for one in group) // len(group),
        sum(one.house.lon for one in group) // len(group),
    )
    towns = tables.settings["town"]
    return min(group, key=lambda one: (not towns[one.house.setting], metres(middle, one.house.point)))


def estimated_house(tables: Tables, street: int, number: str) -> Match | None:
    """Return a point for a number that the street lacks, if its neighbours give one away."""
    if "/" in number:  # in "2/14" either number may be the house's
        return None
    name = tables.texts[tables.feature(street).name]
    label = address_label(name, number)
    if siblings := [h for h in _with_leading(tables, street, number) if h.source != Source.CONSCRIPTION]:
        plainest = min(siblings, key=lambda house: len(tables.texts[house.key]))
        if any(metres(plainest.point, house.point) > SAME_HOUSE_M for house in siblings):
            return None
        note = f"The map has no number {number}; number {tables.texts[plainest.number]} stands in."
        return Match(plainest.point, plainest.setting, street, label, "interpolated", name, note)

    houses = tables.houses_of(street)
    wanted = leading(number)
    gaps = houses["leading"] - wanted
    same_side = (gaps % 2 == 0) & (np.abs(gaps) <= NEIGHBOURS_NUMBERS)
    same_side &= houses["source"] != Source.CONSCRIPTION.value
    below = houses[same_side & (gaps < 0)]
    above = houses[same_side & (gaps > 0)]
    if not len(below) or not len(above):
        return None
    low = House(*below[below["leading"].argmax()].item())
    high = House(*above[above["leading"].argmin()].item())
    if metres(low.point, high.point) > NEIGHBOURS_M:
        return None
    share = (wanted - low.leading) / (high.leading - low.leading)
    point = round(low.lat + share * (high.lat - low.lat)), round(low.lon + share * (high.lon - low.lon))
    note = f"The map has no number {number}; it is estimated between {low.leading} and {high.leading}."
    return Match(point, low.setting, street, label, "interpolated", name, note)
