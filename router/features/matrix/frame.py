"""A matrix for GeoPandas."""

from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array
from router.core.errors import InputError
from router.engine.stops import Stops
from router.output.saving import geo_frame

MAX_FRAME_CELLS = 4_000_000


def pairs_frame(
    origins: Stops, destinations: Stops, duration_s: Array, distance_m: Array, notes: list[str]
) -> Any:
    if duration_s.size > MAX_FRAME_CELLS:
        raise InputError(
            f"A layer holds {MAX_FRAME_CELLS:,} pairs, not {duration_s.size:,}. Use matrix_to_parquet."
        )
    rows, columns = np.indices(duration_s.shape).reshape(2, -1)
    (from_labels, starts), (to_labels, ends) = _described(origins), _described(destinations)
    positions = np.stack((starts[rows], ends[columns]), axis=1)
    is_placed = np.isfinite(positions).all(axis=(1, 2))
    positions[is_placed, :, 0] = np.unwrap(positions[is_placed, :, 0], period=360)
    lines = np.full(len(rows), None)
    lines[is_placed] = shapely.linestrings(positions[is_placed])
    table = {
        "origin": rows,
        "destination": columns,
        "from_found": from_labels[rows],
        "to_found": to_labels[columns],
        "distance_m": distance_m.ravel(),
        "duration_s": duration_s.ravel(),
    }
    return geo_frame(table | ({"notes": " | ".join(notes)} if notes else {}), lines)


def _described(stops: Stops) -> tuple[Array, Array]:
    """Return each stop's label and its (lon, lat), which is NaN if it could not be placed."""
    listed = list(stops)
    positions = [(stop.lon, stop.lat) if stop else (np.nan, np.nan) for stop in listed]
    return np.array([stop and stop.label for stop in listed], object), np.reshape(positions, (-1, 2))
