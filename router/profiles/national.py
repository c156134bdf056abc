"""What each country's law implies where tags are silent.

Hold these against the OSM wiki's "OSM tags for routing/Access restrictions" and "Default speed limits".
"""

import math
from functools import cache
from typing import NamedTuple

from router.core.units import KMH_PER_MPH

# By access key and road class: the countries that open it, though it is closed by default.
OPEN_IN = {
    ("foot", "cycleway"): "AU BE BY CH DK FI GB GR HU IS NL NO OM PH PL SE TH TR US",
    ("foot", "bridleway"): "AU BE BR GB GR IE OM PH PL RO SE TH TR US",
    ("bicycle", "bridleway"): "AU BR GB GR IE OM PH PL RO TH US",
    ("bicycle", "footway"): "BY IS NO",
    ("bicycle", "pedestrian"): "BE BY CN ES FI FR IS IT NO PH SE TH US",
}
# And those in which a trunk road is for motor vehicles only.
MOTOR_TRUNKS_IN = "AT BE CH DK FR HU SK"


class Limits(NamedTuple):
    """Speed limits for cars, in km/h."""

    urban: float = math.inf
    rural: float = math.inf
    motorway: float = math.inf


# A region's code is that of ISO 3166-2.
LIMITS = {
    "AT": Limits(50, 100, 130),
    "AU": Limits(50, 100, 110),
    "BE": Limits(50, 90, 120),
    "BE-BRU": Limits(30, 70, 120),
    "BE-VLG": Limits(50, 70, 120),
    "BE-WAL": Limits(50, 90, 120),
    "BY": Limits(60, 90, 110),
    "CH": Limits(50, 80, 120),
    "CZ": Limits(50, 90, 130),
    "DE": Limits(50, 100, math.inf),
    "DK": Limits(50, 80, 130),
    "ES": Limits(50, 90, 120),
    "FI": Limits(50, 80, 120),
    "FR": Limits(50, 80, 130),
    "GB": Limits(30 * KMH_PER_MPH, 60 * KMH_PER_MPH, 70 * KMH_PER_MPH),
    "GB-WLS": Limits(20 * KMH_PER_MPH, 60 * KMH_PER_MPH, 70 * KMH_PER_MPH),
    "HU": Limits(50, 90, 130),
    "IE": Limits(50, 80, 120),
    "IT": Limits(50, 90, 130),
    "JP": Limits(60, 60, 100),
    "LU": Limits(50, 90, 130),
    "MT": Limits(50, 80, 80),
    "NL": Limits(50, 80, 130),
    "NO": Limits(50, 80, 110),
    "NZ": Limits(50, 100, 100),
    "PL": Limits(50, 90, 140),
    "PT": Limits(50, 90, 120),
    "RU": Limits(60, 90, 110),
    "SE": Limits(50, 70, 110),
    "SK": Limits(50, 90, 130),
}


@cache
def limits_in(region: str) -> Limits:
    return LIMITS.get(region) or LIMITS.get(region[:2]) or Limits()


@cache
def opens(region: str, mode: str, road_class: str) -> bool:
    return region[:2] in OPEN_IN.get((mode, road_class), "").split()


def has_motor_trunks(region: str) -> bool:
    return region[:2] in MOTOR_TRUNKS_IN.split()
