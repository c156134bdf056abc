"""The sections on closures and new costs, beside OSRM's way: multi-level Dijkstra and osrm-customize."""

import random
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
import osmium

from benchmarks.checks import require_alike
from benchmarks.harness import Bench, Figure, duration, require
from benchmarks.osrm_peer import CustomisableOsrm, Segment, run_tool
from benchmarks.queries import prepared_city, read_route, routable_trips
from benchmarks.timing import timed

SIDE = 500
MOMENTS = ("Mon 08:30", "Wed 13:00", "Fri 17:30")


def segments_of(way_id: int, extract: Path) -> set[Segment]:
    """Return a way's pairs of nodes, in both directions."""
    ways = osmium.FileProcessor(extract, osmium.osm.WAY).with_filter(osmium.filter.IdFilter([way_id]))
    (nodes,) = ([node.ref for node in way.nodes] for way in ways)
    return {*pairwise(nodes), *pairwise(reversed(nodes))}


def closure(bench: Bench) -> Iterator[Figure]:
    """Closing a way, then a route or a matrix, against OSRM's MLD with osrm-customize."""
    from router import RouterError

    city = prepared_city(bench.extract, bench.scratch)
    trips = routable_trips(bench)
    origins, destinations = zip(*bench.many_trips(SIDE), strict=True)
    osrm = CustomisableOsrm(bench.extract, bench.kept, bench.scratch)
    # For each closure: the seconds that closing, a route and a matrix took.
    ours = []
    theirs = []
    for trip in random.Random(bench.seed).sample(trips, len(trips)):
        if len(ours) == 3 * bench.repeats:
            break
        usual = city.route(*trip)
        if not usual.way_ids:
            continue
        way = usual.way_ids[len(usual.way_ids) // 2]
        segments = segments_of(way, bench.extract)
        # The route and the matrix each get a new scenario, so that each pays for work put off until first
        # use.
        closing_s, closed = timed(partial(city.scenario, closed=[way]))
        try:
            route_s, _ = timed(partial(read_route, closed, *trip))
        except RouterError:  # the closure cuts the trip off, or leaves a stop too far from any street
            continue
        require(way not in closed.route(*trip).way_ids, f"the route of {trip} uses the closed way {way}")
        matrix_s, matrix = timed(
            partial(city.scenario(closed=[way]).matrix, origins, destinations, threads=1)
        )

        osrm.reset()
        customising_s, _ = timed(partial(osrm.close, segments))
        try:
            their_route_s, _ = timed(partial(osrm.route, *trip))
        except RuntimeError:  # OSRM has no route
            continue
        require(not segments & osrm.segments(*trip), f"OSRM's route of {trip} uses the closed way {way}")
        table_s, table = timed(partial(osrm.table, origins, destinations))
        diagonal = [table["distances"][number][number] for number in range(SIDE)]
        require_alike("OSRM's distances", matrix.distance_m.diagonal(), diagonal)
        ours.append((closing_s, route_s, matrix_s))
        theirs.append((customising_s, their_route_s, table_s))
    require(bool(ours), "every closure cut its trip off")

    for name, part, target in (("first route", 1, 1), (f"{SIDE} × {SIDE} matrix", 2, 10)):
        our_s, their_s = (median(times[0] + times[part] for times in side) for side in (ours, theirs))
        our_part, their_part = (median(times[part] for times in side) for side in (ours, theirs))
        yield Figure(
            f"Closure and {name}, speed-up over MLD",
            f"{their_s / our_s:.2f}×",
            f"≥ {target}×",
            target * our_s <= their_s,
            f"router {duration(our_s)}, of which the query {duration(our_part)}; OSRM {duration(their_s)} "
            f"with osrm-customize and reloading, of which the query {duration(their_part)}; "
            f"{len(ours)} closures",
        )

    def matrix_at(when: str) -> None:
        city.at(when).matrix(origins, destinations, threads=1)

    matrix_at("Mon 07:00")  # The first moment that is asked for works out the map's clock.
    moments_s = [timed(partial(matrix_at, when))[0] for when in MOMENTS]
    yield Figure(f"A moment's traffic and {SIDE} × {SIDE} matrix", duration(median(moments_s)))


def factors(bench: Bench) -> Iterator[Figure]:
    """A new factor for every edge and a first route, against osrm-customize alone, in CPU time."""
    import pandas as pd

    city = prepared_city(bench.extract, bench.scratch)
    edge_ids = city.streets().edge_ids
    generator = np.random.default_rng(bench.seed)
    ours_s = []
    for trip in routable_trips(bench)[: 1 + 3 * bench.repeats]:
        given = pd.Series(generator.uniform(0.5, 3, len(edge_ids)), edge_ids)
        start_s = time.process_time()
        weighted = city.scenario(factors=given)
        read_route(weighted, *trip)
        ours_s.append(time.process_time() - start_s)
        exact = weighted.route(*trip, algorithm="dijkstra")
        require(weighted.route(*trip).cost == exact.cost, f"the route of {trip} is not the cheapest")
    our_s = median(ours_s[1:])  # The first loads the kernels.

    # OSRM is given no file of speeds to read, which can only favour it.
    osrm = CustomisableOsrm(bench.extract, bench.kept, bench.scratch)
    osrm.reset()
    their_s = median(run_tool("customize", osrm.base) for _ in range(bench.repeats))
    yield Figure(
        "A factor on every edge and first route, speed-up over osrm-customize",
        f"{their_s / our_s:.1f}×",
        "≥ 10×",
        10 * our_s <= their_s,
        f"router {duration(our_s)}, osrm-customize {duration(their_s)}; {len(edge_ids):,} directed edges",
    )
