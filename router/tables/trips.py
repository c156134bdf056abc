"""A table with a trip in each row."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.tables import words
from router.tables.cells import count_filled, text_of, with_years_first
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
from router.tables.options import TRIP_OPTIONS, Input, TableLike
from router.tables.reading import read_table
from router.tables.sheet import Sheet
from router.tables.stops import (
    NO_STOP,
    NOWHERE,
    StopColumns,
    holds_stop,
    refuse_unused,
    shared_areas,
)


class TripSheet(NamedTuple):
    """Each trip is its stops in order. A bad row has NaN coordinates, and its reason in `problems`."""

    sheet: Sheet
    trips: list[tuple[Any, ...]]
    problems: dict[int, str]

    def trips_or_errors(self) -> list[Any]:
        """Return the trips. A bad row has its error in place of its start."""
        return [
            (InputError(self.problems[index]), trip[-1]) if index in self.problems else trip
            for index, trip in enumerate(self.trips)
        ]


def read_trips(table: TableLike) -> TripSheet:
    """Read a table of trips. Columns that its options do not name are found by their usual names."""
    given = Input.of(table)
    start = Named(given.from_address, given.from_lat, given.from_lon).check()
    end = Named(given.to_address, given.to_lat, given.to_lon).check()
    wanted = (
        f"both ends of a trip: {start.wanted('from (or from_lat and from_lon)')}, and "
        f"{end.wanted('to (or to_lat and to_lon)')}."
    )
    sheet = read_table(given, lambda header: bool(end_parts(header, start, end)), wanted, TRIP_OPTIONS)
    return trips_in(sheet, start, end)


def trips_in(sheet: Sheet, start: Named = UNNAMED, end: Named = UNNAMED) -> TripSheet:
    """Return the trips of a table whose header has both ends."""
    first, last = end_parts(sheet.header, start, end)
    stops_parts = [first, *_via_parts(sheet, set(chain(*first.values(), *last.values()))), last]
    columns = [StopColumns(sheet, shared_areas(sheet.header) | parts) for parts in stops_parts]
    refuse_unused(sheet, columns, ["from_address", "to_address"])

    labels = ["From", *["Via"] * (len(columns) - 2), "To"]
    found = TripSheet(sheet, [], {})
    for index, (row, *given) in enumerate(zip(sheet.rows, *(each.stops() for each in columns), strict=True)):
        stops = []
        for label, stop in zip(labels, given, strict=True):
            if isinstance(stop, InputError) or (stop is None and label != "Via"):
                found.problems.setdefault(index, row.problem or f"{label}: {stop or NO_STOP}")
                stops.append(NOWHERE)
            elif stop is not None:
                stops.append(stop)
        found.trips.append(tuple(stops))
    return found


def end_parts(header: Sequence[str], start: Named = UNNAMED, end: Named = UNNAMED) -> list[Parts]:
    """Return the columns of a trip's start and of its end, or nothing unless both are there."""
    ends = []
    for named, roles in (
        (start, (words.FROM, words.OTHER_FROM, words.SHORT_FROM)),
        (end, (words.TO, words.OTHER_TO, words.SHORT_TO)),
    ):
        choices = [named_parts(header, named)] if any(named) else [find_parts(header, each) for each in roles]
        parts = next(filter(holds_stop, choices), None)
        if parts is None:
            return []
        ends.append(parts)
    return ends


def via_roles(header: Sequence[str]) -> dict[int, str]:
    """Return the role, such as "via2", of each column that is about a stop on the way."""
    roles = {}
    for index, name in enumerate(header):
        name_words = words_in(name)
        via = next((word for word in name_words if word in words.VIA), None)
        if via and not set(name_words) & set(words.NOT_A_PLACE.split()):
            next_word = "".join(name_words[name_words.index(via) + 1 :][:1])
            role = via + next_word if next_word.isdigit() else via
            if role != "stop":  # "stop 2" is on the way, but a plain "stop" may mean anything
                roles[index] = role
    return roles


def _via_parts(sheet: Sheet, taken: set[int]) -> list[Parts]:
    """Return the columns of each stop on the way, in order. `taken` are the columns of the two ends."""
    roles = {index: role for index, role in via_roles(sheet.header).items() if index not in taken}
    in_order = sorted(dict.fromkeys(roles.values()), key=lambda role: int(re.sub(r"\D", "", role) or 0))
    vias = list(filter(holds_stop, (find_parts(sheet.header, (role,)) for role in in_order)))
    used = {index for parts in vias for index in chain(*parts.values())}
    for index in sorted(roles.keys() - used):
        if not sheet.rows or count_filled(row.cells[index] for row in sheet.rows):
            raise InputError(
                f"{sheet.source}: the column {sheet.header[index]!r} may hold a stop on the way. "
                "Name it via, via_2 or via_lat and via_lon, or else remove it."
            )
    return vias


# When a trip departs or arrives

# The names of recorded times, which a map can learn from.
DEPART_NAMES = (
    "depart depart_at depart_time departure_time departed start_time started_at pickup_time pickup_datetime"
)
ARRIVE_NAMES = (
    "arrive arrive_by arrive_at arrival_time arrived end_time ended_at dropoff_time dropoff_datetime"
)
# The names that ask for a trip to be routed at a time.
PLANNED_DEPART_NAMES = "depart depart_at"
PLANNED_ARRIVE_NAMES = "arrive arrive_by arrive_at"
PLANNED_NAMES = f"{PLANNED_DEPART_NAMES} {PLANNED_ARRIVE_NAMES}".split()


def planned_times(sheet: Sheet) -> dict[str, list[Any]]:
    """Return each row's time to `depart` or, if it has none, to `arrive`; nothing if no row has either."""
    none = [None] * len(sheet.rows)
    departs = time_cells(sheet, PLANNED_DEPART_NAMES) or none
    arrives = time_cells(sheet, PLANNED_ARRIVE_NAMES) or none
    arrives = [arrive if depart is None else None for depart, arrive in zip(departs, arrives, strict=True)]
    return {"depart": departs, "arrive": arrives} if count_filled(departs) or count_filled(arrives) else {}


def time_cells(sheet: Sheet, names: str) -> list[Any] | None:
    """Return `dated_cells` of the first column with one of these names."""
    # The columns of the trip's ends are passed over, since in French "Départ" is where a trip starts.
    places = {found[0] for parts in end_parts(sheet.header) for found in parts.values()}
    header = ["" if index in places else name for index, name in enumerate(sheet.header)]
    column = find_column(header, names.split())
    return None if column is None else dated_cells(sheet, column)


def dated_cells(sheet: Sheet, column: int) -> list[Any]:
    """Return a column of times, with None for a blank. A time of day gets the day of a column `date`."""
    refuse_twins(sheet, [column])
    date = find_column(sheet.header, ["date"])
    cells = []
    for row in sheet.rows:
        cell = row.cells[column]
        text = text_of(cell).strip()
        if text in words.NO_VALUE and text not in words.FORMULA_ERRORS:
            cell = None
        elif date is not None and date != column and ":" in text[:3]:
            cell = f"{text_of(row.cells[date]).strip()} {text}".strip()
        cells.append(cell)
    return with_years_first(cells)
