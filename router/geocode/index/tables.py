"""The address index's tables, as the prepared file holds them. records.py explains their rows.

A call reads only the rows that its question concerns, unless it says otherwise, so that a lookup costs the
same on any map.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from router.core.arrays import Array, Strings, ranges
from router.geocode.index.names import Names
from router.geocode.index.records import (
    AREA_KEY,
    COARSE_E7,
    CROSSING,
    FEATURE,
    HOUSE,
    INTEGER,
    LOCALITY,
    MEMBER,
    NAME,
    OWN_AREAS,
    PARTS,
    SPOT,
    WHEREABOUTS,
    Feature,
    Membership,
    Point,
    Rank,
    Role,
    Source,
    Spot,
    as_saved,
    cell_runs,
    may_reach,
)
from router.geocode.parse.tokens import words_of
from router.graph.extract import KINDS
from router.storage.packed import PackedNumbers, PackedTable, PackedTexts
from router.storage.store import Reader

FEW = 8  # so many features of one name are simply all examined
# A second town counts if it has this share of the streets and places, or so many. Fewer are mappers' slips.
TOWN_SHARE = 0.02
TOWN_FEATURES = 50
OSM_TYPES = {"n": "node", "w": "way", "r": "relation"}
FACTS = np.dtype([("house_count", "<i8"), ("postcode_digits", "<i8")])


def area_hashes(keys: Sequence[str]) -> Array:
    return np.array([xxh3_64_intdigest(key.encode(errors="replace")) for key in keys], "<u8")


@dataclass(frozen=True, eq=False)
class Hints:
    """What the index knows beyond names and addresses. An older file lacks some or all of it."""

    notable: Array  # sorted: the features with a wikidata tag
    countries: Strings  # those in which the map's points lie, if its tags name none
    town_count: Array  # one number
    # Of each named place, which are the last features: its OSM id * len(KINDS) + the position of its kind.
    osm_ids: PackedNumbers

    @classmethod
    def of(
        cls,
        towns: Array,
        notable: Iterable[int] = (),
        countries: Iterable[str] = (),
        osm_ids: Iterable[int] = (),
    ) -> "Hints":
        """`towns` holds the town of each feature, or 0."""
        sizes = np.unique(towns[towns > 0], return_counts=True)[1]
        town_count = np.count_nonzero(sizes >= min(TOWN_SHARE * sizes.sum(), TOWN_FEATURES))
        return cls(
            notable=np.fromiter(notable, "<i4"),
            countries=Strings.of(countries),
            town_count=np.array([town_count], "<i4"),
            osm_ids=PackedNumbers.of(np.fromiter(osm_ids, "<i8")),
        )

    def is_notable(self, feature: int) -> bool:
        at = int(self.notable.searchsorted(np.int32(feature)))
        return at < len(self.notable) and bool(self.notable[at] == feature)

    @cached_property
    def has_several_towns(self) -> bool:
        """The count is 0 where no town stands out among very many small ones."""
        return bool(self.town_count[0] != 1)

    def arrays(self) -> dict[str, Array | Strings | PackedNumbers]:
        return {
            "hints.notable": self.notable,
            "hints.countries": self.countries,
            "hints.town_count": self.town_count,
            "hints.osm.ids": self.osm_ids,
            "hints.osm.count": np.array([len(self.osm_ids)], "<i8"),
        }

    @classmethod
    def read(cls, file: Reader, feature_count: int) -> "Hints":
        empty = cls.of(np.empty(0, int))
        if not file.has("hints"):
            return empty
        osm_ids = empty.osm_ids
        if file.has("hints.osm"):
            count = int(file.array("hints.osm.count", "<i8", 1, feature_count + 1)[0])
            osm_ids = file.packed("hints.osm.ids", count)
        return cls(
            notable=file.array("hints.notable", "<i4"),
            countries=file.strings("hints.countries"),
            town_count=file.array("hints.town_count", "<i4", 1),
            osm_ids=osm_ids,
        )


@dataclass(frozen=True, eq=False)
class Tables:
    """The index. A *name* leads to the features that bear it, and a feature to its spots and houses."""

    texts: PackedTexts
    index: Names
    names: PackedTable  # with one more row, at which the last name's features end
    bearers: PackedTable  # the features of each name
    features: PackedTable
    whereabouts: Array  # each feature's cell of the coarse grid, and its rank
    parts: PackedTable  # where each feature's spots, houses and crossings begin, and then where they all end
    spots: PackedTable
    houses: PackedTable
    crossings: PackedTable
    cells: Array  # sorted: a cell of the fine grid, once for each street that has houses in it
    cell_streets: Array
    area_hashes: Array  # sorted, one for each area key
    area_keys: Array
    localities: Array
    first_member: Array
    members: Array  # in order of their locality
    member_areas: Array  # the members' areas, sorted
    area_members: Array  # the member of each of those
    regions: Array  # the areas that are states or countries
    countries: Strings  # as the map's tags give them
    facts: Array
    hints: Hints
    # What the score has worked out about the map's towns, such as their countries. It is never saved.
    derived: dict[Any, Any] = field(default_factory=dict)

    def areas_called(self, keys: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
        """Return the (role, area) pairs of each key that has any."""
        hashes = area_hashes(keys)
        starts = self.area_hashes.searchsorted(hashes).tolist()
        ends = self.area_hashes.searchsorted(hashes, "right").tolist()
        runs = zip(keys, starts, ends, strict=True)
        return {key: self.area_keys[start:end].tolist() for key, start, end in runs if start < end}

    def name(self, name: int) -> str:
        text, _ = self.names[name]
        return self.texts[text]

    def features_named(self, name: int) -> list[int]:
        (_, start), (_, end) = self.names.with_next(name)
        features: list[int] = self.bearers.rows(start, end).tolist()
        return features

    def first_rank(self, name: int) -> int:
        """Return the best rank among a name's first few features."""
        (_, start), (_, end) = self.names.with_next(name)
        return min(map(self.rank, self.bearers.rows(start, min(end, start + 3)).tolist()), default=0)

    def feature(self, feature: int) -> Feature:
        return Feature._make(self.features[feature])

    def rank(self, feature: int) -> int:
        rank: int = self.whereabouts.item(feature)[-1]
        return rank

    def osm_id(self, feature: int) -> str:
        """Return a named place's id, such as "way/4253124", or "" if the file does not hold it."""
        row = feature - (len(self.features) - len(self.hints.osm_ids))
        if row < 0 or not (stored := int(self.hints.osm_ids[row])):
            return ""
        number, kind = divmod(stored, len(KINDS))
        return f"{OSM_TYPES[KINDS[kind]]}/{number}"

    def streets_among(self, features: list[int]) -> list[int]:
        if len(features) <= FEW:
            return [feature for feature in features if self.rank(feature) == Rank.STREET]
        numbers = np.array(features)
        streets: list[int] = numbers[self.whereabouts["rank"][numbers] == Rank.STREET.value].tolist()
        return streets

    def features_near(self, features: list[int], boxes: Array, reach_m: float) -> list[int]:
        """Return at least those features that come this near to a box, a row of south, west, north, east."""
        if len(features) <= FEW or not len(boxes):
            return features
        numbers = np.array(features)
        near: list[int] = numbers[may_reach(self.whereabouts.take(numbers), boxes, reach_m)].tolist()
        return near

    def features_around(self, point: Point) -> list[int]:
        """Return the features whose middles lie in the coarse cell of a point. This reads all whereabouts."""
        in_row = np.flatnonzero(self.whereabouts["row"] == point[0] // COARSE_E7)
        features: list[int] = in_row[self.whereabouts["column"][in_row] == point[1] // COARSE_E7].tolist()
        return features

    def spots_of(self, feature: int) -> list[Spot]:
        return list(map(Spot._make, self._spot_rows(feature).tolist()))

    def _spot_rows(self, feature: int) -> Array:
        (start, _, _), (end, _, _) = self.parts.with_next(feature)
        return self.spots.rows(start, end)

    def houses_of(self, feature: int) -> Array:
        (_, start, _), (_, end, _) = self.parts.with_next(feature)
        return self.houses.rows(start, end)

    def crossings_of(self, feature: int) -> Array:
        (_, _, start), (_, _, end) = self.parts.with_next(feature)
        return self.crossings.rows(start, end)

    def shape_of(self, feature: int) -> Array:
        """Return all that the index knows of a feature's shape: its spots, crossings and houses, as SPOTs."""
        runs = self._spot_rows(feature), self.crossings_of(feature), self.houses_of(feature)
        # Each of these records is a row of integers that begins with the fields of a spot.
        numbers: list[Array] = [run[:, None].view(INTEGER) for run in runs]
        return np.concatenate([rows[:, : len(Spot._fields)] for rows in numbers]).ravel().view(SPOT)

    def houses_on(self, streets: list[int]) -> tuple[Array, list[int]]:
        """Return the houses of some streets, and the row at which each street's begin and the last's end."""
        by_street = [self.houses_of(street) for street in streets]
        # NumPy is slow to join arrays of records.
        houses = np.frombuffer(b"".join([some.tobytes() for some in by_street]), HOUSE)
        return houses, [0, *accumulate(map(len, by_street))]

    def streets_around(self, point: Point, reach_m: float) -> list[int]:
        """Return every street that may have a house this near."""
        cells = self.cells.data
        streets = set[int]()
        for first, last in cell_runs(point, reach_m):
            streets.update(self.cell_streets[bisect_left(cells, first) : bisect_right(cells, last)].tolist())
        return sorted(streets)

    def own_areas(self, locality: int) -> tuple[int, ...]:
        """Return a locality's town, village, district and postcode, with 0 for any that it lacks."""
        areas: tuple[int, ...] = self.localities.item(locality)[: len(OWN_AREAS)]
        return areas

    def town(self, locality: int) -> int:
        town: int = self.localities.item(locality)[0]
        return town

    def memberships(self, locality: int) -> dict[int, int]:
        """Return a locality's Membership of each area around it."""
        members = self.members[self.first_member.item(locality) : self.first_member.item(locality + 1)]
        return {area: membership for _, area, membership in members.tolist()}

    def areas_of(self, localities: Sequence[int] | Array) -> frozenset[int]:
        """Return the areas that any of these localities lies in."""
        first = self.first_member[localities]
        members = self.members[ranges(first, self.first_member[1:][localities] - first)]
        return frozenset(members["area"][members["fit"] >= Membership.WITHIN.value].tolist())

    def localities_in(self, areas: Iterable[int]) -> Array:
        """Return the localities that are known to lie in any of these areas."""
        wanted = np.fromiter(areas, "<i4")
        starts = self.member_areas.searchsorted(wanted)
        ends = self.member_areas.searchsorted(wanted, "right")
        members = self.members.take(self.area_members[ranges(starts, ends - starts)])
        localities: Array = members["locality"][members["fit"] >= Membership.WITHIN.value]
        return localities

    @cached_property
    def has_towns_everywhere(self) -> bool:
        return bool(self.localities["town"].all())

    @cached_property
    def region_areas(self) -> frozenset[int]:
        return frozenset(self.regions.tolist())

    @cached_property
    def area_words(self) -> frozenset[str]:
        """The words of all names of towns, counties and states. Only an unknown county calls for them."""
        keys = self.area_keys[np.isin(self.area_keys["role"], (Role.TOWN, Role.REGION))]
        names = map(self.texts.__getitem__, np.unique(keys["value"]).tolist())
        return frozenset(word for name in names for plain in (True, False) for word in words_of(name, plain))

    @property
    def house_count(self) -> int:
        return int(self.facts["house_count"][0])

    @cached_property
    def postcode_digits(self) -> int:
        """The usual length of the map's postcodes, if they are digits alone, and otherwise 0."""
        return int(self.facts["postcode_digits"][0])

    def arrays(self) -> dict[str, Array | Strings | PackedNumbers]:
        arrays = self.hints.arrays()
        for name, part in (vars(self) | vars(self.index)).items():
            if isinstance(part, PackedTable | PackedTexts):
                arrays |= part.arrays(name)
            elif isinstance(part, np.ndarray | Strings):
                arrays[name] = part
        arrays["settings"] = arrays.pop("localities")
        arrays["members"] = self.members.view(as_saved(MEMBER))
        return arrays

    @classmethod
    def read(cls, file: Reader) -> "Tables":
        texts = PackedTexts.read(file, "texts")

        def text_fields(*names: str) -> dict[str, int]:
            return dict.fromkeys(names, len(texts))

        limits = text_fields("name", "kind", "street", "number") | {"rank": len(Rank)}
        features = PackedTable.read(file, "features", FEATURE, limits)
        bearers = PackedTable.read(file, "bearers", INTEGER, len(features))
        names = PackedTable.read(file, "names", NAME, {"text": len(texts), "first_bearer": len(bearers) + 1})
        localities = file.array("settings", LOCALITY, below=text_fields(*OWN_AREAS))
        placed = {"locality": len(localities)}
        limits = {"setting": len(localities), "area": len(texts), "fit": max(Membership) + 1}
        members = file.array("members", as_saved(MEMBER), below=limits).view(MEMBER)
        spots = PackedTable.read(file, "spots", SPOT, placed)
        limits = placed | text_fields("key", "number", "street") | {"source": len(Source)}
        houses = PackedTable.read(file, "houses", HOUSE, limits)
        crossings = PackedTable.read(file, "crossings", CROSSING, placed)
        ends = {"first_spot": len(spots), "first_house": len(houses), "first_crossing": len(crossings)}
        parts = PackedTable.read(file, "parts", PARTS, {first: end + 1 for first, end in ends.items()})
        file.require(len(parts) == len(features) + 1, "parts")
        if file.needs_check:  # every feature has a spot
            file.require((np.diff(parts.rows(0, len(parts))["first_spot"]) > 0).all(), "parts")
        cells = file.array("cells", "<u4")
        hashes = file.array("area_hashes", "<u8")
        key_limits = {"role": max(Role) + 1, "value": len(texts)}
        return cls(
            texts=texts,
            index=Names.read(file, len(names) - 1),
            names=names,
            bearers=bearers,
            features=features,
            whereabouts=file.array("whereabouts", WHEREABOUTS, len(features), {"rank": len(Rank)}),
            parts=parts,
            spots=spots,
            houses=houses,
            crossings=crossings,
            cells=cells,
            cell_streets=file.array("cell_streets", "<u4", len(cells), len(features)),
            area_hashes=hashes,
            area_keys=file.array("area_keys", AREA_KEY, len(hashes), key_limits),
            localities=localities,
            first_member=file.offsets("first_member", "<u4", len(localities), len(members)),
            members=members,
            member_areas=file.array("member_areas", "<i4", len(members)),
            area_members=file.array("area_members", "<u4", len(members), len(members)),
            regions=file.array("regions", "<i4", below=len(texts)),
            countries=file.strings("countries"),
            facts=file.array("facts", FACTS, 1, {"house_count": len(houses) + 1}),
            hints=Hints.read(file, len(features)),
        )
