"""A route through stops in their best order."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from router.core.place import Stop
from router.engine.trip import Trip
from router.output.page import Page
from router.output.result import checked_names
from router.output.table import Column, Table
from router.output.writers import write_table
from router.route.result import ROUND_PX, Route, route_data
from router.tables.arguments import Given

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
