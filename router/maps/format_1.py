"""Reading what is particular to files of format 1."""

from dataclasses import replace
from typing import Any

import numpy as np

from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.streets import Streets
from router.graph.turns import TurnGraph
from router.profiles.built_in import CAR, FOOT, PROFILES

FASTEST_WALKER_KMH = 7


def info_fields(facts: dict[str, Any], streets: Streets, turns: TurnGraph) -> dict[str, Any]:
    """Return a file's facts as the fields of a MapInfo.

    The first release saved only its profile's name. One that is not built in is a walker's if it is slow.
    """
    if "rules" in facts:
        return facts | {"profile": facts["rules"]}
    durations_ms = turns.directed_edges["duration_ms"].reshape(-1, 2).max(axis=1).clip(1)
    kmh = np.median(MS_PER_CM_AT_1_KMH * streets.edges["length_cm"].astype(float) / durations_ms)
    name: Any = facts.get("profile")
    profile = PROFILES.get(str(name)) or replace(FOOT if kmh < FASTEST_WALKER_KMH else CAR, name=name)
    return facts | {"profile": profile.as_dict()}
