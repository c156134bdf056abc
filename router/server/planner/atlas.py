"""The streets of the planner's views, joined into long lines, and no more of them than a screen can show.

A line's *tag* is one number that holds its name and its style (see output/backdrop.py).
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges
from router.graph.network import Network
from router.graph.streets import Streets
from router.output.backdrop import (
    RANK_WEIGHTS,
    STREET_KINDS,
    STYLES,
    WEIGHTS,
    edge_tags,
    edges_between,
    land_in_view,
    legend,
)
from router.output.lines import WORLD_PX, joined_edges, pack

MAX_TOWN_EDGES = 120_000  # a map with no more edges has a single atlas
ENOUGH_EDGES = 30_000  # a view of a larger map takes in lesser roads until it has this many
KEPT_VIEWS = 8
MAX_LINES = 50_000
MAX_POINTS = 150_000
MINOR_FROM_ZOOM = 13  # further out, the page paints no paths, tracks or service roads
# These three are in pixels of the screen.
DETAIL_PX = 2  # points closer together than this are dropped
MIN_SPAN_PX = 1  # a shorter line is not sent
MIN_NAMED_SPAN_PX = 30  # a shorter line has no room for its name


class Lines(NamedTuple):
    """Lines that lie end to end in `xy`, in the pixels of output/lines.py."""

    xy: Array
    counts: Array

    def take(self, chosen: Array) -> "Lines":
        return Lines(self.xy[ranges(offsets(self.counts)[chosen], self.counts[chosen])], self.counts[chosen])

    def coarsened(self, cell_px: int) -> "Lines":
        """Keep each line's ends, and the points at which it enters another cell of a grid."""
        first = offsets(self.counts)
        x, y = (self.xy // cell_px).T
        is_kept = np.ones(len(self.xy), bool)
        is_kept[1:] = (x[1:] != x[:-1]) | (y[1:] != y[:-1])
        is_kept[first[:-1]] = is_kept[first[1:] - 1] = True
        return Lines(self.xy[is_kept], np.diff(offsets(is_kept.astype(np.int64))[first]))

    def count_within(self, max_points: int) -> int:
        """Return how many of the first lines have at most so many points in all."""
        return int(np.searchsorted(np.cumsum(self.counts), max_points, "right"))


class Atlas:
    """Some edges as lines in order of importance, so that any view of them is quick to cut out."""

    def __init__(self, streets: Streets, edges: Array, middle_lon: float) -> None:
        self._streets = streets
        xy, counts, tags = joined_edges(streets, edges, edge_tags(streets, edges), middle_lon)
        boxes = np.hstack(
            [outermost.reduceat(xy, offsets(counts)[:-1]) for outermost in (np.minimum, np.maximum)]
        )
        spans = np.hypot(*(boxes[:, 2:] - boxes[:, :2]).T)
        weights = WEIGHTS[tags % len(STREET_KINDS)]
        order = np.lexsort((-spans, -weights))
        self._lines = Lines(xy.astype(np.int32), counts).take(order)
        self._tags = tags[order]
        self._spans = spans[order]
        self._box_edges = boxes[order].T.copy()
        self._is_minor = weights[order] == WEIGHTS.min()

    def view(self, box: Sequence[float], zoom: float) -> dict[str, Any]:
        """Return the data for a StreetLayer in (left, top, right, bottom), for zooms up to this one."""
        screen_px = WORLD_PX / 256 / 2**zoom
        left, top, right, bottom = self._box_edges
        is_shown = (right >= box[0]) & (bottom >= box[1]) & (left <= box[2]) & (top <= box[3])
        is_shown &= self._spans >= MIN_SPAN_PX * screen_px
        if zoom < MINOR_FROM_ZOOM:
            is_shown &= ~self._is_minor
        shown = np.flatnonzero(is_shown)[:MAX_LINES]
        lines = self._lines.take(shown).coarsened(round(DETAIL_PX * screen_px))
        shown = shown[: lines.count_within(MAX_POINTS)]

        texts, styles = np.divmod(self._tags[shown], STYLES)
        has_room = self._spans[shown] >= MIN_NAMED_SPAN_PX * screen_px
        layer, tags = legend(self._streets, np.where(has_room, texts, -1), styles)
        order = np.argsort(tags, kind="stable")  # small steps between tags pack best
        return layer | {"lines": pack(*lines.take(order), tags[order]) if len(order) else ""}


class Atlases:
    """Makes atlases when they are first looked at, so a server that only answers the API has none.

    A town has one atlas. A larger map has one for each view, of the greatest roads in it.
    """

    def __init__(self, middle_lon: float) -> None:
        self._middle_lon = middle_lon
        self._lock = threading.Lock()
        self._whole: dict[Network, Atlas] = {}
        self._part = lru_cache(KEPT_VIEWS)(self._new_part)

    def view(self, network: Network, box: Sequence[float], zoom: float) -> dict[str, Any]:
        """Return the streets and land in (left, top, right, bottom), for zooms up to this one."""
        return self._streets(network, box, zoom) | {"land": land_in_view(network, box, zoom)}

    def _streets(self, network: Network, box: Sequence[float], zoom: float) -> dict[str, Any]:
        streets = network.streets
        if len(streets.edges) > MAX_TOWN_EDGES:
            atlas = self._part(network, tuple(box))
            return atlas.view(box, zoom) if atlas else {"kinds": list(STREET_KINDS), "names": [], "lines": ""}
        with self._lock:
            if network not in self._whole:
                self._whole[network] = Atlas(streets, np.arange(len(streets.edges)), self._middle_lon)
        return self._whole[network].view(box, zoom)

    def _new_part(self, network: Network, box: tuple[float, ...]) -> Atlas | None:
        """Take ever lesser roads until there are enough to fill a screen. An empty box has no atlas."""
        # Near the antimeridian, x runs on into the next copy of the world.
        corners = np.reshape(box, (2, 2)).clip((-WORLD_PX, 0), (2 * WORLD_PX, WORLD_PX))
        for rank in sorted(RANK_WEIGHTS):
            edges = edges_between(network, corners, rank)
            if len(edges) >= ENOUGH_EDGES:
                break
        return Atlas(network.streets, edges, self._middle_lon) if len(edges) else None
