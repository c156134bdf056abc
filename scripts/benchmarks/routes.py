"""The section on whole routes by the hierarchy, beside every peer that routes on a map."""

from collections.abc import Iterator
from functools import partial

from benchmarks.checks import require_alike
from benchmarks.harness import Bar, Bench, Figure, require
from benchmarks.osmnx_peer import NetworkxPeer, load_kept
from benchmarks.osrm_peer import OsrmPeer
from benchmarks.queries import prepared_city, read_route, require_osmnx, routable_trips
from benchmarks.timing import BLOCK, median_queries
from benchmarks.valhalla_peer import ValhallaPeer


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
