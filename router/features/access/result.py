"""What each origin can reach, and how that changes, as figures and as rows. `page.py` makes their map."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.notes import Note
from router.engine.stops import Stops
from router.features.access.page import AccessPage, share_text
from router.features.stop_list import Problem, StopList, named_lists
from router.output.page import Page
from router.output.result import Result
from router.output.table import Column, Picked, Table, point_shapes
from router.search.graph import UNREACHABLE

NOTICEABLE_S = 1  # a smaller change counts as none
CUT_OFF = "The scenario cuts it off."
_PLACING = ["lat", "lon", "edge", "along_cm", "direction"]  # the fields of a STOP that decide its routes


@dataclass(frozen=True, eq=False)
class Access(Result):
    """An entry for each origin, in the order given. `after - before` is an `AccessChange`.

    As a table it has a row for each origin, after your own columns. Its map takes 250,000 origins.

    Attributes:
        nearest: The position of the destination that takes least time, or -1.
        duration_s: That time, from door to door; inf for no route, and NaN for an origin not placed.
        within: How many destinations, or how much of their weight, lie within `minutes`.
        toward: Whether trips run from the destinations to the origins.
        notes: The changes of a scenario, what was left out, and whether the map's edge may matter.
    """

    nearest: Array
    duration_s: Array
    within: Array
    minutes: float
    toward: bool
    notes: list[Note]
    _lists: tuple[StopList, StopList]
    _weights: Array  # of the destinations
    _sought: str = ""  # what the destinations are, if they are the map's own places

    @property
    def origins(self) -> Stops:
        """Where each origin met the road, or None."""
        return self._lists[0].stops

    @property
    def destinations(self) -> Stops:
        """Where each destination met the road, or None."""
        return self._lists[1].stops

    @property
    def problems(self) -> list[Problem]:
        """The stops that could not be placed, with the reasons."""
        return self._lists[0].problems + self._lists[1].problems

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
        summary = (
            f"{share_text(self.share_within)} of {count:,} origins are within {self.minutes:g} min of "
            f"{self._sought or 'a destination'}. Median: {minutes_text(self.median_s)}."
        )
        return f"{summary} With no route: {cut_off:,}." if cut_off else summary

    def _inputs(self) -> list[object]:
        return [each.given.file for each in self._lists]

    def _named(self, names: Any) -> Self:
        return replace(self, _lists=named_lists(self._lists, names))

    def _table(self) -> Table:
        destinations = self._lists[1]
        measures: dict[str, Column] = {
            "nearest": self.nearest,
            "nearest_name": Picked([*destinations.titles(), None], self.nearest),  # -1 picks the None
            "duration_s": self.duration_s,
        }
        return _origins_table(self, measures, self.within)

    def _page_maker(self, summary: str, notes: list[Note]) -> AccessPage:
        return AccessPage(
            *self._lists,
            nearest=self.nearest,
            amounts=self.duration_s / 60,
            within=self.within,
            limit=self.minutes,
            unit="min",
            toward=self.toward,
            sought=self._sought,
            summary=summary,
            notes=notes,
        )

    def _page(self) -> Page:
        title = f"{share_text(self.share_within)} in {self.minutes:g} min"
        return self._page_maker(self.summary, self.notes).of_access(title)

    def __sub__(self, before: "Access") -> "AccessChange":
        if not isinstance(before, Access):
            return NotImplemented
        ours, theirs = (each.origins.records[["lat", "lon"]] for each in (self, before))
        if not np.array_equal(ours, theirs):
            raise InputError("Only results for the same origins, in the same order, can be subtracted.")
        if self.toward != before.toward:
            raise InputError(
                "One result times the trips from the origins, and the other those toward them. "
                "Give both the same toward."
            )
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
class AccessChange(Result):
    """One `Access` less another, for the same origins.

    In its table, `duration_s` and `within` are the changes.

    It reports no gain that was open before. A closure can force a route that is quicker but less liked, as
    through side streets. That counts as no change, and so does the reverse when the street reopens.

    Attributes:
        before, after: The two sides.
    """

    before: Access
    after: Access

    @cached_property
    def _after(self) -> Access:
        """`after` without its gains that were open before, and its losses that can still be avoided."""
        before = self.before
        after = self.after
        duration_s = after.duration_s
        within = after.within
        if _offers_all_of(before, after):
            duration_s = np.where(
                _has_nearest_of(before, after), np.maximum(duration_s, before.duration_s), duration_s
            )
            if _has_same_destinations(before, after):
                within = np.minimum(within, before.within)
        elif _offers_all_of(after, before):
            duration_s = np.where(
                _has_nearest_of(after, before), np.minimum(duration_s, before.duration_s), duration_s
            )
            if _has_same_destinations(before, after):
                within = np.maximum(within, before.within)
        return replace(after, duration_s=duration_s, within=within)

    @property
    def duration_s(self) -> Array:
        """How much longer each takes: inf for a route lost, -inf for one gained, NaN if not placed."""
        after = self._after.duration_s
        before = self.before.duration_s
        change: Array = np.subtract(after, before, out=np.zeros(len(after)), where=after != before)
        return change

    @property
    def within(self) -> Array:
        """How many more destinations, or how much more weight, each has within the limit."""
        return np.where(np.isnan(self.duration_s), 0, self._after.within - self.before.within)

    @property
    def notes(self) -> list[Note]:
        """The notes of `after`, and those that held only before."""
        gone = [
            note for note in self.before.notes if note not in self.after.notes and note.kind != "map_edge"
        ]
        return self.after.notes + [Note("before", f"Before: {note}") for note in gone]

    @property
    def summary(self) -> str:
        """Who gains and who loses, in words."""
        change = self.duration_s
        before = self.before
        after = self._after
        return (
            f"Of {int((~np.isnan(change)).sum()):,} origins, "
            f"{int((change >= NOTICEABLE_S).sum()):,} take longer "
            f"and {int((change <= -NOTICEABLE_S).sum()):,} are quicker. Within {after.minutes:g} min: "
            f"{share_text(before.share_within)} before, {share_text(after.share_within)} after. "
            f"Median: {minutes_text(before.median_s)} before, {minutes_text(after.median_s)} after."
        )

    def _inputs(self) -> list[object]:
        return self.before._inputs() + self.after._inputs()

    def _named(self, names: Any) -> Self:
        return replace(self, after=self.after._named(names))

    def _table(self) -> Table:
        measures: dict[str, Column] = {
            "before_s": self.before.duration_s,
            "after_s": self._after.duration_s,
            "duration_s": self.duration_s.round(3),
        }
        return _origins_table(self.after, measures, self.within)

    def _page(self) -> Page:
        change_s = np.where(np.abs(self.duration_s) < NOTICEABLE_S, 0, self.duration_s)
        page = self._after._page_maker(self.summary, self.notes)
        return page.of_change(self.before.duration_s / 60, change_s / 60)

    def __repr__(self) -> str:
        return f"<AccessChange: {self.summary}>"


def _offers_all_of(one: Access, other: Access) -> bool:
    """Tell whether one result's map has every route of the other's, just as quick, for the same origins."""
    ours = one.origins.network
    theirs = other.origins.network
    if (
        ours.turns is theirs.turns
        or ours.info.metric != theirs.info.metric
        or ours.info.profile.name != theirs.info.profile.name
    ):
        return False
    ours.require_unchanged()
    theirs.require_unchanged()
    if not np.array_equal(ours.turns.graph.arcs["to"], theirs.turns.graph.arcs["to"]):
        return False
    is_open = theirs.turns.graph.arcs["cost"] < UNREACHABLE
    return bool(
        np.array_equal(one.origins.records[_PLACING], other.origins.records[_PLACING])
        and (ours.turns.graph.arcs["cost"][is_open] < UNREACHABLE).all()
        and (ours.turns.turn_ms(is_open) <= theirs.turns.turn_ms(is_open)).all()
        and (ours.turns.directed_edges["duration_ms"] <= theirs.turns.directed_edges["duration_ms"]).all()
    )


def _has_nearest_of(one: Access, other: Access) -> Array:
    """Tell for each origin whether its nearest destination in the other result is also among this one's."""
    ours = set(one.destinations.records[_PLACING].tolist())
    is_shared = [stop in ours for stop in other.destinations.records[_PLACING].tolist()]
    has_nearest: Array = np.append(is_shared, False)[other.nearest]  # -1 picks the False
    return has_nearest


def _has_same_destinations(one: Access, other: Access) -> bool:
    return np.array_equal(one._weights, other._weights) and np.array_equal(
        one.destinations.records[_PLACING], other.destinations.records[_PLACING]
    )


def minutes_text(seconds: float) -> str:
    return f"{seconds / 60:,.1f} min" if math.isfinite(seconds) else "no route"


def _origins_table(access: Access, measures: dict[str, Column], within: Array) -> Table:
    origins = access._lists[0]
    sheet = origins.given.sheet
    points = origins.points()
    reasons = origins.reasons()
    columns: dict[str, Column] = {"name": origins.titles(), "lat": points[:, 0], "lon": points[:, 1]}
    if sheet:  # the user's own name and coordinates need not be repeated
        for heading in sheet.header:
            columns.pop(heading.strip().casefold(), None)
    if origins.names:
        columns["name"] = origins.names
    columns |= measures
    columns["within"] = [
        None if why else amount for why, amount in zip(reasons, within.tolist(), strict=True)
    ]
    is_cut_off = np.isinf(access.duration_s) & access.origins.are_cut_off()
    columns["problem"] = [
        CUT_OFF if is_cut else why for why, is_cut in zip(reasons, is_cut_off.tolist(), strict=True)
    ]
    if sheet:
        columns["found"], columns["note"] = origins.labels_and_notes()
    table = Table(columns, point_shapes(points)).with_user_columns(sheet)
    return table.with_scenario(origins.stops.network.info.scenario.changes)
