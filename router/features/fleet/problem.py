"""The problem that a plan solves: the two tables, joined into `Demands` on one day."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.notes import Note
from router.core.units import DAY_S, HOUR_S
from router.features.fleet.columns import Column, NamedDay, Window, holds_yes_or_no
from router.features.fleet.loads import Load, pair_loads
from router.features.fleet.rules import ANY_TIME, Demands, Span
from router.features.fleet.tables import Order, OrderSheet, Vehicle, VehicleSheet
from router.search.graph import NONE
from router.tables.cells import WEEKDAYS, WeeklyTime, count_filled, moment_in
from router.tables.columns import find_column, folded
from router.tables.sheet import Sheet
from router.traffic.calendar import Calendar

# A vehicle with no earliest time sets off at the usual time, or as the windows and its latest time ask.
USUAL_START_S = 8 * HOUR_S
USUAL_SHIFT_S = 8 * HOUR_S
START_BEFORE_OPENING_S = HOUR_S
START_BEFORE_DEADLINE_S = 2 * HOUR_S
MAX_OVERNIGHT_SHIFT_S = 16 * HOUR_S  # a longer one, as from 9:00 to 5:00, is more likely a slip


class Day:
    """A plan's day: the one chosen, else the first that a shift or a window names, else a working day."""

    def __init__(
        self,
        calendar: Calendar,
        shifts: Iterable[Window],
        windows: Iterable[Window],
        chosen: NamedDay | None = None,
    ) -> None:
        self.calendar = calendar
        if isinstance(chosen, int):
            chosen = calendar.read(f"{WEEKDAYS[chosen]} 12:00").date()
        named = [chosen] if chosen else self.dates_in(shifts) or self.dates_in(windows)
        self.is_named = bool(named)
        self.date = min(named, default=calendar.read("12:00").date())
        # Midnight is taken as 12 hours before noon, so that 08:00 is 8 hours later even if the clocks change.
        self.midnight_s = datetime.combine(self.date, time(12), calendar.zone).timestamp() - 12 * HOUR_S

    def is_same(self, day: NamedDay | None) -> bool:
        """Tell whether a row that names this day, or none, belongs in the plan."""
        return day in (None, self.date, self.date.weekday())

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


class Sites:
    """The rows of every matrix: the orders, their pickups, the distinct depots, and last `anywhere`.

    Attributes:
        stops: Each site but the last, as the user gave it.
        pickups: For each order, the site of its pickup, or NONE.
        ends: For each vehicle, the sites at which it starts and ends.
        reloads: For each vehicle, the site at which it loads again, or NONE.
        anywhere: The site of all open ends. It is no distance from any other.
    """

    def __init__(self, orders: Sequence[Order], vehicles: Sequence[Vehicle]) -> None:
        self.stops = [order.stop for order in orders]
        self._site_of: dict[tuple[object, str], int] = {}
        self.pickups = np.array([self._add(index, order.pickup) for index, order in enumerate(orders)])
        # A depot is a site for each of its uses, since only arrivals keep to the kerb, and reloads take time.
        self.ends = np.array(
            [(self._add("start", each.start), self._add("end", each.end)) for each in vehicles]
        )
        self.reloads = np.array(
            [self._add(("reload", each.reload_s), each.start) if each.reloads else NONE for each in vehicles]
        )
        self.anywhere = len(self.stops)
        self.ends[self.ends == NONE] = self.anywhere

    def _add(self, use: object, stop: Any) -> int:
        if stop is None:
            return NONE
        key = (use, repr(stop))
        if key not in self._site_of:
            self._site_of[key] = len(self.stops)
            self.stops.append(stop)
        return self._site_of[key]

    def path(self, vehicle: int, sequence: Sequence[int]) -> list[int]:
        """Return a vehicle's sites from its start to its end."""
        start, end = self.ends[vehicle].tolist()
        return [start, *sequence, end]


class FleetProblem:
    """The orders and vehicles of a plan.

    Attributes:
        loads: The kinds of load, one for each column of the sizes and capacities in `demands`.
        is_working: For each vehicle, whether it works on the plan's day.
        excluded: The orders that no vehicle may serve wherever they are, with reasons such as a bad cell.
        notes: How the tables were read, and what was assumed.
    """

    def __init__(
        self, orders: OrderSheet, vehicles: VehicleSheet, calendar: Calendar, day: NamedDay | None = None
    ) -> None:
        orders, vehicles = _with_flags_as_skills(orders, vehicles)
        self.orders = orders.orders
        self.vehicles = vehicles.vehicles
        self.sites = Sites(self.orders, self.vehicles)
        self.loads = pair_loads(orders.loads, vehicles.loads, orders.sheet)
        self.excluded = {index: order.problem for index, order in enumerate(self.orders) if order.problem}
        self.notes = list(_how_read(orders, vehicles, self.loads))
        self.day, self.is_working = self._choose_day(calendar, day)

        shifts_s = np.array([self._shift_s(vehicle) for vehicle in self.vehicles], float)
        shifts_s[~self.is_working] = shifts_s[self.is_working][0]  # so that they do not stretch the day
        has_night_shift = (np.isfinite(shifts_s) & (shifts_s > DAY_S)).any()
        first_start_s = shifts_s[:, 0].min() if has_night_shift else None
        order_at, spans_s, service_s = self._site_demands(first_start_s)
        lacks_start = np.isinf(shifts_s[:, 0])
        if lacks_start.any():
            first_spans_s = np.array([spans[0] for spans in spans_s], float)[order_at != NONE]
            start_s = _default_start_s(first_spans_s, shifts_s[lacks_start, 1].min())
            shifts_s[lacks_start, 0] = start_s
            self.notes.append(
                Note("assumed", f"Vehicles with no earliest time may set off from {clock_text(start_s)}.")
            )
        if any(each.break_s and each.break_window == (None, None) for each in self.vehicles):
            self.notes.append(
                Note("assumed", "A break with no window begins in the middle third of its shift.")
            )

        self.demands = Demands(
            sizes=self._sizes(orders.sheet),
            priorities=np.array([order.priority for order in self.orders], float),
            pickups=self.sites.pickups,
            allowed=self._allowed(),
            order_at=order_at,
            spans_s=spans_s,
            service_s=service_s,
            capacities=self._capacities(vehicles.sheet),
            shifts_s=shifts_s,
            max_stops=np.array([vehicle.max_stops for vehicle in self.vehicles], float),
            max_reloads=np.array([vehicle.reloads for vehicle in self.vehicles], float),
            reload_sites=self.sites.reloads,
            break_s=np.array([vehicle.break_s for vehicle in self.vehicles], float) * self.is_working,
            break_windows_s=np.array([self._break_window_s(*each) for each in enumerate(shifts_s.tolist())]),
        )

    def _choose_day(self, calendar: Calendar, chosen: NamedDay | None) -> tuple[Day, Array]:
        """Return the day, and which vehicles work on it. The orders of other days are excluded."""
        shifts = [vehicle.shift for vehicle in self.vehicles]
        windows = [span for order in self.orders for span in (*order.spans, *order.pickup_spans)]
        usual = Day(calendar, shifts, windows)
        order_days = [order.day for order in self.orders]
        vehicle_days = [vehicle.day for vehicle in self.vehicles]
        if chosen is None and {*order_days, *vehicle_days} == {None}:
            return usual, np.ones(len(shifts), bool)

        for index, shift in enumerate(shifts):
            if vehicle_days[index] is None:
                vehicle_days[index] = min(usual.dates_in([shift]), default=None)
        if chosen is None:
            choices = [set(days) - {None} for days in (vehicle_days, order_days)]
            chosen = next((days.pop() for days in choices if len(days) == 1), None)
        if chosen is None:
            named = dict.fromkeys(
                _day_text(each) for each in (*order_days, *vehicle_days) if each is not None
            )
            raise InputError(
                f"The tables are for several days: {', '.join(named):.200}. A plan is for one. "
                "Choose it with day= or --day, or give the vehicles its date."
            )
        # A weekday means the tables' own date of that weekday, if they have one.
        dates = [each for each in (*order_days, *vehicle_days) if isinstance(each, date)]
        chosen = min((each for each in dates if each.weekday() == chosen), default=chosen)
        day = Day(calendar, shifts, windows, chosen)
        is_working = np.array([day.is_same(each) for each in vehicle_days])
        if not is_working.any():
            raise InputError(f"No vehicle works on {_day_text(day.date)}.")
        for order, due in enumerate(order_days):
            if due is not None and not day.is_same(due):
                self.excluded.setdefault(order, f"It is for another day, {_day_text(due)}.")
        return day, is_working

    def _shift_s(self, vehicle: Vehicle) -> Span:
        """Return when a shift begins and ends. One such as 22:00-06:00 ends on the next day."""
        try:
            begins_s, ends_s = self.day.seconds(vehicle.shift)
            if ends_s < begins_s and ends_s + DAY_S - begins_s <= MAX_OVERNIGHT_SHIFT_S:
                ends_s += DAY_S
            if ends_s < begins_s:
                raise InputError(f"Its shift, {window_text([(begins_s, ends_s)])}, ends before it begins.")
        except InputError as error:
            raise InputError(f"{vehicle.row_name}: {error}") from None
        return begins_s, ends_s

    def _break_window_s(self, index: int, shift_s: Sequence[float]) -> Span:
        vehicle = self.vehicles[index]
        begins_s, ends_s = shift_s
        length_s = ends_s - begins_s if math.isfinite(ends_s) else USUAL_SHIFT_S
        if not (vehicle.break_s and self.is_working[index]) or vehicle.break_window == (None, None):
            return begins_s + length_s / 3, begins_s + 2 * length_s / 3
        try:
            first_start_s = begins_s if DAY_S < ends_s < math.inf else None
            opens_s, closes_s = self._span_s(vehicle.break_window, first_start_s)
            if closes_s < begins_s:
                raise InputError("Its break's window closes before its shift begins.")
        except InputError as error:
            raise InputError(f"{vehicle.row_name}: {error}") from None
        opens_s = max(opens_s, begins_s)
        return opens_s, closes_s if math.isfinite(closes_s) else max(opens_s, begins_s + length_s)

    def _span_s(self, span: Window, first_start_s: float | None) -> Span:
        """Return when a span opens and closes.

        `first_start_s` is given only if a shift passes midnight. A span that names no day then closes on the
        next day if it would otherwise close before it opens, or before any vehicle has set off.
        """
        opens_s, closes_s = self.day.seconds(span)
        closes_too_soon = first_start_s is not None and closes_s < max(first_start_s, opens_s)
        if closes_too_soon and not self.day.dates_in([span]):
            if opens_s <= closes_s:
                opens_s += DAY_S
            closes_s += DAY_S
        if closes_s < opens_s:
            raise InputError(f"Its window, {window_text([(opens_s, closes_s)])}, closes before it opens.")
        return opens_s, closes_s

    def _site_demands(self, first_start_s: float | None) -> tuple[Array, list[list[Span]], Array]:
        """Return each site's order, spans and service time. An order with senseless times is excluded."""
        count = self.sites.anywhere + 1
        order_at = np.full(count, NONE)
        spans_s = [[ANY_TIME] for _ in range(count)]
        service_s = np.zeros(count)
        for index, order in enumerate(self.orders):
            for site, spans in ((index, order.spans), (self.sites.pickups[index], order.pickup_spans)):
                if site == NONE:
                    continue
                order_at[site] = index
                service_s[site] = order.service_s
                try:
                    if index not in self.excluded:
                        spans_s[site] = _merged([self._span_s(span, first_start_s) for span in spans])
                except InputError as error:
                    self.excluded[index] = str(error)
        for vehicle, site in zip(self.vehicles, self.sites.reloads.tolist(), strict=True):
            if site != NONE:
                service_s[site] = vehicle.reload_s
        return order_at, spans_s, service_s

    def _sizes(self, sheet: Sheet) -> Array:
        sizes = np.zeros((len(self.orders), len(self.loads)))
        for order, row in enumerate(sheet.rows):
            try:
                sizes[order] = [load.size_in(row) for load in self.loads]
            except InputError as error:
                self.excluded.setdefault(order, str(error))
        return sizes

    def _capacities(self, sheet: Sheet) -> Array:
        capacities = np.zeros((len(self.vehicles), len(self.loads)))
        for vehicle, row in enumerate(sheet.rows):
            try:
                capacities[vehicle] = [load.capacity_in(row) for load in self.loads]
            except InputError as error:
                raise InputError(f"{self.vehicles[vehicle].row_name}: {error}") from None
        return capacities

    def _allowed(self) -> Array:
        """Return which vehicles may serve each order. One that none may serve is excluded."""
        offered = [_offered(vehicle.skills) for vehicle in self.vehicles]
        has_skill = {
            skill: np.array(
                [folded(skill) in each or set(map(folded, skill.split())) <= each for each in offered]
            )
            for skill in {skill for order in self.orders for skill in order.skills}
        }
        is_named = {name: self._vehicles_named(name) for name in {order.vehicle for order in self.orders}}
        allowed = np.zeros((len(self.orders), len(self.vehicles)), bool)
        for index, order in enumerate(self.orders):
            if index in self.excluded:
                continue
            allowed[index] = is_named[order.vehicle]
            for skill in order.skills:
                allowed[index] &= has_skill[skill]
            if not is_named[order.vehicle].any():
                self.excluded[index] = f"Its vehicle, {order.vehicle!r:.40}, is not among the day's vehicles."
            elif not allowed[index].any():
                who = f"Its vehicle, {order.vehicle}, does not have" if order.vehicle else "No vehicle has"
                self.excluded[index] = f"{who} the skills that it needs: {', '.join(order.skills):.200}."
        return allowed

    def _vehicles_named(self, name: str) -> Array:
        """Return the working vehicles that an order's `vehicle` means. An empty one means all."""
        is_named = np.array([not name or str(each.id) == name for each in self.vehicles]) & self.is_working
        if not is_named.any():
            # An id that a roster repeats has gained its row's number.
            ids = (re.sub(r" \(row \d+\)$", "", str(each.id)) for each in self.vehicles)
            is_named = np.array([folded(each) == folded(name) for each in ids]) & self.is_working
        found: Array = is_named
        return found


def _offered(skills: Sequence[str]) -> set[str]:
    """Return a vehicle's skills, folded. A cell with no commas may also list them with spaces."""
    offered = set(map(folded, skills))
    if len(skills) == 1 and (parts := set(map(folded, skills[0].split()))).isdisjoint(
        ("no", "not", "non", "without")
    ):
        offered |= parts
    return offered


def _with_flags_as_skills(orders: OrderSheet, vehicles: VehicleSheet) -> tuple[OrderSheet, VehicleSheet]:
    """Read a column of yes and no, such as "chilled", as a skill if the vehicles name it too."""
    taken = {*chain(*orders.columns.values()), *(each.index for each in orders.loads)}
    offered = set().union(*(_offered(vehicle.skills) for vehicle in vehicles.vehicles))

    for column, name in enumerate(orders.sheet.header):
        if column in taken or not holds_yes_or_no(orders.sheet.column(column)):
            continue
        twin = find_column(vehicles.sheet.header, [name])
        # The added "no" lets an empty column count: then no vehicle has the skill.
        if twin is not None and holds_yes_or_no([*vehicles.sheet.column(twin), "no"]):
            vehicles = _offering(vehicles, Column(vehicles.sheet, twin), folded(name))
        elif folded(name) not in offered:
            continue
        orders = _needing(orders, Column(orders.sheet, column))
    return orders, vehicles


def _offering(table: VehicleSheet, flags: Column, skill: str) -> VehicleSheet:
    """Give a skill to each vehicle that says yes."""
    vehicles = []
    for vehicle, row in zip(table.vehicles, table.sheet.rows, strict=True):
        try:
            added = [skill] if flags.says_yes(row) else []
        except InputError as error:
            raise InputError(f"{vehicle.row_name}: {error}") from None
        vehicles.append(vehicle._replace(skills=[*vehicle.skills, *added]))
    columns = table.columns | {"skills": table.columns["skills"] + flags.used}
    return table._replace(vehicles=vehicles, columns=columns)


def _needing(table: OrderSheet, flags: Column) -> OrderSheet:
    """Make each order that says yes need the column's skill. One that says something else gets a problem."""
    orders = []
    for order, row in zip(table.orders, table.sheet.rows, strict=True):
        try:
            added = [flags.name] if flags.says_yes(row) else []
            orders.append(order._replace(skills=[*order.skills, *added]))
        except InputError as error:
            orders.append(order._replace(problem=order.problem or str(error)))
    columns = table.columns | {"skills": table.columns["skills"] + flags.used}
    return table._replace(orders=orders, columns=columns)


def _merged(spans_s: Iterable[Span]) -> list[Span]:
    """Return spans in rising order, with those that overlap joined."""
    merged: list[Span] = []
    for opens_s, closes_s in sorted(spans_s):
        if merged and opens_s <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], closes_s))
        else:
            merged.append((opens_s, closes_s))
    return merged


def _default_start_s(windows_s: Array, shift_end_s: float) -> float:
    """Return a time to set off that suits the first window, and is not long before there is work to do."""
    opens_s, closes_s = windows_s.T
    without_opening_s = np.minimum(USUAL_START_S, closes_s - START_BEFORE_DEADLINE_S)
    wanted_s = np.where(np.isinf(opens_s), without_opening_s, opens_s - START_BEFORE_OPENING_S)
    return float(max(min(wanted_s.min(), shift_end_s - USUAL_SHIFT_S), 0))


def _how_read(orders: OrderSheet, vehicles: VehicleSheet, loads: Sequence[Load]) -> Iterator[Note]:
    """Say which columns bind the plan and which do not, so that the user notices one that was not known."""
    sizes = [column for load in loads for each in load.sizes for column in each.used]
    capacities = [column for load in loads if load.capacity for column in load.capacity.used]
    # A size that is held against no capacity binds nothing.
    yield from _columns_notes("Orders", orders.sheet, orders.columns | {"size": sizes if capacities else []})
    yield from _columns_notes("Vehicles", vehicles.sheet, vehicles.columns | {"capacity": capacities})
    pairs = [
        f"{' + '.join(repr(each.name) for each in load.sizes)} against {load.capacity.name!r}"
        for load in loads
        if load.capacity
    ]
    if len(pairs) > 1:
        yield Note("columns", f"Loads: {'; '.join(pairs)}.")


def _columns_notes(title: str, sheet: Sheet, columns: dict[str, list[int]]) -> Iterator[Note]:
    for note in sheet.notes:
        yield Note("input", f"{title}: {note}")
    found = [
        f"{meaning} from {' and '.join(repr(sheet.header[column]) for column in dict.fromkeys(used))}"
        for meaning, used in columns.items()
        if used and meaning != "place"
    ]
    expected = ("size", "capacity", "window", "shift", "service time")
    missing = [f"no {meaning}" for meaning in expected if columns.get(meaning) == []]
    yield Note("columns", f"{title}: {', '.join(found + missing)}.")
    used = set(chain(*columns.values()))
    carried = [
        repr(name)
        for index, name in enumerate(sheet.header)
        if index not in used and count_filled(sheet.column(index))
    ]
    if carried:
        yield Note(
            "carried", f"{title}: only carried along, with no effect on the plan: {', '.join(carried)}."
        )


def _day_text(day: NamedDay) -> str:
    return WEEKDAYS[day].title() if isinstance(day, int) else f"{day:%A %Y-%m-%d}"


def clock_text(seconds: float) -> str:
    """Return a time such as 08:30. It is rounded down, so that one within a window never reads as late."""
    days, minutes = divmod(int(seconds // 60), 24 * 60)
    text = f"{minutes // 60:02}:{minutes % 60:02}"
    return f"{text} ({days:+} d)" if days else text


def window_text(spans_s: Sequence[Span]) -> str:
    """Return a text such as "by 10:00 or 14:00–16:00". It is empty if any time will do."""
    texts = []
    for opens_s, closes_s in spans_s:
        if math.isinf(opens_s):
            texts.append("" if math.isinf(closes_s) else f"by {clock_text(closes_s)}")
        elif math.isinf(closes_s):
            texts.append(f"from {clock_text(opens_s)}")
        else:
            texts.append(f"{clock_text(opens_s)}–{clock_text(closes_s)}")
    return " or ".join(texts)
