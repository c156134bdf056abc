"""Choosing routes that really differ from the best one, and that someone might take.

A tree of best paths is grown from each end of the trip. A plateau is a stretch that both trees share. The
route over it is the best one up to the plateau's end, and the best from its start, so a long plateau means a
route with no small detour in it. Those routes are the candidates. See Abraham, Delling, Goldberg and Werneck,
"Alternative Routes in Road Networks", 2013.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy.spatial import KDTree

from router.core.arrays import Array, Record
from router.core.errors import InputError
from router.core.geometry import cartesian_m
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.stops import Stops
from router.engine.trip import Trip, piece_shapes
from router.engine.walks import NO_WALK, Walk
from router.features.alternatives.result import Alternatives
from router.geocode.locating import StopLike
from router.graph.profile import TIME_METRICS
from router.graph.streets import directed_edge, edge_of, is_against, reverse
from router.graph.turns import Permission
from router.route.result import Route
from router.search.graph import BACKWARD, FORWARD, NONE, vertex_of

MAX_STRETCH = 1.4  # times the best route's cost
MAX_SHARED = 0.7  # of the shorter of two routes
MIN_PLATEAU = 0.1  # of the best route's cost
TRIES_PER_ROUTE = 30
ROUNDING = 8  # how far a cost may be off from rounding, where a trip covers part of an edge
# Going up one side of a divided road and back down the other passes no junction twice, so it is
# told by its shape: points STEP_M apart that lie within ALONGSIDE_M of each other and head opposite ways.
STEP_M = 20
ALONGSIDE_M = 40
MAX_DOUBLED_M = 120  # a slip road or a hairpin bend does this much


def find_alternatives(
    engine: Engine, ends: Sequence[StopLike], count: int, snap: SnapOptions
) -> Alternatives:
    """Return the best route between two stops and others that differ from it, at most `count` in all.

    Raises:
        InputError: `count` is not a whole number above 0.
        RouterError: A stop cannot be placed, or there is no route, as for `Router.route`.
    """
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise InputError(f"count must be a whole number of routes, 1 or more, not {count!r:.60}.")
    route = Route(engine.route(engine.snap(ends, snap)))
    return Alternatives([route, *other_routes(engine, route, count - 1)])


def other_routes(engine: Engine, best: Route, count: int) -> list[Route]:
    """Return up to `count` alternatives to a best route of one leg, cheapest first."""
    trips = _others(engine, _Candidate(best._trip), count) if count and best.cost else []
    return [Route(trip) for trip in trips]


def _others(engine: Engine, best: "_Candidate", count: int) -> list[Trip]:
    # A penalty that every route pays, such as for a gate at one end, must not buy a longer detour.
    unpenalised = best.cost - best.penalty
    plateaus = Plateaus(engine, best.trip.stops, best.cost + int((MAX_STRETCH - 1) * unpenalised))
    chosen = [best]
    for tries, trip in enumerate(plateaus.trips(MIN_PLATEAU * unpenalised)):
        candidate = _Candidate(trip)
        if all(map(candidate.differs_from, chosen)) and candidate.is_as_sensible_as(best):
            chosen.append(candidate)
        if len(chosen) > count or tries >= TRIES_PER_ROUTE * count:
            break
    return [candidate.trip for candidate in sorted(chosen[1:], key=lambda candidate: candidate.cost)]


class _Candidate:
    """A trip, with the measures by which it is judged."""

    def __init__(self, trip: Trip) -> None:
        self.trip = trip
        self.pieces = trip.pieces
        self.cost = int(trip.legs["cost"][0])
        self.edges = edge_of(self.pieces["edge"])
        self.lengths_cm = self.pieces["to_cm"] - self.pieces["from_cm"]
        self.directed_edges = trip.network.turns.directed_edges[self.pieces["edge"]]

    def differs_from(self, other: "_Candidate") -> bool:
        shared = set(self.ground).intersection(other.ground)
        shared_cm = max(each.lengths_cm @ [edge in shared for edge in each.ground] for each in (self, other))
        return bool(shared_cm <= MAX_SHARED * min(self.lengths_cm.sum(), other.lengths_cm.sum()))

    def is_as_sensible_as(self, best: "_Candidate") -> bool:
        """Allow gates, private roads, U-turns and loops only as far as the best route needs them too."""
        return (
            self.penalty <= best.penalty + ROUNDING
            and self.restricted_cm <= MAX_STRETCH * best.restricted_cm
            and self.revisited <= best.revisited
            and self.doubled_m <= best.doubled_m + MAX_DOUBLED_M
        )

    @cached_property
    def ground(self) -> list[tuple[int, int, int]]:
        """Each edge as its junctions and length, so that ways which overlap count as the same ground."""
        edges = self.trip.network.streets.edges[self.edges]
        ends = np.sort([edges["start"], edges["end"]], axis=0).tolist()
        return list(zip(*ends, edges["length_cm"].tolist(), strict=True))

    @cached_property
    def penalty(self) -> int:
        """The part of the cost that is for entering restricted roads, turning round, and closed streets."""
        network = self.trip.network
        shares = self.lengths_cm / network.streets.edges["length_cm"][self.edges]
        is_open = ~self.trip.walked()
        shares *= is_open
        travel = shares @ self.directed_edges["cost"]
        if network.info.metric in TIME_METRICS and not network.user_graph:
            turns_ms = self.pieces["duration_ms"] * is_open - shares * self.directed_edges["duration_ms"]
            travel += np.sum(turns_ms * network.rates(self.pieces["edge"]))
        return max(self.cost - round(float(travel)), 0)

    @cached_property
    def restricted_cm(self) -> int:
        return int(self.lengths_cm[self.directed_edges["access"] != Permission.OPEN].sum())

    @cached_property
    def revisited(self) -> set[tuple[str, int]]:
        """The junctions and edges that it passes more than once."""
        edges = self.trip.network.streets.edges[self.edges]
        tails = np.where(is_against(self.pieces["edge"]), edges["end"], edges["start"])
        left = tails[self.pieces["from_cm"] == 0]
        junctions = [*left.tolist(), int(self.trip.stops.records["junction"][1])]
        visits = Counter([*(("junction", j) for j in junctions), *(("edge", e) for e in self.edges.tolist())])
        return {place for place, times in visits.items() if times > 1}

    @cached_property
    def doubled_m(self) -> int:
        """How far it runs back alongside itself."""
        line = cartesian_m(*piece_shapes(self.trip.network, self.pieces)[0].T)
        along_m = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
        marks_m = np.arange(0, along_m[-1], STEP_M)
        if len(marks_m) < 2:
            return 0
        points: Array = np.column_stack([np.interp(marks_m, along_m, axis) for axis in line.T])
        headings = np.diff(points, axis=0) / STEP_M
        earlier, later = KDTree(points[:-1]).query_pairs(ALONGSIDE_M, output_type="ndarray").T
        is_opposed = (headings[earlier] * headings[later]).sum(axis=1) < -0.8
        return STEP_M * len(np.unique(later[is_opposed]))


class Plateaus:
    """The plateaus of all trips between two stops that cost at most `max_cost`."""

    def __init__(self, engine: Engine, ends: Stops, max_cost: int) -> None:
        self._network = engine.network
        self._ends = ends
        self._walks = engine.walks
        self._sources = engine.seeds(ends.records[:1], FORWARD)[1]
        self._targets = engine.seeds(ends.records[1:], BACKWARD)[1]
        self._corridor = engine.corridor(self._sources, self._targets, max_cost)

    def trips(self, min_plateau_cost: float) -> Iterator[Trip]:
        """Yield a trip over each plateau that is long enough. Cheap trips with long plateaus come first."""
        turns = self._network.turns
        vertices = self._corridor.vertices
        from_start, to_end = self._corridor.costs
        firsts, lasts = self._plateaus()
        # A vertex stands for the start of its edge, so the last edge counts too, as far as the trip goes.
        last_edge_costs = turns.directed_edges["cost"][turns.vertex_edges[vertices[lasts]]]
        spans = from_start[lasts] - from_start[firsts] + np.minimum(last_edge_costs, to_end[lasts])
        is_long = spans >= min_plateau_cost
        lasts = lasts[is_long]
        spans = spans[is_long]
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
        path = [position]
        parents = self._corridor.parents[side]
        while (position := parents.item(position)) != NONE:
            path.append(position)
        return path

    def _trip(self, path: Array, cost: int) -> Trip:
        first = _cheapest_seed(self._sources, path[0])
        last = _cheapest_seed(self._targets, path[-1])
        start, end = self._ends.records
        edges = self._network.turns.vertex_edges[path]
        leaving = self._walk_of(first, self._ends.records[:1], FORWARD)
        arriving = self._walk_of(last, self._ends.records[1:], BACKWARD)
        start_cm = leaving.record["start_cm"][0]
        end_cm = (
            arriving.record["end_cm"][0] if len(arriving.edges) else last["length_cm"] - end["off_road_cm"]
        )
        # From mid-street, the search begins after the first edge.
        if start["junction"] == NONE and not len(leaving.edges):
            rest_cm = first["length_cm"] - start["off_road_cm"]
            start_cm = self._network.streets.edges["length_cm"][start["edge"]] - rest_cm
            edges = np.insert(edges, 0, self._first_edge(path[0], start_cm))
        leg = {
            "cost": cost,
            "start_cm": start_cm,
            "end_cm": end_cm,
            "walked_first": len(leaving.edges),
            "walked_last": len(arriving.edges),
        }
        edges = np.concatenate((leaving.edges, edges, arriving.edges))
        return Trip.along(self._network, self._ends, edges, "plateaus", settled=self._corridor.settled, **leg)

    def _walk_of(self, seed: Record, stop: Array, side: int) -> Walk:
        """Return the walk along closed streets that a seed stands for, or NO_WALK."""
        if walks := self._walks:
            found = walks.of_stops(stop, side)
            if matching := walks.traced(found.walks[walks.seeds(found, side) == seed], side):
                return matching[0]
        return NO_WALK

    def _first_edge(self, onto: int, start_cm: int) -> int:
        """Return the directed edge on which the start lies `start_cm` along, and that leads to a vertex."""
        turns = self._network.turns
        stop = self._ends.records[0]
        along: int = directed_edge(int(stop["edge"]), False)
        if start_cm == stop["along_cm"] and turns.directed_edges["vertex_count"][along] > 0:
            arcs, _ = turns.graph.leaving(turns.directed_edges["first_vertex"][[along]])
            if onto in vertex_of(turns.graph.arcs["to"][arcs]):
                return along
        return reverse(along)


def _cheapest_seed(seeds: Array, vertex: int) -> Record:
    on_vertex = seeds[seeds["vertex"] == vertex]
    return on_vertex[on_vertex["cost"].argmin()]
