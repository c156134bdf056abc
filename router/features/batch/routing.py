"""Finding the routes of many separate trips, a block of them in each call of the search."""

from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError, NoRouteError, RouterError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.seeds import LEG
from router.engine.snapping import EITHER
from router.engine.stops import Stops, no_route
from router.engine.via_stops import MAX_ROUTE_STOPS
from router.features.batch.result import Routes
from router.route.result import Route
from router.search.graph import UNREACHABLE
from router.tables.arguments import Given


def find_routes(
    engine: Engine,
    given: Given,
    algorithm: str,
    snap: SnapOptions,
    threads: int,
) -> Routes:
    ends, with_vias = _ends(given.values)
    if algorithm == "auto":
        engine.expect(routes=len(ends) / 2)
    algorithm = engine.choose(algorithm)
    placed = engine.placer.each(ends, snap, threads, arrivals=slice(1, None, 2))
    legs = np.empty(len(ends) // 2, LEG)
    # Each call stays under a second even on a large map, so that Ctrl-C acts soon.
    if algorithm == "ch" and engine.prepared.hierarchy:
        per_call = 256
    else:
        per_call = 32 if algorithm.endswith(("alt", "ch")) else 2

    def find_from(start: int) -> Array:
        stops = placed.records[2 * start : 2 * (start + per_call)]
        sources, targets = (stops.take(np.arange(end, len(stops), 2)) for end in (0, 1))
        legs[start : start + per_call], edges = engine.legs(sources, targets, algorithm)
        return edges

    edge_blocks = []
    starts = range(0, len(legs), per_call)
    with Progress("Routes", len(starts)) as progress:
        for edges in in_threads(find_from, starts, min(threads, len(starts))):
            edge_blocks.append(edges)
            progress.advance()
    problems = {}
    for pair in np.flatnonzero(legs["cost"] == UNREACHABLE).tolist():
        start = 2 * pair
        end = 2 * pair + 1
        problems[pair] = (
            placed.problems.get(start)
            or placed.problems.get(end)
            or no_route(engine.network, placed[start : end + 1], 0)
        )

    # A trip with stops on the way is found as `route` finds it, and takes the place of its ends' leg.
    via_routes: dict[int, Route] = {}
    on_the_way = engine.placer.each([stop for trip in with_vias.values() for stop in trip], snap, threads)
    first = offsets([len(trip) for trip in with_vias.values()]).tolist()
    with Progress("Routes with stops on the way", len(with_vias)) as progress:
        for pair, own in zip(with_vias, map(range, first, first[1:]), strict=True):
            outcome = _via_route(engine, on_the_way, own, algorithm)
            problems.pop(pair, None)
            if isinstance(outcome, Route):
                via_routes[pair] = outcome
            else:
                problems[pair] = outcome
            progress.advance()
    return Routes(
        network=engine.network,
        given=given,
        stops=placed,
        legs=legs,
        edge_blocks=edge_blocks,
        legs_per_block=per_call,
        algorithm=algorithm,
        problems=problems,
        own_routes=via_routes,
    )


def _via_route(engine: Engine, placed: Stops, own: range, algorithm: str) -> Route | RouterError:
    if problem := next(filter(None, map(placed.problems.get, own)), None):
        return problem
    stops = placed.take(own)
    stops.records["direction"][0] = EITHER  # A trip may leave its start either way.
    try:
        return Route(engine.route(stops, algorithm))
    except NoRouteError as error:
        return error.with_traceback(None)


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
