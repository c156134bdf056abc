"""What a plan must keep to, the timetable that follows from a vehicle's stops, and the check of both.

A site is a row of the matrices. The first sites are the orders' own places, so that an order and the site of
its delivery have one number. A vehicle's sequence lists the sites between its start and its end.
Nothing here knows of the solver.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array
from router.search.graph import NONE

Span: TypeAlias = tuple[float, float]  # an earliest and a latest time, in seconds from midnight
VisitKind: TypeAlias = Literal["delivery", "pickup", "reload", "break"]
ANY_TIME: Span = (-math.inf, math.inf)
TOLERANCE_S = 0.002  # times are rounded to milliseconds


class Demands(NamedTuple):
    """What the orders ask and the vehicles offer. A limit that is not given is infinite."""

    # For each order:
    sizes: Array  # a column for each kind of load
    priorities: Array
    pickups: Array  # the site at which it is picked up, or NONE if it is loaded at the vehicle's start
    allowed: Array  # a column for each vehicle: whether that one may serve it
    # For each site:
    order_at: Array  # NONE at a depot
    spans_s: Sequence[Sequence[Span]]  # when service may start, in rising order
    service_s: Array
    # For each vehicle:
    capacities: Array  # a column for each kind of load
    shifts_s: Array  # when it may leave, and by when it must have finished
    max_stops: Array  # counts deliveries and pickups
    max_reloads: Array
    reload_sites: Array  # NONE if it may not reload
    break_s: Array  # 0 if it has no break
    break_windows_s: Array  # when the break may begin

    def kind_of(self, site: int) -> VisitKind:
        if site < len(self.sizes):
            return "delivery"
        return "reload" if self.order_at[site] == NONE else "pickup"

    def sites_of(self, order: int) -> tuple[int, ...]:
        """Return the sites that an order needs, in the order of visiting."""
        pickup = int(self.pickups[order])
        return (order,) if pickup == NONE else (pickup, order)

    def orders_in(self, sequence: Sequence[int]) -> list[int]:
        return [site for site in sequence if site < len(self.sizes)]

    def service_rank(self, sequence: Sequence[int]) -> list[float]:
        """Return a key that is less for more orders of the highest priority, then of the next, and so on."""
        return [*sorted(-self.priorities[self.orders_in(sequence)]), math.inf]

    def stop_count(self, sequence: Sequence[int]) -> int:
        return int((self.order_at[list(sequence)] != NONE).sum())

    def loads(self, sequence: Sequence[int]) -> Array:
        """Return what is on board on each leg. The start and each reload load all up to the next."""
        changes = np.zeros((len(sequence) + 1, self.sizes.shape[1]))
        loading_leg = 0
        for leg, site in enumerate(sequence, 1):
            order = self.order_at[site]
            if order == NONE:
                loading_leg = leg
            elif order != site:
                changes[leg] += self.sizes[order]
            else:
                changes[leg] -= self.sizes[order]
                if self.pickups[order] == NONE:
                    changes[loading_leg] += self.sizes[order]
        return changes.cumsum(axis=0).round(6)


# Timetables


class Break(NamedTuple):
    leg: int  # it is taken where the vehicle stands before it drives this leg
    start_s: float
    end_s: float


class Timetable(NamedTuple):
    """A vehicle's times at each site of its sequence. `arrive_s` and `late_s` have one more, for its end."""

    depart_s: float
    arrive_s: Array
    start_s: Array
    leave_s: Array  # when service ends; a break may follow
    late_s: Array  # negative where there is time to spare
    rest: Break | None

    @property
    def finish_s(self) -> float:
        return float(self.arrive_s[-1])

    @property
    def break_leg(self) -> int | None:
        return self.rest.leg if self.rest else None

    @property
    def is_on_time(self) -> bool:
        return bool((self.late_s <= 0).all())

    @property
    def waits_s(self) -> Array:
        """How long the vehicle waits for each window to open."""
        waits_s: Array = self.start_s - self.arrive_s[:-1]
        return waits_s

    @property
    def set_off_s(self) -> Array:
        """When the vehicle begins each leg."""
        set_off_s = np.append(self.depart_s, self.leave_s)
        if self.rest:
            set_off_s[self.rest.leg] = max(set_off_s[self.rest.leg], self.rest.end_s)
        return set_off_s


def service_start_s(spans_s: Sequence[Span], arrive_s: float) -> float:
    """Return the first moment from an arrival on that lies in a span, or the arrival if all have closed."""
    for opens_s, closes_s in spans_s:
        if arrive_s <= closes_s:
            return max(arrive_s, opens_s)
    return arrive_s


def break_from(demands: Demands, vehicle: int, leg: int, ready_s: float) -> Break:
    """Return the break of a vehicle that is ready for it at some time."""
    start_s = max(ready_s, float(demands.break_windows_s[vehicle, 0]))
    return Break(leg, start_s, start_s + float(demands.break_s[vehicle]))


def timetable(
    demands: Demands, vehicle: int, sequence: Sequence[int], legs_s: Array, depart_s: float | None = None
) -> Timetable:
    """Return the times of a vehicle that takes its break where that delays it least.

    It leaves at `depart_s`, by default as its shift begins, and waits wherever it is early. One that has
    finished before its break may begin takes none.
    """
    if depart_s is None:
        depart_s = float(demands.shifts_s[vehicle, 0])
    unbroken = timetable_with(demands, vehicle, sequence, legs_s, depart_s, None)
    opens_s, closes_s = demands.break_windows_s[vehicle]
    if not demands.break_s[vehicle] or unbroken.finish_s <= opens_s:
        return unbroken
    # The candidates run from the last leg that begins before the window, to the last that begins in it.
    first, last = (np.searchsorted(unbroken.set_off_s, (opens_s, closes_s), side="right") - 1).clip(0)
    choices = [
        timetable_with(demands, vehicle, sequence, legs_s, depart_s, leg)
        for leg in range(last, first - 1, -1)
    ]
    return min(choices, key=lambda times: (times.late_s.clip(0).max(), round(times.finish_s, 1)))


def timetable_with(
    demands: Demands,
    vehicle: int,
    sequence: Sequence[int],
    legs_s: Array,
    depart_s: float,
    break_leg: int | None,
) -> Timetable:
    """Return the times of a vehicle that takes its break before a given leg."""
    begins_s, ends_s = demands.shifts_s[vehicle].tolist()
    break_s = float(demands.break_s[vehicle])
    break_closes_s = float(demands.break_windows_s[vehicle, 1])
    rest = None
    if break_leg == 0:  # as shortly before leaving as may be
        rest = break_from(demands, vehicle, 0, max(begins_s, min(depart_s - break_s, break_closes_s)))
        depart_s = max(depart_s, rest.end_s)

    now_s = depart_s
    arrivals_s = []
    starts_s = []
    leaves_s = []
    driving_s = legs_s.tolist()
    service_s = demands.service_s[list(sequence)].tolist()
    for leg, site in enumerate(sequence):
        arrivals_s.append(round(now_s + driving_s[leg], 3))
        starts_s.append(service_start_s(demands.spans_s[site], arrivals_s[-1]))
        now_s = starts_s[-1] + service_s[leg]
        leaves_s.append(now_s)
        if leg + 1 == break_leg:
            rest = break_from(demands, vehicle, leg + 1, now_s)
            now_s = rest.end_s
    arrive_s = np.array([*arrivals_s, round(now_s + driving_s[-1], 3)])
    deadlines_s = [*(demands.spans_s[site][-1][1] for site in sequence), ends_s]
    # After an impossible leg the vehicle is late, even where there is no deadline.
    late_s = arrive_s - np.where(arrive_s < math.inf, deadlines_s, 0)
    if rest and rest.start_s > break_closes_s:  # the stop before the break is to blame
        blamed = max(rest.leg - 1, 0)
        late_s[blamed] = max(late_s[blamed], rest.start_s - break_closes_s)
    return Timetable(depart_s, arrive_s, np.array(starts_s), np.array(leaves_s), late_s, rest)


# The check. Each function returns the name of a rule that is broken, or "" if all hold.


def broken_cargo_rule(demands: Demands, vehicle: int, sequence: Sequence[int]) -> str:
    """Check who serves what, and what is on board."""
    orders = demands.orders_in(sequence)
    stops = [site for site in sequence if demands.order_at[site] != NONE]
    needed = [site for order in set(orders) for site in demands.sites_of(order)]
    if sorted(stops) != sorted(needed):
        return "each stop of an order once"
    position = {site: index for index, site in enumerate(sequence)}
    if any(position[demands.sites_of(order)[0]] > position[order] for order in orders):
        return "pickup before delivery"
    if not demands.allowed[orders, vehicle].all():
        return "skills and fixed vehicle"
    if len(stops) > demands.max_stops[vehicle]:
        return "max_stops"
    if len(sequence) - len(stops) > demands.max_reloads[vehicle]:
        return "reloads"
    if (demands.loads(sequence) > demands.capacities[vehicle].round(6)).any():
        return "capacity"
    return ""


def broken_time_rule(
    demands: Demands, vehicle: int, sequence: Sequence[int], legs_s: Array, times: Timetable
) -> str:
    """Check a timetable against the legs and the limits. It trusts nothing of how the times were found."""
    begins_s, ends_s = demands.shifts_s[vehicle]
    if times.depart_s < begins_s or times.finish_s > ends_s:
        return "shift"
    if not np.allclose(times.set_off_s + legs_s, times.arrive_s, rtol=0, atol=TOLERANCE_S):
        return "driving times"
    stays_s = times.leave_s - times.start_s
    if (times.waits_s < 0).any() or (stays_s < demands.service_s[list(sequence)] - TOLERANCE_S).any():
        return "service times"
    for site, start_s in zip(sequence, times.start_s.tolist(), strict=True):
        if not any(opens_s <= start_s <= closes_s for opens_s, closes_s in demands.spans_s[site]):
            return "window"
    opens_s, closes_s = demands.break_windows_s[vehicle]
    if (rest := times.rest) is None:
        return "break" if demands.break_s[vehicle] and times.finish_s > opens_s else ""
    free_s = times.leave_s[rest.leg - 1] if rest.leg else begins_s
    is_whole = rest.end_s - rest.start_s >= demands.break_s[vehicle] - TOLERANCE_S
    return "" if is_whole and max(opens_s, free_s) <= rest.start_s <= closes_s else "break"
