"""A spreadsheet in, a file out, and a summary that names the rows at fault.

`batch` and `matrix` are `city.routes(table).save(output)` and `city.matrix(table).save(output)`. They add
only the summary, and that all files are checked before the map is opened.
"""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from router.core.errors import AddressNotFoundError, DownloadError, InputError, RouterError
from router.core.files import PathLike
from router.core.progress import Progress
from router.features.batch import MAX_MAP_ROUTES
from router.features.matrix.result import MAX_MAP_CELLS
from router.features.stop_list import StopList
from router.geocode.locating import locate
from router.output.page import check_room
from router.output.table import Table, joined, point_shapes
from router.output.writers import ENDINGS, FORMATS, TRAVELLED_ENDINGS, check_output, check_rows, write_table
from router.router import Router, Side
from router.tables.arguments import Given, given_stops, given_trips
from router.tables.options import Input, TableLike
from router.tables.sheet import Sheet
from router.tables.speeds import read_speeds
from router.tables.stops import Lookup, LookupColumn, StopSheet, lookup_heading, read_stops

__all__ = ["StopSheet", "Summary", "batch", "geocode", "matrix", "read_speeds", "read_stops"]

City: TypeAlias = Router | Callable[[], Router]


@dataclass(frozen=True)
class Summary:
    """How a job went.

    Attributes:
        trips: The rows of a batch or of a list of addresses, or the cells of a matrix.
        failed: How many of them have no result; None for a matrix in blocks, which is not read back.
        problems, notes: Each names a row of the input. A note tells where a stop is not quite as given.
        blocks, blocks_kept: For a matrix in blocks, how many it has, and how many an earlier run left.
        scenario: The changes to the map that every result rests on.
        input_notes: What was read, where a file offered a choice.
    """

    output: Path
    trips: int
    failed: int | None
    problems: list[str]
    notes: list[str]
    blocks: int = 0
    blocks_kept: int = 0
    scenario: list[str] = field(default_factory=list)
    input_notes: list[str] = field(default_factory=list)


def batch(
    city: City,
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
    side: Side = "any",
    edge_tags: list[str] | None = None,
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
        edge_tags: If given, even empty, write `Routes.edges` with these tags instead.
        encoding: That of a CSV file.
        threads: How many to use; by default all cores.

    Returns:
        A `Summary`. A row that cannot be routed is among its `problems`, and holds up no other.

    Raises:
        InputError: The table or its columns cannot be read, or the output cannot be written.
    """
    source = Input.of(
        trips,
        from_address=from_address,
        from_lat=from_lat,
        from_lon=from_lon,
        to_address=to_address,
        to_lat=to_lat,
        to_lon=to_lon,
        encoding=encoding,
    )
    target = check_output(output, [source.file], TRAVELLED_ENDINGS)
    if depart is not None and arrive is not None:
        raise InputError("Give the time to depart or the time to arrive, not both.")
    given = given_trips(source)
    count = len(given.values)
    check_rows(target, count)
    if target.suffix.lower() == ".html":
        check_room(count, MAX_MAP_ROUTES, "routes")
    if given.times:
        own_times = zip(given.times["depart"], given.times["arrive"], strict=True)
        times = [(depart, arrive) if own == (None, None) else own for own in own_times]
        depart, arrive = zip(*times, strict=True)

    opened = _opened(city)
    routes = opened.routes(given, depart=depart, arrive=arrive, side=side, threads=threads)
    (routes if edge_tags is None else routes.edges(edge_tags)).save(target)
    return Summary(
        output=target,
        trips=count,
        failed=len(routes.problems),
        problems=in_rows(given, sorted(routes.problems.items())),
        notes=in_rows(given, enumerate(routes._stop_columns()["note"])),
        scenario=opened.info()["scenario"],
        input_notes=given.sheet.notes if given.sheet else [],
    )


def matrix(
    city: City,
    origins: TableLike,
    output: PathLike,
    *,
    destinations: TableLike | None = None,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    side: Side = "any",
    encoding: str = "utf-8",
    threads: int | None = None,
    blocks: bool = False,
    client: Any = None,
) -> Summary:
    """Write a row for each origin and destination, which are by default the origins.

    Args:
        city, side, encoding, threads: As for `batch`.
        origins, destinations: Tables with a stop in each row.
        output: The file to write, in the format that its ending names. A folder, or a path that ends in a
            slash, implies `blocks`.
        address, lat, lon: Columns that lack the usual names.
        blocks: Write a folder of Parquet files, which may be of any size.
        client: A Dask client or its scheduler's address. It implies `blocks`.

    Returns:
        A `Summary`. A stop that cannot be placed is among its `problems`, and holds up no other.

    Raises:
        InputError: A table or its columns cannot be read, or the output cannot be written.
    """
    tables = [origins] if destinations is None else [origins, destinations]
    sources = [Input.of(table, address=address, lat=lat, lon=lon, encoding=encoding) for table in tables]
    target = Path(output).expanduser()
    ending = target.suffix.lower()
    blocks = blocks or client is not None or os.fspath(output).endswith(("/", os.sep)) or target.is_dir()
    # A folder may well be called times.parquet, but times.csv is surely meant to be a file.
    looks_like_file = ending in ENDINGS and ending not in (".parquet", ".geoparquet")
    if not blocks:
        check_output(output, [source.file for source in sources])
    elif target.is_file() or (looks_like_file and not target.exists()):
        raise InputError(f"A matrix in blocks is a folder of Parquet files, not {output}. Name a folder.")
    given = [given_stops(source) for source in sources]
    starts = given[0]
    ends = given[-1]
    count = len(starts.values) * len(ends.values)

    if blocks:
        opened = _opened(city)
        stored = opened.matrix_to_parquet(target, starts, ends, side=side, client=client, threads=threads)
        summary = summary_of_stops(opened, target, count, None, stored._lists[: len(given)])
        return replace(summary, blocks=stored.blocks, blocks_kept=stored.blocks_kept)

    limit = FORMATS[ending].max_rows if ending in FORMATS else MAX_MAP_CELLS
    if count > limit:
        raise InputError(
            f"A matrix of {len(starts.values):,} × {len(ends.values):,} is over the limit of {limit:,} cells "
            f"for {target.suffix}. Name a folder, such as matrix/, to write it in blocks of Parquet."
        )
    opened = _opened(city)
    found = opened.matrix(starts, ends, side=side, threads=threads)
    found.save(target)
    failed = int((~np.isfinite(found.duration_s)).sum())
    return summary_of_stops(opened, target, count, failed, found._lists[: len(given)])


def geocode(
    city: City,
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
    source = Input.of(addresses, address=address, lat=lat, lon=lon, encoding=encoding)
    target = check_output(output, [source.file], list(FORMATS))
    given = given_stops(source)
    check_rows(target, len(given.values))
    opened = _opened(city)
    find_once = cache(lambda text: _find(opened, text))
    sheet = given.sheet
    stops = list(given.values)
    address_columns = source.address
    if sheet and (earlier := LookupColumn.find(sheet)):
        address_columns = address_columns or earlier.address_columns
        for row, lookup in enumerate(map(Lookup.read, sheet.column(earlier.position))):
            if lookup and lookup.gave(stops[row]):
                stops[row] = lookup.address
        sheet = _without_found_columns(sheet, earlier)
    rows = []
    with Progress("Finding addresses", len(stops)) as progress:
        for stop in stops:
            rows.append(find_once(stop) if isinstance(stop, str) else _find(opened, stop))
            progress.advance()

    columns = {name: [getattr(row, name) for row in rows] for name in _Found._fields}
    columns[lookup_heading(address_columns)] = [
        str(Lookup(stop, row.lat, row.lon))
        if isinstance(stop, str) and row.lat is not None and row.lon is not None
        else None
        for stop, row in zip(stops, rows, strict=True)
    ]
    points = np.array([(row.lat, row.lon) for row in rows], float).reshape(-1, 2)
    write_table(Table(columns, point_shapes(points)).with_user_columns(sheet), target)
    problems = in_rows(given, enumerate(columns["problem"]))
    notes = in_rows(given, enumerate(columns["note"]))
    input_notes = given.sheet.notes if given.sheet else []
    return Summary(target, len(rows), len(problems), problems, notes, input_notes=input_notes)


class _Found(NamedTuple):
    """The columns that `geocode` adds to a row."""

    lat: float | None = None
    lon: float | None = None
    found: str | None = None
    precision: str | None = None
    doubt_m: float | None = None
    note: str | None = None
    problem: str | None = None
    suggestions: str | None = None


def _without_found_columns(sheet: Sheet, lookups: LookupColumn) -> Sheet:
    """Return an earlier output of `geocode` without the columns that it added, which begin with its `lat`."""
    names = [re.sub(r"_\d+$", "", name) for name in sheet.header]  # a name that clashed was given a number
    last_of = {name: index for index, name in enumerate(names[: lookups.position]) if name in _Found._fields}
    added = {index for index in last_of.values() if index >= last_of.get("lat", lookups.position)}
    kept = [index for index in range(len(names)) if index not in added and index != lookups.position]
    rows = [row._replace(cells=[row.cells[index] for index in kept]) for row in sheet.rows]
    return replace(sheet, header=[sheet.header[index] for index in kept], rows=rows)


def _find(city: Router, stop: Any) -> _Found:
    if isinstance(stop, InputError):
        return _Found(problem=str(stop))
    try:
        lat, lon, place = locate(stop, city.geocode)
    except DownloadError:
        raise  # The service is at fault, not this row, and asking it for more rows would only burden it.
    except RouterError as error:
        labels = (candidate.label for candidate in getattr(error, "candidates", ()))
        return _Found(problem=str(error), suggestions=joined(*getattr(error, "suggestions", ()), *labels))
    if place:
        doubt_m = round(float(place.doubt_m), 1)
        return _Found(round(lat, 7), round(lon, 7), place.label, place.precision, doubt_m, place.note or None)
    try:
        return _Found(lat, lon, city.reverse((lat, lon)).label, "point")
    except AddressNotFoundError as error:
        return _Found(lat, lon, precision="point", note=str(error))


def _opened(city: City) -> Router:
    return city() if callable(city) else city


def in_rows(given: Given, remarks: Iterable[tuple[int, object]]) -> list[str]:
    """Return each remark that is not None, after the name of the row at its position."""
    sheet = given.sheet
    return [sheet.in_row(row, remark) if sheet else str(remark) for row, remark in remarks if remark]


def summary_of_stops(
    city: Router, output: Path, count: int, failed: int | None, lists: Sequence[StopList]
) -> Summary:
    """Return a summary that tells each stop's problem and note once, however many pairs it is part of."""
    problems = []
    notes = []
    input_notes = []
    for stops in lists:
        problems += in_rows(stops.given, sorted(stops.stops.problems.items()))
        if stops.given.sheet:
            _, own_notes = stops.labels_and_notes()
            notes += in_rows(stops.given, enumerate(own_notes))
            input_notes += stops.given.sheet.notes
    scenario = city.info()["scenario"]
    return Summary(output, count, failed, problems, notes, scenario=scenario, input_notes=input_notes)
