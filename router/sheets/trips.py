"""A sheet with a trip in each row."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from router.core.errors import InputError, RouterError
from router.core.files import PathLike
from router.features.batch.result import MAX_MAP_ROUTES
from router.sheets.report import (
    REMARKS,
    TOTALS,
    Column,
    Report,
    Summary,
    distinct,
    finite,
    joined,
    note_of,
    own_columns,
)
from router.sheets.writing import check_rows, checked_output, is_map, write_report
from router.tables.columns import Named
from router.tables.reading import TableLike
from router.tables.stops import row_names, row_titles
from router.tables.trips import planned_times, read_trips

if TYPE_CHECKING:
    from router.route.result import Route
    from router.router import Router


def batch(
    city: "Router | Callable[[], Router]",
    trips: TableLike,
    output: PathLike,
    *,
    from_address: str | None = None,
    from_lat: str | None = None,
    from_lon: str | None = None,
    to_address: str | None = None,
    to_lat: str | None = None,
    to_lon: str | None = None,
    depart: Any = None,
    arrive: Any = None,
    side: str = "any",
    encoding: str = "utf-8",
    threads: int | None = None,
) -> Summary:
    """Route each row of a table, and write the rows with their results.

    Args:
        city: The map, or a function that opens it, which is called once the files have passed their checks.
        trips: A table with a trip in each row.
        output: The file to write, in the format that its ending names.
        from_address, from_lat, from_lon, to_address, to_lat, to_lon: Columns that lack the usual names.
        depart, arrive: The time for each row that has none in a column `depart` or `arrive`.
        side: As for `Router.route`.
        encoding: That of a CSV file.
        threads: How many to use; by default all cores.

    Returns:
        A `Summary`. A row that cannot be routed is among its `problems`, and holds up no other.

    Raises:
        InputError: The table or its columns cannot be read, or the output cannot be written.
    """
    target = checked_output(output, trips)
    named = Named(from_address, from_lat, from_lon), Named(to_address, to_lat, to_lon)
    table, stops, bad_rows = read_trips(trips, *named, encoding)
    count = len(table.rows)
    check_rows(target, count, "trips", MAX_MAP_ROUTES)
    opened = city() if callable(city) else city
    if depart is not None and arrive is not None:
        raise InputError("Give the time to depart or the time to arrive, not both.")
    times: dict[str, Any] = {"depart": depart, "arrive": arrive}
    if planned := planned_times(table):
        own_times = zip(planned["depart"], planned["arrive"], strict=True)
        filled = [(depart, arrive) if a is b is None else (a, b) for a, b in own_times]
        times = dict(zip(times, zip(*filled, strict=True), strict=True))
    routes = opened.routes(stops, threads, side=side, **times)
    scenario = opened.info()["scenario"]
    is_timed = any(each is not None for each in times.values())

    problems = {index: str(problem) for index, problem in routes.problems.items()} | bad_rows
    has_vias = any(len(trip) > 2 for trip in stops)
    found = []
    for index, (start, end) in enumerate(zip(routes.origins, routes.destinations, strict=True)):
        vias = routes.via_routes[index].stops[1:-1] if index in routes.via_routes else []
        via_found = [joined(*(via.label for via in vias))] if has_vias else []
        note = joined(note_of(start, "From"), *(note_of(via, "Via") for via in vias), note_of(end, "To"))
        clock_times = _clock_times(routes.via_routes.get(index)) if is_timed else []
        found.append((*clock_times, start and start.label, *via_found, end and end.label, note))

    def rows() -> Iterator[list[Any]]:
        totals = zip(routes.distance_m.tolist(), routes.duration_s.tolist(), strict=True)
        for index, (row, pair) in enumerate(zip(table.rows, totals, strict=True)):
            yield [*row.cells, *map(finite, pair), *found[index], problems.get(index)]

    if is_map(target):
        routes.save(target, names=row_titles(table, row_names(table)), reasons=problems)
    else:
        own = own_columns(table)
        lines = (None if isinstance(route, RouterError) else route.coordinates for route in routes)
        added = [
            *TOTALS,
            *[Column("departs"), Column("arrives")] * is_timed,
            Column("from_found"),
            *[Column("via_found")] * has_vias,
            Column("to_found"),
            *REMARKS,
        ]
        write_report(Report([*own, *distinct(added, own)], rows(), count, table, lines), target, scenario)
    reasons = [table.in_row(*problem) for problem in sorted(problems.items())]
    notes = [table.in_row(index, note) for index, (*_, note) in enumerate(found) if note]
    return Summary(target, count, len(problems), reasons, notes, scenario=scenario, input_notes=table.notes)


def _clock_times(route: "Route | None") -> list[str | None]:
    """Return when a route departs and arrives, on the wall clock at the map."""
    moments = (route.depart, route.arrive) if route else (None, None)
    return [f"{moment:%Y-%m-%d %H:%M:%S}" if moment else None for moment in moments]
