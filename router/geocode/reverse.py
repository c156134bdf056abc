"""The address nearest to a point."""

import numpy as np

from router.core.geometry import E7, METRES_PER_E7, great_circle_m
from router.geocode.houses import house_match
from router.geocode.matches import Match
from router.geocode.tables import Point, Source, Tables


def nearest_house(tables: Tables, point: Point, within_m: float) -> Match | None:
    houses, (lat, lon) = tables.houses, point
    for reach_m in sorted({min(within_m, 60), within_m}):  # a narrow band of latitude mostly settles it
        band = round(reach_m / METRES_PER_E7) + 1
        rows = np.flatnonzero((houses["lat"] >= lat - band) & (houses["lat"] <= lat + band))
        rows = rows[houses["source"][rows] == Source.SPELT_OUT.value]
        apart_m = great_circle_m(lat / E7, lon / E7, houses["lat"][rows] / E7, houses["lon"][rows] / E7)
        if len(rows) and apart_m.min() <= reach_m:
            row = rows[apart_m.argmin()]
            street = int(tables.first_house.searchsorted(row, "right")) - 1
            return house_match(tables, street, houses[row].item())
    return None
