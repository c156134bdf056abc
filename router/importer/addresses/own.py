"""A user's own list of houses, which fills the gaps in the map's: `addresses=`."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from router.core.errors import InputError
from router.core.points import read_point
from router.core.progress import announce
from router.core.text import MAX_TEXT_LENGTH, one_line
from router.core.threads import collecting_seldom
from router.geocode.parse.tokens import mapped_numbers
from router.tables import words
from router.tables.cells import number_in, text_of
from router.tables.columns import find_column, find_parts
from router.tables.options import TableLike
from router.tables.reading import read_table

WANTED = "a street, a house number, and lat and lon (or points as its geometry)."
MAX_NAMED_ROWS = 5
MARGIN_DEGREES = 0.01  # houses stand a little beyond the map's outermost street


class OwnHouse(NamedTuple):
    lat: float
    lon: float
    street: str
    number: str
    postcode: str
    town: str

    def tags(self) -> dict[str, str]:
        """Return the tags that OSM would give this house."""
        values = {
            "street": self.street,
            "housenumber": self.number,
            "postcode": self.postcode,
            "city": self.town,
        }
        return {f"addr:{key}": value for key, value in values.items() if value}


class OwnHouses:
    """The usable rows of a table of houses. Reading it tells the user of the others on stderr."""

    @collecting_seldom()
    def __init__(self, table: TableLike) -> None:
        sheet = read_table(table, lambda header: _columns(header) is not None, WANTED)
        columns = _columns(sheet.header) or {}
        self.source = Path(sheet.source).name
        self.rows: dict[OwnHouse, int] = {}  # each house once, since lists repeat it for each of its flats
        problems = []
        for row in sheet.rows:
            try:
                if row.problem:
                    raise InputError(row.problem)
                house = _house({part: row.cells[column] for part, column in columns.items()})
                self.rows.setdefault(house, row.number)
            except InputError as problem:
                problems.append((row.number, str(problem)))
        if not self.rows:
            raise InputError(f"{self.source} holds no usable house. {_named(problems)}".strip())
        for note in sheet.notes:
            announce(note)
        self._report(problems)

    def digest(self) -> bytes:
        return xxhash.xxh3_128_digest(json.dumps(list(self.rows)).encode())

    def within(self, bounds: Sequence[float]) -> list[OwnHouse]:
        """Return the houses in a map's box of south, west, north and east. Raises InputError if none is."""
        south, west, north, east = bounds
        inside = []
        problems = []
        for house, number in self.rows.items():
            is_level = south - MARGIN_DEGREES <= house.lat <= north + MARGIN_DEGREES
            if is_level and west - MARGIN_DEGREES <= house.lon <= east + MARGIN_DEGREES:
                inside.append(house)
            else:
                problems.append((number, "It lies outside the map."))
        if not inside:
            first = next(iter(self.rows))
            raise InputError(
                f"No house of {self.source} lies on the map. The first is at lat {first.lat}, "
                f"lon {first.lon}: check that these are not swapped."
            )
        self._report(problems)
        return inside

    def _report(self, problems: list[tuple[int, str]]) -> None:
        if problems:
            rows = "1 row" if len(problems) == 1 else f"{len(problems):,} rows"
            announce(f"Left out {rows} of {self.source}. {_named(problems)}")


def _named(problems: list[tuple[int, str]]) -> str:
    sentences = [f"Row {number}: {problem}" for number, problem in problems[:MAX_NAMED_ROWS]]
    if len(problems) > MAX_NAMED_ROWS:
        sentences.append(f"And {len(problems) - MAX_NAMED_ROWS:,} more.")
    return " ".join(sentences)


def _columns(header: Sequence[str]) -> dict[str, int] | None:
    """Return the column of each part of a house, or None if a needed one is missing."""
    columns = {part: found[0] for part, found in find_parts(header, words.STOP).items()}
    # Overture has the town as its postal_city, or as the last of its address_levels.
    for name in ("postal_city", "address_levels"):
        if (column := find_column(header, [name])) is not None:
            columns[name] = column
    has_point = {"lat", "lon"} <= columns.keys() or "coordinates" in columns
    has_number = "house" in columns or "number" in columns
    return columns if has_point and has_number and "street" in columns else None


def _house(cells: dict[str, Any]) -> OwnHouse:
    """Return the house of a row. Raises InputError if it has none."""
    street = _text(cells["street"])
    number = _text(cells.get("house", cells.get("number"))) + _text(cells.get("suffix"))
    if not street or not number:
        raise InputError("It has no house number." if street else "It has no street.")
    if not mapped_numbers(number)[0]:
        raise InputError(f"{number!r:.40} is no house number.")
    town = _text(cells.get("town")) or _text(cells.get("postal_city")) or _lowest(cells.get("address_levels"))
    return OwnHouse(
        *_point(cells), _in_title_case(street), number, _text(cells.get("postcode")), _in_title_case(town)
    )


def _point(cells: dict[str, Any]) -> tuple[float, float]:
    if "lat" in cells and "lon" in cells:
        lat, lon = (
            math.nan if (number := number_in(cells[axis])) is None else number for axis in ("lat", "lon")
        )
    else:
        point = read_point(_text(cells["coordinates"]))
        lat, lon = (math.nan, math.nan) if isinstance(point, str) else point
    if not (abs(lat) <= 90 and abs(lon) <= 180) or lat == lon == 0:
        raise InputError("It has no latitude and longitude in degrees.")
    return lat, lon


def _text(cell: Any) -> str:
    return _tidied(text_of(cell))


@lru_cache(maxsize=4096)  # a list repeats each street, town and number many times
def _tidied(text: str) -> str:
    text = " ".join(one_line(text).split())[:MAX_TEXT_LENGTH]
    return "" if text in words.NO_VALUE else text


def _lowest(levels: Any) -> str:
    """Return the last of Overture's address levels, which are records such as {"value": "Ashby"}."""
    values = (
        [level.get("value") for level in levels if isinstance(level, dict)]
        if hasattr(levels, "__len__")
        else []
    )
    return _text(values[-1]) if len(values) > 1 else ""  # a lone level is the state


@lru_cache(maxsize=4096)
def _in_title_case(name: str) -> str:
    """Official lists are often in capitals, which would shout in labels."""
    return " ".join(map(str.capitalize, name.split())) if name.isupper() else name
