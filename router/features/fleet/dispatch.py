"""Making the search's answers hold on the streets, and saying why an order is left out.

A matrix knows neither the hour of a leg, nor that a vehicle must drive on from a stop or turn round. So every
answer is routed in full ("driven"), and its legs correct the matrix. Only a route that was on time when it
was driven enters a plan.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum, auto
from itertools import islice
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError
from router.features.fleet.problem import FleetProblem, clock_text, stop_times, window_text
from router.features.fleet.search import Matrices
from router.features.fleet.travel_times import Sites, TravelTimes, VehicleRoute

Assignment: TypeAlias = dict[int, VehicleRoute]  # by vehicle; an idle one has no route
MAX_INSERTIONS_TRIED = 3  # for each order that is left over
MIN_SHARE_OF_ESTIMATE = 0.6  # no leg is expected to take less than this share of its estimated time


class Dispatcher:
    """Drives the vehicles' orders, and keeps the estimates that the search works on.

    Attributes:
        travel_times: Those of each vehicle's profile.
        matrices: The estimates. They are corrected in place as routes are driven.
    """

    def __init__(self, problem: FleetProblem, sites: Sites, travel_times: Sequence[TravelTimes]) -> None:
        self.problem = problem
        self.sites = sites
        self.travel_times = travel_times
        # Vehicles with the same profile and pace share a matrix.
        kinds = [(times, times.paces[vehicle]) for vehicle, times in enumerate(travel_times)]
        distinct = list(dict.fromkeys(kinds))
        self.matrices = Matrices(
            costs=[times.costs for times, _ in distinct],
            durations_s=[times.durations_s * pace for times, pace in distinct],
            matrix_of=np.array(list(map(distinct.index, kinds))),
            ends=sites.ends,
        )
        self._driven: dict[tuple[int, tuple[int, ...]], VehicleRoute] = {}

    def drive_all(self, sequences: Sequence[Sequence[int]]) -> Assignment:
        """Drive each vehicle's sequence of orders, late or not."""
        assignment = {}
        for vehicle, orders in enumerate(sequences):
            if driven := self._drive_reachable(vehicle, orders):
                assignment[vehicle] = driven
        return assignment

    def calibrate(self, assignment: Assignment) -> None:
        """Shift all estimates so that they are right on average for the legs that were driven."""
        for matrix, estimates_s in enumerate(self.matrices.durations_s):
            vehicles = [vehicle for vehicle in assignment if self.matrices.matrix_of[vehicle] == matrix]
            if not vehicles:
                continue
            estimated_s = np.concatenate(
                [self.estimated_legs_s(each, assignment[each].orders) for each in vehicles]
            )
            driven_s = np.concatenate([assignment[each].legs_s for each in vehicles])
            is_move = (estimated_s > 0) & np.isfinite(estimated_s)
            if not is_move.any():
                continue
            excess_s = (driven_s[is_move] - estimated_s[is_move]).mean()
            if excess_s > 0:  # mostly from turning round at stops, which adds the same to a leg of any length
                estimates_s[estimates_s > 0] += excess_s
            else:
                estimates_s *= max(
                    driven_s[is_move].sum() / estimated_s[is_move].sum(), MIN_SHARE_OF_ESTIMATE
                )

    def correct_estimates(self, assignment: Assignment) -> None:
        """Put the driven times of late routes into the matrices, so that the search sees what is wrong."""
        for vehicle, driven in assignment.items():
            if not driven.times.is_on_time:
                path = self.sites.path(vehicle, driven.orders)
                self._estimates_s(vehicle)[path[:-1], path[1:]] = driven.legs_s

    def made_feasible(self, assignment: Assignment) -> Assignment:
        """Return the routes without the orders that make them late or overloaded."""
        feasible = {}
        for vehicle in assignment:
            driven: VehicleRoute | None = assignment[vehicle]
            while driven and not self._is_feasible(vehicle, driven):
                self.correct_estimates({vehicle: driven})
                orders = self._without_worst(vehicle, driven.orders, driven.legs_s)
                # Driving is slow, so it waits until the estimates promise success.
                while orders and not self._seems_on_time(vehicle, orders):
                    orders = self._without_worst(vehicle, orders, self.estimated_legs_s(vehicle, orders))
                driven = self._drive_reachable(vehicle, orders)
            if driven:
                feasible[vehicle] = driven
        return feasible

    def insert_left_over(self, assignment: Assignment, should_stop: Callable[[], bool]) -> None:
        """Add unserved orders wherever driving shows that they fit, even if the estimates say otherwise."""
        for order in self.unserved(assignment):
            if should_stop():
                return
            for vehicle, orders in islice(self._insertions(assignment, order), MAX_INSERTIONS_TRIED):
                with suppress(NoRouteError):
                    driven = self._drive(vehicle, orders)
                    if self._is_feasible(vehicle, driven):
                        assignment[vehicle] = driven
                        break

    def unserved(self, assignment: Assignment) -> list[int]:
        served = {order for driven in assignment.values() for order in driven.orders}
        return [order for order in range(len(self.problem.orders)) if order not in served]

    def estimated_legs_s(self, vehicle: int, orders: Sequence[int]) -> Array:
        path = self.sites.path(vehicle, orders)
        return self._estimates_s(vehicle)[path[:-1], path[1:]]

    def _drive(self, vehicle: int, orders: Sequence[int]) -> VehicleRoute:
        key = (vehicle, tuple(orders))
        if key not in self._driven:
            self._driven[key] = self.travel_times[vehicle].drive(*key)
        return self._driven[key]

    def _drive_reachable(self, vehicle: int, orders: Sequence[int]) -> VehicleRoute | None:
        """Drive the orders, passing over any with no way to or from it. Return None if none is left."""
        left = list(orders)
        while left:
            try:
                return self._drive(vehicle, left)
            except NoRouteError as error:
                start, end = self.sites.path(vehicle, left)[error.leg : error.leg + 2]
                self._estimates_s(vehicle)[start, end] = np.inf
                del left[min(error.leg, len(left) - 1)]
        return None

    def _insertions(self, assignment: Assignment, order: int) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Yield a vehicle and its new sequence for each place where an order may fit, the likeliest first."""
        demands = self.problem.demands
        opens_s, closes_s = demands.windows_s[order]
        found = []
        for vehicle in range(len(self.travel_times)):
            driven = assignment.get(vehicle)
            orders = driven.orders if driven else ()
            if not self._can_carry(vehicle, (*orders, order)):
                continue
            # Each of these arrays has an entry for each leg that the order could be put into.
            path = self.sites.path(vehicle, orders)
            to_order_s = self._estimates_s(vehicle)[path[:-1], order]
            onward_s = self._estimates_s(vehicle)[order, path[1:]]
            if not np.isfinite(to_order_s + onward_s).any():
                continue
            times = driven.times if driven else stop_times(demands, vehicle, (), np.zeros(1))
            leave_s = np.append(demands.shifts_s[vehicle, 0], times.leave_s)
            # How much later a leg may end: the least that any later stop has to spare, with the waits up to
            # that stop, which absorb a delay.
            waited_s = np.append(0, np.cumsum(times.waits_s))
            slack_s = np.minimum.accumulate((waited_s - times.late_s)[::-1])[::-1] - waited_s

            lateness_s = []
            for share in (MIN_SHARE_OF_ESTIMATE, 1):
                arrive_s = leave_s + share * to_order_s
                next_stop_s = np.maximum(arrive_s, opens_s) + demands.service_s[order] + share * onward_s
                with np.errstate(invalid="ignore"):
                    lateness_s.append(np.maximum(arrive_s - closes_s, next_stop_s - times.arrive_s - slack_s))
            at_best_s, expected_s = lateness_s
            detours_s = to_order_s + onward_s - (driven.legs_s if driven else 0)
            for leg in np.flatnonzero(at_best_s <= 0).tolist():
                found.append((max(expected_s[leg], 0), detours_s[leg], vehicle, leg, orders))
        for _, _, vehicle, leg, orders in sorted(found):
            yield vehicle, (*orders[:leg], order, *orders[leg:])

    def _without_worst(self, vehicle: int, orders: Sequence[int], legs_s: Array) -> list[int]:
        """Leave out the order that does most to make the first late stop late.

        Only orders since the last wait count, since time saved before a wait only lengthens the wait. If
        none of them saves enough, the late order itself is left out.
        """
        times = stop_times(self.problem.demands, vehicle, orders, legs_s)
        late_orders = np.flatnonzero(times.late_s[:-1] > 0)
        late = int(late_orders[0]) if len(late_orders) else len(orders)  # else it is the vehicle's end
        waits = np.flatnonzero(times.waits_s[:late] > 0)
        first = int(waits[-1]) if len(waits) else 0
        path = self.sites.path(vehicle, orders)
        direct_s = self._estimates_s(vehicle)[path[:-2], path[2:]]
        with np.errstate(invalid="ignore"):
            stays_s = times.leave_s - times.arrive_s[:-1]
            saved_s = np.nan_to_num(legs_s[:-1] + legs_s[1:] - direct_s + stays_s)
        worst = first + int(saved_s[first : late + 1].argmax())
        if late < len(orders) and saved_s[worst] < times.late_s[late]:
            worst = late
        return [*orders[:worst], *orders[worst + 1 :]]

    def _is_feasible(self, vehicle: int, driven: VehicleRoute) -> bool:
        return driven.times.is_on_time and self._can_carry(vehicle, driven.orders)

    def _seems_on_time(self, vehicle: int, orders: Sequence[int]) -> bool:
        legs_s = self.estimated_legs_s(vehicle, orders)
        return stop_times(self.problem.demands, vehicle, orders, legs_s).is_on_time

    def _can_carry(self, vehicle: int, orders: Sequence[int]) -> bool:
        demands = self.problem.demands
        return bool(round(demands.sizes[list(orders)].sum(), 6) <= round(demands.capacities[vehicle], 6))

    def _estimates_s(self, vehicle: int) -> Array:
        return self.matrices.durations_s[int(self.matrices.matrix_of[vehicle])]


# Why an order is not served


class _Check(IntEnum):
    """What a vehicle must pass to serve an order. One that fails a later check came nearer to serving it."""

    PLACED = auto()
    CONNECTED = auto()
    SIZE = auto()
    SHIFT = auto()
    OPEN_STREETS = auto()
    WINDOW = auto()
    FINISH = auto()
    ROOM_LEFT = auto()
    TIME_LEFT = auto()


class _Obstacle(NamedTuple):
    failed: _Check
    reason: str
    nearness: float = 0  # of vehicles that fail the same check, the one with most came nearest to passing


def why_unassigned(dispatcher: Dispatcher, assignment: Assignment, order: int) -> str:
    """Return the obstacle of the vehicle that comes nearest to serving the order."""
    if reason := dispatcher.problem.unreadable.get(order):
        return reason
    vehicles = range(len(dispatcher.problem.vehicles))
    obstacles = (_obstacle(dispatcher, assignment, order, vehicle) for vehicle in vehicles)
    return max(obstacles, key=lambda obstacle: (obstacle.failed, obstacle.nearness)).reason


def _obstacle(dispatcher: Dispatcher, assignment: Assignment, order: int, vehicle: int) -> _Obstacle:
    """Return the first check that a vehicle fails, worded for the case that no other vehicle does better."""
    demands = dispatcher.problem.demands
    travel_times = dispatcher.travel_times[vehicle]
    if error := travel_times.stops.problems.get(order):
        return _Obstacle(_Check.PLACED, str(error))
    start, _, end = dispatcher.sites.path(vehicle, [order])
    for leg in ((start, order), (order, end)):
        if np.isinf(travel_times.durations_s[leg]):
            return _Obstacle(_Check.CONNECTED, travel_times.why_no_route(*leg))

    size = demands.sizes[order]
    capacity = demands.capacities[vehicle]
    if size > capacity:
        largest = f"the largest that can reach it has a capacity of {capacity:,.10g}"
        return _Obstacle(_Check.SIZE, f"Its size of {size:,.10g} fits no vehicle: {largest}.", capacity)

    opens_s, closes_s = demands.windows_s[order]
    begins_s, ends_s = demands.shifts_s[vehicle]
    window = window_text(opens_s, closes_s)
    if closes_s < begins_s or opens_s > ends_s:
        reason = f"Its window, {window}, is outside the shift of every vehicle that could take it."
        return _Obstacle(_Check.SHIFT, reason)
    legs_s = dispatcher.estimated_legs_s(vehicle, [order])
    if np.isinf(legs_s).any():
        return _Obstacle(_Check.OPEN_STREETS, "The way to it or from it is closed at that time.")
    alone = stop_times(demands, vehicle, [order], legs_s)
    if alone.late_s[0] > 0:
        soonest = f"the soonest would be there at about {clock_text(alone.arrive_s[0])}"
        reason = f"No vehicle can reach it within its window, {window}: {soonest}."
        return _Obstacle(_Check.WINDOW, reason, -alone.late_s[0])
    if alone.late_s[1] > 0:
        return _Obstacle(_Check.FINISH, "No vehicle can serve it and still finish within its shift.")

    carried = demands.sizes[list(assignment[vehicle].orders)].sum() if vehicle in assignment else 0
    if carried + size > capacity:
        reason = f"Every vehicle that could take it is too full: none has capacity left for {size:,.10g}."
        return _Obstacle(_Check.ROOM_LEFT, reason)
    within = f"its window, {window}" if window else "the shifts"
    return _Obstacle(_Check.TIME_LEFT, f"No time was found for it among the other orders, within {within}.")
