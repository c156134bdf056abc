"""Running the kernels on a prepared map, from any thread."""

import dataclasses
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from router.api.failures import no_route, outside_map
from router.api.prepared import Prepared
from router.api.stops import Located, stop_request
from router.core.arrays import Array
from router.core.bundle import Bundle, bundle
from router.core.errors import InputError
from router.core.threads import Spares
from router.graph.legs import BOTH_WAYS, GREAT_CIRCLE, GUIDED, HIERARCHY, LANDMARKS, Kit, find_legs, new_kit
from router.graph.seeds import LEG, seeds_of_stops
from router.graph.snap import STOP, new_queue, snap
from router.graph.trip import Trip
from router.results.route import Route
from router.search.bounds import NO_POSITIONS
from router.search.graph import NONE, UNREACHABLE
from router.search.hierarchy import NO_HIERARCHY, Hierarchy
from router.search.sweep import new_space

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

    kit: Kit
    bundled: Bundle[Kit]
    snap_queue: Array


class Engine:
    def __init__(self, prepared: Prepared, keep: Callable[[Hierarchy], None] | None = None) -> None:
        """`keep` is told of a hierarchy that is built later, so that it can be cached."""
        self.prepared, self.network, self.keep = prepared, prepared.network, keep
        self.tools = self._new_tools(prepared)
        self.sweep_spaces = Spares(lambda: new_space(prepared.network.turns.graph.vertex_count))
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the map alone: locks and scratch arrays belong to one process."""
        return Engine, (self.prepared,)

    @staticmethod
    def _new_tools(prepared: Prepared) -> Spares[Tools]:
        def make() -> Tools:
            network, hierarchy = prepared.network, prepared.hierarchy or NO_HIERARCHY
            guide = prepared.guide or NO_HIERARCHY
            kit = new_kit(network.streets.edges, network.turns, hierarchy, guide, prepared.landmarks.rows)
            return Tools(kit, bundle(kit), new_queue(network.index))

        return Spares(make)

    def hierarchy(self) -> Hierarchy:
        """Return the hierarchy, building it first if there is none."""
        with self._building:
            if (hierarchy := self.prepared.hierarchy) is None:
                from router.search.contraction import contract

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

    def snap(self, stops: Array, max_snap_m: float, tools: Tools) -> None:
        if not (isinstance(max_snap_m, _NUMBERS) and max_snap_m > 0):
            raise InputError(f"max_snap_m must be a number above 0, not {max_snap_m!r}.")
        self.network.require_coordinates()
        snap(self.network.index, tools.snap_queue, stops, float(max_snap_m))

    def seeds(self, stops: Array, side: int) -> tuple[Array, Array]:
        """Return where each snapped stop's MEASURED_SEEDs begin, and all of them."""
        with self.tools.borrowed() as tools:
            return seeds_of_stops(tools.kit.edges, tools.kit.turns, stops, side, tools.kit.sources)

    def legs(self, sources: Array, targets: Array, algorithm: str, tools: Tools) -> tuple[Array, Array]:
        """Return a LEG for each source and its target, and their directed edges."""
        legs, method = np.empty(len(sources), LEG), METHODS[algorithm]
        if method & HIERARCHY and tools.kit.hierarchy is NO_HIERARCHY:
            method = GUIDED
        positions = self.network.great_circle.positions if method & GREAT_CIRCLE else NO_POSITIONS
        return legs, find_legs(tools.bundled, positions, method, sources, targets, legs)

    def trip(self, stops: Array, algorithm: str, tools: Tools) -> Trip:
        """Join stops that are already snapped. A leg with no route costs UNREACHABLE."""
        return Trip(self.network, stops, *self.legs(stops[:-1], stops[1:], algorithm, tools))

    def route(self, located: Sequence[Located], algorithm: str, max_snap_m: float, tools: Tools) -> Route:
        stops = np.array([stop_request(stop) for stop in located], STOP)
        self.snap(stops, max_snap_m, tools)
        trip = self.trip(stops, algorithm, tools)
        costs = trip.legs["cost"].tolist()
        if UNREACHABLE in costs:
            for stop, edge in zip(located, stops["edge"], strict=True):
                if edge == NONE:
                    raise outside_map(self.network, stop, max_snap_m)
            leg = costs.index(UNREACHABLE)
            raise no_route(self.network, located[leg : leg + 2], stops[leg : leg + 2])
        return Route(trip, [place for _, _, place in located], algorithm)
