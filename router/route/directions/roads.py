"""A road as a traveller sees it: what it is called, and how much it matters."""

import re
from functools import cache, lru_cache
from operator import ne
from typing import NamedTuple

from router.core.arrays import Array
from router.core.text import fold, name_key
from router.graph.directed import edge_of, is_against
from router.graph.streets import FERRY, KEEPS_LEFT, ROUNDABOUT, SQUARE, TRAIN, Streets, road_rank

_WORD = re.compile(r"[^\W_]+\.?")
LONGEST_PARTICLE = 3  # such as "de", "dos" or "il"
LONGEST_ABBREVIATION = 4  # of one that has no full stop
SHORTEST_MISSPELT = 6  # shorter words that differ by a letter are different words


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
        return by_number and bool(self.ref) and not set(_numbers(self.ref)).isdisjoint(_numbers(other.ref))

    def is_respelling(self, other: "Road") -> bool:
        """Tell whether the two have a name in common, however it is spelt."""
        return any(
            _are_alike(a, b) for a in self.name.split(" / ") for b in other.name.split(" / ") if a and b
        )


@lru_cache(1 << 12)
def _are_alike(one: str, other: str) -> bool:
    """Names may differ in accents, spaces, abbreviations, particles, a letter, or one word left out."""
    if name_key(one) == name_key(other):
        return True
    fewer, more = sorted((_WORD.findall(fold(name)) for name in (one, other)), key=len)
    unmatched = [word for word in fewer if word not in more]
    spare = [word for word in more if word not in fewer]
    if len(unmatched) == len(fewer) > 1:
        return False
    for word in unmatched:
        if not (twin := next((each for each in spare if _is_same_word(word, each)), None)):
            return False
        spare.remove(twin)
    if any(word.isdigit() or len(word) == 1 for word in spare):  # such as "Pier 2" or "Avenue B"
        return False
    return sum(len(word) > LONGEST_PARTICLE for word in spare) <= (len(fewer) > 1) and bool(fewer)


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one.rstrip("."), other.rstrip(".")), key=len)
    if short == long or not (short + long).isalpha() or short[0] != long[0]:
        return short == long
    letters = iter(long)
    is_within = all(letter in letters for letter in short)
    if f"{short}." in (one, other) or (1 < len(short) <= LONGEST_ABBREVIATION and len(long) > len(short) + 2):
        return is_within and (f"{short}." in (one, other) or not long.startswith(short) or len(short) == 2)
    if len(short) < SHORTEST_MISSPELT:
        return False
    return (
        is_within
        if len(long) == len(short) + 1
        else len(long) == len(short) and sum(map(ne, short, long)) == 1
    )


def listed(value: str) -> list[str]:
    """Split one of OSM's lists."""
    return [part for part in map(str.strip, value.split(";")) if part]


def _numbers(ref: str) -> list[str]:
    return listed(ref.replace(" ", "").replace("/", ";"))


def roads_of(streets: Streets, directed: Array) -> list[Road]:
    records = streets.edges[edge_of(directed)]
    ways = streets.ways[records["way"]]
    columns = (ways[field].tolist() for field in ("road_class", "name", "ref", "signposted"))
    flags = records["flags"] & (ROUNDABOUT | FERRY | TRAIN | SQUARE | KEEPS_LEFT)
    against = is_against(directed) & (ways["signposted"] > 0)
    keys = list(zip(flags.tolist(), against.tolist(), *columns, strict=True))
    text = cache(streets.texts.__getitem__)
    roads = {key: _road(key[0], key[1], *map(text, key[2:])) for key in set(keys)}
    return [roads[key] for key in keys]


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
