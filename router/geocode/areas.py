"""Holding matches against the towns and postcodes that were typed with them."""

import math

import numpy as np

from router.core.geometry import E7, METRES_PER_E7
from router.geocode.matches import Match
from router.geocode.query import Area, Reading
from router.geocode.spelling import words_of
from router.geocode.tables import Fit, Point, Role, Tables

NEAR_M = 500  # people disagree by about this much on where a town or district ends


class Locality:
    """Where a reading says that its address is."""

    def __init__(self, tables: Tables, reading: Reading) -> None:
        self.tables, self.areas, self.postcodes = tables, reading.areas, reading.postcodes
        self._boxes: dict[Area, list[tuple[int, int, int, int]]] = {}

    def fits(self, point: Point, setting: int) -> list[Fit]:
        if not self.areas and not self.postcodes:
            return []
        tables = self.tables
        members = tables.members[tables.first_member[setting] : tables.first_member[setting + 1]].tolist()
        town, _, _, postcode, *_ = tables.settings[setting].item()
        fits = []
        for area in self.areas:
            fit = Fit(max((fit for _, text, fit in members if text in area.texts), default=0))
            if not fit and Role.REGION in area.roles:
                fit = Fit.UNKNOWN
            elif not fit:
                is_open = not (postcode if Role.POSTCODE in area.roles else town) or not self._extent(area)
                fit = Fit.NEAR if self._is_near(point, area) else Fit.UNKNOWN if is_open else Fit.ELSEWHERE
            fits.append(fit)
        # A postcode that the map lacks may be new or unmapped, unless it belongs to another region.
        own = "".join(words_of(tables.texts[postcode])) if self.postcodes else ""
        return fits + [Fit.ELSEWHERE for code in self.postcodes if own and own[:2] != code[:2]]

    def score(self, point: Point, setting: int, at_most: Fit = Fit.OWN) -> int:
        """Return how well a point fits, or -1 if it is somewhere else."""
        fits = self.fits(point, setting)
        return sum(min(fit, at_most) for fit in fits) if all(fits) else -1

    def best(self, matches: list[Match], at_most: Fit = Fit.OWN) -> list[Match]:
        """Return the matches that fit best, with a note where the fit is in doubt."""
        scores = [self.score(match.point, match.setting, at_most) for match in matches]
        top = max([0, *scores])
        return [self._noted(match) for match, score in zip(matches, scores, strict=True) if score == top]

    def _noted(self, match: Match) -> Match:
        for area, fit in zip(self.areas, self.fits(match.point, match.setting), strict=False):
            if fit < Fit.WITHIN and Role.TOWN in area.roles and Role.REGION not in area.roles:
                typed = self.tables.texts[min(area.texts)]
                if town := self.tables.texts[self.tables.settings[match.setting]["town"]]:
                    return match.noting(f"The map has this under {town}, not {typed}.")
                return match.noting(f"The map does not say whether this is in {typed}.")
        return match

    def _extent(self, area: Area) -> list[tuple[int, int, int, int]]:
        """Return boxes around what is known to lie in an area."""
        if area not in self._boxes:
            members = self.tables.members
            rows = np.concatenate([(members["area"] == text).nonzero()[0] for text in area.texts])
            settings = self.tables.settings[members["setting"][rows[members["fit"][rows] >= Fit.WITHIN]]]
            self._boxes[area] = [setting[-4:] for setting in settings.tolist()]
        return self._boxes[area]

    def _is_near(self, point: Point, area: Area) -> bool:
        lat, lon = point
        tall = NEAR_M / METRES_PER_E7
        wide = tall / math.cos(math.radians(lat / E7))
        return any(
            south - tall <= lat <= north + tall and west - wide <= lon <= east + wide
            for south, west, north, east in self._extent(area)
        )
