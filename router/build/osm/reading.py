"""Reading OSM files into an Extract, whatever the order of their objects.

There are two passes, and each holds one block in memory at a time. The first (inventory.py) lists what the
files hold. The second keeps the objects that matter: relations, then nodes, then ways with their points.
"""

import numpy as np
from shapely.geometry.base import BaseGeometry

from router.build.land.tags import is_land
from router.build.osm.census import Census
from router.build.osm.clipping import Clipper
from router.build.osm.columns import Gatherer, Vocabulary, gathered
from router.build.osm.inventory import Inventory, OsmFile
from router.build.osm.overlap import reconciled
from router.core.area import ORDER
from router.core.arrays import Array
from router.core.errors import MapFileError
from router.core.progress import Progress
from router.graph.extract import Extract, Nodes, Relations, Ways, positions_in
from router.graph.tags import Tags
from router.profiles.ferries import LINE_KEYS, is_line, lines_among
from router.profiles.kinds import are_walkways
from router.profiles.places import is_place
from router.profiles.signs import AREA_KEYS

# An object with any of these keys is kept, with all its tags.
ACCESS_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar", "hgv", "bicycle", "foot")
SIZE_KEYS = ("maxheight", "maxheight:physical", "maxwidth", "maxwidth:physical", "maxlength", "maxweight")
RULE_KEYS = tuple(
    key + when for key in (*SIZE_KEYS, "maxaxleload", *ACCESS_KEYS) for when in ("", ":conditional")
)
NODE_KEYS = ("highway", "barrier", "addr:housenumber", "name", "ford", "kerb", "kerb:height", *RULE_KEYS)
WAY_KEYS = ("highway", "route", "addr:housenumber", "addr:interpolation", "name")
AREA_TYPES = ("multipolygon", "boundary")  # the ways of such relations are kept whatever their tags


def read_extract(inventory: Inventory, name: str, area: BaseGeometry | None) -> Extract:
    """Return what the files hold within an area, or everywhere, with their overlap merged.

    Raises MapFileError if a file is damaged, if the area has no streets, or if the disk is full.
    """
    block_count = sum(len(blocks) for file in inventory.files for blocks in file.blocks.values())
    with Progress(f"Reading {name}", block_count) as progress:
        extract = _SecondPass(inventory, area, progress).extract(name)
    if area is not None and not extract.ways.tags.has("highway").any():
        west, south, east, north = area.bounds
        raise MapFileError(f"{name} has no streets in lat {south} to {north}, lon {west} to {east}. {ORDER}")
    return extract


class _SecondPass:
    def __init__(self, inventory: Inventory, area: BaseGeometry | None, progress: Progress) -> None:
        self.inventory, self.progress = inventory, progress
        self.clipper = None if area is None else Clipper(area)
        self.vocabulary = Vocabulary()
        self.nodes, self.ways, self.relations = Gatherer(Nodes), Gatherer(Ways), Gatherer(Relations)
        # Each file's copies of the roads of which another file's copy counts.
        self.spare_roads = {file: Gatherer(Ways) for file in inventory.files}

    def extract(self, name: str) -> Extract:
        files = self.inventory.files
        outline_ids = np.unique(np.concatenate([self.read_relations(file) for file in files]))
        for file in files:
            self.read_nodes(file)
            self.read_ways(file, outline_ids)
        names = self.vocabulary.names()
        del self.vocabulary
        nodes, ways = self.nodes.finish(*names), self.ways.finish(*names)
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
            sets, set_of = batch.tags.distinct(("type", *LINE_KEYS))
            is_area = np.array([tags.get("type", "").strip() in AREA_TYPES for tags in sets], np.bool_)[
                set_of
            ]
            is_wanted = np.array([_bears_on_roads(tags) for tags in sets], np.bool_)[set_of]
            is_wanted = np.where(is_area, batch.tags.has("name", "addr:housenumber", *AREA_KEYS), is_wanted)
            is_wanted |= is_area & (is_land(batch.tags) | is_place(batch.tags))
            is_wanted &= self.inventory.counts(file, batch)
            outline_ids.append(batch.subset(is_wanted & is_area).way_ids())
            outline_ids.append(lines_among(batch.subset(is_wanted)).way_ids())
            self.relations.add(self.vocabulary.renumbered(batch.subset(is_wanted)))
        return np.concatenate(outline_ids)

    def read_nodes(self, file: OsmFile) -> None:
        for batch in file.objects(Nodes, self.progress):
            nodes = batch.subset(batch.tags.has(*NODE_KEYS) | is_place(batch.tags))
            is_wanted = self.inventory.counts(file, nodes)
            if self.clipper:
                is_wanted &= self.clipper.holds(nodes.points_e7)
            self.nodes.add(self.vocabulary.renumbered(nodes.subset(is_wanted)))

    def read_ways(self, file: OsmFile, outline_ids: Array) -> None:
        census = Census()  # of the whole file, since a street with no nodes may have lain inside the area
        for batch in file.objects(Ways, self.progress):
            is_wanted = batch.tags.has(*WAY_KEYS) | are_walkways(batch.tags) | is_land(batch.tags)
            is_wanted |= is_place(batch.tags)
            ways = batch.subset(is_wanted | (positions_in(outline_ids, batch.ids) >= 0))
            self.inventory.locate(ways)
            census = census.counting(ways)
            if self.clipper:
                ways = self.clipper.clip_ways(ways, outline_ids)
            if not (counts := self.inventory.counts(file, ways)).all():
                spares = ways.subset(~counts & ways.tags.has("highway", "route"))
                self.spare_roads[file].add(self.vocabulary.renumbered(spares))
                ways = ways.subset(counts)
            self.ways.add(self.vocabulary.renumbered(ways))
        census.refuse_fragment(file.path)


def _bears_on_roads(tags: Tags) -> bool:
    """Tell whether a relation is a turn restriction, a street with its houses, or a ferry."""
    tags = {key: value.strip() for key, value in tags.items()}
    kind = tags.get("type", "")
    return kind.startswith("restriction") or kind in ("associatedStreet", "street") or is_line(tags)
