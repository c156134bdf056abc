"""Candidates for other routes, from a tree grown from each end of a trip.

A plateau is a stretch that both trees share. The route over it is the best one up to the plateau's end, and
the best from its start, so a long plateau means a route with no small detour in it. See Abraham, Delling,
Goldberg and Werneck, "Alternative Routes in Road Networks", 2013.
"""

from collections.abc import Iterator

import numpy as np

from router.core.arrays import Array, Record
from router.engine.engine import Engine
from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.directed import directed_edge, reverse
from router.search.graph import BACKWARD, FORWARD, NONE, vertex_of


class Plateaus:
    """The plateaus of all trips between two stops that cost at most `max_cost`."""

    def __init__(self, engine: Engine, ends: Stops, max_cost: int) -> None:
        self._network, self._ends = engine.network, ends
        self._sources = engine.seeds(ends.records[:1], FORWARD)[1]
        self._targets = engine.seeds(ends.records[1:], BACKWARD)[1]
        self._corridor = engine.corridor(self._sources, self._targets, max_cost)

    def trips(self, least_plateau_cost: float) -> Iterator[Trip]:
        """Yield a trip over each plateau that is long enough, the cheap and mostly plateau first."""
        turns, vertices = self._network.turns, self._corridor.vertices
        from_start, to_end = self._corridor.costs
        firsts, lasts = self._plateaus()
        # A vertex stands for the start of its edge, so the last edge counts too, as far as the trip goes.
        last_edge_costs = turns.directed_edges["cost"][turns.vertex_edges[vertices[lasts]]]
        spans = from_start[lasts] - from_start[firsts] + np.minimum(last_edge_costs, to_end[lasts])
        is_long = spans >= least_plateau_cost
        lasts, spans = lasts[is_long], spans[is_long]
        totals = from_start + to_end
        for last in lasts[np.argsort(2 * totals[lasts] - spans, kind="stable")].tolist():
            path = self._to_root(last, FORWARD)[::-1] + self._to_root(last, BACKWARD)[1:]
            yield self._trip(vertices[path], int(totals[last]))

    def _plateaus(self) -> tuple[Array, Array]:
        """Return the positions in the corridor of each plateau's first and last vertex."""
        before, after = self._corridor.parents
        positions = np.arange(len(before))
        is_first = (before == NONE) | (after[before] != positions)
        is_last = (after == NONE) | (before[after] != positions)
        # Each pass doubles how far back along its plateau a vertex points.
        firsts = np.where(is_first, positions, before)
        while not np.array_equal(further := firsts[firsts], firsts):
            firsts = further
        return firsts[is_last], positions[is_last]

    def _to_root(self, position: int, side: int) -> list[int]:
        path, parents = [position], self._corridor.parents[side]
        while (position := parents.item(position)) != NONE:
            path.append(position)
        return path

    def _trip(self, path: Array, cost: int) -> Trip:
        first, last = _cheapest_seed(self._sources, path[0]), _cheapest_seed(self._targets, path[-1])
        start, end = self._ends.records
        edges = self._network.turns.vertex_edges[path]
        start_cm = 0
        if start["junction"] == NONE:  # from mid-street, the search begins after the first edge
            rest_cm = first["length_cm"] - start["off_road_cm"]
            start_cm = self._network.streets.edges["length_cm"][start["edge"]] - rest_cm
            edges = np.insert(edges, 0, self._first_edge(path[0], start_cm))
        leg = {"cost": cost, "start_cm": start_cm, "end_cm": last["length_cm"] - end["off_road_cm"]}
        return Trip.along(self._network, self._ends, edges, "plateaus", settled=self._corridor.settled, **leg)

    def _first_edge(self, onto: int, start_cm: int) -> int:
        """Return the directed edge on which the start lies `start_cm` along, and that leads to a vertex."""
        turns, stop = self._network.turns, self._ends.records[0]
        along: int = directed_edge(int(stop["edge"]), False)
        if start_cm == stop["along_cm"] and turns.directed_edges["vertex_count"][along] > 0:
            arcs, _ = turns.graph.leaving(turns.directed_edges["first_vertex"][[along]])
            if onto in vertex_of(turns.graph.arcs["to"][arcs]):
                return along
        return reverse(along)


def _cheapest_seed(seeds: Array, vertex: int) -> Record:
    on_vertex = seeds[seeds["vertex"] == vertex]
    return on_vertex[on_vertex["cost"].argmin()]
