"""A table with a stop in each row, and how a stop is put together from a row's cells.

A column that could hold part of a stop is either used or refused, never silently ignored.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from numbers import Number
from typing import Any, NamedTuple

from router.core.errors import InputError
from router.core.points import POLYGONS, is_link, polygon_middles, read_angle, read_point
from router.core.threads import collecting_seldom
from router.tables import words
from router.tables.cells import count_filled, number_in, plain_numbers, text_of
from router.tables.columns import (
    UNNAMED,
    Named,
    Parts,
    find_column,
    find_parts,
    folded,
    named_parts,
    refuse_twins,
    words_in,
)
from router.tables.options import STOP_OPTIONS, Input, OptionError, TableLike
from router.tables.reading import read_table
from router.tables.sheet import Row, Sheet

# The parts of an address up to the house, and those of the area around it, each in the order of writing.
ADDRESS_LINES = ("named", "address", "street", "line2", "line3", "line4", "place")
AREAS = ("suburb", "postcode", "town", "county", "state", "country")

_WHOLE_NUMBERS = re.compile(r"[\d\s,;]+")  # in a line of an address, "14, 2" is a house and its floor
# A number at either end of a street's name, but not that of "5th Avenue".
_HOUSE = re.compile(r"^\d+[a-z]?(?:[-/]\w+)?\s+[^\W\d]|(?:^|\s)\d+ ?[a-z]?(?:[-/ ]\d+\w?)?$", re.I)
_DWELLING = re.compile(
    rf"(?:(?:{'|'.join(words.DWELLINGS.split())})(?![a-z])\.? ?#?|# ?)(?:\w?\d+\w?|\w)", re.I
)


# The column in which `router geocode` records what it looked up, and the point that it found.
#
# A row's coordinates outrank its address. But those that were found for an address must give way once that
# address is mended, and only this record can tell that it was.

_LOOKUP_HEADING = re.compile(r"looked[ _-]?up(?: ?\((.+)\))?(?:_[0-9]+)?", re.IGNORECASE)
_LOOKUP_CELL = re.compile(r"(.+) @ (-?[0-9]+\.[0-9]+), (-?[0-9]+\.[0-9]+)", re.DOTALL)
SAME_POINT_DEG = 1e-5  # allows for a spreadsheet that saves fewer decimals


class Lookup(NamedTuple):
    address: str
    lat: float
    lon: float

    @classmethod
    def read(cls, cell: Any) -> "Lookup | None":
        parts = _LOOKUP_CELL.fullmatch(text_of(cell).strip())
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
            heading = _LOOKUP_HEADING.fullmatch(name.strip())
            if heading and any(map(Lookup.read, sheet.column(position))):
                return cls(position, heading[1])
        return None


def lookup_heading(address_columns: str | None) -> str:
    """Return the column's name. It tells which columns the address came from, if they are not the usual."""
    return f"looked_up ({address_columns})" if address_columns else "looked_up"


# The columns of one stop


def holds_stop(parts: Parts) -> bool:
    return {"lat", "lon"} <= parts.keys() or any(
        part in parts for part in ("coordinates", "named", "address", "street", "place")
    )


def shared_areas(header: Sequence[str]) -> Parts:
    """Return the columns such as "city" that have no role. They hold for each stop that lacks its own."""
    return {part: found for part, found in find_parts(header, ("",)).items() if part in AREAS}


class StopColumns:
    """The columns of one stop. A row's coordinates are used where it has them, and else its address.

    Coordinates that `router geocode` found count only while the address is the one that it looked up.

    Attributes:
        parts: The columns that are used.
        known: Those and the columns that were recognised but are not needed.
        point: The columns of latitude and longitude, if there are both.
        rows_by_address: The cells of the rows that have no coordinates of the user's own. Only these depend
            on how the address is put together, so only these can make a column doubtful.
    """

    def __init__(self, sheet: Sheet, parts: Parts) -> None:
        self.known = set(chain(*parts.values()))
        self.point = [parts["lat"][0], parts["lon"][0]] if {"lat", "lon"} <= parts.keys() else []
        parts = {part: list(columns) for part, columns in parts.items()}
        self.parts = parts
        self._lookups = LookupColumn.find(sheet)
        if self._lookups:
            self.known.add(self._lookups.position)
            names = self._lookups.address_columns
            if names and any(self._lookup_in(row.cells) for row in sheet.rows):
                for part in (*ADDRESS_LINES, *AREAS, "house", "number", "building"):
                    parts.pop(part, None)
                parts |= named_parts(sheet.header, Named(names, None, None))
        if "address" in parts or "street" in parts:
            parts.pop("place", None)  # beside an address, "location" holds a name such as "Head office"
        for part in ("lat", "lon", "coordinates"):
            if part in parts:
                parts[part] = parts[part][:1]
        refuse_twins(sheet, chain(*parts.values()))

        # Polygons in WKT are slow to read one by one.
        written = (cell for index in parts.get("coordinates", ()) for cell in sheet.column(index))
        self._middles = polygon_middles(cell.strip() for cell in written if isinstance(cell, str))
        self._rows = sheet.rows
        self._plain_points = self._plain_points_of(sheet)
        unsettled = [] if self._plain_points else sheet.rows
        self.rows_by_address = [row.cells for row in unsettled if not self._has_point(row.cells)]
        if places := parts.get("place"):
            # Beside "from", a column "start" may hold times. It is a second place only if it has addresses.
            places[1:] = [
                index
                for index in places[1:]
                if any(
                    _has_house(cells[index])
                    for cells in self.rows_by_address
                    if isinstance(cells[index], str)
                )
            ]
        for part in ("address", "street", "place", "house", "postcode"):
            self._refuse_rivals(sheet, parts.get(part, []))
        # A number that follows the street is the likeliest to be the house's.
        lines = [index for part in ADDRESS_LINES for index in parts.get(part, ())]
        numbers = parts.pop("number", []) + list(filter(self._holds_numbers, parts.pop("building", [])))
        for index in sorted(numbers, key=lambda index: index - 1 not in lines):
            if "house" not in parts and self._numbers_houses(sheet, index, lines):
                parts["house"] = [index]

    def _plain_points_of(self, sheet: Sheet) -> list[tuple[float, float]]:
        """Return each row's (lat, lon) if all rows have their own, as plain numbers. Else return nothing."""
        if not self.point or self._lookups:
            return []
        lat, lon = (plain_numbers(sheet.column(index)) for index in self.point)
        if lat is None or lon is None or ((lat == 0) & (lon == 0)).any():
            return []
        return list(zip(lat.tolist(), lon.tolist(), strict=True))

    def stops(self) -> list[Any]:
        """Return the `stop_of` each row."""
        if not self._plain_points:
            return [stop_of(row, self) for row in self._rows]
        pairs = zip(self._rows, self._plain_points, strict=True)
        return [InputError(row.problem) if row.problem else point for row, point in pairs]

    def _holds_numbers(self, column: int) -> bool:
        """Tell whether a column has a cell such as 14 or 14a in a row whose street has no number."""
        return any(
            re.fullmatch(r"\d+ ?[^\W\d]?", _tidy_text(cells[column]))
            and not any(map(_has_house, self._texts(cells, *ADDRESS_LINES)))
            for cells in self.rows_by_address
        )

    def _refuse_rivals(self, sheet: Sheet, columns: list[int]) -> None:
        """Refuse several columns for one part, such as "street" and "road", if they differ in some row."""
        if len(columns) > 1 and any(
            len({folded(text_of(cells[index])) for index in columns} - {""}) > 1
            for cells in self.rows_by_address
        ):
            names = " and ".join(repr(sheet.header[index]) for index in columns)
            raise InputError(f"{sheet.source} has both {names}. Which is the stop's? Remove the other.")

    def _has_point(self, cells: Sequence[Any]) -> bool:
        try:
            return self._point_in(cells) is not None and not self._lookup_in(cells)
        except InputError:
            return True  # it has coordinates, though faulty ones

    def _lookup_in(self, cells: Sequence[Any]) -> Lookup | None:
        """Return the look-up that gave a row its lat and lon, if one did."""
        if self._lookups and (lookup := Lookup.read(cells[self._lookups.position])):
            with suppress(InputError):
                return lookup if lookup.gave(self._lat_and_lon_in(cells)) else None
        return None

    def _lat_and_lon_in(self, cells: Sequence[Any]) -> tuple[float, float] | None:
        if not self.point:
            return None
        lat = number_in(cells[self.point[0]])
        lon = number_in(cells[self.point[1]])
        if lat is None or lon is None:  # They are blank, faulty, or angles such as 60°10'N.
            texts = [text_of(cells[index]).strip() for index in self.point]
            if not all(map(_has_number, texts)):
                return None
            lat, lon = _point_of(texts)
        return (lat, lon) if lat or lon else None

    def _point_in(self, cells: Sequence[Any]) -> Any:
        """Return a row's (lat, lon), a cell that gives one, or None. NA and 0,0 stand for "unknown"."""
        return self._lat_and_lon_in(cells) or self._point_cell_in(cells)

    def _point_cell_in(self, cells: Sequence[Any]) -> Any:
        for part in ("coordinates", *ADDRESS_LINES):
            for cell in (cells[index] for index in self.parts.get(part, ())):
                if isinstance(cell, str):
                    text = cell.strip()
                    if text in self._middles or _gives_point(text, is_address=part in ADDRESS_LINES):
                        return text
                elif hasattr(cell, "geom_type"):
                    if cell.geom_type == "Point" and not cell.is_empty and (cell.x or cell.y):
                        return cell
                    if cell.geom_type in POLYGONS and not cell.is_empty:
                        return cell
                elif not isinstance(cell, Number | None):
                    return cell  # an object such as a tuple or a Place
        return None

    def _texts(self, cells: Sequence[Any], *parts: str) -> list[str]:
        """Return a row's texts for these parts, without blanks and repeats."""
        texts = (_tidy_text(cells[index]) for part in parts for index in self.parts.get(part, ()))
        return list(dict.fromkeys(text for text in texts if text not in words.NO_VALUE))

    def _numbers_houses(self, sheet: Sheet, column: int, line_columns: list[int]) -> bool:
        """Tell whether a column such as "No" holds house numbers, rather than the numbers of the rows.

        There are three kinds of evidence: where the column stands, whether its numbers rise like a counter,
        and whether the streets have house numbers of their own. If these conflict, the table is refused.
        """
        follows_address = column - 1 in line_columns
        precedes_address = column + 1 in line_columns
        is_counter = _is_row_counter([_tidy_text(cell) for cell in sheet.column(column)])
        # For each row in which the number would add something, whether its street already has another.
        has_own_house = []
        for cells in self.rows_by_address:
            number = _tidy_text(cells[column])
            lines = self._texts(cells, *ADDRESS_LINES)
            if number and lines and not _mentions(lines, number):
                has_own_house.append(any(map(_has_house, lines)))

        if all(has_own_house):
            # No street needs the number. But right after a street it is in doubt: that may be "Route 66".
            follows_street = column - 1 in self.parts.get("street", ())
            if is_counter or not has_own_house or not follows_street:
                return False
        elif follows_address:
            if not is_counter or len(self.rows_by_address) <= 2:  # two numbers may well rise by chance
                return True
        elif precedes_address and not any(has_own_house):
            if not is_counter:
                return True
        elif is_counter:
            return False
        raise InputError(
            f"{sheet.source}: the column {sheet.header[column]!r} may hold house numbers, or may number the "
            "rows. Rename it to house_number or to id."
        )

    def address_in(self, cells: Sequence[Any]) -> str:
        """Return a row's address. A town with no street is none: it would stand for the town's centre."""
        if "named" in self.parts:
            return " ".join(self._texts(cells, "named"))
        lines: list[str] = []
        for line in self._texts(cells, *ADDRESS_LINES):
            if not _DWELLING.fullmatch(line) and not _mentions(lines, line):
                lines.append(line)
        if not lines:
            return ""
        if house := "".join(self._texts(cells, "house")[:1] + self._texts(cells, "suffix")):
            streets = [line for line in self._texts(cells, "street") if line in lines]
            at = lines.index(streets[0]) if streets else 0
            street, comma, rest = lines[at].partition(",")
            if not any(_has_house(line) and _mentions([line], house) for line in lines):
                lines[at] = f"{street} {house}{comma}{rest}"
        # An area is added only if the lines do not already name it after the street.
        after_street = ",".join(lines).split(",")[1:]
        areas = (
            " ".join(text for text in self._area_texts(cells, group) if not _mentions(after_street, text))
            for group in (("suburb",), ("postcode", "town"), ("county",), ("state",), ("country",))
        )
        return ", ".join(dict.fromkeys(filter(None, [*lines, *areas])))

    def _area_texts(self, cells: Sequence[Any], parts: Sequence[str]) -> Iterator[str]:
        """Yield a row's texts for these parts, with the zeros that spreadsheets drop from a postcode.

        Without them, 00120 would be read as house 120. A map whose postcodes have three digits ignores them.
        """
        for part in parts:
            for text in self._texts(cells, part):
                yield text.zfill(5) if part == "postcode" and re.fullmatch("[0-9]{1,3}", text) else text

    def _text_in(self, cells: Sequence[Any]) -> str:
        links = filter(is_link, self._texts(cells, *ADDRESS_LINES)[:1])  # a link is used alone, with no town
        return next(links, "") or self.address_in(cells) or "".join(self._texts(cells, "coordinates"))

    def stop_in(self, cells: Sequence[Any]) -> Any:
        """Return a row's (lat, lon) or address, or None. A cell that is itself a stop is handed on."""
        if lookup := self._lookup_in(cells):
            cell = self._point_cell_in(cells)
            text = cell if isinstance(cell, str) else self._text_in(cells)
            if text and not lookup.was_of(text):
                return text
        if (point := self._point_in(cells)) is not None:
            return self._middles.get(point, point) if isinstance(point, str) else point
        if text := self._text_in(cells):
            return text
        texts = [text_of(cells[index]).strip() for index in self.point]
        return None if words.NO_VALUE.issuperset(texts) else _point_of(texts)


def refuse_unused(sheet: Sheet, stops: Collection[StopColumns], options: Sequence[str]) -> None:
    """Refuse a column that no stop uses, but whose name and cells say that it may be part of one."""
    known = set().union(*(stop.known for stop in stops))
    address_stops = [stop for stop in stops if stop.rows_by_address and "named" not in stop.parts]
    for index, name in enumerate(sheet.header):
        name_words = [word for word in words_in(name) if not word.isdigit() and word != "line"]
        if index in known or not name_words or set(name_words) & set(words.NOT_A_PLACE.split()):
            continue
        # "Contact post code" ends in "code", "postcode" and "contactpostcode".
        endings = {"".join(name_words[start:]) for start in range(len(name_words))}
        for part in ("address", "street", "house", "postcode", "town"):
            if not endings & set(map(folded, words.PARTS[part].split())):
                continue
            for stop in address_stops:
                # Beside the stop's own "town", a column "head office town" is harmless, unlike "city".
                could_matter = part in ADDRESS_LINES or not stop.parts.get(part) or len(name_words) == 1
                if not (could_matter and count_filled(cells[index] for cells in stop.rows_by_address)):
                    continue
                problem = f"{sheet.source}: the column {name!r} may hold part of a stop. Rename or remove it."
                raise OptionError(problem, options)


def _tidy_text(cell: Any) -> str:
    """Return a cell's text. Programs write house 14 as 14.0 in a column that has gaps, or as 1.4E+01."""
    text = " ".join(text_of(cell).replace("\0", "").split())
    if re.fullmatch(r"\d(\.\d+)?[eE]\+\d\d?", text):
        return text_of(float(text))
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _has_house(line: str) -> bool:
    """Tell whether a line has a house number. After a comma, four digits or more are a postcode."""
    first, *later = map(str.strip, line.split(","))
    return any(map(_HOUSE.search, [first, *(text for text in later if not re.search(r"\d{4}", text))]))


def _mentions(texts: Sequence[str], part: str) -> bool:
    """Tell whether any text has `part` as whole words, in any letter case."""
    return any(re.search(rf"(?<!\w){re.escape(part.casefold())}(?!\w)", text.casefold()) for text in texts)


def _is_row_counter(texts: Sequence[str]) -> bool:
    """Tell whether numbers rise as a row counter does, even one with rows taken out."""
    texts = [text for text in texts if re.search(r"\d", text)]  # not gaps, or a last row's "Total"
    if not all(re.fullmatch(r"\d{1,18}\.?", text) for text in texts):
        return False
    numbers = [int(text.rstrip(".")) for text in texts]
    steps = {after - before for before, after in pairwise(numbers)}
    rises = min(steps, default=1) > 0
    # A few house numbers may rise by chance.
    is_beyond_chance = min(numbers, default=0) <= 1 or steps == {1} or len(numbers) >= 5
    return rises and is_beyond_chance


def _has_number(text: str) -> bool:
    return text not in words.NO_VALUE and any(map(str.isdigit, text))


def _gives_point(text: str, is_address: bool) -> bool:
    """Tell whether a text is a valid point, or a link to one. If it is not, the row's address is used."""
    if is_address and _WHOLE_NUMBERS.fullmatch(text):
        return False
    try:
        point = read_point(text)
    except InputError:
        return False
    return not isinstance(point, str) and point != (0, 0) and not math.isnan(sum(point))


def _point_of(texts: Sequence[str]) -> tuple[float, float]:
    return _degrees(texts[0], "lat", "NS"), _degrees(texts[1], "lon", "EW")


def _degrees(text: str, name: str, hemispheres: str) -> float:
    number = number_in(text)
    if number is None and (number := read_angle(text.lstrip("'"), hemispheres)) is None:
        raise InputError(f"The {name} {text!r:.60} is not in degrees." if text else f"The {name} is empty.")
    return number


# A table of stops

NOWHERE = (math.nan, math.nan)  # in place of a stop that cannot be read
# The columns that name a row for people, and are no mere id.
TITLES = tuple(label for label in words.LABELS if label not in ("id", "stop id", "code"))
NO_STOP = "No address or coordinates are given."


@dataclass(frozen=True)
class StopSheet:
    """The stop of each row. A row that holds none has NaN coordinates, and its reason in `problems`."""

    sheet: Sheet
    stops: list[Any]
    names: list[str]
    row_numbers: list[int]
    problems: dict[int, str]

    @property
    def titles(self) -> list[str]:
        return row_titles(self.sheet, self.names)

    def stops_or_errors(self) -> list[Any]:
        """Return the stops. A bad row has its error in place of its stop."""
        return [
            InputError(self.problems[index]) if index in self.problems else stop
            for index, stop in enumerate(self.stops)
        ]


@collecting_seldom()
def read_stops(
    path: TableLike,
    address: str | None = None,
    lat: str | None = None,
    lon: str | None = None,
    *,
    encoding: str = "utf-8",
) -> StopSheet:
    """Read a table of stops. Columns that are not named here are found by their usual names."""
    given = Input.of(path, address=address, lat=lat, lon=lon, encoding=encoding)
    named = Named(given.address, given.lat, given.lon).check()
    wanted = named.wanted("address, or lat and lon") + "."
    sheet = read_table(given, lambda header: holds_stop(stop_parts(header, named)), wanted, STOP_OPTIONS)
    columns = StopColumns(sheet, stop_parts(sheet.header, named))
    refuse_unused(sheet, [columns], ["address"])
    found = [InputError(NO_STOP) if stop is None else stop for stop in columns.stops()]
    problems = {index: str(stop) for index, stop in enumerate(found) if isinstance(stop, InputError)}
    stops = [NOWHERE if index in problems else stop for index, stop in enumerate(found)]
    return StopSheet(sheet, stops, row_names(sheet, columns), [row.number for row in sheet.rows], problems)


def stop_parts(header: Sequence[str], named: Named = UNNAMED) -> Parts:
    """Return the columns of a table's one stop: those that the user named, or else the usual ones."""
    return named_parts(header, named) if any(named) else find_parts(header, words.STOP)


def stop_of(row: Row, columns: StopColumns) -> Any:
    """Return a row's stop, None if its cells are empty, or the error that tells what is wrong with them."""
    try:
        return InputError(row.problem) if row.problem else columns.stop_in(row.cells)
    except InputError as problem:
        return problem.with_traceback(None)


def row_names(sheet: Sheet, columns: StopColumns | None = None) -> list[str]:
    """Return each row's id or name, else its address, else its number."""
    label = find_column(sheet.header, words.LABELS)
    addresses = columns if columns and not columns.parts.keys().isdisjoint(ADDRESS_LINES) else None
    names = []
    for row in sheet.rows:
        name = "" if label is None else text_of(row.cells[label]).strip()
        if not name and addresses:
            name = addresses.address_in(row.cells)
        names.append(name or f"row {row.number}")
    return names


def row_titles(sheet: Sheet, names: Sequence[str]) -> list[str]:
    """Return the `row_names`, with the name that people know after each id, as in "17 Corner Shop"."""
    if (column := find_column(sheet.header, TITLES)) is None:
        return list(names)
    known_as = (text_of(row.cells[column]).strip() for row in sheet.rows)
    return [name if own in ("", name) else f"{name} {own}" for name, own in zip(names, known_as, strict=True)]
