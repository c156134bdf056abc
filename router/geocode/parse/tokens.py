"""From text to words, and from words to the keys that names and house numbers are filed under.

The importer files the map's names by these same functions, so released files depend on what they return.
"""

import re
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from router.core import words as lists
from router.core.text import fold

Forms: TypeAlias = tuple[str, ...]  # what one written word may stand for, the likeliest first

MAX_SPELLINGS = 24
_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"  # scripts without spaces: each sign counts as a word
_MARKS = "\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"  # with the vowel signs that \w leaves out
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+(?:th\b)?")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|er|ere|eme|-(?:я|и|ая|ыи|ои))\b")
_CONTRACTION = re.compile(rf"\b(?:{'|'.join(map(re.escape, lists.CONTRACTIONS))})\b")
_JAPANESE_BLOCK = re.compile(r"([一二三四五六七八九]|[0-9]+)(?:丁目|番地?(?=[0-9]|$)|号$)")
_REGISTER_NUMBER = re.compile(r"\bc\. ?p\.(?= ?[0-9])")  # the Czech "č. p." before a house number
_NUMERO = re.compile(r"\bn\. ?o(?=\.? ?[0-9])")  # "n.º", once it is folded
_UNSPACED_POSTCODE = re.compile(r"\b([a-z]{1,2}[0-9]{1,2})([0-9][a-z]{2})\b")
_KANJI_DIGITS = str.maketrans("一二三四五六七八九", "123456789")
_SHORT_ENDINGS = tuple(lists.SHORT_ENDINGS)
_PLAIN_SIGNS = dict(zip("‐‑‒–—−⁄、\n[]", "------/,,()", strict=True))
_OTHER_SIGN = re.compile(f"[{re.escape(''.join(_PLAIN_SIGNS))}]")
_PARTING = frozenset(",;()")


class Token(NamedTuple):
    word: str
    gap: str  # the spaces and punctuation before it
    forms: Forms
    after_comma: bool  # or after a bracket or semicolon


@cache
def _unicode_word() -> re.Pattern[str]:
    """Patterns with whole scripts in them are slow to compile, and most text never needs them."""
    return re.compile(rf"[0-9]+(?:th\b)?|[{_UNSPACED}]|(?:[^\W_0-9{_UNSPACED}]+|[{_MARKS}]+)+")


def is_unspaced(text: str) -> bool:
    """Tell whether a text has a sign of a script without spaces."""
    return not text.isascii() and re.search(f"[{_UNSPACED}]", text) is not None


def _normal(text: str, keyboard: bool) -> str:
    text = _ORDINAL.sub("th", fold(text, keyboard))
    if "." in text or "-" in text or "/" in text:
        text = _CONTRACTION.sub(lambda found: lists.CONTRACTIONS[found[0]], text)
    if not text.isascii():
        text = _JAPANESE_BLOCK.sub(lambda found: found[1].translate(_KANJI_DIGITS) + "-", text)
    return text


def words_of(text: str, keyboard: bool = True) -> list[str]:
    text = _normal(text, keyboard)
    return (_ASCII_WORD if text.isascii() else _unicode_word()).findall(text)


def tokens_of(text: str) -> list[Token]:
    text = _normal(text.replace("½", " 1/2"), keyboard=True)
    text = _OTHER_SIGN.sub(lambda found: _PLAIN_SIGNS[found[0]], text)
    if "." in text:
        text = _NUMERO.sub("no", _REGISTER_NUMBER.sub("cp ", text))
    text = _UNSPACED_POSTCODE.sub(lambda found: f"{found[1]} {found[2]}", text)
    tokens = []
    end = 0
    for found in (_ASCII_WORD if text.isascii() else _unicode_word()).finditer(text):
        word = found[0]
        forms = forms_of(word)
        gap = text[end : found.start()]
        end = found.end()
        if text[end : end + 1] == "." and len(word) > 4:
            forms += tuple(word[:-1] + ending for ending in lists.DOTTED_ENDINGS.get(word[-1], ()))
        tokens.append(Token(word, gap, forms, not _PARTING.isdisjoint(gap)))
    return tokens


@lru_cache(maxsize=1 << 14)
def forms_of(word: str) -> Forms:
    """Numbers get a mark, so that "1 23" and "12 3" differ once the spaces are gone."""
    if "0" <= word[0] <= "9":
        return (f"#{word}", f"#{word[:-2]}") if word.endswith("th") else (f"#{word}",)
    if word in lists.ORDINALS:
        return f"#{lists.ORDINALS[word]}", word
    if word in lists.ABBREVIATIONS:
        return *lists.ABBREVIATIONS[word], word
    if word.endswith(_SHORT_ENDINGS):
        short = next(ending for ending in _SHORT_ENDINGS if word.endswith(ending))
        return *(word.removesuffix(short) + ending for ending in lists.SHORT_ENDINGS[short]), word
    return (word,)


def spellings(forms: Iterable[Forms]) -> list[tuple[str, ...]]:
    """Return the ways of writing these words out."""
    return list(islice(product(*forms), MAX_SPELLINGS))


def name_spellings(name: str) -> list[tuple[str, ...]]:
    """Return the ways of writing a name of the map out: ü as ue, as in typed text, and also as u."""
    words = words_of(name)
    if not words:
        return []
    found = spellings(map(forms_of, words))
    if not name.isascii() and (plain := words_of(name, keyboard=False)) != words:
        found += spellings(map(forms_of, plain))
    return found


def loose_key(spelling: Sequence[str]) -> str:
    """Return a key that ignores the order of words, and those that only say what kind of thing is named."""
    telling = [word for word in spelling if word not in lists.GENERIC_WORDS]
    return "".join(telling if telling and is_unspaced(telling[0]) else sorted(telling))


# House numbers, as mapped and as typed.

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
            if token.after_comma and token.word not in lists.NUMBER_PARTS:
                return ""
            key += lists.NUMBER_PARTS.get(token.word, token.word).translate(_LOOKALIKES)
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
