"""Turning OSM data in any of its formats into PBF, which is quick to read several times."""

import bz2
import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import osmium
from osmium.osm import mutable

from router.build.osm.damage import refuse_broken_pbf
from router.build.osm.scratch import writing
from router.core.errors import MapFileError

HISTORY_ADVICE = "Use a plain extract, or make one with `osmium time-filter`."
_COMPRESSIONS: dict[bytes, tuple[str, Callable[..., Any]]] = {
    b"\x1f\x8b": (".gz", gzip.open),
    b"BZ": (".bz2", bz2.open),
}
_BLOCK = 1 << 20
MAX_EXPANSION = 100  # OSM XML packs about tenfold
ALWAYS_UNPACKED = 32 << 20
# Signs of XML that osmium would misread or reject.
_MARKS = (b"<remark", b"<action", b"<center", b"</member>", b'"delete"', b"'delete'", b'visible="false"')


def as_pbf(path: Path, scratch: Path) -> Path:
    """Return the file itself or a converted copy. The content decides the format, as names often lie."""
    with path.open("rb") as file:
        suffix, opener = _COMPRESSIONS.get(file.read(2), ("", open))
    with opener(path, "rb") as file:
        head = file.read(4096)
    if not head:
        raise MapFileError(f"{path} is empty. Download or export it again.")
    if head[4:15] == b"\x0a\x09OSMHeader" and not suffix:
        refuse_broken_pbf(path)
        return path
    if suffix:
        with opener(path, "rb") as file:
            _refuse_expansion(path, file)
    copy = scratch / "copy.osm.pbf"
    output = osmium.io.File(str(copy), "pbf,pbf_compression=none,add_metadata=version,locations_on_ways=true")
    opening = head.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    with opener(path, "rb") as file, writing(output) as writer:
        if opening == b"{":
            _copy_overpass_json(path, file, writer)
        elif opening == b"<" or head[:2] in (b"\xff\xfe", b"\xfe\xff"):
            _copy_xml(path, file, osmium.io.File(str(path.absolute()), f"osm{suffix}"), scratch, writer)
        else:
            raise MapFileError(
                f"{path} is not a map that router reads. Give it OSM data (.osm.pbf, .osm, .osm.gz, "
                ".osm.bz2 or Overpass JSON) or a prepared .router file."
            )
    return copy


def _refuse_expansion(path: Path, file: IO[bytes]) -> None:
    """Stop as soon as a compressed file has unpacked to far more than map data ever does."""
    limit, unpacked = max(MAX_EXPANSION * path.stat().st_size, ALWAYS_UNPACKED), 0
    while block := file.read(_BLOCK):
        if (unpacked := unpacked + len(block)) > limit:
            raise MapFileError(
                f"{path} unpacks to over {MAX_EXPANSION} times its size. If it is a map, unpack it first."
            )


def refuse_history(path: Path, source: osmium.io.File) -> None:
    with osmium.io.Reader(source, osmium.osm.NOTHING) as reader:
        if reader.header().has_multiple_object_versions:
            raise _history_error(path)


def _history_error(path: Path) -> MapFileError:
    return MapFileError(f"{path} is a history or change file, not a map. {HISTORY_ADVICE}")


def _refuse_remark(path: Path, remark: str) -> None:
    if "error" in remark.lower():
        raise MapFileError(
            f"{path} is incomplete: Overpass stopped with {remark.strip()!r}. Run the query again, "
            "on a smaller area or with a longer timeout."
        )


def _copy_xml(
    path: Path, file: IO[bytes], source: osmium.io.File, scratch: Path, writer: osmium.SimpleWriter
) -> None:
    refuse_history(path, source)
    if _may_hold_marks(file):
        file.seek(0)
        tidied = scratch / "tidied.osm"
        with tidied.open("w", encoding="utf-8") as output:
            output.writelines(_tidied_xml(path, file))
        source = osmium.io.File(str(tidied))
    with osmium.io.Reader(source) as reader:
        osmium.apply(reader, writer)


def _may_hold_marks(file: IO[bytes]) -> bool:
    """Tell, far quicker than parsing could, whether `_tidied_xml` has anything to do."""
    tail = b""
    while block := file.read(_BLOCK):
        text = (tail + block).replace(b"\0", b"")  # without NULs, UTF-16 spells these words the same
        if any(mark in text for mark in _MARKS):
            return True
        tail = block[-32:]
    return False


def _tidied_xml(path: Path, file: IO[bytes]) -> Iterator[str]:
    """Yield the XML less JOSM's deletions and Overpass's additions. Refuse error remarks and history."""
    events = ElementTree.iterparse(file, ("start", "end"))
    _, root = next(events)
    yield '<osm version="0.6">'
    for event, element in events:
        if event == "start" or element.get("action") == "delete":
            continue
        if element.tag == "action" or element.get("visible") == "false":
            raise _history_error(path)
        if element.tag == "remark":
            _refuse_remark(path, element.text or "")
        elif element.tag == "member":
            del element[:]
        elif element.tag in ("node", "way", "relation"):
            element[:] = [child for child in element if child.tag != "center"]
            yield ElementTree.tostring(element, "unicode")
            root.clear()
    yield "</osm>"


def _copy_overpass_json(path: Path, file: IO[bytes], writer: osmium.SimpleWriter) -> None:
    reply = json.load(file)
    _refuse_remark(path, str(reply.get("remark", "")))
    if "elements" not in reply:
        raise MapFileError(f"{path} is JSON, but not an Overpass reply. GeoJSON lacks OSM's node ids.")
    elements = defaultdict(list)
    for element in reply["elements"]:
        elements[element["type"]].append(element)
    if any("lat" not in node for node in elements["node"]) or any(
        "nodes" not in way for way in elements["way"]
    ):
        raise MapFileError(
            f"{path} lacks the nodes of its ways. "
            "End the Overpass query with `out geom;` or `out; >; out skel;`."
        )
    for node in elements["node"]:
        writer.add_node(mutable.Node(location=_location(node), **_identity(node)))
    for way in elements["way"]:
        # `out geom` puts the coordinates on the ways, and may leave the nodes out.
        for node_id, point in zip(way["nodes"], way.get("geometry", ()), strict=False):
            if point:
                writer.add_node(mutable.Node(id=node_id, location=_location(point)))
        writer.add_way(mutable.Way(nodes=way["nodes"], **_identity(way)))
    for relation in elements["relation"]:
        members = [
            (member["type"][0], member["ref"], _text(member["role"]))
            for member in relation.get("members", ())
        ]
        writer.add_relation(mutable.Relation(members=members, **_identity(relation)))


def _identity(element: dict[str, Any]) -> dict[str, Any]:
    tags = element.get("tags", {})
    return {"id": element["id"], "tags": {_text(key): _text(tags[key]) for key in tags}}


# osmium trusts what it is handed: a NUL or a NaN would crash the whole process.
def _text(text: object) -> str:
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(f"{text!r} is not valid as a tag or role")
    return text


def _location(point: dict[str, Any]) -> tuple[float, float]:
    lat, lon = float(point["lat"]), float(point["lon"])
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise ValueError(f"({lat}, {lon}) is not a point")
    return lon, lat
