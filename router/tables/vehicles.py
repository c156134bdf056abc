"""A table with a vehicle in each row."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.tables import words
from router.tables.columns import Parts, find_parts, folded
from router.tables.fleet_columns import AMOUNTS, SpanColumns, amount_in, cell_in, column_of, ids_in, units_in
from router.tables.reading import TableLike, read_table
from router.tables.stop_columns import StopColumns, holds_stop, shared_areas
from router.tables.stops import stop_of
from router.tables.table import Table, text_of

MAX_VEHICLES = 500
IDS = "id vehicleid vehicle van name registration reg plate driver fahrzeug kennzeichen véhicule veículo"
CAPACITIES = f"capacity capacitykg capacityt cap payload maxload kapazität nutzlast capacidade size {AMOUNTS}"
PROFILES = "profile vehicletype type kind profil typ perfil tipo"
STARTS, ENDS = ("start", "from", "origin", "von"), ("end", "to", "finish", "destination", "ende", "ziel")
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
    table: Table
    vehicles: list[Vehicle]
    units: set[str]  # of the capacities
    used: dict[str, list[int]]  # the columns that were read, by what they were read as


def read_vehicles(source: TableLike, encoding: str = "utf-8") -> VehicleSheet:
    """Read every row. A bad one is an error, since leaving it out would change the whole plan."""
    wanted = "start: an address, or start_lat and start_lon."
    is_empty = isinstance(source, list | tuple) and not source
    if is_empty or not (table := read_table(source, _has_start, wanted, encoding)).rows:
        raise InputError("There are no vehicles. Give a table with a row for each.")
    if len(table.rows) > MAX_VEHICLES:
        raise InputError(f"A plan takes up to {MAX_VEHICLES:,} vehicles, not {len(table.rows):,}.")
    label, capacity, profile = (column_of(table, names) for names in (IDS, CAPACITIES, PROFILES))
    span = SpanColumns(table)
    places = ["" if index in span.used else name for index, name in enumerate(table.header)]
    if not _has_start(places):
        raise InputError(f"{table.source} has times, but needs a place in {wanted}")
    shared = shared_areas(places)
    end_parts = find_parts(places, ENDS)
    starts, ends = (StopColumns(table, shared | parts) for parts in (_start_parts(places), end_parts))
    end_columns = [column for columns in end_parts.values() for column in columns]

    vehicles, units = [], set()
    for own_id, row in zip(ids_in(table, label), table.rows, strict=True):
        where = f"{table.source}, row {row.number} (vehicle {own_id})"
        try:
            is_open = any(folded(text_of(row.cells[column])) in OPEN_ENDS for column in end_columns)
            start, end = stop_of(row, starts), None if is_open else stop_of(row, ends)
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
