"""Holding matches against the towns and postcodes that were typed with them."""

import numpy as np

from router.core.arrays import Array
from router.geocode.houses import SAME_DOOR_M
from router.geocode.matches import Match
from router.geocode.query import Area, Reading
from router.geocode.records import ANY_TOWN, Fit, Point, Role, margins
from router.geocode.regions import codes_of, region_fit
from router.geocode.spelling import words_of
from router.geocode.tables import Tables

NEAR_M = 500  # people disagree by about this much on where a town or district ends
POSTAL_REGION = 2  # the postcodes of one town share so many of their first characters


class Locality:
    """Where a reading says that its address is.

    The map confirms each part of that, contradicts it, or cannot judge it. A point is elsewhere if any part
    is contradicted, or if one cannot be judged and no town, district or postcode is confirmed.
    """

    def __init__(self, tables: Tables, reading: Reading) -> None:
        self.tables = tables
        self.areas = reading.areas
        self.postcodes = reading.postcodes
        self.regions = reading.regions
        self.is_given = bool(self.areas or self.postcodes or self.regions)
        self._extents: dict[Area, Array] = {}

    def fits(self, point: Point, setting: int) -> list[Fit]:
        """Return a fit for each area, then for each postcode and each region."""
        fits = [self._area_fit(area, point, setting) for area in self.areas]
        fits += [self._postcode_fit(code, point, setting) for code in self.postcodes]
        if Fit.ELSEWHERE in fits:
            return fits + [Fit.ELSEWHERE] * len(self.regions)
        fits += [region_fit(self.tables, name, setting) for name in self.regions]
        if Fit.UNKNOWN in fits and not self._is_confirmed(fits, setting):
            return [Fit.ELSEWHERE if fit == Fit.UNKNOWN else fit for fit in fits]
        return fits

    def score(self, point: Point, setting: int, at_most: Fit = Fit.OWN) -> int:
        """Return how well a point fits, or -1 if it is somewhere else."""
        fits = self.fits(point, setting)
        return sum(min(fit, at_most) for fit in fits) if all(fits) else -1

    def best(self, matches: list[Match], at_most: Fit = Fit.OWN) -> list[Match]:
        """Return the matches that fit best, with a note where the fit is in doubt."""
        scores = [self.score(match.point, match.setting, at_most) for match in matches]
        top = max([0, *scores])
        return [self._noted(match) for match, score in zip(matches, scores, strict=True) if score == top]

    def boxes(self) -> Array:
        """Return the south, west, north and east of each setting in the typed towns, districts and postcodes.

        Where there are any, only a point in or beside them can be confirmed.
        """
        extents = [self._extent(area) for area in self.areas if area.roles != {Role.REGION}]
        sides = [[extent[side] for side in ("south", "west", "north", "east")] for extent in extents]
        return np.hstack([np.empty((4, 0), np.int64), *sides]).T

    def _is_confirmed(self, fits: list[Fit], setting: int) -> bool:
        town = set(words_of(self._own(setting, "town")))
        for area, fit in zip(self.areas, fits, strict=False):
            # "Aachen-Mitte" names its town, though the file may cut its boundary off.
            names_town = bool(town) and town < set(words_of(self._name(area)))
            if area.roles != {Role.REGION} and (fit >= Fit.NEAR or names_town):
                return True
        return any(fit >= Fit.NEAR for fit in fits[len(self.areas) :][: len(self.postcodes)])

    def _area_fit(self, area: Area, point: Point, setting: int) -> Fit:
        members = self.tables.fits_of(setting)
        fit = Fit(max(members.get(text, 0) for text in area.texts))
        if fit >= Fit.WITHIN:
            return fit
        name = self._name(area)
        extent = self._extent(area)
        if Role.POSTCODE in area.roles:
            return self._postcode_fit(name, point, setting, area)
        if area.roles == {Role.REGION} and codes_of(self.tables, [name]):
            return region_fit(self.tables, name, setting)
        if not len(extent):
            return Fit.UNKNOWN
        is_guessed = ANY_TOWN in members or not self._own(setting, "town")
        if (is_guessed or Role.TOWN not in area.roles) and _reach(extent, point, NEAR_M).any():
            return Fit.NEAR
        # A village that the nearest city has grown around is a part of it.
        if (fit == Fit.NEAR and _surrounds(extent, point)) or self._is_at_door(area, point):
            return Fit.NEAR
        is_open = not self._own(setting, "town") or (is_guessed and fit == Fit.NEAR)
        return Fit.UNKNOWN if is_open and Role.REGION not in area.roles else Fit.ELSEWHERE

    def _postcode_fit(self, code: str, point: Point, setting: int, area: Area | None = None) -> Fit:
        """Judge a postcode that is not the setting's own as written. It has an area if the map uses it."""
        typed = "".join(words_of(code))
        if own := "".join(words_of(self._own(setting, "postcode"))):
            if len(own) > POSTAL_REGION and (own.startswith(typed) or own.endswith(typed) or own in typed):
                return Fit.OWN
            return Fit.NEAR if area and self._is_at_door(area, point) else Fit.ELSEWHERE
        if area and _reach(self._extent(area), point, NEAR_M).any():
            return Fit.NEAR
        settings = self.tables.settings
        in_town = settings[self.tables.settings_in_town(settings[setting]["town"])]
        in_town = in_town[in_town["postcode"] > 0]
        around = in_town[_reach(in_town, point, NEAR_M)]
        if (area and len(around)) or settings["postcode"][self._houses_by(point)["setting"]].any():
            return Fit.ELSEWHERE
        codes = np.unique((around if len(around) else in_town)["postcode"]).tolist()
        starts = {"".join(words_of(self.tables.texts[other]))[:POSTAL_REGION] for other in codes}
        return Fit.ELSEWHERE if starts and typed[:POSTAL_REGION] not in starts else Fit.UNKNOWN

    def _is_at_door(self, area: Area, point: Point) -> bool:
        """Tell whether the address at a point is also mapped in the area, as by a shop in the building."""
        if not _reach(self._extent(area), point, SAME_DOOR_M).any():
            return False
        houses = self._houses_by(point)
        here = houses[(houses["lat"] == point[0]) & (houses["lon"] == point[1])]
        if len(here):
            houses = houses[np.isin(houses["street"], here["street"]) & np.isin(houses["key"], here["key"])]
        return bool(area.texts & self.tables.areas_of(houses["setting"]))

    def _houses_by(self, point: Point) -> Array:
        houses, _ = self.tables.houses_around(point, SAME_DOOR_M)
        tall, wide = margins(point, SAME_DOOR_M)
        band = houses[(houses["lat"] >= point[0] - tall) & (houses["lat"] <= point[0] + tall)]
        beside: Array = band[(band["lon"] >= point[1] - wide) & (band["lon"] <= point[1] + wide)]
        return beside

    def _noted(self, match: Match) -> Match:
        fits = self.fits(match.point, match.setting)
        for area, fit in zip(self.areas, fits, strict=False):
            if fit == Fit.NEAR and area.roles & {Role.TOWN, Role.POSTCODE}:
                own = self._own(match.setting, "postcode" if Role.POSTCODE in area.roles else "town")
                if own:
                    return match.noting(f"The map has this under {own}, not {self._name(area)}.")
                if Role.POSTCODE in area.roles and match.precision == "house":
                    # Several postcodes come within NEAR_M of a house, so only its neighbours' confirms one.
                    beside = self.tables.areas_of(self._houses_by(match.point)["setting"])
                    if area.texts.isdisjoint(beside):
                        return match.noting(f"The map does not say whether this is in {self._name(area)}.")
        names = [*map(self._name, self.areas), *map(str.upper, self.postcodes)]
        names += ["that state or country"] * len(self.regions)
        if unjudged := {name: fit for name, fit in zip(names, fits, strict=True) if fit == Fit.UNKNOWN}:
            return match.noting(f"The map does not say whether this is in {', '.join(unjudged)}.")
        return match

    def _name(self, area: Area) -> str:
        return self.tables.texts[min(area.texts)]

    def _own(self, setting: int, part: str) -> str:
        return self.tables.texts[self.tables.settings[setting][part]]

    def _extent(self, area: Area) -> Array:
        """Return the settings that are known to lie in an area."""
        if area not in self._extents:
            members = self.tables.members_of(area.texts)
            settings = members["setting"][members["fit"] >= Fit.WITHIN.value]
            self._extents[area] = self.tables.settings.take(settings)
        return self._extents[area]


def _reach(settings: Array, point: Point, reach_m: float) -> Array:
    """Tell for each setting whether its box comes this near to the point."""
    (lat, lon), (tall, wide) = point, margins(point, reach_m)
    reaches: Array = (settings["south"] <= lat + tall) & (settings["north"] >= lat - tall)
    reaches &= (settings["west"] <= lon + wide) & (settings["east"] >= lon - wide)
    return reaches


def _surrounds(settings: Array, point: Point) -> bool:
    """Tell whether the point is inside the convex hull of the settings' middles."""
    north = (settings["south"] / 2 + settings["north"] / 2) - point[0]
    east = (settings["west"] / 2 + settings["east"] / 2) - point[1]
    angles = np.sort(np.arctan2(north, east))
    return bool(np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi)
