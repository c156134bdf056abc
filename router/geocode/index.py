"""The houses of a map, by street and number."""

import bisect
import re
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, Strings
from router.core.errors import AddressNotFoundError, AmbiguousAddressError
from router.core.geometry import E7, great_circle_m
from router.core.place import Place
from router.core.store import Reader
from router.sources.extract import MISSING, Extract

SAME_PLACE_M = 250


def _key(text: str) -> str:
    """Return the words in a fixed order, so that the number may come first or last."""
    return " ".join(sorted(re.findall(r"\w+", text.casefold())))


@dataclass(frozen=True, eq=False)
class Addresses:
    keys: Strings  # sorted
    streets: Strings
    numbers: Strings
    points: Array

    @classmethod
    def of(cls, extract: Extract) -> "Addresses":
        found = [(node.tags, (node.lat, node.lon)) for node in extract.nodes if "addr:street" in node.tags]
        for way, tags in enumerate(extract.ways.tags):
            if "addr:street" in tags:
                outline = extract.ways.points_e7[extract.ways.first[way] : extract.ways.first[way + 1]]
                if len(outline := outline[outline[:, 0] != MISSING]):
                    found.append((tags, tuple(outline.mean(axis=0) / E7)))
        houses = sorted(
            (_key(f"{tags['addr:street']} {number}"), tags["addr:street"], number, point)
            for tags, point in found
            if (number := tags.get("addr:housenumber"))
        )
        keys, streets, numbers = (Strings.of(str(house[column]) for house in houses) for column in range(3))
        return cls(keys, streets, numbers, np.array([house[3] for house in houses]).reshape(-1, 2))

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, text: str) -> Place:
        key = _key(text)
        rows = range(bisect.bisect_left(self.keys, key), bisect.bisect_right(self.keys, key))
        if not rows:
            raise AddressNotFoundError(
                f"The map has no address {text!r}. Give a street and number, or 'lat, lon'."
            )
        places = [
            Place(
                float(self.points[r, 0]),
                float(self.points[r, 1]),
                f"{self.streets[r]} {self.numbers[r]}",
                "house",
                self.streets[r],
            )
            for r in rows
        ]
        if any(great_circle_m(p.lat, p.lon, places[0].lat, places[0].lon) > SAME_PLACE_M for p in places):
            raise AmbiguousAddressError(f"{text!r} is in several places. Give 'lat, lon' instead.", places)
        return places[0]

    def arrays(self) -> dict[str, Array | Strings]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader) -> "Addresses":
        keys, streets, numbers = (file.strings(name) for name in ("keys", "streets", "numbers"))
        file.require(len(keys) == len(streets) == len(numbers), "keys")
        return cls(keys, streets, numbers, file.array("points", "<f8", len(keys), dimensions=2))
