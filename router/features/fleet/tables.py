"""A table with an order in each row."""

import datetime
import math
import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import SECONDS_IN, date_and_time, duration_s, number_in, text_of, time_of_day_s
from router.tables.columns import Parts, find_column, find_parts, folded, refuse_twins, words_in
from router.tables.options import Input
from router.tables.reading import TableLike, read_table
from router.tables.sheet import Row, Sheet
from router.tables.stops import StopColumns, holds_stop, read_stops, row_titles, shared_areas, stop_of

# The columns that orders and vehicles share: ids, amounts and spans of time.

# The likeliest name comes first. Case, spaces and a unit in brackets do not count.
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
SPANS = "window timewindow deliverywindow slot timeslot deliveryslot shift hours zeitfenster schicht horário"
# These name times in some tables, and places or dates in others.
MAYBE_EARLIEST = "from start open von ab de desde"
MAYBE_LATEST = "to end finish close due by bis ende até"
AMOUNTS = (
    "weight weightkg kg load demand quantity qty amount units parcels packages boxes crates pallets volume "
    "gewicht menge poids peso quantidade"
)
UNITS = {
    **dict.fromkeys(("t", "tonne", "tonnes", "ton", "tons"), "t"),
    **dict.fromkeys(("kg", "kgs"), "kg"),
    **dict.fromkeys(("lb", "lbs"), "lb"),
    **dict.fromkeys(("l", "litres", "liters"), "l"),
    **{unit: unit for unit in ("g", "m3", "pallets", "parcels", "boxes", "crates")},
}
MOST_AMOUNT = 1e12

_DASH = re.compile(r"\s*(?:[-–—]|\bto\b|\bbis\b)\s*")
_AMOUNT = re.compile(r"(.*?)\s*([^\W\d_]+[3³]?\.?)?", re.DOTALL)


def is_blank(cell: Any) -> bool:
    return text_of(cell).strip() in words.NO_VALUE


def column_of(table: Sheet, names: str) -> int | None:
    if (column := find_column(table.header, names.split())) is not None:
        refuse_twins(table, [column])
    return column


def cell_in(row: Row, column: int | None) -> Any:
    """Return a cell, or None if it is blank or the table has no such column."""
    return None if column is None or is_blank(row.cells[column]) else row.cells[column]


def limit_in(row: Row, column: int | None) -> Any:
    """Return `cell_in` for a cell in which a blank means no limit. A formula that failed is not a blank."""
    if column is not None and (text := text_of(row.cells[column]).strip()) in words.FORMULA_ERRORS:
        raise InputError(f"A cell holds the spreadsheet error {text}. Mend it, or leave it empty.")
    return cell_in(row, column)


def ids_in(table: Sheet, column: int | None) -> list[Hashable]:
    """Return an id for each row, no two alike. A row's number stands in for a missing one."""
    ids: dict[Hashable, None] = {}
    for row in table.rows:
        cell = cell_in(row, column)
        own = int(cell) if isinstance(cell, float) and cell.is_integer() else cell
        own = own if isinstance(own, int) else text_of(own).strip() or f"row {row.number}"
        while own in ids:
            own = f"{own} (row {row.number})"
        ids[own] = None
    return list(ids)


def amount_in(table: Sheet, row: Row, column: int | None) -> tuple[float | None, str]:
    """Return a cell's number and the word after it, such as its unit."""
    if column is None or (cell := limit_in(row, column)) is None:
        return None, ""
    parts = _AMOUNT.fullmatch(text_of(cell).strip()[:60])
    assert parts is not None
    named = f"The {table.header[column]} {text_of(cell)!r:.40}"
    digits = re.sub(r"\s(?=\d{3})", "", parts[1])
    thousands = "." if table.decimal == "," or table.separator == ";" else ","
    if isinstance(cell, str) and re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands}]\d{{3}}", digits):
        raise InputError(f"{named} may have thousands or decimals. Write it without the {thousands!r}.")
    if (number := number_in(digits)) is None or not 0 <= number <= MOST_AMOUNT:
        raise InputError(f"{named} is not a number{'' if number is None else ' from 0 to a trillion'}.")
    return number, folded(parts[2] or "")


def units_in(name: str, after_numbers: Iterable[str]) -> set[str]:
    """Return the units of load that a column's name and cells speak of."""
    return {UNITS[word] for word in (*words_in(name), *after_numbers) if word in UNITS}


class SpanColumns:
    """The columns of an earliest and a latest time, or the one that has both, as in 08:00-12:00."""

    def __init__(self, table: Sheet) -> None:
        self._ends = [
            _time_column(table, *names) for names in ((EARLIEST, MAYBE_EARLIEST), (LATEST, MAYBE_LATEST))
        ]
        self._both = column_of(table, SPANS) if self._ends == [None, None] else None
        self.used = [column for column in (*self._ends, self._both) if column is not None]

    def cells_in(self, row: Row) -> Sequence[Any]:
        if (both := limit_in(row, self._both)) is None:
            return [limit_in(row, column) for column in self._ends]
        if len(ends := _DASH.split(text_of(both).strip())) != 2:
            raise InputError(f"Cannot read {text_of(both)!r:.40} as a span of time, such as 08:00-12:00.")
        return [end or None for end in ends]


def _time_column(table: Sheet, sure: str, maybe: str) -> int | None:
    if (column := column_of(table, sure)) is not None:
        return column
    for name in maybe.split():
        column = find_column(table.header, [name])
        cells = [cell for row in table.rows if (cell := cell_in(row, column)) is not None]
        if cells and 2 * sum(map(_is_time, cells)) >= len(cells):
            return column
    return None


def _is_time(cell: Any) -> bool:
    if isinstance(cell, datetime.time | datetime.timedelta) or date_and_time(text := text_of(cell).strip()):
        return True
    _day, _, rest = text.partition(" ")  # as in "Sat 08:30", but not "Griffin 7"
    return time_of_day_s(text) is not None or (not rest.isdigit() and time_of_day_s(rest) is not None)


# A table with an order in each row.

MAX_ORDERS = 3000
IDS = (
    "id orderid order orderno ordernumber ordernr orderref ref reference jobid job jobno auftrag auftragsnr "
    "auftragsnummer commande encomenda pedido " + " ".join(label.replace(" ", "") for label in words.LABELS)
)
SERVICE = (
    "servicemin serviceminutes servicemins service servicetime servicetimemin serviceduration services "
    "serviceseconds stopmin stoptime duration durationmin minutes mins dwell unloading "
    "standzeit dauer serviço"
)
UNITS_S = SECONDS_IN | {"m": 60}  # of a stop's length, m can only be minutes


class Order(NamedTuple):
    id: Hashable
    title: str  # its id, with the customer's name if there is one
    stop: Any
    size: float = 0
    window: Sequence[Any] = (None, None)  # the cells of its earliest and latest time
    service_s: float = 0
    problem: str = ""


class OrderSheet(NamedTuple):
    table: Sheet
    orders: list[Order]
    units: set[str]  # of the sizes
    used: dict[str, list[int]]  # the columns that were read, by what they were read as


def read_orders(
    source: TableLike,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    encoding: str = "utf-8",
) -> OrderSheet:
    """Read every row. One that makes no sense has a `problem`."""
    is_empty = isinstance(source, list | tuple) and not source
    if is_empty or not (sheet := read_stops(source, address, lat, lon, encoding=encoding)).stops:
        raise InputError("There are no orders. Give a table with a row for each.")
    table = sheet.table
    if len(table.rows) > MAX_ORDERS:
        raise InputError(
            f"A plan takes up to {MAX_ORDERS:,} orders, not {len(table.rows):,}. Split them by area."
        )
    label, size, service = (column_of(table, names) for names in (IDS, f"size {AMOUNTS}", SERVICE))
    ids = ids_in(table, label)
    span = SpanColumns(table)
    orders = []
    units = set()
    titles = row_titles(table, list(map(str, ids)))
    for index, row in enumerate(table.rows):
        order = Order(ids[index], titles[index], sheet.stops[index], problem=sheet.problems.get(index, ""))
        try:
            amount, unit = amount_in(table, row, size)
            units.add(unit)
            service_s = _service_s(table, row, service)
            order = order._replace(size=amount or 0, window=span.cells_in(row), service_s=service_s)
        except InputError as problem:
            order = order._replace(problem=order.problem or str(problem))
        orders.append(order)
    single = {"id": label, "size": size, "service time": service}
    used = {name: [column] for name, column in single.items() if column is not None} | {"window": span.used}
    return OrderSheet(table, orders, units_in("" if size is None else table.header[size], units), used)


def _service_s(table: Sheet, row: Row, column: int | None) -> float:
    if column is None or (cell := limit_in(row, column)) is None:
        return 0
    if (seconds := duration_s(cell)) is not None:
        return max(seconds, 0)
    number, unit = amount_in(table, row, column)
    unit = unit or next((word for word in words_in(table.header[column]) if word in UNITS_S), "min")
    if unit not in UNITS_S:
        raise InputError(f"The {table.header[column]} {text_of(cell)!r:.40} is not in minutes.")
    return (number or 0) * UNITS_S[unit]


# A table with a vehicle in each row.

MAX_VEHICLES = 500
VEHICLE_IDS = (
    "id vehicleid vehicle van name registration reg plate driver fahrzeug kennzeichen véhicule veículo"
)
CAPACITIES = f"capacity capacitykg capacityt cap payload maxload kapazität nutzlast capacidade size {AMOUNTS}"
PROFILES = "profile vehicletype type kind profil typ perfil tipo"
STARTS = ("start", "from", "origin", "von")
ENDS = ("end", "to", "finish", "destination", "ende", "ziel")
DEPOTS = ("depot", "base", "garage", "warehouse", "lager", "armazem")
OPEN_ENDS = ("open", "any", "anywhere", "last", "laststop")
PROFILE_OF = {
    **dict.fromkeys(("van", "transporter", "pkw", "carrinha"), "car"),
    **dict.fromkeys(("truck", "hgv", "lkw", "camion", "camiao"), "lorry"),
    **dict.fromkeys(("bicycle", "cargobike"), "bike"),
}


class Vehicle(NamedTuple):
    id: Hashable
    row: str  # how a message names it
    start: Any
    end: Any  # None if it ends at its last stop
    capacity: float
    shift: Sequence[Any]  # the cells of its earliest and latest time
    profile: str  # empty for that of the map

    @property
    def usual_profile(self) -> str:
        """The name of the built-in profile that is meant, as "car" is by "Van"."""
        return PROFILE_OF.get(folded(self.profile), self.profile.lower())


class VehicleSheet(NamedTuple):
    table: Sheet
    vehicles: list[Vehicle]
    units: set[str]  # of the capacities
    used: dict[str, list[int]]  # the columns that were read, by what they were read as


def read_vehicles(source: TableLike, encoding: str = "utf-8") -> VehicleSheet:
    """Read every row. A bad one is an error, since leaving it out would change the whole plan."""
    wanted = "start: an address, or start_lat and start_lon."
    is_empty = isinstance(source, list | tuple) and not source
    if is_empty or not (table := read_table(Input.of(source, encoding=encoding), _has_start, wanted)).rows:
        raise InputError("There are no vehicles. Give a table with a row for each.")
    if len(table.rows) > MAX_VEHICLES:
        raise InputError(f"A plan takes up to {MAX_VEHICLES:,} vehicles, not {len(table.rows):,}.")
    label, capacity, profile = (column_of(table, names) for names in (VEHICLE_IDS, CAPACITIES, PROFILES))
    span = SpanColumns(table)
    places = ["" if index in span.used else name for index, name in enumerate(table.header)]
    if not _has_start(places):
        raise InputError(f"{table.source} has times, but needs a place in {wanted}")
    shared = shared_areas(places)
    end_parts = find_parts(places, ENDS)
    starts, ends = (StopColumns(table, shared | parts) for parts in (_start_parts(places), end_parts))
    end_columns = [column for columns in end_parts.values() for column in columns]

    vehicles = []
    units = set()
    for own_id, row in zip(ids_in(table, label), table.rows, strict=True):
        where = f"{table.source}, row {row.number} (vehicle {own_id})"
        try:
            is_open = any(folded(text_of(row.cells[column])) in OPEN_ENDS for column in end_columns)
            start = stop_of(row, starts)
            end = None if is_open else stop_of(row, ends)
            for stop in (InputError("No start is given.") if start is None else start, end):
                if isinstance(stop, InputError):
                    raise stop
            (amount, unit), shift = amount_in(table, row, capacity), span.cells_in(row)
        except InputError as problem:
            raise InputError(f"{where}: {problem}") from None
        units.add(unit)
        end = start if end is None and not is_open else end
        kind = text_of(cell_in(row, profile)).strip()
        vehicles.append(
            Vehicle(own_id, where, start, end, math.inf if amount is None else amount, shift, kind)
        )
    single = {"id": label, "capacity": capacity, "profile": profile}
    used = {name: [column] for name, column in single.items() if column is not None} | {"shift": span.used}
    return VehicleSheet(
        table, vehicles, units_in("" if capacity is None else table.header[capacity], units), used
    )


def _start_parts(header: Sequence[str]) -> Parts:
    return next(filter(holds_stop, (find_parts(header, marks) for marks in (STARTS, DEPOTS, words.STOP))), {})


def _has_start(header: Sequence[str]) -> bool:
    return bool(_start_parts(header))
