"""Turning the links that vertices had when they were contracted into the arrays of a hierarchy."""

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.kernel import inlined, kernel, signed
from router.search.ch.query import HALVES, NO_HALF
from router.search.ch.remaining import MAX_LINKS, TOO_DENSE, renumbered
from router.search.graph import (
    ARC,
    BACKWARD,
    FORWARD,
    MEASURE,
    NONE,
    UNREACHABLE,
    Graph,
    arc_range,
    cheapest_arc,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)

SLOTS_PER_CALL = 1 << 18  # keeps each kernel call well under a second


def upward_graph(batches: list[Array], ranks: Array) -> tuple[Graph, Array]:
    """Return the graph between ranks, and each arc's middle vertex. This empties the list as it goes.

    A batch is of LOOSE_LINKs, and the links of one slot lie side by side in one batch.
    """
    if (arc_count := sum(map(len, batches))) > MAX_LINKS:
        raise InputError(TOO_DENSE)
    first = np.zeros(2 * len(ranks) + 1, np.uint32)
    for batch in batches:
        _count_arcs(renumbered(batch, ranks), first[1:])
    upward = Graph(np.cumsum(first, out=first), np.empty(arc_count, ARC))
    middles = np.empty(arc_count, np.int32)
    while batches:
        _place_arcs(batches.pop(), upward, middles)
    return upward, middles


def measures_and_halves(
    graph: Graph, measures: Array, upward: Graph, middles: Array, ranks: Array, vertices: Array
) -> tuple[Array, Array]:
    """Return the MEASURE and the HALVES of each upward arc."""
    sums, halves = np.empty(len(middles), MEASURE), np.empty(len(middles), HALVES)
    for start in range(0, 2 * len(ranks), SLOTS_PER_CALL):
        end = min(start + SLOTS_PER_CALL, 2 * len(ranks))
        _describe_arcs(graph, measures, upward, middles, ranks, vertices, start, end, sums, halves)
    return sums, halves


@kernel
def _count_arcs(batch: Array, counts: Array) -> None:
    for link in batch:
        counts[link.slot] += 1


@kernel
def _place_arcs(batch: Array, upward: Graph, middles: Array) -> None:
    slot = index = NONE
    for link in batch:
        index = index + 1 if link.slot == slot else signed(upward.first[link.slot])
        slot = link.slot
        upward.arcs[index].to = link.to
        upward.arcs[index].cost = link.cost
        middles[index] = link.middle


@inlined
def _half(middles: Array, index: int, head: int) -> int:
    return ~signed(head) if middles[index] == NONE else index


@kernel
def _describe_arcs(
    graph: Graph,
    measures: Array,
    upward: Graph,
    middles: Array,
    ranks: Array,
    vertices: Array,
    start: int,
    end: int,
    sums: Array,
    halves: Array,
) -> None:
    """Fill in the arcs of these slots. A shortcut's halves lie at a lower rank, so they are done already."""
    for slot in range(start, end):
        for index in arc_range(upward, slot):
            tail, head = vertex_of(slot), vertex_of(upward.arcs[index].to)
            if side_of(slot) == BACKWARD:
                tail, head = head, tail
            if middles[index] == NONE:
                arc = cheapest_arc(graph, slot_of(vertices[tail], FORWARD), slot_of(vertices[head], FORWARD))
                duration_ms = signed(measures[arc].duration_ms)
                length_cm = signed(measures[arc].length_cm)
                halves[index].first = _half(middles, index, vertices[head])
                halves[index].second = NO_HALF
            else:
                leaving = slot_of(ranks[middles[index]], FORWARD)
                into = cheapest_arc(upward, opposite(leaving), slot_of(tail, BACKWARD))
                out = cheapest_arc(upward, leaving, slot_of(head, FORWARD))
                duration_ms = sums[into].duration_ms + sums[out].duration_ms
                length_cm = sums[into].length_cm + sums[out].length_cm
                halves[index].first = _half(middles, into, middles[index])
                halves[index].second = _half(middles, out, vertices[head])
            sums[index].duration_ms = min(duration_ms, UNREACHABLE)
            sums[index].length_cm = min(length_cm, UNREACHABLE)
