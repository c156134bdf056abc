"""Which country a point lies in. Extracts rarely hold whole borders, but time zones follow them."""

from functools import cache
from importlib import resources

import numpy as np
import tzfpy

from router.core.arrays import Array
from router.core.spill import blocks
from router.graph.streets import Streets


def edge_countries(streets: Streets) -> Array:
    """Return the country of the middle point of each edge's shape."""
    return countries_at(
        streets.coordinates((streets.edges["first_point"] + streets.edges["last_point"]) // 2)
    )


def countries_at(points: Array) -> Array:
    """Return the ISO 3166 code, such as "GB", for each (lat, lon) row. On the high seas it is empty."""
    country_of = _zone_countries()
    countries = np.empty(len(points), "U2")
    for block in blocks(len(points)):
        countries[block] = [country_of.get(tzfpy.get_tz(lon, lat), "") for lat, lon in points[block].tolist()]
    # Bangkok's zone also covers the north of Vietnam, from which Laos parts Thailand.
    lat, lon = points.T
    countries[(countries == "TH") & (((lat > 18.5) & (lon > 102)) | ((lat > 16.5) & (lon > 105)))] = "VN"
    return countries


@cache
def _zone_countries() -> dict[str, str]:
    lines = resources.files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {zone: country for country, _, zone, *_ in rows}
