"""Names: comparing them regardless of how they were typed, and showing them safely."""

import re
import unicodedata
import zlib

from router.core.words import KEY_ABBREVIATIONS

MAX_TEXT_LENGTH = 500  # of an address or a place's name

# Letters that Unicode does not take apart into a plain letter and an accent.
_PLAIN_LETTERS = {
    "æ": "ae", "ð": "d", "đ": "d", "ħ": "h", "ı": "i", "ł": "l", "ø": "o", "œ": "oe", "þ": "th",
}  # fmt: skip
_KEYBOARD_LETTERS = {"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}
_APOSTROPHES = "'`´‘’ʻʼ"
_ACCENT = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\ufeff]")  # and marks that do not show

_WORD = re.compile(r"[^\W_]+")
_OPTIONAL_LETTERS = re.compile(r"(?<=str)asse|(?<=pl)atz|(?<=[aou])e+|(?<=a)a+")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _Letters(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __init__(self, spellings: dict[str, str]) -> None:
        super().__init__(dict.fromkeys(map(ord, _APOSTROPHES), ""))
        self.spellings = spellings

    def __missing__(self, code: int) -> str:
        lower = chr(code).casefold()
        bare = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", lower)))
        self[code] = self.spellings.get(lower) or self.spellings.get(bare, bare)
        return self[code]


_PLAIN = _Letters(_PLAIN_LETTERS)
_KEYBOARD = _Letters(_PLAIN_LETTERS | _KEYBOARD_LETTERS)


def fold(text: str, keyboard: bool = False) -> str:
    """Return the text without capitals, accents or apostrophes; ü becomes u, or ue as on a plain keyboard."""
    if text.isascii():
        return text.lower().replace("'", "").replace("`", "")
    return unicodedata.normalize("NFKC", text.replace("´", "")).translate(_KEYBOARD if keyboard else _PLAIN)


def name_key(name: str) -> int:
    """Return a number that the spellings of one street's name share; 0 for no name.

    It is coarser than the geocoder, as it only tells apart streets that lie near each other.
    """
    words = [KEY_ABBREVIATIONS.get(word, word) for word in _WORD.findall(fold(name))]
    # A letter that stands alone, as in "Rua E", is never optional. As a capital, it is not taken for one.
    joined = "".join([word.upper() if word in ("a", "e") else word for word in words])
    return zlib.crc32(_OPTIONAL_LETTERS.sub("", joined).lower().encode(errors="replace"))


def one_line(text: str) -> str:
    """Blank out line breaks and control characters, so that a name cannot drive a terminal."""
    return _CONTROL.sub(" ", text)


def xml_safe(text: str) -> str:
    """Blank out what XML forbids even if it is escaped."""
    return _NOT_XML.sub(" ", text)
