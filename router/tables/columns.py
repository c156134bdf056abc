"""Finding columns by their usual names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from router.core.errors import InputError
from router.tables import words
from router.tables.sheet import Sheet

# For each key of words.PARTS that a header has, its columns, with the likeliest first.
Parts: TypeAlias = dict[str, list[int]]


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


UNNAMED = Named()


def folded(name: str) -> str:
    spelled_out = re.sub("#|[nN]\\.?°", " no ", unicodedata.normalize("NFKD", name))
    return "".join(filter(str.isalnum, spelled_out.casefold()))


def words_in(name: str) -> list[str]:
    """Return the words and numbers of a name such as shipToCity2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    return [folded(word) for word in re.findall(r"[^\W\d_]+|\d+|#", spaced)]


def spellings(name: str) -> tuple[str, str]:
    """Return a name folded, with and without what it has in brackets, such as a unit."""
    return folded(name), folded(re.sub(r"[(\[].*", "", name))


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """Return the column with the earliest of these names, whatever its case, spacing or unit in brackets."""
    keys: dict[str, int] = {}
    for spelling in zip(*map(spellings, header), strict=True):
        for index, key in enumerate(spelling):
            keys.setdefault(key, index)
    return next((keys[key] for key in map(folded, names) if key and key in keys), None)


def find_parts(header: Sequence[str], marks: tuple[str, ...]) -> Parts:
    """Return the columns that hold parts of one stop. `marks` say whose they are, as in from_lat."""
    known = _vocabulary(marks)
    found = []
    for index, name in enumerate(header):
        if key := next((key for key in spellings(name) if key in known), None):
            found.append((*known[key], index))
    parts: Parts = {}
    for _, part, index in sorted(found):
        parts.setdefault(part, []).append(index)
    return parts


@lru_cache(maxsize=32)
def _vocabulary(marks: tuple[str, ...]) -> dict[str, tuple[int, str]]:
    """Return the rank and the part of each name. A mark alone, such as "from", names a place."""
    short = words.SHORT_FROM + words.SHORT_TO
    names = [(mark, "place") for mark in marks if mark not in short and "" not in marks]
    for part, listed in words.PARTS.items():
        for word in map(folded, listed.split()):
            names += [(name, part) for mark in marks for name in (mark + word, word + mark)]
    return {name: (rank, part) for rank, (name, part) in reversed(list(enumerate(names)))}


def named_parts(header: Sequence[str], named: Named) -> Parts:
    """Return the columns that a user named, or none unless all are there."""

    def column(name: str) -> int | None:
        return header.index(name) if name in header else find_column(header, [name])

    parts: Parts = {}
    for part, given in zip(("named", "lat", "lon"), named, strict=True):
        if given:
            is_list = part == "named" and column(given) is None
            for name in given.split(",") if is_list else [given]:
                if (index := column(name)) is None:
                    return {}
                parts.setdefault(part, []).append(index)
    return parts


def refuse_twins(table: Sheet, used: Iterable[int]) -> None:
    """Refuse to guess which of two columns with one name is meant."""
    names = [name.strip().casefold() for name in table.header]
    for index in used:
        if names.count(names[index]) > 1:
            raise InputError(
                f"{table.source} has several columns named {table.header[index]!r}. Rename all but one."
            )
