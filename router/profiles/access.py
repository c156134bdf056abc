"""Whether a traveller may pass along a way or through a node.

Three things decide, and the strictest answer counts:

- Difficulty: surfaces, kerbs, slopes and fords that the traveller cannot manage. No access tag lifts these.
- Limits on size and weight.
- The law: access tags, one-way rules and barriers.
"""

import math
import re
from collections.abc import Collection

from router.graph.extract import Tags
from router.graph.profile import WALKING, Profile
from router.graph.turns import Permission
from router.profiles import values

# The tags in a profile's `closed_by` that imply a legal ban, which an access tag such as `bicycle=yes` can
# lift. Its other tags are physical obstacles.
IMPLIED_BANS = frozenset(("motorroad=yes", "service=emergency_access", "hov=designated", "area=yes"))
_KERB_HEIGHTS_M = {"no": 0, "none": 0, "flush": 0, "lowered": 0.03, "rolled": 0.08}
_KERB_HEIGHTS_M |= dict.fromkeys(("raised", "regular", "normal", "yes"), 0.12)


# Each dimension that a limit can be set on, with the function that reads its value.
SIZES = {
    **dict.fromkeys(("height", "width", "length"), values.length_m),
    **dict.fromkeys(("weight", "axleload"), values.weight_t),
}
# Matches a key such as "maxweight:hgv:forward". The groups are the dimension and the qualifiers.
SIZE_KEY = re.compile(rf"max({'|'.join(SIZES)})(?:rating)?((?::\w+)*)")
# A profile that gives no axle load is taken for a laden two-axle lorry, whose drive axle bears this share of
# its weight, up to the EU's limit.
AXLE_SHARE = 0.64
MAX_AXLE_LOAD_T = 11.5

_ACCESS_VALUES = {
    Permission.OPEN: "yes designated permissive official public discouraged optional_sidepath",
    Permission.DESTINATION: "destination customers customer delivery residents visitors",
    Permission.PRIVATE: "private permit employees staff",
    Permission.CLOSED: "no agricultural forestry emergency military restricted use_sidepath dismount "
    "psv bus taxi share_taxi minibus emergency_vehicle hov",
}
_ACCESS_OF = {value: access for access, names in _ACCESS_VALUES.items() for value in names.split()}
# For each value of `oneway`: whether one may travel along the way, and whether against it.
_ONEWAY_OF = {
    **dict.fromkeys(("yes", "true", "1"), (True, False)),
    **dict.fromkeys(("-1", "reverse"), (False, True)),
    **dict.fromkeys(("no", "false", "0", "alternating"), (True, True)),
    "reversible": (False, False),  # which way it runs depends on the hour
}
_CYCLEWAY_KEYS = ("cycleway", "cycleway:left", "cycleway:right", "cycleway:both")
# On these nodes an access tag is about the crossing or the stop, not about the road through it.
_BESIDE_THE_ROAD = ("highway", "railway", "crossing", "public_transport")
_MOTOR_ROADS = ("motorway", "motorway_link", "trunk", "trunk_link")


def listed_tags(tags: Tags) -> set[str]:
    """Return the tags as "key=value" texts.

    A list such as "surface=sand;mud" also gives one for each value.
    """
    found = {f"{key}={value}" for key, value in tags.items()}
    return found.union(
        f"{key}={value.strip()}" for key, text in tags.items() if ";" in text for value in text.split(";")
    )


def is_too_hard(tags: Tags, profile: Profile) -> bool:
    """Tell whether the traveller physically cannot manage a way. A tag in `vouched_by` says that they can."""
    listed = listed_tags(tags)
    if not listed.isdisjoint(profile.vouched_by):
        return False
    # Only paths are judged by width and kerb. A street's `kerb` tag is about its edge, which is not crossed.
    is_walked_path = profile.mode == WALKING and tags.get("highway") in ("footway", "path", "cycleway")
    return (
        bool(listed.intersection(profile.closed_by) - IMPLIED_BANS)
        or any(_grade(tags[key]) > limit for key, limit in profile.max_grades.items() if key in tags)
        or 100 * abs(values.stated_slope(tags.get("incline", "")) or 0) > profile.max_slope_percent
        or _is_too_deep(tags, profile)
        or (is_walked_path and (_is_too_narrow(tags, profile) or _kerb_m(tags) > profile.max_kerb_m))
    )


def is_obstacle(tags: Tags, profile: Profile) -> bool:
    """Tell whether a node physically stops the traveller on every way through it."""
    # The tags of a crossing or a bus stop describe something beside the road, which can be passed by.
    is_beside_road = tags.get("highway") not in (None, "elevator", "steps", "ford") or any(
        key in tags for key in ("crossing", "public_transport", "railway")
    )
    return ("barrier" in tags or not is_beside_road) and _is_impassable(tags, profile)


def is_hard_crossing(tags: Tags, profile: Profile) -> bool:
    """Tell whether a node stops those who cross the street there, though not those who go along it."""
    is_crossing = tags.get("highway") == "crossing" or "crossing" in tags or tags.get("railway") == "crossing"
    return is_crossing and profile.mode == WALKING and _is_impassable(tags, profile)


def _is_impassable(tags: Tags, profile: Profile) -> bool:
    listed = listed_tags(tags)
    return listed.isdisjoint(profile.vouched_by) and (
        bool(listed.intersection(profile.closed_by) - IMPLIED_BANS)
        or _is_too_deep(tags, profile)
        or _kerb_m(tags) > profile.max_kerb_m
        or (profile.mode == WALKING and _is_too_narrow(tags, profile))
    )


def _grade(text: str) -> int:
    """Read a grade of difficulty such as "3+", "S2" or "1-2".

    The hardest counts. A is 1, B is 2, and so on.
    """
    digits = [int(digit) for digit in re.findall("[0-9]", text)]
    return max(digits or [ord(letter) - ord("A") + 1 for letter in re.findall(r"\b[A-F]\b", text)], default=0)


def is_ford(tags: Tags) -> bool:
    return tags.get("ford", "no") != "no" or tags.get("highway") == "ford"


def _is_too_deep(tags: Tags, profile: Profile) -> bool:
    return is_ford(tags) and (values.length_m(tags.get("depth", "")) or 0) > profile.wading_m


def _is_too_narrow(tags: Tags, profile: Profile) -> bool:
    return (values.length_m(tags.get("width") or tags.get("est_width", "")) or math.inf) < profile.width_m


def _kerb_m(tags: Tags) -> float:
    """Return a kerb's height. One that is mapped as a barrier and not described counts as raised."""
    if tags.get("kerb:height", "").strip() in ("0", "0 m", "0 cm"):
        return 0
    kind = tags.get("kerb", "raised" if tags.get("barrier") == "kerb" else "no")
    return values.length_m(tags.get("kerb:height", "")) or _KERB_HEIGHTS_M.get(kind, 0)


# Limits on a vehicle's size and weight.


def size_of(profile: Profile, dimension: str) -> float:
    """Return the traveller's size in one of the SIZES, in metres or tonnes."""
    if dimension == "axleload":
        return profile.axle_load_t or min(AXLE_SHARE * profile.weight_t, MAX_AXLE_LOAD_T)
    return float(getattr(profile, "weight_t" if dimension == "weight" else f"{dimension}_m"))


def size_access(tags: Tags, profile: Profile, direction: str = "") -> Permission:
    """Return CLOSED if the traveller is over a limit, or DESTINATION if that limit exempts local traffic."""
    access = Permission.OPEN
    for key, text in tags.items():
        match = key.startswith("max") and SIZE_KEY.fullmatch(key)
        if not match:
            continue
        dimension, qualifiers = match.groups()
        if not set(qualifiers.split(":")) <= {"", "physical", "legal", direction, *profile.modes}:
            continue  # the limit is for other vehicles, or for the other direction
        if dimension == "weight" and any(f"{key}:{mode}" in tags for mode in profile.modes):
            continue  # a limit for this kind of vehicle replaces the general one
        size = size_of(profile, dimension)
        limits = map(SIZES[dimension], text.split(";"))
        if any(limit is not None and size > limit for limit in limits):
            exempts_local_traffic = "none" in (tags.get(f"{key}:destination"), tags.get(f"{key}:delivery"))
            if not exempts_local_traffic:
                return Permission.CLOSED
            access = Permission.DESTINATION
    return access


def tagged_access(tags: Tags, keys: tuple[str, ...], direction: str = "") -> Permission | None:
    """Return the access given by the first of these keys that has a known value, or None if none has.

    A key for this direction comes before the plain key. Of a list of values, the most permissive counts.
    """
    for key in keys:
        for text in (tags.get(f"{key}:{direction}"), tags.get(key)):
            if not text:
                continue
            listed = re.split(r"\s*[;,]\s*", text.lower())
            if known := [_ACCESS_OF[value] for value in listed if value in _ACCESS_OF]:
                return min(known)
    return None


def has_any(tags: Tags, wanted: Collection[str]) -> bool:
    """Tell whether any of the tags is among these "key=value" texts."""
    return any(f"{key}={value}" in wanted for key, value in tags.items())


def can_read(key: str, value: str, profile: Profile) -> bool:
    """Tell whether a tag is a rule of travel whose value we understand.

    Only such a value in a `:conditional` tag may replace the plain tag while its condition holds.
    """
    kind = key.partition(":")[0]
    if kind in ("access", *profile.modes, *(profile.pushed_as.modes if profile.pushed_as else ())):
        return tagged_access({key: value}, (key,)) is not None
    if kind == "oneway":
        return value.lower() in _ONEWAY_OF
    if kind == "maxspeed":
        return values.speed_kmh(value) is not None
    return kind in ("hov", "locked") or bool(SIZE_KEY.fullmatch(key))


def way_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """Return the access to a way in one direction. One-way rules are left to `allowed_directions`."""
    if is_too_hard(tags, profile):
        return Permission.CLOSED
    return max(
        size_access(tags, profile, direction), _legal_access(tags, profile, direction, open_by_default)
    )


def _legal_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """Return the access that the law gives. A tag for the traveller's own mode decides, if there is one.

    Otherwise a way that is closed by default stays closed, whatever the general `access` tag says. Likewise
    `vehicle=yes` does not open a motorway to bicycles.
    """
    lanes = tags.get(f"hov:lanes:{direction}") or tags.get("hov:lanes", "")
    if set(lanes.split("|")) == {"designated"}:  # every lane is for car pools
        tags = {"hov": "designated"} | tags
    is_banned = not open_by_default or has_any(tags, IMPLIED_BANS.intersection(profile.closed_by))
    is_motor_road = tags.get("highway") in _MOTOR_ROADS or tags.get("motorroad") == "yes"
    keys = tuple(key for key in profile.modes if not (key == "vehicle" and is_banned and is_motor_road))
    if (for_this_mode := tagged_access(tags, keys, direction)) is not None:
        return for_this_mode
    return Permission.CLOSED if is_banned else tagged_access(tags, ("access",), direction) or Permission.OPEN


def allowed_directions(tags: Tags, profile: Profile) -> tuple[bool, bool]:
    """Return whether one-way rules allow travel along the way, and against it."""
    for mode in profile.modes:
        if (value := tags.get(f"oneway:{mode}", "").lower()) in _ONEWAY_OF:
            return _ONEWAY_OF[value]
    if not profile.is_vehicle:
        escalator = {"forward": (True, False), "backward": (False, True)}.get(tags.get("conveying", ""))
        return escalator or (True, True)
    if "bicycle" in profile.modes and _has_contraflow(tags):
        return True, True
    implied = tags.get("junction") in ("roundabout", "circular") or tags.get("highway") == "motorway"
    return _ONEWAY_OF.get(tags.get("oneway", "").lower(), (True, not implied))


def _has_contraflow(tags: Tags) -> bool:
    """Tell whether cyclists may ride against the traffic on a one-way street."""
    is_reversed = tags.get("oneway") == "-1"
    direction = "forward" if is_reversed else "backward"
    against = "yes" if is_reversed else "-1"  # the value of `oneway` that runs against the traffic
    return tagged_access(tags, (f"bicycle:{direction}",)) == Permission.OPEN or any(
        tags.get(key, "").startswith("opposite")
        or (tags.get(f"{key}:oneway") in ("no", against) and tags.get(key) not in ("no", "separate"))
        for key in _CYCLEWAY_KEYS
    )


def node_access(tags: Tags, profile: Profile) -> Permission:
    """Return the access through a node."""
    if is_obstacle(tags, profile):
        return Permission.CLOSED
    return max(size_access(tags, profile), _barrier_access(tags, profile))


def _barrier_access(tags: Tags, profile: Profile) -> Permission:
    """Return the legal access through a node: by its access tags, or else by its kind of barrier."""
    barrier = tags.get("barrier")
    if barrier is None and tags.get("highway") != "elevator" and any(key in tags for key in _BESIDE_THE_ROAD):
        return Permission.OPEN
    for_this_mode = tagged_access(tags, profile.modes)
    tagged = tagged_access(tags, ("access",)) if for_this_mode is None else for_this_mode
    if tags.get("locked") == "yes" and for_this_mode is None and tagged in (None, Permission.OPEN):
        return Permission.CLOSED
    if tagged is not None or barrier is None:
        return tagged or Permission.OPEN
    dropped_kerb = barrier == "kerb" and (tags.get("kerb") in ("lowered", "flush", "no") or "highway" in tags)
    passable = dropped_kerb or profile.barriers.get(barrier, profile.barriers.get("*", True))
    return Permission.OPEN if passable else Permission.CLOSED
