"""A user's table, whatever it came as."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from router.core.errors import InputError
from router.tables.cells import filled, text_of

MAX_BYTES = 300_000_000
MAX_ROWS = 1_000_000
MAX_SHEET_CELLS = 20_000_000
HEADER_WITHIN = 50  # rows that are not empty
HeaderTest: TypeAlias = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[Any]
    problem: str = ""


@dataclass
class Sheet:
    """Rows of one width. Cells are text from a CSV file, and keep their types from anything else."""

    source: str  # what messages call it
    header: list[str]
    rows: list[Row] = field(default_factory=list)
    separator: str = ","
    decimal: str = "."
    bom: bool = False
    notes: list[str] = field(default_factory=list)

    def in_row(self, position: int, remark: object) -> str:
        """Return a remark after the name of the row at this position, as its reader would find it."""
        return f"{Path(self.source).name}, row {self.rows[position].number}: {remark}"


def find_header(rows: Sequence[Row], is_header: HeaderTest) -> int | None:
    """Return the first row that names the columns. A lone cell may be a title, such as "Address"."""
    fitting = [index for index, row in enumerate(rows) if is_header([text_of(cell) for cell in row.cells])]
    return min(fitting, key=lambda index: filled(rows[index].cells) == 1, default=None)


def check_size(path: Path | str, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells. Split it."
        )


def fill_table(table: Sheet, rows: Iterable[Row]) -> Sheet:
    """Add the rows, and pad them and the header to one width."""
    width = len(table.header)
    for row in rows:
        width = max(width, len(row.cells))
        table.rows.append(row)
        check_size(table.source, len(table.rows), len(table.rows) * width)
    table.header += [""] * (width - len(table.header))
    for row in table.rows:
        row.cells.extend([None] * (width - len(row.cells)))
    return table
