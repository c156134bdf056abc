"""How much each row counts: the trips of a flow, or the beds of a hospital."""

from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.tables.cells import decimal_mark_of, quantity_in, text_of
from router.tables.columns import find_column, refuse_twins
from router.tables.records import SOURCE, header_of
from router.tables.sheet import Sheet

FLOW_NAMES = ("trips", "flow", "flows", "weight", "weights", "count", "volume", "demand")


class Weights(NamedTuple):
    values: Array  # 0 for a row that has a problem
    problems: dict[int, str]


def given_weights(weights: Any, what: str, count: int | None = None, argument: str = "weights") -> Array:
    """Return a caller's numbers, one for each `what`. Messages call them by the name of their `argument`."""
    if isinstance(weights, str):
        raise InputError(f"{argument}={weights!r:.60} names a column, but the {what}s are not a table.")
    try:
        values = np.asarray(weights if hasattr(weights, "__len__") else list(weights), np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty((0, 0))
    if values.ndim != 1:
        raise InputError(
            f"{argument} must be a number for each {what}, or a column's name, not {weights!r:.60}."
        )
    if count not in (None, len(values)):
        raise InputError(f"Give a weight for each of the {count:,} {what}s, not {len(values):,}.")
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(f"{argument}[{bad[0]}] is {values[bad[0]]}. A weight must be a number, 0 or more.")
    return values


def _header(table: Any) -> list[str]:
    return table.header if isinstance(table, Sheet) else header_of(table)


def flow_column(table: Any) -> str | None:
    """Return the name of the column of a Sheet or a frame that says how many trips each row stands for."""
    column = find_column(_header(table), FLOW_NAMES)
    return None if column is None else _header(table)[column]


def column_weights(table: Any, name: str) -> Weights:
    """Read a column of a Sheet or a frame."""
    header = _header(table)
    column = header.index(name) if name in header else find_column(header, [name])
    if column is None:
        raise InputError(f"There is no column {name!r:.60} of weights. The columns are {header!s:.300}.")
    refuse_twins(table if isinstance(table, Sheet) else Sheet(SOURCE, header), [column])
    if isinstance(table, Sheet):
        cells: Any = table.column(column)
        values = _numbers(cells, name, table.decimal_mark(column))
    else:
        cells = np.asarray(table[table.columns[column]].to_numpy())
        is_numeric = cells.dtype.kind in "fiu"
        values = cells.astype(np.float64) if is_numeric else _numbers(cells, name, decimal_mark_of(cells))
    bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
    values[bad] = 0
    problems = {
        row: f"Its {header[column]} is {text_of(cells[row]).strip()!r:.40}, not a number of 0 or more."
        for row in bad.tolist()
    }
    if problems and len(problems) == len(values):
        raise InputError(f"The column {name!r:.60} holds no weights. Name one that has numbers of 0 or more.")
    return Weights(values, problems)


def _numbers(cells: Any, name: str, decimal_mark: str) -> Array:
    """Return each cell's number, or NaN if it holds anything else."""
    try:
        quantities = [quantity_in(cell, decimal_mark) for cell in cells]
    except InputError as doubt:
        raise InputError(f"In the column {name!r:.60}, {doubt}") from None
    return np.array([each.number if each and not each.unit else np.nan for each in quantities], np.float64)
