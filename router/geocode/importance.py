"""How much a place matters, and places by a part of their name: "National Theatre", "Linate airport"."""

from collections.abc import Iterable

from router.geocode import words as lists
from router.geocode.matches import Match
from router.geocode.naming import Naming
from router.geocode.query import Query, Span
from router.geocode.records import Rank
from router.geocode.regions import is_region
from router.geocode.spelling import Token, is_unspaced
from router.geocode.tables import Tables

RANK_WEIGHTS = {
    Rank.SETTLEMENT: 3,
    Rank.STATION: 3,
    Rank.STREET: 2,
    Rank.SIGHT: 2,
    Rank.VENUE: 1,
    Rank.MINOR: 0,
}
LARGE_M = 150  # in radius
CLEAR_LEAD = 2  # a place that weighs so much less than a namesake is not what people mean
SIGHT, LANDMARK = 2, 3  # the least weights for being found by a part of a name, and where that is in doubt
LETTERS_FOR_A_STEM = 7  # beside a word for its kind, "Esplanade" finds "Esplanadinpuisto"
MAX_BEARERS = 50  # a name with more is a chain's


def weight(tables: Tables, feature: int) -> int:
    """Return a feature's importance, from its kind, its size, and whether Wikidata knows it."""
    facts = tables.feature(feature)
    if facts.rank in (Rank.STREET, Rank.MINOR):
        return RANK_WEIGHTS[facts.rank]
    by_kind = RANK_WEIGHTS[facts.rank] + lists.KIND_WEIGHTS.get(tables.texts[facts.kind], 0)
    return by_kind + (facts.radius_m >= LARGE_M) + tables.hints.is_notable(feature)


def weightiest(tables: Tables, matches: list[Match]) -> list[Match]:
    """Return the matches that no other clearly outweighs, the weightiest first.

    Streets and settlements are never outweighed, and neither is one branch of a chain by another.
    """
    if len(matches) < 2:
        return matches
    weights = {match.feature: weight(tables, match.feature) for match in matches}
    ranked = sorted(matches, key=lambda match: -weights[match.feature])
    leader = tables.feature(ranked[0].feature)
    least = weights[ranked[0].feature] - CLEAR_LEAD

    def stands(feature: int) -> bool:
        facts = tables.feature(feature)
        is_branch = facts.rank == leader.rank == Rank.VENUE and facts.kind == leader.kind
        return weights[feature] > least or is_branch or facts.rank in (Rank.STREET, Rank.SETTLEMENT)

    return [match for match in ranked if stands(match.feature)]


def partial_namings(query: Query, spans: Iterable[Span]) -> list[Naming]:
    """Return the places whose name, with the words for their kind, has all the words of the longest span."""
    for span in sorted(spans, key=lambda span: span[0] - span[1]):
        if not is_unspaced(query.words(span)) and (places := _partly_named(query, span)):
            return [Naming(span, sorted(places), inexact=frozenset(places))]
    return []


def _partly_named(query: Query, span: Span) -> set[int]:
    tables = query.tables
    tokens = [token for token in query.tokens[span[0] : span[1]] if token.word not in lists.PARTICLES]
    kinds = [token for token in tokens if not lists.ANY_KIND_WORD.isdisjoint(token.forms)]
    telling = [token for token in tokens if lists.GENERIC_WORDS.isdisjoint(token.forms)]
    if not telling and len(tokens) == 1 and tokens[0].word in lists.KIND_WORDS["aerodrome"]:
        # A map has so few airports that the word alone will do, in any language.
        tokens = kinds = telling = [tokens[0]._replace(forms=tuple(lists.KIND_WORDS["aerodrome"]))]
    # "Victoria Road" is not Victoria Road Church, and "Cardiff" is not Cardiff Castle.
    ends = [token.forms[0] for token in tokens[:1] + tokens[-1:] if token.word != "st" or token is tokens[-1]]
    if not kinds and (not lists.STREET_TYPES.isdisjoint(ends) or span in query.areas):
        return set()
    if all(token.word.isdigit() or len(token.word) < 3 for token in telling):
        return set()

    def stem(token: Token) -> str:
        return token.word[:-1] if kinds and len(token.word) >= LETTERS_FOR_A_STEM else ""

    def has(words: list[str], token: Token) -> bool:
        return any(word in token.forms for word in words)

    def stands_out(feature: int, words: list[str]) -> bool:
        """One word may as well mean a street or a town: Thames Street Park, the Bristol Channel."""
        if len(tokens) == 1 and tables.feature(feature).rank == Rank.VENUE:
            return False
        is_doubtful = len(tokens) == 1 and not lists.STREET_TYPES.isdisjoint(words)
        return weight(tables, feature) >= (LANDMARK if is_doubtful or span in query.names else SIGHT)

    whole = query.spellings_with([token.forms for token in telling])
    stemmed = query.spellings_starting(stem(telling[0])) if len(telling) == 1 and stem(telling[0]) else []
    for spellings in (whole, stemmed):
        places = set()
        for words, name in spellings:
            lacking = [token for token in tokens if not has(words, token)]
            lacking = [token for token in lacking if spellings is whole or token is not telling[0]]
            if any(token not in kinds for token in lacking):
                continue
            bearers = tables.of_rank(tables.bearers_of(name), Rank.STATION, Rank.SIGHT, Rank.VENUE)
            for feature in bearers if len(bearers) <= MAX_BEARERS else ():
                own = lists.KIND_WORDS.get(tables.texts[tables.feature(feature).kind], frozenset())
                of_kind = [token for token in kinds if not own.isdisjoint(token.forms)]
                is_named = all(token in of_kind for token in lacking)
                if is_named and (of_kind or (spellings is whole and stands_out(feature, words))):
                    places.add(((bool(of_kind), not lacking), feature))
        if places and (kinds or not is_region(query.words(span))):
            # "Airport Hotel" has the word but is no airport, so the kind counts first.
            best = max(places)[0]
            return {feature for fit, feature in places if fit == best}
    return set()
