"""Working out which towns, districts and postcodes each object lies in."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely

from router.build.addresses.objects import Objects, outlines
from router.build.addresses.tags import names_in
from router.core.arrays import Array, Numbering
from router.core.geometry import E7, cartesian_m
from router.geocode.tables import ANY_TOWN, MEMBER, SETTING, Fit, Rank, Role
from router.graph.extract import Extract, Tags

# How far a place node's name reaches, in metres. An object takes the nearest node of each layer.
PLACE_LAYERS = (
    {"city": 12_000, "town": 5_000, "village": 2_500, "hamlet": 1_000},
    {"city": 12_000, "town": 5_000},
    {"borough": 3_000, "suburb": 2_000},
    {"quarter": 1_000, "neighbourhood": 700},
)
LAST_REGION_LEVEL, LAST_TOWN_LEVEL = 5, 8  # of admin_level
ADDRESS_KEYS = ("addr:city", "addr:suburb", "addr:postcode", "addr:state", "addr:country")
FEW_PLACES = 256  # up to here, trying each is quicker than importing a k-d tree
_POSTCODE_START = re.compile(r"(\w{2,5})[ -]\w+")


class Boundary(NamedTuple):
    level: int
    name: str
    shape: shapely.Geometry


class Settings:
    def __init__(self, extract: Extract, objects: Objects, texts: Numbering) -> None:
        self._texts = texts
        self.areas: set[tuple[str, Role, int]] = set()  # a name, its role, and the text of its main name
        self.countries = {tags["addr:country"] for tags in objects.tags if "addr:country" in tags}
        for country in sorted(self.countries):  # in order, so that every run makes the same file
            self._area(country, Role.REGION)
        points = objects.points
        boundaries = sorted(self._boundaries(extract, objects), key=lambda boundary: boundary.level)
        enclosure, enclosures = _enclosures(points, boundaries)
        layers = [self._nearest_places(objects, reach_m) for reach_m in PLACE_LAYERS]
        self.village = layers[0]

        self._bounded = {texts[b.name] for b in boundaries if b.level <= LAST_TOWN_LEVEL}

        addressed = (tuple(map(tags.get, ADDRESS_KEYS)) for tags in objects.tags)
        numbers: dict[tuple[object, ...], int] = {}
        rows: list[tuple[int, ...]] = []
        members = []
        of_item = []
        for key in zip(addressed, enclosure.tolist(), *(layer.tolist() for layer in layers), strict=True):
            if (setting := numbers.get(key)) is None:
                setting = numbers[key] = len(rows)
                row, fits = self._describe(key[0], enclosures[key[1]], key[2:])
                rows.append((*row, 90 * E7, 180 * E7, -90 * E7, -180 * E7))
                members += [(setting, area, fit) for area, fit in fits.items()]
            of_item.append(setting)
        self.of_item = np.array(of_item, np.int64)
        self.table, self.members = np.array(rows, SETTING), np.array(members, MEMBER)
        for low, high, axis in zip(("south", "west"), ("north", "east"), points.T.astype("<i4"), strict=True):
            np.minimum.at(self.table[low], self.of_item, axis)
            np.maximum.at(self.table[high], self.of_item, axis)

    def _area(self, name: str | None, role: Role, tags: Tags | None = None) -> int:
        if not name:
            return 0
        area = self._texts[name]
        self.areas.update((other, role, area) for other in (name, *names_in(tags or {})))
        return area

    def _describe(
        self, address: tuple[str | None, ...], boundaries: tuple[Boundary, ...], places: tuple[int, ...]
    ) -> tuple[tuple[int, ...], dict[int, Fit]]:
        """Return a setting's town, village, district and postcode, and how it fits each area around it."""
        city, suburb, postcode, state, country = address
        village, big_town, *districts = places
        enclosing = [self._texts[boundary.name] for boundary in boundaries]
        towns = [self._texts[b.name] for b in boundaries if LAST_REGION_LEVEL < b.level <= LAST_TOWN_LEVEL]
        town = self._area(city, Role.TOWN) or (towns[-1] if towns else village)
        district = self._area(suburb, Role.DISTRICT) or districts[0] or districts[1]
        # A node's name is only a guess at the town, which an address or a boundary overrules.
        fits = {big_town: Fit.NEAR if city or towns or village != big_town else Fit.OWN}
        fits[village] = Fit.WITHIN if (city or towns) else Fit.OWN
        if city or towns:
            fits = {area: fit for area, fit in fits.items() if area not in self._bounded}
        fits |= dict.fromkeys(enclosing, Fit.WITHIN if city else Fit.OWN)
        if city and "-" in city:  # a town and its village
            fits |= {self._area(part, Role.DISTRICT): Fit.WITHIN for part in city.split("-") if len(part) > 4}
        own = [town, district, *districts, self._area(state, Role.REGION), self._area(country, Role.REGION)]
        if start := _POSTCODE_START.fullmatch(postcode or ""):
            own.append(self._area(start[1], Role.POSTCODE))
        code = self._area(postcode, Role.POSTCODE)
        fits |= dict.fromkeys([*own, code], Fit.OWN)
        fits = {area: fit for area, fit in fits.items() if area}
        if not (city or towns):
            fits[ANY_TOWN] = Fit.NEAR
        return (town, village, district, code), fits

    def _boundaries(self, extract: Extract, objects: Objects) -> Iterator[Boundary]:
        """Yield the boundaries that the file holds whole. The names of the others are known all the same."""
        ways = objects.ways
        found = [(r.tags, outlines(ways, r)) for r in extract.relations if _is_boundary(r.tags)]
        for way, tags in enumerate(ways.tags):
            if "boundary" in tags and _is_boundary(tags):
                ring = ways.points_e7[ways.first[way] : ways.first[way + 1]]
                if (ring[0] == ring[-1]).all():
                    found.append((tags, [ring]))
        for tags, lines in found:
            text = tags.get("admin_level", "")
            level = int(text) if text.isdecimal() and len(text) < 3 else LAST_TOWN_LEVEL
            role = Role.TOWN if level <= LAST_TOWN_LEVEL else Role.DISTRICT
            self._area(tags["name"], Role.REGION if level <= LAST_REGION_LEVEL else role, tags)
            self.countries.update(tags[key][:2] for key in ("ISO3166-1", "ISO3166-2") if key in tags)
            ends = [tuple(line[end].tolist()) for line in lines for end in (0, -1)]
            ends.sort()
            if ends and ends[::2] == ends[1::2]:
                strings = [shapely.LineString(line) for line in lines if len(line) > 1]
                shape = shapely.build_area(shapely.MultiLineString(strings))
                if not shape.is_empty:
                    yield Boundary(level, tags["name"], shape)

    def _nearest_places(self, objects: Objects, reach_m: dict[str, int]) -> Array:
        """Return for each item the name of the nearest place of these kinds, if that reaches it."""
        places = [v for v in objects.venues if v.rank == Rank.SETTLEMENT and v.kind in reach_m]
        if not places:
            return np.zeros(len(objects.points), np.int64)
        roles = [Role.TOWN if place.kind in PLACE_LAYERS[0] else Role.DISTRICT for place in places]
        names = [self._area(p.names[0], r, objects.tags[p.item]) for p, r in zip(places, roles, strict=True)]
        points = cartesian_m(*objects.points.T / E7)
        centres = points[[place.item for place in places]]
        nearest = _nearest(points, centres)
        reach = np.array([reach_m[place.kind] for place in places])[nearest]
        return np.where(
            np.linalg.norm(points - centres[nearest], axis=1) <= reach, np.array(names)[nearest], 0
        )


def _is_boundary(tags: Tags) -> bool:
    return bool(tags.get("name")) and tags.get("boundary") in ("administrative", "census", "ceremonial")


def _nearest(points: Array, centres: Array) -> Array:
    if len(centres) > FEW_PLACES:
        from scipy.spatial import KDTree

        return np.asarray(KDTree(centres).query(points)[1])
    # On a sphere, the nearest has the greatest dot product.
    parts = np.array_split(points, len(points) // 2048 + 1)
    return np.concatenate([np.einsum("ik,kj->ij", part, centres.T.copy()).argmax(axis=1) for part in parts])


def _enclosures(points: Array, boundaries: list[Boundary]) -> tuple[Array, list[tuple[Boundary, ...]]]:
    """Return a number for each point, and for each number the boundaries that enclose such points."""
    enclosure = np.zeros(len(points), np.int64)
    enclosures: list[tuple[Boundary, ...]] = [()]
    by_lat = points[:, 0].argsort()
    lats = points[by_lat, 0]
    for boundary in boundaries:
        south, west, north, east = shapely.bounds(boundary.shape)
        band = by_lat[lats.searchsorted(int(south)) : lats.searchsorted(int(north))]
        band = band[(west <= points[band, 1]) & (points[band, 1] <= east)]
        shapely.prepare(boundary.shape)
        inside = band[shapely.contains_xy(boundary.shape, points[band, 0], points[band, 1])]
        outer, which = np.unique(enclosure[inside], return_inverse=True)
        enclosure[inside] = len(enclosures) + which
        enclosures += [(*enclosures[number], boundary) for number in outer.tolist()]
    return enclosure, enclosures
