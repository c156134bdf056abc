"""Choosing among the readings of a text.

Readings are tried from the most literal to the most forgiving. Each attempt gives None if no reading of its
kind explains every word, and the first that gives anything else settles the text, even with no match.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from router.geocode import words as lists
from router.geocode.features import distinct
from router.geocode.houses import mapped_houses
from router.geocode.importance import partial_namings
from router.geocode.matches import Match
from router.geocode.naming import (
    Naming,
    exact_namings,
    loose_namings,
    merged,
    mistyped_namings,
    townless_namings,
)
from router.geocode.postcodes import district_matches, postcode_matches
from router.geocode.query import MAX_TOKENS, Query, Reading, Span
from router.geocode.records import Rank, metres
from router.geocode.search import MAX_CANDIDATES, NEAR_POINT_M, Search, near_qualifier, split_near
from router.geocode.shortened import shortened_namings
from router.geocode.spans import joint_spans, joints, name_spans, place_spans, typo_spans
from router.geocode.spelling import tokens_of, words_of
from router.geocode.surroundings import excused, is_another_county
from router.geocode.tables import Tables
from router.geocode.venues import are_firms

Attempts = Iterator[list[Match] | None]


class _Option(NamedTuple):
    naming: Naming
    reading: Reading
    has_house: bool
    is_street: bool


class Lookup:
    """The meanings of one text. `enough` and `is_hasty` are those of its `Search`."""

    def __init__(
        self, tables: Tables, text: str, enough: int = MAX_CANDIDATES, is_hasty: bool = False
    ) -> None:
        self.tables = tables
        self.text = " ".join(text.split())
        text, near = split_near(text)
        tokens = tokens_of(text)
        self.query = Query(tables, tokens if len(tokens) <= MAX_TOKENS else [])
        self.search = Search(tables, near, enough, is_hasty)
        self.namings = exact_namings(self.query)  # each attempt adds those of its own kind
        self.is_misplaced = False  # the name is known, but not where the text puts it

    def matches(self) -> list[Match]:
        """Return the equally good meanings of the text."""
        attempts = chain(self._as_typed(), self._with_strangers(), self._with_typos())
        matches = next((found for found in attempts if found is not None), []) or self._without_district()
        if (near := self.search.near) and matches:
            nearest = min(matches, key=lambda match: metres(near, match.point))
            qualified = nearest._replace(qualifier=near_qualifier(nearest.point))
            return [qualified] if metres(near, nearest.point) <= NEAR_POINT_M else []
        return matches

    def _as_typed(self) -> Attempts:
        """Try exact names and postcodes, then names in another order, shortened or in part."""
        query = self.query
        # In "52062 Aachen" the town is no name to look for, and trying it as one is slow.
        has_only_areas = all(naming.span in query.areas for naming in self.namings)
        has_one_number = sum(token.word.isdigit() for token in query.tokens) == 1
        if has_only_areas and has_one_number and (coded := postcode_matches(query)):
            yield coded
        found = self._choose(self.namings, thorough=False)
        if found is None and (surrounded := self._surrounded_streets()):
            houses = self._choose(surrounded, thorough=True)
            if houses and houses[0].precision == "house" and not self._may_be_surname(houses[0]):
                yield houses
        is_house = bool(found and found[0].precision == "house")
        if found and is_house and not self._may_be_surname(found[0]):
            yield found
        if not is_house and (coded := postcode_matches(query)):
            yield coded
        more = [] if is_house else loose_namings(query)
        self.namings += more
        if more:
            found = self._choose(self.namings, thorough=False)
        if found is None and (met := self._junction(self.namings)):
            yield met
        if not found or found[0].precision != "place" or self._is_minor(found):
            if self._add(shortened_namings(query, name_spans(query))):
                found = self._choose(self.namings, thorough=False)
            if (not found or self._is_minor(found)) and self._add(partial_namings(query, place_spans(query))):
                found = self._choose(self.namings, thorough=False)
        yield found
        yield self._junction(self.namings)

    def _with_strangers(self) -> Attempts:
        """Try passing over a recipient, a remark or a county, and a district that is no feature."""
        yield self._choose(self.namings, thorough=True)
        yield district_matches(self.query)

    def _with_typos(self) -> Attempts:
        query = self.query
        for thorough in (False, True):
            spans = typo_spans(query, thorough)
            yield self._choose(townless_namings(query, spans), thorough)
            mistyped = mistyped_namings(query, spans)
            yield self._choose(mistyped, thorough)
            self.namings += mistyped
        if joints(query):
            mistyped = [naming for span in joint_spans(query) for naming in mistyped_namings(query, [span])]
            yield self._junction(self.namings + mistyped)

    def _surrounded_streets(self) -> list[Naming]:
        """Return the names that have a number beside them, and no unknown word running on into them."""
        tokens = self.query.tokens

        def is_surrounded(span: Span) -> bool:
            reading = self.query.readings(span)[0]
            near_ends = [start if start >= span[1] else end for start, end in reading.strangers]
            is_clear = all(tokens[at].after_comma or at not in span for at in near_ends)
            return bool(reading.number) and is_clear and span not in self.query.areas

        return [naming for naming in self.namings if is_surrounded(naming.span)]

    def _add(self, inexact: list[Naming]) -> bool:
        self.namings = merged(self.namings, inexact)
        return bool(inexact)

    def _may_be_surname(self, house: Match) -> bool:
        """One town's "Via Verdi 2" may as well be "Via Giuseppe Verdi 2" in the next."""
        words = words_of(house.street) if self.tables.hints.has_several_towns else []
        return len(words) == 2 and words[0] in lists.STREET_TYPES

    def _is_minor(self, matches: list[Match]) -> bool:
        return all(self.tables.feature(match.feature).rank == Rank.MINOR for match in matches)

    def _without_district(self) -> list[Match]:
        """Pass over a district that the map does not know, if it confirms the town beside it."""
        query = self.query
        for naming in sorted(self.namings, key=lambda naming: naming.span[0] - naming.span[1]):
            reading = query.readings(naming.span)[0]
            if naming.is_guess or naming.needs_house or len(reading.strangers) != 1:
                continue
            district = reading.strangers[0]
            if not query.may_be_district(district, naming.span) or is_another_county(query, district):
                continue
            explained = query.explained(reading)
            if explained.regions or explained.has_typo:  # the map has judged it
                continue
            reading = replace(reading, strangers=(), unjudged=(query.words(district),))
            streets = naming._replace(features=self.tables.streets_among(naming.features))
            if matches := self.search.meanings(streets, reading):
                return self._noted(matches, naming, reading)
        return []

    def _choose(self, namings: list[Naming], thorough: bool) -> list[Match] | None:
        """Return the meanings of the likeliest reading. A `thorough` one may explain unknown words away."""
        options = [option for naming in namings for option in self._options(naming, thorough)]
        # "100 E Main St" is on East Main Street, whether or not Main Street has a number 100E.
        streets = {option.naming.span for option in options if option.is_street and option.reading.number}
        options = [each for each in options if not any(_inside(each.naming.span, span) for span in streets)]
        if not options:
            return None
        best = min(options, key=self._preference)
        naming = best.naming
        matches, reading = self._meanings(best)
        if not matches:
            self.is_misplaced = bool(reading.areas or reading.postcodes or reading.regions)
            return []
        # Which name a slip was meant for is not settled by which street has the number.
        for rival in namings if naming.is_guess else ():
            if rival.span == naming.span and rival is not naming and not (rival.needs_house or rival.inexact):
                others = self.search.meanings(rival, reading)
                matches += [other for other in others if all(other.feature != m.feature for m in matches)]
                matches = matches if reading.number else distinct(self.tables, matches)
        return self._noted(matches, naming, reading)

    def _options(self, naming: Naming, thorough: bool) -> Iterator[_Option]:
        """Yield the readings around a name that leave no word unexplained."""
        query = self.query
        streets = self.tables.streets_among(naming.features)
        for reading in query.readings(naming.span):
            if reading.number and not streets:
                continue
            if thorough:
                reading = excused(query, naming.span, reading) if streets else query.explained(reading)
            if reading.strangers or (reading.venues and not streets):
                continue
            has_house = bool(reading.number) and self.search.has_house(streets, reading)
            if reading.number and not has_house and query.is_postcode(naming.span, reading):
                continue
            if has_house or not (naming.needs_house or naming.is_typo):
                yield _Option(naming, reading, has_house, is_street=bool(streets))

    def _preference(self, option: _Option) -> tuple[int, ...]:
        naming = option.naming
        reading = option.reading
        has_house = option.has_house
        start, end = naming.span
        # Of two areas, as in "Helsinki, Kamppi", the smaller is meant.
        area = None if has_house else self.query.areas.get(naming.span)
        size = len(self.tables.members_of(area.texts)) if area else 0
        is_whole = naming.span == (0, len(self.query.tokens))
        return (
            not has_house,
            not is_whole,
            not has_house and len(naming.inexact) == len(naming.features),
            len(reading.postcodes),
            not reading.number,
            len(reading.passed_over + reading.unjudged),
            not has_house and not reading.number.isalnum(),  # "15, 2º" is number 15
            size,
            start - end,
            start,
            naming.needs_house,
        )

    def _meanings(self, option: _Option) -> tuple[list[Match], Reading]:
        """Return an option's matches, and its reading less any firm that the map lacks at the address."""
        naming = option.naming
        reading = option.reading
        matches = self.search.meanings(naming, reading)
        if not matches and reading.venues and option.has_house and are_firms(self.tables, reading.venues):
            note = f"The map has no {self.tables.name(reading.venues[0])} at this address."
            reading = replace(reading, venues=())
            matches = [match.noting(note) for match in self.search.meanings(naming, reading)]
        if (naming.needs_house or naming.is_typo) and not reading.venues:
            streets = sorted({match.feature for match in matches})
            houses = mapped_houses(self.tables, streets, reading.number, naming.inexact)
            matches = [match for match in matches if any(match.point == house.point for house in houses)]
        return matches, reading

    def _noted(self, matches: list[Match], naming: Naming, reading: Reading) -> list[Match]:
        if reading.passed_over:
            note = f"Passed over {', '.join(map(repr, reading.passed_over))}."
            matches = [match.noting(note) for match in matches]
        if reading.unjudged:
            note = f"The map does not say whether this is in {', '.join(reading.unjudged).title()}."
            matches = [match.noting(note) for match in matches]
        is_guess = naming.is_guess or reading.has_typo
        return [self._as_read(m) if is_guess or m.feature in naming.inexact else m for m in matches]

    def _as_read(self, match: Match) -> Match:
        return match.noting(f"Read {self.text!r} as {match.label!r}.")

    def _junction(self, namings: list[Naming]) -> list[Match] | None:
        query = self.query
        between = joints(self.query)
        pairs = [(a, b) for a in namings for b in namings if (a.span[1], b.span[0]) in between]
        pairs.sort(key=lambda pair: pair[0].span[0] - pair[1].span[1])
        outcome: list[Match] | None = None
        for first, second in pairs:
            start = first.span[0]
            if all(token.word in lists.JUNCTION_OPENINGS for token in query.tokens[:start]):
                start = 0
            streets, others = (self.tables.streets_among(naming.features) for naming in (first, second))
            unnumbered = [each for each in query.readings((start, second.span[1])) if not each.number]
            if not (streets and others):
                continue
            reading = query.explained(unnumbered[0])
            if reading.strangers or reading.venues:
                continue
            if matches := self.search.junctions(streets, others, reading):
                is_guess = first.is_guess or second.is_guess or first.inexact or second.inexact
                return [self._as_read(match) if is_guess else match for match in matches]
            outcome = []
        return outcome


def _inside(inner: Span, outer: Span) -> bool:
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]
