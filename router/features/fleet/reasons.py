"""Saying which rule keeps an order out of a plan."""

from enum import IntEnum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from router.features.fleet.dispatch import Assignment, Dispatcher
from router.features.fleet.problem import FleetProblem, clock_text, window_text
from router.features.fleet.rules import timetable_with


class _Check(IntEnum):
    """What a vehicle must pass to serve an order. One that fails a later check came nearer to serving it."""

    PLACED = auto()
    CONNECTED = auto()
    SIZE = auto()
    SHIFT = auto()
    OPEN_STREETS = auto()
    WINDOW = auto()
    FINISH = auto()
    BREAK = auto()
    STOPS_LEFT = auto()
    ROOM_LEFT = auto()
    TIME_LEFT = auto()


class _Obstacle(NamedTuple):
    failed: _Check
    reason: str
    nearness: float = 0  # of vehicles that fail the same check, the one with most came nearest to passing


def why_unassigned(dispatcher: Dispatcher, assignment: Assignment, order: int) -> str:
    """Return the obstacle of the vehicle that comes nearest to serving the order."""
    problem = dispatcher.problem
    if reason := problem.excluded.get(order):
        return reason
    vehicles = np.flatnonzero(problem.demands.allowed[order]).tolist()
    obstacles = [
        _obstacle_alone(dispatcher, order, vehicle) or _obstacle_among(problem, assignment, order, vehicle)
        for vehicle in vehicles
    ]
    # A lack of time is assumed when nothing else is in the way, which holds only if the order was tried.
    hurried = [
        vehicle for vehicle, each in zip(vehicles, obstacles, strict=True) if each.failed == _Check.TIME_LEFT
    ]
    if order in dispatcher.untried and dispatcher.seems_to_fit(assignment, order, hurried):
        return "It seems to fit, but the search ran out of time before it was placed. Allow more seconds."
    nearest = max(obstacles, key=lambda obstacle: (obstacle.failed, obstacle.nearness))
    if nearest.failed < _Check.STOPS_LEFT:
        reasons = [nearest.reason]
    else:
        # Several vehicles could serve it alone, and each may lack something else.
        reasons = sorted({each.reason for each in obstacles if each.failed >= _Check.STOPS_LEFT})
        reasons = [f"Every vehicle that could take it {', or '.join(reasons)}."]
    given = problem.orders[order]
    if nearest.failed > _Check.PLACED and given.vehicle:
        reasons.append(f"It is fixed to the vehicle {given.vehicle}.")
    elif nearest.failed > _Check.PLACED and given.skills:
        reasons.append(f"It needs the skills: {', '.join(given.skills)}.")
    return " ".join(reasons)


def _obstacle_alone(dispatcher: Dispatcher, order: int, vehicle: int) -> _Obstacle | None:
    """Return what would stop a vehicle that had only this order, worded as if no other did better."""
    problem = dispatcher.problem
    demands = problem.demands
    travel_times = dispatcher.travel_times[vehicle]
    sites = demands.sites_of(order)
    for site in sites:
        if error := travel_times.stops.problems.get(site):
            return _Obstacle(_Check.PLACED, str(error) if site == order else f"Its pickup: {error}")
    for leg in pairwise(problem.sites.path(vehicle, sites)):
        if np.isinf(travel_times.durations_s[leg]):
            return _Obstacle(_Check.CONNECTED, travel_times.why_no_route(*leg))

    for load, size, capacity in zip(
        problem.loads, demands.sizes[order], demands.capacities[vehicle], strict=True
    ):
        if round(size, 6) > round(capacity, 6):
            largest = f"the largest that could take it has a capacity of {load.text(capacity)}"
            return _Obstacle(
                _Check.SIZE,
                f"Its {load.name} of {load.text(size)} fits no vehicle: {largest}.",
                capacity / size,
            )

    begins_s, ends_s = demands.shifts_s[vehicle]
    for site in sites:
        if not any(begins_s <= closes_s and opens_s <= ends_s for opens_s, closes_s in demands.spans_s[site]):
            reason = f"Its {_window(problem, site)} is outside the shift of every vehicle that could take it."
            return _Obstacle(_Check.SHIFT, reason)
    legs_s = dispatcher.estimated_legs_s(vehicle, sites)
    if np.isinf(legs_s).any():
        return _Obstacle(_Check.OPEN_STREETS, "The way to it or from it is closed at that time.")
    unbroken = timetable_with(demands, vehicle, sites, legs_s, begins_s, None)
    for site, late_s, arrive_s in zip(sites, unbroken.late_s, unbroken.arrive_s, strict=False):
        if late_s > 0:
            soonest = f"the soonest would be there at about {clock_text(arrive_s)}"
            reason = f"No vehicle can reach it within its {_window(problem, site).rstrip(',')}: {soonest}."
            return _Obstacle(_Check.WINDOW, reason, -late_s)
    if not unbroken.is_on_time:
        return _Obstacle(_Check.FINISH, "No vehicle can serve it and still finish within its shift.")
    if demands.break_s[vehicle] and not dispatcher.estimated_times(vehicle, sites).is_on_time:
        return _Obstacle(_Check.BREAK, "No vehicle can serve it on time and also take its break.")
    return None


def _obstacle_among(problem: FleetProblem, assignment: Assignment, order: int, vehicle: int) -> _Obstacle:
    """Return what a vehicle's other orders have used up, worded to follow "Every vehicle"."""
    demands = problem.demands
    sequence = assignment[vehicle].sequence if vehicle in assignment else ()
    stop_count = demands.stop_count(sequence)
    if stop_count + len(demands.sites_of(order)) > demands.max_stops[vehicle]:
        return _Obstacle(_Check.STOPS_LEFT, "has reached its max_stops")

    if len(sequence) - stop_count == demands.max_reloads[vehicle]:
        on_board = demands.loads(sequence)
        if len(demands.sites_of(order)) == 1:  # it must fit where the vehicle loads
            on_board = on_board[[True, *(demands.kind_of(site) == "reload" for site in sequence)]]
        is_over = (on_board + demands.sizes[order]).round(6) > demands.capacities[vehicle].round(6)
        if is_over.any(axis=1).all():
            column = int(is_over.sum(axis=0).argmax())
            load = problem.loads[column]
            size = load.text(demands.sizes[order, column])
            reloads = " and no reloads" if demands.max_reloads[vehicle] else ""
            return _Obstacle(
                _Check.ROOM_LEFT, f"is too full, with no capacity{reloads} left for its {load.name} of {size}"
            )
    within = f"the order's {_window(problem, order)}" if window_text(demands.spans_s[order]) else "its shift,"
    return _Obstacle(_Check.TIME_LEFT, f"has no time for it within {within} among its other orders")


def _window(problem: FleetProblem, site: int) -> str:
    name = "window" if problem.demands.kind_of(site) == "delivery" else "pickup window"
    return f"{name}, {window_text(problem.demands.spans_s[site])},"
