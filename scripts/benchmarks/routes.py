"""The sections on whole routes by the hierarchy: one route, its alternatives, and tours."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.checks import require_alike
from benchmarks.harness import Bar, Bench, Figure, duration, require
from benchmarks.osmnx_peer import NetworkxPeer, load_kept
from benchmarks.osrm_peer import OsrmPeer
from benchmarks.queries import prepared_city, read_route, require_osmnx, routable_trips
from benchmarks.timing import BLOCK, median_calls, median_queries
from benchmarks.trips import Point
from benchmarks.valhalla_peer import ValhallaPeer

TOUR_STOPS = 50
TOURS = 5


def whole_route(bench: Bench) -> Iterator[Figure]:
    """A whole route by the hierarchy, in process, against OSRM, Valhalla and NetworkX."""
    require_osmnx()
    route = partial(read_route, prepared_city(bench.extract, bench.scratch))
    osrm = OsrmPeer(bench.extract, bench.kept)
    valhalla = ValhallaPeer(bench.extract, bench.kept)
    networkx = NetworkxPeer(load_kept(bench.extract, bench.kept))

    trips = []
    lengths = []
    for trip in routable_trips(bench):
        try:
            ours = route(*trip)
            theirs = osrm.route(*trip)
            valhalla_m = valhalla.distance_m(*trip)
        except RuntimeError:  # a peer has no route
            continue
        require(ours[1] == 0 or (len(ours[2]) >= 2 and theirs[2]), f"a route of {trip} has no shape")
        trips.append(trip)
        lengths.append((ours[1], theirs[1], valhalla_m))
    require(len(trips) >= 0.8 * len(bench.trips), f"only {len(trips)} trips have a route by every router")
    our_m, osrm_m, valhallas_m = zip(*lengths, strict=True)
    require_alike("OSRM's lengths", our_m, osrm_m)
    require_alike("Valhalla's lengths", our_m, valhallas_m)
    node_pairs = [(networkx.nearest_node(a), networkx.nearest_node(b)) for a, b in trips]
    require_alike(
        "NetworkX's lengths", our_m[:BLOCK], [networkx.distance_m(*pair) for pair in node_pairs[:BLOCK]], 1.5
    )

    # The two slow peers are timed separately, or they would empty the CPU's caches between the others' turns.
    seconds = median_queries({"router": (route, trips), "OSRM": (osrm.route, trips)}, 3 * bench.repeats)
    seconds |= median_queries(
        {"Valhalla": (valhalla.route, trips), "NetworkX": (networkx.search, node_pairs)}, 1
    )
    caveats = {"NetworkX": "search alone"}
    bars = [Bar("route", name, time, caveats.get(name, "")) for name, time in seconds.items()]
    bench.bars += bars
    speedup = seconds["OSRM"] / seconds["router"]
    detail = f"{'; '.join(map(str, bars))}; {len(trips)} of {len(bench.trips)} trips"
    yield Figure("Route in process, speed-up over OSRM", f"{speedup:.1f}×", "≥ 10×", speedup >= 10, detail)


def alternatives(bench: Bench) -> Iterator[Figure]:
    """Up to three different routes with their full shapes, in process, against OSRM."""
    city = prepared_city(bench.extract, bench.scratch)
    osrm = OsrmPeer(bench.extract, bench.kept)

    def shapes(origin: Point, destination: Point) -> list[Any]:
        return [route.coordinates for route in city.alternatives(origin, destination)]

    trips = []
    counts = []
    for trip in routable_trips(bench):
        try:
            counts.append((len(shapes(*trip)), len(osrm.alternatives(*trip))))
        except RuntimeError:  # OSRM has no route
            continue
        trips.append(trip)
    require(len(trips) >= 0.8 * len(bench.trips), f"only {len(trips)} trips have a route by both routers")
    seconds = median_queries(
        {"router": (shapes, trips), "OSRM": (osrm.alternatives, trips)}, 3 * bench.repeats
    )
    speedup = seconds["OSRM"] / seconds["router"]
    detail = f"router {duration(seconds['router'])}; OSRM {duration(seconds['OSRM'])}"
    yield Figure("Alternatives, speed-up over OSRM", f"{speedup:.2f}×", "≥ 1×", speedup >= 1, detail)
    ours, theirs = np.mean(counts, axis=0)
    yield Figure("Alternatives, routes for a trip", f"{ours:.2f}", "≥ 2.3", ours >= 2.3, f"OSRM {theirs:.2f}")


def tours(bench: Bench) -> Iterator[Figure]:
    """Round trips through 50 stops, against OSRM's trip service. Both orders are driven by our `route`."""
    city = prepared_city(bench.extract, bench.scratch)
    osrm = OsrmPeer(bench.extract, bench.kept)
    points = list(dict.fromkeys(origin for origin, _ in bench.many_trips(2 * TOURS * TOUR_STOPS)))
    has_route = np.isfinite(city.matrix(points).duration_s)
    is_joined = has_route & has_route.T
    points = [points[index] for index in np.flatnonzero(is_joined[is_joined.sum(axis=1).argmax()])]
    require(len(points) >= TOUR_STOPS, f"only {len(points)} stops are joined to each other")
    rows = []
    for first in range(0, len(points) - TOUR_STOPS + 1, TOUR_STOPS)[:TOURS]:
        stops = points[first : first + TOUR_STOPS]
        orders = city.tour(stops).order, osrm.tour_order(stops)
        our_s, their_s = (
            city.route(*(stops[each] for each in [*order, order[0]])).duration_s for order in orders
        )
        calls: dict[str, Callable[[], object]] = {
            "router": partial(city.tour, stops),
            "OSRM": partial(osrm.tour_order, stops),
        }
        rows.append((*median_calls(calls, bench.repeats).values(), our_s / their_s))
    ours, theirs, share = np.median(rows, axis=0)
    detail = f"router {duration(ours)}; OSRM {duration(theirs)}"
    yield Figure("Tour, share of OSRM's time", f"{ours / theirs:.2f}×", "≤ 5×", ours <= 5 * theirs, detail)
    yield Figure("Tour, driving as a share of OSRM's order", f"{share:.3f}×", "≤ 0.98×", share <= 0.98)
