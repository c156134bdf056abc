"""Which streets and places a span of the text may name.

There is one function for each way of matching. Each returns its matches without regard to where they lie.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from router.core import words as lists
from router.geocode.index.names import Spelling, any_order_key
from router.geocode.index.records import Rank
from router.geocode.index.tables import Tables
from router.geocode.match.score import REFUSED, Method, text_penalty
from router.geocode.match.typos import compound_type, corrected_names
from router.geocode.parse import regions
from router.geocode.parse.query import Label, Query, Span
from router.geocode.parse.tokens import Token, is_unspaced, loose_key, words_of

MAX_SPANS = 12  # that are tried as an inexact name
MAX_NAME_TOKENS = 10
SPELLINGS_TRIED = 4
LETTERS_FOR_A_STEM = 6  # a word this long also matches with another ending: "Heidelberger"
MAX_BRANCHES = 50  # a name with more places is a chain's, and is not found by a part of it

_BESIDE_NAMES = lists.FLAT_WORDS | lists.NUMBER_MARKS | {"sn", "snc"}
_OPTIONAL = lists.PARTICLES | lists.TITLES  # the text or the map may have these without the other
_UNTELLING = _OPTIONAL.union(lists.STREET_TYPES, lists.COMPASS)
_INSEPARABLE = lists.INSEPARABLE.union(lists.CONTRASTS, lists.SHORT_CONTRASTS)
_KIND_ENDINGS = tuple(lists.ANY_KIND_WORD)
_ENGLISH_TYPES = lists.TYPES_AFTER_NAME - {"boulevard"}


class NameMatch(NamedTuple):
    span: Span
    method: Method
    features: list[int]
    omitted_words: int = 0  # of a place's name


def exact_matches(query: Query, spans: Iterable[Span]) -> list[NameMatch]:
    named = [(span, query.names_in(span)) for span in spans]
    return [NameMatch(span, Method.EXACT, _features(query.tables, names)) for span, names in named if names]


def open_spans(query: Query) -> list[Span]:
    """Return the spans that could be a whole name, with the one that explains most of the text first."""
    tokens = query.tokens
    edges = {at for span in (*query.areas, *query.joints) for at in span}
    for at in range(len(tokens) + 1):
        beside = [token.word for token in tokens[max(at - 1, 0) : at + 1]]
        if query.is_break(at) or any(
            word[0].isdigit() or len(word) == 1 or word in _BESIDE_NAMES for word in beside
        ):
            edges.add(at)
    joined = {at for joint in query.joints for at in joint}
    penalties = {}
    for span in query.spans():
        start, end = span
        has_comma = any(token.after_comma for token in tokens[start + 1 : end])
        if has_comma or not edges.issuperset(span) or end - start > MAX_NAME_TOKENS:
            continue
        if any(
            len(token.word) > 1 and not token.word.isdigit() for token in tokens[start:end]
        ) or is_unspaced(tokens[start].word):
            penalty = min(map(text_penalty, query.parses(span)))
            if penalty < REFUSED or not joined.isdisjoint(span):
                penalties[span] = penalty
    return sorted(penalties, key=penalties.__getitem__)[:MAX_SPANS]


def reordered_matches(query: Query, span: Span) -> Iterator[NameMatch]:
    """Match the same words in another order, perhaps with other particles."""
    for spelling in query.spellings(span)[:SPELLINGS_TRIED]:
        for name in _names_in_any_order(query.tables, spelling):
            if name not in query.names.get(span, ()):
                yield NameMatch(span, Method.REORDERED, query.tables.features_named(name))


def mistyped_matches(query: Query, span: Span) -> Iterator[NameMatch]:
    """Match the names that the fewest slips turn the span into."""
    if span in query.names or span in query.areas:
        return
    slips = corrected_names(query.tables, query.spellings(span))
    if names := [name for name in slips if slips[name] == min(slips.values())]:
        yield NameMatch(span, Method.MISTYPED, _features(query.tables, names))


def other_type_matches(query: Query, span: Span) -> Iterator[NameMatch]:
    """Match the streets that differ in their type alone, unless a street has the name as it is typed."""
    tables = query.tables
    spellings = query.spellings(span)[:SPELLINGS_TRIED]
    if any(_streets_spelt(tables, spelling) for spelling in spellings):
        return
    others = (other for spelling in spellings for other in _with_other_types(spelling))
    if streets := {street for other in others for street in _streets_spelt(tables, other)}:
        yield NameMatch(span, Method.OTHER_TYPE, sorted(streets))


def _with_other_types(spelling: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Yield a name with each type that people confuse with its own, be that a word or the end of one."""
    if lists.STREET_TYPES.issuperset(spelling):
        return
    for at in {0, len(spelling) - 1}:
        word = spelling[at]
        own_type = compound_type(word) or word
        for other in lists.CONFUSED_TYPES.get(own_type, ()):
            yield *spelling[:at], word.removesuffix(own_type) + other, *spelling[at + 1 :]


def _streets_spelt(tables: Tables, spelling: tuple[str, ...]) -> list[int]:
    return tables.streets_among(_features(tables, _names_in_any_order(tables, spelling)))


def _names_in_any_order(tables: Tables, spelling: tuple[str, ...]) -> list[int]:
    """Return the names that have these words and no others, apart from particles."""
    words = set(spelling) - lists.PARTICLES
    found = tables.index.look_up(any_order_key(spelling), any_order_key)
    return [known.name for known in found if set(known.words) - lists.PARTICLES == words]


def _features(tables: Tables, names: list[int]) -> list[int]:
    if len(names) == 1:
        return tables.features_named(names[0])
    return sorted(set().union(*map(tables.features_named, names)))


def _spellings_having(query: Query, words: Iterable[Iterable[str]]) -> list[Spelling]:
    """Return at least those spellings of the map that have each word, in any of its forms."""
    index = query.tables.index
    return index.having([[index.word_uses(form) for form in forms] for forms in words])


def _with_synonyms(forms: tuple[str, ...]) -> tuple[str, ...]:
    """Add a word's synonyms to its forms, of which the first and the last stay in their places."""
    synonyms = [other for form in forms for other in lists.SYNONYMS.get(form, ())]
    return (*forms, *synonyms, forms[-1]) if synonyms else forms


# Streets by a short form of their name: "Via G. Verdi", "Alder Rd" for East Alder Road, "Via 20 Settembre".
# The typed words are aligned with the name's, and the words left over on either side decide the Method.


class _Word(NamedTuple):
    forms: tuple[str, ...]  # the likeliest first, and as it was written last
    beginning: str = ""  # an initial, or what stands before a full stop


def shortened_matches(query: Query, span: Span) -> Iterator[NameMatch]:
    """Match the streets of which the span may be a short form, or a longer one."""
    tables = query.tables
    if is_unspaced(query.words(span)) or span in query.areas:
        return
    words = _typed_words(query, span)
    before = query.tokens[span[0] - 1].word if not query.is_break(span[0]) else ""
    names: dict[Method, list[int]] = {}
    for typed in filter(None, (words, _with_compound_split(words))):
        anchors = _anchors(typed)
        # If no name has all of the words, one may lack a forename that was typed.
        for spelling in _spellings_having(query, anchors) or _spellings_having(query, anchors[1:][-1:]):
            if spelling.name not in query.names.get(span, ()):
                mapped = _mapped_words(tuple(spelling.words))
                if method := _short_form(typed, mapped, follows_number=before.isdigit()):
                    names.setdefault(method, []).append(spelling.name)
    for method, some in names.items():
        yield NameMatch(span, method, tables.streets_among(_features(tables, some)))


def _value(word: str) -> int:
    """Return the number that a word stands for, or 0."""
    if word[0] == "#":
        return int(word[1:].removesuffix("th")[:6])
    return 0 if word in lists.PARTICLES and word != "ix" else lists.NUMBER_WORDS.get(word, 0)


def _with_numbers_joined(words: Iterable[_Word]) -> list[_Word]:
    """Give each number the form "#25", be it "XXV", "25º", "twenty-fifth" or "vinte e cinco"."""
    joined: list[_Word] = []
    tens_at = -1
    for word in words:
        value = max(map(_value, word.forms))
        between = [one.forms[-1] for one in joined[tens_at + 1 :]]
        if tens_at >= 0 and 0 < value < 10 and lists.NUMBER_JOINERS.issuperset(between):
            joined[tens_at:] = [_Word((f"#{_value(joined[tens_at].forms[-1]) + value}",))]
            tens_at = -1
        elif value:
            tens_at = len(joined) if value % 10 == 0 and word.forms[-1][0] != "#" else -1
            joined.append(word._replace(forms=(*word.forms, f"#{value}")))
        elif not (joined and joined[-1].forms[0][0] == "#" and word.forms[-1] in ("o", "a")):
            joined.append(word)
    return joined


@lru_cache(maxsize=1 << 12)
def _mapped_words(spelling: tuple[str, ...]) -> list[_Word]:
    return _with_numbers_joined(_Word((word,)) for word in spelling)


def _typed_words(query: Query, span: Span) -> list[_Word]:
    words: list[_Word] = []
    is_english = query.tokens[span[1] - 1].forms[0] in _ENGLISH_TYPES or query.tokens[span[0]].word == "st"
    for at in range(*span):
        token = query.tokens[at]
        has_stop = at + 1 < span[1] and query.tokens[at + 1].gap.startswith(".")
        is_cut = token.word.isalpha() and (len(token.word) == 1 or has_stop)
        if token.word in lists.INITIALISMS:
            words += [_Word((part,)) for part in lists.INITIALISMS[token.word]]
        elif is_english and _is_telling(token.forms[0]) and len(token.word) > 3 and token.word.isalpha():
            bare = token.word.removesuffix("s")  # St Paul Street is St Paul's Street
            words.append(_Word((token.forms[0], bare, f"{bare}s", *_with_synonyms(token.forms))))
        else:
            words.append(_Word(_with_synonyms(token.forms), token.word if is_cut else ""))
    return _with_numbers_joined(words)


def _with_compound_split(words: list[_Word]) -> list[_Word]:
    """Return "Görresstraße" as the two words of "Joseph-von-Görres-Straße", or nothing."""
    whole = words[-1].forms[0]
    ending = next((ending for ending in lists.COMPOUND_TYPES if whole[3:].endswith(ending)), "")
    return [*words[:-1], _Word((whole.removesuffix(ending),)), _Word((ending,))] if ending else []


def _is_telling(word: str) -> bool:
    """Tell whether a word helps to tell one street from another."""
    return len(word) > 1 and word not in _UNTELLING


def _anchors(words: list[_Word]) -> list[set[str]]:
    """Return, for each word that a fitting name must have, the ways in which the index may spell it."""
    telling = [word.forms for word in words if not word.beginning and all(map(_is_telling, word.forms))]
    anchors = []
    for forms in telling:
        if forms[-1][0] != "#":
            elided = [start + forms[0] for start in lists.ELISIONS if forms[0][0] in "aeiouh"]
            anchors.append({*forms, *elided})
    for forms in () if anchors else telling:
        spelt_out = [word for word, value in lists.NUMBER_WORDS.items() if f"#{value}" == forms[-1]]
        anchors.append({*forms, f"{forms[-1]}th", *spelt_out})
    return anchors


def _is_same(typed: _Word, mapped: _Word) -> bool:
    word = mapped.forms[0]
    if not set(typed.forms).isdisjoint(mapped.forms):
        return True
    if typed.beginning:
        return word.startswith(typed.beginning) and word not in lists.PARTICLES
    return word.endswith(typed.forms[0]) and word.removesuffix(typed.forms[0]) in lists.ELISIONS


def _align(typed: list[_Word], mapped: list[_Word]) -> tuple[list[_Word], list[int]]:
    """Return the typed words that the name lacks, and the positions of the name's that were not typed.

    The street's type and a compass word may stand at either end, but the other words keep their order.
    """
    has_initials = typed[0].forms[0] in lists.STREET_TYPES  # the E of "Via E. Fermi" is no compass word
    movable = [word for word in dict.fromkeys((typed[0], typed[-1])) if word.forms[0] in lists.STREET_TYPES]
    movable += [
        word for word in typed if word.forms[0] in lists.COMPASS and not (word.beginning and has_initials)
    ]
    if len(typed) > 2 and typed[0] in movable and typed[-1] in movable and "saint" in typed[0].forms:
        movable.remove(typed[0])
    ordered = [word for word in typed if word not in movable]
    extra: list[_Word] = []
    omitted = []
    for position, own in enumerate(mapped):
        if same := next((word for word in movable if own.forms[0] in word.forms), None):
            movable.remove(same)
        elif (at := next((at for at, word in enumerate(ordered) if _is_same(word, own)), -1)) >= 0:
            extra += ordered[:at]
            del ordered[: at + 1]
        else:
            omitted.append(position)
    return extra + ordered + movable, omitted


def _short_form(typed: list[_Word], mapped: list[_Word], follows_number: bool) -> Method | None:
    """Return how surely the typed words mean this street, or None if they mean another.

    The name's last telling word, its *surname*, must be typed: the Verdi of Via Giuseppe Verdi, or the
    Emanuele before the *regnal* number of Corso Vittorio Emanuele II. The rest depends on the words that only
    the text has (`added`), and on the telling words (`lacking`) and street types (`types`) that only the
    name has.
    """
    words = [word.forms[0] for word in mapped]
    telling = [at for at, word in enumerate(words) if _is_telling(word)]
    if not telling:
        return None
    has_regnal_number = len(telling) > 1 and words[telling[-1]][0] in "ivx" and _value(words[telling[-1]])
    regnal = telling.pop() if has_regnal_number else -1
    surnames = {telling[-1], telling[0]} if words[telling[0]] in lists.KNOWN_BY_FIRST_NAME else {telling[-1]}
    extra, omitted = _align(typed, mapped)
    if surnames.issubset(omitted):
        return None

    added = [word.forms[0] for word in extra if _OPTIONAL.isdisjoint(word.forms)]
    added = [word for word in added if word not in lists.UNMAPPED_TYPES]
    lacking = [words[at] for at in omitted if at != regnal and _is_telling(words[at])]
    types = [words[at] for at in omitted if words[at] in lists.STREET_TYPES]
    if any(word in _INSEPARABLE or _value(word) for word in added + lacking) or len(types) > 1:
        return None
    said = {word.forms[0] for word in typed}
    is_type_first = words[0] in lists.STREET_TYPES or not said.isdisjoint(lists.UNMAPPED_TYPES)
    if added == [typed[0].forms[0]] and added[0] in lists.STREET_TYPES:  # "Calle Gran Vía" for Gran Vía
        return Method.GUESSED if not (is_type_first or omitted) else None
    if added == [typed[-1].forms[0]] and added[0] in _ENGLISH_TYPES:  # "Broadway St" for Broadway
        return None if omitted or not lists.STREET_TYPES.isdisjoint(words) else Method.OTHER_TYPE
    if added:  # only a forename, as in "Via Giuseppe Verdi" for Via Verdi
        are_forenames = all(map(_is_telling, added)) and typed[-1] not in extra
        return Method.GUESSED if is_type_first and are_forenames and not (lacking or types) else None
    if lacking and lists.PREPOSITIONS.issuperset(lacking):  # "Neuenheimer Feld" for Im Neuenheimer Feld
        return Method.SHORTENED if len(typed) > 1 else Method.GUESSED
    if lacking and not is_type_first:
        # Park Road is not Victoria Park Road, but Ebertallee may be Friedrich-Ebert-Allee.
        return Method.GUESSED if _ENGLISH_TYPES.isdisjoint(words) and not types else None
    if types:
        if lacking and not said.isdisjoint(lists.STREET_TYPES):
            return None
        # "SE Hawthorne" and "1200 Hawthorne" can only be streets.
        is_street = not said.isdisjoint(lists.COMPASS) or (follows_number and words[-1] in _ENGLISH_TYPES)
        return Method.SHORTENED if is_street else Method.GUESSED
    return Method.SHORTENED


# Places by a part of their name, or with a word for their kind: "National Theatre", "Linate airport".


def partial_matches(query: Query, span: Span) -> Iterator[NameMatch]:
    """Match the places that account for each typed word, by their name or by their kind."""
    tables = query.tables
    tokens = [token for token in query.tokens[span[0] : span[1]] if token.word not in lists.PARTICLES]
    if not tokens or not _may_name_place(query, span, tokens):
        return
    typed = [_place_forms(token) for token in tokens]
    for spelling in _proposed_places(query, span, tokens, typed):
        if spelling.name in query.names.get(span, ()):
            continue
        unmatched = [forms for forms in typed if not any(_has_form(word, forms) for word in spelling.words)]
        if any(lists.ANY_KIND_WORD.isdisjoint(forms) for forms in unmatched):
            continue
        rest = [word for word in spelling.words if not any(_has_form(word, forms) for forms in typed)]
        features = tables.features_named(spelling.name)
        for feature in features if len(features) <= MAX_BRANCHES else ():
            facts = tables.feature(feature)
            kind_words = lists.KIND_WORDS.get(tables.texts[facts.kind], frozenset())
            if facts.rank == Rank.STREET or any(kind_words.isdisjoint(forms) for forms in unmatched):
                continue
            town = words_of(tables.texts[tables.town(tables.spots_of(feature)[0].locality)])
            optional = kind_words.union(lists.PARTICLES, town)
            omitted = [word for word in rest if not _has_form(word, optional)]
            has_kind = any(not kind_words.isdisjoint(forms) for forms in typed)
            # A shop or a stop shares words with too many others to be known by one of them.
            is_sight = facts.rank in (Rank.STATION, Rank.SIGHT)
            is_telling = has_kind or (is_sight and (len(typed) > 1 or lists.STREET_TYPES.isdisjoint(rest)))
            is_nearly_whole = len(typed) > len(omitted) and facts.rank == Rank.VENUE
            if is_nearly_whole or (is_telling and (is_sight or facts.rank == Rank.VENUE or not omitted)):
                yield NameMatch(span, Method.PARTIAL, [feature], len(omitted))


def _may_name_place(query: Query, span: Span, tokens: list[Token]) -> bool:
    """Victoria Road is not Victoria Road Church, and neither Cardiff nor Wales is a castle or a museum."""
    if any(not lists.ANY_KIND_WORD.isdisjoint(token.forms) for token in tokens):
        return True
    ends = [token.forms[0] for token in (tokens[0], tokens[-1]) if token.word != "st" or token is tokens[-1]]
    if not lists.STREET_TYPES.isdisjoint(ends) or span in query.areas or is_unspaced(tokens[0].word):
        return False
    if len(tokens) == 1 and any(part.label is Label.STREET for part in query.plain_parse(span).parts):
        return False
    text = query.words(span)
    return len(text) <= 3 or not regions.codes_of(text, query.countries)


def _place_forms(token: Token) -> set[str]:
    """Return the words that a typed one may stand for: "castle" for Schloss, but "station" not for bus."""
    forms = {*_with_synonyms(token.forms), *lists.PLACE_SYNONYMS.get(token.forms[0], ())}
    for kind, words in lists.KIND_WORDS.items():
        if not words.isdisjoint(token.forms) and kind in lists.TRANSLATED_KINDS:
            forms |= words
    return forms


def _has_form(word: str, forms: Iterable[str]) -> bool:
    """Tell whether a word of the map is one of these, perhaps inflected or joined to a word for a kind."""
    for form in forms:
        if word == form:
            return True
        is_stem = len(form) >= LETTERS_FOR_A_STEM and word.startswith(form[:-1])
        if is_stem and (len(word) <= len(form) + 3 or word.endswith(_KIND_ENDINGS)):
            return True
    return False


def _proposed_places(
    query: Query, span: Span, tokens: list[Token], typed: list[set[str]]
) -> Iterable[Spelling]:
    """Return the spellings that have all typed words but those for a kind, which a name need not have."""
    index = query.tables.index
    telling = [
        forms
        for token, forms in zip(tokens, typed, strict=True)
        if lists.GENERIC_WORDS.isdisjoint(token.forms)
    ]
    if not telling and len(typed) == 1 and typed[0].isdisjoint(lists.RARE_KIND_WORDS):
        return []

    def uses(forms: set[str]) -> list[range]:
        return [
            index.words_starting(f[:-1]) if len(f) >= LETTERS_FOR_A_STEM else index.word_uses(f)
            for f in forms
        ]

    # A town's name is in too many others to propose them all, so the two narrower searches come first.
    key = loose_key(query.spellings(span)[0])
    found = index.look_up(key, any_order_key)
    found += index.having([uses(forms) for forms in typed])
    if 0 < len(telling) < len(typed):
        found += index.having([uses(forms) for forms in telling])
    return {(spelling.name, spelling.key): spelling for spelling in found}.values()
