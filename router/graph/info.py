"""What a map says of itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from router.core.arrays import offsets
from router.core.errors import InputError
from router.graph.coverage import Coverage
from router.graph.format_1_digest import format_1_digest
from router.graph.profile import Profile
from router.storage.store import Reader, Sections

METRICS = ("time", "distance")
FROZEN = "the traffic and rules of "  # begins the change that fixes a scenario at one moment
LACKABLE = ("coordinates", "distance_m", "duration_s")


@dataclass(frozen=True)
class MapInfo:
    source: str  # the name of the file that it was made from
    profile: Profile
    metric: str  # one of METRICS, or the name of a user's own weight
    keeps_left: bool = False
    restrictions_applied: int = 0
    restrictions_dropped: Mapping[str, Any] = field(default_factory=dict)  # relations' ids, by reason
    scenario: list[str] = field(default_factory=list)  # its changes, in words
    lacks: list[str] = field(default_factory=list)  # which of LACKABLE a user's graph gives no means to know
    coverage: list[list[list[float]]] | None = None  # the area that it was made of, as rings of (lat, lon)
    cut_ends: Any = None  # where it is known: rows of a way's and a node's id, at which roads run off the map
    is_whole: bool = False  # its file states no area and cuts no road, so no street is known to be missing
    profile_digest: str | None = None  # all that a file of format 1 tells of its profile's rules
    learnt: dict[str, Any] | None = None  # if its times are fitted to trips, to how many and how well

    @property
    def moment(self) -> str | None:
        """The time at which this scenario is fixed, in words."""
        return next((each.removeprefix(FROZEN) for each in self.scenario if each.startswith(FROZEN)), None)

    def require_times(self) -> None:
        if "duration_s" in self.lacks:
            raise InputError("This graph has no travel times. Give its edges a travel_time or a length.")

    def was_prepared_by(self, profile: Profile) -> bool:
        if self.profile_digest is not None:
            return format_1_digest(profile) == self.profile_digest
        return profile.as_dict() == self.profile.as_dict()

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as data that JSON can hold, except the long lists, which are its `sections`."""
        facts = vars(self) | {"profile": self.profile.as_dict()}
        facts["restrictions_dropped"] = list(self.restrictions_dropped)
        del facts["cut_ends"]
        return facts

    def sections(self) -> Sections:
        dropped = [np.asarray(ids, np.int64) for ids in self.restrictions_dropped.values()]
        ids = np.concatenate([np.empty(0, np.int64), *dropped])
        first = offsets([len(each) for each in dropped])
        cuts = {} if self.cut_ends is None else {"ends": np.asarray(self.cut_ends, np.int64).reshape(-1, 2)}
        return {"dropped": {"ids": ids, "first": first}, "cuts": cuts}

    @classmethod
    def read(cls, file: Reader) -> "MapInfo":
        reasons = file.fact("restrictions_dropped", list)
        ids = file.array("dropped.ids", "<i8")
        first = file.offsets("dropped.first", "<i8", len(reasons), len(ids))
        cut_ends = file.array("cuts.ends", "<i8", dimensions=2) if file.has("cuts") else None
        file.require(cut_ends is None or cut_ends.shape[1] == 2, "cuts.ends")
        try:
            profile = Profile.from_dict(file.fact("profile", dict))
            dropped = dict(zip(reasons, np.split(ids, first[1:-1]), strict=False))
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise file.damaged("its profile is impossible") from error
        return cls.of_facts(file, profile, dropped, cut_ends)

    @classmethod
    def of_facts(cls, file: Reader, profile: Profile, dropped: Mapping[str, Any], cut_ends: Any) -> "MapInfo":
        """Return the record, with those fields read from the file that all formats state alike."""
        info = cls(
            source=file.fact("source", str),
            profile=profile,
            metric=file.fact("metric", str),
            keeps_left=file.fact("keeps_left", bool),
            restrictions_applied=file.fact("restrictions_applied", int),
            restrictions_dropped=dropped,
            scenario=file.fact("scenario", list | None) or [],
            lacks=file.fact("lacks", list | None) or [],
            coverage=file.fact("coverage", list | None),
            cut_ends=cut_ends,
            is_whole=bool(file.fact("is_whole", bool | None)),
            learnt=file.fact("learnt", dict | None),
            profile_digest=file.fact("profile_digest", str | None),
        )
        are_texts = all(isinstance(text, str) for text in (profile.name, *info.scenario))
        if not are_texts or any(name not in LACKABLE for name in info.lacks):
            raise file.damaged("what it states of itself is impossible")
        try:
            if info.coverage and file.is_new:
                Coverage.of(info.coverage)
        except (ValueError, TypeError, OverflowError) as error:
            raise file.damaged("the area that it states is impossible") from error
        return info
