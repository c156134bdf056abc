"""The order of a tour's stops: the one for which `route` finds the cheapest trip.

What a leg costs depends on the direction in which the vehicle reached the stop before, so a table between
the stops is not enough. The table is one between their approaches (see engine/via_stops.py), and tsp.py
picks one approach of each stop along with the order.
"""

import numpy as np

from router.core.arrays import Array
from router.engine.engine import Engine
from router.engine.snapping import EITHER
from router.engine.via_stops import Approaches, approaches_of, at_same_point, turns_freely
from router.features.tours.tsp import best_loop
from router.search.graph import NONE


def best_order(
    engine: Engine,
    stops: Array,
    round_trip: bool,
    first: int | None,
    last: int | None,
    leaves_either_way: bool,
    threads: int,
) -> list[int]:
    """Return the position of every STOP once, from `first` to `last`. An end that is None is free.

    A leg with no route is used only if no order avoids it, so the caller should check the legs.
    """
    if round_trip and first is None:  # a loop is as good wherever it is cut
        if last is None:
            return best_order(engine, stops, True, 0, None, leaves_either_way, threads)
        return [*best_order(engine, stops, True, last, None, leaves_either_way, threads)[1:], last]

    beginning = [] if first is None else [first]
    ending = [] if last is None else [last]
    middle = [position for position in range(len(stops)) if position not in (first, last)]
    if len(middle) > 1:
        listed = stops.take([*beginning, *middle, *ending, *(beginning if round_trip else [])])
        if leaves_either_way and beginning:
            listed["direction"][0] = EITHER
        middle = [middle[each] for each in _best_middle(engine, listed, len(beginning), len(middle), threads)]
    return [*beginning, *middle, *ending]


def _best_middle(engine: Engine, stops: Array, start: int, count: int, threads: int) -> list[int]:
    """Return the best order of stops[start : start + count], counted from 0. The others stay in place."""
    approaches, owners, is_standing = _approaches(engine, stops, start, count)
    steps = _steps(engine, approaches, is_standing, threads)
    nodes = np.flatnonzero((owners >= start) & (owners < start + count) & approaches.may_arrive)

    # Every kind of tour becomes a loop through an extra node 0. Leaving it costs what leaving the first stop
    # does, and entering it costs the way through the fixed last stops. Where an end is free, that costs 0.
    to_end = np.zeros(len(owners))
    for stop in range(len(stops) - 1, start + count - 1, -1):
        to_end = (steps[:, owners == stop] + to_end[owners == stop]).min(axis=1)
    loop = np.zeros((len(nodes) + 1, len(nodes) + 1))
    loop[1:, 1:] = steps[np.ix_(nodes, nodes)]
    loop[0, 1:] = steps[0, nodes] if start else 0
    loop[1:, 0] = to_end[nodes]

    # A stretch that is driven backward passes each stop as a U-turn there would, or else as before.
    node_of = np.zeros(len(owners) + 1, np.int64)  # 0 for what is no node; the last entry is that of NONE
    node_of[nodes] = np.arange(1, len(loop))
    turned = node_of[approaches.turned[nodes]]
    opposites = np.append(0, np.where(turned, turned, node_of[nodes]))
    return [stop - 1 for stop in best_loop(loop, np.append(0, owners[nodes] - start + 1), opposites)]


def _approaches(engine: Engine, stops: Array, start: int, count: int) -> tuple[Approaches, Array, Array]:
    """Return the STOPs' approaches, the position of each one's stop, and whether it is *standing*.

    A vehicle that has not moved yet may leave a junction by any exit, with no turn. So each stop of the
    middle that lies on a junction is listed once more, unsplit: that is its standing approach.
    """
    positions = np.arange(len(stops))
    is_middle = (positions >= start) & (positions < start + count)
    has_direction = not turns_freely(engine.network, "paid")
    is_split = has_direction & (positions >= start) & (is_middle | (positions < len(stops) - 1))
    positions = positions.repeat(1 + (is_split & is_middle & (stops["junction"] != NONE)))
    is_standing = np.append(False, positions[1:] == positions[:-1])
    approaches = approaches_of(
        engine.network, stops.take(positions), is_split[positions] & ~is_standing, "paid"
    )
    return approaches, positions[approaches.owners], is_standing[approaches.owners]


def _steps(engine: Engine, approaches: Approaches, is_standing: Array, threads: int) -> Array:
    """Return the least cost from arriving by each approach to arriving by each, with any U-turn that pays."""
    stops = approaches.stops
    steps = engine.costs(stops, stops, threads)
    turning = np.flatnonzero(approaches.turned != NONE)
    after_turning = steps[approaches.turned[turning]] + approaches.turn_costs[turning, None]
    steps[turning] = np.minimum(steps[turning], after_turning)
    steps[:, ~approaches.may_arrive] = np.inf
    has_not_moved = (stops["copy"] == 0)[:, None] & at_same_point(stops[:, None], stops[is_standing])
    steps[:, is_standing] = np.where(has_not_moved, steps[:, is_standing], np.inf)
    return steps
