"""What each origin can reach, and how that changes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.engine.stops import Stops
from router.features.matrix.result import Problem, problems_of
from router.output.rows import MappedRows, Rows, checked_names

if TYPE_CHECKING:
    import folium

MAX_MAP_ORIGINS = 250_000
NOTICEABLE_S = 1  # a smaller change counts as none
Names = tuple[Sequence[str] | None, Sequence[str] | None]


def minutes_text(seconds: float) -> str:
    return f"{seconds / 60:,.1f} min" if math.isfinite(seconds) else "no route"


def share_text(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def labels_of(stops: Stops, role: str, names: Sequence[str] | None = None) -> list[str]:
    """Return the caller's names, or else the places' labels, with a number for each mere point."""
    if names is None:
        return [place.label if place else f"{role} {index}" for index, place in enumerate(stops.places)]
    return checked_names(names, len(stops), f"{role.lower()}s")


def points_of(stops: Stops) -> Array:
    """Return a (lat, lon) row for each stop, with NaN for one that could not be placed."""
    points = np.column_stack((stops.records["lat"], stops.records["lon"]))
    points[list(stops.problems)] = np.nan
    return points


def _rows(origins: Stops, names: Sequence[str] | None, measures: dict[str, Any]) -> Rows:
    points = points_of(origins)
    problems = origins.problems
    is_placed = ~np.isnan(points[:, 0])
    columns = {
        "name": labels_of(origins, "Origin", names),
        "lat": points[:, 0],
        "lon": points[:, 1],
    } | measures
    columns["problem"] = [str(problems[row]) if row in problems else None for row in range(len(origins))]
    return Rows(columns, points[is_placed], is_placed.astype(int))


@dataclass(frozen=True, eq=False)
class Access(MappedRows):
    """An entry for each origin, in the order given. `after - before` is an `AccessChange`.

    Attributes:
        nearest: The position of the destination that takes least time, or -1.
        duration_s: That time, from door to door; inf for no route, and NaN for an origin not placed.
        within: How many destinations, or how much of their weight, lie within `minutes`.
        toward: Whether trips run from the destinations to the origins.
        origins, destinations: Where each stop met the road, or None.
        notes: The changes of a scenario, what was left out, and whether the map's edge may matter.
    """

    nearest: Array
    duration_s: Array
    within: Array
    minutes: float
    toward: bool
    origins: Stops
    destinations: Stops
    notes: list[str]
    _sought: str = ""

    @property
    def problems(self) -> list[Problem]:
        """The stops that could not be placed, with the reasons."""
        return problems_of(self.origins, self.destinations)

    @property
    def median_s(self) -> float:
        """The median time of the origins that were placed. One with no route counts as the longest."""
        return float(np.nanmedian(self.duration_s))

    @property
    def share_within(self) -> float:
        """The share of the origins that were placed which have a destination within `minutes`."""
        return float(np.mean(self.duration_s[~np.isnan(self.duration_s)] <= 60 * self.minutes))

    @property
    def summary(self) -> str:
        """The share within the limit and the median, in words."""
        count = len(self.origins) - len(self.origins.problems)
        cut_off = int(np.isinf(self.duration_s).sum())
        return (
            f"{share_text(self.share_within)} of {count:,} origins are within {self.minutes:g} min of "
            f"{self._sought or 'a destination'}. Median: {minutes_text(self.median_s)}."
        ) + f" With no route: {cut_off:,}." * bool(cut_off)

    def map(
        self, *, tiles: Any = None, names: Names = (None, None), units: str | None = None
    ) -> "folium.Map":
        """Return a map that colours the origins by their time.

        Args:
            tiles: A provider's name, a URL or a tile layer. Without it, the map needs no network.
            names: Your names for the origins, and for the destinations. Either may be None.
            units: "metric" or "imperial"; by default, those of the country.

        Raises:
            InputError: There are over 250,000 origins, or not one name for each stop.
        """
        from router.features.access.page import access_map

        return access_map(self, names, tiles, units)

    def rows(self, names: Names = (None, None)) -> Rows:
        """Return the table that `to_gdf` and `save` give. An origin that was not placed has a `problem`."""
        labels = [*labels_of(self.destinations, "Destination", names[1]), None]  # -1 finds the last
        measures = {
            "nearest": self.nearest,
            "nearest_name": [labels[position] for position in self.nearest.tolist()],
            "duration_s": self.duration_s,
            "within": self.within,
        }
        return _rows(self.origins, names[0], measures).of_scenario(self.origins.network.info.scenario.changes)

    def __sub__(self, before: "Access") -> "AccessChange":
        if not isinstance(before, Access):
            return NotImplemented
        ours, theirs = (each.origins.records[["lat", "lon"]] for each in (self, before))
        if not np.array_equal(ours, theirs):
            raise InputError("Only results for the same origins, in the same order, can be subtracted.")
        if self.minutes != before.minutes:
            raise InputError(
                f"One result counts within {self.minutes:g} min and the other within {before.minutes:g}."
            )
        if (np.isnan(self.duration_s) | np.isnan(before.duration_s)).all():
            raise InputError("No origin is placed in both results.")
        return AccessChange(before, self)

    def __repr__(self) -> str:
        return f"<Access: {self.summary}>"


@dataclass(frozen=True, eq=False)
class AccessChange(MappedRows):
    """One `Access` less another, for the same origins."""

    before: Access
    after: Access

    @property
    def duration_s(self) -> Array:
        """How much longer each takes: inf for a route lost, -inf for one gained, NaN if not placed."""
        after = self.after.duration_s
        before = self.before.duration_s
        change: Array = np.subtract(after, before, out=np.zeros(len(after)), where=after != before)
        return change

    @property
    def within(self) -> Array:
        """How many more destinations, or how much more weight, each has within the limit."""
        return np.where(np.isnan(self.duration_s), 0, self.after.within - self.before.within)

    @property
    def notes(self) -> list[str]:
        gone = [f"Before: {note}" for note in self.before.notes if note not in self.after.notes]
        return self.after.notes + [note for note in gone if "the map ends" not in note]

    @property
    def summary(self) -> str:
        """Who gains and who loses, in words."""
        change = self.duration_s
        before = self.before
        after = self.after
        return (
            f"Of {int((~np.isnan(change)).sum()):,} origins, "
            f"{int((change >= NOTICEABLE_S).sum()):,} take longer "
            f"and {int((change <= -NOTICEABLE_S).sum()):,} are quicker. Within {after.minutes:g} min: "
            f"{share_text(before.share_within)} before, {share_text(after.share_within)} after. "
            f"Median: {minutes_text(before.median_s)} before, {minutes_text(after.median_s)} after."
        )

    def map(
        self, *, tiles: Any = None, names: Names = (None, None), units: str | None = None
    ) -> "folium.Map":
        """Return a map that colours the origins by their change. The options are those of `Access.map`."""
        from router.features.access.page import change_map

        return change_map(self, names, tiles, units)

    def rows(self, names: Names = (None, None)) -> Rows:
        """Return the table that `to_gdf` and `save` give. Its `duration_s` and `within` are the changes."""
        measures = {
            "before_s": self.before.duration_s,
            "after_s": self.after.duration_s,
            "duration_s": self.duration_s.round(3),
            "within": self.within,
        }
        origins = self.after.origins
        return _rows(origins, names[0], measures).of_scenario(origins.network.info.scenario.changes)

    def __repr__(self) -> str:
        return f"<AccessChange: {self.summary}>"
