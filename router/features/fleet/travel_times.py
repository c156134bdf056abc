"""The streets as the vehicles of one profile find them: estimated for the search, then driven leg by leg."""

import dataclasses
from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError
from router.core.threads import thread_count
from router.core.times import HOUR_S
from router.engine.engine import Engine
from router.engine.placing import NO_STOP, SnapOptions, keep_to_kerb
from router.engine.stops import Stops, no_route
from router.engine.trip import Trip
from router.features.fleet.problem import Day, Work
from router.features.fleet.vehicle_route import Duty, TripWithStays, schedule
from router.route.result import Route
from router.search.graph import FORWARD, NONE
from router.traffic.clock import Clock, frozen
from router.traffic.routing import timed_trip

# Keeping stops off streets that a timed rule may close while a vehicle needs them.

STEP_S = HOUR_S // 2


def with_traffic_of(engine: Engine, moment: datetime) -> Engine:
    """Return an engine with a moment's traffic but not its closures, which a whole shift does not share."""
    network = dataclasses.replace(engine.network, timed=None)
    return Engine(frozen(Engine(dataclasses.replace(engine.prepared, network=network)), moment))


def move_to_open_streets(engine: Engine, stops: Stops, spans_s: Array, day: Day, snap: SnapOptions) -> None:
    """Move each stop as far out as it must be at any time in its span. The driver walks from there."""
    records = stops.records
    for moment, times_s in _states(engine, day, spans_s.min(), spans_s.max()):
        meets = (spans_s[:, :1] - STEP_S < times_s) & (times_s < spans_s[:, 1:] + STEP_S)
        chosen = np.flatnonzero(meets.any(axis=1) & (records["edge"] != NONE))
        points = records[["lat", "lon"]][chosen].tolist()
        given = [stops.places[index] or point for index, point in zip(chosen.tolist(), points, strict=True)]
        moved = Engine(frozen(engine, moment)).placer.each(given, snap, thread_count(None), NO_STOP).records
        is_further = (moved["edge"] != NONE) & (moved["snap_m"] > records["snap_m"][chosen])
        records[chosen[is_further]] = moved[is_further]


def _states(engine: Engine, day: Day, first_s: float, last_s: float) -> Iterator[tuple[datetime, Array]]:
    """Yield a moment for each set of rules that hold together in a span, and the times at which they do."""
    if (timed := engine.network.timed) is None:
        return
    times_s = np.arange(first_s, last_s + STEP_S, STEP_S)
    unix_s = day.midnight_s + times_s
    changes = (
        day.calendar.changes(hours, unix_s[0], unix_s[-1] + 1) for hours in timed.hours.tolist() if hours
    )
    holds = [np.zeros(len(times_s)), *(np.searchsorted(each, unix_s, side="right") % 2 for each in changes)]
    _, firsts, state = np.unique(holds, axis=1, return_index=True, return_inverse=True)
    for index, first in enumerate(firsts):
        yield day.moment(times_s[first]), times_s[state.ravel() == index]


# The streets as the vehicles of one profile find them: estimated for the search, then driven leg by leg.

BUSY_HOURS = 9  # of a shift, whose traffic stands for all of it
LONG_DAY_S = 12 * HOUR_S  # of a shift, in which closures are looked for
SAMPLED_EDGES = 2000
PACE_STEP = 0.1  # shifts whose traffic differs by less share a matrix


class Sites:
    """The rows of every matrix: the orders, the starts and ends, and one for all open ends."""

    def __init__(self, work: Work) -> None:
        self.given = [order.stop for order in work.orders]
        found: dict[tuple[int, str], int] = {}
        self.ends = np.full((len(work.vehicles), 2), -1)
        for index, vehicle in enumerate(work.vehicles):
            for side, stop in enumerate((vehicle.start, vehicle.end)):
                if stop is not None:
                    self.ends[index, side] = found.setdefault((side, repr(stop)), len(self.given))
                    if self.ends[index, side] == len(self.given):
                        self.given.append(stop)
        self.anywhere = len(self.given)
        self.ends[self.ends < 0] = self.anywhere

    def path(self, vehicle: int, orders: Sequence[int]) -> list[int]:
        start, end = self.ends[vehicle].tolist()
        return [start, *orders, end]


class Roads:
    """`paces` tells, for each of its vehicles, how many times as long as `durations_s` its shift takes."""

    def __init__(
        self, engine: Engine, work: Work, sites: Sites, vehicles: list[int], snap: SnapOptions
    ) -> None:
        self.engine = engine
        self._work = work
        self._sites = sites
        self._snap = snap
        self.paces = dict.fromkeys(vehicles, 1.0)
        self.is_timed = False
        still = engine
        if not engine.network.info.scenario.moment:
            moment = self._typical_moment(vehicles)
            still = with_traffic_of(engine, moment) if self.is_timed else engine
        self.stops = self._placed(vehicles)
        for vehicle in vehicles:
            for place in sites.ends[vehicle].tolist():
                if problem := self.stops.problems.get(place):
                    raise problem.restated(f"{work.vehicles[vehicle].row}: {problem}")
        records = self.stops.records
        durations_s, distances_m = still.table(records, records, thread_count(None))
        self.durations_s = _with_open_end(durations_s, work)
        by_distance = engine.network.info.metric == "distance"
        self.costs = _with_open_end(distances_m, work) if by_distance else self.durations_s
        for vehicle in vehicles:
            if np.isinf(self.durations_s[tuple(sites.ends[vehicle])]):
                why = self.why_no_route(*sites.ends[vehicle].tolist())
                raise NoRouteError(f"{work.vehicles[vehicle].row}: {why}")

    def _typical_moment(self, vehicles: list[int]) -> datetime:
        """Return the moment of the shifts whose traffic is nearest to their mean, and set `paces` by it."""
        network = self.engine.network
        day = self._work.day
        traffic = Clock.of(self.engine).traffic
        edges = slice(None, None, len(network.streets.edges) // SAMPLED_EDGES + 1)
        shifts_s = self._work.demands.shifts_s[vehicles]
        ends_s = np.minimum(shifts_s[:, 1], shifts_s[:, 0] + BUSY_HOURS * HOUR_S)
        times_s = np.linspace(shifts_s[:, 0], ends_s, 2 * BUSY_HOURS + 1)[1::2].T
        distinct_s, which = np.unique(times_s, return_inverse=True)
        hours = (day.calendar.hour_of_week(day.midnight_s + seconds) for seconds in distinct_s.tolist())
        slowing = np.array([traffic.slowing(edges, hour).mean() for hour in hours])
        by_shift = slowing[which.reshape(times_s.shape)].mean(axis=1)
        typical = np.abs(slowing - by_shift.mean()).argmin()
        paces = np.round(by_shift / slowing[typical] / PACE_STEP) * PACE_STEP
        self.paces = dict(zip(vehicles, paces.tolist(), strict=True))
        self.is_timed = bool(slowing.max() > 1) or network.timed is not None
        return day.moment(distinct_s[typical])

    def _placed(self, vehicles: list[int]) -> Stops:
        stops = self.engine.placer.each(self._sites.given, self._snap, thread_count(None), NO_STOP)
        demands = self._work.demands
        begins_s, ends_s = demands.shifts_s[vehicles].T
        working_s = begins_s.min(), np.minimum(ends_s, begins_s + LONG_DAY_S).max()
        spans_s = np.tile(working_s, (len(stops), 1))
        spans_s[: len(demands.sizes)] = demands.windows_s + np.outer(demands.service_s, (0, 1))
        move_to_open_streets(self.engine, stops, spans_s.clip(*working_s), self._work.day, self._snap)
        # Houses that only their street stands in for are next to each other, as on any longer trip.
        stops.records["stand_in"] = 0
        if self._snap.kerb:
            starts = self._sites.ends[:, 0]
            undirected = stops.records[starts]
            keep_to_kerb(stops.network, stops.records)
            stops.records[starts] = undirected
        return stops

    def why_no_route(self, start: int, end: int) -> str:
        return str(no_route(self.engine.network, self.stops.take([start, end]), 0))

    def drive(self, vehicle: int, orders: tuple[int, ...]) -> Duty:
        """Return a vehicle's day on the streets, or raise a NoRouteError whose `leg` has no route."""
        path = [place for place in self._sites.path(vehicle, orders) if place != self._sites.anywhere]
        stops = self.stops.take(path)
        trip: Trip = self._timed_trip(vehicle, orders, stops) if self.is_timed else self.engine.route(stops)
        legs_s = np.append(trip.legs["duration_ms"] / 1000, 0)[: len(orders) + 1]
        times = schedule(self._work.demands, vehicle, orders, legs_s)
        if self.is_timed:
            stays_s = (times.leave_s - times.arrive_s[:-1])[: len(trip.legs) - 1]
            trip = TripWithStays(**vars(trip), stays_s=stays_s)
        return Duty(orders, Route(trip), legs_s, times)

    def _timed_trip(self, vehicle: int, orders: Sequence[int], stops: Stops) -> Trip:
        demands = self._work.demands
        day = self._work.day

        def leave_ms(leg: int, arrive_ms: int) -> int:
            if leg == len(orders):
                return arrive_ms
            opens_ms = 1000 * (day.midnight_s + demands.windows_s[orders[leg], 0])
            return round(float(max(arrive_ms, opens_ms) + 1000 * demands.service_s[orders[leg]]))

        return timed_trip(
            self.engine, stops, day.moment(demands.shifts_s[vehicle, 0]), FORWARD, leave_ms=leave_ms
        )


def _with_open_end(table: Array, work: Work) -> Array:
    """Add the place that is next to all others. No leg leads to or from an order that is at fault."""
    padded = np.pad(np.where(np.isnan(table), np.inf, table), (0, 1))
    padded[list(work.problems)] = padded[:, list(work.problems)] = np.inf
    return padded
