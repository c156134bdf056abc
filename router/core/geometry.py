"""Geometry on a spherical Earth, for scalars and arrays alike. Angles are in degrees.

Kernels may call `wrapped`, `lon_scale` and `flat_distance_m`. jit/kernels.py registers them with numba, so
that this module need not import it.
"""

import math
from typing import Any

import numpy as np

from router.core.arrays import Array

EARTH_RADIUS_M = 6_371_009.0
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180
E7 = 10_000_000  # stored coordinates are whole multiples of 1e-7 degrees, as in OSM
METRES_PER_E7 = METRES_PER_DEGREE / E7


def wrapped(degrees: Any) -> Any:
    """Return the same angle between -180 and 180."""
    return (degrees + 180) % 360 - 180


def lon_scale(lat: Any) -> Any:
    """Return the length of a degree of longitude at this latitude, as a share of a degree of latitude."""
    return np.cos(np.radians(lat))


def flat_distance_m(lat_a: Any, lon_a: Any, lat_b: Any, lon_b: Any) -> Any:
    """Return the distance between two nearby points, taking the Earth to be flat at the first."""
    north = lat_b - lat_a
    east = wrapped(lon_b - lon_a) * lon_scale(lat_a)
    return METRES_PER_DEGREE * np.sqrt(north * north + east * east)


def great_circle_m(lat_a: Any, lon_a: Any, lat_b: Any, lon_b: Any) -> Any:
    north = np.radians(lat_b - lat_a)
    east = np.radians(lon_b - lon_a)
    haversine = np.sin(north / 2) ** 2 + lon_scale(lat_a) * lon_scale(lat_b) * np.sin(east / 2) ** 2
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


def bearing_deg(lat_a: Any, lon_a: Any, lat_b: Any, lon_b: Any) -> Any:
    """Return the direction from a to a nearby b, clockwise from north."""
    east = wrapped(lon_b - lon_a) * lon_scale(lat_a)
    return np.degrees(np.arctan2(east, lat_b - lat_a)) % 360


def cartesian_m(lat: Array, lon: Array) -> Array:
    """Return x, y, z from the Earth's centre. A straight line here never exceeds the great circle."""
    lat = np.radians(lat)
    lon = np.radians(lon)
    unit: Array = np.column_stack((np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)))
    return EARTH_RADIUS_M * unit


def hilbert_order(lat: Array, lon: Array) -> Array:
    """Return the order of the points along a Hilbert curve, which keeps neighbours close in memory."""
    cell_size = 1 << 20
    scale = (cell_size - 1) / max(float(np.ptp(lat)), float(np.ptp(lon)), 1e-9)
    x, y = (((axis - axis.min()) * scale).astype(np.int32) for axis in (lon, lat))
    distance = np.zeros(len(x), np.int64)
    while cell_size := cell_size >> 1:
        right = (x & cell_size) > 0
        up = (y & cell_size) > 0
        distance = 4 * distance + ((3 * right) ^ up)
        mirrored = right & ~up
        x = np.where(mirrored, ~x, x)
        y = np.where(mirrored, ~y, y)
        x, y = np.where(up, x, y), np.where(up, y, x)
    return np.argsort(distance, kind="stable")
