"""Correcting small slips, and refusing to turn one real name into another.

Every text that is a slip away from the typed one is looked up, which costs the same on any map. The
distance between two texts is Damerau's (1964): letters added, left out, replaced, or swapped with the next.
"""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import combinations

from router.core import words as lists
from router.geocode.index.tables import Tables
from router.geocode.parse.tokens import is_unspaced

# The letters that a name needs, apart from its street type, before so many slips are forgiven.
LETTERS_FOR_A_SWAP = 3
LETTERS_FOR_ONE_SLIP = 5
LETTERS_FOR_TWO_SLIPS = 10
LETTERS_FOR_A_WRONG_INITIAL = 9
SPELLINGS_TRIED = 6
MAX_LETTERS = 60

_DOUBLE = re.compile(r"(.)\1")
_UMLAUT = re.compile("[aou]e")


def corrected_names(tables: Tables, spellings: Sequence[tuple[str, ...]]) -> dict[int, int]:
    """Return the names that these words might be a slip for, each with the number of slips."""
    from rapidfuzz.distance import OSA

    found: dict[int, int] = {}
    for most in (1, 2):  # two slips are tried only where one explains nothing
        for typed in () if found else spellings[:SPELLINGS_TRIED]:
            key = "".join(typed)
            if len(key) < LETTERS_FOR_ONE_SLIP or is_unspaced(key):
                continue
            # A swap with an umlaut moves two letters of its keyboard spelling.
            if most == 2 and _telling_letters(typed) < LETTERS_FOR_TWO_SLIPS and not _UMLAUT.search(key):
                continue
            for meant in tables.index.proposed(one_slip_from(key) if most == 1 else _two_slips_from(key)):
                slips = OSA.distance(key, meant.key)
                is_slip = 0 < slips <= most and _is_likely(key, meant.key, slips)
                if is_slip and _keeps_meaning(tables, typed, meant.words):
                    found[meant.name] = min(slips, found.get(meant.name, most))
    return found


def _alphabet(key: str) -> list[str]:
    """Return the small letters of the key's scripts, each of which Unicode keeps in a run of 128."""
    runs = {ord(letter) // 128 for letter in key} - {0}
    signs = [chr(code) for run in sorted(runs) for code in range(run * 128, (run + 1) * 128)]
    return [*string.ascii_lowercase, *(s for s in signs if s == s.casefold() and not s.isspace())]


def _swaps(key: str, start: int = 0) -> Iterator[tuple[int, str]]:
    for at in range(start, len(key) - 1):
        yield at, key[:at] + key[at + 1] + key[at] + key[at + 2 :]


def one_slip_from(key: str) -> list[str]:
    """Return the texts that are one slip from the key, or none if it is too long to be a name."""
    if len(key) > MAX_LETTERS:
        return []
    letters = _alphabet(key)
    texts = [swapped for _, swapped in _swaps(key)]
    for at in range(len(key) + 1):
        head = key[:at]
        tail = key[at:]
        rest = key[at + 1 :]
        texts.append(head + rest)
        texts += [f"{head}{letter}{ending}" for ending in (tail, rest) for letter in letters]
    return texts


def _two_slips_from(key: str) -> list[str]:
    """Return the likely ones: the same letters in another order, or a slip beside a doubled letter.

    The index files doubled letters as single ones, so those need not be tried.
    """
    if len(key) > MAX_LETTERS:
        return []
    texts = one_slip_from(_DOUBLE.sub(r"\1", key))
    texts += [twice for at, once in _swaps(key) for _, twice in _swaps(once, at + 2)]
    for i, j in combinations(range(len(key)), 2):
        head = key[:i]
        a = key[i]
        between = key[i + 1 : j]
        b = key[j]
        tail = key[j + 1 :]
        texts += head + b + between + a + tail, head + between + b + a + tail, head + b + a + between + tail
    return texts


def _telling_letters(words: Sequence[str]) -> int:
    telling = [word for word in words if word not in lists.STREET_TYPES]
    return sum(len(word) - len(compound_type(word)) for word in telling)


def compound_type(word: str) -> str:
    """Return the street type that a word ends with, as "Hauptstraße" does, or ""."""
    return next((ending for ending in lists.COMPOUND_TYPES if word.endswith(ending)), "")


def _labels(words: Sequence[str]) -> list[str]:
    """Return the numbers and the like, where any change names something else."""
    return [word for word in words if word[0] == "#" or len(word) == 1 or word in lists.SHORT_CONTRASTS]


def _is_likely(typed: str, meant: str, slips: float) -> bool:
    """Tell whether fingers or ears make this mistake. Other changes more likely spell another name."""
    from rapidfuzz.distance import OSA

    if sorted(typed) == sorted(meant):
        return True
    if slips > 1:  # one of the two must be a doubled letter
        typed = _DOUBLE.sub(r"\1", typed)
        meant = _DOUBLE.sub(r"\1", meant)
        if len(typed) < LETTERS_FOR_TWO_SLIPS or OSA.distance(typed, meant) > 1:
            return False
    changed = [a + b for a, b in zip(typed, meant, strict=False) if a != b]
    if len(typed) != len(meant) or len(changed) != 1 or not changed[0].isascii():
        return True
    pair = changed[0]
    return any(pair in keys or pair[::-1] in keys for keys in lists.NEIGHBOURING_KEYS) or any(
        sounds.issuperset(pair) for sounds in lists.LIKE_SOUNDS
    )


def _keeps_meaning(tables: Tables, typed: Sequence[str], meant: Sequence[str]) -> bool:
    typed_key = "".join(typed)
    meant_key = "".join(meant)
    letters = _telling_letters(typed)
    is_swap = sorted(typed_key) == sorted(meant_key)
    min_letters = LETTERS_FOR_A_SWAP if is_swap else LETTERS_FOR_ONE_SLIP
    if letters < min_letters or _labels(typed) != _labels(meant):
        return False
    if not is_swap and any(word in typed_key and word not in meant_key for word in lists.CONTRASTS):
        return False
    initials = {word[0] for word in meant if word not in typed}
    for word in typed:
        if word in meant or (word in meant_key and len(typed) > len(meant)):
            continue
        # A word that the map uses elsewhere was not mistyped.
        if word in lists.STREET_TYPES or tables.index.has_word(word):
            return False
        if not is_swap:
            if compound_type(word) not in meant_key:
                return False
            # Hilton and Milton are two names.
            is_short = _telling_letters([word]) < LETTERS_FOR_A_WRONG_INITIAL
            if is_short and word[0] not in initials and len(typed) <= len(meant):
                return False
    return True


def is_mistyped_town(typed: str, meant: str) -> bool:
    """Tell whether a town's name is one slip, which spares its first letter, from the typed one."""
    from rapidfuzz.distance import OSA

    return len(typed) >= LETTERS_FOR_ONE_SLIP and typed[0] == meant[:1] and OSA.distance(typed, meant) <= 1
