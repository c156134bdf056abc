"""The column in which `router geocode` records what it looked up, and the point that it found.

A row's coordinates outrank its address. But those that were found for an address must give way once that
address is mended, and only this record can tell that it was.
"""

import math
import re
from typing import Any, NamedTuple

from router.tables.cells import text_of
from router.tables.sheet import Sheet

_HEADING = re.compile(r"looked[ _-]?up(?: ?\((.+)\))?(?:_[0-9]+)?", re.IGNORECASE)
_CELL = re.compile(r"(.+) @ (-?[0-9]+\.[0-9]+), (-?[0-9]+\.[0-9]+)", re.DOTALL)
SAME_POINT_DEG = 1e-5  # allows for a spreadsheet that saves fewer decimals


class Lookup(NamedTuple):
    address: str
    lat: float
    lon: float

    @classmethod
    def read(cls, cell: Any) -> "Lookup | None":
        parts = _CELL.fullmatch(text_of(cell).strip())
        return cls(parts[1], float(parts[2]), float(parts[3])) if parts else None

    def __str__(self) -> str:
        return f"{self.address} @ {self.lat:.7f}, {self.lon:.7f}"

    def gave(self, point: Any) -> bool:
        """Tell whether a row's point is still the one that was found. If not, the user has put their own."""
        if not (isinstance(point, tuple) and len(point) == 2):
            return False
        pairs = zip(point, (self.lat, self.lon), strict=True)
        return all(math.isclose(own, found, abs_tol=SAME_POINT_DEG) for own, found in pairs)

    def was_of(self, address: str) -> bool:
        return address.casefold().split() == self.address.casefold().split()


class LookupColumn(NamedTuple):
    position: int
    address_columns: str | None  # as the user named them, if they did

    @classmethod
    def find(cls, sheet: Sheet) -> "LookupColumn | None":
        """Return the column, if the sheet has it. A user's own column of that name holds no look-up."""
        for position, name in enumerate(sheet.header):
            heading = _HEADING.fullmatch(name.strip())
            if heading and any(map(Lookup.read, sheet.column(position))):
                return cls(position, heading[1])
        return None


def lookup_heading(address_columns: str | None) -> str:
    """Return the column's name. It tells which columns the address came from, if they are not the usual."""
    return f"looked_up ({address_columns})" if address_columns else "looked_up"
