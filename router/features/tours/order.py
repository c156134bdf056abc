"""The order of a tour's stops: the one for which `route` finds the cheapest trip.

What a leg costs depends on the direction in which the vehicle reached the stop before, so a table between
the stops is not enough. The table is one between their approaches (see engine/via_stops.py), and tsp.py
picks one approach of each stop along with the order.

tsp.py knows only loops. So its node 0 stands for both ends of the tour: leaving it costs what leaving the
first stop does, and entering it costs the way through any fixed stops at the end.
"""

import numpy as np

from router.core.arrays import Array
from router.engine.engine import Engine
from router.engine.via_stops import Approaches, approaches_of, at_same_point, turns_freely
from router.features.tours.tsp import best_loop
from router.search.graph import NONE


def good_start(engine: Engine, stops: Array, round_trip: bool, last: int | None, threads: int) -> int:
    """Return the position of the STOP at which to start, where any may be first. Turning is not counted."""
    if round_trip and last is None:
        return 0
    others = [position for position in range(len(stops)) if position != last]
    costs = engine.costs(stops, threads)
    loop = np.pad(costs[np.ix_(others, others)], (1, 0))
    if last is not None:
        loop[1:, 0] = costs[others, last]
        loop[0, 1:] = costs[last, others] if round_trip else 0
    each = np.arange(len(loop))
    return others[best_loop(loop, each, each)[0] - 1]


def best_order(engine: Engine, start: Array, visits: Array, ending: Array, threads: int) -> list[int]:
    """Return the positions of some STOPs, in the best order to visit them between a start and an ending.

    A leg with no route is used only if no better order is found, so the caller should check the legs.

    Args:
        start: An array of one STOP.
        ending: The STOPs that follow the visits, if any.
    """
    count = len(visits)
    if count < 2:
        return list(range(count))
    approaches, owners, steps = _table(engine, np.concatenate((start, visits, ending)), count, threads)
    nodes = np.flatnonzero((owners <= count) & approaches.may_arrive)
    if len(np.unique(owners[nodes])) <= count:  # some stop cannot be reached at all, in any order
        return list(range(count))

    # The cheapest way from each approach through the ending, found from its last stop backward.
    to_end = np.zeros(len(owners))
    for stop in range(count + len(ending), count, -1):
        to_end = (steps[:, owners == stop] + to_end[owners == stop]).min(axis=1, initial=np.inf)
    loop = steps[np.ix_(nodes, nodes)]
    loop[:, 0] = to_end[nodes]

    # A stretch that is driven backward passes each stop in the other direction, where that is allowed.
    turned = approaches.turned[nodes]
    opposites = nodes.searchsorted(np.where(np.isin(turned, nodes), turned, nodes))
    return [stop - 1 for stop in best_loop(loop, owners[nodes], opposites)]


def _table(engine: Engine, stops: Array, count: int, threads: int) -> tuple[Approaches, Array, Array]:
    """Return the approaches of a start, `count` visits and an ending, their stops' positions, and the steps.

    A *step* is the least cost from arriving by one approach to arriving by another.

    As in `join`, neither the start nor the ending's last stop is split, nor is a stop that comes before the
    vehicle first moves. A visit at the start's own point may come before that or after. So it is listed
    twice: split, and then whole, for a vehicle that is still *standing*.
    """
    positions = np.arange(len(stops))
    is_visit = (positions > 0) & (positions <= count)
    is_on_the_way = is_visit | ((positions > count) & (positions < len(stops) - 1))
    is_split = is_on_the_way & (not turns_freely(engine.network, "paid"))
    is_twice = is_split & is_visit & at_same_point(stops, stops[0])
    listed = positions.repeat(1 + is_twice)
    is_second = np.append(False, listed[1:] == listed[:-1])
    approaches = approaches_of(engine.network, stops.take(listed), is_split[listed] & ~is_second, "paid")
    owners = listed[approaches.owners]

    steps = engine.costs(approaches.stops, threads)
    turning = np.flatnonzero(approaches.turned != NONE)
    after_turning = steps[approaches.turned[turning]] + approaches.turn_costs[turning, None]
    steps[turning] = np.minimum(steps[turning], after_turning)
    steps[:, ~approaches.may_arrive] = np.inf

    # A vehicle that is still standing must take such a visit whole, and one that has moved must not.
    is_standing = is_second[approaches.owners] | (owners == 0)
    doubled = np.flatnonzero(is_twice[owners])
    steps[:, doubled] = np.where(is_standing[:, None] == is_standing[doubled], steps[:, doubled], np.inf)
    return approaches, owners, steps
