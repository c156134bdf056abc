"""The columns that hold when a trip departs or arrives."""

import datetime
from typing import Any

from router.tables.columns import find_column, refuse_twins
from router.tables.table import Table, filled, text_of
from router.tables.trips import end_parts

DEPART_NAMES = (
    "depart depart_at depart_time departure_time departed start_time started_at pickup_time pickup_datetime"
)
ARRIVE_NAMES = (
    "arrive arrive_by arrive_at arrival_time arrived end_time ended_at dropoff_time dropoff_datetime"
)
_PLANNED = "depart depart_at", "arrive arrive_by arrive_at"
PLANNED_NAMES = " ".join(_PLANNED).split()


def planned_times(table: Table) -> dict[str, list[Any]]:
    """Return each row's time to `depart` or, if it has none, to `arrive`; nothing if no row has either."""
    none = [None] * len(table.rows)
    departs, arrives = (time_cells(table, names) or none for names in _PLANNED)
    arrives = [arrive if depart is None else None for depart, arrive in zip(departs, arrives, strict=True)]
    return {"depart": departs, "arrive": arrives} if filled(departs) or filled(arrives) else {}


def time_cells(table: Table, names: str) -> list[Any] | None:
    """Return the cells of the first column with one of these names, with None for an empty one.

    A time of day is joined to the day in a column `date`.
    """
    # In French, Départ is where a trip starts.
    places = {found[0] for parts in end_parts(table.header) for found in parts.values()}
    header = ["" if index in places else name for index, name in enumerate(table.header)]
    if (column := find_column(header, names.split())) is None:
        return None
    refuse_twins(table, [column])
    cells, date = [row.cells[column] for row in table.rows], find_column(table.header, ["date"])
    for index, row in enumerate(table.rows):
        if not filled([cells[index]]):
            cells[index] = None
        elif date is not None and filled([row.cells[date]]) and _is_time_of_day(cells[index]):
            cells[index] = f"{text_of(row.cells[date]).strip()} {text_of(cells[index]).strip()}"
    return cells


def _is_time_of_day(cell: Any) -> bool:
    return isinstance(cell, datetime.time) or (isinstance(cell, str) and ":" in cell.strip()[:3])
