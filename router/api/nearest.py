"""The streets nearest to a point, whatever they are joined to."""

import math

import numpy as np

from router.api.stops import stop_request
from router.core.arrays import Array, ranges
from router.core.geometry import E7, METRES_PER_DEGREE, wrapped
from router.graph.network import Network
from router.graph.snap import STOP, StreetIndex, new_queue, snap
from router.search.graph import NONE

FIRST_REACH_M = 25


def nearest_streets(network: Network, lat: float, lon: float, count: int, within_m: float) -> Array:
    """Return a STOP on each of the nearest edges, nearest first."""
    found, reach_m = np.empty(0, STOP), 0.0
    while len(found) < count and reach_m < within_m:
        reach_m = min(max(2 * reach_m, FIRST_REACH_M), within_m)
        found = _nearest_within(network.index, lat, lon, count, reach_m)
    return found


def _nearest_within(index: StreetIndex, lat: float, lon: float, count: int, reach_m: float) -> Array:
    edges, least_m = _edges_near(index, lat, lon, reach_m)
    found: list[Array] = []
    for edge, bound_m in zip(edges, least_m, strict=True):
        if len(found) == count and bound_m > found[-1]["snap_m"][0]:
            break
        alone = index._replace(boxes=index.boxes[edge : edge + 1])  # an edge's box is a tree by itself
        stop = np.array([stop_request((lat, lon, None))], STOP)
        snap(alone, new_queue(alone), stop, float(reach_m), math.inf, 0.0)
        if stop["edge"][0] != NONE:
            found = sorted([*found, stop], key=lambda stop: stop["snap_m"][0])[:count]
    return np.concatenate([np.empty(0, STOP), *found])


def _edges_near(index: StreetIndex, lat: float, lon: float, reach_m: float) -> tuple[Array, Array]:
    """Return the edges whose boxes are within reach and how far those are, nearest first."""
    level = np.array([len(index.boxes) - 1])
    while True:
        south, west, north, east = (
            index.boxes[side][level] / E7 for side in ("south", "west", "north", "east")
        )
        across = np.abs(wrapped((west + east) / 2 - lon)) - (east - west) / 2
        up = np.maximum(south - lat, lat - north)
        away_m = METRES_PER_DEGREE * np.hypot(across.clip(0) * math.cos(math.radians(lat)), up.clip(0))
        boxes, away_m = index.boxes[level[away_m <= reach_m]], away_m[away_m <= reach_m]
        if not boxes["children"].any():
            order = np.argsort(away_m)
            return boxes["first_child"][order], away_m[order]
        level = ranges(boxes["first_child"], boxes["children"])
