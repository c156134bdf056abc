"""How long the vehicles of one profile take: estimated in a matrix for the search, then routed leg by leg."""

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError
from router.core.units import HOUR_S
from router.engine.engine import Engine
from router.engine.placing import NO_STOP, SnapOptions, keep_to_kerb
from router.engine.stops import Stops, no_route
from router.engine.trip import TimedTrip, Trip
from router.features.fleet.problem import FleetProblem
from router.features.fleet.rules import Timetable, break_from, service_start_s, timetable, timetable_with
from router.route.result import Route
from router.search.graph import FORWARD
from router.traffic.clock import Clock, frozen
from router.traffic.routing import timed_trip

TRAFFIC_HOURS = 9  # a shift's traffic is averaged over at most this many of its first hours
SAMPLED_EDGES = 2000  # for that average
PACE_STEP = 0.1  # paces are rounded to this, so that shifts with similar traffic share a matrix


class VehicleRoute(NamedTuple):
    """One vehicle's sequence of sites, with its route and the times that follow from it."""

    sequence: tuple[int, ...]
    route: Route
    legs_s: Array  # one into each site, and one to the end, which is 0 for an open end
    times: Timetable


@dataclasses.dataclass(eq=False)
class TripWithStays(TimedTrip):
    """A trip whose clock times include the stays at its stops. Its duration is still only that of driving."""

    stays_s: Array  # at the end of each leg but the last

    def after(self, seconds: float) -> datetime:
        """Return the moment at which this many seconds have been driven."""
        is_passed = np.cumsum(self.legs["duration_ms"][:-1]) < round(1000 * seconds)
        return super().after(seconds + self.stays_s[is_passed].sum())

    def leg(self, index: int) -> TimedTrip:
        leg = super().leg(index)
        leg.depart = super().after(self.legs["duration_ms"][:index].sum() / 1000 + self.stays_s[:index].sum())
        return leg


class TravelTimes:
    """The times between the sites, for the vehicles that share one profile.

    Attributes:
        stops: The sites, placed on this profile's streets.
        durations_s: A matrix for the typical traffic of these vehicles' shifts.
        costs: The matrix to minimise: the durations, the distances or the user's own costs.
        paces: For each of the vehicles, the factor by which its own shift is slower than `durations_s`.
        is_timed: Whether a leg's time depends on when it is driven.
    """

    def __init__(
        self,
        engine: Engine,
        problem: FleetProblem,
        vehicles: list[int],
        snap: SnapOptions,
        threads: int,
    ) -> None:
        self.engine = engine
        self._problem = problem
        self._sites = sites = problem.sites
        self._snap = snap
        self._threads = threads
        self.paces = dict.fromkeys(vehicles, 1.0)
        self.is_timed = False
        matrix_engine = engine
        if not engine.network.info.scenario.moment:
            typical_moment = self._survey_traffic(vehicles)
            if self.is_timed:
                matrix_engine = _with_traffic_of(engine, typical_moment)

        self.stops = self._placed()
        for vehicle in vehicles:
            for site in sites.ends[vehicle].tolist():
                if error := self.stops.problems.get(site):
                    raise error.restated(f"{problem.vehicles[vehicle].row_name}: {error}")

        durations_s, distances_m = matrix_engine.table(self.stops.records, self.stops.records, self._threads)
        self.durations_s = _for_search(durations_s)
        # A plan minimises the map's metric without the profile's dislikes, unless the user has set costs of
        # their own: in a scenario, or as the weight of a graph.
        network = matrix_engine.network
        if network.weighting or network.user_graph:
            costs = matrix_engine.costs(self.stops.records, self._threads)
            self.costs = _for_search(costs / 1000)  # about the size of durations in seconds
        else:
            self.costs = _for_search(distances_m) if network.info.metric == "distance" else self.durations_s
        for vehicle in vehicles:
            start, end = sites.ends[vehicle].tolist()
            if np.isinf(self.durations_s[start, end]):
                raise NoRouteError(f"{problem.vehicles[vehicle].row_name}: {self.why_no_route(start, end)}")

    def _survey_traffic(self, vehicles: list[int]) -> datetime:
        """Set `paces` and `is_timed`, and return the moment whose traffic is nearest to the shifts' mean."""
        network = self.engine.network
        day = self._problem.day
        begins_s, ends_s = self._problem.demands.shifts_s[vehicles].T
        ends_s = np.minimum(ends_s, begins_s + TRAFFIC_HOURS * HOUR_S)
        # Each shift is cut into equal parts, and sampled in the middle of each.
        samples_s = np.linspace(begins_s, ends_s, 2 * TRAFFIC_HOURS + 1)[1::2].T
        distinct_s, position_of = np.unique(samples_s, return_inverse=True)

        traffic = Clock.of(self.engine).traffic
        edges = slice(None, None, len(network.streets.edges) // SAMPLED_EDGES + 1)
        hours = (day.calendar.hour_of_week(day.midnight_s + seconds) for seconds in distinct_s.tolist())
        slowing = np.array([traffic.slowing(edges, hour).mean() for hour in hours])
        shift_slowing = slowing[position_of.reshape(samples_s.shape)].mean(axis=1)
        typical = np.abs(slowing - shift_slowing.mean()).argmin()

        paces = np.round(shift_slowing / slowing[typical] / PACE_STEP) * PACE_STEP
        self.paces = dict(zip(vehicles, paces.tolist(), strict=True))
        self.is_timed = bool(slowing.max() > 1) or network.timed is not None
        return day.moment(distinct_s[typical])

    def _placed(self) -> Stops:
        """Put each site on its street."""
        stops = self.engine.placer.each(self._sites.stops, self._snap, self._threads, NO_STOP)
        # Houses that the map lacks may fall back to one point of their street. Take them to be 0 m apart.
        stops.records["stand_in"] = 0
        if self._snap.kerb:  # a vehicle may leave its start in either direction
            starts = self._sites.ends[:, 0]
            undirected = stops.records[starts]
            keep_to_kerb(stops.network, stops.records)
            stops.records[starts] = undirected
        return stops

    def why_no_route(self, start: int, end: int) -> str:
        return str(no_route(self.engine.network, self.stops.take([start, end]), 0))

    def drive(self, vehicle: int, sequence: tuple[int, ...], expected: Timetable) -> VehicleRoute:
        """Route a vehicle through its sites, or raise a NoRouteError whose `leg` has no route.

        It leaves as in the `expected` timetable, and takes its break at the same stop if that still suits.
        """
        demands = self._problem.demands
        path = [site for site in self._sites.path(vehicle, sequence) if site != self._sites.anywhere]
        stops = self.stops.take(path)
        if not self.is_timed:
            trip = self.engine.route(stops)
            legs_s = _legs_s(trip, sequence)
            times = timetable(demands, vehicle, sequence, legs_s, expected.depart_s)
            return VehicleRoute(sequence, Route(trip), legs_s, times)
        driven = self._drive_by_clock(vehicle, sequence, stops, expected)
        best = timetable(demands, vehicle, sequence, driven.legs_s, expected.depart_s)
        must_move_break = (best.rest is None) != (expected.rest is None) or not driven.times.is_on_time
        if must_move_break and best.break_leg != expected.break_leg:
            return self._drive_by_clock(vehicle, sequence, stops, best)
        return driven

    def _drive_by_clock(
        self, vehicle: int, sequence: tuple[int, ...], stops: Stops, expected: Timetable
    ) -> VehicleRoute:
        demands = self._problem.demands
        day = self._problem.day

        def leave_ms(leg: int, arrive_ms: int) -> int:
            """Return when the vehicle leaves the end of a leg, after any wait, the service and any break."""
            if leg == len(sequence):
                return arrive_ms
            arrive_s = round(arrive_ms / 1000 - day.midnight_s, 3)
            site = sequence[leg]
            leave_s = service_start_s(demands.spans_s[site], arrive_s) + float(demands.service_s[site])
            if leg + 1 == expected.break_leg:
                leave_s = break_from(demands, vehicle, leg + 1, leave_s).end_s
            return round(1000 * (day.midnight_s + leave_s))

        trip = timed_trip(self.engine, stops, day.moment(expected.depart_s), FORWARD, leave_ms=leave_ms)
        legs_s = _legs_s(trip, sequence)
        times = timetable_with(demands, vehicle, sequence, legs_s, expected.depart_s, expected.break_leg)
        stays_s = (times.set_off_s[1:] - times.arrive_s[:-1])[: len(trip.legs) - 1]
        return VehicleRoute(sequence, Route(TripWithStays(**vars(trip), stays_s=stays_s)), legs_s, times)


def _legs_s(trip: Trip, sequence: Sequence[int]) -> Array:
    return np.append(trip.legs["duration_ms"] / 1000, 0)[: len(sequence) + 1]


def _for_search(matrix: Array) -> Array:
    """Add the site `anywhere` to a matrix, and make the legs that have no route infinite."""
    return np.pad(np.where(np.isnan(matrix), np.inf, matrix), (0, 1))


def _with_traffic_of(engine: Engine, moment: datetime) -> Engine:
    """Return an engine with a moment's traffic but no timed closures, since those may not last a shift."""
    network = dataclasses.replace(engine.network, timed=None)
    return Engine(frozen(Engine(dataclasses.replace(engine.prepared, network=network)), moment))
