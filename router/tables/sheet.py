"""The rows of a user's table once they are read, and the limits on their number."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from router.core.errors import InputError
from router.tables.cells import count_filled, decimal_mark_of, decimal_marks, text_of

MAX_BYTES = 300_000_000
MAX_ROWS = 1_000_000
MAX_SHEET_CELLS = 20_000_000
SAMPLED_ROWS = 1000  # are looked at to tell how a table writes its numbers
MAX_ROWS_TO_HEADER = 50  # the header is looked for in this many rows that are not empty
# Tells whether a row has the column names that a job needs.
HeaderTest: TypeAlias = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    cells: list[Any]
    problem: str = ""  # why the row cannot be used


@dataclass
class Sheet:
    """Rows of one width. Cells are text from a CSV file, and keep their types from anything else."""

    source: str  # what messages call it
    header: list[str]
    rows: list[Row] = field(default_factory=list)
    # How a CSV file was written, so that an output can be written in the same way.
    separator: str = ","
    decimal: str = "."
    bom: bool = False
    notes: list[str] = field(default_factory=list)
    polygons: dict[int, Any] = field(default_factory=dict)  # those of a GIS layer, by the number of the row
    other_shapes: dict[int, Any] = field(default_factory=dict)  # likewise its lines, and any groups of shapes

    def in_row(self, position: int, remark: object) -> str:
        """Return a remark after the name of the row at this position, as its reader would find it."""
        return f"{Path(self.source).name}, row {self.rows[position].number}: {remark}"

    def column(self, index: int) -> list[Any]:
        return [row.cells[index] for row in self.rows]

    def decimal_mark(self, column: int) -> str:
        """Return the mark that is surely decimal in a column's cells such as "1.200", or "" if none is.

        The column's own cells decide. If they show no mark, the rest of the sheet does.
        """
        elsewhere = decimal_marks(cell for row in self.rows[:SAMPLED_ROWS] for cell in row.cells)
        if self.separator == ";":  # usual where the comma is decimal and the point marks thousands
            usual = "," if elsewhere == {","} else ""
        elif "," not in elsewhere and (self.separator == "," or "." in elsewhere):
            usual = "."
        else:
            usual = ""
        return decimal_mark_of(self.column(column), usual)


def find_header(rows: Sequence[Row], is_header: HeaderTest) -> int | None:
    """Return the first row that names the columns.

    A row of one cell, such as "Address", may be a title. It counts only if no wider row fits.
    """
    fitting = [index for index, row in enumerate(rows) if is_header([text_of(cell) for cell in row.cells])]
    return min(fitting, key=lambda index: count_filled(rows[index].cells) == 1, default=None)


def check_size(path: Path | str, rows: int, cells: int) -> None:
    if rows > MAX_ROWS or cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{path} is over the limit of {MAX_ROWS:,} rows or {MAX_SHEET_CELLS:,} cells. Split it."
        )


def fill_sheet(sheet: Sheet, rows: Iterable[Row]) -> Sheet:
    """Add the rows, and pad them and the header to one width."""
    width = len(sheet.header)
    for row in rows:
        width = max(width, len(row.cells))
        sheet.rows.append(row)
        check_size(sheet.source, len(sheet.rows), len(sheet.rows) * width)
    sheet.header += [""] * (width - len(sheet.header))
    for row in sheet.rows:
        if len(row.cells) < width:
            row.cells.extend([None] * (width - len(row.cells)))
    return sheet
