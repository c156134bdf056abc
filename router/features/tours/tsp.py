"""The travelling salesman problem: the cheapest order of some stops, given the cost from each to each.

Few stops are solved exactly by dynamic programming. The cheapest path that visits a set of stops and ends at
one of them is the cheapest such path through the rest of the set, plus one leg. (Held and Karp, "A Dynamic
Programming Approach to Sequencing Problems", 1962.) More stops go to PyVRP's local search.
"""

from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import require
from router.core.progress import Progress

MAX_EXACT_STOPS = 16  # each further stop doubles the time and the memory
ITERATIONS = 5000  # a count rather than a time, so that a slower machine finds the same order
DEAREST_LEG = 10**8  # PyVRP takes integers; this leaves room for the penalty of a missing leg
NO_PATH = 1 << 60  # dearer than any loop, yet safe to add a leg to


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
    solve = _held_karp if count <= MAX_EXACT_STOPS else _local_search
    visits = [middle[visit] for visit in solve(loop)] if middle else []
    return [index for index in (first, *visits, last) if index is not None]


def require_solver(count: int) -> None:
    """Fail before any slow work if this many stops need an extra that is missing."""
    if count > MAX_EXACT_STOPS:
        require("pyvrp", "tour")


def _with_penalties(loop: Array) -> Array:
    """Return integer costs in which one missing leg outweighs any loop without one."""
    exists = np.isfinite(loop)
    scaled = loop * (DEAREST_LEG / (loop[exists].max() or 1))
    return np.where(exists, scaled.round(), DEAREST_LEG * (len(loop) + 1)).astype(np.int64)


def _held_karp(loop: Array) -> list[int]:
    """Return the exact best order of the stops after stop 0, counted from 0."""
    costs = _with_penalties(loop)
    between = costs[1:, 1:]
    count = len(between)
    # A set of stops is a number in which each has one bit.
    bits = 1 << np.arange(count)
    subsets = np.arange(1 << count)
    sizes = np.bitwise_count(subsets)
    # best[subset, stop] is the least cost of a path from stop 0 through the subset that ends at the stop.
    best = np.full((len(subsets), count), NO_PATH)
    best[bits, np.arange(count)] = costs[0, 1:]
    for size in range(2, count + 1):
        layer = subsets[sizes == size]
        for stop, bit in enumerate(bits):
            with_stop = layer[layer & bit > 0]
            best[with_stop, stop] = (best[with_stop - bit] + between[:, stop]).min(axis=1)

    # Read the order from its end: each stop is the one from which the rest of the loop is cheapest.
    backwards = []
    remaining = subsets[-1]
    cost_to_next = costs[1:, 0]
    while remaining:
        stop = int((best[remaining] + cost_to_next).argmin())
        backwards.append(stop)
        remaining -= bits[stop]
        cost_to_next = between[:, stop]
    return backwards[::-1]


def _local_search(loop: Array) -> list[int]:
    """Return a good order of the stops after stop 0, counted from 0."""
    pyvrp = require("pyvrp", "tour")
    costs = _with_penalties(loop)
    problem = pyvrp.ProblemData(
        locations=[pyvrp.Location(0, 0) for _ in costs],  # the search reads only the matrix
        clients=[pyvrp.Client(location) for location in range(1, len(costs))],
        depots=[pyvrp.Depot(0)],
        vehicle_types=[pyvrp.VehicleType()],
        distance_matrices=[costs],
        duration_matrices=[np.zeros_like(costs)],
    )
    start = None
    if not np.isfinite(loop).all():
        # A stop with no way back to another reaches fewer stops, so this order is legal if any is.
        by_reach = np.argsort(-np.isfinite(loop[1:, 1:]).sum(axis=1), kind="stable")
        start = pyvrp.Solution(problem, [by_reach.tolist()])
    steps = iter(range(ITERATIONS))
    with Progress("Ordering stops", ITERATIONS) as progress:

        def is_done(_cost: Any) -> bool:
            progress.advance()
            return next(steps, None) is None

        found = pyvrp.solve(problem, is_done, seed=0, collect_stats=False, initial_solution=start)
    return [visit.idx for visit in found.best.routes()[0] if visit.is_client()]
