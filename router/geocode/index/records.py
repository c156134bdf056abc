"""The records of the address index, and the grids that find them by position.

A *feature* is a street or a named place. It has *spots*, points on it with the most central first, and a
street also has houses and crossings. Each spot, house and crossing lies in a *locality*: one combination of
*areas*, which are towns, districts, postcodes and regions. A street has a spot in each locality it passes.

Points are in 1e-7 degrees. Names, kinds, house numbers and areas are positions in the index's texts, where
position 0 is the empty text.
"""

from enum import IntEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, records
from router.core.geometry import E7, METRES_PER_E7, flat_distance_m, lon_scale

Point: TypeAlias = tuple[int, int]  # lat, lon in 1e-7 degrees


class Role(IntEnum):
    """What kind of area a key stands for. In format 1, the keys of names have the roles 0 and 1."""

    TOWN = 2
    DISTRICT = 3
    POSTCODE = 4
    REGION = 5  # a state or country, which the map need not hold whole


class Rank(IntEnum):
    """Neighbours that share a name are one answer, which is the first of them in this order."""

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


class Membership(IntEnum):
    """How a locality belongs to an area."""

    NONE = 0
    NEAR = 2  # the area is the nearest city, though a village is nearer or an address names another town
    WITHIN = 3  # inside the area, though its address names another town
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
    locality: int

    @property
    def point(self) -> Point:
        return self.lat, self.lon


class House(NamedTuple):
    lat: int
    lon: int
    locality: int
    leading: int  # 12 for "12a"; unlike the next three, this is no position in the texts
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
CROSSING = _record("lat", "lon", "locality", "junction")
OWN_AREAS = ("town", "village", "district", "postcode")
LOCALITY = _record(*OWN_AREAS, "south", "west", "north", "east")
MEMBER = np.dtype([("locality", "<i4"), ("area", "<i4"), ("fit", "u1")])
# A locality is a member of this stand-in area if its town was guessed from the nearest place node.
GUESSED_TOWN = 0


def as_saved(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    """Return a record's type as files state it, which call a locality a setting."""
    return np.dtype([(name.replace("locality", "setting"), dtype[name]) for name in dtype.names or ()])


def metres(a: Point, b: Point) -> float:
    return float(flat_distance_m(a[0] / E7, a[1] / E7, b[0] / E7, b[1] / E7))


def offsets_m(rows: Array, origin: Point) -> Array:
    """Return where these records lie from a point, as complex numbers: metres east plus 1j * metres north."""
    east_e7 = (rows["lon"] - float(origin[1]) + 180 * E7) % (360 * E7) - 180 * E7
    north_e7 = rows["lat"] - float(origin[0])
    tall, wide = margins(origin, 1)
    offsets: Array = east_e7 / wide + north_e7 * (1j / tall)
    return offsets


def moved(origin: Point, offset_m: complex) -> Point:
    """Return the point at one of the offsets that `offsets_m` gives."""
    tall, wide = margins(origin, 1)
    lon = round(origin[1] + offset_m.real * wide)
    return round(origin[0] + offset_m.imag * tall), (lon + 180 * E7) % (360 * E7) - 180 * E7


def box_gaps_m(boxes: Array, point: Point) -> Array:
    """Return the metres from a point to the box of each of these localities, or 0 inside it."""
    lat, lon = map(float, point)
    tall, wide = margins(point, 1)
    north = np.maximum(np.maximum(boxes["south"] - lat, lat - boxes["north"]), 0)
    east = np.maximum(np.maximum(boxes["west"] - lon, lon - boxes["east"]), 0)
    gaps_m: Array = np.hypot(north / tall, east / wide)
    return gaps_m


def margins(point: Point, reach_m: float) -> tuple[float, float]:
    """Return how much latitude and longitude this distance spans at a point."""
    tall = reach_m / METRES_PER_E7
    return tall, tall / float(lon_scale(point[0] / E7))


# A fine grid finds the streets that have houses near a point. A coarse one finds features near an area.

CELL_E7 = 40_000  # the finest grid whose cells can be numbered in 32 bits
COLUMNS = 360 * E7 // CELL_E7

COARSE_E7 = 100_000
COARSE_COLUMNS = 360 * E7 // COARSE_E7
# A feature lies within `reach` coarse cells of its own. The greatest reach stands for any.
WHEREABOUTS = np.dtype([("row", "<i2"), ("column", "<i2"), ("reach", "u1"), ("rank", "u1")])
ANY_REACH = 255


def cells_of(lat: Array, lon: Array) -> Array:
    row = (lat + 90 * E7) // CELL_E7
    cells: Array = row.astype("<u4") * COLUMNS + (lon // CELL_E7 % COLUMNS).astype("<u4")
    return cells


def cell_runs(point: Point, reach_m: float) -> list[tuple[int, int]]:
    """Return the first and the last cell of each run that comes this near to the point."""
    lat, lon = point
    tall, wide = margins(point, reach_m)
    south = int(max(lat + 90 * E7 - tall, 0) // CELL_E7)
    north = int(min(lat + 90 * E7 + tall, 180 * E7) // CELL_E7)
    west = int((lon - wide) // CELL_E7 % COLUMNS)
    east = int((lon + wide) // CELL_E7 % COLUMNS)
    if wide > 90 * E7:
        west = 0
        east = COLUMNS - 1
    spans = [(west, east)] if west <= east else [(0, east), (west, COLUMNS - 1)]
    return [(row * COLUMNS + a, row * COLUMNS + b) for row in range(south, north + 1) for a, b in spans]


def whereabouts_of(features: Array, centres: Array) -> Array:
    cell_m = COARSE_E7 * METRES_PER_E7 * lon_scale(centres["lat"] / E7)
    return records(
        WHEREABOUTS,
        len(features),
        row=centres["lat"] // COARSE_E7,
        column=centres["lon"] // COARSE_E7,
        reach=np.minimum(np.ceil(features["radius_m"] / cell_m), ANY_REACH),
        rank=features["rank"],
    )


def may_reach(whereabouts: Array, boxes: Array, reach_m: float) -> Array:
    """Tell for each feature whether it may come this near to any box, a row of south, west, north, east."""
    _, wide = margins((int(np.abs(boxes[:, ::2]).max()), 0), reach_m)
    reach = whereabouts["reach"] + np.ceil(wide / COARSE_E7)
    reach[whereabouts["reach"] == ANY_REACH] = np.inf
    cells = boxes // COARSE_E7

    def touch(chosen: Array, cells: Array) -> Array:
        south, west, north, east = cells.T[:, :, None]
        row = whereabouts["row"][chosen]
        column = whereabouts["column"][chosen]
        more = reach[chosen]
        touches = (south - more <= row) & (row <= north + more)
        touches &= (column - west + more.clip(max=COARSE_COLUMNS)) % COARSE_COLUMNS <= east - west + 2 * more
        return np.compress(touches.any(axis=0), chosen)

    # The box around all of them settles it for a town. It does not for many towns of one name.
    around = np.concatenate((cells[:, :2].min(axis=0), cells[:, 2:].max(axis=0)))
    chosen = touch(np.arange(len(whereabouts)), around[None])
    if len(chosen) > 16:
        # Each box is made one number, since those are sorted many times as fast as rows are.
        distinct = np.unique(cells.astype(np.int16, order="C").view(np.int64))
        chosen = touch(chosen, distinct.view(np.int16).reshape(-1, 4).astype(np.int64))
    reaches = np.zeros(len(whereabouts), bool)
    reaches[chosen] = True
    return reaches
