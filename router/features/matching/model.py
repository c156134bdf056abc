"""The hidden Markov model's costs, after Newson and Krumm, "Hidden Markov Map Matching", 2009.

A cost is minus the logarithm of a likelihood. A fix costs more the further it lies from its street. The way
between two fixes costs what it weighs beyond the straight line, over a scale that the paper calls beta.
Its weight, in metres, blends length and time, since people prefer quick roads.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import METRES_PER_DEGREE
from router.graph.profile import CYCLING, DRIVING, WALKING, Profile
from router.jit.kernels import inlined, kernel
from router.search.graph import NONE

# The fixes of one trace, and which of them the hidden Markov model is to explain.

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
    before = fixes[index - 1]
    fix = fixes[index]
    after = fixes[index + 1]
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
        fix.road_lat = np.nan
        fix.road_lon = np.nan
        fix.stretch = NONE
        fix.role = STEP
        if index == 0 or index == len(fixes) - 1:
            continue
        least_m = max(STEP_SIGMAS * fix.accuracy_m, LEAST_STEP_M)
        if chord_m(fixes[last_step], fix) < least_m:
            fix.role = FOLLOWER
        else:
            fix.role = SPIKE if _is_spike(fixes, index) else STEP
            last_step = index


# The hidden Markov model's costs, after Newson and Krumm, "Hidden Markov Map Matching", 2009.
#
# A cost is minus the logarithm of a likelihood. A fix costs more the further it lies from its street. The way
# between two fixes costs what it weighs beyond the straight line, over a scale that the paper calls beta.
# Its weight, in metres, blends length and time, since people prefer quick roads.

LEAVING_OUT = 10.0
LEAVING_OUT_SPIKE = 1.0
BREAKING = 25.0
TURNING_ROUND = 5.0
TURNING_AT_DEAD_END = 3.0
ENTERING_RESTRICTED = 2.0  # in place of the penalty that keeps routes off private roads
NORMAL_SIGMAS = 2.5  # beyond this, errors are far more common than a normal distribution has them

MOST_WEIGHT_PER_M = 1.5
EASY_SPARE = 0.55  # the share of the time that is left over at top speed, on a way that needs no haste
HASTE = 4.0

TOP_SPEEDS_M_S = {DRIVING: 70.0, CYCLING: 28.0, WALKING: 10.0}
TIMES_EXPECTED_SPEED = 4  # nobody goes faster on a road than this,
ANY_ROAD_M_S = 15.0  # unless it is slower than this


class Model(NamedTuple):
    per_cm: float  # the weight of length
    per_ms: float  # and of time
    least_per_m: float  # what a metre of fast road weighs
    usual_m_s: float
    top_m_s: float
    beta_sigmas: float
    beta_share: float  # of the way that is likely to lie between two fixes
    beam: float  # candidates that cost this much more than the best are dropped,
    beam_m: float  # unless a further detour of this length explains it

    @classmethod
    def of(cls, profile: Profile) -> "Model":
        time_share = 0.75
        street_kmh = min(profile.speeds_kmh.get("residential", 25), profile.max_speed_kmh)
        fastest_kmh = min(max(street_kmh, *profile.speeds_kmh.values()), profile.max_speed_kmh)
        return cls(
            per_cm=(1 - time_share) / 100,
            per_ms=time_share * street_kmh / 3600,
            least_per_m=1 - time_share + time_share * street_kmh / fastest_kmh,
            usual_m_s=street_kmh / 3.6,
            top_m_s=TOP_SPEEDS_M_S[profile.mode],
            beta_sigmas=1.5,
            beta_share=0.12,
            beam=4.5,
            beam_m=80.0,
        )


@inlined
def emission(fix: Record, off_m: float) -> float:
    """Return the cost of a fix that lies so far from where its traveller was."""
    sigmas = off_m / fix.accuracy_m
    return float(sigmas**2 / 2 if sigmas < NORMAL_SIGMAS else NORMAL_SIGMAS * (sigmas - NORMAL_SIGMAS / 2))


@inlined
def leaving_out(fix: Record) -> float:
    return LEAVING_OUT_SPIKE if fix.role == SPIKE else LEAVING_OUT


@inlined
def beta_m(model: Model, fix: Record, straight_m: float, interval_s: float) -> float:
    """Return the detour that costs 1. The further apart fixes are, the more a way may wind between them."""
    likely_m = max(straight_m, model.usual_m_s * min(interval_s, 120.0)) if interval_s > 0 else straight_m
    return float(model.beta_sigmas * max(fix.accuracy_m, 5.0) + model.beta_share * likely_m)


@inlined
def weight_m(model: Model, length_cm: float, duration_ms: float) -> float:
    return model.per_cm * length_cm + model.per_ms * duration_ms


@inlined
def road_weight_m(model: Model, length_cm: float, duration_ms: float) -> float:
    """Return the weight of an edge. It is capped, or a slow lane would lose to a street beside it."""
    return min(weight_m(model, length_cm, duration_ms), MOST_WEIGHT_PER_M * length_cm / 100)


@inlined
def haste(detour: float, spare_s: float, usual_s: float) -> float:
    """Return the further cost of a detour for which there was barely time. Speed alone costs nothing."""
    return HASTE * max(detour, 0.0) * max(EASY_SPARE - spare_s / usual_s, 0.0)


@inlined
def least_s(model: Model, length_cm: float, duration_ms: float) -> float:
    """Return the least time in which anyone covers a road of this length and expected duration."""
    on_this_road_s = min(duration_ms / 1000 / TIMES_EXPECTED_SPEED, length_cm / 100 / ANY_ROAD_M_S)
    return max(on_this_road_s, length_cm / 100 / model.top_m_s)


@inlined
def allowed_s(model: Model, earlier: Record, later: Record) -> float:
    """Return the time between two fixes, with room for their errors."""
    slack_s = 1 + 2 * (earlier.accuracy_m + later.accuracy_m) / min(ANY_ROAD_M_S, model.top_m_s)
    return float(later.time_s - earlier.time_s + slack_s if later.time_s >= earlier.time_s else 1e9)
