"""Optional parts of a map: heights, traffic, places, entrances, tags, a scenario's changes, a user's graph.

Each is one section of a `.router` file. `arrays` gives what is written, and `read` checks it on the way back.
"""

import json
import zlib
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from router.core.arrays import Array, Strings, offsets, ranges, records
from router.core.errors import InputError
from router.core.geometry import E7
from router.core.notes import Note
from router.graph.extract import TagTable
from router.graph.streets import Streets
from router.graph.turns import TurnGraph
from router.jit.kernels import inlined
from router.storage.packed import PackedNumbers, PackedTexts
from router.storage.store import Reader

STEEP = 1048576  # an edge flag: its measured slope passes the profile's `max_slope_percent`
# Results mention gaps in the elevation data if they cover at least this share of the streets.
NOTABLE_SHARE = 0.01
DOWNLOADED_TILES = "downloaded tiles"  # the `source` of heights from the public tiles, as files hold it
TILES_CREDIT_URL = "https://github.com/tilezen/joerd/blob/master/docs/attribution.md"
TILES_CREDIT = (
    "Heights from Mapzen's Terrain Tiles: SRTM, 3DEP and GMTED2010 data courtesy of the U.S. Geological "
    "Survey, ETOPO1 of NOAA, EU-DEM produced using Copernicus data funded by the European Union, and the "
    f"national sources credited at {TILES_CREDIT_URL}."
)


@dataclass(frozen=True, eq=False)
class Heights:
    """The heights of streets above sea level. Each edge has two or more samples, evenly spaced along it."""

    first: Array  # where each edge's samples begin
    heights_cm: Array
    is_guessed: Array  # for each edge: whether the rasters lack some of it
    guessed_share: Array  # one number: the share of the streets' length that the rasters lack
    cell_m: Array  # one number: the usual size of the rasters' cells
    source: Strings  # one text: what the rasters were called

    @property
    def notes(self) -> list[Note]:
        if (share := self.guessed_share[0]) < NOTABLE_SHARE:
            return []
        text = f"The elevation data misses {share:.0%} of this map's streets, whose hills are not counted."
        return [Note("elevation", text)]

    @property
    def credits(self) -> list[Note]:
        """What the source of the heights requires every page and file to say."""
        return [Note("credit", TILES_CREDIT)] if self.source[0] == DOWNLOADED_TILES else []

    def samples(self, edges: Array) -> tuple[Array, Array]:
        """Return the heights of these edges in metres, end to end, and how many each has."""
        counts = self.first[edges + 1] - self.first[edges]
        return self.heights_cm[ranges(self.first[edges], counts)] / 100, counts

    def arrays(self) -> dict[str, Array | Strings]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "Heights":
        heights_cm = file.array("heights_cm", "<i4")
        source = file.strings("source")
        first = file.offsets("first", "<i8", len(streets.edges), len(heights_cm))
        file.require(not file.needs_check or np.diff(first).min() >= 2, "first")
        file.require(len(source) == 1, "source")
        is_guessed = file.array("is_guessed", "u1", len(streets.edges), below=2)
        share = file.array("guessed_share", "<f8", 1, below=2)
        cell_m = file.array("cell_m", "<f8", 1)
        return cls(first, heights_cm, is_guessed, share, cell_m, source)


# Hours of the week count from Monday 00:00. An hour's value holds at half past, and is interpolated between.
HOURS = 7 * 24
# The kinds of road, each of which has its own week of delays.
KINDS = FAST, MAIN, MINOR = range(3)
LEVELS = 64  # how many different strengths can be stored
FULL_LEVEL = 24  # the level that stands for strength 1, as in a dense town
MAX_DELAY = 20


@dataclass(frozen=True, eq=False)
class Traffic:
    """How traffic slows each edge in the course of a week.

    At an hour of the week, an edge and the turn at its end take `1 + strength * weeks[kind, hour]` times as
    long as in light traffic. The *strength* says how much that edge feels its kind's delays. No term is
    negative, so the costs of light traffic are a lower bound for every hour.
    """

    patterns: Array  # a byte for each edge: kind * LEVELS + the level of its strength
    weeks: Array  # a row of HOURS for each kind

    def slowing(self, edges: Any, hours: Any) -> Array:
        """Return how many times as long these edges take at these fractional hours of the week."""
        patterns = self.patterns[edges]
        since = np.asarray(hours) - 0.5
        before = np.floor(since).astype(np.int64)
        kinds = kind_of(patterns)
        earlier = self.weeks[kinds, before % HOURS]
        later = self.weeks[kinds, (before + 1) % HOURS]
        factors: Array = 1 + strength_of(patterns) * (earlier + (later - earlier) * (since - before))
        return factors

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "Traffic":
        patterns = file.array("patterns", "u1", len(streets.edges), below=len(KINDS) * LEVELS)
        weeks = file.array("weeks", "<f8", len(KINDS), dimensions=2)
        file.require(weeks.shape[1] == HOURS and ((weeks >= 0) & (weeks <= MAX_DELAY)).all(), "weeks")
        return cls(patterns, weeks)


def patterns_of(kinds: Array, strengths: Array) -> Array:
    patterns: Array = (kinds * LEVELS + np.rint(strengths * FULL_LEVEL).clip(0, LEVELS - 1)).astype(np.uint8)
    return patterns


@inlined
def kind_of(pattern: Any) -> Any:
    return pattern // LEVELS


@inlined
def strength_of(pattern: Any) -> Any:
    return pattern % LEVELS / FULL_LEVEL


UNITS_PER_DEGREE = 100_000  # about a metre
MAX_BYTES = 1 << 28  # The most that a catalogue may unpack to, so that a damaged one cannot fill the memory.


@dataclass(frozen=True, eq=False)
class PlaceTable:
    """A map's places, such as pharmacies, schools and bus stops, named or not. Each has a row.

    Places with the same tags are of one *kind*, and their rows lie together, so a query reads only its own
    kinds.
    """

    catalogue: Array  # deflated JSON: the keys that were kept, each kind's tags, and its number of rows
    lat: PackedNumbers
    lon: PackedNumbers
    names: PackedNumbers  # positions in the address index's texts, of which the first is empty

    def kinds(self) -> tuple[list[str], list[dict[str, str]], Array]:
        """Return the keys that can be asked for, each kind's tags, and where each kind's rows begin."""
        keys, kinds, counts = json.loads(zlib.decompressobj().decompress(self.catalogue.data, MAX_BYTES))
        return keys, kinds, offsets(counts)

    def points(self, rows: Array) -> Array:
        points: Array = np.column_stack((self.lat[rows], self.lon[rows])) / UNITS_PER_DEGREE
        return points

    def arrays(self) -> dict[str, Array | PackedNumbers]:
        return vars(self) | {"count": np.array([len(self.lat)], "<i8")}

    @classmethod
    def read(cls, file: Reader, text_count: int) -> "PlaceTable":
        count = int(file.array("count", "<i8", 1, 1 << 31)[0])
        table = cls(
            file.array("catalogue", np.uint8), *(file.packed(name, count) for name in ("lat", "lon", "names"))
        )
        if file.needs_check:
            names = np.asarray(table.names)
            file.require(((names >= 0) & (names < text_count)).all(), "names")
            try:
                keys, kinds, first = table.kinds()
                texts = [*keys, *(text for tags in kinds for text in dict.values(tags))]
            except (zlib.error, ValueError, TypeError, OverflowError, RecursionError) as error:
                raise file.damaged("its places cannot be unpacked") from error
            file.require(set(map(type, texts)) <= {str} and len(first) == len(kinds) + 1, "catalogue")
            file.require(first[-1] == count and (np.diff(first) >= 0).all(), "catalogue")
        return table


# What a door is the entrance of. Files hold these numbers.
NO_ENTRANCE, OF_HOUSE, OF_LARGE_PLACE = range(3)
ENTRANCE = np.dtype([("lat_e7", "<i4"), ("lon_e7", "<i4")])


def site_keys(points_e7: Array) -> Array:
    """Return the number under which each site is filed, given the (lat, lon) rows of their middles."""
    lat, lon = np.rint(points_e7 * (UNITS_PER_DEGREE / E7)).astype(np.int64).T
    keys: Array = (lat << 32) + lon
    return keys


@dataclass(frozen=True, eq=False)
class Entrances:
    """Where houses and large places are entered: a row for each entrance, in order of site.

    A *site* is a house or a place that has entrances. Its first row is the one that suits the profile best.
    It is filed under its middle, rounded as the table of places rounds it, so the geocoder, `places` and
    `addresses` all find it by the point that they already give.
    """

    sites: Array  # `site_keys`
    points: Array  # ENTRANCE records
    kinds: Array  # OF_HOUSE or OF_LARGE_PLACE

    def of_sites(self, lat: Array, lon: Array) -> tuple[Array, Array]:
        """Return the first row of the site whose middle is at each point, and how many rows it has, or 0."""
        keys = site_keys(np.rint(np.column_stack((lat, lon)) * E7))
        first = self.sites.searchsorted(keys)
        return first, self.sites.searchsorted(keys, "right") - first

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader) -> "Entrances":
        sites = file.array("sites", "<i8")
        points = file.array("points", ENTRANCE, len(sites))
        if file.needs_check:
            file.require((sites[:-1] <= sites[1:]).all(), "sites")
            for field, limit in (("lat_e7", 90 * E7), ("lon_e7", 180 * E7)):
                file.require(((-limit <= points[field]) & (points[field] <= limit)).all(), "points")
        return cls(sites, points, file.array("kinds", "u1", len(sites), below=OF_LARGE_PLACE + 1))


TAG_SEPARATOR = "\0"  # OSM allows it in no key or value
STREET_KEYS = ("name", "ref")  # `Streets.ways` holds these, and without them many more ways share their tags


@dataclass(frozen=True, eq=False)
class WayTags:
    """The OSM tags of each of `Streets.ways`. Ways with the same tags share one *set*."""

    set_of: PackedNumbers  # each way's position in `sets`
    sets: PackedTexts  # keys and values in turn, with TAG_SEPARATOR between them

    @classmethod
    def of(cls, tags: TagTable) -> "WayTags":
        sets, set_of = tags.grouped(lambda key: key not in STREET_KEYS)
        texts = (TAG_SEPARATOR.join(chain.from_iterable(each.items())) for each in sets)
        return cls(PackedNumbers.of(set_of), PackedTexts.of(texts))

    def distinct(self, ways: Array) -> tuple[list[dict[str, str]], Array]:
        """Return the sets that these ways have, and each way's position among them."""
        used, positions = np.unique(self.set_of[ways], return_inverse=True)
        texts = (self.sets[number].split(TAG_SEPARATOR) for number in used.tolist())
        return [dict(zip(each[::2], each[1::2], strict=False)) for each in texts], positions

    def arrays(self) -> dict[str, Array | PackedNumbers]:
        return {"set_of": self.set_of, **self.sets.arrays("sets")}

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "WayTags":
        tags = cls(file.packed("set_of", len(streets.ways)), PackedTexts.read(file, "sets"))
        if file.needs_check:
            set_of = np.asarray(tags.set_of)
            file.require(((set_of >= 0) & (set_of < len(tags.sets))).all(), "set_of")
        return tags


# `at` is a directed edge, or for a turn an entry of graph.arcs in a FORWARD slot. `penalty` is its old cost
# less the cost of its old duration, which stays true when traffic later changes that duration.
PENALTY = np.dtype([("at", "<u4"), ("penalty", "<i8")])
_OLD_FLAGS = np.dtype([("at", "<u4"), ("flags", "<u4")])


@dataclass(frozen=True, eq=False)
class ClosedStreets:
    """What a scenario remembers of the streets that it closes, so that a stop on one can keep its door.

    In a scenario's turn graph, closed edges and the turns on and off them cost UNREACHABLE, so no search
    passes. A trip that begins or ends there still has to walk along them (see engine/walks.py), at no less
    than their old cost. So their old costs are kept here.
    """

    unchanged_edges: Array  # the streets' EDGEs with the flags that they had before any closure
    walkable: Array  # a PENALTY for each directed edge that may be walked, sorted
    turns: Array  # a PENALTY for each turn from or onto those edges, sorted

    def with_more(self, walkable: Array, turns: Array) -> "ClosedStreets":
        """Return these closures with further PENALTYs. An edge or a turn keeps the first that it got."""
        return ClosedStreets(
            self.unchanged_edges, _merged(self.walkable, walkable), _merged(self.turns, turns)
        )

    @classmethod
    def none(cls, streets: Streets) -> "ClosedStreets":
        return cls(streets.edges, np.empty(0, PENALTY), np.empty(0, PENALTY))

    def arrays(self, streets: Streets) -> dict[str, Array]:
        flags = self.unchanged_edges["flags"]
        changed = np.flatnonzero(flags != streets.edges["flags"])
        old_flags = records(_OLD_FLAGS, len(changed), at=changed, flags=flags[changed])
        return {"old_flags": old_flags, "walkable": self.walkable, "turns": self.turns}

    @classmethod
    def read(cls, file: Reader, streets: Streets, turns: TurnGraph) -> "ClosedStreets":
        old_flags = file.array("old_flags", _OLD_FLAGS, below={"at": len(streets.edges)})
        unchanged_edges = streets.edges.copy()
        unchanged_edges["flags"][old_flags["at"]] = old_flags["flags"]
        return cls(unchanged_edges, np.empty(0, PENALTY), np.empty(0, PENALTY)).with_more(
            file.array("walkable", PENALTY, below={"at": len(turns.directed_edges)}),
            file.array("turns", PENALTY, below={"at": len(turns.graph.arcs)}),
        )


def _merged(earlier: Array, later: Array) -> Array:
    both = np.concatenate((earlier, later))
    merged: Array = both[np.unique(both["at"], return_index=True)[1]]
    return merged


@dataclass(frozen=True, eq=False)
class Weighting:
    """A scenario's factors and penalties, which its turn graph's costs already include.

    A directed edge costs `(plain cost * factor + penalty_s * cost_per_s) / unit`. The factor also applies to
    the cost of the turn at its end, and to any delay by traffic. On a user's graph, this holds of weights.
    """

    factors: Array  # for each directed edge
    penalties_s: Array
    cost_per_s: float = 0.0
    unit: float = 1.0
    strictness: float = 1.0  # the factor on the penalties for entering restricted roads

    @classmethod
    def neutral(cls, directed_count: int) -> "Weighting":
        return cls(np.ones(directed_count), np.zeros(directed_count))

    @cached_property
    def scales(self) -> Array:
        return self.factors / self.unit

    @cached_property
    def extras(self) -> Array:
        return self.penalties_s * (self.cost_per_s / self.unit)

    def applied(self, plain_costs: Array, directed: Array | slice = slice(None)) -> Array:
        """Return what these directed edges cost, given what they would without this weighting."""
        costs: Array = plain_costs * self.scales[directed] + self.extras[directed]
        return costs

    def removed(self, costs: Array, directed: Array | slice = slice(None)) -> Array:
        """Undo `applied`."""
        plain_costs: Array = (costs - self.extras[directed]) / self.scales[directed]
        return plain_costs

    def arrays(self) -> dict[str, Array]:
        numbers = np.array([self.cost_per_s, self.unit, self.strictness])
        return {"factors": self.factors, "penalties_s": self.penalties_s, "numbers": numbers}

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "Weighting":
        factors = file.array("factors", "<f8", 2 * len(streets.edges))
        penalties_s = file.array("penalties_s", "<f8", len(factors))
        numbers = file.array("numbers", "<f8", 3)
        if file.needs_check:
            file.require(((factors > 0) & (factors < np.inf)).all(), "factors")
            file.require(((penalties_s >= 0) & (penalties_s < np.inf)).all(), "penalties_s")
            file.require(np.isfinite(numbers).all() and numbers[0] >= 0 and numbers[1:].min() > 0, "numbers")
        return cls(factors, penalties_s, *numbers.tolist())


# OSMnx merges a chain of ways into one edge, and lists all their ids and names. The streets hold only the
# first of each. A MERGED record has a further one, so that a scenario which names it finds the edge.
MERGED = np.dtype([("edge", "<i8"), ("value", "<i8")])


@dataclass(frozen=True, eq=False)
class UserGraph:
    """What is kept of a user's own NetworkX graph, beside the streets that were made from it."""

    # Streets.node_ids holds indices into this list, and negative numbers for the points between nodes.
    nodes: Sequence[Hashable]
    weights: Array  # the user's own weight of each directed edge
    cost_per_weight: float  # an edge's cost is its weight times this, rounded down
    merged_way_ids: Array  # MERGED records
    merged_name_keys: Array  # MERGED records, each with the `name_key` of a name

    @cached_property
    def index_of(self) -> dict[Hashable, int]:
        return {node: index for index, node in enumerate(self.nodes)}

    def arrays(self) -> dict[str, Array | Strings]:
        numbers: dict[str, Array | Strings] = {
            "weights": self.weights,
            "scale": np.array([self.cost_per_weight]),
            "merged.way_ids": self.merged_way_ids,
            "merged.name_keys": self.merged_name_keys,
        }
        if all(isinstance(node, Integral) and abs(int(node)) < 1 << 63 for node in self.nodes):
            return numbers | {"nodes": np.array(self.nodes, np.int64)}
        if all(isinstance(node, str) for node in self.nodes):
            return numbers | {"names": Strings.of(map(str, self.nodes))}
        raise InputError(
            "Only a graph whose nodes are all integers or all strings can be saved. "
            "Relabel it with networkx.convert_node_labels_to_integers."
        )

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "UserGraph":
        nodes = (file.strings("names") if file.has("names") else file.array("nodes", "<i8")).tolist()
        weights = file.array("weights", "<f8", 2 * len(streets.edges))
        scale = file.array("scale", "<f8", 1)
        if file.needs_check:
            file.require(np.asarray(streets.node_ids).max() < len(nodes), "nodes")
            file.require((weights >= 0).all() and 0 < scale[0] < np.inf, "weights")
        way_ids = name_keys = np.empty(0, MERGED)
        if file.has("merged"):
            way_ids = file.array("merged.way_ids", MERGED, below={"edge": len(streets.edges)})
            name_keys = file.array("merged.name_keys", MERGED, below={"edge": len(streets.edges)})
        return cls(nodes, weights, float(scale[0]), way_ids, name_keys)
