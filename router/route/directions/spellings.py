"""Telling whether two names are spellings of one street's."""

import re
from functools import lru_cache
from operator import ne
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, Strings
from router.core.text import fold, name_key
from router.core.words import STREET_TYPES
from router.jit.kernels import helper, signed
from router.route.directions.roads import is_same

_WORD = re.compile(r"[^\W_]+\.?")
LONGEST_PARTICLE = 3  # such as "de", "dos" or "il"
LONGEST_CONTRACTION = 4  # such as "Ctra" or "Blvd"
SHORTEST_MISSPELT = 6  # shorter words that differ by a letter are different words
_SEVERAL = re.compile(r"\s*;\s*| / ")


class Spellings(NamedTuple):
    """What a kernel knows of pairs of names, each two texts' indices in one number.

    Only Python can compare spellings. So the kernel takes an unknown pair to differ and notes it, and is run
    again if any noted pair proves to be alike.
    """

    alike: Array  # the pairs that are known to name one street
    asked: Array  # asked[0] counts the noted pairs, which are listed after it

    @classmethod
    def unknown(cls, most_asked: int) -> "Spellings":
        return cls(np.empty(0, np.int64), np.zeros(most_asked + 1, np.int64))

    def answered(self, texts: Strings) -> "Spellings | None":
        """Return what the kernel should be run again with, or None if all that it asked about differ."""
        asked = self.asked[1 : 1 + self.asked[0]].tolist()
        alike = [pair for pair in asked if _share_a_name(texts[pair >> 32], texts[pair & 0xFFFF_FFFF])]
        if not alike:
            return None
        self.asked[0] = 0
        return Spellings(np.array(self.alike.tolist() + alike, np.int64), self.asked)


@helper
def is_respelling(spellings: Spellings, one: Record, other: Record) -> bool:
    """Tell whether two ROADs are known to be one street. If not, note their names in `asked`."""
    if is_same(one, other):
        return True
    if one.name and other.name:
        pair = signed(one.name) << 32 | signed(other.name)
        for known in spellings.alike:
            if known == pair:
                return True
        spellings.asked[0] += 1
        spellings.asked[spellings.asked[0]] = pair
    return False


@lru_cache(1 << 13)
def _share_a_name(one: str, other: str) -> bool:
    return any(are_alike(a, b) for a in _SEVERAL.split(one) for b in _SEVERAL.split(other) if a and b)


def are_alike(one: str, other: str) -> bool:
    """Names may differ in accents, spaces, abbreviations, particles, a letter, or one word left out."""
    if name_key(one) == name_key(other):
        return True
    fewer, more = sorted((_WORD.findall(fold(name)) for name in (one, other)), key=len)
    spare = [word for word in more if word not in fewer]
    for word in (word for word in fewer if word not in more):
        if not (twin := next((each for each in spare if _is_same_word(word, each)), None)):
            return False
        spare.remove(twin)
    if not fewer or any(word.isdigit() or len(word) == 1 for word in spare):  # as in "Pier 2" or "Avenue B"
        return False
    left_out = [word for word in spare if len(word) > LONGEST_PARTICLE and word not in STREET_TYPES]
    return len(left_out) <= (len(fewer) > 1)


def _is_same_word(one: str, other: str) -> bool:
    short, long = sorted((one.rstrip("."), other.rstrip(".")), key=len)
    if short == long or not (short + long).isalpha() or short[0] != long[0]:
        return short == long
    if len(short) == len(long):
        return len(short) >= SHORTEST_MISSPELT and sum(map(ne, short, long)) == 1
    letters = iter(long)
    if not all(letter in letters for letter in short):
        return False
    if f"{short}." in (one, other):
        return True
    if len(long) == len(short) + 1:
        return len(short) >= SHORTEST_MISSPELT
    return len(short) == 2 or (2 < len(short) <= LONGEST_CONTRACTION and short[-1] == long[-1])
