"""Many trips, each at its own time."""

from typing import Any

import numpy as np

from router.batch.result import Routes
from router.core.errors import InputError, RouterError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.route.result import Route
from router.traffic.clock import Clock
from router.traffic.routing import read_time, trip_to_open_streets


def retime(
    engine: Engine, routes: Routes, depart: Any, arrive: Any, max_snap_m: float, threads: int, kerb: bool
) -> None:
    """Find again, by the clock, each of these routes that has a time. A bad time fails only its own trip."""
    times = list(zip(*(_for_each(engine, given, len(routes)) for given in (depart, arrive)), strict=True))
    timed = [pair for pair, (a, b) in enumerate(times) if not (a is b is None or pair in routes.problems)]

    def find(pair: int) -> Route | RouterError:
        untimed = routes[pair]
        assert isinstance(untimed, Route)
        try:
            when = read_time(engine, *times[pair])
            return Route(trip_to_open_streets(engine, untimed.trip.stops, *when, "auto", max_snap_m, kerb))
        except RouterError as error:
            return error.with_traceback(None)

    if timed:
        Clock.of(engine).states("alt")  # once, and not by every thread
    with Progress("Routes by the clock", len(timed)) as progress:
        for pair, outcome in zip(timed, in_threads(find, timed, threads), strict=True):
            routes.put(pair, outcome)
            progress.advance()


def _for_each(engine: Engine, given: Any, count: int) -> list[Any]:
    if np.ndim(given) == 0:
        return [None if given is None else Clock.of(engine).calendar.read(given)] * count
    if len(given) != count:
        raise InputError(f"Give one time, or one for each of the {count:,} trips, not {len(given):,}.")
    return list(given)
