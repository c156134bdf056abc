"""Who may pass: access tags, one-ways, size limits and barriers."""

import re

from router.graph.access import Access
from router.graph.profile import Profile
from router.graph.tags import Tags
from router.profiles import values

_ACCESS_VALUES = {
    Access.OPEN: "yes designated permissive official public discouraged optional_sidepath",
    Access.DESTINATION: "destination customers customer delivery residents visitors",
    Access.PRIVATE: "private permit employees staff",
    Access.CLOSED: "no agricultural forestry emergency military restricted use_sidepath dismount "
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
_SIZES = {**dict.fromkeys(("height", "width", "length"), values.length_m), "weight": values.weight_t}
_SIZE_KEY = re.compile(rf"max({'|'.join(_SIZES)})(?:rating)?((?::\w+)*)")


def tagged_access(tags: Tags, keys: tuple[str, ...], direction: str = "") -> Access | None:
    """Return what the first of these keys with a known value says. Of a list, the mildest counts."""
    for key in keys:
        for text in (tags.get(f"{key}:{direction}"), tags.get(key)):
            if text and (
                known := [_ACCESS_OF[v] for v in re.split(r"\s*[;,]\s*", text.lower()) if v in _ACCESS_OF]
            ):
                return min(known)
    return None


def has_any(tags: Tags, wanted: tuple[str, ...]) -> bool:
    return any(f"{key}={value}" in wanted for key, value in tags.items())


def way_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Access:
    """Return the access to a way, one-ways apart. A bare `access` tag can close a way but not open it."""
    if not fits(tags, profile, direction):
        return Access.CLOSED
    if (for_this_mode := tagged_access(tags, profile.modes, direction)) is not None:
        return for_this_mode
    if not open_by_default or has_any(tags, profile.closed_by):
        return Access.CLOSED
    return tagged_access(tags, ("access",), direction) or Access.OPEN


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
    return tagged_access(tags, (f"bicycle:{direction}",)) == Access.OPEN or any(
        tags.get(key, "").startswith("opposite")
        or (tags.get(f"{key}:oneway") in ("no", against) and tags.get(key) not in ("no", "separate"))
        for key in _CYCLEWAY_KEYS
    )


def _size(profile: Profile, dimension: str) -> float:
    return float(getattr(profile, "weight_t" if dimension == "weight" else f"{dimension}_m"))


def fits(tags: Tags, profile: Profile, direction: str = "") -> bool:
    """Tell whether the traveller is within every size limit that is tagged for it."""
    for key, text in tags.items():
        if limit := key.startswith("max") and _SIZE_KEY.fullmatch(key):
            size, parse = _size(profile, limit[1]), _SIZES[limit[1]]
            binds = set(limit[2].split(":")) <= {"", "physical", "legal", direction, *profile.modes}
            if binds and any(size > (parse(part) or size) for part in text.split(";")):
                return False
    return True


def may_apply(condition: str, profile: Profile) -> bool:
    """Tell whether a condition can hold on some trip: all can, but those about larger vehicles."""
    for dimension, parse in _SIZES.items():
        above = re.search(rf"{dimension}\w*\s*>(=?)\s*([0-9.]+)", condition)
        if above and (limit := parse(above[2])) is not None:
            size = _size(profile, dimension)
            if size < limit or (size == limit and not above[1]):
                return False
    return True


def node_access(tags: Tags, profile: Profile) -> Access:
    """Return the access through a node. An access tag on a barrier beats the barrier's kind."""
    barrier = tags.get("barrier")
    if not fits(tags, profile):
        return Access.CLOSED
    if barrier is None and any(key in tags for key in _BESIDE_THE_ROAD):
        return Access.OPEN
    for_this_mode = tagged_access(tags, profile.modes)
    tagged = tagged_access(tags, ("access",)) if for_this_mode is None else for_this_mode
    if tags.get("locked") == "yes" and for_this_mode is None and not tagged:
        return Access.CLOSED
    if tagged is not None or barrier is None:
        return tagged or Access.OPEN
    dropped_kerb = barrier == "kerb" and (tags.get("kerb") in ("lowered", "flush", "no") or "highway" in tags)
    passable = dropped_kerb or profile.barriers.get(barrier, profile.barriers.get("*", True))
    return Access.OPEN if passable else Access.CLOSED
