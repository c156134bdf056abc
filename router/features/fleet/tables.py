"""Reading a fleet's two tables: the orders and the vehicles."""

import math
from collections.abc import Hashable, Iterable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple, TypeAlias

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import (
    SECONDS_IN,
    Quantity,
    TimesOfDay,
    WeeklyTime,
    date_and_time,
    duration_s,
    is_blank,
    moment_in,
    quantity_in,
    text_of,
    window_ends,
    with_years_first,
)
from router.tables.columns import Parts, find_column, find_parts, folded, refuse_twins, words_in
from router.tables.options import TableLike
from router.tables.reading import read_table
from router.tables.sheet import Row, Sheet
from router.tables.stops import StopColumns, holds_stop, read_stops, row_titles, shared_areas, stop_of

MAX_ORDERS = 3000
MAX_VEHICLES = 500
MAX_AMOUNT = 1e12

# The usual names of the columns. The likeliest comes first. Case, spaces and a unit in brackets do not count.
ORDER_IDS = (
    "id orderid order orderno ordernumber ordernr orderref ref reference jobid job jobno auftrag auftragsnr "
    "auftragsnummer commande encomenda pedido " + " ".join(label.replace(" ", "") for label in words.LABELS)
)
VEHICLE_IDS = (
    "id vehicleid vehicle van name registration reg plate driver fahrzeug kennzeichen véhicule veículo"
)
EARLIEST = (
    "earliest earliesttime earliestarrival earlieststart earliestdelivery windowstart windowfrom twstart "
    "timewindowstart timefrom fromtime starttime shiftstart shiftfrom notbefore deliverfrom deliverafter "
    "availablefrom readytime opens after frühestens beginn schichtbeginn auplustôt início"
)
LATEST = (
    "latest latesttime latestarrival latestend latestdelivery windowend windowto twend timewindowend timeto "
    "totime endtime finishtime shiftend shiftto notafter deliverby deliverbefore availableuntil deadline "
    "duetime closes before until spätestens schichtende auplustard fim"
)
WINDOWS = (
    "window timewindow deliverywindow slot timeslot deliveryslot shift hours zeitfenster schicht horário"
)
# These name times in some tables, and places or dates in others. Their cells decide.
MAYBE_EARLIEST = "from start open von ab de desde"
MAYBE_LATEST = "to end finish close due by bis ende até"
SIZES = (
    "size weight weightkg kg load demand quantity qty amount units parcels packages boxes crates pallets "
    "volume gewicht menge poids peso quantidade"
)
CAPACITIES = (
    f"capacity capacitykg capacityt cap payload maxload maxweight kapazität nutzlast capacidade {SIZES}"
)
SERVICE_TIMES = (
    "servicemin serviceminutes servicemins service servicetime servicetimemin serviceduration services "
    "serviceseconds stopmin stoptime duration durationmin minutes mins dwell unloading "
    "standzeit dauer serviço"
)
PROFILES = "profile vehicletype type kind profil typ perfil tipo"
# The roles of a vehicle's stops, as in start_lat.
STARTS = ("start", "from", "origin", "von")
DEPOTS = ("depot", "base", "garage", "warehouse", "lager", "armazem")
ENDS = ("end", "to", "finish", "destination", "ende", "ziel")

# What cells may say.
OPEN_ENDS = ("open", "any", "anywhere", "last", "laststop")
LOAD_UNITS = {
    **dict.fromkeys(("t", "tonne", "tonnes", "ton", "tons"), "t"),
    **dict.fromkeys(("kg", "kgs"), "kg"),
    **dict.fromkeys(("lb", "lbs"), "lb"),
    **dict.fromkeys(("l", "litres", "liters"), "l"),
    **{unit: unit for unit in ("g", "m3", "pallets", "parcels", "boxes", "crates")},
}
SERVICE_UNITS_S = SECONDS_IN | {"m": 60}  # in a service time, "m" cannot mean metres
BUILT_IN_PROFILES = {
    **dict.fromkeys(("van", "transporter", "pkw", "carrinha"), "car"),
    **dict.fromkeys(("truck", "hgv", "lkw", "camion", "camiao"), "lorry"),
    **dict.fromkeys(("bicycle", "cargobike"), "bike"),
}

# An earliest and a latest time. Each is None if it is not given, a timedelta from midnight if it is a time of
# day, and otherwise the cell itself, which may name a day.
Window: TypeAlias = Sequence[Any]


class Order(NamedTuple):
    id: Hashable
    title: str  # its id, with the customer's name if there is one
    stop: Any
    size: float = 0
    window: Window = (None, None)
    service_s: float = 0
    problem: str = ""  # why its row cannot be read


class Vehicle(NamedTuple):
    id: Hashable
    row_name: str  # how a message names it
    start: Any
    end: Any  # None if it ends at its last stop
    capacity: float
    shift: Window
    profile: str  # empty for that of the map

    @property
    def built_in_profile(self) -> str:
        """The name of the built-in profile that is meant, as "car" is by "Van"."""
        return BUILT_IN_PROFILES.get(folded(self.profile), self.profile.lower())


class OrderSheet(NamedTuple):
    sheet: Sheet
    orders: list[Order]
    load_units: set[str]
    columns: dict[str, list[int]]  # for each meaning, such as "size", the columns that were read as it


class VehicleSheet(NamedTuple):
    sheet: Sheet
    vehicles: list[Vehicle]
    load_units: set[str]
    columns: dict[str, list[int]]


def read_orders(table: TableLike) -> OrderSheet:
    """Read every row. One that makes no sense gets a `problem`, and holds up no other."""
    if _is_empty_list(table) or not (stops := read_stops(table)).stops:
        raise InputError("There are no orders. Give a table with a row for each.")
    sheet = stops.sheet
    if len(sheet.rows) > MAX_ORDERS:
        raise InputError(
            f"A plan takes up to {MAX_ORDERS:,} orders, not {len(sheet.rows):,}. Split them by area."
        )
    id_column = _Column(sheet, ORDER_IDS)
    sizes = _AmountColumn(sheet, SIZES)
    service_times = _AmountColumn(sheet, SERVICE_TIMES)
    windows = _WindowColumns(sheet)
    ids = _unique_ids(sheet, id_column)
    titles = row_titles(sheet, list(map(str, ids)))

    orders = []
    for index, row in enumerate(sheet.rows):
        order = Order(ids[index], titles[index], stops.stops[index], problem=stops.problems.get(index, ""))
        try:
            size = sizes.amount(row)
            service_s = _service_s(service_times, row)
            order = order._replace(
                size=size.number if size else 0, window=windows.window(index), service_s=service_s
            )
        except InputError as error:
            order = order._replace(problem=order.problem or str(error))
        orders.append(order)
    columns = {
        "id": id_column.used,
        "size": sizes.used,
        "service time": service_times.used,
        "window": windows.used,
    }
    return OrderSheet(sheet, orders, sizes.load_units(), columns)


def read_vehicles(table: TableLike) -> VehicleSheet:
    """Read every row. A bad one is an error, since leaving it out would change the whole plan."""
    wanted = "start: an address, or start_lat and start_lon."
    if _is_empty_list(table) or not (sheet := read_table(table, _has_start, wanted)).rows:
        raise InputError("There are no vehicles. Give a table with a row for each.")
    if len(sheet.rows) > MAX_VEHICLES:
        raise InputError(f"A plan takes up to {MAX_VEHICLES:,} vehicles, not {len(sheet.rows):,}.")
    id_column = _Column(sheet, VEHICLE_IDS)
    capacities = _AmountColumn(sheet, CAPACITIES)
    profiles = _Column(sheet, PROFILES)
    shifts = _WindowColumns(sheet)
    # "Start" and "End" may be times or places. Those that hold times are hidden from the search for places.
    header = ["" if index in shifts.used else name for index, name in enumerate(sheet.header)]
    if not _has_start(header):
        raise InputError(f"{sheet.source} has times, but needs a place in {wanted}")
    end_parts = find_parts(header, ENDS)
    starts = StopColumns(sheet, shared_areas(header) | _start_parts(header))
    ends = StopColumns(sheet, shared_areas(header) | end_parts)
    end_columns = [column for columns in end_parts.values() for column in columns]

    vehicles = []
    for index, vehicle_id in enumerate(_unique_ids(sheet, id_column)):
        row = sheet.rows[index]
        row_name = f"{sheet.source}, row {row.number} (vehicle {vehicle_id})"
        try:
            start = _stop_in(row, starts)
            if start is None:
                raise InputError("No start is given.")
            if any(folded(text_of(row.cells[column])) in OPEN_ENDS for column in end_columns):
                end = None
            elif (end := _stop_in(row, ends)) is None:
                end = start
            amount = capacities.amount(row)
            shift = shifts.window(index)
        except InputError as error:
            raise InputError(f"{row_name}: {error}") from None
        capacity = amount.number if amount else math.inf
        profile = text_of(profiles.cell(row)).strip()
        vehicles.append(Vehicle(vehicle_id, row_name, start, end, capacity, shift, profile))
    columns = {
        "id": id_column.used,
        "capacity": capacities.used,
        "profile": profiles.used,
        "shift": shifts.used,
    }
    return VehicleSheet(sheet, vehicles, capacities.load_units(), columns)


def _is_empty_list(table: TableLike) -> bool:
    return isinstance(table, list | tuple) and not table


def _start_parts(header: Sequence[str]) -> Parts:
    choices = (find_parts(header, roles) for roles in (STARTS, DEPOTS, words.STOP))
    return next(filter(holds_stop, choices), {})


def _has_start(header: Sequence[str]) -> bool:
    return bool(_start_parts(header))


def _stop_in(row: Row, columns: StopColumns) -> Any:
    """Return a row's stop, or None if its cells are empty. Raise the error of one that cannot be read."""
    stop = stop_of(row, columns)
    if isinstance(stop, InputError):
        raise stop
    return stop


class _Column:
    """The column that has one of some names. If the table has none, every cell counts as blank."""

    def __init__(self, sheet: Sheet, names: str) -> None:
        self.index = find_column(sheet.header, names.split())
        self.used = [] if self.index is None else [self.index]
        self.name = "" if self.index is None else sheet.header[self.index]
        refuse_twins(sheet, self.used)

    def cell(self, row: Row) -> Any:
        """Return a row's cell, or None if it is blank."""
        if self.index is None or is_blank(row.cells[self.index]):
            return None
        return row.cells[self.index]

    def limit(self, row: Row) -> Any:
        """Return `cell` where a blank means "no limit". A formula that failed must not pass for that."""
        text = "" if self.index is None else text_of(row.cells[self.index]).strip()
        if text in words.FORMULA_ERRORS:
            raise InputError(f"A cell holds the spreadsheet error {text}. Mend it, or leave it empty.")
        return self.cell(row)


class _AmountColumn(_Column):
    """A column of numbers from 0 up, each perhaps with its unit."""

    def __init__(self, sheet: Sheet, names: str) -> None:
        super().__init__(sheet, names)
        self._decimal_mark = "" if self.index is None else sheet.decimal_mark(self.index)
        self._units_read: set[str] = set()

    def amount(self, row: Row) -> Quantity | None:
        if (cell := self.limit(row)) is None:
            return None
        try:
            amount = quantity_in(cell, self._decimal_mark)
        except InputError as doubt:
            raise InputError(f"The {self.name} {doubt}") from None
        if amount is None or isinstance(cell, bool):
            raise InputError(f"The {self.name} {text_of(cell)!r:.40} is not a number.")
        if not 0 <= amount.number <= MAX_AMOUNT:
            raise InputError(f"The {self.name} {text_of(cell)!r:.40} is not a number from 0 to a trillion.")
        self._units_read.add(amount.unit)
        return amount

    def load_units(self) -> set[str]:
        """Return the units of load that are named in the heading, or in the cells that have been read."""
        named = (*words_in(self.name), *self._units_read)
        return {LOAD_UNITS[word] for word in named if word in LOAD_UNITS}


def _unique_ids(sheet: Sheet, column: _Column) -> list[Hashable]:
    """Return an id for each row. One that is missing or repeated gets the row's number."""
    ids: dict[Hashable, None] = {}
    for row in sheet.rows:
        given = column.cell(row)
        if isinstance(given, float) and given.is_integer():
            given = int(given)
        if not isinstance(given, int):
            given = text_of(given).strip() or f"row {row.number}"
        while given in ids:
            given = f"{given} (row {row.number})"
        ids[given] = None
    return list(ids)


def _service_s(column: _AmountColumn, row: Row) -> float:
    """Return a service time. Its unit is the one in the cell, else the one in the heading, else minutes."""
    cell = column.limit(row)
    if (seconds := duration_s(cell)) is not None:
        return max(seconds, 0)
    if (amount := column.amount(row)) is None:
        return 0
    unit = amount.unit or next((word for word in words_in(column.name) if word in SERVICE_UNITS_S), "min")
    if unit not in SERVICE_UNITS_S:
        raise InputError(f"The {column.name} {text_of(cell)!r:.40} is not in minutes.")
    return amount.number * SERVICE_UNITS_S[unit]


class _WindowColumns:
    """The columns of an earliest and a latest time, or the one that has both, as in 08:00-12:00."""

    def __init__(self, sheet: Sheet) -> None:
        earliest = _time_column(sheet, EARLIEST, MAYBE_EARLIEST)
        latest = _time_column(sheet, LATEST, MAYBE_LATEST)
        both = _Column(sheet, "" if earliest.used or latest.used else WINDOWS)
        self.used = earliest.used + latest.used + both.used

        # All cells are gathered before any is read, since they settle each other's dates and fractions.
        cells: list[Any] = []
        self._errors: dict[int, InputError] = {}
        for index, row in enumerate(sheet.rows):
            try:
                if (window := both.limit(row)) is not None:
                    cells += [end or None for end in window_ends(window)]
                else:
                    cells += [earliest.limit(row), latest.limit(row)]
            except InputError as error:
                self._errors[index] = error
                cells += [None, None]
        self._cells = with_years_first(cells)
        self._times = TimesOfDay(cells)

    def window(self, index: int) -> Window:
        """Return the window of the row at this position, or raise the reason why it cannot be read."""
        if index in self._errors:
            raise self._errors[index]
        window = []
        for cell in self._cells[2 * index : 2 * index + 2]:
            seconds = self._times.seconds(cell)
            window.append(cell if seconds is None else timedelta(seconds=seconds))
        return window


def _time_column(sheet: Sheet, sure_names: str, maybe_names: str) -> _Column:
    """Return the column with a sure name, or else one with a doubtful name if it mostly holds times."""
    sure = _Column(sheet, sure_names)
    if sure.used:
        return sure
    for name in maybe_names.split():
        index = find_column(sheet.header, [name])
        if index is not None and _are_mostly_times(sheet.column(index)):
            return _Column(sheet, name)
    return sure


def _are_mostly_times(column: Iterable[Any]) -> bool:
    cells = with_years_first([cell for cell in column if not is_blank(cell)])
    times = TimesOfDay(cells)

    def is_time(cell: Any) -> bool:
        try:
            if times.seconds(cell) is not None:
                return True
        except InputError:
            return True  # it is a time, though which one is in doubt
        return isinstance(moment_in(cell), WeeklyTime) or date_and_time(text_of(cell).strip()) is not None

    return bool(cells) and 2 * sum(map(is_time, cells)) >= len(cells)
