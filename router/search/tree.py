"""Dijkstra's algorithm from one vertex to everything in reach, in arrays as long as the graph.

Queries use local_trees.py, whose work does not grow with the graph.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.kernel import kernel, prefetch
from router.search import heap
from router.search.graph import NONE, UNREACHABLE, Graph, arc_range, slot_of, vertex_of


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
    tree.costs[root] = reached = 0
    size = heap.push(queue, 0, heap.entry(0, root))
    while size > 0:
        cost_so_far, vertex = heap.key_of(queue[0]), heap.item_of(queue[0])
        size = heap.pop(queue, size)
        if cost_so_far > tree.costs[vertex]:
            continue
        tree.order[reached] = vertex
        reached += 1
        for index in arc_range(graph, slot_of(vertex, side)):
            arc = graph.arcs[index]
            cost, neighbour = cost_so_far + arc.cost, vertex_of(arc.to)
            if cost < tree.costs[neighbour]:
                tree.costs[neighbour], tree.parents[neighbour] = cost, vertex
                prefetch(graph.arcs, graph.first[arc.to])
                size = heap.push(queue, size, heap.entry(cost, neighbour))
    return reached
