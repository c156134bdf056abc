"""Which country a point lies in. Extracts rarely hold whole borders, but time zones follow them."""

from functools import cache, lru_cache
from importlib import resources

import numpy as np
import shapely
import tzfpy

from router.core.arrays import Array, ranges
from router.core.geometry import E7, bearing_deg, wrapped
from router.core.units import IMPERIAL, METRIC, asked_units
from router.graph.extract import MISSING, Ways
from router.graph.profile import Profile
from router.graph.streets import KEEPS_LEFT, ROUNDABOUT, Streets
from router.storage.scratch import blocks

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


# The units in which each country gives distances on its roads.

_IN_MILES = "US AS GU MP PR VI FM MH PW GB GG IM JE AI FK KY MS SH TC VG AG BS BZ DM GD KN LC VC LR"
METRIC_LONGITUDES = (2, 130)  # none of those lies between, which spares loading the borders


def units_at(lat: float, lon: float) -> str:
    """Return the units that the user asked for, else those of the country at a point."""
    west, east = METRIC_LONGITUDES
    return asked_units() or (METRIC if west < lon < east else _local_units(float(lat), float(lon)))


@lru_cache(1024)
def _local_units(lat: float, lon: float) -> str:
    return IMPERIAL if countries_at(np.array([(lat, lon)]))[0] in _IN_MILES.split() else METRIC


# Which side of the road traffic keeps to on each edge. Extracts rarely say, so it is worked out.

ENOUGH_TURNING_DEG = 3 * 180  # about three roundabouts' worth: one alone may be drawn the wrong way

KEEPING_LEFT = {
    "Europe": "CY GB GG IE IM JE MT",
    "Africa": "BW KE LS MU MW MZ NA SC SH SZ TZ UG ZA ZM ZW",
    "Asia": "BD BN BT HK ID IN JP LK MO MV MY NP PK SG TH TL",
    "Oceania": "AU CC CK CX FJ KI NF NR NU NZ PG PN SB TK TO TV WS",
    "Americas": "AG AI BB BM BS DM FK GD GS GY JM KN KY LC MS SR TC TT VC VG VI",
}


def mark_driving_side(streets: Streets, ridden: Array, profile: Profile) -> bool:
    """Set KEEPS_LEFT on the edges where traffic does, and tell whether that is most of them."""
    if profile.keeps_left is None:
        keeps_left = _keeps_left(streets, ridden)
    else:
        keeps_left = np.full(len(streets.edges), profile.keeps_left, np.bool_)
    streets.edges["flags"][keeps_left] |= KEEPS_LEFT
    return bool(keeps_left.mean() > 0.5)


def _keeps_left(streets: Streets, ridden: Array) -> Array:
    """A country keeps left if its roundabouts run clockwise or, with too few of them, if it is listed."""
    countries, country_of = np.unique(edge_countries(streets), return_inverse=True)
    is_left = np.isin(countries, " ".join(KEEPING_LEFT.values()).split())
    # A ferry or a long bridge, outside every country, goes by the rest of the map.
    is_left[countries == ""] = 2 * is_left[country_of].sum() > (countries != "")[country_of].sum()

    along, against = ridden.reshape(-1, 2).T
    edges = np.flatnonzero((streets.edges["flags"] & ROUNDABOUT > 0) & along & ~against)
    bend_counts = streets.point_counts(edges) - 2
    bends = ranges(streets.edges["first_point"][edges] + 1, bend_counts)
    before, at, after = (streets.coordinates(bends + step).T for step in (-1, 0, 1))
    turns_deg = wrapped(bearing_deg(*at, *after) - bearing_deg(*before, *at))
    clockwise_deg = np.bincount(country_of[edges].repeat(bend_counts), turns_deg, len(countries))
    keeps_left: Array = np.where(abs(clockwise_deg) >= ENOUGH_TURNING_DEG, clockwise_deg > 0, is_left)
    return keeps_left[country_of]
