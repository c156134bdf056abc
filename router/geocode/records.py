"""The records of the address index.

A *feature* is a street or a named place. It has *spots*, the most central first, and a street also has
houses and crossings. Every spot and house has a *setting*: the towns, districts and postcodes around it.
Points are in 1e-7 degrees, and names, kinds, house numbers and areas are positions in the index's texts.
"""

import math
from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.geometry import E7, METRES_PER_E7

Point: TypeAlias = tuple[int, int]  # lat, lon in 1e-7 degrees


class Role(IntEnum):
    """What kind of area a key stands for. In format 1, the keys of names have the roles 0 and 1."""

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
    CONSCRIPTION = 3  # it counts the houses of a Czech or Slovak village, as does the 1355 of "1355/4"


class Fit(IntEnum):
    """How well a point agrees with a town, district or postcode."""

    ELSEWHERE = 0
    UNKNOWN = 1
    NEAR = 2
    WITHIN = 3  # though its address names another town
    OWN = 4


class Feature(NamedTuple):
    name: int
    kind: int
    street: int
    number: int
    rank: Rank
    radius_m: int


class Spot(NamedTuple):
    lat: int
    lon: int
    setting: int

    @property
    def point(self) -> Point:
        return self.lat, self.lon


class House(NamedTuple):
    lat: int
    lon: int
    setting: int
    leading: int  # the number without its letter or further parts, itself and not as a text
    key: int  # the number in its one spelling
    number: int  # as mapped
    street: int  # as mapped
    source: Source

    @property
    def point(self) -> Point:
        return self.lat, self.lon


def _record(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, "<i4") for name in names])


INTEGER = np.dtype("<i4")
AREA_KEY = _record("role", "value")
NAME = _record("text", "first_bearer")
FEATURE = _record(*Feature._fields)
PARTS = _record("first_spot", "first_house", "first_crossing")
SPOT = _record(*Spot._fields)
HOUSE = _record(*House._fields)
CROSSING = _record("lat", "lon", "setting", "junction")
OWN_AREAS = ("town", "village", "district", "postcode")
SETTING = _record(*OWN_AREAS, "south", "west", "north", "east")
MEMBER = np.dtype([("setting", "<i4"), ("area", "<i4"), ("fit", "u1")])
# A setting is NEAR this area if its town is only that of the nearest place node, so that it may be another.
ANY_TOWN = 0


def metres(a: Point, b: Point) -> float:
    east = ((a[1] - b[1] + 180 * E7) % (360 * E7) - 180 * E7) * math.cos(math.radians(a[0] / E7))
    return METRES_PER_E7 * math.hypot(a[0] - b[0], east)


def margins(point: Point, reach_m: float) -> tuple[float, float]:
    """Return how much latitude and longitude this distance spans at a point."""
    tall = reach_m / METRES_PER_E7
    return tall, tall / math.cos(math.radians(point[0] / E7))
