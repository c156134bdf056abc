"""From text to words, and from words to the keys that names are filed under."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from router.core.text import fold
from router.geocode import words as lists

Forms: TypeAlias = tuple[str, ...]  # what one written word may stand for, the likeliest first

MAX_SPELLINGS = 24
_UNSPACED = "\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff"  # scripts without spaces: each sign counts as a word
_MARKS = "\u0900-\u0963\u0981-\u0dff\u0e31-\u0e4e"  # with the vowel signs that \w leaves out
_WORD = re.compile(rf"[0-9]+(?:th\b)?|[{_UNSPACED}]|(?:[^\W_0-9{_UNSPACED}]+|[{_MARKS}]+)+")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+(?:th\b)?")
_ORDINAL = re.compile(r"(?<=[0-9])(?:st|nd|rd|er|ere|eme|-(?:я|и|ая|ыи|ои))\b")
_CONTRACTION = re.compile(rf"\b(?:{'|'.join(map(re.escape, lists.CONTRACTIONS))})\b")
_JAPANESE_BLOCK = re.compile(r"([一二三四五六七八九]|[0-9]+)(?:丁目|番地?(?=[0-9]|$)|号$)")
_REGISTER_NUMBER = re.compile(r"\bc\. ?p\.(?= ?[0-9])")  # the Czech "č. p." before a house number
_UNSPACED_POSTCODE = re.compile(r"\b([a-z]{1,2}[0-9]{1,2})([0-9][a-z]{2})\b")
_KANJI_DIGITS = str.maketrans("一二三四五六七八九", "123456789")
_SHORT_ENDINGS = tuple(lists.SHORT_ENDINGS)
_DASHES = str.maketrans("‐‑‒–—−⁄、\n[]", "------/,,()")
_PARTING = frozenset(",;()")

is_unspaced = re.compile(f"[{_UNSPACED}]").search


class Token(NamedTuple):
    word: str
    gap: str  # the spaces and punctuation before it
    forms: Forms

    @property
    def after_comma(self) -> bool:
        return not _PARTING.isdisjoint(self.gap)


def _normal(text: str, keyboard: bool) -> str:
    text = _ORDINAL.sub("th", fold(text, keyboard))
    if "." in text or "-" in text or "/" in text:
        text = _CONTRACTION.sub(lambda found: lists.CONTRACTIONS[found[0]], text)
    if not text.isascii():
        text = _JAPANESE_BLOCK.sub(lambda found: found[1].translate(_KANJI_DIGITS) + "-", text)
    return text


def words_of(text: str, keyboard: bool = True) -> list[str]:
    text = _normal(text, keyboard)
    return (_ASCII_WORD if text.isascii() else _WORD).findall(text)


def tokens_of(text: str) -> list[Token]:
    text = _normal(text.replace("½", " 1/2"), keyboard=True).translate(_DASHES)
    text = _UNSPACED_POSTCODE.sub(r"\1 \2", _REGISTER_NUMBER.sub("cp ", text))
    tokens = []
    end = 0
    for found in _WORD.finditer(text):
        word = found[0]
        forms = forms_of(found[0])
        if len(word) > 4 and text.startswith(".", found.end()):
            forms += tuple(word[:-1] + ending for ending in lists.DOTTED_ENDINGS.get(word[-1], ()))
        tokens.append(Token(word, text[end : found.start()], forms))
        end = found.end()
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
