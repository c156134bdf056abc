"""Running the kernels on a prepared map, from any thread."""

from collections.abc import Sequence

import numpy as np

from router.api.prepared import Prepared
from router.api.stops import Located, stop_name, stop_request
from router.core.arrays import Array
from router.core.errors import InputError, NoRouteError, OutsideMapError
from router.core.threads import Spares
from router.core.units import format_distance
from router.graph.legs import Scratch, find_legs, new_scratch
from router.graph.seeds import LEG
from router.graph.snap import STOP, new_queue, snap
from router.graph.streets import WELL_CONNECTED
from router.graph.trip import Trip
from router.results.route import Route
from router.search.bounds import Bound
from router.search.graph import NONE, UNREACHABLE

ALGORITHMS = (
    "dijkstra",
    "astar",
    "alt",
    "bidirectional-dijkstra",
    "bidirectional-astar",
    "bidirectional-alt",
)
DEFAULT_MAX_SNAP_M = 1000.0


class Engine:
    def __init__(self, prepared: Prepared) -> None:
        self.prepared = prepared
        self.network = network = prepared.network
        self.scratches = Spares(lambda: new_scratch(network.turns))
        self._queues = Spares(lambda: new_queue(network.index))

    def choose(self, algorithm: str) -> str:
        if algorithm == "auto":
            return "bidirectional-alt"
        if algorithm not in ALGORITHMS:
            raise InputError(f"Unknown algorithm {algorithm!r}. Choose from: auto, {', '.join(ALGORITHMS)}.")
        return algorithm

    def bound(self, algorithm: str) -> Bound:
        if algorithm.endswith("alt"):
            return Bound(landmark_rows=self.prepared.landmarks.rows)
        return self.network.great_circle if algorithm.endswith("astar") else Bound()

    def snap(self, located: Sequence[Located], max_snap_m: float) -> Array:
        if not (isinstance(max_snap_m, int | float | np.number) and max_snap_m > 0):
            raise InputError(f"max_snap_m must be a number above 0, not {max_snap_m!r}.")
        self.network.require_coordinates()
        stops = np.array([stop_request(stop) for stop in located], STOP)
        queue = self._queues.take()
        snap(self.network.index, queue, stops, float(max_snap_m))
        self._queues.give_back(queue)
        return stops

    def legs(self, sources: Array, targets: Array, algorithm: str, scratch: Scratch) -> tuple[Array, Array]:
        """Return a LEG for each source and its target, and their directed edges."""
        legs = np.empty(len(sources), LEG)
        search = (
            self.network.streets.edges,
            self.network.turns,
            self.bound(algorithm),
            algorithm.startswith("bi"),
            scratch,
        )
        done, used = find_legs(*search, sources, targets, legs)
        parts, total = [scratch.edges[:used].copy()], used
        while done < len(legs):
            more, used = find_legs(*search, sources[done:], targets[done:], legs[done:])
            legs["first_edge"][done : done + more] += total
            parts.append(scratch.edges[:used].copy())
            done, total = done + more, total + used
        return legs, parts[0] if len(parts) == 1 else np.concatenate(parts)

    def route(self, located: Sequence[Located], algorithm: str, max_snap_m: float, scratch: Scratch) -> Route:
        stops = self.snap(located, max_snap_m)
        legs, edges = self.legs(stops[:-1], stops[1:], algorithm, scratch)
        costs = legs["cost"].tolist()
        if UNREACHABLE in costs:
            for stop, record in zip(located, stops, strict=True):
                if record["edge"] == NONE:
                    raise self.outside_map(stop, max_snap_m)
            leg = costs.index(UNREACHABLE)
            raise self.no_route(located[leg : leg + 2], stops[leg : leg + 2])
        return Route(Trip(self.network, stops, legs, edges), [place for _, _, place in located], algorithm)

    def outside_map(self, stop: Located, max_snap_m: float) -> OutsideMapError:
        lat, lon, place = stop
        facts = self.network.facts
        if place is None and abs(lon) <= 90 and self.snap([(lon, lat, None)], max_snap_m)["edge"][0] != NONE:
            advice = f"Swapped, it would fit: the order is (lat, lon), so try ({lon}, {lat})."
        else:
            south, west, north, east = self.network.bounds
            advice = f"The map covers lat {south:.3f} to {north:.3f}, lon {west:.3f} to {east:.3f}. "
            advice += "Move the stop, or use a map that covers it."
        return OutsideMapError(
            f"{stop_name(stop)} is more than {format_distance(max_snap_m)} from any street "
            f"in {facts['source']} that the profile {facts['profile']!r} may use. {advice}"
        )

    def no_route(self, ends: Sequence[Located], stops: Array) -> NoRouteError:
        start, end = map(stop_name, ends)
        edges = self.network.streets.edges[stops["edge"]]
        start_connected, end_connected = edges["flags"] & WELL_CONNECTED > 0
        if stops["passed_over"].any() and len(set(stops[["road_lat", "road_lon"]].tolist())) == 1:
            why = "the streets between them are cut off from the main network"
        elif start_connected != end_connected:
            why = f"the streets at {end if start_connected else start} are cut off from the main network"
        elif len(set(self.network.turns.junctions["island"][edges["start"]])) > 1:
            why = "no street or ferry joins the two"
        else:
            why = "one-way streets, barriers or turn bans are in the way, or it is longer than a route may be"
        return NoRouteError(
            f"No route by {self.network.facts['profile']} from {start} to {end}: {why}. "
            "Move the stop, or try another profile or a larger map."
        )
