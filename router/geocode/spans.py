"""Which runs of typed words are worth trying as a short form, a part of a name, or a typo."""

from collections.abc import Iterator
from itertools import islice

from router.geocode import words as lists
from router.geocode.query import Query, Span

MAX_SPANS = 12
_BESIDE_NAMES = lists.FLAT_WORDS | lists.NUMBER_MARKS


def joints(query: Query) -> list[Span]:
    """Return the places at which "&" or a word like it stands."""
    tokens = query.tokens
    marks = [(at, at) for at in range(1, len(tokens)) if set(tokens[at].gap) & set("&/@+×")]
    return marks + [
        (at, at + 1) for at in range(1, len(tokens) - 1) if tokens[at].word in lists.JUNCTION_WORDS
    ]


def _touches_joint(query: Query, span: Span) -> bool:
    return any(span[1] == start or span[0] == end for start, end in joints(query))


def _whole_spans(query: Query) -> Iterator[Span]:
    """Yield the spans that begin and end where a name may: at a comma, a number, an area or the like."""
    tokens = query.tokens

    def is_break(at: int) -> bool:
        if at in (0, len(tokens)) or tokens[at].after_comma or any(at in span for span in query.areas):
            return True
        beside = tokens[at - 1].word, tokens[at].word
        return any(w[0].isdigit() or len(w) == 1 or w in _BESIDE_NAMES for w in beside)

    breaks = {at for at in range(len(tokens) + 1) if is_break(at)}.union(*joints(query))
    for span in query.spans():
        if breaks.issuperset(span) and not any(t.after_comma for t in tokens[span[0] + 1 : span[1]]):
            yield span


def name_spans(query: Query) -> list[Span]:
    """Return the spans that may be a street's name, with nothing unexplained running on into it."""
    tokens = query.tokens

    def may_be_name(span: Span) -> bool:
        if _touches_joint(query, span):
            return True
        if span in query.areas and span not in query.names:
            return False
        first = tokens[span[0]]
        last = tokens[span[1] - 1]
        if first.word.isdigit() and span[1] - span[0] > 1 and len(first.word) > 3:
            return False
        for start, end in query.readings(span)[0].strangers:
            runs_out = start == span[1] and last.forms[0] not in lists.STREET_TYPES
            if (end == span[0] and not first.after_comma) or (runs_out and not tokens[start].after_comma):
                return False
        return True

    spans = (span for span in _whole_spans(query) if not query.words(span).isdigit())
    return list(islice(filter(may_be_name, spans), MAX_SPANS))


def place_spans(query: Query) -> list[Span]:
    """Return the spans that may be a place's name: no number is beside them, and at most an ending."""
    spans = []
    for span in islice(_whole_spans(query), 2 * MAX_SPANS):
        reading = query.readings(span)[0]
        is_open = all(start >= span[1] and query.tokens[start].after_comma for start, _ in reading.strangers)
        if is_open and not reading.number:
            spans.append(span)
    return spans


def typo_spans(query: Query, thorough: bool) -> list[Span]:
    """Return the spans that, were they a name, would leave nothing unexplained, or only other parts."""

    def may_be_name(span: Span) -> bool:
        reading = query.readings(span)[0]
        if not (thorough and reading.strangers):
            return not thorough and not reading.strangers
        start, end = reading.strangers[0]
        return start >= span[1] or (bool(reading.number) and query.tokens[end].after_comma)

    spans = (span for span in _whole_spans(query) if span not in query.names)
    return list(islice(filter(may_be_name, spans), MAX_SPANS))


def joint_spans(query: Query) -> list[Span]:
    """Return the spans beside a joint that are no name as they stand."""
    return [span for span in query.spans() if _touches_joint(query, span) and span not in query.names][
        :MAX_SPANS
    ]
