"""Finding columns by their usual names, and the stop that they hold in a row."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from router.core.errors import InputError
from router.sheets.table import number_in, text_of

SheetStop: TypeAlias = str | tuple[float, float]

# The likeliest name comes first.
NAMES = {
    "lat": "lat latitude breitengrad latitud y",
    "lon": "lon lng long longitude längengrad longitud x",
    "address": "address fulladdress addr adresse anschrift adres osoite morada endereço dirección indirizzo",
    "street": "street streetaddress streetname address1 addressline1 road strasse rue rua calle",
    "number": "housenumber houseno addrhousenumber streetnumber hausnummer hausnr number no nr número",
    "postcode": "postcode postalcode zip zipcode addrpostcode plz postleitzahl códigopostal postinumero",
    "town": "city town addrcity municipality ort stadt ville cidade ciudad kaupunki",
    "point": "coordinates coords latlon latlng location place stop",
}
FROM = ("from", "origin", "start", "source", "pickup", "orig", "src", "von", "o", "1")
TO = ("to", "destination", "end", "target", "dropoff", "dest", "dst", "delivery", "nach", "ziel", "d", "2")


class Named(NamedTuple):
    """The columns that a user named. An address may be several, with commas between them."""

    address: str | None = None
    lat: str | None = None
    lon: str | None = None

    def check(self) -> "Named":
        if (self.lat is None) != (self.lon is None):
            raise InputError("Name both the lat and the lon column, or neither.")
        return self

    def wanted(self, usual: str) -> str:
        return " and ".join(repr(name) for name in self if name) or usual


def folded(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """Return the column with the earliest of these names, whatever its case, spacing or unit in brackets."""
    keys = _keys(tuple(header))
    return next((keys[key] for key in map(folded, names) if key in keys), None)


@lru_cache(maxsize=8)
def _keys(header: tuple[str, ...]) -> dict[str, int]:
    keys: dict[str, int] = {}
    for spelling in (header, [re.sub(r"[(\[].*", "", name) for name in header]):
        for index, name in enumerate(spelling):
            keys.setdefault(folded(name), index)
    keys.pop("", None)
    return keys


@dataclass(frozen=True)
class StopColumns:
    point: tuple[int, ...]  # lat and lon, or none
    address: tuple[tuple[int, ...], ...]  # its parts; spaces join the columns of each

    def used(self) -> list[int]:
        return [*self.point, *(index for part in self.address for index in part)]

    def address_in(self, cells: Sequence[Any]) -> str:
        parts = (" ".join(" ".join(text_of(cells[index]) for index in part).split()) for part in self.address)
        return ", ".join(filter(None, parts))

    def stop_in(self, cells: Sequence[Any]) -> SheetStop:
        """Return a row's coordinates, or where it has none, its address."""
        texts = [text_of(cells[index]).strip() for index in self.point]
        if not all(texts) or not texts:
            if address := self.address_in(cells):
                return address
            if not any(texts):
                raise InputError("No address or coordinates are given.")
        return _degrees(texts[0], "lat", "NS"), _degrees(texts[1], "lon", "EW")


def _degrees(text: str, name: str, sides: str) -> float:
    number = number_in(text.upper().rstrip(sides + "° "))
    if number is None:
        raise InputError(
            f"The {name} {text!r:.60} is not in decimal degrees." if text else f"The {name} is empty."
        )
    return -abs(number) if text.upper().endswith(sides[1]) else number


def find_stop_columns(
    header: Sequence[str], named: Named, roles: Sequence[str] = ("",)
) -> StopColumns | None:
    """Return the columns of one stop. `roles` are the words that mark an end of a trip, as in from_lat."""
    if any(named):
        return _named_columns(header, named)

    def column(kind: str, marks: Sequence[str] = roles) -> int | None:
        pairs = ((mark, name) for name in NAMES[kind].split() for mark in marks)
        return find_column(header, (joined for mark, name in pairs for joined in (mark + name, name + mark)))

    point = _present(column("lat"), column("lon"))
    street, whole = column("street"), column("address")
    bare = find_column(header, [role for role in roles if len(role) > 1])
    house = column("number")
    if whole is None and street is not None:
        first = _present(street, house)
    elif whole is not None:
        # Beside a whole address, "No" or "Number" is more likely to count the rows.
        is_house = house is not None and re.search("house|haus|street", folded(header[house]))
        first = _present(whole, house if is_house and street is None else None)
    else:
        first = _present(bare, column("point"))[:1]
    address = (first, _present(column("postcode"), column("town"))) if first else ()
    return StopColumns(point if len(point) == 2 else (), address) if address or len(point) == 2 else None


def _named_columns(header: Sequence[str], named: Named) -> StopColumns | None:
    def column(name: str) -> int | None:
        return header.index(name) if name in header else find_column(header, [name])

    parts = [named.address] if named.address else []
    if named.address and column(named.address) is None:
        parts = named.address.split(",")
    address, point = [column(name) for name in parts], [column(name) for name in named[1:] if name]
    if None in address or None in point:
        return None
    found = _present(*address)
    return StopColumns(_present(*point), (found,) if found else ())


def _present(*indices: int | None) -> tuple[int, ...]:
    return tuple(index for index in indices if index is not None)


def refuse_twins(path: object, header: Sequence[str], used: Iterable[int]) -> None:
    """Refuse to guess which of two columns with one name is meant."""
    for index in used:
        if sum(name.strip().casefold() == header[index].strip().casefold() for name in header) > 1:
            raise InputError(f"{path} has several columns named {header[index]!r}. Rename all but one.")
