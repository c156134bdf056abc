"""Making the land of an extract, a few thousand shapes at a time."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.build.land.clipped import clipped_area, enclosed, polygons_in, sea
from router.build.land.packing import Packer
from router.build.land.tags import PLACES, is_dry_road, shape_kinds
from router.core.arrays import Array
from router.core.geometry import E7
from router.core.progress import Progress
from router.core.spill import blocks
from router.graph.extract import MISSING, Extract, Relation, Ways, positions_in
from router.graph.info import MapInfo
from router.graph.land import KINDS, Land
from router.render.lines import WORLD_PX, pixels

BEYOND, SEA, LAST_AREA = (KINDS.index(kind) for kind in ("beyond", "sea", "water"))
WAYS_AT_ONCE = 4_096
RELATIONS_AT_ONCE = 512
PATCH_BITS = 17  # shapes are taken in squares of 2 ** bits pixels
MOST_DRY_POINTS = 20_000  # that each clipped area is held against
SURROUND_PX = 10_000  # the least sea that is drawn round a map that was not cut from a larger one


def build_land(extract: Extract, info: MapInfo) -> Land | None:
    """Return the land, or None if the extract has nothing but streets."""
    ways, relations = extract.ways, extract.relations
    way_kinds, relation_kinds = shape_kinds(ways.tags), shape_kinds(relations.tags)
    is_area = (relation_kinds > SEA) & (relation_kinds <= LAST_AREA)
    areas = np.flatnonzero(is_area & relations.tags.is_in("type", ["multipolygon"]))
    # An outline that repeats its multipolygon's tags would fill the holes.
    for block in blocks(len(areas), RELATIONS_AT_ONCE):
        for relation, kind in zip(relations.subset(areas[block]), relation_kinds[areas[block]], strict=True):
            members = positions_in(ways.ids, _member_ids(relation, is_inner=False))
            way_kinds[members[(members >= 0) & (way_kinds[members] == kind)]] = -1

    builder, chosen = _Builder(extract, info), np.flatnonzero(way_kinds > SEA)
    with Progress("Drawing the land", len(chosen) + len(areas)) as progress:
        builder.add_sea(ways.subset(way_kinds == SEA))
        for batch in _by_place(ways, chosen, WAYS_AT_ONCE):
            builder.add_ways(ways.subset(chosen[batch]), way_kinds[chosen[batch]])
            progress.advance(len(batch))
        areas = areas[np.diff(relations.first)[areas] > 0]
        leading = positions_in(ways.ids, relations.members["id"][relations.first[areas]])
        for batch in _by_place(ways, leading.clip(0), RELATIONS_AT_ONCE):
            builder.add_multipolygons(list(relations.subset(areas[batch])), relation_kinds[areas[batch]])
            progress.advance(len(batch))
        builder.add_names()
    return builder.packer.finish()


class _Builder:
    def __init__(self, extract: Extract, info: MapInfo) -> None:
        self.extract, self.is_whole, self.packer = extract, info.is_whole, Packer()
        rings = [shapely.LineString(_pixels(np.array(ring) * E7)) for ring in info.coverage or []]
        self.frame = enclosed(np.array(rings, object))
        shapely.prepare(self.frame)

    @cached_property
    def dry(self) -> Array:
        """A point in the middle of each ordinary street."""
        ways = self.extract.ways
        roads = np.flatnonzero(is_dry_road(ways.tags))
        middles = ways.points_e7[(ways.first[roads] + ways.first[roads + 1] - 1) // 2]
        return _pixels(middles[middles[:, 0] != MISSING])

    def add_sea(self, coast: Ways) -> None:
        lines, frame = _lines(coast)[0], self.frame
        if not len(lines):
            return
        if self.is_whole:  # its frame is only the box of its streets, which may not reach the shore
            box = shapely.box(*shapely.total_bounds([frame, *lines]))
            is_island = shapely.is_closed(shapely.get_parts(shapely.line_merge(shapely.union_all(lines))))
            frame = box.buffer(SURROUND_PX + box.length / 16 if is_island.all() else 1, join_style="mitre")
        if not frame.area:
            return
        waters, known = sea(lines, frame, self.dry)
        if len(waters):
            beyond = polygons_in([shapely.box(0, 0, WORLD_PX, WORLD_PX) - known])
            self.packer.add_areas(
                np.append(waters, beyond), np.repeat([SEA, BEYOND], [len(waters), len(beyond)])
            )

    def add_ways(self, ways: Ways, kinds: Array) -> None:
        lines, owners = _lines(ways)
        is_line = kinds[owners] > LAST_AREA
        self.packer.add_lines(lines[is_line], kinds[owners[is_line]])

        is_ring = (ways.node_ids[ways.first[:-1]] == ways.node_ids[ways.first[1:] - 1]) & (kinds <= LAST_AREA)
        is_ring &= np.diff(ways.first) > 3
        is_clipped = ways.count_in_each(ways.points_e7[:, 0] == MISSING) > 0
        is_whole = (is_ring & ~is_clipped)[owners]
        xy, rings = shapely.get_coordinates(lines[is_whole], return_index=True)
        shapes = list(np.asarray(shapely.polygons(shapely.linearrings(xy, indices=rings)))) if len(xy) else []
        clipped = np.flatnonzero(is_ring & is_clipped)
        shapes += [self._clipped(lines[owners == way], lines[:0]) for way in clipped]
        self._add_areas(shapes, kinds[np.append(owners[is_whole], clipped)])

    def add_multipolygons(self, relations: list[Relation], kinds: Array) -> None:
        ways, shapes = self.extract.ways, []
        for relation in relations:
            members = [positions_in(ways.ids, _member_ids(relation, is_inner)) for is_inner in (False, True)]
            outer, inner = (_lines(ways.subset(some[some >= 0]))[0] for some in members)
            if all((some >= 0).all() for some in members) and _all_meet(np.append(outer, inner)):
                shapes.append(enclosed(outer) - enclosed(inner))
            else:
                shapes.append(self._clipped(outer, inner))
        self._add_areas(shapes, kinds)

    def add_names(self) -> None:
        nodes = self.extract.nodes
        places = nodes.subset(nodes.tags.is_in("place", PLACES) & (nodes.tags.column("name") > 0))
        tags = list(places.tags.dicts(("place", "name")))
        kinds = np.array([KINDS.index(PLACES[one["place"]]) for one in tags], int)
        names = [" ".join(one["name"].replace(";", " / ").split()) for one in tags]
        self.packer.add_names(np.asarray(shapely.points(_pixels(places.points_e7))), kinds, names)

    def _clipped(self, outer: Array, inner: Array) -> BaseGeometry:
        if not len(outer) or not self.frame.area:
            return shapely.Polygon()
        return clipped_area(outer, inner, self.frame, self.dry[:: 1 + len(self.dry) // MOST_DRY_POINTS])

    def _add_areas(self, shapes: list[BaseGeometry], kinds: Array) -> None:
        parts, owners = shapely.get_parts(np.array(shapes, object), return_index=True)
        is_area = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
        self.packer.add_areas(parts[is_area], kinds[owners[is_area]])


def _pixels(points_e7: Array) -> Array:
    """Longitude 180 stays at the right of the world, or a shape that ends there would span all of it."""
    return pixels((points_e7 / E7).clip(max=180 - 1 / E7), 0)


def _lines(ways: Ways) -> tuple[Array, Array]:
    """Return each run of two or more placed nodes as a line, and the position of its way."""
    is_placed = ways.points_e7[:, 0] != MISSING
    way_of = np.repeat(np.arange(len(ways)), np.diff(ways.first))
    runs = way_of + np.cumsum(~is_placed)
    is_kept = is_placed & (np.bincount(runs, is_placed)[runs] > 1)
    if not is_kept.any():
        return np.empty(0, object), way_of[:0]
    _, starts, numbers = np.unique(runs[is_kept], return_index=True, return_inverse=True)
    lines = shapely.linestrings(_pixels(ways.points_e7[is_kept]), indices=numbers)
    return np.asarray(lines), way_of[is_kept][starts]


def _all_meet(lines: Array) -> bool:
    """Tell whether there are lines, and none has a loose end."""
    return len(lines) > 0 and bool(shapely.MultiLineString(list(lines)).boundary.is_empty)


def _member_ids(relation: Relation, is_inner: bool) -> Array:
    ids = {m.id for m in relation.members if m.kind == "w" and (m.role == "inner") == is_inner}
    return np.array(sorted(ids), np.int64)


def _by_place(ways: Ways, chosen: Array, count: int) -> Iterator[Array]:
    """Yield positions in `chosen`, so many at a time, of ways that begin near each other."""
    patches = _pixels(ways.points_e7[ways.first[chosen]]).astype(np.int64) >> PATCH_BITS
    order = np.lexsort(patches.T)
    return (order[start : start + count] for start in range(0, len(order), count))
