"""The travelling salesman problem: the cheapest order of some stops, given the cost from each to each.

Few stops are solved exactly by dynamic programming. The cheapest path that visits a set of stops and ends at
one of them is the cheapest such path through the rest of the set, plus one leg. (Held and Karp, "A Dynamic
Programming Approach to Sequencing Problems", 1962.)

More stops go to iterated local search. It makes small moves until none shortens the loop, then *kicks* the
loop out of that local optimum, and begins again from the stops that the kick touched. (Martin, Otto and
Felten, "Large-Step Markov Chains for the Traveling Salesman Problem", 1991.) A leg may cost more one way than
the other, so a move that reverses a stretch pays for each leg in it.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.progress import Progress
from router.jit.kernels import helper, inlined, kernel

MAX_EXACT_STOPS = 16  # each further stop doubles the time and the memory
DEAREST_LEG = 10**8  # Costs are made integers; this leaves room for the penalty of a missing leg.
NO_PATH = 1 << 60  # dearer than any loop, yet safe to add a leg to

KICKS_PER_STOP = 30  # a count rather than a time, so that a slower machine finds the same order
KICKS_PER_CALL = 1000
KICK_SPAN = 100  # A kick stays within this many consecutive stops.
NEIGHBOURS = 8  # A move is tried only if it joins a stop to one of this many nearest.


def best_order(
    costs: Array, round_trip: bool = True, first: int | None = 0, last: int | None = None
) -> list[int]:
    """Return every index once, from `first` to `last`. An end that is None is free.

    A round trip also pays for the way back. A cost of inf is used only if no order avoids it, so the caller
    should check the legs.
    """
    count = len(costs)
    if count < 2:
        return list(range(count))
    if first is not None and first == last:
        raise ValueError("The first and last stops must differ; a round trip returns by itself.")
    if round_trip and first is None:  # a loop costs the same wherever it is cut
        if last is None:
            return best_order(costs, True, 0)
        return [*best_order(costs, True, last)[1:], last]

    # Every variant becomes a loop through an extra stop 0. Leaving it costs what leaving `first` does, and
    # entering it costs what entering the end does. Where an end is free, those costs are 0.
    middle = [index for index in range(count) if index not in (first, last)]
    end = first if round_trip and last is None else last
    loop = np.zeros((len(middle) + 1, len(middle) + 1))
    loop[1:, 1:] = costs[np.ix_(middle, middle)]
    if first is not None:
        loop[0, 1:] = costs[first, middle]
    if end is not None:
        loop[1:, 0] = costs[middle, end]
    np.fill_diagonal(loop, 0)
    solve = _exact_order if count <= MAX_EXACT_STOPS else _good_order
    visits = [middle[visit] for visit in solve(loop)] if middle else []
    return [index for index in (first, *visits, last) if index is not None]


def _with_penalties(loop: Array) -> Array:
    """Return integer costs in which one missing leg outweighs any loop without one."""
    exists = np.isfinite(loop)
    scaled = loop * (DEAREST_LEG / (loop[exists].max() or 1))
    return np.where(exists, scaled.round(), DEAREST_LEG * (len(loop) + 1)).astype(np.int64)


def _exact_order(loop: Array) -> list[int]:
    """Return the best order of the stops after stop 0, counted from 0."""
    costs = _with_penalties(loop)
    count = len(costs) - 1
    best = np.full((1 << count, count), NO_PATH)
    _held_karp(costs, best)

    # Read the order from its end: each stop is the one from which the rest of the loop is cheapest.
    backwards = []
    remaining = len(best) - 1
    cost_to_next = costs[1:, 0]
    while remaining:
        stop = int((best[remaining] + cost_to_next).argmin())
        backwards.append(stop)
        remaining -= 1 << stop
        cost_to_next = costs[1:, stop + 1]
    return backwards[::-1]


@kernel
def _held_karp(costs: Array, best: Array) -> None:
    """Set best[subset, stop] to the least cost of a path from stop 0 through the subset to that stop.

    A subset is a number in which each stop after stop 0 has one bit.
    """
    count = len(costs) - 1
    for subset in range(1, len(best)):
        for stop in range(count):
            if subset & (1 << stop):
                rest = subset - (1 << stop)
                least = NO_PATH if rest else costs[0, stop + 1]
                for before in range(count):
                    least = min(least, best[rest, before] + costs[before + 1, stop + 1])
                best[subset, stop] = least


class _Search(NamedTuple):
    """The state of the local search. A *place* is an index into `order`."""

    costs: Array
    nearest: Array  # for each stop, those that are cheapest to go to, cheapest first
    order: Array  # the loop twice over, so that a stretch which begins in the first half never wraps
    places: Array  # each stop's place in the first half of `order`
    reversal_costs: Array  # for each place, how much more the legs up to it would cost if driven backward
    is_pending: Array  # for each stop, whether a move from it may pay, since one of its legs has changed
    draft: Array  # where the next order is put together
    kept: Array  # the order to go back to after a kick that did not pay
    best: Array


def _good_order(loop: Array) -> list[int]:
    """Return a good order of the stops after stop 0, counted from 0."""
    costs = _with_penalties(loop)
    count = len(costs)
    # A stop with no way back to another reaches fewer stops, so this first order is legal if any is.
    start = np.append(0, 1 + np.argsort(-np.isfinite(loop[1:, 1:]).sum(axis=1), kind="stable"))
    by_cost = np.argsort(costs + np.diag(np.full(count, NO_PATH)), axis=1, kind="stable")
    search = _Search(
        costs=costs,
        nearest=by_cost[:, : min(NEIGHBOURS, count - 1)].copy(),
        order=np.empty(2 * count, np.int64),
        places=np.empty(count, np.int64),
        reversal_costs=np.zeros(2 * count, np.int64),
        is_pending=np.ones(count, np.bool_),
        draft=np.empty(count, np.int64),
        kept=start,
        best=start.copy(),
    )
    kicks = _random_kicks(count)
    with Progress("Ordering stops", len(kicks)) as progress:
        for first in range(0, len(kicks), KICKS_PER_CALL):
            _iterate(search, kicks[first : first + KICKS_PER_CALL])
            progress.advance(KICKS_PER_CALL)
    order: list[int] = (np.roll(search.best, -search.best.argmin())[1:] - 1).tolist()
    return order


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
    best_cost = _loop_cost(search.costs, search.best)
    for kick in kicks:
        _double_bridge(search, kick)
        _descend(search)
        order = search.order[:count]
        cost = _loop_cost(search.costs, order)
        if cost < best_cost:
            best_cost = cost
            _copy(order, search.best)
        # Going on from a loop that is worse by up to a mean leg lets the search leave a deep local optimum.
        if cost <= best_cost + best_cost // count:
            _copy(order, search.kept)


@helper
def _loop_cost(costs: Array, order: Array) -> int:
    total = 0
    for place in range(len(order)):
        total += costs[order[place - 1], order[place]]
    return total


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
def _descend(search: _Search) -> None:
    """Make moves until no pending stop has one that pays."""
    has_moved = True
    while has_moved:
        has_moved = False
        for stop in range(len(search.places)):
            if search.is_pending[stop]:
                search.is_pending[stop] = False
                has_moved |= _move_after(search, stop)


@helper
def _move_after(search: _Search, stop: int) -> bool:
    """Make the first move that pays and gives this stop a nearer successor. Tell whether there was one."""
    costs = search.costs
    order = search.order
    start = search.places[stop] + 1
    for near in search.nearest[stop]:
        saving = costs[stop, order[start]] - costs[stop, near]
        if saving <= 0:
            break
        end = _place_from(search, near, start)
        # 2-opt: the stretch up to and including `near` is reversed where it lies.
        if _try_move(search, start, end + 1, end + 1, True):
            return True
        # Or-opt: the stretch before `near` is taken out, and put beside a stop that is near its last one.
        last = order[end - 1]
        saving += costs[last, near]
        for other in search.nearest[last]:
            if costs[last, other] >= saving:
                break
            place = _place_from(search, other, start)
            if place > end and _try_move(search, start, end, place, False):
                return True
            if place >= end and other != stop and _try_move(search, start, end, place + 1, True):
                return True
    return False


@inlined
def _place_from(search: _Search, stop: int, start: int) -> int:
    """Return the stop's first place at or after `start`."""
    place: int = search.places[stop]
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
        first, last = last, first
        change += search.reversal_costs[end - 1] - search.reversal_costs[start]
    change += costs[before, first] + costs[last, order[to]]
    if change >= 0:
        return False
    size = _append(search, 0, end, to, False)
    size = _append(search, size, start, end, is_reversed)
    _append(search, size, to, start + len(search.places), False)
    _adopt_draft(search)
    return True


@helper
def _append(search: _Search, size: int, start: int, end: int, is_reversed: bool) -> int:
    """Add the stretch order[start:end] to the draft, and return the draft's new size."""
    for step in range(end - start):
        search.draft[size + step] = search.order[end - 1 - step if is_reversed else start + step]
    if end > start:
        search.is_pending[search.order[start]] = True
        search.is_pending[search.order[end - 1]] = True
    return size + end - start


@helper
def _adopt_draft(search: _Search) -> None:
    """Make the draft the current order."""
    count = len(search.draft)
    reversal_cost = 0
    for place in range(count):
        stop = search.draft[place]
        before = search.draft[place - 1]
        reversal_cost += search.costs[stop, before] - search.costs[before, stop]
        search.order[place] = stop
        search.places[stop] = place
        search.reversal_costs[place] = reversal_cost
    for place in range(count):
        search.order[count + place] = search.order[place]
        search.reversal_costs[count + place] = search.reversal_costs[place] + reversal_cost
