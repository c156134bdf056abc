"""Which side of the road a map's traffic keeps to. Extracts rarely say, so it is worked out."""

import numpy as np

from router.core.arrays import Array, ranges
from router.core.geometry import bearing_deg, wrapped
from router.graph.streets import ROUNDABOUT, Streets

ENOUGH_TURNING_DEG = 3 * 180  # about three roundabouts' worth: one alone may be drawn the wrong way

# South, west, north, east. Coarse at land borders, where roundabouts settle it.
KEEPING_LEFT: dict[str, list[tuple[float, float, float, float]]] = {
    "Britain and Ireland": [(49.1, -11, 61, -2), (50.4, -2, 61, 1.45), (51.2, 1.45, 53, 1.8)],
    "Malta": [(35.7, 14.1, 36.2, 14.7)],
    "Cyprus": [(34.4, 32.2, 35.8, 34.7)],
    "Japan": [(30, 129.6, 34.8, 142), (34.8, 131, 41.6, 143), (41.3, 139, 45.6, 146), (24, 122.9, 30, 132)],
    "Hong Kong and Macau": [(22.15, 113.83, 22.51, 114.45), (22.1, 113.53, 22.22, 113.6)],
    "South Asia and the Maldives": [
        (-1, 66, 28, 92.5),
        (28, 70, 34, 80),
        (28, 80, 29.5, 85),
        (24, 92.5, 28, 95),
    ],
    "Thailand": [(5.6, 98.3, 14.3, 102.4), (14.3, 98.3, 17.8, 104.7), (17.8, 98, 20.3, 101)],
    "Malaysia, Singapore and Indonesia": [(-11, 95, 7, 119.3), (-11, 119.3, 4.5, 156)],
    "Australia, New Zealand and Fiji": [(-44, 112, -10, 154), (-48, 166, -34, 179), (-20, 176, -15, 180)],
    "Southern and eastern Africa": [(-35, 11, -17.4, 41), (-17.4, 22, -12.3, 41), (-12.3, 31, 4.2, 42)],
    "Mauritius and the Seychelles": [(-20.6, 57.2, -19.9, 57.9), (-5, 55, -4, 56)],
    "Guyana and Suriname": [(2, -59.5, 8, -54.05)],
    "Jamaica, the Bahamas and Bermuda": [
        (17.6, -78.5, 18.6, -76),
        (23.3, -79.3, 27.3, -74),
        (32.2, -65, 32.5, -64.5),
    ],
    "Trinidad to Saint Lucia": [(10, -61.95, 14.15, -59.3)],
}


def keeps_left(streets: Streets, ridden: Array) -> bool:
    """Traffic keeps left where roundabouts run clockwise; with too few of them, the position decides."""
    edges = np.flatnonzero((streets.edges["flags"] & ROUNDABOUT > 0) & ridden[::2] & ~ridden[1::2])
    bends = ranges(streets.edges["first_point"][edges] + 1, streets.point_counts(edges) - 2)
    before, at, after = (streets.coordinates(bends + step).T for step in (-1, 0, 1))
    clockwise_deg = wrapped(bearing_deg(*at, *after) - bearing_deg(*before, *at)).sum()
    if abs(clockwise_deg) >= ENOUGH_TURNING_DEG:
        return bool(clockwise_deg > 0)
    lat, lon = np.median(streets.coordinates(streets.edges["first_point"]), axis=0)
    boxes = (box for region in KEEPING_LEFT.values() for box in region)
    return any(south <= lat <= north and west <= lon <= east for south, west, north, east in boxes)
