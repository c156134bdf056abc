"""The parts of an OSM file that routing and addresses need, as plain data."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, offsets, ranges

Tags: TypeAlias = dict[str, str]

MISSING = np.iinfo(np.int32).max  # the coordinate of a node that the file does not hold


class Node(NamedTuple):
    id: int
    lat: float
    lon: float
    tags: Tags


class Member(NamedTuple):
    kind: str  # "n", "w" or "r"
    id: int
    role: str


class Relation(NamedTuple):
    id: int
    members: list[Member]
    tags: Tags


@dataclass(frozen=True, eq=False)
class Ways:
    """Way i passes node_ids[first[i] : first[i + 1]]. Ways with equal tags may share one dict."""

    ids: Array
    tags: list[Tags]
    first: Array
    node_ids: Array
    points_e7: Array  # (lat, lon) for each entry of node_ids

    def __len__(self) -> int:
        return len(self.ids)

    def count_in_each(self, flags: Array) -> Array:
        """Return how many flags each way has set, given one for each entry of node_ids."""
        return np.diff(np.append(0, np.cumsum(flags))[self.first])

    def subset(self, chosen: Array) -> "Ways":
        counts = np.diff(self.first)[chosen]
        entries = ranges(self.first[chosen], counts)
        tags = [self.tags[way] for way in chosen.tolist()]
        return Ways(self.ids[chosen], tags, offsets(counts), self.node_ids[entries], self.points_e7[entries])


@dataclass(frozen=True, eq=False)
class Extract:
    name: str
    nodes: list[Node]  # only those with tags that matter
    ways: Ways  # in order of id
    relations: list[Relation]
