"""The section on fleets. Both searches get one matrix and the same CPU time, and both answers are checked."""

import time
from collections.abc import Iterator
from datetime import timedelta

import numpy as np

from benchmarks.harness import Bench, Figure, package_folder, require
from benchmarks.queries import prepared_city
from router.core.arrays import Array
from router.features.fleet.problem import Demands, stop_times
from router.features.fleet.search import Matrices, search

# For each number of orders, how hard VROOM tries. Its searches share its time, so more would starve each.
LEVELS = {200: 3, 1000: 0}
LIMIT = timedelta(seconds=60)
ORDERS_PER_VEHICLE = 30
SHIFT_S = (8 * 3600, 18 * 3600)
Rounds = list[list[int]]


def made_day(bench: Bench, count: int) -> tuple[Demands, Matrices]:
    """Return deliveries from one depot, of which half have a window of two hours."""
    rng = np.random.default_rng(bench.seed)
    points = [trip[0] for trip in bench.many_trips(count + 1)]
    durations_s = prepared_city(bench.extract, bench.scratch).matrix(points).duration_s.round()
    require(np.isfinite(durations_s).all(), "some stops cannot be reached")
    opens_s = 3600 * rng.integers(8, 16, count)
    windows_s = np.where(rng.random((count, 1)) < 0.5, np.column_stack((opens_s, opens_s + 7200)), SHIFT_S)
    vehicles = count // ORDERS_PER_VEHICLE + 1
    demands = Demands(
        rng.integers(1, 6, count).astype(float),
        windows_s.astype(float),
        np.full(count, 240.0),
        np.full(vehicles, 110.0),
        np.tile(SHIFT_S, (vehicles, 1)).astype(float),
    )
    return demands, Matrices(
        [durations_s], [durations_s], np.zeros(vehicles, int), np.full((vehicles, 2), count)
    )


def by_vroom(demands: Demands, travel: Matrices) -> Rounds:
    package_folder("vroom")
    import vroom

    problem = vroom.Input()
    depot = len(demands.sizes)
    problem.set_durations_matrix("car", travel.durations_s[0].astype(np.uint32))
    for vehicle, capacity in enumerate(demands.capacities):
        shift = vroom.TimeWindow(*SHIFT_S)
        problem.add_vehicle(vroom.Vehicle(vehicle, depot, depot, capacity=[int(capacity)], time_window=shift))
    for order, (size, window_s, service_s) in enumerate(zip(*demands[:3], strict=False)):
        window = vroom.TimeWindow(*map(int, window_s))
        problem.add_job(
            vroom.Job(
                order, order, default_service=int(service_s), delivery=[int(size)], time_windows=[window]
            )
        )
    steps = problem.solve(exploration_level=LEVELS[len(demands.sizes)], nb_threads=1, timeout=LIMIT).routes
    jobs = steps[steps["type"] == "job"]
    return [jobs["id"][jobs["vehicle_id"] == vehicle].tolist() for vehicle in range(len(demands.capacities))]


def checked_driving_s(demands: Demands, durations_s: Array, rounds: Rounds) -> float:
    depot = len(demands.sizes)
    total_s = 0.0
    served = [order for orders in rounds for order in orders]
    require(len(set(served)) == len(served), "an order is served twice")
    for vehicle, orders in enumerate(rounds):
        legs_s = durations_s[[depot, *orders], [*orders, depot]]
        require(stop_times(demands, vehicle, orders, legs_s).is_on_time, "a vehicle is late")
        require(demands.sizes[orders].sum() <= demands.capacities[vehicle], "a vehicle is overloaded")
        total_s += legs_s.sum()
    return total_s


def race(demands: Demands, travel: Matrices) -> Figure:
    """VROOM goes first, and we then get the CPU time that it took."""
    began = time.process_time()
    theirs = by_vroom(demands, travel)
    their_s = time.process_time() - began
    began = time.process_time()
    ours = search(demands, travel, [], lambda: time.process_time() - began >= their_s)
    our_s = time.process_time() - began
    served = [sum(map(len, rounds)) for rounds in (ours, theirs)]
    driving_s = [checked_driving_s(demands, travel.durations_s[0], rounds) for rounds in (ours, theirs)]
    detail = "; ".join(
        f"{name} {count:,} orders, {seconds / 3600:.2f} h of driving, in {cpu_s:.1f} s of CPU"
        for name, count, seconds, cpu_s in zip(
            ("router", "VROOM"), served, driving_s, (our_s, their_s), strict=True
        )
    )
    ratio = driving_s[0] / driving_s[1]
    title = f"Driving for {len(demands.sizes):,} orders, over VROOM's"
    return Figure(title, f"{ratio:.3f}×", "≤ 1×", bool(ratio <= 1 and served[0] >= served[1]), detail)


def beside_vroom(bench: Bench) -> Iterator[Figure]:
    """A fleet's driving time, against VROOM's with the same matrix and CPU time."""
    for count in LEVELS:
        yield race(*made_day(bench, count))
