"""Places that users name, and the stops that they become."""

from dataclasses import dataclass
from typing import Literal

Precision = Literal["house", "interpolated", "street", "place"]


@dataclass(frozen=True, slots=True)
class Place:
    """Where an address is: the house itself, not the road before it."""

    lat: float
    lon: float
    label: str
    precision: Precision
    street: str = ""  # the street to stop on, if one of that name is near
    note: str = ""  # for people: what was estimated, corrected or passed over
    doubt_m: float = 0.0  # how far off the point may be; nine in ten lie within it
    missing_number: str = ""  # the house number that was asked for, if the map lacks that house
    osm_id: str = ""  # of a named place, such as "way/4253124"; empty if it is not known


@dataclass(frozen=True, slots=True)
class Stop:
    """A stop of a route: where it was asked for, and how far from there the route meets the road."""

    label: str
    lat: float
    lon: float
    snap_m: float
    road_lat: float
    road_lon: float
    precision: Precision | None = None  # None for a stop given as coordinates
    note: str = ""  # what stands in for the house, and whether the stop is far from its street
    doubt_m: float = 0.0  # that of its Place; 0 for a stop given as coordinates
