"""A* on float weights, for when rounding them to costs might have picked the wrong one of two paths."""

import heapq

import numpy as np

from router.core.arrays import Array
from router.core.kernel import allocating_kernel, signed
from router.search.bounds import Bound, cost_to_go
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of
from router.search.workspace import SETTLED, Workspace, reset, touch, trace_path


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
    """Leave in work.path the path whose vertices' weights add up to the least, and return its length.

    Costs are weights rounded down, so a bound on costs, scaled back, is a bound on weights.
    """
    reset(work, 0)
    before = np.empty(len(weights))  # the weight up to each vertex; only those settled are written or read
    queue = [(0.0, 0.0, signed(seed.vertex), NONE) for seed in sources]
    heapq.heapify(queue)
    best, last = np.inf, NONE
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
                best, last = weight, vertex
        for index in arc_range(graph, slot):
            ahead = vertex_of(graph.arcs[index].to)
            is_beaten = work.labels[slot_of(ahead, FORWARD)].state == SETTLED and weight >= before[ahead]
            if graph.arcs[index].cost < UNREACHABLE and not is_beaten:
                key = weight + weight_per_cost * cost_to_go(bound, ahead, targets)
                heapq.heappush(queue, (key, weight, ahead, slot))
    if last == NONE:
        return 0
    touch(work, slot_of(last, BACKWARD))
    work.labels[slot_of(last, BACKWARD)].parent = NONE
    return trace_path(work, last, work.path)
