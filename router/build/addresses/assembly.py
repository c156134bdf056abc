"""Laying an extract's streets, houses and places out as tables."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np

from router.build.addresses.objects import Objects
from router.build.addresses.settings import Settings
from router.build.addresses.streets import crossing_entries, join_pieces
from router.build.addresses.tags import names_in, street_of
from router.core.arrays import Array, Numbering, Strings, offsets, records
from router.core.geometry import E7, great_circle_m
from router.geocode.numbers import leading
from router.geocode.spelling import loose_key, name_spellings
from router.geocode.tables import CROSSING, FEATURE, HOUSE, KEY, SPOT, Rank, Role, Tables, hashed
from router.geocode.words import PARTICLES
from router.graph.extract import Extract


def build_tables(extract: Extract) -> Tables:
    return _Assembly(extract).tables()


def _integers(values: Any) -> Array:
    return np.fromiter(values, np.int64)


class _Assembly:
    """Streets are the first features. Their *pieces* are the named ways, followed by the houses."""

    def __init__(self, extract: Extract) -> None:
        self.texts = Numbering()
        self.objects = objects = Objects(extract)
        self.settings = Settings(extract, objects, self.texts)
        self.spellings_of = cache(name_spellings)
        self.way_count = len(objects.streets)
        self.way_of_entry = np.repeat(np.arange(self.way_count), np.diff(objects.streets.first))
        self.house_items = _integers(house.item for house in objects.houses)
        self.piece_items = np.concatenate((np.arange(self.way_count), self.house_items))
        self.piece_names = [tags["name"] for tags in objects.streets.tags] + [
            h.street for h in objects.houses
        ]
        self.piece_texts = _integers(map(self.texts.__getitem__, self.piece_names))
        self.street_of_piece = self._join_streets()
        self.street_count = int(self.street_of_piece.max(initial=-1)) + 1

    def _join_streets(self) -> Array:
        keys = Numbering()
        key_of = {
            name: keys["".join(spellings[0]) if (spellings := self.spellings_of(name)) else ""]
            for name in dict.fromkeys(self.piece_names)
        }
        return join_pieces(
            np.concatenate((self.way_of_entry, np.arange(self.way_count, len(self.piece_items)))),
            np.concatenate((self.objects.streets.points_e7, self.objects.points[self.house_items])),
            _integers(map(key_of.__getitem__, self.piece_names)),
            self.settings.village[self.piece_items],
        )

    def tables(self) -> Tables:
        streets, spot_items, spot_streets = self._streets()
        features = np.concatenate((streets, self._venues()))
        spot_items = np.concatenate((spot_items, _integers(venue.item for venue in self.objects.venues)))
        spot_features = np.concatenate((spot_streets, np.arange(len(streets), len(features))))

        def first(owners: Array) -> Array:
            return offsets(np.bincount(owners, minlength=len(features)))

        house_streets = self.street_of_piece[self.way_count :]
        houses = self._houses()[house_streets.argsort(kind="stable")]
        crossings, crossing_streets = self._crossings()
        names = self._names()
        settings, members = self.settings.table, self.settings.members
        return Tables(
            **names,
            texts=Strings.of(self.texts),
            features=features,
            first_spot=first(spot_features),
            spots=self._placed(SPOT, spot_items),
            first_house=first(house_streets),
            houses=houses,
            first_crossing=first(crossing_streets),
            crossings=crossings[crossing_streets.argsort(kind="stable")],
            settings=settings,
            first_member=offsets(np.bincount(members["setting"], minlength=len(settings))),
            members=members,
            countries=Strings.of(sorted(self.settings.countries)),
            house_count=np.array([self.objects.house_count], "<i8"),
        )

    def _placed(self, dtype: np.dtype[Any], items: Array, **columns: Any) -> Array:
        lat, lon = self.objects.points[items].T
        return records(dtype, len(items), lat=lat, lon=lon, setting=self.settings.of_item[items], **columns)

    def _streets(self) -> tuple[Array, Array, Array]:
        """Return the streets, and the item and street of each spot: one in every setting that they pass."""
        street, count = self.street_of_piece, self.street_count
        lat, lon = self.objects.points[self.piece_items].T / E7
        mid_lat, mid_lon = (np.bincount(street, axis) / np.bincount(street) for axis in (lat, lon))
        off_centre_m = great_circle_m(lat, lon, mid_lat[street], mid_lon[street])
        order = np.lexsort((off_centre_m, np.arange(len(street)) >= self.way_count, street))
        central = order[street[order].searchsorted(np.arange(count))]
        streets = self.objects.streets
        entry_streets = street[self.way_of_entry]
        entry_lat, entry_lon = streets.points_e7.T / E7
        radius_m = np.zeros(count)
        for owner, lats, lons in ((street, lat, lon), (entry_streets, entry_lat, entry_lon)):
            np.maximum.at(
                radius_m, owner, great_circle_m(lats, lons, lat[central][owner], lon[central][owner])
            )
        name = self.piece_texts[central]
        table = records(FEATURE, count, name=name, street=name, rank=Rank.STREET, radius_m=radius_m)
        stretch = street[order] << 32 | self.settings.of_item[self.piece_items[order]]
        spots = order[np.sort(np.unique(stretch, return_index=True)[1])]
        return table, self.piece_items[spots], street[spots]

    def _venues(self) -> Array:
        texts, rows = self.texts, []
        for item, names, kind, rank, radius_m in self.objects.venues:
            tags = self.objects.tags[item]
            street, number = texts[street_of(tags)], texts[tags.get("addr:housenumber", "")]
            rows.append((texts[names[0]], texts[kind], street, number, int(rank), radius_m))
        return np.array(rows, FEATURE)

    def _houses(self) -> Array:
        houses, texts = self.objects.houses, self.texts
        keys = [house.key for house in houses]
        return self._placed(
            HOUSE,
            self.house_items,
            leading=_integers(map(cache(leading), keys)),
            key=_integers(map(texts.__getitem__, keys)),
            number=_integers(texts[house.number] for house in houses),
            street=self.piece_texts[self.way_count :],
            source=_integers(house.source for house in houses),
        )

    def _crossings(self) -> tuple[Array, Array]:
        streets, street_of_entry = self.objects.streets, self.street_of_piece[self.way_of_entry]
        entries, junctions = crossing_entries(streets, street_of_entry, self.objects.ways)
        crossings = self._placed(CROSSING, self.way_of_entry[entries], junction=junctions)
        crossings["lat"], crossings["lon"] = streets.points_e7[entries].T
        return crossings, street_of_entry[entries]

    def _bearers(self) -> dict[str, set[int]]:
        bearers = defaultdict(set)
        streets = self.street_of_piece.tolist()
        for name, street in zip(self.piece_names, streets, strict=True):
            bearers[name].add(street)
        for tags, street in zip(self.objects.streets.tags, streets, strict=False):
            for name in names_in(tags):
                bearers[name].add(street)
        for feature, venue in enumerate(self.objects.venues, self.street_count):
            for name in venue.names:
                bearers[name].add(feature)
        return bearers

    def _names(self) -> dict[str, Any]:
        bearers = self._bearers()
        keys: list[str] = []
        meanings: list[int] = []
        lines: list[tuple[int, str, int]] = []
        exact, loose = int(Role.NAME), int(Role.LOOSE_NAME)
        for number, name in enumerate(bearers):
            for spelling in self.spellings_of(name):
                key = "".join(spelling)
                lines.append((len(key), " ".join(spelling), number))
                keys += key, loose_key(spelling) or key
                meanings += exact, number, loose, number
        for name, role, area in sorted(self.settings.areas):
            for spelling in self.spellings_of(name):
                # People say "Ħamrun" for "Il-Ħamrun".
                has_article = len(spelling) > 1 and spelling[0] in PARTICLES and role == Role.TOWN
                for words in (spelling, spelling[1:]) if has_article else (spelling,):
                    keys.append("".join(words))
                    meanings += role, area
        lines.sort(key=lambda line: line[0])
        hashes = hashed(keys)
        order = hashes.argsort(kind="stable")
        text = "".join([f" {words} \n" for _, words, _ in lines])
        return {
            "hashes": hashes[order],
            "keys": np.array(meanings, "<i4").view(KEY)[order],
            "names": np.array([self.texts[name] for name in bearers], "<i4"),
            "first_bearer": offsets([len(features) for features in bearers.values()]),
            "bearers": np.array([f for features in bearers.values() for f in features], "<i4"),
            "spellings": np.frombuffer(text.encode(errors="replace"), np.uint8),
            "spelt_names": np.array([line[2] for line in lines], "<i4"),
        }
