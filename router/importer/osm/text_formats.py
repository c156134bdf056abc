"""Reading OSM XML and Overpass JSON. Text is slow to parse, so it is parsed once, into a temporary file."""

import json
import pickle
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np

from router.core.arrays import Array, Numbering, offsets
from router.core.errors import MapFileError
from router.core.geometry import E7
from router.graph.extract import MEMBER, MISSING, Nodes, Relations, Tags, TagTable, Ways
from router.importer.osm.batches import Batch, FileBlocks, Objects, history_error, unsupported_error
from router.storage.scratch import Column

TYPES = ("node", "way", "relation")  # in the order of KINDS
CLASSES = dict(zip(TYPES, (Nodes, Ways, Relations), strict=True))
BATCH_SIZE = 8000
NOWHERE = (MISSING, MISSING)


class _Element(NamedTuple):
    id: int
    version: int
    tags: Tags
    points_e7: list[tuple[int, int]]  # a node's own, or one for each node of a way
    parts: list[Any]  # a way's node ids, or the id, role and type of each of a relation's members


class _Spool:
    """Gathers elements into batches, and keeps those on disk."""

    def __init__(self) -> None:
        self._waiting: dict[str, list[_Element]] = {kind: [] for kind in TYPES}
        self._pickles = Column(np.uint8)
        self._ends = [0]

    def add(self, kind: str, osm_id: Any, version: Any) -> _Element:
        """Return a new element, which may be filled in until the next is added."""
        if len(self._waiting[kind]) == BATCH_SIZE:
            self._flush(kind)
        element = _Element(int(osm_id), int(version), {}, [], [])
        self._waiting[kind].append(element)
        return element

    def finish(self, box: list[float] | None) -> FileBlocks:
        for kind in TYPES:
            self._flush(kind)
        pickles = self._pickles.finish()
        return FileBlocks([partial(pickle.loads, pickles[a:b].data) for a, b in pairwise(self._ends)], box)

    def _flush(self, kind: str) -> None:
        if elements := self._waiting[kind]:
            versions = np.array([element.version for element in elements], np.int32)
            batch = Batch(_as_columns(kind, elements), versions)
            self._pickles.append(np.frombuffer(pickle.dumps([batch]), np.uint8))
            self._ends.append(len(self._pickles))
            elements.clear()


def _as_columns(kind: str, elements: list[_Element]) -> Objects:
    ids = np.array([element.id for element in elements], np.int64)
    first = offsets([len(element.parts) for element in elements])
    parts = [part for element in elements for part in element.parts]
    points_e7: Array = np.array([p for element in elements for p in element.points_e7], np.int32)
    all_tags = [element.tags for element in elements]
    if kind == "node":
        return Nodes(ids, TagTable.of(all_tags), points_e7)
    if kind == "way":
        return Ways(ids, TagTable.of(all_tags), first, np.array(parts, np.int64), points_e7.reshape(-1, 2))
    texts = Numbering()
    members = np.array([(int(ref), texts[role], TYPES.index(of)) for ref, role, of in parts], MEMBER)
    return Relations(ids, TagTable.of(all_tags, texts), first, members)


def _point_e7(given: Mapping[str, Any]) -> tuple[int, int]:
    if "lat" not in given or "lon" not in given:
        return NOWHERE
    lat = float(given["lat"])
    lon = float(given["lon"])
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise ValueError(f"({lat}, {lon}) is not a point")
    return round(lat * E7), round(lon * E7)


def _refuse_remark(path: Path, remark: str) -> None:
    if "error" in remark.lower():
        raise MapFileError(
            f"{path} is incomplete: Overpass stopped with {remark.strip()!r}. Run the query again, "
            "on a smaller area or with a longer timeout."
        )


class XmlReader:
    """Reads OSM XML piece by piece.

    It notes the objects that JOSM marks as changed or deleted, and skips the deleted ones, as it does
    Overpass's own elements such as <area>. It refuses history files, and replies that report an error.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._spool = _Spool()
        self._box: list[float] | None = None
        self._kind = ""  # of the last object that began; empty before the first
        self._element = _Element(0, 0, {}, [], [])
        self._remark: list[str] = []
        self._edited_ids: dict[type, list[int]] = defaultdict(list)
        self._no_value: str | None = None  # what the file's writer puts for a tag that an object lacks
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._start_root
        self._parser.EntityDeclHandler = self._refuse_entity

    def feed(self, data: bytes) -> None:
        self._parser.Parse(data)

    def finish(self) -> FileBlocks:
        self._parser.Parse(b"", True)
        del self._parser  # its handlers refer back to this reader, which would keep the spool alive
        edits = {kind: np.unique(np.array(ids, np.int64)) for kind, ids in self._edited_ids.items()}
        return self._spool.finish(self._box)._replace(edits=edits)

    def _refuse_entity(self, *_: object) -> NoReturn:
        raise unsupported_error(self._path, "it declares XML entities, which can expand without bound")

    def _start_root(self, name: str, attributes: dict[str, str]) -> None:
        if name == "osmChange":
            raise history_error(self._path)
        if name != "osm":
            raise unsupported_error(self._path, f"its top element is <{name}>, not <osm>")
        # Writers put all sorts of versions: OSMnx 1.x says "1". Only these had ways made of segments.
        if attributes.get("version") in ("0.3", "0.4"):
            raise unsupported_error(self._path, f"it is of version {attributes['version']}, not 0.6")
        if attributes.get("generator", "").startswith("OSMnx"):
            self._no_value = "nan"
        self._parser.StartElementHandler = self._start

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "nd":
            if self._kind == "way":
                self._element.parts.append(int(attributes["ref"]))
                self._element.points_e7.append(_point_e7(attributes))
        elif name == "tag":
            if (value := attributes.get("v", "")) != self._no_value:
                self._element.tags[attributes.get("k", "")] = value
        elif name == "member":
            if self._kind == "relation":
                member = attributes["ref"], attributes.get("role", ""), attributes["type"]
                self._element.parts.append(member)
        elif name in ("changeset", "area", "count") or attributes.get("action") == "delete":
            self._note_edit(name, attributes)
            self._kind = "ignored"
            self._element = _Element(0, 0, {}, [], [])
        elif name == "action" or attributes.get("visible") == "false":
            raise history_error(self._path)
        elif name in TYPES:
            self._note_edit(name, attributes)
            self._kind = name
            self._element = self._spool.add(name, attributes["id"], attributes.get("version", 0))
            if name == "node":
                self._element.points_e7.append(_point_e7(attributes))
        elif name == "bounds" and not self._kind and not self._box:
            sides = ("minlat", "minlon", "maxlat", "maxlon")
            self._box = [round(float(attributes.get(side, "nan")), 7) for side in sides]
        elif name == "remark":
            self._parser.CharacterDataHandler = self._remark.append
            self._parser.EndElementHandler = self._end_remark

    def _note_edit(self, name: str, attributes: dict[str, str]) -> None:
        if "action" in attributes and name in CLASSES:
            self._edited_ids[CLASSES[name]].append(int(attributes["id"]))

    def _end_remark(self, _name: str) -> None:
        _refuse_remark(self._path, "".join(self._remark))
        self._parser.CharacterDataHandler = None
        self._parser.EndElementHandler = None


def read_overpass_json(path: Path, file: IO[bytes]) -> FileBlocks:
    """Read a whole reply. Raises MapFileError if it is incomplete, or is some other JSON."""
    reply = json.load(file)
    _refuse_remark(path, str(reply.get("remark", "")))
    if "elements" not in reply:
        raise MapFileError(f"{path} is JSON, but not an Overpass reply. GeoJSON lacks OSM's node ids.")
    spool = _Spool()
    for given in reply["elements"]:
        if (kind := given["type"]) not in TYPES:
            continue
        if (kind == "node" and "lat" not in given) or (kind == "way" and "nodes" not in given):
            raise MapFileError(
                f"{path} lacks the nodes of its ways. "
                "End the Overpass query with `out geom;` or `out; >; out skel;`."
            )
        element = spool.add(kind, given["id"], given.get("version", 0))
        element.tags.update((_text(key), _text(value)) for key, value in given.get("tags", {}).items())
        if kind == "node":
            element.points_e7.append(_point_e7(given))
        elif kind == "relation":
            element.parts.extend((m["ref"], _text(m["role"]), m["type"]) for m in given.get("members", ()))
        else:
            element.parts.extend(map(int, given["nodes"]))
            element.points_e7.extend([NOWHERE] * len(element.parts))
            # `out geom` puts the coordinates on the ways, and may leave the nodes out.
            for node_id, point in zip(given["nodes"], given.get("geometry", ()), strict=False):
                spool.add("node", node_id, 0).points_e7.append(_point_e7(point or {}))
    return spool.finish(None)


def _text(text: object) -> str:
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(f"{text!r} is not valid as a tag or role")
    return text
