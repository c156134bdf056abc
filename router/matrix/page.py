"""The page of a matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.place import Stop
from router.graph.network import Network
from router.render.lines import marker_points
from router.render.many_stops import page_of_stops, stop_points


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
    points = stop_points([stop for side in sides for stop in side if stop], network.streets)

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
    return page_of_stops("Travel times", "matrix.js", "showMatrix", data, points, network, tiles)
