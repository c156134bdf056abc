"""The features that a run of typed words may name: exactly, loosely, or with a typo."""

from typing import NamedTuple

from router.core.text import name_key
from router.geocode import words as lists
from router.geocode.names import any_order_key, ending_key
from router.geocode.query import Query, Span
from router.geocode.records import Rank
from router.geocode.spelling import loose_key, name_spellings, words_of
from router.geocode.tables import Tables
from router.geocode.typos import corrected_names

MAX_LOOSE_TOKENS = 10
LOOSE_SPELLINGS = 4


class Naming(NamedTuple):
    span: Span
    features: list[int]
    is_guess: bool = False  # the answer should say how the text was read
    needs_house: bool = False  # the street type was left out, so only a mapped house confirms it
    is_typo: bool = False  # it may be the right name of a street that the map lacks
    inexact: frozenset[int] = frozenset()  # the features of whose names only a part was typed


def _bearers(tables: Tables, names: list[int]) -> list[int]:
    if len(names) == 1:
        return sorted(tables.bearers_of(names[0]))
    return sorted(set().union(*map(tables.bearers_of, names)))


def exact_namings(query: Query) -> list[Naming]:
    spans = [span for span in query.names if not _is_house_number(query, span)]
    return [Naming(span, _bearers(query.tables, query.names[span])) for span in spans]


def merged(namings: list[Naming], inexact: list[Naming]) -> list[Naming]:
    """Return both lists, with one naming for all that a span may name as surely."""
    by_span = {(naming.span, naming.needs_house): naming for naming in inexact}
    kept = []
    for naming in namings:
        if more := by_span.pop((naming.span, naming.needs_house), None):
            features = sorted({*naming.features, *more.features})
            added = more.inexact.difference(naming.features)
            naming = naming._replace(features=features, inexact=naming.inexact | added)
        kept.append(naming)
    return [*kept, *by_span.values()]


def _is_house_number(query: Query, span: Span) -> bool:
    """Tell whether a name such as a gate's "13" is more likely the number of a house."""
    start, end = span
    opens_text = start == 0 and (end == len(query.tokens) or query.tokens[end].after_comma)
    return query.words(span).isdigit() and not opens_text


def loose_namings(query: Query) -> list[Naming]:
    """Return names with their words in another order, or with a word for their kind added or left out."""
    tables = query.tables
    typed = [
        (span, spelling, loose_key(spelling))
        for span in query.spans()
        if span not in query.names and span[1] - span[0] <= MAX_LOOSE_TOKENS
        if not any(token.after_comma for token in query.tokens[span[0] + 1 : span[1]])
        for spelling in query.spellings(span)[:LOOSE_SPELLINGS]
    ]
    found = tables.index.look_up([key for *_, key in typed if key], any_order_key)
    features: dict[tuple[Span, bool], set[int]] = {}
    for span, spelling, key in typed:
        words = set(spelling) & lists.GENERIC_WORDS - lists.PARTICLES
        for name in {known.name for known in found.get(key, ())}:
            own = {word for form in name_spellings(tables.name(name)) for word in form}
            own &= lists.GENERIC_WORDS - lists.PARTICLES
            bearers = tables.bearers_of(name)
            if words == own:
                features.setdefault((span, False), set()).update(bearers)
                continue
            streets = tables.streets_among(bearers)
            if streets and not words and own <= lists.STREET_TYPES:
                features.setdefault((span, True), set()).update(streets)
            for feature in set(bearers).difference(streets) if words else ():
                kind_words = lists.KIND_WORDS.get(tables.texts[tables.feature(feature).kind], frozenset())
                if words & kind_words and words ^ own <= kind_words:
                    features.setdefault((span, False), set()).add(feature)
    return [Naming(span, sorted(some), untyped, untyped) for (span, untyped), some in features.items()]


def mistyped_namings(query: Query, spans: list[Span]) -> list[Naming]:
    """Return each name that the fewest slips turn one of these spans into."""
    found = {span: corrected_names(query.tables, query.spellings(span)) for span in spans}
    fewest = min((slips for names in found.values() for slips in names.values()), default=0)
    return [
        Naming(span, features, is_guess=True, is_typo=True)
        for span, names in found.items()
        for features in _by_spelling(query.tables, [name for name, slips in names.items() if slips == fewest])
    ]


def _by_spelling(tables: Tables, names: list[int]) -> list[list[int]]:
    """Return the bearers of each name, counting as one those that differ in accents or spaces."""
    alike: dict[int, list[int]] = {}
    for name in names:
        alike.setdefault(name_key(tables.name(name)), []).append(name)
    return [_bearers(tables, some) for some in alike.values()]


def townless_namings(query: Query, spans: list[Span]) -> list[Naming]:
    """Return the places whose name is their town's and then these words, as in "Aachener Dom"."""
    tables = query.tables
    namings = []
    for span in spans:
        features = set()
        for spelling in query.spellings(span)[:LOOSE_SPELLINGS]:
            if lists.STREET_TYPES.issuperset(spelling):
                continue
            ending = " ".join(spelling)
            for known in tables.index.look_up([ending], ending_key).get(ending, ()):
                bearers = tables.of_rank(tables.bearers_of(known.name), Rank.STATION, Rank.SIGHT)
                features |= {f for f in bearers if _is_named_after_town(tables, f, known.words[0])}
        if features:
            namings.append(Naming(span, sorted(features), is_guess=True))
    return namings


def _is_named_after_town(tables: Tables, feature: int, word: str) -> bool:
    town = "".join(words_of(tables.texts[tables.settings[tables.spots_of(feature)[0].setting]["town"]]))
    # The ending may be inflected: Helsinki, Helsingin.
    return bool(town) and word.startswith(town[: max(len(town) - 2, 5)]) and len(word) <= len(town) + 2
