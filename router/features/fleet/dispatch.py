"""Making the search's answers hold on the streets.

A matrix knows neither the hour of a leg, nor that a vehicle must drive on from a stop or turn round. So every
answer is driven, its legs correct the matrix, and only a duty that was driven in time enters a plan.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError
from router.features.fleet.problem import Work, on_the_clock, span_in_words
from router.features.fleet.search import Travel
from router.features.fleet.travel_times import Roads, Sites
from router.features.fleet.vehicle_route import Duty, schedule

Duties: TypeAlias = dict[int, Duty]  # by vehicle; an idle one has none
GAPS_TRIED = 3  # for an order that is left over
HOPE = 0.6  # a gap is tried if the order would fit at this share of the estimated driving time


class Dispatcher:
    def __init__(self, work: Work, sites: Sites, roads: Sequence[Roads]) -> None:
        """`roads` has an entry for each vehicle."""
        self.work = work
        self.sites = sites
        self.roads = roads
        kinds = [(each, each.paces[vehicle]) for vehicle, each in enumerate(roads)]
        distinct = list(dict.fromkeys(kinds))
        self.travel = Travel(
            [each.costs for each, _ in distinct],
            [each.durations_s * pace for each, pace in distinct],
            np.array(list(map(distinct.index, kinds))),
            sites.ends,
        )
        self._driven: dict[tuple[int, tuple[int, ...]], Duty] = {}

    def drive(self, vehicle: int, orders: Sequence[int]) -> Duty:
        if (key := (vehicle, tuple(orders))) not in self._driven:
            self._driven[key] = self.roads[vehicle].drive(*key)
        return self._driven[key]

    def drive_all(self, rounds: Sequence[Sequence[int]]) -> Duties:
        """Drive each vehicle's orders, late or not. An order with no way to or from it is passed over."""
        duties = {}
        for vehicle, orders in enumerate(map(list, rounds)):
            while orders and vehicle not in duties:
                try:
                    duties[vehicle] = self.drive(vehicle, orders)
                except NoRouteError as error:
                    start, end = self.sites.path(vehicle, orders)[error.leg : error.leg + 2]
                    self._estimates_s(vehicle)[start, end] = np.inf
                    del orders[min(error.leg, len(orders) - 1)]
        return duties

    def calibrate(self, duties: Duties) -> None:
        """Shift the estimates so that they are right on average for the legs that were driven."""
        for index, estimates_s in enumerate(self.travel.durations_s):
            own = [vehicle for vehicle in duties if self.travel.matrix_of[vehicle] == index]
            guessed_s = np.concatenate(
                [[], *(self._legs_s(vehicle, duties[vehicle].orders) for vehicle in own)]
            )
            driven_s = np.concatenate([[], *(duties[vehicle].legs_s for vehicle in own)])
            if not (moves := (guessed_s > 0) & np.isfinite(guessed_s)).any():
                continue
            excess_s = (driven_s[moves] - guessed_s[moves]).mean()
            if excess_s > 0:  # turning costs alike on any leg
                estimates_s += excess_s * (estimates_s > 0)
            else:
                estimates_s *= max(driven_s[moves].sum() / guessed_s[moves].sum(), HOPE)

    def learn(self, duties: Duties) -> None:
        """Take the legs of late duties as they were driven, so that the search sees what is wrong."""
        for vehicle, duty in duties.items():
            if not duty.schedule.holds:
                path = self.sites.path(vehicle, duty.orders)
                self._estimates_s(vehicle)[path[:-1], path[1:]] = duty.legs_s

    def in_time(self, duties: Duties) -> Duties:
        """Return the duties without the orders that make them late or overloaded."""
        kept = {}
        for vehicle, duty in duties.items():
            with suppress(KeyError):  # no order is left
                while not self._holds(vehicle, duty):
                    self.learn({vehicle: duty})
                    orders = self._without_worst(vehicle, duty.orders, duty.legs_s)
                    while orders and not self._seems_to_hold(vehicle, orders):
                        orders = self._without_worst(vehicle, orders, self._legs_s(vehicle, orders))
                    duty = self.drive_all([*[()] * vehicle, orders])[vehicle]
                kept[vehicle] = duty
        return kept

    def fill_gaps(self, duties: Duties, should_stop: Callable[[], bool]) -> None:
        """Add left-over orders wherever driving shows that they fit, whatever the estimates say."""
        served = {order for duty in duties.values() for order in duty.orders}
        for order in sorted(set(range(len(self.work.orders))) - served):
            if should_stop():
                return
            for vehicle, orders in islice(self._gaps(duties, order), GAPS_TRIED):
                with suppress(NoRouteError):
                    if self._holds(vehicle, duty := self.drive(vehicle, orders)):
                        duties[vehicle] = duty
                        break

    def _gaps(self, duties: Mapping[int, Duty], order: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield vehicles with their orders and this one, where it may fit, the least late first."""
        demands = self.work.demands
        found = []
        opens_s, closes_s = demands.windows_s[order]
        for vehicle in range(len(self.roads)):
            duty = duties.get(vehicle)
            orders = duty.orders if duty else ()
            if not self._carries(vehicle, (*orders, order)):
                continue
            times = duty.schedule if duty else schedule(demands, vehicle, (), np.zeros(1))
            # A delay at one stop is taken up by the waits between there and any later stop.
            waited_s = np.append(0, np.cumsum(times.start_s - times.arrive_s[:-1]))
            spare_s = np.minimum.accumulate((waited_s - times.late_s)[::-1])[::-1] - waited_s
            path = self.sites.path(vehicle, orders)
            estimates_s = self._estimates_s(vehicle)
            to_s = estimates_s[path[:-1], order]
            onward_s = estimates_s[order, path[1:]]
            if not np.isfinite(to_s + onward_s).any():
                continue
            late_s = []
            for share in (HOPE, 1):
                arrive_s = np.append(demands.shifts_s[vehicle, 0], times.leave_s) + share * to_s
                next_s = np.maximum(arrive_s, opens_s) + demands.service_s[order] + share * onward_s
                with np.errstate(invalid="ignore"):
                    late_s.append(np.maximum(arrive_s - closes_s, next_s - times.arrive_s - spare_s))
            detours_s = to_s + onward_s - (duty.legs_s if duty else 0)
            for gap in np.flatnonzero(late_s[0] <= 0).tolist():
                found.append((max(late_s[1][gap], 0), detours_s[gap], vehicle, gap, orders))
        for *_, vehicle, gap, orders in sorted(found):
            yield vehicle, (*orders[:gap], order, *orders[gap:])

    def _without_worst(self, vehicle: int, orders: Sequence[int], legs_s: Array) -> list[int]:
        """Leave out the order that saves most time since the last wait before the first late stop."""
        times = schedule(self.work.demands, vehicle, orders, legs_s)
        late = int(np.append(times.late_s[:-1] > 0, True).argmax())
        waits = np.flatnonzero(times.start_s[:late] > times.arrive_s[:late])
        path = self.sites.path(vehicle, orders)
        first = int(waits[-1]) if len(waits) else 0
        direct_s = self._estimates_s(vehicle)[path[:-2], path[2:]]
        with np.errstate(invalid="ignore"):
            saved_s = np.nan_to_num(legs_s[:-1] + legs_s[1:] - direct_s + times.leave_s - times.arrive_s[:-1])
        worst = first + int(saved_s[first : late + 1].argmax())
        if late < len(orders) and saved_s[worst] < times.late_s[late]:
            worst = late
        return [*orders[:worst], *orders[worst + 1 :]]

    def _holds(self, vehicle: int, duty: Duty) -> bool:
        return duty.schedule.holds and self._carries(vehicle, duty.orders)

    def _seems_to_hold(self, vehicle: int, orders: Sequence[int]) -> bool:
        return schedule(self.work.demands, vehicle, orders, self._legs_s(vehicle, orders)).holds

    def _carries(self, vehicle: int, orders: Sequence[int]) -> bool:
        demands = self.work.demands
        return bool(round(demands.sizes[list(orders)].sum(), 6) <= round(demands.capacities[vehicle], 6))

    def _estimates_s(self, vehicle: int) -> Array:
        return self.travel.durations_s[int(self.travel.matrix_of[vehicle])]

    def _legs_s(self, vehicle: int, orders: Sequence[int]) -> Array:
        path = self.sites.path(vehicle, orders)
        return self._estimates_s(vehicle)[path[:-1], path[1:]]


# Saying why an order is in no vehicle's duty.


def why_unassigned(dispatcher: Dispatcher, duties: Duties, order: int) -> str:
    """Return the obstacle of the vehicle that comes nearest to serving the order."""
    if problem := dispatcher.work.problems.get(order):
        return problem
    vehicles = range(len(dispatcher.roads))
    return max(
        (_obstacle(dispatcher, duties, order, vehicle) for vehicle in vehicles), key=lambda found: found[0]
    )[1]


def _obstacle(
    dispatcher: Dispatcher, duties: Duties, order: int, vehicle: int
) -> tuple[tuple[int, float], str]:
    """Return how far a vehicle gets through the checks, and in words the one that it fails."""
    demands = dispatcher.work.demands
    roads = dispatcher.roads[vehicle]
    if problem := roads.stops.problems.get(order):
        return (0, 0), str(problem)
    size = demands.sizes[order]
    capacity = demands.capacities[vehicle]
    start, _, end = dispatcher.sites.path(vehicle, [order])
    for leg in ((start, order), (order, end)):
        if np.isinf(roads.durations_s[leg]):
            return (1, 0), roads.why_no_route(*leg)
    if size > capacity:
        most = f"the largest that can reach it has a capacity of {capacity:,.10g}"
        return (2, capacity), f"Its size of {size:,.10g} fits no vehicle: {most}."
    (opens_s, closes_s), (begins_s, ends_s) = demands.windows_s[order], demands.shifts_s[vehicle]
    window = span_in_words(opens_s, closes_s)
    if closes_s < begins_s or opens_s > ends_s:
        return (3, 0), f"Its window, {window}, is outside the shift of every vehicle that could take it."
    legs_s = dispatcher.travel.durations_s[dispatcher.travel.matrix_of[vehicle]][[start, order], [order, end]]
    if np.isinf(legs_s).any():
        return (4, 0), "The way to it or from it is closed at that time."
    alone = schedule(demands, vehicle, [order], legs_s)
    if alone.late_s[0] > 0:
        soonest = f"the soonest would be there at about {on_the_clock(alone.arrive_s[0])}"
        return (5, -alone.late_s[0]), f"No vehicle can reach it within its window, {window}: {soonest}."
    if alone.late_s[1] > 0:
        return (6, 0), "No vehicle can serve it and still finish within its shift."
    carried = demands.sizes[list(duties[vehicle].orders)].sum() if vehicle in duties else 0
    if carried + size > capacity:
        room = f"none has capacity left for {size:,.10g}"
        return (7, 0), f"Every vehicle that could take it is too full: {room}."
    within = f"its window, {window}" if window else "the shifts"
    return (8, 0), f"No time was found for it among the other orders, within {within}."
