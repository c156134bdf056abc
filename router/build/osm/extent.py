"""How far an OSM file's data reaches, and where its roads were cut."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import osmium

from router.core.arrays import Array
from router.core.geometry import E7
from router.graph.coverage import MAIN_ROADS, RIM_M, THROUGH_ROADS, is_inside
from router.graph.extract import MISSING, Extract, Tags

# An extract holds the ways that touch its box, and a few more that complete its relations.
LEAST_SHARE_TOUCHING = 0.95
MAX_BOX_DEG = 90  # a box as wide as this is a tool's default, and says nothing of the data
LEAST_SEVERED = 5  # so many main roads that stop dead are no accident of mapping


class Extent:
    """The roads and ferries of an extract. Its arrays have an entry for each node of each way."""

    def __init__(self, path: Path, extract: Extract) -> None:
        self._extract = extract
        chosen = np.flatnonzero(
            ["highway" in tags or tags.get("route") == "ferry" for tags in extract.ways.tags]
        )
        self._ways = ways = extract.ways.subset(chosen)
        self._way_of = np.repeat(np.arange(len(ways)), np.diff(ways.first))
        self._points, self._is_placed = ways.points_e7 / E7, ways.points_e7[:, 0] != MISSING
        self._is_road = self._is_placed & self._on(lambda tags: "highway" in tags)
        self._is_end = ~self._beside(np.ones(len(self._way_of), np.bool_), both=True)
        _, node_of, uses = np.unique(ways.node_ids, return_inverse=True, return_counts=True)
        self._is_loose = self._is_end & self._is_road & (uses[node_of] == 1)
        self._is_severed = self._is_loose & self._on(_never_ends)
        self._stated = box if (box := _stated_box(path)) and self._bears_out(box) else None

    def box(self) -> list[float]:
        """Return the south, west, north and east that the file states, or else those of its roads and houses.

        Ferries and rivers are left out, as they run on far beyond an extract.
        """
        if self._stated:
            return self._stated
        ways, nodes = self._extract.ways, self._extract.nodes
        buildings = ways.subset(np.flatnonzero(["addr:housenumber" in tags for tags in ways.tags])).points_e7
        roads = self._is_road if self._is_road.any() else self._is_placed
        points = np.vstack(
            (
                self._least_box() if self._has_whole_ways_cut_out() else self._points[roads],
                buildings[buildings[:, 0] != MISSING] / E7,
                np.reshape(
                    [(node.lat, node.lon) for node in nodes if "addr:housenumber" in node.tags], (-1, 2)
                ),
            )
        )
        return [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()]

    def cut_ends(self, holds: Callable[[Array], Array] | None = None) -> list[list[int]]:
        """Return the ids of the way and the node at each place from which roads may be missing.

        `holds` tells which (lat, lon) rows lie in the area, where it is known to have been asked for.
        """
        if holds:
            is_cut = self._leaving(holds(self._points))
        else:
            is_cut = self._is_severed.copy()
            if self._stated:
                is_cut |= self._leaving(is_inside(self._stated, self._points))
                is_cut |= self._is_loose & ~is_inside(self._stated, self._points, RIM_M)
            elif self._has_whole_ways_cut_out():
                is_cut |= self._leaving(is_inside(self.box(), self._points))
                is_cut |= self._is_loose & self._on(lambda tags: tags.get("highway") in THROUGH_ROADS)
        is_cut = self._is_placed & (is_cut | self._beside(~self._is_placed))
        ids = np.column_stack((self._ways.ids[self._way_of], self._ways.node_ids))
        pairs: list[list[int]] = ids[is_cut].tolist()
        return pairs

    def _on(self, chooses: Callable[[Tags], bool]) -> Array:
        chosen: Array = np.array([chooses(tags) for tags in self._ways.tags], np.bool_)[self._way_of]
        return chosen

    def _beside(self, flags: Array, both: bool = False) -> Array:
        """Tell which entries have a flagged neighbour along their way, or two."""
        is_joined = np.diff(self._way_of) == 0
        before, after = np.append(False, is_joined & flags[:-1]), np.append(is_joined & flags[1:], False)
        beside: Array = before & after if both else before | after
        return beside

    def _leaving(self, inside: Array) -> Array:
        """Side streets may be missing from a road's first node outside, and from a ferry's far end."""
        leaving: Array = ~inside & (self._is_end | (self._is_road & self._beside(inside)))
        return leaving

    def _bears_out(self, box: Sequence[float]) -> bool:
        roads = self._way_of[self._is_road]
        touching = roads[is_inside(box, self._points[self._is_road])]
        is_touched = len(np.unique(touching)) >= LEAST_SHARE_TOUCHING * len(np.unique(roads))
        return is_touched and box[3] - box[1] < MAX_BOX_DEG

    def _has_whole_ways_cut_out(self) -> bool:
        """Tell whether this is a town's worth of the ways that touch some area, each kept whole."""
        return bool(self._is_severed.sum() >= LEAST_SEVERED and self._is_placed.all())

    def _least_box(self) -> Array:
        """Return two corners of the least box that no road lies wholly beyond."""
        points = self._points[self._is_road]
        first = np.flatnonzero(np.diff(self._way_of[self._is_road], prepend=-1))
        low, high = (
            np.maximum.reduceat(points, first).min(axis=0),
            np.minimum.reduceat(points, first).max(axis=0),
        )
        return np.array([low, high])


def _never_ends(tags: Tags) -> bool:
    """Tell whether this is a road that comes to a dead end only where a map is cut."""
    road_class = tags.get("highway")
    return road_class in MAIN_ROADS or (road_class in THROUGH_ROADS and tags.get("oneway") == "yes")


def _stated_box(path: Path) -> list[float] | None:
    for kind in ("pbf", "osm", "osm.gz", "osm.bz2"):  # the content decides, as names often lie
        with (
            contextlib.suppress(RuntimeError, ValueError, osmium.InvalidLocationError),
            osmium.io.Reader(osmium.io.File(str(path.absolute()), kind), osmium.osm.NOTHING) as reader,
        ):
            box = reader.header().box()
            low, high = box.bottom_left, box.top_right
            return [low.lat, low.lon, high.lat, high.lon] if box.valid() else None
    return None
