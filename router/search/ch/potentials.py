"""A hierarchy as A*'s bound (CH-Potentials), for a graph whose costs have risen since it was built.

The bound is the exact cost before the rise, so it is consistent. It is worked out only for the vertices
that A* asks about, and those above them. See Strasser and Zeitz, "A Fast and Tight Heuristic for A* in Road
Networks", 2021.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import helper, inlined, signed
from router.search import heap
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of
from router.storage.scratch import untouched

# For each rank, how far below UNREACHABLE its cost to the targets lies going only down, and one more than its
# cost by any path. So both are zero until they are worked out.
TO_GO = np.dtype([("downward_saving", "<i4"), ("best_plus_one", "<i4")])


class CHPotential(NamedTuple):
    upward: Graph
    ranks: Array
    to_go: Array
    touched: Array  # touched[0] counts the ranks listed after it
    pending: Array  # a heap in `set_targets`, and a stack in `potential_of`


def new_potential(hierarchy: Hierarchy) -> CHPotential:
    count = len(hierarchy.ranks)
    return CHPotential(
        upward=hierarchy.upward,
        ranks=hierarchy.ranks,
        to_go=untouched((count,), TO_GO),
        touched=untouched((count + 1,), np.uint32),
        pending=untouched((len(hierarchy.upward.arcs) + 2 * count + heap.SPARE,), np.int64),
    )


NO_POTENTIAL = new_potential(NO_HIERARCHY)


@inlined
def _downward_cost(potential: CHPotential, rank: int) -> int:
    return UNREACHABLE - signed(potential.to_go[rank].downward_saving)


@inlined
def _best_cost(potential: CHPotential, rank: int) -> int:
    """Return a rank's cost to the targets, or NONE if it is not yet worked out."""
    return signed(potential.to_go[rank].best_plus_one) - 1


@inlined
def _touch(potential: CHPotential, rank: int) -> None:
    if _downward_cost(potential, rank) == UNREACHABLE and _best_cost(potential, rank) == NONE:
        potential.touched[0] += 1
        potential.touched[potential.touched[0]] = rank


@inlined
def _relax(potential: CHPotential, size: int, rank: int, cost: int) -> int:
    if cost >= _downward_cost(potential, rank):
        return size
    _touch(potential, rank)
    potential.to_go[rank].downward_saving = UNREACHABLE - cost
    return heap.push(potential.pending, size, heap.entry(cost, rank))


@helper
def set_targets(potential: CHPotential, targets: Array) -> None:
    """Forget the last targets, and search up from these."""
    for index in range(potential.touched[0]):
        to_go = potential.to_go[potential.touched[index + 1]]
        to_go.downward_saving = to_go.best_plus_one = 0
    potential.touched[0] = size = 0
    for seed in targets:
        size = _relax(potential, size, signed(potential.ranks[seed.vertex]), signed(seed.cost))
    while size > 0:
        cost = heap.key_of(potential.pending[0])
        rank = heap.item_of(potential.pending[0])
        size = heap.pop(potential.pending, size)
        if cost == _downward_cost(potential, rank):
            for index in arc_range(potential.upward, slot_of(rank, BACKWARD)):
                arc = potential.upward.arcs[index]
                size = _relax(potential, size, vertex_of(arc.to), cost + arc.cost)


@helper
def potential_of(potential: CHPotential, vertex: int) -> int:
    """Return the cost from a vertex to the targets.

    A best path goes straight down, or else first up an arc and on by the best path from there. So a rank
    stays on the stack until all its upward neighbours are worked out.
    """
    stack = potential.pending
    stack[0] = potential.ranks[vertex]
    depth = 1
    while depth > 0:
        rank = stack[depth - 1]
        depth_before = depth
        if _best_cost(potential, rank) != NONE:
            depth -= 1
            continue
        best = _downward_cost(potential, rank)
        for index in arc_range(potential.upward, slot_of(rank, FORWARD)):
            arc = potential.upward.arcs[index]
            if _best_cost(potential, vertex_of(arc.to)) == NONE:
                stack[depth] = vertex_of(arc.to)
                depth += 1
            else:
                best = min(best, _best_cost(potential, vertex_of(arc.to)) + arc.cost)
        if depth == depth_before:
            _touch(potential, rank)
            potential.to_go[rank].best_plus_one = best + 1
            depth -= 1
    return _best_cost(potential, stack[0])
