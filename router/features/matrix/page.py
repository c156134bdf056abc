"""The page of a matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.place import Stop
from router.core.units import format_distance, format_duration
from router.graph.network import Network
from router.output.lines import marker_points
from router.output.result_page import page_of_stops, stop_points
from router.profiles.countries import units_at

MOST_PLAIN_CELLS = 2500


def matrix_map(
    sides: Sequence[Sequence[Stop | None]],
    names: Sequence[Sequence[str]],
    reasons: Sequence[Mapping[int, str]],
    tables: Sequence[Array],
    notes: Sequence[str],
    network: Network,
    tiles: Any,
) -> folium.Map:
    """Return a map of the destinations, coloured by time from an origin. `tables` is seconds, metres."""
    points = stop_points([stop for side in sides for stop in side if stop], network)

    def described(stop: Stop | None) -> dict[str, Any]:
        if stop is None:
            return {}
        (at,) = marker_points(np.array([(stop.lat, stop.lon)]), points[0, 1])
        return {"at": at, "note": stop.note}

    data: dict[str, Any] = {
        role: [
            {"name": str(name), "problem": why.get(index)} | described(stop)
            for index, (name, stop) in enumerate(zip(labels, side, strict=True))
        ]
        for role, side, labels, why in zip(("origins", "destinations"), sides, names, reasons, strict=True)
    }
    for unit, table in zip(("seconds", "metres"), tables, strict=True):
        data[unit] = np.where(np.isfinite(table), table, -1).round().astype(np.int64).tolist()
    data["notes"] = list(notes)
    units = units_at(*points[0])
    plain = _plain(data, units)
    return page_of_stops(
        "Travel times", "matrix.js", "showMatrix", data, points, network, tiles, units, plain
    )


def _plain(data: dict[str, Any], units: str) -> dict[str, Any]:
    """Return the times in words, from as many origins as a page without scripts has room for."""
    count = max(1, MOST_PLAIN_CELLS // max(1, len(data["destinations"])))

    def cell(destination: dict[str, Any], seconds: int, metres: int) -> dict[str, Any]:
        totals = f"{format_duration(seconds)} · {format_distance(metres, units)}"
        return destination | {"totals": totals if seconds >= 0 else "no route"}

    origins = [
        origin | {"to": [] if origin["problem"] else list(map(cell, data["destinations"], seconds, metres))}
        for origin, seconds, metres in zip(
            data["origins"][:count], data["seconds"], data["metres"], strict=False
        )
    ]
    left_out = [f"Only the first {count:,} origins have their times here."] * (count < len(data["origins"]))
    return {"notes": data["notes"] + left_out, "origins": origins + data["origins"][count:]}
