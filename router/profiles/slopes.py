"""What slopes do to walkers, cyclists and wheelchair users: their speed, and where they cannot go.

A slope is rise over run, and is negative downhill. It is measured from elevation rasters if the map has them,
and else read from `incline` tags.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.core.errors import MapFileError
from router.graph.extract import Tags, TagTable
from router.graph.profile import CYCLING, DRIVING, Profile
from router.graph.sections import STEEP, Heights
from router.graph.streets import CLOSED, FERRY, Streets, directed_edge, edge_of, is_against
from router.graph.turns import Permission
from router.profiles import values
from router.profiles.values import keys_of, rules_met
from router.storage.scratch import blocks

UNSTATED_SLOPE = 0.05  # for incline=up
MAX_SLOPE = 0.7  # anything steeper is an error in the data, or has steps cut into it

# A touring bicycle, whose rider sits upright.
GRAVITY_M_S2 = 9.81
ROLLING_RESISTANCE = 0.007
DRAG_KG_M = 0.5 * 1.2 * 0.55  # half the air's density, times the drag area
FULL_EFFORT_SLOPE = 0.05
TOP_DESCENT_KMH = 35  # allowing for bends and braking
BRAKING_SLOPES = (0.12, 0.3)  # between these, a descent slows to a walk
PUSHED_FROM_SLOPE = 0.14
USUAL_W_KG = 1.41  # with more power for each kilogram, one rides up slopes that are steeper in proportion
MAX_RIDDEN_SLOPE = 0.25
PUSHING_PACE = 0.9  # as a share of a walker's
# A cyclist would rather ride for longer than push up a hill, or slither down it.
RELUCTANCE_BY_SLOPE = {-0.25: 5, -0.12: 1, 0.1: 1, 0.2: 4}
MIN_PUSHED_RISE_M = 10  # an edge is marked as pushed only if its steep parts rise this much


# A coarse raster can give a level street the slope of the hillside beside it. So a measured slope is in doubt
# by this much for each metre of the raster's cell size. A street is closed only if it passes the profile's
# limit by more than the doubt. If it passes by less, it is a last resort.
DOUBT_PER_CELL_M = 0.001
DOUBTFUL_RELUCTANCE = 10


def follow_slopes(
    streets: Streets,
    way_tags: TagTable,
    heights: Heights | None,
    profile: Profile,
    traversals: Array,
    kmh: Array,
) -> None:
    """Adjust each directed edge's TRAVERSAL record and its speed to its slopes, in place.

    `kmh` comes in holding the speeds on level ground.
    """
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
        forward_slopes, counts = slopes_along(streets, edges, heights, inclines[edges])
        # From here on, arrays have an entry for each part of an edge. `reduceat` sums them edge by edge.
        first = offsets(counts)[:-1]
        for directed in (directed_edge(edges, False), directed_edge(edges, True)):
            parts = directed.repeat(counts)  # the directed edge that each part belongs to
            slopes = np.where(is_against(parts), -forward_slopes, forward_slopes).clip(-MAX_SLOPE, MAX_SLOPE)
            level_kmh = kmh[parts]
            speeds_kmh = _walked_kmh(level_kmh, slopes, is_steps[edge_of(parts)], profile)
            if profile.mode == CYCLING:
                rides = ~traversals["pushed"][parts]
                top_kmh = np.maximum(limits_kmh[edge_of(parts)], level_kmh)
                ridden_kmh = np.minimum(_ridden_kmh(level_kmh, slopes, profile), top_kmh)
                speeds_kmh = np.where(rides, ridden_kmh, np.minimum(speeds_kmh, level_kmh))

                dislike = np.interp(slopes, list(RELUCTANCE_BY_SLOPE), list(RELUCTANCE_BY_SLOPE.values()))
                traversals["reluctance"][directed] *= np.add.reduceat(dislike, first) / counts

                is_steep = slopes >= _pushed_from_slope(profile)
                steep_share = np.add.reduceat(rides & is_steep, first, dtype=float) / counts
                steep_rise_m = np.add.reduceat(slopes * is_steep, first) / counts
                steep_rise_m *= streets.edges["length_cm"][edges] / 100
                traversals["pushed"][directed] |= (steep_share > 0.5) & (steep_rise_m >= MIN_PUSHED_RISE_M)
            mean_kmh = counts / np.add.reduceat(1 / speeds_kmh.clip(max=profile.max_speed_kmh), first)
            # A level edge keeps its speed exactly, free of the mean's rounding errors.
            kmh[directed] = np.where(np.logical_or.reduceat(slopes != 0, first), mean_kmh, kmh[directed])


def tagged_slope(text: str) -> float | None:
    """Read an `incline`, which is positive if the way rises in its own direction."""
    return {"up": UNSTATED_SLOPE, "down": -UNSTATED_SLOPE}.get(
        text.strip().lower(), values.stated_slope(text)
    )


def hiking_factor(slopes: Array) -> Array:
    """Return a walker's speed as a share of that on the level, by Tobler's hiking function (1993)."""
    factor: Array = np.exp(-3.5 * (np.abs(slopes + 0.05) - 0.05))
    return factor


def _by_way(tags: TagTable, key: str, read: Callable[[str], float | None], otherwise: float) -> Array:
    """Return the number that `read` makes of one key's value on each way, or `otherwise` if it makes none."""
    texts, which = np.unique(tags.column(key), return_inverse=True)
    return np.array([read(tags.texts[text]) or otherwise for text in texts.tolist()], np.float32)[which]


def slopes_along(
    streets: Streets, edges: Array, heights: Heights | None, inclines: Array
) -> tuple[Array, Array]:
    """Return the slope of each part of these edges, in one flat array, and how many parts each edge has.

    A part runs from one height sample to the next. With no heights, each edge is one part, with its
    `incline`.
    """
    if heights is None:
        return inclines.astype(float), np.ones(len(edges), np.int64)
    samples_m, sample_counts = heights.samples(edges)
    counts = sample_counts - 1
    rises_m = np.diff(samples_m)[ranges(offsets(sample_counts)[:-1], counts)]
    measured = rises_m / (streets.edges["length_cm"][edges] / 100 / counts).repeat(counts)
    by_tag = (heights.is_guessed[edges] > 0) & (inclines != 0)
    return np.where(by_tag.repeat(counts), inclines.repeat(counts), measured), counts


def _walked_kmh(level_kmh: Array, slopes: Array, is_steps: Array, profile: Profile) -> Array:
    """Return a walker's speed on these slopes.

    The profile's speed on steps is already slow, so it falls only where a plain path as steep is slower
    still.
    """
    factor = hiking_factor(slopes)
    return np.where(is_steps, np.minimum(level_kmh, profile.walking_kmh * factor), level_kmh * factor)


def _ridden_kmh(level_kmh: Array, slopes: Array, profile: Profile) -> Array:
    """Return a cyclist's speed on ways that are ridden at `level_kmh` where they are level."""
    best_kmh = _best_kmh(profile)
    powers_w = _level_power_w(profile) + profile.climbing_extra_w * (slopes / FULL_EFFORT_SLOPE).clip(0, 1)
    smooth_kmh = _powered_kmh(slopes, powers_w, profile.mass_kg)
    # A rough surface costs as many seconds for each metre of a climb as it does on the level.
    up_kmh = 1 / (1 / smooth_kmh + 1 / level_kmh - 1 / np.maximum(best_kmh, level_kmh))
    pushed_kmh = PUSHING_PACE * profile.walking_kmh * hiking_factor(slopes)
    is_pushed = slopes >= _pushed_from_slope(profile)
    up_kmh = np.minimum(np.where(is_pushed, pushed_kmh, np.maximum(up_kmh, pushed_kmh)), level_kmh)
    # Only a good road lets a bicycle run: a rough or shared way, which is slow on the level, gains little.
    gain_kmh = (smooth_kmh.clip(max=max(TOP_DESCENT_KMH, best_kmh)) - best_kmh) * (level_kmh / best_kmh) ** 4
    braking = np.interp(-slopes, BRAKING_SLOPES, (0, 1))
    down_kmh = (1 - braking) * (level_kmh + gain_kmh) + braking * np.minimum(profile.walking_kmh, level_kmh)
    return np.where(slopes > 0, up_kmh, down_kmh)


def pace_from_power(profile: Profile) -> float:
    """Return the factor by which a cyclist's `power_w` changes the speeds in the profile's table."""
    if profile.power_w is None or profile.mode != CYCLING:
        return 1
    return _level_kmh(profile.power_w, profile.mass_kg) / max(profile.speeds_kmh.values())


@cache
def _level_kmh(power_w: float, mass_kg: float) -> float:
    return float(_powered_kmh(np.zeros(1), np.array([power_w]), mass_kg)[0])


def _best_kmh(profile: Profile) -> float:
    """Return a cyclist's speed on a good, level road."""
    return min(pace_from_power(profile) * max(profile.speeds_kmh.values()), profile.max_speed_kmh)


def _level_power_w(profile: Profile) -> float:
    m_s = _best_kmh(profile) / 3.6
    return profile.power_w or m_s * (profile.mass_kg * GRAVITY_M_S2 * ROLLING_RESISTANCE + DRAG_KG_M * m_s**2)


def _pushed_from_slope(profile: Profile) -> float:
    w_kg = (_level_power_w(profile) + profile.climbing_extra_w) / profile.mass_kg
    return min(PUSHED_FROM_SLOPE * max(w_kg / USUAL_W_KG, 1), MAX_RIDDEN_SLOPE)


def _powered_kmh(slopes: Array, powers_w: Array, mass_kg: float) -> Array:
    """Return the speed at which the rider's power balances gravity, rolling resistance and drag."""
    weight_n = mass_kg * GRAVITY_M_S2
    # The power that is needed equals the rider's at exactly one speed, which is found by bisection.
    force_n = weight_n * (slopes + ROLLING_RESISTANCE) / np.hypot(1, slopes)
    m_s = np.full(len(slopes), 32.0)
    step = 16.0
    for _ in range(16):
        m_s += np.where(m_s * (force_n + DRAG_KG_M * m_s**2) > powers_w, -step, step)
        step /= 2
    kmh: Array = 3.6 * m_s
    return kmh


def shun_steep_edges(
    streets: Streets, way_tags: TagTable, heights: Heights | None, profile: Profile, traversals: Array
) -> None:
    """Close or penalise the edges that are steeper than the profile's `max_slope_percent`, in place."""
    if heights is None or profile.max_slope_percent == math.inf:
        return
    keys = {"highway", "incline", *keys_of(profile.vouched_by)}
    sets, set_of = way_tags.distinct(keys)
    is_judged_by_tags = np.array([_tags_overrule_raster(tags, profile) for tags in sets])[set_of][
        streets.edges["way"]
    ]
    judged = np.flatnonzero(
        ~is_judged_by_tags & (heights.is_guessed == 0) & (streets.edges["flags"] & FERRY == 0)
    )
    for block in blocks(len(judged)):
        edges = judged[block]
        slopes, counts = slopes_along(streets, edges, heights, np.zeros(len(edges)))
        excess = np.abs(slopes) - profile.max_slope_percent / 100
        steep = np.unique(edges.repeat(counts)[excess > 0])
        closed = np.unique(edges.repeat(counts)[excess > DOUBT_PER_CELL_M * heights.cell_m[0]])
        streets.edges["flags"][steep] |= STEEP
        streets.edges["flags"][closed] |= CLOSED
        traversals["reluctance"].reshape(-1, 2)[steep] *= DOUBTFUL_RELUCTANCE
        traversals["last_resort"].reshape(-1, 2)[steep] = True
        traversals["access"].reshape(-1, 2)[closed] = Permission.CLOSED
    if (traversals["access"] == Permission.CLOSED).all():
        raise MapFileError(
            f"Every street is too steep for the profile {profile.name!r}, whose max_slope_percent is "
            f"{profile.max_slope_percent:g}. Check that the heights are in metres."
        )


def _tags_overrule_raster(tags: Tags, profile: Profile) -> bool:
    """Tell whether a way's tags settle whether it is too steep, so that its measured slope is ignored."""
    return (
        tags.get("highway") == "elevator"
        or values.stated_slope(tags.get("incline", "")) is not None
        or bool(rules_met(tags, profile.vouched_by))
    )
