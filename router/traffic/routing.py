"""The best trip through some stops, for a time of departure or of arrival."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError, NoRouteError, OutsideMapError, RouterError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.failures import no_route
from router.engine.placing import keep_to_kerb
from router.engine.seeds import LEG
from router.engine.snapping import EITHER
from router.engine.stops import Stops
from router.engine.timed_trip import Early, TimedTrip, rules_met
from router.engine.via_stops import Turning, as_one_trip, join, price_of_turning
from router.features.batch.result import Routes
from router.route.result import Route
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE
from router.traffic.calendar import Calendar, worded
from router.traffic.clock import Clock, frozen

ALGORITHMS = {"auto": "alt", "alt": "alt", "dijkstra": "dijkstra"}
STEP_S = 600  # how finely the time at a stop is told, to find an open street for it
LEAST_EARLY_S = 1  # that is told of
ROUNDING_MS = 50  # an arrival that is this near to the one asked for is that one


def read_time(engine: Engine, depart: Any, arrive: Any) -> tuple[datetime, int]:
    """Return the moment that is given, and the side from which it is searched."""
    if depart is not None and arrive is not None:
        raise InputError("Give the time to depart or the time to arrive, not both.")
    return Clock.of(engine).calendar.read(arrive if depart is None else depart), int(depart is None)


def timed_trip(
    engine: Engine,
    stops: Stops,
    moment: datetime,
    side: int,
    algorithm: str = "auto",
    turning: Turning = "paid",
    leave_ms: Callable[[int, int], int] | None = None,
) -> TimedTrip:
    """Return the best trip that departs (FORWARD) or arrives at this moment, or raise a NoRouteError.

    A trip that departs may stay at its stops: `leave_ms` tells until when, given a leg and when it ends.
    """
    if algorithm not in ALGORITHMS:
        raise InputError(f"With a time, the algorithm is one of {', '.join(ALGORITHMS)}, not {algorithm!r}.")
    finder = _Finder(Clock.of(engine), ALGORITHMS[algorithm], round(1000 * moment.timestamp()), side)
    finder.leave_ms = leave_ms or finder.leave_ms
    if len(stops) == 2:
        legs, edges = finder.in_turn(stops.records[:1], stops.records[1:])
    else:
        finder.estimate(as_one_trip(stops.records))
        legs, edges = join(engine.network, stops.records, finder.in_turn, turning, finder.costs)
    if UNREACHABLE in (costs := legs["cost"].tolist()):
        engine.route(stops, turning=turning)  # which raises the reason, unless that is the time
        error = no_route(engine.network, stops, leg := costs.index(UNREACHABLE))
        when = f"{'leaving at' if side == FORWARD else 'arriving by'} {worded(moment)}"
        error.args = (f"No route from {stops.name(leg)} to {stops.name(leg + 1)} is open, {when}.",)
        raise error
    trip = finder.trip(stops, legs, edges)
    if side == BACKWARD:
        trip.early = _early(Clock.of(engine).calendar, trip, moment)
    return trip


def _early(calendar: Calendar, trip: TimedTrip, wanted: datetime) -> Early | None:
    """Only a rule makes a trip early: the one that changes nearest to the moment at which it is passed."""
    start_s = trip.depart.timestamp()
    end_s = start_s + int(trip.legs["duration_ms"].sum()) / 1000
    if (timed := trip.network.timed) is None or (by_s := wanted.timestamp() - end_s) < LEAST_EARLY_S:
        return None
    passed_s = start_s + offsets(trip.pieces["duration_ms"]) / 1000
    changes = [
        (abs(change_s - passed_s[met.piece + (met.kind != "road")]), change_s, met)
        for met in rules_met(trip)
        for hours in filter(None, map(timed.hours.__getitem__, timed.conditions(met.rule)))
        for change_s in calendar.changes(hours, start_s - STEP_S, wanted.timestamp())
        if change_s >= start_s - LEAST_EARLY_S
    ]
    if not changes:
        return None
    _, change_s, met = min(changes, key=lambda change: change[0])
    return Early(by_s, met, datetime.fromtimestamp(change_s, calendar.zone))


def trip_to_open_streets(
    engine: Engine, stops: Stops, moment: datetime, side: int, algorithm: str, max_snap_m: float, kerb: bool
) -> TimedTrip:
    """Return `timed_trip`, with any stop whose street is then closed moved to the nearest that is open."""
    try:
        return timed_trip(engine, stops, moment, side, algorithm)
    except NoRouteError as error:
        if engine.network.timed is None:
            raise
        with suppress(OutsideMapError, NoRouteError):
            for moved in _placings(engine, stops, moment, side, max_snap_m):
                if kerb:
                    keep_to_kerb(engine.network, moved[1:])
                with suppress(NoRouteError):
                    return timed_trip(
                        engine, Stops(engine.network, moved, stops.places), moment, side, algorithm
                    )
        raise error from None


def _placings(
    engine: Engine, stops: Stops, moment: datetime, side: int, max_snap_m: float
) -> Iterator[Array]:
    """Yield the STOPs on streets that are open at the moment, and then on those open when each is reached."""
    points = stops.records[["lat", "lon"]].tolist()
    given = [place or point for place, point in zip(stops.places, points, strict=True)]
    at_moment = Engine(frozen(engine, moment))
    placed = at_moment.snap(given, max_snap_m)
    yield placed.records.copy()
    # The estimate errs away from the moment, so that a street that has only just closed counts as closed.
    moved = placed.records.copy()
    trip = at_moment.route(placed)
    reached_s = offsets(trip.legs["duration_ms"]) / 1000
    apart_s = reached_s if side == FORWARD else reached_s[-1] - reached_s
    steps = np.ceil(apart_s / STEP_S).astype(np.int64) + (apart_s > 0)
    for step in np.unique(steps[steps > 0]).tolist():
        then_s = moment.timestamp() + step * (STEP_S if side == FORWARD else -STEP_S)
        then = Engine(frozen(engine, datetime.fromtimestamp(then_s, moment.tzinfo)))
        rows = np.flatnonzero(steps == step)
        moved[rows] = then.snap([given[row] for row in rows.tolist()], max_snap_m).records
    yield moved


class _Found(NamedTuple):
    """A leg from door to door."""

    leg: Array  # of one LEG
    passages: Array
    start_ms: int
    street_ms: int  # when it begins on the street
    end_ms: int


class _Finder:
    """Finds the legs of one trip, each at the moment at which its neighbour leaves off."""

    def __init__(self, clock: Clock, algorithm: str, moment_ms: int, side: int) -> None:
        self._clock = clock
        self._algorithm = algorithm
        self._moment_ms = moment_ms
        self._side = side
        self._found: list[_Found] = []
        self._estimates_ms: list[int] = []
        self.leave_ms: Callable[[int, int], int] = lambda _leg, end_ms: end_ms

    def _find(self, source: Array, target: Array, moment_ms: int, turn_ms: int = 0) -> _Found:
        """Find a leg between two arrays of one STOP. It may begin with a U-turn that takes so long."""
        ends = np.concatenate((source, target), dtype=source.dtype)
        leg = np.zeros(1, LEG)
        side = self._side
        (*start, start_cm, start_ms), (*end, end_cm, end_ms) = ends[
            ["lat", "lon", "off_road_cm", "off_road_ms"]
        ].tolist()
        now_ms = moment_ms + start_ms + turn_ms if side == FORWARD else moment_ms - end_ms
        leaves_ms, passages = self._clock.find_leg(ends, now_ms, side, self._algorithm, leg)
        street_ms = round(leaves_ms)
        record = leg[0]
        if not len(passages) or (start == end and record["length_cm"] == 0):
            passages["left_ms"] = moment_ms
            return _Found(leg, passages, moment_ms, moment_ms, moment_ms)
        left_ms = int(passages["left_ms"][-1])
        record["off_road_cm"] = start_cm + end_cm
        record["off_road_ms"] = start_ms + end_ms
        record["length_cm"] += start_cm + end_cm
        shift_ms = now_ms - left_ms if side == BACKWARD and abs(now_ms - left_ms) < ROUNDING_MS else 0
        passages["left_ms"] += shift_ms
        street_ms += shift_ms
        return _Found(leg, passages, street_ms - start_ms - turn_ms, street_ms, left_ms + shift_ms + end_ms)

    def in_turn(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """Return the LEGs of a trip, but for their durations, and their directed edges."""
        count = len(sources)
        moment_ms = self._moment_ms
        self._found = []
        turns_ms = [0] * count
        if count > 1:
            came = targets["direction"][:-1]
            goes = sources["direction"][1:]
            is_turn = (came != goes) & (came != EITHER) & (goes != EITHER)
            turns_ms[1:] = (is_turn * price_of_turning(self._clock.network)[1]).tolist()
        for index in range(count) if self._side == FORWARD else reversed(range(count)):
            found = self._find(
                sources[index : index + 1], targets[index : index + 1], moment_ms, turns_ms[index]
            )
            moment_ms = self.leave_ms(index, found.end_ms) if self._side == FORWARD else found.start_ms
            self._found.append(found)
        if self._side == BACKWARD:
            self._found.reverse()
        legs = np.concatenate([found.leg for found in self._found], dtype=LEG)
        counts = [len(found.passages) for found in self._found]
        legs["edge_count"] = counts
        legs["first_edge"] = offsets(counts)[:-1]
        return legs, np.concatenate([found.passages["edge"] for found in self._found]).astype(np.uint32)

    def estimate(self, stops: Array) -> None:
        """Note about when each leg is made. That decides from which side its stops are approached."""
        self.in_turn(stops[:-1], stops[1:])
        self._estimates_ms = [each.start_ms if self._side == FORWARD else each.end_ms for each in self._found]

    def costs(self, sources: Array, targets: Array, legs: Array) -> Array:
        """Return the cost from each STOP to its target, as a way of making that leg of the trip."""
        found = (
            self._find(sources[index : index + 1], targets[index : index + 1], self._estimates_ms[leg])
            for index, leg in enumerate(legs.tolist())
        )
        return np.array([each.leg["cost"][0] for each in found], np.int64)

    def trip(self, stops: Stops, legs: Array, edges: Array) -> TimedTrip:
        """Return the trip of the legs that were last found in turn."""
        durations_ms = []
        moment_ms = self._found[0].start_ms
        depart = datetime.fromtimestamp(moment_ms / 1000, self._clock.calendar.zone)
        for index, (leg, found) in enumerate(zip(legs, self._found, strict=True)):
            # Who must come early to a stop, to be in time for a gate, waits there.
            found.passages["wait_ms"][0] += found.start_ms - moment_ms
            leg["duration_ms"] = found.end_ms - moment_ms
            moment_ms = self.leave_ms(index, found.end_ms)
            durations_ms.append(np.diff(np.append(found.street_ms, found.passages["left_ms"])))
        passages = np.concatenate(
            [found.passages for found in self._found], dtype=self._found[0].passages.dtype
        )
        return TimedTrip(
            self._clock.network,
            stops,
            legs,
            edges,
            self._algorithm,
            depart,
            passages,
            np.concatenate(durations_ms),
        )


# Many trips, each at its own time.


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
            return Route(trip_to_open_streets(engine, untimed._trip.stops, *when, "auto", max_snap_m, kerb))
        except RouterError as error:
            return error.with_traceback(None)

    if timed:
        Clock.of(engine).states("alt")  # once, and not by every thread
    with Progress("Routes by the clock", len(timed)) as progress:
        for pair, outcome in zip(timed, in_threads(find, timed, threads), strict=True):
            routes._put(pair, outcome)
            progress.advance()


def _for_each(engine: Engine, given: Any, count: int) -> list[Any]:
    if np.ndim(given) == 0:
        return [None if given is None else Clock.of(engine).calendar.read(given)] * count
    if len(given) != count:
        raise InputError(f"Give one time, or one for each of the {count:,} trips, not {len(given):,}.")
    return list(given)
