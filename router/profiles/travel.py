"""How a profile travels along each way: whether at all, how fast, and how gladly."""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.progress import Progress
from router.graph.access import Access
from router.graph.profile import Profile
from router.graph.tags import Tags, TagTable
from router.profiles import values
from router.profiles.access import allowed_directions, has_any, tagged_access, way_access
from router.profiles.ferries import is_line, untimed_kmh

DIRECTIONS = ("forward", "backward")
PUSHING_RELUCTANCE = 1.5
RESTRICTED_RELUCTANCE = 2  # so that a trip to a private road enters it near its stop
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


class Travel(NamedTuple):
    access: int = Access.CLOSED
    speed_kmh: float = 1
    town_speed_kmh: float = 1  # where the way turns out to lie in a built-up area
    reluctance: float = 1
    pushed: bool = False


TRAVEL = np.dtype(list(zip(Travel._fields, ("u1", "f8", "f8", "f8", "?"), strict=True)))


def is_ferry(tags: Tags) -> bool:
    return is_line(tags) and "highway" not in tags


def travel_table(all_tags: TagTable, profile: Profile) -> Array:
    """Return a TRAVEL record for each way and direction. Each distinct set of tags is decided once."""
    named = (*profile.closed_by, *profile.relieved_by, *profile.reluctance, *profile.speed_caps_kmh)
    ignored = tuple(key for key in _IGNORED_KEYS if not any(tag.startswith(key) for tag in named))
    sets, set_of = all_tags.grouped(lambda key: not key.startswith(ignored))
    table = np.empty((len(sets), len(DIRECTIONS)), TRAVEL)
    with Progress("Reading the rules", len(sets)) as progress:
        for row, tags in enumerate(sets):
            table[row] = [travel(tags, profile, backward) for backward in (False, True)]
            progress.advance()
    return table.take(set_of, axis=0)


def travel(tags: Tags, profile: Profile, backward: int) -> Travel:
    """Return how the way is travelled in one direction: ridden if that is allowed, else perhaps pushed."""
    direction = DIRECTIONS[backward]
    if allowed_directions(tags, profile)[backward]:
        own = _by_ferry(tags, profile, direction) if is_ferry(tags) else _by_road(tags, profile, direction)
        if own.access != Access.CLOSED:
            return own._replace(reluctance=own.reluctance * (RESTRICTED_RELUCTANCE if own.access else 1))
    if profile.pushed_as is None or is_ferry(tags):
        return Travel()
    if (tags.get("highway"), tags.get("bicycle")) == ("cycleway", "dismount"):
        tags = tags | {"highway": "path"}  # the sign invites pushing, though walkers are not expected here
    walked = travel(tags, profile.pushed_as, backward)
    reluctance = PUSHING_RELUCTANCE * max(walked.reluctance, _reluctance(tags, profile))
    return walked._replace(reluctance=reluctance, pushed=True)


def _by_ferry(tags: Tags, profile: Profile, direction: str) -> Travel:
    # A ferry that lists only those who walk or cycle carries nothing larger.
    smaller = ("foot", "bicycle") if "motor_vehicle" in profile.modes else ("foot",) * profile.is_vehicle
    carries_more = any(tagged_access(tags, (key,)) == Access.OPEN for key in ("motorcar", "motor_vehicle"))
    open_by_default = carries_more or not any(tagged_access(tags, (key,)) == Access.OPEN for key in smaller)
    if "motor_vehicle" in profile.modes and tags.get("ferry") in _PATHS:
        open_by_default = False
    access = way_access(tags, profile, direction, open_by_default)
    if tags.get("bicycle") == "dismount" and "bicycle" in profile.modes:
        access = Access.OPEN
    return Travel(access, untimed_kmh(tags), untimed_kmh(tags))


def _by_road(tags: Tags, profile: Profile, direction: str) -> Travel:
    road_class = tags.get("highway", "")
    usual_kmh = profile.speeds_kmh.get(road_class) or profile.speeds_if_allowed_kmh.get(road_class)
    if usual_kmh is None:
        return Travel()
    share = profile.share_of_limit.get(road_class) or profile.share_of_limit.get("*", 1)
    limit_kmh = _limit_kmh(tags, profile, direction)
    if limit_kmh is None or (limit_kmh == math.inf and road_class not in _FAST_ROADS):
        town_limit_kmh = math.inf if road_class in _FAST_ROADS else profile.town_limit_kmh
        speed_kmh, town_speed_kmh = usual_kmh, min(usual_kmh, share * town_limit_kmh)
    else:
        speed_kmh = town_speed_kmh = min(share * limit_kmh, profile.top_speeds_kmh.get(road_class, usual_kmh))
    listed = (f"{key}={value.strip()}" for key, text in tags.items() for value in text.split(";"))
    cap_kmh = min(profile.speed_caps_kmh.get(tag, math.inf) for tag in listed)
    cap_kmh = min(cap_kmh, profile.max_speed_kmh)
    access = way_access(tags, profile, direction, road_class in profile.speeds_kmh)
    return Travel(access, min(speed_kmh, cap_kmh), min(town_speed_kmh, cap_kmh), _reluctance(tags, profile))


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
