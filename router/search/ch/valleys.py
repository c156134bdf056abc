"""Examining the valleys u -> v -> w of one rank v, in a hierarchy that is being repaired.

A valley needs a shortcut unless a path that climbs from u and descends to w costs no more. The ranks that
such paths can reach are listed once, and all the u are carried through them together, one in each lane.
The ranks above v are not yet repaired, so a witness may be missed. That only adds a shortcut.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.kernel import helper, inlined, signed, unsigned
from router.core.lanes import LANES, add, filled, load, store, where_less
from router.core.scratch import untouched
from router.search import heap
from router.search.ch.draft import Draft, offer
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, opposite, slot_of, vertex_of

STEP = np.dtype([("lower", "<u4"), ("higher", "<u4"), ("cost", "<i4"), ("arc", "<u4")])  # between two rows


class Surroundings(NamedTuple):
    """The part of the hierarchy above v that can hold a witness. Each rank in it has a row, and v row 0."""

    places: Array  # one more than each rank's row; all zero between uses
    ranks: Array  # of each row
    budgets: Array  # for each row and side, what a witness that passes there must still cost less than
    queue: Array
    steps: Array  # for each side, its arcs by rising rank, so those of v come first
    step_counts: Array
    costs: Array  # for each row and lane

    @classmethod
    def of(cls, draft: Draft) -> "Surroundings":
        count = len(draft.is_suspect)
        return cls(
            places=untouched((count,), np.uint32),
            ranks=untouched((count,), np.uint32),
            budgets=untouched((count, 2), np.int64),
            queue=untouched((count + heap.SPARE,), np.int64),
            steps=untouched((2, len(draft.arcs)), STEP),
            step_counts=np.zeros(2, np.int64),
            costs=untouched((count, LANES), np.int32),
        )


@inlined
def _dearest(draft: Draft, slot: int) -> int:
    index, dearest = draft.lists[slot], 0
    while index != NONE:
        arc = draft.arcs[unsigned(index)]
        index = arc.next
        if arc.cost < UNREACHABLE:
            dearest = max(dearest, arc.cost)
    return dearest


@helper
def _survey(draft: Draft, near: Surroundings, rank: int) -> int:
    """List the surroundings of a rank, and return their number of rows."""
    near.ranks[0] = rank
    for side in (FORWARD, BACKWARD):
        near.budgets[0, side] = _dearest(draft, slot_of(rank, side)) + 1
        near.step_counts[side] = 0
    rows, size = 1, heap.push(near.queue, 0, heap.entry(rank, 0))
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
                    if near.places[above] == 0:
                        near.places[above], near.ranks[rows] = rows + 1, above
                        near.budgets[rows, FORWARD] = near.budgets[rows, BACKWARD] = 0
                        size = heap.push(near.queue, size, heap.entry(above, rows))
                        rows += 1
                    higher = unsigned(near.places[above] - 1)
                    near.budgets[higher, side] = max(near.budgets[higher, side], budget - arc.cost)
                    if lower == 0:  # A valley ends here, so its witness sets out on the other side.
                        back = opposite(side)
                        whole = near.budgets[0, back] + arc.cost
                        near.budgets[higher, back] = max(near.budgets[higher, back], whole)
                    step = near.steps[side, unsigned(near.step_counts[side])]
                    step.lower, step.higher, step.cost, step.arc = lower, higher, arc.cost, index
                    near.step_counts[side] += 1
                index = arc.next
    for row in range(rows):
        near.places[near.ranks[row]] = 0
    return rows


@inlined
def _relax(costs: Array, source: int, target: int, cost: int) -> None:
    through, best = add(load(costs, source), filled(cost)), load(costs, target)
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
            tail, head = signed(near.ranks[into.higher]), signed(near.ranks[out.higher])
            offer(draft, tail, head, into.cost + out.cost, signed(into.arc), signed(out.arc))


@helper
def examine(draft: Draft, near: Surroundings, rank: int) -> int:
    """Add the shortcuts that a rank's valleys need, and return how many steps that took."""
    rows = _survey(draft, near, rank)
    up = near.steps[FORWARD, : near.step_counts[FORWARD]]
    down = near.steps[BACKWARD, : near.step_counts[BACKWARD]]
    leaving, entering, work = up[: _own_count(up)], down[: _own_count(down)], 0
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
