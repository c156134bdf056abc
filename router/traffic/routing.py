"""The best trip through some stops, for a time of departure or of arrival.

A departure is searched FORWARD, leg by leg from the first. For an arrival, such departures are tried until
one fits; a search BACKWARD from the last leg tells which to try first.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, records
from router.core.errors import InputError, NoRouteError, RouterError
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.seeds import LEG, add_doors, share_door
from router.engine.snapping import EITHER
from router.engine.stops import Stops
from router.engine.trip import PASSAGE, Early, TimedTrip, rules_met
from router.engine.via_stops import Turning, allow_stops_at_one_point, join, price_of_turning
from router.engine.walks import NO_WALK, Walk, Walks, join_walks, may_walk, move_to_far_end, put_on_foot
from router.features.batch import Routes
from router.graph.info import format_moment
from router.graph.network import Network
from router.graph.recosting import with_least_costs
from router.graph.streets import edge_of, reverse
from router.graph.turns import Permission
from router.route.result import Route
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE
from router.tables.cells import is_blank
from router.traffic.arc_costs import LONGEST_WAIT_MS
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock
from router.traffic.search import Limits

ALGORITHMS = {"auto": "alt", "alt": "alt", "dijkstra": "dijkstra"}
MARGIN_S = 600  # A rule that changes this near to a trip in time may be what holds it up.
SLOWEST_PACE = 2  # Traffic is assumed to make a leg at most this many times as long.
USUAL_LEG_MS = 3_600_000  # A leg is first searched for on the assumption that it arrives within this time.
MIN_REPORTED_EARLY_S = 1
MANY_STOPS = 25  # A trip with so many is first tried without the clock.
TRIPS_PER_CALL = 8  # A thread takes so many of a batch at once.
ROUNDING_MS = 50  # An arrival within this of the time asked for is shifted to be exactly on time.
# Where no departure arrives just on time, the last one that is in time is found to within this.
PRECISION_MS = 1000
CLOSED_STEP_MS = 60_000  # how much earlier to try at first, after a departure that has no route
MAX_LOOK_BACK_MS = 3 * LONGEST_WAIT_MS  # how far before the first guess a departure is looked for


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
    algorithm = _timed_algorithm(algorithm)
    if len(stops) >= MANY_STOPS:
        _refuse_if_never_joined(engine, stops, turning)
    moment_ms = round(1000 * moment.timestamp())
    try:
        if search_side == FORWARD:
            return _LegFinder(engine, algorithm, moment_ms, FORWARD, leave_ms).trip_through(stops, turning)
        trip = _trip_arriving(engine, stops, moment_ms, algorithm, turning)
    except _NotOpenError as error:
        engine.route(stops, turning=turning)  # If there is no route at any time, this raises with the reason.
        verb = "leaving at" if search_side == FORWARD else "arriving by"
        between = f"from {stops.name(error.leg)} to {stops.name(error.leg + 1)}"
        message = f"No route {between} is open, {verb} {format_moment(moment)}: a timed rule closes the way."
        raise NoRouteError(message, error.leg) from None
    trip.early = _early(Clock.of(engine).calendar, trip, moment)
    return trip


def _refuse_if_never_joined(engine: Engine, stops: Stops, turning: Turning) -> None:
    """Raise NoRouteError if a trip has no route at any time. That is quick to find without the clock."""
    network = engine.network
    try:
        engine.route(stops, turning=turning)
    except NoRouteError:
        if network.timed is None:
            raise
        is_shut = network.turns.graph.arcs["cost"] == UNREACHABLE
        is_always_shut = with_least_costs(network, network.timed).graph.arcs["cost"] == UNREACHABLE
        if is_always_shut[is_shut].all():
            raise


class _NotOpenError(Exception):
    """One leg of a trip has no route at the time when it would be made."""

    def __init__(self, leg: int) -> None:
        self.leg = leg


def _trip_arriving(
    engine: Engine, stops: Stops, wanted_ms: int, algorithm: str, turning: Turning
) -> TimedTrip:
    """Return the trip of a departure that arrives just at this moment or, if none does, shortly before.

    It is always the trip that a search from its departure finds, so whoever leaves when told arrives when
    told. A backward search only gives the first departure to try: it may pick another of two routes that cost
    about the same, and it knows no walks. The next is moved by as much as the last arrived early or late.
    Once there is one of each, the span between them is halved whenever such a move does not help.
    """
    try:
        depart_ms = _LegFinder(engine, algorithm, wanted_ms, BACKWARD).departure_ms(stops, turning)
    except _NotOpenError:
        depart_ms = wanted_ms - int(engine.route(stops, turning=turning).legs["duration_ms"].sum())
    earliest_ms = depart_ms - MAX_LOOK_BACK_MS
    best = None
    failure = _NotOpenError(len(stops) - 2)
    in_time_ms = -math.inf  # the latest departure that is known to arrive in time
    late_ms = math.inf  # the earliest that is known not to
    last_spare_ms = math.inf
    boost = 1  # how many times the spare time the departure is moved by
    while late_ms - in_time_ms > PRECISION_MS and late_ms > earliest_ms:
        try:
            trip = _LegFinder(engine, algorithm, depart_ms, FORWARD).trip_through(stops, turning)
            spare_ms = wanted_ms - depart_ms - int(trip.legs["duration_ms"].sum())
        except _NotOpenError as error:
            failure = error
            spare_ms = -CLOSED_STEP_MS
        if abs(spare_ms) < ROUNDING_MS:
            trip.depart = trip.after(spare_ms / 1000)
            trip.passages["left_ms"] += spare_ms
            return trip
        if spare_ms > 0:
            best = trip if spare_ms <= LONGEST_WAIT_MS else None
            in_time_ms = depart_ms
        else:
            late_ms = depart_ms
        # The arrival does not follow the departure while the trip waits, or where it jumps to another route.
        is_closing_in = abs(spare_ms) <= last_spare_ms / 2
        last_spare_ms = abs(spare_ms)
        boost = boost if is_closing_in else 2 * boost
        depart_ms = max(depart_ms + boost * spare_ms, earliest_ms)
        if late_ms - in_time_ms < math.inf and not (is_closing_in and in_time_ms < depart_ms < late_ms):
            depart_ms = round((in_time_ms + late_ms) / 2)
    if best is None:
        raise failure
    return best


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
            for change_s in calendar.changes(hours, start_s - MARGIN_S, wanted.timestamp()):
                if change_s >= start_s - MIN_REPORTED_EARLY_S:
                    changes.append((abs(change_s - met_s), change_s, met))
    if not changes:
        return None
    _, change_s, met = min(changes, key=lambda change: change[0])
    return Early(by_s, met, datetime.fromtimestamp(change_s, calendar.zone))


def _passages(network: Network, walk: Walk, start_ms: int) -> Array:
    """Return a PASSAGE for each edge of a walk that begins at this moment."""
    record = walk.record
    lengths_cm = network.streets.edges["length_cm"][edge_of(walk.edges)]
    walked_cm = np.minimum(lengths_cm.cumsum(dtype=np.int64) - record["start_cm"], record["length_cm"])
    shares = walked_cm / record["length_cm"] if record["length_cm"] else 1
    left_ms = start_ms + np.rint(record["duration_ms"] * shares)
    return records(PASSAGE, len(walk.edges), edge=walk.edges, left_ms=left_ms)


def _end_to_end(parts: Sequence[Array]) -> Array:
    """Join arrays of one kind of record. `np.concatenate` is far slower, as it compares their fields."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), parts[0].dtype)


def _distinct(walks: Iterable[Walk]) -> list[Walk]:
    """Return NO_WALK and these walks. One that several sets of rules share is listed once."""
    by_course = {(walk.record["vertex"].item(), *walk.edges.tolist()): walk for walk in walks}
    return [NO_WALK, *by_course.values()]


class _StreetLeg(NamedTuple):
    """A leg between the points at which its stops meet the street."""

    leg: Array  # an array of one LEG
    passages: Array  # empty if there is no route
    start_ms: int

    @property
    def end_ms(self) -> float:
        return float(self.passages["left_ms"][-1]) if len(self.passages) else math.inf


class _TimedLeg(NamedTuple):
    """A leg from door to door."""

    leg: Array  # an array of one LEG
    passages: Array
    start_ms: int
    street_ms: int  # when the leg reaches the street, after the walk from the door
    end_ms: int


class _LegFinder:
    """Finds the legs of one trip. Each starts when the one before it ends or, BACKWARD, the reverse."""

    def __init__(
        self,
        engine: Engine,
        algorithm: str,
        moment_ms: int,
        search_side: int,
        leave_ms: Callable[[int, int], int] | None = None,
    ) -> None:
        self._engine = engine
        self._clock = Clock.of(engine)
        self._algorithm = algorithm
        self._moment_ms = moment_ms
        self._search_side = search_side
        self._found: list[_TimedLeg] = []
        self._estimates_ms: list[int] = []
        self._leave_ms = leave_ms or (lambda _leg, end_ms: end_ms)

    def trip_through(self, stops: Stops, turning: Turning) -> TimedTrip:
        """Return the best trip through the stops, or raise _NotOpenError."""
        return self.trip(stops, *self._best_legs(stops, turning))

    def departure_ms(self, stops: Stops, turning: Turning) -> int:
        """Return when the best trip through the stops leaves, or raise _NotOpenError."""
        self._best_legs(stops, turning)
        return self._found[0].start_ms

    def _best_legs(self, stops: Stops, turning: Turning) -> tuple[Array, Array]:
        placed = self._with_either_kerb(stops.records)
        if len(stops) == 2:
            legs, edges = self.find_in_order(placed[:1], placed[1:])
        else:
            self.estimate(allow_stops_at_one_point(placed))
            legs, edges = join(self._engine.network, placed, self.find_in_order, turning, self.costs)
        if UNREACHABLE in (costs := legs["cost"].tolist()):
            raise _NotOpenError(costs.index(UNREACHABLE))
        return legs, edges

    def _with_either_kerb(self, stops: Array) -> Array:
        """Return the STOPs, with no direction for those whose street is one-way at the trip's moment."""
        timed = self._clock.network.timed
        if timed is None or not any(stops["direction"].tolist()):
            return stops
        rules = timed.edges[np.isin(edge_of(timed.edges["at"]), stops["edge"])]
        if not len(rules):
            return stops
        states = timed.when(rules, np.array(self._clock.conditions_at(self._moment_ms / 1000), np.bool_))
        shut = rules["at"][(states["access"] == Permission.CLOSED) | (states["pushed"] > 0)]
        one_way = edge_of(shut[~np.isin(reverse(shut), shut)])
        freed = stops.copy()
        freed["direction"][np.isin(stops["edge"], one_way)] = EITHER
        return freed

    def _on_open_streets(self, source: Array, target: Array, now_ms: int, limits: Limits) -> _StreetLeg:
        leg = np.zeros(1, LEG)
        leaves_ms, passages = self._clock.find_leg(
            source, target, now_ms, self._search_side, self._algorithm, limits, leg
        )
        return _StreetLeg(leg, passages, round(leaves_ms))

    def _on_streets(self, source: Array, target: Array, now_ms: int) -> _StreetLeg:
        """Find a leg between two STOPs. If it has to wait or has no route, walking is tried too."""
        if self._search_side == BACKWARD:
            return self._on_open_streets(source, target, now_ms, Limits())
        # With a deadline, a search for a stop that is cut off ends soon. Most legs arrive by this one.
        limits = Limits(deadline_ms=float(now_ms + USUAL_LEG_MS))
        driven = self._on_open_streets(source, target, now_ms, limits)
        is_held_up = not len(driven.passages) or np.count_nonzero(driven.passages["wait_ms"])
        closures = self._engine.walks
        is_at_closure = closures and (closures.is_near[source["edge"]] or closures.is_near[target["edge"]])
        if not (is_held_up or is_at_closure):
            return driven
        best = self._or_walked(driven, source, target, now_ms, limits)
        if best.end_ms <= limits.deadline_ms:
            return best
        # The deadline may have hidden a leg that arrives after it, but sooner than the best so far.
        limits = Limits(deadline_ms=best.end_ms)
        if not len(driven.passages):
            driven = self._on_open_streets(source, target, now_ms, limits)
        return self._or_walked(driven, source, target, now_ms, limits)

    def _or_walked(
        self, driven: _StreetLeg, source: Array, target: Array, now_ms: int, limits: Limits
    ) -> _StreetLeg:
        """Return this leg, or one with walks if that arrives sooner."""
        untimed = self._engine.legs(source, target, self._engine.choose("auto"))[0][0]
        if untimed["cost"] == UNREACHABLE:
            return driven
        # What closes just after the trip leaves, or just before it arrives, also cuts a stop off.
        last_ms = now_ms + SLOWEST_PACE * int(untimed["duration_ms"]) + MARGIN_S * 1000
        rule_sets = self._clock.walks_between(now_ms, last_ms)
        candidates = [driven, *self._with_walks(source, target, now_ms, limits, rule_sets)]
        return min(candidates, key=lambda each: each.end_ms)

    def _with_walks(
        self, source: Array, target: Array, now_ms: int, limits: Limits, rule_sets: list[Walks]
    ) -> Iterator[_StreetLeg]:
        """Yield the cheapest leg that begins or ends with a walk, and the walks all the way."""
        if not may_walk(source[0], target[0]):
            return
        network = self._engine.network
        firsts: list[Walk] = []
        lasts: list[Walk] = []
        wholes: list[Walk] = []
        only_pair = np.zeros(1, np.int64)
        for walks in rule_sets:
            leaving = walks.of_stops(source, FORWARD)
            arriving = walks.of_stops(target, BACKWARD)
            firsts += walks.traced(leaving.walks, FORWARD)
            lasts += walks.traced(arriving.walks, BACKWARD)
            wholes += walks.traced(walks.between(leaving, arriving, only_pair, only_pair), FORWARD)
        best = None
        pairings = list(product(_distinct(firsts), _distinct(lasts)))[1:]  # The first has no walk at all.
        # The last ones walk at both ends, and are surest to have a route. So they are tried first, and their
        # cost limits the searches for the others.
        for first, last in reversed(pairings):
            start = source.copy()
            end = target.copy()
            move_to_far_end(network.streets.edges, network.turns, start[0], first.record, FORWARD)
            move_to_far_end(network.streets.edges, network.turns, end[0], last.record, BACKWARD)
            middle = self._on_open_streets(start, end, now_ms + first.record["duration_ms"].item(), limits)
            join_walks(middle.leg[0], first.record, last.record)
            if (cost := middle.leg["cost"].item()) < limits.cost:
                limits = limits._replace(cost=cost + 1)  # A tie goes to the pairing that is tried later.
                before = _passages(network, first, now_ms)
                after = _passages(network, last, int(middle.passages["left_ms"][-1]))
                passages = _end_to_end((before, middle.passages, after))
                best = _StreetLeg(middle.leg, passages, now_ms)
        if best:
            yield best
        for walk in wholes:
            leg = np.zeros(1, LEG)
            put_on_foot(leg[0], walk.record)
            yield _StreetLeg(leg, _passages(network, walk, now_ms), now_ms)

    def _on_street_at(self, door_ms: Any, before_street_ms: Any, after_street_ms: Any) -> Any:
        """Return the moment at which a leg's search begins, given that at the door. Arrays will do too."""
        return door_ms + before_street_ms if self._search_side == FORWARD else door_ms - after_street_ms

    def _find(self, source: Array, target: Array, moment_ms: int, turn_ms: int = 0) -> _TimedLeg:
        """Find a leg between two arrays of one STOP each. `turn_ms` is for a U-turn at its start."""
        start = source[0]
        end = target[0]
        before_street_ms = int(start["off_road_ms"]) + turn_ms
        after_street_ms = int(end["off_road_ms"])
        now_ms = self._on_street_at(moment_ms, before_street_ms, after_street_ms)
        leg, passages, street_ms = self._on_streets(source, target, now_ms)
        record = leg[0]
        if not len(passages) or (record["length_cm"] == 0 and share_door(start, end)):
            passages["left_ms"] = moment_ms
            return _TimedLeg(leg, passages, moment_ms, moment_ms, moment_ms)
        add_doors(start, end, record)
        left_ms = int(passages["left_ms"][-1])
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
            if found.leg["cost"][0] == UNREACHABLE:
                raise _NotOpenError(index)
            moment_ms = (
                self._leave_ms(index, found.end_ms) if self._search_side == FORWARD else found.start_ms
            )
            self._found.append(found)
        if self._search_side == BACKWARD:
            self._found.reverse()
        legs = _end_to_end([found.leg for found in self._found])
        first_edge = 0
        for leg, found in zip(legs, self._found, strict=True):
            leg["first_edge"] = first_edge
            leg["edge_count"] = len(found.passages)
            first_edge += len(found.passages)
        return legs, np.concatenate([found.passages["edge"] for found in self._found]).astype(np.uint32)

    def estimate(self, stops: Array) -> None:
        """Estimate when each leg is made, so that `costs` can compare its approaches at that time."""
        self.find_in_order(stops[:-1], stops[1:])
        self._estimates_ms = [
            each.start_ms if self._search_side == FORWARD else each.end_ms for each in self._found
        ]

    def costs(self, sources: Array, targets: Array, legs: Array) -> Array:
        """Return the cost from each source to its target, at the time estimated for its leg."""
        doors_ms = np.take(self._estimates_ms, legs)
        moments_ms = self._on_street_at(doors_ms, sources["off_road_ms"], targets["off_road_ms"])
        found = (
            self._on_streets(sources[index : index + 1], targets[index : index + 1], now_ms)
            for index, now_ms in enumerate(moments_ms.tolist())
        )
        return np.array([each.leg["cost"][0] for each in found], np.int64)

    def trip(self, stops: Stops, legs: Array, edges: Array) -> TimedTrip:
        """Return the trip made of the legs that `find_in_order` found last."""
        moment_ms = self._found[0].start_ms
        depart = datetime.fromtimestamp(moment_ms / 1000, self._clock.calendar.zone)
        passages = _end_to_end([found.passages for found in self._found])
        # An edge is entered as the one before it is left, but a leg's first as the leg reaches the street.
        entered_ms = np.empty(len(passages), np.int64)
        entered_ms[1:] = passages["left_ms"][:-1]
        for index, (leg, found) in enumerate(zip(legs, self._found, strict=True)):
            leg["duration_ms"] = found.end_ms - moment_ms
            moment_ms = self._leave_ms(index, found.end_ms)
            entered_ms[leg["first_edge"]] = found.street_ms
        durations_ms = passages["left_ms"] - entered_ms
        return TimedTrip(
            self._clock.network, stops, legs, edges, self._algorithm, depart, passages, durations_ms
        )


def retime(engine: Engine, routes: Routes, depart: Any, arrive: Any, algorithm: str, threads: int) -> None:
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
            return Route(timed_trip(engine, untimed._trip.stops, moment, search_side, algorithm))
        except RouterError as error:
            return error.with_traceback(None)

    if timed:  # A wrong algorithm, or a map that takes no time, fails the whole call and not each trip.
        _timed_algorithm(algorithm)
        Clock.of(engine)
    blocks = (timed[first : first + TRIPS_PER_CALL] for first in range(0, len(timed), TRIPS_PER_CALL))
    outcomes = chain.from_iterable(in_threads(lambda block: list(map(find, block)), blocks, threads))
    with Progress("Routes by the clock", len(timed)) as progress:
        for pair, outcome in zip(timed, outcomes, strict=True):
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
