"""Running every algorithm on one trip."""

import time
from collections.abc import Sequence

from router.engine.engine import ALGORITHMS, Engine
from router.engine.placing import SnapOptions
from router.features.compare.result import Comparison, Exploration
from router.geocode.locating import StopLike
from router.route.result import Route

TIMED_RUNS = 5


def compare(engine: Engine, ends: Sequence[StopLike], snap: SnapOptions) -> Comparison:
    network = engine.network
    stops = engine.snap(ends, snap)
    rows = []
    points = [
        place or tuple(point)
        for place, point in zip(stops.places, stops.records[["lat", "lon"]].tolist(), strict=True)
    ]
    engine.hierarchy()
    for algorithm in ALGORITHMS:
        # The first run is not timed, as it may load a kernel or a table.
        route = Route(engine.route(stops, algorithm))
        times_s = []
        for _ in range(TIMED_RUNS):
            started = time.perf_counter()
            engine.route(engine.snap(points, snap), algorithm)
            times_s.append(time.perf_counter() - started)
        forward_edges, backward_edges = engine.settled_edges(stops, algorithm)
        rows.append(
            Exploration(
                algorithm=algorithm,
                cost=route.cost,
                settled=route.settled,
                time_ms=1000 * min(times_s),
                forward_edges=forward_edges,
                backward_edges=backward_edges,
            )
        )
    return Comparison(route, rows, network.vertex_coordinates(engine.prepared.landmarks.vertices))
