"""The shapes of ways and areas, as far as the file holds their nodes."""

import numpy as np
import shapely

from router.core.arrays import Array, offsets
from router.core.geometry import E7, METRES_PER_E7
from router.graph.extract import MISSING, Relation, Ways, positions_in


def placed_ways(ways: Ways) -> Ways:
    """Return the ways without the nodes that the file lacks, and only those that have any left."""
    known = ways.points_e7[:, 0] != MISSING
    if known.all():
        return ways
    first = offsets(known)[ways.first]
    kept = np.flatnonzero(np.diff(first))
    first = np.append(first[kept], first[-1])
    return Ways(ways.ids[kept], ways.tags.subset(kept), first, ways.node_ids[known], ways.points_e7[known])


def unbroken_lines(ways: Ways, xy: Array) -> tuple[Array, Array]:
    """Return each run of two or more placed nodes as a line, and the position of its way.

    `xy` holds the coordinates that the lines are to have, a row for each of the ways' nodes.
    """
    is_placed = ways.points_e7[:, 0] != MISSING
    way_of = np.repeat(np.arange(len(ways)), np.diff(ways.first))
    runs = way_of + np.cumsum(~is_placed)
    is_kept = is_placed & (np.bincount(runs, is_placed)[runs] > 1)
    if not is_kept.any():
        return np.empty(0, object), way_of[:0]
    _, starts, numbers = np.unique(runs[is_kept], return_index=True, return_inverse=True)
    return np.asarray(shapely.linestrings(xy[is_kept], indices=numbers)), way_of[is_kept][starts]


def outline(ways: Ways, way: int) -> Array:
    points = ways.points_e7[ways.first[way] : ways.first[way + 1]]
    known: Array = points[points[:, 0] != MISSING]
    return known


def outlines(ways: Ways, relation: Relation) -> list[Array]:
    """Return the points of each of the relation's ways that the file holds."""
    ids = np.array([member.id for member in relation.members if member.kind == "w"], np.int64)
    lines = (outline(ways, way) for way in positions_in(ways.ids, ids).tolist() if way >= 0)
    return [line for line in lines if len(line)]


def centres(points: Array, first: Array) -> tuple[Array, Array]:
    """Return the middle of each run of points, and its radius in metres."""
    counts = np.diff(first)
    # Measured from each run's first point, so that a run may cross the 180th meridian.
    origins = points[first[:-1]].astype(np.int64)
    away = (points - np.repeat(origins, counts, axis=0) + 180 * E7) % (360 * E7) - 180 * E7
    middles = origins + np.add.reduceat(away, first[:-1]) // counts[:, None]
    middles[:, 1] = (middles[:, 1] + 180 * E7) % (360 * E7) - 180 * E7
    sides = np.maximum.reduceat(away, first[:-1]) - np.minimum.reduceat(away, first[:-1])
    radii_m = np.hypot(sides[:, 0], sides[:, 1] * np.cos(np.radians(middles[:, 0] / E7))) * METRES_PER_E7 / 2
    return middles, radii_m.astype(int)
