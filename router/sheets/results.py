"""A result's own rows as a report."""

from router.render.rows import Rows
from router.sheets.report import Column, Report
from router.tables.table import Table


def columns_of(rows: Rows) -> list[Column]:
    """Each column has the type of its first value."""
    columns = []
    for name, cells in rows.columns.items():
        plain = cells if isinstance(cells, list) else cells[:1].tolist()
        columns.append(Column(name, next((type(cell) for cell in plain if cell is not None), str)))
    return columns


def report_of(rows: Rows, like: Table | None = None, of_points: bool = False) -> Report:
    return Report(
        columns_of(rows), rows.cells(), len(rows.counts), like or Table("", []), rows.shapes(), of_points
    )
