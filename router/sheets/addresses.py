"""Finding every address of a sheet."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from router.core.errors import AddressNotFoundError, DownloadError, RouterError
from router.core.files import PathLike
from router.core.progress import Progress
from router.geocode.locating import locate
from router.sheets.report import Column, Report, Summary, distinct, joined, own_columns
from router.sheets.writing import check_rows, checked_output, write_report
from router.tables.reading import TableLike
from router.tables.stops import read_stops

if TYPE_CHECKING:
    from router.router import Router


class Found(NamedTuple):
    """The columns that a row gets."""

    lat: float | None = None
    lon: float | None = None
    found: str | None = None
    precision: str | None = None
    note: str | None = None
    problem: str | None = None
    suggestions: str | None = None


def geocode(
    city: "Router | Callable[[], Router]",
    addresses: TableLike,
    output: PathLike,
    *,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    encoding: str = "utf-8",
) -> Summary:
    """Write each row of a table with its point, or with its problem and the addresses that it may mean.

    Args:
        city, encoding: As for `batch`.
        addresses: A table with a stop in each row. A row that gives a point gets the nearest address.
        output: The file to write, in the format that its ending names.
        address, lat, lon: Columns that lack the usual names.

    Returns:
        A `Summary`. A row that is not found is among its `problems`, and holds up no other.

    Raises:
        InputError: The table or its columns cannot be read, or the output cannot be written.
    """
    target = checked_output(output, addresses, has_map=False, of_points=True)
    sheet = read_stops(addresses, address, lat, lon, encoding=encoding)
    table = sheet.table
    count = len(sheet.stops)
    check_rows(target, count)
    opened = city() if callable(city) else city
    find_once = cache(lambda text: _find(opened, text))
    results = []
    with Progress("Finding addresses", count) as progress:
        for index, stop in enumerate(sheet.stops):
            if index in sheet.problems:
                results.append(Found(problem=sheet.problems[index]))
            else:
                results.append(find_once(stop) if isinstance(stop, str) else _find(opened, stop))
            progress.advance()

    own = own_columns(table)
    added = [Column(name, float if name in ("lat", "lon") else str) for name in Found._fields]
    rows = ([*row.cells, *result] for row, result in zip(table.rows, results, strict=True))
    points = (None if result.problem else [(result.lat, result.lon)] for result in results)
    write_report(Report([*own, *distinct(added, own)], rows, count, table, points, of_points=True), target)
    problems = [table.in_row(index, each.problem) for index, each in enumerate(results) if each.problem]
    notes = [table.in_row(index, each.note) for index, each in enumerate(results) if each.note]
    return Summary(target, count, len(problems), problems, notes, input_notes=table.notes)


def _find(city: "Router", stop: Any) -> Found:
    try:
        lat, lon, place = locate(stop, city.geocode)
    except DownloadError:
        raise  # it is no fault of this row, and asking on would only load the service
    except RouterError as error:
        labels = (candidate.label for candidate in getattr(error, "candidates", ()))
        return Found(problem=str(error), suggestions=joined(*getattr(error, "suggestions", ()), *labels))
    if place:
        return Found(round(lat, 7), round(lon, 7), place.label, place.precision, place.note or None)
    try:
        return Found(lat, lon, city.reverse((lat, lon)).label, "point")
    except AddressNotFoundError as error:
        return Found(lat, lon, None, "point", str(error))
