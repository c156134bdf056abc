"""How far OSM files' data reaches, and where their roads were cut.

A *loose end* is a node where a road ends and no other passes. Most are real dead ends. One at the rim of a
file, or on a kind of road that never just stops, is a *cut end*: the road probably goes on, off the map.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7
from router.core.progress import Progress
from router.graph.extract import MISSING, Extract, Nodes, Ways, positions_in
from router.graph.info import MAIN_ROADS, RIM_M, THROUGH_ROADS, is_inside
from router.importer.osm.inventory import Inventory, OsmFile
from router.storage.scratch import Column

# A file's stated box is believed if this share of its roads touch it. A few others complete its relations.
MIN_SHARE_TOUCHING = 0.95
MAX_BOX_DEG = 90  # a box as wide as this is a tool's default, and says nothing of the data
MIN_SEVERED = 5  # if this many main roads stop dead, the file was cut from a larger one


class Extent:
    """Where a map ends. A box is a south, west, north and east."""

    def __init__(self, extract: Extract, inventory: Inventory) -> None:
        self._ways = ways = extract.ways
        self._parts = []
        is_alone = len(inventory.files) == 1
        with Progress("Measuring the map", 1 + len(inventory.files)) as progress:
            self._is_route = ways.tags.has("highway") | ways.tags.is_in("route", ["ferry"])
            self._loose_ends = _loose_ends(ways, self._is_route)
            progress.advance()
            for file in inventory.files:
                if (part := _FileExtent(extract, file, self._is_route, self._loose_ends, is_alone)).box:
                    self._parts.append(part)
                progress.advance()

    def boxes(self) -> list[list[float]]:
        """Return the box of each file that has roads or houses."""
        return [part.box for part in self._parts]

    def is_stated(self) -> bool:
        """Tell whether any file states a box that fits its data."""
        return any(part.is_stated for part in self._parts)

    def cut_ends(self, holds: Callable[[Array], Array] | None = None) -> list[list[int]]:
        """Return the ids of the way and the node at each place from which roads may be missing.

        `holds` tells which (lat, lon) rows lie in the area, where it is known to have been asked for.
        """
        pairs = []
        with Progress("Finding cut roads", int(self._is_route.sum())) as progress:
            for ways in self._ways.in_blocks(self._is_route):
                roads = _RoadNodes(ways, self._loose_ends)
                is_cut = roads.leaving(holds(roads.points)) if holds else self._at_rims(roads)
                is_cut = roads.is_placed & (is_cut | roads.beside(~roads.is_placed))
                pairs += np.column_stack((ways.ids[roads.way_of], ways.node_ids))[is_cut].tolist()
                progress.advance(len(ways))
        return pairs

    def _at_rims(self, roads: "_RoadNodes") -> Array:
        """Tell which nodes are at the rim of one file that holds them, and well inside no other."""
        is_cut, is_whole = np.zeros((2, len(roads.points)), np.bool_)
        for part in self._parts:
            is_held = part.holds(roads.ways)
            is_at_rim = part.is_at_rim(roads)
            is_cut |= is_held & is_at_rim
            is_whole |= is_held & ~is_at_rim & is_inside(part.box, roads.points)
        remains: Array = is_cut & ~is_whole
        return remains


def _loose_ends(ways: Ways, is_route: Array) -> Array:
    """Return the sorted ids of the nodes at which one road or ferry ends, and which no other passes."""
    passed = Column(np.int64)
    for some in ways.in_blocks(is_route):
        passed.append(some.node_ids)
    node_ids = passed.finish()
    node_ids.sort()
    ends = np.sort(ways.node_ids[np.append(ways.first[:-1][is_route], ways.first[1:][is_route] - 1)])
    loose: Array = ends[node_ids.searchsorted(ends, "right") - node_ids.searchsorted(ends) == 1]
    return loose


class _RoadNodes:
    """The nodes of a block of roads and ferries. Each array has an entry for each node of each way."""

    def __init__(self, ways: Ways, loose_ends: Array) -> None:
        self.ways = ways
        self.way_of = np.repeat(np.arange(len(ways)), np.diff(ways.first))
        self.points = ways.points_e7 / E7
        self.is_placed = ways.points_e7[:, 0] != MISSING
        self.is_road = self.is_placed & ways.tags.has("highway")[self.way_of]
        self.is_end = np.zeros(len(self.way_of), np.bool_)
        self.is_end[ways.first[:-1]] = True
        self.is_end[ways.first[1:] - 1] = True
        self.is_loose = self.is_end & self.is_road
        self.is_loose[self.is_loose] = positions_in(loose_ends, ways.node_ids[self.is_loose]) >= 0
        is_through = ways.tags.is_in("highway", THROUGH_ROADS)
        self.is_through = is_through[self.way_of]
        # These roads come to a dead end only where a map is cut.
        never_ends = ways.tags.is_in("highway", MAIN_ROADS) | (
            is_through & ways.tags.is_in("oneway", ["yes"])
        )
        self.is_severed = self.is_loose & never_ends[self.way_of]

    def beside(self, flags: Array) -> Array:
        """Tell which entries have a flagged neighbour along their way."""
        is_joined = np.diff(self.way_of) == 0
        beside = np.zeros_like(flags)
        beside[1:] = is_joined & flags[:-1]
        beside[:-1] |= is_joined & flags[1:]
        return beside

    def leaving(self, inside: Array) -> Array:
        """Tell at which nodes a way has left the area, so that streets that join it may be missing.

        These are a road's first node outside, and any end of a road or ferry that lies outside.
        """
        leaving: Array = ~inside & (self.is_end | (self.is_road & self.beside(inside)))
        return leaving


class _FileExtent:
    """One file's part of a map. Its box is the one that it states, or else that of its roads and houses.

    Ferries and rivers are left out, as they run on far beyond an extract.
    """

    def __init__(
        self, extract: Extract, file: OsmFile, is_route: Array, loose_ends: Array, is_alone: bool
    ) -> None:
        self._file = file
        self._is_alone = is_alone
        stated = file.box if file.box and _is_plausible(file.box) else None
        road_count = touching_count = severed_count = 0
        is_complete = True
        corners = []
        ferry_corners = []
        least_north_easts = []
        greatest_south_wests = []
        for ways in extract.ways.in_blocks(is_route & file.holds(Ways, extract.ways.ids)):
            roads = _RoadNodes(ways, loose_ends)
            is_held = self.holds(ways)
            is_road = roads.is_road & is_held
            is_complete &= bool((roads.is_placed & is_held).all())
            severed_count += int(roads.is_severed.sum())
            ferry_corners += _corners(roads.points[roads.is_placed & is_held & ~is_road])
            if is_road.any():
                points = roads.points[is_road]
                starts = np.flatnonzero(np.diff(roads.way_of[is_road], prepend=-1))
                road_count += len(starts)
                if stated:
                    touching_count += int(np.logical_or.reduceat(is_inside(stated, points), starts).sum())
                corners += _corners(points)
                least_north_easts.append(np.maximum.reduceat(points, starts).min(axis=0))
                greatest_south_wests.append(np.minimum.reduceat(points, starts).max(axis=0))

        self.is_stated = bool(stated) and touching_count >= MIN_SHARE_TOUCHING * road_count
        # Some tools cut an extract by keeping, whole, every way that touches an area. Then no node is
        # missing, but main roads stop dead.
        self._has_whole_ways = severed_count >= MIN_SEVERED and is_complete
        self.box: list[float]
        if stated and self.is_stated:
            self.box = stated
            return
        if self._has_whole_ways:  # estimate that area as the smallest box that touches every road
            corners = [np.min(least_north_easts, axis=0), np.max(greatest_south_wests, axis=0)]
        corners = [*(corners or ferry_corners), *self._house_corners(extract)]
        self.box = np.ravel(_corners(np.array(corners))).tolist()

    def holds(self, ways: Ways) -> Array:
        """Tell, for each node of each way, whether this file gives it."""
        if self._is_alone:
            return np.ones(len(ways.node_ids), np.bool_)
        is_held = self._file.holds(Ways, ways.ids).repeat(np.diff(ways.first))
        if not self._file.has_points_on_ways:
            is_held &= self._file.holds(Nodes, ways.node_ids)
        return is_held

    def is_at_rim(self, roads: _RoadNodes) -> Array:
        is_at_rim: Array = roads.is_severed.copy()
        if self.is_stated:
            is_at_rim |= roads.is_loose & ~is_inside(self.box, roads.points, RIM_M)
        elif self._has_whole_ways:
            is_at_rim |= roads.is_loose & roads.is_through
        if self.is_stated or self._has_whole_ways:
            is_at_rim |= roads.leaving(is_inside(self.box, roads.points))
        return is_at_rim

    def _house_corners(self, extract: Extract) -> Iterator[Array]:
        ways = extract.ways
        nodes = extract.nodes
        for some in ways.in_blocks(ways.tags.has("addr:housenumber")):
            yield from _corners(some.points_e7[(some.points_e7[:, 0] != MISSING) & self.holds(some)] / E7)
        is_house = nodes.tags.has("addr:housenumber") & self._file.holds(Nodes, nodes.ids)
        yield from _corners(nodes.points_e7[is_house] / E7)


def _corners(points: Array) -> list[Array]:
    """Return the south-west and north-east corners of the points, if there are any."""
    columns = np.ascontiguousarray(points.T)  # NumPy reduces narrow rows far more slowly
    return [columns.min(axis=1), columns.max(axis=1)] if len(points) else []


def _is_plausible(box: Sequence[float]) -> bool:
    south, west, north, east = box
    return -90 <= south <= north <= 90 and -180 <= west <= east <= 180 and east - west < MAX_BOX_DEG
