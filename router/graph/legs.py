"""Finding the legs between pairs of stops."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.kernel import helper, inlined, kernel
from router.graph.seeds import Seeds, direct_leg, may_be_joined, new_seeds, source_seeds, target_seeds
from router.graph.turns import TurnGraph
from router.search.astar import astar
from router.search.bounds import Bound
from router.search.graph import NONE, UNREACHABLE, cheapest_arc
from router.search.workspace import Workspace, most_seeds, new_workspace


class Scratch(NamedTuple):
    """All that one thread needs to find legs."""

    search: Workspace
    sources: Seeds
    targets: Seeds
    edges: Array  # the directed edges of the legs found by one call, end to end


def new_scratch(turns: TurnGraph) -> Scratch:
    vertex_count = turns.graph.vertex_count
    search = new_workspace(vertex_count, len(turns.graph.arcs))
    seeds = new_seeds(most_seeds(vertex_count)), new_seeds(most_seeds(vertex_count))
    return Scratch(search, *seeds, np.empty(2 * len(search.path) + 2, np.uint32))


@inlined
def _stub_of(ends: Seeds, count: int, vertex: int) -> Record:
    """Return the stub of the cheapest seed on this vertex, which is the one that the search used."""
    best = 0
    for index in range(count):
        seed = ends.seeds[index]
        if seed.vertex == vertex and (ends.seeds[best].vertex != vertex or seed.cost < ends.seeds[best].cost):
            best = index
    return ends.stubs[best]


@helper
def _record_path(turns: TurnGraph, path: Array, first: Record, last: Record, leg: Record, out: Array) -> None:
    """Add up the leg along a path, and append its directed edges to those that `out` holds of it."""
    leg.start_cm, leg.end_cm = first.offset_cm, last.offset_cm
    duration_ms, length_cm = first.duration_ms + last.duration_ms, first.length_cm + last.length_cm
    for index in range(len(path) - 1):
        measure = turns.measures[cheapest_arc(turns.graph, 2 * path[index], 2 * path[index + 1])]
        duration_ms, length_cm = duration_ms + measure.duration_ms, length_cm + measure.length_cm
    for index in range(len(path)):
        out[leg.edge_count + index] = turns.vertex_edges[path[index]]
    leg.duration_ms, leg.length_cm, leg.edge_count = duration_ms, length_cm, leg.edge_count + len(path)


@kernel
def find_legs(
    edges: Array,
    turns: TurnGraph,
    bound: Bound,
    both_ways: bool,
    scratch: Scratch,
    sources: Array,
    targets: Array,
    legs: Array,
) -> tuple[int, int]:
    """Fill in legs[i] from sources[i] to targets[i], for as many as are sure to fit in scratch.edges.

    Returns how many legs and edges that made. A leg with no route costs UNREACHABLE.
    """
    used = 0
    for index in range(len(legs)):
        if used + len(scratch.search.path) + 1 > len(scratch.edges):
            return index, used
        source, target, leg, out = sources[index], targets[index], legs[index], scratch.edges[used:]
        leg.cost, leg.settled, leg.first_edge, leg.edge_count = UNREACHABLE, 0, used, 0
        if not may_be_joined(edges, turns, source, target):
            continue
        direct_edge = direct_leg(edges, turns, source, target, leg)
        source_count = source_seeds(edges, turns, source, scratch.sources)
        target_count = target_seeds(edges, turns, target, scratch.targets)
        starts, ends = scratch.sources.seeds[:source_count], scratch.targets.seeds[:target_count]
        leg.cost, length, leg.settled = astar(
            turns.graph, bound, scratch.search, starts, ends, both_ways, leg.cost
        )
        if length > 0:
            path = scratch.search.path[:length]
            first = _stub_of(scratch.sources, source_count, path[0])
            if source.junction == NONE:
                out[0], leg.edge_count = first.edge, 1
            _record_path(turns, path, first, _stub_of(scratch.targets, target_count, path[-1]), leg, out)
        elif direct_edge != NONE:
            out[0], leg.edge_count = direct_edge, 1
        used += leg.edge_count
    return len(legs), used
