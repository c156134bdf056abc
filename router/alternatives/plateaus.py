"""Candidates for other routes, from a tree grown from each end of a trip.

A plateau is a stretch that both trees share. The route over it is the best one up to the plateau's end, and
the best from its start, so a long plateau means a route with no small detour in it.
"""

from collections.abc import Iterator

import numpy as np

from router.core.arrays import Array
from router.engine.engine import Engine
from router.engine.stops import Stops
from router.engine.trip import Trip
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE


class Plateaus:
    def __init__(self, engine: Engine, ends: Stops, max_cost: int) -> None:
        self._network, self._ends, self._max_cost = engine.network, ends, min(max_cost, UNREACHABLE - 1)
        grown = [
            engine.tree(ends.records[side : side + 1], side, max_cost + 1) for side in (FORWARD, BACKWARD)
        ]
        self._trees, self._seeds = zip(*grown, strict=True)

    def trips(self, least_plateau_cost: float) -> Iterator[Trip]:
        """Yield a trip over each plateau that is long enough, the cheap and mostly plateau first."""
        turns, (forward, backward) = self._network.turns, self._trees
        totals = forward.costs.astype(np.int64) + backward.costs
        vertices = np.flatnonzero(totals <= self._max_cost)
        before, after = forward.parents[vertices], backward.parents[vertices]
        has_before = (before != NONE) & (backward.parents[before] == vertices)
        is_last = (after == NONE) | (forward.parents[after] != vertices)
        firsts = np.searchsorted(vertices, np.where(has_before, before, vertices))
        while not np.array_equal(further := firsts[firsts], firsts):
            firsts = further
        starts, ends = vertices[firsts[is_last]], vertices[is_last]
        last_edge_costs = np.minimum(
            turns.directed_edges["cost"][turns.vertex_edges[ends]], backward.costs[ends]
        )
        spans = forward.costs[ends] - forward.costs[starts] + last_edge_costs
        ends, spans = ends[spans >= least_plateau_cost], spans[spans >= least_plateau_cost]
        for vertex in ends[np.argsort(2 * totals[ends] - spans, kind="stable")].tolist():
            path = self._to_root(vertex, FORWARD)[::-1] + self._to_root(vertex, BACKWARD)[1:]
            yield self._trip(np.array(path), int(totals[vertex]))

    def _to_root(self, vertex: int, side: int) -> list[int]:
        path, parents = [vertex], self._trees[side].parents
        while (vertex := parents.item(vertex)) != NONE:
            path.append(vertex)
        return path

    def _trip(self, path: Array, cost: int) -> Trip:
        turns, lengths_cm = self._network.turns, self._network.streets.edges["length_cm"]
        used = (seeds[seeds["vertex"] == end] for seeds, end in zip(self._seeds, path[[0, -1]], strict=True))
        first, last = (seeds[seeds["cost"].argmin()] for seeds in used)
        start, end = self._ends.records
        edges, start_cm = turns.vertex_edges[path], 0
        if start["junction"] == NONE:  # from mid-street, the search begins after the first edge
            start_cm = lengths_cm[start["edge"]] - (first["length_cm"] - start["off_road_cm"])
            edges = np.insert(edges, 0, self._first_edge(path[:1], start_cm))
        leg = {"cost": cost, "start_cm": start_cm, "end_cm": last["length_cm"] - end["off_road_cm"]}
        settled = sum(len(tree.order) for tree in self._trees)
        return Trip.along(self._network, self._ends, edges, "plateaus", settled=settled, **leg)

    def _first_edge(self, onto: Array, start_cm: int) -> int:
        """Return the directed edge on which the start lies `start_cm` along, and that leads to a vertex."""
        stop = self._ends.records[0]
        edge = 2 * int(stop["edge"])
        passage = self._network.turns.directed_edges[edge : edge + 1]
        may_go_along = start_cm == stop["along_cm"] and passage["vertex_count"][0] > 0
        return edge if may_go_along and len(self._arcs(passage["first_vertex"], onto)) else edge + 1

    def _arcs(self, tails: Array, heads: Array) -> Array:
        graph = self._network.turns.graph
        arcs, owners = graph.leaving(tails)
        taken: Array = arcs[graph.arcs["to"][arcs] // 2 == heads[owners]]
        return taken
