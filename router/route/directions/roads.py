"""A road as a traveller sees it: what it is called, and how much it matters."""

from functools import cache
from typing import NamedTuple

from router.core.arrays import Array
from router.core.text import fold
from router.graph.streets import FERRY, KEEPS_LEFT, ROUNDABOUT, Streets, road_rank


class Road(NamedTuple):
    name: str
    ref: str
    signposted: str
    road_class: str
    rank: int  # 0 for the greatest
    is_link: bool
    is_ring: bool
    is_ferry: bool
    keeps_left: bool

    @property
    def is_named(self) -> bool:
        return bool(self.name or self.ref)

    @property
    def is_fast(self) -> bool:
        return self.rank == 0 and not self.is_link

    def is_same(self, other: "Road") -> bool:
        """Tell whether the two go by one name; numbers decide where a name is missing, and on fast roads."""
        if self.name and self.name.casefold() == other.name.casefold():
            return True
        by_number = not (self.name and other.name) or (self.is_fast and other.is_fast)
        return by_number and bool(self.ref) and not set(_numbers(self.ref)).isdisjoint(_numbers(other.ref))

    def is_respelling(self, other: "Road") -> bool:
        """Tell whether the names differ only in accents, or in one word of several that is left out."""
        fewer, more = sorted((set(fold(road.name).split()) for road in (self, other)), key=len)
        return bool(fewer) and (fewer == more or (len(fewer) > 1 and fewer < more and len(more - fewer) == 1))


def listed(value: str) -> list[str]:
    """Split one of OSM's lists."""
    return [part for part in map(str.strip, value.split(";")) if part]


def _numbers(ref: str) -> list[str]:
    return listed(ref.replace(" ", "").replace("/", ";"))


def roads_of(streets: Streets, edges: Array) -> list[Road]:
    records = streets.edges[edges]
    ways = streets.ways[records["way"]]
    columns = (ways[field].tolist() for field in ("road_class", "name", "ref", "signposted"))
    keys = list(zip((records["flags"] & (ROUNDABOUT | FERRY | KEEPS_LEFT)).tolist(), *columns, strict=True))
    text = cache(streets.texts.__getitem__)
    roads = {key: _road(key[0], *map(text, key[1:])) for key in set(keys)}
    return [roads[key] for key in keys]


def _road(flags: int, road_class: str, name: str, ref: str, signposted: str) -> Road:
    return Road(
        name=name,
        ref=ref,
        signposted=signposted,
        road_class=road_class,
        rank=road_rank(road_class),
        is_link=road_class.endswith("_link"),
        is_ring=bool(flags & ROUNDABOUT),
        is_ferry=bool(flags & FERRY),
        keeps_left=bool(flags & KEEPS_LEFT),
    )
