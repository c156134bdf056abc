"""A table with a trip in each row."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.core.times import with_years_first
from router.tables import words
from router.tables.cells import filled, text_of
from router.tables.columns import (
    UNNAMED,
    Named,
    Parts,
    find_column,
    find_parts,
    named_parts,
    refuse_twins,
    words_in,
)
from router.tables.options import TRIP_OPTIONS, Input
from router.tables.reading import TableLike, read_table
from router.tables.sheet import Sheet
from router.tables.stop_columns import StopColumns, holds_stop, refuse_unused, shared_areas
from router.tables.stops import NO_STOP, NOWHERE, stop_of


class TripSheet(NamedTuple):
    """Each trip is its stops in order. A bad row has NaN coordinates, and its reason in `problems`."""

    table: Sheet
    trips: list[tuple[Any, ...]]
    problems: dict[int, str]

    def trips_or_errors(self) -> list[Any]:
        """Return the trips, with its error in place of each bad row's start."""
        return [
            (InputError(self.problems[index]), trip[-1]) if index in self.problems else trip
            for index, trip in enumerate(self.trips)
        ]


def read_trips(
    source: TableLike, start: Named = UNNAMED, end: Named = UNNAMED, encoding: str = "utf-8"
) -> TripSheet:
    """Read a table of trips. Columns that are not named here are found by their usual names."""
    given = Input.of(source, encoding=encoding, **dict(zip(TRIP_OPTIONS, (*start, *end), strict=True)))
    start = Named(given.from_address, given.from_lat, given.from_lon).check()
    end = Named(given.to_address, given.to_lat, given.to_lon).check()
    wanted = (
        f"both ends of a trip: {start.wanted('from (or from_lat and from_lon)')}, and "
        f"{end.wanted('to (or to_lat and to_lon)')}."
    )
    table = read_table(given, lambda header: bool(end_parts(header, start, end)), wanted, TRIP_OPTIONS)
    return trips_in(table, start, end)


def trips_in(table: Sheet, start: Named = UNNAMED, end: Named = UNNAMED) -> TripSheet:
    """Return the trips of a table whose header has both ends."""
    first, last = end_parts(table.header, start, end)
    own = [first, *_via_parts(table, set(chain(*first.values(), *last.values()))), last]
    columns = [StopColumns(table, shared_areas(table.header) | parts) for parts in own]
    refuse_unused(table, columns, ["from_address", "to_address"])

    roles = ["From", *["Via"] * (len(columns) - 2), "To"]
    sheet = TripSheet(table, [], {})
    for index, row in enumerate(table.rows):
        stops = []
        for role, each in zip(roles, columns, strict=True):
            stop = stop_of(row, each)
            if isinstance(stop, InputError) or (stop is None and role != "Via"):
                sheet.problems.setdefault(index, row.problem or f"{role}: {stop or NO_STOP}")
                stops.append(NOWHERE)
            elif stop is not None:
                stops.append(stop)
        sheet.trips.append(tuple(stops))
    return sheet


def end_parts(header: Sequence[str], start: Named = UNNAMED, end: Named = UNNAMED) -> list[Parts]:
    """Return the columns of a trip's start and of its end, or nothing unless both are there."""
    ends = []
    for named, marks in (
        (start, (words.FROM, words.OTHER_FROM, words.SHORT_FROM)),
        (end, (words.TO, words.OTHER_TO, words.SHORT_TO)),
    ):
        choices = [named_parts(header, named)] if any(named) else [find_parts(header, each) for each in marks]
        ends += list(filter(holds_stop, choices))[:1]
    return ends if len(ends) == 2 else []


def via_marks(header: Sequence[str]) -> dict[int, str]:
    """Return the mark, such as "via2", of each column that tells of a stop on the way."""
    marks = {}
    for index, name in enumerate(header):
        said = words_in(name)
        via = next((word for word in said if word in words.VIA), None)
        if via and not set(said) & set(words.NOT_A_PLACE.split()):
            mark = via + "".join(filter(str.isdigit, said[said.index(via) :][:2]))
            if mark != "stop":  # only a numbered stop is surely one on the way
                marks[index] = mark
    return marks


def _via_parts(table: Sheet, taken: set[int]) -> list[Parts]:
    marks = {index: mark for index, mark in via_marks(table.header).items() if index not in taken}
    in_order = sorted(dict.fromkeys(marks.values()), key=lambda mark: int(re.sub(r"\D", "", mark) or 0))
    vias = list(filter(holds_stop, (find_parts(table.header, (mark,)) for mark in in_order)))
    for index in sorted(marks.keys() - {index for parts in vias for index in chain(*parts.values())}):
        if not table.rows or filled(row.cells[index] for row in table.rows):
            raise InputError(
                f"{table.source}: the column {table.header[index]!r} may hold a stop on the way. "
                "Name it via, via_2 or via_lat and via_lon, or else remove it."
            )
    return vias


# The columns that hold when a trip departs or arrives.

DEPART_NAMES = (
    "depart depart_at depart_time departure_time departed start_time started_at pickup_time pickup_datetime"
)
ARRIVE_NAMES = (
    "arrive arrive_by arrive_at arrival_time arrived end_time ended_at dropoff_time dropoff_datetime"
)
_PLANNED = "depart depart_at", "arrive arrive_by arrive_at"
PLANNED_NAMES = " ".join(_PLANNED).split()


def planned_times(table: Sheet) -> dict[str, list[Any]]:
    """Return each row's time to `depart` or, if it has none, to `arrive`; nothing if no row has either."""
    none = [None] * len(table.rows)
    departs, arrives = (time_cells(table, names) or none for names in _PLANNED)
    arrives = [arrive if depart is None else None for depart, arrive in zip(departs, arrives, strict=True)]
    return {"depart": departs, "arrive": arrives} if filled(departs) or filled(arrives) else {}


def time_cells(table: Sheet, names: str) -> list[Any] | None:
    """Return `dated_cells` of the first column with one of these names."""
    # In French, Départ is where a trip starts.
    places = {found[0] for parts in end_parts(table.header) for found in parts.values()}
    header = ["" if index in places else name for index, name in enumerate(table.header)]
    column = find_column(header, names.split())
    return None if column is None else dated_cells(table, column)


def dated_cells(table: Sheet, column: int) -> list[Any]:
    """Return a column of times, with None for a blank. A time of day gets the day of a column `date`."""
    refuse_twins(table, [column])
    date = find_column(table.header, ["date"])
    cells = []
    for row in table.rows:
        cell = row.cells[column]
        text = text_of(cell).strip()
        if text in words.NOTHING and text not in words.FAILED:
            cell = None
        elif date is not None and date != column and ":" in text[:3]:
            cell = f"{text_of(row.cells[date]).strip()} {text}".strip()
        cells.append(cell)
    return with_years_first(cells)
