"""Working out what files of format 1 leave unsaid: the profile, the side of the road and the street index."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from router.core.text import name_key
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.profile import Delays, Profile
from router.graph.sections import UserGraph
from router.graph.streets import KEEPS_LEFT, STEPS, Streets, build_boxes
from router.graph.turns import TurnGraph
from router.profiles.built_in import CAR, FOOT, PROFILES
from router.storage.store import Reader

FASTEST_WALKER_KMH = 7


def network(file: Reader, streets: Streets, turns: TurnGraph, user_graph: UserGraph | None) -> Network:
    dropped = file.fact("restrictions_dropped", dict)
    if not all(
        isinstance(ids, list) and all(isinstance(each, int) for each in ids) for ids in dropped.values()
    ):
        raise file.damaged("what it states of itself is impossible")
    info = MapInfo.of_facts(file, _profile(file.fact("profile", str), streets, turns), dropped, None)
    # A scenario takes a mapped array afresh from the file, which lacks the flags that are set here.
    streets = replace(streets, edges=streets.edges.copy())
    if info.keeps_left:
        streets.edges["flags"] |= KEEPS_LEFT
    texts = streets.texts.tolist()
    # The stored keys do not tell "Rua A" from "Rua E".
    name_keys = np.array(list(map(name_key, texts)), np.uint32)
    streets.edges["name_key"] = name_keys[streets.ways["name"][streets.edges["way"]]]
    is_steps = np.array([text == "steps" for text in texts])
    streets.edges["flags"][is_steps[streets.ways["road_class"][streets.edges["way"]]]] |= STEPS
    return Network(streets, turns, info, build_boxes(streets), user_graph)


def _profile(name: str, streets: Streets, turns: TurnGraph) -> Profile:
    """Only a name was saved. One that is not built in is taken for a walker's if the map is that slow."""
    durations_ms = turns.directed_edges["duration_ms"].reshape(-1, 2).max(axis=1).clip(1)
    kmh = np.median(MS_PER_CM_AT_1_KMH * streets.edges["length_cm"].astype(float) / durations_ms)
    return PROFILES.get(name) or replace(FOOT if kmh < FASTEST_WALKER_KMH else CAR, name=name)


# The digest by which a file of format 1 names the rules of its profile: that of the profile's repr then.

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
