"""The travelling salesman problem, generalised: each stop has several *nodes*, and a loop visits one of them.

Few stops are solved exactly by dynamic programming. The cheapest path that visits a set of stops and ends at
a node of one is the cheapest such path through the rest of the set, plus one leg. (Held and Karp, "A Dynamic
Programming Approach to Sequencing Problems", 1962.)

More stops go to iterated local search. It makes small moves until none shortens the loop, then *kicks* the
loop out of that local optimum, and begins again from the stops that the kick touched. (Martin, Otto and
Felten, "Large-Step Markov Chains for the Traveling Salesman Problem", 1991.) A move that reverses a stretch
visits each stop in it by the *opposite* node. A leg may cost more one way than the other, so such a move pays
for each leg in the stretch.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets
from router.core.progress import Progress
from router.jit.kernels import helper, inlined, kernel

MAX_EXACT_STOPS = 16  # each further stop doubles the time and the memory
DEAREST_LEG = 10**12  # Costs are made integers; this leaves room for the penalty of a missing leg.
NO_PATH = 1 << 62  # dearer than any loop, yet safe to add a leg to

KICKS_PER_STOP = 20  # a count rather than a time, so that a slower machine finds the same order
KICKS_PER_CALL = 1000
KICK_SPAN = 100  # A kick stays within this many consecutive stops.
NEIGHBOURS = 12  # A move is tried only if it joins a node to one of this many nearest.


def best_loop(costs: Array, stops: Array, opposites: Array) -> list[int]:
    """Return the stops after stop 0, in the order of the cheapest loop that visits one node of each.

    Args:
        costs: From each node to each. A cost of inf is used only if no loop is found that avoids it.
        stops: The stop of each node, rising. Stop 0 has node 0 alone, and every other has a node or more.
        opposites: For each node, the one of its stop that is likely to serve if the loop runs the other way.
    """
    count = int(stops[-1]) + 1
    exists = np.isfinite(costs)
    # One missing leg outweighs any loop without one.
    scaled = costs * (DEAREST_LEG / (costs.max(where=exists, initial=0) or 1))
    whole = np.where(exists, scaled.round(), DEAREST_LEG * (count + 1)).astype(np.int64)
    first_node = offsets(np.bincount(stops))
    if count <= MAX_EXACT_STOPS:
        nodes = _exact_loop(whole, stops, first_node)
    else:
        nodes = _good_loop(whole, stops, first_node, opposites, _first_order(exists, first_node))
    order: list[int] = stops[nodes].tolist()
    return order


def _exact_loop(costs: Array, stops: Array, first_node: Array) -> Array:
    """Return the nodes of the cheapest loop after node 0."""
    best = np.full((1 << int(stops[-1]), len(costs)), NO_PATH)
    _held_karp(np.ascontiguousarray(costs.T), first_node, best)

    # Read the loop from its end: each node is the one from which the rest of the loop is cheapest.
    backwards = []
    remaining = len(best) - 1
    node = 0
    while remaining:
        node = int((best[remaining] + costs[:, node]).argmin())
        backwards.append(node)
        remaining -= 1 << (int(stops[node]) - 1)
    return np.array(backwards[::-1])


@kernel
def _held_karp(costs_into: Array, first_node: Array, best: Array) -> None:
    """Set best[subset, node] to the least cost of a path from node 0 through the subset to that node.

    A subset is a number in which each stop after stop 0 has one bit.
    """
    best[0, 0] = 0
    for subset in range(1, len(best)):
        for stop in range(1, len(first_node) - 1):
            bit = 1 << (stop - 1)
            if subset & bit:
                for node in range(first_node[stop], first_node[stop + 1]):
                    least = NO_PATH
                    for before in range(len(costs_into)):
                        least = min(least, best[subset - bit, before] + costs_into[node, before])
                    best[subset, node] = least


class _Search(NamedTuple):
    """The state of the local search. A *place* is an index into `order`."""

    costs: Array
    stops: Array  # of each node
    first_node: Array  # where each stop's nodes begin
    opposites: Array
    nearest: Array  # for each node, those of other stops that are cheapest to go to, cheapest first
    order: Array  # the loop's nodes twice over, so that a stretch which begins in the first half never wraps
    places: Array  # each stop's place in the first half of `order`
    reversal_costs: Array  # for each place, how much more the legs up to it would cost if driven backward
    is_pending: Array  # for each stop, whether a move from it may pay, since one of its legs has changed
    onward_costs: Array  # for each node, the least cost of the rest of the loop; see `_choose_nodes`
    successors: Array  # for each node, the next on that way
    draft: Array  # where the next order is put together
    kept: Array  # the order to go back to after a kick that did not pay
    best: Array


def _first_order(exists: Array, first_node: Array) -> Array:
    """Return the order of the stops from which the search sets out, chosen to avoid missing legs.

    A stop with no way back to another reaches fewer stops, and so comes after it.
    """
    reaches = np.logical_or.reduceat(np.logical_or.reduceat(exists, first_node[:-1]), first_node[:-1], axis=1)
    np.fill_diagonal(reaches, True)
    return np.append(0, 1 + np.argsort(-reaches[1:, 1:].sum(axis=1), kind="stable"))


def _good_loop(costs: Array, stops: Array, first_node: Array, opposites: Array, given: Array) -> Array:
    """Return the nodes of a good loop after node 0. It is no dearer than the `given` order of stops."""
    count = len(given)
    by_cost = np.argsort(np.where(stops == stops[:, None], NO_PATH, costs), axis=1, kind="stable")
    search = _Search(
        costs=costs,
        stops=stops,
        first_node=first_node,
        opposites=opposites,
        nearest=by_cost[:, : min(NEIGHBOURS, count - 1)].copy(),
        order=np.empty(2 * count, np.int64),
        places=np.empty(count, np.int64),
        reversal_costs=np.zeros(2 * count, np.int64),
        is_pending=np.ones(count, np.bool_),
        onward_costs=np.empty(len(costs), np.int64),
        successors=np.empty(len(costs), np.int64),
        draft=np.empty(count, np.int64),
        kept=first_node[given],
        best=first_node[given],
    )
    kicks = _random_kicks(count)
    with Progress("Ordering stops", len(kicks)) as progress:
        for done in range(0, len(kicks), KICKS_PER_CALL):
            _iterate(search, kicks[done : done + KICKS_PER_CALL])
            progress.advance(KICKS_PER_CALL)
    return np.roll(search.best, -search.best.argmin())[1:]


def _random_kicks(count: int) -> Array:
    """Return a row for each kick: four rising places, at which three stretches begin and the last ends."""
    random = np.random.default_rng(0)
    longest = min(KICK_SPAN, count - 1) // 3
    steps = random.integers(1, longest, (KICKS_PER_STOP * count, 4), endpoint=True)
    steps[:, 0] = random.integers(1, count, len(steps), endpoint=True)
    return steps.cumsum(axis=1)


@kernel
def _iterate(search: _Search, kicks: Array) -> None:
    """Kick the kept order and improve it again, once for each kick, and record the best order seen."""
    count = len(search.kept)
    # The order that the search sets out from has arbitrary nodes, so choose them before its cost counts.
    _copy(search.best, search.draft)
    _adopt_draft(search)
    best_cost = _choose_nodes(search)
    _copy(search.draft, search.best)
    for kick in kicks:
        _double_bridge(search, kick)
        _descend(search)
        cost = _choose_nodes(search)
        if cost < best_cost:
            best_cost = cost
            _copy(search.draft, search.best)
        # Going on from a loop that is worse by up to a mean leg lets the search leave a deep local optimum.
        if cost <= best_cost + best_cost // count:
            _copy(search.draft, search.kept)


@helper
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@helper
def _double_bridge(search: _Search, cuts: Array) -> None:
    """Take the kept order with three stretches in the opposite sequence, which no single move undoes."""
    count = len(search.kept)
    _copy(search.kept, search.order)
    _copy(search.kept, search.order[count:])
    size = 0
    for stretch in range(2, -1, -1):
        size = _append(search, size, cuts[stretch], cuts[stretch + 1], False)
    _append(search, size, cuts[3], cuts[0] + count, False)
    _adopt_draft(search)


@helper
def _choose_nodes(search: _Search) -> int:
    """Draft the loop that visits the stops in the same order by their best nodes, and return its cost.

    This is a shortest path from node 0 round to node 0, found backward, one stop at a time.
    """
    count = len(search.places)
    first_node = search.first_node
    onward_costs = search.onward_costs
    start = search.places[0]
    onward_costs[0] = 0
    next_stop = 0
    for place in range(start + count - 1, start - 1, -1):
        stop = search.stops[search.order[place]]
        for node in range(first_node[stop], first_node[stop + 1]):
            least = NO_PATH
            for successor in range(first_node[next_stop], first_node[next_stop + 1]):
                cost = search.costs[node, successor] + onward_costs[successor]
                if cost < least:
                    least = cost
                    search.successors[node] = successor
            onward_costs[node] = least
        next_stop = stop

    node = 0
    for step in range(count):
        search.draft[step] = node
        node = search.successors[node]
    loop_cost: int = onward_costs[0]
    return loop_cost


@helper
def _descend(search: _Search) -> None:
    """Make moves until no pending stop has one that pays."""
    has_moved = True
    while has_moved:
        has_moved = False
        for stop in range(len(search.places)):
            if search.is_pending[stop]:
                search.is_pending[stop] = False
                has_moved |= _move_after(search, stop)


@inlined
def _move_after(search: _Search, stop: int) -> bool:
    """Make the first move that pays and gives this stop a nearer successor. Tell whether there was one."""
    costs = search.costs
    order = search.order
    start = search.places[stop] + 1
    node = order[start - 1]
    for near in search.nearest[node]:
        saving = costs[node, order[start]] - costs[node, near]
        if saving <= 0:
            break
        end = _place_from(search, near, start)
        # 2-opt: the stretch up to and including the stop of `near` is reversed where it lies.
        if near == search.opposites[order[end]] and _try_move(search, start, end + 1, end + 1, True):
            return True
        if near != order[end]:
            continue
        # Or-opt: the stretch before `near` is taken out, and put beside a stop that is near its last one.
        last = order[end - 1]
        saving += costs[last, near]
        for other in search.nearest[last]:
            if costs[last, other] >= saving:
                break
            place = _place_from(search, other, start)
            there = order[place]
            if place > end and other == there and _try_move(search, start, end, place, False):
                return True
            may_follow = place >= end and there != node and other == search.opposites[there]
            if may_follow and _try_move(search, start, end, place + 1, True):
                return True
    return False


@inlined
def _place_from(search: _Search, node: int, start: int) -> int:
    """Return the first place at or after `start` that the node's stop has."""
    place: int = search.places[search.stops[node]]
    return place if place >= start else place + len(search.places)


@inlined
def _try_move(search: _Search, start: int, end: int, to: int, is_reversed: bool) -> bool:
    """Move the stretch order[start:end] to just before the place `to`, if that makes the loop cheaper."""
    costs = search.costs
    order = search.order
    first = order[start]
    last = order[end - 1]
    before = order[start - 1]
    change = -costs[before, first] - costs[last, order[end]]
    if to > end:
        change += costs[before, order[end]] - costs[order[to - 1], order[to]]
        before = order[to - 1]
    if is_reversed:
        first, last = search.opposites[last], search.opposites[first]
        change += search.reversal_costs[end - 1] - search.reversal_costs[start]
    change += costs[before, first] + costs[last, order[to]]
    if change >= 0:
        return False
    size = _append(search, 0, end, to, False)
    size = _append(search, size, start, end, is_reversed)
    _append(search, size, to, start + len(search.places), False)
    _adopt_draft(search)
    return True


@inlined
def _append(search: _Search, size: int, start: int, end: int, is_reversed: bool) -> int:
    """Add the stretch order[start:end] to the draft, and return the draft's new size."""
    order = search.order
    for step in range(end - start):
        search.draft[size + step] = (
            search.opposites[order[end - 1 - step]] if is_reversed else order[start + step]
        )
    if end > start:
        search.is_pending[search.stops[order[start]]] = True
        search.is_pending[search.stops[order[end - 1]]] = True
    return size + end - start


@inlined
def _adopt_draft(search: _Search) -> None:
    """Make the draft the current order."""
    count = len(search.draft)
    opposites = search.opposites
    reversal_cost = 0
    for place in range(count):
        node = search.draft[place]
        before = search.draft[place - 1]
        reversal_cost += search.costs[opposites[node], opposites[before]] - search.costs[before, node]
        search.order[place] = node
        search.places[search.stops[node]] = place
        search.reversal_costs[place] = reversal_cost
    for place in range(count):
        search.order[count + place] = search.order[place]
        search.reversal_costs[count + place] = search.reversal_costs[place] + reversal_cost
