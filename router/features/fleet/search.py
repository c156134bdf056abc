"""The vehicle routing problem over plain matrices, solved by PyVRP's iterated local search.

PyVRP has several loads, shipments, prizes and reloads. The other rules are put in its terms:

- Who may serve an order is a further kind of load, for which the other vehicles have no capacity.
- An order with several spans is a group of clients, of which at most one is served.
- A break is cut out of the clock, so that all later times come earlier by its length. Vehicles with different
  breaks then see different windows, and an order has a client in its group for each.
- `max_stops` is a limit on distance, to which each stop adds more than any route's driving does.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import require
from router.features.fleet.rules import Demands, Span
from router.search.graph import NONE

# PyVRP takes only integers, so times are counted in ticks, and loads are scaled.
TICKS_PER_S = 10
# Each tick from leaving to finishing costs 1, be it spent driving or waiting. Driving costs this more.
DRIVING_COST = 10
# These two keep a penalty, which is a prize times an excess, within 64 bits.
MAX_TOTAL_LOAD = 10**8
MAX_PRIZE = 2 * 10**9
# "No limit" is this long after the last shift begins. An impossible leg takes longer, and so fits no shift.
HORIZON_S = 14 * 86_400
USUAL_LEG_S = 300
# The search ends once it has gone this many steps, times the number of orders, without an improvement.
PATIENCE_PER_ORDER = 100
# A new plan is accepted if it beats the one of this many steps ago. A short search needs a short history.
HISTORY_LENGTH = 50
# Each step moves up to so many stops, and tries each beside so many others. Both are about half of PyVRP's
# own, since in a search of seconds many small steps get further than a few thorough ones.
MAX_PERTURBATIONS = 12
NEIGHBOUR_COUNT = 25
# Counting the hours on duty halves the speed of the search, so only this last share of its time does.
WAITING_SHARE = 0.25


class Matrices(NamedTuple):
    """Matrices over the sites. An impossible leg is not finite."""

    costs: Sequence[Array]
    durations_s: Sequence[Array]
    matrix_of: Array  # for each vehicle, which of the matrices it uses
    ends: Array  # for each vehicle, the sites at which it starts and ends


class _Cut(NamedTuple):
    """The part of the day that is cut out of a vehicle's clock for its break."""

    start_s: float = 0
    length_s: float = 0

    def shifted(self, span_s: Span) -> Span:
        opens_s, closes_s = (each - min(max(each - self.start_s, 0), self.length_s) for each in span_s)
        return opens_s, closes_s


class _Job(NamedTuple):
    """One way to serve an order: one of PyVRP's clients or shipments."""

    order: int
    spans_s: Sequence[Span]  # one for each of the order's sites, on the clock of its vehicles
    vehicles: Array  # whether each may do it


class Search:
    """Searches for each vehicle's sequence. Each run improves the last, on the matrices as they now are."""

    def __init__(self, demands: Demands, matrices: Matrices) -> None:
        self._pyvrp = require("pyvrp", "tour")
        self._demands = demands
        self._matrices = matrices
        self._zero_s = demands.shifts_s[:, 0].min()
        self._horizon = int((demands.shifts_s[:, 0].max() - self._zero_s + HORIZON_S) * TICKS_PER_S)
        self._cuts = _cuts(demands)
        self._clients, self._shipments = _jobs(demands, self._cuts)
        self._first_depot = int((demands.order_at != NONE).sum())
        self._answer: list[tuple[list[Any], int]] = []  # each route's activities, and its type of vehicle

        self._cost_scales = list(map(_cost_scale, matrices.costs, matrices.durations_s))
        longest_leg = max(
            scale * costs.max(initial=1, where=np.isfinite(costs))
            for scale, costs in zip(self._cost_scales, matrices.costs, strict=True)
        )
        # The least prize outweighs any detour and any wait, so no order is left out to save either.
        openings_s = [spans[-1][0] - self._zero_s for spans in demands.spans_s]
        self._may_wait = max(openings_s) > 0
        longest_stay_s = min(max(*openings_s, 0) + 2 * demands.service_s.max(), HORIZON_S)
        self._prizes = _prizes(demands.priorities, 10 * longest_leg + longest_stay_s * TICKS_PER_S)
        self._max_stops = np.where(demands.max_stops < self._first_depot, demands.max_stops, math.inf)
        limited = self._max_stops[np.isfinite(self._max_stops)]
        # A route has at most two legs for each stop, with reloads. Their cost stays below half of this.
        self._stop_cost = math.ceil(4 * (limited.max() + 1) * longest_leg) if len(limited) else 0

    def run(self, should_stop: Callable[[], bool], counts_waiting: bool) -> list[list[int]]:
        """Return each vehicle's sequence of sites."""
        pyvrp = self._pyvrp
        sequences: list[list[int]] = [[] for _ in self._demands.capacities]
        if not self._clients and not self._shipments:
            return sequences
        problem, vehicles_by_type = self._problem_data(counts_waiting and self._may_wait)
        random = pyvrp.RandomNumberGenerator(seed=0)
        neighbourhood = pyvrp.search.NeighbourhoodParams(num_neighbours=NEIGHBOUR_COUNT)
        neighbours = pyvrp.search.compute_neighbours(problem, neighbourhood)
        perturb = pyvrp.search.PerturbationManager(pyvrp.search.PerturbationParams(1, MAX_PERTURBATIONS))
        improve = pyvrp.search.LocalSearch(problem, random, neighbours, perturb)
        for operator in pyvrp.search.OPERATORS:
            if operator.supports(problem):
                improve.add_operator(operator(problem))
        # The penalties begin above any prize, so that the first plan breaks no limit.
        penalty = 2.0 * self._prizes.max()
        penalties = pyvrp.PenaltyManager(
            ([penalty] * problem.num_load_dimensions, penalty, 1 + 2 * penalty / (self._stop_cost or 1)),
            pyvrp.PenaltyParams(max_penalty=2 * penalty),
        )
        last = pyvrp.Solution(problem, [pyvrp.Route(problem, *route) for route in self._answer])
        first = improve(last, penalties.cost_evaluator(), exhaustive=True)
        is_stuck = pyvrp.stop.NoImprovement(PATIENCE_PER_ORDER * len(self._demands.sizes))
        params = pyvrp.IteratedLocalSearchParams(history_length=HISTORY_LENGTH)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pyvrp.exceptions.PenaltyBoundWarning)
            found = pyvrp.IteratedLocalSearch(problem, penalties, improve, first, params).run(
                lambda cost: should_stop() or is_stuck(cost), collect_stats=False
            )
        self._answer = [
            ([pyvrp.Activity(each.type, each.idx) for each in route][1:-1], route.vehicle_type())
            for route in found.best.routes()
        ]
        for activities, vehicle_type in self._answer:
            sequences[vehicles_by_type[vehicle_type].pop(0)] = list(map(self._site_of, activities))
        return sequences

    def _site_of(self, activity: Any) -> int:
        index: int = activity.idx
        if activity.is_depot():
            return self._first_depot + index
        if activity.is_client():
            return self._clients[index].order
        pickup, delivery = self._demands.sites_of(self._shipments[index].order)
        return pickup if activity.is_pickup() else delivery

    def _problem_data(self, counts_waiting: bool) -> tuple[Any, list[list[int]]]:
        """Return PyVRP's data, and the vehicles of each of its types."""
        pyvrp = self._pyvrp
        service = self._ticks(self._demands.service_s).tolist()
        amounts, capacities = _whole_loads(self._demands, [*self._clients, *self._shipments])

        clients: list[Any] = []
        client_counts = np.bincount([job.order for job in self._clients], minlength=1)
        group_of = {order: group for group, order in enumerate(np.flatnonzero(client_counts > 1).tolist())}
        groups = [pyvrp.ClientGroup(required=False) for _ in group_of]
        for (order, (span_s,), _), amount in zip(self._clients, amounts, strict=False):
            if (group := group_of.get(order)) is not None:
                groups[group].add_client(len(clients))
            times = (service[order], *self._window(span_s))
            prize = int(self._prizes[order]) + self._stop_cost
            clients.append(pyvrp.Client(order, amount, [], *times, prize=prize, required=False, group=group))

        shipments = []
        for (order, spans_s, _), amount in zip(self._shipments, amounts[len(clients) :], strict=True):
            pickup, delivery = self._demands.sites_of(order)
            times = (*self._window(spans_s[0]), service[pickup], *self._window(spans_s[1]), service[delivery])
            prize = int(self._prizes[order]) + 2 * self._stop_cost
            shipments.append(pyvrp.Shipment(pickup, delivery, *times, amount, prize, required=False))

        locations = [pyvrp.Location(0, 0) for _ in service]  # the search reads only the matrices
        depot_sites = range(self._first_depot, len(service))
        depots = [pyvrp.Depot(site, service_duration=service[site]) for site in depot_sites]
        types, vehicles_by_type = self._vehicle_types(capacities, counts_waiting)
        data = pyvrp.ProblemData(
            locations, clients, depots, types, *self._whole_matrices(), groups, shipments
        )
        return data, vehicles_by_type

    def _vehicle_types(
        self, capacities: list[list[int]], counts_waiting: bool
    ) -> tuple[list[Any], list[list[int]]]:
        """Vehicles that are alike in every way are one type, which spares the search from trying each."""
        demands = self._demands
        traits_by_key = {}
        vehicles_by_key: dict[str, list[int]] = {}
        for vehicle, cut in enumerate(self._cuts):
            start, end = (self._matrices.ends[vehicle] - self._first_depot).tolist()
            early, late = self._window(cut.shifted(demands.shifts_s[vehicle]))
            traits = {
                "capacity": capacities[vehicle],
                "start_depot": start,
                "end_depot": end,
                "tw_early": early,
                "tw_late": late,
                "profile": int(self._matrices.matrix_of[vehicle]),
                "unit_duration_cost": int(counts_waiting),
            }
            if demands.max_reloads[vehicle]:
                traits["reload_depots"] = [int(demands.reload_sites[vehicle]) - self._first_depot]
                traits["max_reloads"] = int(min(demands.max_reloads[vehicle], len(demands.sizes)))
            if math.isfinite(self._max_stops[vehicle]):
                traits["max_distance"] = int((self._max_stops[vehicle] + 0.5) * self._stop_cost)
            traits_by_key[repr(traits)] = traits
            vehicles_by_key.setdefault(repr(traits), []).append(vehicle)
        types = [
            self._pyvrp.VehicleType(len(vehicles_by_key[key]), **each) for key, each in traits_by_key.items()
        ]
        return types, list(vehicles_by_key.values())

    def _whole_matrices(self) -> tuple[list[Array], list[Array]]:
        impossible = 2 * self._prizes.max()
        costs = [
            np.fmin(each * scale, impossible).round().astype(np.int64)
            for each, scale in zip(self._matrices.costs, self._cost_scales, strict=True)
        ]
        for each in costs:
            each[:, : self._first_depot] += self._stop_cost
        durations = list(map(self._ticks, self._matrices.durations_s))
        for matrix in (*costs, *durations):
            np.fill_diagonal(matrix, 0)
        return costs, durations

    def _ticks(self, seconds: Array) -> Array:
        whole: Array = np.ceil(np.fmin(seconds * TICKS_PER_S, self._horizon + 1)).astype(np.int64)
        return whole

    def _window(self, span_s: Span) -> list[int]:
        return [int(min(max((each - self._zero_s) * TICKS_PER_S, 0), self._horizon)) for each in span_s]


def _cost_scale(costs: Array, durations_s: Array) -> float:
    """Return the factor that gives a tick of driving its cost, on average if the costs are distances."""
    is_leg = np.isfinite(costs) & np.isfinite(durations_s)
    seconds_per_unit = durations_s.sum(where=is_leg) / (costs.sum(where=is_leg) or 1)
    return float(DRIVING_COST * TICKS_PER_S * (seconds_per_unit or 1))


def _prizes(priorities: Array, least: float) -> Array:
    """Return a prize for each order. One outweighs as many of a lower priority as the integers allow."""
    levels, ranks = np.unique(priorities, return_inverse=True)
    steps = max(len(levels) - 1, 1)
    ratio = min(max(MAX_PRIZE / least, 2) ** (1 / steps), len(priorities))
    prizes: Array = np.ceil(least * ratio**ranks)
    return prizes


def _cuts(demands: Demands) -> list[_Cut]:
    """Return what to cut out of each vehicle's clock.

    A break is taken between stops, so the real one begins up to a leg before the cut or a service after it.
    Where its window leaves no room for that, the cut is longer than the break.
    """
    usual_service_s = np.quantile(demands.service_s[: len(demands.sizes)], 0.9)
    cuts = []
    for vehicle, length_s in enumerate(demands.break_s):
        opens_s, closes_s = demands.break_windows_s[vehicle]
        ends_s = demands.shifts_s[vehicle, 1]
        first_s = opens_s + USUAL_LEG_S
        last_s = min(closes_s, ends_s - length_s) - usual_service_s
        if not length_s or ends_s <= opens_s:
            cuts.append(_Cut())
        elif ends_s < opens_s + length_s:
            # The break does not fit, so the vehicle must have finished before it.
            cuts.append(_Cut(opens_s, ends_s - opens_s))
        elif first_s <= last_s:
            cuts.append(_Cut((first_s + last_s) / 2, length_s))
        else:
            cuts.append(_Cut(last_s, length_s + first_s - last_s))
    return cuts


def _jobs(demands: Demands, cuts: list[_Cut]) -> tuple[list[_Job], list[_Job]]:
    """Return the clients and the shipments. An order that no vehicle may serve in its shift has none."""
    begins_s, ends_s = demands.shifts_s.T
    sharing = {cut: np.array([each == cut for each in cuts]) for cut in dict.fromkeys(cuts)}

    def choices(site: int, allowed: Array) -> dict[Span, Array]:
        """Return each span of a site as some vehicles' clock shows it, and those vehicles."""
        vehicles_by_span: dict[Span, Array] = {}
        for cut, has_cut in sharing.items():
            vehicles = has_cut & allowed
            for opens_s, closes_s in demands.spans_s[site]:
                if (vehicles & (begins_s <= closes_s) & (opens_s <= ends_s)).any():
                    # A limit that cannot bind is dropped, so that more clocks agree on the span.
                    first_s = opens_s if opens_s > begins_s[vehicles].min() else -math.inf
                    last_s = closes_s if closes_s < ends_s[vehicles].max() else math.inf
                    span_s = cut.shifted((first_s, last_s))
                    vehicles_by_span[span_s] = vehicles_by_span.get(span_s, False) | vehicles
        return vehicles_by_span

    clients = []
    shipments = []
    for order, allowed in enumerate(demands.allowed):
        by_site = [choices(site, allowed) for site in demands.sites_of(order)]
        if len(by_site) == 1:
            clients += [_Job(order, [span_s], vehicles) for span_s, vehicles in by_site[0].items()]
        elif all(by_site):
            # Shipments cannot be grouped, so each step gets one span.
            pickup_s, pickers = _one_span(by_site[0], -math.inf)
            delivery_s, deliverers = _one_span(by_site[1], pickup_s[0])
            shipments.append(_Job(order, [pickup_s, delivery_s], pickers & deliverers))
    return clients, shipments


def _one_span(vehicles_by_span: dict[Span, Array], from_s: float) -> tuple[Span, Array]:
    """Return the span that is widest from a time on, narrowed to suit the other clocks that overlap it."""
    widest_s = max(vehicles_by_span, key=lambda span_s: span_s[1] - max(span_s[0], from_s, 0))
    opens_s, closes_s = widest_s
    vehicles = vehicles_by_span[widest_s]
    for (first_s, last_s), others in vehicles_by_span.items():
        if (others & ~vehicles).any() and max(opens_s, first_s) < min(closes_s, last_s):
            opens_s = max(opens_s, first_s)
            closes_s = min(closes_s, last_s)
            vehicles = vehicles | others
    return (opens_s, closes_s), vehicles


def _whole_loads(demands: Demands, jobs: Sequence[_Job]) -> tuple[list[list[int]], list[list[int]]]:
    """Return the jobs' amounts and the vehicles' capacities as whole numbers, a column for each limit."""
    amounts = []
    capacities = []
    sizes = demands.sizes[[job.order for job in jobs]]
    for column, limits in zip(sizes.T, demands.capacities.T, strict=True):
        total = column.sum()
        if total <= limits.min():
            continue
        # Take the coarsest decimal unit that loses nothing.
        scale = 1.0
        while total * scale > MAX_TOTAL_LOAD:
            scale /= 10
        while total * scale * 10 <= MAX_TOTAL_LOAD and ((column * scale).round(6) % 1).any():
            scale *= 10
        amounts.append(np.ceil((column * scale).round(6)))
        capacities.append(np.floor(np.minimum(limits * scale, amounts[-1].sum()).round(6)))

    vehicle_sets, set_of = np.unique([job.vehicles for job in jobs], axis=0, return_inverse=True)
    for number, vehicles in enumerate(vehicle_sets):
        if not vehicles.all():
            amounts.append(set_of.ravel() == number)
            capacities.append(vehicles * len(jobs))
    return (
        np.array(amounts, np.int64).reshape(-1, len(jobs)).T.tolist(),
        np.array(capacities, np.int64).reshape(-1, len(demands.capacities)).T.tolist(),
    )
