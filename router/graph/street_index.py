"""A packed R-tree of a map's edges.

Edges lie in Hilbert order, so each run of them makes a compact box, and each run of boxes a larger one
(Kamel and Faloutsos, "On Packing R-trees", 1993). The root is the last box.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.core.geometry import E7, wrapped
from router.graph.streets import MINOR_RANK, Streets
from router.storage.store import Reader

# A box holds `count` boxes from `first` on or, if it is a leaf, edges. `rank` is that of its greatest road.
BOX = np.dtype(
    [(side, "<i4") for side in ("south", "west", "north", "east")]
    + [("first", "<u4"), ("count", "<i2"), ("is_leaf", "u1"), ("rank", "u1")]
)
EDGES_PER_LEAF = 4
FAN_OUT = 6
_OUTERMOST = {"south": np.minimum, "west": np.minimum, "north": np.maximum, "east": np.maximum}


class StreetIndex(NamedTuple):
    """What the kernels that snap stops need."""

    boxes: Array
    edges: Array
    points: Array


def build_boxes(streets: Streets) -> Array:
    lat = streets.points["lat_e7"]
    lon = streets.points["lon_e7"]
    first_points = streets.edges["first_point"][::EDGES_PER_LEAF].astype(np.int64)
    sides = {"south": lat, "west": lon, "north": lat, "east": lon}
    level = _group(streets.ranks(slice(None)), EDGES_PER_LEAF, 0)
    level["is_leaf"] = 1
    for side, outermost in _OUTERMOST.items():
        level[side] = outermost.reduceat(sides[side], first_points)
    crosses = level["east"].astype(np.int64) - level["west"] > 180 * E7  # the antimeridian lies within it
    level["west"][crosses] = -180 * E7
    level["east"][crosses] = 180 * E7
    levels = [level]
    first = 0
    while len(level) > 1:
        parents = _group(level["rank"], FAN_OUT, first)
        for side, outermost in _OUTERMOST.items():
            parents[side] = outermost.reduceat(level[side], np.arange(0, len(level), FAN_OUT))
        first = first + len(level)
        level = parents
        levels.append(level)
    return np.concatenate(levels)


def _group(ranks: Array, size: int, first: int) -> Array:
    """Return a box, as yet with no sides, for each run of things that have these ranks."""
    starts = np.arange(0, len(ranks), size)
    counts = np.diff(starts, append=len(ranks))
    least = np.minimum.reduceat(ranks, starts)
    return records(BOX, len(starts), first=first + starts, count=counts, rank=least)


def read_boxes(file: Reader, streets: Streets) -> Array:
    boxes = file.array("boxes", BOX, below={"count": FAN_OUT + 1, "is_leaf": 2})
    if file.is_new:  # each edge is in one leaf, and each box but the root in one later box, so walks end
        is_leaf = boxes["is_leaf"] == 1
        for level, total in ((boxes[is_leaf], len(streets.edges)), (boxes[~is_leaf], len(boxes) - 1)):
            file.require(np.array_equal(offsets(level["count"]), np.append(level["first"], total)), "boxes")
        ends = boxes["first"].astype(np.int64) + boxes["count"]
        file.require((is_leaf | (ends <= np.arange(len(boxes)))).all(), "boxes")
    return boxes


def edges_in(boxes: Array, streets: Streets, box: tuple[float, ...], least_rank: int = MINOR_RANK) -> Array:
    """Return the edges whose bounding boxes touch (south, west, north, east), which may reach past 180°."""
    south, west, north, east = box
    middle = (west + east) / 2
    half_width = (east - west) / 2
    inside = np.array([len(boxes) - 1])
    while True:
        level = boxes[inside]
        wests = level["west"] / E7
        easts = level["east"] / E7
        touches = np.abs(wrapped((wests + easts) / 2 - middle)) <= half_width + (easts - wests) / 2
        touches &= (level["north"] / E7 >= south) & (level["south"] / E7 <= north)
        level = level[touches & (level["rank"] <= least_rank)]
        inside = ranges(level["first"], level["count"])
        if level["is_leaf"].all():
            break
    if least_rank < MINOR_RANK:
        inside = inside[streets.ranks(inside) <= least_rank]
    if not len(inside):
        return inside
    points, counts = streets.shapes(inside)
    lat = points[:, 0]
    across = wrapped(points[:, 1] - middle)
    first = offsets(counts)[:-1]
    touches = (np.maximum.reduceat(lat, first) >= south) & (np.minimum.reduceat(lat, first) <= north)
    touches &= np.maximum.reduceat(across, first) >= -half_width
    touches &= np.minimum.reduceat(across, first) <= half_width
    return inside.compress(touches)
