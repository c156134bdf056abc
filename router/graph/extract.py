"""The parts of an OSM file that routing and addresses need, as columns.

Large columns lie in temporary files (see core/spill.py). Choose objects by their tags, which gives a mask,
and copy only a block of them at a time. Nodes, ways and relations are each in order of id.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.geometry import E7
from router.core.spill import blocks
from router.graph.tags import BLOCK_OBJECTS, Tags, TagTable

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
    positions = sorted_ids.searchsorted(ids).clip(max=len(sorted_ids) - 1)
    return np.where(sorted_ids[positions] == ids, positions, -1)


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
    """Way i passes node_ids[first[i] : first[i + 1]], which are at least one."""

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
        """Yield `subset(chosen)` in pieces that each take a few megabytes. There is always one."""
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
    name: str
    nodes: Nodes
    ways: Ways
    relations: Relations

    @classmethod
    def of_ways(cls, name: str, ways: Ways) -> "Extract":
        """Return an extract with no tagged nodes and no relations."""
        ids, tags = ways.ids[:0], ways.tags.subset(slice(0))
        relations = Relations(ids, tags, offsets([]), np.empty(0, MEMBER))
        return cls(name, Nodes(ids, tags, ways.points_e7[:0]), ways, relations)
