"""Reading OSM files into an Extract, whatever the order of their objects.

There are two passes, and each holds one block of a large file in memory at a time. The first (inventory.py)
lists what the files hold. The second keeps the objects that matter: relations, then nodes, then ways with
their points.
"""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from router.core.area import ORDER
from router.core.arrays import Array, offsets
from router.core.errors import MapFileError
from router.core.geometry import E7
from router.core.progress import Progress
from router.graph.extract import (
    BLOCK_OBJECTS,
    KINDS,
    MISSING,
    Extract,
    Nodes,
    Relations,
    Tags,
    Ways,
    positions_in,
)
from router.importer.osm.batches import Gatherer, Vocabulary, gathered
from router.importer.osm.inventory import Inventory, OsmFile
from router.importer.osm.overlap import reconciled
from router.profiles.conditions import ACCESS_KEYS
from router.profiles.doors import is_station_door, is_wall_or_hall
from router.profiles.ferries import LINE_KEYS, is_line, lines_among
from router.profiles.kinds import AREA_KEYS, are_walkways
from router.profiles.places import is_land, is_place
from router.profiles.travel import CYCLE_ROUTE_KEYS, is_cycle_route
from router.storage.scratch import Column, blocks

# An object with any of these keys is kept, with all its tags.
SIZE_KEYS = ("maxheight", "maxheight:physical", "maxwidth", "maxwidth:physical", "maxlength", "maxweight")
RULE_KEYS = tuple(
    key + when for key in (*SIZE_KEYS, "maxaxleload", *ACCESS_KEYS) for when in ("", ":conditional")
)
NODE_KEYS = (
    "highway",
    "barrier",
    "entrance",
    "door",
    "step_count",
    "maxweightrating",
    *(f"access:{mode}" for mode in ACCESS_KEYS[1:]),
    "addr:housenumber",
    "name",
    "ford",
    "kerb",
    "kerb:height",
    *RULE_KEYS,
)
WAY_KEYS = ("highway", "route", "addr:housenumber", "addr:interpolation", "name")
AREA_TYPES = ("multipolygon", "boundary")  # the ways of such relations are kept whatever their tags


class Completeness(NamedTuple):
    """How many of a file's street nodes have a position. A node counts once for each street that passes it.

    This catches a file that has lost its nodes, although what is left of it reads without a fault.
    """

    missing_nodes: int = 0
    nodes: int = 0
    missing_streets: int = 0  # those with no node at all
    streets: int = 0

    def with_ways(self, ways: Ways) -> "Completeness":
        """Return these counts with more ways added."""
        is_street = ways.tags.has("highway")
        nodes = np.diff(ways.first)[is_street]
        placed = ways.count_in_each(ways.points_e7[:, 0] != MISSING)[is_street]
        return Completeness(
            missing_nodes=self.missing_nodes + int((nodes - placed).sum()),
            nodes=self.nodes + int(nodes.sum()),
            missing_streets=self.missing_streets + int((placed == 0).sum()),
            streets=self.streets + len(nodes),
        )

    def refuse_fragment(self, path: Path) -> None:
        """Raise MapFileError if too many streets have no node at all.

        A properly clipped extract may lack most nodes of its long streets, but it holds some part of every
        one.
        """
        lacks_most_nodes = 2 * self.missing_nodes > self.nodes
        if self.missing_streets > (0 if lacks_most_nodes else self.streets / 5):
            raise MapFileError(
                f"{path} is incomplete: it lacks {self.missing_nodes / self.nodes:.0%} of its streets' "
                f"nodes, and {self.missing_streets:,} of {self.streets:,} streets have none. If it was cut "
                "short, download it again, and if it was filtered, keep the nodes that ways refer to."
            )


class Clipper:
    """Keeps only what lies within an area, batch by batch, so that memory follows the area and not the file.

    It must see all the nodes and ways before the relations.
    """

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
        """Return the positions of the relations that have a kept member, or that enclose the area.

        A boundary round the area has no member inside it, but addresses may end in its name.
        """
        outline_ids = self._outline_ids.finish()
        boxes_e7 = self._outline_boxes_e7.finish()
        by_id = outline_ids.argsort()
        outline_ids = outline_ids[by_id]
        west, south, east, north = np.array(self._area.bounds) * E7
        is_kept = np.zeros(len(relations), np.bool_)
        for block in blocks(len(relations), BLOCK_OBJECTS):
            some = relations.subset(np.arange(block.start, block.stop))
            ids = some.members["id"]
            kinds = some.members["kind"]
            is_way = kinds == KINDS.index("w")
            is_held = is_way & (positions_in(ways.ids, ids) >= 0)
            is_held |= (kinds == KINDS.index("n")) & (positions_in(nodes.ids, ids) >= 0)
            rows = positions_in(outline_ids, ids)
            is_outline = is_way & (rows >= 0)
            reach = boxes_e7[by_id[rows[is_outline]]].T
            owners = np.repeat(np.arange(len(some)), np.diff(some.first))
            # A boundary counts as round the area if its ways reach past all four sides of the area's box.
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


def read_extract(
    inventory: Inventory, name: str, area: BaseGeometry | None, node_keys: Collection[str] = ()
) -> Extract:
    """Return what the files hold within an area, or everywhere, with their overlap merged.

    Nodes with any of `node_keys` are kept, besides those that every map needs.
    Raises MapFileError if a file is damaged, if the area has no streets, or if the disk is full.
    """
    block_count = sum(len(blocks) for file in inventory.files for blocks in file.blocks.values())
    with Progress(f"Reading {name}", block_count) as progress:
        extract = _SecondPass(inventory, area, node_keys, progress).extract(name)
    if area is not None and not extract.ways.tags.has("highway").any():
        west, south, east, north = area.bounds
        raise MapFileError(f"{name} has no streets in lat {south} to {north}, lon {west} to {east}. {ORDER}")
    return extract


class _SecondPass:
    def __init__(
        self, inventory: Inventory, area: BaseGeometry | None, node_keys: Collection[str], progress: Progress
    ) -> None:
        self.node_keys = (*NODE_KEYS, *node_keys)
        self.inventory = inventory
        self.progress = progress
        self.clipper = None if area is None else Clipper(area)
        self.vocabulary = Vocabulary()
        self.nodes = Gatherer(Nodes)
        self.ways = Gatherer(Ways)
        self.relations = Gatherer(Relations)
        # Each file's copies of the roads whose best copy is in another file. A spare may reach further.
        self.spare_roads = {file: Gatherer(Ways) for file in inventory.files}

    def extract(self, name: str) -> Extract:
        files = self.inventory.files
        outline_ids = np.unique(np.concatenate([self.read_relations(file) for file in files]))
        for file in files:
            self.read_nodes(file)
            self.read_ways(file, outline_ids)
        names = self.vocabulary.names()
        del self.vocabulary
        nodes = self.nodes.finish(*names)
        ways = self.ways.finish(*names)
        relations = self.relations.finish(*names)
        if self.clipper:
            relations = gathered(relations, self.clipper.relations_kept(relations, nodes, ways))
        extract = Extract(name, nodes, ways, relations)
        if len(files) == 1:
            return extract
        spares = {file: roads.finish(*names) for file, roads in self.spare_roads.items()}
        return reconciled(extract, self.inventory, spares)

    def read_relations(self, file: OsmFile) -> Array:
        """Gather the relations that matter, and return the ids of the ways of areas and ferries."""
        outline_ids = [np.empty(0, np.int64)]
        for batch in file.objects(Relations, self.progress):
            sets, set_of = batch.tags.distinct(("type", *LINE_KEYS, *CYCLE_ROUTE_KEYS))
            set_is_area = np.array([tags.get("type", "").strip() in AREA_TYPES for tags in sets], np.bool_)
            is_area = set_is_area[set_of]
            is_wanted = np.array([_concerns_roads(tags) for tags in sets], np.bool_)[set_of]
            is_wanted = np.where(is_area, batch.tags.has("name", "addr:housenumber", *AREA_KEYS), is_wanted)
            is_wanted |= is_area & (is_land(batch.tags) | is_place(batch.tags))
            is_wanted &= self.inventory.is_best_copy(file, batch)
            outline_ids.append(batch.subset(is_wanted & is_area).way_ids())
            outline_ids.append(lines_among(batch.subset(is_wanted)).way_ids())
            self.relations.add(self.vocabulary.renumbered(batch.subset(is_wanted)))
        return np.concatenate(outline_ids)

    def read_nodes(self, file: OsmFile) -> None:
        for batch in file.objects(Nodes, self.progress):
            nodes = batch.subset(
                batch.tags.has(*self.node_keys) | is_place(batch.tags) | is_station_door(batch.tags)
            )
            is_wanted = self.inventory.is_best_copy(file, nodes)
            if self.clipper:
                is_wanted &= self.clipper.holds(nodes.points_e7)
            self.nodes.add(self.vocabulary.renumbered(nodes.subset(is_wanted)))

    def read_ways(self, file: OsmFile, outline_ids: Array) -> None:
        # Count the whole file, not just the area, since a street with no nodes may have lain inside it.
        completeness = Completeness()
        for batch in file.objects(Ways, self.progress):
            is_wanted = batch.tags.has(*WAY_KEYS) | are_walkways(batch.tags) | is_land(batch.tags)
            is_wanted |= is_place(batch.tags) | is_wall_or_hall(batch.tags)
            is_wanted |= positions_in(outline_ids, batch.ids) >= 0
            # A way that another file edits is no spare either, or what the user cut off would return.
            ways = batch.subset(is_wanted & ~self.inventory.is_edited_elsewhere(file, batch))
            self.inventory.locate(ways)
            completeness = completeness.with_ways(ways)
            if self.clipper:
                ways = self.clipper.clip_ways(ways, outline_ids)
            if not (is_best := self.inventory.is_best_copy(file, ways)).all():
                spares = ways.subset(~is_best & ways.tags.has("highway", "route"))
                self.spare_roads[file].add(self.vocabulary.renumbered(spares))
                ways = ways.subset(is_best)
            self.ways.add(self.vocabulary.renumbered(ways))
        completeness.refuse_fragment(file.path)


def _concerns_roads(tags: Tags) -> bool:
    """Tell whether a relation is a turn restriction, a street with its houses, a ferry or a cycle route."""
    tags = {key: value.strip() for key, value in tags.items()}
    kind = tags.get("type", "")
    return (
        kind.startswith("restriction")
        or kind in ("associatedStreet", "street")
        or is_line(tags)
        or is_cycle_route(tags)
    )
