"""From tables of orders and vehicles to a plan."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from router.core.errors import InputError, require
from router.core.notes import Note
from router.core.progress import Progress, announce
from router.core.threads import in_threads
from router.core.units import is_length_of_time
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.fleet.columns import read_day
from router.features.fleet.dispatch import Assignment, Dispatcher
from router.features.fleet.problem import FleetProblem
from router.features.fleet.reasons import why_unassigned
from router.features.fleet.result import Plan
from router.features.fleet.rules import Demands
from router.features.fleet.search import DRIVING_COST, WAITING_SHARE, Search
from router.features.fleet.solution import Solution
from router.features.fleet.tables import OrderSheet, Vehicle, VehicleSheet, read_orders, read_vehicles
from router.features.fleet.travel_times import TravelTimes
from router.tables.options import TableLike
from router.traffic.calendar import Calendar
from router.traffic.clock import Clock, frozen

# Each search's share of the time. The first shows how far off the matrices are, the second does most of the
# work, and the others run only while some route turns out to be late.
SEARCH_SHARES = (0.15, 0.65, 0.05, 0.05, 0.05, 0.05)
# The further time for each of the two ways of inserting the orders that are left over.
INSERTION_SHARE = 0.2
MIN_INSERTION_S = 1


def find_plan(
    engines: Sequence[Engine],
    orders: TableLike | OrderSheet,
    vehicles: TableLike | VehicleSheet,
    seconds: float,
    snap: SnapOptions,
    threads: int,
    day: Any = None,
) -> Plan:
    """Plan a fleet's day. `engines` has one for each profile; a vehicle that names none takes the first."""
    check_seconds(seconds)
    require("pyvrp", "tour")
    engines[0].network.require_coordinates()
    chosen_day = None if day is None else read_day(day, "day")
    order_sheet = orders if isinstance(orders, OrderSheet) else read_orders(orders, chosen_day)
    vehicle_sheet = vehicles if isinstance(vehicles, VehicleSheet) else read_vehicles(vehicles, chosen_day)
    problem = FleetProblem(order_sheet, vehicle_sheet, Calendar(engines[0].network), chosen_day)
    vehicle_engines = [_engine_of(vehicle, engines) for vehicle in problem.vehicles]
    travel_times = {}
    for engine in dict.fromkeys(vehicle_engines):
        users = [vehicle for vehicle, own in enumerate(vehicle_engines) if own is engine]
        at_moment = _at_same_moment(engine, engines[0])
        travel_times[engine] = TravelTimes(at_moment, problem, users, snap, threads)
    dispatcher = Dispatcher(problem, [travel_times[engine] for engine in vehicle_engines], threads)

    with _interruptible() as interrupted:
        assignment = _best_assignment(dispatcher, seconds, interrupted)
        with Progress("Departures", len(assignment)) as progress:
            routes = list(assignment.items())
            later = in_threads(lambda each: dispatcher.leave_later(*each), routes, min(threads, len(routes)))
            for (vehicle, _), driven in zip(routes, later, strict=True):
                assignment[vehicle] = driven
                progress.advance()
        _check(dispatcher, assignment)
        reasons = {
            order: why_unassigned(dispatcher, assignment, order) for order in dispatcher.unserved(assignment)
        }

    by_profile = list(travel_times.values())
    solution = Solution(
        order_sheet=order_sheet,
        vehicle_sheet=vehicle_sheet,
        demands=problem.demands,
        loads=problem.loads,
        is_working=problem.is_working,
        assignment=dict(sorted(assignment.items())),
        reasons=reasons,
        placed=[times.stops for times in by_profile],
        network=by_profile[0].engine.network,
        date=problem.day.date if problem.day.is_named else None,
        notes=_notes(problem, by_profile, interrupted.is_set()),
    )
    return Plan(solution)


def _check(dispatcher: Dispatcher, assignment: Assignment) -> None:
    """Check the finished plan on the routes that it draws. A failure is a fault of this package."""
    broken = [dispatcher.broken_rule(vehicle, driven) for vehicle, driven in assignment.items()]
    served = [
        order for driven in assignment.values() for order in dispatcher.demands.orders_in(driven.sequence)
    ]
    if len(set(served)) < len(served):
        broken.append("one vehicle for each order")
    if any(broken):
        raise RuntimeError(f"The plan is withheld, since it breaks a rule: {next(filter(None, broken))}.")


def _notes(problem: FleetProblem, travel_times: Sequence[TravelTimes], was_interrupted: bool) -> list[Note]:
    notes = []
    if was_interrupted:
        notes.append(
            Note("interrupted", "The search was interrupted. This is the best plan that it had found.")
        )
    if any(times.is_timed for times in travel_times):
        day = f"{problem.day.date:%A %Y-%m-%d}" if problem.day.is_named else "a weekday"
        notes.append(Note("traffic", f"Times are for the typical traffic of each hour on {day}."))
    of_maps = dict.fromkeys(note for times in travel_times for note in times.engine.network.notes)
    return [*notes, *of_maps, *problem.notes]


def check_seconds(seconds: Any) -> None:
    if not is_length_of_time(seconds):
        raise InputError(f"seconds must be a number above 0, not {seconds!r:.40}.")


def _engine_of(vehicle: Vehicle, engines: Sequence[Engine]) -> Engine:
    by_name = {engine.network.info.profile.name.lower(): engine for engine in reversed(engines)}
    if not vehicle.profile:
        return engines[0]
    if engine := by_name.get(vehicle.profile.lower()) or by_name.get(vehicle.built_in_profile):
        return engine
    raise InputError(
        f"{vehicle.row_name}: there is no map for the profile {vehicle.profile!r:.40}, only for "
        f"{' and '.join(sorted(by_name))}. Open the map with that profile too, and pass it in others."
    )


def _at_same_moment(engine: Engine, first: Engine) -> Engine:
    """If the first engine is fixed at a moment, as by `Router.at`, fix this one at it too."""
    if not (moment := first.network.info.scenario.moment) or engine.network.info.scenario.moment:
        return engine
    return Engine(frozen(engine, Clock.of(engine).calendar.read(moment)), engine.fallback)


def _best_assignment(dispatcher: Dispatcher, seconds: float, interrupted: threading.Event) -> Assignment:
    """Search and drive in turn, until all that the search has planned is feasible on the streets."""
    demands = dispatcher.demands
    search = Search(demands, dispatcher.matrices)
    best: Assignment = {}
    with Progress("Planning", seconds) as progress:
        for number, share in enumerate(SEARCH_SHARES):
            round_s = share * seconds
            if number == 1:
                search.run(_timer((1 - WAITING_SHARE) * round_s, interrupted, progress), counts_waiting=False)
                round_s *= WAITING_SHARE
            sequences = search.run(_timer(round_s, interrupted, progress), counts_waiting=number > 0)
            driven = dispatcher.drive_all(dict(enumerate(sequences)))
            if number == 0:
                dispatcher.calibrate(driven)
            dispatcher.correct_estimates(driven)
            feasible = dispatcher.made_feasible(driven)
            best = min(best, feasible, key=lambda assignment: _rank(demands, assignment))
            planned = demands.orders_in([site for sequence in sequences for site in sequence])
            lost_no_order = set(planned).isdisjoint(dispatcher.unserved(feasible))
            if interrupted.is_set() or (number > 0 and lost_no_order):
                break
        insertion_s = max(INSERTION_SHARE * seconds, MIN_INSERTION_S)
        dispatcher.insert_where_estimates_fit(best, _timer(insertion_s, interrupted, progress))
        dispatcher.insert_left_over(best, _timer(insertion_s, interrupted, progress))
        progress.advance(seconds)
    return best


def _rank(demands: Demands, assignment: Assignment) -> tuple[list[float], float]:
    """Return a key that is least for the best plan: by the orders served, highest first, then cost."""
    sites = [site for driven in assignment.values() for site in driven.sequence]
    cost = 0.0
    for _, route, _, times in assignment.values():
        # A wait at the first stop is saved by leaving later.
        on_duty_s = times.finish_s - times.depart_s - times.waits_s[0]
        network = route._trip.network
        units_per_s = 1.0
        if network.weighting or network.info.metric == "distance":
            units_per_s = (route.weight if network.weighting else route.distance_m) / (route.duration_s or 1)
        cost += (DRIVING_COST * route.duration_s + on_duty_s) * units_per_s
    return demands.service_rank(sites), cost


def _timer(seconds: float, interrupted: threading.Event, progress: Progress) -> Callable[[], bool]:
    """Return a function that tells whether the time is up, and moves the progress bar at each call."""
    began = time.monotonic()
    last = began

    def should_stop() -> bool:
        nonlocal last
        now = time.monotonic()
        progress.advance(now - last)
        last = now
        return interrupted.is_set() or now - began >= seconds

    return should_stop


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C sets. A second one raises, and a caller's own handler is kept."""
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
