"""Reading a fleet's two tables: the orders and the vehicles. `loads.py` reads their sizes and capacities."""

import math
import re
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.core.units import HOUR_S
from router.features.fleet.columns import (
    NO,
    NO_WINDOW,
    YES,
    AmountColumn,
    Column,
    DayColumn,
    NamedDay,
    Window,
    WindowColumns,
    holds_yes_or_no,
    time_column,
)
from router.features.fleet.loads import LoadColumn, load_columns
from router.tables import words
from router.tables.cells import number_in, text_of
from router.tables.columns import Named, Parts, find_parts, folded
from router.tables.options import STOP_OPTIONS, Input, TableLike
from router.tables.reading import read_table
from router.tables.sheet import Row, Sheet
from router.tables.stops import (
    NO_STOP,
    NOWHERE,
    TITLES,
    StopColumns,
    holds_stop,
    refuse_unused,
    shared_areas,
    stop_of,
    stop_parts,
)

MAX_ORDERS = 3000
MAX_VEHICLES = 500
MIN_BREAK_CLOCK_S = 5 * HOUR_S  # a break of "0:45" is a length, but one of "12:00" is a time of day
NO_ORDERS = "There are no orders. Give a table with a row for each."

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
    "window windows timewindow timewindows deliverywindow deliverywindows slot timeslot deliveryslot "
    "openinghours zeitfenster"
)
# Beside an earliest or a latest time, these hold something else, such as "early" or "8".
MAYBE_WINDOWS = "shift hours workinghours shifthours schicht horário"
# These name times in some tables, and places or dates in others. Their cells decide.
MAYBE_EARLIEST = "from start open von ab de desde"
MAYBE_LATEST = "to end finish close due by bis ende até"
SERVICE_TIMES = (
    "servicemin serviceminutes servicemins service servicetime servicetimemin serviceduration services "
    "serviceseconds stopmin stoptime duration durationmin minutes mins dwell unloading "
    "standzeit dauer serviço"
)
PROFILES = "profile vehicletype type kind profil typ perfil tipo"
DAYS = (
    "date day deliverydate deliveryday servicedate shiftdate datum lieferdatum liefertag jour data fecha dia"
)
SKILLS = (
    "skills skill requiredskills skillsrequired skillsneeded requires requirements needs equipment "
    "capabilities ausstattung"
)
FIXED_VEHICLES = (
    "vehicle vehicleid fixedvehicle assignedvehicle van assignedvan truck fahrzeug véhicule veículo"
)
PRIORITIES = "priority prio priorität priorité prioridade prioridad"
PICKUP_WINDOWS = "pickupwindow fromwindow collectionwindow"
RELOADS = "reloads maxreloads reload"
RELOAD_TIMES = "reloadmin reloadminutes reloadtime"
BREAK_TIMES = (
    "breakmin breakmins breakminutes breakduration breaklength break lunchmin lunchbreak lunch pause"
)
BREAK_WINDOWS = "breakwindow lunchwindow breakbetween breaktime pausenfenster"
MAX_STOPS = "maxstops maximumstops stoplimit maxdrops maxorders maxdeliveries maxjobs"
# The roles of the place where an order is picked up, as in from_lat.
PICKUPS = ("from", "pickup", "collect", "collectfrom", "collection", "pickupfrom", "origin", "von", "abhol")
# The roles of a vehicle's stops, as in start_lat.
STARTS = ("start", "from", "origin", "von")
DEPOTS = ("depot", "base", "garage", "warehouse", "lager", "armazem")
ENDS = ("end", "to", "finish", "destination", "ende", "ziel")

# What cells may say.
OPEN_ENDS = ("open", "any", "anywhere", "last", "laststop")
NO_CHOICE = ("", "any", "none", *NO[:3])
PRIORITY_WORDS = {
    **dict.fromkeys(("urgent", "critical"), 2),
    **dict.fromkeys(("high", *YES), 1),
    **dict.fromkeys(("", "normal", "medium", "standard", *NO), 0),
    "low": -1,
}
BUILT_IN_PROFILES = {
    **dict.fromkeys(("van", "transporter", "pkw", "carrinha"), "car"),
    **dict.fromkeys(("truck", "hgv", "lkw", "camion", "camiao"), "lorry"),
    "bicycle": "bike",
    "ebike": "ebike",
    "cargobike": "cargo_bike",
}


class Order(NamedTuple):
    id: Hashable
    customer: str  # empty if the table names none
    stop: Any = NOWHERE
    spans: Sequence[Window] = (NO_WINDOW,)
    service_s: float = 0
    pickup: Any = None  # None if it is loaded at the vehicle's start
    pickup_spans: Sequence[Window] = (NO_WINDOW,)
    skills: Sequence[str] = ()
    vehicle: str = ""  # the only one that may serve it
    priority: float = 0
    day: NamedDay | None = None
    problem: str = ""  # why its row cannot be read

    @property
    def title(self) -> str:
        """Its id and customer. An id that is a number is called one, or it would read as a stop's number."""
        name = f"Order {self.id}" if str(self.id)[0].isdigit() else str(self.id)
        return f"{self.customer} ({name})" if self.customer else name


class Vehicle(NamedTuple):
    id: Hashable
    row_name: str  # how a message names it
    start: Any
    end: Any  # None if it ends at its last stop
    shift: Window
    profile: str  # empty for that of the map
    skills: Sequence[str]
    max_stops: float
    reloads: float
    reload_s: float
    break_s: float
    break_window: Window
    day: NamedDay | None

    @property
    def built_in_profile(self) -> str:
        """The name of the built-in profile that is meant, as "car" is by "Van"."""
        return BUILT_IN_PROFILES.get(folded(self.profile), self.profile.lower())


class OrderSheet(NamedTuple):
    sheet: Sheet
    orders: list[Order]
    loads: list[LoadColumn]
    columns: dict[str, list[int]]  # for each meaning, such as "window", the columns that were read as it


class VehicleSheet(NamedTuple):
    sheet: Sheet
    vehicles: list[Vehicle]
    loads: list[LoadColumn]
    columns: dict[str, list[int]]


def read_orders(table: TableLike, day: NamedDay | None = None) -> OrderSheet:
    """Read every row. One that makes no sense gets a `problem`, and holds up no other."""
    given = Input.of(table)
    named = Named(given.address, given.lat, given.lon).check()

    def place_parts(header: Sequence[str]) -> Parts:
        parts = stop_parts(header, named)
        return parts if holds_stop(parts) or any(named) else parts | find_parts(header, words.TO)

    wanted = named.wanted("address, or lat and lon") + "."
    if _is_empty_list(table):
        raise InputError(NO_ORDERS)
    sheet = read_table(given, lambda header: holds_stop(place_parts(header)), wanted, STOP_OPTIONS)
    if not sheet.rows:
        raise InputError(NO_ORDERS)
    if len(sheet.rows) > MAX_ORDERS:
        raise InputError(
            f"A plan takes up to {MAX_ORDERS:,} orders, not {len(sheet.rows):,}. Split them by area."
        )
    id_column = Column(sheet, ORDER_IDS)
    customers = Column(sheet, " ".join(map(folded, TITLES)))
    service_times = AmountColumn(sheet, SERVICE_TIMES)
    windows = _window_columns(sheet)
    pickup_windows = _span_column(sheet, PICKUP_WINDOWS)
    skills = Column(sheet, SKILLS)
    fixed_vehicles = Column(sheet, FIXED_VEHICLES)
    priorities = Column(sheet, PRIORITIES)
    days = DayColumn(sheet, DAYS, day)
    # "From" may hold times, and "Pickup" may say yes or no. Those are hidden from the search for places.
    header = _without(sheet.header, windows.used)
    if not holds_stop(parts := place_parts(header)):
        raise InputError(f"{sheet.source} has times, but needs a place in {wanted}")
    places = StopColumns(sheet, parts)
    flags = [index for index in range(len(header)) if holds_yes_or_no(sheet.column(index), only=True)]
    pickup_parts = find_parts(_without(header, [*places.known, *flags]), PICKUPS)
    pickups = StopColumns(sheet, pickup_parts if holds_stop(pickup_parts) else {})
    refuse_unused(sheet, [places, pickups], ["address"])

    orders = []
    for index, order_id in enumerate(_unique_ids(sheet, id_column)):
        row = sheet.rows[index]
        customer = "" if customers.used == id_column.used else text_of(customers.cell(row)).strip()
        order = Order(order_id, customer)
        try:
            if (stop := _stop_in(row, places)) is None:
                raise InputError(NO_STOP)
            order = order._replace(stop=stop)
            pickup = _stop_in(row, pickups)
            vehicle = fixed_vehicles.text(row)
            order = order._replace(
                spans=windows.spans(index),
                service_s=service_times.seconds(row),
                pickup=None if isinstance(pickup, str) and folded(pickup) in DEPOTS else pickup,
                pickup_spans=pickup_windows.spans(index),
                skills=_skills_in(skills.text(row)),
                vehicle="" if vehicle.lower() in ("any", "none") else vehicle,
                priority=_priority_in(priorities, row),
                day=days.day(index),
            )
        except InputError as error:
            order = order._replace(problem=str(error))
        orders.append(order)
    columns = {
        "id": id_column.used,
        "place": sorted(places.known),
        "service time": service_times.used,
        "window": windows.used,
        "pickup": sorted(pickups.known),
        "pickup window": pickup_windows.used if pickups.known else [],
        "skills": skills.used,
        "vehicle": fixed_vehicles.used,
        "priority": priorities.used,
        "day": days.used,
    }
    return OrderSheet(sheet, orders, load_columns(sheet, set(chain(*columns.values()))), columns)


def read_vehicles(table: TableLike, day: NamedDay | None = None) -> VehicleSheet:
    """Read every row. A bad one is an error, since leaving it out would change the whole plan."""
    wanted = "start: an address, or start_lat and start_lon."
    if _is_empty_list(table) or not (sheet := read_table(table, _has_start, wanted)).rows:
        raise InputError("There are no vehicles. Give a table with a row for each.")
    if len(sheet.rows) > MAX_VEHICLES:
        raise InputError(f"A plan takes up to {MAX_VEHICLES:,} vehicles, not {len(sheet.rows):,}.")
    id_column = Column(sheet, VEHICLE_IDS)
    profiles = Column(sheet, PROFILES)
    shifts = _window_columns(sheet)
    skills = Column(sheet, SKILLS)
    max_stops = AmountColumn(sheet, MAX_STOPS)
    reloads = AmountColumn(sheet, RELOADS)
    reload_times = AmountColumn(sheet, RELOAD_TIMES)
    break_times = AmountColumn(sheet, BREAK_TIMES)
    break_windows = _span_column(sheet, BREAK_WINDOWS)
    days = DayColumn(sheet, DAYS, day)
    # "Start" and "End" may be times or places. Those that hold times are hidden from the search for places.
    header = _without(sheet.header, shifts.used)
    if not _has_start(header):
        raise InputError(f"{sheet.source} has times, but needs a place in {wanted}")
    end_parts = find_parts(header, ENDS)
    starts = StopColumns(sheet, shared_areas(header) | _start_parts(header))
    ends = StopColumns(sheet, shared_areas(header) | end_parts)
    end_columns = list(chain(*end_parts.values()))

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
            vehicle = Vehicle(
                id=vehicle_id,
                row_name=row_name,
                start=start,
                end=end,
                shift=shifts.span(index),
                profile=text_of(profiles.cell(row)).strip(),
                skills=_skills_in(skills.text(row)),
                max_stops=max_stops.count(row, math.inf),
                reloads=reloads.count(row, 0),
                reload_s=reload_times.seconds(row),
                break_s=break_times.seconds(row),
                break_window=break_windows.span(index),
                day=days.day(index),
            )
            if vehicle.break_window != NO_WINDOW and break_times.cell(row) is None:
                raise InputError("Its break has a window but no length. Give that as break_min.")
            if vehicle.break_s >= MIN_BREAK_CLOCK_S and ":" in break_times.text(row):
                raise InputError(
                    f"The {break_times.name} {break_times.text(row)!r:.40} looks like a time of day. "
                    "Give the break's length as break_min, and when it may begin as break_window."
                )
        except InputError as error:
            raise InputError(f"{row_name}: {error}") from None
        vehicles.append(vehicle)
    columns = {
        "id": id_column.used,
        "place": sorted(starts.known | ends.known),
        "profile": profiles.used,
        "shift": shifts.used,
        "skills": skills.used,
        "most stops": max_stops.used,
        "reloads": reloads.used + reload_times.used,
        "break": break_times.used + break_windows.used,
        "day": days.used,
    }
    return VehicleSheet(sheet, vehicles, load_columns(sheet, set(chain(*columns.values()))), columns)


def _window_columns(sheet: Sheet) -> WindowColumns:
    earliest = time_column(sheet, EARLIEST, MAYBE_EARLIEST)
    latest = time_column(sheet, LATEST, MAYBE_LATEST)
    names = WINDOWS if earliest.used or latest.used else f"{WINDOWS} {MAYBE_WINDOWS}"
    return WindowColumns(sheet, earliest, latest, Column(sheet, names))


def _span_column(sheet: Sheet, names: str) -> WindowColumns:
    absent = Column(sheet, "")
    return WindowColumns(sheet, absent, absent, Column(sheet, names))


def _without(header: Sequence[str], hidden: Sequence[int]) -> list[str]:
    return ["" if index in hidden else name for index, name in enumerate(header)]


def _skills_in(text: str) -> list[str]:
    """Split a text such as "cold, tail lift". A list in a Python table reads as such a text too."""
    parts = (part.strip(" '\"[](){}") for part in re.split(r"[,;/|+&\n]| and ", text))
    return [part for part in parts if folded(part) not in NO_CHOICE]


def _priority_in(column: Column, row: Row) -> float:
    text = column.text(row)
    if (number := number_in(text)) is not None:
        return number
    if text.lower() not in PRIORITY_WORDS:
        raise InputError(f"The {column.name} {text!r:.40} is not a number, nor high, normal or low.")
    return PRIORITY_WORDS[text.lower()]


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


def _unique_ids(sheet: Sheet, column: Column) -> list[Hashable]:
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
