"""The graph that remains during contraction. Each slot has a list of *links*, which can shrink and grow."""

from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, ranges, records
from router.core.errors import InputError
from router.jit.kernels import inlined, kernel, signed, unsigned
from router.search.graph import BACKWARD, FORWARD, NONE, opposite, side_of, slot_of, vertex_of

# Each arc is stored as two links, one at each of its ends. `middle` is the vertex that a shortcut skips, or
# NONE for an original arc. `hops` counts the original arcs that it stands for.
LINK = np.dtype([("to", "<u4"), ("cost", "<i4"), ("middle", "<i4"), ("hops", "<i4")])
# A link outside the graph, as in a batch that is to be added. `slot` says whose list it belongs in.
LOOSE_LINK = np.dtype([("slot", "<u4"), *LINK.descr])
LIST = np.dtype([("first", "<u4"), ("count", "<i2"), ("capacity", "<i2")])
MAX_DEGREE = (1 << 14) - 1
MAX_LINKS = (1 << 31) - 1
TOO_DENSE = "This graph is too densely connected for a hierarchy. Use the ALT algorithms."


class Remaining(NamedTuple):
    lists: Array  # where each slot's links lie; those of a contracted vertex are left as they were
    links: Array

    @classmethod
    def of(cls, vertex_count: int, batches: list[Array], spare: int = 0) -> "Remaining":
        """Return the graph of these batches of forward LOOSE_LINKs, with `spare` places in each list."""
        link_count = 2 * (sum(map(len, batches)) + spare * vertex_count)
        graph = cls(np.zeros(2 * vertex_count, LIST), np.empty(link_count, LINK))
        if link_count > MAX_LINKS or not all(_count_links(graph.lists, batch) for batch in batches):
            raise InputError(TOO_DENSE)
        graph.lists["capacity"] += spare
        graph.lists["first"][1:] = np.cumsum(graph.lists["capacity"][:-1], dtype=np.uint32)
        for batch in batches:
            _append_links(graph, batch)
        return graph

    def loose_links(self, slots: Array) -> Array:
        """Return a LOOSE_LINK for each link of these slots."""
        lists = self.lists.take(slots)
        links = self.links.take(ranges(lists["first"], lists["count"]))
        columns = {name: links[name] for name in ("to", "cost", "middle", "hops")}
        return records(LOOSE_LINK, len(links), slot=slots.repeat(lists["count"]), **columns)


def renumbered(links: Array, numbers: Array) -> Array:
    """Replace the vertex v at each end of these LOOSE_LINKs by numbers[v], in place, and return the links."""
    _renumber(links, numbers)
    return links


@kernel
def _renumber(links: Array, numbers: Array) -> None:
    for link in links:
        side = side_of(link.slot)
        link.slot = slot_of(numbers[vertex_of(link.slot)], side)
        link.to = slot_of(numbers[vertex_of(link.to)], side)


@kernel
def _count_links(lists: Array, batch: Array) -> bool:
    """Add these arcs to the capacities at their ends, and tell whether all stay within MAX_DEGREE."""
    for link in batch:
        for slot in (signed(link.slot), opposite(signed(link.to))):
            if lists[slot].capacity == MAX_DEGREE:
                return False
            lists[slot].capacity += 1
    return True


@kernel
def _append_links(graph: Remaining, batch: Array) -> None:
    for loose in batch:
        tail = signed(loose.slot)
        head = signed(loose.to)
        for slot, to in ((tail, head), (opposite(head), opposite(tail))):
            held = graph.lists[slot]
            link = graph.links[held.first + held.count]
            link.to = to
            link.cost = loose.cost
            link.middle = loose.middle
            link.hops = loose.hops
            held.count += 1


@inlined
def both_slots(vertex: Any) -> tuple[Any, Any]:
    return slot_of(vertex, FORWARD), slot_of(vertex, BACKWARD)


@inlined
def link_range(graph: Remaining, slot: int) -> range:
    held = graph.lists[unsigned(slot)]
    # The mask changes nothing, but tells the compiler that the count is not negative.
    count = held.count & MAX_DEGREE
    return range(signed(held.first), signed(held.first) + count)


@inlined
def find_link(graph: Remaining, slot: int, to: int) -> int:
    for index in link_range(graph, slot):
        if graph.links[index].to == to:
            return index
    return NONE


@inlined
def remove_link(graph: Remaining, slot: int, index: int) -> None:
    """Remove a link by moving the slot's last link into its place."""
    held = graph.lists[slot]
    held.count -= 1
    graph.links[index] = graph.links[held.first + held.count]
