"""What a map says of itself: its source, its profile, the area that it covers, and its scenario."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale, wrapped
from router.graph.profile import Profile
from router.graph.streets import FERRY, MOTORWAY, STEPS, TOLL, TUNNEL, UNPAVED
from router.storage.store import Reader, Sections

# How far outside the covered area a stop may lie. A house just beyond the outermost street is still served by
# it. Further out, its own street is probably missing from the map.
MARGIN_M = 200
MAX_PAIRS = 1 << 18  # how many pairs of a point and a segment are measured at once, to bound memory
# The kinds of road that a scenario can avoid, and the flag of each.
AVOIDABLE = {
    "toll": TOLL,
    "ferry": FERRY,
    "motorway": MOTORWAY,
    "steps": STEPS,
    "unpaved": UNPAVED,
    "tunnel": TUNNEL,
}
_PLURALS = {
    "tolls": "toll",
    "ferries": "ferry",
    "motorways": "motorway",
    "tunnels": "tunnel",
    "stairs": "steps",
}
RIM_M = 100  # A road that was clipped to a box has its last node about this near to the box's rim.
MAIN_ROADS = ("motorway", "trunk", "primary")
THROUGH_ROADS = (*MAIN_ROADS, "secondary", "tertiary")


@dataclass(frozen=True, eq=False)
class Coverage:
    """The area for which a map is complete. Ways that run on beyond it do not extend it."""

    # The outline, as N × 2 × 2: the (lat, lon) of each segment's ends. It includes the rings of holes.
    segments: Array

    @classmethod
    def of(cls, rings: Any) -> "Coverage":
        """Make an area of closed rings of (lat, lon). Raises ValueError or TypeError for anything else."""
        lines = [np.array(ring, np.float64) for ring in rings]
        if not all(line.shape[1:] == (2,) and len(line) > 3 and (abs(line) <= 180).all() for line in lines):
            raise ValueError("a ring is not a list of points")
        return cls(np.concatenate([np.stack((line[:-1], line[1:]), axis=1) for line in lines]))

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """South, west, north and east."""
        return (*self.segments.min(axis=(0, 1)).tolist(), *self.segments.max(axis=(0, 1)).tolist())

    @cached_property
    def is_box(self) -> bool:
        starts = self.segments[:, 0]
        return len(starts) == 4 and bool((starts == self.segments[:, 1]).any(axis=1).all())

    def is_well_outside(self, lat: Any, lon: Any) -> Array:
        """Tell, for each point, whether it lies more than MARGIN_M outside."""
        south, west, north, east = self.bounds
        is_beyond = np.array((lat < south) | (lat > north) | (lon < west) | (lon > east), ndmin=1)
        if self.is_box and not np.count_nonzero(is_beyond):  # the usual case, which needs no distances
            return is_beyond
        return self.depth_m(lat, lon) < -MARGIN_M

    def depth_m(self, lat: Any, lon: Any) -> Array:
        """Return each point's distance from the outline: positive inside, and negative outside."""
        points = np.column_stack((lat, lon))
        blocks = np.array_split(points, 1 + len(points) * len(self.segments) // MAX_PAIRS)
        return np.concatenate([self._depth_m(block[:, :1], block[:, 1:]) for block in blocks])

    def _depth_m(self, lat: Array, lon: Array) -> Array:
        _, west, _, east = self.bounds
        lon = (west + east) / 2 + wrapped(lon - (west + east) / 2)
        # Each segment runs from (x, y) by (dx, dy), measured from the point in degrees of latitude.
        east_scale = lon_scale(lat)
        start = self.segments[:, 0]
        step = self.segments[:, 1] - self.segments[:, 0]
        x = (start[:, 1] - lon) * east_scale
        y = start[:, 0] - lat
        dx = step[:, 1] * east_scale
        dy = step[:, 0]
        share = (-(x * dx + y * dy) / np.maximum(dx**2 + dy**2, 1e-30)).clip(0, 1)
        distance_m = METRES_PER_DEGREE * np.hypot(x + share * dx, y + share * dy).min(axis=1)
        # A line due east from a point inside crosses an odd number of segments.
        crosses = ((y > 0) != (self.segments[:, 1, 0] > lat)) & ((x * dy - y * dx) * dy > 0)
        depth_m: Array = np.where(crosses.sum(axis=1) % 2, distance_m, -distance_m)
        return depth_m

    def describe(self) -> str:
        box = "lat {0:.3f} to {2:.3f}, lon {1:.3f} to {3:.3f}".format(*self.bounds)
        return f"The map covers {box}." if self.is_box else f"The map covers an area within {box}."


def box_rings(box: Sequence[float]) -> list[list[list[float]]]:
    south, west, north, east = box
    return [[[south, west], [south, east], [north, east], [north, west], [south, west]]]


def is_inside(box: Sequence[float], points: Array, by_m: float = 0) -> Array:
    """Tell which (lat, lon) rows lie at least so far inside a box."""
    inset = by_m / METRES_PER_DEGREE / np.array([1, lon_scale((box[0] + box[2]) / 2)])
    inside: Array = np.all((points >= box[:2] + inset) & (points <= box[2:] - inset), axis=1)
    return inside


METRICS = ("time", "duration", "distance")
# What a user's own graph may be unable to tell.
LACKABLE = ("coordinates", "distance_m", "duration_s")


ChangeKind: TypeAlias = Literal[
    "closed", "avoided", "speeds", "moment", "factors", "penalties", "capped", "unknown_ways", "unused_shapes"
]
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

# Files of release 0.2.0 and earlier hold a scenario only as sentences, in exactly these forms. The patterns
# must stay as they are, however `Change.sentence` is reworded.
_RELEASED_SENTENCES: dict[ChangeKind, str] = {
    "closed": r"(?s)(.*) closed",
    "avoided": r"(?s)avoiding (.*)",
    "speeds": r"other speeds on ([\d,]+) ways",
    "moment": r"the traffic and rules of \w+ (.*)",
}


class Change(NamedTuple):
    """One way in which a scenario differs from the map that it was made from.

    `subject` is the name of what is closed, the kind of road that is avoided, or the moment in ISO 8601. For
    the other kinds it is a number of ways, edges or shapes.
    """

    kind: ChangeKind
    subject: str

    def sentence(self) -> str:
        """Return the change in words. Raises ValueError if the kind or the subject is impossible."""
        match self.kind:
            case "closed":
                return f"{self.subject} closed"
            case "avoided":
                return f"avoiding {self.subject}"
            case "speeds":
                return f"other speeds on {int(self.subject):,} ways"
            case "moment":
                return f"the traffic and rules of {format_moment(datetime.fromisoformat(self.subject))}"
            case "factors":
                return f"factors on {self._counted('edge')}"
            case "penalties":
                return f"penalties on {self._counted('edge')}"
            case "capped":
                return f"costs capped on {self._counted('edge')}"
            case "unknown_ways":
                return f"passed over {self._counted('way')} that the map lacks"
            case "unused_shapes":
                return f"passed over {self._counted('shape')} away from the streets"
        raise ValueError(f"unknown kind of change {self.kind!r}")

    def _counted(self, noun: str) -> str:
        return f"1 {noun}" if self.subject == "1" else f"{int(self.subject):,} {noun}s"

    @classmethod
    def of_released_sentence(cls, sentence: str) -> "Change":
        """Return the change that an older file holds in words. Raises ValueError for any other text."""
        for kind, pattern in _RELEASED_SENTENCES.items():
            if found := re.fullmatch(pattern, sentence):
                return cls(kind, found[1].replace(",", "") if kind == "speeds" else found[1])
        raise ValueError(f"unknown change {sentence!r}")


@dataclass(frozen=True)
class Scenario:
    """How a map differs from the one that was prepared. It is false if nothing has been changed."""

    history: tuple[Change, ...] = ()  # in the order in which they were made

    def __bool__(self) -> bool:
        return bool(self.history)

    @property
    def closed(self) -> list[str]:
        """The names of the streets, ways and areas that are closed."""
        return self._subjects("closed")

    @property
    def avoided(self) -> list[str]:
        """The kinds of road that are avoided, as the user named them."""
        return self._subjects("avoided")

    @property
    def speeds(self) -> int:
        """How many times a way has been given another speed."""
        return sum(map(int, self._subjects("speeds")))

    @property
    def moment(self) -> datetime | None:
        """The time at which traffic and rules are fixed, on the map's own clock. Older files give no zone."""
        moments = self._subjects("moment")
        return datetime.fromisoformat(moments[0]) if moments else None

    @property
    def changes(self) -> list[str]:
        """Each change in words. These are only for showing: no logic may depend on them."""
        return [change.sentence() for change in self.history]

    def with_changes(self, *changes: Change) -> "Scenario":
        return Scenario((*self.history, *changes))

    def _subjects(self, kind: ChangeKind) -> list[str]:
        return [change.subject for change in self.history if change.kind == kind]

    @classmethod
    def read(cls, file: Reader) -> "Scenario":
        """Return a file's scenario, from its records or, in an older file, from its sentences."""
        rows = file.fact("scenario_history", list | None)
        try:
            if rows is None:
                history = list(map(Change.of_released_sentence, file.fact("scenario", list | None) or []))
            else:
                history = [Change(kind, str(subject)) for kind, subject in rows]
            for change in history:
                change.sentence()
        except (ValueError, TypeError) as error:
            raise file.damaged("the scenario that it states is impossible") from error
        return cls(tuple(history))


def format_moment(moment: datetime) -> str:
    """Return a time as "Mon 2027-01-11 08:30", in English whatever the locale."""
    return f"{WEEKDAYS[moment.weekday()]} {moment:%Y-%m-%d %H:%M}"


@dataclass(frozen=True)
class MapInfo:
    """The facts about a map that a file keeps in its manifest."""

    source: str  # the name of the file that it was made from
    profile: Profile
    metric: str  # one of METRICS, or the name of a user's own weight
    keeps_left: bool = False
    restrictions_applied: int = 0
    restrictions_dropped: Mapping[str, Any] = field(default_factory=dict)  # relations' ids, by reason
    scenario: Scenario = field(default_factory=Scenario)
    lacks: list[str] = field(default_factory=list)  # those of LACKABLE that this map cannot tell
    coverage: list[list[list[float]]] | None = None  # the area that it covers, as rings of (lat, lon)
    # Rows of (way id, node id) at which roads run off the map, or None if that is not known.
    cut_ends: Any = None
    # True if the source states no area and cuts no road, so that no street is known to be missing.
    is_whole: bool = False
    profile_digest: str | None = None  # from a file of format 1, which holds no rules but only this
    # On a map from `learn`: how many trips were used, and the errors before and after.
    learnt: dict[str, Any] | None = None
    # How many ways and nodes have each size limit that cannot be read, and may concern the profile.
    unreadable_limits: Mapping[str, int] = field(default_factory=dict)
    unmatched_rules: list[str] = field(default_factory=list)  # a user's rules that nothing on the map meets

    def require_times(self) -> None:
        if "duration_s" in self.lacks:
            raise InputError("This graph has no travel times. Give its edges a travel_time or a length.")

    def as_dict(self) -> dict[str, Any]:
        """Return the fields as data that JSON can hold, except the long lists, which are its `sections`."""
        facts = vars(self) | {"profile": self.profile.as_dict()}
        facts["restrictions_dropped"] = list(self.restrictions_dropped)
        facts["scenario_history"] = self.scenario.history
        facts["scenario"] = self.scenario.changes  # Older releases read only these sentences.
        del facts["cut_ends"]
        return facts

    def sections(self) -> Sections:
        """Return the lists that are too long for the manifest, as arrays."""
        cuts = {} if self.cut_ends is None else {"ends": np.asarray(self.cut_ends, np.int64).reshape(-1, 2)}
        return {"dropped": dropped_arrays(self.restrictions_dropped), "cuts": cuts}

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
        info = cls(
            source=file.fact("source", str),
            profile=profile,
            metric=file.fact("metric", str),
            keeps_left=file.fact("keeps_left", bool),
            restrictions_applied=file.fact("restrictions_applied", int),
            restrictions_dropped=dropped,
            scenario=Scenario.read(file),
            lacks=file.fact("lacks", list | None) or [],
            coverage=file.fact("coverage", list | None),
            cut_ends=cut_ends,
            is_whole=bool(file.fact("is_whole", bool | None)),
            learnt=file.fact("learnt", dict | None),
            unreadable_limits=file.fact("unreadable_limits", dict | None) or {},
            unmatched_rules=list(map(str, file.fact("unmatched_rules", list | None) or [])),
            profile_digest=file.fact("profile_digest", str | None),
        )
        if not isinstance(profile.name, str) or any(name not in LACKABLE for name in info.lacks):
            raise file.damaged("what it states of itself is impossible")
        try:
            if info.coverage and file.needs_check:
                Coverage.of(info.coverage)
        except (ValueError, TypeError, OverflowError) as error:
            raise file.damaged("the area that it states is impossible") from error
        return info


def dropped_arrays(ids_by_reason: Mapping[str, Any]) -> dict[str, Array]:
    """Return a file's section of dropped restrictions: all their ids, and where each reason's ids begin."""
    groups = [np.asarray(ids, np.int64) for ids in ids_by_reason.values()]
    return {"ids": np.concatenate([np.empty(0, np.int64), *groups]), "first": offsets(list(map(len, groups)))}


def avoided_flags(avoid: Sequence[Any]) -> int:
    """Return the flags of the edges that these kinds of road have."""
    flags = 0
    for given in avoid:
        name = str(given).strip().lower()
        if (flag := AVOIDABLE.get(_PLURALS.get(name, name))) is None:
            raise InputError(f"Cannot avoid {given!r}. Choose from: {', '.join(AVOIDABLE)}.")
        flags |= flag
    return flags
