"""Many lines in flat arrays, and how to send no more of them than a screen can show."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges


class Lines(NamedTuple):
    """Lines that lie end to end in `xy`, in the pixels of render/lines.py."""

    xy: Array
    counts: Array

    def take(self, chosen: Array) -> "Lines":
        return Lines(self.xy[ranges(offsets(self.counts)[chosen], self.counts[chosen])], self.counts[chosen])

    def coarsened(self, cell_px: int) -> "Lines":
        """Keep each line's ends, and the points at which it enters another cell of a grid."""
        first = offsets(self.counts)
        x, y = (self.xy // cell_px).T
        is_kept = np.ones(len(self.xy), bool)
        is_kept[1:] = (x[1:] != x[:-1]) | (y[1:] != y[:-1])
        is_kept[first[:-1]] = is_kept[first[1:] - 1] = True
        return Lines(self.xy[is_kept], np.diff(offsets(is_kept.astype(np.int64))[first]))

    def count_within(self, max_points: int) -> int:
        """Return how many of the first lines have at most so many points in all."""
        return int(np.searchsorted(np.cumsum(self.counts), max_points, "right"))
