"""Running the kernels on a prepared map, from any thread."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.bundle import Bundle, bundle
from router.core.errors import InputError
from router.core.threads import Lock, Pool
from router.engine import doors, facing
from router.engine.driving_on import Turning, join
from router.engine.failures import no_route, outside_map
from router.engine.legs import (
    BOTH_WAYS,
    CH_POTENTIAL,
    GREAT_CIRCLE,
    HIERARCHY,
    LANDMARKS,
    QueryState,
    find_legs,
    new_query_state,
)
from router.engine.seeds import LEG, seeds_of_stops
from router.engine.snapping import STOP, WELL_CONNECTED_EXTRA_M, nearest_edges, new_queue, snap
from router.engine.trip import Trip
from router.geocode.locating import Located, stop_request
from router.graph.streets import WELL_CONNECTED
from router.maps.prepared import Prepared
from router.route.result import Route
from router.search.bounds import NO_POSITIONS
from router.search.ch.contraction import contract
from router.search.ch.query import NO_HIERARCHY, Hierarchy
from router.search.ch.rphast import new_space
from router.search.graph import NONE, UNREACHABLE

METHODS = {
    "dijkstra": 0,
    "astar": GREAT_CIRCLE,
    "alt": LANDMARKS,
    "bidirectional-dijkstra": BOTH_WAYS,
    "bidirectional-astar": BOTH_WAYS | GREAT_CIRCLE,
    "bidirectional-alt": BOTH_WAYS | LANDMARKS,
    "ch": HIERARCHY | BOTH_WAYS | LANDMARKS,  # ALT takes over a path that is too long to unpack
}
ALGORITHMS = tuple(METHODS)
DEFAULT_MAX_SNAP_M = 1000.0
_NUMBERS = (float, int, np.number)


class Tools(NamedTuple):
    """What a thread borrows for one query."""

    kit: QueryState
    bundled: Bundle[QueryState]
    snap_queue: Array


class Engine:
    def __init__(self, prepared: Prepared, keep: Callable[[Hierarchy], None] | None = None) -> None:
        """`keep` is told of a hierarchy that is built later, so that it can be cached."""
        self.prepared, self.network, self.keep = prepared, prepared.network, keep
        self.tools = self._new_tools(prepared)
        self.sweep_spaces = Pool(lambda: new_space(prepared.network.turns.graph.vertex_count))
        self._door_rules = doors.free_m(self.network), 1000 * doors.walking_s(self.network, 1)
        self._building = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the map alone: locks and scratch arrays belong to one process."""
        return Engine, (self.prepared,)

    @staticmethod
    def _new_tools(prepared: Prepared) -> Pool[Tools]:
        def make() -> Tools:
            network, hierarchy = prepared.network, prepared.hierarchy or NO_HIERARCHY
            guide = prepared.guide or NO_HIERARCHY
            kit = new_query_state(
                network.streets.edges, network.turns, hierarchy, guide, prepared.landmarks.rows
            )
            return Tools(kit, bundle(kit), new_queue(network.index))

        return Pool(make)

    def hierarchy(self) -> Hierarchy:
        """Return the hierarchy, building it first if there is none."""
        with self._building:
            if (hierarchy := self.prepared.hierarchy) is None:
                hierarchy = contract(self.network.turns.graph, self.network.turns.measures)
                prepared = dataclasses.replace(self.prepared, hierarchy=hierarchy)
                self.tools = self._new_tools(prepared)  # first, so that whoever sees the hierarchy gets these
                self.prepared = prepared
                if self.keep:
                    self.keep(hierarchy)
            return hierarchy

    def choose(self, algorithm: str) -> str:
        """Return the algorithm to use, ready to run. Borrow tools only after this."""
        lacks_hierarchy = self.prepared.hierarchy is None and self.prepared.guide is None
        if algorithm == "auto":
            return "bidirectional-alt" if lacks_hierarchy else "ch"
        if algorithm not in ALGORITHMS:
            raise InputError(f"Unknown algorithm {algorithm!r}. Choose from: auto, {', '.join(ALGORITHMS)}.")
        if algorithm == "ch" and lacks_hierarchy:
            self.hierarchy()
        return algorithm

    def snap(self, stops: Array, max_snap_m: float, tools: Tools, from_doors: bool = False) -> None:
        """Place the stops on streets. Trips between them run from street to street, unless `from_doors`.

        From doors, a stop that lies well outside the map is not placed: its own street is not in it.
        """
        if not (isinstance(max_snap_m, _NUMBERS) and max_snap_m > 0):
            raise InputError(f"max_snap_m must be a number above 0, not {max_snap_m!r}.")
        self.network.require_coordinates()
        free_m, ms_per_m = self._door_rules if from_doors else (math.inf, 0.0)
        furthest_m = snap(self.network.index, tools.snap_queue, stops, float(max_snap_m), free_m, ms_per_m)
        if from_doors and furthest_m > doors.FAR_M:
            far = np.flatnonzero(stops["snap_m"] > doors.FAR_M)
            outside = far[self.network.coverage.is_well_outside(stops["lat"][far], stops["lon"][far])]
            stops["edge"][outside] = stops["junction"][outside] = NONE

    def nearest(self, lat: float, lon: float, count: int, within_m: float) -> Array:
        """Return a STOP on each of the nearest edges, nearest first, whatever they are joined to."""
        stops = records(STOP, count + 1, lat=lat, lon=lon)
        with self.tools.borrowed() as tools:
            return stops[: nearest_edges(self.network.index, tools.snap_queue, stops, float(within_m))]

    def snap_facing(self, stop: Array, bearing_deg: float, range_deg: float, within_m: float) -> None:
        """Place one stop, in an array of its own, on the nearest street that runs at about this bearing."""
        stop["edge"] = stop["junction"] = NONE
        for count in (8, 64, 512):
            near = self.nearest(stop["lat"][0], stop["lon"][0], count, within_m)
            if len(near) and len(fitting := facing.facing(self.network, near, bearing_deg, range_deg)):
                # As in `snap`, it is worth going a little further to reach the main network.
                reach_m = fitting["snap_m"][0] + WELL_CONNECTED_EXTRA_M
                is_connected = self.network.streets.edges["flags"][fitting["edge"]] & WELL_CONNECTED > 0
                is_better = is_connected & (fitting["snap_m"] <= reach_m)
                stop[0] = fitting[is_better.argmax()]
                if is_better.any() or near["snap_m"][-1] > reach_m:
                    return

    def keep_to_kerb(self, stops: Array, opposite: bool = False) -> None:
        facing.keep_to_kerb(self.network, stops, opposite)

    def seeds(self, stops: Array, side: int) -> tuple[Array, Array]:
        """Return where each snapped stop's MEASURED_SEEDs begin, and all of them."""
        with self.tools.borrowed() as tools:
            return seeds_of_stops(tools.kit.edges, tools.kit.turns, stops, side, tools.kit.sources)

    def legs(self, sources: Array, targets: Array, algorithm: str, tools: Tools) -> tuple[Array, Array]:
        """Return a LEG for each source and its target, and their directed edges."""
        legs, method = np.empty(len(sources), LEG), METHODS[algorithm]
        if method & HIERARCHY and tools.kit.hierarchy is NO_HIERARCHY:
            method = CH_POTENTIAL
        positions = self.network.great_circle.positions if method & GREAT_CIRCLE else NO_POSITIONS
        return legs, find_legs(tools.bundled, positions, method, sources, targets, legs)

    def trip(self, stops: Array, algorithm: str, tools: Tools, turning: Turning = "paid") -> Trip:
        """Join stops that are already snapped. Where there is no route, a leg costs UNREACHABLE."""
        return join(self.network, stops, lambda *ends: self.legs(*ends, algorithm, tools), turning)

    def route(
        self, located: Sequence[Located], algorithm: str, max_snap_m: float, tools: Tools, kerb: bool = False
    ) -> Route:
        stops = np.array([stop_request(stop) for stop in located], STOP)
        self.snap(stops, max_snap_m, tools, from_doors=True)
        if kerb:
            self.keep_to_kerb(stops[1:])
        return Route(
            self.whole_trip(stops, located, algorithm, max_snap_m, tools),
            [place for _, _, place in located],
            algorithm,
        )

    def whole_trip(
        self, stops: Array, located: Sequence[Located], algorithm: str, max_snap_m: float, tools: Tools
    ) -> Trip:
        """Do as `trip` does, but raise the reason where there is no route."""
        if len(stops) > 2 and len(set(stops[["lat", "lon"]].tolist())) > 1:
            stops["stand_in"] = 0  # the way between two houses on one street is a small part of the whole
        trip = self.trip(stops, algorithm, tools)
        costs = trip.legs["cost"].tolist()
        if UNREACHABLE in costs:
            for stop, edge in zip(located, stops["edge"], strict=True):
                if edge == NONE:
                    raise outside_map(self.network, stop, max_snap_m)
            leg = costs.index(UNREACHABLE)
            raise no_route(self.network, located[leg : leg + 2], stops[leg : leg + 2])
        return trip
