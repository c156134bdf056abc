"""A road as a traveller sees it: what it is called, and how much it matters."""

from functools import cache, lru_cache
from typing import NamedTuple

from router.core.arrays import Array
from router.graph.directed import edge_of, is_against
from router.graph.streets import FERRY, KEEPS_LEFT, ROUNDABOUT, SQUARE, TRAIN, Streets, road_rank
from router.route.directions.spellings import are_alike


class Road(NamedTuple):
    name: str
    ref: str
    signposted: str  # in the direction of travel
    exit_number: str
    road_class: str
    rank: int  # 0 for the greatest
    is_link: bool
    is_ring: bool
    is_ferry: bool
    is_train: bool  # a ferry on rails
    is_square: bool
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
        return by_number and bool(self.ref) and not _numbers(self.ref).isdisjoint(_numbers(other.ref))

    def is_respelling(self, other: "Road") -> bool:
        """Tell whether the two have a name in common, however it is spelt."""
        return any(
            are_alike(a, b) for a in self.name.split(" / ") for b in other.name.split(" / ") if a and b
        )


def listed(value: str) -> list[str]:
    """Split one of OSM's lists."""
    return [part for part in map(str.strip, value.split(";")) if part]


@lru_cache(1 << 10)
def _numbers(ref: str) -> frozenset[str]:
    return frozenset(listed(ref.replace(" ", "").replace("/", ";")))


def roads_of(streets: Streets, directed: Array) -> list[Road]:
    records = streets.edges.take(edge_of(directed))
    ways = streets.ways.take(records["way"])
    columns = (ways[field].tolist() for field in ("road_class", "name", "ref", "signposted"))
    flags = records["flags"] & (ROUNDABOUT | FERRY | TRAIN | SQUARE | KEEPS_LEFT)
    against = is_against(directed) & (ways["signposted"] > 0)
    keys = list(zip(flags.tolist(), against.tolist(), *columns, strict=True))
    text = cache(streets.texts.__getitem__)
    roads = {key: _road(key[0], key[1], *map(text, key[2:])) for key in set(keys)}
    return [roads[key] for key in keys]


@lru_cache(1 << 12)
def _road(flags: int, against: int, road_class: str, name: str, ref: str, signposted: str) -> Road:
    signs = f"{signposted}\n\n".split("\n")
    return Road(
        name=" / ".join(listed(name)) if ";" in name else name,
        ref=ref,
        signposted=signs[against],
        exit_number="" if against else signs[2],
        road_class=road_class,
        rank=road_rank(road_class),
        is_link=road_class.endswith("_link"),
        is_ring=bool(flags & ROUNDABOUT),
        is_ferry=bool(flags & FERRY),
        is_train=bool(flags & TRAIN),
        is_square=bool(flags & SQUARE),
        keeps_left=bool(flags & KEEPS_LEFT),
    )
