"""The vehicle routing problem over plain matrices, solved by PyVRP's iterated local search."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import require

TICKS_PER_S = 10  # PyVRP takes integers
HORIZON_S = 14 * 86_400  # past the last start of a shift. No shift is longer, and a missing leg is.
DEAREST_LEG = 100_000
PRIZE = 10 * DEAREST_LEG  # for serving an order, so that none is left out to save driving
MOST_LOAD = 10**9
PATIENCE = 100  # for each order, how many steps in a row may bring nothing
HISTORY = (
    50  # how many steps back lies the plan that a new one must beat; a short search needs a short memory
)


class Demands(NamedTuple):
    """What each order asks and each vehicle offers. A limit that is not given is infinite."""

    sizes: Array
    windows_s: Array  # a row of earliest and latest start of service for each order
    service_s: Array
    capacities: Array
    shifts_s: Array


class Travel(NamedTuple):
    """Matrices over places, of which the orders come first. A leg that cannot be made is not finite."""

    costs: Sequence[Array]
    durations_s: Sequence[Array]
    matrix_of: Array  # for each vehicle, which of those are its own
    ends: Array  # for each vehicle, a row of the places at which it starts and ends


def search(
    demands: Demands, travel: Travel, start: Sequence[Sequence[int]], should_stop: Callable[[], bool]
) -> list[list[int]]:
    """Return each vehicle's orders in turn. `start` is an earlier answer to improve on, or empty."""
    pyvrp = require("pyvrp", "tour")
    problem, fleets = _problem(pyvrp, demands, travel)
    random = pyvrp.RandomNumberGenerator(seed=0)
    improve = pyvrp.search.LocalSearch(problem, random, pyvrp.search.compute_neighbours(problem))
    for operator in pyvrp.search.OPERATORS:
        if operator.supports(problem):
            improve.add_operator(operator(problem))
    # At first the least breach of a limit costs more than an order brings, so that the first plan holds.
    limits = pyvrp.PenaltyParams(max_penalty=4 * PRIZE)
    penalties = pyvrp.PenaltyManager(limits.midpoint_penalties(problem), limits)
    routes = [
        pyvrp.Route(problem, list(start[vehicle]), kind)
        for kind, fleet in enumerate(fleets)
        for vehicle in fleet
        if start and start[vehicle]
    ]
    first = improve(pyvrp.Solution(problem, routes), penalties.max_cost_evaluator(), exhaustive=True)
    is_stuck = pyvrp.stop.NoImprovement(PATIENCE * len(demands.sizes))
    params = pyvrp.IteratedLocalSearchParams(history_length=HISTORY)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pyvrp.exceptions.PenaltyBoundWarning)
        found = pyvrp.IteratedLocalSearch(problem, penalties, improve, first, params).run(
            lambda cost: should_stop() or is_stuck(cost), collect_stats=False
        )
    rounds: list[list[int]] = [[] for _ in demands.capacities]
    for route in found.best.routes():
        rounds[fleets[route.vehicle_type()].pop(0)] = [visit.idx for visit in route if visit.is_client()]
    return rounds


def _problem(pyvrp: Any, demands: Demands, travel: Travel) -> tuple[Any, list[list[int]]]:
    """Return PyVRP's data, and the vehicles of each of its types."""
    zero_s = demands.shifts_s[:, 0].min()
    count = len(demands.sizes)
    horizon = (demands.shifts_s[:, 0].max() - zero_s + HORIZON_S) * TICKS_PER_S

    def ticks(seconds: Array) -> Array:
        whole: Array = np.ceil(np.fmin(seconds * TICKS_PER_S, horizon + 1)).astype(np.int64)
        return whole

    def spans(spans_s: Array) -> list[list[int]]:
        exact = ((spans_s - zero_s) * TICKS_PER_S).clip(0, horizon)
        listed: list[list[int]] = np.floor(exact).astype(np.int64).tolist()
        return listed

    sizes, capacities = _loads(demands)
    clients = [
        pyvrp.Client(place, [size], [0], service, early, late, prize=PRIZE, required=False)
        for place, (size, service, (early, late)) in enumerate(
            zip(sizes, ticks(demands.service_s).tolist(), spans(demands.windows_s), strict=True)
        )
    ]
    fleets: dict[tuple[int, ...], list[int]] = {}
    for vehicle, shift in enumerate(spans(demands.shifts_s)):
        depots = (travel.ends[vehicle] - count).tolist()
        fleets.setdefault((capacities[vehicle], *depots, *shift, int(travel.matrix_of[vehicle])), []).append(
            vehicle
        )
    kinds = [
        pyvrp.VehicleType(len(fleet), [capacity], start, end, tw_early=early, tw_late=late, profile=matrix)
        for (capacity, start, end, early, late, matrix), fleet in fleets.items()
    ]
    scale = DEAREST_LEG / (max(costs.max(initial=0, where=np.isfinite(costs)) for costs in travel.costs) or 1)
    costs = [np.fmin(each * scale, 2 * PRIZE).round().astype(np.int64) for each in travel.costs]
    durations = list(map(ticks, travel.durations_s))
    for matrix in (*costs, *durations):
        np.fill_diagonal(matrix, 0)
    locations = [pyvrp.Location(0, 0) for _ in costs[0]]  # the search reads only the matrices
    bases = [pyvrp.Depot(place) for place in range(count, len(locations))]
    return pyvrp.ProblemData(locations, clients, bases, kinds, costs, durations), list(fleets.values())


def _loads(demands: Demands) -> tuple[list[int], list[int]]:
    """Return sizes and capacities as whole numbers, in the coarsest decimal unit that loses nothing."""
    total = demands.sizes.sum()
    scale = 1.0
    while total * scale > MOST_LOAD:
        scale /= 10
    while total * scale * 10 <= MOST_LOAD and ((demands.sizes * scale).round(6) % 1).any():
        scale *= 10
    sizes = np.ceil((demands.sizes * scale).round(6))
    capacities = np.floor(np.minimum(demands.capacities * scale, sizes.sum()).round(6))
    return sizes.astype(np.int64).tolist(), capacities.astype(np.int64).tolist()
