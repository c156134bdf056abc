"""Gathering the obstacles of graph/obstacles.py from an extract."""

import numpy as np
import shapely

from router.core.arrays import Array, offsets, ranges, records
from router.core.geometry import E7, METRES_PER_E7, hilbert_order, lon_scale
from router.graph.extract import BLOCK_OBJECTS, Extract, Ways, positions_in
from router.graph.network import Network
from router.graph.obstacles import (
    BARRED_WAY,
    CLEARANCE_M,
    IN_THE_CLEAR,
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
from router.importer.outlines import unbroken_lines
from router.profiles.built_in import FOOT
from router.profiles.countries import way_regions
from router.profiles.doors import are_on_the_ground, obstacle_kinds
from router.profiles.travel import traversal_table
from router.storage.scratch import blocks

SEGMENTS_PER_LEAF = FAN_OUT - 1  # A box holds at most FAN_OUT items, and those of a leaf are points.


def build_obstacles(extract: Extract, network: Network) -> Obstacles:
    """Return the obstacles, and set IN_THE_CLEAR on the network's edges that are far from them all."""
    ways = extract.ways
    kinds = obstacle_kinds(ways.tags)
    if network.info.profile.mode == WALKING:
        barred = _barred_ways(ways, network)
        kinds[barred] = np.where(ways.tags.subset(barred).is_in("highway", ["steps"]), STEPS, BARRED_WAY)
    chosen = np.flatnonzero(kinds != NO_OBSTACLE)
    pieces = [_pieces(some, kinds[positions_in(ways.ids, some.ids)]) for some in ways.in_blocks(chosen)]
    points_e7, counts, piece_kinds = map(np.concatenate, zip(*pieces, strict=True))
    if not len(counts):
        return NO_OBSTACLES
    obstacles = _indexed(points_e7, counts, piece_kinds)
    _mark_clear_edges(network, obstacles)
    return obstacles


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


def _mark_clear_edges(network: Network, obstacles: Obstacles) -> None:
    """Compare the leaves of the two R-trees. An edge that is left unmarked only costs a closer look."""
    lines = obstacles.boxes[obstacles.boxes["is_leaf"] == 1]
    tree = shapely.STRtree(shapely.box(lines["west"], lines["south"], lines["east"], lines["north"]))
    leaves = network.boxes[network.boxes["is_leaf"] == 1]
    tall_e7 = CLEARANCE_M / METRES_PER_E7
    for block in blocks(len(leaves), BLOCK_OBJECTS):
        some = leaves[block]
        wide_e7 = tall_e7 / lon_scale(some["north"] / E7)
        west = some["west"] - wide_e7
        east = some["east"] + wide_e7
        is_clear = (west > -180 * E7) & (east < 180 * E7)
        is_clear[tree.query(shapely.box(west, some["south"] - tall_e7, east, some["north"] + tall_e7))[0]] = (
            False
        )
        clear = some[is_clear]
        network.streets.edges["flags"][ranges(clear["first"], clear["count"])] |= IN_THE_CLEAR
