"""Placing many stops at once. One that cannot be placed gets a reason, and holds up no other."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import DownloadError, InputError, RouterError
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.failures import outside_map
from router.engine.snapping import STOP
from router.geocode.locating import Located, locate, stop_request
from router.search.graph import NONE
from router.tables.arguments import stops_of
from router.tables.reading import is_table

STOPS_PER_CALL = 512


class Placed(NamedTuple):
    stops: Array  # STOP records; `edge` is NONE for each that has a problem
    places: list[Place | None]
    problems: dict[int, RouterError]

    def located(self, index: int) -> Located:
        return float(self.stops["lat"][index]), float(self.stops["lon"][index]), self.places[index]


def as_sequence(items: Any, what: str) -> Any:
    """Return a list or an array of stops. In those of a table, a row that holds none is its error."""
    if is_table(items) or hasattr(items, "geometry"):
        return stops_of(items)
    if isinstance(items, str | bytes | dict | set) or not isinstance(items, Iterable):
        raise InputError(f"{what} must be a list, not {items!r:.60}.")
    listed = items if isinstance(items, list | np.ndarray) else list(items)
    if len(listed) == 2 and all(isinstance(item, Real) for item in listed):
        raise InputError(f"{what} must be a list, not one point. Put it in a list: [{tuple(listed)}].")
    return listed


def place_all(
    engine: Engine, given: Sequence[Any], geocode: Callable[[str], Place], max_snap_m: float, threads: int
) -> Placed:
    placed = Placed(np.zeros(len(given), STOP), [None] * len(given), {})
    stops, points = placed.stops, _as_points(given)
    stops["lat"], stops["lon"] = points.T
    others = np.flatnonzero(~((np.abs(points[:, 0]) <= 90) & (np.abs(points[:, 1]) <= 180))).tolist()

    def attempt(stop: Any) -> Located | RouterError:
        if isinstance(stop, RouterError):
            return stop
        try:
            return locate(stop, geocode)
        except DownloadError:
            raise  # it is no fault of this stop, and asking on would only load the service
        except RouterError as problem:
            return problem.with_traceback(None)

    attempt_once = cache(attempt)
    with Progress("Finding addresses", len(others)) as progress:
        for index in others:
            outcome = attempt_once(given[index]) if isinstance(given[index], str) else attempt(given[index])
            if isinstance(outcome, RouterError):
                placed.problems[index], outcome = outcome, (0, 0, None)
            stops[index], placed.places[index] = stop_request(outcome), outcome[2]
            progress.advance()

    def snap_from(start: int) -> None:
        with engine.tools.borrowed() as tools:
            engine.snap(stops[start : start + STOPS_PER_CALL], max_snap_m, tools, from_doors=True)

    starts = range(0, len(stops), STOPS_PER_CALL)
    for _ in in_threads(snap_from, starts, min(threads, len(starts))):
        pass
    stops["edge"][list(placed.problems)] = stops["junction"][list(placed.problems)] = NONE
    for index in np.flatnonzero(stops["edge"] == NONE).tolist():
        if index not in placed.problems:
            placed.problems[index] = outside_map(engine.network, placed.located(index), max_snap_m)
    return placed


def _as_points(given: Sequence[Any]) -> Array:
    """Return the stops as (lat, lon) rows if they all plainly are such, else rows of NaN."""
    try:
        if isinstance(given, np.ndarray):
            if given.shape == (len(given), 2):
                return given.astype(np.float64)
        elif set(map(type, given)) <= {tuple, list} and set(map(len, given)) == {2}:
            return np.fromiter(chain.from_iterable(given), np.float64, 2 * len(given)).reshape(-1, 2)
    except (TypeError, ValueError, OverflowError):
        pass
    return np.full((len(given), 2), np.nan)
