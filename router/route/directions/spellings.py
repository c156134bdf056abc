"""Telling whether two names are spellings of one street's."""

import re
from functools import lru_cache
from operator import ne

from router.core.text import fold, name_key

_WORD = re.compile(r"[^\W_]+\.?")
LONGEST_PARTICLE = 3  # such as "de", "dos" or "il"
LONGEST_CONTRACTION = 4  # such as "Ctra" or "Blvd"
SHORTEST_MISSPELT = 6  # shorter words that differ by a letter are different words
_KINDS = "avenida avenue avinguda calle carrer carretera road street strada triq ulica улица"


@lru_cache(1 << 12)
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
    left_out = [word for word in spare if len(word) > LONGEST_PARTICLE and word not in _KINDS.split()]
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
