"""The address index of a format 1 file, which holds plain arrays and one table of keys for everything."""

from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, Strings
from router.geocode.names import Names
from router.geocode.packed import PackedTexts
from router.geocode.packing import Grouped, Houses, landmark_names, pack_tables
from router.geocode.records import (
    AREA_KEY,
    CROSSING,
    FEATURE,
    HOUSE,
    OWN_AREAS,
    SETTING,
    SPOT,
    Fit,
    Rank,
    Role,
    Source,
)
from router.geocode.tables import Tables
from router.storage.store import Reader

MEMBER = np.dtype([("setting", "<i4"), ("area", "<i4"), ("fit", "<i4")])


def _owners(first: Array) -> Array:
    return np.repeat(np.arange(len(first) - 1), np.diff(first))


@dataclass(frozen=True, eq=False)
class PlainTables:
    """Checked on opening, and packed only when an address is first asked for."""

    texts: Strings
    hashes: Array
    keys: Array
    names: Array
    first_bearer: Array
    bearers: Array
    spellings: Array  # UTF-8, one spelling's words a line
    spelt_names: Array
    features: Array
    first_spot: Array
    spots: Array
    first_house: Array
    houses: Array
    first_crossing: Array
    crossings: Array
    settings: Array
    members: Array
    countries: Strings
    house_count: int

    def packed(self) -> Tables:
        feature_count = len(self.features)
        borne_names = _owners(self.first_bearer)
        lines = self.spellings.tobytes().decode(errors="replace").split("\n")[:-1]
        is_landmark = landmark_names(self.features, self.bearers, borne_names, len(self.names))
        is_area = self.keys["role"] >= Role.TOWN
        return pack_tables(
            texts=PackedTexts.of(self.texts.tolist()),
            index=Names.of([line.strip() for line in lines], self.spelt_names, is_landmark),
            names=self.names,
            bearers=Grouped.of(self.bearers, borne_names, len(self.names)),
            features=self.features,
            spots=Grouped.of(self.spots, _owners(self.first_spot), feature_count),
            houses=Houses.of(self.houses, _owners(self.first_house), feature_count),
            crossings=Grouped.of(self.crossings, _owners(self.first_crossing), feature_count),
            area_hashes=self.hashes[is_area],
            area_keys=self.keys[is_area],
            settings=self.settings,
            members=self.members,
            countries=self.countries.tolist(),
            house_count=self.house_count,
        )

    @classmethod
    def read(cls, file: Reader) -> "PlainTables":
        texts = file.strings("texts")

        def text_fields(*names: str) -> dict[str, int]:
            return dict.fromkeys(names, len(texts))

        names = file.array("names", "<i4", below=len(texts))
        hashes = file.array("hashes", "<u8")
        limits = text_fields("name", "kind", "street", "number") | {"rank": len(Rank)}
        features = file.array("features", FEATURE, below=limits)
        bearers = file.array("bearers", "<i4", below=len(features))
        spellings = file.array("spellings", np.uint8)
        lines = int(np.count_nonzero(spellings == ord("\n")))
        settings = file.array("settings", SETTING, below=text_fields(*OWN_AREAS))
        placed = {"setting": len(settings)}
        spots = file.array("spots", SPOT, below=placed)
        first_spot = file.offsets("first_spot", "<i8", len(features), len(spots))
        file.require(np.diff(first_spot).all(), "first_spot")
        limits = placed | text_fields("key", "number", "street") | {"source": len(Source)}
        houses = file.array("houses", HOUSE, below=limits)
        crossings = file.array("crossings", CROSSING, below=placed)
        return cls(
            texts=texts,
            hashes=hashes,
            keys=file.array("keys", AREA_KEY, len(hashes), {"role": max(Role) + 1, "value": len(texts)}),
            names=names,
            first_bearer=file.offsets("first_bearer", "<i8", len(names), len(bearers)),
            bearers=bearers,
            spellings=spellings,
            spelt_names=file.array("spelt_names", "<i4", lines, len(names)),
            features=features,
            first_spot=first_spot,
            spots=spots,
            first_house=file.offsets("first_house", "<i8", len(features), len(houses)),
            houses=houses,
            first_crossing=file.offsets("first_crossing", "<i8", len(features), len(crossings)),
            crossings=crossings,
            settings=settings,
            members=file.array("members", MEMBER, below=placed | text_fields("area") | {"fit": len(Fit)}),
            countries=file.strings("countries"),
            house_count=int(file.array("house_count", "<i8", 1, len(houses) + 1)[0]),
        )
