"""Searching the bearers of a name for the house, street or place that one reading of a text means."""

import re

from router.core.geometry import E7
from router.geocode import namesakes
from router.geocode.areas import Locality
from router.geocode.features import distinct, feature_match, junctions
from router.geocode.houses import estimated_house, mapped_houses
from router.geocode.importance import weightiest
from router.geocode.matches import Match
from router.geocode.naming import (
    Naming,
)
from router.geocode.query import Reading
from router.geocode.records import Fit, Point, metres
from router.geocode.tables import Tables
from router.geocode.venues import venues_at

MAX_CANDIDATES = 50  # of a name with many more bearers, only a sample is offered
SAMPLE = 10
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


class Search:
    """The searches for one text. Of a name with far more than `enough` bearers, one may give a sample.

    A hasty search finds nothing where it would have to hold very many namesakes against a state or country.
    """

    def __init__(self, tables: Tables, near: Point | None, enough: int, is_hasty: bool) -> None:
        self.tables = tables
        self.near = near
        self.enough = enough
        self.is_hasty = is_hasty
        self.is_cut_short = False  # the map may have more meanings than were found
        self._shortlists: dict[tuple[tuple[int, ...], Reading], list[int]] = {}

    def has_house(self, streets: list[int], reading: Reading) -> bool:
        having = namesakes.with_number(self.tables, self._shortlist(streets, reading), reading.number)
        return next(having, None) is not None

    def junctions(self, streets: list[int], others: list[int], reading: Reading) -> list[Match]:
        streets = self._shortlist(streets, reading)
        others = self._shortlist(others, reading)
        return Locality(self.tables, reading).best(junctions(self.tables, streets, others))

    def meanings(self, naming: Naming, reading: Reading) -> list[Match]:
        """Within one town, a street that has the typed name beats one that merely shortens to it."""
        matches = self._resolve(naming, reading)
        exact = [m for m in matches if m.feature not in naming.inexact and m.precision != "place"]

        def is_beaten(match: Match) -> bool:
            towns = self.tables.settings["town"]
            town = towns[match.setting]
            rivals = (other for other in exact if towns[other.setting] == town)
            return any(town or metres(match.point, other.point) <= SAME_TOWN_M for other in rivals)

        return [match for match in matches if match.feature not in naming.inexact or not is_beaten(match)]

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

    def _resolve(self, naming: Naming, reading: Reading) -> list[Match]:
        """Return the matches among all the naming's features or, where those are many, among a sample."""
        tables = self.tables
        locality = Locality(self.tables, reading)
        features = naming.features
        if reading.number or reading.venues:
            features = tables.streets_among(features)
        features = self._shortlist(features, reading)
        is_many = len(features) > MAX_CANDIDATES
        if self.is_hasty and is_many and locality.is_given and not len(locality.boxes()):
            return []
        is_narrowed = locality.is_given or self.near or reading.venues
        if len(features) > self.enough + namesakes.FEW and not is_narrowed:
            # Some of the first may turn out to be one place, so more are tried than are needed.
            count = min(self.enough + 2, SAMPLE)
            first = namesakes.foremost(tables, features, reading.number, count)
            matches = self._matches(naming._replace(features=first), reading, locality)
            if len(first) < count:  # no other street has the number
                return matches
            if len(matches) > 1:
                self.is_cut_short = True
                return matches
        return self._matches(naming._replace(features=features), reading, locality)

    def _matches(self, naming: Naming, reading: Reading, locality: Locality) -> list[Match]:
        if reading.number:
            matches, rivals = self._addresses(naming, reading.number, locality)
        else:
            matches = self._features(naming, locality)
            rivals = len(naming.features)
        if reading.venues:
            return venues_at(self.tables, reading, matches, locality)
        if rivals > 1 and reading.areas:
            qualifier = "".join(f", {self.tables.texts[min(area.texts)]}" for area in reading.areas)
            return [match._replace(qualifier=qualifier) for match in matches]
        return matches

    def _features(self, naming: Naming, locality: Locality) -> list[Match]:
        matches = [feature_match(self.tables, feature, locality, self.near) for feature in naming.features]
        if self.near:
            return [match for match in matches if locality.score(match.point, match.setting) >= 0]
        best = locality.best(matches, Fit.WITHIN)
        return weightiest(self.tables, distinct(self.tables, best, naming.inexact))

    def _addresses(self, naming: Naming, number: str, locality: Locality) -> tuple[list[Match], int]:
        """Return the houses or their stand-ins, and how many there were before the locality chose."""
        tables = self.tables
        streets = naming.features
        mapped = mapped_houses(tables, streets, number, naming.inexact)
        houses = locality.best(mapped)
        is_sure = all(fit >= Fit.WITHIN for h in houses for fit in locality.fits(h.point, h.setting))
        if houses and is_sure and not self.near:
            return houses, len(mapped)
        stretches = self._features(naming, locality)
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
                    stretch = stretch._replace(missing_number=number)
                    matches.append(stretch.noting(f"The map has no number {number}; the street stands in."))
        return matches, len(streets)
