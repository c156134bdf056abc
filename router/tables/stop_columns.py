"""Putting a stop together from a row's cells. A column that could hold a part is used, or else refused."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, pairwise
from numbers import Number
from typing import Any

from router.core.errors import InputError
from router.core.points import is_link, read_angle, read_point
from router.tables import words
from router.tables.cells import filled, number_in, text_of
from router.tables.columns import Parts, find_parts, folded, refuse_twins, words_in
from router.tables.options import OptionError
from router.tables.sheet import Sheet

LINES = ("named", "address", "street", "line2", "line3", "line4", "place")
AREAS = ("suburb", "postcode", "town", "county", "state", "country")

_WHOLE_NUMBERS = re.compile(r"[\d\s,;]+")  # in a line of an address, "14, 2" is a house and its floor
# A number at either end of a street's name, but not that of "5th Avenue".
_HOUSE = re.compile(r"^\d+[a-z]?(?:[-/]\w+)?\s+[^\W\d]|(?:^|\s)\d+ ?[a-z]?(?:[-/ ]\d+\w?)?$", re.I)
_UNIT = re.compile(rf"(?:(?:{'|'.join(words.UNITS.split())})(?![a-z])\.? ?#?|# ?)(?:\w?\d+\w?|\w)", re.I)


def holds_stop(parts: Parts) -> bool:
    return {"lat", "lon"} <= parts.keys() or any(
        part in parts for part in ("coordinates", "named", "address", "street", "place")
    )


def shared_areas(header: Sequence[str]) -> Parts:
    """A town that is marked as no stop's is that of every stop without its own."""
    return {part: found for part, found in find_parts(header, ("",)).items() if part in AREAS}


class StopColumns:
    """The columns of one stop. A row's coordinates are used where it has them, and else its address."""

    def __init__(self, table: Sheet, parts: Parts) -> None:
        self.known = set(chain(*parts.values()))
        self.point = [parts["lat"][0], parts["lon"][0]] if {"lat", "lon"} <= parts.keys() else []
        self.parts = parts = {part: list(columns) for part, columns in parts.items()}
        if "address" in parts or "street" in parts:
            parts.pop("place", None)  # beside an address, it is the place's name
        for part in ("lat", "lon", "coordinates"):
            del parts.get(part, [])[1:]
        refuse_twins(table, chain(*parts.values()))

        # Only the rows without coordinates depend on how the address is put together.
        self.by_address = [row.cells for row in table.rows if not self._has_point(row.cells)]
        if places := parts.get("place"):  # beside "from", a column "start" may hold times
            places[1:] = [
                index
                for index in places[1:]
                if any(_has_house(cells[index]) for cells in self.by_address if isinstance(cells[index], str))
            ]
        for part in ("address", "street", "place", "house", "postcode"):
            self._refuse_rivals(table, parts.get(part, []))
        # A number that follows the street is the likeliest to be the house's.
        lines = [index for part in LINES for index in parts.get(part, ())]
        numbers = parts.pop("number", []) + list(filter(self._holds_numbers, parts.pop("building", [])))
        for index in sorted(numbers, key=lambda index: index - 1 not in lines):
            if "house" not in parts and self._numbers_houses(table, index, lines):
                parts["house"] = [index]

    def _holds_numbers(self, column: int) -> bool:
        """Tell whether a column has a cell such as 14 or 14a in a row whose street has no number."""
        return any(
            re.fullmatch(r"\d+ ?[^\W\d]?", _tidy(cells[column]))
            and not any(map(_has_house, self._texts(cells, *LINES)))
            for cells in self.by_address
        )

    def _refuse_rivals(self, table: Sheet, columns: list[int]) -> None:
        if len(columns) > 1 and any(
            len({folded(text_of(cells[index])) for index in columns} - {""}) > 1 for cells in self.by_address
        ):
            names = " and ".join(repr(table.header[index]) for index in columns)
            raise InputError(f"{table.source} has both {names}. Which is the stop's? Remove the other.")

    def _has_point(self, cells: Sequence[Any]) -> bool:
        try:
            return self._point_in(cells) is not None
        except InputError:
            return True

    def _point_in(self, cells: Sequence[Any]) -> Any:
        """Return a row's (lat, lon), or a cell that gives one. Programs write NA or 0,0 for "unknown"."""
        texts = [text_of(cells[index]).strip() for index in self.point]
        if texts and all(map(_has_number, texts)) and (point := _point_of(texts)) != (0, 0):
            return point
        for part in ("coordinates", *LINES):
            for cell in (cells[index] for index in self.parts.get(part, ())):
                if not isinstance(cell, str | Number | None):
                    is_shape = hasattr(cell, "geom_type")
                    if not is_shape or (
                        cell.geom_type == "Point" and not cell.is_empty and (cell.x or cell.y)
                    ):
                        return cell
                elif isinstance(cell, str) and _gives_point(cell, is_address=part in LINES):
                    return cell.strip()
        return None

    def _texts(self, cells: Sequence[Any], *parts: str) -> list[str]:
        texts = (_tidy(cells[index]) for part in parts for index in self.parts.get(part, ()))
        return list(dict.fromkeys(text for text in texts if text not in words.NOTHING))

    def _numbers_houses(self, table: Sheet, column: int, line_columns: list[int]) -> bool:
        """Tell whether a column such as "No" holds house numbers, by its place and its cells."""
        rows = [(_tidy(cells[column]), self._texts(cells, *LINES)) for cells in self.by_address]
        has_own = [
            any(map(_has_house, lines))
            for number, lines in rows
            if number and lines and not _says(lines, number)
        ]
        follows = column - 1 in line_columns
        leads = column + 1 in line_columns
        counts = _counts_rows([_tidy(row.cells[column]) for row in table.rows])
        if all(has_own):
            # Right after a street, it may still be the house: the street may be called Route 66.
            if counts or not has_own or column - 1 not in self.parts.get("street", ()):
                return False
        elif counts and not follows and (any(has_own) or not leads):
            return False
        elif (follows and not (counts and len(rows) > 2)) or (leads and not counts and not any(has_own)):
            return True
        raise InputError(
            f"{table.source}: the column {table.header[column]!r} may hold house numbers, or may number the "
            "rows. Rename it to house_number or to id."
        )

    def address_in(self, cells: Sequence[Any]) -> str:
        """Return a row's address. A town with no street is none: it would stand for the town's centre."""
        if "named" in self.parts:
            return " ".join(self._texts(cells, "named"))
        lines: list[str] = []
        for line in self._texts(cells, *LINES):
            if not _UNIT.fullmatch(line) and not _says(lines, line):
                lines.append(line)
        if not lines:
            return ""
        if house := "".join(self._texts(cells, "house")[:1] + self._texts(cells, "suffix")):
            streets = [line for line in self._texts(cells, "street") if line in lines]
            at = lines.index(streets[0]) if streets else 0
            street, comma, rest = lines[at].partition(",")
            if not any(_has_house(line) and _says([line], house) for line in lines):
                lines[at] = f"{street} {house}{comma}{rest}"
        later = ",".join(lines).split(",")[1:]
        areas = (
            " ".join(text for text in self._areas(cells, group) if not _says(later, text))
            for group in (("suburb",), ("postcode", "town"), ("county",), ("state",), ("country",))
        )
        return ", ".join(dict.fromkeys(filter(None, [*lines, *areas])))

    def _areas(self, cells: Sequence[Any], parts: Sequence[str]) -> Iterator[str]:
        """Postcode 120 gets back the zeros that spreadsheets drop, or it would be read as a house number.

        A map whose postcodes have three digits reads past the zeros.
        """
        for part in parts:
            for text in self._texts(cells, part):
                yield text.zfill(5) if part == "postcode" and re.fullmatch("[0-9]{1,3}", text) else text

    def stop_in(self, cells: Sequence[Any]) -> Any:
        """Return a row's (lat, lon) or address, or None. A cell that is itself a stop is handed on."""
        if (point := self._point_in(cells)) is not None:
            return point
        links = filter(is_link, self._texts(cells, *LINES)[:1])  # no town may be added to one
        if text := next(links, "") or self.address_in(cells) or "".join(self._texts(cells, "coordinates")):
            return text
        texts = [text_of(cells[index]).strip() for index in self.point]
        return None if words.NOTHING.issuperset(texts) else _point_of(texts)


def refuse_unused(table: Sheet, stops: Collection[StopColumns], options: Sequence[str]) -> None:
    """Refuse a column that no stop uses, but whose name and cells say that it may be part of one."""
    known = set().union(*(stop.known for stop in stops))
    by_address = [stop for stop in stops if stop.by_address and "named" not in stop.parts]
    for index, name in enumerate(table.header):
        said = [word for word in words_in(name) if not word.isdigit() and word != "line"]
        if index in known or not said or set(said) & set(words.NOT_A_PLACE.split()):
            continue
        endings = {"".join(said[start:]) for start in range(len(said))}
        for part in ("address", "street", "house", "postcode", "town"):
            if endings & set(map(folded, words.PARTS[part].split())) and any(
                (part in LINES or not stop.parts.get(part) or len(said) == 1)
                and filled(cells[index] for cells in stop.by_address)
                for stop in by_address
            ):
                problem = f"{table.source}: the column {name!r} may hold part of a stop. Rename or remove it."
                raise OptionError(problem, options)


def _tidy(cell: Any) -> str:
    """Return a cell's text. Programs write house 14 as 14.0 in a column that has gaps, or as 1.4E+01."""
    text = " ".join(text_of(cell).replace("\0", "").split())
    if re.fullmatch(r"\d(\.\d+)?[eE]\+\d\d?", text):
        return text_of(float(text))
    return re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _has_house(line: str) -> bool:
    """Tell whether a line has a house number. After a comma, four digits or more are a postcode."""
    first, *later = map(str.strip, line.split(","))
    return any(map(_HOUSE.search, [first, *(text for text in later if not re.search(r"\d{4}", text))]))


def _says(texts: Sequence[str], part: str) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(part.casefold())}(?!\w)", text.casefold()) for text in texts)


def _counts_rows(texts: Sequence[str]) -> bool:
    """Tell whether numbers rise as a row counter does, even one with rows taken out."""
    texts = [text for text in texts if re.search(r"\d", text)]  # not gaps, or a last row's "Total"
    if not all(re.fullmatch(r"\d{1,18}\.?", text) for text in texts):
        return False
    numbers = [int(text.rstrip(".")) for text in texts]
    steps = {after - before for before, after in pairwise(numbers)}
    return min(steps, default=1) > 0 and (min(numbers, default=0) <= 1 or steps == {1} or len(numbers) >= 5)


def _has_number(text: str) -> bool:
    return text not in words.NOTHING and any(map(str.isdigit, text))


def _gives_point(text: str, is_address: bool) -> bool:
    """A link that holds no point, like a point that is mistyped, gives way to the row's address."""
    if is_address and _WHOLE_NUMBERS.fullmatch(text):
        return False
    try:
        point = read_point(text)
    except InputError:
        return False
    return not isinstance(point, str) and point != (0, 0) and not math.isnan(sum(point))


def _point_of(texts: Sequence[str]) -> tuple[float, float]:
    return _degrees(texts[0], "lat", "NS"), _degrees(texts[1], "lon", "EW")


def _degrees(text: str, name: str, sides: str) -> float:
    number = number_in(text)
    if number is None and (number := read_angle(text.lstrip("'"), sides)) is None:
        raise InputError(f"The {name} {text!r:.60} is not in degrees." if text else f"The {name} is empty.")
    return number
