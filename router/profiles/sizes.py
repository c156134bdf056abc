"""Limits on a vehicle's size and weight."""

import re

from router.graph.access import Access
from router.graph.profile import Profile
from router.graph.tags import Tags
from router.profiles import values

SIZES = {
    **dict.fromkeys(("height", "width", "length"), values.length_m),
    **dict.fromkeys(("weight", "axleload"), values.weight_t),
}
SIZE_KEY = re.compile(rf"max({'|'.join(SIZES)})(?:rating)?((?::\w+)*)")
# Where no axle load is given: a laden two-axle lorry's drive axle bears this share, up to the EU's limit.
AXLE_SHARE, HEAVIEST_AXLE_T = 0.64, 11.5


def size_of(profile: Profile, dimension: str) -> float:
    if dimension == "axleload":
        return profile.axle_load_t or min(AXLE_SHARE * profile.weight_t, HEAVIEST_AXLE_T)
    return float(getattr(profile, "weight_t" if dimension == "weight" else f"{dimension}_m"))


def size_access(tags: Tags, profile: Profile, direction: str = "") -> Access:
    """Return CLOSED if the traveller is over a limit, or DESTINATION if that one spares local traffic."""
    access = Access.OPEN
    for key, text in tags.items():
        if not (limit := key.startswith("max") and SIZE_KEY.fullmatch(key)):
            continue
        size, parse = size_of(profile, limit[1]), SIZES[limit[1]]
        binds = set(limit[2].split(":")) <= {"", "physical", "legal", direction, *profile.modes}
        is_replaced = limit[1] == "weight" and any(f"{key}:{mode}" in tags for mode in profile.modes)
        if binds and not is_replaced and any(size > (parse(part) or size) for part in text.split(";")):
            if "none" not in (tags.get(f"{key}:destination"), tags.get(f"{key}:delivery")):
                return Access.CLOSED
            access = Access.DESTINATION
    return access
