"""Sections on single queries, timed in this process."""

from collections.abc import Iterator, Sized
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from benchmarks.harness import Bench, BenchmarkError, Figure, duration, time_each
from benchmarks.timing import BLOCK, frozen_heap
from benchmarks.trips import Point, Trip

if TYPE_CHECKING:
    from router import Router

ALGORITHM = "bidirectional-alt"


@cache
def open_city(extract: Path) -> "Router":
    from router import Router  # not before the cache folders and thread limits are set

    return Router.open(extract)


@cache
def prepared_city(extract: Path, scratch: Path) -> "Router":
    """Return the map with its hierarchy, leaving `open_city` and its cache entry without one."""
    from router import Router

    return Router.open(extract, cache_dir=scratch / "prepared").prepare()


def read_route(city: "Router", origin: Point, destination: Point) -> tuple[float, float, Sized]:
    """Read the results, so that work put off until first use is timed too."""
    found = city.route(origin, destination)
    return found.duration_s, found.distance_m, found.coordinates


def routable_trips(bench: Bench) -> list[Trip]:
    """Return the trips that have a route: they were drawn with no regard to turn restrictions."""
    from router import NoRouteError

    city = open_city(bench.extract)
    trips = []
    for trip in bench.trips:
        try:
            city.route(*trip, algorithm=ALGORITHM)
        except NoRouteError:
            continue
        trips.append(trip)
    if len(trips) < 0.9 * len(bench.trips):
        raise BenchmarkError(f"only {len(trips)} of {len(bench.trips)} trips have a route")
    return trips


def require_osmnx() -> None:
    if find_spec("osmnx") is None:
        raise BenchmarkError('it needs OSMnx 2.2: on Python 3.12 or later, run pip install -e ".[bench]"')


def whole_route(bench: Bench) -> Iterator[Figure]:
    """A route from coordinates, with snapping and geometry, against NetworkX's search alone."""
    require_osmnx()
    from benchmarks.osmnx_peer import NetworkxPeer, load_kept

    peer = NetworkxPeer(load_kept(bench.extract, bench.kept))
    city = open_city(bench.extract)
    trips = routable_trips(bench)
    node_pairs = [(peer.nearest_node(a), peer.nearest_node(b)) for a, b in trips]

    def route(origin: Point, destination: Point) -> object:
        # Read the results, so that work put off until first use is timed too.
        found = city.route(origin, destination, algorithm=ALGORITHM)
        return found.coordinates, found.distance_m, found.duration_s

    route(*trips[-1])
    peer.search(*node_pairs[-1])
    ours: list[float] = []
    theirs: list[float] = []
    with frozen_heap():
        for start in range(0, len(trips), BLOCK):
            ours += time_each(route, trips[start : start + BLOCK])
            theirs += time_each(peer.search, node_pairs[start : start + BLOCK])

    speedup = median(theirs) / median(ours)
    yield Figure(
        "Whole route, speed-up over NetworkX",
        f"{speedup:.0f}×",
        "≥ 250×",
        speedup >= 250,
        f"{ALGORITHM} {duration(median(ours))}; bidirectional_dijkstra {duration(median(theirs))} "
        f"on {len(peer.graph):,} nodes; {len(trips)} of {len(bench.trips)} trips have a route",
    )


def settled(bench: Bench) -> Iterator[Figure]:
    """Vertices that bidirectional ALT settles, against Dijkstra."""
    city = open_city(bench.extract)
    alt_counts = []
    dijkstra_counts = []
    for trip in routable_trips(bench):
        alt = city.route(*trip, algorithm=ALGORITHM)
        dijkstra = city.route(*trip, algorithm="dijkstra")
        if alt.cost != dijkstra.cost:
            raise BenchmarkError(f"{trip} costs {alt.cost} by {ALGORITHM} but {dijkstra.cost} by dijkstra")
        alt_counts.append(alt.settled)
        dijkstra_counts.append(dijkstra.settled)
    ratio = median(dijkstra_counts) / max(median(alt_counts), 1)
    yield Figure(
        "Vertices settled, share of Dijkstra's",
        f"1/{ratio:.1f}",
        "≤ 1/25",
        ratio >= 25,
        f"{ALGORITHM} {median(alt_counts):,.0f}; dijkstra {median(dijkstra_counts):,.0f}",
    )
