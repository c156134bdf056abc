"""A hierarchy as A*'s bound (CH-Potentials), for a graph whose costs have risen since it was built.

The bound is the exact cost before the rise, so it is consistent. It is worked out only for the vertices
that A* asks about, and those above them.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.kernel import helper, inlined, signed
from router.search import heap
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, vertex_of

# For each rank: the cost to the targets going only down, and by any path (NONE until it is worked out).
TO_GO = np.dtype([("downward", "<i4"), ("best", "<i4")])


class CHPotential(NamedTuple):
    upward: Graph
    ranks: Array
    to_go: Array
    touched: Array  # touched[0] counts the ranks listed after it
    pending: Array  # a heap while aiming, and a stack afterwards


def new_potential(hierarchy: Hierarchy) -> CHPotential:
    count = len(hierarchy.ranks)
    to_go = records(TO_GO, count, downward=UNREACHABLE, best=NONE)
    pending = np.empty(len(hierarchy.upward.arcs) + 2 * count + heap.SPARE, np.int64)
    return CHPotential(hierarchy.upward, hierarchy.ranks, to_go, np.zeros(count + 1, np.uint32), pending)


NO_POTENTIAL = new_potential(NO_HIERARCHY)


@inlined
def _touch(guide: CHPotential, rank: int) -> None:
    if guide.to_go[rank].downward == UNREACHABLE and guide.to_go[rank].best == NONE:
        guide.touched[0] += 1
        guide.touched[guide.touched[0]] = rank


@inlined
def _lower(guide: CHPotential, size: int, rank: int, cost: int) -> int:
    if cost >= guide.to_go[rank].downward:
        return size
    _touch(guide, rank)
    guide.to_go[rank].downward = cost
    return heap.push(guide.pending, size, heap.entry(cost, rank))


@helper
def set_targets(guide: CHPotential, targets: Array) -> None:
    """Forget the last targets, and search up from these."""
    for index in range(guide.touched[0]):
        to_go = guide.to_go[guide.touched[index + 1]]
        to_go.downward, to_go.best = UNREACHABLE, NONE
    guide.touched[0] = size = 0
    for seed in targets:
        size = _lower(guide, size, signed(guide.ranks[seed.vertex]), signed(seed.cost))
    while size > 0:
        cost, rank = heap.key_of(guide.pending[0]), heap.item_of(guide.pending[0])
        size = heap.pop(guide.pending, size)
        if cost == guide.to_go[rank].downward:
            for index in arc_range(guide.upward, 2 * rank + BACKWARD):
                arc = guide.upward.arcs[index]
                size = _lower(guide, size, vertex_of(arc.to), cost + arc.cost)


@helper
def potential_of(guide: CHPotential, vertex: int) -> int:
    """A best path goes straight down, or else first up an arc and on by the best path from there."""
    stack, depth = guide.pending, 1
    stack[0] = guide.ranks[vertex]
    while depth > 0:
        rank, waiting = stack[depth - 1], depth
        if guide.to_go[rank].best != NONE:
            depth -= 1
            continue
        best = signed(guide.to_go[rank].downward)
        for index in arc_range(guide.upward, 2 * rank + FORWARD):
            arc = guide.upward.arcs[index]
            if guide.to_go[vertex_of(arc.to)].best == NONE:
                stack[depth], depth = vertex_of(arc.to), depth + 1
            else:
                best = min(best, guide.to_go[vertex_of(arc.to)].best + arc.cost)
        if depth == waiting:
            _touch(guide, rank)
            guide.to_go[rank].best, depth = best, depth - 1
    return signed(guide.to_go[stack[0]].best)
