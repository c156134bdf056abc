"""A text that names no street or place: a postcode, perhaps with a house number, or a district."""

from dataclasses import replace

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7, great_circle_m
from router.geocode.areas import Locality
from router.geocode.houses import mapped_houses
from router.geocode.matches import NO_FEATURE, Match
from router.geocode.query import Area, Query
from router.geocode.records import Fit, Point, Role
from router.geocode.tables import Tables

MAX_RADIUS_M = 2000  # in a larger postcode, a number alone cannot tell a house
MAX_SETTINGS = 64  # nor in one that spans more towns and districts
SETTINGS_TRIED = 8
# Where this share of an area lies so far from the rest, it names two places.
ABROAD_M = 50_000
ABROAD_SHARE = 0.25


def postcode_matches(query: Query) -> list[Match] | None:
    """Return what the text means if it is a postcode of the map with only a number and areas beside it."""
    spans = [span for span, area in query.areas.items() if Role.POSTCODE in area.roles]
    for span in sorted(spans, key=lambda span: span[0] - span[1]):
        # The country's letters may stand before it, as in "D-52062".
        has_prefix = (
            span[0] > 0 and query.tokens[span[0]].gap == "-" and len(query.tokens[span[0] - 1].word) < 3
        )
        for reading in (
            query.readings((span[0] - has_prefix, span[1])) if query.is_whole_postcode(span) else ()
        ):
            reading = query.with_regions(reading)
            if reading.strangers or reading.postcodes:
                continue
            tables = query.tables
            area = query.areas[span]
            if not len(settings := _settings_in(tables, area)):
                continue
            locality = Locality(tables, replace(reading, areas=(area, *reading.areas)))
            if reading.number:
                return locality.best(_houses(tables, settings, reading.number))
            return _middles(tables, settings, locality)
    return None


def district_matches(query: Query) -> list[Match] | None:
    """Return the middle of a town or district that the map knows only from addresses or a boundary."""
    for span, area in query.areas.items():
        if span[0] == 0 and area.roles <= {Role.TOWN, Role.DISTRICT}:
            reading = query.with_regions(query.readings(span)[0])
            settings = _settings_in(query.tables, area)
            if len(settings) and not (reading.strangers or reading.number):
                locality = Locality(query.tables, replace(reading, areas=(area, *reading.areas)))
                return _middles(query.tables, settings, locality)
    return None


def _settings_in(tables: Tables, area: Area) -> Array:
    members = tables.members_of(area.texts)
    return np.asarray(members["setting"][members["fit"] >= Fit.WITHIN.value])


def _boxes(tables: Tables, settings: Array) -> tuple[Array, Array]:
    """Return the middle of each setting's box, and the metres from there to a corner."""
    rows = tables.settings.take(settings)
    middles = np.column_stack((rows["south"] / 2 + rows["north"] / 2, rows["west"] / 2 + rows["east"] / 2))
    return middles, great_circle_m(
        middles[:, 0] / E7, middles[:, 1] / E7, rows["north"] / E7, rows["east"] / E7
    )


def _apart_m(points: Array, point: Array | Point) -> Array:
    return np.asarray(great_circle_m(points[:, 0] / E7, points[:, 1] / E7, point[0] / E7, point[1] / E7))


def _houses(tables: Tables, settings: Array, number: str) -> list[Match]:
    middles, radii_m = _boxes(tables, settings)
    if radii_m.max() > MAX_RADIUS_M or len(settings) > MAX_SETTINGS:
        return []
    streets: set[int] = set()
    for (lat, lon), radius_m in zip(middles.astype(int).tolist(), radii_m.tolist(), strict=True):
        streets.update(tables.streets_around((lat, lon), radius_m + 1))
    return [
        house
        for house in mapped_houses(tables, sorted(streets), number, streets)
        if house.setting in settings
    ]


def _middles(tables: Tables, settings: Array, locality: Locality) -> list[Match]:
    """Return the middle of the locality's first area, as far as it lies in the others."""
    name = tables.texts[min(locality.areas[0].texts)]
    for other in locality.areas[1:]:
        if (is_shared := np.isin(settings, tables.members_of(other.texts)["setting"])).any():
            settings = settings[is_shared]
    middles, radii_m = _boxes(tables, settings)
    centre = middles[_apart_m(middles, np.median(middles, axis=0)).argmin()]
    is_abroad = _apart_m(middles, centre) > ABROAD_M
    matches = []
    for part in (~is_abroad, is_abroad)[: 1 + int(is_abroad.mean() >= ABROAD_SHARE)]:
        # A setting of one mistagged house has no size, and so next to no say.
        mean = np.average(middles[part], axis=0, weights=radii_m[part] + 1)
        nearest = np.flatnonzero(part)[_apart_m(middles[part], mean).argsort()[:SETTINGS_TRIED]]
        points = ((int(settings[row]), (int(middles[row, 0]), int(middles[row, 1]))) for row in nearest)
        for setting, point in points:
            if locality.score(point, setting) >= 0:
                note = f"This is the middle of what the map has of {name}."
                matches += locality.best([Match(point, setting, NO_FEATURE, name, "place", "", note)])
                break
    return matches
