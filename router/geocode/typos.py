"""Correcting small slips, and refusing to turn one real name into another."""

import bisect
import re
from collections.abc import Sequence

from router.geocode import words as lists
from router.geocode.spelling import is_unspaced
from router.geocode.tables import Tables

# The letters that a name needs, apart from its street type, before so many slips are forgiven.
LETTERS_FOR_A_SWAP, LETTERS_FOR_ONE_SLIP, LETTERS_FOR_TWO_SLIPS = 3, 5, 10
LETTERS_FOR_A_WRONG_INITIAL = 9
SPELLINGS_TRIED = 6

_DOUBLE = re.compile(r"(.)\1")
_UMLAUT = re.compile("[aou]e")


def corrected_names(tables: Tables, spellings: Sequence[tuple[str, ...]]) -> dict[int, int]:
    """Return the names that these words might be a slip for, each with the number of slips."""
    from rapidfuzz import distance, process

    keys, found = tables.spelling_keys, dict[int, int]()
    for typed in spellings[:SPELLINGS_TRIED]:
        key = "".join(typed)
        if len(key) < LETTERS_FOR_ONE_SLIP or is_unspaced(key):
            continue
        # A swap with an umlaut moves two letters of its keyboard spelling.
        most = 2 if _telling_letters(typed) >= LETTERS_FOR_TWO_SLIPS or _UMLAUT.search(key) else 1
        first, last = (bisect.bisect_left(keys, len(key) + more, key=len) for more in (-most, most + 1))
        similar = process.extract(
            key, keys[first:last], scorer=distance.OSA.distance, score_cutoff=most, limit=50
        )
        for _, slips, line in similar:
            meant = tables.spelling_lines[first + line].split()
            if slips and _is_likely(key, keys[first + line], slips) and _keeps_meaning(tables, typed, meant):
                name = int(tables.spelt_names[first + line])
                found[name] = min(int(slips), found.get(name, most))
    return found


def _telling_letters(words: Sequence[str]) -> int:
    telling = [word for word in words if word not in lists.STREET_TYPES]
    return sum(len(word) - len(_compound_type(word)) for word in telling)


def _compound_type(word: str) -> str:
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
        typed, meant = _DOUBLE.sub(r"\1", typed), _DOUBLE.sub(r"\1", meant)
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
    typed_key, meant_key = "".join(typed), "".join(meant)
    letters, is_swap = _telling_letters(typed), sorted(typed_key) == sorted(meant_key)
    if letters < (LETTERS_FOR_A_SWAP if is_swap else LETTERS_FOR_ONE_SLIP) or _labels(typed) != _labels(
        meant
    ):
        return False
    if not is_swap and any(word in typed_key and word not in meant_key for word in lists.CONTRASTS):
        return False
    initials = {word[0] for word in meant if word not in typed}
    for word in typed:
        if word in meant or (word in meant_key and len(typed) > len(meant)):
            continue
        # A word that the map uses elsewhere was not mistyped.
        if word in lists.STREET_TYPES or f" {word} " in tables.spelling_text:
            return False
        if not is_swap:
            if _compound_type(word) not in meant_key:
                return False
            # Hilton and Milton are two names.
            is_short = _telling_letters([word]) < LETTERS_FOR_A_WRONG_INITIAL
            if is_short and word[0] not in initials and len(typed) <= len(meant):
                return False
    return True


def corrected_area(tables: Tables, key: str) -> frozenset[int]:
    """Return the towns and districts whose name is one slip from this key."""
    if len(key) < LETTERS_FOR_ONE_SLIP or not key.isalpha() or is_unspaced(key):
        return frozenset()
    from rapidfuzz.distance import OSA

    similar = (pair for pair in tables.area_keys if pair[0][0] == key[0])
    return frozenset(area for known, area in similar if OSA.distance(key, known, score_cutoff=1) <= 1)
