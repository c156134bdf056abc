"""Repairing a hierarchy for other costs on the same graph. The ranks stay, and so do most shortcuts.

A *valley* is a pair of arcs u -> v -> w in which v has the lowest rank. Its *witness* is a path from u to w
among higher ranks that costs no more. A hierarchy is right if it matches the cost of every original arc, and
every valley has a witness.

In the old hierarchy, the best path that climbs from u and descends to w was a witness. It still is, unless
the valley has become cheaper or that path took a *risen* arc: one whose cost went up. It can only have done
so if, in old costs,

    (from u through the nearest risen arc) + (from the nearest risen arc to w) <= the valley's cost.

One sweep gives those two costs for all ranks. A rank with a valley in doubt is *suspect*. Suspect ranks are
examined from the bottom up. A new shortcut makes new valleys, so its lower end becomes suspect in turn. The
same test finds the original arcs that were left out because another path beat them, and may now be needed.

Start reading at `repair`. The part before it examines one rank.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.progress import Progress
from router.jit.kernels import (
    LANES,
    add,
    filled,
    helper,
    inlined,
    kernel,
    load,
    signed,
    store,
    unsigned,
    where_less,
)
from router.search import heap
from router.search.ch.contractor import MAX_LINKS, both_slots
from router.search.ch.draft import Draft, offer, recost
from router.search.ch.query import Hierarchy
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
from router.storage.scratch import untouched

# Examining the valleys u -> v -> w of one rank v, in a hierarchy that is being repaired.
#
# A valley needs a shortcut unless a path that climbs from u and descends to w costs no more. The ranks that
# such paths can reach are listed once, and all the u are carried through them together, one in each lane.
# The ranks above v are not yet repaired, so a witness may be missed. That only adds a shortcut.

# an arc, between two rows of Surroundings
STEP = np.dtype([("lower", "<u4"), ("higher", "<u4"), ("cost", "<i4"), ("arc", "<u4")])


class Surroundings(NamedTuple):
    """The part of the hierarchy above a rank v that can hold a witness. Each rank has a row; v has row 0."""

    rows_plus_one: Array  # each rank's row plus one, or 0 if it has none; all zero between uses
    ranks: Array  # the rank in each row
    # For each row and side: the rest of a useful witness, from that rank on, costs less than this.
    budgets: Array
    queue: Array
    steps: Array  # for each side, its STEPs in order of their lower rank, so those of v come first
    step_counts: Array
    costs: Array  # for each row and lane

    @classmethod
    def of(cls, draft: Draft) -> "Surroundings":
        count = len(draft.is_suspect)
        return cls(
            rows_plus_one=untouched((count,), np.uint32),
            ranks=untouched((count,), np.uint32),
            budgets=untouched((count, 2), np.int64),
            queue=untouched((count + heap.SPARE,), np.int64),
            steps=untouched((2, len(draft.arcs)), STEP),
            step_counts=np.zeros(2, np.int64),
            costs=untouched((count, LANES), np.int32),
        )


@inlined
def _highest_cost(draft: Draft, slot: int) -> int:
    """Return the highest cost among a slot's arcs that are not dropped."""
    index = draft.lists[slot]
    highest = 0
    while index != NONE:
        arc = draft.arcs[unsigned(index)]
        index = arc.next
        if arc.cost < UNREACHABLE:
            highest = max(highest, arc.cost)
    return highest


@helper
def _survey(draft: Draft, near: Surroundings, rank: int) -> int:
    """Fill in the surroundings of a rank, and return their number of rows."""
    near.ranks[0] = rank
    for side in (FORWARD, BACKWARD):
        near.budgets[0, side] = _highest_cost(draft, slot_of(rank, side)) + 1
        near.step_counts[side] = 0
    rows = 1
    size = heap.push(near.queue, 0, heap.entry(rank, 0))
    while size > 0:
        lower = heap.item_of(near.queue[0])
        size = heap.pop(near.queue, size)
        for side in (FORWARD, BACKWARD):
            budget = near.budgets[lower, side]
            index = draft.lists[slot_of(near.ranks[lower], side)] if budget else NONE
            while index != NONE:
                arc = draft.arcs[unsigned(index)]
                if arc.cost < min(budget, UNREACHABLE):
                    above = vertex_of(arc.to)
                    if near.rows_plus_one[above] == 0:
                        near.rows_plus_one[above] = rows + 1
                        near.ranks[rows] = above
                        near.budgets[rows, FORWARD] = near.budgets[rows, BACKWARD] = 0
                        size = heap.push(near.queue, size, heap.entry(above, rows))
                        rows += 1
                    higher = unsigned(near.rows_plus_one[above] - 1)
                    near.budgets[higher, side] = max(near.budgets[higher, side], budget - arc.cost)
                    # This rank is an end of a valley, so a witness may start from it on the other side.
                    if lower == 0:
                        back = opposite(side)
                        whole = near.budgets[0, back] + arc.cost
                        near.budgets[higher, back] = max(near.budgets[higher, back], whole)
                    step = near.steps[side, unsigned(near.step_counts[side])]
                    step.lower = lower
                    step.higher = higher
                    step.cost = arc.cost
                    step.arc = index
                    near.step_counts[side] += 1
                index = arc.next
    for row in range(rows):
        near.rows_plus_one[near.ranks[row]] = 0
    return rows


@inlined
def _relax(costs: Array, source: int, target: int, cost: int) -> None:
    """In every lane, lower the target row's cost to that of coming from the source row by one arc."""
    through = add(load(costs, source), filled(cost))
    best = load(costs, target)
    store(costs, target, where_less(through, best, through, best))


@inlined
def _own_count(steps: Array) -> int:
    """Return how many of these steps are arcs of v."""
    count = 0
    while count < len(steps) and steps[count].lower == 0:
        count += 1
    return count


@inlined
def _judge(draft: Draft, near: Surroundings, into: Record, lane: int, leaving: Array) -> None:
    """Give a shortcut to each valley that begins with this arc and has no witness.

    An arc that another path beats lies on no best path, so it is dropped, and its valleys with it.
    """
    if near.costs[0, lane] < into.cost:
        draft.arcs[into.arc].cost = UNREACHABLE
        return
    for out in leaving:
        if near.costs[out.higher, 0] < out.cost:
            draft.arcs[out.arc].cost = UNREACHABLE
        elif into.cost + out.cost < near.costs[out.higher, lane]:
            tail = signed(near.ranks[into.higher])
            head = signed(near.ranks[out.higher])
            offer(draft, tail, head, into.cost + out.cost, signed(into.arc), signed(out.arc))


@helper
def examine(draft: Draft, near: Surroundings, rank: int) -> int:
    """Add the shortcuts that a rank's valleys need, and return how many steps that took."""
    rows = _survey(draft, near, rank)
    up = near.steps[FORWARD, : near.step_counts[FORWARD]]
    down = near.steps[BACKWARD, : near.step_counts[BACKWARD]]
    leaving = up[: _own_count(up)]
    entering = down[: _own_count(down)]
    work = 0
    for start in range(0, len(entering), LANES - 1):
        batch = entering[start : start + LANES - 1]
        for row in range(rows):
            store(near.costs, row, filled(UNREACHABLE))
        near.costs[0, 0] = 0  # Lane 0 sets out from v itself.
        for number in range(len(batch)):
            near.costs[batch[number].higher, number + 1] = 0
        for step in up:
            _relax(near.costs, step.lower, step.higher, step.cost)
        for step in down[::-1]:
            _relax(near.costs, step.higher, step.lower, step.cost)
        for number in range(len(batch)):
            _judge(draft, near, batch[number], number + 1, leaving)
        work += len(up) + len(down)
    return work


# Finding the suspect ranks, and repairing them from the bottom up.

MAX_GROWTH = 1.5  # If the arcs grow by more than this factor, the old ranks suit the new costs badly.
STEPS_PER_CALL = 1 << 24  # keeps each kernel call well under a second


def repair(
    old: Hierarchy, old_graph: Graph, graph: Graph, measures: Array, changed: Array
) -> Hierarchy | None:
    """Return a hierarchy of `graph`, which is `old_graph` with other costs, or None if it needs new ranks.

    `measures` has a MEASURE for each entry of graph.arcs. `changed` lists the entries whose measure or cost
    is new.
    """
    count = len(old.ranks)
    room = min(int(MAX_GROWTH * len(old.halves)) + len(graph.arcs) // 2, MAX_LINKS)
    with Progress("Updating the hierarchy", count) as progress:
        draft = Draft.of(old, room)
        _recost_changed(old.ranks, graph, changed, draft)
        to_risen = np.full(2 * count, UNREACHABLE, np.int32)
        _climb_from_risen(old, draft, to_risen)
        _suspect_valleys(old.upward, draft, to_risen, np.empty_like(to_risen))
        _restore_originals(old.ranks, old_graph, graph, to_risen, draft)
        near = Surroundings.of(draft)
        rank = 0
        while rank < count and not draft.overflowed:
            start = rank
            rank = _mend(draft, graph, near, rank)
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
    """Start `to_risen`, by carrying old costs up the hierarchy from the risen arcs.

    A FORWARD slot gets the cost from the nearest risen arc's head up to its rank. A BACKWARD slot gets the
    cost from its rank down to the nearest risen arc and through it.
    """
    for rank in range(len(old.ranks)):
        if not draft.is_stale[rank]:
            continue
        for slot in both_slots(rank):
            for index in arc_range(old.upward, slot):
                arc = old.upward.arcs[index]
                if old.halves[index] < 0 and draft.arcs[index].cost > arc.cost:
                    tail = rank
                    head = vertex_of(arc.to)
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
    """Tell whether a valley's witness may have taken a risen arc, and the path over the top is no witness."""
    for entering in arc_range(upward, slot_of(rank, BACKWARD)):
        for leaving in arc_range(upward, slot_of(rank, FORWARD)):
            into = upward.arcs[entering]
            out = upward.arcs[leaving]
            by_risen = to_risen[into.to] + to_risen[out.to]
            by_top = to_top[into.to] + to_top[out.to]
            if by_risen <= into.cost + out.cost < by_top:
                return True
    return False


@kernel
def _suspect_valleys(upward: Graph, draft: Draft, to_risen: Array, to_top: Array) -> None:
    """Carry `to_risen` down to every rank, and mark as suspect those with a valley in doubt.

    `to_top` gets the new costs to and from the highest rank. A path through that rank is a witness for most
    valleys that include a penalty. Without it, those would be in doubt wherever on the map a cost had risen.
    """
    top = len(draft.is_suspect) - 1
    for rank in range(top, -1, -1):
        # The least by which a path through a risen arc exceeds any valley here. If above 0, none is in doubt.
        least_excess = 0
        for slot in both_slots(rank):
            least = UNREACHABLE
            by_risen = signed(to_risen[opposite(slot)])
            by_top = UNREACHABLE if rank < top else 0
            for index in arc_range(upward, slot):
                arc = upward.arcs[unsigned(index)]
                above = unsigned(opposite(arc.to))
                least = min(least, to_risen[arc.to] - arc.cost)
                by_risen = min(by_risen, to_risen[above] + arc.cost)
                by_top = min(by_top, to_top[above] + draft.arcs[unsigned(index)].cost)
            to_risen[opposite(slot)] = by_risen
            to_top[opposite(slot)] = by_top
            least_excess += least
        if least_excess <= 0 and _has_valley_in_doubt(upward, rank, to_risen, to_top):
            draft.is_suspect[rank] = True


@kernel
def _restore_originals(ranks: Array, old_graph: Graph, graph: Graph, to_risen: Array, draft: Draft) -> None:
    """Put back each original arc that has become cheaper, or whose witness may have taken a risen arc."""
    for vertex in range(len(ranks)):
        tail = signed(ranks[vertex])
        for index in arc_range(graph, slot_of(vertex, FORWARD)):
            cost = signed(graph.arcs[index].cost)
            head_vertex = vertex_of(graph.arcs[index].to)
            head = signed(ranks[head_vertex])
            by_risen = to_risen[slot_of(tail, BACKWARD)] + to_risen[slot_of(head, FORWARD)]
            if (cost < old_graph.arcs[index].cost or by_risen <= cost < UNREACHABLE) and tail != head:
                offer(draft, tail, head, cost, ~head_vertex, NONE)


@kernel
def _mend(draft: Draft, graph: Graph, near: Surroundings, rank: int) -> int:
    """Repair ranks upward from this one, for about STEPS_PER_CALL steps. Return the rank to go on from."""
    steps = 0
    while rank < len(draft.is_stale) and steps < STEPS_PER_CALL:
        if draft.is_stale[rank] or draft.is_suspect[rank]:
            recost(draft, graph, rank)  # A half may have become cheaper, or been dropped.
        if draft.is_suspect[rank]:
            steps += examine(draft, near, rank)
        rank += 1
        steps += 1
    return rank
