"""The ways of reading typed text: a name, a house number beside it, and what else is there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from router.geocode import words as lists
from router.geocode.floors import door_length, flat_length, may_open_door
from router.geocode.names import Spelling
from router.geocode.numbers import MAX_NUMBER_TOKENS, number_key
from router.geocode.records import Role
from router.geocode.regions import region_codes
from router.geocode.spelling import MAX_SPELLINGS, Token, is_unspaced, spellings
from router.geocode.tables import Tables
from router.geocode.typos import corrected_area

Span: TypeAlias = tuple[int, int]  # the tokens from the first up to the second

MAX_TOKENS = 40
MAX_POSTCODE_TOKENS = 6
MAX_STRANGERS = 4
MAX_USES = 4000  # of a word, for its names to be narrowed down by another
MAX_SPELLINGS_READ = 400  # words that more names share do not tell which is meant
_POSTCODE = re.compile(
    r"[0-9]{4,6}|[0-9]{5}-[0-9]{3,4}|[0-9]{4}-[0-9]{3}|[0-9]{3}-[0-9]{4}|[0-9]{2}-[0-9]{3}|[0-9]{3} [0-9]{2}"
    r"|[0-9]{4} ?[a-z]{2}|[a-z]{1,2}[0-9][0-9a-z]? ?[0-9][a-z]{2}|[a-z][0-9][a-z] ?[0-9][a-z][0-9]"
    r"|[a-z]{1,2}-[0-9]{4,5}|[a-z]{3} ?[0-9]{4}(?#Malta)"
)
_FIVE_DIGITS = re.compile("#([0-9]{3})#?([0-9]{2})")


class Area(NamedTuple):
    """A town, district, postcode or region that the text names."""

    texts: frozenset[int]  # several if one spelling fits several
    roles: frozenset[int]


@dataclass(frozen=True, slots=True)
class Reading:
    """What the text says, given which of its tokens are the name."""

    number: str = ""
    areas: tuple[Area, ...] = ()
    postcodes: tuple[str, ...] = ()  # those that the map lacks
    regions: tuple[str, ...] = ()  # countries and states that only ISO 3166 names
    strangers: tuple[Span, ...] = ()  # words that nothing explains
    venues: tuple[int, ...] = ()  # the names of a place at the address
    has_typo: bool = False
    passed_over: tuple[str, ...] = ()  # a recipient or a remark
    unjudged: tuple[str, ...] = ()  # a county or district that the map does not know


class Query:
    def __init__(self, tables: Tables, tokens: list[Token]) -> None:
        self.tables = tables
        self.tokens = tokens
        self.names: dict[Span, list[int]] = {}
        self.areas: dict[Span, Area] = {}
        self._readings: dict[Span, list[Reading]] = {}
        self._corrected: dict[Span, frozenset[int]] = {}
        self._uses: dict[str, range] = {}
        self._short_postcodes: set[int] = set()
        self._look_up_spans()

    def spans(self) -> Iterator[Span]:
        """Yield the runs of tokens that might be a name. Only one that opens the text may hold a comma."""
        for start in range(len(self.tokens)):
            for end in range(start + 1, len(self.tokens) + 1):
                if start and end - 1 > start and self.tokens[end - 1].after_comma:
                    break
                yield start, end

    def spellings(self, span: Span) -> list[tuple[str, ...]]:
        return spellings(token.forms for token in self.tokens[span[0] : span[1]])

    def words(self, span: Span) -> str:
        return " ".join(token.word for token in self.tokens[span[0] : span[1]])

    def spellings_with(self, words: Sequence[Sequence[str]]) -> list[Spelling]:
        """Return at least those spellings of the map that have each word, in any of its forms."""
        index = self.tables.index
        for form in {form for forms in words for form in forms}.difference(self._uses):
            self._uses[form] = index.word_uses(form)
        uses = sorted(([self._uses[form] for form in forms] for forms in words), key=_total)
        if not uses or not 0 < _total(uses[0]) <= (MAX_USES if len(uses) > 1 else MAX_SPELLINGS_READ):
            return []
        rows = set(index.using(uses[0]))
        for runs in uses[1:]:
            if len(rows) > 4 and _total(runs) <= MAX_USES:
                rows.intersection_update(index.using(runs))
        return [index.spelling(row) for row in sorted(rows)] if len(rows) <= MAX_SPELLINGS_READ else []

    def spellings_starting(self, stem: str) -> list[Spelling]:
        """Return the spellings of the map that have a word which begins so."""
        index = self.tables.index
        run = index.words_starting(stem)
        return [index.spelling(row) for row in index.using([run])] if len(run) <= MAX_SPELLINGS_READ else []

    def is_bracketed(self, at: int) -> bool:
        gaps = "".join(token.gap for token in self.tokens[: at + 1])
        return gaps.rfind("(") > gaps.rfind(")")

    def is_whole_postcode(self, span: Span) -> bool:
        """Tell whether a span is more than a part of something shaped like a postcode."""
        ends = [self._postcode_at(start, len(self.tokens))[0] for start in range(span[0] + 1)]
        return ends[-1] == span[1] or (max(ends) <= span[0] and not self.words(span).isdigit())

    def _look_up_spans(self) -> None:
        keys_of: dict[Span, list[str]] = {}
        for start, end in self.spans():
            stems = keys_of.get((start, end - 1), [""])
            keys_of[start, end] = [s + form for s in stems for form in self.tokens[end - 1].forms][
                :MAX_SPELLINGS
            ]
        if self.tables.postcode_digits == 3:  # a table's reader pads them, as if they had lost their zeros
            for at, token in enumerate(self.tokens):
                if re.fullmatch("00[0-9]{3}", token.word):
                    keys_of[at, at + 1] = [f"#{token.word[2:]}"]
        for keys in keys_of.values():
            if code := _FIVE_DIGITS.fullmatch(keys[0]):  # "120 00" and "12000" are one postcode
                keys[:] = f"#{code[1]}{code[2]}", f"#{code[1]}#{code[2]}"
        every_key = [key for keys in keys_of.values() for key in keys]
        spelt = self.tables.index.look_up(every_key)
        called = self.tables.areas_called(every_key)
        for span, keys in keys_of.items():
            if names := {spelling.name for key in keys for spelling in spelt.get(key, ())}:
                self.names[span] = sorted(names)
            areas = [area for key in keys for area in called.get(key, ())]
            if areas:
                roles, texts = zip(*areas, strict=True)
                self.areas[span] = Area(frozenset(texts), frozenset(roles))
        self._short_postcodes = {at for at in range(len(self.tokens)) if self._is_short_postcode(at)}
        # A stray digit in some addr:city must not swallow house numbers.
        for span in list(self.areas):
            if (
                len(words := self.words(span)) < 4
                and words.isdigit()
                and span[0] not in self._short_postcodes
            ):
                del self.areas[span]

    def _is_short_postcode(self, at: int) -> bool:
        """Tell whether a token is like the 101 of "Laugavegur 1, 101 Reykjavík", and so no house number."""
        token = self.tokens[at]
        if len(token.word) != 3 or not token.word.isdigit() or token.gap in ("-", "/"):
            return False
        before = [each.word for each in self.tokens[max(at - 2, 0) : at]]
        follows_number = any(map(str.isdigit, before)) and (before[-1].isdigit() or len(before[-1]) == 1)
        leads_town = any(
            start == at + 1 and Role.TOWN in area.roles and not self.tokens[start].after_comma
            for (start, _), area in self.areas.items()
        )
        if self.tables.postcode_digits != 3:  # a map that has no postcodes may be of such a country too
            return not self.tables.postcode_digits and follows_number and token.after_comma and leads_town
        if at + 1 == len(self.tokens) or self.tokens[at + 1].after_comma:
            return follows_number or len(self.tokens) == 1
        return leads_town and (follows_number or token.after_comma or not at)

    def readings(self, name: Span) -> list[Reading]:
        """Return the readings of the tokens around a name, the likeliest first."""
        if name not in self._readings:
            found = [self._read_around(span, number) for span, number in self._numbers_beside(name)]
            found.sort(key=lambda r: (sum(end - start for start, end in r.strangers), len(r.postcodes)))
            self._readings[name] = found
        return self._readings[name]

    def _numbers_beside(self, name: Span) -> Iterator[tuple[Span, str]]:
        """Yield each house number beside the name, or none, with the span that the two take up."""
        tokens, (start, end) = self.tokens, name
        yield name, ""
        first = end + (end + 1 < len(tokens) and tokens[end].word in lists.NUMBER_MARKS)
        if first < len(tokens) and tokens[first].word.isdigit():
            for last in range(min(first + MAX_NUMBER_TOKENS, len(tokens)), first, -1):
                is_free = self._short_postcodes.isdisjoint(range(first, last))
                if is_free and (number := number_key(tokens[first:last])):
                    yield (start, last), number
        for first in range(max(start - MAX_NUMBER_TOKENS, 0), start):
            if tokens[first].word.isdigit() and (number := number_key(tokens[first:start])):
                yield (first - (first > 0 and tokens[first - 1].word in lists.NUMBER_MARKS), end), number

    def _read_around(self, taken: Span, number: str) -> Reading:
        areas: list[Area] = []
        postcodes: list[str] = []
        strangers: list[Span] = []
        for at, limit in ((0, taken[0]), (taken[1], len(self.tokens))):
            while at < limit:
                area_end = next((end for end in range(limit, at, -1) if (at, end) in self.areas), at)
                code_end, code = self._postcode_at(at, limit)
                if strangers and strangers[-1][1] == at and self._continues_remark(strangers[-1]):
                    end = at + 1
                    strangers.append((strangers.pop()[0], end))
                elif area_end > at and (area_end >= code_end or self._opens_an_area(area_end, at)):
                    areas.append(self.areas[at, area_end])
                    end = area_end + self._is_postal_district(area_end, limit, bool(number), areas[-1])
                    if Role.POSTCODE in areas[-1].roles:
                        end = max(area_end, code_end)
                elif (end := self._flat_end(at, limit, bool(number), at == taken[1])) > at:
                    pass
                elif code:
                    postcodes.append(code)
                    end = code_end
                else:
                    end = at + 1
                    joins = strangers and strangers[-1][1] == at and not self.tokens[at].after_comma
                    strangers.append((strangers.pop()[0] if joins else at, end))
                at = end
        return Reading(number, tuple(areas), tuple(postcodes), strangers=tuple(strangers))

    def _continues_remark(self, stranger: Span) -> bool:
        """The number in "(door code 1234)" is no postcode."""
        following = self.tokens[stranger[1]]
        if following.after_comma or not following.word.isdigit():
            return False
        words = [token.word for token in self.tokens[stranger[0] : stranger[1]]]
        is_numbered = self.is_bracketed(stranger[0]) or words[0] in lists.NUMBERED_REMARKS
        return is_numbered and not lists.REMARK_WORDS.isdisjoint(words)

    def _opens_an_area(self, end: int, start: int) -> bool:
        """Tell whether a known area that begins something shaped like a postcode is itself one."""
        return bool(self.areas[start, end].roles & {Role.POSTCODE, Role.REGION})

    def _postcode_at(self, start: int, limit: int) -> tuple[int, str]:
        if start in self._short_postcodes:
            return start + 1, self.tokens[start].word
        text = ""
        found = (start, "")
        for at in range(start, min(start + MAX_POSTCODE_TOKENS, limit)):
            token = self.tokens[at]
            text += (token.gap if text else "") + token.word
            if _POSTCODE.fullmatch(text):
                found = at + 1, re.sub("^[a-z]+-", "", text)
        return found

    def _is_postal_district(self, at: int, limit: int, has_number: bool, town: Area) -> bool:
        """Tell whether the token after a town is like those of "Praha 2" and "Aarhus C"."""
        if at == limit or Role.TOWN not in town.roles or self.tokens[at].after_comma:
            return False
        if any(start == at for start, _ in self.areas) or self._postcode_at(at, limit)[1]:
            return False
        word = self.tokens[at].word
        has_postcode = any(Role.POSTCODE in area.roles for area in self.areas.values())
        is_number = word.isdigit() and len(word) < 3 and has_number
        return is_number or (word in lists.POSTAL_DISTRICTS and (has_number or has_postcode))

    def _flat_end(self, start: int, limit: int, has_number: bool, follows_address: bool) -> int:
        """Return the end of the flat or floor that begins here, or `start` if none does."""
        tokens = self.tokens[start:limit]
        address_end = self.tokens[start - 1].word if follows_address else ""
        length = flat_length(tokens, has_number, address_end)
        if has_number and may_open_door(tokens[0].word):
            stops = {at - start for at in range(start, limit) if self._postcode_at(at, limit)[1]}
            stops.update(first - start for first, _ in self.areas)
            is_last = limit == len(self.tokens) or self.tokens[limit].after_comma
            if 0 not in stops or tokens[0].word in lists.DOOR_WORDS:
                length = max(length, door_length(tokens, stops, address_end, is_last))
        return start + length

    def with_regions(self, reading: Reading) -> Reading:
        """Return the reading without its strangers, if all are countries and states."""
        found: list[str] = []
        for span in reading.strangers:
            if span in self.names and not self.tokens[span[0]].after_comma:
                return reading
            if not (regions := self._regions(*span, reading)):
                return reading
            found += regions
        return replace(reading, strangers=(), regions=(*reading.regions, *found))

    def explained(self, reading: Reading) -> Reading:
        """Return the reading without the strangers that are a region, a venue or a mistyped town."""
        for span in reading.strangers[:MAX_STRANGERS]:
            others = tuple(other for other in reading.strangers if other != span)
            whole = (0, span[1]) if reading.number and (0, span[1]) in self.names else span
            if regions := self._regions(*span, reading):
                reading = replace(reading, strangers=others, regions=reading.regions + regions)
            elif whole in self.names and not reading.venues:
                reading = replace(reading, strangers=others, venues=tuple(self.names[whole]))
            elif texts := self._corrected_area(span):
                areas = (*reading.areas, Area(texts, frozenset([Role.TOWN])))
                reading = replace(reading, strangers=others, areas=areas, has_typo=True)
        return reading

    def _corrected_area(self, span: Span) -> frozenset[int]:
        if span not in self._corrected:
            self._corrected[span] = corrected_area(self.tables, "".join(self.spellings(span)[0]))
        return self._corrected[span]

    def may_be_district(self, span: Span, name: Span) -> bool:
        """Tell whether these words stand where a district does: alone between a street and its town."""
        start, end = span
        if not (start and end < len(self.tokens) and self.tokens[start].after_comma):
            return False
        words = [token.word for token in self.tokens[start:end]]
        if not self.tokens[end].after_comma or any(w[0].isdigit() or w in lists.STREET_TYPES for w in words):
            return False
        towns = [town for town, area in self.areas.items() if Role.TOWN in area.roles]
        return any(name[0] < start < town[0] or town[0] < start < name[0] for town in towns)

    def _regions(self, start: int, end: int, reading: Reading) -> tuple[str, ...]:
        """Return the countries and states that these tokens consist of, if they do."""
        first = self.tokens[start]
        if not first.after_comma and start:
            # In "Mill St" and "Mill Est", the last word is no country.
            glued = any(name[1] == start and name not in self.areas for name in self.names)
            if first.word in lists.GENERIC_WORDS or (glued and first.word in lists.ABBREVIATIONS):
                return ()
        if (
            start == 0
            and end < len(self.tokens)
            and not is_unspaced(first.word)
            and not self.tokens[end].after_comma
        ):
            return ()  # "Jersey Mill Road" is not Mill Road
        known = region_codes(tuple(self.tables.countries.tolist()))
        reached: dict[int, tuple[str, ...]] = {start: ()}
        for at in range(start + 1, end + 1):
            for before in list(reached):
                if (name := self.words((before, at))).replace(" ", "") in known:
                    reached.setdefault(at, (*reached[before], name))
        regions = reached.get(end, ())
        # In "69117 Berlin" the name stands where the town belongs, so it is not read as a state.
        follows_code = start and not first.after_comma and _POSTCODE.fullmatch(self.tokens[start - 1].word)
        if regions and follows_code and not any(Role.TOWN in area.roles for area in reading.areas):
            return () if all("-" in code for code in known[regions[0].replace(" ", "")]) else regions
        return regions

    def is_postcode(self, name: Span, reading: Reading) -> bool:
        """Tell whether a house number that the map lacks is more likely a postcode: "Bulevardi, 33100"."""
        for start in range(len(self.tokens)):
            end, code = self._postcode_at(start, len(self.tokens))
            if code and number_key(self.tokens[start:end]) == reading.number:
                is_local = len(code) == self.tables.postcode_digits
                if start < name[0]:  # long house numbers lead the street's name, but have no comma after them
                    return code[0] == "0" or (is_local and self.tokens[name[0]].after_comma)
                return is_local or len(code) > 4
        return False


def _total(runs: list[range]) -> int:
    return sum(map(len, runs))
