"""The vehicle routing problem over plain matrices, solved by PyVRP's iterated local search."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import require
from router.features.fleet.problem import Demands

# PyVRP takes only integers, so times are counted in ticks and costs are scaled.
TICKS_PER_S = 10
MAX_LEG_COST = 100_000
MAX_TOTAL_LOAD = 10**9
# Serving an order earns this. It outweighs any detour, so no order is left out to save driving.
PRIZE = 10 * MAX_LEG_COST
# "No limit" is this long after the last shift begins. An impossible leg takes longer, and so fits no shift.
HORIZON_S = 14 * 86_400
# The search ends once it has gone this many steps, times the number of orders, without an improvement.
PATIENCE_PER_ORDER = 100
# A new plan is accepted if it beats the one of this many steps ago. A short search needs a short history.
HISTORY_LENGTH = 50


class Matrices(NamedTuple):
    """Matrices over the sites, of which the orders come first. An impossible leg is not finite."""

    costs: Sequence[Array]
    durations_s: Sequence[Array]
    matrix_of: Array  # for each vehicle, which of the matrices it uses
    ends: Array  # for each vehicle, the sites at which it starts and ends


def search(
    demands: Demands, matrices: Matrices, start: Sequence[Sequence[int]], should_stop: Callable[[], bool]
) -> list[list[int]]:
    """Return each vehicle's sequence of orders. `start` is an earlier answer to improve on, or empty."""
    pyvrp = require("pyvrp", "tour")
    problem, vehicles_by_type = _problem_data(pyvrp, demands, matrices)
    random = pyvrp.RandomNumberGenerator(seed=0)
    improve = pyvrp.search.LocalSearch(problem, random, pyvrp.search.compute_neighbours(problem))
    for operator in pyvrp.search.OPERATORS:
        if operator.supports(problem):
            improve.add_operator(operator(problem))
    # The first plan is made with penalties that outweigh an order's prize, so that it breaks no limit.
    limits = pyvrp.PenaltyParams(max_penalty=4 * PRIZE)
    penalties = pyvrp.PenaltyManager(limits.midpoint_penalties(problem), limits)
    routes = [
        pyvrp.Route(problem, list(start[vehicle]), vehicle_type)
        for vehicle_type, vehicles in enumerate(vehicles_by_type)
        for vehicle in vehicles
        if start and start[vehicle]
    ]
    first = improve(pyvrp.Solution(problem, routes), penalties.max_cost_evaluator(), exhaustive=True)
    is_stuck = pyvrp.stop.NoImprovement(PATIENCE_PER_ORDER * len(demands.sizes))
    params = pyvrp.IteratedLocalSearchParams(history_length=HISTORY_LENGTH)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pyvrp.exceptions.PenaltyBoundWarning)
        found = pyvrp.IteratedLocalSearch(problem, penalties, improve, first, params).run(
            lambda cost: should_stop() or is_stuck(cost), collect_stats=False
        )
    sequences: list[list[int]] = [[] for _ in demands.capacities]
    for route in found.best.routes():
        vehicle = vehicles_by_type[route.vehicle_type()].pop(0)
        sequences[vehicle] = [visit.idx for visit in route if visit.is_client()]
    return sequences


def _problem_data(pyvrp: Any, demands: Demands, matrices: Matrices) -> tuple[Any, list[list[int]]]:
    """Return PyVRP's data, and the vehicles of each of its types."""
    zero_s = demands.shifts_s[:, 0].min()
    order_count = len(demands.sizes)
    horizon = (demands.shifts_s[:, 0].max() - zero_s + HORIZON_S) * TICKS_PER_S

    def ticks(seconds: Array) -> Array:
        whole: Array = np.ceil(np.fmin(seconds * TICKS_PER_S, horizon + 1)).astype(np.int64)
        return whole

    def window_ticks(windows_s: Array) -> list[list[int]]:
        exact = ((windows_s - zero_s) * TICKS_PER_S).clip(0, horizon)
        listed: list[list[int]] = np.floor(exact).astype(np.int64).tolist()
        return listed

    sizes, capacities = _whole_loads(demands)
    service_ticks = ticks(demands.service_s).tolist()
    clients = [
        pyvrp.Client(order, [sizes[order]], [0], service_ticks[order], *window, prize=PRIZE, required=False)
        for order, window in enumerate(window_ticks(demands.windows_s))
    ]
    # Vehicles that are alike in every way are one type, which spares the search from trying each of them.
    vehicles_by_type: dict[tuple[int, ...], list[int]] = {}
    for vehicle, shift in enumerate(window_ticks(demands.shifts_s)):
        depots = (matrices.ends[vehicle] - order_count).tolist()
        traits = (capacities[vehicle], *depots, *shift, int(matrices.matrix_of[vehicle]))
        vehicles_by_type.setdefault(traits, []).append(vehicle)
    types = [
        pyvrp.VehicleType(len(vehicles), [capacity], start, end, tw_early=early, tw_late=late, profile=matrix)
        for (capacity, start, end, early, late, matrix), vehicles in vehicles_by_type.items()
    ]
    largest_cost = max(costs.max(initial=0, where=np.isfinite(costs)) for costs in matrices.costs)
    scale = MAX_LEG_COST / (largest_cost or 1)
    costs = [np.fmin(each * scale, 2 * PRIZE).round().astype(np.int64) for each in matrices.costs]
    durations = list(map(ticks, matrices.durations_s))
    for matrix in (*costs, *durations):
        np.fill_diagonal(matrix, 0)
    locations = [pyvrp.Location(0, 0) for _ in costs[0]]  # the search reads only the matrices
    depot_data = [pyvrp.Depot(site) for site in range(order_count, len(locations))]
    data = pyvrp.ProblemData(locations, clients, depot_data, types, costs, durations)
    return data, list(vehicles_by_type.values())


def _whole_loads(demands: Demands) -> tuple[list[int], list[int]]:
    """Return sizes and capacities as whole numbers, in the coarsest decimal unit that loses nothing."""
    total = demands.sizes.sum()
    scale = 1.0
    while total * scale > MAX_TOTAL_LOAD:
        scale /= 10
    while total * scale * 10 <= MAX_TOTAL_LOAD and ((demands.sizes * scale).round(6) % 1).any():
        scale *= 10
    sizes = np.ceil((demands.sizes * scale).round(6))
    capacities = np.floor(np.minimum(demands.capacities * scale, sizes.sum()).round(6))
    return sizes.astype(np.int64).tolist(), capacities.astype(np.int64).tolist()
