"""From OSM to the land that pages draw behind the streets: water, parks, railways and the names of towns.

Shapes are shapely's, in the pixels of output/lines.py. `_Builder` makes them, a few thousand at a time.
`Packer` simplifies them for each level of detail and sorts them into compressed blocks.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, offsets
from router.core.geometry import E7
from router.core.progress import Progress
from router.graph.extract import MISSING, Extract, Relation, Ways, positions_in
from router.graph.info import MapInfo
from router.graph.land import BLOCK, CELL_BITS, KINDS, UNITS_PX, Land, row_key
from router.importer.outlines import clipped_area, enclosed, polygons_in, sea, unbroken_lines
from router.output.lines import WORLD_PX, pack, pixels
from router.profiles.places import NO_KIND, SETTLEMENT_KINDS, is_dry_road, land_kinds
from router.storage.scratch import blocks

# KINDS lists the areas first, up to "water", and then the lines. BEYOND is where the map cannot tell land
# from sea.
BEYOND, SEA, LAST_AREA = (KINDS.index(kind) for kind in ("beyond", "sea", "water"))
WAYS_AT_ONCE = 4_096
RELATIONS_AT_ONCE = 512
PATCH_BITS = 17  # shapes are taken in squares of 2 ** bits pixels
MAX_DRY_POINTS = 20_000  # the size of the sample of streets that tells which side of a clipped outline is dry
SURROUND_PX = 10_000  # the least sea that is drawn round a map that was not cut from a larger one


TOLERANCE_UNITS = 1
MIN_AREA_UNITS = 40  # smaller areas are specks
MAX_POINTS = 2_000  # a larger area is cut up, so that a view reads only its own part
# The coarsest level of detail at which each kind is drawn. Kinds that are not listed are drawn at all levels.
LAST_LEVEL = {"stream": 0, "siding": 0, "neighbourhood": 1, "suburb": 2, "village": 2, "beach": 1}
LAST_LEVELS = np.array([LAST_LEVEL.get(kind, len(UNITS_PX)) for kind in KINDS])


def build_land(extract: Extract, info: MapInfo) -> Land | None:
    """Return the land, or None if the extract has nothing but streets."""
    ways = extract.ways
    relations = extract.relations
    way_kinds = land_kinds(ways.tags)
    relation_kinds = land_kinds(relations.tags)
    is_area = (relation_kinds > SEA) & (relation_kinds <= LAST_AREA)
    areas = np.flatnonzero(is_area & relations.tags.is_in("type", ["multipolygon"]))
    # An outline that repeats its multipolygon's tags would fill the holes.
    for block in blocks(len(areas), RELATIONS_AT_ONCE):
        for relation, kind in zip(relations.subset(areas[block]), relation_kinds[areas[block]], strict=True):
            members = positions_in(ways.ids, _member_ids(relation, is_inner=False))
            way_kinds[members[(members >= 0) & (way_kinds[members] == kind)]] = NO_KIND

    builder = _Builder(extract, info)
    chosen = np.flatnonzero(way_kinds > SEA)
    with Progress("Drawing the land", len(chosen) + len(areas)) as progress:
        builder.add_sea(ways.subset(way_kinds == SEA))
        for batch in _nearby_batches(ways, chosen, WAYS_AT_ONCE):
            builder.add_ways(ways.subset(chosen[batch]), way_kinds[chosen[batch]])
            progress.advance(len(batch))
        areas = areas[np.diff(relations.first)[areas] > 0]
        leading = positions_in(ways.ids, relations.members["id"][relations.first[areas]])
        for batch in _nearby_batches(ways, leading.clip(0), RELATIONS_AT_ONCE):
            builder.add_multipolygons(list(relations.subset(areas[batch])), relation_kinds[areas[batch]])
            progress.advance(len(batch))
        builder.add_names()
    return builder.packer.finish()


class _Builder:
    def __init__(self, extract: Extract, info: MapInfo) -> None:
        self.extract = extract
        self.is_whole = info.is_whole
        self.packer = Packer()
        rings = [shapely.LineString(_pixels(np.array(ring) * E7)) for ring in info.coverage or []]
        self.frame = enclosed(np.array(rings, object))
        shapely.prepare(self.frame)

    @cached_property
    def dry(self) -> Array:
        """A point in the middle of each ordinary street, which shows where there cannot be water."""
        ways = self.extract.ways
        roads = np.flatnonzero(is_dry_road(ways.tags))
        middles = ways.points_e7[(ways.first[roads] + ways.first[roads + 1] - 1) // 2]
        return _pixels(middles[middles[:, 0] != MISSING])

    def add_sea(self, coast: Ways) -> None:
        lines = _lines(coast)[0]
        frame = self.frame
        if not len(lines):
            return
        # A map that was not cut from a larger one is framed by its streets alone, which may stop short of the
        # shore.
        if self.is_whole:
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
        ways = self.extract.ways
        shapes = []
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
        places = nodes.subset(nodes.tags.is_in("place", SETTLEMENT_KINDS) & (nodes.tags.column("name") > 0))
        tags = list(places.tags.dicts(("place", "name")))
        kinds = np.array([KINDS.index(SETTLEMENT_KINDS[one["place"]]) for one in tags], int)
        names = [" ".join(one["name"].replace(";", " / ").split()) for one in tags]
        self.packer.add_names(np.asarray(shapely.points(_pixels(places.points_e7))), kinds, names)

    def _clipped(self, outer: Array, inner: Array) -> BaseGeometry:
        if not len(outer) or not self.frame.area:
            return shapely.Polygon()
        return clipped_area(outer, inner, self.frame, self.dry[:: 1 + len(self.dry) // MAX_DRY_POINTS])

    def _add_areas(self, shapes: list[BaseGeometry], kinds: Array) -> None:
        parts, owners = shapely.get_parts(np.array(shapes, object), return_index=True)
        is_area = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
        self.packer.add_areas(parts[is_area], kinds[owners[is_area]])


def _pixels(points_e7: Array) -> Array:
    """Return points as pixels. Longitude 180 stays at the right edge, so that no shape spans the world."""
    return pixels((points_e7 / E7).clip(max=180 - 1 / E7), 0)


def _lines(ways: Ways) -> tuple[Array, Array]:
    """Return each run of two or more placed nodes as a line, and the position of its way."""
    return unbroken_lines(ways, _pixels(np.where(ways.points_e7 == MISSING, 0, ways.points_e7)))


def _all_meet(lines: Array) -> bool:
    """Tell whether there are lines, and none has a loose end."""
    return len(lines) > 0 and bool(shapely.MultiLineString(list(lines)).boundary.is_empty)


def _member_ids(relation: Relation, is_inner: bool) -> Array:
    ids = {m.id for m in relation.members if m.kind == "w" and (m.role == "inner") == is_inner}
    return np.array(sorted(ids), np.int64)


def _nearby_batches(ways: Ways, chosen: Array, count: int) -> Iterator[Array]:
    """Yield batches of up to `count` positions in `chosen`, each of ways that begin near each other."""
    patches = _pixels(ways.points_e7[ways.first[chosen]]).astype(np.int64) >> PATCH_BITS
    order = np.lexsort(patches.T)
    return (order[start : start + count] for start in range(0, len(order), count))


class Packer:
    """Simplifies shapes and packs them into blocks.

    No block holds shapes from two calls, so each call should bring shapes that lie close together.
    """

    def __init__(self) -> None:
        self._blocks: list[tuple[int, tuple[int, ...], bytes]] = []

    def add_areas(self, polygons: Array, kinds: Array) -> None:
        for level, unit_px in enumerate(UNITS_PX):
            is_kept = (shapely.area(polygons) >= MIN_AREA_UNITS * unit_px**2) & (LAST_LEVELS[kinds] >= level)
            polygons = polygons[is_kept]
            kinds = kinds[is_kept]
            simple = shapely.simplify(polygons, TOLERANCE_UNITS * unit_px, preserve_topology=False)
            polygons, owners = shapely.get_parts(simple, return_index=True)
            kinds = kinds[owners]
            pieces = [list(_cut_up(polygon)) for polygon in polygons]
            flat = np.array([piece for some in pieces for piece in some], object)
            # Wind holes against their outlines, so that a page can fill all areas of one kind as one path,
            # with no seams between the pieces.
            self._add(level, shapely.orient_polygons(flat), kinds.repeat([len(some) for some in pieces]))

    def add_lines(self, lines: Array, kinds: Array) -> None:
        joined = {
            kind: shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines[kinds == kind])))
            for kind in np.unique(kinds).tolist()
        }
        lines = np.concatenate([lines[:0], *joined.values()])
        kinds = np.array([kind for kind, some in joined.items() for _ in some], int)
        for level, unit_px in enumerate(UNITS_PX):
            is_kept = (shapely.length(lines) >= unit_px) & (LAST_LEVELS[kinds] >= level)
            lines = shapely.simplify(lines[is_kept], TOLERANCE_UNITS * unit_px, preserve_topology=False)
            kinds = kinds[is_kept]
            self._add(level, lines, kinds)

    def add_names(self, points: Array, kinds: Array, names: Sequence[str]) -> None:
        for level in range(len(UNITS_PX)):
            is_kept = LAST_LEVELS[kinds] >= level
            self._add(level, points[is_kept], kinds[is_kept], np.array(names, object)[is_kept])

    def finish(self) -> Land | None:
        if not self._blocks:
            return None
        rows, blocks, data = zip(*sorted(self._blocks), strict=True)
        first = offsets([len(each) for each in data])
        content = np.frombuffer(b"".join(data), np.uint8)
        return Land(np.array(rows, np.int64), np.array(list(blocks), BLOCK), first, content)

    def _add(self, level: int, shapes: Array, kinds: Array, names: Array | None = None) -> None:
        """Pack shapes into blocks. Each goes, by its corner, into the smallest grid cell that is as large."""
        if not len(shapes):
            return
        boxes = shapely.bounds(shapes).astype(np.int64)
        spans = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        choices = np.array(CELL_BITS)[level:]
        bits = choices[(1 << choices).searchsorted(spans)]
        rows = row_key(level, bits, boxes[:, 1])
        cells = np.column_stack((rows, boxes[:, 0] >> bits))
        # Within a cell, sort by kind and then by position, since small steps between shapes compress best.
        order = np.lexsort((boxes[:, 0], boxes[:, 1] >> (bits - 4), kinds, *cells.T))
        for own in np.split(order, 1 + np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1))):
            lines = shapes[own]
            tags = kinds[own].astype(np.int64)
            if shapely.get_dimensions(lines[0]) == 2:
                lines, owners = shapely.get_rings(lines, return_index=True)
                tags = tags[owners]
            labels = [] if names is None else names[own].tolist()
            if labels:
                tags += len(KINDS) * np.arange(len(labels))
            xy = np.rint(shapely.get_coordinates(lines) / UNITS_PX[level])
            text = "\n".join([pack(xy, shapely.get_num_coordinates(lines), tags), *labels]).encode()
            box = (*boxes[own, :2].min(axis=0), *boxes[own, 2:].max(axis=0))
            self._blocks.append((int(rows[own[0]]), (*box, len(text)), zlib.compress(text)))


def _cut_up(polygon: BaseGeometry) -> Iterator[BaseGeometry]:
    """Yield a polygon in pieces of at most MAX_POINTS, halving it along its longer side."""
    count = shapely.get_num_coordinates(polygon)
    if count <= MAX_POINTS:
        if count:
            yield polygon
        return
    left, top, right, bottom = polygon.bounds
    x = (left + right) / 2
    y = (top + bottom) / 2
    if right - left > bottom - top:
        halves = [shapely.box(left, top, x, bottom), shapely.box(x, top, right, bottom)]
    else:
        halves = [shapely.box(left, top, right, y), shapely.box(left, y, right, bottom)]
    for piece in polygons_in(shapely.intersection(shapely.make_valid(polygon), halves)):
        yield from _cut_up(piece)
