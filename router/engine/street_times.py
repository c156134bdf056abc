"""Travel times between one stop and any point along some streets. The walks to doors are not counted."""

import math

import numpy as np

from router.core.arrays import Array, ranges, records
from router.engine.engine import Engine
from router.engine.snapping import AGAINST, ALONG, STOP
from router.engine.trees import cheapest_of_each
from router.engine.walk_graph import walking_ms
from router.graph.streets import directed_edge, edge_of, is_against
from router.search.dijkstra import NO_CEILING
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, vertex_of

BOTH_DIRECTIONS = np.array([False, True])


class StreetTimes:
    """The times from a STOP to points on streets or, for BACKWARD, from those points to the STOP.

    Each time is the duration of the cheapest route.

    Attributes:
        edges: The edges that have times, sorted. Points on other edges count as not reached.
    """

    def __init__(
        self, engine: Engine, stop: Array, search_side: int, edges: Array, ceilings: Array | int = NO_CEILING
    ) -> None:
        """Find the times for these edges, and for the stop's own.

        Args:
            stop: An array of one STOP.
            edges: The edges to time. They may repeat.
            ceilings: For each edge, the cost of some known route between the stop and either end of it.
                The search need not look for costlier ones.
        """
        self._stop = stop[0]
        self._search_side = search_side
        turns = engine.network.turns
        self._turns = turns
        self._stop_share = (
            self._stop["along_cm"] / engine.network.streets.edges["length_cm"][self._stop["edge"]]
        )
        self.edges = np.union1d(edges, stop["edge"]).astype(np.int64)
        own_row = np.searchsorted(self.edges, self._stop["edge"])

        # These tables have a row for each edge, and a column for each direction.
        self._directed = turns.directed_edges[directed_edge(self.edges[:, None], BOTH_DIRECTIONS)]
        is_usable = (self._directed["vertex_count"] > 0) & (self._directed["cost"] < UNREACHABLE)
        self._is_own = np.zeros_like(is_usable)  # whether a trip may run straight to or from the stop
        self._is_own[own_row] = is_usable[own_row] & (self._stop["junction"] == NONE)

        # The other direction of an edge can be cheaper at some point only if its start costs less than the
        # ceiling plus the whole edge. So that is the ceiling for both directions.
        row_ceilings = np.full(len(self.edges), NO_CEILING)
        np.minimum.at(row_ceilings, np.searchsorted(self.edges, edges), ceilings)
        row_ceilings += (self._directed["cost"] * is_usable).max(axis=1)
        row_ceilings[own_row] = NO_CEILING
        self._costs, self._durations_ms = self._time_starts(engine, stop, is_usable, row_ceilings)
        if engine.network.closed:
            self._time_walkable(engine, stop, engine.network.closed.walkable["at"], own_row)

    @classmethod
    def within(cls, engine: Engine, stop: Array, search_side: int, limit_s: float) -> "StreetTimes":
        """Time every point within a limit. Other points get a time above it, which may be wrong."""
        turns = engine.network.turns
        near = engine.near(_street_seeds(engine, stop, search_side), search_side, 1000 * limit_s + 1)
        directed = turns.vertex_edges[near["vertex"]]
        if search_side == BACKWARD:  # A trip never starts on a copy of a vertex.
            is_plain = turns.directed_edges["first_vertex"][directed] == near["vertex"]
            near = near[is_plain]
            directed = directed[is_plain]
        edges = edge_of(directed)
        ceilings = near["cost"]
        if engine.walks:  # No search enters a closed street, so add those that a walk may reach.
            closed = engine.walks.beside(np.append(edges, stop["edge"]))
            edges = np.append(edges, closed)
            ceilings = np.append(ceilings, np.zeros(len(closed), ceilings.dtype))
        return cls(engine, stop, search_side, edges, ceilings)

    def _time_starts(
        self, engine: Engine, stop: Array, is_usable: Array, row_ceilings: Array
    ) -> tuple[Array, Array]:
        """Return tables of the cost and the duration at the start of each directed edge; inf for no route."""
        turns = self._turns
        directed = self._directed.ravel()
        # A trip starts on an edge's plain vertex, but may end on any of its copies.
        counts = is_usable * (self._directed["vertex_count"] if self._search_side == FORWARD else 1)
        # A point on the stop's own edge, but past the stop, must first leave that edge by some turn. So its
        # goals are the vertices that follow the edge.
        goes_round = self._is_own & (self._search_side == BACKWARD)
        counts[goes_round] = 0
        arcs, owners = turns.graph.leaving(self._directed["first_vertex"][goes_round])
        round_cells = np.flatnonzero(goes_round)[owners]

        cells = np.append(np.repeat(np.arange(counts.size), counts.ravel()), round_cells)
        goals = np.append(
            ranges(directed["first_vertex"], counts.ravel()), vertex_of(turns.graph.arcs["to"][arcs])
        )
        ceilings = row_ceilings.repeat(len(BOTH_DIRECTIONS))[cells]
        paths = engine.tree(
            _street_seeds(engine, stop, self._search_side), self._search_side, goals, ceilings
        )
        going_round = paths[len(paths) - len(arcs) :]
        going_round["cost"] += turns.graph.arcs["cost"][arcs]
        going_round["duration_ms"] += directed["duration_ms"][round_cells] + turns.turn_ms(arcs)

        best = cheapest_of_each(cells, paths["cost"])
        costs, durations_ms = np.full((2, *is_usable.shape), math.inf)
        costs.flat[cells[best]] = paths["cost"][best]
        durations_ms.flat[cells[best]] = paths["duration_ms"][best]
        return costs, durations_ms

    def _time_walkable(self, engine: Engine, stop: Array, walkable: Array, own_row: Array) -> None:
        """Give the directed edges that only a walk can reach the times of the trips to their middles.

        A stop there is reached from one of the edge's ends, so the middle's time, less half the edge at
        walking pace, is that of the end. Their costs are taken to be their times.
        """
        network = engine.network
        directed = directed_edge(self.edges[:, None], BOTH_DIRECTIONS)
        is_closed = self._directed["cost"] == UNREACHABLE
        is_walked = np.isin(directed, walkable) & (is_closed | np.isinf(self._costs))
        chosen = directed[is_walked]
        if not len(chosen):
            return
        lengths_cm = network.streets.edges["length_cm"][edge_of(chosen)]
        # These points have no coordinates, and NaN equals no other stop's.
        nowhere = dict.fromkeys(("lat", "lon", "road_lat", "road_lon"), math.nan)
        directions = np.where(is_against(chosen), AGAINST, ALONG)
        on_street = {"edge": edge_of(chosen), "junction": NONE, "along_cm": lengths_cm // 2}
        middles = records(STOP, len(chosen), direction=directions, **on_street, **nowhere)
        is_forward = self._search_side == FORWARD
        ends = (_without_door(stop), middles) if is_forward else (middles, _without_door(stop))
        middles_ms = 1000 * engine.table(*ends, threads=1)[0].ravel()
        wholes_ms = walking_ms(network, chosen).clip(max=UNREACHABLE)
        starts_ms = middles_ms - wholes_ms / 2 if is_forward else middles_ms + wholes_ms / 2
        self._costs[is_walked] = starts_ms
        self._durations_ms[is_walked] = starts_ms
        self._directed["cost"][is_walked] = wholes_ms
        self._directed["duration_ms"][is_walked] = wholes_ms
        # On the stop's own closed edge, one direction or the other leads straight to each point.
        is_own = is_walked[own_row] & is_closed[own_row] & (self._stop["junction"] == NONE)
        self._is_own[own_row] |= is_own
        self._costs[own_row] = np.where(is_own, math.inf, self._costs[own_row])
        self._durations_ms[own_row] = np.where(is_own, math.inf, self._durations_ms[own_row])

    def edges_within(self, seconds: float) -> Array:
        """Return the edges on which some point may lie within this time."""
        least_ms = self._durations_ms
        if self._search_side == BACKWARD:  # The end of an edge is then nearer to the stop than its start.
            least_ms = least_ms - self._directed["duration_ms"]
        edges: Array = self.edges[
            (least_ms.min(axis=1) <= 1000 * seconds) | (self.edges == self._stop["edge"])
        ]
        return edges

    def at(self, edges: Array, shares: Array) -> Array:
        """Return the seconds at these shares of the way along these edges; inf for no route."""
        seconds: Array = self._best(edges, shares)[1] / 1000
        return seconds

    def costs_at(self, edges: Array, shares: Array) -> Array:
        """Return the costs at these shares of the way along these edges; inf for no route."""
        return self._best(edges, shares)[0]

    def _best(self, edges: Array, shares: Array) -> tuple[Array, Array]:
        """Return the cost and the milliseconds, in whichever direction costs less."""
        rows = np.searchsorted(self.edges, edges).clip(max=len(self.edges) - 1)
        timed = np.flatnonzero(self.edges[rows] == edges)
        rows = rows[timed]
        shares = shares[timed]
        costs, durations_ms = self._in_direction(rows, 0, shares, self._stop_share)
        costs_against, durations_against_ms = self._in_direction(rows, 1, 1 - shares, 1 - self._stop_share)
        best_costs, best_ms = np.full((2, len(edges)), math.inf)
        best_costs[timed] = np.minimum(costs, costs_against)
        best_ms[timed] = np.where(costs <= costs_against, durations_ms, durations_against_ms)
        return best_costs, best_ms

    def _in_direction(
        self, rows: Array, column: int, shares: Array, stop_share: float
    ) -> tuple[Array, Array]:
        """Return the cost and the milliseconds at these shares of the way along some directed edges."""
        sign = 1 if self._search_side == FORWARD else -1
        whole_cost = self._directed["cost"][rows, column]
        whole_ms = self._directed["duration_ms"][rows, column]
        costs = self._costs[rows, column] + sign * shares * whole_cost
        durations_ms = self._durations_ms[rows, column] + sign * shares * whole_ms
        ahead = sign * (shares - stop_share)
        direct = np.flatnonzero(self._is_own[rows, column] & (ahead >= 0))
        costs[direct] = ahead[direct] * whole_cost[direct]
        durations_ms[direct] = ahead[direct] * whole_ms[direct]
        return costs, durations_ms


def _street_seeds(engine: Engine, stop: Array, search_side: int) -> Array:
    """Return a stop's seeds without the walk between its door and its street."""
    return engine.seeds(_without_door(stop), search_side)[1]


def _without_door(stop: Array) -> Array:
    on_street = stop.copy()
    on_street["off_road_ms"] = 0
    return on_street
