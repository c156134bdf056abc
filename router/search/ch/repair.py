"""Repairing a hierarchy for other costs on the same graph. The ranks stay, and so do most shortcuts.

A hierarchy is right if it matches the cost of every original arc, and every valley u -> v -> w, with v the
lowest rank, has a witness: a path among higher ranks that costs no more. In the old hierarchy, the best path
that climbs from u and descends to w was one. It still is, unless the valley has become cheaper or that path
took an arc whose cost has risen. It can only have taken one if

    old cost from u through the nearest risen arc + old cost from the nearest risen arc to w <= the valley's.

One sweep gives those costs for all ranks. The ranks with a valley in doubt are *suspect*, and are examined
from the bottom up. A new shortcut makes new valleys, so its lower end is suspect in turn. The same test finds
the original arcs that were left out because another path beat them, and may now be needed.
"""

import numpy as np

from router.core.arrays import Array
from router.core.kernel import inlined, kernel, signed, unsigned
from router.core.progress import Progress
from router.search.ch.draft import Draft, offer, recost
from router.search.ch.query import Hierarchy
from router.search.ch.remaining import MAX_LINKS, both_slots
from router.search.ch.valleys import Surroundings, examine
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    UNREACHABLE,
    Graph,
    arc_range,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)

MOST_GROWTH = 1.5  # Ranks that need more arcs than this suit the new costs badly.
STEPS_PER_CALL = 1 << 24  # keeps each kernel call well under a second


def repair(
    old: Hierarchy, old_graph: Graph, graph: Graph, measures: Array, changed: Array
) -> Hierarchy | None:
    """Return a hierarchy of `graph`, which is `old_graph` with other costs, or None if it needs new ranks.

    `measures` has a MEASURE for each entry of graph.arcs. `changed` lists those where it or the cost is new.
    """
    count = len(old.ranks)
    room = min(int(MOST_GROWTH * len(old.halves)) + len(graph.arcs) // 2, MAX_LINKS)
    with Progress("Updating the hierarchy", count) as progress:
        draft = Draft.of(old, room)
        _recost_changed(old.ranks, graph, changed, draft)
        to_risen = np.full(2 * count, UNREACHABLE, np.int32)
        _climb_from_risen(old, draft, to_risen)
        _suspect_valleys(old.upward, draft, to_risen, np.empty_like(to_risen))
        _restore_originals(old.ranks, old_graph, graph, to_risen, draft)
        near, rank = Surroundings.of(draft), 0
        while rank < count and not draft.overflowed:
            start, rank = rank, _mend(draft, graph, near, rank)
            progress.advance(rank - start)
        return None if draft.overflowed else draft.finished(old, graph, measures)


@kernel
def _recost_changed(ranks: Array, graph: Graph, changed: Array, draft: Draft) -> None:
    """Recost the ranks at and above both ends of the changed arcs. An arc has an entry at each end."""
    for entry in changed:
        draft.is_stale[ranks[vertex_of(graph.arcs[entry].to)]] = True
    for rank in range(len(ranks)):
        if draft.is_stale[rank]:
            recost(draft, graph, rank)


@kernel
def _climb_from_risen(old: Hierarchy, draft: Draft, to_risen: Array) -> None:
    """Label FORWARD slots with the old cost up from a risen arc, and BACKWARD ones down through one."""
    for rank in range(len(old.ranks)):
        if not draft.is_stale[rank]:
            continue
        for slot in both_slots(rank):
            for index in arc_range(old.upward, slot):
                arc = old.upward.arcs[index]
                if old.halves[index] < 0 and draft.arcs[index].cost > arc.cost:
                    tail, head = rank, vertex_of(arc.to)
                    if side_of(slot) == BACKWARD:
                        tail, head = head, tail
                    to_risen[slot_of(tail, BACKWARD)] = min(to_risen[slot_of(tail, BACKWARD)], arc.cost)
                    to_risen[slot_of(head, FORWARD)] = 0
        for slot in both_slots(rank):
            for index in arc_range(old.upward, slot):
                arc = old.upward.arcs[index]
                to_risen[arc.to] = min(to_risen[arc.to], to_risen[slot] + arc.cost)


@inlined
def _has_valley_in_doubt(upward: Graph, rank: int, to_risen: Array, to_top: Array) -> bool:
    for entering in arc_range(upward, slot_of(rank, BACKWARD)):
        for leaving in arc_range(upward, slot_of(rank, FORWARD)):
            into, out = upward.arcs[entering], upward.arcs[leaving]
            by_risen, by_top = to_risen[into.to] + to_risen[out.to], to_top[into.to] + to_top[out.to]
            if by_risen <= into.cost + out.cost < by_top:
                return True
    return False


@kernel
def _suspect_valleys(upward: Graph, draft: Draft, to_risen: Array, to_top: Array) -> None:
    """Carry the labels down to every rank, and mark those with a valley whose witness may have risen.

    `to_top` gets the new costs to and from the highest rank. The path through there is the witness of most
    valleys that hold a penalty, which would be in doubt wherever on the map a cost had risen.
    """
    top = len(draft.is_suspect) - 1
    for rank in range(top, -1, -1):
        least_excess = 0  # of the way by a risen arc over a valley
        for slot in both_slots(rank):
            least, by_risen, by_top = (
                UNREACHABLE,
                signed(to_risen[opposite(slot)]),
                UNREACHABLE * (rank < top),
            )
            for index in arc_range(upward, slot):
                arc = upward.arcs[unsigned(index)]
                above = unsigned(opposite(arc.to))
                least = min(least, to_risen[arc.to] - arc.cost)
                by_risen = min(by_risen, to_risen[above] + arc.cost)
                by_top = min(by_top, to_top[above] + draft.arcs[unsigned(index)].cost)
            to_risen[opposite(slot)], to_top[opposite(slot)] = by_risen, by_top
            least_excess += least
        if least_excess <= 0 and _has_valley_in_doubt(upward, rank, to_risen, to_top):
            draft.is_suspect[rank] = True


@kernel
def _restore_originals(ranks: Array, old_graph: Graph, graph: Graph, to_risen: Array, draft: Draft) -> None:
    """Offer each original arc that is cheaper than it was, or that only a risen path may have matched."""
    for vertex in range(len(ranks)):
        tail = signed(ranks[vertex])
        for index in arc_range(graph, slot_of(vertex, FORWARD)):
            cost, head_vertex = signed(graph.arcs[index].cost), vertex_of(graph.arcs[index].to)
            head = signed(ranks[head_vertex])
            by_risen = to_risen[slot_of(tail, BACKWARD)] + to_risen[slot_of(head, FORWARD)]
            if (cost < old_graph.arcs[index].cost or by_risen <= cost < UNREACHABLE) and tail != head:
                offer(draft, tail, head, cost, ~head_vertex, NONE)


@kernel
def _mend(draft: Draft, graph: Graph, near: Surroundings, rank: int) -> int:
    """Make the arcs of some ranks final, from this one up. Return the rank to go on from."""
    steps = 0
    while rank < len(draft.is_stale) and steps < STEPS_PER_CALL:
        if draft.is_stale[rank] or draft.is_suspect[rank]:
            recost(draft, graph, rank)  # A half may have become cheaper, or been dropped.
        if draft.is_suspect[rank]:
            steps += examine(draft, near, rank)
        rank += 1
        steps += 1
    return rank
