"""Finding the legs between pairs of stops."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.bundle import Bundle
from router.core.kernel import allocating_kernel, inlined, pasted
from router.engine.seeds import (
    Seeds,
    direct_leg,
    may_be_joined,
    new_seeds,
    share_door,
    source_seeds,
    target_seeds,
)
from router.graph.turns import TurnGraph, measure_turn
from router.search.astar import astar
from router.search.bounds import Bound, LandmarkTable
from router.search.ch.potentials import CHPotential, new_potential, set_targets
from router.search.ch.query import Hierarchy, search_hierarchy
from router.search.graph import FORWARD, NONE, UNREACHABLE, cheapest_arc, slot_of
from router.search.workspace import Workspace, most_seeds, new_workspace

# A method's flags are a sum of these. With no bound, A* is Dijkstra's algorithm.
BOTH_WAYS = 1
GREAT_CIRCLE = 2
LANDMARKS = 4
HIERARCHY = 8
CH_POTENTIAL = 16


class Method(NamedTuple):
    """A way to search, with the tables that are made only for it. They are empty for the other ways."""

    flags: int
    positions: Array  # for GREAT_CIRCLE
    transit: Array  # for HIERARCHY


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


def new_query_state(
    edges: Array, turns: TurnGraph, hierarchy: Hierarchy, guide: Hierarchy, landmarks: LandmarkTable
) -> QueryState:
    vertex_count = turns.graph.vertex_count
    work = new_workspace(vertex_count, max(len(turns.graph.arcs), len(hierarchy.upward.arcs)))
    seeds = new_seeds(most_seeds(vertex_count)), new_seeds(most_seeds(vertex_count))
    return QueryState(edges, turns, hierarchy, new_potential(guide), landmarks, work, *seeds)


@inlined
def _stub_of(ends: Seeds, count: int, vertex: int) -> Record:
    """Return the stub of the cheapest seed on this vertex, which is the one that the search used."""
    best = 0
    for index in range(count):
        seed = ends.seeds[index]
        if seed.vertex == vertex and (ends.seeds[best].vertex != vertex or seed.cost < ends.seeds[best].cost):
            best = index
    return ends.stubs[best]


@pasted
def _search(state: QueryState, method: Method, sources: Array, targets: Array, leg: Record) -> int:
    """Look for a path that beats the leg. If there is one, put its totals in the leg; return its length."""
    graph, path = state.turns.graph, state.work.path
    length, cost, duration_ms, length_cm = NONE, 0, 0, 0
    if method.flags & HIERARCHY:
        cost, length, leg.settled, duration_ms, length_cm = search_hierarchy(
            state.hierarchy, method.transit, state.work, sources, targets, leg.cost
        )
    if length == NONE:
        rows, guide = state.landmarks.rows, state.guide
        landmarks = LandmarkTable(
            rows[: len(rows) if method.flags & LANDMARKS else 0], state.landmarks.quantum
        )
        ranks = guide.ranks[: len(guide.ranks) if method.flags & CH_POTENTIAL else 0]
        bound = Bound(
            method.positions,
            landmarks,
            CHPotential(guide.upward, ranks, guide.to_go, guide.touched, guide.pending),
        )
        if method.flags & CH_POTENTIAL:
            set_targets(guide, targets)
        cost, length, leg.settled = astar(
            graph, bound, state.work, sources, targets, method.flags & BOTH_WAYS != 0, leg.cost
        )
        duration_ms = length_cm = 0
        for index in range(length - 1):
            arc = cheapest_arc(graph, slot_of(path[index], FORWARD), slot_of(path[index + 1], FORWARD))
            arc_ms, arc_cm = measure_turn(state.edges, state.turns, path[index], arc)
            duration_ms += arc_ms
            length_cm += arc_cm
    if length > 0:
        leg.cost, leg.duration_ms, leg.length_cm = cost, duration_ms, length_cm
    return length


@pasted
def _find_leg(
    state: QueryState, method: Method, source: Record, target: Record, leg: Record
) -> tuple[int, int]:
    """Fill in the leg. Return the directed edge that it starts inside, if any, and the path's length."""
    leg.cost, leg.duration_ms, leg.length_cm, leg.settled = UNREACHABLE, 0, 0, 0
    leg.off_road_cm = leg.off_road_ms = leg.turns_round = 0
    if not may_be_joined(state.edges, state.turns, source, target):
        return NONE, 0
    direct_edge = direct_leg(state.edges, state.turns, source, target, leg)
    source_count = source_seeds(state.edges, state.turns, source, state.sources)
    target_count = target_seeds(state.edges, state.turns, target, state.targets)
    length = _search(
        state, method, state.sources.seeds[:source_count], state.targets.seeds[:target_count], leg
    )
    if length == 0:
        return direct_edge, 0
    first = _stub_of(state.sources, source_count, state.work.path[0])
    last = _stub_of(state.targets, target_count, state.work.path[length - 1])
    leg.start_cm, leg.end_cm = first.offset_cm, last.offset_cm
    leg.duration_ms += first.duration_ms + last.duration_ms
    leg.length_cm += first.length_cm + last.length_cm
    return first.edge if source.junction == NONE else NONE, length


@inlined
def _add_doors(source: Record, target: Record, leg: Record) -> None:
    """Count the ways between the doors and the street. From a stop to itself there is no way to go."""
    if leg.length_cm > 0 or not share_door(source, target):
        leg.off_road_cm = source.off_road_cm + target.off_road_cm
        leg.off_road_ms = source.off_road_ms + target.off_road_ms
        leg.length_cm += leg.off_road_cm
        leg.duration_ms += leg.off_road_ms


@allocating_kernel
def find_legs(
    bundled: Bundle[tuple[QueryState, Method]], sources: Array, targets: Array, legs: Array
) -> Array:
    """Fill in legs[i] from sources[i] to targets[i], and return their directed edges, end to end.

    A leg with no route costs UNREACHABLE.
    """
    state, method = bundled.contents
    path, vertex_edges = state.work.path, state.turns.vertex_edges
    edges, used = np.empty(0, np.uint32), 0
    for index in range(len(legs)):
        leg = legs[index]
        start_edge, length = _find_leg(state, method, sources[index], targets[index], leg)
        _add_doors(sources[index], targets[index], leg)
        leg.first_edge, leg.edge_count = used, length + (start_edge != NONE)
        if used + leg.edge_count > len(edges):
            full, edges = edges, np.empty(2 * used + leg.edge_count, np.uint32)
            for step in range(used):
                edges[step] = full[step]
        if start_edge != NONE:
            edges[used], used = start_edge, used + 1
        for step in range(length):
            edges[used + step] = vertex_edges[path[step]]
        used += length
    return edges[:used]
