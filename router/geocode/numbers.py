"""House numbers, as mapped and as typed."""

import re
from collections.abc import Sequence

from router.geocode.spelling import Token, tokens_of
from router.geocode.words import NUMBER_PARTS

MAX_NUMBER_TOKENS = 7
MAX_RANGE = 40  # a wider "range" is more likely a block and a house

_LOOKALIKES = str.maketrans("абвекс", "abvekc")
_LETTER = r"(?:bis|ter|[a-zа-я])?"
_NUMBER = re.compile(
    rf"[0-9]{{1,6}}{_LETTER}(?:[-/][0-9]{{1,4}}{_LETTER}|;[0-9]{{1,3}}{_LETTER}| 1/2)*(?:[kc][0-9]{{1,2}})*"
)
_RANGE = re.compile(r"([0-9]+)-([0-9]+)")
_DIGITS = re.compile("[0-9]+")


def number_key(tokens: Sequence[Token]) -> str:
    """Return the one spelling of the house number that these tokens make, or "" if they make none."""
    key = tokens[0].word
    for token in tokens[1:]:
        if not token.word.isdigit():
            if token.after_comma and token.word not in NUMBER_PARTS:
                return ""
            key += NUMBER_PARTS.get(token.word, token.word).translate(_LOOKALIKES)
        elif token.after_comma:
            key += f";{token.word}"
        elif (mark := token.gap.strip()) in ("-", "/"):
            key += mark + token.word
        else:
            key += f" {token.word}" if key[-1].isdigit() else token.word
    return key if _NUMBER.fullmatch(key) else ""


def leading(key: str) -> int:
    """Return the number without its letter or further parts."""
    digits = _DIGITS.match(key)
    return int(digits[0]) if digits else 0


def mapped_numbers(text: str, is_block: bool = False) -> tuple[list[str], list[str]]:
    """Return the keys that an addr:housenumber spells out, and those that its ranges imply."""
    if text.isascii() and text.isdigit() and len(text) <= 6:
        return [text], []
    first, *others = (tokens_of(part) for part in re.split("[;,]", text))
    # What follows the first number may be a remark, as in "13 A, 5th floor".
    starts = (first[:size] for size in range(min(len(first), MAX_NUMBER_TOKENS), 0, -1))
    keys = [next(filter(None, map(number_key, starts)), "")]
    if not keys[0]:
        return [], []
    keys += [key for part in others if part and (key := number_key(part))]
    implied = [] if is_block else [number for key in keys for number in _numbers_in_range(key)]
    return ([";".join(keys), *keys] if len(keys) > 1 else keys), implied


def _numbers_in_range(key: str) -> list[str]:
    if not (ends := _RANGE.fullmatch(key)):
        return []
    low = int(ends[1])
    high = int(ends[2])
    step = 1 if (high - low) % 2 else 2
    return [str(number) for number in range(low, high + 1, step)] if high - low <= MAX_RANGE else []


def numbers_between(first: str, last: str, scheme: str) -> list[str]:
    """Return the numbers that an addr:interpolation line puts between two of its nodes, in order."""
    low = leading(first)
    high = leading(last)
    if scheme == "alphabetic":
        start, end = (ord(key[-1]) if key[-1].isalpha() else ord("a") - 1 for key in (first, last))
        letters = range(start, end, 1 if start < end else -1)[1:]
        return [f"{low}{chr(letter)}" for letter in letters] if low == high and len(letters) < 32 else []
    step = {"all": 1, "odd": 2, "even": 2}.get(scheme) or leading(scheme[:3])
    if not step or (high - low) % step or abs(high - low) > 500 * step:
        return []
    return [str(number) for number in range(low, high, step if low < high else -step)[1:]]
