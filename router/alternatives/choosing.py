"""Choosing routes that really differ from the best one, and that someone might take."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy.spatial import KDTree

from router.alternatives.plateaus import Plateaus
from router.alternatives.result import Alternatives
from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import cartesian_m
from router.engine.engine import Engine
from router.engine.trip import Trip, piece_shapes
from router.geocode.locating import StopLike
from router.graph.access import Access
from router.graph.directed import edge_of, is_against
from router.route.result import Route

MAX_STRETCH = 1.4
MAX_SHARED = 0.7
LEAST_PLATEAU = 0.1  # of the best route's cost
TRIES_PER_ROUTE = 30
ROUNDING = 8  # of costs, where a trip covers part of an edge
# Going up one side of a divided road and back down the other passes no junction twice, so it is
# told by its shape: points STEP_M apart that lie within ALONGSIDE_M of each other and head opposite ways.
STEP_M = 20
ALONGSIDE_M = 40
MAX_DOUBLED_M = 120  # a slip road or a hairpin bend does this much


def find_alternatives(
    engine: Engine, ends: Sequence[StopLike], count: int, max_snap_m: float
) -> Alternatives:
    """Return the best route between two stops and others that differ from it, at most `count` in all.

    Raises:
        InputError: `count` is not a whole number above 0.
        RouterError: A stop cannot be placed, or there is no route, as for `Router.route`.
    """
    if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
        raise InputError(f"count must be a whole number of routes, 1 or more, not {count!r:.60}.")
    route = Route(engine.route(engine.snap(ends, max_snap_m)))
    return Alternatives([route, *other_routes(engine, route, count - 1)])


def other_routes(engine: Engine, best: Route, count: int) -> list[Route]:
    """Return up to `count` alternatives to a best route of one leg, cheapest first."""
    trips = _others(engine, _Candidate(best.trip), count) if count and best.cost else []
    return [Route(trip) for trip in trips]


def _others(engine: Engine, best: "_Candidate", count: int) -> list[Trip]:
    # A penalty that every route pays, such as for a gate at one end, must not buy a longer detour.
    unpenalised = best.cost - best.penalty
    plateaus = Plateaus(engine, best.trip.stops, best.cost + int((MAX_STRETCH - 1) * unpenalised))
    chosen = [best]
    for tries, trip in enumerate(plateaus.trips(LEAST_PLATEAU * unpenalised)):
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
        shared_cm = max(each.lengths_cm @ [*map(shared.__contains__, each.ground)] for each in (self, other))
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
        """Each edge's junctions and length. Ways that overlap, as on a square's rim, have the same."""
        edges = self.trip.network.streets.edges[self.edges]
        ends = np.sort([edges["start"], edges["end"]], axis=0).tolist()
        return list(zip(*ends, edges["length_cm"].tolist(), strict=True))

    @cached_property
    def penalty(self) -> int:
        """The part of the cost that is for entering restricted roads and for turning round."""
        network = self.trip.network
        shares = self.lengths_cm / network.streets.edges["length_cm"][self.edges]
        travel = shares @ self.directed_edges["cost"]
        if network.info.metric == "time" and not network.user_graph:
            travel += self.pieces["duration_ms"].sum() - shares @ self.directed_edges["duration_ms"]
        return max(self.cost - round(float(travel)), 0)

    @cached_property
    def restricted_cm(self) -> int:
        return int(self.lengths_cm[self.directed_edges["access"] != Access.OPEN].sum())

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
