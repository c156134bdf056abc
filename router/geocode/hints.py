"""What the address index knows beyond the names and addresses themselves. A file need not have it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, Strings
from router.storage.store import Reader

# A second town counts if it has this share of the streets and places, or so many. Fewer are mappers' slips.
TOWN_SHARE = 0.02
TOWN_FEATURES = 50


@dataclass(frozen=True, eq=False)
class Hints:
    notable: Array  # sorted: the features with a wikidata tag
    countries: Strings  # those in which the map's points lie, if its tags name none
    town_count: Array  # one number

    @classmethod
    def of(cls, towns: Array, notable: Iterable[int] = (), countries: Iterable[str] = ()) -> "Hints":
        """`towns` holds the town of each feature, or 0."""
        sizes = np.unique(towns[towns > 0], return_counts=True)[1]
        town_count = np.count_nonzero(sizes >= min(TOWN_SHARE * sizes.sum(), TOWN_FEATURES))
        return cls(np.fromiter(notable, "<i4"), Strings.of(countries), np.array([town_count], "<i4"))

    def is_notable(self, feature: int) -> bool:
        at = int(self.notable.searchsorted(np.int32(feature)))
        return at < len(self.notable) and bool(self.notable[at] == feature)

    @property
    def has_several_towns(self) -> bool:
        return bool(self.town_count[0] > 1)

    def arrays(self) -> dict[str, Array | Strings]:
        return {f"hints.{name}": part for name, part in vars(self).items()}

    @classmethod
    def read(cls, file: Reader) -> "Hints":
        if not file.has("hints"):
            return cls.of(np.empty(0, int))
        return cls(
            notable=file.array("hints.notable", "<i4"),
            countries=file.strings("hints.countries"),
            town_count=file.array("hints.town_count", "<i4", 1),
        )
