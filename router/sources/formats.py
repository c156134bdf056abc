"""Turning OSM data in any of its formats into PBF, which is quick to read several times."""

import bz2
import gzip
import json
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import osmium
from osmium.osm import mutable

from router.core.errors import MapFileError

HISTORY_ADVICE = "Use a plain extract, or make one with `osmium time-filter`."
_COMPRESSIONS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": (".gz", gzip.open),
    b"BZ": (".bz2", bz2.open),
}
_BLOCK = 1 << 20


def as_pbf(path: Path, scratch: Path) -> Path:
    """Return the file itself or a converted copy. The content decides the format, as names often lie."""
    with path.open("rb") as file:
        suffix, opener = _COMPRESSIONS.get(file.read(2), ("", open))
    with opener(path, "rb") as file:
        head = file.read(4096)
    if not head:
        raise MapFileError(f"{path} is empty. Download or export it again.")
    if head[4:15] == b"\x0a\x09OSMHeader" and not suffix:
        return path
    copy = scratch / "copy.osm.pbf"
    output = osmium.io.File(str(copy), "pbf,pbf_compression=none,add_metadata=version,locations_on_ways=true")
    opening = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    with opener(path, "rb") as file, osmium.SimpleWriter(output) as writer:
        if opening == b"{":
            _copy_overpass_json(path, file, writer)
        elif opening == b"<" or head[:2] in (b"\xff\xfe", b"\xfe\xff"):
            _copy_xml(path, file, osmium.io.File(str(path.absolute()), f"osm{suffix}"), writer)
        else:
            raise MapFileError(
                f"{path} is not a map that router reads. Give it OSM data (.osm.pbf, .osm, .osm.gz, "
                ".osm.bz2 or Overpass JSON) or a prepared .router file."
            )
    return copy


def refuse_history(path: Path, source: osmium.io.File) -> None:
    with osmium.io.Reader(source, osmium.osm.NOTHING) as reader:
        if reader.header().has_multiple_object_versions:
            raise MapFileError(f"{path} is a history or change file, not a map. {HISTORY_ADVICE}")


def _refuse_remark(path: Path, remark: str) -> None:
    if "error" in remark.lower():
        raise MapFileError(
            f"{path} is incomplete: Overpass stopped with {remark.strip()!r}. Run the query again, "
            "on a smaller area or with a longer timeout."
        )


def _copy_xml(path: Path, file: IO[bytes], source: osmium.io.File, writer: osmium.SimpleWriter) -> None:
    refuse_history(path, source)
    deleted = _inspect_xml(path, file) if _may_hold_marks(file) else set()
    if not deleted:
        with osmium.io.Reader(source) as reader:
            osmium.apply(reader, writer)
        return
    for item in osmium.FileProcessor(source):
        if (item.type_str(), item.id) not in deleted:
            writer.add(item)


def _may_hold_marks(file: IO[bytes]) -> bool:
    """Tell, far quicker than parsing could, whether `_inspect_xml` might find anything."""
    tail = b""
    while block := file.read(_BLOCK):
        text = (tail + block).replace(b"\0", b"")  # without NULs, UTF-16 spells these words the same
        if b"<remark" in text or b'"delete"' in text or b"'delete'" in text:
            return True
        tail = block[-32:]
    return False


def _inspect_xml(path: Path, file: IO[bytes]) -> set[tuple[str, int]]:
    """Look for what osmium ignores: refuse Overpass's error remarks, and return JOSM's deletions."""
    deleted: set[tuple[str, int]] = set()
    parser = expat.ParserCreate()
    parser.buffer_text = True

    def start(name: str, attributes: dict[str, str]) -> None:
        if attributes.get("action") == "delete":
            deleted.add((name[0], int(attributes["id"])))
        parser.CharacterDataHandler = (lambda text: _refuse_remark(path, text)) if name == "remark" else None

    parser.StartElementHandler = start
    file.seek(0)
    parser.ParseFile(file)
    return deleted


def _copy_overpass_json(path: Path, file: IO[bytes], writer: osmium.SimpleWriter) -> None:
    reply = json.load(file)
    _refuse_remark(path, str(reply.get("remark", "")))
    if "elements" not in reply:
        raise MapFileError(f"{path} is JSON, but not an Overpass reply. GeoJSON lacks OSM's node ids.")
    elements = defaultdict(list)
    for element in reply["elements"]:
        elements[element["type"]].append(element)
    for node in elements["node"]:
        writer.add_node(mutable.Node(location=(node["lon"], node["lat"]), **_identity(node)))
    for way in elements["way"]:
        # `out geom` puts the coordinates on the ways, and may leave the nodes out.
        for node_id, point in zip(way["nodes"], way.get("geometry", ()), strict=False):
            if point:
                writer.add_node(mutable.Node(id=node_id, location=(point["lon"], point["lat"])))
        writer.add_way(mutable.Way(nodes=way["nodes"], **_identity(way)))
    for relation in elements["relation"]:
        members = [
            (member["type"][0], member["ref"], member["role"]) for member in relation.get("members", ())
        ]
        writer.add_relation(mutable.Relation(members=members, **_identity(relation)))


def _identity(element: dict[str, Any]) -> dict[str, Any]:
    return {"id": element["id"], "tags": element.get("tags", {})}
