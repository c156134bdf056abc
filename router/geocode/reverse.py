"""The address nearest to a point."""

import numpy as np

from router.core.geometry import E7, great_circle_m
from router.geocode.houses import house_match
from router.geocode.matches import Match
from router.geocode.records import House, Point, Source
from router.geocode.tables import Tables

REACHES_M = (60, 300)  # a short look around mostly settles it


def nearest_house(tables: Tables, point: Point, within_m: float) -> Match | None:
    """Return the nearest house whose number the map spells out, if there is one so near."""
    lat, lon = point
    for reach_m in [*(reach_m for reach_m in REACHES_M if reach_m < within_m), within_m]:
        houses, streets = tables.houses_around(point, reach_m)
        rows = np.flatnonzero(houses["source"] == Source.SPELT_OUT.value)
        apart_m = great_circle_m(lat / E7, lon / E7, houses["lat"][rows] / E7, houses["lon"][rows] / E7)
        if len(rows) and apart_m.min() <= reach_m:
            row = rows[apart_m.argmin()]
            return house_match(tables, int(streets[row]), House(*houses[row].item()))
    return None
