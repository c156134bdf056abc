"""Running every algorithm on one trip."""

import time
from collections.abc import Sequence

import numpy as np

from router.compare.result import Comparison, Exploration
from router.engine.engine import ALGORITHMS, Engine
from router.geocode.locating import Located
from router.search.graph import BACKWARD, FORWARD
from router.search.workspace import settled_slots

TIMED_RUNS = 5


def compare(engine: Engine, ends: Sequence[Located], max_snap_m: float) -> Comparison:
    network, rows = engine.network, []
    hierarchy = engine.hierarchy()
    with engine.tools.borrowed() as tools:
        for algorithm in ALGORITHMS:
            # The first run is not timed, as it may load a kernel or a table.
            route = engine.route(ends, algorithm, max_snap_m, tools)
            times_s = []
            for _ in range(TIMED_RUNS):
                started = time.perf_counter()
                engine.route(ends, algorithm, max_snap_m, tools)
                times_s.append(time.perf_counter() - started)
            slots = settled_slots(tools.kit.work)
            vertices = hierarchy.vertices[slots // 2] if algorithm == "ch" else slots // 2
            edges = network.turns.vertex_edges[vertices] // 2
            sides = [np.unique(edges[slots % 2 == side]) for side in (FORWARD, BACKWARD)]
            rows.append(Exploration(algorithm, route.cost, route.settled, 1000 * min(times_s), *sides))
    return Comparison(
        route, rows, network.vertex_coordinates(engine.prepared.landmarks.vertices), network.streets
    )
