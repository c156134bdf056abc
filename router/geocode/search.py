"""Choosing among the readings of a text, and finding what the chosen one means."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from router.core.geometry import E7
from router.geocode import namesakes
from router.geocode import words as lists
from router.geocode.areas import Locality
from router.geocode.features import distinct, feature_match, junctions
from router.geocode.houses import estimated_house, mapped_houses
from router.geocode.importance import partial_namings, weightiest
from router.geocode.matches import Match, address_label
from router.geocode.naming import (
    Naming,
    exact_namings,
    loose_namings,
    merged,
    mistyped_namings,
    townless_namings,
)
from router.geocode.numbers import mapped_numbers
from router.geocode.postcodes import district_matches, postcode_matches
from router.geocode.query import MAX_TOKENS, Query, Reading, Span
from router.geocode.records import Fit, Point, Rank, metres
from router.geocode.shortened import shortened_namings
from router.geocode.spans import joint_spans, joints, name_spans, place_spans, typo_spans
from router.geocode.spelling import tokens_of, words_of
from router.geocode.surroundings import excused
from router.geocode.tables import Tables

MAX_CANDIDATES = 50  # of a name with many more bearers, only a sample is offered
SAMPLE = 10
AT_ADDRESS_M = 100  # a venue without an address of its own is at any this near
NEAR_POINT_M = 2000
SAME_TOWN_M = 3000  # where the map names no towns
_NEAR = re.compile(r"\bnear (-?[0-9]{1,2}\.[0-9]+), ?(-?[0-9]{1,3}\.[0-9]+)\s*$", re.IGNORECASE)


def near_qualifier(point: Point) -> str:
    """Return the words that choose a match which no town or street sets apart."""
    return f" near {point[0] / E7:.6f}, {point[1] / E7:.6f}"


def split_near(text: str) -> tuple[str, Point | None]:
    """Return the text without its `near_qualifier`, and the point that this gives."""
    if near := _NEAR.search(text):
        return text[: near.start()], (round(float(near[1]) * E7), round(float(near[2]) * E7))
    return text, None


class _Option(NamedTuple):
    naming: Naming
    reading: Reading
    has_house: bool
    is_street: bool


class Search:
    """The meanings of one text. Of a name with far more than `enough` bearers, it may give a sample.

    A hasty search finds nothing where it would have to hold very many namesakes against a state or country.
    """

    def __init__(
        self, tables: Tables, text: str, enough: int = MAX_CANDIDATES, is_hasty: bool = False
    ) -> None:
        self.enough, self.is_hasty = enough, is_hasty
        self.is_cut_short = False  # the map may have more meanings than were found
        self._shortlists: dict[tuple[tuple[int, ...], Reading], list[int]] = {}
        self.tables, self.text = tables, " ".join(text.split())
        self.is_misplaced = False  # the name is known, but not where the text puts it
        text, self.near = split_near(text)
        tokens = tokens_of(text)
        self.query = Query(tables, tokens if len(tokens) <= MAX_TOKENS else [])
        self.namings = exact_namings(self.query)
        self._inexact = frozenset[int]()  # those of the naming that is being resolved

    def matches(self) -> list[Match]:
        """Return the equally good meanings of the text."""
        matches = next((found for found in self._attempts() if found is not None), [])
        matches = matches or self._without_district()
        if (near := self.near) and matches:
            nearest = min(matches, key=lambda match: metres(near, match.point))
            qualified = nearest._replace(qualifier=near_qualifier(nearest.point))
            return [qualified] if metres(near, nearest.point) <= NEAR_POINT_M else []
        return matches

    def _attempts(self) -> Iterator[list[Match] | None]:
        """Yield None until a reading explains every word. Its result stands even if it is empty."""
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
        yield self._choose(self.namings, thorough=True)
        yield district_matches(query)
        for thorough in (False, True):
            spans = typo_spans(query, thorough)
            yield self._choose(townless_namings(self.query, spans), thorough)
            mistyped = mistyped_namings(self.query, spans)
            yield self._choose(mistyped, thorough)
            self.namings += mistyped
        if joints(query):
            mistyped = [
                naming for span in joint_spans(query) for naming in mistyped_namings(self.query, [span])
            ]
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
            if not query.may_be_district(district := reading.strangers[0], naming.span):
                continue
            explained = query.explained(reading)
            if explained.regions or explained.has_typo:  # the map has judged it
                continue
            reading = replace(reading, strangers=(), unjudged=(query.words(district),))
            if matches := self._meanings(naming, self.tables.streets_among(naming.features), reading):
                return self._noted(matches, naming, reading)
        return []

    def _shortlist(self, features: list[int], reading: Reading) -> list[int]:
        """Return the features that may be where the text says, with one of those that cannot."""
        if len(features) <= namesakes.FEW:
            return features
        key = tuple(features), reading
        if key not in self._shortlists:
            kept = namesakes.within(self.tables, features, Locality(self.tables, reading))
            if self.near:
                kept = namesakes.around(self.tables, kept, [self.near], NEAR_POINT_M)
            self._shortlists[key] = namesakes.with_witness(self.tables, kept, features, reading.number)
        return self._shortlists[key]

    def _has_house(self, streets: list[int], reading: Reading) -> bool:
        having = namesakes.with_number(self.tables, self._shortlist(streets, reading), reading.number)
        return next(having, None) is not None

    def _choose(self, namings: list[Naming], thorough: bool) -> list[Match] | None:
        options = []
        for naming in namings:
            streets = self.tables.streets_among(naming.features)
            for reading in self.query.readings(naming.span):
                if reading.number and not streets:
                    continue
                if thorough:
                    query = self.query
                    reading = excused(query, naming.span, reading) if streets else query.explained(reading)
                if reading.strangers or (reading.venues and not streets):
                    continue
                has_house = bool(reading.number) and self._has_house(streets, reading)
                if reading.number and not has_house and self.query.is_postcode(naming.span, reading):
                    continue
                if has_house or not (naming.needs_house or naming.is_typo):
                    options.append(_Option(naming, reading, has_house, is_street=bool(streets)))
        # "100 E Main St" is on East Main Street, whether or not Main Street has a number 100E.
        street_spans = {
            option.naming.span for option in options if option.is_street and option.reading.number
        }
        options = [
            option for option in options if not any(_inside(option.naming.span, s) for s in street_spans)
        ]
        if not options:
            return None
        best = min(options, key=self._preference)
        naming, reading = best.naming, best.reading
        matches = self._meanings(naming, naming.features, reading)
        if not matches and reading.venues and best.has_house and self._are_firms(reading.venues):
            note = f"The map has no {self.tables.name(reading.venues[0])} at this address."
            reading = replace(reading, venues=())
            matches = [match.noting(note) for match in self._meanings(naming, naming.features, reading)]
        if (naming.needs_house or naming.is_typo) and not reading.venues:
            streets = sorted({match.feature for match in matches})
            houses = mapped_houses(self.tables, streets, reading.number, naming.inexact)
            matches = [match for match in matches if any(match.point == house.point for house in houses)]
        if not matches:
            self.is_misplaced = bool(reading.areas or reading.postcodes or reading.regions)
            return []
        # Which name a slip was meant for is not settled by which street has the number.
        for rival in namings if naming.is_guess else ():
            if rival.span == naming.span and rival is not naming and not (rival.needs_house or rival.inexact):
                others = self._resolve(rival.features, reading)
                matches += [other for other in others if all(other.feature != m.feature for m in matches)]
                matches = matches if reading.number else distinct(self.tables, matches)
        return self._noted(matches, naming, reading)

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

    def _are_firms(self, names: tuple[int, ...]) -> bool:
        bearers = [feature for name in names for feature in self.tables.bearers_of(name)]
        return not self.tables.of_rank(bearers, Rank.SETTLEMENT, Rank.STATION, Rank.STREET)

    def _meanings(self, naming: Naming, features: list[int], reading: Reading) -> list[Match]:
        """Within one town, a street that has the typed name beats one that merely shortens to it."""
        self._inexact = naming.inexact
        matches = self._resolve(features, reading)
        exact = [m for m in matches if m.feature not in naming.inexact and m.precision != "place"]

        def is_beaten(match: Match) -> bool:
            towns = self.tables.settings["town"]
            town = towns[match.setting]
            rivals = (other for other in exact if towns[other.setting] == town)
            return any(town or metres(match.point, other.point) <= SAME_TOWN_M for other in rivals)

        return [match for match in matches if match.feature not in naming.inexact or not is_beaten(match)]

    def _preference(self, option: _Option) -> tuple[int, ...]:
        naming, reading, has_house = option.naming, option.reading, option.has_house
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

    def _resolve(self, features: list[int], reading: Reading) -> list[Match]:
        locality = Locality(self.tables, reading)
        if reading.number or reading.venues:
            features = self.tables.streets_among(features)
        features = self._shortlist(features, reading)
        if (
            self.is_hasty
            and len(features) > MAX_CANDIDATES
            and locality.is_given
            and not len(locality.boxes())
        ):
            return []
        if len(features) > self.enough + namesakes.FEW and not (
            locality.is_given or self.near or reading.venues
        ):
            # Some of the first may turn out to be one place, so more are tried than are needed.
            count = min(self.enough + 2, SAMPLE)
            first = namesakes.foremost(self.tables, features, reading.number, count)
            matches = self._matches_among(first, reading, locality)
            if len(first) < count:  # no other street has the number
                return matches
            if len(matches) > 1:
                self.is_cut_short = True
                return matches
        return self._matches_among(features, reading, locality)

    def _matches_among(self, features: list[int], reading: Reading, locality: Locality) -> list[Match]:
        if reading.number:
            matches, rivals = self._addresses(features, reading.number, locality)
        else:
            matches, rivals = self._features(features, locality), len(features)
        if reading.venues:
            return self._venues(reading, matches, locality)
        if rivals > 1 and reading.areas:
            qualifier = "".join(f", {self.tables.texts[min(area.texts)]}" for area in reading.areas)
            return [match._replace(qualifier=qualifier) for match in matches]
        return matches

    def _features(self, features: list[int], locality: Locality) -> list[Match]:
        matches = [feature_match(self.tables, feature, locality, self.near) for feature in features]
        if self.near:
            return [match for match in matches if locality.score(match.point, match.setting) >= 0]
        return weightiest(
            self.tables, distinct(self.tables, locality.best(matches, Fit.WITHIN), self._inexact)
        )

    def _addresses(self, streets: list[int], number: str, locality: Locality) -> tuple[list[Match], int]:
        """Return the houses or their stand-ins, and how many there were before the locality chose."""
        tables = self.tables
        mapped = mapped_houses(tables, streets, number, self._inexact)
        houses = locality.best(mapped)
        is_sure = all(fit >= Fit.WITHIN for h in houses for fit in locality.fits(h.point, h.setting))
        if houses and is_sure and not self.near:
            return houses, len(mapped)
        stretches = self._features(streets, locality)
        if houses and not is_sure:
            # The street in the town that was typed beats the number in the town next to it.
            scores = [locality.score(match.point, match.setting, Fit.WITHIN) for match in stretches]
            own = [feature_match(tables, house.feature, locality) for house in houses]
            if all(locality.score(m.point, m.setting, Fit.WITHIN) < max(scores, default=0) for m in own):
                houses = []
        if houses and not self.near:
            return houses, len(mapped)
        if mapped and not houses:  # only a street that is known to be there outweighs the house elsewhere
            stretches = [
                s for s in stretches if max(locality.fits(s.point, s.setting), default=0) >= Fit.NEAR
            ]
        matches = houses
        for stretch in stretches:
            if all(house.feature != stretch.feature for house in houses):
                estimate = estimated_house(tables, stretch.feature, number)
                if any(house.feature == stretch.feature for house in mapped):
                    continue  # the street has the number, but in another town
                if estimate and locality.score(estimate.point, estimate.setting) >= 0:
                    matches.append(estimate.noting(stretch.note))
                else:
                    matches.append(stretch.noting(f"The map has no number {number}; the street stands in."))
        return matches, len(streets)

    def _venues(self, reading: Reading, addresses: list[Match], locality: Locality) -> list[Match]:
        """Return the places of the typed name that are at one of these addresses or streets."""
        tables = self.tables
        named = sorted({feature for name in reading.venues for feature in tables.bearers_of(name)})
        if not addresses:
            return []
        longest_m = max(tables.feature(address.feature).radius_m for address in addresses)
        points = [address.point for address in addresses]
        named = namesakes.around(tables, named, points, longest_m + AT_ADDRESS_M + NEAR_POINT_M)
        addressed, nearby = [], []
        for feature in named:
            facts, match = tables.feature(feature), feature_match(tables, feature, locality)
            spelt_out, implied = mapped_numbers(tables.texts[facts.number])
            has_number = not reading.number or reading.number in spelt_out + implied
            for address in addresses if facts.rank != Rank.STREET else ():
                street = tables.feature(address.feature)
                reach_m = facts.radius_m + AT_ADDRESS_M + street.radius_m * (address.precision == "street")
                apart_m = metres(match.point, address.point)
                qualified = match._replace(qualifier=f", {address_label(address.street, reading.number)}")
                if facts.street == street.name and has_number and apart_m <= reach_m + NEAR_POINT_M:
                    addressed.append(qualified)
                elif apart_m <= reach_m and self._is_beside(match.point, address, facts.radius_m):
                    nearby.append(qualified)
        return distinct(tables, addressed or nearby)

    def _is_beside(self, point: Point, address: Match, radius_m: int) -> bool:
        if address.precision != "street":
            return True
        along = self.tables.points_of(address.feature)
        return any(metres(point, other) <= radius_m + AT_ADDRESS_M for other in along)

    def _junction(self, namings: list[Naming]) -> list[Match] | None:
        query, between = self.query, joints(self.query)
        pairs = [(a, b) for a in namings for b in namings if (a.span[1], b.span[0]) in between]
        pairs.sort(key=lambda pair: pair[0].span[0] - pair[1].span[1])
        outcome: list[Match] | None = None
        for first, second in pairs:
            start = first.span[0]
            if all(token.word in lists.JUNCTION_OPENINGS for token in query.tokens[:start]):
                start = 0
            streets, others = (self.tables.streets_among(naming.features) for naming in (first, second))
            readings = [r for r in query.readings((start, second.span[1])) if not r.number]
            if (
                not streets
                or not others
                or (reading := query.explained(readings[0])).strangers
                or reading.venues
            ):
                continue
            streets, others = self._shortlist(streets, reading), self._shortlist(others, reading)
            matches = Locality(self.tables, reading).best(junctions(self.tables, streets, others))
            if matches:
                is_guess = first.is_guess or second.is_guess or first.inexact or second.inexact
                return [self._as_read(match) if is_guess else match for match in matches]
            outcome = []
        return outcome


def _inside(inner: Span, outer: Span) -> bool:
    return inner != outer and outer[0] <= inner[0] and inner[1] <= outer[1]
