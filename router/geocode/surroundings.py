"""What stands around an address and says nothing of where it is: a recipient, a remark, a county.

An unknown word may also be a town that the map lacks. So it is passed over only if it is plainly none, or
if a town or postcode beside it settles the place; and never if it is a country, a state, or a county that
the map rules out.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile

from router.geocode import words as lists
from router.geocode.query import Query, Reading, Span
from router.geocode.records import Role
from router.geocode.regions import county_states, is_region

WORDS_OF_A_REMARK = 4  # in brackets; a town's name has fewer
_JOINED_TITLE = "kreis"  # "Ortenaukreis" is also written "Kreis Ortenau"


def excused(query: Query, name: Span, reading: Reading) -> Reading:
    """Return the reading of a street with its strangers explained, as far as they can be."""
    # In "Lipva, 4, Dubice" the first word is a mistyped street, though Dubice has a number 4 of its own.
    is_bare_town = name in query.areas and not any(
        t.word.isdigit() for t in query.tokens[name[1] :][:2] if not t.after_comma
    )
    if not reading.strangers or is_bare_town:
        return query.explained(reading)
    plain = [span for span in reading.strangers if _is_plainly_no_place(query, span, name, reading)]
    reading = query.explained(_without(query, reading, plain))
    roles = {role for area in reading.areas for role in area.roles}
    if roles.isdisjoint((Role.TOWN, Role.POSTCODE)):
        return reading
    for span in reading.strangers:
        words = query.words(span)
        is_bracketed = query.is_bracketed(span[0])
        is_first = all(start >= span[0] for start, _ in query.areas)
        is_recipient = is_first and _is_recipient_slot(query, span, name, reading)
        is_county = _is_county_slot(query, span, name) and _may_be_county(query, span)
        if not (is_county or is_bracketed or (is_recipient and not _has_street_type(query, span))):
            break
        states = _states_of(query, span) if is_county else ()
        if not states and (is_region(words) or is_another_county(query, span)):
            break
        if is_county and not is_bracketed:
            others = tuple(other for other in reading.strangers if other != span)
            # In "Kreis Aachen" the name is one of the map's, and is judged as such.
            is_title = words in lists.COUNTY_TITLES and any(start == span[1] for start, _ in query.areas)
            reading = replace(
                reading, strangers=others, unjudged=reading.unjudged + (words,) * (not is_title)
            )
        else:
            reading = _without(query, reading, [span])
        reading = replace(reading, regions=reading.regions + states * (len(states) == 1))
    return reading


def is_another_county(query: Query, span: Span) -> bool:
    """Tell whether words such as "Kreis Passau" name a county, and the map's own counties are all others.

    A file that holds the border of one county holds the names on both sides of it, whole or cut off.
    """
    words = _words(query, span)
    name = set(words) - lists.COUNTY_TITLES - lists.PARTICLES
    if not name or not _has_title(words) or not lists.COUNTY_WORDS.isdisjoint(name):
        return False
    known = query.tables.area_words
    stems = {word.removesuffix(_JOINED_TITLE) for word in name}
    return _has_title(known) and not all(stem in known or stem + _JOINED_TITLE in known for stem in stems)


def _has_title(words: Iterable[str]) -> bool:
    return any(word in lists.COUNTY_TITLES or word.endswith(_JOINED_TITLE) for word in words)


def _states_of(query: Query, span: Span) -> tuple[str, ...]:
    """Return the states that ISO 3166 gives for a county, with or without its title."""
    name = " ".join(dropwhile((lists.COUNTY_TITLES | lists.PARTICLES).__contains__, _words(query, span)))
    states = county_states(query.tables, query.words(span))
    # On a map of no known country, "Kent County" need not be England's.
    return states or (county_states(query.tables, name) if len(query.tables.countries) else ())


def _without(query: Query, reading: Reading, spans: list[Span]) -> Reading:
    if not spans:
        return reading
    strangers = tuple(span for span in reading.strangers if span not in spans)
    return replace(reading, strangers=strangers, passed_over=(*reading.passed_over, *map(query.words, spans)))


def _words(query: Query, span: Span) -> list[str]:
    return [token.word for token in query.tokens[span[0] : span[1]]]


def _has_street_type(query: Query, span: Span) -> bool:
    tokens = query.tokens[span[0] : span[1]]
    return any(token.forms[0] in lists.STREET_TYPES or token.word.isdigit() for token in tokens)


def _is_recipient_slot(query: Query, span: Span, name: Span, reading: Reading) -> bool:
    """A recipient comes before a house's address, and ends at a comma or at the house number."""
    if not reading.number or span[1] > name[0]:
        return False
    following = query.tokens[span[1]]
    return following.after_comma or (following.word.isdigit() and span[1] < name[0])


def _is_plainly_no_place(query: Query, span: Span, name: Span, reading: Reading) -> bool:
    words = _words(query, span)
    tokens = query.tokens
    if words[:2] == ["c", "o"] and "/" in tokens[span[0] + 1].gap:
        return True
    if span in query.names and span[1] <= name[0]:
        return False  # the map's own place is a better answer than its address
    if reading.number and span[1] <= name[0]:
        # Initials, as in "J. Smith", "c/o Smith" and "Olmos S.A."
        has_initial = len(words) > 1 and any(
            len(word) == 1 and word.isascii() and word.isalpha() for word in words
        )
        if _is_recipient_slot(query, span, name, reading):
            is_marked = not lists.RECIPIENT_WORDS.isdisjoint(words) and words[0] not in lists.INSEPARABLE
            return (is_marked and len(words) > 1) or (has_initial and not _has_street_type(query, span))
    if query.is_bracketed(span[0]) and len(words) >= WORDS_OF_A_REMARK:
        return True
    is_apart = tokens[span[0]].after_comma or "-" in tokens[span[0]].gap or query.is_bracketed(span[0])
    is_remark = not lists.REMARK_WORDS.isdisjoint(words) and (len(words) > 1 or query.is_bracketed(span[0]))
    return span[0] >= name[1] and is_apart and is_remark


def _is_county_slot(query: Query, span: Span, name: Span) -> bool:
    """In "52062 Köln" the word stands where the town belongs."""
    first = query.tokens[span[0]]
    is_county_word = not lists.COUNTY_WORDS.isdisjoint(_words(query, span))
    follows_town = any(end == span[0] and Role.TOWN in area.roles for (_, end), area in query.areas.items())
    return span[0] >= name[1] and (first.after_comma or follows_town or is_county_word)


def _may_be_county(query: Query, span: Span) -> bool:
    words = _words(query, span)
    if not lists.COUNTY_WORDS.isdisjoint(words) or words[-1].endswith(lists.COUNTY_ENDINGS):
        return True
    if _has_street_type(query, span):
        return False
    postcodes = [at for (at, _), area in query.areas.items() if at >= span[1] and Role.POSTCODE in area.roles]
    # With no town typed, the word is more likely one. Only a postcode of the British sort pins a house down.
    has_town = any(Role.TOWN in area.roles for area in query.areas.values())
    is_pinned = any(has_town or query.tokens[start].word.isalpha() for start in postcodes)
    return is_pinned or bool(county_states(query.tables, query.words(span)))
