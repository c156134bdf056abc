"""Gathering the obstacles of graph/obstacles.py from an extract."""

import numpy as np
import shapely

from router.core.arrays import Array, offsets, ranges, records
from router.core.geometry import METRES_PER_E7, hilbert_order
from router.graph.extract import Extract, Ways, positions_in
from router.graph.network import Network
from router.graph.obstacles import (
    BARRED_WAY,
    NO_OBSTACLE,
    NO_OBSTACLES,
    OBSTACLE_POINT,
    STEPS,
    TOLERANCE_M,
    Obstacles,
)
from router.graph.profile import WALKING
from router.graph.streets import BOX, FAN_OUT, OUTERMOST, tree_above
from router.graph.turns import Permission
from router.importer.addresses.outlines import unbroken_lines
from router.profiles.built_in import FOOT
from router.profiles.countries import way_regions
from router.profiles.doors import are_on_the_ground, obstacle_kinds
from router.profiles.travel import traversal_table

SEGMENTS_PER_LEAF = FAN_OUT - 1  # A box holds at most FAN_OUT items, and those of a leaf are points.


def build_obstacles(extract: Extract, network: Network) -> Obstacles:
    ways = extract.ways
    kinds = obstacle_kinds(ways.tags)
    if network.info.profile.mode == WALKING:
        barred = _barred_ways(ways, network)
        kinds[barred] = np.where(ways.tags.subset(barred).is_in("highway", ["steps"]), STEPS, BARRED_WAY)
    chosen = np.flatnonzero(kinds != NO_OBSTACLE)
    pieces = [_pieces(some, kinds[positions_in(ways.ids, some.ids)]) for some in ways.in_blocks(chosen)]
    points_e7, counts, piece_kinds = map(np.concatenate, zip(*pieces, strict=True))
    return _indexed(points_e7, counts, piece_kinds) if len(counts) else NO_OBSTACLES


def _barred_ways(ways: Ways, network: Network) -> Array:
    """Return the positions of the ways that a walker can take, and the network's profile cannot."""
    is_left_out = positions_in(np.sort(network.streets.ways["id"]), ways.ids) < 0
    rows = np.flatnonzero(ways.tags.has("highway") & is_left_out)
    rows = rows[are_on_the_ground(ways.tags.subset(rows))]
    if not len(rows):
        return rows
    on_foot, _ = traversal_table(ways.tags.subset(rows), FOOT, way_regions(ways, rows))
    barred: Array = rows[(on_foot["access"] != Permission.CLOSED).any(axis=1)]
    return barred


def _pieces(ways: Ways, kinds: Array) -> tuple[Array, Array, Array]:
    """Simplify the ways and cut them into leaves. Return their points, and each leaf's count and kind."""
    lines, owners = unbroken_lines(ways, ways.points_e7)
    lines = shapely.simplify(lines, TOLERANCE_M / METRES_PER_E7, preserve_topology=False)
    first = offsets(shapely.get_num_coordinates(lines))
    segment_counts = np.maximum(np.diff(first) - 1, 0)
    piece_counts = -(-segment_counts // SEGMENTS_PER_LEAF)
    line_of = np.repeat(np.arange(len(lines)), piece_counts)
    starts = first[line_of] + SEGMENTS_PER_LEAF * ranges(np.zeros_like(piece_counts), piece_counts)
    counts = np.minimum(first[line_of + 1] - starts, SEGMENTS_PER_LEAF + 1)
    points_e7 = shapely.get_coordinates(lines).astype(np.int32)
    return points_e7[ranges(starts, counts)], counts, kinds[owners[line_of]]


def _indexed(points_e7: Array, counts: Array, kinds: Array) -> Obstacles:
    starts = offsets(counts)[:-1]
    order = hilbert_order(*points_e7[starts].astype(np.float64).T)
    lat, lon = points_e7[ranges(starts[order], counts[order])].T
    first = offsets(counts[order])[:-1]
    leaves = records(BOX, len(order), first=first, count=counts[order], is_leaf=1, rank=kinds[order])
    for field, coordinates in {"south": lat, "west": lon, "north": lat, "east": lon}.items():
        leaves[field] = OUTERMOST[field].reduceat(coordinates, first)
    return Obstacles(tree_above(leaves), records(OBSTACLE_POINT, len(lat), lat_e7=lat, lon_e7=lon))
