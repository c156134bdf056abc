"""How a profile travels along each way: whether at all, how fast, and how gladly."""

import math
from functools import partial

import numpy as np

from router.core.arrays import Array
from router.core.progress import Progress
from router.graph.extract import Tags, TagTable
from router.graph.profile import DRIVING, WALKING, Profile
from router.graph.turns import Permission
from router.profiles import national, values
from router.profiles.access import allowed_directions, has_any, tagged_access, way_access
from router.profiles.ferries import is_line, untimed_kmh
from router.profiles.kinds import road_class_of
from router.profiles.schedules import (
    LAST_RESORT_RELUCTANCE,
    RESTRICTED_RELUCTANCE,
    TRAVEL,
    Schedule,
    Travel,
    numbered,
    schedule,
)

DIRECTIONS = ("forward", "backward")  # along a way's nodes, and against them
PUSHING_RELUCTANCE = 1.5
# Built for speed, so a town around them says nothing about their limit.
_FAST_ROADS = ("motorway", "motorway_link", "trunk", "trunk_link")
_PATHS = ("footway", "pedestrian", "path", "cycleway")
_LIMIT_KEYS = ("maxspeed", "maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic")
_IGNORED_KEYS = (
    "name",
    "ref",
    "addr:",
    "tiger:",
    "wiki",
    "note",
    "destination",
    "old_",
    "alt_",
    "created_by",
)


def is_ferry(tags: Tags) -> bool:
    return is_line(tags) and "highway" not in tags


def travel_table(
    all_tags: TagTable, profile: Profile, regions: Array | None = None
) -> tuple[Array, list[Schedule[Travel]]]:
    """Return a TRAVEL record for each way and direction, and the schedules of those that are timed.

    Each distinct set of tags is decided once for each of the `regions` in which it occurs.
    """
    named = (*profile.closed_by, *profile.relieved_by, *profile.reluctance, *profile.speed_caps_kmh)
    ignored = tuple(key for key in _IGNORED_KEYS if not any(tag.startswith(key) for tag in named))
    sets, set_of = all_tags.grouped(lambda key: not key.startswith(ignored))
    regions = np.zeros(len(set_of), "S1") if regions is None else regions
    names, region_of = np.unique(regions, return_inverse=True)
    cases, case_of = np.unique(set_of.astype(np.int64) * len(names) + region_of, return_inverse=True)
    case_sets, case_regions = np.divmod(cases, max(len(names), 1))
    table = np.empty((len(cases), len(DIRECTIONS)), TRAVEL)
    schedules = list[Schedule[Travel]]()
    with Progress("Reading the rules", len(cases)) as progress:
        for row, tags in enumerate(sets.subset(case_sets)):
            region = names[case_regions[row]].decode()
            for backward in range(len(DIRECTIONS)):
                decide = partial(travel, profile=profile, backward=backward, region=region)
                table[row, backward] = numbered(schedule(tags, profile, decide), schedules)
            progress.advance()
    return table.take(case_of, axis=0), schedules


def cost_factor(travel: Array, metric: str) -> Array:
    """Return the cost of a millisecond, or under `distance` of a centimetre, for each TRAVEL record."""
    return (
        travel["reluctance"]
        if metric == "time"
        else np.where(travel["last_resort"], LAST_RESORT_RELUCTANCE, 1)
    )


def travel(tags: Tags, profile: Profile, backward: int, region: str = "") -> Travel:
    """Return how the way is travelled in one direction: ridden if that is allowed, else perhaps pushed."""
    direction = DIRECTIONS[backward]
    if allowed_directions(tags, profile)[backward]:
        own = (
            _by_ferry(tags, profile, direction)
            if is_ferry(tags)
            else _by_road(tags, profile, direction, region)
        )
        if own.access != Permission.CLOSED:
            return own._replace(reluctance=own.reluctance * (RESTRICTED_RELUCTANCE if own.access else 1))
    if profile.pushed_as is None or is_ferry(tags):
        return Travel()
    if (tags.get("highway"), tags.get("bicycle")) == ("cycleway", "dismount"):
        tags = tags | {"highway": "path"}  # the sign invites pushing, though walkers are not expected here
    if (walked := travel(tags, profile.pushed_as, backward, region)).access == Permission.CLOSED:
        return Travel()
    reluctance = PUSHING_RELUCTANCE * max(walked.reluctance, _reluctance(tags, profile))
    return walked._replace(reluctance=reluctance, pushed=True)


def _by_ferry(tags: Tags, profile: Profile, direction: str) -> Travel:
    # A ferry that lists only those who walk or cycle carries nothing larger.
    smaller = ("foot", "bicycle") if "motor_vehicle" in profile.modes else ("foot",) * profile.is_vehicle
    carries_more = any(
        tagged_access(tags, (key,)) == Permission.OPEN for key in ("motorcar", "motor_vehicle")
    )
    open_by_default = carries_more or not any(
        tagged_access(tags, (key,)) == Permission.OPEN for key in smaller
    )
    if "motor_vehicle" in profile.modes and tags.get("ferry") in _PATHS:
        open_by_default = False
    access = way_access(tags, profile, direction, open_by_default)
    if tags.get("bicycle") == "dismount" and "bicycle" in profile.modes:
        access = Permission.OPEN
    return Travel(access, untimed_kmh(tags), untimed_kmh(tags))


def _by_road(tags: Tags, profile: Profile, direction: str, region: str) -> Travel:
    road_class = road_class_of(tags)
    if road_class not in profile.speeds_kmh and road_class not in profile.speeds_if_allowed_kmh:
        return Travel()
    open_by_default = _is_open_by_default(tags, profile, road_class, region)
    access = way_access(tags, profile, direction, open_by_default)
    # One who is merely sent to a side path, or who walks on a cycleway, may have no other link.
    is_cycleway_walk = road_class == "cycleway" and profile.mode == WALKING
    if last_resort := access == Permission.CLOSED and (is_cycleway_walk or "use_sidepath" in tags.values()):
        others = {key: value for key, value in tags.items() if value != "use_sidepath"}
        access = way_access(others, profile, direction, open_by_default or is_cycleway_walk)
    if access == Permission.CLOSED:
        return Travel()
    reluctance = _reluctance(tags, profile) * (LAST_RESORT_RELUCTANCE if last_resort else 1)
    return Travel(access, *_speeds_kmh(tags, profile, direction, region), reluctance, last_resort=last_resort)


def _is_open_by_default(tags: Tags, profile: Profile, road_class: str, region: str) -> bool:
    has_own_lane = has_any(tags, profile.relieved_by)  # such as a pavement or a cycle lane
    if (
        road_class in ("trunk", "trunk_link")
        and profile.mode != DRIVING
        and national.has_motor_trunks(region)
    ):
        return road_class in profile.speeds_kmh and (has_own_lane or tags.get("motorroad") == "no")
    if road_class == "cycleway" and profile.mode == WALKING and (has_own_lane or "segregated" in tags):
        return True
    return road_class in profile.speeds_kmh or any(
        national.opens(region, mode, road_class) for mode in profile.modes
    )


def _speeds_kmh(tags: Tags, profile: Profile, direction: str, region: str) -> tuple[float, float]:
    """Return the speed in open country, and in a built-up area."""
    road_class = road_class_of(tags)
    usual_kmh = profile.speeds_kmh.get(road_class) or profile.speeds_if_allowed_kmh[road_class]
    share = profile.share_of_limit.get(road_class) or profile.share_of_limit.get("*", 1)
    limit_kmh = _limit_kmh(tags, profile, direction)
    if limit_kmh is None or (limit_kmh == math.inf and road_class not in _FAST_ROADS):
        limits = national.limits_in(region)
        if road_class in _FAST_ROADS:
            is_divided = road_class.startswith("motorway") or tags.get("oneway") == "yes"
            speed_kmh = town_speed_kmh = min(
                usual_kmh, share * (limits.motorway if is_divided else limits.rural)
            )
        else:
            speed_kmh = min(usual_kmh, share * limits.rural)
            town_speed_kmh = min(speed_kmh, share * min(profile.town_limit_kmh, limits.urban))
    else:
        speed_kmh = town_speed_kmh = min(share * limit_kmh, profile.top_speeds_kmh.get(road_class, usual_kmh))
    listed = (f"{key}={value.strip()}" for key, text in tags.items() for value in text.split(";"))
    cap_kmh = min(profile.max_speed_kmh, *(profile.speed_caps_kmh.get(tag, math.inf) for tag in listed))
    return min(speed_kmh, cap_kmh), min(town_speed_kmh, cap_kmh)


def _limit_kmh(tags: Tags, profile: Profile, direction: str) -> float | None:
    if not profile.is_vehicle:
        return None

    def first(*keys: str) -> float | None:
        return next(filter(None, (values.speed_kmh(tags[key]) for key in keys if key in tags)), None)

    limits = [
        first(f"maxspeed:{kind}:{direction}", f"maxspeed:{kind}") for kind in (*profile.modes, "advisory")
    ]
    return min(filter(None, (first(f"maxspeed:{direction}", *_LIMIT_KEYS), *limits)), default=None)


def _reluctance(tags: Tags, profile: Profile) -> float:
    factors = [
        profile.reluctance[tag]
        for key, value in tags.items()
        if (tag := f"{key}={value}") in profile.reluctance
    ]
    worst = max(factors, default=1)
    return (1 + worst) / 2 if has_any(tags, profile.relieved_by) else worst
