"""Which country a point lies in, and what depends on that: units, the side of the road, and default rules.

Extracts rarely hold whole borders. Time zones follow borders, so a point's time zone gives its country.

The tables of default rules follow the OSM wiki's "OSM tags for routing/Access restrictions", and should
be checked against that page.
"""

from functools import cache, lru_cache
from importlib import resources

import numpy as np

from router.core.arrays import Array, ranges
from router.core.geometry import E7, bearing_deg, wrapped
from router.core.units import IMPERIAL, METRIC, asked_units
from router.graph.extract import MISSING, Ways
from router.graph.profile import Profile
from router.graph.streets import KEEPS_LEFT, ROUNDABOUT, Streets
from router.storage.scratch import blocks

# Belgium's regions set their own limits. These borders are rough, to a kilometre or two; x is longitude.
FLANDERS_NORTH_OF = 50.76
BRUSSELS_WKT = (
    "POLYGON ((4.402 50.913, 4.432 50.895, 4.426 50.862, 4.472 50.836, 4.447 50.808, 4.482 50.793, "
    "4.383 50.764, 4.330 50.776, 4.301 50.813, 4.244 50.820, 4.288 50.838, 4.280 50.866, 4.294 50.889, "
    "4.330 50.902, 4.378 50.897, 4.402 50.913))"
)
# Scotland holds lorries to lower limits. Its border is right to about ten kilometres.
SCOTLAND_WKT = (
    "POLYGON ((-3.06 54.98, -2.17 55.47, -2.33 55.63, -2.03 55.81, 0 56, 0 61, -9 61, -9 55.5, -6 55.4, "
    "-5.1 54.5, -3.8 54.7, -3.06 54.98))"
)


# The countries whose road signs give distances in miles.
_IN_MILES = "US AS GU MP PR VI FM MH PW GB GG IM JE AI FK KY MS SH TC VG AG BS BZ DM GD KN LC VC LR"
# Every country between these longitudes is metric, so there the time zones need not be loaded.
METRIC_LONGITUDES = (2, 130)

# Roundabouts decide a country's driving side only if they bend this much in all, which takes about three. A
# single one may have been drawn the wrong way round.
ENOUGH_TURNING_DEG = 3 * 180

KEEPING_LEFT = {
    "Europe": "CY GB GG IE IM JE MT",
    "Africa": "BW KE LS MU MW MZ NA SC SH SZ TZ UG ZA ZM ZW",
    "Asia": "BD BN BT HK ID IN JP LK MO MV MY NP PK SG TH TL",
    "Oceania": "AU CC CK CX FJ KI NF NR NU NZ PG PN SB TK TO TV WS",
    "Americas": "AG AI BB BM BS DM FK GD GS GY JM KN KY LC MS SR TC TT VC VG VI",
}

# For a mode and a class of road that is usually closed to it: the countries in which it is open.
OPEN_IN = {
    ("foot", "cycleway"): "AU BE BY CH DK FI GB GR HU IS NL NO OM PH PL SE TH TR US",
    ("foot", "bridleway"): "AU BE BR GB GR IE OM PH PL RO SE TH TR US",
    ("bicycle", "bridleway"): "AU BR GB GR IE OM PH PL RO TH US",
    ("bicycle", "footway"): "BY IS NO",
    ("bicycle", "pedestrian"): "BE BY CN ES FI FR IS IT NO PH SE TH US",
}
# The countries in which a trunk road is for motor vehicles only.
MOTOR_TRUNKS_IN = "AT BE CH DK FR HU SK"


def way_regions(ways: Ways, rows: Array) -> Array:
    """Return the country, or a region such as "BE-BRU", in which each of these ways has its middle node."""
    import shapely  # only preparing a map needs it

    points_e7 = ways.points_e7[(ways.first[rows] + ways.first[rows + 1]) // 2]
    # Where the file lacks a way's middle node, take the first node that it has.
    for index in np.flatnonzero(points_e7[:, 0] == MISSING).tolist():
        own = ways.points_e7[ways.first[rows[index]] : ways.first[rows[index] + 1]]
        points_e7[index] = next(iter(own[own[:, 0] != MISSING]), 0)
    regions = countries_at(points_e7 / E7).astype("S6")
    belgian = np.flatnonzero(regions == b"BE")
    lat, lon = points_e7[belgian].T / E7
    cases = [shapely.contains_xy(shapely.from_wkt(BRUSSELS_WKT), lon, lat), lat > FLANDERS_NORTH_OF]
    regions[belgian] = np.select(cases, [b"BE-BRU", b"BE-VLG"], b"BE-WAL")
    lat, lon = points_e7.T / E7
    regions[(regions == b"GB") & shapely.contains_xy(shapely.from_wkt(SCOTLAND_WKT), lon, lat)] = b"GB-SCT"
    return regions


def edge_countries(streets: Streets) -> Array:
    """Return the country of the middle point of each edge's shape."""
    return countries_at(
        streets.coordinates((streets.edges["first_point"] + streets.edges["last_point"]) // 2)
    )


def countries_at(points: Array) -> Array:
    """Return the ISO 3166 code, such as "GB", for each (lat, lon) row. On the high seas it is empty."""
    import tzfpy  # slow to load, and most routes never need it

    country_of = _zone_countries()
    countries = np.empty(len(points), "U2")
    for block in blocks(len(points)):
        countries[block] = [country_of.get(tzfpy.get_tz(lon, lat), "") for lat, lon in points[block].tolist()]
    # Northern Vietnam shares Bangkok's time zone. Laos lies between the two, so rough bounds tell them apart.
    lat, lon = points.T
    countries[(countries == "TH") & (((lat > 18.5) & (lon > 102)) | ((lat > 16.5) & (lon > 105)))] = "VN"
    return countries


@cache
def _zone_countries() -> dict[str, str]:
    lines = resources.files("tzdata").joinpath("zoneinfo/zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {zone: country for country, _, zone, *_ in rows}


def units_at(lat: float, lon: float) -> str:
    """Return the units that the user asked for, else those of the country at a point."""
    west, east = METRIC_LONGITUDES
    return asked_units() or (METRIC if west < lon < east else _local_units(float(lat), float(lon)))


@lru_cache(1024)
def _local_units(lat: float, lon: float) -> str:
    return IMPERIAL if countries_at(np.array([(lat, lon)]))[0] in _IN_MILES.split() else METRIC


def mark_driving_side(streets: Streets, ridden: Array, profile: Profile) -> bool:
    """Set KEEPS_LEFT on the edges where traffic keeps left, and tell whether that is most of them.

    Extracts rarely state the side, so it is worked out. `ridden` marks the directed edges that can be used.
    """
    if profile.keeps_left is None:
        keeps_left = _keeps_left(streets, ridden)
    else:
        keeps_left = np.full(len(streets.edges), profile.keeps_left, np.bool_)
    streets.edges["flags"][keeps_left] |= KEEPS_LEFT
    return bool(keeps_left.mean() > 0.5)


def _keeps_left(streets: Streets, ridden: Array) -> Array:
    """Tell for each edge whether traffic in its country keeps left.

    It does if the country's roundabouts run clockwise. With too few roundabouts, KEEPING_LEFT decides.
    """
    countries, country_of = np.unique(edge_countries(streets), return_inverse=True)
    is_left = np.isin(countries, " ".join(KEEPING_LEFT.values()).split())
    # A ferry or a long bridge may lie outside every country. It follows most of the other edges.
    edges_in_countries = (countries != "")[country_of].sum()
    is_left[countries == ""] = is_left[country_of].sum() > edges_in_countries / 2
    along, against = ridden.reshape(-1, 2).T
    edges = np.flatnonzero((streets.edges["flags"] & ROUNDABOUT > 0) & along & ~against)
    bend_counts = streets.point_counts(edges) - 2
    bends = ranges(streets.edges["first_point"][edges] + 1, bend_counts)
    before, at, after = (streets.coordinates(bends + step).T for step in (-1, 0, 1))
    turns_deg = wrapped(bearing_deg(*at, *after) - bearing_deg(*before, *at))
    clockwise_deg = np.bincount(country_of[edges].repeat(bend_counts), turns_deg, len(countries))
    keeps_left: Array = np.where(abs(clockwise_deg) >= ENOUGH_TURNING_DEG, clockwise_deg > 0, is_left)
    return keeps_left[country_of]


@cache
def opens(region: str, mode: str, road_class: str) -> bool:
    """Tell whether a country opens a class of road to a mode that is usually banned from it."""
    return region[:2] in OPEN_IN.get((mode, road_class), "").split()


def has_motor_trunks(region: str) -> bool:
    return region[:2] in MOTOR_TRUNKS_IN.split()
