"""Dijkstra's algorithm from some seeds to everything in reach."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.kernel import kernel, prefetch
from router.search import heap
from router.search.graph import NONE, SEED, UNREACHABLE, Graph, arc_range, cheapest_arc, vertex_of


class Tree(NamedTuple):
    costs: Array  # of each vertex; UNREACHABLE beyond the limit
    parents: Array
    order: Array  # the vertices reached, cheapest first, so a parent comes before its children


def shortest_path_tree(graph: Graph, seeds: Array, side: int, limit: int = UNREACHABLE) -> Tree:
    """Return the cheapest paths that cost less than `limit`: from the seeds, or (BACKWARD) to them."""
    count = graph.vertex_count
    seeds = records(SEED, len(seeds), vertex=seeds["vertex"], cost=seeds["cost"])  # they may be measured ones
    tree = Tree(
        np.full(count, UNREACHABLE, np.int32), np.full(count, NONE, np.int32), np.empty(count, np.int32)
    )
    queue = np.empty(len(graph.arcs) + len(seeds) + heap.SPARE, np.int64)
    reached = _grow(graph, seeds, side, min(limit, UNREACHABLE), tree, queue)
    return tree._replace(order=tree.order[:reached])


def tree_from(graph: Graph, vertex: int, side: int) -> Tree:
    return shortest_path_tree(graph, records(SEED, 1, vertex=vertex), side)


class Reach(NamedTuple):
    """For each vertex, the best path's cost, and its duration and length where it has a cost."""

    costs: Array
    durations_ms: Array
    lengths_cm: Array


def reach(graph: Graph, measures: Array, seeds: Array, side: int, tree: Tree) -> Reach:
    """Measure each path of a tree that was grown from these MEASURED_SEEDs."""
    found = Reach(tree.costs, *np.zeros((2, graph.vertex_count), np.int64))
    _measure(graph, measures, seeds, side, tree, found)
    return found


@kernel
def _measure(graph: Graph, measures: Array, seeds: Array, side: int, tree: Tree, found: Reach) -> None:
    for index in range(len(seeds) - 1, -1, -1):  # of equal seeds, the first counts
        seed = seeds[index]
        if seed.cost == tree.costs[seed.vertex]:
            found.durations_ms[seed.vertex], found.lengths_cm[seed.vertex] = seed.duration_ms, seed.length_cm
    for vertex in tree.order:
        parent = tree.parents[vertex]
        if parent != NONE:
            measure = measures[cheapest_arc(graph, 2 * parent + side, 2 * vertex + side)]
            found.durations_ms[vertex] = found.durations_ms[parent] + measure.duration_ms
            found.lengths_cm[vertex] = found.lengths_cm[parent] + measure.length_cm


@kernel
def _grow(graph: Graph, seeds: Array, side: int, limit: int, tree: Tree, queue: Array) -> int:
    size = reached = 0
    for seed in seeds:
        if seed.cost < min(tree.costs[seed.vertex], limit):
            tree.costs[seed.vertex] = seed.cost
            size = heap.push(queue, size, heap.entry(seed.cost, seed.vertex))
    while size > 0:
        cost_so_far, vertex = heap.key_of(queue[0]), heap.item_of(queue[0])
        size = heap.pop(queue, size)
        if cost_so_far > tree.costs[vertex]:
            continue
        tree.order[reached] = vertex
        reached += 1
        for index in arc_range(graph, 2 * vertex + side):
            arc = graph.arcs[index]
            cost, neighbour = cost_so_far + arc.cost, vertex_of(arc.to)
            if cost < min(tree.costs[neighbour], limit):
                tree.costs[neighbour], tree.parents[neighbour] = cost, vertex
                prefetch(graph.arcs, graph.first[arc.to])
                size = heap.push(queue, size, heap.entry(cost, neighbour))
    return reached
