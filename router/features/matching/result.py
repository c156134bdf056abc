"""The match of one trace. Its routes and other details are worked out when first read."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array
from router.core.files import PathLike
from router.core.units import format_distance, in_units
from router.features.matching.stretches import OBSERVATION, MatchedRoute, observe
from router.features.matching.traces import Trace
from router.graph.network import Network
from router.profiles.countries import units_at
from router.search.graph import NONE

if TYPE_CHECKING:
    import folium

MOST_RUNS_NAMED = 8


class Match:
    """The streets that a GPS trace followed.

    Attributes:
        distance_m: The length of all its `routes`.
        trace: The fixes and their times, as given.
        fixes, rows: A FIX for each fix that has a position, in order of time, and its row in `trace`.
        stretches, parts: The STRETCH and PART records that its routes are made from.
    """

    def __init__(
        self, network: Network, trace: Trace, fixes: Array, rows: Array, stretches: Array, parts: Array
    ) -> None:
        self.network = network
        self.trace = trace
        self.fixes = fixes
        self.rows = rows
        self.stretches = stretches
        self.parts = parts
        self.distance_m = sum(stretches["length_cm"].tolist()) / 100

    @property
    def units(self) -> str:
        """Those in which distances are worded where the trace is."""
        return units_at(*self.fixes[["lat", "lon"]][len(self.fixes) // 2].tolist())

    @cached_property
    def routes(self) -> list[MatchedRoute]:
        """A `Route` for each unbroken stretch, in order, which also has `confidence` and `observed_s`."""
        return [
            MatchedRoute(self.network, stretch, self.parts, self.fixes, self.trace.epoch)
            for stretch in self.stretches
        ]

    @cached_property
    def points(self) -> Array:
        """Where each fix lies on its street, as (lat, lon) rows in the order given. NaN if it is left out."""
        points = np.full(self.trace.points.shape, np.nan)
        points[self.rows] = np.column_stack((self.fixes["road_lat"], self.fixes["road_lon"]))
        return points

    @cached_property
    def left_out(self) -> dict[int, str]:
        """Why each fix that is left out is, by its row: "no position", "off the map" or "does not fit"."""
        reasons = dict.fromkeys(np.flatnonzero(np.isnan(self.points[:, 0])).tolist(), "no position")
        is_out = self.fixes["stretch"] == NONE
        why = np.where(self.fixes["is_off_map"][is_out], "off the map", "does not fit")
        return reasons | dict(zip(self.rows[is_out].tolist(), why.tolist(), strict=True))

    @cached_property
    def observations(self) -> Array:
        """An OBSERVATION for each edge travelled: the observed times as plain arrays, with no route made."""
        seen = [np.empty(0, OBSERVATION)]
        for first_part, last_part, first_fix, last_fix, *_ in self.stretches.tolist():
            fixes = self.fixes[first_fix : last_fix + 1]
            seen.append(observe(self.parts[first_part:last_part], fixes[fixes["stretch"] != NONE]))
        return seen[1] if len(seen) == 2 else np.concatenate(seen)

    @cached_property
    def notes(self) -> list[str]:
        """Which fixes are left out, and whether the match is broken."""
        notes = list(self.network.notes)
        if not len(self.stretches):
            notes.append("No two fixes fit a way that the profile may take. Check it, and accuracy_m.")
        if len(self.stretches) > 1:
            notes.append(
                f"The match has {len(self.stretches):,} stretches. The way between them is not known."
            )
        causes = {
            "no position": "with no position",
            "off the map": "far from any street of this map",
            "does not fit": "that fit no likely way",
        }
        for reason, cause in causes.items():
            if rows := [row for row, why in self.left_out.items() if why == reason]:
                notes.append(f"Left out {len(rows):,} of {len(self.points):,} fixes, {cause}: {_runs(rows)}.")
        return notes

    def to_gdf(self) -> Any:
        """Return a row for each edge travelled, with its `stretch`, `time`, `observed_s` and `speed_kmh`."""
        from router.features.matching.exports import edge_frame

        return edge_frame(self.network, {None: self})

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        routes = [
            {name: getattr(route, name) for name in ("distance_m", "duration_s", "confidence", "way_ids")}
            | {"observed_s": None if np.isnan(route.observed_s) else route.observed_s}
            | {"coordinates": route.coordinates.tolist()}
            for route in self.routes
        ]
        points = [None if row in self.left_out else point for row, point in enumerate(self.points.tolist())]
        return {"distance_m": self.distance_m, "notes": self.notes, "routes": routes, "points": points}

    def map(self, *, tiles: Any = None, units: str | None = None) -> "folium.Map":
        """Return a map that needs no network, with the fixes beside the match, which is coloured by speed."""
        from router.features.matching.page import match_map

        with in_units(units):
            return match_map(self.network, {None: self}, {}, tiles)

    def save(self, path: PathLike, *, tiles: Any = None, units: str | None = None) -> None:
        """Write a .html map, a .gpx track, or a row for each edge as .geojson, .gpkg or .csv."""
        from router.features.matching.exports import save_matches

        save_matches(path, self.network, {None: self}, lambda: self.map(tiles=tiles, units=units))

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

    def __repr__(self) -> str:
        count = len(self.stretches)
        matched = len(self.points) - len(self.left_out)
        stretches = f"{count:,} stretch{'es' * (count != 1)}"
        distance = format_distance(self.distance_m, self.units)
        return f"<Match: {distance} in {stretches}, {matched:,} of {len(self.points):,} fixes>"


def _runs(rows: list[int]) -> str:
    """Return rising numbers as "3, 7 to 9", cut short if there are many."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
    named = [f"{run[0]}" if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs[:MOST_RUNS_NAMED]]
    return ", ".join(named) + " and more" * (len(runs) > MOST_RUNS_NAMED)
