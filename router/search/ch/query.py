"""A contraction hierarchy, and the search on it.

Every best path has an equally cheap one in the hierarchy that only climbs and then only descends. So both
sides of a search need only go up, and each sees few vertices. See Geisberger, Sanders, Schultes and Delling,
"Contraction Hierarchies: Faster and Simpler Hierarchical Routing in Road Networks", 2008.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.kernel import helper, inlined, kernel, pasted, prefetch, signed, unsigned
from router.core.store import Reader
from router.search import heap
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
    slot_of,
    vertex_of,
)
from router.search.workspace import Workspace, reset, touch, trace_path

# A half is a shortcut, by its index, or else an original arc, as ~head. An original arc is its own first.
HALVES = np.dtype([("first", "<i4"), ("second", "<i4")])
NO_HALF = np.iinfo(np.int32).min


class Hierarchy(NamedTuple):
    upward: Graph  # between ranks; each slot holds only its arcs to or from a higher rank
    measures: Array  # for each arc; UNREACHABLE stands for that much or more
    halves: Array  # for each arc
    ranks: Array  # of each vertex
    vertices: Array  # of each rank

    def arrays(self) -> dict[str, Array]:
        return {
            **self.upward._asdict(),
            "measures": self.measures,
            "halves": self.halves,
            "ranks": self.ranks,
        }

    @classmethod
    def read(cls, file: Reader, vertex_count: int) -> "Hierarchy":
        upward = Graph.read(file, vertex_count)
        limits = dict.fromkeys(("duration_ms", "length_cm"), UNREACHABLE + 1)
        measures = file.array("measures", MEASURE, len(upward.arcs), below=limits)
        halves = file.array("halves", HALVES, len(upward.arcs))
        ranks = file.array("ranks", "<u4", vertex_count, below=vertex_count)
        vertices = np.zeros(vertex_count, np.uint32)
        vertices[ranks] = np.arange(vertex_count)
        file.require(np.array_equal(ranks[vertices], np.arange(vertex_count)), "ranks")
        hierarchy = cls(upward, measures, halves, ranks, vertices)
        file.require(_is_sound(hierarchy), "halves")
        return hierarchy


class Found(NamedTuple):
    """What a search of the hierarchy found. The path itself is left in the workspace."""

    cost: int  # the cost to beat, if no path beats it
    vertex_count: int  # 0 for no path; NONE for one that is too long to hold or to measure here
    settled: int
    duration_ms: int
    length_cm: int


@inlined
def _relax(work: Workspace, side: int, size: int, slot: int, cost: int, parent: int) -> int:
    """Queue the slot if this cost is its best yet, and return the queue's size."""
    label = work.labels[slot]
    if cost >= label.cost:
        return size
    if label.cost == UNREACHABLE:
        touch(work, slot)
    label.cost, label.parent = cost, parent
    return heap.push(work.queues[side], size, heap.entry(cost, slot))


@inlined
def _is_stalled(upward: Graph, work: Workspace, slot: int, cost: int) -> bool:
    """Stall on demand: if coming down from a higher vertex is cheaper, no best path climbs through here."""
    cheapest = cost
    for index in arc_range(upward, opposite(slot)):
        arc = upward.arcs[index]
        cheapest = min(cheapest, work.labels[opposite(signed(arc.to))].cost + arc.cost)
    return cheapest < cost


@inlined
def _push_seeds(hierarchy: Hierarchy, work: Workspace, side: int, seeds: Array) -> int:
    size = 0
    for seed in seeds:
        size = _relax(work, side, size, slot_of(hierarchy.ranks[seed.vertex], side), signed(seed.cost), NONE)
    return size


@pasted
def _meet(
    hierarchy: Hierarchy, work: Workspace, sources: Array, targets: Array, best: int
) -> tuple[int, int, int]:
    """Return the least cost below `best`, the rank at the top of its path, and the number settled."""
    reset(work)
    upward, labels = hierarchy.upward, work.labels
    meeting = NONE
    settled = 0
    side = FORWARD
    size = _push_seeds(hierarchy, work, side, sources)
    other_size = _push_seeds(hierarchy, work, opposite(side), targets)
    while size > 0 or other_size > 0:
        if other_size > 0 and (size == 0 or work.queues[opposite(side), 0] < work.queues[side, 0]):
            side = opposite(side)
            size, other_size = other_size, size
        cost, slot = heap.key_of(work.queues[side, 0]), heap.item_of(work.queues[side, 0])
        if cost >= best:  # the sides may meet anywhere, so each must go as far as the whole path costs
            break
        size = heap.pop(work.queues[side], size)
        if cost > labels[slot].cost:
            continue
        labels[slot].settled = 1
        settled += 1
        through = cost + labels[opposite(slot)].cost
        if through < best:
            best, meeting = through, vertex_of(slot)
        if not _is_stalled(upward, work, slot, cost):
            for index in arc_range(upward, slot):
                arc = upward.arcs[index]
                prefetch(upward.arcs, upward.first[arc.to])
                if cost + arc.cost < best:
                    size = _relax(work, side, size, signed(arc.to), cost + arc.cost, slot)
    return best, meeting, settled


@inlined
def _arc_between(upward: Graph, tail: int, head: int) -> int:
    """Return the arc from one rank to another, which the lower of them holds, or NONE."""
    side = FORWARD if tail < head else BACKWARD
    return cheapest_arc(upward, slot_of(min(tail, head), side), slot_of(max(tail, head), side))


@inlined
def _unpack(hierarchy: Hierarchy, arc: int, path: Array, length: int, end: int) -> int:
    """Append the heads of the original arcs in this one, and return the path's length, or NONE if full.

    The halves still to do wait on a stack that grows down from path[end].
    """
    half, top = arc, end
    while length + 1 < top:
        if half >= 0:
            halves = hierarchy.halves[unsigned(half)]
            half = signed(halves.first)
            if halves.second != NO_HALF:
                top -= 1
                path[unsigned(top)] = halves.second
                prefetch(hierarchy.halves, max(halves.second, 0))
        else:
            path[unsigned(length)] = ~half
            length += 1
            if top == end:
                return length
            half, top = signed(np.int32(path[unsigned(top)])), top + 1
    return NONE


@helper
def search_hierarchy(
    hierarchy: Hierarchy, work: Workspace, sources: Array, targets: Array, best: int
) -> Found:
    """Find the cheapest path from any source seed to any target seed, if it costs less than `best`."""
    best, meeting, settled = _meet(hierarchy, work, sources, targets, best)
    length = duration_ms = length_cm = 0
    if meeting != NONE:
        steps = work.queues[FORWARD]  # free again: first the path's ranks, then the arcs between them
        step_count = trace_path(work, meeting, steps) - 1
        work.path[0] = hierarchy.vertices[steps[0]]
        length = 1
        for step in range(step_count):
            arc = steps[step] = _arc_between(hierarchy.upward, steps[step], steps[step + 1])
            duration_ms += hierarchy.measures[arc].duration_ms
            length_cm += hierarchy.measures[arc].length_cm
            prefetch(hierarchy.halves, arc)
        for step in range(step_count):
            if length != NONE:
                length = _unpack(hierarchy, steps[step], work.path, length, len(work.path))
        if max(duration_ms, length_cm) >= UNREACHABLE:
            length = NONE
    return Found(
        cost=best, vertex_count=length, settled=settled, duration_ms=duration_ms, length_cm=length_cm
    )


@kernel
def _is_sound(hierarchy: Hierarchy) -> bool:
    """Tell whether every arc climbs, and every shortcut is made of earlier arcs, so that walks end."""
    wrong = False
    for slot in range(len(hierarchy.upward.first) - 1):
        for arc in arc_range(hierarchy.upward, slot):
            first, second = hierarchy.halves[arc].first, hierarchy.halves[arc].second
            wrong |= vertex_of(hierarchy.upward.arcs[arc].to) <= vertex_of(slot)
            wrong |= (max(first, second) >= arc) | (~first >= len(hierarchy.ranks))
            wrong |= (second != NO_HALF) & (~second >= len(hierarchy.ranks))
    return not wrong


_NO_VERTICES = np.empty(0, np.uint32)
NO_HIERARCHY = Hierarchy(
    Graph(np.zeros(1, np.uint32), np.empty(0, ARC)),
    np.empty(0, MEASURE),
    np.empty(0, HALVES),
    _NO_VERTICES,
    _NO_VERTICES,
)
