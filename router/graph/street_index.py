"""A packed R-tree of a map's edges, in which stops find their streets."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.graph.streets import Streets

# A packed R-tree whose root is the last box. A box with no children is edge number `first_child`.
BOX = np.dtype(
    [(side, "<i4") for side in ("south", "west", "north", "east")]
    + [("first_child", "<u4"), ("children", "<i4")]
)
FAN_OUT = 6


class StreetIndex(NamedTuple):
    boxes: Array
    edges: Array
    points: Array


def index_streets(streets: Streets) -> StreetIndex:
    """Edges lie in Hilbert order, so each run of them makes a compact box."""
    lat, lon = streets.points["lat_e7"], streets.points["lon_e7"]
    sides = {"south": lat, "west": lon, "north": lat, "east": lon}
    level = _enclose(sides, streets.edges["first_point"].astype(np.int64))
    level["first_child"] = np.arange(len(level))
    levels, first = [level], 0
    while len(level) > 1:
        starts = np.arange(0, len(level), FAN_OUT)
        parents = _enclose({side: level[side] for side in sides}, starts)
        parents["first_child"], parents["children"] = first + starts, np.diff(starts, append=len(level))
        first, level = first + len(level), parents
        levels.append(level)
    return StreetIndex(np.concatenate(levels), streets.edges, streets.points)


def _enclose(sides: dict[str, Array], starts: Array) -> Array:
    outermost = {"south": np.minimum, "west": np.minimum, "north": np.maximum, "east": np.maximum}
    return records(
        BOX, len(starts), **{side: outermost[side].reduceat(sides[side], starts) for side in sides}
    )
