"""How much each row counts: the trips of a flow, or the beds of a hospital."""

import re
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.tables.cells import number_in, text_of
from router.tables.columns import find_column, refuse_twins
from router.tables.records import SOURCE, header_of
from router.tables.sheet import Sheet

FLOW_NAMES = ("trips", "flow", "flows", "weight", "weights", "count", "volume", "demand")
_GROUPED = re.compile(r"\s*[1-9]\d{0,2}([.,])\d{3}\s*")


class Weights(NamedTuple):
    values: Array  # 0 for a row that has a problem
    problems: dict[int, str]


def given_weights(weights: Any, what: str, count: int | None = None) -> Array:
    """Return a caller's numbers, one for each `what`."""
    if isinstance(weights, str):
        raise InputError(f"weights={weights!r:.60} names a column, but the {what}s are not a table.")
    try:
        values = np.asarray(weights if hasattr(weights, "__len__") else list(weights), np.float64)
    except (TypeError, ValueError, OverflowError):
        values = np.empty((0, 0))
    if values.ndim != 1:
        raise InputError(
            f"weights must be a number for each {what}, or a column's name, not {weights!r:.60}."
        )
    if count not in (None, len(values)):
        raise InputError(f"Give a weight for each of the {count:,} {what}s, not {len(values):,}.")
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise InputError(f"weights[{bad[0]}] is {values[bad[0]]}. A weight must be a number, 0 or more.")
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
    if isinstance(table, Sheet):
        refuse_twins(table, [column])
        cells: Any = [row.cells[column] for row in table.rows]
    else:
        refuse_twins(Sheet(SOURCE, header), [column])
        cells = np.asarray(table[table.columns[column]].to_numpy())
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu":
        values = cells.astype(np.float64)
    else:
        _refuse_doubtful(cells, name, point_is_decimal=not isinstance(table, Sheet) or table.separator == ",")
        values = np.array([_number(cell) for cell in cells], np.float64)
    bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
    values[bad] = 0
    problems = {
        row: f"Its {header[column]} is {text_of(cells[row]).strip()!r:.40}, not a number of 0 or more."
        for row in bad.tolist()
    }
    if problems and len(problems) == len(values):
        raise InputError(f"The column {name!r:.60} holds no weights. Name one that has numbers of 0 or more.")
    return Weights(values, problems)


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return number_in(re.sub(r"(?<=\d)[\s'’](?=\d{3}\b)", "", cell))
    return float(cell) if isinstance(cell, Real) else number_in(cell)


def _refuse_doubtful(cells: Any, name: str, point_is_decimal: bool) -> None:
    """A cell such as "1,200" is read only if another shows that its mark is the decimal one."""
    texts = [cell for cell in cells if isinstance(cell, str)]
    for mark in "," if point_is_decimal else ",.":
        marked = [text for text in texts if mark in text and number_in(text) is not None]
        if marked and all(map(_GROUPED.fullmatch, marked)):
            raise InputError(
                f"In the column {name!r:.60}, {marked[0].strip()!r} may have thousands or decimals. "
                "Save it with no mark between the thousands, or with another number of decimals."
            )
