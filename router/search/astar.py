"""A*, in one direction or both, with any consistent bound.

It is Dijkstra's algorithm with each key raised by a potential: a lower bound on the cost still to come (Hart,
Nilsson and Raphael, "A Formal Basis for the Heuristic Determination of Minimum Cost Paths", 1968). The search
from both ends is the consistent approach in Goldberg and Harrelson, "Computing the Shortest Path: A* Search
Meets Graph Theory", 2005.
"""

from router.core.arrays import Array
from router.core.kernel import helper, inlined, prefetch, signed
from router.search import heap
from router.search.bounds import Bound, cost_to_go, prefetch_bound
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    Graph,
    arc_range,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import (
    BOUNDED,
    SETTLED,
    UNSEEN,
    Workspace,
    cost_of,
    reset,
    set_path,
    touch,
    trace_path,
)


@inlined
def _potential(
    bound: Bound, work: Workspace, slot: int, sources: Array, targets: Array, both_ways: bool
) -> int:
    """Return what is added to a slot's cost to make its key, working out its bounds on first sight.

    Searching both ways, the sides use the same average of the two bounds with opposite signs. They
    then see the same non-negative reduced costs, which is what makes the stop rule right.
    """
    vertex = vertex_of(slot)
    ahead = work.labels[slot_of(vertex, FORWARD)]
    behind = work.labels[slot_of(vertex, BACKWARD)]
    if ahead.state == UNSEEN:
        ahead.state = behind.state = BOUNDED
        touch(work, slot_of(vertex, FORWARD))
        touch(work, slot_of(vertex, BACKWARD))
        ahead.note = cost_to_go(bound, vertex, FORWARD, targets)
        behind.note = cost_to_go(bound, vertex, BACKWARD, sources) if both_ways else 0
    average = (ahead.note - behind.note) // 2 if both_ways else signed(ahead.note)
    return int(average if side_of(slot) == FORWARD else -average)


@helper
def _push_seeds(
    bound: Bound, work: Workspace, side: int, sources: Array, targets: Array, both_ways: bool
) -> int:
    """Label and queue one side's seeds, and return the size of its queue."""
    size = 0
    for seed in sources if side == FORWARD else targets:
        slot = slot_of(seed.vertex, side)
        key = seed.cost + _potential(bound, work, slot, sources, targets, both_ways)
        if seed.cost < cost_of(work.labels[slot]):
            set_path(work.labels[slot], seed.cost, NONE)
            size = heap.push(work.queues[side], size, heap.entry(key, slot))
    return size


@helper
def astar(
    graph: Graph, bound: Bound, work: Workspace, sources: Array, targets: Array, both_ways: bool, best: int
) -> tuple[int, int, int]:
    """Find the cheapest path from any source seed to any target seed, if it costs less than `best`.

    Returns its cost (else `best`), how many vertices it left in work.path (else 0), and how many the
    search settled.
    """
    reset(work, 0)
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
            best, meeting = through, seed.vertex

    while size > 0 and other_size > 0:
        queue = work.queues[side]
        key, slot = heap.key_of(queue[0]), heap.item_of(queue[0])
        # The first path on which the sides meet need not be the best. One that is not yet found costs at
        # least the two least keys together.
        other_key = heap.key_of(work.queues[opposite(side), 0]) if both_ways else 0
        if key + other_key >= best:
            break
        for index in arc_range(graph, slot):  # these load while the heap is put in order
            prefetch(labels, graph.arcs[index].to)
            prefetch(graph.first, graph.arcs[index].to)
            prefetch_bound(bound, vertex_of(graph.arcs[index].to))
        size = heap.pop(queue, size)

        # A neighbour with the same key is as promising and nearer the goal, so it is settled next,
        # without a trip through the heap.
        while slot != NONE and labels[slot].state != SETTLED and key + other_key < best:
            labels[slot].state = SETTLED
            settled += 1
            cost_so_far = cost_of(labels[slot])
            tied = NONE
            for index in arc_range(graph, slot):
                arc = graph.arcs[index]
                cost = cost_so_far + arc.cost
                label = labels[arc.to]
                if cost >= cost_of(label):
                    continue
                new_key = cost + _potential(bound, work, arc.to, sources, targets, both_ways)
                if cost + label.note >= best:
                    continue
                set_path(label, cost, slot)
                prefetch(graph.arcs, graph.first[arc.to])
                through = cost + cost_of(labels[opposite(arc.to)])
                if through < best:
                    best, meeting = through, vertex_of(arc.to)
                if new_key == key and tied == NONE:
                    tied = arc.to
                else:
                    size = heap.push(queue, size, heap.entry(new_key, arc.to))
            slot = tied

        if both_ways:
            side = opposite(side)
            size, other_size = other_size, size
    return best, 0 if meeting == NONE else trace_path(work, meeting, work.path), settled
