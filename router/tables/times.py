"""The columns that hold when a trip departs or arrives."""

from typing import Any

from router.core.times import with_years_first
from router.tables import words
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
    """Return `dated_cells` of the first column with one of these names."""
    # In French, Départ is where a trip starts.
    places = {found[0] for parts in end_parts(table.header) for found in parts.values()}
    header = ["" if index in places else name for index, name in enumerate(table.header)]
    column = find_column(header, names.split())
    return None if column is None else dated_cells(table, column)


def dated_cells(table: Table, column: int) -> list[Any]:
    """Return a column of times, with None for a blank. A time of day gets the day of a column `date`."""
    refuse_twins(table, [column])
    date, cells = find_column(table.header, ["date"]), []
    for row in table.rows:
        cell = row.cells[column]
        text = text_of(cell).strip()
        if text in words.NOTHING and text not in words.FAILED:
            cell = None
        elif date is not None and date != column and ":" in text[:3]:
            cell = f"{text_of(row.cells[date]).strip()} {text}".strip()
        cells.append(cell)
    return with_years_first(cells)
