"""The search's inner functions, which only compiled code can call, wrapped for tests."""

import numpy as np

from router.jit.kernels import kernel
from router.search import heap
from router.search.astar import astar
from router.search.bounds import Bound, bounds_of, great_circle_bound, set_goal_rows
from router.search.ch.query import search_hierarchy
from router.search.ch.transit import transit_table
from router.search.graph import SEED, UNREACHABLE, build_graph
from router.search.landmarks import build_landmarks
from router.search.workspace import new_workspace


@kernel
def _astar(graph, bound, work, sources, targets, both_ways, best):
    return astar(graph, bound, work, sources, targets, both_ways, best)


@kernel
def _search_hierarchy(hierarchy, transit, work, sources, targets, best):
    return search_hierarchy(hierarchy, transit, work, sources, targets, best)


@kernel
def _bounds_of(bound, goal_rows, vertex, goals):
    set_goal_rows(bound.landmarks, goals, goals, goal_rows)
    return bounds_of(bound, goal_rows, vertex, goals, goals, True)


@kernel
def _push(queue, size, key, item):
    return heap.push(queue, size, heap.entry(key, item))


@kernel
def _pop(queue, size):
    least = queue[0]
    return heap.pop(queue, size), heap.key_of(least), heap.item_of(least)


def climb(hierarchy, sources, targets, best=UNREACHABLE):
    """Return the cost, the path (None if it is left to A*), its duration and its length."""
    work = new_workspace(len(hierarchy.ranks), len(hierarchy.upward.arcs))
    seeds = np.array(sources, SEED), np.array(targets, SEED)
    cost, length, _, *measures = _search_hierarchy(
        hierarchy, transit_table(hierarchy.upward), work, *seeds, best
    )
    return cost, None if length < 0 else work.path[:length].tolist(), *measures


class Heap:
    def __init__(self, capacity):
        self.queue, self.size = np.zeros(capacity + heap.SPARE, np.int64), 0

    def push(self, key, item):
        self.size = _push(self.queue, self.size, key, item)

    def pop(self):
        self.size, key, item = _pop(self.queue, self.size)
        return key, item


class Searcher:
    """A graph of (tail, head, cost) arcs, with one workspace for all searches. Seeds are (vertex, cost)."""

    def __init__(self, positions_m, arcs):
        self.positions_m = np.array(positions_m, np.float64)
        self.graph, _ = build_graph(len(positions_m), *np.array(arcs, np.int64).reshape(-1, 3).T)
        self.work = new_workspace(len(positions_m), len(arcs))

    def landmarks(self, candidates, count, selection, threads=1):
        return build_landmarks(self.graph, np.array(sorted(candidates)), count, selection, threads)

    def bound(self, name, candidates=(), count=0):
        """Return the bound "zero", "great-circle", or that of a landmark selection."""
        if name == "zero":
            return Bound()
        if name == "great-circle":
            return great_circle_bound(self.graph, self.positions_m)
        return Bound(landmarks=self.landmarks(candidates, count, name).table)

    def estimates(self, bound, side, goals):
        """Return each vertex's bound on the cost to the goals, or (BACKWARD) from them."""
        goals = np.array(goals, SEED)
        return [
            _bounds_of(bound, self.work.goal_rows, vertex, goals)[side]
            for vertex in range(self.graph.vertex_count)
        ]

    def search(self, bound, both_ways, sources, targets, best=UNREACHABLE):
        """Return the cost, the path and how many vertices were settled."""
        seeds = np.array(sources, SEED), np.array(targets, SEED)
        cost, length, settled = _astar(self.graph, bound, self.work, *seeds, both_ways, best)
        return cost, self.work.path[:length].tolist(), settled
