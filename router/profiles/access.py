"""Whether a traveller may pass along a way or through a node.

Three things decide, and the strictest answer counts:

- Difficulty: surfaces, kerbs, slopes and fords that the traveller cannot manage. No access tag lifts these.
- Limits on size and weight.
- The law: access tags, one-way rules and barriers.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from router.graph.extract import Tags, TagTable
from router.graph.profile import DRIVING, HEAVY_GOODS_T, WALKING, Profile
from router.graph.turns import Permission
from router.profiles import values
from router.profiles.values import rules_met

# The tags in a profile's `closed_by` that imply a legal ban, which an access tag such as `bicycle=yes` can
# lift. Its other tags are physical obstacles.
IMPLIED_BANS = frozenset(("motorroad=yes", "service=emergency_access", "hov=designated", "area=yes"))
RAISED_KERB_M = 0.12
STEP_M = 0.15
_KERB_HEIGHTS_M = {"no": 0, "none": 0, "flush": 0, "lowered": 0.03, "rolled": 0.08}
_KERB_HEIGHTS_M |= dict.fromkeys(("raised", "regular", "normal", "yes"), RAISED_KERB_M)
# The keys that give the width of a way, and of the gap at a barrier or a door.
_WIDTH_KEYS = ("width", "est_width", "width:carriageway")
_GAP_KEYS = ("width", "est_width", "opening", "spacing", "door:width", "entrance:width")
MIN_JUDGED_WIDTH_M = 0.7  # a narrower traveller, such as a bicycle, overhangs the edges of any trail
SHUT = "shut now"  # the value that `opening_hours` is given outside those hours


# Each dimension that a limit can be set on, with the function that reads its value.
SIZES = {
    **dict.fromkeys(("height", "width", "length"), values.length_m),
    **dict.fromkeys(("weight", "axleload"), values.weight_t),
}
# Matches a key such as "maxweight:hgv:forward". The groups are the dimension and the qualifiers.
SIZE_KEY = re.compile(rf"max({'|'.join(SIZES)})(?:rating)?((?::\w+)*)")
_NO_LIMIT = ("none", "no", "default", "unsigned", "no_sign", "no_indications", "unlimited", "")
# A limit that gives no number, such as "below_default", may concern any vehicle above these sizes.
_SURE_TO_FIT = {"height": 2.0, "width": 2.0, "length": 6.0, "weight": HEAVY_GOODS_T, "axleload": 2.5}
# A profile that gives no axle load is taken for a laden two-axle lorry, whose drive axle bears this share of
# its weight, up to the EU's limit.
AXLE_SHARE = 0.64
MAX_AXLE_LOAD_T = 11.5

_ACCESS_VALUES = {
    Permission.OPEN: "yes designated permissive official public discouraged optional_sidepath own_risk",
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
    **dict.fromkeys(("no", "false", "0", "alternating", "tolerated"), (True, True)),
    "reversible": (False, False),  # which way it runs depends on the hour
}
_CYCLEWAY_KEYS = ("cycleway", "cycleway:left", "cycleway:right", "cycleway:both")
STATION_DOORS = ("train_station_entrance", "subway_entrance")  # values of `railway`
# A node with one of these keys is a crossing, a stop or a place, unless it has one of the values listed here.
_BESIDE_THE_ROAD = {
    "highway": ("elevator", "steps", "ford"),
    "railway": STATION_DOORS,
    "amenity": ("ferry_terminal", "parking_entrance"),
    **dict.fromkeys(("crossing", "public_transport", "shop", "tourism"), ()),
}
_GAPS = frozenset(("barrier", "entrance", "door"))  # a node with one of these keys must be passed through
_MOTOR_ROADS = ("motorway", "motorway_link", "trunk", "trunk_link")


def is_ruled_out(tags: Tags, profile: Profile) -> bool:
    """Tell whether a way or a node is closed even to one who gets off and pushes."""
    width_keys = _WIDTH_KEYS if _GAPS.isdisjoint(tags) else _GAP_KEYS
    # A walker keeps to a street's edge, so only the width of a path or a gap can stop one.
    is_confined = (
        profile.mode != WALKING or width_keys == _GAP_KEYS or _is_path(tags) or "highway" not in tags
    )
    return not rules_met(tags, profile.vouched_by) and (
        not IMPLIED_BANS.issuperset(rules_met(tags, profile.closed_by))
        or (is_confined and _is_too_narrow(tags, width_keys, profile))
    )


def is_too_hard(tags: Tags, profile: Profile) -> bool:
    """Tell whether the traveller physically cannot manage a way. A tag in `vouched_by` says that they can."""
    return not rules_met(tags, profile.vouched_by) and (
        is_ruled_out(tags, profile)
        or any(_grade(tags[key]) > limit for key, limit in profile.max_grades.items() if key in tags)
        or 100 * abs(values.stated_slope(tags.get("incline", "")) or 0) > profile.max_slope_percent
        or (tags.get("incline") == "steep" and profile.max_slope_percent < math.inf)
        or _is_too_deep(tags, profile)
        # A street's `kerb` tag is about its edge, which is not crossed.
        or (_is_path(tags) and _step_m(tags) > profile.max_kerb_m)
    )


def _is_path(tags: Tags) -> bool:
    return tags.get("highway") in ("footway", "path", "cycleway", "corridor", "elevator")


def pavements(tags: Tags) -> Iterator[Tags]:
    """Yield a way's tags as they are on each pavement whose own surface they give."""
    for key in ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right", "footway"):
        is_absent = tags.get(key, tags.get("sidewalk")) in ("no", "none", "separate")
        if f"{key}:surface" in tags and not is_absent:
            shared = {name: tags[name] for name in tags if name not in ("smoothness", "tracktype")}
            own = {name: tags.get(f"{key}:{name}") for name in ("surface", "smoothness", "wheelchair")}
            yield shared | {name: value for name, value in own.items() if value}


def _is_beside_road(tags: Tags) -> bool:
    """Tell whether a node's tags describe something that can be passed by, such as a bus stop or a cafe.

    Its `wheelchair=no` or `access=private` then says nothing of the way through it.
    """
    is_gap = not _GAPS.isdisjoint(tags) or is_ford(tags)
    return not is_gap and any(
        key in tags and tags[key] not in passed_through for key, passed_through in _BESIDE_THE_ROAD.items()
    )


def is_obstacle(tags: Tags, profile: Profile) -> bool:
    """Tell whether a node physically stops the traveller on every way through it."""
    if _is_beside_road(tags):
        # Only a rule that names its very kind, such as "railway=level_crossing", closes such a node.
        is_named = any(f"{key}={tags.get(key)}" in profile.closed_by for key in _BESIDE_THE_ROAD)
        if not is_named or is_hard_crossing(tags, profile):
            return False
    return _is_impassable(tags, profile)


def is_hard_crossing(tags: Tags, profile: Profile) -> bool:
    """Tell whether a node stops those who cross the street there, though not those who go along it."""
    is_crossing = tags.get("highway") == "crossing" or "crossing" in tags or tags.get("railway") == "crossing"
    return is_crossing and profile.mode == WALKING and _is_impassable(tags, profile)


def _is_impassable(tags: Tags, profile: Profile) -> bool:
    return not rules_met(tags, profile.vouched_by) and (
        is_ruled_out(tags, profile) or _is_too_deep(tags, profile) or _step_m(tags) > profile.max_kerb_m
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


def _is_too_narrow(tags: Tags, keys: tuple[str, ...], profile: Profile) -> bool:
    if profile.mode != WALKING and profile.width_m < MIN_JUDGED_WIDTH_M:
        return False
    measured = (key for key in keys if key in tags and not (key == "est_width" and "width" in tags))
    return any((values.length_m(tags[key]) or math.inf) < profile.width_m for key in measured)


def _step_m(tags: Tags) -> float:
    """Return the height of a kerb, or of the steps at an entrance. A kerb that is not described is raised."""
    steps = tags.get("step_count", tags.get("entrance:step_count", "0"))
    is_kerb = tags.get("barrier") == "kerb"
    for key in ("kerb:height", "step:height", "entrance:kerb:height", *(["height"] if is_kerb else [])):
        if key in tags and (height_m := _kerb_height_m(tags[key])) is not None:
            return height_m
    kind = tags.get("kerb", "raised" if is_kerb else "no")
    return STEP_M if steps != "0" else _KERB_HEIGHTS_M.get(kind, RAISED_KERB_M)


def _kerb_height_m(text: str) -> float | None:
    """Read a kerb's height. Of a range such as "2-5 cm" the top counts, and "<3 cm" is 3 cm."""
    text = text.rpartition("-")[2].strip("<= ")
    if re.fullmatch(r"0[.,]?0*\s*[cm]?m?", text):
        return 0
    if text.isdecimal():  # no kerb is whole metres high
        return int(text) / 100
    return values.length_m(text)


# Limits on a vehicle's size and weight.


def size_of(profile: Profile, dimension: str) -> float:
    """Return the traveller's size in one of the SIZES, in metres or tonnes."""
    if dimension == "axleload":
        return profile.axle_load_t or min(AXLE_SHARE * profile.weight_t, MAX_AXLE_LOAD_T)
    return float(getattr(profile, "weight_t" if dimension == "weight" else f"{dimension}_m"))


def size_access(tags: Tags, profile: Profile, direction: str = "") -> Permission:
    """Return CLOSED if the traveller is over a limit.

    Return DESTINATION if that limit exempts local traffic, or if one that may concern them cannot be read.
    """
    access = Permission.OPEN
    for dimension, key, text in _binding_limits(tags, profile, direction):
        # One lane that the traveller fits is enough, but in it they must keep every limit of a list.
        in_lanes = (
            max(_under_limit(limit, dimension, profile) for limit in (lane or tags.get(key, "")).split(";"))
            for lane in text.split("|")
        )
        exempts_local_traffic = "none" in (tags.get(f"{key}:destination"), tags.get(f"{key}:delivery"))
        strictest = Permission.DESTINATION if exempts_local_traffic else Permission.CLOSED
        access = max(access, min(*in_lanes, strictest))
    return access


def _binding_limits(tags: Tags, profile: Profile, direction: str) -> Iterator[tuple[str, str, str]]:
    """Yield the dimension, the plain key and the value of each limit that binds the traveller.

    A limit for their kind of vehicle, their direction or each lane replaces the plain one. A physical limit
    holds beside a legal one.
    """
    if tags.get("barrier") == "height_restrictor" and not any(key.startswith("maxheight") for key in tags):
        yield "height", "barrier", "height_restrictor"  # a limit with no number
    stated = {
        (key.partition(":")[0], frozenset(key.split(":")[1:])): (match[1], text)
        for key, text in tags.items()
        if key.startswith("max") and (match := SIZE_KEY.fullmatch(key))
    }
    for name, nature in product({name for name, _ in stated}, ("", "physical", "legal")):
        for qualifiers in product((*profile.modes, ""), (direction, ""), ("lanes", "")):
            if found := stated.get((name, frozenset(filter(None, (nature, *qualifiers))))):
                yield found[0], ":".join(filter(None, (name, nature, qualifiers[0]))), found[1]
                break


def _under_limit(text: str, dimension: str, profile: Profile) -> Permission:
    size = size_of(profile, dimension)
    if _is_unreadable_limit(text, dimension):
        return Permission.DESTINATION if size > _SURE_TO_FIT[dimension] else Permission.OPEN
    return Permission.CLOSED if size > (SIZES[dimension](text) or math.inf) else Permission.OPEN


def _is_unreadable_limit(text: str, dimension: str) -> bool:
    return text.strip().lower() not in _NO_LIMIT and SIZES[dimension](text) is None


def unreadable_limits(tables: Iterable[TagTable], profile: Profile) -> dict[str, int]:
    """Count the objects under each size limit that may concern the traveller but gives no number."""
    counts: Counter[str] = Counter()
    for table in tables:
        sets, set_of = table.distinct(lambda key: key == "barrier" or SIZE_KEY.fullmatch(key))
        for tags, count in zip(sets, np.bincount(set_of).tolist(), strict=True):
            unreadable = {
                f"{key}={text}"
                for direction in ("forward", "backward")
                for dimension, key, text in _binding_limits(tags, profile, direction)
                for limit in re.split("[;|]", text)
                if _under_limit(limit, dimension, profile) == Permission.DESTINATION
            }
            counts.update(dict.fromkeys(sorted(unreadable), count))
    return dict(counts.most_common())


# The law.


def tagged_access(tags: Tags, keys: tuple[str, ...], direction: str = "") -> Permission | None:
    """Return the access given by the first of these keys that has a known value, or None if none has.

    A key for this direction comes before the plain key. Of a list of values, or of the values of all the
    lanes, the most permissive counts.
    """
    for key in keys:
        for text in (tags.get(f"{key}:{direction}"), tags.get(key)):
            if not text:
                continue
            listed = map(str.strip, text.lower().replace(",", ";").split(";"))
            if known := [_ACCESS_OF[value] for value in listed if value in _ACCESS_OF]:
                return min(known)
        by_lane = tags.get(f"{key}:lanes:{direction}") or tags.get(f"{key}:lanes")
        if by_lane and _ACCESS_OF.keys() >= set(lanes := by_lane.split("|")):
            return min(_ACCESS_OF[lane] for lane in lanes)
    return None


def can_read(key: str, value: str, profile: Profile) -> bool:
    """Tell whether a tag is a rule of travel whose value we understand.

    Only such a value in a `:conditional` tag may replace the plain tag while its condition holds.
    """
    kind = key.partition(":")[0]
    pushing_modes = profile.pushed_as.modes if profile.pushed_as else ()
    if kind in ("access", "goods", *profile.modes, *pushing_modes):
        return tagged_access({key: value}, (key,)) is not None
    if kind == "oneway":
        return value.lower() in _ONEWAY_OF
    if kind == "maxspeed":
        return values.speed_kmh(value) is not None
    return kind in ("hov", "locked") or bool(SIZE_KEY.fullmatch(key))


def way_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """Return the access to a way in one direction. One-way rules are left to `allowed_directions`."""
    if is_too_hard(tags, profile) or tags.get("opening_hours") == SHUT:
        return Permission.CLOSED
    return max(
        size_access(tags, profile, direction),
        _legal_access(tags, profile, direction, open_by_default),
        _goods_access(tags, profile, direction),
    )


def _goods_access(tags: Tags, profile: Profile, direction: str = "") -> Permission:
    """Return what a `goods` tag leaves to a lorry, if there is no `hgv` tag.

    The key is for light goods vehicles. So it opens nothing to a lorry, but a ban on them binds it too.
    """
    if "hgv" not in profile.modes or tagged_access(tags, ("hgv",), direction) is not None:
        return Permission.OPEN
    return tagged_access(tags, ("goods",), direction) or Permission.OPEN


def _legal_access(tags: Tags, profile: Profile, direction: str, open_by_default: bool) -> Permission:
    """Return the access that the law gives. A tag for the traveller's own mode decides, if there is one.

    Otherwise a way that is closed by default stays closed, whatever the general `access` tag says. Likewise
    `vehicle=yes` does not open a motorway to bicycles.
    """
    lanes = tags.get(f"hov:lanes:{direction}") or tags.get("hov:lanes", "")
    if set(lanes.split("|")) == {"designated"}:  # every lane is for car pools
        tags = {"hov": "designated"} | tags
    if tags.get("service") in ("bus", "busway") and profile.mode == DRIVING:
        tags = {"access": "no", "bus": "yes", "psv": "yes"} | tags
    is_banned = not open_by_default or bool(rules_met(tags, IMPLIED_BANS.intersection(profile.closed_by)))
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
    if is_obstacle(tags, profile) or tags.get("opening_hours") == SHUT:
        return Permission.CLOSED
    if _is_beside_road(tags):
        return size_access(tags, profile)
    return max(size_access(tags, profile), _barrier_access(tags, profile), _goods_access(tags, profile))


def _barrier_access(tags: Tags, profile: Profile) -> Permission:
    """Return the legal access through a node: by its access tags, or else by its kind of barrier."""
    barrier = tags.get("barrier")
    for_this_mode = tagged_access(tags, profile.modes)
    tagged = tagged_access(tags, ("access",)) if for_this_mode is None else for_this_mode
    if tags.get("locked") == "yes" and for_this_mode is None and tagged in (None, Permission.OPEN):
        return Permission.CLOSED
    if tagged is not None or barrier is None:
        return tagged or Permission.OPEN
    dropped_kerb = barrier == "kerb" and (tags.get("kerb") in ("lowered", "flush", "no") or "highway" in tags)
    passable = dropped_kerb or profile.barriers.get(barrier, profile.barriers.get("*", True))
    return Permission.OPEN if passable else Permission.CLOSED
