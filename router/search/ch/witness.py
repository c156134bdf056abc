"""The graph as it stands during contraction, and finding the shortcuts that removing a vertex needs."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.kernel import helper, inlined, pasted, signed, unsigned
from router.search import heap
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE

# An arc is a link in a slot at each of its ends. `arc` is its number, and `hops` the original arcs in it.
LINK = np.dtype([("to", "<u4"), ("cost", "<i4"), ("arc", "<i4"), ("hops", "<i4")])
LIST = np.dtype([("first", "<u4"), ("count", "<i2"), ("capacity", "<i2")])
MAX_DEGREE = (1 << 14) - 1

# Giving up on a witness only adds a shortcut that is not needed. A lower limit prepares sooner, and a
# higher one makes a smaller, quicker hierarchy.
MAX_SETTLED = 150


class Remaining(NamedTuple):
    lists: Array  # where each slot's links lie; those of a contracted vertex are left as they were
    links: Array


class Witnesses(NamedTuple):
    costs: Array  # for each vertex; UNREACHABLE between searches
    touched: Array
    queue: Array
    last_arc_costs: Array  # for each link that leaves the vertex, the cheapest other way into its head
    needed: Array  # rows of two links, one into the vertex and one out, that need a shortcut


@inlined
def link_range(graph: Remaining, slot: int) -> range:
    held = graph.lists[unsigned(slot)]
    return range(signed(held.first), signed(held.first) + (held.count & MAX_DEGREE))  # plainly not negative


@inlined
def find_link(graph: Remaining, slot: int, to: int) -> int:
    for index in link_range(graph, slot):
        if graph.links[index].to == to:
            return index
    return NONE


@inlined
def remove_link(graph: Remaining, slot: int, index: int) -> None:
    held = graph.lists[slot]
    held.count -= 1
    graph.links[index] = graph.links[held.first + held.count]


@inlined
def _reach(graph: Remaining, work: Witnesses, slot: int, into: Record) -> int:
    """Return how far a search must go to settle the doubt about every head that has no witness yet.

    A witness ends in some other arc into the head. Counting that arc keeps a penalty on it from sending
    the search across the whole map, and a head with no other way in needs no search at all.
    """
    reach, first = -1, graph.lists[slot].first
    for index in link_range(graph, slot):
        through = into.cost + graph.links[index].cost
        if work.costs[graph.links[index].to >> 1] > through:
            reach = max(reach, through - work.last_arc_costs[index - first])
    return reach


@pasted
def _search(graph: Remaining, work: Witnesses, slot: int, into: Record) -> int:
    """Label vertices by paths from the link's tail that avoid this slot; return how many were touched."""
    start, costs = signed(into.to) >> 1, work.costs
    costs[start], work.touched[0], touched = 0, start, 1
    costs[slot >> 1] = 0  # nothing can improve on this, so no path enters it
    size = heap.push(work.queue, 0, heap.entry(0, start))
    reach, settled = _reach(graph, work, slot, into), 0
    while size > 0 and settled < MAX_SETTLED:
        cost_so_far, vertex = heap.key_of(work.queue[0]), heap.item_of(work.queue[0])
        if settled & 3 == 1:
            reach = _reach(graph, work, slot, into)
        if cost_so_far > reach:
            break
        size = heap.pop(work.queue, size)
        if cost_so_far > costs[vertex]:
            continue
        settled += 1
        for index in link_range(graph, 2 * vertex + FORWARD):
            cost, head = cost_so_far + graph.links[index].cost, signed(graph.links[index].to) >> 1
            if cost < costs[head]:
                work.touched[touched] = head
                touched += costs[head] == UNREACHABLE
                costs[head] = cost
                if cost <= reach and size + heap.SPARE < len(work.queue):
                    size = heap.push(work.queue, size, heap.entry(cost, head))
    costs[slot >> 1] = UNREACHABLE
    return touched


@inlined
def _drop_beaten_arcs(graph: Remaining, costs: Array, tail: int) -> None:
    """Remove the tail's arcs to which the search found a cheaper path: no best path uses them."""
    slot = 2 * tail + FORWARD
    first = signed(graph.lists[slot].first)
    for index in range(first + graph.lists[slot].count - 1, first - 1, -1):
        to = signed(graph.links[index].to)
        if costs[to >> 1] < graph.links[index].cost:
            remove_link(graph, slot, index)
            remove_link(graph, to ^ 1, find_link(graph, to ^ 1, slot ^ 1))


@helper
def find_shortcuts(graph: Remaining, work: Witnesses, vertex: int) -> int:
    """Fill work.needed with the paths through the vertex that nothing else matches; return their number."""
    leaving, count = 2 * vertex + FORWARD, 0
    for index in link_range(graph, leaving):
        cheapest = 2 * UNREACHABLE + 1
        for other in link_range(graph, graph.links[index].to ^ 1):
            if graph.links[other].to != leaving ^ 1:
                cheapest = min(cheapest, graph.links[other].cost)
        work.last_arc_costs[index - graph.lists[leaving].first] = cheapest
    for entering in link_range(graph, 2 * vertex + BACKWARD):
        into = graph.links[entering]
        touched = _search(graph, work, leaving, into)
        for index in link_range(graph, leaving):
            if into.cost + graph.links[index].cost < work.costs[graph.links[index].to >> 1]:
                work.needed[count, 0], work.needed[count, 1] = entering, index
                count += 1
        _drop_beaten_arcs(graph, work.costs, signed(into.to) >> 1)
        for index in range(touched):
            work.costs[work.touched[index]] = UNREACHABLE
    return count
