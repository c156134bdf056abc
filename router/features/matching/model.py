"""The hidden Markov model's costs, after Newson and Krumm, "Hidden Markov Map Matching", 2009.

A cost is minus the logarithm of a likelihood, and a score is a sum of costs, so lower is better. A fix costs
more the further it lies from its street. The path between two fixes costs (weight - straight distance) /
beta, where beta is a length that the paper uses as a scale. The weight of a path is in metres, but blends its
length with its time, since people prefer quick roads.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import flat_distance_m
from router.graph.profile import CYCLING, DRIVING, WALKING, Profile
from router.jit.kernels import inlined, kernel
from router.search.graph import NONE

# Fixes and their roles

# The first five fields are inputs, and the matcher fills in the rest. The fixes of a piece are together, in
# order of time. In a trace without times, `time_s` is NaN.
FIX = np.dtype(
    [
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("time_s", "<f8"),
        ("accuracy_m", "<f8"),
        ("piece", "<i8"),  # the match breaks between two pieces of a trace
        ("road_lat", "<f8"),
        ("road_lon", "<f8"),
        ("along_cm", "<i8"),  # from the start of its stretch
        ("stretch", "<i4"),  # NONE if it is left out
        ("part", "<i4"),  # the PART that it lies on
        ("offset_cm", "<i4"),  # along that part's directed edge
        ("role", "u1"),
        ("is_off_map", "?"),
    ],
    align=True,
)
# A STEP gets a layer of states in the model. A FOLLOWER is too near the last step to say anything new, so it
# is only put on the path once that is known. A SPIKE is a step that is cheap to leave out: it lies far from
# both its neighbours, which lie near each other.
FOLLOWER, STEP, SPIKE = range(3)

# A sigma is a fix's `accuracy_m`. A step is at least this far from the last one:
STEP_SIGMAS = 3
MIN_STEP_M = 15
# Streets are looked for this far around a fix:
REACH_SIGMAS = 5
MIN_REACH_M = 40
SPIKE_SPEED_FACTOR = 1.8  # the moves to and from a spike are this much faster than the moves around them


@inlined
def straight_m(a: Record, b: Record) -> float:
    """Return the distance between two fixes."""
    return float(flat_distance_m(a.lat, a.lon, b.lat, b.lon))


@inlined
def reach_m(fix: Record) -> float:
    """Return how far from a fix its street may be."""
    return float(max(REACH_SIGMAS * fix.accuracy_m, MIN_REACH_M))


@inlined
def _speed(a: Record, b: Record) -> float:
    """Return the speed between two fixes in m/s. Without times, they are taken to be a second apart."""
    return straight_m(a, b) / (b.time_s - a.time_s if b.time_s > a.time_s else 1.0)


@inlined
def _is_spike(fixes: Array, index: int) -> bool:
    before = fixes[index - 1]
    fix = fixes[index]
    after = fixes[index + 1]
    if min(straight_m(before, fix), straight_m(fix, after)) < max(
        straight_m(before, after) / 2, reach_m(fix)
    ):
        return False
    earlier = _speed(fixes[index - 2], before) if index >= 2 else 0.0
    later = _speed(after, fixes[index + 2]) if index + 2 < len(fixes) else 0.0
    return len(fixes) > 3 and min(_speed(before, fix), _speed(fix, after)) > SPIKE_SPEED_FACTOR * max(
        earlier, later
    )


@kernel
def assign_roles(fixes: Array) -> None:
    """Give each fix its role, and mark it as not yet matched. The ends of a piece are always steps."""
    last_step = 0
    for index, fix in enumerate(fixes):
        fix.road_lat = np.nan
        fix.road_lon = np.nan
        fix.stretch = NONE
        fix.role = STEP
        if index == 0 or index == len(fixes) - 1 or fixes[index - 1].piece != fixes[index + 1].piece:
            last_step = index
        elif straight_m(fixes[last_step], fix) < max(STEP_SIGMAS * fix.accuracy_m, MIN_STEP_M):
            fix.role = FOLLOWER
        else:
            fix.role = SPIKE if _is_spike(fixes, index) else STEP
            last_step = index


# Costs

LEAVE_OUT_COST = 10.0
LEAVE_OUT_SPIKE_COST = 1.0
BREAK_COST = 25.0  # of ending one stretch and beginning another
U_TURN_COST = 5.0
DEAD_END_TURN_COST = 3.0
RESTRICTED_ENTRY_COST = 2.0  # in place of the far larger penalty that keeps routes off private roads
NORMAL_SIGMAS = (
    2.5  # larger errors are more common than in a normal distribution, so their cost grows linearly
)

MAX_WEIGHT_PER_M = 1.5
# A detour costs more if, even at top speed, it would leave less than this share of the time to spare.
UNHURRIED_SPARE_SHARE = 0.55
HASTE_COST = 4.0

TOP_SPEEDS_M_S = {DRIVING: 70.0, CYCLING: 28.0, WALKING: 10.0}
# On one road, the top speed is also held to a multiple of the expected speed, but never below ANY_ROAD_M_S.
MAX_SPEED_FACTOR = 4
ANY_ROAD_M_S = 15.0


class Model(NamedTuple):
    """The parameters for one profile. They make a metre of residential street weigh 1."""

    weight_per_cm: float
    weight_per_ms: float
    min_weight_per_m: float  # that of the fastest road, which gives A* its lower bound
    usual_m_s: float
    top_m_s: float
    # Beta is this many sigmas, plus this share of the distance that is likely to lie between two fixes.
    beta_sigmas: float
    beta_share: float
    # A state is dropped if it costs more than the best by `beam`, plus the cost of a detour of `beam_m`.
    beam: float
    beam_m: float

    @classmethod
    def of(cls, profile: Profile) -> "Model":
        time_share = 0.75
        street_kmh = min(profile.speeds_kmh.get("residential", 25), profile.max_speed_kmh)
        fastest_kmh = min(max(street_kmh, *profile.speeds_kmh.values()), profile.max_speed_kmh)
        return cls(
            weight_per_cm=(1 - time_share) / 100,
            weight_per_ms=time_share * street_kmh / 3600,
            min_weight_per_m=1 - time_share + time_share * street_kmh / fastest_kmh,
            usual_m_s=street_kmh / 3.6,
            top_m_s=TOP_SPEEDS_M_S[profile.mode],
            beta_sigmas=1.5,
            beta_share=0.12,
            beam=4.5,
            beam_m=80.0,
        )


@inlined
def emission_cost(fix: Record, off_m: float) -> float:
    """Return the cost of a fix that lies `off_m` from where the traveller was."""
    sigmas = off_m / fix.accuracy_m
    return float(sigmas**2 / 2 if sigmas < NORMAL_SIGMAS else NORMAL_SIGMAS * (sigmas - NORMAL_SIGMAS / 2))


@inlined
def leave_out_cost(fix: Record) -> float:
    return LEAVE_OUT_SPIKE_COST if fix.role == SPIKE else LEAVE_OUT_COST


@inlined
def beta_m(model: Model, fix: Record, apart_m: float, interval_s: float) -> float:
    """Return the detour that costs 1. The further apart fixes are, the more a path may wind between them."""
    likely_m = max(apart_m, model.usual_m_s * min(interval_s, 120.0)) if interval_s > 0 else apart_m
    return float(model.beta_sigmas * max(fix.accuracy_m, 5.0) + model.beta_share * likely_m)


@inlined
def weight_m(model: Model, length_cm: float, duration_ms: float) -> float:
    return model.weight_per_cm * length_cm + model.weight_per_ms * duration_ms


@inlined
def road_weight_m(model: Model, length_cm: float, duration_ms: float) -> float:
    """Return the weight of an edge. It is capped, or a slow lane would lose to a street beside it."""
    return min(weight_m(model, length_cm, duration_ms), MAX_WEIGHT_PER_M * length_cm / 100)


@inlined
def haste_cost(detour: float, spare_s: float, usual_s: float) -> float:
    """Return the further cost of a detour for which there was barely time. Speed alone costs nothing."""
    return HASTE_COST * max(detour, 0.0) * max(UNHURRIED_SPARE_SHARE - spare_s / usual_s, 0.0)


@inlined
def min_time_s(model: Model, length_cm: float, duration_ms: float) -> float:
    """Return the least time in which anyone covers a road of this length and expected duration."""
    on_this_road_s = min(duration_ms / 1000 / MAX_SPEED_FACTOR, length_cm / 100 / ANY_ROAD_M_S)
    return max(on_this_road_s, length_cm / 100 / model.top_m_s)


@inlined
def allowed_s(model: Model, earlier: Record, later: Record) -> float:
    """Return the time between two fixes, with room for their errors. Without times there is no limit."""
    slack_s = 1 + 2 * (earlier.accuracy_m + later.accuracy_m) / min(ANY_ROAD_M_S, model.top_m_s)
    return float(later.time_s - earlier.time_s + slack_s if later.time_s >= earlier.time_s else 1e9)
