"""Durations and distances from many stops to many others, held in memory."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.notes import Note
from router.core.units import format_distance, format_duration
from router.engine.engine import Engine
from router.engine.placing import NO_STOP, SnapOptions
from router.engine.stops import Stops
from router.features.stop_list import Problem, StopList, named_lists
from router.output.lines import marker_points
from router.output.page import Page, check_room, list_page, stop_points
from router.output.result import Result
from router.output.table import Column, Picked, Table, joined, lines_of
from router.profiles.countries import units_at
from router.tables.arguments import Given, given_stops

MAX_MATRIX_CELLS = 250_000_000  # 4 GB
MAX_TABLE_CELLS = 25_000_000
MAX_LAYER_CELLS = 5_000_000  # each is a shapely line
MAX_MAP_CELLS = 250_000
MAX_PLAIN_CELLS = 2500  # how many are put in words, for a reader whose page runs no scripts
# Why a pair has no route, if a scenario cuts off neither stop, the origin, the destination, or both.
NO_ROUTE = (
    "No route joins these stops.",
    "The scenario cuts off the origin.",
    "The scenario cuts off the destination.",
    "The scenario cuts off both stops.",
)


@dataclass(frozen=True, eq=False)
class Matrix(Result):
    """A row for each origin and a column for each destination, of the routes that `route` would give.

    A cell is inf where there is no route, and NaN where one of its stops is among the `problems`. As a table
    it has a row for each pair, whose shape is a straight line. Its map takes up to 250,000 pairs.

    Attributes:
        duration_s, distance_m: The two arrays, from door to door.
        notes: The changes of a scenario, and how many stops it cuts off.
    """

    duration_s: Array
    distance_m: Array
    notes: list[Note]
    _lists: tuple[StopList, StopList]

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

    def _inputs(self) -> list[object]:
        return [each.given.file for each in self._lists]

    def _named(self, names: Any) -> Self:
        return replace(self, _lists=named_lists(self._lists, names))

    def _table(self) -> Table:
        if self.duration_s.size > MAX_TABLE_CELLS:
            count = self.duration_s.size
            raise InputError(
                f"A table holds {MAX_TABLE_CELLS:,} pairs, not {count:,}. Use matrix_to_parquet."
            )
        origins, destinations = self._lists
        # For each pair, the position of its origin and that of its destination.
        starts, ends = np.indices(self.duration_s.shape, np.int32).reshape(2, -1)
        from_labels, from_notes = origins.labels_and_notes()
        to_labels, to_notes = destinations.labels_and_notes()
        problems = _of_both_ends(origins.reasons(), destinations.reasons(), starts, ends)
        no_route = np.flatnonzero(np.isinf(self.duration_s))
        from_cut_off = self.origins.are_cut_off()[starts[no_route]]
        to_cut_off = self.destinations.are_cut_off()[ends[no_route]]
        problems.positions[no_route] = len(problems.values) + from_cut_off + 2 * to_cut_off
        columns: dict[str, Column] = {
            "origin": _names(origins, starts),
            "destination": _names(destinations, ends),
            "distance_m": self.distance_m.ravel(),
            "duration_s": self.duration_s.ravel(),
            "note": _of_both_ends(from_notes, to_notes, starts, ends),
            "problem": Picked([*problems.values, *NO_ROUTE], problems.positions),
            "from_found": Picked(from_labels, starts),
            "to_found": Picked(to_labels, ends),
        }

        def straight_lines(rows: slice) -> Array:
            self.origins.network.require_coordinates()
            if len(starts[rows]) > MAX_LAYER_CELLS:
                raise InputError(
                    f"A layer holds {MAX_LAYER_CELLS:,} pairs, not {len(starts):,}. Use to_frame."
                )
            points = np.stack((origins.points()[starts[rows]], destinations.points()[ends[rows]]), axis=1)
            is_placed = np.isfinite(points).all(axis=(1, 2))
            return lines_of(points[is_placed].reshape(-1, 2), 2 * is_placed)

        # The lines say nothing that the stops do not, and would multiply the size of a Parquet file.
        table = Table(columns, straight_lines, parquet_has_shapes=False)
        table = table.with_user_columns(origins.given.sheet, starts, prefix="origin_", first=False)
        table = table.with_user_columns(destinations.given.sheet, ends, prefix="destination_", first=False)
        return table.styled_like(origins.given.sheet).with_scenario(
            self.origins.network.info.scenario.changes
        )

    def _page(self) -> Page:
        """The page colours the destinations by their time from the origin that is clicked."""
        check_room(self.duration_s.size, MAX_MAP_CELLS, "cells")
        network = self.origins.network
        network.require_coordinates()
        points = stop_points([stop for each in self._lists for stop in each.stops if stop], network)
        data: dict[str, Any] = {f"{each.role}s": _stop_data(each, points[0, 1]) for each in self._lists}
        for unit, cells in (("seconds", self.duration_s), ("metres", self.distance_m)):
            data[unit] = np.where(np.isfinite(cells), cells, -1).round().astype(np.int64).tolist()
        data["notes"] = list(self.notes)
        data["noRouteCount"] = int(np.isinf(self.duration_s).sum())
        plain = _in_words(data, units_at(*points[0]))
        return list_page("Travel times", "matrix.js", "showMatrix", data, points, network, plain)

    def __repr__(self) -> str:
        return f"<Matrix {len(self.origins):,} × {len(self.destinations):,}, {len(self.problems):,} problems>"


def find_matrix(engine: Engine, origins: Any, destinations: Any, snap: SnapOptions, threads: int) -> Matrix:
    starts, ends = read_both(origins, destinations)
    if len(starts.values) * len(ends.values) > MAX_MATRIX_CELLS:
        raise InputError(
            f"A matrix of {len(starts.values):,} × {len(ends.values):,} is over the limit of "
            f"{MAX_MATRIX_CELLS:,} cells in memory. Write it in blocks with matrix_to_parquet."
        )
    rows, columns = place_both(engine, starts, ends, snap, threads)
    targets = engine.placer.as_arrivals(columns.stops.records, snap)
    duration_s, distance_m = engine.table(rows.stops.records, targets, threads)
    notes = engine.network.notes + _cut_off_notes(rows, columns, duration_s)
    return Matrix(duration_s, distance_m, notes, (rows, columns))


def _cut_off_notes(origins: StopList, destinations: StopList, duration_s: Array) -> list[Note]:
    """Say how many stops lack a route because a scenario cuts them off."""
    notes = []
    for stops, by_stop in ((origins, duration_s), (destinations, duration_s.T)):
        if stops.stops.network.closed:
            cut_off = np.flatnonzero(stops.stops.are_cut_off())
            if lacking := [stop for stop in cut_off.tolist() if np.isinf(by_stop[stop]).any()]:
                text = (
                    f"The scenario cuts off {len(lacking):,} of {len(by_stop):,} {stops.role}s, "
                    f"such as {stops.stops.name(lacking[0])}."
                )
                notes.append(Note("cut_off", text))
    return notes


def read_both(origins: Any, destinations: Any) -> tuple[Given, Given]:
    """Read a matrix's arguments. The destinations are by default the origins."""
    starts = given_stops(origins, "origins")
    if destinations is None or destinations is origins:
        return starts, starts
    return starts, given_stops(destinations, "destinations")


def place_both(
    engine: Engine, starts: Given, ends: Given, snap: SnapOptions, threads: int
) -> tuple[StopList, StopList]:
    """Place the origins and the destinations, with no side of the street, since one stop may be both."""
    rows = engine.placer.each(starts.values, snap, threads, NO_STOP)
    columns = rows if ends is starts else engine.placer.each(ends.values, snap, threads, NO_STOP)
    return StopList("origin", starts, rows), StopList("destination", ends, columns)


def _names(stops: StopList, positions: Array) -> Column:
    """Return the user's name for the stop of each pair. Stops that have no names go by their positions."""
    names = stops.names or stops.given.names
    return Picked(names, positions) if names else positions.astype(np.int64)


def _of_both_ends(
    of_origins: list[str | None], of_destinations: list[str | None], starts: Array, ends: Array
) -> Picked:
    """Return the remarks on each pair's two stops, joined. Each distinct combination is worded once."""
    from_texts, from_numbers = np.unique([text or "" for text in of_origins], return_inverse=True)
    to_texts, to_numbers = np.unique([text or "" for text in of_destinations], return_inverse=True)
    combinations = [
        joined(start and f"Origin: {start}", end and f"Destination: {end}")
        for start in from_texts.tolist()
        for end in to_texts.tolist()
    ]
    return Picked(combinations, (from_numbers[starts] * len(to_texts) + to_numbers[ends]).astype(np.int32))


def _stop_data(stops: StopList, middle_lon: float) -> list[dict[str, Any]]:
    own_names = stops.names or stops.given.titles
    described = []
    for index, (stop, reason) in enumerate(zip(stops.stops, stops.reasons(), strict=True)):
        label = stop.label if stop else f"Stop {index}"
        item: dict[str, Any] = {"name": own_names[index] if own_names else label, "problem": reason}
        if stop:
            (at,) = marker_points(np.array([(stop.lat, stop.lon)]), middle_lon)
            item |= {"at": at, "note": stop.note}
        described.append(item)
    return described


def _in_words(data: dict[str, Any], units: str) -> dict[str, Any]:
    """Return the times in words, from as many origins as a page without scripts has room for."""
    count = max(1, MAX_PLAIN_CELLS // max(1, len(data["destinations"])))

    def cell(destination: dict[str, Any], seconds: int, metres: int) -> dict[str, Any]:
        totals = f"{format_duration(seconds)} · {format_distance(metres, units)}"
        return destination | {"totals": totals if seconds >= 0 else "no route"}

    origins = list(data["origins"])
    for row, origin in enumerate(origins[:count]):
        if not origin["problem"]:
            cells = map(cell, data["destinations"], data["seconds"][row], data["metres"][row])
            origins[row] = origin | {"to": list(cells)}
    notes = list(data["notes"])
    if count < len(origins):
        notes.append(f"Only the first {count:,} origins have their times here.")
    return {"notes": notes, "origins": origins}
