"""The geocoder's arrays, as the prepared file holds them.

A *feature* is a street or a named place. It has *spots*, the most central first, and a street also has
houses and crossings. Every spot and house has a *setting*: the towns, districts and postcodes around it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from statistics import mode
from typing import TypeAlias

import numpy as np
from xxhash import xxh3_64_intdigest

from router.core.arrays import Array, Strings, ranges
from router.core.geometry import E7, METRES_PER_E7
from router.core.store import Reader
from router.geocode.spelling import name_spellings

Point: TypeAlias = tuple[int, int]  # lat, lon in 1e-7 degrees


class Role(IntEnum):
    """What a key stands for. The value of the first two is a name, and of the others a text."""

    NAME = 0
    LOOSE_NAME = 1
    TOWN = 2
    DISTRICT = 3
    POSTCODE = 4
    REGION = 5  # a state or country, which the map need not hold whole


class Rank(IntEnum):
    """Of neighbours with one name, the first in this order speaks for the rest."""

    SETTLEMENT = 0
    STATION = 1
    STREET = 2
    SIGHT = 3
    VENUE = 4
    MINOR = 5  # named after something else: stops, entrances, car parks, signs


class Source(IntEnum):
    """How the map gives a house number."""

    SPELT_OUT = 0
    IN_RANGE = 1
    INTERPOLATED = 2


class Fit(IntEnum):
    """How well a point agrees with a town, district or postcode."""

    ELSEWHERE = 0
    UNKNOWN = 1
    NEAR = 2
    WITHIN = 3  # though its address names another town
    OWN = 4


def _record(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, "<i4") for name in names])


KEY = _record("role", "value")
FEATURE = _record("name", "kind", "street", "number", "rank", "radius_m")
SPOT = _record("lat", "lon", "setting")
HOUSE = _record("lat", "lon", "setting", "leading", "key", "number", "street", "source")
CROSSING = _record("lat", "lon", "setting", "junction")
SETTING = _record("town", "village", "district", "postcode", "south", "west", "north", "east")
MEMBER = _record("setting", "area", "fit")
# A setting is NEAR this area if its town is only that of the nearest place node, so that it may be another.
ANY_TOWN = 0


def hashed(keys: Sequence[str]) -> Array:
    return np.array([xxh3_64_intdigest(key.encode(errors="replace")) for key in keys], "<u8")


def metres(a: Point, b: Point) -> float:
    east = ((a[1] - b[1] + 180 * E7) % (360 * E7) - 180 * E7) * math.cos(math.radians(a[0] / E7))
    return METRES_PER_E7 * math.hypot(a[0] - b[0], east)


@dataclass(frozen=True, eq=False)
class Tables:
    texts: Strings
    hashes: Array  # sorted, one for each key
    keys: Array
    names: Array  # the text of each name
    first_bearer: Array
    bearers: Array  # the features that bear each name
    spellings: Array  # UTF-8, one name's words a line, in order of their letter count
    spelt_names: Array  # the name on each line
    features: Array
    first_spot: Array
    spots: Array
    first_house: Array
    houses: Array
    first_crossing: Array
    crossings: Array
    settings: Array
    first_member: Array
    members: Array
    countries: Strings  # as the map's tags give them
    house_count: Array

    def look_up(self, keys: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
        """Return the (role, value) pairs of each key that has any."""
        hashes = hashed(keys)
        starts, ends = self.hashes.searchsorted(hashes), self.hashes.searchsorted(hashes, "right")
        return {
            keys[i]: self.keys[starts[i] : ends[i]].tolist() for i in (starts < ends).nonzero()[0].tolist()
        }

    def bearers_of(self, name: int) -> list[int]:
        features: list[int] = self.bearers[self.first_bearer[name] : self.first_bearer[name + 1]].tolist()
        return features

    def spots_of(self, feature: int) -> Array:
        return self.spots[self.first_spot[feature] : self.first_spot[feature + 1]]

    def houses_of(self, feature: int) -> Array:
        return self.houses[self.first_house[feature] : self.first_house[feature + 1]]

    def crossings_of(self, feature: int) -> Array:
        return self.crossings[self.first_crossing[feature] : self.first_crossing[feature + 1]]

    def fits_of(self, setting: int) -> dict[int, int]:
        """Return how well a setting fits each area around it."""
        members = self.members[self.first_member[setting] : self.first_member[setting + 1]]
        return {area: fit for _, area, fit in members.tolist()}

    def areas_of(self, settings: Sequence[int] | Array) -> frozenset[int]:
        """Return the areas that any of these settings lies in."""
        first = self.first_member[settings]
        members = self.members[ranges(first, self.first_member[1:][settings] - first)]
        return frozenset(members["area"][members["fit"] >= Fit.WITHIN].tolist())

    @cached_property
    def region_texts(self) -> frozenset[int]:
        return frozenset(self.keys["value"][self.keys["role"] == Role.REGION].tolist())

    @cached_property
    def postcode_digits(self) -> int:
        """The usual length of the map's postcodes, if they are digits alone, and otherwise 0."""
        codes = (self.texts[code] for code in np.unique(self.settings["postcode"]).tolist() if code)
        return mode([len(code) * code.isdigit() for code in codes] or [0])

    def name(self, name: int) -> str:
        return self.texts[self.names[name]]

    @cached_property
    def spelling_text(self) -> str:
        """The spellings, with a space on either side of every word."""
        return self.spellings.tobytes().decode(errors="replace")

    @cached_property
    def spelling_lines(self) -> list[str]:
        return self.spelling_text.split("\n")[:-1]

    @cached_property
    def spelling_keys(self) -> list[str]:
        return self.spelling_text.replace(" ", "").split("\n")[:-1]

    @cached_property
    def area_keys(self) -> list[tuple[str, int]]:
        """The spellings of the towns and districts, each with its text."""
        role = self.keys["role"]
        areas = set(self.keys["value"][(role == Role.TOWN) | (role == Role.DISTRICT)].tolist())
        return [("".join(words), area) for area in areas for words in name_spellings(self.texts[area])]

    def arrays(self) -> dict[str, Array | Strings]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def read(cls, file: Reader) -> "Tables":
        texts = file.strings("texts")

        def text_fields(*names: str) -> dict[str, int]:
            return dict.fromkeys(names, len(texts))

        names = file.array("names", "<i4", below=len(texts))
        hashes = file.array("hashes", "<u8")
        keys = file.array("keys", KEY, len(hashes), {"role": len(Role), "value": len(texts)})
        file.require((keys["value"][keys["role"] <= Role.LOOSE_NAME] < len(names)).all(), "keys")
        limits = text_fields("name", "kind", "street", "number") | {"rank": len(Rank)}
        features = file.array("features", FEATURE, below=limits)
        bearers = file.array("bearers", "<i4", below=len(features))
        spellings = file.array("spellings", np.uint8)
        lines = int(np.count_nonzero(spellings == ord("\n")))
        settings = file.array(
            "settings", SETTING, below=text_fields("town", "village", "district", "postcode")
        )
        placed = {"setting": len(settings)}
        members = file.array("members", MEMBER, below=placed | text_fields("area") | {"fit": len(Fit)})
        spots = file.array("spots", SPOT, below=placed)
        first_spot = file.offsets("first_spot", "<i8", len(features), len(spots))
        file.require(np.diff(first_spot).all(), "first_spot")
        limits = placed | text_fields("key", "number", "street") | {"source": len(Source)}
        houses = file.array("houses", HOUSE, below=limits)
        crossings = file.array("crossings", CROSSING, below=placed)
        return cls(
            texts=texts,
            hashes=hashes,
            keys=keys,
            names=names,
            first_bearer=file.offsets("first_bearer", "<i8", len(names), len(bearers)),
            bearers=bearers,
            spellings=spellings,
            spelt_names=file.array("spelt_names", "<i4", lines, len(names)),
            features=features,
            first_spot=first_spot,
            spots=spots,
            first_house=file.offsets("first_house", "<i8", len(features), len(houses)),
            houses=houses,
            first_crossing=file.offsets("first_crossing", "<i8", len(features), len(crossings)),
            crossings=crossings,
            settings=settings,
            first_member=file.offsets("first_member", "<i8", len(settings), len(members)),
            members=members,
            countries=file.strings("countries"),
            house_count=file.array("house_count", "<i8", 1, len(houses) + 1),
        )
