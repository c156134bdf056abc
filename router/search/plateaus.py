"""Plateaus: the stretches that the best paths from the sources and the best paths to the targets share.

The *via path* of a vertex is the best path to it, followed by the best path from it. All the vertices of a
plateau have the same via path, and any part of that path which costs less than the plateau is a best path.
So a long plateau means a route with no small detour in it. See Abraham, Delling, Goldberg and Werneck,
"Alternative Routes in Road Networks", 2013.

Without a hierarchy, a tree is grown from each end, and every plateau is found. With one, the only vertices
tried are those that a climb from either end reaches. That misses a few plateaus on minor roads, but those
found are exact: the true cost of any rank follows from the ranks above it, and is worked out when needed.
Where a function here says "vertex", a hierarchy has a rank.
"""

from router.core.arrays import Array, Record
from router.jit.kernels import helper, inlined, pasted, signed, unsigned
from router.search import heap
from router.search.ch.query import (
    Hierarchy,
    arc_between,
    halves_of,
    slot_holding,
    unpack_path,
)
from router.search.ch.transit import is_stalled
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
from router.search.workspace import SETTLED, Workspace, cost_of, relax, reset, set_path, touch, trace_path

PRECISION = 0.03  # On a hierarchy, each end of a plateau may be put short by this share of its path's cost.


@pasted
def find_plateaus(
    hierarchy: Hierarchy,
    work: Workspace,
    sources: Array,
    targets: Array,
    max_cost: int,
    min_span: int,
    found: Array,
) -> int:
    """Fill the heap `found` with a vertex of each plateau, cheap paths with long plateaus first. Count them.

    Each spans at least `min_span`, on a path of at most `max_cost` that `via_path` reads from the workspace.
    With an empty hierarchy, `grow_corridor` must have been run up to `max_cost`.
    """
    if len(hierarchy.ranks):
        _climb(hierarchy, work, sources, targets, max_cost)
    count = 0
    for reached in work.touched[1 : work.touched[0] + 1]:
        via = vertex_of(reached)
        if _mark_of(work, via).extra or cost_of(work.labels[reached]) > max_cost:
            continue
        cost = _via_cost(hierarchy, work, signed(reached))
        if cost > max_cost:
            continue
        _mark_of(work, via).extra = 1
        first = _follow_plateau(hierarchy, work, slot_of(via, FORWARD), cost)
        last = _follow_plateau(hierarchy, work, slot_of(via, BACKWARD), cost)
        # The costs before and after the plateau may add up to this much.
        allowed = cost - min_span
        before = _cost_beyond(hierarchy, work, first, cost, allowed - _parent_cost(work, last))
        after = _cost_beyond(hierarchy, work, last, cost, allowed - before)
        if before + after <= allowed:
            count = heap.push(found, count, heap.entry(cost + before + after, via))
    return count


@inlined
def via_path(hierarchy: Hierarchy, work: Workspace, sources: Array, via: int) -> tuple[int, int]:
    """Write a via path to work.path. Return its cost, and its number of vertices or NONE if too many."""
    cost = cost_of(work.labels[slot_of(via, FORWARD)]) + cost_of(work.labels[slot_of(via, BACKWARD)])
    if len(hierarchy.ranks) == 0:
        return cost, trace_path(work, via, work.path)
    return cost, unpack_path(hierarchy, work, sources, via)[0]


@helper
def _climb(hierarchy: Hierarchy, work: Workspace, sources: Array, targets: Array, max_cost: int) -> None:
    """Run Dijkstra's algorithm up the hierarchy from each end. A label's cost may still be too high."""
    reset(work, 0)
    upward = hierarchy.upward
    for side in range(2):
        queue = work.queues[side]
        size = 0
        for seed in sources if side == FORWARD else targets:
            slot = slot_of(hierarchy.ranks[seed.vertex], side)
            size = relax(work, side, size, slot, signed(seed.cost), NONE)
        while size > 0 and heap.key_of(queue[0]) <= max_cost:
            cost = heap.key_of(queue[0])
            slot = heap.item_of(queue[0])
            size = heap.pop(queue, size)
            if cost > cost_of(work.labels[slot]) or is_stalled(upward, work, slot, cost):
                continue
            for index in arc_range(upward, slot):
                arc = upward.arcs[unsigned(index)]
                size = relax(work, side, size, signed(arc.to), cost + arc.cost, slot)


@helper
def _settle_from_above(upward: Graph, work: Workspace, slot: int) -> None:
    """Make a slot's label exact: the best path either climbs to it, or comes down from a higher rank."""
    stack = work.queues[FORWARD]
    stack[0] = slot
    size = 1
    while size > 0:
        slot = stack[unsigned(size - 1)]
        label = work.labels[unsigned(slot)]
        if label.state == SETTLED:
            size -= 1
            continue
        size_before = size
        cost = cost_of(label)
        parent = signed(label.parent)
        for index in arc_range(upward, opposite(slot)):
            arc = upward.arcs[unsigned(index)]
            higher = opposite(signed(arc.to))
            above = work.labels[unsigned(higher)]
            # As in the hierarchy's own search, this has no branches for the processor to mispredict.
            through = cost_of(above) + arc.cost
            parent += (higher - parent) * (through < cost)
            cost = min(cost, through)
            stack[unsigned(size)] = higher
            size += (above.state != SETTLED) & (arc.cost <= cost)
        if size == size_before:
            if label.saving == 0:
                touch(work, slot)
            set_path(label, cost, parent)
            label.state = SETTLED


@inlined
def _true_cost(hierarchy: Hierarchy, work: Workspace, slot: int) -> int:
    """Return the cost between a slot's vertex and its end of the trip."""
    if len(hierarchy.ranks) and work.labels[unsigned(slot)].state != SETTLED:
        _settle_from_above(hierarchy.upward, work, slot)
    return cost_of(work.labels[unsigned(slot)])


@inlined
def _via_cost(hierarchy: Hierarchy, work: Workspace, slot: int) -> int:
    """Return the cost of the via path of a slot's vertex."""
    return _true_cost(hierarchy, work, slot) + _true_cost(hierarchy, work, opposite(slot))


@inlined
def _mark_of(work: Workspace, vertex: int) -> Record:
    """Return the label whose `extra` is 1 once the vertex has been counted to a plateau."""
    return work.labels[slot_of(vertex, FORWARD)]


@helper
def _follow_plateau(hierarchy: Hierarchy, work: Workspace, slot: int, cost: int) -> int:
    """Go toward a slot's end of the trip while the via path has this cost, and return the last such slot.

    Where paths tie, a vertex counts only to the first plateau that reaches it.
    """
    while work.labels[slot].parent != NONE:
        parent = signed(work.labels[slot].parent)
        mark = _mark_of(work, vertex_of(parent))
        if mark.extra or _via_cost(hierarchy, work, parent) != cost:
            break
        mark.extra = 1
        slot = parent
    return slot


@inlined
def _parent_cost(work: Workspace, slot: int) -> int:
    parent = work.labels[slot].parent
    return 0 if parent == NONE else cost_of(work.labels[parent])


@helper
def _cost_beyond(hierarchy: Hierarchy, work: Workspace, slot: int, cost: int, allowed: int) -> int:
    """Return the cost between the end of a plateau, whose last slot is given, and that end of the trip.

    If the arc to the slot's parent is a shortcut, the plateau ends inside it, and is found by halving it.
    That stops as soon as the answer is known to be above `allowed`.
    """
    side = side_of(slot)
    parent = signed(work.labels[slot].parent)
    # The costs of the outermost vertex that is known to be on the plateau, and of the innermost that is not.
    inner = cost_of(work.labels[slot])
    outer = _parent_cost(work, slot)
    if len(hierarchy.ranks) and parent != NONE and outer <= allowed:
        tail, head = (parent, slot) if side == FORWARD else (slot, parent)
        arc = arc_between(hierarchy.upward, vertex_of(tail), vertex_of(head))
        while hierarchy.halves[arc] >= 0 and outer <= allowed:
            if inner - outer < cost * PRECISION:
                return inner
            first, second = halves_of(hierarchy, arc)
            near, far = (second, first) if side == FORWARD else (first, second)
            skipped = vertex_of(slot_holding(hierarchy.upward, second))
            middle = inner - hierarchy.upward.arcs[near].cost
            if middle + _true_cost(hierarchy, work, slot_of(skipped, opposite(side))) == cost:
                inner = middle
                arc = far
            else:
                outer = middle
                arc = near
    # The arc that leaves the plateau's last vertex counts as part of it, so one vertex alone has a span.
    return inner if side == FORWARD else outer
