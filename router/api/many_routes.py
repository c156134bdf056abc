"""Many trips at once."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from router.api.engine import Engine
from router.api.failures import no_route
from router.api.placing import as_sequence, place_all
from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import in_threads
from router.graph.seeds import LEG
from router.results.routes import Routes
from router.search.graph import UNREACHABLE

HIERARCHY_PAYS_FROM = 15_000  # trips; fewer take less time by ALT than a hierarchy takes to build


def find_routes(
    engine: Engine,
    pairs: Any,
    geocode: Callable[[str], Place],
    algorithm: str,
    max_snap_m: float,
    threads: int,
) -> Routes:
    ends = _ends(as_sequence(pairs, "pairs"))
    if algorithm == "auto" and len(ends) >= 2 * HIERARCHY_PAYS_FROM:
        engine.hierarchy()
    algorithm = engine.choose(algorithm)
    placed = place_all(engine, ends, geocode, max_snap_m, threads)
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
    return Routes(
        engine.network, placed.stops, placed.places, legs, edge_blocks, per_call, algorithm, problems
    )


def _ends(pairs: Any) -> Any:
    """Return each pair's start and end in turn."""
    if isinstance(pairs, np.ndarray) and pairs.shape[1:] in ((2, 2), (4,)):
        return pairs.reshape(-1, 2)
    if not (set(map(type, pairs)) <= {tuple, list} and set(map(len, pairs)) <= {2}):
        for index, pair in enumerate(pairs):
            if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
                raise InputError(f"pairs[{index}] is {pair!r:.60}, not a (start, end) pair.")
    return list(chain.from_iterable(pairs))
