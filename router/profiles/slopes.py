"""What slopes do to walkers and cyclists. A slope is rise over run, and is negative downhill."""

import math
import re
from collections.abc import Callable

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.graph.extract import TagTable
from router.graph.profile import CYCLING, DRIVING, Profile
from router.graph.sections import Heights
from router.graph.streets import FERRY, Streets, directed_edge, edge_of, is_against
from router.profiles import values
from router.storage.scratch import blocks

UNSTATED_SLOPE = 0.05  # for incline=up
STEEPEST = 0.7  # anything steeper is an error in the data, or has steps cut into it

# A touring bicycle with its rider, sitting upright.
MASS_KG = 90
GRAVITY_M_S2 = 9.81
ROLLING_RESISTANCE = 0.007
DRAG_KG_M = 0.5 * 1.2 * 0.55  # half the air's density, times the drag area
CLIMBING_EXTRA_W = 70  # over the power that gives the profile's speed on the level
FULL_EFFORT_SLOPE = 0.05
TOP_DESCENT_KMH = 35  # allowing for bends and braking
BRAKING_SLOPES = (0.12, 0.3)  # between these, a descent slows to a walk
PUSHED_FROM_SLOPE = 0.14
PUSHING_PACE = 0.9  # as a share of a walker's
# A cyclist would rather ride for longer than push up a hill, or slither down it.
RELUCTANCE_BY_SLOPE = {-0.25: 5, -0.12: 1, 0.1: 1, 0.2: 4}
NOTABLE_PUSH_M = 10  # of height


def follow_slopes(
    streets: Streets, way_tags: TagTable, heights: Heights | None, profile: Profile, travel: Array, kmh: Array
) -> None:
    """Change each directed edge's TRAVEL record, and its speed on the level, to suit its slopes."""
    if profile.mode == DRIVING:
        return
    way_of = streets.edges["way"]
    inclines = _by_way(way_tags, "incline", tagged_slope, 0)[way_of]
    is_steps, is_lift = (way_tags.is_in("highway", [kind])[way_of] for kind in ("steps", "elevator"))
    may_slope = ~is_lift & (streets.edges["flags"] & FERRY == 0)
    sloping = np.flatnonzero(may_slope & ((inclines != 0) | (heights is not None)))
    if not len(sloping):
        return
    limits_kmh = _by_way(way_tags, "maxspeed", values.speed_kmh, math.inf)[way_of]
    for block in blocks(len(sloping), 1 << 14):
        edges = sloping[block]
        forward, counts = slopes_along(streets, edges, heights, inclines[edges])
        first = offsets(counts)[:-1]
        for directed in (directed_edge(edges, False), directed_edge(edges, True)):
            each = directed.repeat(counts)
            slopes = np.where(is_against(each), -forward, forward).clip(-STEEPEST, STEEPEST)
            speeds_kmh = _walked_kmh(kmh[each], slopes, is_steps[edge_of(each)], profile)
            if profile.mode == CYCLING:
                rides = ~travel["pushed"][each]
                is_steep = slopes >= PUSHED_FROM_SLOPE
                ridden_kmh = _ridden_kmh(kmh[each], slopes, profile)
                ridden_kmh = np.minimum(ridden_kmh, np.maximum(limits_kmh[edge_of(each)], kmh[each]))
                speeds_kmh = np.where(rides, ridden_kmh, np.minimum(speeds_kmh, kmh[each]))
                steep_share = np.add.reduceat(rides & is_steep, first, dtype=float) / counts
                dislike = np.interp(slopes, list(RELUCTANCE_BY_SLOPE), list(RELUCTANCE_BY_SLOPE.values()))
                travel["reluctance"][directed] *= np.add.reduceat(dislike, first) / counts
                steep_m = np.add.reduceat(slopes * is_steep, first) / counts
                steep_m *= streets.edges["length_cm"][edges] / 100
                travel["pushed"][directed] |= (steep_share > 0.5) & (steep_m >= NOTABLE_PUSH_M)
            mean_kmh = counts / np.add.reduceat(1 / speeds_kmh.clip(max=profile.max_speed_kmh), first)
            # On the level the speed stays as it is, to the last digit.
            kmh[directed] = np.where(np.logical_or.reduceat(slopes != 0, first), mean_kmh, kmh[directed])


def tagged_slope(text: str) -> float | None:
    """Read an `incline`, which is positive if the way rises in its own direction."""
    return {"up": UNSTATED_SLOPE, "down": -UNSTATED_SLOPE}.get(text.strip().lower(), stated_slope(text))


def stated_slope(text: str) -> float | None:
    """Read an `incline` that gives a number."""
    text = text.strip().replace(",", ".").replace("−", "-")
    if match := re.fullmatch(r"[<>~ ]*([-+]?[0-9]{1,3}(?:\.[0-9]{1,9})?)\s*(%|°|)", text):
        return math.tan(math.radians(float(match[1]))) if match[2] == "°" else float(match[1]) / 100
    return None


def hiking_factor(slopes: Array) -> Array:
    """Return a walker's speed as a share of that on the level, by Tobler's hiking function (1993)."""
    factor: Array = np.exp(-3.5 * (np.abs(slopes + 0.05) - 0.05))
    return factor


def _by_way(tags: TagTable, key: str, read: Callable[[str], float | None], otherwise: float) -> Array:
    texts, which = np.unique(tags.column(key), return_inverse=True)
    return np.array([read(tags.texts[text]) or otherwise for text in texts.tolist()], np.float32)[which]


def slopes_along(
    streets: Streets, edges: Array, heights: Heights | None, inclines: Array
) -> tuple[Array, Array]:
    """Return the slopes of these edges' equal parts, end to end, and how many parts each has."""
    if heights is None:
        return inclines.astype(float), np.ones(len(edges), np.int64)
    samples_m, sample_counts = heights.samples(edges)
    counts = sample_counts - 1
    rises_m = np.diff(samples_m)[ranges(offsets(sample_counts)[:-1], counts)]
    measured = rises_m / (streets.edges["length_cm"][edges] / 100 / counts).repeat(counts)
    by_tag = (heights.is_guessed[edges] > 0) & (inclines != 0)
    return np.where(by_tag.repeat(counts), inclines.repeat(counts), measured), counts


def _walked_kmh(level_kmh: Array, slopes: Array, is_steps: Array, profile: Profile) -> Array:
    """The speed on steps allows for their slope already, unless they are steep enough to slow any walker."""
    factor = hiking_factor(slopes)
    return np.where(is_steps, np.minimum(level_kmh, profile.walking_kmh * factor), level_kmh * factor)


def _ridden_kmh(level_kmh: Array, slopes: Array, profile: Profile) -> Array:
    """Return a cyclist's speed on ways that are ridden at `level_kmh` where they are level."""
    best_kmh = min(max(profile.speeds_kmh.values()), profile.max_speed_kmh)
    smooth_kmh = _powered_kmh(slopes, best_kmh)
    # Whatever slows a way on the level costs as much time for each metre of a climb.
    up_kmh = 1 / (1 / smooth_kmh + 1 / level_kmh - 1 / np.maximum(best_kmh, level_kmh))
    pushed_kmh = PUSHING_PACE * profile.walking_kmh * hiking_factor(slopes)
    is_pushed = slopes >= PUSHED_FROM_SLOPE
    up_kmh = np.minimum(np.where(is_pushed, pushed_kmh, np.maximum(up_kmh, pushed_kmh)), level_kmh)
    # Only a good road lets a bicycle run: a rough or shared way, which is slow on the level, gains little.
    gain_kmh = (smooth_kmh.clip(max=max(TOP_DESCENT_KMH, best_kmh)) - best_kmh) * (level_kmh / best_kmh) ** 4
    braking = np.interp(-slopes, BRAKING_SLOPES, (0, 1))
    down_kmh = (1 - braking) * (level_kmh + gain_kmh) + braking * np.minimum(profile.walking_kmh, level_kmh)
    return np.where(slopes > 0, up_kmh, down_kmh)


def _powered_kmh(slopes: Array, level_kmh: float) -> Array:
    """Return the speed at which the rider's power balances gravity, rolling resistance and drag."""
    weight_n = MASS_KG * GRAVITY_M_S2
    level_m_s = level_kmh / 3.6
    power_w = level_m_s * (weight_n * ROLLING_RESISTANCE + DRAG_KG_M * level_m_s**2)
    powers_w = power_w + CLIMBING_EXTRA_W * (slopes / FULL_EFFORT_SLOPE).clip(0, 1)
    # The power needed passes that given at one speed only, which is found by halving.
    force_n = weight_n * (slopes + ROLLING_RESISTANCE) / np.hypot(1, slopes)
    m_s = np.full(len(slopes), 32.0)
    step = 16.0
    for _ in range(16):
        m_s += np.where(m_s * (force_n + DRAG_KG_M * m_s**2) > powers_w, -step, step)
        step /= 2
    kmh: Array = 3.6 * m_s
    return kmh
