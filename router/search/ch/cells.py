"""Dividing a graph into compact cells: each vertex joins the seed that is the fewest arcs away."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.kernel import inlined, kernel
from router.search.ch.remaining import Remaining, both_slots, link_range
from router.search.graph import NONE, vertex_of


class Cells(NamedTuple):
    members: list[Array]  # the vertices of each cell, in ascending order
    cell_of: Array  # for each vertex
    places: Array  # of each vertex among its cell's members
    on_border: Array  # whether each vertex has an arc to or from another cell


def divide(graph: Remaining, cell_size: int, random: np.random.Generator) -> Cells:
    """Return cells of about this many vertices, whose borders lie elsewhere at each call.

    Vertices are numbered along a Hilbert curve, so seeds at even steps of their numbers are evenly spread.
    """
    count = len(graph.lists) // 2
    cell_count = -(-count // cell_size)
    seeds = (np.arange(cell_count) * count + random.integers(count)) // cell_count
    cell_of = np.full(count, NONE, np.int32)
    on_border = np.zeros(count, np.bool_)
    places = np.empty(count, np.int32)
    sizes = np.zeros(cell_count, np.int64)
    _grow_cells(graph, seeds, cell_of, on_border, places, sizes)
    by_cell = np.empty(count, np.int32)
    ends = sizes.cumsum()
    by_cell[(ends - sizes).astype(np.int32)[cell_of] + places] = np.arange(count, dtype=np.int32)
    return Cells(np.split(by_cell, ends[:-1]), cell_of, places, on_border)


@inlined
def _flood(graph: Remaining, cell_of: Array, on_border: Array, queue: Array, size: int) -> None:
    """Spread the cells of the queued vertices breadth first, along arcs in both directions."""
    position = 0
    while position < size:
        vertex = queue[position]
        position += 1
        for slot in both_slots(vertex):
            for index in link_range(graph, slot):
                neighbour = vertex_of(graph.links[index].to)
                if cell_of[neighbour] == NONE:
                    cell_of[neighbour] = cell_of[vertex]
                    queue[size] = neighbour
                    size += 1
                elif cell_of[neighbour] != cell_of[vertex]:
                    on_border[vertex] = True


@kernel
def _grow_cells(
    graph: Remaining, seeds: Array, cell_of: Array, on_border: Array, places: Array, sizes: Array
) -> None:
    queue = places  # It is free until every vertex has its cell.
    for cell in range(len(seeds)):
        cell_of[seeds[cell]] = cell
        queue[cell] = seeds[cell]
    _flood(graph, cell_of, on_border, queue, len(seeds))
    for vertex in range(len(cell_of)):
        if cell_of[vertex] == NONE:  # An island without a seed goes whole to a cell of like numbers.
            cell_of[vertex] = vertex * len(seeds) // len(cell_of)
            queue[0] = vertex
            _flood(graph, cell_of, on_border, queue, 1)
    for vertex in range(len(cell_of)):
        places[vertex] = sizes[cell_of[vertex]]
        sizes[cell_of[vertex]] += 1
