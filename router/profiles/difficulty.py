"""Whether a traveller can manage a way or a node. No access tag has a say in that."""

import math
import re

from router.graph.extract import Tags
from router.graph.profile import WALKING, Profile
from router.profiles import values
from router.profiles.slopes import stated_slope

# Of a profile's `closed_by`, these imply a legal ban, which an access tag can lift. The rest are obstacles.
IMPLIED_BANS = frozenset(("motorroad=yes", "service=emergency_access", "hov=designated", "area=yes"))
_KERB_HEIGHTS_M = {"no": 0, "none": 0, "flush": 0, "lowered": 0.03, "rolled": 0.08}
_KERB_HEIGHTS_M |= dict.fromkeys(("raised", "regular", "normal", "yes"), 0.12)


def listed_tags(tags: Tags) -> set[str]:
    """Return each tag as "key=value", and so too each value of a list."""
    found = {f"{key}={value}" for key, value in tags.items()}
    return found.union(
        f"{key}={value.strip()}" for key, text in tags.items() if ";" in text for value in text.split(";")
    )


def is_too_hard(tags: Tags, profile: Profile) -> bool:
    """Tell whether a way is beyond the traveller."""
    listed = listed_tags(tags)
    if not listed.isdisjoint(profile.vouched_by):
        return False
    # On a street, a kerb is the one beside the carriageway.
    is_walked_path = profile.mode == WALKING and tags.get("highway") in ("footway", "path", "cycleway")
    return (
        bool(listed.intersection(profile.closed_by) - IMPLIED_BANS)
        or any(_grade(tags[key]) > most for key, most in profile.max_grades.items() if key in tags)
        or 100 * abs(stated_slope(tags.get("incline", "")) or 0) > profile.max_slope_percent
        or _is_too_deep(tags, profile)
        or (is_walked_path and (_is_too_narrow(tags, profile) or _kerb_m(tags) > profile.max_kerb_m))
    )


def is_obstacle(tags: Tags, profile: Profile) -> bool:
    """Tell whether a node stops the traveller on every way through it, its kind of barrier apart."""
    is_beside = tags.get("highway") not in (None, "elevator", "steps", "ford") or "crossing" in tags
    is_beside = is_beside or "public_transport" in tags or "railway" in tags
    return ("barrier" in tags or not is_beside) and _is_impassable(tags, profile)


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
    """Read a grade such as "3+", "S2" or "1-2". The hardest counts, and a letter by its place from A."""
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
