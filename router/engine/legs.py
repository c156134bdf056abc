"""The kernel that finds legs: it makes each pair's seeds, runs the chosen search, and measures the path."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, Record
from router.engine.seeds import (
    Seeds,
    add_doors,
    direct_leg,
    may_be_joined,
    new_seeds,
    source_seeds,
    target_seeds,
)
from router.graph.streets import WELL_CONNECTED, directed_edge, edge_of
from router.graph.turns import TurnGraph, measure_turn
from router.jit.kernels import Bundle, allocating_kernel, inlined, pasted, prefetch, unsigned
from router.search.astar import astar
from router.search.bounds import Bound, CHPotential, LandmarkTable, new_potential, set_targets
from router.search.ch.query import Hierarchy, search_hierarchy
from router.search.graph import FORWARD, NONE, UNREACHABLE, cheapest_arc, slot_of
from router.search.workspace import Workspace, max_seeds, new_workspace
from router.storage.scratch import untouched

# A method's flags combine these bits. With none, the search is Dijkstra's algorithm.
BOTH_WAYS = 1
GREAT_CIRCLE = 2
LANDMARKS = 4
HIERARCHY = 8
CH_POTENTIAL = 16


class Method(NamedTuple):
    """A way to search, with the tables that only it needs. Tables that it does not need are empty."""

    flags: int
    positions: Array  # for GREAT_CIRCLE
    transit: Array  # for HIERARCHY


# `find_legs`, bound to a state and a method.
LegSearch: TypeAlias = Callable[[Array, Array, Array], tuple[int, int]]


class QueryState(NamedTuple):
    """All that one thread needs to find legs: the map, which threads share, and its own scratch arrays."""

    edges: Array
    turns: TurnGraph
    hierarchy: Hierarchy
    guide: CHPotential
    landmarks: LandmarkTable
    work: Workspace
    sources: Seeds
    targets: Seeds
    directed: Array  # where `find_legs` leaves the legs' directed edges


def new_query_state(
    edges: Array, turns: TurnGraph, hierarchy: Hierarchy, guide: Hierarchy, landmarks: LandmarkTable
) -> QueryState:
    vertex_count = turns.graph.vertex_count
    work = new_workspace(vertex_count, max(len(turns.graph.arcs), len(hierarchy.upward.arcs)))
    seeds = new_seeds(max_seeds(vertex_count)), new_seeds(max_seeds(vertex_count))
    directed = untouched((2 * (len(work.path) + 1),), np.uint32)
    return QueryState(edges, turns, hierarchy, new_potential(guide), landmarks, work, *seeds, directed)


@inlined
def stub_of(ends: Seeds, count: int, vertex: int) -> Record:
    """Return the stub of the cheapest seed on this vertex, which is the one that the search used."""
    best = 0
    for index in range(count):
        seed = ends.seeds[index]
        if seed.vertex == vertex and (ends.seeds[best].vertex != vertex or seed.cost < ends.seeds[best].cost):
            best = index
    return ends.stubs[best]


@pasted
def _search(
    state: QueryState, method: Method, flags: int, sources: Array, targets: Array, leg: Record
) -> int:
    """Look for a path that is cheaper than the leg so far. Return its number of vertices, or 0 if none.

    The path is left in the workspace, and its totals are written to the leg.
    """
    graph = state.turns.graph
    path = state.work.path
    cost = leg.cost
    length = NONE
    duration_ms = length_cm = 0
    if flags & HIERARCHY:
        cost, length, leg.settled, duration_ms, length_cm = search_hierarchy(
            state.hierarchy, method.transit, state.work, sources, targets, leg.cost
        )
    if length == NONE:  # There is no hierarchy, or it leaves this path to A*.
        # A bound whose table is empty is switched off. Slicing keeps the types the same for every method.
        rows = state.landmarks.rows
        guide = state.guide
        landmarks = LandmarkTable(rows[: len(rows) if flags & LANDMARKS else 0], state.landmarks.quantum)
        ranks = guide.ranks[: len(guide.ranks) if flags & CH_POTENTIAL else 0]
        bound = Bound(
            method.positions,
            landmarks,
            CHPotential(guide.upward, ranks, guide.to_go, guide.touched, guide.pending),
        )
        if flags & CH_POTENTIAL:
            set_targets(guide, targets)
        cost, length, leg.settled = astar(
            graph, bound, state.work, sources, targets, flags & BOTH_WAYS != 0, leg.cost
        )
        for vertex in path[:length]:  # Start all the loads first, so that they overlap.
            prefetch(state.turns.delays, graph.first[slot_of(vertex, FORWARD)])
            prefetch(state.turns.directed_edges, state.turns.vertex_edges[vertex])
            prefetch(state.edges, edge_of(state.turns.vertex_edges[vertex]))
        duration_ms = length_cm = 0
        for index in range(length - 1):
            arc = cheapest_arc(graph, slot_of(path[index], FORWARD), slot_of(path[index + 1], FORWARD))
            arc_ms, arc_cm = measure_turn(state.edges, state.turns, path[index], arc)
            duration_ms += arc_ms
            length_cm += arc_cm
    if length > 0:
        leg.cost = cost
        leg.duration_ms = duration_ms
        leg.length_cm = length_cm
    return length


@pasted
def _find_leg(
    state: QueryState, method: Method, source: Record, target: Record, leg: Record
) -> tuple[int, int]:
    """Fill in the leg. Return the directed edge in whose middle it starts, or NONE, and the path's length."""
    leg.cost = UNREACHABLE
    leg.duration_ms = 0
    leg.length_cm = 0
    leg.settled = 0
    leg.off_road_cm = 0
    leg.off_road_ms = 0
    leg.turns_round = 0
    prefetch(state.turns.directed_edges, directed_edge(source.edge, 0))
    prefetch(state.turns.directed_edges, directed_edge(target.edge, 0))
    if not may_be_joined(state.edges, state.turns, source, target):
        return NONE, 0
    direct_edge = direct_leg(state.edges, state.turns, source, target, leg)
    source_count = source_seeds(state.edges, state.turns, source, state.sources)
    target_count = target_seeds(state.edges, state.turns, target, state.targets)
    flags = method.flags
    # A search from the source alone would cover the whole map before it gave up on a target that is cut off.
    if flags & CH_POTENTIAL and not state.edges[target.edge].flags & WELL_CONNECTED:
        flags = BOTH_WAYS | LANDMARKS
    length = _search(
        state, method, flags, state.sources.seeds[:source_count], state.targets.seeds[:target_count], leg
    )
    if length == 0:
        return direct_edge, 0
    first = stub_of(state.sources, source_count, state.work.path[0])
    last = stub_of(state.targets, target_count, state.work.path[length - 1])
    leg.start_cm = first.offset_cm
    leg.end_cm = last.offset_cm
    leg.duration_ms += first.duration_ms + last.duration_ms
    leg.length_cm += first.length_cm + last.length_cm
    return first.edge if source.junction == NONE else NONE, length


@allocating_kernel
def find_legs(
    bundled: Bundle[tuple[QueryState, Method]], sources: Array, targets: Array, legs: Array
) -> tuple[int, int]:
    """Fill in legs[i] from sources[i] to targets[i], and write their edges to state.directed, end to end.

    Returns the numbers of legs and edges done. It stops early, after at least one leg, if the next might not
    fit. A leg with no route costs UNREACHABLE.
    """
    state, method = bundled.contents
    path = state.work.path
    vertex_edges = state.turns.vertex_edges
    directed = state.directed
    done = used = 0
    while done < len(legs) and used + len(path) < len(directed):
        leg = legs[done]
        start_edge, length = _find_leg(state, method, sources[done], targets[done], leg)
        add_doors(sources[done], targets[done], leg)
        leg.first_edge = used
        leg.edge_count = length + (start_edge != NONE)
        if start_edge != NONE:
            directed[used] = start_edge
            used = used + 1
        for step in range(length):
            directed[unsigned(used + step)] = vertex_edges[path[step]]
        done = done + 1
        used = used + length
    return done, used
