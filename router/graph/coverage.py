"""The part of the world that a map covers, and the roads that are cut at its rim."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.geometry import METRES_PER_DEGREE, wrapped

# A house just beyond the outermost street is still served by it. Further out, a nearer street is likely
# to be missing from the map.
MARGIN_M = 200
MAX_PAIRS = 1 << 18  # of a point and a side, measured at once
RIM_M = 100  # a road that was clipped to a box has its last node about this near to the side
MAIN_ROADS = ("motorway", "trunk", "primary")
THROUGH_ROADS = (*MAIN_ROADS, "secondary", "tertiary")


@dataclass(frozen=True, eq=False)
class Coverage:
    """An area. Ways that run on beyond it do not make the land beside them covered."""

    sides: Array  # N × 2 × 2: each side's two ends, as (lat, lon). A hole is a ring like any other.

    @classmethod
    def of(cls, rings: Any) -> "Coverage":
        """Make an area of closed rings of (lat, lon). Raises ValueError or TypeError for anything else."""
        lines = [np.array(ring, np.float64) for ring in rings]
        if not all(line.shape[1:] == (2,) and len(line) > 3 and (abs(line) <= 180).all() for line in lines):
            raise ValueError("a ring is not a list of points")
        return cls(np.concatenate([np.stack((line[:-1], line[1:]), axis=1) for line in lines]))

    @property
    def bounds(self) -> tuple[float, ...]:
        """South, west, north and east."""
        return (*self.sides.min(axis=(0, 1)).tolist(), *self.sides.max(axis=(0, 1)).tolist())

    def is_well_outside(self, lat: Any, lon: Any) -> Array:
        """Tell, for each point, whether it lies more than MARGIN_M outside."""
        return self.depth_m(lat, lon) < -MARGIN_M

    def depth_m(self, lat: Any, lon: Any) -> Array:
        """Return each point's distance from the outline: positive inside, and negative outside."""
        points = np.column_stack((lat, lon))
        blocks = np.array_split(points, 1 + len(points) * len(self.sides) // MAX_PAIRS)
        return np.concatenate([self._depth_m(block[:, :1], block[:, 1:]) for block in blocks])

    def _depth_m(self, lat: Array, lon: Array) -> Array:
        _, west, _, east = self.bounds
        lon = (west + east) / 2 + wrapped(lon - (west + east) / 2)
        # Each side runs from (x, y) by (dx, dy), in degrees of latitude from the point.
        narrowing = np.cos(np.radians(lat))
        start = self.sides[:, 0]
        step = self.sides[:, 1] - self.sides[:, 0]
        x = (start[:, 1] - lon) * narrowing
        y = start[:, 0] - lat
        dx = step[:, 1] * narrowing
        dy = step[:, 0]
        share = (-(x * dx + y * dy) / np.maximum(dx**2 + dy**2, 1e-30)).clip(0, 1)
        distance_m = METRES_PER_DEGREE * np.hypot(x + share * dx, y + share * dy).min(axis=1)
        # A line due east from a point inside crosses an odd number of sides.
        crosses = ((y > 0) != (self.sides[:, 1, 0] > lat)) & ((x * dy - y * dx) * dy > 0)
        depth_m: Array = np.where(crosses.sum(axis=1) % 2, distance_m, -distance_m)
        return depth_m

    def describe(self) -> str:
        is_box = len(self.sides) == 4 and (self.sides[:, 0] == self.sides[:, 1]).any(axis=1).all()
        box = "lat {0:.3f} to {2:.3f}, lon {1:.3f} to {3:.3f}".format(*self.bounds)
        return f"The map covers {box}." if is_box else f"The map covers an area within {box}."


def box_rings(box: Sequence[float]) -> list[list[list[float]]]:
    south, west, north, east = box
    return [[[south, west], [south, east], [north, east], [north, west], [south, west]]]


def is_inside(box: Sequence[float], points: Array, by_m: float = 0) -> Array:
    """Tell which (lat, lon) rows lie at least so far inside a box."""
    inset = by_m / METRES_PER_DEGREE / np.array([1, np.cos(np.radians((box[0] + box[2]) / 2))])
    inside: Array = np.all((points >= box[:2] + inset) & (points <= box[2:] - inset), axis=1)
    return inside
