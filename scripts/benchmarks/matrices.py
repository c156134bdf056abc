"""The section on matrices of durations and distances."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.checks import require_alike
from benchmarks.harness import Bar, Bench, Figure, require
from benchmarks.osmnx_peer import NetworkxPeer, load_kept
from benchmarks.osrm_peer import OsrmPeer
from benchmarks.queries import prepared_city, require_osmnx
from benchmarks.timing import frozen_heap, median_calls, timed
from benchmarks.valhalla_peer import MAX_STOPS, ValhallaPeer

SIDE = 1000
CHECKED_ROWS = 20
NETWORKX_ROWS = 10


def matrix(bench: Bench) -> Iterator[Figure]:
    """1,000 × 1,000 durations and distances on one thread, against OSRM's table."""
    require_osmnx()
    city = prepared_city(bench.extract, bench.scratch)
    trips = bench.many_trips(SIDE)
    origins, destinations = zip(*trips, strict=True)
    osrm = OsrmPeer(bench.extract, bench.kept)

    ours = city.matrix(origins, destinations, threads=1)
    table = osrm.table(origins, destinations)
    singles = city.routes(trips, threads=1)
    for name in ("duration_s", "distance_m"):
        equal = np.isclose(getattr(ours, name).diagonal(), getattr(singles, name)).mean()
        # Two routes of equal cost may differ in these, so a few cells may too.
        require(equal >= 0.99, f"only {equal:.1%} of cells have the single route's {name}")
    for name, cells, factor in (("distances", ours.distance_m, 1.25), ("durations", ours.duration_s, 2)):
        theirs = table[name]  # each lookup copies what it returns
        require(len(theirs) == SIDE, f"OSRM's table lacks {name}")
        rows = [
            [row[column] for column in range(SIDE)] for row in map(theirs.__getitem__, range(CHECKED_ROWS))
        ]
        require_alike(f"OSRM's {name}", cells[:CHECKED_ROWS], rows, factor)
    calls = {
        "router": lambda: city.matrix(origins, destinations, threads=1),
        "OSRM": lambda: osrm.table(origins, destinations),
    }
    seconds = median_calls(calls, 2 * bench.repeats + 1)
    bars = [Bar("matrix", name, time) for name, time in seconds.items()]

    valhalla = ValhallaPeer(bench.extract, bench.kept)
    valhalla.matrix(origins[:5], destinations[:5])  # loads the tiles
    time, reply = timed(lambda: valhalla.matrix(origins[:MAX_STOPS], destinations[:MAX_STOPS]))
    kilometres = np.array(json.loads(reply)["sources_to_targets"]["distances"], float)
    require_alike("Valhalla's distances", ours.distance_m[:MAX_STOPS, :MAX_STOPS], 1000 * kilometres)
    bars.append(Bar("matrix", "Valhalla", time, f"only {MAX_STOPS} × {MAX_STOPS}"))

    networkx = NetworkxPeer(load_kept(bench.extract, bench.kept))
    sources, targets = (
        [*map(networkx.nearest_node, points)] for points in (origins[:NETWORKX_ROWS], destinations)
    )
    with frozen_heap():
        time, rows = timed(lambda: networkx.durations(sources, targets))
    # NetworkX knows no delays at junctions, so its durations may be far shorter.
    require_alike("NetworkX's durations", ours.duration_s[:NETWORKX_ROWS], rows, factor=3)
    bars.append(Bar("matrix", "NetworkX", time, f"only {NETWORKX_ROWS} × {SIDE:,}, search alone"))

    bench.bars += bars
    speedup = seconds["OSRM"] / seconds["router"]
    detail = f"{'; '.join(map(str, bars))}; {np.isfinite(ours.duration_s).mean():.1%} of cells have a route"
    yield Figure(
        "1,000 × 1,000 in process, speed-up over OSRM", f"{speedup:.1f}×", "≥ 3×", speedup >= 3, detail
    )
