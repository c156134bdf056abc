"""Recognising a flat, floor or door among typed words. It has no bearing on the point."""

from collections.abc import Container, Sequence

from router.geocode import words as lists
from router.geocode.spelling import Token, is_unspaced

_LONE = lists.LONE_DOOR_WORDS | lists.FLAT_SIDES
_LABELLED = lists.FLAT_WORDS | lists.DOOR_WORDS
_ANY = _LONE | _LABELLED | lists.FLOOR_NAMES
HIGHEST_BARE_FLOOR = 9  # a greater number that no word explains may be a second house's


def _is_label(word: str) -> bool:
    return (len(word) == 1 and not is_unspaced(word)) or (word[:1].isdigit() and len(word) < 5)


def may_open_door(word: str) -> bool:
    return word in _ANY or _is_label(word)


def flat_length(tokens: Sequence[Token], has_number: bool, address_end: str) -> int:
    """Return how many of the first tokens are a flat or floor in one of its plain forms.

    `address_end` is the last word of the address if the tokens follow it, and otherwise empty.
    """
    words = [token.word for token in tokens[:3]] + ["", ""]

    def label_end(at: int) -> int:
        at += 1
        while at < len(tokens) and tokens[at].gap in ("", "-", "/") and _is_label(tokens[at].word):
            at += 1
        return at

    if words[0] in lists.FLAT_WORDS and _is_label(words[1]):
        return label_end(1)
    if not has_number:
        return int(words[0] == "sn")
    if words[1] in lists.FLAT_WORDS and (words[0][0].isdigit() or words[0] in lists.FLOOR_NAMES):
        return 2
    if words[0] in lists.FLAT_SIDES or ("#" in tokens[0].gap and _is_label(words[0])):
        return label_end(0)
    if address_end and not tokens[0].after_comma and words[0].isascii():
        # A staircase and a flat, as in "Bulevardi 14 A 5". In Cyrillic that would be a building.
        if len(address_end) == 1 and address_end.isalpha() and words[0].isdigit() and len(words[0]) < 4:
            return 1
        if address_end.isdigit() and len(words[0]) == 1 and words[0].isalpha() and words[1].isdigit():
            return 2 if len(words[1]) < 4 and not tokens[1].after_comma else 0
    return 0


def door_length(tokens: Sequence[Token], stops: Container[int], address_end: str, is_last: bool) -> int:
    """Return how many of the first tokens say where in a house to go: "2. th", "3º B", "scala A int. 4".

    Their words have other meanings too, so they must reach a comma, one of the `stops`, or the text's end.
    """
    length = 0
    for at, token in enumerate(tokens):
        follows_word = at > 0 and tokens[at - 1].word in _LABELLED
        if at and (token.after_comma or (at in stops and not follows_word)):
            break
        is_long_number = token.word.isdigit() and len(token.word) > 3
        if token.word not in _ANY and (not _is_label(token.word) or (is_long_number and not follows_word)):
            return 0
        length += 1
    if length == len(tokens) and not is_last:
        return 0
    first = tokens[0]
    words = [token.word for token in tokens[:length]]
    if not first.after_comma and address_end:
        # The "St" of "7 Mill St" is no floor, and the 2 of "Markt 2. OG links" is no house.
        is_street = address_end.isalpha() and len(address_end) > 1 and first.forms[0] in lists.STREET_TYPES
        if is_street or (first.word in lists.FLAT_WORDS and _LONE.issuperset(words[1:])):
            return 0
    if _LONE.intersection(words) or (length > 1 and _ANY.intersection(words)):
        return length
    if not (address_end and first.word.isdigit() and len(first.word) < 3 and words[-1].isascii()):
        return 0
    is_marked = length > 1 and (words[1] in lists.ORDINAL_MARKS or "°" in tokens[1].gap)
    is_apart = first.after_comma and (length > 1 or int(first.word) <= HIGHEST_BARE_FLOOR)
    return length if is_marked or is_apart else 0
