"""What a map says of itself."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from router.graph.coverage import Coverage
from router.graph.profile import Profile

METRICS = ("time", "distance")
LACKABLE = ("coordinates", "distance_m", "duration_s")


@dataclass(frozen=True)
class MapInfo:
    source: str  # the name of the file that it was made from
    profile: Profile
    metric: str  # one of METRICS, or the name of a user's own weight
    keeps_left: bool = False
    restrictions_applied: int = 0
    restrictions_dropped: dict[str, list[int]] = field(default_factory=dict)  # relations' ids, by reason
    scenario: list[str] = field(default_factory=list)  # its changes, in words
    lacks: list[str] = field(default_factory=list)  # which of LACKABLE a user's graph gives no means to know
    coverage: list[list[list[float]]] | None = None  # the area that it was made of, as rings of (lat, lon)
    cut_ends: list[Any] | None = None  # the way and node ids at which roads run off it

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as data that JSON can hold."""
        return vars(self) | {"profile": self.profile.as_dict()}

    @classmethod
    def from_dict(cls, given: dict[str, Any]) -> "MapInfo":
        """Return the record whose `as_dict` this is. For anything else, raise ValueError."""
        try:
            known = {each.name: given[each.name] for each in fields(cls) if each.name in given}
            known["profile"] = Profile.from_dict(given["profile"])
            info = cls(**known)
            if info.coverage is not None:
                Coverage.of(info.coverage)
            np.array(info.cut_ends or (), np.int64).reshape(-1, 2)
            lists = info.scenario, info.lacks, *info.restrictions_dropped.values()
            is_sound = (
                all(isinstance(text, str) for text in (info.source, info.metric, info.profile.name))
                and all(isinstance(number, int) for number in (info.keeps_left, info.restrictions_applied))
                and all(isinstance(each, list) for each in lists)
                and all(name in LACKABLE for name in info.lacks)
            )
        except (LookupError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(error) from error
        if not is_sound:
            raise ValueError("a field has the wrong type")
        return info
