"""Many trips at once."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from router.batch.result import Routes
from router.core.arrays import Array
from router.core.errors import DownloadError, InputError, RouterError
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.failures import no_route
from router.engine.placing import as_sequence, place_all
from router.engine.seeds import LEG
from router.geocode.locating import MAX_ROUTE_STOPS, locate
from router.route.result import Route
from router.search.graph import UNREACHABLE
from router.tables.arguments import trips_of
from router.tables.reading import is_table

HIERARCHY_PAYS_FROM = 15_000  # trips; fewer take less time by ALT than a hierarchy takes to build


def find_routes(
    engine: Engine,
    pairs: Any,
    geocode: Callable[[str], Place],
    algorithm: str,
    max_snap_m: float,
    threads: int,
    kerb: bool,
) -> Routes:
    ends, with_vias = _ends(trips_of(pairs) if is_table(pairs) else as_sequence(pairs, "pairs"))
    if algorithm == "auto" and len(ends) >= 2 * HIERARCHY_PAYS_FROM:
        engine.hierarchy()
    algorithm = engine.choose(algorithm)
    placed = place_all(engine, ends, geocode, max_snap_m, threads)
    if kerb:
        engine.keep_to_kerb(placed.stops[1::2])
    legs = np.empty(len(ends) // 2, LEG)
    # Each call stays under a second even on a large map, so that Ctrl-C acts soon.
    if algorithm == "ch" and engine.prepared.hierarchy:
        per_call = 256
    else:
        per_call = 32 if algorithm.endswith(("alt", "ch")) else 2

    def find_from(start: int) -> Array:
        stops = placed.stops[2 * start : 2 * (start + per_call)]
        with engine.tools.borrowed() as tools:
            sources, targets = (stops.take(np.arange(end, len(stops), 2)) for end in (0, 1))
            legs[start : start + per_call], edges = engine.legs(sources, targets, algorithm, tools)
        return edges

    edge_blocks, starts = [], range(0, len(legs), per_call)
    with Progress("Routes", len(starts)) as progress:
        for edges in in_threads(find_from, starts, min(threads, len(starts))):
            edge_blocks.append(edges)
            progress.advance()
    problems = {}
    for pair in np.flatnonzero(legs["cost"] == UNREACHABLE).tolist():
        start, end = 2 * pair, 2 * pair + 1
        problems[pair] = (
            placed.problems.get(start)
            or placed.problems.get(end)
            or no_route(
                engine.network, [placed.located(start), placed.located(end)], placed.stops[start : end + 1]
            )
        )

    # A trip with stops on the way is found as `route` finds it, and takes the place of its ends' leg.
    via_routes: dict[int, Route] = {}
    geocode_once = cache(geocode)
    with (
        Progress("Routes with stops on the way", len(with_vias)) as progress,
        engine.tools.borrowed() as tools,
    ):
        for pair, trip in with_vias.items():
            try:
                if not {2 * pair, 2 * pair + 1} & placed.problems.keys():
                    vias = [locate(stop, geocode_once) for stop in trip[1:-1]]
                    located = [placed.located(2 * pair), *vias, placed.located(2 * pair + 1)]
                    via_routes[pair] = engine.route(located, algorithm, max_snap_m, tools, kerb)
                    problems.pop(pair, None)
            except DownloadError:
                raise
            except RouterError as problem:
                problems[pair] = problem.with_traceback(None)
            progress.advance()
    return Routes(
        engine.network,
        placed.stops,
        placed.places,
        legs,
        edge_blocks,
        per_call,
        algorithm,
        problems,
        via_routes,
    )


def _ends(pairs: Any) -> tuple[Any, dict[int, Any]]:
    """Return each trip's start and end in turn, and by index the trips that have stops between them."""
    if isinstance(pairs, np.ndarray) and pairs.shape[1:] in ((2, 2), (4,)):
        return pairs.reshape(-1, 2), {}
    if set(map(type, pairs)) <= {tuple, list} and set(map(len, pairs)) <= {2}:
        return list(chain.from_iterable(pairs)), {}
    for index, trip in enumerate(pairs):
        is_trip = isinstance(trip, tuple | list | np.ndarray) and 2 <= len(trip) <= MAX_ROUTE_STOPS
        if not is_trip or (len(trip) > 2 and all(isinstance(stop, Real) for stop in trip)):
            raise InputError(f"pairs[{index}] is {trip!r:.60}, not (start, end) or (start, via, end).")
    with_vias = {index: trip for index, trip in enumerate(pairs) if len(trip) > 2}
    return [stop for trip in pairs for stop in (trip[0], trip[-1])], with_vias
