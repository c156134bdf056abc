"""Streets by a short form of their name: "Via G. Verdi", "Alder Rd" for East Alder Road, "Via 20 Settembre".

The rarest typed word proposes names. One fits if it has every typed word, and the rest of its words are of
a sort that people leave out.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from router.geocode import words as lists
from router.geocode.naming import Naming
from router.geocode.query import Query, Span
from router.geocode.spelling import Token, is_unspaced

_LIGHT = lists.PARTICLES | lists.TITLES
_UNTELLING = _LIGHT | lists.STREET_TYPES | lists.COMPASS
_KEPT = lists.INSEPARABLE.union(lists.CONTRASTS, lists.SHORT_CONTRASTS)
_ENGLISH_TYPES = lists.TYPES_AFTER_NAME - {"boulevard"}


class _Word(NamedTuple):
    forms: tuple[str, ...]
    beginning: str = ""  # an initial, or what stands before a full stop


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
    for at in range(*span):
        word, _, forms = query.tokens[at]
        is_cut = len(word) == 1 or (at + 1 < span[1] and query.tokens[at + 1].gap.startswith("."))
        if word in lists.INITIALISMS:
            words += [_Word((part,)) for part in lists.INITIALISMS[word]]
        else:
            words.append(_Word(forms, word * (is_cut and word.isalpha())))
    return _with_numbers_joined(words)


def _with_compound_split(words: list[_Word]) -> list[_Word]:
    """Return "Görresstraße" as the two words of "Joseph-von-Görres-Straße", or nothing."""
    whole = words[-1].forms[0]
    ending = next((ending for ending in lists.COMPOUND_TYPES if whole[3:].endswith(ending)), "")
    return [*words[:-1], _Word((whole.removesuffix(ending),)), _Word((ending,))] if ending else []


def _is_telling(word: _Word) -> bool:
    return not word.beginning and _UNTELLING.isdisjoint(word.forms)


def _anchors(words: list[_Word]) -> list[list[str]]:
    """Return, for each word that a fitting name must have, the ways in which the index may spell it."""
    telling = [word.forms for word in words if _is_telling(word)]
    if plain := [forms for forms in telling if forms[-1][0] != "#"]:
        return [
            [*forms, *(elided + forms[0] for elided in lists.ELISIONS if forms[0][0] in "aeiouh")]
            for forms in plain
        ]
    return [
        [
            f"{forms[-1]}th",
            *(word for word, value in lists.NUMBER_WORDS.items() if f"#{value}" == forms[-1]),
            *forms,
        ]
        for forms in telling
    ]


def _left_out(typed: list[_Word], mapped: list[_Word]) -> list[int] | None:
    """Return the positions of the name's words that were not typed, or None if a typed one is not in it."""
    left = []
    at = 0
    # The street's type may stand at either end, but the other words keep their order.
    types = [word for word in typed if word.forms[0] in lists.STREET_TYPES and word in (typed[0], typed[-1])]
    compass = [word for word in typed if word.forms[0] in lists.COMPASS and not _is_initial(word, typed)]
    movable = types + compass
    ordered = [word for word in typed if word not in movable]
    for position, own in enumerate(mapped):
        if same := next((word for word in movable if own.forms[0] in word.forms), None):
            movable.remove(same)
            continue
        ahead = at
        while ahead < len(ordered) and not _is_same(ordered[ahead], own) and _is_light(ordered[ahead]):
            ahead += 1
        if ahead < len(ordered) and _is_same(ordered[ahead], own):
            at = ahead + 1
        else:
            left.append(position)
    is_whole = all(map(_is_light, ordered[at:])) and all(w.forms[0] in lists.UNMAPPED_TYPES for w in movable)
    return left if is_whole else None


def _is_initial(word: _Word, typed: list[_Word]) -> bool:
    """The E of "Via E. Fermi" is no compass word."""
    return bool(word.beginning) and typed[0].forms[0] in lists.STREET_TYPES


def _is_light(word: _Word) -> bool:
    return not _LIGHT.isdisjoint(word.forms)


def _is_same(typed: _Word, own: _Word) -> bool:
    word = own.forms[0]
    if not set(typed.forms).isdisjoint(own.forms):
        return True
    if typed.beginning:
        return word.startswith(typed.beginning) and word not in lists.PARTICLES
    return word.endswith(typed.forms[0]) and word.removesuffix(typed.forms[0]) in lists.ELISIONS


class _Fit(NamedTuple):
    needs_house: bool
    yields: bool  # it does not count where a street has the typed name exactly
    differs_in_particles: bool  # and in nothing else


def _fit(typed: list[_Word], mapped: list[_Word], follows_number: bool) -> _Fit | None:
    """Tell whether the typed words are a short form of the name, and how sure that is."""
    words = [word.forms[0] for word in mapped]
    is_type_first = words[0] in lists.STREET_TYPES
    telling = [at for at, word in enumerate(words) if word not in _UNTELLING and len(word) > 1]
    if len(telling) > 1 and words[telling[-1]][0] in "ivx" and _value(words[telling[-1]]):
        surname = telling[-2]
        regnal = telling[-1]
    else:
        surname = max(telling, default=-1)
        regnal = -1
    if not telling:
        return None
    essential = [surname, *telling[:1] * (words[telling[0]] in lists.KNOWN_BY_FIRST_NAME)]
    if not any(_is_same(word, mapped[at]) for at in essential for word in typed):
        return None
    if (left := _left_out(typed, mapped)) is None or set(left).issuperset(essential):
        return None
    lacks_type = lacks_forename = False
    for at in left:
        word = words[at]
        if word in _LIGHT or word in lists.COMPASS or at == regnal:
            continue
        if word in lists.STREET_TYPES and not lacks_type:
            lacks_type = True
        elif word in _KEPT or (_value(word) and len(word) > 1):
            return None
        elif len(word) > 1:
            lacks_forename = True
    if lacks_forename and not is_type_first and not _ENGLISH_TYPES.isdisjoint(words):
        return None  # Park Road is not Victoria Park Road
    said = {word.forms[0] for word in typed}
    if lacks_type and lacks_forename and not said.isdisjoint(lists.STREET_TYPES):
        return None
    is_doubtful = lacks_forename and not is_type_first and said.isdisjoint(lists.UNMAPPED_TYPES)
    has_more = any(_is_light(word) and set(word.forms).isdisjoint(words) for word in typed)
    # "SE Hawthorne" and "1200 Hawthorne" can only be streets.
    is_street = not said.isdisjoint(lists.COMPASS) or (follows_number and words[-1] in _ENGLISH_TYPES)
    return _Fit(
        is_doubtful or (lacks_type and not is_street),
        yields=is_doubtful or (lacks_forename and has_more),
        differs_in_particles=(has_more or bool(left)) and all(words[at] in _LIGHT for at in left),
    )


def _cuts_name(tokens: Sequence[Token], span: Span) -> bool:
    """Tell whether a compass word stands beside the span: "100 S Mill Rd" is not 100s on North Mill Road."""
    start, end = span
    before = start > 0 and not tokens[start].after_comma and tokens[start - 1].forms[0] in lists.COMPASS
    after = end < len(tokens) and not tokens[end].after_comma and tokens[end].forms[0] in lists.COMPASS
    if after and end + 1 < len(tokens):  # as in "Via Verdi n. 10" and "Via Verdi e Via Dante"
        is_mark = tokens[end].word in lists.NUMBER_MARKS and tokens[end + 1].word.isdigit()
        after = not (is_mark or tokens[end].word in lists.JUNCTION_WORDS)
    return before or after


def shortened_namings(query: Query, spans: Iterable[Span]) -> list[Naming]:
    """Return the streets of which each span may be a short form."""
    tables = query.tables
    found = dict[tuple[Span, bool], set[int]]()
    for span in spans:
        text = query.words(span)
        if is_unspaced(text) or text.isdigit() or _cuts_name(query.tokens, span):
            continue
        words = _typed_words(query, span)
        start = span[0]
        follows_number = (
            start > 0 and query.tokens[start - 1].word.isdigit() and not query.tokens[start].after_comma
        )
        follows_number &= span not in query.areas
        for typed in filter(None, (words, _with_compound_split(words))):
            # Most names that share a surname differ in type, which is quick to see.
            needed = [
                w
                for w in typed
                if not _is_light(w) and w.forms[-1][0] != "#" and w.forms[0] not in lists.UNMAPPED_TYPES
            ]
            for spelling in query.spellings_with(_anchors(typed)):
                line = " ".join(spelling.words)
                if not all(any(form in line for form in word.forms) for word in needed):
                    continue
                fit = _fit(typed, _mapped_words(tuple(spelling.words)), follows_number)
                if not fit or spelling.name in query.names.get(span, ()):
                    continue
                is_alone = span == (0, len(query.tokens))
                yields = fit.yields or (is_alone and fit.differs_in_particles)
                if (yields and span in query.names) or (fit.needs_house and span in query.areas):
                    continue
                if streets := tables.streets_among(tables.bearers_of(spelling.name)):
                    found.setdefault((span, fit.needs_house), set()).update(streets)
    return [
        Naming(span, sorted(streets), needs_house=needs_house, inexact=frozenset(streets))
        for (span, needs_house), streets in found.items()
    ]
