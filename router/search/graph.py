"""A directed graph as two arrays, and the seeds that searches on it start from.

A search has a *side*: FORWARD from the sources, or BACKWARD from the targets. Each vertex has a *slot* for
each side: 2 * vertex holds the arcs that leave it, and 2 * vertex + 1 those that enter it. A forward search
walks even slots and a backward search odd ones, so one piece of code serves both.

A *seed* is a vertex at which a search starts or ends, with the cost between it and the true end of the trip.

The functions that convert between slots and vertices take numbers or arrays, in Python or in kernels.
"""

from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.jit.kernels import inlined, signed, unsigned
from router.storage.store import Reader

FORWARD = 0
BACKWARD = 1
NONE = -1

# Costs stay below this, so the sum of two fits in 31 bits. A path that would cost more counts as no path, and
# an arc that costs this much is closed.
UNREACHABLE = (1 << 30) - 1

ARC = np.dtype([("to", "<u4"), ("cost", "<i4")])  # `to` is the neighbour's slot on the same side.
SEED = np.dtype([("vertex", "<u4"), ("cost", "<i4")])
# An arc's duration and length. These are reported to users, while only the cost is minimised.
MEASURE = np.dtype([("duration_ms", "<i4"), ("length_cm", "<i4")])
MEASURED_SEED = np.dtype([("vertex", "<u4"), ("cost", "<i4"), ("duration_ms", "<i4"), ("length_cm", "<i4")])


class Graph(NamedTuple):
    """An adjacency array that holds every arc twice: in its tail's FORWARD slot and its head's BACKWARD."""

    first: Array  # a slot's arcs are arcs[first[slot] : first[slot + 1]]
    arcs: Array

    @property
    def vertex_count(self) -> int:
        return len(self.first) // 2

    def slots(self) -> Array:
        """Return the slot that holds each arc."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))

    def arc_list(self) -> tuple[Array, Array, Array]:
        """Return the tail, head and cost of every arc."""
        slots = self.slots()
        leaving = side_of(slots) == FORWARD
        arcs = self.arcs[leaving]
        return vertex_of(slots[leaving]), vertex_of(arcs["to"]), arcs["cost"]

    def leaving(self, vertices: Array) -> tuple[Array, Array]:
        """Return the index of each arc that leaves these vertices, and its tail's position among them."""
        return self.arcs_of(slot_of(vertices.astype(np.int64), FORWARD))

    def arcs_of(self, slots: Array) -> tuple[Array, Array]:
        """Return the index of each arc in these slots, and the position of its slot among them."""
        counts = self.first[slots + 1] - self.first[slots]
        return ranges(self.first[slots], counts), np.repeat(np.arange(len(slots)), counts)

    def with_costs(self, costs: Array) -> "Graph":
        """Return this graph with another cost for each entry of `arcs`."""
        return Graph(
            self.first, records(ARC, len(costs), to=self.arcs["to"], cost=costs.clip(0, UNREACHABLE))
        )

    @classmethod
    def read(cls, file: Reader, vertex_count: int) -> "Graph":
        arcs = file.array("arcs", ARC, below={"to": 2 * vertex_count, "cost": UNREACHABLE + 1})
        first = file.offsets("first", "<u4", 2 * vertex_count, len(arcs))
        if file.needs_check:
            sides = np.repeat(np.tile(np.array([FORWARD, BACKWARD], np.uint8), vertex_count), np.diff(first))
            file.require((side_of(arcs["to"]) == sides).all(), "arcs")
        return cls(first, arcs)


def build_graph(vertex_count: int, tails: Array, heads: Array, costs: Array) -> tuple[Graph, Array]:
    """Return the graph of these arcs and, for each entry of its `arcs`, the position of the given arc."""
    slots = np.concatenate((slot_of(tails, FORWARD), slot_of(heads, BACKWARD)))
    order = np.argsort(slots, kind="stable")
    origin = order % max(len(tails), 1)
    to = np.concatenate((slot_of(heads, FORWARD), slot_of(tails, BACKWARD)))[order]
    first = offsets(np.bincount(slots, minlength=2 * vertex_count)).astype(np.uint32)
    return Graph(first, records(ARC, len(order), to=to, cost=costs[origin].clip(0, UNREACHABLE))), origin


@inlined
def vertex_of(slot: Any) -> Any:
    return signed(slot) >> 1


@inlined
def slot_of(vertex: Any, side: Any) -> Any:
    return 2 * vertex + side


@inlined
def side_of(slot: Any) -> Any:
    return slot & 1


@inlined
def opposite(side_or_slot: Any) -> Any:
    """Return the other side, or the same vertex's slot on the other side."""
    return side_or_slot ^ 1


@inlined
def arc_range(graph: Graph, slot: int) -> range:
    """Return the indices in graph.arcs of a slot's arcs."""
    return range(signed(graph.first[unsigned(slot)]), signed(graph.first[unsigned(slot + 1)]))


@inlined
def cheapest_arc(graph: Graph, slot: int, to: int) -> int:
    """Return the index of the cheapest arc between two slots, or NONE."""
    found = NONE
    for index in arc_range(graph, slot):
        if graph.arcs[index].to == to and (found == NONE or graph.arcs[index].cost < graph.arcs[found].cost):
            found = index
    return found
