"""Two grids of latitude and longitude: a fine one finds houses, and a coarse one sorts out namesakes."""

import numpy as np

from router.core.arrays import Array, records
from router.core.geometry import E7, METRES_PER_E7
from router.geocode.records import Point, margins

CELL_E7 = 40_000  # the finest grid whose cells can be numbered in 32 bits
COLUMNS = 360 * E7 // CELL_E7

COARSE_E7 = 100_000
COARSE_COLUMNS = 360 * E7 // COARSE_E7
# A feature lies within `reach` coarse cells of its own. The greatest reach stands for any.
WHEREABOUTS = np.dtype([("row", "<i2"), ("column", "<i2"), ("reach", "u1"), ("rank", "u1")])
ANY_REACH = 255


def cells_of(lat: Array, lon: Array) -> Array:
    row = (lat + 90 * E7) // CELL_E7
    cells: Array = row.astype("<u4") * COLUMNS + (lon // CELL_E7 % COLUMNS).astype("<u4")
    return cells


def cell_runs(point: Point, reach_m: float) -> tuple[Array, Array]:
    """Return the first and the last cell of each run that comes this near to the point."""
    (lat, lon), (tall, wide) = point, margins(point, reach_m)
    south, north = (int(np.clip(lat + 90 * E7 + side, 0, 180 * E7) // CELL_E7) for side in (-tall, tall))
    west, east = (int((lon + side) // CELL_E7 % COLUMNS) for side in (-wide, wide))
    if wide > 90 * E7:
        west = 0
        east = COLUMNS - 1
    spans = [(west, east)] if west <= east else [(0, east), (west, COLUMNS - 1)]
    runs = [(row * COLUMNS + a, row * COLUMNS + b) for row in range(south, north + 1) for a, b in spans]
    first, last = np.array(runs, "<u4").T
    return first, last


def whereabouts_of(features: Array, centres: Array) -> Array:
    cell_m = COARSE_E7 * METRES_PER_E7 * np.cos(np.radians(centres["lat"] / E7))
    return records(
        WHEREABOUTS,
        len(features),
        row=centres["lat"] // COARSE_E7,
        column=centres["lon"] // COARSE_E7,
        reach=np.minimum(np.ceil(features["radius_m"] / cell_m), ANY_REACH),
        rank=features["rank"],
    )


def may_reach(whereabouts: Array, boxes: Array, reach_m: float) -> Array:
    """Tell for each feature whether it may come this near to any box, a row of south, west, north, east."""
    _, wide = margins((int(np.abs(boxes[:, ::2]).max()), 0), reach_m)
    reach = whereabouts["reach"] + np.ceil(wide / COARSE_E7)
    reach[whereabouts["reach"] == ANY_REACH] = np.inf
    cells = boxes // COARSE_E7

    def touch(chosen: Array, cells: Array) -> Array:
        south, west, north, east = cells.T[:, :, None]
        row = whereabouts["row"][chosen]
        column = whereabouts["column"][chosen]
        more = reach[chosen]
        touches = (south - more <= row) & (row <= north + more)
        touches &= (column - west + more.clip(max=COARSE_COLUMNS)) % COARSE_COLUMNS <= east - west + 2 * more
        return np.compress(touches.any(axis=0), chosen)

    # The box around all of them settles it for a town. It does not for many towns of one name.
    around = np.concatenate((cells[:, :2].min(axis=0), cells[:, 2:].max(axis=0)))
    chosen = touch(np.arange(len(whereabouts)), around[None])
    if len(chosen) > 16:
        chosen = touch(chosen, np.unique(cells, axis=0))
    reaches = np.zeros(len(whereabouts), bool)
    reaches[chosen] = True
    return reaches
