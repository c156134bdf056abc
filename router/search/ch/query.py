"""A contraction hierarchy, and the search on it.

Every best path has an equally cheap one in the hierarchy that only climbs and then only descends. So both
sides of a search need only go up, and each sees few vertices. See Geisberger, Sanders, Schultes and Delling,
"Contraction Hierarchies: Faster and Simpler Hierarchical Routing in Road Networks", 2008.

The search here stops below the highest ranks, and transit.py finds the way across those.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import helper, inlined, kernel, pasted, prefetch, signed, unsigned
from router.search.ch.transit import cross_transit, is_stalled, lowest_transit_rank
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
from router.search.workspace import SETTLED, Workspace, cost_of, reset, trace_path
from router.storage.store import Reader

# A shortcut stands for two arcs, its *halves*. Contraction gives them in this wide form, which format 1 also
# stores. A half that is a shortcut is named by its index, and one that is an original arc by ~head. An
# original arc is its own first half, and has NO_HALF as its second.
HALVES = np.dtype([("first", "<i4"), ("second", "<i4")])
NO_HALF = np.iinfo(np.int32).min
USUAL_DEGREE = 10  # roughly how many arcs a scanned rank has, on both sides together


class Hierarchy(NamedTuple):
    """A graph's vertices ranked by importance, with the arcs and shortcuts between those ranks.

    `halves` packs what each arc stands for into one number. For an original arc it is ~head, where the head
    is a vertex and not a rank, so the number is negative.

    Both halves of a shortcut are stored with the rank that it skips, so their indices are close: the first
    half lies a small *gap* after the second. The number is (index of the second half << gap_bits) + gap. If
    the gap does not fit, all its bits are set, and `first_half` scans onward from there.
    """

    upward: Graph  # between ranks; each slot holds only its arcs to or from a higher rank
    measures: Array  # each arc's MEASURE, capped at UNREACHABLE
    halves: Array
    ranks: Array  # the rank of each vertex
    gap_bits: int

    @classmethod
    def of(cls, upward: Graph, measures: Array, halves: Array, ranks: Array) -> "Hierarchy":
        """Make a hierarchy of arcs that have wide HALVES."""
        packed = np.empty(len(halves), np.int32)
        hierarchy = cls(
            upward=upward, measures=measures, halves=packed, ranks=ranks, gap_bits=gap_bits_of(upward)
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
        halves = file.array("halves", "<i4", len(upward.arcs))
        hierarchy = cls(upward, measures, halves, ranks, gap_bits_of(upward))
        if file.needs_check:
            is_taken = np.zeros(vertex_count, np.bool_)
            is_taken[ranks] = True
            file.require(is_taken.all(), "ranks")
            file.require(_is_sound(hierarchy), "halves")
        return hierarchy


def gap_bits_of(upward: Graph) -> int:
    """Return how many bits of a positive 32-bit number an arc's index leaves free."""
    return 31 - len(upward.arcs).bit_length()


class HierarchyPath(NamedTuple):
    """What a search of the hierarchy found. The path itself is left in the workspace."""

    cost: int  # the path's cost or, if none was found, the cost that was to be beaten
    vertex_count: int  # 0 for no path; NONE for one that is too long to hold or to measure here
    settled: int  # how many slots it reached
    duration_ms: int
    length_cm: int


@inlined
def _relax(
    work: Workspace, slot: int, cost: int, parent: int, ceiling: int, queue: Array, size: int, touched: int
) -> tuple[int, int]:
    """Label the slot if this cost is its best yet, and queue it unless it is at or above the `ceiling`.

    Returns the queue's size and the number of slots touched. A label's `extra` is 1 while it is in the queue.

    The code has no branches, since the processor would often mispredict them. The slot is always written to
    both lists, and each list's length grows only if the slot belongs there.
    """
    label = work.labels[unsigned(slot)]
    is_better = cost < cost_of(label)
    is_new = is_better & (label.saving == 0)
    joins = is_better & (label.extra == 0) & (slot < ceiling)
    work.touched[unsigned(touched + 1)] = queue[unsigned(size)] = slot
    label.saving = max(label.saving, UNREACHABLE - cost)
    label.parent += (parent - label.parent) * is_better
    label.extra |= joins
    label.state |= SETTLED * is_better
    return size + joins, touched + is_new


@inlined
def _both_sides(upward: Graph, slot: int) -> tuple[int, int]:
    """Return the first and the last arc of a slot's vertex, on either side."""
    forward = unsigned(slot_of(vertex_of(slot), FORWARD))
    return signed(upward.first[forward]), signed(upward.first[forward + unsigned(2)]) - 1


@inlined
def _prefetch_round(upward: Graph, work: Workspace, slots: Array) -> None:
    """Ask at once for what scanning these slots will read, so that the waits for memory overlap."""
    for slot in slots:
        first, last = _both_sides(upward, slot)
        for arc in (first, (first + last) >> 1, last):
            prefetch(upward.arcs, arc)
    for slot in slots:
        first, last = _both_sides(upward, slot)
        if first <= last:
            # With a fixed length, the end of the loop is never mispredicted.
            for step in range(USUAL_DEGREE):
                prefetch(work.labels, upward.arcs[unsigned(min(first + step, last))].to)


@pasted
def _climb(
    hierarchy: Hierarchy, ceiling: int, work: Workspace, sources: Array, targets: Array, best: int
) -> tuple[int, int]:
    """Search up from both ends, below the slot `ceiling`. Return the least cost and the rank where they meet.

    If no path beats `best`, return `best` and NONE. Both sides go breadth first, in rounds, and a slot whose
    cost falls is scanned again. That happens seldom, and costs less than keeping a heap.
    """
    reset(work, 0)
    upward = hierarchy.upward
    labels = work.labels
    queue = work.queues[0]
    next_queue = work.queues[1]
    meeting = NONE
    size = touched = 0
    for side in range(2):
        for seed in sources if side == FORWARD else targets:
            slot = slot_of(hierarchy.ranks[seed.vertex], side)
            size, touched = _relax(work, slot, signed(seed.cost), NONE, ceiling, next_queue, size, touched)
    while size > 0:
        queue, next_queue = next_queue, queue
        count = size
        size = 0
        _prefetch_round(upward, work, queue[:count])
        for slot in queue[:count]:
            labels[unsigned(slot)].extra = 0
            cost = cost_of(labels[unsigned(slot)])
            through = cost + cost_of(labels[unsigned(opposite(slot))])
            if through < best:
                best = through
                meeting = vertex_of(slot)
            if cost >= best or is_stalled(upward, work, slot, cost):
                continue
            for index in arc_range(upward, slot):
                arc = upward.arcs[unsigned(index)]
                prefetch(upward.first, arc.to)
                size, touched = _relax(
                    work, signed(arc.to), cost + arc.cost, slot, ceiling, next_queue, size, touched
                )
    work.touched[0] = touched
    return best, meeting


@inlined
def arc_between(upward: Graph, tail: int, head: int) -> int:
    """Return the arc from one rank to another, which the lower of them holds, or NONE."""
    side = FORWARD if tail < head else BACKWARD
    return cheapest_arc(upward, slot_of(min(tail, head), side), slot_of(max(tail, head), side))


@inlined
def widest_gap_of(hierarchy: Hierarchy) -> int:
    """Return the largest gap that `halves` can hold, which is also the mask of the gap's bits."""
    return (1 << hierarchy.gap_bits) - 1


@helper
def first_half(hierarchy: Hierarchy, arc: int, start: int) -> int:
    """Return a shortcut's first half, by scanning from `start` for the arc that comes from its tail."""
    upward = hierarchy.upward
    tail, _ = _ends(slot_holding(upward, arc), upward.arcs[arc].to)
    while start + 1 < arc and upward.arcs[start].to != slot_of(tail, BACKWARD):
        start += 1
    return start


@inlined
def halves_of(hierarchy: Hierarchy, shortcut: int) -> tuple[int, int]:
    """Return the two arcs that a shortcut stands for, in the order of travel."""
    packed = signed(hierarchy.halves[unsigned(shortcut)])
    widest_gap = widest_gap_of(hierarchy)
    second = packed >> hierarchy.gap_bits
    first = second + (packed & widest_gap)
    if packed & widest_gap == widest_gap:
        first = first_half(hierarchy, shortcut, first)
    return first, second


@inlined
def _unpack(hierarchy: Hierarchy, work: Workspace, count: int) -> int:
    """Expand a path's shortcuts, and write the heads of its original arcs to work.path[1:].

    Returns the number of vertices in the path, or NONE if they do not fit.

    The path's `count` arcs lie in work.queues[0]. They are treated as a linked list, in which each shortcut
    is replaced by its two halves. Going breadth first lets the memory reads of many shortcuts overlap.
    """
    arcs = work.queues[0]
    following = work.queues[1]
    pending = work.path
    halves = hierarchy.halves
    done = 0
    waiting = count
    for link in range(count):
        following[link] = link + 1
        pending[link] = link
    while done < waiting:
        link = unsigned(pending[unsigned(done)])
        new = unsigned(count)
        packed = signed(halves[unsigned(arcs[link])])
        done += 1
        if packed < 0:
            arcs[link] = ~packed
            continue
        if waiting + 2 >= len(pending):
            return NONE
        first, second = halves_of(hierarchy, arcs[link])
        prefetch(halves, first)
        prefetch(halves, second)
        arcs[link] = first
        arcs[new] = second
        following[new] = following[link]
        following[link] = count
        pending[unsigned(waiting)] = link
        pending[unsigned(waiting + 1)] = new
        waiting = waiting + 2
        count = count + 1
    at = 0
    for step in range(count):
        work.path[step + 1] = arcs[unsigned(at)]
        at = following[unsigned(at)]
    return count + 1


@inlined
def unpack_path(hierarchy: Hierarchy, work: Workspace, sources: Array, meeting: int) -> tuple[int, int, int]:
    """Write to work.path the vertices of the path that the labels' parents give through a rank.

    Returns their number, or NONE if they do not fit, and the path's duration and length.
    """
    # Reuse the queue: first for the path's ranks, then for the arcs between them.
    steps = work.queues[FORWARD]
    step_count = trace_path(work, meeting, steps) - 1
    start = steps[0]
    duration_ms = length_cm = 0
    for step in range(step_count):
        arc = arc_between(hierarchy.upward, steps[step], steps[step + 1])
        steps[step] = arc
        duration_ms += hierarchy.measures[arc].duration_ms
        length_cm += hierarchy.measures[arc].length_cm
        prefetch(hierarchy.halves, arc)
    length = _unpack(hierarchy, work, step_count)
    for seed in sources:
        if hierarchy.ranks[seed.vertex] == start:
            work.path[0] = seed.vertex
    return length, duration_ms, length_cm


@helper
def search_hierarchy(
    hierarchy: Hierarchy, transit: Array, work: Workspace, sources: Array, targets: Array, best: int
) -> HierarchyPath:
    """Find the cheapest path from any source seed to any target seed, if it costs less than `best`.

    `transit` is the hierarchy's `transit_table`.
    """
    ceiling = slot_of(lowest_transit_rank(hierarchy.upward, transit), FORWARD)
    best, meeting = _climb(hierarchy, ceiling, work, sources, targets, best)
    settled = signed(work.touched[0])
    best, top = cross_transit(hierarchy.upward, transit, work, best)
    meeting = meeting if top == NONE else top
    length = duration_ms = length_cm = 0
    if meeting != NONE:
        length, duration_ms, length_cm = unpack_path(hierarchy, work, sources, meeting)
        if max(duration_ms, length_cm) >= UNREACHABLE:
            length = NONE
    return HierarchyPath(
        cost=best, vertex_count=length, settled=settled, duration_ms=duration_ms, length_cm=length_cm
    )


@inlined
def _ends(slot: int, to: int) -> tuple[int, int]:
    """Return the tail and the head of an arc that a slot holds."""
    if side_of(slot) == FORWARD:
        return vertex_of(slot), vertex_of(to)
    return vertex_of(to), vertex_of(slot)


@inlined
def slot_holding(upward: Graph, arc: int) -> int:
    """Return the slot whose list contains this arc, by binary search."""
    low = 0
    high = len(upward.first) - 1
    while high - low > 1:
        middle = (low + high) // 2
        if upward.first[middle] <= arc:
            low = middle
        else:
            high = middle
    return low


@kernel
def _pack_halves(hierarchy: Hierarchy, wide: Array) -> None:
    """Fill in `halves` from wide HALVES. Impossible ones become NO_HALF, which `_is_sound` then rejects."""
    upward = hierarchy.upward
    ranks = hierarchy.ranks
    for slot in range(len(upward.first) - 1):
        for arc in arc_range(upward, slot):
            half = signed(wide[arc].first)
            hierarchy.halves[arc] = NO_HALF
            if max(half, wide[arc].second) >= arc or ~half >= len(ranks):
                continue
            if wide[arc].second == NO_HALF:
                hierarchy.halves[arc] = half if half < 0 else NO_HALF
                continue
            skipped = signed(ranks[~half]) if half < 0 else vertex_of(slot_holding(upward, half))
            tail, head = _ends(slot, upward.arcs[arc].to)
            first = arc_between(upward, tail, skipped)
            second = arc_between(upward, skipped, head)
            if NONE < second < first and ~wide[arc].second < len(ranks):
                gap = min(first - second, widest_gap_of(hierarchy))
                hierarchy.halves[arc] = (second << hierarchy.gap_bits) + gap


@kernel
def _is_sound(hierarchy: Hierarchy) -> bool:
    """Tell whether every arc leads up and every shortcut is made of earlier arcs, so that loops end."""
    wrong = False
    for slot in range(len(hierarchy.upward.first) - 1):
        for arc in arc_range(hierarchy.upward, slot):
            halves = signed(hierarchy.halves[arc])
            wrong |= vertex_of(hierarchy.upward.arcs[arc].to) <= vertex_of(slot)
            if halves < 0:
                wrong |= ~halves >= len(hierarchy.ranks)
            else:
                wrong |= (halves >> hierarchy.gap_bits) + (halves & widest_gap_of(hierarchy)) >= arc
    return not wrong


NO_HIERARCHY = Hierarchy(
    upward=Graph(first=np.zeros(1, np.uint32), arcs=np.empty(0, ARC)),
    measures=np.empty(0, MEASURE),
    halves=np.empty(0, np.int32),
    ranks=np.empty(0, np.uint32),
    gap_bits=0,
)
