"""The section on fleets. Both searches get one matrix and the same CPU time, and both answers are checked."""

import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain

import numpy as np

from benchmarks.harness import Bench, Figure, package_folder, require
from benchmarks.queries import prepared_city
from router.features.fleet.rules import ANY_TIME, Demands, broken_cargo_rule, broken_time_rule, timetable
from router.features.fleet.search import WAITING_SHARE, Matrices, Search
from router.search.graph import NONE

# Each day's number of orders, whether it has the further rules, and how hard VROOM tries. Its searches share
# its time, so more would starve each.
DAYS = ((200, False, 3), (200, True, 3), (1000, False, 0))
LIMIT = timedelta(seconds=60)
ORDERS_PER_VEHICLE = 30
ORDERS_PER_VEHICLE_WITH_RULES = 24
SHIFT_S = (8 * 3600, 18 * 3600)
BREAK_WINDOW_S = (12 * 3600, 13 * 3600)
Rounds = list[list[int]]


def made_day(bench: Bench, count: int, has_rules: bool) -> tuple[Demands, Matrices]:
    """Return deliveries from one depot, of which half have a window of two hours.

    The further rules are a second load, a skill that a fifth of the orders need and half of the vehicles
    have, a pickup for a tenth of the orders, and a break of half an hour.
    """
    rng = np.random.default_rng(bench.seed)
    pickup_count = count // 10 if has_rules else 0
    depot = count + pickup_count
    points = [trip[0] for trip in bench.many_trips(depot + 1)]
    durations_s = prepared_city(bench.extract, bench.scratch).matrix(points).duration_s.round()
    require(np.isfinite(durations_s).all(), "some stops cannot be reached")
    opens_s = 3600 * rng.integers(8, 16, count)
    windows_s = np.where(rng.random((count, 1)) < 0.5, np.column_stack((opens_s, opens_s + 7200)), SHIFT_S)
    vehicles = count // (ORDERS_PER_VEHICLE_WITH_RULES if has_rules else ORDERS_PER_VEHICLE) + 1
    load_count = 2 if has_rules else 1
    sizes = rng.integers(1, 6, (count, load_count)).astype(float)
    needs_skill = (rng.random((count, 1)) < 0.2) & has_rules
    demands = Demands(
        sizes=sizes,
        priorities=np.zeros(count),
        pickups=np.append(np.arange(count, depot), np.full(count - pickup_count, NONE)),
        allowed=~needs_skill | (np.arange(vehicles) % 2 == 0),
        order_at=np.concatenate((np.arange(count), np.arange(pickup_count), [NONE])),
        spans_s=[[(opens, closes)] for opens, closes in windows_s.tolist()]
        + [[ANY_TIME]] * (pickup_count + 1),
        service_s=np.append(np.full(depot, 240.0), 0),
        capacities=np.full((vehicles, load_count), 110.0),
        shifts_s=np.tile(SHIFT_S, (vehicles, 1)).astype(float),
        max_stops=np.full(vehicles, np.inf),
        max_reloads=np.zeros(vehicles),
        reload_sites=np.full(vehicles, NONE),
        break_s=np.full(vehicles, 1800.0 * has_rules),
        break_windows_s=np.tile(BREAK_WINDOW_S, (vehicles, 1)).astype(float),
    )
    return demands, Matrices(
        [durations_s], [durations_s], np.zeros(vehicles, int), np.full((vehicles, 2), depot)
    )


def by_vroom(demands: Demands, travel: Matrices, level: int) -> Rounds:
    package_folder("vroom")
    import vroom

    problem = vroom.Input()
    depot = int(travel.ends[0, 0])
    problem.set_durations_matrix("car", travel.durations_s[0].astype(np.uint32))
    for vehicle, capacity in enumerate(demands.capacities.astype(int).tolist()):
        break_s = int(demands.break_s[vehicle])
        rests = [vroom.Break(vehicle, [vroom.TimeWindow(*BREAK_WINDOW_S)], break_s)] if break_s else []
        skills = {1} if demands.allowed[:, vehicle].all() else set()
        shift = vroom.TimeWindow(*SHIFT_S)
        problem.add_vehicle(
            vroom.Vehicle(
                vehicle, depot, depot, capacity=capacity, skills=skills, time_window=shift, breaks=rests
            )
        )
    for order, size in enumerate(demands.sizes.astype(int).tolist()):
        service_s = int(demands.service_s[order])
        windows = [vroom.TimeWindow(*map(int, span_s)) for span_s in demands.spans_s[order]]
        skills = set() if demands.allowed[order].all() else {1}
        if (pickup := int(demands.pickups[order])) == NONE:
            problem.add_job(
                vroom.Job(
                    order,
                    order,
                    default_service=service_s,
                    delivery=size,
                    skills=skills,
                    time_windows=windows,
                )
            )
        else:
            first = vroom.ShipmentStep(pickup, pickup, default_service=service_s)
            last = vroom.ShipmentStep(order, order, default_service=service_s, time_windows=windows)
            problem.add_shipment(first, last, amount=vroom.Amount(size), skills=skills)
    steps = problem.solve(exploration_level=level, nb_threads=1, timeout=LIMIT).routes
    jobs = steps[steps["type"].isin(("job", "pickup", "delivery"))]
    return [jobs["id"][jobs["vehicle_id"] == vehicle].tolist() for vehicle in range(len(demands.capacities))]


def by_router(demands: Demands, travel: Matrices, cpu_s: float) -> Rounds:
    began = time.process_time()
    search = Search(demands, travel)
    search.run(lambda: time.process_time() - began >= (1 - WAITING_SHARE) * cpu_s, counts_waiting=False)
    return search.run(lambda: time.process_time() - began >= cpu_s, counts_waiting=True)


def checked_totals(
    demands: Demands, travel: Matrices, rounds: Rounds, checks_breaks: bool
) -> tuple[int, float]:
    """Return how many orders are served, and the seconds of driving."""
    if not checks_breaks:
        demands = demands._replace(break_s=np.zeros(len(rounds)))
    depot = int(travel.ends[0, 0])
    served = [order for sequence in rounds for order in demands.orders_in(sequence)]
    require(len(set(served)) == len(served), "an order is served twice")
    total_s = 0.0
    for vehicle, sequence in enumerate(rounds):
        legs_s = travel.durations_s[0][[depot, *sequence], [*sequence, depot]]
        times = timetable(demands, vehicle, sequence, legs_s)
        broken = broken_cargo_rule(demands, vehicle, sequence)
        broken = broken or broken_time_rule(demands, vehicle, sequence, legs_s, times)
        require(not broken, f"a rule is broken: {broken}")
        total_s += legs_s.sum()
    return len(served), total_s


def race(demands: Demands, travel: Matrices, level: int) -> Figure:
    """VROOM goes first, and we then get the CPU time that it took."""
    began = time.process_time()
    theirs = by_vroom(demands, travel, level)
    their_s = time.process_time() - began
    # Driving can be compared only for the same orders, so we leave out any that VROOM did.
    is_served = np.isin(np.arange(len(demands.sizes)), list(chain(*theirs)))
    began = time.process_time()
    ours = by_router(demands._replace(allowed=demands.allowed & is_served[:, None]), travel, their_s)
    our_s = time.process_time() - began
    our_count, our_driving_s = checked_totals(demands, travel, ours, checks_breaks=True)
    # VROOM may take a break in the middle of a leg, which our rules do not allow.
    their_count, their_driving_s = checked_totals(demands, travel, theirs, checks_breaks=False)
    detail = (
        f"router {our_count:,} orders, {our_driving_s / 3600:.2f} h of driving, in {our_s:.1f} s of CPU; "
        f"VROOM {their_count:,} orders, {their_driving_s / 3600:.2f} h of driving, in {their_s:.1f} s of CPU"
    )
    ratio = our_driving_s / their_driving_s
    rules = " with two loads, skills, pickups and breaks" if demands.break_s.any() else ""
    title = f"Driving for {len(demands.sizes):,} orders{rules}, over VROOM's"
    return Figure(title, f"{ratio:.3f}×", "≤ 1×", bool(ratio <= 1 and our_count >= their_count), detail)


def beside_vroom(bench: Bench) -> Iterator[Figure]:
    """A fleet's driving time, against VROOM's with the same matrix and CPU time."""
    for count, has_rules, level in DAYS:
        yield race(*made_day(bench, count, has_rules), level)
