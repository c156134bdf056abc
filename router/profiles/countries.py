"""Which country a point lies in. Extracts rarely hold whole borders, but time zones follow them."""

from functools import cache
from importlib import resources

import numpy as np
import shapely
import tzfpy

from router.core.arrays import Array
from router.core.geometry import E7
from router.core.spill import blocks
from router.graph.extract import MISSING, Ways
from router.graph.streets import Streets

# Belgium's regions set their own limits. These borders are rough, to a kilometre or two; x is longitude.
FLANDERS_NORTH_OF = 50.76
BRUSSELS = shapely.from_wkt(
    "POLYGON ((4.402 50.913, 4.432 50.895, 4.426 50.862, 4.472 50.836, 4.447 50.808, 4.482 50.793, "
    "4.383 50.764, 4.330 50.776, 4.301 50.813, 4.244 50.820, 4.288 50.838, 4.280 50.866, 4.294 50.889, "
    "4.330 50.902, 4.378 50.897, 4.402 50.913))"
)


def way_regions(ways: Ways, rows: Array) -> Array:
    """Return the country, or a region such as "BE-BRU", in which each of these ways has its middle node."""
    points_e7 = ways.points_e7[(ways.first[rows] + ways.first[rows + 1]) // 2]
    for index in np.flatnonzero(points_e7[:, 0] == MISSING).tolist():
        own = ways.points_e7[ways.first[rows[index]] : ways.first[rows[index] + 1]]
        points_e7[index] = next(iter(own[own[:, 0] != MISSING]), 0)
    regions = countries_at(points_e7 / E7).astype("S6")
    belgian = np.flatnonzero(regions == b"BE")
    lat, lon = points_e7[belgian].T / E7
    cases = [shapely.contains_xy(BRUSSELS, lon, lat), lat > FLANDERS_NORTH_OF]
    regions[belgian] = np.select(cases, [b"BE-BRU", b"BE-VLG"], b"BE-WAL")
    return regions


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
