"""Parsing a typed address.

The parser does not guess which words are the street. It is told a *span* of tokens to take as the name, and
returns each *parse* of the rest: a house number beside the name, or none, and a labelled *part* for every
other run of words. So "Mrs Doe, Flat 2, 7 Griffin St, Ashby NP20 1GL, UK" around "Griffin St" is the number 7
with a remark, a unit, a town, a postcode and a region. The score decides among the parses.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from router.core import words as lists
from router.core.geometry import E7
from router.geocode.index.records import Point, Role
from router.geocode.index.tables import Tables
from router.geocode.parse import regions
from router.geocode.parse.tokens import (
    MAX_NUMBER_TOKENS,
    is_unspaced,
    number_key,
    spellings,
    tokens_of,
)

Span: TypeAlias = tuple[int, int]  # the tokens from the first up to the second

MAX_TOKENS = 40
MAX_POSTCODE_TOKENS = 6
MAX_REGION_TOKENS = 8
_POSTCODE = re.compile(
    r"[0-9]{4,6}|[0-9]{5}-[0-9]{3,4}|[0-9]{4} ?- ?[0-9]{3}|[0-9]{3}-[0-9]{4}|[0-9]{2}-[0-9]{3}"
    r"|[0-9]{3} [0-9]{2}"
    r"|[0-9]{4} ?[a-z]{2}|[a-z]{1,2}[0-9][0-9a-z]? ?[0-9][a-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]"
    r"|[a-z]{1,2}-[0-9]{4,5}|[a-z]{3} ?[0-9]{4}(?#Malta)|ad[0-9]{3}(?#Andorra)"
)
_FIVE_DIGITS = re.compile("#([0-9]{3})#?([0-9]{2})")
_LAT_LON = re.compile(r"(-?[0-9]{1,2}\.[0-9]+), ?(-?[0-9]{1,3}\.[0-9]+)")
_NEAR = re.compile(r" near (?!.* near )", re.IGNORECASE)
# A telephone number is known by a word before it, by its country's code, or by the American grouping.
_TELEPHONE = re.compile(
    rf"(?:\b(?:{'|'.join(lists.TELEPHONE_WORDS)})[.: ]+[+(]?|\+)[0-9][0-9 ()./-]{{5,}}[0-9]"
    r"|(?:\([0-9]{3}\) ?|\b[0-9]{3}[.-])[0-9]{3}[.-][0-9]{4}\b",
    re.IGNORECASE,
)
_TELEPHONE_DIGITS = re.compile("[0-9][0-9 ()./-]{5}")  # much quicker to rule out
_SEPARATORS = re.compile(" [-|·•] ")
_UNIT_LABELS = lists.FLAT_WORDS | lists.DOOR_WORDS
_NUMBER_LABELS = _UNIT_LABELS | lists.NUMBERED_REMARKS
_UNIT_WORDS = _UNIT_LABELS | lists.LONE_DOOR_WORDS | lists.FLOOR_NAMES | lists.POSTAL_DISTRICTS


class Label(Enum):
    """What a part of the text is."""

    TOWN = auto()  # one that the map knows
    DISTRICT = auto()  # likewise
    POSTCODE = auto()  # known to the map, or only shaped like one
    REGION = auto()  # a state or country
    COUNTY = auto()
    UNIT = auto()  # a flat, floor or door, or a postal district such as the Ø of "2100 Ø"
    REMARK = auto()  # plainly a person, a firm or an instruction
    VENUE = auto()  # a place of the map, or words such as "Hotel Foo", before the name
    UNKNOWN = auto()  # perhaps a venue, or a town or district that the map lacks
    STREET = auto()  # a second street or number
    ATTACHED = auto()  # words that run on into the name, and so make it another name


UNEXPLAINED = (Label.VENUE, Label.UNKNOWN, Label.STREET, Label.ATTACHED)


class Part(NamedTuple):
    label: Label
    span: Span
    text: str  # its words, folded
    areas: frozenset[int] = frozenset()  # the map's areas of this name
    codes: frozenset[str] = frozenset()  # of ISO 3166, for a region or the state of a county
    # A town is secondary if it follows another, or may be a word of a longer name: "Birgu Waterfront".
    is_secondary: bool = False


class Parse(NamedTuple):
    name: Span
    number: str  # as `number_key` spells it, or empty
    parts: tuple[Part, ...]
    digits: Span = (0, 0)  # where the number stands, if there is one


def near_qualifier(point: Point) -> str:
    """Return the words that choose a place which no town or street sets apart."""
    return f" near {point[0] / E7:.6f}, {point[1] / E7:.6f}"


def split_near(tables: Tables, text: str) -> tuple[str, Point | None]:
    """Return the text without an ending such as "near Town Hall", and the point that this gives.

    The ending is a `near_qualifier`, or a name that just one street or place of the map has.
    """
    if not (joint := _NEAR.search(text)):
        return text, None
    start = text[: joint.start()]
    ending = text[joint.end() :].strip()
    if typed := _LAT_LON.fullmatch(ending):
        return start, (round(float(typed[1]) * E7), round(float(typed[2]) * E7))
    named = features_called(tables, ending)
    if len(named) != 1 or features_called(tables, text):
        return text, None
    return start, tables.spots_of(named[0])[0].point


def features_called(tables: Tables, text: str) -> list[int]:
    """Return the streets and places whose name is exactly this text."""
    query = Query(tables, text)
    names = query.names_in((0, len(query.tokens))) if query.tokens else ()
    return sorted({feature for name in names for feature in tables.features_named(name)})


class Query:
    """One text's tokens, and the spans of them that are exactly a name or an area of the map."""

    def __init__(self, tables: Tables, text: str) -> None:
        self.tables = tables
        if _TELEPHONE_DIGITS.search(text):
            text = _TELEPHONE.sub(",", text)  # its digits would pass for postcodes
        tokens = tokens_of(text)
        self.tokens = tokens if len(tokens) <= MAX_TOKENS else []
        self._named: dict[Span, list[int]] = {}
        self._numbered: dict[Span, list[Parse]] = {}
        self._plain: dict[Span, Parse] = {}

    @cached_property
    def names(self) -> dict[Span, list[int]]:
        """The spans that are exactly a name of the map, and those names."""
        return {span: names for span in self.spans() if (names := self.names_in(span))}

    def names_in(self, span: Span) -> list[int]:
        """Return the names of the map that a span is exactly."""
        if span not in self._named:
            start, end = span
            # A gate may be called "13", but that is a house number unless it stands first and alone.
            is_number = end - start == 1 and self.tokens[start].word.isdigit()
            keys = () if is_number and (start > 0 or not self.is_break(end)) else self._keys(span)
            look_up = self.tables.index.look_up
            self._named[span] = sorted({spelling.name for key in keys for spelling in look_up(key)})
        return self._named[span]

    @cached_property
    def areas(self) -> dict[Span, Part]:
        """The spans that name a town, district, postcode or region. A bare address never asks for them."""
        keys_of = {span: self._keys(span) for span in self.spans()}
        called = self.tables.areas_called([key for keys in keys_of.values() for key in keys])
        areas = {}
        for span, keys in keys_of.items():
            if not called.keys().isdisjoint(keys):
                found = [area for key in keys for area in called.get(key, ())]
                if area := self._area(span, found):
                    areas[span] = area
        return areas

    def spans(self) -> Iterator[Span]:
        """Yield the runs of tokens that might be a name. Only one that opens the text may hold a comma."""
        for start in range(len(self.tokens)):
            for end in range(start + 1, len(self.tokens) + 1):
                if start and end - 1 > start and self.tokens[end - 1].after_comma:
                    break
                yield start, end

    def bare_spans(self) -> list[Span]:
        """Return the spans that leave nothing over but a house number, at one end of the text."""
        tokens = self.tokens
        spans = []
        for at in range(1, len(tokens)):
            if tokens[at].word.isdigit() and number_key(tokens[at:]):
                spans.append((0, at))
            follows_number = tokens[0].word.isdigit() and number_key(tokens[:at])
            if follows_number and not any(token.after_comma for token in tokens[at + 1 :]):
                spans.append((at, len(tokens)))
        return spans

    def spellings(self, span: Span) -> list[tuple[str, ...]]:
        return spellings([token.forms for token in self.tokens[span[0] : span[1]]])

    def words(self, span: Span) -> str:
        return " ".join([token.word for token in self.tokens[span[0] : span[1]]])

    def is_break(self, at: int) -> bool:
        """Tell whether a comma, a bracket, a spaced dash or an end of the text comes before this token."""
        if at in (0, len(self.tokens)):
            return True
        token = self.tokens[at]
        return token.after_comma or (len(token.gap) > 2 and _SEPARATORS.search(token.gap) is not None)

    @cached_property
    def joints(self) -> list[Span]:
        """The places at which "&" or a word like it stands."""
        tokens = self.tokens
        signs = [(at, at) for at in range(1, len(tokens)) if set(tokens[at].gap) & set("&/@+×")]
        words = [(at, at + 1) for at in range(1, len(tokens) - 1) if tokens[at].word in lists.JUNCTION_WORDS]
        return signs + words

    @cached_property
    def countries(self) -> frozenset[str]:
        """The codes of the countries that the map lies in."""
        tagged = regions.country_codes(tuple(self.tables.countries.tolist()))
        return tagged or frozenset(self.tables.hints.countries.tolist())

    def parses(self, name: Span) -> list[Parse]:
        """Return all parses around a name."""
        return [*self.numbered_parses(name), self.plain_parse(name)]

    def numbered_parses(self, name: Span) -> list[Parse]:
        """Return a parse for each house number beside the name."""
        if name not in self._numbered:
            self._numbered[name] = [
                Parse(name, number, self._parts(name, taken, set()), digits)
                for digits, taken, number in self._numbers_beside(name)
            ]
        return self._numbered[name]

    def plain_parse(self, name: Span) -> Parse:
        """Return the parse that has no house number."""
        if name not in self._plain:
            # The 1200 of "1200 Main St" has the shape of a postcode, but is not to be read as one.
            numbers = (
                digits
                for digits, _, _ in self._numbers_beside(name)
                if not self.may_be_postcode(digits, name)
            )
            reserved = {start for start, _ in numbers if len(self.tokens[start].word) > 3}
            self._plain[name] = Parse(name, "", self._parts(name, name, reserved))
        return self._plain[name]

    def postcode_end(self, start: int, limit: int) -> int:
        """Return the end of the longest run from `start` that is shaped like a postcode, or else `start`."""
        text = ""
        end = start
        if len(self.tokens[start].word) > 6:
            return start
        for at in range(start, min(start + MAX_POSTCODE_TOKENS, limit)):
            token = self.tokens[at]
            text += (token.gap if text else "") + token.word
            if _POSTCODE.fullmatch(text) or (len(text) == self.tables.postcode_digits and text.isdigit()):
                end = at + 1
        return end

    def _keys(self, span: Span) -> list[str]:
        """Return the keys under which the index may hold a span."""
        keys = list(map("".join, self.spellings(span)))
        keys += lists.EXONYMS.get(keys[0], ())
        if keys[0][0] == "#" and (code := _FIVE_DIGITS.fullmatch(keys[0])):
            keys = [f"#{code[1]}{code[2]}", f"#{code[1]}#{code[2]}"]  # "120 00" is "12000"
            if self.tables.postcode_digits == 3:  # a table's reader pads them with zeros
                keys.append(f"#{(code[1] + code[2]).removeprefix('00')}")
        return keys

    def _area(self, span: Span, found: list[tuple[int, int]]) -> Part | None:
        """Return the part for a span that the index has as these pairs of role and area."""
        roles, areas = zip(*found, strict=True)
        text = self.words(span)
        # A stray letter or number in some addr:city must not swallow units and house numbers.
        if len(text) < (self.tables.postcode_digits or 4 if text.isdigit() else 2) and text.isascii():
            return None
        role = Role.POSTCODE if Role.POSTCODE in roles and any(map(str.isdigit, text)) else min(roles)
        return Part(Label[Role(role).name], span, text, frozenset(areas))

    def _numbers_beside(self, name: Span) -> Iterator[tuple[Span, Span, str]]:
        """Yield each house number beside the name: its span, the span of both together, and its key."""
        tokens = self.tokens
        start, end = name
        first = end + (end + 1 < len(tokens) and tokens[end].word in lists.NUMBER_MARKS)
        if first < len(tokens) and tokens[first].word.isdigit():
            is_whole = True  # a number does not stop in the middle of "12a" or "12-14"
            for last in range(min(first + MAX_NUMBER_TOKENS, len(tokens)), first, -1):
                number = number_key(tokens[first:last])
                if number and is_whole:
                    yield (first, last), (start, last), number
                is_whole = not (number and self._continues_number(last - 1))
        # The E of "100 E Main St" belongs to the street.
        if start and tokens[start - 1].gap and tokens[start - 1].forms[0] in lists.COMPASS:
            return
        for first in range(max(start - MAX_NUMBER_TOKENS, 0), start):
            if tokens[first].word.isdigit() and (number := number_key(tokens[first:start])):
                has_mark = first > 0 and tokens[first - 1].word in lists.NUMBER_MARKS
                is_glued = first > 0 and not tokens[first].gap and not has_mark  # as in "NP20"
                is_ending = (
                    first > 0 and self._continues_number(first) and number_key(tokens[first - 1 : start])
                )
                if not (is_ending or (is_glued and tokens[first - 1].word.isascii())):
                    yield (first, start), (first - has_mark, end), number

    def _continues_number(self, at: int) -> bool:
        token = self.tokens[at]
        is_last_letter = len(token.word) == 1 and token.word.isalpha() and self.is_break(at + 1)
        is_numbered_part = at > 0 and self.tokens[at - 1].word in lists.NUMBER_PARTS  # the 2 of "корп. 2"
        return token.gap in ("", "-", "/") or is_numbered_part or (is_last_letter and not token.after_comma)

    def may_be_postcode(self, digits: Span, name: Span) -> bool:
        """Tell whether a number is as likely a postcode, as in "Bulevardi, 33100" but not "3310 Mill Rd"."""
        start, end = digits
        text = self.words(digits)
        if len(text) < 3 or self.postcode_end(start, len(self.tokens)) < end:
            return False
        is_local = len(text) == self.tables.postcode_digits or digits in self.areas
        if start < name[0]:
            return text[0] == "0" or (is_local and self.is_break(name[0]))
        return len(text) > 4 or (is_local and (len(text) > 3 or self.is_break(start)))

    def _parts(self, name: Span, taken: Span, reserved: set[int]) -> tuple[Part, ...]:
        """Label all tokens outside `taken`, which is the name with its house number."""
        if taken == (0, len(self.tokens)):
            return ()
        after = self._side(taken[1], len(self.tokens), name, taken, reserved)
        before = self._side(0, taken[0], name, taken, reserved)
        # Where the town follows the street, what comes before it is a venue, even one called "Georgia".
        if any(part.areas or part.label is Label.POSTCODE for part in after):
            places = (Label.TOWN, Label.DISTRICT, Label.REGION, Label.COUNTY)
            before = [
                Part(Label.UNKNOWN, part.span, part.text) if part.label in places else part for part in before
            ]
        follows_town = False
        for position, part in enumerate(after):
            if part.label in (Label.TOWN, Label.DISTRICT):
                after[position] = part._replace(is_secondary=part.is_secondary or follows_town)
                follows_town = True
        return (*before, *after)

    def _side(self, start: int, end: int, name: Span, taken: Span, reserved: set[int]) -> list[Part]:
        """Label the tokens on one side of the name, a segment between commas at a time."""
        parts: list[Part] = []
        if start == end:
            return parts
        cuts = [at for at in range(start, end + 1) if at in (start, end) or self._ends_segment(at)]
        for segment in pairwise(cuts):
            known = self._known_parts(segment, reserved)
            edges = [segment[0], *(at for part in known for at in part.span), segment[1]]
            gaps = [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
            others = [part for gap in gaps for part in self._labelled(gap, name, taken)]
            if known and any(part.label in UNEXPLAINED for part in others):
                # The town is only a word of "Hotel Porto Palácio" before the name, or of "Ashby Road".
                has_code = any(part.label is Label.POSTCODE for part in known)
                has_type = any(part.text in lists.STREET_TYPES for part in others)
                if end <= name[0] or (has_type and not has_code):
                    parts += self._labelled(segment, name, taken)
                    continue
                known = [part._replace(is_secondary=True) for part in known]
            parts += sorted(known + others, key=lambda part: part.span)
        return parts

    def _ends_segment(self, at: int) -> bool:
        return self.is_break(at) and self.postcode_end(at - 1, at + 1) <= at

    def _known_parts(self, segment: Span, reserved: set[int]) -> list[Part]:
        """Return the areas and postcodes in a segment, the longest at each token."""
        parts = []
        at, limit = segment
        while at < limit:
            area = next(filter(None, (self.areas.get((at, end)) for end in range(limit, at, -1))), None)
            code_end = self.postcode_end(at, limit)
            # The number in "Suite 1200" or "door code 1234" is no postcode.
            is_labelled = at > segment[0] and self.tokens[at - 1].word in _NUMBER_LABELS and not area
            is_label = self.tokens[at].word in _NUMBER_LABELS and code_end == at + 2
            if at in reserved or is_labelled or is_label:
                code_end = at
            if code_end > at and (not area or area.label is Label.POSTCODE):
                parts.append(self._postcode((at, max(code_end, area.span[1] if area else at)), area))
            elif area and at not in reserved:
                parts.append(area)
            at = max(at + 1, parts[-1].span[1] if parts else 0)
        return parts

    def _postcode(self, span: Span, beginning: Part | None) -> Part:
        """Return a postcode. One that the map lacks has the areas of its beginning: NP20 for NP20 1GL."""
        start, end = span
        if self.tokens[start].word.isalpha() and end - start == 2 and self.tokens[start + 1].gap == "-":
            start += 1  # the country's letters, as in "D-52062"
            beginning = self.areas.get((start, end))
        text = self.tokens[start].word + "".join(
            [token.gap + token.word for token in self.tokens[start + 1 : end]]
        )
        return Part(Label.POSTCODE, span, text, beginning.areas if beginning else frozenset())

    def _labelled(self, span: Span, name: Span, taken: Span) -> list[Part]:
        """Label a run of words that are no area or postcode of the map."""
        text = self.words(span)
        words = text.split()
        has_number = taken != name
        is_leading = span[0] < name[0]
        if self._is_attached(span, name, has_number):
            return [Part(Label.ATTACHED, span, text)]
        if _is_unit(words, has_number) or lists.COUNTY_TITLES.issuperset(words):
            return [Part(Label.UNIT, span, text)]
        if self._is_remark(span, words, is_leading, has_number):
            return [Part(Label.REMARK, span, text)]
        # The V of "København V" is no "via".
        ends_with_type = len(words[-1]) > 1 and is_street_type(self.tokens[span[1] - 1].forms[0])
        has_type = ends_with_type or is_street_type(self.tokens[span[0]].forms[0])
        is_street = any(map(str.isdigit, words)) or (has_type and words[0] != "st")
        is_venue = span in self.names or not lists.ANY_KIND_WORD.isdisjoint(words)
        if is_leading and is_venue and not is_street and span not in self.areas:
            return [Part(Label.VENUE, span, text)]
        if is_street:
            return [Part(Label.STREET, span, text)]
        found = self._regions(span, words)
        # "Sé do Porto" is a venue, though its words are also the codes of two countries and a county.
        if not found or (is_leading and len(found) > 1 and not is_unspaced(text)):
            return [Part(Label.UNKNOWN, span, text)]
        return found

    def _is_attached(self, span: Span, name: Span, has_number: bool) -> bool:
        """Tell whether words make this name another, as in "Jersey Mill Road" and "Mill Road North"."""
        tokens = self.tokens
        if span[1] == name[0] and not self.is_break(name[0]):
            opening = tokens[name[0]].word  # nothing can stand before the "Via" of a name
            return not (has_number and opening in lists.STREET_TYPES - lists.TYPES_AFTER_NAME)
        if span[0] == name[1] and not self.is_break(name[1]):
            following = tokens[span[0]]
            if following.word in lists.FLAT_WORDS or following.word in ("sn", "snc"):
                return False
            if following.forms[0] in lists.COMPASS or following.forms[0] in lists.STREET_TYPES:
                return True
            last = tokens[name[1] - 1].forms[0]
            is_complete = is_street_type(last) and (name[1] - name[0] > 1 or last not in lists.STREET_TYPES)
            return not is_complete or (following.word[0].isdigit() and not has_number)
        return False

    def _is_remark(self, span: Span, words: list[str], is_leading: bool, has_number: bool) -> bool:
        if words[:2] == ["c", "o"]:
            return True
        if is_leading:
            is_person = not lists.RECIPIENT_WORDS.isdisjoint(words) and words[0] not in lists.INSEPARABLE
            has_initial = any(len(word) == 1 and word.isascii() and word.isalpha() for word in words)
            is_street = not lists.STREET_TYPES.isdisjoint(words)
            return has_number and len(words) > 1 and (is_person or has_initial) and not is_street
        is_bracketed = "(" in self.tokens[span[0]].gap
        if lists.REMARK_WORDS.isdisjoint(words):
            return is_bracketed and len(words) > 3  # a town's name has fewer
        return is_bracketed or len(words) > 1

    def _regions(self, span: Span, words: list[str]) -> list[Part]:
        """Return the countries, states and counties that a run consists of, or nothing if it has more."""
        start, end = span
        for stop in range(min(end, start + MAX_REGION_TOKENS), start, -1):
            text = self.words((start, stop))
            if codes := regions.codes_of(text, self.countries):
                # "MI" is Michigan, and also the province of Milan.
                in_county = regions.counties(self.countries).get(text, ()) if len(text) == 2 else ()
                label = Label.COUNTY if in_county and not codes & self.countries else Label.REGION
                rest = self._regions((stop, end), words[stop - start :]) if stop < end else []
                if rest or stop == end:
                    return [Part(label, (start, stop), text, codes=codes.union(in_county)), *rest]
        name = [word for word in words if word not in lists.COUNTY_TITLES and word not in lists.PARTICLES]
        in_county = regions.counties(self.countries).get("".join(name), ())
        has_title = not lists.COUNTY_WORDS.isdisjoint(words) or words[-1].endswith(lists.COUNTY_ENDINGS)
        if in_county or has_title:
            return [Part(Label.COUNTY, span, " ".join(words), codes=frozenset(in_county))]
        return []


def is_street_type(word: str) -> bool:
    """Tell whether a word is like "Road", or ends like "Hauptstraße"."""
    return word in lists.STREET_TYPES or word.endswith(lists.COMPOUND_TYPES)


def _is_unit(words: list[str], has_number: bool) -> bool:
    """Tell whether words are like "Flat 2" or "s/n", or, beside a house number, like "2. th" or "3º B"."""
    has_label = not _UNIT_LABELS.isdisjoint(words)
    for word in words:
        is_letter = len(word) == 1 and not is_unspaced(word)
        is_number = word[0].isdigit() and (has_label or len(word.removesuffix("th")) < 4)
        if not (is_letter or is_number or word in _UNIT_WORDS or word in lists.NUMBER_MARKS):
            return False
    if len(words) == 1 and has_label:  # "Flat 2, Mill Road" has no house number 2
        return words[0] not in lists.FLAT_WORDS
    return has_number or has_label or not any(word[0].isdigit() for word in words)
