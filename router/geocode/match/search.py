"""The search for the best answer to one text.

Each way of matching a name has a least penalty, and so has each parse. The search tries them from the
cheapest, and skips any that can no longer come within a tie of the best candidate so far. So an exact
address never pays for the search for typos.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from router.core import words as lists
from router.core.arrays import Array, records
from router.core.geometry import E7, great_circle_m
from router.core.place import Precision
from router.core.text import name_key
from router.geocode.index.records import (
    GUESSED_TOWN,
    SPOT,
    House,
    Point,
    Rank,
    Source,
    metres,
    offsets_m,
)
from router.geocode.index.tables import FEW, Tables
from router.geocode.match import names
from router.geocode.match.houses import (
    MAX_DOUBT_M,
    MIN_DOUBT_M,
    SAME_HOUSE_M,
    SURE_M,
    address_label,
    house_label,
    houses_numbered,
    place_missing_house,
)
from router.geocode.match.names import NameMatch
from router.geocode.match.score import (
    FOUND_PENALTY,
    LOCATING,
    NAME_PENALTY,
    OUTSIDE_TOWN_PENALTY,
    REFUSED,
    TIE,
    Fit,
    Found,
    Method,
    Scorer,
    text_penalty,
)
from router.geocode.parse.query import UNEXPLAINED, Label, Parse, Part, Query, Span, split_near
from router.geocode.parse.tokens import mapped_numbers

NO_FEATURE = -1  # of the middle of an area
MAX_CANDIDATES = 50  # of a name with more features, and no town to choose by, only a sample is offered
SAMPLE = 10
NEAR_POINT_M = 2000  # from the point in "Kiosk near 60.17, 24.94"
AT_ADDRESS_M = 100  # a venue is at any address this near to its outline
OWN_ADDRESS_M = 2000  # and at its own address from so much further off
MAX_POSTCODE_RADIUS_M = 2000  # in a larger postcode, a number alone cannot tell a house
MAX_POSTCODE_LOCALITIES = 64
NAMESAKE_AREA_M = 50_000  # if a quarter of an area lies so far from the rest, two areas share the name

# When two candidates are one answer. Distances between features are from outline to outline.
SAME_POINT_M = 10  # for houses on streets of different names
SAME_DOOR_M = 60  # for houses in different towns, one of which is then a mapper's slip
SAME_JUNCTION_M = 150  # dual carriageways cross at up to four nodes
SAME_RANK_M = {Rank.SETTLEMENT: 1000, Rank.STATION: 400, Rank.SIGHT: 100, Rank.VENUE: 25, Rank.MINOR: 300}
LOWER_RANK_M = {Rank.SETTLEMENT: 2000, Rank.STATION: 500, Rank.STREET: 300, Rank.SIGHT: 200, Rank.VENUE: 300}

# The ways to match a name that is not exact, each after the cheapest Method that it gives.
INEXACT_MATCHERS = (
    (Method.REORDERED, names.reordered_matches),
    (Method.SHORTENED, names.shortened_matches),
    (Method.PARTIAL, names.partial_matches),
    (Method.MISTYPED, names.mistyped_matches),
    (Method.OTHER_TYPE, names.other_type_matches),
)


class Candidate(NamedTuple):
    """A possible answer, with the evidence that its score came from."""

    score: int
    point: Point
    locality: int
    feature: int
    label: str
    precision: Precision
    found: Found
    method: Method = Method.EXACT
    fits: tuple[tuple[Part, Fit], ...] = ()
    parse: Parse = Parse((0, 0), "", ())
    doubt_m: float = 0.0
    source: int = Source.SPELT_OUT  # of a house
    neighbours: tuple[int, ...] = ()  # the mapped numbers that an estimate rests on


class Search:
    """The search for one text."""

    def __init__(self, tables: Tables, text: str) -> None:
        self.tables = tables
        self.text, self.near = split_near(tables, text)
        self.query = Query(tables, self.text)
        self.name_matches: list[NameMatch] = []
        self.is_cut_short = False  # the map may have more answers than were found
        self.is_misplaced = False  # a name was found, but not where the text puts it
        self._candidates: list[Candidate] = []
        self._limit = REFUSED - 1  # the worst score that still matters

    def answers(self) -> list[Candidate]:
        """Return the distinct places that fit best, the likeliest first: none, one, or several that tie."""
        query = self.query
        # A street's whole name, with a number that the street has, needs no other reading.
        bare = query.bare_spans()
        self._try(names.exact_matches(query, bare))
        if self._limit > TIE:
            self._try(names.exact_matches(query, [span for span in query.names if span not in bare]))
        if self._limit >= FOUND_PENALTY[Found.AREA]:
            for area in query.areas.values():
                self._try_area(area)
        if self._limit >= NAME_PENALTY[Method.REORDERED]:
            self._try_junctions()
            spans = names.open_spans(query)
            for method, matcher in INEXACT_MATCHERS:
                for span in spans:
                    if self._least_penalty(method, span) <= self._limit:
                        self._try(matcher(query, span))
                self._try_junctions()
        best = [candidate for candidate in self._candidates if candidate.score <= self._limit]
        if near := self.near:
            return sorted(best, key=lambda candidate: metres(near, candidate.point))[:1]
        return distinct(self.tables, best)

    def _add(self, candidate: Candidate) -> bool:
        """Keep a candidate if its score still matters, and tell whether it does."""
        if self.near and metres(self.near, candidate.point) > NEAR_POINT_M:
            return False
        if candidate.score > self._limit:
            self.is_misplaced |= any(part.label in LOCATING or part.codes for part, _ in candidate.fits)
            return False
        self._candidates.append(candidate)
        self._limit = min(self._limit, candidate.score + TIE)
        return True

    def _least_penalty(self, method: Method, span: Span) -> int:
        """Return a score that no candidate can beat if its name is this span, matched in this way."""
        query = self.query
        if any(at in joint for joint in query.joints for at in span):
            return NAME_PENALTY[method]
        penalties = [FOUND_PENALTY[Found.FEATURE] + text_penalty(query.plain_parse(span))]
        with_number = FOUND_PENALTY[Found.NUMBERED_PLACE if method is Method.PARTIAL else Found.HOUSE]
        penalties += [with_number + text_penalty(parse) for parse in query.numbered_parses(span)]
        return NAME_PENALTY[method] + min(penalties)

    def _try(self, found: Iterable[NameMatch]) -> None:
        """Add the candidates of these names: first with a house number, which mostly settles the text."""
        matches = list(found)
        self.name_matches += matches
        numbered = [(match, parse) for match in matches for parse in self.query.numbered_parses(match.span)]
        if len(numbered) > 1:
            numbered.sort(key=lambda pair: text_penalty(pair[1]))
        for match, parse in numbered:
            if NAME_PENALTY[match.method] + text_penalty(parse) <= self._limit:
                self._try_parse(match, Scorer(self.query, parse))
        for match in matches:
            least = NAME_PENALTY[match.method] + FOUND_PENALTY[Found.FEATURE]
            if least <= self._limit:
                scorer = Scorer(self.query, self.query.plain_parse(match.span))
                if least + scorer.text_penalty <= self._limit:
                    self._try_parse(match, scorer)

    def _try_parse(self, match: NameMatch, scorer: Scorer) -> None:
        """Add a name's features or, if a number was typed, their mapped houses and then their estimates."""
        tables = self.tables
        features = self._shortlist(match.features, scorer)
        is_many = len(features) > MAX_CANDIDATES and not self.near and not len(scorer.search_area[0])
        if not scorer.parse.number:
            found = (self._feature(match, scorer, feature) for feature in sorted(features, key=tables.rank))
            self._add_all(found, scorer, is_many)
            return
        streets = tables.streets_among(features)
        least = NAME_PENALTY[match.method] + scorer.text_penalty
        unnumbered = []

        def mapped_houses() -> Iterator[Candidate]:
            # Houses outside the typed town are slow to judge, and one inside it mostly rules them out.
            has_choice = len(streets) > 1 and bool(scorer.judged) and not is_many
            outside = []
            for street in streets:
                houses = houses_numbered(tables, street, scorer.parse.number)
                if not houses:
                    unnumbered.append(street)
                for house in houses:
                    if has_choice and scorer.is_outside_town(house.locality):
                        outside.append((street, house))
                    else:
                        yield self._house(match.method, scorer, street, house)
            if least + OUTSIDE_TOWN_PENALTY <= self._limit:
                yield from (self._house(match.method, scorer, *each) for each in outside)

        self._add_all(mapped_houses(), scorer, is_many)
        if least + FOUND_PENALTY[Found.ESTIMATE] <= self._limit:
            self._add_all(
                (self._estimate(match.method, scorer, street) for street in unnumbered), scorer, is_many
            )
            places = sorted(set(features).difference(streets))[:MAX_CANDIDATES]
            self._add_all((self._feature(match, scorer, place) for place in places), scorer, False)

    def _add_all(self, candidates: Iterable[Candidate], scorer: Scorer, is_many: bool) -> None:
        """Add candidates. Of very many, stop at a sample that is enough to show the text to be ambiguous."""
        added = []
        for candidate in candidates:
            if candidate.score <= self._limit and scorer.parse.parts:
                candidate = self._at_venue(candidate, scorer.parse)
            if self._add(candidate) and is_many:
                added.append(candidate)
                if len(added) % SAMPLE == 0 and len(distinct(self.tables, added)) > 1:
                    self.is_cut_short = True
                    return

    def _shortlist(self, features: list[int], scorer: Scorer) -> list[int]:
        """Return the features that may be where the text says, so a country costs what a city does."""
        if len(features) <= FEW:
            return features
        kept = self.tables.features_near(features, *scorer.search_area)
        self.is_misplaced |= not kept
        return self.tables.features_near(kept, boxes_at([self.near]), NEAR_POINT_M) if self.near else kept

    # The kinds of candidate.

    def _candidate(
        self,
        scorer: Scorer,
        method: Method,
        found: Found,
        point: Point,
        locality: int,
        feature: int,
        label: str,
        precision: Precision,
    ) -> Candidate:
        fits = scorer.fits(point, locality)
        score = scorer.score(method, found, fits)
        evidence = tuple(zip(scorer.judged, fits, strict=True)) if fits else ()
        return Candidate(
            score, point, locality, feature, label, precision, found, method, evidence, scorer.parse
        )

    def _house(self, method: Method, scorer: Scorer, street: int, house: House) -> Candidate:
        label = house_label(self.tables, house)
        candidate = self._candidate(
            scorer, method, Found.HOUSE, house.point, house.locality, street, label, "house"
        )
        if house.source == Source.INTERPOLATED:
            return candidate._replace(precision="interpolated", source=house.source, doubt_m=MIN_DOUBT_M)
        return candidate if house.source == Source.SPELT_OUT else candidate._replace(source=house.source)

    def _feature(self, match: NameMatch, scorer: Scorer, feature: int) -> Candidate:
        """Return a street or place at its most central spot, of those that fit the text best."""
        tables = self.tables
        facts = tables.feature(feature)
        spots = tables.spots_of(feature)
        spot = spots[0]
        if near := self.near:
            spot = min(spots, key=lambda spot: metres(near, spot.point))
        elif scorer.judged and len(spots) > 1:
            spot = min(spots, key=lambda spot: scorer.fit_penalty(scorer.fits(spot.point, spot.locality)))
        found = Found.NUMBERED_PLACE if scorer.parse.number else Found.FEATURE
        precision: Precision = "street" if facts.rank == Rank.STREET else "place"
        label = tables.texts[facts.name]
        is_station = facts.rank == Rank.STATION and match.method is Method.PARTIAL
        if is_station and label == tables.texts[tables.town(spot.locality)]:
            label += " station"  # or it would read as the town
        candidate = self._candidate(
            scorer, match.method, found, spot.point, spot.locality, feature, label, precision
        )
        penalty = scorer.feature_penalty(feature, facts, match.method, match.omitted_words)
        doubt_m = facts.radius_m + metres(spot.point, spots[0].point)
        if scorer.parse.number:  # the house may stand anywhere around a square
            doubt_m += SURE_M
        return candidate._replace(score=candidate.score + penalty, doubt_m=doubt_m)

    def _estimate(self, method: Method, scorer: Scorer, street: int) -> Candidate:
        """Return the candidate for a house that the street lacks."""
        tables = self.tables
        name = tables.texts[tables.feature(street).name]
        estimate, locality = place_missing_house(scorer, street)
        is_placed = bool(estimate.neighbours or estimate.is_by_grid)
        label = address_label(name, scorer.parse.number) if is_placed else name
        precision: Precision = "interpolated" if is_placed else "street"
        found = Found.OUT_OF_RANGE if estimate.is_out_of_range else Found.ESTIMATE
        candidate = self._candidate(scorer, method, found, estimate.point, locality, street, label, precision)
        if candidate.score > self._limit and scorer.judged:
            # The position is a guess, so it is enough that the text fits some part of the street.
            spot = self._feature(NameMatch(scorer.parse.name, method, []), scorer, street)
            score = scorer.score(method, found, [fit for _, fit in spot.fits])
            candidate = candidate._replace(score=min(score, candidate.score), fits=spot.fits)
        return candidate._replace(doubt_m=estimate.doubt_m, neighbours=estimate.neighbours)

    def _at_venue(self, address: Candidate, parse: Parse) -> Candidate:
        """Return the place that the text names beside an address, if the map has it there."""
        tables = self.tables
        if tables.rank(address.feature) != Rank.STREET:
            return address
        unexplained = [part for part in parse.parts if part.label in UNEXPLAINED]
        # Where the text opens with a venue, a place that follows the address only describes its surroundings.
        for part in [part for part in unexplained if part.span < parse.name] or unexplained:
            named = [
                one for name in self.query.names.get(part.span, ()) for one in tables.features_named(name)
            ]
            if not named and address.found is not Found.HOUSE and part.span < parse.name:
                named = [match.features[0] for match in names.partial_matches(self.query, part.span)]
            if (venue := _venue_among(tables, named, address)) is not None:
                facts = tables.feature(venue)
                spot = tables.spots_of(venue)[0]
                street = tables.texts[tables.feature(address.feature).name]
                return address._replace(
                    point=spot.point,
                    feature=venue,
                    label=f"{tables.texts[facts.name]}, {address_label(street, parse.number)}",
                    precision="place",
                    found=Found.FEATURE,
                    fits=tuple(pair for pair in address.fits if pair[0] is not part),
                    parse=parse._replace(parts=tuple(other for other in parse.parts if other is not part)),
                    doubt_m=facts.radius_m,
                    neighbours=(),
                )
        return address

    def _try_junctions(self) -> None:
        """Add the places at which two streets meet, if the text has a name on each side of an "&"."""
        query = self.query
        tables = self.tables
        if not query.joints:
            return
        matches = self.name_matches
        pairs = [(a, b) for a in matches for b in matches if (a.span[1], b.span[0]) in query.joints]
        for first, second in pairs:
            is_opened = all(token.word in lists.JUNCTION_OPENINGS for token in query.tokens[: first.span[0]])
            scorer = Scorer(query, query.plain_parse((0 if is_opened else first.span[0], second.span[1])))
            method = max(first.method, second.method, key=NAME_PENALTY.__getitem__)
            others_at: dict[int, list[int]] = {}
            for other in tables.streets_among(self._shortlist(second.features, scorer)):
                for junction in tables.crossings_of(other)["junction"].tolist():
                    others_at.setdefault(junction, []).append(other)
            for street in tables.streets_among(self._shortlist(first.features, scorer)):
                for lat, lon, locality, junction in tables.crossings_of(street).tolist():
                    for other in set(others_at.get(junction, ())) - {street}:
                        label = " & ".join(tables.texts[tables.feature(one).name] for one in (street, other))
                        self._add(
                            self._candidate(
                                scorer, method, Found.JUNCTION, (lat, lon), locality, street, label, "street"
                            )
                        )

    def _try_area(self, area: Part) -> None:
        """Add the middle of a town, district or postcode, or a house that its postcode alone gives away."""
        if self._limit < FOUND_PENALTY[Found.AREA] or area.label is Label.REGION:
            return
        span = self._whole_postcode(area.span) if area.label is Label.POSTCODE else area.span
        for parse in self.query.parses(span) if span else ():
            scorer = Scorer(self.query, parse)
            if scorer.text_penalty > self._limit or scorer.area_penalty(area):
                continue
            localities = self.tables.localities_in(area.areas)
            if not parse.number:
                self._add_middles(scorer, area, localities)
            elif area.label is Label.POSTCODE and len(localities) <= MAX_POSTCODE_LOCALITIES:
                self._add_houses_in(scorer, localities)

    def _whole_postcode(self, span: Span) -> Span | None:
        """Return a postcode's span with any country's letters, or None if it is only a part of a postcode."""
        query = self.query
        start, end = span
        if start and query.tokens[start].gap == "-" and query.postcode_end(start - 1, end) == end:
            return (start - 1, end) if query.tokens[start - 1].word.isalpha() else None
        is_cut = any(query.postcode_end(at, len(query.tokens)) > end for at in range(start + 1))
        is_end = any(query.postcode_end(at, end) > start for at in range(start))
        return None if is_cut or is_end else span

    def _add_houses_in(self, scorer: Scorer, localities: Array) -> None:
        tables = self.tables
        middles, radii_m = _circles(tables, localities)
        if not len(localities) or radii_m.max() > MAX_POSTCODE_RADIUS_M:
            return
        streets = set[int]()
        for (lat, lon, _), radius_m in zip(middles.tolist(), radii_m.tolist(), strict=True):
            streets.update(tables.streets_around((lat, lon), radius_m + 1))
        for street in sorted(streets):
            for house in houses_numbered(tables, street, scorer.parse.number):
                if house.locality in localities:
                    self._add(self._house(Method.BY_POSTCODE, scorer, street, house))

    def _add_middles(self, scorer: Scorer, area: Part, localities: Array) -> None:
        """Add the middle of an area, as far as it lies in the other areas that the text names."""
        tables = self.tables
        for other in scorer.judged:
            if other.areas and (is_shared := np.isin(localities, tables.localities_in(other.areas))).any():
                localities = localities[is_shared]
        if not len(localities):
            return
        middles, radii_m = _circles(tables, localities)
        origin: Point = middles.item(middles["lat"].argsort()[len(middles) // 2])[:2]
        points = offsets_m(middles, origin)
        is_far = np.abs(points) > NAMESAKE_AREA_M
        for chosen in (~is_far, is_far) if is_far.mean() >= 0.25 else (~is_far,):
            # A locality of one mistagged house has no size, and so next to no say.
            mean = np.average(points[chosen], weights=radii_m[chosen] + 1)
            apart_m = np.abs(points[chosen] - mean)
            lat, lon, locality = middles[chosen].item(apart_m.argmin())
            name = tables.texts[min(area.areas)]
            candidate = self._candidate(
                scorer, Method.EXACT, Found.AREA, (lat, lon), locality, NO_FEATURE, name, "place"
            )
            self._add(candidate._replace(doubt_m=float(np.quantile(apart_m + radii_m[chosen], 0.9))))


def boxes_at(points: list[Point]) -> Array:
    """Return a box of no size at each point, as `Tables.features_near` takes them."""
    return np.tile(np.array(points, np.int64).reshape(-1, 2), 2)


def _venue_among(tables: Tables, features: list[int], address: Candidate) -> int | None:
    """Return the place that has this address, or else one beside it. Beside a street is anywhere along it."""
    street = tables.feature(address.feature)
    is_house = address.found is Found.HOUSE
    venues = []
    for feature in tables.features_near(
        features, boxes_at([address.point]), 2 * street.radius_m + OWN_ADDRESS_M
    ):
        facts = tables.feature(feature)
        spelt_out, implied = mapped_numbers(tables.texts[facts.number])
        has_address = facts.street == street.name and address.parse.number in ("", *spelt_out, *implied)
        is_poorer_answer = facts.rank == Rank.MINOR and is_house and not has_address
        if facts.rank in (Rank.STREET, Rank.SETTLEMENT) or is_poorer_answer:
            continue
        point = tables.spots_of(feature)[0].point
        apart_m = metres(point, address.point)
        beside_m = apart_m if is_house else np.abs(offsets_m(tables.shape_of(address.feature), point)).min()
        if beside_m <= facts.radius_m + (OWN_ADDRESS_M if has_address else AT_ADDRESS_M):
            venues.append((not has_address, facts.rank, apart_m, feature))
    return min(venues)[-1] if venues else None


def _circles(tables: Tables, localities: Array) -> tuple[Array, Array]:
    """Return the middle of each locality's box as a SPOT record, and the metres from there to a corner."""
    rows = tables.localities.take(localities)
    lat = rows["south"] / 2 + rows["north"] / 2
    lon = rows["west"] / 2 + rows["east"] / 2
    radii_m = great_circle_m(lat / E7, lon / E7, rows["north"] / E7, rows["east"] / E7)
    return records(SPOT, len(rows), lat=lat, lon=lon, locality=localities), radii_m


# Merging the candidates that a person would call one place.


def distinct(tables: Tables, candidates: list[Candidate]) -> list[Candidate]:
    """Return one candidate for each place: a station for its platforms, a house for its entrances."""
    if len(candidates) < 2:
        return candidates

    def precedence(candidate: Candidate) -> tuple[float, ...]:
        if candidate.found is Found.FEATURE:
            facts = tables.feature(candidate.feature)
            return 1, facts.rank, candidate.score, -facts.radius_m
        if candidate.found is Found.AREA:
            return 2, candidate.score
        return 0, candidate.found is not Found.HOUSE, candidate.source, candidate.score, candidate.doubt_m

    groups: list[list[Candidate]] = []
    for candidate in sorted(candidates, key=precedence):
        # Houses and minor features merge transitively, so that a row of stops is one answer.
        is_chained = candidate.found is Found.HOUSE or _rank(tables, candidate) == Rank.MINOR
        for group in groups:
            if any(_is_same_place(tables, kept, candidate) for kept in (group if is_chained else group[:1])):
                group.append(candidate)
                break
        else:
            groups.append([candidate])
    return sorted(map(_merged, groups), key=lambda candidate: candidate.score)


def _rank(tables: Tables, candidate: Candidate) -> int:
    return Rank.SETTLEMENT if candidate.feature == NO_FEATURE else tables.rank(candidate.feature)


def _is_same_place(tables: Tables, kept: Candidate, other: Candidate) -> bool:
    """Tell whether `other` adds nothing to `kept`, which has precedence over it."""
    apart_m = metres(kept.point, other.point)
    if apart_m <= SAME_POINT_M:
        return True
    if NO_FEATURE in (kept.feature, other.feature):
        return apart_m <= max(kept.doubt_m, other.doubt_m, LOWER_RANK_M[Rank.SETTLEMENT])
    if Found.JUNCTION in (kept.found, other.found):
        return apart_m <= SAME_JUNCTION_M
    first = tables.feature(kept.feature)
    second = tables.feature(other.feature)
    is_other_name = first.name != second.name and kept.method is not Method.EXACT
    beyond_m = apart_m - first.radius_m - second.radius_m

    if first.rank == second.rank == Rank.STREET:
        towns = {name_key(tables.texts[tables.town(one.locality)]) for one in (kept, other)}
        is_one_town = len(towns - {0}) < 2
        is_guessed = any(GUESSED_TOWN in tables.memberships(one.locality) for one in (kept, other))
        if kept.method is Method.EXACT and other.method is not Method.EXACT:
            return is_one_town  # within a town, the name as typed beats one that shortens to it
        if is_other_name:  # 7 East Alder Road and 7 West Alder Road
            return False
        if other.found is Found.HOUSE:
            return apart_m <= (SAME_HOUSE_M if is_one_town or is_guessed else SAME_DOOR_M)
        if kept.feature == other.feature or (first.name != second.name and beyond_m <= 50):
            return True
        # Of a town's street in several pieces, the one whose numbers place the house is meant.
        is_placed = kept.precision != "street" and kept.doubt_m < other.doubt_m / 2
        is_confirmed = any(fit is Fit.MATCH and part.label in LOCATING for part, fit in kept.fits)
        if is_placed:
            return is_one_town and (is_confirmed or apart_m <= 2 * MAX_DOUBT_M)
        return is_one_town and apart_m + other.doubt_m <= MAX_DOUBT_M
    if first.rank < second.rank:
        return beyond_m <= LOWER_RANK_M[first.rank]
    if first.rank > second.rank or (is_other_name and first.rank != Rank.STATION):
        return apart_m <= max(first.radius_m, second.radius_m)
    if first.rank == Rank.VENUE and first.number and second.number:
        return beyond_m <= (
            SAME_HOUSE_M if (first.street, first.number) == (second.street, second.number) else 0
        )
    return beyond_m <= SAME_RANK_M[first.rank]


def _merged(group: list[Candidate]) -> Candidate:
    """Return the candidate that stands for a group, with a doubt that covers those of equal standing."""
    best = group[0]
    if len(group) == 1 or best.precision == "place" or best.found is Found.JUNCTION:
        return best
    peers = [one for one in group if (one.precision, one.source) == (best.precision, best.source)]

    def covering_m(one: Candidate) -> float:
        return max(metres(one.point, peer.point) + peer.doubt_m for peer in peers)

    if best.found is Found.HOUSE:
        best = min(peers, key=lambda one: (one.score, sum(metres(one.point, peer.point) for peer in peers)))
    elif best.precision == "interpolated":
        return best
    else:  # a stub must not stand for the long street that it adjoins
        adjoining = [one for one in peers if metres(one.point, best.point) <= one.doubt_m + best.doubt_m]
        best = min(adjoining, key=covering_m)
    return best._replace(doubt_m=covering_m(best))
