"""The parts of an OSM file that routing and addresses need, as columns.

Large columns lie in temporary files (storage/scratch.py). Choose objects by their tags, which gives a mask,
and copy only a block of them at a time. Nodes, ways and relations are each in order of id.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, Numbering, Strings, offsets, ranges
from router.core.geometry import E7
from router.jit.kernels import kernel, unsigned
from router.storage.scratch import blocks

Tags: TypeAlias = dict[str, str]
Keys: TypeAlias = Collection[str] | Callable[[str], object]  # the keys themselves, or a test of a key

TAG = np.dtype([("key", "<u4"), ("value", "<u4")])
BLOCK_OBJECTS = 1 << 14


@dataclass(frozen=True, eq=False)
class TagTable:
    """The tags of many OSM objects. Each key and value is held once, and named by a number.

    Object i has the tags pairs[starts[i] : starts[i] + counts[i]].

    All the tables of one extract share `keys` and `texts`, so their numbers can be compared. Every method
    works in blocks, and needs little more memory than its result.
    """

    starts: Array
    counts: Array
    pairs: Array  # TAG records
    keys: list[str]
    texts: Strings  # the values. Number 0 is the empty text.

    @classmethod
    def of(cls, all_tags: Collection[Tags], texts: Numbering | None = None) -> "TagTable":
        """Return the table of these dicts. `texts` may hold further texts, which keep their numbers."""
        keys = Numbering()
        texts = texts or Numbering()
        pairs = [(keys[key], texts[value]) for tags in all_tags for key, value in tags.items()]
        counts = np.array([len(tags) for tags in all_tags], np.int32)
        return cls(offsets(counts)[:-1], counts, np.array(pairs, TAG), list(keys), Strings.of(texts))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> Tags:
        pairs = self.pairs[self.starts[index] : self.starts[index] + self.counts[index]]
        return {self.keys[key]: self.texts[value] for key, value in pairs.tolist()}

    def __iter__(self) -> Iterator[Tags]:
        return self.dicts(lambda _: True)

    def subset(self, chosen: Array | slice) -> "TagTable":
        """Return the table of the chosen objects. Their tags are not copied."""
        return replace(self, starts=self.starts[chosen], counts=self.counts[chosen])

    def has(self, *keys: str) -> Array:
        """Tell which objects have any of these keys."""
        return self.has_any(keys)

    def has_any(self, keys: Keys) -> Array:
        """Tell which objects have any of the chosen keys."""
        found = np.zeros(len(self), np.bool_)
        for block, owners, _ in self._matching(keys):
            found[block][owners] = True
        return found

    def column(self, key: str) -> Array:
        """Return each object's value for a key, as a number in `texts`: 0 where it has none."""
        values = np.zeros(len(self), np.uint32)
        for block, owners, pairs in self._matching([key]):
            values[block][owners] = pairs["value"]
        return values

    def is_in(self, key: str, values: Collection[str]) -> Array:
        """Tell which objects have one of these values for a key."""
        found = np.full(len(self), "" in values)
        for block, owners, pairs in self._matching([key]):
            texts = np.unique(pairs["value"])
            is_wanted = np.array([text in values for text in self.texts.take(texts)], np.bool_)
            found[block][owners] = positions_in(texts[is_wanted], pairs["value"]) >= 0
        return found

    def dicts(self, keys: Keys) -> Iterator[Tags]:
        """Yield a dict for each object, with only the chosen keys."""
        for block, owners, pairs in self._matching(keys):
            yield from self._as_dicts(pairs, _first(block, owners))

    def distinct(self, keys: Keys) -> tuple[list[Tags], Array]:
        """Return the distinct sets of tags over the chosen keys, and the position of each object's set."""
        sets, set_of = self.grouped(keys)
        return list(sets), set_of

    def grouped(self, keys: Keys) -> tuple["TagTable", Array]:
        """Do as `distinct`, but return the sets as a table, which suits keys with very many values."""
        numbers: dict[bytes, int] = {}
        set_of = np.empty(len(self), np.int32)
        for block, owners, pairs in self._matching(keys):
            data = pairs.tobytes()
            first = _first(block, owners) * TAG.itemsize
            has_tags = np.diff(first) > 0
            if not has_tags.all():
                set_of[block] = numbers.setdefault(b"", len(numbers))
            spans = pairwise([*first[:-1][has_tags].tolist(), len(data)])
            set_of[block][has_tags] = [numbers.setdefault(data[a:b], len(numbers)) for a, b in spans]
        counts = np.fromiter(map(len, numbers), np.int32, len(numbers)) // TAG.itemsize
        pairs = np.frombuffer(bytearray().join(numbers), TAG)  # writable, or a kernel would compile again
        return replace(self, starts=offsets(counts)[:-1], counts=counts, pairs=pairs), set_of

    def _matching(self, keys: Keys) -> Iterator[tuple[slice, Array, Array]]:
        """For each block of objects, yield its slice, each chosen tag's object within it, and those tags."""
        chooses = keys if callable(keys) else set(keys).__contains__
        is_chosen = np.fromiter(map(chooses, self.keys), np.bool_, len(self.keys))
        for block in blocks(len(self), BLOCK_OBJECTS):
            starts = self.starts[block].astype(np.int64)
            counts = self.counts[block].astype(np.int64)
            owners = np.empty(counts.sum(), np.int64)
            pairs = np.empty(len(owners), TAG)
            found = _choose_tags(is_chosen, self.pairs, starts, counts, owners, pairs)
            yield block, owners[:found], pairs[:found]

    def _as_dicts(self, pairs: Array, first: Array) -> Iterable[Tags]:
        used, which = np.unique(pairs["value"], return_inverse=True)
        texts = self.texts.take(used)
        keys = [self.keys[key] for key in pairs["key"].tolist()]
        values = [texts[text] for text in which.tolist()]
        return (dict(zip(keys[a:b], values[a:b], strict=True)) for a, b in pairwise(first.tolist()))


@kernel
def _choose_tags(
    is_chosen: Array, pairs: Array, starts: Array, counts: Array, owners: Array, chosen: Array
) -> int:
    """Write the tags whose keys are chosen, with the object that each belongs to, and return their number."""
    found = 0
    for owner in range(len(starts)):
        for index in range(starts[owner], starts[owner] + counts[owner]):
            # Each tag is written, and counted only if it is chosen. A branch would often be mispredicted.
            owners[unsigned(found)] = owner
            chosen[unsigned(found)] = pairs[unsigned(index)]
            found += is_chosen[pairs[unsigned(index)].key]
    return found


def _first(block: slice, owners: Array) -> Array:
    """Return where each object's tags begin, given each tag's object within the block."""
    return offsets(np.bincount(owners, minlength=block.stop - block.start))


MISSING = np.iinfo(np.int32).max  # the coordinate of a node that the file does not hold
KINDS = "nwr"  # node, way and relation, in the order in which PBF numbers them
MEMBER = np.dtype([("id", "<i8"), ("role", "<u4"), ("kind", "u1")])  # the role is a number in the texts


class Node(NamedTuple):
    id: int
    lat: float
    lon: float
    tags: Tags


class Member(NamedTuple):
    kind: str  # one of KINDS
    id: int
    role: str


class Relation(NamedTuple):
    id: int
    members: list[Member]
    tags: Tags


def positions_in(sorted_ids: Array, ids: Array) -> Array:
    """Return the position of each id among the sorted ones, or -1 where it is not there."""
    if not len(sorted_ids):
        return np.full(len(ids), -1)
    positions = np.zeros(len(ids), np.int64)
    # Arrays of one type need only one compiled kernel.
    sorted_ids, ids = (np.require(each, np.int64, ["CONTIGUOUS", "WRITEABLE"]) for each in (sorted_ids, ids))
    _bisect_each(sorted_ids, ids, positions)
    return positions


@kernel
def _bisect_each(sorted_ids: Array, ids: Array, positions: Array) -> None:
    """Fill in zeroed `positions`. All the searches take each step together, so none waits for its last."""
    size = len(sorted_ids)  # Each id's first row, if it has one, is among so many from its position on.
    while size > 1:
        half = size // 2
        for index in range(len(ids)):
            positions[index] += half * (sorted_ids[unsigned(positions[index] + half - 1)] < ids[index])
        size -= half
    for index in range(len(ids)):
        if sorted_ids[positions[index]] != ids[index]:
            positions[index] = -1


@dataclass(frozen=True, eq=False)
class Nodes:
    """Nodes with tags that matter. Iterating gives a Node for each."""

    ids: Array
    tags: TagTable
    points_e7: Array  # (lat, lon) rows

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Node]:
        for block in blocks(len(self), BLOCK_OBJECTS):
            lat, lon = (self.points_e7[block] / E7).T.tolist()
            yield from map(Node, self.ids[block].tolist(), lat, lon, self.tags.subset(block))

    def subset(self, chosen: Array) -> "Nodes":
        """Return the nodes at these positions, or under this mask."""
        return Nodes(self.ids[chosen], self.tags.subset(chosen), self.points_e7[chosen])


@dataclass(frozen=True, eq=False)
class Ways:
    """Way i passes node_ids[first[i] : first[i + 1]]. Every way has at least one node."""

    ids: Array
    tags: TagTable
    first: Array
    node_ids: Array
    points_e7: Array  # (lat, lon) for each entry of node_ids, or MISSING

    def __len__(self) -> int:
        return len(self.ids)

    def count_in_each(self, flags: Array) -> Array:
        """Return how many flags each way has set, given one for each entry of node_ids."""
        return np.diff(offsets(flags)[self.first])

    def subset(self, chosen: Array) -> "Ways":
        """Return the ways at these positions, or under this mask. Their nodes are copied into memory."""
        starts = self.first[:-1][chosen]
        counts = self.first[1:][chosen] - starts
        entries = ranges(starts, counts)
        return Ways(
            ids=self.ids[chosen],
            tags=self.tags.subset(chosen),
            first=offsets(counts),
            node_ids=self.node_ids[entries],
            points_e7=self.points_e7.take(entries, axis=0),
        )

    def in_blocks(self, chosen: Array) -> Iterator["Ways"]:
        """Yield `subset(chosen)` in pieces of a few megabytes. There is at least one, perhaps empty."""
        positions = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        for block in blocks(len(positions), BLOCK_OBJECTS):
            yield self.subset(positions[block])


@dataclass(frozen=True, eq=False)
class Relations:
    """Relation i has members[first[i] : first[i + 1]]. Iterating gives a Relation for each."""

    ids: Array
    tags: TagTable
    first: Array
    members: Array  # MEMBER records

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Relation]:
        role_of = cache(self.tags.texts.__getitem__)
        for index, tags in enumerate(self.tags):
            rows = self.members[self.first[index] : self.first[index + 1]].tolist()
            members = [Member(KINDS[kind], member_id, role_of(role)) for member_id, role, kind in rows]
            yield Relation(int(self.ids[index]), members, tags)

    def subset(self, chosen: Array) -> "Relations":
        """Return the relations at these positions, or under this mask."""
        starts = self.first[:-1][chosen]
        counts = self.first[1:][chosen] - starts
        members = self.members[ranges(starts, counts)]
        return Relations(self.ids[chosen], self.tags.subset(chosen), offsets(counts), members)

    def are_restrictions(self) -> Array:
        """Tell which are turn restrictions, for any kind of traveller."""
        sets, set_of = self.tags.distinct(["type"])
        return np.array([tags.get("type", "").startswith("restriction") for tags in sets], np.bool_)[set_of]

    def way_ids(self) -> Array:
        """Return the ids of all the ways that are members, sorted."""
        return np.unique(self.members["id"][self.members["kind"] == KINDS.index("w")])


@dataclass(frozen=True, eq=False)
class Extract:
    """The nodes, ways and relations that were read from OSM data."""

    name: str
    nodes: Nodes
    ways: Ways
    relations: Relations

    @classmethod
    def of_ways(cls, name: str, ways: Ways) -> "Extract":
        """Return an extract with no tagged nodes and no relations."""
        ids = ways.ids[:0]
        tags = ways.tags.subset(slice(0))
        relations = Relations(ids, tags, offsets([]), np.empty(0, MEMBER))
        return cls(name, Nodes(ids, tags, ways.points_e7[:0]), ways, relations)
