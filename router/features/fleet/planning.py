"""From tables of orders and vehicles to a plan."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from router.core.errors import InputError, require
from router.core.progress import Progress, announce
from router.core.times import is_length_of_time
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.fleet.dispatch import Dispatcher, Duties, why_unassigned
from router.features.fleet.problem import Work
from router.features.fleet.result import Plan
from router.features.fleet.search import search
from router.features.fleet.tables import OrderSheet, Vehicle, VehicleSheet, read_orders, read_vehicles
from router.features.fleet.travel_times import Roads, Sites
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock, frozen

# Of the time: a first search shows how far off the matrix is, and the last ones mend what is late.
SHARES = (0.15, 0.65, 0.05, 0.05, 0.05, 0.05)
FILLING_SHARE = 0.2
LEAST_FILLING_S = 1


def find_plan(
    engines: Sequence[Engine], orders: Any, vehicles: Any, seconds: float, snap: SnapOptions
) -> Plan:
    """The first engine is that of the vehicles that name no profile."""
    check_seconds(seconds)
    require("pyvrp", "tour")
    engines[0].network.require_coordinates()
    work = Work(
        orders if isinstance(orders, OrderSheet) else read_orders(orders),
        vehicles if isinstance(vehicles, VehicleSheet) else read_vehicles(vehicles),
        Calendar(engines[0].network),
    )
    sites = Sites(work)
    chosen = [_engine_of(vehicle, engines) for vehicle in work.vehicles]
    roads = {}
    for engine in dict.fromkeys(chosen):
        own = [vehicle for vehicle, each in enumerate(chosen) if each is engine]
        roads[engine] = Roads(_at_same_moment(engine, engines[0]), work, sites, own, snap)
    dispatcher = Dispatcher(work, sites, [roads[engine] for engine in chosen])
    with _interruptible() as interrupted:
        duties = _best_duties(dispatcher, seconds, interrupted)
        served = {order for duty in duties.values() for order in duty.orders}
        left = (order for order in range(len(work.orders)) if order not in served)
        reasons = {order: why_unassigned(dispatcher, duties, order) for order in left}
    notes = ["The search was interrupted. This is the best plan that it had found."] * interrupted.is_set()
    return Plan(work, dict(sorted(duties.items())), reasons, dispatcher.roads, notes)


def check_seconds(seconds: Any) -> None:
    if not is_length_of_time(seconds):
        raise InputError(f"seconds must be a number above 0, not {seconds!r:.40}.")


def _engine_of(vehicle: Vehicle, engines: Sequence[Engine]) -> Engine:
    by_name = {engine.network.info.profile.name.lower(): engine for engine in reversed(engines)}
    if not vehicle.profile:
        return engines[0]
    if engine := by_name.get(vehicle.profile.lower()) or by_name.get(vehicle.usual_profile):
        return engine
    raise InputError(
        f"{vehicle.row}: there is no map for the profile {vehicle.profile!r:.40}, only for "
        f"{' and '.join(sorted(by_name))}. Open the map with that profile too, and pass it in others."
    )


def _at_same_moment(engine: Engine, first: Engine) -> Engine:
    if not (moment := first.network.info.scenario.moment) or engine.network.info.scenario.moment:
        return engine
    return Engine(frozen(engine, Clock.of(engine).calendar.read(moment)), engine.fallback)


def _best_duties(dispatcher: Dispatcher, seconds: float, interrupted: threading.Event) -> Duties:
    rounds: list[list[int]] = []
    best: Duties = {}
    with Progress("Planning", seconds) as progress:
        for step, share in enumerate(SHARES):
            should_stop = _timer(share * seconds, interrupted, progress)
            rounds = search(dispatcher.work.demands, dispatcher.travel, rounds, should_stop)
            driven = dispatcher.drive_all(rounds)
            if not step:
                dispatcher.calibrate(driven)
            dispatcher.learn(driven)
            kept = dispatcher.in_time(driven)
            best = min(best, kept, key=_rank)
            if interrupted.is_set() or (step and _rank(kept)[0] == -sum(map(len, rounds))):
                break
        dispatcher.fill_gaps(
            best, _timer(max(FILLING_SHARE * seconds, LEAST_FILLING_S), interrupted, progress)
        )
        progress.advance(seconds)
    return best


def _rank(duties: Duties) -> tuple[int, float]:
    """More orders come first, and then less driving."""
    routes = [duty.route for duty in duties.values()]
    by_distance = any(route._trip.network.info.metric == "distance" for route in routes)
    driving = sum(route.distance_m if by_distance else route.duration_s for route in routes)
    return -sum(len(duty.orders) for duty in duties.values()), driving


def _timer(seconds: float, interrupted: threading.Event, progress: Progress) -> Callable[[], bool]:
    began = last = time.monotonic()

    def should_stop() -> bool:
        nonlocal last
        now = time.monotonic()
        progress.advance(now - last)
        last = now
        return interrupted.is_set() or now - began >= seconds

    return should_stop


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Let a first Ctrl-C only set the event. A second one, or a handler of the caller's, acts as usual."""
    interrupted = threading.Event()
    usual = signal.default_int_handler
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) != usual:
        yield interrupted
        return

    def finish(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        interrupted.set()

    signal.signal(signal.SIGINT, finish)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)
    if interrupted.is_set():
        announce("Interrupted. Keeping the best plan so far.")
