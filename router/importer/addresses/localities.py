"""Working out which towns, districts and postcodes each object lies in."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import shapely

from router.core.arrays import Array, Numbering
from router.core.geometry import E7, cartesian_m
from router.geocode.index.records import GUESSED_TOWN, LOCALITY, MEMBER, Membership, Role
from router.graph.extract import Extract, Tags
from router.importer.addresses.objects import Address, Objects
from router.importer.outlines import outline, outlines
from router.profiles.places import ADDRESS_KEYS, names_in
from router.storage.scratch import Column, blocks

# How far a place node's name reaches, in metres. An object takes the nearest node of each layer.
PLACE_LAYERS = (
    {"city": 12_000, "town": 5_000, "village": 2_500, "hamlet": 1_000},
    {"city": 12_000, "town": 5_000},
    {"borough": 3_000, "suburb": 2_000},
    {"quarter": 1_000, "neighbourhood": 700},
)
LAST_REGION_LEVEL = 5  # of admin_level
LAST_TOWN_LEVEL = 8
BOUNDARY_KINDS = ("administrative", "census", "ceremonial")
FEW_PLACES = 256  # up to here, trying each is quicker than importing a k-d tree
_POSTCODE_START = re.compile(r"(\w{2,5})[ -]\w+")


class Boundary(NamedTuple):
    level: int
    name: str
    shape: shapely.Geometry


class Localities:
    """A *locality* is one combination of address tags, enclosing boundaries and nearest place nodes.

    `table` has a record for each, and `members` lists the areas that each lies in. For each item, `of_item`
    gives its locality, and `village` the name of the nearest settlement that reaches it.
    """

    def __init__(self, extract: Extract, objects: Objects, texts: Numbering) -> None:
        self._texts = texts
        self.areas: set[tuple[str, Role, int]] = set()  # a name, its role, and the text of its main name
        self.countries = {
            c for address in objects.addresses if (c := address[ADDRESS_KEYS.index("addr:country")])
        }
        for country in sorted(self.countries):  # in order, so that every run makes the same file
            self._area(country, Role.REGION)
        boundaries = sorted(self._boundaries(extract), key=lambda boundary: boundary.level)
        enclosure, enclosures = _enclosures(objects.points_e7, boundaries)
        layers = [self._place_finder(objects, reach_m) for reach_m in PLACE_LAYERS]
        self._bounded = {texts[b.name] for b in boundaries if b.level <= LAST_TOWN_LEVEL}

        numbers: dict[tuple[int, ...], int] = {}
        table = Column(LOCALITY)
        members = Column(MEMBER)
        of_item = Column("<i4")
        village = Column("<i4")

        def locality_of(address: int, enclosure: int, *places: int) -> int:
            if (key := (address, enclosure, *places)) not in numbers:
                locality = numbers[key] = len(numbers)
                areas, fits = self._describe(objects.addresses[address], enclosures[enclosure], places)
                new_rows.append((*areas, 90 * E7, 180 * E7, -90 * E7, -180 * E7))
                new_members.extend((locality, area, fit) for area, fit in fits.items())
            return numbers[key]

        for block in blocks(len(enclosure)):
            new_rows: list[tuple[int, ...]] = []
            new_members: list[tuple[int, int, int]] = []
            points_m = cartesian_m(*objects.points_e7[block].T / E7)
            places = [nearest(points_m) for nearest in layers]
            keys = np.column_stack((objects.address_of[block], enclosure[block], *places))
            # Neighbours in the file mostly share their surroundings, so only each change is looked up.
            changes = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
            localities = [locality_of(*key) for key in keys[changes].tolist()]
            of_item.append(np.repeat(localities, np.diff(changes, append=len(keys))))
            village.append(places[0])
            table.append(np.array(new_rows, LOCALITY))
            members.append(np.array(new_members, MEMBER))
        self.table = table.finish()
        self.members = members.finish()
        self.of_item = of_item.finish()
        self.village = village.finish()
        for low, high, axis in zip(("south", "west"), ("north", "east"), objects.points_e7.T, strict=True):
            np.minimum.at(self.table[low], self.of_item, axis)
            np.maximum.at(self.table[high], self.of_item, axis)

    def _area(self, name: str | None, role: Role, other_names: Iterable[str] = ()) -> int:
        if not name:
            return 0
        area = self._texts[name]
        self.areas.update((other, role, area) for other in (name, *other_names))
        return area

    def _describe(
        self, address: Address, boundaries: tuple[Boundary, ...], places: tuple[int, ...]
    ) -> tuple[tuple[int, ...], dict[int, Membership]]:
        """Return a locality's town, village, district and postcode, and how it fits each area around it."""
        city, suburb, postcode, state, country, place = address
        village, big_town, *districts = places
        enclosing = [self._texts[boundary.name] for boundary in boundaries]
        towns = [self._texts[b.name] for b in boundaries if LAST_REGION_LEVEL < b.level <= LAST_TOWN_LEVEL]
        town = self._area(city, Role.TOWN) or (towns[-1] if towns else village)
        district = (
            self._area(suburb or (place if city else None), Role.DISTRICT) or districts[0] or districts[1]
        )
        # A node's name is only a guess at the town, which an address or a boundary overrules.
        fits = {big_town: Membership.NEAR if city or towns or village != big_town else Membership.OWN}
        fits[village] = Membership.WITHIN if (city or towns) else Membership.OWN
        if city or towns:
            fits = {area: fit for area, fit in fits.items() if area not in self._bounded}
        fits |= dict.fromkeys(enclosing, Membership.WITHIN if city else Membership.OWN)
        if city and "-" in city:  # a town and its village
            fits |= {
                self._area(part, Role.DISTRICT): Membership.WITHIN
                for part in city.split("-")
                if len(part) > 4
            }
        own = [town, district, *districts, self._area(state, Role.REGION), self._area(country, Role.REGION)]
        if start := _POSTCODE_START.fullmatch(postcode or ""):
            own.append(self._area(start[1], Role.POSTCODE))
        code = self._area(postcode, Role.POSTCODE)
        fits |= dict.fromkeys([*own, code], Membership.OWN)
        fits = {area: fit for area, fit in fits.items() if area}
        if not (city or towns):
            fits[GUESSED_TOWN] = Membership.NEAR
        return (town, village, district, code), fits

    def _boundaries(self, extract: Extract) -> Iterator[Boundary]:
        """Yield the boundaries that the file holds whole. The names of the others are known all the same."""
        for tags, lines in _borders(extract):
            text = tags.get("admin_level", "")
            level = int(text) if text.isdecimal() and len(text) < 3 else LAST_TOWN_LEVEL
            role = Role.TOWN if level <= LAST_TOWN_LEVEL else Role.DISTRICT
            self._area(tags["name"], Role.REGION if level <= LAST_REGION_LEVEL else role, names_in(tags))
            self.countries.update(tags[key][:2] for key in ("ISO3166-1", "ISO3166-2") if key in tags)
            ends = [tuple(line[end].tolist()) for line in lines for end in (0, -1)]
            ends.sort()
            if ends and ends[::2] == ends[1::2]:
                strings = [shapely.LineString(line) for line in lines if len(line) > 1]
                shape = shapely.build_area(shapely.MultiLineString(strings))
                if not shape.is_empty:
                    yield Boundary(level, tags["name"], shape)

    def _place_finder(self, objects: Objects, reach_m: dict[str, int]) -> Callable[[Array], Array]:
        """Return a function that names each point's nearest place of these kinds, if that reaches it."""
        places = [place for place in objects.settlements if place.kind in reach_m]
        if not places:
            return lambda points_m: np.zeros(len(points_m), np.int64)
        roles = [Role.TOWN if place.kind in PLACE_LAYERS[0] else Role.DISTRICT for place in places]
        names = np.array([self._area(p.names[0], r, p.names) for p, r in zip(places, roles, strict=True)])
        centres_m = cartesian_m(*objects.points_e7[[place.item for place in places]].T / E7)
        reaches_m = np.array([reach_m[place.kind] for place in places])
        find_nearest = _nearest_finder(centres_m)

        def named(points_m: Array) -> Array:
            nearest = find_nearest(points_m)
            apart_m = np.linalg.norm(points_m - centres_m[nearest], axis=1)
            return np.where(apart_m <= reaches_m[nearest], names[nearest], 0)

        return named


def _borders(extract: Extract) -> Iterator[tuple[Tags, list[Array]]]:
    """Yield the tags and the lines of each named boundary, be it a relation or one closed way."""
    ways = extract.ways
    relations = extract.relations
    for relation in relations.subset(relations.tags.is_in("boundary", BOUNDARY_KINDS)):
        if relation.tags.get("name"):
            yield relation.tags, outlines(ways, relation)
    for way in np.flatnonzero(ways.tags.is_in("boundary", BOUNDARY_KINDS)).tolist():
        ring = outline(ways, way)
        if len(ring) and (ring[0] == ring[-1]).all() and (tags := ways.tags[way]).get("name"):
            yield tags, [ring]


def _nearest_finder(centres: Array) -> Callable[[Array], Array]:
    if len(centres) > FEW_PLACES:
        from scipy.spatial import KDTree

        tree = KDTree(centres)
        return lambda points: np.asarray(tree.query(points)[1])
    columns = centres.T.copy()

    def nearest(points: Array) -> Array:
        # On a sphere, the nearest has the greatest dot product.
        parts = blocks(len(points), 2048)
        return np.concatenate(
            [np.einsum("ik,kj->ij", points[part], columns).argmax(axis=1) for part in parts]
        )

    return nearest


def _enclosures(points: Array, boundaries: list[Boundary]) -> tuple[Array, list[tuple[Boundary, ...]]]:
    """Return a number for each point, and for each number the boundaries that enclose such points."""
    enclosure = np.zeros(len(points), np.int32)
    enclosures: list[tuple[Boundary, ...]] = [()]
    by_lat = points[:, 0].argsort()
    lats = points[by_lat, 0]
    for boundary in boundaries:
        south, west, north, east = shapely.bounds(boundary.shape)
        band = by_lat[lats.searchsorted(np.int32(south)) : lats.searchsorted(np.int32(north))]
        band = band[(west <= points[band, 1]) & (points[band, 1] <= east)]
        shapely.prepare(boundary.shape)
        inside = band[shapely.contains_xy(boundary.shape, points[band, 0], points[band, 1])]
        outer, which = np.unique(enclosure[inside], return_inverse=True)
        enclosure[inside] = len(enclosures) + which
        enclosures += [(*enclosures[number], boundary) for number in outer.tolist()]
    return enclosure, enclosures
