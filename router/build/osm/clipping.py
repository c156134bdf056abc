"""Keeping only what lies within an area, batch by batch, so that memory follows the area and not the file."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, offsets
from router.core.geometry import E7
from router.core.spill import Column, blocks
from router.graph.extract import KINDS, MISSING, Nodes, Relations, Ways, positions_in
from router.graph.tags import BLOCK_OBJECTS


class Clipper:
    """Give it all the nodes and ways, and then the relations."""

    def __init__(self, area: BaseGeometry) -> None:
        self._area = area
        shapely.prepare(area)
        self._outline_ids = Column(np.int64)
        self._outline_boxes_e7 = Column(np.int32, 4)  # south, west, north, east

    def holds(self, points_e7: Array) -> Array:
        """Tell which (lat, lon) rows lie in the area."""
        lat, lon = (points_e7 / E7).T
        west, south, east, north = self._area.bounds
        is_inside: Array = (south <= lat) & (lat <= north) & (west <= lon) & (lon <= east)
        is_inside[is_inside] = shapely.intersects_xy(self._area, lon[is_inside], lat[is_inside])
        return is_inside

    def clip_ways(self, ways: Ways, outline_ids: Array) -> Ways:
        """Return the ways that enter the area, and note how far those with the given ids reach."""
        self._note_boxes(ways.subset(positions_in(outline_ids, ways.ids) >= 0))
        is_inside = self.holds(ways.points_e7)
        # A way is broken at a missing node, so a road that leaves and comes back is not joined up.
        # Buildings stay whole, or their centres would move.
        is_road = ways.tags.has("highway", "route").repeat(np.diff(ways.first))
        ways.points_e7[is_road & ~is_inside] = MISSING
        return ways.subset(ways.count_in_each(is_inside) > 0)

    def relations_kept(self, relations: Relations, nodes: Nodes, ways: Ways) -> Array:
        """Return the positions of those with a member that was kept, and of boundaries round the area.

        Addresses may end in the name of such a boundary.
        """
        outline_ids, boxes_e7 = self._outline_ids.finish(), self._outline_boxes_e7.finish()
        by_id = outline_ids.argsort()
        outline_ids = outline_ids[by_id]
        west, south, east, north = np.array(self._area.bounds) * E7
        is_kept = np.zeros(len(relations), np.bool_)
        for block in blocks(len(relations), BLOCK_OBJECTS):
            some = relations.subset(np.arange(block.start, block.stop))
            ids, kinds = some.members["id"], some.members["kind"]
            is_way = kinds == KINDS.index("w")
            is_held = is_way & (positions_in(ways.ids, ids) >= 0)
            is_held |= (kinds == KINDS.index("n")) & (positions_in(nodes.ids, ids) >= 0)
            rows = positions_in(outline_ids, ids)
            is_outline = is_way & (rows >= 0)
            reach = boxes_e7[by_id[rows[is_outline]]].T
            owners = np.repeat(np.arange(len(some)), np.diff(some.first))
            encloses = some.tags.has("boundary")
            for is_beyond in (reach[0] <= south, reach[1] <= west, reach[2] >= north, reach[3] >= east):
                encloses &= np.bincount(owners[is_outline][is_beyond], minlength=len(some)) > 0
            is_kept[block] = encloses | (np.bincount(owners[is_held], minlength=len(some)) > 0)
        return np.flatnonzero(is_kept)

    def _note_boxes(self, ways: Ways) -> None:
        is_placed = ways.points_e7[:, 0] != MISSING
        counts = ways.count_in_each(is_placed)
        starts = offsets(counts)[:-1][counts > 0]
        corners = [side.reduceat(ways.points_e7[is_placed], starts) for side in (np.minimum, np.maximum)]
        self._outline_ids.append(ways.ids[counts > 0])
        self._outline_boxes_e7.append(np.hstack(corners))
