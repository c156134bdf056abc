"""Who may pass: access tags, one-ways and barriers."""

import re
from collections.abc import Collection

from router.graph.extract import Tags
from router.graph.profile import Profile
from router.graph.turns import Permission
from router.profiles import values
from router.profiles.difficulty import IMPLIED_BANS, is_obstacle, is_too_hard

# Limits on a vehicle's size and weight.

SIZES = {
    **dict.fromkeys(("height", "width", "length"), values.length_m),
    **dict.fromkeys(("weight", "axleload"), values.weight_t),
}
SIZE_KEY = re.compile(rf"max({'|'.join(SIZES)})(?:rating)?((?::\w+)*)")
# Where no axle load is given: a laden two-axle lorry's drive axle bears this share, up to the EU's limit.
AXLE_SHARE = 0.64
HEAVIEST_AXLE_T = 11.5


def size_of(profile: Profile, dimension: str) -> float:
    if dimension == "axleload":
        return profile.axle_load_t or min(AXLE_SHARE * profile.weight_t, HEAVIEST_AXLE_T)
    return float(getattr(profile, "weight_t" if dimension == "weight" else f"{dimension}_m"))


def size_access(tags: Tags, profile: Profile, direction: str = "") -> Permission:
    """Return CLOSED if the traveller is over a limit, or DESTINATION if that one spares local traffic."""
    access = Permission.OPEN
    for key, text in tags.items():
        if not (limit := key.startswith("max") and SIZE_KEY.fullmatch(key)):
            continue
        size = size_of(profile, limit[1])
        parse = SIZES[limit[1]]
        binds = set(limit[2].split(":")) <= {"", "physical", "legal", direction, *profile.modes}
        is_replaced = limit[1] == "weight" and any(f"{key}:{mode}" in tags for mode in profile.modes)
        if binds and not is_replaced and any(size > (parse(part) or size) for part in text.split(";")):
            if "none" not in (tags.get(f"{key}:destination"), tags.get(f"{key}:delivery")):
                return Permission.CLOSED
            access = Permission.DESTINATION
    return access


# Who may pass: access tags, one-ways and barriers.

_ACCESS_VALUES = {
    Permission.OPEN: "yes designated permissive official public discouraged optional_sidepath",
    Permission.DESTINATION: "destination customers customer delivery residents visitors",
    Permission.PRIVATE: "private permit employees staff",
    Permission.CLOSED: "no agricultural forestry emergency military restricted use_sidepath dismount "
    "psv bus taxi share_taxi minibus emergency_vehicle hov",
}
_ACCESS_OF = {value: access for access, names in _ACCESS_VALUES.items() for value in names.split()}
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


def tagged_access(tags: Tags, keys: tuple[str, ...], direction: str = "") -> Permission | None:
    """Return what the first of these keys with a known value says. Of a list, the mildest counts."""
    for key in keys:
        for text in (tags.get(f"{key}:{direction}"), tags.get(key)):
            if text and (
                known := [_ACCESS_OF[v] for v in re.split(r"\s*[;,]\s*", text.lower()) if v in _ACCESS_OF]
            ):
                return min(known)
    return None


def has_any(tags: Tags, wanted: Collection[str]) -> bool:
    return any(f"{key}={value}" in wanted for key, value in tags.items())


def can_read(key: str, value: str, profile: Profile) -> bool:
    """Tell whether a tag is a rule of travel with a known value, which may then stand in for another."""
    kind = key.partition(":")[0]
    if kind in ("access", *profile.modes, *(profile.pushed_as.modes if profile.pushed_as else ())):
        return tagged_access({key: value}, (key,)) is not None
    if kind == "oneway":
        return value.lower() in _ONEWAY_OF
    if kind == "maxspeed":
        return values.speed_kmh(value) is not None
    return kind in ("hov", "locked") or bool(SIZE_KEY.fullmatch(key))


def way_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """Return the access to a way, one-ways apart."""
    if is_too_hard(tags, profile):
        return Permission.CLOSED
    return max(
        size_access(tags, profile, direction), _legal_access(tags, profile, direction, open_by_default)
    )


def _legal_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """A bare `access` tag can close a way but not open it, and nor can `vehicle` open a motor road."""
    lanes = tags.get(f"hov:lanes:{direction}") or tags.get("hov:lanes", "")
    if set(lanes.split("|")) == {"designated"}:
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
    direction, against = ("forward", "yes") if tags.get("oneway") == "-1" else ("backward", "-1")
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
    """An access tag on a barrier beats the barrier's kind."""
    barrier = tags.get("barrier")
    if barrier is None and tags.get("highway") != "elevator" and any(key in tags for key in _BESIDE_THE_ROAD):
        return Permission.OPEN
    for_this_mode = tagged_access(tags, profile.modes)
    tagged = tagged_access(tags, ("access",)) if for_this_mode is None else for_this_mode
    if tags.get("locked") == "yes" and for_this_mode is None and not tagged:
        return Permission.CLOSED
    if tagged is not None or barrier is None:
        return tagged or Permission.OPEN
    dropped_kerb = barrier == "kerb" and (tags.get("kerb") in ("lowered", "flush", "no") or "highway" in tags)
    passable = dropped_kerb or profile.barriers.get(barrier, profile.barriers.get("*", True))
    return Permission.OPEN if passable else Permission.CLOSED
