"""Straight lines across a square, between the points where other ways meet it.

The shortest way across bends only at corners that jut into the square, so it lies in the visibility graph of
those corners and the entrances. All of that graph would swell the map, so a greedy spanner is kept
(Althöfer and others, 1993): a path is added only where those before it leave too long a detour.
"""

from itertools import pairwise

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array
from router.core.geometry import E7, METRES_PER_E7

# The detour that is put up with grows with the entrances, since their pairs are so many.
DETOUR_PER_ENTRANCE, MOST_DETOUR, SLACK_M = 0.005, 0.12, 1
MOST_CORNERS = 500  # with the entrances. A square with more is walked round.
GRAZING_M = 0.05  # rounding may put a line along the edge this far outside


def crossings(outlines: list[Array], points_e7: Array, is_entrance: Array, rims: list[Array]) -> list[Array]:
    """Return the pairs of points to join. Outlines list positions in `points_e7`, and include the holes'.

    `rims` are the outlines that can be walked along already.
    """
    away = (points_e7.astype(np.int64) - points_e7[0] + 180 * E7) % (360 * E7) - 180 * E7
    xy = away[:, ::-1] * (np.cos(np.radians(points_e7[0, 0] / E7)), 1) * METRES_PER_E7
    ground = shapely.build_area(shapely.MultiLineString([xy[line] for line in outlines]))
    if ground.is_empty or not ground.is_valid:
        return []
    before, after, juts = _corners(ground, xy)
    kept = np.concatenate((np.flatnonzero(is_entrance), np.flatnonzero(juts & ~is_entrance)))
    if len(kept) > MOST_CORNERS:
        return []
    entrance_count = int(is_entrance.sum())
    sight_m = _sight_lines(ground, xy[kept], before[kept], after[kept], entrance_count)
    walked_m = _along_rims(rims, xy, kept)
    return [kept[list(pair)] for pair in _spanner(sight_m, walked_m, entrance_count)]


def _cross(a: Array, b: Array) -> Array:
    product: Array = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def _corners(ground: BaseGeometry, xy: Array) -> tuple[Array, Array, Array]:
    """Return the steps from each point to its two neighbours, and whether it juts into the square."""
    position = {point: index for index, point in enumerate(map(tuple, xy.tolist()))}
    before, after = np.zeros_like(xy), np.zeros_like(xy)
    # In normal form, every ring has the ground on its right.
    for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(ground))):
        line = shapely.get_coordinates(ring)
        points = [position[point] for point in map(tuple, line[:-1].tolist())]
        after[points] = steps = line[1:] - line[:-1]
        before[points] = -np.roll(steps, 1, axis=0)
    return before, after, _cross(after, before) > 0


def _sight_lines(ground: BaseGeometry, xy: Array, before: Array, after: Array, entrances: int) -> Array:
    """Return the length of each line that stays on the ground and could be part of a shortest way, else 0."""
    steps = xy - xy[:, None]
    # A shortest way only touches a corner, with both of the corner's sides on one hand.
    touches = _cross(steps, before[:, None]) * _cross(steps, after[:, None]) >= 0
    touches[:entrances] = True
    ones, others = np.nonzero(np.triu(touches & touches.T, 1))
    roomy = ground.buffer(GRAZING_M, join_style="mitre")
    shapely.prepare(roomy)
    is_clear = shapely.contains_properly(roomy, shapely.linestrings(np.stack((xy[ones], xy[others]), axis=1)))
    ones, others = ones[is_clear], others[is_clear]
    sight_m = np.zeros(touches.shape)
    sight_m[ones, others] = sight_m[others, ones] = np.hypot(*steps[ones, others].T)
    return sight_m


def _along_rims(rims: list[Array], xy: Array, kept: Array) -> Array:
    """Return the distance between each two of the kept points along the rims."""
    is_kept = np.zeros(len(xy), np.bool_)
    is_kept[[*kept, *(line[end] for line in rims for end in (0, -1))]] = True
    number = is_kept.cumsum() - 1
    lengths_m = np.full((number[-1] + 1,) * 2, np.inf)
    for line in rims:
        along_m = np.append(0, np.hypot(*np.diff(xy[line], axis=0).T).cumsum())[is_kept[line]]
        stops = number[line[is_kept[line]]]
        np.minimum.at(lengths_m, (stops[:-1], stops[1:]), np.diff(along_m))
    walked_m: Array = shortest_path(lengths_m, "D", directed=False, indices=number[kept])[:, number[kept]]
    return walked_m


def _spanner(sight_m: Array, walked_m: Array, entrances: int) -> list[tuple[int, int]]:
    """Return the sight lines to add. `walked_m` is kept up to date with them."""
    best_m, parents = shortest_path(sight_m, "D", indices=range(entrances), return_predecessors=True)
    allowed_m = best_m * (1 + min(DETOUR_PER_ENTRANCE * entrances, MOST_DETOUR)) + SLACK_M
    starts, ends = np.nonzero(np.triu(walked_m[:entrances, :entrances] > allowed_m[:, :entrances]))
    order = best_m[starts, ends].argsort(kind="stable")
    added = []
    for start, end in zip(starts[order].tolist(), ends[order].tolist(), strict=True):
        if walked_m[start, end] <= allowed_m[start, end]:
            continue
        path = [end]
        while path[-1] != start:
            path.append(int(parents[start, path[-1]]))
        for one, other in pairwise(path):
            if walked_m[one, other] > sight_m[one, other] + GRAZING_M:
                added.append((one, other))
                through_m = walked_m[one, :, None] + sight_m[one, other] + walked_m[other]
                np.minimum(walked_m, np.minimum(through_m, through_m.T), out=walked_m)
    return added
