"""Dijkstra's algorithm: shortest-path trees that grow only as far as a question needs.

`Frontier` runs the plain algorithm. The functions below it decide how far.

A limit on cost does not keep a search local. A gate's penalty may be worth an hour's drive, so all that lies
within an hour would be settled before the house behind the gate. Therefore a second search runs the other
way, from the goals. Once the least keys of the two add up to more than the limit, every path within the limit
runs through vertices that one of them has reached, and the tree is finished among those alone.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.jit.kernels import inlined, kernel, prefetch, signed
from router.search import heap
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    SEED,
    UNREACHABLE,
    Graph,
    arc_range,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import SETTLED, Workspace, cost_of, relax, reset

# A goal's *ceiling* is the highest cost at which the caller still needs a path to it.
NO_CEILING = UNREACHABLE - 1
MAX_SPENT = np.iinfo(np.int32).max  # the greatest duration or length that a label can hold
FIRST_ROUND = 256  # how many vertices the first round settles; later rounds settle more
# In each round, the search from the goals may settle a quarter as many vertices as the main one.
LOOKING_BACK = 4

# Rules for which vertices a search may settle:
# ANY: every vertex.
# UNCLAIMED: those that the other side has not settled.
# MEETING: those whose costs on the two sides add up to no more than the limit.
ANY, UNCLAIMED, MEETING = range(3)


class Budget(NamedTuple):
    """A limit on a search's duration or length, and how much of it each arc spends.

    An arc takes its tail's time plus its own delay, and is as long as its tail.
    """

    items: Array  # records with a `duration_ms`
    item_pairs: Array  # records with a `length_cm`: row n is that of items 2n and 2n + 1
    vertex_items: Array  # for each vertex, its row of `items`
    delays: Array  # for each entry of graph.arcs, its row of `delays_ms`
    delays_ms: Array
    is_length: bool  # whether the limit is in centimetres, and not in milliseconds
    limit: int
    replaces_cost: bool = False  # whether the search minimises what is spent, in place of the cost


class Frontier:
    """One side of Dijkstra's algorithm, which can be run a little at a time."""

    def __init__(self, graph: Graph, work: Workspace, side: int, seeds: Array) -> None:
        self._graph = graph
        self._work = work
        self._side = side
        # Pushing the cheapest seeds first means that no vertex is queued twice, so the queue cannot overflow.
        seeds = seeds.take(np.lexsort((seeds["vertex"], seeds["cost"])))
        seeds = records(SEED, len(seeds), vertex=seeds["vertex"], cost=seeds["cost"])
        self.size = _push_seeds(work, side, seeds)

    @property
    def least_key(self) -> int:
        """No vertex that is still to be settled costs less than this."""
        return heap.key_of(int(self._work.queues[self._side, 0])) if self.size else UNREACHABLE

    def settle_by_any_path(self, budget: Budget) -> None:
        """Settle all that any path reaches within the budget. Seeds and labels then hold what is spent."""
        budget = budget._replace(replaces_cost=True)
        self.size = _settle(
            self._graph, budget, self._work, self._side, self.size, budget.limit, ANY, UNREACHABLE
        )

    def settle_within(self, budget: Budget, seeds: Array) -> None:
        """Settle vertices by cost, extending only those paths that are still within the budget.

        `seeds` are the MEASURED_SEEDs that the frontier was made of. A label's `extra` holds what is spent.
        """
        labels = self._work.labels
        slots = slot_of(seeds["vertex"], self._side)
        # Reversed, so that the first of several equally cheap seeds on a vertex is written last.
        used = np.flatnonzero(seeds["cost"] == UNREACHABLE - labels["saving"][slots])[::-1]
        labels["extra"][slots[used]] = seeds["length_cm" if budget.is_length else "duration_ms"][used]
        self.size = _settle(
            self._graph, budget, self._work, self._side, self.size, UNREACHABLE, ANY, UNREACHABLE
        )

    def settle(self, limit: int, rule: int, max_settled: int = UNREACHABLE) -> None:
        """Settle up to `max_settled` more vertices that the rule allows, and that cost at most `limit`."""
        self.size = _settle(self._graph, None, self._work, self._side, self.size, limit, rule, max_settled)


def grow_to(graph: Graph, work: Workspace, seeds: Array, side: int, goals: Array, ceilings: Array) -> None:
    """Settle in the workspace each goal vertex that costs at most its ceiling, and the path to it.

    Other vertices may be settled too, and all that are have their true costs.
    """
    clear(work, 0)
    ceilings = ceilings.clip(0, NO_CEILING)
    limit = int(ceilings.max(initial=0))
    # Each goal starts with the amount by which its ceiling is below the highest, so one limit serves all
    # goals.
    ends = records(SEED, len(goals), vertex=goals, cost=limit - ceilings)
    tree = Frontier(graph, work, side, seeds)
    max_settled = max(len(goals), FIRST_ROUND)
    while True:
        tree.settle(limit, ANY, max_settled)
        tree_slots = int(work.touched[0])
        # The part of a wanted path that lies beyond the settled vertices costs at most this much.
        rest = limit - tree.least_key
        ends = ends.compress(work.labels["state"][slot_of(ends["vertex"], side)] != SETTLED)
        back = Frontier(graph, work, opposite(side), ends)
        back.settle(rest, UNCLAIMED, max_settled // LOOKING_BACK)
        if back.least_key > rest:
            break
        # The search from the goals did not finish. Discard it, and let the main tree grow further first.
        clear(work, tree_slots)
        max_settled *= 2
    tree.settle(limit, MEETING)


def grow_corridor(graph: Graph, work: Workspace, sources: Array, targets: Array, limit: int) -> None:
    """Settle on both sides every vertex on a path between the seeds that costs at most `limit`."""
    clear(work, 0)
    limit = min(limit, NO_CEILING)
    ahead = Frontier(graph, work, FORWARD, sources)
    behind = Frontier(graph, work, BACKWARD, targets)
    max_settled = FIRST_ROUND
    while ahead.least_key + behind.least_key <= limit:
        ahead.settle(limit - behind.least_key, ANY, max_settled)
        behind.settle(limit - ahead.least_key, ANY, max_settled)
        max_settled += max_settled // 2
    ahead.settle(limit, MEETING)
    behind.settle(limit, MEETING)


@kernel
def clear(work: Workspace, kept: int) -> None:
    """Call `reset` from Python."""
    reset(work, kept)


@kernel
def _push_seeds(work: Workspace, side: int, seeds: Array) -> int:
    size = 0
    for seed in seeds:
        size = relax(work, side, size, slot_of(seed.vertex, side), signed(seed.cost), NONE)
    return size


@inlined
def _relax_within(graph: Graph, budget: Budget, work: Workspace, size: int, slot: int, index: int) -> int:
    """Relax one arc of a settled slot in a search that has a budget. Return the queue's size."""
    label = work.labels[slot]
    arc = graph.arcs[index]
    side = side_of(slot)
    if budget.replaces_cost:
        if arc.cost == UNREACHABLE:
            return size
        return relax(
            work, side, size, signed(arc.to), cost_of(label) + _spent_on(graph, budget, slot, index), slot
        )
    cost = cost_of(label) + arc.cost
    if label.extra > budget.limit or cost >= cost_of(work.labels[arc.to]):
        return size
    work.labels[arc.to].extra = min(label.extra + _spent_on(graph, budget, slot, index), MAX_SPENT)
    return relax(work, side, size, signed(arc.to), cost, slot)


@inlined
def _spent_on(graph: Graph, budget: Budget, slot: int, index: int) -> int:
    """Return how much of the budget one of a slot's arcs spends."""
    tail = vertex_of(slot) if side_of(slot) == FORWARD else vertex_of(graph.arcs[index].to)
    if budget.is_length:
        return signed(budget.item_pairs[signed(budget.vertex_items[tail]) >> 1].length_cm)
    tail_ms = budget.items[budget.vertex_items[tail]].duration_ms
    return signed(tail_ms + budget.delays_ms[budget.delays[index]])


@inlined
def settle(
    graph: Graph,
    budget: Budget | None,
    work: Workspace,
    side: int,
    size: int,
    limit: int,
    rule: int,
    max_settled: int,
) -> int:
    """Run Dijkstra's algorithm on one side's queue, and return the queue's new size.

    It stops when the queue is empty, the least key passes `limit`, or `max_settled` vertices are settled.
    Numba compiles a version without `budget`, which pays nothing for it.
    """
    queue = work.queues[side]
    while size > 0 and max_settled > 0 and heap.key_of(queue[0]) <= limit:
        cost = heap.key_of(queue[0])
        slot = heap.item_of(queue[0])
        size = heap.pop(queue, size)
        label = work.labels[slot]
        other = work.labels[opposite(slot)]
        if label.state == SETTLED or (rule == UNCLAIMED and other.state == SETTLED):
            continue
        if rule == MEETING and cost + cost_of(other) > limit:
            continue
        label.state = SETTLED
        max_settled -= 1
        for index in arc_range(graph, slot):
            arc = graph.arcs[index]
            prefetch(graph.arcs, graph.first[arc.to])
            if budget is None:
                size = relax(work, side, size, signed(arc.to), cost + arc.cost, slot)
            else:
                size = _relax_within(graph, budget, work, size, slot, index)
    return size


_settle = kernel(settle)  # the same, for Python to call


# Landmarks need whole-graph trees, many at once, with the order in which vertices were settled. These have a
# loop of their own, on three plain arrays: a workspace would take over three times the memory.


class Tree(NamedTuple):
    costs: Array  # of each vertex; UNREACHABLE if there is no path
    parents: Array
    order: Array  # the vertices reached, cheapest first, so a parent comes before its children


def tree_from(graph: Graph, root: int, side: int) -> Tree:
    """Return the cheapest paths from one vertex, or (BACKWARD) to it."""
    count = graph.vertex_count
    tree = Tree(
        costs=np.full(count, UNREACHABLE, np.int32),
        parents=np.full(count, NONE, np.int32),
        order=np.empty(count, np.int32),
    )
    queue = np.empty(len(graph.arcs) + 1 + heap.SPARE, np.int64)
    reached = _grow(graph, int(root), side, tree, queue)
    return tree._replace(order=tree.order[:reached])


@kernel
def _grow(graph: Graph, root: int, side: int, tree: Tree, queue: Array) -> int:
    """Fill in the tree, and return how many vertices were reached."""
    tree.costs[root] = 0
    reached = 0
    size = heap.push(queue, 0, heap.entry(0, root))
    while size > 0:
        cost_so_far = heap.key_of(queue[0])
        vertex = heap.item_of(queue[0])
        size = heap.pop(queue, size)
        if cost_so_far > tree.costs[vertex]:
            continue
        tree.order[reached] = vertex
        reached += 1
        for index in arc_range(graph, slot_of(vertex, side)):
            arc = graph.arcs[index]
            cost = cost_so_far + arc.cost
            neighbour = vertex_of(arc.to)
            if cost < tree.costs[neighbour]:
                tree.costs[neighbour] = cost
                tree.parents[neighbour] = vertex
                prefetch(graph.arcs, graph.first[arc.to])
                size = heap.push(queue, size, heap.entry(cost, neighbour))
    return reached
