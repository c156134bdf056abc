"""A hierarchy under repair. Each slot's arcs form a linked list, so adding one moves no other."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.jit.kernels import helper, inlined, kernel, signed, unsigned
from router.search.ch.contractor import both_slots
from router.search.ch.query import Hierarchy, first_half, gap_bits_of, widest_gap_of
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
    side_of,
    slot_of,
    vertex_of,
)

# `next` is the slot's next arc, or NONE. A shortcut's `first` and `second` are the indices of its halves. An
# original arc has ~head as its `first`, and NONE as its `second`. An arc that costs UNREACHABLE is dropped,
# and so is every shortcut that contains it.
DRAFT_ARC = np.dtype([("to", "<u4"), ("cost", "<i4"), ("next", "<i4"), ("first", "<i4"), ("second", "<i4")])


class Draft(NamedTuple):
    """The arcs of a hierarchy under repair, and which ranks still need work.

    A rank is *stale* if its arcs may have changed, and then so is every rank that they lead up to. All other
    ranks keep their arcs exactly as they were. repair.py explains *valleys* and *suspect* ranks.
    """

    lists: Array  # the first arc of each slot, or NONE
    arcs: Array  # the old hierarchy's arcs at their old indices, followed by the new arcs
    wanted: Array  # one number: how many arcs there are, or would be if there were room
    vertices: Array  # the vertex that has each rank
    is_stale: Array  # whether each rank's arcs may have changed
    is_suspect: Array  # whether each rank's valleys must be examined

    @classmethod
    def of(cls, old: Hierarchy, room: int) -> "Draft":
        """Return a copy of the old hierarchy, with room for so many arcs in all."""
        count = len(old.ranks)
        draft = cls(
            lists=np.empty(2 * count, np.int32),
            arcs=np.empty(room, DRAFT_ARC),
            wanted=np.array([len(old.halves)], np.int64),
            vertices=np.empty(count, np.uint32),
            is_stale=np.zeros(count, np.bool_),
            is_suspect=np.zeros(count, np.bool_),
        )
        _link_arcs(old, draft)
        return draft

    @property
    def overflowed(self) -> bool:
        return bool(self.wanted[0] > len(self.arcs))

    def finished(self, old: Hierarchy, graph: Graph, measures: Array) -> Hierarchy:
        """Return the hierarchy of the arcs that are not dropped."""
        count = np.count_nonzero(self.arcs["cost"][: self.wanted[0]] < UNREACHABLE)
        upward = Graph(np.zeros(len(self.lists) + 1, np.uint32), np.empty(count, ARC))
        new = Hierarchy(
            upward=upward,
            measures=np.empty(count, MEASURE),
            halves=np.empty(count, np.int32),
            ranks=old.ranks,
            gap_bits=gap_bits_of(upward),
        )
        _write_arcs(self, old, graph, measures, new, np.zeros(self.wanted[0], np.int32))
        return new


@helper
def offer(draft: Draft, tail: int, head: int, cost: int, first: int, second: int) -> None:
    """Add an arc between two ranks and mark the lower rank suspect, unless they have an arc as cheap."""
    side = FORWARD if tail < head else BACKWARD
    slot = slot_of(min(tail, head), side)
    to = slot_of(max(tail, head), side)
    index = signed(draft.lists[slot])
    while index != NONE and draft.arcs[index].to != to:
        index = signed(draft.arcs[index].next)
    if index == NONE:
        index = draft.wanted[0]
        draft.wanted[0] += 1
        if index >= len(draft.arcs):
            return
        draft.arcs[index].next = draft.lists[slot]
        draft.lists[slot] = index
    elif draft.arcs[index].cost <= cost:
        return
    arc = draft.arcs[index]
    arc.to = to
    arc.cost = cost
    arc.first = first
    arc.second = second
    draft.is_suspect[vertex_of(slot)] = True


@helper
def recost(draft: Draft, graph: Graph, rank: int) -> None:
    """Update a rank's arcs: original ones from the graph, and shortcuts from their halves.

    If any becomes cheaper, the rank is marked suspect.
    """
    draft.is_stale[rank] = True
    for slot in both_slots(rank):
        index = draft.lists[slot]
        while index != NONE:
            arc = draft.arcs[unsigned(index)]
            index = arc.next
            if arc.second == NONE:
                original = _original(draft, graph, slot, arc)
                cost = UNREACHABLE if original == NONE else graph.arcs[original].cost
            else:
                cost = draft.arcs[unsigned(arc.first)].cost + draft.arcs[unsigned(arc.second)].cost
                cost = min(cost, UNREACHABLE)
            draft.is_suspect[rank] |= cost < arc.cost
            draft.is_stale[vertex_of(arc.to)] = True
            arc.cost = cost


@inlined
def _original(draft: Draft, graph: Graph, slot: int, arc: Record) -> int:
    """Return the entry of graph.arcs that an original arc of this slot stands for."""
    tail = vertex_of(slot) if side_of(slot) == FORWARD else vertex_of(arc.to)
    return cheapest_arc(graph, slot_of(draft.vertices[tail], FORWARD), slot_of(~signed(arc.first), FORWARD))


@kernel
def _link_arcs(old: Hierarchy, draft: Draft) -> None:
    """Copy the old hierarchy's arcs into the draft, with their halves unpacked."""
    upward = old.upward
    widest_gap = widest_gap_of(old)
    for vertex in range(len(old.ranks)):
        draft.vertices[old.ranks[vertex]] = vertex
    for slot in range(len(draft.lists)):
        own = arc_range(upward, slot)
        draft.lists[slot] = own.start if len(own) else NONE
        for index in own:
            arc = draft.arcs[unsigned(index)]
            halves = signed(old.halves[unsigned(index)])
            arc.to = upward.arcs[unsigned(index)].to
            arc.cost = upward.arcs[unsigned(index)].cost
            arc.next = index + 1 if index + 1 < own.stop else NONE
            arc.second = max(halves >> old.gap_bits, NONE)
            arc.first = halves if halves < 0 else arc.second + (halves & widest_gap)
            if arc.first - arc.second == widest_gap and halves >= 0:
                arc.first = first_half(old, index, signed(arc.first))


@inlined
def _packed_halves(arc: Record, positions: Array, new: Hierarchy) -> int:
    """Return an arc's entry of `Hierarchy.halves`. `positions` gives each draft arc's new index.

    A shortcut's value is worked out even for an original arc. The two kinds come in random order, so a branch
    would often be mispredicted.
    """
    first = positions[unsigned(max(arc.first, 0))]
    second = positions[unsigned(max(arc.second, 0))]
    shortcut: int = (signed(second) << new.gap_bits) + min(max(first - second, 0), widest_gap_of(new))
    return arc.first if arc.second == NONE else shortcut


@inlined
def _set_measure(measure: Record, duration_ms: int, length_cm: int) -> None:
    measure.duration_ms = min(duration_ms, UNREACHABLE)
    measure.length_cm = min(length_cm, UNREACHABLE)


@kernel
def _write_arcs(
    draft: Draft, old: Hierarchy, graph: Graph, measures: Array, new: Hierarchy, positions: Array
) -> None:
    """Fill in the new hierarchy, and note in `positions` where each arc of the draft goes."""
    position = unsigned(0)
    for slot in range(len(draft.lists)):
        index = draft.lists[slot]
        while index != NONE:
            arc = draft.arcs[unsigned(index)]
            if arc.cost < UNREACHABLE:
                positions[unsigned(index)] = position
                new.upward.arcs[position].to = arc.to
                new.upward.arcs[position].cost = arc.cost
                new.halves[position] = _packed_halves(arc, positions, new)
                measure = new.measures[position]
                if not draft.is_stale[vertex_of(slot)]:
                    new.measures[position] = old.measures[unsigned(index)]
                elif arc.second == NONE:
                    own = measures[_original(draft, graph, slot, arc)]
                    _set_measure(measure, own.duration_ms, own.length_cm)
                else:
                    into = new.measures[positions[arc.first]]
                    out = new.measures[positions[arc.second]]
                    _set_measure(measure, into.duration_ms + out.duration_ms, into.length_cm + out.length_cm)
                position += unsigned(1)
            index = arc.next
        new.upward.first[slot + 1] = position
