"""The digest by which a file of format 1 names the rules of its profile: that of the profile's repr then."""

from collections.abc import Mapping
from typing import Any

import xxhash

from router.graph.profile import Delays, Profile

_FIELDS = {
    Profile: "name modes speeds_kmh speeds_if_allowed_kmh top_speeds_kmh share_of_limit speed_caps_kmh "
    "max_speed_kmh town_limit_kmh cornering_m_s2 closed_by reluctance relieved_by barriers pushed_as "
    "height_m width_m length_m weight_t delays u_turn_detour_m keeps_left",
    Delays: "signal_s crossing_signal_s stop_s give_way_s crossroads_s side_street_s right_angle_s "
    "oncoming_s u_turn_s gate_s boarding_s",
}
# The entries that the built-in profiles have gained since. A user's own entry for one cannot be told apart.
_LATER_TAGS = (
    *("ice_road=", "winter_road=", "seasonal=", "4wd_only=", "surface=ice", "surface=snow", "mtb:scale="),
    *(f"sidewalk{side}=separate" for side in ("", ":both", ":left", ":right")),
)


def format_1_digest(profile: Profile) -> str:
    return xxhash.xxh3_64_hexdigest(_repr(profile).encode())


def _repr(value: Any) -> str:
    if isinstance(value, Profile | Delays):
        names = _FIELDS[Profile if isinstance(value, Profile) else Delays].split()
        fields = ", ".join(f"{name}={_repr(getattr(value, name))}" for name in names)
        return f"{type(value).__qualname__}({fields})"
    if isinstance(value, Mapping):
        value = {key: entry for key, entry in value.items() if not key.startswith(_LATER_TAGS)}
    elif isinstance(value, tuple):
        value = tuple(tag for tag in value if not tag.startswith(_LATER_TAGS))
    return repr(value)
