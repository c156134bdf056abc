"""Lower bounds on the cost between two vertices, which steer A*.

There are three: a hierarchy of the graph before its costs rose, the straight line, and landmarks. Each is
consistent: along an arc it falls by no more than the arc's cost. So A* settles a vertex once, at its true
cost.

The first is CH-Potentials: Strasser and Zeitz, "A Fast and Tight Heuristic for A* in Road Networks", 2021.
The bound is the exact cost before the rise. It is worked out only for the vertices that A* asks about, and
for those above them in the hierarchy.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import helper, inlined, signed, unsigned
from router.search import heap
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of
from router.storage.scratch import untouched

# Two costs from each rank to the targets, both stored so that zero means "not worked out".
# `downward_saving` is UNREACHABLE minus the cost of the best path that only descends.
# `best_plus_one` is the cost of the best path of any shape, plus one.
TO_GO = np.dtype([("downward_saving", "<i4"), ("best_plus_one", "<i4")])


class CHPotential(NamedTuple):
    """A hierarchy, and one thread's scratch arrays for using it as a bound."""

    upward: Graph
    ranks: Array
    to_go: Array
    touched: Array  # The ranks that have an entry in `to_go`, from index 1 on; touched[0] is their number.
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
    potential.touched[0] = 0
    size = 0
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


# The straight line and landmarks, and the choice between the three bounds.

DEFAULT_LANDMARKS = 16  # With 16-bit entries, a vertex's row then fills one cache line.
LARGE_MAP_LANDMARKS = 8
NO_POSITIONS = np.empty((0, 3))


class LandmarkTable(NamedTuple):
    """A row for each vertex. In any column, (row[v] - row[t]) * quantum is at most the cost from v to t."""

    rows: Array  # uint16 or int32; router.search.landmarks describes them
    quantum: int


NO_LANDMARKS = LandmarkTable(rows=np.empty((0, 2), np.uint16), quantum=1)


class Bound(NamedTuple):
    """The tables of one bound. With all empty the bound is zero, and A* is Dijkstra's algorithm."""

    positions: Array = NO_POSITIONS  # x, y, z of each vertex, in units of cost
    landmarks: LandmarkTable = NO_LANDMARKS
    guide: CHPotential = NO_POTENTIAL  # Call `set_targets` on it first. It works only for a forward search.


def great_circle_bound(graph: Graph, positions_m: Array) -> Bound:
    """Scale positions by the graph's own least cost per metre, so that no arc beats the straight line."""
    tails, heads, costs = graph.arc_list()
    straight_m = np.linalg.norm(positions_m[tails] - positions_m[heads], axis=1)
    moves = straight_m > 0
    cost_per_m = (costs[moves] / straight_m[moves]).min() if moves.any() else 0.0
    rounding_margin = 1 - 1e-6
    return Bound(positions=(positions_m - positions_m[0]) * (cost_per_m * rounding_margin))


@inlined
def _straight_line(positions: Array, start: int, end: int) -> int:
    squares = 0.0
    for axis in range(3):
        squares += (positions[start, axis] - positions[end, axis]) ** 2
    return int(min(math.sqrt(squares), UNREACHABLE))


@inlined
def _greatest_difference(rows: Array, start: int, end: int, width: int) -> int:
    """Return the most by which a column of the start's row exceeds that of the end's, or 0."""
    best = np.int32(0)
    for column in range(width):
        best = max(
            best, np.int32(signed(rows[unsigned(start), column]) - signed(rows[unsigned(end), column]))
        )
    return signed(best)


@inlined
def landmark_bound(table: LandmarkTable, start: int, end: int) -> int:
    """By the triangle inequality, each column's difference is at most the cost from start to end."""
    rows = table.rows
    if rows.shape[1] == 2 * DEFAULT_LANDMARKS:  # A constant width compiles to a few vector instructions.
        return table.quantum * _greatest_difference(rows, start, end, 2 * DEFAULT_LANDMARKS)
    if rows.shape[1] == 2 * LARGE_MAP_LANDMARKS:
        return table.quantum * _greatest_difference(rows, start, end, 2 * LARGE_MAP_LANDMARKS)
    return table.quantum * _greatest_difference(rows, start, end, rows.shape[1])


@helper
def set_goal_rows(table: LandmarkTable, sources: Array, targets: Array, goal_rows: Array) -> None:
    """Merge the landmark rows of each side's goals into one row, which bounds the cost to the nearest goal.

    Each column takes the goal that gives the lowest bound, with that seed's own cost counted in.
    """
    if len(table.rows) == 0:
        return
    ahead = goal_rows[FORWARD]
    behind = goal_rows[BACKWARD]
    for column in range(table.rows.shape[1]):
        ahead[column] = 0
        behind[column] = UNREACHABLE
    for seed in targets:
        row = table.rows[seed.vertex]
        quanta = seed.cost // table.quantum
        for column in range(len(row)):
            ahead[column] = max(ahead[column], signed(row[column]) - quanta)
    for seed in sources:
        row = table.rows[seed.vertex]
        quanta = seed.cost // table.quantum
        for column in range(len(row)):
            behind[column] = min(behind[column], signed(row[column]) + quanta)


@inlined
def _greatest_differences(rows: Array, goal_rows: Array, vertex: int, width: int) -> tuple[int, int]:
    """Return, in quanta, the bounds from a vertex to the targets and from the sources to it."""
    ahead = behind = np.int32(0)
    for column in range(width):
        own = signed(rows[unsigned(vertex), column])
        ahead = max(ahead, np.int32(own - goal_rows[FORWARD, column]))
        behind = max(behind, np.int32(goal_rows[BACKWARD, column] - own))
    return signed(ahead), signed(behind)


@inlined
def landmark_bounds(table: LandmarkTable, goal_rows: Array, vertex: int) -> tuple[int, int]:
    """Bound the costs from a vertex to the targets and from the sources to it, after `set_goal_rows`."""
    rows = table.rows
    if rows.shape[1] == 2 * DEFAULT_LANDMARKS:
        ahead, behind = _greatest_differences(rows, goal_rows, vertex, 2 * DEFAULT_LANDMARKS)
    elif rows.shape[1] == 2 * LARGE_MAP_LANDMARKS:
        ahead, behind = _greatest_differences(rows, goal_rows, vertex, 2 * LARGE_MAP_LANDMARKS)
    else:
        ahead, behind = _greatest_differences(rows, goal_rows, vertex, rows.shape[1])
    return min(table.quantum * ahead, UNREACHABLE), min(table.quantum * behind, UNREACHABLE)


@inlined
def _straight_to_seeds(positions: Array, vertex: int, goals: Array) -> int:
    """Bound by the straight line the cost between a vertex and the nearest of these seeds."""
    least = UNREACHABLE
    for goal in goals:
        least = min(least, _straight_line(positions, vertex, signed(goal.vertex)) + goal.cost)
    return least


@inlined
def bounds_of(
    bound: Bound, goal_rows: Array, vertex: int, sources: Array, targets: Array, both_ways: bool
) -> tuple[int, int]:
    """Bound the costs from a vertex to the targets and, for a search both ways, from the sources to it."""
    if len(bound.landmarks.rows):
        return landmark_bounds(bound.landmarks, goal_rows, vertex)
    if len(bound.guide.ranks):
        return potential_of(bound.guide, vertex), 0
    if len(bound.positions) == 0:
        return 0, 0
    behind = _straight_to_seeds(bound.positions, vertex, sources) if both_ways else 0
    return _straight_to_seeds(bound.positions, vertex, targets), behind


@inlined
def cost_to_go(bound: Bound, vertex: int, goals: Array) -> int:
    """Bound by landmarks the cost from a vertex to the nearest goal, taking the goals one by one."""
    least = UNREACHABLE
    for goal in goals:
        least = min(least, landmark_bound(bound.landmarks, vertex, signed(goal.vertex)) + goal.cost)
    return least
