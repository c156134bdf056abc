"""What goes out: the user's columns with ours beside them, and a summary."""

import datetime
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from router.core.place import Stop
from router.output.rows import Rows
from router.tables.sheet import Sheet


class Column(NamedTuple):
    name: str
    kind: type = str  # for the formats that hold one type in a column


@dataclass(frozen=True)
class Report:
    """`rows` and `lines` are made as they are read, so each can be read once."""

    columns: list[Column]
    rows: Iterable[Sequence[Any]]
    count: int
    like: Sheet  # whose separator and decimal mark to keep
    lines: Iterable[Any] = ()  # for each row, its (lat, lon) points or None
    of_points: bool = False  # whether each of those is a single point
    target: Path | None = None  # the name that the file will have; `write_report` sets it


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


TOTALS = [Column("distance_m", float), Column("duration_s", float)]
REMARKS = [Column("note"), Column("problem")]


def own_columns(table: Sheet) -> list[Column]:
    columns = []
    for index, name in enumerate(table.header):
        kinds = {type(row.cells[index]) for row in table.rows} - {type(None)}
        if int in kinds and any(
            type(cell := row.cells[index]) is int and abs(cell) > 2**53 for row in table.rows
        ):
            kinds.add(str)
        kind = float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str
        columns.append(Column(name, kind if kind in (int, float, bool, datetime.datetime) else str))
    return columns


def distinct(columns: Iterable[Column], taken: Iterable[Column] = ()) -> list[Column]:
    """Number the columns whose names are taken, and name those that have none."""
    seen = {column.name.strip().casefold() for column in taken}
    renamed = []
    for column in columns:
        name = stem = column.name or "column"
        count = 1
        while name.strip().casefold() in seen:
            count += 1
            name = f"{stem}_{count}"
        seen.add(name.strip().casefold())
        renamed.append(column._replace(name=name))
    return renamed


def finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def note_of(stop: Stop | None, role: str = "") -> str:
    return (f"{role}: " if role else "") + stop.note if stop and stop.note else ""


def joined(*remarks: str) -> str | None:
    return " | ".join(filter(None, remarks)) or None


def columns_of(rows: Rows) -> list[Column]:
    """Each column has the type of its first value."""
    columns = []
    for name, cells in rows.columns.items():
        plain = cells if isinstance(cells, list) else cells[:1].tolist()
        columns.append(Column(name, next((type(cell) for cell in plain if cell is not None), str)))
    return columns


def report_of(rows: Rows, like: Sheet | None = None, of_points: bool = False) -> Report:
    return Report(
        columns_of(rows), rows.cells(), len(rows.counts), like or Sheet("", []), rows.shapes(), of_points
    )
