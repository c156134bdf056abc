"""Reading one cell of a user's table as text, a number or a time."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from typing import Any


def text_of(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    if isinstance(cell, bool):
        return str(cell).upper()
    return "" if cell is None else str(cell)


def number_in(cell: Any) -> float | None:
    """Read a number with either decimal mark."""
    text = (
        unicodedata.normalize("NFKC", text_of(cell)).strip().lstrip("'").replace("−", "-").replace(",", ".")
    )
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text) else None


def filled(cells: Iterable[Any]) -> int:
    return sum(cell is not None and (not isinstance(cell, str) or bool(cell.strip())) for cell in cells)
