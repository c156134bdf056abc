"""Saying why an order is in no vehicle's duty."""

import numpy as np

from router.fleet.day import on_the_clock, span_in_words
from router.fleet.dispatch import Dispatcher, Duties
from router.fleet.duty import schedule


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
    demands, roads = dispatcher.work.demands, dispatcher.roads[vehicle]
    if problem := roads.stops.problems.get(order):
        return (0, 0), str(problem)
    size, capacity = demands.sizes[order], demands.capacities[vehicle]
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
