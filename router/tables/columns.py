"""Finding columns by their usual names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from router.core.errors import InputError
from router.tables import words
from router.tables.sheet import Sheet

# The columns that hold each part of one stop, such as "street" or "lat", with the likeliest first. The keys
# are those of words.PARTS, and "named" for the columns that the user named as the address.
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
        """Return the names for a message about missing columns, or `usual` if none was named."""
        return " and ".join(repr(name) for name in self if name) or usual


UNNAMED = Named()


def folded(name: str) -> str:
    """Return a name in lower case, without accents, spaces or punctuation. "#" and "N°" become "no"."""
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
    spelled = [spellings(name) for name in header]
    column_of: dict[str, int] = {}
    for index, (whole, _) in enumerate(spelled):
        column_of.setdefault(whole, index)
    for index, (_, without_unit) in enumerate(spelled):
        column_of.setdefault(without_unit, index)
    return next((column_of[name] for name in map(folded, names) if name and name in column_of), None)


def find_parts(header: Sequence[str], roles: tuple[str, ...]) -> Parts:
    """Return the columns that hold parts of one stop. `roles` say which stop, as in from_lat."""
    known = _vocabulary(roles)
    found = []
    for index, name in enumerate(header):
        if key := next((key for key in spellings(name) if key in known), None):
            found.append((*known[key], index))
    parts: Parts = {}
    for _, part, index in sorted(found):
        parts.setdefault(part, []).append(index)
    return parts


@lru_cache(maxsize=32)
def _vocabulary(roles: tuple[str, ...]) -> dict[str, tuple[int, str]]:
    """Return, for each column name that these roles allow, its rank (0 is the likeliest) and its part."""
    short = words.SHORT_FROM + words.SHORT_TO
    # A role alone, such as "from", names a place. That is not so for "o" or "1", or for the roles of STOP.
    names = [(role, "place") for role in roles if role not in short and "" not in roles]
    for part, listed in words.PARTS.items():
        for word in map(folded, listed.split()):
            names += [(name, part) for role in roles for name in (role + word, word + role)]
    known: dict[str, tuple[int, str]] = {}
    for rank, (name, part) in enumerate(names):
        known.setdefault(name, (rank, part))
    return known


def named_parts(header: Sequence[str], named: Named) -> Parts:
    """Return the columns that a user named. If any of them is missing, return nothing."""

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


def refuse_twins(sheet: Sheet, used: Iterable[int]) -> None:
    """Refuse to guess which of two columns with one name is meant."""
    names = [name.strip().casefold() for name in sheet.header]
    for index in used:
        if names.count(names[index]) > 1:
            raise InputError(
                f"{sheet.source} has several columns named {sheet.header[index]!r}. Rename all but one."
            )
