"""The address index's tables, as the prepared file holds them. records.py explains their rows.

No call here reads more of a table than its question concerns, so that a lookup costs the same on any map.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from router.core.arrays import Array, Strings, ranges
from router.geocode.grid import WHEREABOUTS, cell_runs
from router.geocode.hints import Hints
from router.geocode.names import Names
from router.geocode.packed import PackedTable, PackedTexts
from router.geocode.records import (
    AREA_KEY,
    CROSSING,
    FEATURE,
    HOUSE,
    INTEGER,
    MEMBER,
    NAME,
    OWN_AREAS,
    PARTS,
    SETTING,
    SPOT,
    Feature,
    Fit,
    Point,
    Rank,
    Role,
    Source,
    Spot,
)
from router.geocode.spelling import words_of
from router.storage.store import Reader

FACTS = np.dtype([("house_count", "<i8"), ("postcode_digits", "<i8")])


def area_hashes(keys: Sequence[str]) -> Array:
    return np.array([xxh3_64_intdigest(key.encode(errors="replace")) for key in keys], "<u8")


@dataclass(frozen=True, eq=False)
class Tables:
    texts: PackedTexts
    index: Names
    names: PackedTable  # with one more row, at which the last name's bearers end
    bearers: PackedTable  # the features that bear each name
    features: PackedTable
    whereabouts: Array  # of each feature
    parts: PackedTable  # of each feature, with one more row at which the last one's end
    spots: PackedTable
    houses: PackedTable
    crossings: PackedTable
    cells: Array  # sorted: a cell of the fine grid, once for each street that has houses in it
    cell_streets: Array
    area_hashes: Array  # sorted, one for each area key
    area_keys: Array
    settings: Array
    first_member: Array
    members: Array  # in order of their setting
    member_areas: Array  # the members' areas, sorted
    area_members: Array  # the member of each of those
    regions: Array  # the areas that are states or countries
    countries: Strings  # as the map's tags give them
    facts: Array
    hints: Hints

    def areas_called(self, keys: Sequence[str]) -> dict[str, list[tuple[int, int]]]:
        """Return the (role, area) pairs of each key that has any."""
        hashes = area_hashes(keys)
        starts = self.area_hashes.searchsorted(hashes)
        ends = self.area_hashes.searchsorted(hashes, "right")
        found = np.flatnonzero(starts < ends).tolist()
        return {keys[i]: self.area_keys[starts[i] : ends[i]].tolist() for i in found}

    def name(self, name: int) -> str:
        text, _ = self.names[name]
        return self.texts[text]

    def bearers_of(self, name: int) -> list[int]:
        start, end = self.names.rows(name, name + 2)["first_bearer"].tolist()
        features: list[int] = self.bearers.rows(start, end).tolist()
        return features

    def first_rank(self, name: int) -> int:
        """Return the best rank among a name's first few bearers."""
        start, end = self.names.rows(name, name + 2)["first_bearer"].tolist()
        return min(
            self.whereabouts["rank"][self.bearers.rows(start, min(end, start + 3))].tolist(), default=0
        )

    def feature(self, feature: int) -> Feature:
        return Feature(*self.features[feature])

    def of_rank(self, features: list[int], *ranks: Rank) -> list[int]:
        numbers = np.fromiter(features, np.intp, len(features))
        is_wanted = np.zeros(len(Rank), bool)
        is_wanted[list(ranks)] = True
        chosen: list[int] = numbers[is_wanted[self.whereabouts["rank"][numbers]]].tolist()
        return chosen

    def streets_among(self, features: list[int]) -> list[int]:
        return self.of_rank(features, Rank.STREET)

    def _span(self, feature: int, first: str) -> list[int]:
        span: list[int] = self.parts.rows(feature, feature + 2)[first].tolist()
        return span

    def spots_of(self, feature: int) -> list[Spot]:
        return [Spot(*row) for row in self.spots.rows(*self._span(feature, "first_spot")).tolist()]

    def houses_of(self, feature: int) -> Array:
        return self.houses.rows(*self._span(feature, "first_house"))

    def crossings_of(self, feature: int) -> Array:
        return self.crossings.rows(*self._span(feature, "first_crossing"))

    def points_of(self, feature: int) -> list[Point]:
        """Return all that the index knows of a feature's shape: its spots, crossings and houses."""
        points = [spot.point for spot in self.spots_of(feature)]
        for rows in (self.crossings_of(feature), self.houses_of(feature)):
            points += zip(rows["lat"].tolist(), rows["lon"].tolist(), strict=True)
        return points

    def streets_around(self, point: Point, reach_m: float) -> list[int]:
        """Return every street that may have a house this near."""
        first, last = cell_runs(point, reach_m)
        starts = self.cells.searchsorted(first)
        ends = self.cells.searchsorted(last, "right")
        return sorted(set(self.cell_streets[ranges(starts, ends - starts)].tolist()))

    def houses_around(self, point: Point, reach_m: float) -> tuple[Array, Array]:
        """Return the houses of every street that may have one this near, and the street of each."""
        streets = self.streets_around(point, reach_m)
        parts = [self.houses_of(street) for street in streets]
        houses = np.frombuffer(b"".join([part.tobytes() for part in parts]), HOUSE)
        return houses, np.repeat(np.array(streets, np.intp), [len(part) for part in parts])

    def own_areas(self, setting: int) -> list[int]:
        """Return a setting's town, village, district and postcode, with 0 for any that it lacks."""
        row = self.settings[setting]
        return [int(row[part]) for part in OWN_AREAS]

    def fits_of(self, setting: int) -> dict[int, int]:
        """Return how well a setting fits each area around it."""
        members = self.members[self.first_member[setting] : self.first_member[setting + 1]]
        return dict(zip(members["area"].tolist(), members["fit"].tolist(), strict=True))

    def areas_of(self, settings: Sequence[int] | Array) -> frozenset[int]:
        """Return the areas that any of these settings lies in."""
        first = self.first_member[settings]
        members = self.members[ranges(first, self.first_member[1:][settings] - first)]
        return frozenset(members["area"][members["fit"] >= Fit.WITHIN].tolist())

    def members_of(self, areas: Iterable[int]) -> Array:
        wanted = np.fromiter(areas, "<i4")
        starts = self.member_areas.searchsorted(wanted)
        ends = self.member_areas.searchsorted(wanted, "right")
        members: Array = self.members.take(self.area_members[ranges(starts, ends - starts)])
        return members

    def settings_in_town(self, town: int) -> Array:
        """Return the settings whose own town this is."""
        settings = self.members_of([town])["setting"]
        own: Array = settings[self.settings["town"][settings] == town]
        return own

    @cached_property
    def region_texts(self) -> frozenset[int]:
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

    @property
    def postcode_digits(self) -> int:
        """The usual length of the map's postcodes, if they are digits alone, and otherwise 0."""
        return int(self.facts["postcode_digits"][0])

    def arrays(self) -> dict[str, Array | Strings]:
        arrays = self.hints.arrays()
        for name, part in (vars(self) | vars(self.index)).items():
            if isinstance(part, PackedTable | PackedTexts):
                arrays |= part.arrays(name)
            elif isinstance(part, np.ndarray | Strings):
                arrays[name] = part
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
        settings = file.array("settings", SETTING, below=text_fields(*OWN_AREAS))
        placed = {"setting": len(settings)}
        members = file.array("members", MEMBER, below=placed | text_fields("area") | {"fit": len(Fit)})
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
            settings=settings,
            first_member=file.offsets("first_member", "<u4", len(settings), len(members)),
            members=members,
            member_areas=file.array("member_areas", "<i4", len(members)),
            area_members=file.array("area_members", "<u4", len(members), len(members)),
            regions=file.array("regions", "<i4", below=len(texts)),
            countries=file.strings("countries"),
            facts=file.array("facts", FACTS, 1, {"house_count": len(houses) + 1}),
            hints=Hints.read(file),
        )
