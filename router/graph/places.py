"""A map's places, such as pharmacies, schools and bus stops, named or not.

Places with the same tags are of one *kind* and lie together, so a question reads only its own kinds.
"""

import json
import zlib
from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, offsets
from router.core.packed import PackedNumbers
from router.core.store import Reader

UNITS_PER_DEGREE = 100_000  # about a metre
MOST_BYTES = 1 << 28  # a damaged catalogue must not unpack without end


@dataclass(frozen=True, eq=False)
class PlaceTable:
    """A row for each place, in order of kind."""

    catalogue: Array  # deflated JSON: the keys that were kept, each kind's tags, and its number of rows
    lat: PackedNumbers
    lon: PackedNumbers
    names: PackedNumbers  # positions in the address index's texts, of which the first is empty

    def kinds(self) -> tuple[list[str], list[dict[str, str]], Array]:
        """Return the keys that can be asked for, each kind's tags, and where each kind's rows begin."""
        keys, kinds, counts = json.loads(zlib.decompressobj().decompress(self.catalogue.data, MOST_BYTES))
        return keys, kinds, offsets(counts)

    def points(self, rows: Array) -> Array:
        points: Array = np.column_stack((self.lat[rows], self.lon[rows])) / UNITS_PER_DEGREE
        return points

    def arrays(self) -> dict[str, Array | PackedNumbers]:
        return vars(self) | {"count": np.array([len(self.lat)], "<i8")}

    @classmethod
    def read(cls, file: Reader, text_count: int) -> "PlaceTable":
        count = int(file.array("count", "<i8", 1, 1 << 31)[0])
        table = cls(
            file.array("catalogue", np.uint8), *(file.packed(name, count) for name in ("lat", "lon", "names"))
        )
        if file.is_new:
            names = np.asarray(table.names)
            file.require(((names >= 0) & (names < text_count)).all(), "names")
            try:
                keys, kinds, first = table.kinds()
                texts = [*keys, *(text for tags in kinds for text in dict.values(tags))]
            except (zlib.error, ValueError, TypeError, OverflowError, RecursionError) as error:
                raise file.damaged("its places cannot be unpacked") from error
            file.require(set(map(type, texts)) <= {str} and len(first) == len(kinds) + 1, "catalogue")
            file.require(first[-1] == count and (np.diff(first) >= 0).all(), "catalogue")
        return table
