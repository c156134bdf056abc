"""A user's own list of houses, which fills the gaps in the map's: `addresses=`."""

import json
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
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
from router.tables.options import Input, TableLike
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
    """The usable rows of a table of houses. Reading it tells the user of the others on stderr.

    A file's rows are read only if a map has to be prepared. Its bytes are enough to find a cached one.

    Attributes:
        digest: Differs between any two lists of different houses.
    """

    def __init__(self, table: TableLike) -> None:
        self._table = Input.of(table)
        self._rows: dict[OwnHouse, int] = {}  # each house once, since lists repeat it for each of its flats
        self._file_digest = _digest_of_file(self._table)
        if self._file_digest is None:
            self.read()
        self.digest = self._file_digest or xxhash.xxh3_128_digest(json.dumps(list(self._rows)).encode())

    @collecting_seldom()
    def read(self) -> None:
        """Read the rows, unless that is done. Call this before long work, so that a bad table stops it."""
        if self._rows:
            return
        sheet = read_table(self._table, lambda header: _columns(header) is not None, WANTED)
        columns = _columns(sheet.header) or {}
        self._source = Path(sheet.source).name
        if _digest_of_file(self._table) != self._file_digest:
            raise InputError(f"{self._source} changed while the map was being opened. Open it again.")
        problems = []
        for row in sheet.rows:
            try:
                if row.problem:
                    raise InputError(row.problem)
                house = _house({part: row.cells[column] for part, column in columns.items()})
                self._rows.setdefault(house, row.number)
            except InputError as problem:
                problems.append((row.number, str(problem)))
        if not self._rows:
            raise InputError(f"{self._source} holds no usable house. {_named(problems)}".strip())
        for note in sheet.notes:
            announce(note)
        self._report(problems)

    def within(self, bounds: Sequence[float]) -> list[OwnHouse]:
        """Return the houses in a map's box of south, west, north and east. Raises InputError if none is."""
        self.read()
        south, west, north, east = bounds
        inside = []
        problems = []
        for house, number in self._rows.items():
            is_level = south - MARGIN_DEGREES <= house.lat <= north + MARGIN_DEGREES
            if is_level and west - MARGIN_DEGREES <= house.lon <= east + MARGIN_DEGREES:
                inside.append(house)
            else:
                problems.append((number, "It lies outside the map."))
        if not inside:
            first = next(iter(self._rows))
            raise InputError(
                f"No house of {self._source} lies on the map. The first is at lat {first.lat}, "
                f"lon {first.lon}: check that these are not swapped."
            )
        self._report(problems)
        return inside

    def _report(self, problems: list[tuple[int, str]]) -> None:
        if problems:
            rows = "1 row" if len(problems) == 1 else f"{len(problems):,} rows"
            announce(f"Left out {rows} of {self._source}. {_named(problems)}")


def _digest_of_file(table: Input) -> bytes | None:
    """Return a digest of a table's file and of how it is read, or None if no one file holds all of it."""
    # A Shapefile has its columns in other files, and a GeoPackage may have its latest changes in one.
    if table.file is None or (path := Path(table.file).expanduser()).suffix.lower() in (".shp", ".gpkg"):
        return None
    if not os.path.isfile(path):
        return None
    digest = xxhash.xxh3_128(ascii(replace(table, table=path.name)).encode())
    with suppress(OSError), path.open("rb") as file:  # Reading the table will name any such error.
        while block := file.read(1 << 20):
            digest.update(block)
        return digest.digest()
    return None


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
