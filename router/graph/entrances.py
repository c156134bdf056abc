"""Where houses and large places are entered.

A *site* is a house or a place that has entrances. It is filed under its middle, rounded as the table of
places rounds it, so the geocoder, `places` and `addresses` all find it by the point that they already give.
"""

from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7
from router.graph.sections import UNITS_PER_DEGREE
from router.storage.store import Reader

# What a door is the entrance of. Files hold these numbers.
NO_ENTRANCE, OF_HOUSE, OF_LARGE_PLACE = range(3)
ENTRANCE = np.dtype([("lat_e7", "<i4"), ("lon_e7", "<i4")])


def site_keys(points_e7: Array) -> Array:
    """Return the number under which each site is filed, given the (lat, lon) rows of their middles."""
    lat, lon = np.rint(points_e7 * (UNITS_PER_DEGREE / E7)).astype(np.int64).T
    keys: Array = (lat << 32) + lon
    return keys


@dataclass(frozen=True, eq=False)
class Entrances:
    """A row for each entrance, in order of site. A site's first is the one that suits the profile best."""

    sites: Array  # `site_keys`
    points: Array  # ENTRANCE records
    kinds: Array  # OF_HOUSE or OF_LARGE_PLACE

    def of_sites(self, lat: Array, lon: Array) -> tuple[Array, Array]:
        """Return the first row of the site whose middle is at each point, and how many rows it has, or 0."""
        keys = site_keys(np.rint(np.column_stack((lat, lon)) * E7))
        first = self.sites.searchsorted(keys)
        return first, self.sites.searchsorted(keys, "right") - first

    def arrays(self) -> dict[str, Array]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader) -> "Entrances":
        sites = file.array("sites", "<i8")
        points = file.array("points", ENTRANCE, len(sites))
        if file.needs_check:
            file.require((sites[:-1] <= sites[1:]).all(), "sites")
            for field, limit in (("lat_e7", 90 * E7), ("lon_e7", 180 * E7)):
                file.require(((-limit <= points[field]) & (points[field] <= limit)).all(), "points")
        return cls(sites, points, file.array("kinds", "u1", len(sites), below=OF_LARGE_PLACE + 1))
