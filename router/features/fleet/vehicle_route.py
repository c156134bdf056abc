"""One vehicle's day: its route, and the times that follow from the route's legs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.engine.trip import TimedTrip
from router.features.fleet.search import Demands
from router.route.result import Route


class Schedule(NamedTuple):
    """`arrive_s` and `late_s` have an entry for each order, and a last one for the vehicle's end."""

    arrive_s: Array
    start_s: Array
    leave_s: Array
    late_s: Array  # negative where there is time to spare

    @property
    def holds(self) -> bool:
        return bool((self.late_s <= 0).all())


class Duty(NamedTuple):
    orders: tuple[int, ...]
    route: Route
    legs_s: Array  # one into each order, and one to the end, which is 0 for an open end
    schedule: Schedule


def schedule(demands: Demands, vehicle: int, orders: Sequence[int], legs_s: Array) -> Schedule:
    """Return the times of a vehicle that leaves as its shift begins, and waits wherever it is early."""
    now_s, shift_end_s = demands.shifts_s[vehicle].tolist()
    arrivals = []
    starts = []
    leaves = []
    for order, leg_s in zip(orders, legs_s.tolist(), strict=False):
        arrivals.append(round(now_s + leg_s, 3))
        starts.append(max(arrivals[-1], demands.windows_s[order, 0]))
        leaves.append(now_s := starts[-1] + demands.service_s[order])
    arrive_s = np.array([*arrivals, round(now_s + legs_s[-1], 3)])
    with np.errstate(invalid="ignore"):  # a leg that cannot be made is late even for no limit
        late_s = arrive_s - np.append(demands.windows_s[list(orders), 1], shift_end_s)
    return Schedule(arrive_s, np.array(starts), np.array(leaves), np.nan_to_num(late_s, nan=np.inf))


@dataclass(eq=False)
class TripWithStays(TimedTrip):
    """A trip whose clock runs on at its stops, though its duration is only that of its legs."""

    stays_s: Array  # at the end of each leg but the last

    def after(self, seconds: float) -> datetime:
        left_behind = np.cumsum(self.legs["duration_ms"][:-1]) < round(1000 * seconds)
        return super().after(seconds + self.stays_s[left_behind].sum())

    def leg(self, index: int) -> TimedTrip:
        leg = super().leg(index)
        leg.depart = super().after(self.legs["duration_ms"][:index].sum() / 1000 + self.stays_s[:index].sum())
        return leg
