"""Travel times or distances between one stop and any point along some streets.

The walks to doors are not counted. An *amount* is a duration in milliseconds or a length in centimetres,
according to the `Measure` that was asked for.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, ranges, records
from router.engine.engine import Engine
from router.engine.snapping import AGAINST, ALONG, STOP
from router.engine.trees import DURATION, Measure, cheapest_of_each
from router.engine.walk_graph import walking_ms
from router.graph.streets import directed_edge, edge_of, is_against
from router.jit.kernels import inlined, kernel
from router.search.dijkstra import NO_CEILING
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, vertex_of

BOTH_DIRECTIONS = np.array([False, True])


class EdgeTable(NamedTuple):
    """What `best_at` needs. Each array has a row for each edge, and a column for each direction."""

    costs: Array  # between the stop and the start of the directed edge; inf for no route
    amounts: Array
    whole_costs: Array  # of travelling all of the directed edge
    whole_amounts: Array
    is_own: Array  # whether a trip may run straight along it, to or from the stop
    stop_share: float  # how far along its own edge the stop lies
    sign: float  # 1 for trips from the stop, and -1 for trips to it


@inlined
def best_at(table: EdgeTable, row: int, share: float) -> tuple[float, float]:
    """Return the cost and the amount at a share of the way along an edge, by the cheaper direction."""
    cost, amount = _in_direction(table, row, 0, share, table.stop_share)
    cost_against, amount_against = _in_direction(table, row, 1, 1 - share, 1 - table.stop_share)
    return min(cost, cost_against), amount if cost <= cost_against else amount_against


@inlined
def _in_direction(
    table: EdgeTable, row: int, column: int, share: float, stop_share: float
) -> tuple[float, float]:
    whole_cost = table.whole_costs[row, column]
    whole_amount = table.whole_amounts[row, column]
    ahead = table.sign * (share - stop_share)
    if table.is_own[row, column] and ahead >= 0:
        return ahead * whole_cost, ahead * whole_amount
    part = table.sign * share
    return table.costs[row, column] + part * whole_cost, table.amounts[row, column] + part * whole_amount


@kernel
def _fill_best(table: EdgeTable, rows: Array, shares: Array, costs: Array, amounts: Array) -> None:
    for index, row in enumerate(rows):
        if row != NONE:
            costs[index], amounts[index] = best_at(table, row, shares[index])


class StreetTimes:
    """The amounts from a STOP to points on streets or, for BACKWARD, from those points to the STOP.

    Each is that of the cheapest route.

    Attributes:
        edges: The edges that have amounts, sorted. Points on other edges count as not reached.
        table: A row for each of those edges.
    """

    def __init__(
        self,
        engine: Engine,
        stop: Array,
        search_side: int,
        edges: Array,
        ceilings: Array | int = NO_CEILING,
        measure: Measure = DURATION,
    ) -> None:
        """Find the amounts for these edges, and for the stop's own.

        Args:
            stop: An array of one STOP.
            edges: The edges to time. They may repeat.
            ceilings: For each edge, the cost of some known route between the stop and either end of it.
                The search need not look for costlier ones.
        """
        network = engine.network
        self.measure = measure
        self._stop = stop[0]
        self._search_side = search_side
        self._turns = network.turns
        # Sorting each edge with its ceiling in the low bits puts its lowest ceiling first.
        keys = np.append((edges.astype(np.int64) << 32) + ceilings, (int(stop["edge"][0]) << 32) + NO_CEILING)
        keys.sort()
        keys = keys[np.diff(keys >> 32, prepend=NONE) > 0]
        self.edges = keys >> 32
        own_row = self.rows_of(stop["edge"])

        self._directed = self._turns.directed_edges.reshape(-1, 2).take(self.edges, axis=0)
        is_usable = (self._directed["vertex_count"] > 0) & (self._directed["cost"] < UNREACHABLE)
        lengths_cm = network.streets.edges["length_cm"][self.edges]
        wholes = np.column_stack([lengths_cm] * 2) if measure.is_length else self._directed["duration_ms"]
        self.table = EdgeTable(
            costs=np.full(is_usable.shape, math.inf),
            amounts=np.full(is_usable.shape, math.inf),
            whole_costs=self._directed["cost"].astype(np.int32),
            whole_amounts=wholes.astype(np.int32),
            is_own=np.zeros_like(is_usable),
            stop_share=float(self._stop["along_cm"] / lengths_cm[own_row[0]]),
            sign=1.0 if search_side == FORWARD else -1.0,
        )
        self.table.is_own[own_row] = is_usable[own_row] & (self._stop["junction"] == NONE)

        # The other direction of an edge can be cheaper at some point only if its start costs less than the
        # ceiling plus the whole edge. So that is the ceiling for both directions.
        row_ceilings = (keys & 0xFFFFFFFF) + np.maximum(*(self.table.whole_costs * is_usable).T)
        row_ceilings[own_row] = NO_CEILING
        self._time_starts(engine, stop, is_usable, row_ceilings)
        if network.closed:
            self._time_walkable(engine, stop, network.closed.walkable["at"], own_row)

    @classmethod
    def within(
        cls, engine: Engine, stop: Array, search_side: int, limit: float, measure: Measure = DURATION
    ) -> "StreetTimes":
        """Time every point within so many seconds or metres. Others get more, which may be wrong."""
        turns = engine.network.turns
        seeds = _street_seeds(engine, stop, search_side)
        near = engine.near(seeds, search_side, measure.scale * limit + 1, measure)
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
        return cls(engine, stop, search_side, edges, ceilings, measure)

    def _time_starts(self, engine: Engine, stop: Array, is_usable: Array, row_ceilings: Array) -> None:
        """Fill in the cost and the amount at the start of each directed edge."""
        table = self.table
        turns = self._turns
        directed = self._directed.ravel()
        # A trip starts on an edge's plain vertex, but may end on any of its copies.
        counts = is_usable * (self._directed["vertex_count"] if self._search_side == FORWARD else 1)
        # A point on the stop's own edge, but past the stop, must first leave that edge by some turn. So its
        # goals are the vertices that follow the edge.
        goes_round = table.is_own & (self._search_side == BACKWARD)
        counts[goes_round] = 0
        arcs, owners = turns.graph.leaving(self._directed["first_vertex"][goes_round])
        round_cells = np.flatnonzero(goes_round)[owners]

        cells = np.append(np.repeat(np.arange(counts.size), counts.ravel()), round_cells)
        goals = np.append(
            ranges(directed["first_vertex"], counts.ravel()), vertex_of(turns.graph.arcs["to"][arcs])
        )
        ceilings = row_ceilings[edge_of(cells)]
        paths = engine.tree(
            _street_seeds(engine, stop, self._search_side), self._search_side, goals, ceilings
        )
        going_round = paths[len(paths) - len(arcs) :]
        going_round["cost"] += turns.graph.arcs["cost"][arcs]
        going_round[self.measure.field] += table.whole_amounts.ravel()[round_cells]
        going_round["duration_ms"] += turns.turn_ms(arcs)

        best = cheapest_of_each(cells, paths["cost"])
        table.costs.ravel()[cells[best]] = paths["cost"][best]
        table.amounts.ravel()[cells[best]] = paths[self.measure.field][best]

    def _time_walkable(self, engine: Engine, stop: Array, walkable: Array, own_row: Array) -> None:
        """Give the directed edges that only a walk can reach the times of the trips to their middles.

        A stop there is reached from one of the edge's ends, so the middle's time, less half the edge at
        walking pace, is that of the end. Their costs are taken to be their times.
        """
        network = engine.network
        table = self.table
        directed = directed_edge(self.edges[:, None], BOTH_DIRECTIONS)
        is_closed = self._directed["cost"] == UNREACHABLE
        is_walked = np.isin(directed, walkable) & (is_closed | np.isinf(table.costs))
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
        middles_s, middles_m = (column.ravel() for column in engine.table(*ends, threads=1))
        wholes_ms = walking_ms(network, chosen).clip(max=UNREACHABLE)
        amounts = self.measure.scale * (middles_m if self.measure.is_length else middles_s)
        wholes = lengths_cm if self.measure.is_length else wholes_ms
        table.costs[is_walked] = 1000 * middles_s - table.sign * wholes_ms / 2
        table.amounts[is_walked] = amounts - table.sign * wholes / 2
        table.whole_costs[is_walked] = wholes_ms
        table.whole_amounts[is_walked] = wholes
        # On the stop's own closed edge, one direction or the other leads straight to each point.
        is_own = is_walked[own_row] & is_closed[own_row] & (self._stop["junction"] == NONE)
        table.is_own[own_row] |= is_own
        table.costs[own_row] = np.where(is_own, math.inf, table.costs[own_row])
        table.amounts[own_row] = np.where(is_own, math.inf, table.amounts[own_row])

    def rows_of(self, edges: Array) -> Array:
        """Return each edge's row of the table, or NONE."""
        rows = np.searchsorted(self.edges, edges)
        return np.where(self.edges.take(rows, mode="clip") == edges, rows, NONE)

    def at(self, edges: Array, shares: Array) -> Array:
        """Return the seconds or metres at these shares of the way along these edges; inf for no route."""
        amounts: Array = self._best(edges, shares)[1] / self.measure.scale
        return amounts

    def costs_at(self, edges: Array, shares: Array) -> Array:
        """Return the costs at these shares of the way along these edges; inf for no route."""
        return self._best(edges, shares)[0]

    def _best(self, edges: Array, shares: Array) -> tuple[Array, Array]:
        costs, amounts = np.full((2, len(edges)), math.inf)
        _fill_best(self.table, self.rows_of(edges), np.array(shares, float), costs, amounts)
        return costs, amounts


def _street_seeds(engine: Engine, stop: Array, search_side: int) -> Array:
    """Return a stop's seeds without the walk between its door and its street."""
    return engine.seeds(_without_door(stop), search_side)[1]


def _without_door(stop: Array) -> Array:
    on_street = stop.copy()
    on_street["off_road_ms"] = 0
    on_street["off_road_cm"] = 0
    return on_street
