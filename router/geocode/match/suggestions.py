"""Texts that the map can answer, for one that is unfinished or unknown."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from router.geocode.index.names import MAX_USES, Spelling
from router.geocode.index.records import House, Rank, Source
from router.geocode.index.tables import FEW, Tables
from router.geocode.match.houses import address_label, house_label, houses_numbered
from router.geocode.match.search import Search
from router.geocode.match.typos import one_slip_from
from router.geocode.parse.query import Query
from router.geocode.parse.tokens import Token, is_unspaced

MAX_NAMES = 200  # of those that fit, only so many of the shortest are ranked
MAX_WORDS = 5
NEIGHBOURING_BLOCKS = 16  # of words on either side of an unknown one, in the order of the alphabet
USES_TRIED = 40  # of each similar word
LEAST_SIMILARITY = 70  # per cent


def completions(search: Search) -> Iterator[str]:
    """Yield the addresses and names that the text might be the beginning of."""
    tables = search.tables
    tokens = search.query.tokens
    words, number = _without_number(tokens)
    if number:
        for name in _names_with(tables, words):
            for street in tables.streets_among(tables.features_named(name)):
                yield from _addresses_starting(tables, street, number)
    yield from map(tables.name, _names_with(tables, tokens))
    yield from bare_addresses(search)


def alternatives(search: Search) -> Iterator[str]:
    """Yield what might have been meant by a text that was not found."""
    return iter(list(bare_addresses(search)) or _similar(search.query))


def bare_addresses(search: Search) -> Iterator[str]:
    """Yield the houses that the text names, if its other parts are left out."""
    for match in sorted(search.name_matches, key=lambda match: (match.span[0], -match.span[1])):
        for parse in search.query.parses(match.span):
            if parse.number:
                yield from _first_houses(search.tables, match.features, parse.number)


def _first_houses(tables: Tables, features: list[int], number: str) -> list[str]:
    houses = (house for feature in features for house in houses_numbered(tables, feature, number)[:1])
    return [house_label(tables, house) for house in islice(houses, FEW)]


def _similar(query: Query) -> Iterator[str]:
    from rapidfuzz import fuzz, process

    tables = query.tables
    end = next((at for at, t in enumerate(query.tokens) if t.after_comma and at > 1), len(query.tokens))
    words, number = _without_number(query.tokens[:end])
    key = "".join(token.forms[0] for token in words)
    nearby = _spelt_nearly(tables, words) if key else []
    keys = [spelling.key for spelling in nearby]
    similar = process.extract(key, keys, scorer=fuzz.ratio, score_cutoff=LEAST_SIMILARITY, limit=8)
    names = _names_with(tables, words)[:5] + [nearby[row].name for *_, row in similar]
    parts = [span for span in query.names if span not in query.areas and len(query.words(span)) > 3]
    names += [name for span in parts for name in query.names[span]]
    for name in names:
        houses = _first_houses(tables, tables.features_named(name), number) if number else []
        yield houses[0] if houses else tables.name(name)


def _spelt_nearly(tables: Tables, tokens: list[Token]) -> list[Spelling]:
    """Return the spellings that are one slip from the tokens, or have a word that is like one of theirs."""
    from rapidfuzz import fuzz, process

    index = tables.index
    words = [token.forms[0] for token in tokens]
    key = "".join(words)
    runs = []
    for word in dict.fromkeys([key, *words[:MAX_WORDS]]):
        known = sorted(index.words.around(index.words_starting(word).start, NEIGHBOURING_BLOCKS))
        for alike, *_ in process.extract(word, known, scorer=fuzz.ratio, score_cutoff=LEAST_SIMILARITY):
            runs.append(index.words_starting(alike)[:USES_TRIED])
    return index.proposed(one_slip_from(key)) + [index.spelling(row) for row in index.using(runs)]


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
    index = tables.index
    typed = "".join(token.forms[-1] for token in tokens)
    uses = [[index.words_starting(form) for form in token.forms] for token in tokens]
    uses.sort(key=lambda runs: sum(map(len, runs)))
    rows = index.using(run[:MAX_USES] for run in uses[0])
    for runs in uses[1:]:
        if rows and all(len(run) <= MAX_USES for run in runs):
            rows = sorted(set(rows).intersection(index.using(runs)))

    def fits(spelling: Spelling) -> bool:
        if is_unspaced(typed) and typed not in spelling.key:
            return False
        return all(any(word.startswith(token.forms) for word in spelling.words) for token in tokens)

    fitting = filter(fits, map(index.spelling, rows))
    # The name may be one word, and is offered first if it is typed whole.
    joined = map(index.spelling, index.using([index.words_starting(typed)[:MAX_NAMES]]))
    whole = index.look_up(typed)
    found = [*whole, *islice(fitting, MAX_NAMES), *(one for one in joined if one.key.startswith(typed))]

    def weight(spelling: Spelling) -> tuple[int, ...]:
        key = spelling.key
        return (
            key != typed,
            not key.startswith(typed),
            max(tables.first_rank(spelling.name), Rank.STREET),
            len(key),
            spelling.name,
        )

    return list(dict.fromkeys(spelling.name for spelling in sorted(found, key=weight)))


def _addresses_starting(tables: Tables, street: int, digits: str) -> Iterator[str]:
    houses = tables.houses_of(street)
    for house in map(House._make, houses[np.argsort(houses["leading"], kind="stable")].tolist()):
        if house.source != Source.INTERPOLATED and str(house.leading).startswith(digits):
            yield address_label(tables.texts[house.street], tables.texts[house.key])
