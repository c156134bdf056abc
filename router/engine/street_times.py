"""The travel time between one stop and any point of any street, from street to street."""

import numpy as np

from router.core.arrays import Array
from router.engine.engine import Engine
from router.search.graph import FORWARD, NONE, UNREACHABLE
from router.search.tree import Reach, reach


class StreetTimes:
    """Times from a snapped stop (FORWARD) or to it: the duration of the route that costs least."""

    def __init__(self, engine: Engine, stops: Array, side: int) -> None:
        stops = stops.copy()
        stops["off_road_ms"] = 0  # or the seeds would bring it in
        self._stop, self._side = stops[0], side
        self._turns = turns = engine.network.turns
        self._lengths_cm = engine.network.streets.edges["length_cm"]
        # No limit on cost would be safe: a gate's penalty is large, and takes no time.
        tree, seeds = engine.tree(stops, side)
        found = reach(turns.graph, turns.measures(engine.network.streets.edges), seeds, side, tree)

        directed_edges = turns.directed_edges
        usable = np.flatnonzero((directed_edges["vertex_count"] > 0) & (directed_edges["cost"] < UNREACHABLE))
        vertices, counts = directed_edges["first_vertex"][usable], directed_edges["vertex_count"][usable]
        if side == FORWARD:  # a trip starts on an edge's plain vertex, but may end on any of its copies
            for index in np.flatnonzero(counts > 1):
                vertices[index] += found.costs[vertices[index] :][: counts[index]].argmin()
        # Both are taken at the start of each directed edge.
        self._costs, self._durations_ms = np.full((2, len(directed_edges)), np.inf)
        is_reached = found.costs[vertices] < UNREACHABLE
        self._costs[usable[is_reached]] = found.costs[vertices[is_reached]]
        self._durations_ms[usable[is_reached]] = found.durations_ms[vertices[is_reached]]

        is_mid_street = self._stop["junction"] == NONE
        self._own = [
            edge for edge in 2 * self._stop["edge"] + np.arange(2) if is_mid_street and edge in usable
        ]
        if side != FORWARD:
            for edge in self._own:
                self._go_round(edge, found)

    def _go_round(self, edge: int, found: Reach) -> None:
        """Time the stop's own edge for those who are already past the stop, and must leave it first."""
        graph = self._turns.graph
        slot = 2 * int(self._turns.directed_edges["first_vertex"][edge])
        self._costs[edge] = self._durations_ms[edge] = np.inf
        for arc in range(graph.first[slot], graph.first[slot + 1]):
            to, cost = graph.arcs[arc].tolist()
            if (cost := cost + int(found.costs[to // 2])) < min(self._costs[edge], UNREACHABLE):
                self._costs[edge] = cost
                self._durations_ms[edge] = (
                    self._turns.directed_edges["duration_ms"][edge]
                    + self._turns.turn_ms(arc)
                    + found.durations_ms[to // 2]
                )

    def soonest_s(self) -> Array:
        """Return, for each edge, a time that none of its points beats."""
        least_ms = self._durations_ms - (self._side != FORWARD) * self._turns.directed_edges["duration_ms"]
        seconds: Array = np.minimum(least_ms[::2], least_ms[1::2]) / 1000
        seconds[self._stop["edge"]] = 0
        return seconds

    def at(self, edges: Array, shares: Array) -> Array:
        """Return the seconds at these shares of the way along these edges; inf for no route."""
        seconds: Array = self._best(edges, shares)[1] / 1000
        return seconds

    def costs_at(self, edges: Array, shares: Array) -> Array:
        return self._best(edges, shares)[0]

    def _best(self, edges: Array, shares: Array) -> tuple[Array, Array]:
        """Return the cost and the milliseconds, in whichever direction costs less."""
        directed_edges, sign = self._turns.directed_edges, 1 if self._side == FORWARD else -1
        stop_share = self._stop["along_cm"] / self._lengths_cm[self._stop["edge"]]
        options = []
        for backward, (along, stop_along) in enumerate(((shares, stop_share), (1 - shares, 1 - stop_share))):
            directed = 2 * edges + backward
            whole_cost, whole_ms = directed_edges["cost"][directed], directed_edges["duration_ms"][directed]
            costs = self._costs[directed] + sign * along * whole_cost
            durations_ms = self._durations_ms[directed] + sign * along * whole_ms
            ahead = sign * (along - stop_along)
            direct = np.flatnonzero(np.isin(directed, self._own) & (ahead >= 0))
            costs[direct], durations_ms[direct] = (
                ahead[direct] * whole[direct] for whole in (whole_cost, whole_ms)
            )
            options.append((costs, durations_ms))
        (costs, durations_ms), (costs_back, durations_back_ms) = options
        return np.minimum(costs, costs_back), np.where(costs <= costs_back, durations_ms, durations_back_ms)
