"""The page of a match, or of many: the fixes beside the streets, which are coloured by speed."""

from collections.abc import Hashable, Mapping
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.errors import RouterError
from router.core.units import IMPERIAL, KMH_PER_MPH, format_distance, format_duration
from router.engine.trip import piece_shapes
from router.features.matching.result import Match
from router.features.matching.stretches import MatchedRoute, speeds_kmh
from router.graph.network import Network
from router.output.lines import pack, pack_line, pixels
from router.output.result_page import check_room, page_of_stops, stop_points
from router.profiles.countries import units_at
from router.search.graph import NONE

MAX_MAP_TRIPS = 1_000
MOST_DOTS = 20_000  # of the fixes that are matched, and again of those left out
BANDS = 8  # of speed


def match_map(
    network: Network, matches: Mapping[Hashable, Match], problems: Mapping[Hashable, RouterError], tiles: Any
) -> folium.Map:
    """A lone match has None for its trip, and its panel lists stretches in place of trips."""
    check_room(len(matches), MAX_MAP_TRIPS, "trips")
    found = list(matches.values())
    kept, left_out = np.empty((2, 0, 2))
    if found:
        fixes = np.concatenate([match.fixes for match in found])
        every = np.column_stack((fixes["lat"], fixes["lon"]))
        kept = every[fixes["stretch"] != NONE]
        left_out = every[fixes["stretch"] == NONE]
    points = stop_points(_some(kept if len(kept) else left_out), network)
    middle_lon = float(points[0, 1])
    units = units_at(*points[0])
    speed_unit, per_kmh = ("mph", 1 / KMH_PER_MPH) if units == IMPERIAL else ("km/h", 1)
    speeds = np.concatenate([[], *(speeds_kmh(match.observations) for match in found)])
    speeds = speeds[np.isfinite(speeds)]
    top_speed = 5 * int(per_kmh * np.percentile(speeds, 95) // 5 + 1) if len(speeds) else 0

    def item(name: str, seen: Array, totals: str, note: str = "") -> dict[str, Any]:
        line, first = piece_shapes(network, seen)
        bands = np.nan_to_num(
            (BANDS * per_kmh * speeds_kmh(seen) // (top_speed or 1)).clip(max=BANDS - 1), nan=NONE
        )
        packed = pack(pixels(line, middle_lon), np.diff(first), bands.astype(np.int64)) if len(seen) else ""
        return {"name": name, "totals": totals, "note": note, "lines": packed}

    if is_lone := list(matches) == [None]:
        items = [
            item(f"Stretch {number}", route.observations, _totals(route, units))
            for number, route in enumerate(found[0].routes, 1)
        ]
    else:
        items = [{"name": f"Trip {trip}", "problem": str(problem)} for trip, problem in problems.items()]
        items += [
            item(
                f"Trip {trip}",
                match.observations,
                format_distance(match.distance_m, units),
                " ".join(match.notes),
            )
            for trip, match in matches.items()
        ]
    data = {
        "title": format_distance(sum(match.distance_m for match in found), units),
        "summary": f"{len(kept):,} of {len(kept) + len(left_out):,} fixes matched",
        "notes": found[0].notes if is_lone else network.notes,
        "items": items,
        "bands": BANDS,
        "topSpeed": top_speed,
        "speedUnit": speed_unit,
        "kept": pack_line(_some(kept), middle_lon),
        "leftOut": pack_line(_some(left_out), middle_lon),
    }
    return page_of_stops("Match", "match.js", "showMatch", data, points, network, tiles, units)


def _some(points: Array) -> Array:
    return points[:: len(points) // MOST_DOTS + 1]


def _totals(route: MatchedRoute, units: str) -> str:
    time = [] if np.isnan(route.observed_s) else [format_duration(route.observed_s)]
    return " · ".join([format_distance(route.distance_m, units), *time, f"confidence {route.confidence:.2f}"])
