"""Gathering an extract's houses, places and streets, each as tags at a point."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from router.build.addresses.tags import is_street, kind_of, names_in, street_of
from router.core.arrays import Array, offsets
from router.core.geometry import E7, METRES_PER_E7
from router.geocode.numbers import mapped_numbers, numbers_between
from router.geocode.tables import Rank, Source
from router.graph.extract import MISSING, Extract, Relation, Tags, Ways


class House(NamedTuple):
    item: int
    street: str
    number: str  # as mapped
    key: str
    source: Source


class Venue(NamedTuple):
    item: int
    names: list[str]  # its own first
    kind: str
    rank: Rank
    radius_m: int


def placed_ways(ways: Ways) -> Ways:
    """Return the ways without the nodes that the file lacks, and only those that have any left."""
    known = ways.points_e7[:, 0] != MISSING
    first = offsets(known)[ways.first]
    kept = np.flatnonzero(np.diff(first))
    tags = [ways.tags[way] for way in kept.tolist()]
    first = np.append(first[kept], first[-1])
    return Ways(ways.ids[kept], tags, first, ways.node_ids[known], ways.points_e7[known])


def outlines(ways: Ways, relation: Relation) -> list[Array]:
    """Return the points of each of the relation's ways that the file holds."""
    ids = np.array([member.id for member in relation.members if member.kind == "w"], np.int64)
    found = ways.ids.searchsorted(ids[ids <= ways.ids[-1]]) if len(ways) else ids[:0]
    wanted = set(ids.tolist())
    return [
        ways.points_e7[ways.first[w] : ways.first[w + 1]] for w in found.tolist() if ways.ids[w] in wanted
    ]


def _centres(points: Array, first: Array) -> Iterator[tuple[int, int, int]]:
    """Yield the lat, lon and radius in metres of each run of points."""
    counts = np.diff(first)
    # Measured from each run's first point, so that a run may cross the 180th meridian.
    origins = points[first[:-1]].astype(np.int64)
    away = (points - np.repeat(origins, counts, axis=0) + 180 * E7) % (360 * E7) - 180 * E7
    centres = origins + np.add.reduceat(away, first[:-1]) // counts[:, None]
    centres[:, 1] = (centres[:, 1] + 180 * E7) % (360 * E7) - 180 * E7
    sides = np.maximum.reduceat(away, first[:-1]) - np.minimum.reduceat(away, first[:-1])
    radii = np.hypot(sides[:, 0], sides[:, 1] * np.cos(np.radians(centres[:, 0] / E7))) * METRES_PER_E7 / 2
    yield from zip(centres[:, 0].tolist(), centres[:, 1].tolist(), radii.astype(int).tolist(), strict=True)


class Objects:
    """Item i has tags[i] and lies at points[i]. The first items are the ways of `streets`."""

    def __init__(self, extract: Extract) -> None:
        self.ways = ways = placed_ways(extract.ways)
        self.streets = ways.subset(np.array([w for w, tags in enumerate(ways.tags) if is_street(tags)], int))
        self.tags = list(self.streets.tags)
        self.houses: list[House] = []
        self.venues: list[Venue] = []
        self.house_count = 0
        self._coordinates: list[int] = []
        self._numbers: dict[str, tuple[list[str], list[str]]] = {}
        self._associated = _associated_streets(extract)

        for node in extract.nodes:
            if "name" in node.tags or "addr:housenumber" in node.tags:
                self._add("n", node.id, node.tags, round(node.lat * E7), round(node.lon * E7), 0)
        self._add_ways()
        self._add_areas(extract.relations)
        self._add_interpolations(extract)
        middles = self.streets.points_e7[(self.streets.first[:-1] + self.streets.first[1:] - 1) // 2]
        self.points = np.concatenate((middles, np.array(self._coordinates, np.int64).reshape(-1, 2)))

    def _add_ways(self) -> None:
        chosen = [
            way
            for way, tags in enumerate(self.ways.tags)
            if "addr:housenumber" in tags or ("name" in tags and not is_street(tags))
        ]
        if chosen:
            ways = self.ways.subset(np.array(chosen))
            centres = _centres(ways.points_e7, ways.first)
            for way_id, tags, centre in zip(ways.ids.tolist(), ways.tags, centres, strict=True):
                self._add("w", way_id, tags, *centre)

    def _add_areas(self, relations: list[Relation]) -> None:
        for relation in relations:
            if relation.tags.get("type") == "multipolygon" and (lines := outlines(self.ways, relation)):
                points = np.concatenate(lines)
                self._add("r", relation.id, relation.tags, *next(_centres(points, offsets([len(points)]))))

    def _item(self, tags: Tags, lat: int, lon: int) -> int:
        self.tags.append(tags)
        self._coordinates += lat, lon
        return len(self.tags) - 1

    def _add(self, osm_type: str, osm_id: int, tags: Tags, lat: int, lon: int, radius_m: int) -> None:
        item = self._item(tags, lat, lon)
        number = tags.get("addr:housenumber")
        if number and (street := street_of(tags) or self._associated.get((osm_type, osm_id))):
            self._add_house(item, street, number, tags.get("addr:block_number"))
        if "name" in tags and (kind := kind_of(tags, osm_type == "n")):
            self.venues.append(Venue(item, [tags["name"], *names_in(tags)], *kind, radius_m))
        if "addr:housename" in tags and tags["addr:housename"] != tags.get("name"):
            self.venues.append(Venue(item, [tags["addr:housename"]], "", Rank.MINOR, radius_m))

    def _add_house(self, item: int, street: str, number: str, block: str | None) -> None:
        if block:
            number = f"{block}-{number}"
            spelt_out, implied = mapped_numbers(number, is_block=True)
        else:
            if number not in self._numbers:
                self._numbers[number] = mapped_numbers(number)
            spelt_out, implied = self._numbers[number]
        if not spelt_out:  # no number that could be parsed, such as "Block C"
            self.venues.append(Venue(item, [f"{street} {number}", f"{number} {street}"], "", Rank.VENUE, 0))
            return
        self.house_count += 1
        for key in spelt_out:
            self.houses.append(House(item, street, number, key, Source.SPELT_OUT))
        for key in implied:
            self.houses.append(House(item, street, number, key, Source.IN_RANGE))

    def _add_interpolations(self, extract: Extract) -> None:
        ways = self.ways
        lines = [way for way, tags in enumerate(ways.tags) if "addr:interpolation" in tags]
        numbered = {n.id: n.tags for n in extract.nodes if "addr:housenumber" in n.tags} if lines else {}
        for way in lines:
            entries = slice(ways.first[way], ways.first[way + 1])
            points, nodes = ways.points_e7[entries].astype(float), ways.node_ids[entries].tolist()
            steps = np.diff(points, axis=0) * (1, np.cos(np.radians(points[0, 0] / E7)))
            along = np.append(0, np.hypot(*steps.T).cumsum())
            ends = [
                (position, node, keys[0])
                for position, node in zip(along.tolist(), nodes, strict=True)
                if node in numbered and (keys := mapped_numbers(numbered[node]["addr:housenumber"])[0])
            ]
            for (start, node, first), (end, last_node, last) in pairwise(ends):
                tags = ways.tags[way] | numbered[last_node] | numbered[node]
                street = street_of(tags) or self._associated.get(("n", node), "")
                numbers = numbers_between(first, last, ways.tags[way]["addr:interpolation"]) if street else []
                positions = np.linspace(start, end, len(numbers) + 2)[1:-1]
                lats, lons = (np.interp(positions, along, axis).astype(int).tolist() for axis in points.T)
                for number, lat, lon in zip(numbers, lats, lons, strict=True):
                    item = self._item(tags, lat, lon)
                    self.houses.append(House(item, street, number, number, Source.INTERPOLATED))


def _associated_streets(extract: Extract) -> dict[tuple[str, int], str]:
    """Return the street of each house that an associatedStreet relation lists."""
    relations = [r for r in extract.relations if r.tags.get("type") == "associatedStreet"]
    way_tags = dict(zip(extract.ways.ids.tolist(), extract.ways.tags, strict=True)) if relations else {}
    streets: dict[tuple[str, int], str] = {}
    for relation in relations:
        names = (way_tags.get(m.id, {}).get("name") for m in relation.members if m[::2] == ("w", "street"))
        if name := next(filter(None, names), relation.tags.get("name")):
            streets |= {(m.kind, m.id): name for m in relation.members if m.role != "street"}
    return streets
