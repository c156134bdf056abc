"""The heights of a map's streets above sea level."""

from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, Strings, ranges
from router.core.store import Reader
from router.graph.streets import Streets

STEEP = 1048576  # an edge flag: its measured slope passes the profile's `max_slope_percent`
NOTABLE_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Heights:
    """Each edge has two or more samples, evenly spaced from its start to its end."""

    first: Array  # where each edge's samples begin
    heights_cm: Array
    is_guessed: Array  # for each edge: whether the rasters lack some of it
    guessed_share: Array  # one number: how much of the streets' length that is
    cell_m: Array  # one number: the usual size of the rasters' cells
    source: Strings  # one text: what the rasters were called

    @property
    def notes(self) -> list[str]:
        if (share := self.guessed_share[0]) < NOTABLE_SHARE:
            return []
        return [f"The elevation data misses {share:.0%} of this map's streets, whose hills are not counted."]

    def samples(self, edges: Array) -> tuple[Array, Array]:
        """Return the heights of these edges in metres, end to end, and how many each has."""
        counts = self.first[edges + 1] - self.first[edges]
        return self.heights_cm[ranges(self.first[edges], counts)] / 100, counts

    def arrays(self) -> dict[str, Array | Strings]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "Heights":
        heights_cm, source = file.array("heights_cm", "<i4"), file.strings("source")
        first = file.offsets("first", "<i8", len(streets.edges), len(heights_cm))
        file.require(not file.is_new or np.diff(first).min() >= 2, "first")
        file.require(len(source) == 1, "source")
        is_guessed = file.array("is_guessed", "u1", len(streets.edges), below=2)
        share, cell_m = file.array("guessed_share", "<f8", 1, below=2), file.array("cell_m", "<f8", 1)
        return cls(first, heights_cm, is_guessed, share, cell_m, source)
