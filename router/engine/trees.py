"""Durations and lengths along trees of cheapest paths, from any number of MEASURED_SEEDs.

A time belongs to the cheapest route, which need not be the quickest. So to learn all that lies within a time,
`candidates` first lists what may, with a ceiling on the cost of each, and `best_paths` then gives the truth.
"""

import numpy as np

from router.core.arrays import Array, records
from router.graph.turns import TurnGraph, measure_turn
from router.jit.kernels import allocating_kernel, inlined, kernel, signed
from router.search import heap
from router.search.dijkstra import Frontier, clear, grow_to
from router.search.graph import (
    FORWARD,
    NONE,
    SEED,
    UNREACHABLE,
    arc_range,
    cheapest_arc,
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import SETTLED, Workspace, cost_of, relax, settled_slots

# The cheapest path between a vertex and any seed, and which seed that is. With none, it costs UNREACHABLE.
PATH = np.dtype([(name, "<i8") for name in ("cost", "duration_ms", "length_cm", "seed")])
LONGEST_MS = np.iinfo(np.int32).max  # that a label can hold


def candidates(
    edges: Array, turns: TurnGraph, work: Workspace, seeds: Array, side: int, limit_ms: float
) -> Array:
    """Return as SEEDs each vertex whose cheapest path takes at most this long, its neighbours, and others.

    The search follows no path beyond the limit. So a cost is that of some path, and may not be the least.
    """
    clear(work, 0)
    size = Frontier(turns.graph, work, side, seeds).size
    _flood(edges, turns, work, seeds, side, size, int(min(limit_ms, LONGEST_MS)))
    slots = settled_slots(work)
    return records(SEED, len(slots), vertex=vertex_of(slots), cost=UNREACHABLE - work.labels["saving"][slots])


def best_paths(
    edges: Array, turns: TurnGraph, work: Workspace, seeds: Array, side: int, goals: Array, ceilings: Array
) -> Array:
    """Return the PATH of each goal vertex. One that costs more than its ceiling may be given as none."""
    grow_to(turns.graph, work, seeds, side, goals, ceilings)
    return _measure(edges, turns, work, seeds, side, goals.astype(np.int64))


def cheapest_of_each(groups: Array, costs: Array) -> Array:
    """Return the index of the least cost in each numbered group, where that is below UNREACHABLE."""
    by_cost = np.lexsort((costs, groups))
    best = by_cost[np.diff(groups[by_cost], prepend=NONE) > 0]
    reached: Array = best[costs[best] < UNREACHABLE]
    return reached


@inlined
def _measure_arc(edges: Array, turns: TurnGraph, slot: int, arc: int) -> tuple[int, int]:
    """Return the duration and length of one of a slot's arcs, on either side."""
    tail = vertex_of(slot) if side_of(slot) == FORWARD else vertex_of(turns.graph.arcs[arc].to)
    return measure_turn(edges, turns, tail, arc)


@kernel
def _flood(
    edges: Array, turns: TurnGraph, work: Workspace, seeds: Array, side: int, size: int, limit_ms: int
) -> None:
    """Run Dijkstra's algorithm from the queued seeds. Each label's `note` is its path's duration."""
    labels = work.labels
    queue = work.queues[side]
    for seed in seeds[::-1]:  # of equal seeds, the first counts
        if seed.cost == cost_of(labels[slot_of(seed.vertex, side)]):
            labels[slot_of(seed.vertex, side)].note = seed.duration_ms
    while size > 0:
        cost = heap.key_of(queue[0])
        slot = heap.item_of(queue[0])
        size = heap.pop(queue, size)
        label = labels[slot]
        goes_on = label.state != SETTLED and label.note <= limit_ms
        label.state = SETTLED
        if not goes_on:
            continue
        for index in arc_range(turns.graph, slot):
            arc = turns.graph.arcs[index]
            if cost + arc.cost < cost_of(labels[arc.to]):
                size = relax(work, side, size, signed(arc.to), cost + arc.cost, slot)
                duration_ms, _ = _measure_arc(edges, turns, slot, index)
                labels[arc.to].note = min(label.note + duration_ms, LONGEST_MS)


@allocating_kernel
def _measure(edges: Array, turns: TurnGraph, work: Workspace, seeds: Array, side: int, goals: Array) -> Array:
    """Measure the settled goals' paths, each arc once. A measured label's `note` is its row of `known`."""
    labels = work.labels
    stack = work.path
    known = np.empty(work.touched[0] + 1, PATH)
    none = known[0]
    none.cost = UNREACHABLE
    none.duration_ms = none.length_cm = 0
    none.seed = NONE
    count = 1
    for index, seed in enumerate(seeds):
        label = labels[slot_of(seed.vertex, side)]
        if label.state == SETTLED and label.note == 0 and seed.cost == cost_of(label):
            path = known[count]
            path.cost = seed.cost
            path.duration_ms = seed.duration_ms
            path.length_cm = seed.length_cm
            path.seed = index
            label.note = count
            count += 1

    paths = np.empty(len(goals), PATH)
    for index, goal in enumerate(goals):
        slot = slot_of(goal, side)
        depth = 0
        while labels[slot].state == SETTLED and labels[slot].note == 0:
            stack[depth] = slot
            depth += 1
            slot = labels[slot].parent
        for child in stack[:depth][::-1]:
            duration_ms, length_cm = _measure_arc(edges, turns, slot, cheapest_arc(turns.graph, slot, child))
            before = known[labels[slot].note]
            path = known[count]
            path.cost = cost_of(labels[child])
            path.duration_ms = before.duration_ms + duration_ms
            path.length_cm = before.length_cm + length_cm
            path.seed = before.seed
            labels[child].note = count
            count += 1
            slot = signed(child)
        paths[index] = known[labels[slot].note]
    return paths
