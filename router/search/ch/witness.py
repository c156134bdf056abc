"""Witness searches, which find the shortcuts that removing a vertex needs.

A path u -> v -> w needs a shortcut unless some path from u to w that avoids v, a witness, costs no more.
One small Dijkstra search from each u looks for the witnesses to every w.
"""

from typing import NamedTuple

from router.core.arrays import Array, Record
from router.core.kernel import helper, inlined, pasted, signed
from router.search import heap
from router.search.ch.remaining import Remaining, find_link, link_range, remove_link
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE, opposite, slot_of, vertex_of


class Witnesses(NamedTuple):
    """The scratch arrays of witness searches."""

    costs: Array  # for each vertex; UNREACHABLE between searches
    touched: Array
    queue: Array
    last_arc_costs: Array  # for each link that leaves the vertex, the cheapest other way into its head
    needed: Array  # rows of two links, one into the vertex and one out, that need a shortcut


@inlined
def _search_radius(graph: Remaining, work: Witnesses, slot: int, into: Record) -> int:
    """Return the greatest cost at which a settled vertex could still give a head its first witness.

    A witness ends in some other arc into the head. Counting that arc keeps a penalty on it from sending
    the search across the whole map, and a head with no other way in needs no search at all.
    """
    radius = -1
    first = graph.lists[slot].first
    for index in link_range(graph, slot):
        through = into.cost + graph.links[index].cost
        if work.costs[vertex_of(graph.links[index].to)] > through:
            radius = max(radius, through - work.last_arc_costs[index - first])
    return radius


@pasted
def _search(graph: Remaining, work: Witnesses, slot: int, into: Record, max_settled: int) -> int:
    """Label vertices by paths from the link's tail that avoid this slot; return how many were touched.

    The search stops when the queue is empty, when `max_settled` vertices are settled, or past its radius.
    """
    costs = work.costs
    start = vertex_of(into.to)
    costs[start] = 0
    work.touched[0] = start
    touched = 1
    costs[vertex_of(slot)] = 0  # Nothing can improve on this, so no path enters the vertex.
    size = heap.push(work.queue, 0, heap.entry(0, start))
    radius = _search_radius(graph, work, slot, into)
    settled = 0
    while size > 0 and settled < max_settled:
        cost_so_far, vertex = heap.key_of(work.queue[0]), heap.item_of(work.queue[0])
        if settled & 3 == 1:  # The radius shrinks as witnesses are found, but is costly to work out.
            radius = _search_radius(graph, work, slot, into)
        if cost_so_far > radius:
            break
        size = heap.pop(work.queue, size)
        if cost_so_far > costs[vertex]:
            continue
        settled += 1
        for index in link_range(graph, slot_of(vertex, FORWARD)):
            cost = cost_so_far + graph.links[index].cost
            head = vertex_of(graph.links[index].to)
            if cost < costs[head]:
                work.touched[touched] = head
                touched += costs[head] == UNREACHABLE
                costs[head] = cost
                if cost <= radius and size + heap.SPARE < len(work.queue):
                    size = heap.push(work.queue, size, heap.entry(cost, head))
    costs[vertex_of(slot)] = UNREACHABLE
    return touched


@inlined
def _drop_beaten_arcs(graph: Remaining, costs: Array, tail: int) -> None:
    """Remove the tail's arcs to which the search found a cheaper path: no best path uses them."""
    slot = slot_of(tail, FORWARD)
    first = signed(graph.lists[slot].first)
    for index in range(first + graph.lists[slot].count - 1, first - 1, -1):
        to = signed(graph.links[index].to)
        if costs[vertex_of(to)] < graph.links[index].cost:
            remove_link(graph, slot, index)
            remove_link(graph, opposite(to), find_link(graph, opposite(to), opposite(slot)))


@helper
def find_shortcuts(graph: Remaining, work: Witnesses, vertex: int, max_settled: int) -> int:
    """Fill work.needed with the paths through the vertex that nothing else matches; return their number."""
    leaving = slot_of(vertex, FORWARD)
    count = 0
    for index in link_range(graph, leaving):
        cheapest = 2 * UNREACHABLE + 1
        for other in link_range(graph, opposite(graph.links[index].to)):
            if graph.links[other].to != opposite(leaving):
                cheapest = min(cheapest, graph.links[other].cost)
        work.last_arc_costs[index - graph.lists[leaving].first] = cheapest
    for entering in link_range(graph, slot_of(vertex, BACKWARD)):
        into = graph.links[entering]
        touched = _search(graph, work, leaving, into, max_settled)
        for index in link_range(graph, leaving):
            if into.cost + graph.links[index].cost < work.costs[vertex_of(graph.links[index].to)]:
                work.needed[count, 0], work.needed[count, 1] = entering, index
                count += 1
        _drop_beaten_arcs(graph, work.costs, vertex_of(into.to))
        for index in range(touched):
            work.costs[work.touched[index]] = UNREACHABLE
    return count
