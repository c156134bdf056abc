"""The fixes of one trace, and which of them the hidden Markov model is to explain."""

import math

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import METRES_PER_DEGREE
from router.core.kernel import inlined, kernel
from router.search.graph import NONE

# The first four fields ask. Fixes are in order of time, and `time_s` is NaN in a trace that has none.
FIX = np.dtype(
    [
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("time_s", "<f8"),
        ("accuracy_m", "<f8"),
        ("road_lat", "<f8"),
        ("road_lon", "<f8"),
        ("along_cm", "<i8"),  # from the start of its stretch
        ("stretch", "<i4"),  # NONE if it is left out
        ("piece", "<i4"),
        ("offset_cm", "<i4"),  # along its piece's directed edge
        ("role", "u1"),
        ("is_off_map", "?"),
    ],
    align=True,
)
# A follower is too near the fix before it to say anything new, and is put on the path once that is known.
# The others are steps of the model. A spike lies far from both its neighbours, which lie near each other.
FOLLOWER, STEP, SPIKE = range(3)

STEP_SIGMAS = 3
LEAST_STEP_M = 15
REACH_SIGMAS = 5
LEAST_REACH_M = 40


@inlined
def apart_m(lat_a: float, lon_a: float, lat_b: float, lon_b: float, narrowing: float) -> float:
    east = abs(lon_a - lon_b)
    return METRES_PER_DEGREE * math.sqrt((lat_a - lat_b) ** 2 + (min(east, 360 - east) * narrowing) ** 2)


@inlined
def chord_m(a: Record, b: Record) -> float:
    return apart_m(a.lat, a.lon, b.lat, b.lon, math.cos(math.radians(a.lat)))


@inlined
def reach_m(fix: Record) -> float:
    """Return how far from a fix its street may be."""
    return float(max(REACH_SIGMAS * fix.accuracy_m, LEAST_REACH_M))


@inlined
def _pace(a: Record, b: Record) -> float:
    """Return the metres a second between two fixes or, without times, the metres."""
    return chord_m(a, b) / (b.time_s - a.time_s if b.time_s > a.time_s else 1.0)


@inlined
def _is_spike(fixes: Array, index: int) -> bool:
    before, fix, after = fixes[index - 1], fixes[index], fixes[index + 1]
    if min(chord_m(before, fix), chord_m(fix, after)) < max(chord_m(before, after) / 2, reach_m(fix)):
        return False
    earlier = _pace(fixes[index - 2], before) if index >= 2 else 0.0
    later = _pace(after, fixes[index + 2]) if index + 2 < len(fixes) else 0.0
    return len(fixes) > 3 and min(_pace(before, fix), _pace(fix, after)) > 1.8 * max(earlier, later)


@kernel
def assign_roles(fixes: Array) -> None:
    """Give each fix its role, and leave it out until it is matched."""
    last_step = 0
    for index, fix in enumerate(fixes):
        fix.road_lat, fix.road_lon, fix.stretch, fix.role = np.nan, np.nan, NONE, STEP
        if index == 0 or index == len(fixes) - 1:
            continue
        least_m = max(STEP_SIGMAS * fix.accuracy_m, LEAST_STEP_M)
        if chord_m(fixes[last_step], fix) < least_m:
            fix.role = FOLLOWER
        else:
            fix.role, last_step = SPIKE if _is_spike(fixes, index) else STEP, index
