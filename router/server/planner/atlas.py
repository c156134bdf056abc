"""A map's streets, joined into long lines once, so that any view of them is quick to cut out."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array
from router.graph.streets import Streets
from router.render.backdrop import KINDS, STYLES, WEIGHTS, edge_tags, legend
from router.render.lines import WORLD_PX, joined_edges, pack
from router.server.planner.flat_lines import Lines

MAX_LINES = 50_000
MAX_POINTS = 150_000
EDGES_AT_ONCE = 20_000  # bounds shapely's memory. Edges lie in Hilbert order, so a run of them is compact.
MINOR_FROM_ZOOM = 13  # further out, the page paints no paths, tracks or service roads
# On the screen:
DETAIL_PX = 2
LEAST_SPAN_PX = 1
LEAST_NAMED_SPAN_PX = 30


class Atlas:
    """Lines in order of importance."""

    def __init__(self, streets: Streets, middle_lon: float) -> None:
        self._streets = streets
        edges = np.arange(len(streets.edges))
        runs = np.split(edges, edges[EDGES_AT_ONCE::EDGES_AT_ONCE])
        joined = (_joined(streets, run, middle_lon) for run in runs)
        xy, counts, boxes, tags = map(np.concatenate, zip(*joined, strict=True))
        spans, weights = np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T), WEIGHTS[tags % len(KINDS)]
        order = np.lexsort((-spans, -weights))
        self._lines, self._tags, self._spans = Lines(xy, counts).take(order), tags[order], spans[order]
        self._sides, self._is_minor = boxes[order].T.copy(), weights[order] == WEIGHTS.min()

    def view(self, box: Sequence[float], zoom: float) -> dict[str, Any]:
        """Return the data for a StreetLayer in (left, top, right, bottom), for zooms up to this one."""
        screen_px = WORLD_PX / 256 / 2**zoom
        left, top, right, bottom = self._sides
        is_shown = (right >= box[0]) & (bottom >= box[1]) & (left <= box[2]) & (top <= box[3])
        is_shown &= self._spans >= LEAST_SPAN_PX * screen_px
        if zoom < MINOR_FROM_ZOOM:
            is_shown &= ~self._is_minor
        shown = np.flatnonzero(is_shown)[:MAX_LINES]
        lines = self._lines.take(shown).coarsened(round(DETAIL_PX * screen_px))
        shown = shown[: lines.count_within(MAX_POINTS)]

        texts, styles = np.divmod(self._tags[shown], STYLES)
        has_room = self._spans[shown] >= LEAST_NAMED_SPAN_PX * screen_px
        layer, tags = legend(self._streets, np.where(has_room, texts, -1), styles)
        order = np.argsort(tags, kind="stable")  # small steps between tags pack best
        return layer | {"lines": pack(*lines.take(order), tags[order]) if len(order) else ""}


class Atlases:
    """Makes each map's atlas when it is first looked at, so a server that only answers the API has none."""

    def __init__(self, middle_lon: float) -> None:
        self._middle_lon, self._lock = middle_lon, threading.Lock()
        self._made: dict[Streets, Atlas] = {}

    def of(self, streets: Streets) -> Atlas:
        with self._lock:
            if streets not in self._made:
                self._made[streets] = Atlas(streets, self._middle_lon)
            return self._made[streets]


def _joined(streets: Streets, edges: Array, middle_lon: float) -> tuple[Array, ...]:
    """Return the joined edges' points, counts of points, boxes and tags."""
    lines, tags = joined_edges(streets, edges, edge_tags(streets, edges), middle_lon)
    xy = shapely.get_coordinates(lines).astype(np.int32)
    return xy, shapely.get_num_coordinates(lines), shapely.bounds(lines), tags
