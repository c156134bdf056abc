"""Making the search's answers hold on the streets.

A matrix knows neither the hour of a leg, nor that a vehicle must drive on from a stop or turn round. So every
answer is routed in full ("driven"), and its legs correct the matrix. Only a route that passed the check of
`rules.py` as it was driven enters a plan.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError
from router.core.threads import in_threads
from router.features.fleet.problem import FleetProblem
from router.features.fleet.rules import Timetable, broken_cargo_rule, broken_time_rule, timetable
from router.features.fleet.search import Matrices
from router.features.fleet.travel_times import TravelTimes, VehicleRoute
from router.search.graph import NONE

Assignment: TypeAlias = dict[int, VehicleRoute]  # by vehicle; an idle one has no route
# A sequence with one more order, after its rank: the lateness to expect, and then the further driving.
Insertion: TypeAlias = tuple[tuple[float, float], tuple[int, ...]]
# For each order that is left over, so many places are tried on the estimates, and so many on the streets.
MAX_INSERTIONS_ESTIMATED = 40
MAX_INSERTIONS_DRIVEN = 3
MIN_SHARE_OF_ESTIMATE = 0.6  # no leg is expected to take less than this share of its estimated time
MAX_DEPARTURES_DRIVEN = 4  # in search of a later one
DEPARTURE_STEP_S = 60
KEPT_MARGIN_S = 600  # leaving later brings no stop nearer than this to the close of its window
MAX_LOST_S = 60  # nor does it delay the finish by more than this


class _Draft(NamedTuple):
    """A vehicle's sequence, with its legs' driven times where they are known, and else estimates."""

    sequence: tuple[int, ...]
    legs_s: Array
    times: Timetable


class Dispatcher:
    """Drives the vehicles' sequences, and keeps the estimates that the search works on.

    Attributes:
        travel_times: Those of each vehicle's profile.
        matrices: The estimates. They are corrected in place as routes are driven.
        untried: The orders that were still waiting for `insert_left_over` when its time ran out.
    """

    def __init__(self, problem: FleetProblem, travel_times: Sequence[TravelTimes], threads: int) -> None:
        self._threads = threads
        self.untried: set[int] = set()
        self.problem = problem
        self.demands = problem.demands
        self.sites = problem.sites
        self.travel_times = travel_times
        # Vehicles with the same profile and pace share a matrix.
        kinds = [(times, times.paces[vehicle]) for vehicle, times in enumerate(travel_times)]
        distinct = list(dict.fromkeys(kinds))
        self.matrices = Matrices(
            costs=[times.costs for times, _ in distinct],
            durations_s=[times.durations_s * pace for times, pace in distinct],
            matrix_of=np.array(list(map(distinct.index, kinds))),
            ends=self.sites.ends,
        )
        self._driven: dict[tuple[int, tuple[int, ...]], VehicleRoute] = {}

    def drive_all(self, sequences: Mapping[int, Sequence[int]]) -> Assignment:
        """Drive each vehicle's sequence, late or not."""
        threads = min(self._threads, len(sequences))
        routes = in_threads(lambda each: self._drive_reachable(*each), list(sequences.items()), threads)
        return {vehicle: driven for vehicle, driven in zip(sequences, routes, strict=True) if driven}

    def calibrate(self, assignment: Assignment) -> None:
        """Shift all estimates so that they are right on average for the legs that were driven."""
        for matrix, estimates_s in enumerate(self.matrices.durations_s):
            vehicles = [vehicle for vehicle in assignment if self.matrices.matrix_of[vehicle] == matrix]
            if not vehicles:
                continue
            estimated_s = np.concatenate(
                [self.estimated_legs_s(each, assignment[each].sequence) for each in vehicles]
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
                path = self.sites.path(vehicle, driven.sequence)
                self._estimates_s(vehicle)[path[:-1], path[1:]] = driven.legs_s

    def made_feasible(self, assignment: Assignment) -> Assignment:
        """Return the routes without the orders that make them break a rule."""
        feasible = {}
        for vehicle in assignment:
            driven: VehicleRoute | None = assignment[vehicle]
            while driven and self.broken_rule(vehicle, driven):
                self.correct_estimates({vehicle: driven})
                sequence = self._without_worst(vehicle, driven.sequence, driven.legs_s)
                # Driving is slow, so it waits until the estimates promise success.
                while sequence and not self.estimated_times(vehicle, sequence).is_on_time:
                    sequence = self._without_worst(
                        vehicle, sequence, self.estimated_legs_s(vehicle, sequence)
                    )
                driven = self._drive_reachable(vehicle, sequence)
            if driven:
                feasible[vehicle] = driven
        return feasible

    def insert_where_estimates_fit(self, assignment: Assignment, should_stop: Callable[[], bool]) -> None:
        """Add the unserved orders for which the estimates show room and time, higher priorities first.

        Driving is slow, so each vehicle is driven only once it has all its new orders.
        """
        demands = self.demands
        drafts = [self._draft(vehicle, assignment.get(vehicle)) for vehicle in range(len(self.travel_times))]
        changed = {}
        for order in sorted(self.unserved(assignment), key=lambda order: -demands.priorities[order]):
            if should_stop():
                break
            allowed = {
                vehicle: drafts[vehicle] for vehicle in np.flatnonzero(demands.allowed[order]).tolist()
            }
            if found := self._best_fit(allowed, order):
                vehicle, drafts[vehicle] = found
                changed[vehicle] = drafts[vehicle].sequence
        for vehicle, driven in self.made_feasible(self.drive_all(changed)).items():
            before = assignment[vehicle].sequence if vehicle in assignment else ()
            if demands.service_rank(driven.sequence) < demands.service_rank(before):
                assignment[vehicle] = driven

    def seems_to_fit(self, assignment: Assignment, order: int, vehicles: Sequence[int]) -> bool:
        """Tell whether, by the estimates, one of these vehicles has room and time for an order."""
        drafts = {vehicle: self._draft(vehicle, assignment.get(vehicle)) for vehicle in vehicles}
        return self._best_fit(drafts, order) is not None

    def insert_left_over(self, assignment: Assignment, should_stop: Callable[[], bool]) -> None:
        """Add unserved orders wherever driving shows that they fit, even if the estimates say otherwise.

        Higher priorities come first, and take the place of lower ones where there is no other.
        """
        priorities = self.demands.priorities
        for priority in np.unique(priorities)[::-1]:
            for order in self.unserved(assignment):
                if priorities[order] != priority or order in self.problem.excluded:
                    continue
                if should_stop():
                    self.untried.add(order)
                elif not self._insert(
                    assignment, order, np.flatnonzero(self.demands.allowed[order]).tolist()
                ):
                    self._displace(assignment, order)

    def leave_later(self, vehicle: int, driven: VehicleRoute) -> VehicleRoute:
        """Return the route with the latest departure that delays neither the finish nor any tight stop."""
        finish_s = driven.times.finish_s + MAX_LOST_S
        max_late_s = np.maximum(driven.times.late_s, -KEPT_MARGIN_S)
        max_late_s[-1] = 0
        legs_s = driven.legs_s

        def times_at(depart_s: float) -> Timetable:
            return timetable(self.demands, vehicle, driven.sequence, legs_s, depart_s)

        def is_too_late(depart_s: float) -> bool:
            times = times_at(depart_s)
            return times.finish_s > finish_s - MAX_LOST_S or bool((times.late_s > max_late_s).any())

        # At another hour the legs take other times, so each departure is driven, and corrects the next guess.
        end_s = finish_s
        for _ in range(MAX_DEPARTURES_DRIVEN):
            first_s = int(driven.times.depart_s) + DEPARTURE_STEP_S
            departures_s = range(first_s, int(end_s), DEPARTURE_STEP_S)
            if not (count := bisect_left(departures_s, True, key=is_too_late)):
                break
            depart_s = departures_s[count - 1]
            try:
                later = self.travel_times[vehicle].drive(vehicle, driven.sequence, times_at(depart_s))
            except NoRouteError:
                end_s = (first_s + depart_s) / 2
                continue
            legs_s = later.legs_s
            if later.times.finish_s <= finish_s and not self.broken_rule(vehicle, later):
                driven = later
            else:
                end_s = depart_s
        return driven

    def broken_rule(self, vehicle: int, driven: VehicleRoute) -> str:
        return broken_cargo_rule(self.demands, vehicle, driven.sequence) or broken_time_rule(
            self.demands, vehicle, driven.sequence, driven.legs_s, driven.times
        )

    def unserved(self, assignment: Assignment) -> list[int]:
        served = {site for driven in assignment.values() for site in driven.sequence}
        return [order for order in range(len(self.problem.orders)) if order not in served]

    def estimated_legs_s(self, vehicle: int, sequence: Sequence[int]) -> Array:
        path = self.sites.path(vehicle, sequence)
        return self._estimates_s(vehicle)[path[:-1], path[1:]]

    def estimated_times(self, vehicle: int, sequence: Sequence[int]) -> Timetable:
        return timetable(self.demands, vehicle, sequence, self.estimated_legs_s(vehicle, sequence))

    def _drive(self, vehicle: int, sequence: Sequence[int]) -> VehicleRoute:
        key = (vehicle, tuple(sequence))
        if key not in self._driven:
            self._driven[key] = self.travel_times[vehicle].drive(*key, self.estimated_times(*key))
        return self._driven[key]

    def _drive_reachable(self, vehicle: int, sequence: Sequence[int]) -> VehicleRoute | None:
        """Drive a sequence, passing over any site with no way to or from it. Return None if none is left."""
        left = self._without(sequence, [])
        while left:
            try:
                return self._drive(vehicle, left)
            except NoRouteError as error:
                start, end = self.sites.path(vehicle, left)[error.leg : error.leg + 2]
                self._estimates_s(vehicle)[start, end] = np.inf
                left = self._without(left, [min(error.leg, len(left) - 1)])
        return None

    def _without(self, sequence: Sequence[int], positions: Sequence[int]) -> list[int]:
        """Take out these stops, the other stops of their orders, and the reloads that then load nothing."""
        orders = self.demands.order_at[list(sequence)].tolist()
        gone = {orders[position] for position in positions} - {NONE}
        kept: list[int] = []
        needs_loading = False
        for position, site in reversed(list(enumerate(sequence))):
            if position in positions or orders[position] in gone:
                continue
            if orders[position] != NONE:
                needs_loading |= self.demands.pickups[orders[position]] == NONE
                kept.append(site)
            elif needs_loading:
                needs_loading = False
                kept.append(site)
        if kept and self.demands.order_at[kept[-1]] == NONE:  # the start loads as well as a reload does
            kept.pop()
        return kept[::-1]

    def _without_worst(self, vehicle: int, sequence: Sequence[int], legs_s: Array) -> list[int]:
        """Leave out the order that does most to make the first late stop late.

        Only stops since the last wait count, since time saved before a wait only lengthens the wait. If
        none of them saves enough, the late one itself is left out.
        """
        times = timetable(self.demands, vehicle, sequence, legs_s)
        late_stops = np.flatnonzero(times.late_s[:-1] > 0)
        late = int(late_stops[0]) if len(late_stops) else len(sequence)  # else it is the vehicle's end
        path = self.sites.path(vehicle, sequence)
        direct_s = self._estimates_s(vehicle)[path[:-2], path[2:]]
        with np.errstate(invalid="ignore"):
            waits = np.flatnonzero(times.waits_s[:late] > 0)
            stays_s = times.leave_s - times.arrive_s[:-1]
            saved_s = np.nan_to_num(legs_s[:-1] + legs_s[1:] - direct_s + stays_s)
        saved_s[self.demands.order_at[list(sequence)] == NONE] = -np.inf  # a reload goes only with its orders
        first = int(waits[-1]) if len(waits) else 0
        worst = first + int(saved_s[first : late + 1].argmax())
        if late < len(sequence) and saved_s[worst] < times.late_s[late]:
            worst = late
        return self._without(sequence, [worst])

    def _draft(self, vehicle: int, driven: VehicleRoute | None) -> _Draft:
        if driven:
            return _Draft(driven.sequence, driven.legs_s, driven.times)
        idle_s = np.zeros(1)
        return _Draft((), idle_s, timetable(self.demands, vehicle, (), idle_s))

    def _best_fit(self, drafts: Mapping[int, _Draft], order: int) -> tuple[int, _Draft] | None:
        """Return the vehicle that the estimates let take an order with least detour, and its new draft."""
        places = [
            (detour_s, vehicle, sequence)
            for vehicle, draft in drafts.items()
            for (late_s, detour_s), sequence in self._places(vehicle, *draft, order)
            if late_s == 0
        ]
        for _, vehicle, sequence in sorted(places)[:MAX_INSERTIONS_ESTIMATED]:
            if draft := self._changed(vehicle, drafts[vehicle], sequence, share_of_estimate=1):
                return vehicle, draft
        return None

    def _insert(self, assignment: Assignment, order: int, vehicles: Sequence[int]) -> bool:
        """Give an order to one of these vehicles, and tell whether that could be done."""
        drafts = {vehicle: self._draft(vehicle, assignment.get(vehicle)) for vehicle in vehicles}
        places = [
            (rank, vehicle, sequence)
            for vehicle, draft in drafts.items()
            for rank, sequence in self._places(vehicle, *draft, order)
        ]
        promising = (
            (vehicle, sequence)
            for _, vehicle, sequence in sorted(places)[:MAX_INSERTIONS_ESTIMATED]
            if self._changed(vehicle, drafts[vehicle], sequence, MIN_SHARE_OF_ESTIMATE)
        )
        for vehicle, sequence in islice(promising, MAX_INSERTIONS_DRIVEN):
            with suppress(NoRouteError):
                driven = self._drive(vehicle, sequence)
                if not self.broken_rule(vehicle, driven):
                    assignment[vehicle] = driven
                    return True
        return False

    def _displace(self, assignment: Assignment, order: int) -> None:
        """Serve an order in place of some of lower priority, of which those that still fit are put back."""
        demands = self.demands
        for vehicle, driven in assignment.items():
            lower = [
                each
                for each in demands.orders_in(driven.sequence)
                if demands.priorities[each] < demands.priorities[order]
            ]
            if not (lower and demands.allowed[order, vehicle]):
                continue
            kept = self._without(driven.sequence, [driven.sequence.index(each) for each in lower])
            if not self._may_take(vehicle, kept, order):
                continue
            trial = self.made_feasible(self.drive_all({vehicle: kept}))
            kept_count = len(demands.orders_in(trial[vehicle].sequence)) if trial else 0
            if kept_count == len(demands.orders_in(kept)) and self._insert(trial, order, [vehicle]):
                for each in sorted(lower, key=lambda each: -demands.priorities[each]):
                    self._insert(trial, each, [vehicle])
                assignment[vehicle] = trial[vehicle]
                return

    def _may_take(self, vehicle: int, sequence: Sequence[int], order: int) -> bool:
        """Tell from the estimates alone whether a sequence may have a place for an order."""
        legs_s = self.estimated_legs_s(vehicle, sequence)
        times = timetable(self.demands, vehicle, sequence, legs_s)
        return next(self._places(vehicle, tuple(sequence), legs_s, times, order), None) is not None

    def _changed(
        self, vehicle: int, before: _Draft, sequence: tuple[int, ...], share_of_estimate: float
    ) -> _Draft | None:
        """Return a new sequence's draft, if it keeps all rules when its new legs take this share of time."""
        if broken_cargo_rule(self.demands, vehicle, sequence):
            return None
        legs_s = share_of_estimate * self.estimated_legs_s(vehicle, sequence)
        known_s = dict(zip(pairwise(self.sites.path(vehicle, before.sequence)), before.legs_s, strict=True))
        for leg, ends in enumerate(pairwise(self.sites.path(vehicle, sequence))):
            legs_s[leg] = known_s.get(ends, legs_s[leg])
        times = timetable(self.demands, vehicle, sequence, legs_s)
        return _Draft(sequence, legs_s, times) if times.is_on_time else None

    def _places(
        self, vehicle: int, sequence: tuple[int, ...], legs_s: Array, times: Timetable, order: int
    ) -> Iterator[Insertion]:
        """Yield the sequences with an order put in, but for those that plainly lack the room or the time."""
        demands = self.demands
        sites = demands.sites_of(order)
        room = demands.capacities[vehicle].round(6) - demands.sizes[order].round(6) + 1e-6
        if (room < 0).any() or demands.stop_count(sequence) + len(sites) > demands.max_stops[vehicle]:
            return
        is_full = (demands.loads(sequence) > room).any(axis=1)  # for each leg
        is_reload = demands.order_at[list(sequence)] == NONE
        deliveries = self._detours(vehicle, sequence, legs_s, times, order)
        if len(sites) == 2:
            for first, (late_s, detour_s) in self._detours(
                vehicle, sequence, legs_s, times, sites[0]
            ).items():
                for last, (also_late_s, also_s) in deliveries.items():
                    if first <= last and not is_full[first : last + 1].any():
                        placed = (*sequence[:first], sites[0], *sequence[first:last], order, *sequence[last:])
                        yield (late_s + also_late_s, detour_s + also_s), placed
            return
        loading_legs = np.append(0, np.flatnonzero(is_reload) + 1)
        reload = int(demands.reload_sites[vehicle])
        for leg, (late_s, detour_s) in deliveries.items():
            loading_leg = loading_legs[loading_legs <= leg][-1]
            if not is_full[loading_leg : leg + 1].any():
                yield (late_s, detour_s), (*sequence[:leg], order, *sequence[leg:])
            elif is_reload.sum() < demands.max_reloads[vehicle]:
                via_depot_s = detour_s + 2 * self._estimates_s(vehicle)[reload, order]
                yield (late_s, via_depot_s), (*sequence[:leg], reload, order, *sequence[leg:])
                yield (late_s, via_depot_s), (*sequence[:leg], order, reload, *sequence[leg:])

    def _detours(
        self, vehicle: int, sequence: Sequence[int], legs_s: Array, times: Timetable, site: int
    ) -> dict[int, tuple[float, float]]:
        """For each leg that may have time for a site, return the lateness to expect and the detour."""
        path = self.sites.path(vehicle, sequence)
        to_site_s = self._estimates_s(vehicle)[path[:-1], site]
        onward_s = self._estimates_s(vehicle)[site, path[1:]]
        opens_s = self.demands.spans_s[site][0][0]
        closes_s = self.demands.spans_s[site][-1][1]
        lateness_s = []
        with np.errstate(invalid="ignore"):
            # How much later a leg may end: the least that any later stop has to spare, with the waits up to
            # that stop, which absorb a delay.
            idle_s = times.waits_s + times.set_off_s[1:] - times.leave_s
            waited_s = np.append(0, np.cumsum(idle_s))
            slack_s = np.minimum.accumulate((waited_s - times.late_s)[::-1])[::-1] - waited_s
            free_s = np.append(self.demands.shifts_s[vehicle, 0], times.leave_s)
            for share in (MIN_SHARE_OF_ESTIMATE, 1):
                arrive_s = free_s + share * to_site_s
                next_stop_s = np.maximum(arrive_s, opens_s) + self.demands.service_s[site] + share * onward_s
                lateness_s.append(np.maximum(arrive_s - closes_s, next_stop_s - times.arrive_s - slack_s))
            detours_s = to_site_s + onward_s - legs_s
        at_best_s, expected_s = lateness_s
        return {
            leg: (max(expected_s[leg], 0), detours_s[leg]) for leg in np.flatnonzero(at_best_s <= 0).tolist()
        }

    def _estimates_s(self, vehicle: int) -> Array:
        return self.matrices.durations_s[int(self.matrices.matrix_of[vehicle])]
