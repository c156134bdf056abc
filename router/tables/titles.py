"""What a map calls each row of a table."""

from collections.abc import Sequence

from router.tables import words
from router.tables.columns import find_column
from router.tables.table import Table, text_of

NAMES = tuple(label for label in words.LABELS if label not in ("id", "stop id", "code"))


def row_titles(table: Table, names: Sequence[str]) -> list[str]:
    """Return each row's name of `row_names`, and after an id the name that a person would know it by."""
    if (column := find_column(table.header, NAMES)) is None:
        return list(names)
    known_as = (text_of(row.cells[column]).strip() for row in table.rows)
    return [name if own in ("", name) else f"{name} {own}" for name, own in zip(names, known_as, strict=True)]
