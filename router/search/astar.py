"""A*, in one direction or both, with any consistent bound.

It is Dijkstra's algorithm with each key raised by a potential: a lower bound on the cost still to come (Hart,
Nilsson and Raphael, "A Formal Basis for the Heuristic Determination of Minimum Cost Paths", 1968). The search
from both ends is the consistent approach in Goldberg and Harrelson, "Computing the Shortest Path: A* Search
Meets Graph Theory", 2005.
"""

import heapq

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import allocating_kernel, helper, inlined, prefetch, signed, unsigned
from router.search import heap
from router.search.bounds import Bound, bounds_of, cost_to_go, set_goal_rows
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
from router.search.workspace import (
    SETTLED,
    Workspace,
    cost_of,
    reset,
    set_path,
    touch,
    trace_path,
)

PREFETCHED_ARCS = 4


@inlined
def _potential(
    bound: Bound, work: Workspace, slot: int, sources: Array, targets: Array, both_ways: bool
) -> tuple[int, int]:
    """Return a slot's potential, which is added to its cost to make its key, and a bound on the cost to come.

    In a search from both ends, both sides use the average of the two bounds, with opposite signs. They then
    see the same non-negative reduced costs, which is what makes the stop rule right.
    """
    ahead, behind = bounds_of(bound, work.goal_rows, vertex_of(slot), sources, targets, both_ways)
    average = (ahead - behind) >> 1 if both_ways else ahead
    return (average, ahead) if side_of(slot) == FORWARD else (-average, behind)


@inlined
def _label(work: Workspace, slot: int, cost: int, parent: int) -> None:
    if work.labels[unsigned(slot)].saving == 0:
        touch(work, slot)
    set_path(work.labels[unsigned(slot)], cost, parent)


@helper
def _push_seeds(
    bound: Bound, work: Workspace, side: int, sources: Array, targets: Array, both_ways: bool
) -> int:
    """Label and queue one side's seeds, and return the size of its queue."""
    size = 0
    for seed in sources if side == FORWARD else targets:
        slot = slot_of(seed.vertex, side)
        if seed.cost < cost_of(work.labels[slot]):
            _label(work, slot, signed(seed.cost), signed(NONE))
            key = seed.cost + _potential(bound, work, slot, sources, targets, both_ways)[0]
            size = heap.push(work.queues[side], size, heap.entry(key, slot))
    return size


@inlined
def _prefetch_scan(graph: Graph, bound: Bound, work: Workspace, slot: int) -> None:
    """Start loading what scanning this slot will read.

    The loop has a fixed length, so the processor never mispredicts its end. Loading a few arcs too many is
    harmless.
    """
    first = signed(graph.first[unsigned(slot)])
    for step in range(PREFETCHED_ARCS if len(graph.arcs) else 0):
        to = graph.arcs[unsigned(min(first + step, len(graph.arcs) - 1))].to
        prefetch(work.labels, to)
        prefetch(graph.first, to)
        prefetch(bound.landmarks.rows, vertex_of(to))


@helper
def astar(
    graph: Graph, bound: Bound, work: Workspace, sources: Array, targets: Array, both_ways: bool, best: int
) -> tuple[int, int, int]:
    """Find the cheapest path from any source seed to any target seed, if it costs less than `best`.

    Returns its cost (else `best`), how many vertices it left in work.path (else 0), and how many the
    search settled.
    """
    reset(work, 0)
    set_goal_rows(bound.landmarks, sources, targets, work.goal_rows)
    labels = work.labels
    meeting = NONE
    settled = 0
    side = FORWARD
    size = _push_seeds(bound, work, side, sources, targets, both_ways)
    other_size = _push_seeds(bound, work, opposite(side), sources, targets, both_ways)
    for seed in sources:
        slot = slot_of(seed.vertex, FORWARD)
        through = cost_of(labels[slot]) + cost_of(labels[opposite(slot)])
        if through < best:
            best = through
            meeting = seed.vertex

    while size > 0 and other_size > 0:
        queue = work.queues[side]
        key = heap.key_of(queue[0])
        slot = heap.item_of(queue[0])
        # The first path on which the sides meet need not be the best. But any path not yet found costs at
        # least the sum of the two least keys, so the search can stop when that reaches `best`.
        other_key = heap.key_of(work.queues[opposite(side), 0]) if both_ways else 0
        if key + other_key >= best:
            break
        if not both_ways:
            _prefetch_scan(graph, bound, work, slot)

        # Instead of a pop and a push, the first improved neighbour replaces this slot at the top of the heap.
        # New entries win ties, since a neighbour with the same key is as promising and nearer the goal.
        is_replaced = False
        if labels[slot].state != SETTLED:
            labels[slot].state = SETTLED
            settled += 1
            cost_so_far = cost_of(labels[slot])
            for index in arc_range(graph, slot):
                arc = graph.arcs[unsigned(index)]
                cost = cost_so_far + arc.cost
                if cost >= cost_of(labels[arc.to]):
                    continue
                potential, to_go = _potential(bound, work, signed(arc.to), sources, targets, both_ways)
                if cost + to_go >= best:
                    continue
                _label(work, signed(arc.to), cost, slot)
                prefetch(graph.arcs, graph.first[arc.to])
                through = cost + cost_of(labels[opposite(arc.to)])
                if through < best:
                    best = through
                    meeting = vertex_of(arc.to)
                if is_replaced:
                    size = heap.push(queue, size, heap.entry(cost + potential, arc.to), True)
                else:
                    heap.replace(queue, size, heap.entry(cost + potential, arc.to), True)
                    is_replaced = True
        if not is_replaced:
            size = heap.pop(queue, size)

        # The sides take turns. One keeps its turn while its least key stays the same, or the two could pass
        # each other on different paths of equal cost.
        if both_ways and heap.key_of(queue[0]) != key:
            if size > 0:  # Load this side's next slot while the other side works.
                _prefetch_scan(graph, bound, work, heap.item_of(queue[0]))
            side = opposite(side)
            size, other_size = other_size, size
    length = 0 if meeting == NONE else trace_path(work, meeting, work.path)
    return best, length, settled


@allocating_kernel
def lightest_path(
    graph: Graph,
    weights: Array,
    bound: Bound,
    weight_per_cost: float,
    work: Workspace,
    sources: Array,
    targets: Array,
) -> int:
    """Run A* on float weights, one for each vertex. Leave the path in work.path, and return its length.

    This is for a user's own graph, where rounding weights to integer costs could pick the wrong one of two
    nearly equal paths. Costs are weights rounded down, so a bound on costs, scaled back, bounds the weights.
    """
    reset(work, 0)
    # The weight of the best path to each vertex. Only the entries of settled vertices are valid.
    before = np.empty(len(weights))
    queue = [(0.0, 0.0, signed(seed.vertex), NONE) for seed in sources]
    heapq.heapify(queue)
    best = np.inf
    last = NONE
    while queue and queue[0][0] < best:
        _, weight, vertex, parent = heapq.heappop(queue)
        slot = slot_of(vertex, FORWARD)
        label = work.labels[slot]
        if label.state != SETTLED:
            touch(work, slot)
        elif weight >= before[vertex]:
            continue
        label.state = SETTLED
        label.parent = parent
        before[vertex] = weight
        weight += weights[vertex]
        for seed in targets:
            if seed.vertex == vertex and weight < best:
                best = weight
                last = vertex
        for index in arc_range(graph, slot):
            ahead = vertex_of(graph.arcs[index].to)
            is_beaten = work.labels[slot_of(ahead, FORWARD)].state == SETTLED and weight >= before[ahead]
            if graph.arcs[index].cost < UNREACHABLE and not is_beaten:
                key = weight + weight_per_cost * cost_to_go(bound, ahead, targets)
                heapq.heappush(queue, (key, weight, ahead, slot))
    if last == NONE:
        return 0
    # `trace_path` also follows the backward side from the last vertex, so end that side at once.
    touch(work, slot_of(last, BACKWARD))
    work.labels[slot_of(last, BACKWARD)].parent = NONE
    return trace_path(work, last, work.path)
