"""Reading an OSM file into an Extract, whatever the order of its objects."""

import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import osmium
from osmium.filter import KeyFilter

from router.build.osm import opl
from router.build.osm.damage import Census
from router.build.osm.formats import HISTORY_ADVICE, as_pbf, refuse_history
from router.build.osm.scratch import is_out_of_room, no_room_error, writing
from router.core.arrays import offsets
from router.core.errors import MapFileError
from router.core.progress import Progress
from router.graph.extract import KINDS, MEMBER, MISSING, Extract, Nodes, Relation, Relations, Ways
from router.graph.tags import TagTable

ACCESS_KEYS = ("access", "vehicle", "motor_vehicle", "motorcar", "hgv", "bicycle", "foot")
SIZE_KEYS = ("maxheight", "maxheight:physical", "maxwidth", "maxwidth:physical", "maxlength", "maxweight")
NODE_KEYS = ("highway", "barrier", "addr:housenumber", "name", *SIZE_KEYS, *ACCESS_KEYS)
WAY_KEYS = ("highway", "route", "addr:housenumber", "addr:interpolation", "name")
AREA_TYPES = ("multipolygon", "boundary")


def read_osm(path: Path) -> Extract:
    return read_with(Passes, path)


def read_with(passes: Callable[[Path, Path, Progress], "Passes"], path: Path) -> Extract:
    """Run the passes over a file, and turn whatever is wrong with it into a MapFileError."""
    try:
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
            Progress(f"Reading {path.name}", 4) as progress,
        ):
            return _in_columns(passes(path, Path(scratch), progress).extract())
    except opl.ManyVersionsError as error:
        raise MapFileError(
            f"{path} holds several versions of {error}, as a history file does. {HISTORY_ADVICE}"
        ) from None
    except (
        RuntimeError,
        osmium.InvalidLocationError,
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        ParseError,
        zlib.error,
    ) as error:
        if is_out_of_room(error):
            raise no_room_error() from error
        raise MapFileError(
            f"{path} cannot be read as OSM data ({error}). If it was cut short, download it again."
        ) from error


class Passes:
    """One pass for each kind of object, so that ways may come before their nodes.

    A subclass reads less by filtering `lines` and `way_lines`.
    """

    def __init__(self, path: Path, scratch: Path, progress: Progress) -> None:
        self.path, self.progress = path, progress
        # An absolute path is never taken for a URL, which osmium would download.
        self.source = osmium.io.File(str(as_pbf(path, scratch).absolute()), "pbf")
        refuse_history(path, self.source)
        self.text = scratch / "objects.opl"
        self.locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        self.locations.ignore_errors()
        progress.advance()

    def extract(self) -> Extract:
        tagged = self.lines(osmium.osm.RELATION, KeyFilter("type", "route"))
        relations = [relation for relation in opl.parse_relations(tagged) if _matters(relation)]
        self.progress.advance()
        nodes = opl.parse_nodes(self.lines(osmium.osm.NODE, self.locations, KeyFilter(*NODE_KEYS)))
        self.progress.advance()
        outlines = {
            m.id for r in relations if r.tags.get("type") in AREA_TYPES for m in r.members if m.kind == "w"
        }
        ways = opl.parse_ways(self.way_lines(outlines, self.locations))
        unplaced = ways.points_e7[:, 0] == MISSING
        if unplaced.any() and self.ways_carry_points():
            ways.points_e7[unplaced] = opl.parse_ways(self.way_lines(outlines)).points_e7[unplaced]
        self.locate_negative_ids(ways)
        self.census(ways).refuse_fragment(self.path)
        self.progress.advance()
        return Extract(self.path.name, nodes, ways, relations)

    def census(self, ways: Ways) -> Census:
        return Census().counting(ways, ways.points_e7[:, 0] != MISSING)

    def ways_carry_points(self) -> bool:
        """Tell whether ways may have coordinates of their own, which looking up their nodes overwrites."""
        with osmium.io.Reader(self.source, osmium.osm.NOTHING) as reader:
            features = [reader.header().get(f"pbf_optional_feature_{index}") for index in range(8)]
        return "LocationsOnWays" in features

    def lines(self, kind: osmium.osm.osm_entity_bits, *handlers: Any) -> Iterator[str]:
        output = osmium.io.File(str(self.text), opl.FORMAT)
        with osmium.io.Reader(self.source, kind) as reader, writing(output) as writer:
            osmium.apply(reader, *handlers, writer)
        with self.text.open(encoding="utf-8", newline="\n") as file:
            yield from file

    def way_lines(self, outlines: set[int], *handlers: Any) -> Iterator[str]:
        yield from self.lines(osmium.osm.WAY, KeyFilter(*WAY_KEYS), *handlers)
        # IdFilter takes a bit for every id up to the largest: bearable for ways, unlike for nodes.
        if wanted := [way_id for way_id in outlines if 0 < way_id < 1 << 32]:
            yield from self.lines(osmium.osm.WAY, osmium.filter.IdFilter(wanted), *handlers)

    def locate_negative_ids(self, ways: Ways) -> None:
        """Fill in the nodes that an editor has not uploaded yet, which osmium's index leaves out."""
        unplaced = np.flatnonzero((ways.node_ids < 0) & (ways.points_e7[:, 0] == MISSING))
        if len(unplaced):
            points = {
                node.id: (node.location.y, node.location.x)
                for node in osmium.FileProcessor(self.source, osmium.osm.NODE)
                if isinstance(node, osmium.osm.Node) and node.id < 0 and node.location.valid()
            }
            ways.points_e7[unplaced] = [
                points.get(n, (MISSING, MISSING)) for n in ways.node_ids[unplaced].tolist()
            ]


def _matters(relation: Relation) -> bool:
    tags = relation.tags
    kind = tags.get("type", "")
    if kind in AREA_TYPES:
        return "name" in tags or "addr:housenumber" in tags
    return kind.startswith("restriction") or kind == "associatedStreet" or tags.get("route") == "ferry"


def _in_columns(read: Any) -> Extract:
    nodes, ways, relations = sorted(read.nodes), read.ways, sorted(read.relations)
    roles = [{"": member.role} for relation in relations for member in relation.members]
    table = TagTable.of([*(n.tags for n in nodes), *ways.tags, *(r.tags for r in relations), *roles])
    ends = offsets([len(nodes), len(ways), len(relations), len(roles)])
    node_tags, way_tags, relation_tags, role_tags = (table.subset(slice(*pair)) for pair in pairwise(ends))
    members = np.array([(m.id, 0, KINDS.index(m.kind)) for r in relations for m in r.members], MEMBER)
    members["role"] = role_tags.column("")
    points = np.rint(np.reshape([(n.lat, n.lon) for n in nodes], (-1, 2)) * 1e7).astype(np.int32)
    first = offsets([len(r.members) for r in relations])
    return Extract(
        read.name,
        Nodes(np.array([n.id for n in nodes], np.int64), node_tags, points),
        replace(ways, tags=way_tags),
        Relations(np.array([r.id for r in relations], np.int64), relation_tags, first, members),
    )
