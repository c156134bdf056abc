"""The match of one trace, and of many. Routes and other details are worked out when they are first read."""

import math
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from router.core.arrays import Array, offsets
from router.core.errors import RouterError
from router.core.notes import Note
from router.core.units import DAY_S, IMPERIAL, KMH_PER_MPH, format_distance, format_duration
from router.engine.trip import piece_shapes
from router.features.matching.model import FIX
from router.features.matching.stretches import (
    OBSERVATION,
    MatchedRoute,
    iso_times,
    observe,
    observed_columns,
    speeds_kmh,
)
from router.features.matching.times import Epoch
from router.features.matching.traces import Trace
from router.graph.network import Network
from router.output import gpx
from router.output.lines import marker_points, pack, pixels
from router.output.page import Page, check_room, cut_list, list_page, packed_points, stop_points
from router.output.result import Result
from router.output.table import Table, line_shapes
from router.output.writers import TRAVELLED_ENDINGS, write_table, write_text
from router.profiles.countries import units_at
from router.route.exports import way_columns
from router.route.heights import distances_along_m
from router.search.graph import NONE
from router.tables.cells import text_of
from router.tables.sheet import Row

MAX_RUNS_NAMED = 8  # a note lists this many runs of fixes that are left out
MAX_MAP_TRIPS = 1_000
MAX_MAP_FIXES = 20_000  # a page draws this many matched fixes, and as many that are left out
SPEED_BANDS = 8  # the colours of a page
# Each reason for leaving a fix out, and how a note words it.
REASONS = {
    "no position": "with no position",
    "off the map": "far from any street of this map",
    "does not fit": "that fit no likely way",
}

ByTrip: TypeAlias = Mapping[Hashable, "Match"]  # the only trip of a lone match is None


class _MatchResult(Result):
    """What one match and many share: a row for each edge travelled, and a GPX track for each trip."""

    _endings = TRAVELLED_ENDINGS
    _network: Network

    @property
    @abstractmethod
    def _by_trip(self) -> ByTrip: ...

    def _table(self) -> Table:
        return _edge_table(self._network, self._by_trip, times_as_text=False)

    def _write(self, path: Path, tiles: Any) -> None:
        ending = path.suffix.lower()
        if ending == ".gpx":
            write_text(_gpx(self._by_trip), path)
        elif ending in (".csv", ".geojson"):  # these have no type for times, so they get ISO 8601
            write_table(_edge_table(self._network, self._by_trip, times_as_text=True), path)
        else:
            super()._write(path, tiles)


class Match(_MatchResult):
    """The streets that a GPS trace followed.

    It has a row for each edge travelled, with its `stretch`, `time`, `observed_s` and `speed_kmh`, and any
    other columns of your table. Its map shows the fixes beside the match, which is coloured by speed.

    Attributes:
        distance_m: The length of all its `routes`.
    """

    def __init__(
        self, network: Network, trace: Trace, fixes: Array, rows: Array, stretches: Array, parts: Array
    ) -> None:
        self._network = network
        self._trace = trace
        self._fixes = fixes  # a FIX for each fix that has a position, in order of time
        self._rows = rows  # where each of those is in the trace
        self._stretches = stretches  # STRETCH records
        self._parts = parts  # PART records
        self.distance_m = sum(stretches["length_cm"].tolist()) / 100

    @property
    def units(self) -> str:
        """How its distances are worded, "metric" or "imperial": by default, as in the trace's country."""
        return units_at(*self._fixes[["lat", "lon"]][len(self._fixes) // 2].tolist())

    @cached_property
    def routes(self) -> list[MatchedRoute]:
        """A `Route` for each unbroken stretch, in order, which also has `confidence` and `observed_s`."""
        return [
            MatchedRoute(self._network, stretch, self._parts, self._fixes, self._trace.epoch)
            for stretch in self._stretches
        ]

    @cached_property
    def points(self) -> Array:
        """Where each fix lies on its street, as (lat, lon) rows in the order given. NaN if it is left out."""
        points = np.full(self._trace.points.shape, np.nan)
        points[self._rows] = np.column_stack((self._fixes["road_lat"], self._fixes["road_lon"]))
        return points

    @cached_property
    def left_out(self) -> dict[int, str]:
        """Why a fix is left out, by its row: "no position", "off the map" or "does not fit"."""
        reasons = dict.fromkeys(np.flatnonzero(np.isnan(self.points[:, 0])).tolist(), "no position")
        is_out = self._fixes["stretch"] == NONE
        why = np.where(self._fixes["is_off_map"][is_out], "off the map", "does not fit")
        return reasons | dict(zip(self._rows[is_out].tolist(), why.tolist(), strict=True))

    @cached_property
    def observations(self) -> Array:
        """A structured array with the observed time on each edge travelled. It is quick: no route is made."""
        by_stretch = []
        for first_part, last_part, first_fix, last_fix, *_ in self._stretches.tolist():
            fixes = self._fixes[first_fix : last_fix + 1]
            by_stretch.append(observe(self._parts[first_part:last_part], fixes[fixes["stretch"] != NONE]))
        return by_stretch[0] if len(by_stretch) == 1 else _joined(by_stretch)

    @cached_property
    def notes(self) -> list[Note]:
        """Which fixes are left out, and whether the match is broken."""
        notes = list(self._network.notes)
        count = len(self._stretches)
        if count == 0:
            text = "No two fixes fit a way that the profile may take. Check the profile and the accuracy."
            notes.append(Note("no_match", text))
        elif count > 1:
            notes.append(
                Note("broken", f"The match has {count:,} stretches. The way between them is not known.")
            )
        for reason, cause in REASONS.items():
            if rows := [row for row, why in self.left_out.items() if why == reason]:
                text = f"Left out {len(rows):,} of {len(self.points):,} fixes, {cause}: {_runs_text(rows)}."
                notes.append(Note("left_out", text))
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        routes = [
            {
                "distance_m": route.distance_m,
                "duration_s": route.duration_s,
                "confidence": route.confidence,
                "way_ids": route.way_ids,
                "observed_s": None if math.isnan(route.observed_s) else route.observed_s,
                "coordinates": route.coordinates.tolist(),
            }
            for route in self.routes
        ]
        points = [None if row in self.left_out else point for row, point in enumerate(self.points.tolist())]
        return {"distance_m": self.distance_m, "notes": self.notes, "routes": routes, "points": points}

    def _rows_of(self, stretch: int) -> Array:
        """Return the rows of the trace whose fixes lie on a stretch, in order of time."""
        return np.compress(self._fixes["stretch"] == stretch, self._rows)

    def _rows_at_edges(self) -> Array:
        """Return a row of the trace for each observation: that of the last fix before its edge's middle."""
        fixes = self._fixes[self._fixes["stretch"] != NONE]
        rows = self._rows[self._fixes["stretch"] != NONE]
        seen = self.observations
        # Lay the stretches end to end, with a gap between each two, so that one search serves them all.
        starts_cm = offsets(self._stretches["length_cm"] + 1)
        middles_cm = starts_cm[seen["stretch"]] + seen["along_cm"] + (seen["to_cm"] - seen["from_cm"]) // 2
        fixes_cm = starts_cm[fixes["stretch"]] + fixes["along_cm"]
        at_edges: Array = rows[fixes_cm.searchsorted(middles_cm, "right") - 1]
        return at_edges

    @property
    def _confidence(self) -> float:
        """That of its worst stretch, or its share of matched fixes if that is less."""
        worst = min(self._stretches["confidence"].tolist(), default=0)
        return float(min(worst, (self._fixes["stretch"] != NONE).mean()))

    def _inputs(self) -> Iterable[object]:
        return [self._trace.file]

    @property
    def _by_trip(self) -> ByTrip:
        return {None: self}

    def _page(self) -> Page:
        page = _MatchPage(self._network, self._by_trip, self._fixes["stretch"])
        items = [
            page.item(f"Stretch {number}", route.observations, route.distance_m, route.confidence)
            for number, route in enumerate(self.routes, 1)
        ]
        return page.finished("", items, [], _without_row_numbers(self.notes))

    def __repr__(self) -> str:
        stretches = "1 stretch" if len(self._stretches) == 1 else f"{len(self._stretches):,} stretches"
        matched = len(self.points) - len(self.left_out)
        distance = format_distance(self.distance_m, self.units)
        return f"<Match: {distance} in {stretches}, {matched:,} of {len(self.points):,} fixes>"


class Matches(_MatchResult, Mapping[Any, Match | RouterError]):
    """For each trip, by its name in the table, its `Match` or the error that says why it has none.

    Its rows are those of every match, with their `trip`. Its map also lists the trips that failed.

    Attributes:
        found, problems: The matches alone, and the errors alone.
    """

    def __init__(
        self, network: Network, outcomes: dict[Hashable, Match | RouterError], files: Collection[object]
    ) -> None:
        self._network = network
        self._files = files
        self._outcomes = outcomes
        self.found = {trip: each for trip, each in outcomes.items() if isinstance(each, Match)}
        self.problems = {trip: each for trip, each in outcomes.items() if isinstance(each, RouterError)}

    def __getitem__(self, trip: Hashable) -> Match | RouterError:
        return self._outcomes[trip]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._outcomes)

    def __len__(self) -> int:
        return len(self._outcomes)

    @cached_property
    def observations(self) -> Array:
        """The `observations` of all matches, end to end. The field `trip` is a position among the keys."""
        positions = [position for position, trip in enumerate(self) if trip in self.found]
        by_trip = [match.observations for match in self.found.values()]
        observations = _joined(by_trip)
        observations["trip"] = np.repeat(positions, [len(each) for each in by_trip])
        return observations

    @property
    def notes(self) -> list[Note]:
        """How many trips failed or are broken. Each match has notes of its own too."""
        notes = list(self._network.notes)
        if self.problems:
            notes.append(
                Note("no_match", f"{len(self.problems):,} of {len(self):,} trips could not be matched.")
            )
        if broken := sum(len(match._stretches) > 1 for match in self.found.values()):
            notes.append(
                Note("broken", f"{broken:,} of {len(self):,} trips are matched in several stretches.")
            )
        return notes

    def as_dict(self) -> dict[str, Any]:
        """Return each trip's match or problem as plain data, as `--json` prints them."""
        trips = []
        for trip, outcome in self.items():
            described = outcome.as_dict() if isinstance(outcome, Match) else {"problem": str(outcome)}
            trips.append({"trip": str(trip), **described})
        return {"trips": trips}

    def _inputs(self) -> Iterable[object]:
        return self._files

    @property
    def _by_trip(self) -> ByTrip:
        return self.found

    def _page(self) -> Page:
        check_room(len(self.found), MAX_MAP_TRIPS, "trips")
        confidences = {trip: match._confidence for trip, match in self.found.items()}
        matches = {trip: self.found[trip] for trip in sorted(confidences, key=confidences.__getitem__)}
        fix_counts = [len(match._fixes) for match in matches.values()]
        page = _MatchPage(self._network, matches, np.arange(len(matches)).repeat(fix_counts))
        items = []
        for trip, match in matches.items():
            notes = [note for note in _without_row_numbers(match.notes) if note not in self._network.notes]
            if match.left_out:
                notes.append(f"Left out {len(match.left_out):,} of {len(match.points):,} fixes.")
            item = page.item(f"Trip {trip}", match.observations, match.distance_m, confidences[trip])
            items.append(item | {"note": " ".join(notes)})
        failures = [{"name": f"Trip {trip}", "problem": str(error)} for trip, error in self.problems.items()]
        return page.finished("Trips, most doubtful first", items, failures, self.notes)

    def __repr__(self) -> str:
        return f"<Matches: {len(self.found):,} found, {len(self.problems):,} failed>"


def _joined(observations: Iterable[Array]) -> Array:
    return np.concatenate([np.empty(0, OBSERVATION), *observations], dtype=OBSERVATION)


def _runs_text(rows: list[int]) -> str:
    """Return rising numbers as "3, 7 to 9", cut short if there are many."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    named = (f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs[:MAX_RUNS_NAMED])
    text = ", ".join(named)
    return f"{text} and more" if len(runs) > MAX_RUNS_NAMED else text


# Tables and GPX


def _edge_table(network: Network, matches: ByTrip, times_as_text: bool) -> Table:
    observations = _joined(match.observations for match in matches.values())
    timed = (match._trace for match in matches.values() if match._trace.times_s is not None)
    epoch: Epoch = next((trace.epoch for trace in timed), "own")
    confidences = (
        match._stretches["confidence"][match.observations["stretch"]] for match in matches.values()
    )
    columns: dict[str, Any] = {}
    if list(matches) != [None]:
        columns["trip"] = [trip for trip, match in matches.items() for _ in range(len(match.observations))]
    columns |= {
        "stretch": observations["stretch"].astype(np.int64),
        "confidence": np.concatenate([[], *confidences]).round(3),
        **way_columns(network, observations["edge"]),
        "distance_m": (observations["to_cm"] - observations["from_cm"]) / 100,
        "duration_s": observations["duration_ms"] / 1000,
        **observed_columns(observations, epoch),
        "edge_id": observations["edge"].astype(np.int64),
    }
    if times_as_text:
        columns["observed_s"] = columns["observed_s"].round(3)
        columns["speed_kmh"] = columns["speed_kmh"].round(3)
        if epoch != "own":
            columns["time"] = iso_times(observations["enter_s"], epoch)
    points, first = piece_shapes(network, observations)
    table = Table(columns, line_shapes(points, np.diff(first))).with_scenario(network.info.scenario.changes)
    return _with_other_columns(table, matches.values())


def _with_other_columns(table: Table, matches: Collection[Match]) -> Table:
    """Add the user's other columns. One whose name is also ours, such as speed_kmh, gets `fix_` first."""
    carried = [(match._trace.others, match) for match in matches if match._trace.others]
    if not carried:
        return table
    sheet = carried[0][0].sheet
    if not sheet.header:
        return table.styled_like(sheet)
    cells = np.concatenate([others.cells[match._rows_at_edges()] for others, match in carried])
    header = [f"fix_{name}" if name.strip().casefold() in table.columns else name for name in sheet.header]
    rows = [Row(number, own) for number, own in enumerate(cells.tolist())]
    return table.with_user_columns(replace(sheet, header=header, rows=rows), first=False)


def _gpx(matches: ByTrip) -> str:
    """Return a track for each match, with a segment for each stretch."""
    tracks = []
    for trip, match in matches.items():
        name = "Match" if trip is None else text_of(trip)
        epoch = match._trace.epoch
        segments = (gpx.segment(route.coordinates, times=_gpx_times(route, epoch)) for route in match.routes)
        tracks.append(gpx.track(name, " ".join(match.notes), match._network.info.profile.name, segments))
    return gpx.document("Match", tracks)


def _gpx_times(route: MatchedRoute, epoch: Epoch) -> list[str | None]:
    """Return the time at each of a stretch's coordinates. GPX takes only UTC, so other times are left out."""
    observations = route.observations
    if epoch != "utc" or not len(observations) or math.isnan(route.observed_s):
        return [None] * len(route.coordinates)
    # The times are known at the ends of the edges. The line is scaled to their length, and read between them.
    ends_cm = offsets(observations["to_cm"] - observations["from_cm"])
    ends_s = np.append(observations["enter_s"], observations["enter_s"][0] + route.observed_s)
    along_m = distances_along_m(route.coordinates)
    return iso_times(np.interp(along_m / (along_m[-1] or 1) * ends_cm[-1], ends_cm, ends_s), epoch)


# The page


class _MatchPage:
    """Makes the page of some matches, on which all lines share one scale of speed.

    `item_of_fix` says, for the fixes of all matches end to end, which entry of the panel each belongs to.
    """

    def __init__(self, network: Network, matches: ByTrip, item_of_fix: Array) -> None:
        self._network = network
        self._matches = matches
        self._item_of_fix = item_of_fix
        fixes = np.concatenate([np.empty(0, FIX), *(match._fixes for match in matches.values())])
        self._positions = np.column_stack((fixes["lat"], fixes["lon"]))
        self._is_matched = fixes["stretch"] != NONE
        in_view = self._positions[self._is_matched] if self._is_matched.any() else self._positions
        self._points = stop_points(_thinned(in_view), network)
        self._middle_lon = float(self._points[0, 1])
        self._units = units_at(*self._points[0])
        self._kmh_per_unit = KMH_PER_MPH if self._units == IMPERIAL else 1
        speeds = np.concatenate([[], *(self._speeds(match.observations) for match in matches.values())])
        speeds = speeds[np.isfinite(speeds)]
        # The scale ends at the multiple of 5 above the 95th percentile, so that outliers do not flatten it.
        self._top_speed = 5 * int(np.percentile(speeds, 95) // 5 + 1) if len(speeds) else 0

    def _speeds(self, observations: Array) -> Array:
        return speeds_kmh(observations) / self._kmh_per_unit

    def item(self, name: str, observations: Array, distance_m: float, confidence: float) -> dict[str, Any]:
        """Return an entry of the panel, with its edges and the band of speed of each."""
        lines = ""
        totals = [format_distance(distance_m, self._units)]
        if len(observations):
            points, first = piece_shapes(self._network, observations)
            bands = SPEED_BANDS * self._speeds(observations) // (self._top_speed or 1)
            bands = np.nan_to_num(bands.clip(max=SPEED_BANDS - 1), nan=NONE).astype(np.int64)
            lines = pack(pixels(points, self._middle_lon), np.diff(first), bands)
            if observed_s := np.nansum(observations["observed_s"]):
                totals.append(format_duration(observed_s))
        return {
            "name": name,
            "value": f"confidence {confidence:.2f}",
            "totals": " · ".join(totals),
            "lines": lines,
        }

    def finished(
        self, heading: str, items: list[dict[str, Any]], failures: list[dict[str, str]], notes: Sequence[str]
    ) -> Page:
        matches = self._matches.values()
        runs = [(trip, run) for trip, match in self._matches.items() for run in _left_out_runs(match)]
        fix_count = sum(len(match.points) for match in matches)
        has_no_times = bool(matches) and all(match._trace.times_s is None for match in matches)
        data = {
            "title": format_distance(sum(match.distance_m for match in matches), self._units),
            "summary": f"{self._is_matched.sum():,} of {fix_count:,} fixes matched",
            "note": "The fixes have no times, so there are no speeds to show." if has_no_times else "",
            "notes": list(notes),
            "itemsTitle": heading,
            "items": items,
            "gaps": cut_list("Left out", runs, lambda run: self._gap(*run)),
            "failures": failures,
            "bands": SPEED_BANDS,
            "topSpeed": self._top_speed,
            "speedUnit": "mph" if self._units == IMPERIAL else "km/h",
            "kept": self._packed_fixes(self._is_matched),
            "leftOut": self._packed_fixes(~self._is_matched),
        }
        return list_page("Match", "match.js", "showMatch", data, self._points, self._network)

    def _packed_fixes(self, is_wanted: Array) -> str:
        fixes = _thinned(np.flatnonzero(is_wanted))
        return packed_points(self._positions[fixes], self._item_of_fix[fixes], self._middle_lon)

    def _gap(self, trip: Hashable, rows: list[int]) -> dict[str, Any]:
        """Return an entry for a run of left-out fixes. It says when they were, or else how far along."""
        match = self._matches[trip]
        trace = match._trace
        if trace.times_s is not None and np.isfinite(trace.times_s[rows]).all():
            when = _clock_text(trace, trace.times_s[rows])
        else:
            before = match.points[: rows[0]]
            along_m = distances_along_m(before[~np.isnan(before[:, 0])])[-1]
            when = f"After {format_distance(along_m, self._units)}"
        reason = match.left_out[rows[0]]
        at = None if reason == "no position" else marker_points(trace.points[rows[:1]], self._middle_lon)[0]
        return {
            "name": when if trip is None else f"Trip {trip}: {when}",
            "value": "1 fix" if len(rows) == 1 else f"{len(rows):,} fixes",
            "totals": reason.capitalize(),
            "at": at,
        }


def _thinned(points: Array) -> Array:
    return points[:: len(points) // MAX_MAP_FIXES + 1]


def _without_row_numbers(notes: list[Note]) -> list[str]:
    """Return the notes but for those on fixes left out, which the page lists by time and place."""
    return [note for note in notes if note.kind != "left_out"]


def _left_out_runs(match: Match) -> list[list[int]]:
    """Return the rows of each run of neighbouring fixes that are left out for one reason."""
    runs: list[list[int]] = []
    for row, reason in sorted(match.left_out.items()):
        if match.left_out.get(row - 1) == reason:
            runs[-1].append(row)
        else:
            runs.append([row])
    return runs


def _clock_text(trace: Trace, times_s: Array) -> str:
    """Return the span of some of a trace's times: by the clock, or from its start if it has no dates."""
    ends_s = sorted({round(times_s.min()), round(times_s.max())})
    if trace.epoch == "own":
        start_s = round(np.nanmin(np.asarray(trace.times_s)))
        return " to ".join(str(timedelta(seconds=end_s - start_s)) for end_s in ends_s) + " from the start"
    clocks = (f"{datetime.min + timedelta(seconds=end_s % DAY_S):%H:%M:%S}" for end_s in ends_s)
    return " to ".join(clocks) + (" UTC" if trace.epoch == "utc" else "")
