"""The orders and vehicles of a plan, with their times read."""

from collections.abc import Iterator

import numpy as np

from router.core.errors import InputError
from router.core.times import DAY_S, HOUR_S
from router.fleet.day import Day, on_the_clock, span_in_words
from router.fleet.search import Demands
from router.tables.orders import OrderSheet
from router.tables.vehicles import VehicleSheet
from router.traffic.calendar import Calendar

USUAL_START_S = 8 * HOUR_S


class Work:
    """Orders and vehicles are known by their positions. `problems` holds the orders that cannot be read."""

    def __init__(self, orders: OrderSheet, vehicles: VehicleSheet, calendar: Calendar) -> None:
        if len(units := orders.units | vehicles.units) > 1:
            raise InputError(
                f"Sizes and capacities are in {' and '.join(sorted(units))}. Give all in one unit."
            )
        self.orders, self.vehicles = orders.orders, vehicles.vehicles
        self.order_sheet, self.vehicle_sheet = orders, vehicles
        self.problems = {index: order.problem for index, order in enumerate(self.orders) if order.problem}
        self.day = Day(
            calendar,
            (cell for vehicle in self.vehicles for cell in vehicle.shift),
            (cell for order in self.orders for cell in order.window),
        )
        self.notes = [*_how_read("Orders", orders), *_how_read("Vehicles", vehicles)]
        shifts_s = np.array([self._shift_s(index) for index in range(len(self.vehicles))], float)
        # After a night shift's midnight, a time before any shift begins is of the next day.
        dawn_s = shifts_s[:, 0].min() if (np.isfinite(shifts_s) & (shifts_s > DAY_S)).any() else None
        windows_s = np.array([self._window_s(index, dawn_s) for index in range(len(self.orders))], float)
        if (lacks_start := np.isinf(shifts_s[:, 0])).any():
            # It sets off in time for the first window, and not long before there is anything to do.
            opens_s, closes_s = windows_s.T
            wanted_s = np.where(
                np.isinf(opens_s), np.minimum(USUAL_START_S, closes_s - 2 * HOUR_S), opens_s - HOUR_S
            )
            start_s = max(min(wanted_s.min(), shifts_s[lacks_start, 1].min() - 8 * HOUR_S), 0)
            shifts_s[lacks_start, 0] = start_s
            self.notes.append(f"Vehicles with no earliest time set off at {on_the_clock(start_s)}.")
        self.demands = Demands(
            np.array([order.size for order in self.orders], float),
            windows_s,
            np.array([order.service_s for order in self.orders], float),
            np.array([vehicle.capacity for vehicle in self.vehicles], float),
            shifts_s,
        )

    def _shift_s(self, vehicle: int) -> tuple[float, float]:
        try:
            earliest_s, latest_s = self.day.span_s(self.vehicles[vehicle].shift)
            if latest_s + DAY_S < earliest_s:
                raise InputError("Its shift ends before it begins.")
        except InputError as problem:
            raise InputError(f"{self.vehicles[vehicle].row}: {problem}") from None
        return earliest_s, latest_s + DAY_S * (latest_s < earliest_s)

    def _window_s(self, order: int, dawn_s: float | None) -> tuple[float, float]:
        try:
            earliest_s, latest_s = self.day.span_s(self.orders[order].window)
            is_by_night = dawn_s is not None and latest_s < max(dawn_s, earliest_s)
            if is_by_night and not self.day.is_named_in(self.orders[order].window):
                earliest_s, latest_s = earliest_s + DAY_S * (earliest_s <= latest_s), latest_s + DAY_S
            if latest_s < earliest_s:
                raise InputError(
                    f"Its window, {span_in_words(earliest_s, latest_s)}, closes before it opens."
                )
        except InputError as problem:
            self.problems.setdefault(order, str(problem))
            return -np.inf, np.inf
        return earliest_s, latest_s


def _how_read(what: str, sheet: OrderSheet | VehicleSheet) -> Iterator[str]:
    """Tell which columns were used, so that one under a name that we do not know is not missed unseen."""
    yield from (f"{what}: {note}" for note in sheet.table.notes)
    found = [
        f"{role} from {' and '.join(repr(sheet.table.header[column]) for column in columns)}"
        for role, columns in sheet.used.items()
        if columns
    ]
    expected = ("size", "window", "service time") if isinstance(sheet, OrderSheet) else ("capacity", "shift")
    yield f"{what}: {', '.join([*found, *(f'no {role}' for role in expected if not sheet.used.get(role))])}."
