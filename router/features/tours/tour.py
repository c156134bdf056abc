"""A route through stops in their best order: the result, and then how it is found."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, NoRouteError, RouterError
from router.core.place import Stop
from router.core.threads import thread_count
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.engine.snapping import EITHER
from router.engine.stops import Stops, no_route
from router.engine.trip import Trip
from router.engine.via_stops import allow_stops_at_one_point
from router.features.tours.order import best_order, good_start
from router.output.page import Page
from router.output.result import checked_names
from router.output.table import Column, Table
from router.output.writers import write_table
from router.route.result import ROUND_PX, Route, route_data
from router.tables.arguments import Given, given_stops

SPREADSHEET_ENDINGS = (".csv", ".xlsx")


class Tour(Route):
    """A route whose `stops` are in the order of the visit. A round trip lists its first stop twice.

    `to_frame()`, .csv and .xlsx list those stops, with your own columns. Everything else is as for a `Route`.

    Attributes:
        order: The positions of the given stops, each once, in the order of the visit.
    """

    def __init__(self, trip: Trip, order: Sequence[int], given: Given | None = None) -> None:
        super().__init__(trip)
        self.order = list(order)
        self._given = given or Given(None)
        self._names: list[str] | None = None

    def as_dict(self) -> dict[str, Any]:
        """Return the route as data that JSON can hold, with its `order`."""
        return {"order": self.order, **super().as_dict()}

    def _inputs(self) -> list[object]:
        return [self._given.file]

    def _named(self, names: Any) -> Self:
        named = copy.copy(self)
        named._names = checked_names(names, len(self.order), "stops")
        return named

    def _positions(self) -> list[int]:
        """Return the position of each of `stops` among the given ones."""
        return [self.order[index % len(self.order)] for index in range(len(self.stops))]

    def _titles(self) -> list[str]:
        """Return a name for each of `stops`: the user's, else its label."""
        names = self._names or self._given.titles or [""] * len(self.order)
        return [
            names[position] or stop.label
            for position, stop in zip(self._positions(), self.stops, strict=True)
        ]

    def _named_stops(self) -> list[Stop]:
        """Return `stops` with the user's names before their labels."""
        return [
            stop if stop.label.startswith(name) else replace(stop, label=f"{name}: {stop.label}")
            for name, stop in zip(self._titles(), self.stops, strict=True)
        ]

    def _with_stops(self, stops: list[Stop]) -> Route:
        route = Route(self._trip)
        route.stops = stops
        return route

    def _relabelled(self) -> Route:
        """Return the same route with the user's names in place of the stops' labels."""
        pairs = zip(self._titles(), self.stops, strict=True)
        return self._with_stops([replace(stop, label=name) for name, stop in pairs])

    def _visits(self) -> Table:
        """Return a row for each of `stops`, with the leg that leads to it."""
        columns: dict[str, Column] = {"stop": np.arange(1, len(self.stops) + 1)}
        if self._names:
            columns["name"] = self._titles()
        columns |= {
            "found": [stop.label for stop in self.stops],
            "distance_m": [0.0, *(leg.distance_m for leg in self.legs)],
            "duration_s": [0.0, *(leg.duration_s for leg in self.legs)],
            "note": [stop.note or None for stop in self.stops],
        }
        table = Table(columns).with_user_columns(self._given.sheet, np.array(self._positions()))
        return table.with_scenario(self._trip.network.info.scenario.changes)

    def to_frame(self) -> Any:
        """Return a DataFrame of the stops in the order of the visit, each with the leg that leads to it."""
        return self._visits().to_frame()

    def _page_data(self) -> dict[str, Any]:
        """Stops are numbered as the command prints them. An address shows below a name that differs."""
        data = route_data(self._relabelled())
        data["weight"] = ROUND_PX
        data["travel"] += f", {len(self.order):,} stops"
        for index, (shown, stop) in enumerate(zip(data["stops"], self.stops, strict=True)):
            shown["mark"] = str(index % len(self.order) + 1)
            shown["address"] = "" if stop.label == shown["label"] else stop.label
        return data

    def _page(self) -> Page:
        page = self._relabelled()._page()
        page.data["route"] |= self._page_data()
        return page._replace(title=f"Tour of {len(self.order):,} stops from {self._titles()[0]}")

    def _write(self, path: Path, tiles: Any) -> None:
        ending = path.suffix.lower()
        if ending in SPREADSHEET_ENDINGS:
            write_table(self._visits(), path)
        elif ending == ".html":
            super()._write(path, tiles)
        else:
            self._with_stops(self._named_stops())._write(path, tiles)

    def __repr__(self) -> str:
        return super().__repr__().replace("<Route", f"<Tour of {len(self.order)} stops,", 1)


# Finding the route through many stops in their best order.

MAX_TOUR_STOPS = 1000


def find_tour(
    engine: Engine, stops: Any, round_trip: bool, keep_last: bool, snap: SnapOptions, threads: int
) -> Tour:
    given = given_stops(stops)
    count = len(given.values)
    if not 2 <= count <= MAX_TOUR_STOPS:
        advice = "Add a stop." if count < 2 else "Split them into several tours."
        raise InputError(f"A tour takes from 2 to {MAX_TOUR_STOPS:,} stops, not {count:,}. {advice}")
    placed = engine.placer.each(given.values, snap, threads)
    if placed.problems:
        raise _blamed(placed.problems, count, given)
    last = count - 1 if keep_last and not round_trip else None
    return tour_through(engine, placed, round_trip, 0, last, snap.kerb, given, threads)


def tour_through(
    engine: Engine,
    placed: Stops,
    round_trip: bool,
    first: int | None,
    last: int | None,
    leaves_either_way: bool = False,
    given: Given | None = None,
    threads: int | None = None,
) -> Tour:
    """Return the tour of stops that are all placed. An end that is None is free."""
    records = allow_stops_at_one_point(placed.records)
    threads = thread_count(threads)
    if first is None:
        first = good_start(engine, records, round_trip, last, threads)
    start = records[[first]]
    if leaves_either_way:
        start["direction"] = EITHER
    middle = [position for position in range(len(records)) if position not in (first, last)]
    kept_last = [] if last is None else [last]
    ending = records[[*kept_last, first] if round_trip else kept_last]
    ordered = [middle[each] for each in best_order(engine, start, records[middle], ending, threads)]
    order = [first, *ordered, *kept_last]
    visits = order + order[:1] if round_trip else order
    stops = placed.take(visits)
    stops.records["direction"][0] = start["direction"][0]
    try:
        return Tour(engine.route(stops), order, given)
    except NoRouteError as error:
        problems = _stops_cut_off(engine, placed, engine.costs(records, threads), visits)
        # Each leg may have a route by itself, and yet the vehicle cannot go on from where it arrived.
        raise _blamed(problems or {visits[error.leg + 1]: error}, len(records), given) from None


def _stops_cut_off(engine: Engine, placed: Stops, costs: Array, visits: list[int]) -> dict[int, RouterError]:
    """Return the stops at fault, with the reasons, if even the best order has a leg with no route."""
    is_missing = ~np.isfinite(costs)
    broken = [leg for leg in pairwise(visits) if is_missing[leg]]
    if not broken:
        return {}
    # The hub is the stop that is joined to most others. Any stop that is cut off from it is at fault.
    gaps = is_missing.sum(axis=0) + is_missing.sum(axis=1)
    hub = int(gaps.argmin())
    # A round trip needs a way to each stop and a way back; an open one may do with either.
    lacks = np.logical_or if visits[0] == visits[-1] else np.logical_and
    cut_off = np.flatnonzero(lacks(is_missing[hub], is_missing[:, hub])).tolist()
    legs = {stop: (hub, stop) if is_missing[hub, stop] else (stop, hub) for stop in cut_off}
    # That may blame nobody, so the worst joined end of any broken leg is always blamed too.
    start, end = max(broken, key=lambda leg: max(gaps[leg[0]], gaps[leg[1]]))
    legs[start if gaps[start] > gaps[end] else end] = start, end
    return {stop: no_route(engine.network, placed.take(list(leg)), 0) for stop, leg in legs.items()}


def _blamed(problems: Mapping[int, RouterError], count: int, given: Given | None) -> RouterError:
    """Return an error of the first problem's type that names every bad stop, or its row of a file."""
    reasons = {position: str(problems[position]) for position in sorted(problems)}
    if given and given.file and given.sheet:
        lines = [given.sheet.in_row(position, why) for position, why in reasons.items()]
    else:
        lines = [f"Stop {position + 1} of {count}: {why}" for position, why in reasons.items()]
    return problems[min(problems)].restated("\n".join(lines), reasons)
