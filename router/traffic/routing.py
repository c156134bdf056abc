"""The best trip through some stops, for a time of departure or of arrival.

A departure is searched FORWARD, leg by leg from the first. An arrival is searched BACKWARD from the last.
"""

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
from router.engine.placing import SnapOptions
from router.engine.seeds import LEG, add_doors, share_door
from router.engine.snapping import EITHER
from router.engine.stops import Stops
from router.engine.trip import Early, TimedTrip, rules_met
from router.engine.via_stops import Turning, allow_unknown_houses, join, price_of_turning
from router.features.batch.result import Routes
from router.graph.info import format_moment
from router.route.result import Route
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE
from router.tables.cells import is_blank
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock, frozen

ALGORITHMS = {"auto": "alt", "alt": "alt", "dijkstra": "dijkstra"}
STEP_S = 600  # To find a street that is open when a stop is reached, that time is rounded to such steps.
MIN_REPORTED_EARLY_S = 1
ROUNDING_MS = 50  # An arrival within this of the time asked for is shifted to be exactly on time.


def read_time(engine: Engine, depart: Any, arrive: Any) -> tuple[datetime, int]:
    """Return the moment that is given, and FORWARD if it is a departure or BACKWARD if it is an arrival."""
    if depart is not None and arrive is not None:
        raise InputError("Give the time to depart or the time to arrive, not both.")
    calendar = Clock.of(engine).calendar
    if depart is None:
        return calendar.read(arrive), BACKWARD
    return calendar.read(depart), FORWARD


def _timed_algorithm(algorithm: str) -> str:
    """Return the search that a user's `algorithm` stands for when a time is given."""
    if algorithm not in ALGORITHMS:
        raise InputError(f"With a time, the algorithm is one of {', '.join(ALGORITHMS)}, not {algorithm!r}.")
    return ALGORITHMS[algorithm]


def timed_trip(
    engine: Engine,
    stops: Stops,
    moment: datetime,
    search_side: int,
    algorithm: str = "auto",
    turning: Turning = "paid",
    leave_ms: Callable[[int, int], int] | None = None,
) -> TimedTrip:
    """Return the best trip that departs (FORWARD) or arrives (BACKWARD) at a moment, or raise NoRouteError.

    A trip that departs may stay at its stops. `leave_ms(leg, arrival_ms)` then gives the moment at which it
    leaves the stop at the end of that leg.
    """
    finder = _LegFinder(
        Clock.of(engine), _timed_algorithm(algorithm), round(1000 * moment.timestamp()), search_side
    )
    finder.leave_ms = leave_ms or finder.leave_ms
    if len(stops) == 2:
        legs, edges = finder.find_in_order(stops.records[:1], stops.records[1:])
    else:
        finder.estimate(allow_unknown_houses(stops.records))
        legs, edges = join(engine.network, stops.records, finder.find_in_order, turning, finder.costs)
    if UNREACHABLE in (costs := legs["cost"].tolist()):
        engine.route(stops, turning=turning)  # If there is no route at any time, this raises with the reason.
        leg = costs.index(UNREACHABLE)
        verb = "leaving at" if search_side == FORWARD else "arriving by"
        between = f"from {stops.name(leg)} to {stops.name(leg + 1)}"
        raise NoRouteError(f"No route {between} is open, {verb} {format_moment(moment)}.", leg)
    trip = finder.trip(stops, legs, edges)
    if search_side == BACKWARD:
        trip.early = _early(Clock.of(engine).calendar, trip, moment)
    return trip


def _early(calendar: Calendar, trip: TimedTrip, wanted: datetime) -> Early | None:
    """Return why a trip arrives before the time asked for, or None if it does not.

    Only a timed rule can cause that. The one blamed is that which changes nearest to when the trip passes it.
    """
    start_s = trip.depart.timestamp()
    end_s = start_s + int(trip.legs["duration_ms"].sum()) / 1000
    if (timed := trip.network.timed) is None or (by_s := wanted.timestamp() - end_s) < MIN_REPORTED_EARLY_S:
        return None
    passed_s = start_s + offsets(trip.pieces["duration_ms"]) / 1000
    changes = []
    for met in rules_met(trip):
        # A road is met at the start of its piece, and a gate or a turn at the end.
        met_s = passed_s[met.piece if met.kind == "road" else met.piece + 1]
        readable = filter(None, (timed.hours[condition] for condition in timed.conditions(met.rule)))
        for hours in readable:
            for change_s in calendar.changes(hours, start_s - STEP_S, wanted.timestamp()):
                if change_s >= start_s - MIN_REPORTED_EARLY_S:
                    changes.append((abs(change_s - met_s), change_s, met))
    if not changes:
        return None
    _, change_s, met = min(changes, key=lambda change: change[0])
    return Early(by_s, met, datetime.fromtimestamp(change_s, calendar.zone))


def trip_to_open_streets(
    engine: Engine, stops: Stops, moment: datetime, search_side: int, algorithm: str, snap: SnapOptions
) -> TimedTrip:
    """Return `timed_trip`, with any stop whose street is then closed moved to the nearest that is open."""
    try:
        return timed_trip(engine, stops, moment, search_side, algorithm)
    except NoRouteError as error:
        if engine.network.timed is None:
            raise
        with suppress(OutsideMapError, NoRouteError):
            for moved in _placings(engine, stops, moment, search_side, snap._replace(kerb=False)):
                moved[1:] = engine.placer.as_arrivals(moved[1:], snap)
                moved_stops = Stops(engine.network, moved, stops.places)
                with suppress(NoRouteError):
                    return timed_trip(engine, moved_stops, moment, search_side, algorithm)
        raise error from None


def _placings(
    engine: Engine, stops: Stops, moment: datetime, search_side: int, snap: SnapOptions
) -> Iterator[Array]:
    """Yield two other placings of the STOPs to try.

    The first is on the streets that are open at the given moment. The second is on those that are open at
    about the time when each stop is reached.
    """
    points = stops.records[["lat", "lon"]].tolist()
    given = [place or point for place, point in zip(stops.places, points, strict=True)]
    at_moment = Engine(frozen(engine, moment))
    placed = at_moment.snap(given, snap)
    yield placed.records.copy()
    # Round each stop's time away from the given moment, so a street that has only just closed counts as
    # closed.
    moved = placed.records.copy()
    trip = at_moment.route(placed)
    reached_s = offsets(trip.legs["duration_ms"]) / 1000
    apart_s = reached_s if search_side == FORWARD else reached_s[-1] - reached_s
    steps = np.ceil(apart_s / STEP_S).astype(np.int64) + (apart_s > 0)
    for step in np.unique(steps[steps > 0]).tolist():
        then_s = moment.timestamp() + step * (STEP_S if search_side == FORWARD else -STEP_S)
        then = Engine(frozen(engine, datetime.fromtimestamp(then_s, moment.tzinfo)))
        rows = np.flatnonzero(steps == step)
        moved[rows] = then.snap([given[row] for row in rows.tolist()], snap).records
    yield moved


class _TimedLeg(NamedTuple):
    """A leg from door to door."""

    leg: Array  # an array of one LEG
    passages: Array
    start_ms: int
    street_ms: int  # when the leg reaches the street, after the walk from the door
    end_ms: int


class _LegFinder:
    """Finds the legs of one trip. Each starts when the one before it ends or, BACKWARD, the reverse."""

    def __init__(self, clock: Clock, algorithm: str, moment_ms: int, search_side: int) -> None:
        self._clock = clock
        self._algorithm = algorithm
        self._moment_ms = moment_ms
        self._search_side = search_side
        self._found: list[_TimedLeg] = []
        self._estimates_ms: list[int] = []
        self.leave_ms: Callable[[int, int], int] = lambda _leg, end_ms: end_ms

    def _find(self, source: Array, target: Array, moment_ms: int, turn_ms: int = 0) -> _TimedLeg:
        """Find a leg between two arrays of one STOP each. `turn_ms` is for a U-turn at its start."""
        ends = np.concatenate((source, target), dtype=source.dtype)
        start, end = ends
        leg = np.zeros(1, LEG)
        before_street_ms = int(start["off_road_ms"]) + turn_ms
        after_street_ms = int(end["off_road_ms"])
        is_forward = self._search_side == FORWARD
        now_ms = moment_ms + before_street_ms if is_forward else moment_ms - after_street_ms
        leaves_ms, passages = self._clock.find_leg(ends, now_ms, self._search_side, self._algorithm, leg)
        record = leg[0]
        if not len(passages) or (record["length_cm"] == 0 and share_door(start, end)):
            passages["left_ms"] = moment_ms
            return _TimedLeg(leg, passages, moment_ms, moment_ms, moment_ms)
        add_doors(start, end, record)
        street_ms = round(leaves_ms)
        left_ms = int(passages["left_ms"][-1])
        if not is_forward and abs(now_ms - left_ms) < ROUNDING_MS:
            # Only rounding parts this arrival from the one asked for, so shift the leg to meet it exactly.
            passages["left_ms"] += now_ms - left_ms
            street_ms += now_ms - left_ms
            left_ms = now_ms
        return _TimedLeg(leg, passages, street_ms - before_street_ms, street_ms, left_ms + after_street_ms)

    def find_in_order(self, sources: Array, targets: Array) -> tuple[Array, Array]:
        """Return a trip's LEGs and their directed edges. `trip` fills in the legs' durations later."""
        count = len(sources)
        moment_ms = self._moment_ms
        self._found = []
        turns_ms = [0] * count
        if count > 1:
            came = targets["direction"][:-1]
            goes = sources["direction"][1:]
            is_turn = (came != goes) & (came != EITHER) & (goes != EITHER)
            turns_ms[1:] = (is_turn * price_of_turning(self._clock.network)[1]).tolist()
        for index in range(count) if self._search_side == FORWARD else reversed(range(count)):
            found = self._find(
                sources[index : index + 1], targets[index : index + 1], moment_ms, turns_ms[index]
            )
            moment_ms = self.leave_ms(index, found.end_ms) if self._search_side == FORWARD else found.start_ms
            self._found.append(found)
        if self._search_side == BACKWARD:
            self._found.reverse()
        legs = np.concatenate([found.leg for found in self._found], dtype=LEG)
        counts = [len(found.passages) for found in self._found]
        legs["edge_count"] = counts
        legs["first_edge"] = offsets(counts)[:-1]
        return legs, np.concatenate([found.passages["edge"] for found in self._found]).astype(np.uint32)

    def estimate(self, stops: Array) -> None:
        """Estimate when each leg is made, so that `costs` can compare its approaches at that time."""
        self.find_in_order(stops[:-1], stops[1:])
        self._estimates_ms = [
            each.start_ms if self._search_side == FORWARD else each.end_ms for each in self._found
        ]

    def costs(self, sources: Array, targets: Array, legs: Array) -> Array:
        """Return the cost from each source to its target, at the time estimated for its leg."""
        found = (
            self._find(sources[index : index + 1], targets[index : index + 1], self._estimates_ms[leg])
            for index, leg in enumerate(legs.tolist())
        )
        return np.array([each.leg["cost"][0] for each in found], np.int64)

    def trip(self, stops: Stops, legs: Array, edges: Array) -> TimedTrip:
        """Return the trip made of the legs that `find_in_order` found last."""
        durations_ms = []
        moment_ms = self._found[0].start_ms
        depart = datetime.fromtimestamp(moment_ms / 1000, self._clock.calendar.zone)
        for index, (leg, found) in enumerate(zip(legs, self._found, strict=True)):
            # A trip that must reach a stop early, to get through a gate before it closes, waits at that stop.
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


def retime(
    engine: Engine, routes: Routes, depart: Any, arrive: Any, algorithm: str, snap: SnapOptions, threads: int
) -> None:
    """Find again, by the clock, each of these routes that has a time. A bad time fails only its own trip."""
    departures = _time_for_each(engine, depart, len(routes))
    arrivals = _time_for_each(engine, arrive, len(routes))
    timed = [
        pair
        for pair in range(len(routes))
        if (departures[pair] is not None or arrivals[pair] is not None) and pair not in routes.problems
    ]

    def find(pair: int) -> Route | RouterError:
        untimed = routes[pair]
        assert isinstance(untimed, Route)
        try:
            moment, search_side = read_time(engine, departures[pair], arrivals[pair])
            return Route(
                trip_to_open_streets(engine, untimed._trip.stops, moment, search_side, algorithm, snap)
            )
        except RouterError as error:
            return error.with_traceback(None)

    if timed:
        Clock.of(engine).states(_timed_algorithm(algorithm))  # Make its tables once, and not in every thread.
    with Progress("Routes by the clock", len(timed)) as progress:
        for pair, outcome in zip(timed, in_threads(find, timed, threads), strict=True):
            routes._put(pair, outcome)
            progress.advance()


def _time_for_each(engine: Engine, given: Any, count: int) -> list[Any]:
    """Return a time or None for each trip, given one time for all or one for each."""
    if np.ndim(given) == 0:
        return [None if given is None else Clock.of(engine).calendar.read(given)] * count
    if len(given) != count:
        raise InputError(f"Give one time, or one for each of the {count:,} trips, not {len(given):,}.")
    return [None if _is_missing(time) else time for time in given]


def _is_missing(time: Any) -> bool:
    """Tell whether an entry gives no time: it is blank as a table's cell may be, or it is NaT."""
    return is_blank(time) or str(time) == "NaT"
