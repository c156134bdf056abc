"""Texts that the map can answer, for one that is unfinished or unknown."""

from collections.abc import Iterator

import numpy as np

from router.geocode.features import feature_of
from router.geocode.houses import mapped_houses
from router.geocode.matches import address_label
from router.geocode.search import Search
from router.geocode.spelling import Token, is_unspaced
from router.geocode.tables import Rank, Source, Tables

MAX_NAMES = 200  # of those that fit, only so many of the shortest are ranked
LEAST_SIMILARITY = 70  # per cent


def completions(search: Search) -> Iterator[str]:
    """Yield the addresses and names that the text might be the beginning of."""
    tables, tokens = search.tables, search.query.tokens
    words, number = _without_number(tokens)
    if number:
        for name in _names_with(tables, words):
            for street in search.streets_among(tables.bearers_of(name)):
                yield from _addresses_starting(tables, street, number)
    yield from map(tables.name, _names_with(tables, tokens))
    yield from bare_addresses(search)


def alternatives(search: Search) -> Iterator[str]:
    """Yield what might have been meant by a text that was not found."""
    return iter(list(bare_addresses(search)) or _similar(search))


def bare_addresses(search: Search) -> Iterator[str]:
    """Yield the houses that the text names, if the words that could not be placed are left out."""
    tables, query = search.tables, search.query
    for naming in sorted(search.namings, key=lambda naming: (naming.span[0], -naming.span[1])):
        streets = search.streets_among(naming.features)
        for reading in query.readings(naming.span):
            if reading.number:
                yield from (house.label for house in mapped_houses(tables, streets, reading.number))


def _similar(search: Search) -> Iterator[str]:
    from rapidfuzz import fuzz, process

    tables, query = search.tables, search.query
    end = next((at for at, t in enumerate(query.tokens) if t.after_comma and at > 1), len(query.tokens))
    words, number = _without_number(query.tokens[:end])
    key = "".join(token.forms[0] for token in words)
    similar = process.extract(
        key, tables.spelling_keys, scorer=fuzz.ratio, score_cutoff=LEAST_SIMILARITY, limit=8
    )
    names = _names_with(tables, words)[:5] + [int(tables.spelt_names[line]) for *_, line in similar if key]
    parts = [span for span in query.names if span not in query.areas and len(query.words(span)) > 3]
    names += [name for span in parts for name in query.names[span]]
    for name in names:
        houses = mapped_houses(tables, tables.bearers_of(name), number) if number else []
        yield houses[0].label if houses else tables.name(name)


def _without_number(tokens: list[Token]) -> tuple[list[Token], str]:
    if len(tokens) > 1:
        for words, number in ((tokens[:-1], tokens[-1].word), (tokens[1:], tokens[0].word)):
            if number.isascii() and number.isdigit() and len(number) < 7:
                return words, number
    return tokens, ""


def _names_with(tables: Tables, tokens: list[Token]) -> list[int]:
    """Return the names in which each token begins a word: first those that begin so, and the weightier."""
    if not tokens:
        return []
    lines = tables.spelling_lines
    rows: range | list[int] = range(len(lines))
    for token in sorted(tokens, key=lambda token: -len(token.word)):
        starts = [f" {form}" for form in token.forms]
        rows = sorted({row for start in starts for row in rows if start in lines[row]})
    typed = "".join(token.forms[-1] for token in tokens)
    keys = tables.spelling_keys
    if is_unspaced(typed):
        rows = [row for row in rows if typed in keys[row]]
    elif len(tokens) > 1:  # the name may be one word
        rows = [*rows, *(row for row, key in enumerate(keys) if key.startswith(typed))]
    rows = sorted(rows, key=lambda row: not keys[row].startswith(typed))[:MAX_NAMES]

    def weight(row: int) -> tuple[bool, bool, int]:
        rank = min(feature_of(tables, f).rank for f in tables.bearers_of(tables.spelt_names[row])[:3] or [0])
        return keys[row] != typed, not keys[row].startswith(typed), max(rank, Rank.STREET)

    return list(dict.fromkeys(int(tables.spelt_names[row]) for row in sorted(rows, key=weight)))


def _addresses_starting(tables: Tables, street: int, digits: str) -> Iterator[str]:
    houses = tables.houses_of(street)
    for *_, leading, key, _, name, source in houses[np.argsort(houses["leading"], kind="stable")].tolist():
        if source != Source.INTERPOLATED and str(leading).startswith(digits):
            yield address_label(tables.texts[name], tables.texts[key])
