"""The problem that a plan solves: orders and vehicles, with every time in seconds from one midnight."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.notes import Note
from router.core.times import DAY_S, HOUR_S
from router.features.fleet.tables import OrderSheet, VehicleSheet, Window
from router.tables.cells import WeeklyTime, moment_in
from router.traffic.calendar import Calendar

# A vehicle with no earliest time sets off at the usual time, or as the windows and its latest time ask.
USUAL_START_S = 8 * HOUR_S
USUAL_SHIFT_S = 8 * HOUR_S
START_BEFORE_OPENING_S = HOUR_S
START_BEFORE_DEADLINE_S = 2 * HOUR_S


class Demands(NamedTuple):
    """What each order asks and each vehicle offers. A limit that is not given is infinite."""

    sizes: Array
    windows_s: Array  # for each order, the earliest and the latest start of service
    service_s: Array
    capacities: Array
    shifts_s: Array  # for each vehicle, when it leaves and by when it must have finished


class StopTimes(NamedTuple):
    """A vehicle's times at each of its orders. `arrive_s` and `late_s` have one more entry, for its end."""

    arrive_s: Array
    start_s: Array
    leave_s: Array
    late_s: Array  # negative where there is time to spare

    @property
    def is_on_time(self) -> bool:
        return bool((self.late_s <= 0).all())

    @property
    def waits_s(self) -> Array:
        """How long the vehicle waits for each order's window to open."""
        waits_s: Array = self.start_s - self.arrive_s[:-1]
        return waits_s


def stop_times(demands: Demands, vehicle: int, orders: Sequence[int], legs_s: Array) -> StopTimes:
    """Return the times of a vehicle that leaves as its shift begins, and waits wherever it is early."""
    now_s, shift_end_s = demands.shifts_s[vehicle].tolist()
    arrivals_s = []
    starts_s = []
    leaves_s = []
    for order, leg_s in zip(orders, legs_s.tolist(), strict=False):
        arrivals_s.append(round(now_s + leg_s, 3))
        starts_s.append(max(arrivals_s[-1], demands.windows_s[order, 0]))
        now_s = starts_s[-1] + demands.service_s[order]
        leaves_s.append(now_s)
    arrive_s = np.array([*arrivals_s, round(now_s + legs_s[-1], 3)])
    deadlines_s = np.append(demands.windows_s[list(orders), 1], shift_end_s)
    # An impossible leg with no deadline gives inf - inf. That counts as late.
    with np.errstate(invalid="ignore"):
        late_s = np.nan_to_num(arrive_s - deadlines_s, nan=np.inf)
    return StopTimes(arrive_s, np.array(starts_s), np.array(leaves_s), late_s)


class Day:
    """The day of a plan: the earliest that a shift names, else that a window names, else a working day."""

    def __init__(self, calendar: Calendar, shifts: Iterable[Window], windows: Iterable[Window]) -> None:
        self.calendar = calendar
        named = self.dates_in(shifts) or self.dates_in(windows)
        self.is_named = bool(named)
        self.date = min(named, default=calendar.read("12:00").date())
        # Midnight is taken as 12 hours before noon, so that 08:00 is 8 hours later even if the clocks change.
        self.midnight_s = datetime.combine(self.date, time(12), calendar.zone).timestamp() - 12 * HOUR_S

    def dates_in(self, windows: Iterable[Window]) -> list[date]:
        """Return the days that these windows name. A cell that is no time is reported by `seconds`."""
        dates = []
        for window in windows:
            for cell in window:
                if not isinstance(cell, timedelta | None):
                    with suppress(InputError):
                        dates.append(self.calendar.read(cell).date())
        return dates

    def seconds(self, window: Window) -> tuple[float, float]:
        """Return a window's two times, which are infinite where none is given. Closing at 00:00 is 24:00."""
        earliest, latest = window
        earliest_s = -math.inf if earliest is None else self._since_midnight_s(earliest)
        latest_s = math.inf if latest is None else self._since_midnight_s(latest)
        return earliest_s, latest_s or DAY_S

    def _since_midnight_s(self, cell: Any) -> float:
        if isinstance(cell, timedelta):
            return cell.total_seconds()
        moment = self.calendar.read(cell)
        if isinstance(moment_in(cell), WeeklyTime):
            # "Sat 08:30" means the first Saturday from the plan's day on, not from today on.
            days_later = (moment.weekday() - self.date.weekday()) % 7
            moment = datetime.combine(self.date + timedelta(days_later), moment.timetz())
        return moment.timestamp() - self.midnight_s

    def moment(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(self.midnight_s + seconds, UTC).astimezone(self.calendar.zone)


class FleetProblem:
    """The orders and vehicles of a plan.

    Attributes:
        unreadable: Why an order's row cannot be used, by its position.
        notes: How the tables were read, and what was assumed.
    """

    def __init__(self, orders: OrderSheet, vehicles: VehicleSheet, calendar: Calendar) -> None:
        if len(units := orders.load_units | vehicles.load_units) > 1:
            raise InputError(
                f"Sizes and capacities are in {' and '.join(sorted(units))}. Give all in one unit."
            )
        self.orders = orders.orders
        self.vehicles = vehicles.vehicles
        self.unreadable = {index: order.problem for index, order in enumerate(self.orders) if order.problem}
        self.day = Day(
            calendar, [vehicle.shift for vehicle in self.vehicles], [order.window for order in self.orders]
        )
        self.notes = [
            *_how_read("Orders", orders, expected=("size", "window", "service time")),
            *_how_read("Vehicles", vehicles, expected=("capacity", "shift")),
        ]
        shifts_s = np.array([self._shift_s(vehicle) for vehicle in range(len(self.vehicles))], float)
        has_night_shift = (np.isfinite(shifts_s) & (shifts_s > DAY_S)).any()
        first_start_s = shifts_s[:, 0].min() if has_night_shift else None
        windows_s = np.array(
            [self._window_s(order, first_start_s) for order in range(len(self.orders))], float
        )
        lacks_start = np.isinf(shifts_s[:, 0])
        if lacks_start.any():
            start_s = _default_start_s(windows_s, shifts_s[lacks_start, 1].min())
            shifts_s[lacks_start, 0] = start_s
            self.notes.append(
                Note("assumed", f"Vehicles with no earliest time set off at {clock_text(start_s)}.")
            )
        self.demands = Demands(
            sizes=np.array([order.size for order in self.orders], float),
            windows_s=windows_s,
            service_s=np.array([order.service_s for order in self.orders], float),
            capacities=np.array([vehicle.capacity for vehicle in self.vehicles], float),
            shifts_s=shifts_s,
        )

    def _shift_s(self, vehicle: int) -> tuple[float, float]:
        """Return when a shift begins and ends. One such as 22:00-06:00 ends on the next day."""
        try:
            begins_s, ends_s = self.day.seconds(self.vehicles[vehicle].shift)
            if ends_s < begins_s:
                ends_s += DAY_S
            if ends_s < begins_s:
                raise InputError("Its shift ends before it begins.")
        except InputError as error:
            raise InputError(f"{self.vehicles[vehicle].row_name}: {error}") from None
        return begins_s, ends_s

    def _window_s(self, order: int, first_start_s: float | None) -> tuple[float, float]:
        """Return when an order's window opens and closes. One that cannot be read goes into `unreadable`.

        `first_start_s` is given only if some shift passes midnight. A window that names no day then closes on
        the next day if it would otherwise close before it opens, or before any vehicle has set off.
        """
        window = self.orders[order].window
        try:
            opens_s, closes_s = self.day.seconds(window)
            closes_too_soon = first_start_s is not None and closes_s < max(first_start_s, opens_s)
            if closes_too_soon and not self.day.dates_in([window]):
                if opens_s <= closes_s:
                    opens_s += DAY_S
                closes_s += DAY_S
            if closes_s < opens_s:
                raise InputError(f"Its window, {window_text(opens_s, closes_s)}, closes before it opens.")
        except InputError as error:
            self.unreadable.setdefault(order, str(error))
            return -np.inf, np.inf
        return opens_s, closes_s


def _default_start_s(windows_s: Array, shift_end_s: float) -> float:
    """Return a time to set off that suits the first window, and is not long before there is work to do."""
    opens_s, closes_s = windows_s.T
    without_opening_s = np.minimum(USUAL_START_S, closes_s - START_BEFORE_DEADLINE_S)
    wanted_s = np.where(np.isinf(opens_s), without_opening_s, opens_s - START_BEFORE_OPENING_S)
    return float(max(min(wanted_s.min(), shift_end_s - USUAL_SHIFT_S), 0))


def _how_read(title: str, table: OrderSheet | VehicleSheet, expected: Sequence[str]) -> Iterator[Note]:
    """Say which columns were used and which are missing, so that the user notices one that was not known."""
    for note in table.sheet.notes:
        yield Note("input", f"{title}: {note}")
    found = [
        f"{meaning} from {' and '.join(repr(table.sheet.header[column]) for column in columns)}"
        for meaning, columns in table.columns.items()
        if columns
    ]
    missing = [f"no {meaning}" for meaning in expected if not table.columns[meaning]]
    yield Note("columns", f"{title}: {', '.join(found + missing)}.")


def clock_text(seconds: float) -> str:
    """Return a time such as 08:30. It is rounded down, so that one within a window never reads as late."""
    days, minutes = divmod(int(seconds // 60), 24 * 60)
    text = f"{minutes // 60:02}:{minutes % 60:02}"
    return f"{text} ({days:+} d)" if days else text


def window_text(opens_s: float, closes_s: float) -> str:
    if math.isinf(opens_s):
        return "" if math.isinf(closes_s) else f"by {clock_text(closes_s)}"
    opens = clock_text(opens_s)
    return f"from {opens}" if math.isinf(closes_s) else f"{opens}–{clock_text(closes_s)}"
