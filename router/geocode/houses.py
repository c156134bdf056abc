"""Finding a house on a street, or what can stand in for it."""

import numpy as np

from router.core.arrays import Array
from router.geocode.matches import Match, address_label
from router.geocode.numbers import leading
from router.geocode.tables import Source, Tables, metres

SAME_HOUSE_M = 250  # a large site repeats its address on buildings this far apart
SAME_DOOR_M = 60  # any nearer, and differing towns are a mapper's slip
NEIGHBOURS_M = 200  # a missing number is placed between neighbours that are at most this far apart
NEIGHBOURS_NUMBERS = 20


def house_match(tables: Tables, street: int, house: tuple[int, ...]) -> Match:
    lat, lon, setting, _, key, number, name, source = house
    shown = tables.texts[number]
    if "," in shown or ";" in shown:  # a list, or a number with a remark
        shown = tables.texts[key]
    label = address_label(tables.texts[name], shown)
    match = Match((lat, lon), setting, street, label, "house", tables.texts[tables.features[street]["name"]])
    if source == Source.INTERPOLATED:
        return match._replace(
            precision="interpolated", note=f"Number {shown} is estimated from its neighbours."
        )
    return match


def _with_leading(tables: Tables, street: int, number: str) -> list[tuple[int, ...]]:
    houses = tables.houses_of(street)
    found: list[tuple[int, ...]] = houses[houses["leading"] == leading(number)].tolist()
    return found


def mapped_houses(tables: Tables, streets: list[int], number: str) -> list[Match]:
    """Return one match for each place at which the map has this number."""
    found = [
        (house, street)
        for street in streets
        for house in _with_leading(tables, street, number)
        if tables.texts[house[4]] == number
    ]
    groups: list[list[tuple[tuple[int, ...], int]]] = []
    for house, street in sorted(found, key=lambda pair: pair[0][-1]):
        group = next((g for g in groups if any(_is_same(tables, house, other) for other, _ in g)), None)
        if group is None:
            groups.append([(house, street)])
        elif house[-1] == group[0][0][-1]:  # a number that is spelt out beats a range, and that a line
            group.append((house, street))
    return [house_match(tables, *_central(tables, group)[::-1]) for group in groups]


def _is_same(tables: Tables, a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    apart_m = metres((a[0], a[1]), (b[0], b[1]))
    if not SAME_DOOR_M < apart_m <= SAME_HOUSE_M:
        return apart_m <= SAME_DOOR_M
    towns = {int(tables.settings[house[2]]["town"]) for house in (a, b)}
    return len(towns - {0}) < 2


def _central(tables: Tables, group: list[tuple[tuple[int, ...], int]]) -> tuple[tuple[int, ...], int]:
    """Return the house nearest the middle, of those that name their town if any does."""
    if len(group) == 1:
        return group[0]
    middle = (
        sum(house[0] for house, _ in group) // len(group),
        sum(house[1] for house, _ in group) // len(group),
    )
    towns = tables.settings["town"]
    return min(group, key=lambda pair: (not towns[pair[0][2]], metres(middle, (pair[0][0], pair[0][1]))))


def estimated_house(tables: Tables, street: int, number: str) -> Match | None:
    """Return a point for a number that the street lacks, if its neighbours give one away."""
    name = tables.texts[tables.features[street]["name"]]
    label = address_label(name, number)
    # In "2/14" either number may be the house's.
    if "/" not in number and (siblings := _with_leading(tables, street, number)):
        lat, lon, setting, _, _, shown, *_ = min(siblings, key=lambda house: len(tables.texts[house[4]]))
        if any(metres((lat, lon), (house[0], house[1])) > SAME_HOUSE_M for house in siblings):
            return None
        note = f"The map has no number {number}; number {tables.texts[shown]} stands in."
        return Match((lat, lon), setting, street, label, "interpolated", name, note)

    houses, wanted = tables.houses_of(street), leading(number)
    gaps = houses["leading"] - wanted
    same_side = (gaps % 2 == 0) & (np.abs(gaps) <= NEIGHBOURS_NUMBERS)
    below, above = houses[same_side & (gaps < 0)], houses[same_side & (gaps > 0)]
    if "/" in number or not len(below) or not len(above):
        return None
    low, high = _house(below, below["leading"].argmax()), _house(above, above["leading"].argmin())
    if metres((low[0], low[1]), (high[0], high[1])) > NEIGHBOURS_M:
        return None
    share = (wanted - low[3]) / (high[3] - low[3])
    lat, lon = (round(low[axis] + share * (high[axis] - low[axis])) for axis in (0, 1))
    note = f"The map has no number {number}; it is estimated between {low[3]} and {high[3]}."
    return Match((lat, lon), low[2], street, label, "interpolated", name, note)


def _house(houses: Array, row: np.intp) -> tuple[int, ...]:
    return tuple(houses[row].item())
