"""The orders and vehicles of a plan, with their times read."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from router.core.errors import InputError
from router.core.times import DAY_S, HOUR_S
from router.features.fleet.search import Demands
from router.features.fleet.tables import OrderSheet, VehicleSheet
from router.tables.cells import YEARS, date_and_time, text_of, time_of_day_s
from router.traffic.calendar import Calendar

# The day of a plan, and its times as seconds from that day's midnight.

_FRACTION = re.compile(r"0[.,](\d|\d{3,}|[6-9]\d)")  # of a day, as spreadsheets hold a time


class Day:
    """The first day that any group of cells names, in the first group that names one; else a weekday."""

    def __init__(self, calendar: Calendar, *groups: Iterable[Any]) -> None:
        self.calendar = calendar
        named = next(filter(None, (list(self._dates(cells)) for cells in groups)), [])
        self.is_named = bool(named)
        self.date = min(named, default=calendar.read("12:00").date())
        # Counted back from noon, working hours keep their names on a day when the clocks change.
        self.midnight_s = datetime.combine(self.date, time(12), calendar.zone).timestamp() - 12 * HOUR_S

    def _dates(self, cells: Iterable[Any]) -> Iterable[date]:
        for cell in cells:
            if cell is not None and _time_of_day_s(cell) is None:
                with suppress(InputError):  # its row is blamed when its span is read
                    yield self.calendar.read(cell).date()

    def span_s(self, cells: Sequence[Any]) -> tuple[float, float]:
        """Return an earliest and a latest time, which are infinite where none is given."""
        earliest, latest = cells
        return (
            -math.inf if earliest is None else self._seconds(earliest),
            math.inf if latest is None else self._seconds(latest) or DAY_S,
        )

    def is_named_in(self, cells: Iterable[Any]) -> bool:
        return any(self._dates(cells))

    def _seconds(self, cell: Any) -> float:
        if (seconds := _time_of_day_s(cell)) is not None:
            return seconds
        moment = self.calendar.read(cell)
        if isinstance(cell, str) and cell.strip()[0].isalpha() and not date_and_time(cell.strip()):
            # A weekday is the plan's own, or the next such.
            day = self.date + timedelta((moment.weekday() - self.date.weekday()) % 7)
            moment = datetime.combine(day, moment.timetz())
        return moment.timestamp() - self.midnight_s

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(self.midnight_s + seconds, UTC).astimezone(self.calendar.zone)


def _time_of_day_s(cell: Any) -> float | None:
    """Return the seconds of a time that names no day, or None for anything else."""
    if isinstance(cell, datetime) and cell.year < YEARS.start:  # a spreadsheet's day zero
        cell = cell.time()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time):
        return time_of_day_s(cell)
    text = text_of(cell).strip().lstrip("'")
    if _FRACTION.fullmatch(text) or text == "0.25":
        return round(float(text.replace(",", ".")) * DAY_S)
    return time_of_day_s(text)


def on_the_clock(seconds: float) -> str:
    """Return a time to the minute below, so that one within a window never reads as past it."""
    days, minutes = divmod(int(seconds // 60), 24 * 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f" ({days:+} d)" if days else "")


def span_in_words(earliest_s: float, latest_s: float) -> str:
    if math.isinf(earliest_s):
        return "" if math.isinf(latest_s) else f"by {on_the_clock(latest_s)}"
    start = on_the_clock(earliest_s)
    return f"from {start}" if math.isinf(latest_s) else f"{start}–{on_the_clock(latest_s)}"


# The orders and vehicles of a plan, with their times read.

USUAL_START_S = 8 * HOUR_S


class Work:
    """Orders and vehicles are known by their positions. `problems` holds the orders that cannot be read."""

    def __init__(self, orders: OrderSheet, vehicles: VehicleSheet, calendar: Calendar) -> None:
        if len(units := orders.units | vehicles.units) > 1:
            raise InputError(
                f"Sizes and capacities are in {' and '.join(sorted(units))}. Give all in one unit."
            )
        self.orders = orders.orders
        self.vehicles = vehicles.vehicles
        self.order_sheet = orders
        self.vehicle_sheet = vehicles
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
                earliest_s = earliest_s + DAY_S * (earliest_s <= latest_s)
                latest_s = latest_s + DAY_S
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
