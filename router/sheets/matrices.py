"""A matrix between the stops of one sheet, or of two."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from router.core.errors import InputError
from router.core.files import PathLike, refuse_overwriting
from router.core.place import Stop
from router.features.matrix.result import MAX_MAP_CELLS, STOP_LISTS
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
from router.sheets.writing import checked_output, is_map, max_rows, write_report
from router.tables.reading import TableLike
from router.tables.stops import StopSheet, read_stops

if TYPE_CHECKING:
    from router.features.matrix.result import Matrix, Problem
    from router.router import Router

ROLES = ("origin", "destination")
NO_ROUTE = "No route joins these stops."


class Side(NamedTuple):
    """The origins or the destinations, and what became of each."""

    sheet: StopSheet
    stops: list[Stop | None]
    problems: dict[int, str]


def matrix(
    city: "Router | Callable[[], Router]",
    origins: TableLike,
    output: PathLike,
    *,
    destinations: TableLike | None = None,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    side: str = "any",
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
    target = Path(output).expanduser()
    blocks = blocks or client is not None or os.fspath(output).endswith(("/", os.sep)) or target.is_dir()
    if not blocks:
        checked_output(output, origins, destinations)
    elif target.is_file() or (
        not target.exists() and target.suffix.lower() in (".csv", ".xlsx", ".geojson", ".gpkg", ".html")
    ):
        raise InputError(f"A matrix in blocks is a folder of Parquet files, not {output}. Give -o FOLDER/.")
    for name in STOP_LISTS:
        refuse_overwriting(target / name, (origins, destinations))
    rows = read_stops(origins, address, lat, lon, encoding=encoding)
    columns = rows if destinations is None else read_stops(destinations, address, lat, lon, encoding=encoding)
    count = len(rows.stops) * len(columns.stops)
    if not blocks and count > (limit := max_rows(target, MAX_MAP_CELLS)):
        raise InputError(
            f"A matrix of {len(rows.stops):,} × {len(columns.stops):,} is over the limit of {limit:,} cells "
            f"for {target.suffix}. Give a folder, as in -o matrix/, to write it in blocks of Parquet."
        )
    opened = city() if callable(city) else city
    if blocks:
        return _in_blocks(opened, rows, columns, target, side, threads, client)

    scenario = opened.info()["scenario"]
    found = opened.matrix(rows.stops, None if columns is rows else columns.stops, threads, side=side)
    sides = _sides((rows, columns), (found.origins, found.destinations), found.problems)
    if is_map(target):
        found.save(
            target, names=(rows.titles, columns.titles), reasons=(sides[0].problems, sides[1].problems)
        )
    else:
        write_report(_pairs(found, *sides), target, scenario)
    return _summary(target, count - int(np.isfinite(found.duration_s).sum()), sides, scenario)


def _in_blocks(
    city: "Router",
    rows: StopSheet,
    columns: StopSheet,
    folder: Path,
    side: str,
    threads: int | None,
    client: Any,
) -> Summary:
    others = None if columns is rows else columns.stops
    stored = city.matrix_to_parquet(folder, rows.stops, others, threads, side=side, client=client)
    # A matrix with no cells only places the stops, which gives their notes.
    starts = city.matrix(rows.stops, [], threads).origins
    ends = starts if others is None else city.matrix(others, [], threads).origins
    sides = _sides((rows, columns), (starts, ends), stored.problems)
    scenario = city.info()["scenario"]
    for each, role, name in zip(sides, ROLES, STOP_LISTS, strict=True):
        write_report(_listing(each, role), folder / name, scenario)
    summary = _summary(folder, None, sides, scenario)
    return dataclasses.replace(summary, blocks=stored.blocks, blocks_kept=stored.blocks_kept)


def _sides(
    sheets: Sequence[StopSheet], placed: Sequence[Iterable[Stop | None]], problems: Sequence["Problem"]
) -> list[Side]:
    return [
        Side(
            sheet,
            list(stops),
            {each.position: str(each.error) for each in problems if each.role == role} | sheet.problems,
        )
        for sheet, stops, role in zip(sheets, placed, ROLES, strict=True)
    ]


def _summary(output: Path, failed: int | None, sides: Sequence[Side], scenario: list[str]) -> Summary:
    """Tell each problem and note once for its row of the input, and not for each pair."""
    problems = []
    notes = []
    input_notes = []
    for side in sides[:1] if sides[0].sheet is sides[1].sheet else sides:
        table = side.sheet.table
        problems += [table.in_row(*problem) for problem in sorted(side.problems.items())]
        notes += [table.in_row(index, note) for index, note in enumerate(map(note_of, side.stops)) if note]
        input_notes += table.notes
    count = len(sides[0].stops) * len(sides[1].stops)
    return Summary(output, count, failed, problems, notes, scenario=scenario, input_notes=input_notes)


def _listing(side: Side, role: str) -> Report:
    table = side.sheet.table
    own = own_columns(table)
    position, *added = distinct([Column(role, int), Column("found"), *REMARKS], own)
    rows = (
        [index, *row.cells, stop and stop.label, note_of(stop), side.problems.get(index)]
        for index, (row, stop) in enumerate(zip(table.rows, side.stops, strict=True))
    )
    return Report([position, *own, *added], rows, len(table.rows), table)


def _pairs(found: "Matrix", origins: Side, destinations: Side) -> Report:
    """Return a row for each pair: their names, the result, then the columns of both."""
    own = [
        column._replace(name=f"{role}_{column.name}")
        for role, side in zip(ROLES, (origins, destinations), strict=True)
        for column in own_columns(side.sheet.table)
    ]

    def described(side: Side, role: str) -> Iterator[tuple[str, str, str, list[Any]]]:
        for index, (name, row) in enumerate(zip(side.sheet.names, side.sheet.table.rows, strict=True)):
            problem = f"{role}: {side.problems[index]}" if index in side.problems else ""
            yield name, note_of(side.stops[index], role), problem, row.cells

    def rows() -> Iterator[list[Any]]:
        ends = list(described(destinations, "Destination"))
        for index, (name, note, problem, cells) in enumerate(described(origins, "Origin")):
            totals = (map(finite, table[index].tolist()) for table in (found.distance_m, found.duration_s))
            for (to_name, to_note, to_problem, to_cells), metres, seconds in zip(ends, *totals, strict=True):
                reason = (joined(problem, to_problem) or NO_ROUTE) if seconds is None else None
                yield [name, to_name, metres, seconds, joined(note, to_note), reason, *cells, *to_cells]

    lines = (
        [(start.lat, start.lon), (end.lat, end.lon)] if start and end else None
        for start in origins.stops
        for end in destinations.stops
    )
    columns = [*map(Column, ROLES), *TOTALS, *REMARKS, *own]
    return Report(columns, rows(), found.duration_s.size, origins.sheet.table, lines)
