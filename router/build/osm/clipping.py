"""Reading only the part of an OSM file that lies within an area."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely
from shapely.geometry.base import BaseGeometry

from router.build.osm import opl
from router.build.osm.damage import Census
from router.build.osm.reading import Passes, read_with
from router.build.osm.scratch import locations_on_disk
from router.core.area import ORDER
from router.core.arrays import Array
from router.core.errors import MapFileError
from router.core.geometry import E7
from router.core.progress import Progress
from router.graph.extract import MISSING, Extract, Relation, Ways

BLOCK_LINES = 20_000


def read_osm_within(path: Path, area: BaseGeometry) -> Extract:
    extract = read_with(partial(_ClippingPasses, area=area), path)
    if not any("highway" in tags for tags in extract.ways.tags):
        west, south, east, north = area.bounds
        raise MapFileError(f"{path} has no streets in lat {south} to {north}, lon {west} to {east}. {ORDER}")
    return extract


class _ClippingPasses(Passes):
    """Drops what lies outside block by block, so that memory follows the area rather than the file."""

    def __init__(self, path: Path, scratch: Path, progress: Progress, area: BaseGeometry) -> None:
        super().__init__(path, scratch, progress)
        self.scratch = scratch
        self.censuses: list[Census] = []  # of the whole file, one for each pass over its ways
        self.area = area
        shapely.prepare(area)
        self.kept: set[int] = set()
        self.corners: dict[int, Array] = {}  # of each way in an outline

    def extract(self) -> Extract:
        # Any node may turn out to belong to a way that enters the area, so all locations go to disk.
        with locations_on_disk(self.scratch) as self.locations:
            whole = super().extract()
        ways, inside = whole.ways, self.inside(whole.ways)
        # A way is broken at a missing node, so a road that leaves and comes back is not joined up.
        # Buildings stay whole, or their centres would move.
        is_road = np.array(["highway" in tags or "route" in tags for tags in ways.tags], bool)
        ways.points_e7[is_road.repeat(np.diff(ways.first)) & ~inside] = MISSING
        ways = ways.subset(np.flatnonzero(ways.count_in_each(inside)))
        held = {"w": set(ways.ids.tolist()), "n": {node.id for node in whole.nodes}, "r": set()}
        relations = [
            relation
            for relation in whole.relations
            if any(member.id in held[member.kind] for member in relation.members) or self.encloses(relation)
        ]
        return Extract(whole.name, whole.nodes, ways, relations)

    def census(self, ways: Ways) -> Census:
        """Judge the whole file, since a street with no nodes may have lain inside the area."""
        return min(self.censuses, key=lambda census: census.missing_nodes)

    def inside(self, ways: Ways) -> Array:
        lat, lon = (ways.points_e7 / E7).T
        return np.asarray(shapely.intersects_xy(self.area, lon, lat))

    def encloses(self, relation: Relation) -> bool:
        """Tell whether a boundary seems to lie round the area: addresses may end in its name."""
        corners = [self.corners[m.id] for m in relation.members if m.kind == "w" and m.id in self.corners]
        if "boundary" not in relation.tags or not corners:
            return False
        return bool(shapely.multipoints(np.concatenate(corners)[:, ::-1] / E7).envelope.covers(self.area))

    def lines(self, kind: osmium.osm.osm_entity_bits, *handlers: Any) -> Iterator[str]:
        lines = super().lines(kind, *handlers)
        return self.nodes_inside(lines) if kind == osmium.osm.NODE else lines

    def nodes_inside(self, lines: Iterator[str]) -> Iterator[str]:
        while block := list(islice(lines, BLOCK_LINES)):
            points = [[float(field[1:] or "nan") for field in line.rsplit(None, 2)[1:]] for line in block]
            yield from compress(block, np.asarray(shapely.intersects_xy(self.area, points)))

    def way_lines(self, outlines: set[int], *handlers: Any) -> Iterator[str]:
        if handlers and self.ways_carry_points():
            # The pass that looks nodes up and the one that does not must yield the same ways.
            for _ in self.ways_inside(super().way_lines(outlines), outlines):
                pass
        return self.ways_inside(super().way_lines(outlines, *handlers), outlines)

    def ways_inside(self, lines: Iterable[str], outlines: set[int]) -> Iterator[str]:
        census = Census()
        while block := list(islice(lines, BLOCK_LINES)):
            ways = opl.parse_ways(block)
            # Nodes with negative ids are located later, and may prove to be inside.
            is_new = ways.node_ids < 0
            census = census.counting(ways, (ways.points_e7[:, 0] != MISSING) | is_new)
            self.kept.update(ways.ids[ways.count_in_each(self.inside(ways) | is_new) > 0].tolist())
            for way, way_id in enumerate(ways.ids.tolist()):
                if way_id in outlines:
                    points = ways.points_e7[ways.first[way] : ways.first[way + 1]]
                    if len(points := points[points[:, 0] != MISSING]):
                        self.corners[way_id] = np.array([points.min(axis=0), points.max(axis=0)])
            yield from (line for line in block if int(line[1 : line.index(" ")]) in self.kept)
        self.censuses.append(census)
