"""What each origin can reach, and how that changes, as figures and as rows. `page.py` makes their map."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.notes import Note
from router.engine.stops import Stops
from router.engine.trees import DURATION, LENGTH, Measure
from router.features.access.page import AccessPage, amount_text, share_text, weight_text
from router.features.stop_list import Problem, StopList, named_lists
from router.output.page import Page
from router.output.result import Result
from router.output.table import Column, Picked, Table
from router.search.graph import UNREACHABLE
from router.tables.sheet import Sheet

NOTICEABLE = 1  # a change of under so many seconds or metres counts as none
CUT_OFF = "The scenario cuts it off."
_PLACING = ["lat", "lon", "edge", "along_cm", "direction"]  # the fields of a STOP that decide its routes


@dataclass(frozen=True, eq=False)
class Access(Result):
    """An entry for each origin, in the order given. `after - before` is an `AccessChange`.

    As a table it has a row for each origin, after your own columns. Its map takes 250,000 origins.

    Attributes:
        nearest: The position of the destination that takes least time or, with `metres`, is least far; or -1.
        duration_s, distance_m: The trip to it, from door to door; inf for no route, and NaN for an origin
            that was not placed.
        within: How many destinations, or how much of their weight, lie within the limit.
        minutes, metres: The limit. One of them is None.
        origin_weights: How much each origin counts in the median and the share; None if all count alike.
        toward: Whether trips run from the destinations to the origins.
        notes: The changes of a scenario, what was left out, and whether the map's edge may matter.
    """

    nearest: Array
    duration_s: Array
    distance_m: Array
    within: Array
    minutes: float | None
    metres: float | None
    origin_weights: Array | None
    toward: bool
    notes: list[Note]
    _lists: tuple[StopList, StopList]
    _weights: Array  # of the destinations
    _weighed_by: str = "weight"  # what the origins' weights are called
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
        """The median time of the placed origins, by their weights. No route counts as the longest."""
        return self._median(self.duration_s)

    @property
    def median_m(self) -> float:
        """The median distance, likewise."""
        return self._median(self.distance_m)

    @property
    def share_within(self) -> float:
        """The share of the placed origins, by their weights, which have a destination within the limit."""
        is_within = self._amounts <= self._measure.unit_size * self._limit
        return float(self._counted[is_within].sum() / self._counted[self._is_placed].sum())

    @property
    def summary(self) -> str:
        """The share within the limit and the median, in words."""
        summary = (
            f"{self._by_weight}{share_text(self.share_within)} of {self._total_text(self._is_placed)}"
            f"{'' if self._by_weight else ' origins'} are within {self._limit_text} of "
            f"{self._sought or 'a destination'}. Median: {self._median_text}."
        )
        is_cut_off = np.isinf(self._amounts)
        return f"{summary} With no route: {self._total_text(is_cut_off)}." if is_cut_off.any() else summary

    @property
    def _measure(self) -> Measure:
        return DURATION if self.metres is None else LENGTH

    @property
    def _limit(self) -> float:
        """The limit, in minutes or in metres."""
        return self.minutes or self.metres or 0

    @property
    def _amounts(self) -> Array:
        """The seconds or the metres, whichever the limit is on."""
        return self.distance_m if self._measure.is_length else self.duration_s

    @property
    def _is_placed(self) -> Array:
        return ~np.isnan(self._amounts)

    @property
    def _counted(self) -> Array:
        """How much each origin counts."""
        return np.ones(len(self.nearest)) if self.origin_weights is None else self.origin_weights

    def _median(self, amounts: Array) -> float:
        """With whole weights, this is the median of the amounts when each is repeated that often."""
        counts = self._is_placed & (self._counted > 0)
        order = np.argsort(amounts[counts])
        so_far = self._counted[counts][order].cumsum()
        middles = [so_far.searchsorted(so_far[-1] / 2, side) for side in ("left", "right")]
        return float(amounts[counts][order[middles]].mean())

    @property
    def _by_weight(self) -> str:
        return "" if self.origin_weights is None else f"By {self._weighed_by}, "

    @property
    def _limit_text(self) -> str:
        return f"{self._limit:,g} {self._measure.unit}"

    @property
    def _median_text(self) -> str:
        median = self._median(self._amounts) / self._measure.unit_size
        return amount_text(median, self._measure.unit) if math.isfinite(median) else "no route"

    def _total_text(self, is_chosen: Array) -> str:
        return weight_text(self._counted[is_chosen].sum())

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
            "distance_m": self.distance_m,
        }
        return _origins_table(self, measures, self.within)

    def _page_maker(self, summary: str, notes: list[Note]) -> AccessPage:
        return AccessPage(
            *self._lists,
            nearest=self.nearest,
            amounts=self._amounts / self._measure.unit_size,
            within=self.within,
            weights=self.origin_weights,
            weighed_by=self._weighed_by,
            limit=self._limit,
            unit=self._measure.unit,
            toward=self.toward,
            sought=self._sought,
            summary=summary,
            notes=notes,
        )

    def _page(self) -> Page:
        title = f"{share_text(self.share_within)} in {self._limit_text}"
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
        if (self.minutes, self.metres) != (before.minutes, before.metres):
            raise InputError(
                f"One result counts within {self._limit_text} and the other within {before._limit_text}."
            )
        if not np.array_equal(self._counted, before._counted):
            raise InputError(
                "The two results weigh their origins differently. Give both the same origin_weights."
            )
        if not (self._is_placed & before._is_placed).any():
            raise InputError("No origin is placed in both results.")
        return AccessChange(before, self)

    def __repr__(self) -> str:
        return f"<Access: {self.summary}>"


@dataclass(frozen=True, eq=False)
class AccessChange(Result):
    """One `Access` less another, for the same origins.

    In its table, `within` and `duration_s` (or with `metres`, `distance_m`) are the changes.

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
        bound_trip: np.ufunc
        bound_within: np.ufunc
        if _offers_all_of(before, after):
            was_open = _has_nearest_of(before, after)
            bound_trip, bound_within = np.maximum, np.minimum
        elif _offers_all_of(after, before):
            was_open = _has_nearest_of(after, before)
            bound_trip, bound_within = np.minimum, np.maximum
        else:
            return after
        is_like_for_like = _has_same_destinations(before, after)
        return replace(
            after,
            duration_s=np.where(was_open, bound_trip(after.duration_s, before.duration_s), after.duration_s),
            distance_m=np.where(was_open, bound_trip(after.distance_m, before.distance_m), after.distance_m),
            within=bound_within(after.within, before.within) if is_like_for_like else after.within,
        )

    @property
    def duration_s(self) -> Array:
        """How much longer each takes: inf for a route lost, -inf for one gained, NaN if not placed."""
        return _difference(self._after.duration_s, self.before.duration_s)

    @property
    def distance_m(self) -> Array:
        """How much further each goes, likewise."""
        return _difference(self._after.distance_m, self.before.distance_m)

    @property
    def _amounts(self) -> Array:
        return _difference(self._after._amounts, self.before._amounts)

    @property
    def within(self) -> Array:
        """How many more destinations, or how much more weight, each has within the limit."""
        return np.where(np.isnan(self._amounts), 0, self._after.within - self.before.within)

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
        change = self._amounts
        before = self.before
        after = self._after
        total = after._total_text(~np.isnan(change))
        of_all = f"{after._by_weight}of {total}" if after._by_weight else f"Of {total} origins"
        lose, gain = ("go further", "go less far") if after.metres else ("take longer", "are quicker")
        return (
            f"{of_all}, {after._total_text(change >= NOTICEABLE)} {lose} "
            f"and {after._total_text(change <= -NOTICEABLE)} {gain}. Within {after._limit_text}: "
            f"{share_text(before.share_within)} before, {share_text(after.share_within)} after. "
            f"Median: {before._median_text} before, {after._median_text} after."
        )

    def _inputs(self) -> list[object]:
        return self.before._inputs() + self.after._inputs()

    def _named(self, names: Any) -> Self:
        return replace(self, after=self.after._named(names))

    def _table(self) -> Table:
        by_time = ("before_s", "after_s", "duration_s")
        names = ("before_m", "after_m", "distance_m") if self.after.metres else by_time
        columns = (self.before._amounts, self._after._amounts, self._amounts.round(3))
        measures: dict[str, Column] = dict(zip(names, columns, strict=True))
        return _origins_table(self.after, measures, self.within)

    def _page(self) -> Page:
        change = np.where(np.abs(self._amounts) < NOTICEABLE, 0, self._amounts)
        unit_size = self.after._measure.unit_size
        page = self._after._page_maker(self.summary, self.notes)
        return page.of_change(self.before._amounts / unit_size, change / unit_size)

    def __repr__(self) -> str:
        return f"<AccessChange: {self.summary}>"


def _offers_all_of(one: Access, other: Access) -> bool:
    """Tell whether one result's map has every route of the other's, just as quick, for the same origins."""
    ours = one.origins.network
    theirs = other.origins.network
    if (
        ours.turns is theirs.turns
        or ours.weighting is not theirs.weighting  # other costs change which routes are taken, for real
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


def _difference(after: Array, before: Array) -> Array:
    """Subtract, with 0 where neither has a route."""
    change: Array = np.subtract(after, before, out=np.zeros(len(after)), where=after != before)
    return change


def _origins_table(access: Access, measures: dict[str, Column], within: Array) -> Table:
    """Return a row for each origin: the user's own columns, its place, the measures, and any problem."""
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
    if access.origin_weights is not None and access._weighed_by not in (sheet.header if sheet else ()):
        columns["weight"] = access.origin_weights
    columns |= measures
    columns["within"] = [
        None if why else amount for why, amount in zip(reasons, within.tolist(), strict=True)
    ]
    is_cut_off = np.isinf(access._amounts) & access.origins.are_cut_off()
    columns["problem"] = [
        CUT_OFF if is_cut else why for why, is_cut in zip(reasons, is_cut_off.tolist(), strict=True)
    ]
    if sheet:
        columns["found"], columns["note"] = origins.labels_and_notes()
    table = Table(columns, origins.shapes()).with_user_columns(sheet)
    if sheet and _has_shapes_as_cells(sheet):
        own = {name: column for name, column in table.columns.items() if name != "geometry"}
        table = replace(table, columns=own)
    return table.with_scenario(origins.stops.network.info.scenario.changes)


def _has_shapes_as_cells(sheet: Sheet) -> bool:
    """Tell whether the column `geometry` only repeats the rows' shapes, as a GeoDataFrame's does."""
    if "geometry" not in sheet.header or sheet.other_shapes:
        return False
    cells = sheet.column(sheet.header.index("geometry"))
    return all(isinstance(cell, BaseGeometry | None) for cell in cells)
