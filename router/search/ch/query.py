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
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import SETTLED, Workspace, cost_of, relax, reset, trace_path

# The wide form of an arc's halves, which contraction makes and format 1 holds. A half is a shortcut, by its
# index, or else an original arc, as ~head. An original arc is its own first half, and has no second.
HALVES = np.dtype([("first", "<i4"), ("second", "<i4")])
NO_HALF = np.iinfo(np.int32).min


class Hierarchy(NamedTuple):
    """A graph's vertices in order of importance, and its arcs and shortcuts between those ranks.

    `halves` has one number for each arc. An original arc's is ~head, the head being a vertex. A shortcut's
    halves are both held by the rank that it skips, the first a small gap after the second. So its number is
    the second's index, shifted left by `gap_bits`, plus the gap. A gap too wide for those bits sets them all,
    and the first half is then looked for from there on.
    """

    upward: Graph  # between ranks; each slot holds only its arcs to or from a higher rank
    measures: Array  # for each arc; UNREACHABLE stands for that much or more
    halves: Array
    ranks: Array  # of each vertex
    gap_bits: int

    @classmethod
    def of(cls, upward: Graph, measures: Array, halves: Array, ranks: Array) -> "Hierarchy":
        """Make a hierarchy of arcs that have wide HALVES."""
        packed = np.empty(len(halves), np.int32)
        hierarchy = cls(
            upward=upward, measures=measures, halves=packed, ranks=ranks, gap_bits=_gap_bits(upward)
        )
        _pack_halves(hierarchy, halves)
        return hierarchy

    def arrays(self) -> dict[str, Array]:
        return self.upward._asdict() | {"measures": self.measures, "halves": self.halves, "ranks": self.ranks}

    @classmethod
    def read(cls, file: Reader, vertex_count: int) -> "Hierarchy":
        upward = Graph.read(file, vertex_count)
        limits = dict.fromkeys(("duration_ms", "length_cm"), UNREACHABLE + 1)
        measures = file.array("measures", MEASURE, len(upward.arcs), below=limits)
        ranks = file.array("ranks", "<u4", vertex_count, below=vertex_count)
        if file.version == 1:
            hierarchy = cls.of(upward, measures, file.array("halves", HALVES, len(upward.arcs)), ranks)
        else:
            halves = file.array("halves", "<i4", len(upward.arcs))
            hierarchy = cls(
                upward=upward, measures=measures, halves=halves, ranks=ranks, gap_bits=_gap_bits(upward)
            )
        if file.is_new:
            is_taken = np.zeros(vertex_count, np.bool_)
            is_taken[ranks] = True
            file.require(is_taken.all(), "ranks")
            file.require(_is_sound(hierarchy), "halves")
        return hierarchy


def _gap_bits(upward: Graph) -> int:
    """Return how many bits of a positive 32-bit number an arc's index leaves free."""
    return 31 - len(upward.arcs).bit_length()


class Found(NamedTuple):
    """What a search of the hierarchy found. The path itself is left in the workspace."""

    cost: int  # the cost to beat, if no path beats it
    vertex_count: int  # 0 for no path; NONE for one that is too long to hold or to measure here
    settled: int
    duration_ms: int
    length_cm: int


@inlined
def _is_stalled(upward: Graph, work: Workspace, slot: int, cost: int) -> bool:
    """Stall on demand: if coming down from a higher vertex is cheaper, no best path climbs through here."""
    cheapest = cost
    for index in arc_range(upward, opposite(slot)):
        arc = upward.arcs[index]
        cheapest = min(cheapest, cost_of(work.labels[opposite(arc.to)]) + arc.cost)
    return cheapest < cost


@inlined
def _push_seeds(hierarchy: Hierarchy, work: Workspace, side: int, seeds: Array) -> int:
    size = 0
    for seed in seeds:
        size = relax(work, side, size, slot_of(hierarchy.ranks[seed.vertex], side), signed(seed.cost), NONE)
    return size


@pasted
def _meet(
    hierarchy: Hierarchy, work: Workspace, sources: Array, targets: Array, best: int
) -> tuple[int, int, int]:
    """Return the least cost below `best`, the rank at the top of its path, and the number settled."""
    reset(work, 0)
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
        if cost > cost_of(labels[slot]):
            continue
        labels[slot].state = SETTLED
        settled += 1
        through = cost + cost_of(labels[opposite(slot)])
        if through < best:
            best, meeting = through, vertex_of(slot)
        if not _is_stalled(upward, work, slot, cost):
            for index in arc_range(upward, slot):
                arc = upward.arcs[index]
                prefetch(upward.arcs, upward.first[arc.to])
                if cost + arc.cost < best:
                    size = relax(work, side, size, signed(arc.to), cost + arc.cost, slot)
    return best, meeting, settled


@inlined
def _arc_between(upward: Graph, tail: int, head: int) -> int:
    """Return the arc from one rank to another, which the lower of them holds, or NONE."""
    side = FORWARD if tail < head else BACKWARD
    return cheapest_arc(upward, slot_of(min(tail, head), side), slot_of(max(tail, head), side))


@inlined
def _widest_gap(hierarchy: Hierarchy) -> int:
    return (1 << hierarchy.gap_bits) - 1


@inlined
def _unpack(hierarchy: Hierarchy, arc: int, path: Array, length: int) -> int:
    """Append the heads of the original arcs in this one, and return the path's length, or NONE if full.

    The second halves still to do wait on a stack that grows down from the end of `path`.
    """
    top = len(path)
    widest_gap = _widest_gap(hierarchy)
    while length + 1 < top:
        halves = signed(hierarchy.halves[unsigned(arc)])
        if halves >= 0:
            second = halves >> hierarchy.gap_bits
            first = second + (halves & widest_gap)
            if halves & widest_gap == widest_gap:  # it is the next arc that comes from the path's end
                tail = slot_of(hierarchy.ranks[path[length - 1]], BACKWARD)
                while first + 1 < arc and hierarchy.upward.arcs[first].to != tail:
                    first += 1
            top -= 1
            path[unsigned(top)] = second
            prefetch(hierarchy.halves, max(hierarchy.halves[unsigned(second)], 0) >> hierarchy.gap_bits)
            arc = first
        else:
            path[unsigned(length)] = ~halves
            length += 1
            if top == len(path):
                return length
            arc = signed(path[unsigned(top)])
            top += 1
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
        for seed in sources:
            if hierarchy.ranks[seed.vertex] == steps[0]:
                work.path[0] = seed.vertex
        length = 1
        for step in range(step_count):
            arc = steps[step] = _arc_between(hierarchy.upward, steps[step], steps[step + 1])
            duration_ms += hierarchy.measures[arc].duration_ms
            length_cm += hierarchy.measures[arc].length_cm
            prefetch(hierarchy.halves, arc)
        for step in range(step_count):
            if length != NONE:
                length = _unpack(hierarchy, steps[step], work.path, length)
        if max(duration_ms, length_cm) >= UNREACHABLE:
            length = NONE
    return Found(
        cost=best, vertex_count=length, settled=settled, duration_ms=duration_ms, length_cm=length_cm
    )


@inlined
def _ends(slot: int, to: int) -> tuple[int, int]:
    """Return the tail and the head of an arc that a slot holds."""
    if side_of(slot) == FORWARD:
        return vertex_of(slot), vertex_of(to)
    return vertex_of(to), vertex_of(slot)


@inlined
def _slot_holding(upward: Graph, arc: int) -> int:
    low, high = 0, len(upward.first) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if upward.first[middle] <= arc:
            low = middle
        else:
            high = middle
    return low


@kernel
def _pack_halves(hierarchy: Hierarchy, wide: Array) -> None:
    """Fill in `halves`. An arc whose wide halves are impossible gets NO_HALF, which is not sound."""
    upward, ranks = hierarchy.upward, hierarchy.ranks
    for slot in range(len(upward.first) - 1):
        for arc in arc_range(upward, slot):
            half = signed(wide[arc].first)
            hierarchy.halves[arc] = NO_HALF
            if max(half, wide[arc].second) >= arc or ~half >= len(ranks):
                continue
            if wide[arc].second == NO_HALF:
                hierarchy.halves[arc] = half if half < 0 else NO_HALF
                continue
            skipped = signed(ranks[~half]) if half < 0 else vertex_of(_slot_holding(upward, half))
            tail, head = _ends(slot, upward.arcs[arc].to)
            first, second = _arc_between(upward, tail, skipped), _arc_between(upward, skipped, head)
            if NONE < second < first and ~wide[arc].second < len(ranks):
                gap = min(first - second, _widest_gap(hierarchy))
                hierarchy.halves[arc] = (second << hierarchy.gap_bits) + gap


@kernel
def _is_sound(hierarchy: Hierarchy) -> bool:
    """Tell whether every arc climbs, and every shortcut is made of earlier arcs, so that walks end."""
    wrong = False
    for slot in range(len(hierarchy.upward.first) - 1):
        for arc in arc_range(hierarchy.upward, slot):
            halves = signed(hierarchy.halves[arc])
            wrong |= vertex_of(hierarchy.upward.arcs[arc].to) <= vertex_of(slot)
            if halves < 0:
                wrong |= ~halves >= len(hierarchy.ranks)
            else:
                wrong |= (halves >> hierarchy.gap_bits) + (halves & _widest_gap(hierarchy)) >= arc
    return not wrong


NO_HIERARCHY = Hierarchy(
    upward=Graph(first=np.zeros(1, np.uint32), arcs=np.empty(0, ARC)),
    measures=np.empty(0, MEASURE),
    halves=np.empty(0, np.int32),
    ranks=np.empty(0, np.uint32),
    gap_bits=0,
)
