"""Simplifying shapes for each level of detail, and sorting them into blocks."""

import zlib
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.build.land.clipped import polygons_in
from router.core.arrays import Array, offsets
from router.graph.land import BLOCK, CELL_BITS, KINDS, UNITS_PX, Land, row_key
from router.render.lines import pack

TOLERANCE_UNITS = 1
LEAST_AREA_UNITS = 40  # smaller areas are specks
MOST_POINTS = 2_000  # a larger area is cut up, so that a view reads only its own part
# The last level that has each kind. The others are in all.
LAST_LEVEL = {"stream": 0, "siding": 0, "neighbourhood": 1, "suburb": 2, "village": 2, "beach": 1}
LAST_LEVELS = np.array([LAST_LEVEL.get(kind, len(UNITS_PX)) for kind in KINDS])


class Packer:
    """Give it shapes in batches that each lie close together, since no block holds those of two."""

    def __init__(self) -> None:
        self._blocks: list[tuple[int, tuple[int, ...], bytes]] = []

    def add_areas(self, polygons: Array, kinds: Array) -> None:
        for level, unit_px in enumerate(UNITS_PX):
            is_kept = (shapely.area(polygons) >= LEAST_AREA_UNITS * unit_px**2) & (
                LAST_LEVELS[kinds] >= level
            )
            polygons, kinds = polygons[is_kept], kinds[is_kept]
            simple = shapely.simplify(polygons, TOLERANCE_UNITS * unit_px, preserve_topology=False)
            polygons, owners = shapely.get_parts(simple, return_index=True)
            kinds = kinds[owners]
            pieces = [list(_cut_up(polygon)) for polygon in polygons]
            flat = np.array([piece for some in pieces for piece in some], object)
            # With holes wound the other way, a page can fill all of one kind at once, and no seam shows.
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
            self._add(level, lines, kinds := kinds[is_kept])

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
        if not len(shapes):
            return
        boxes = shapely.bounds(shapes).astype(np.int64)
        spans = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
        choices = np.array(CELL_BITS)[level:]
        bits = choices[(1 << choices).searchsorted(spans)]
        rows = row_key(level, bits, boxes[:, 1])
        cells = np.column_stack((rows, boxes[:, 0] >> bits))
        # Neighbours follow each other, since small steps pack best.
        order = np.lexsort((boxes[:, 0], boxes[:, 1] >> (bits - 4), kinds, *cells.T))
        for own in np.split(order, 1 + np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1))):
            lines, tags = shapes[own], kinds[own].astype(np.int64)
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
    count = shapely.get_num_coordinates(polygon)
    if count <= MOST_POINTS:
        if count:
            yield polygon
        return
    left, top, right, bottom = polygon.bounds
    x, y = (left + right) / 2, (top + bottom) / 2
    if right - left > bottom - top:
        halves = [shapely.box(left, top, x, bottom), shapely.box(x, top, right, bottom)]
    else:
        halves = [shapely.box(left, top, right, y), shapely.box(left, y, right, bottom)]
    for piece in polygons_in(shapely.intersection(shapely.make_valid(polygon), halves)):
        yield from _cut_up(piece)
