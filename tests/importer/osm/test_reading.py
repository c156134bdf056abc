"""OSM files as they really come. Each holds the same town, whose route needs its tags and its relation."""

import bz2
import copy
import gzip
import json
import lzma
import math
import random
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import numpy as np
import osmium
import pytest

from drawing import Drawing, read_osm
from router import MapFileError, Router
from router.core.area import as_area
from router.graph.extract import MISSING
from router.importer.osm import pbf as pbf_format
from router.maps.opening import SAMPLE

TOWN = Drawing(
    "  d e\nc b f\n  a",
    {"ab": "name=Große Straße, 50% = <ok>", "bc": "", "bd": "oneway=yes", "defb": "oneway=yes"},
    nodes={"e": "highway=traffic_signals"},
    turns=[("ab", "b", "bc", "restriction=no_left_turn")],
)
TIMEOUT = 'runtime error: Query timed out in "recurse" at line 1 after 26 seconds.'


def as_xml(osm):
    return tostring(osm, encoding="utf-8")


def as_json(osm):
    """Return the same reply as Overpass gives it under [out:json]."""

    def point(item):
        return {key: float(item.get(key)) for key in ("lat", "lon") if key in item.attrib}

    elements = []
    for item in osm.findall("*[@id]"):
        parts = {
            "tags": {tag.get("k"): tag.get("v") for tag in item.findall("tag")},
            "nodes": [int(nd.get("ref")) for nd in item.findall("nd")],
            "geometry": [point(nd) for nd in item.findall("nd[@lat]")],
            "members": [m.attrib | {"ref": int(m.get("ref"))} for m in item.findall("member")],
        }
        given = {key: part for key, part in parts.items() if part}
        elements.append({"type": item.tag, "id": int(item.get("id")), **point(item), **given})
    remarks = {remark.tag: remark.text for remark in osm.findall("remark")}
    return json.dumps({"version": 0.6, "elements": elements, **remarks}).encode()


def open_bytes(content, folder):
    path = folder / "export"
    path.write_bytes(content)
    return Router.open(path)


def summary(city):
    route = TOWN.route(city, "ac")
    return route.distance_m, route.duration_s, route.stops[0].label


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    city = TOWN.open(tmp_path_factory.mktemp("town"))
    assert TOWN.spell(TOWN.route(city, "ac")) == "abdefbc"
    return summary(city)


def backwards(osm):
    osm[:] = osm[::-1]


def negative_ids(osm, every=1):
    for item in osm.iter():
        for key in {"id", "ref"} & item.attrib.keys():
            if int(item.get(key)) % every == 0:
                item.set(key, f"-{item.get(key)}")
                item.attrib.pop("version", None)


def some_negative_ids(osm):
    negative_ids(osm, every=2)


def skeletons(osm):
    return [Element(item.tag, {k: v for k, v in item.items() if k != "version"}) for item in osm]


def bare_copies(osm):
    bare = skeletons(osm)
    for item, original in zip(bare, osm, strict=True):
        item.extend(child for child in original if child.tag != "tag")
    return bare


def out_then_skel(osm):
    osm.extend(bare_copies(osm))


def skel_then_out(osm):
    osm[:0] = bare_copies(osm)


def out_meta_then_body(osm):
    for item in copy.deepcopy(osm):
        del item.attrib["version"]
        osm.append(item)


def out_geom(osm):
    """Put the coordinates on ways and members, and keep only the nodes that have tags."""
    points = {node.get("id"): {key: node.get(key) for key in ("lat", "lon")} for node in osm.iter("node")}
    for nd in osm.iter("nd"):
        nd.attrib |= points[nd.get("ref")]
    for member in osm.findall("*/member[@type='way']"):
        for nd in osm.findall(f"way[@id='{member.get('ref')}']/nd"):
            SubElement(member, "nd", points[nd.get("ref")])
    for item in osm.findall("way") + osm.findall("relation"):
        item.insert(0, Element("bounds", minlat="49", minlon="10", maxlat="50", maxlon="11"))
    osm[:] = [item for item in osm if item.tag != "node" or len(item)]


def out_center(osm):
    for way in osm.iter("way"):
        way.insert(0, Element("center", lat="50", lon="10"))


def harmless_remarks(osm):
    osm[:0] = fromstring("<x><note>ODbL</note><meta osm_base='2024'/><remark>runtime remark: ok</remark></x>")


@pytest.mark.parametrize("written", [as_xml, as_json])
@pytest.mark.parametrize(
    "change",
    [
        backwards,
        negative_ids,
        some_negative_ids,
        out_then_skel,
        skel_then_out,
        out_meta_then_body,
        out_geom,
        out_center,
        harmless_remarks,
    ],
)
def test_every_form_gives_the_same_route(change, written, expected, tmp_path):
    osm = TOWN.element()
    change(osm)
    assert summary(open_bytes(written(osm), tmp_path)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1", "windows-1252"])
def test_xml_in_any_encoding_gives_the_same_route(encoding, expected, tmp_path):
    text = f"<?xml version='1.0' encoding='{encoding.removesuffix('-sig')}'?>\r\n"
    text += tostring(TOWN.element(), encoding="unicode")
    assert summary(open_bytes(text.encode(encoding), tmp_path)) == expected


@pytest.mark.parametrize("quote", [b'"', b"'"])
@pytest.mark.parametrize("deleted", ["relation", "node[@id='2']", "way[@id='3']"])
def test_what_josm_deleted_is_gone(deleted, quote, tmp_path):
    osm = TOWN.element()
    osm.find(deleted).set("action", "delete")
    edited = open_bytes(as_xml(osm).replace(b'"', quote), tmp_path)
    osm.remove(osm.find(deleted))
    assert summary(edited) == summary(open_bytes(as_xml(osm), tmp_path))
    assert "defb" not in TOWN.spell(TOWN.route(edited, "ac"))


@pytest.mark.parametrize("written", [as_xml, as_json])
def test_a_way_is_cut_at_a_missing_node_not_bridged_or_dropped(written, tmp_path):
    drawing = Drawing("x a b   m   c d y\n    e       f", {"xabmcdy": "", "befc": ""}, missing="xmy")
    city = open_bytes(written(drawing.element()), tmp_path)
    assert drawing.spell(drawing.route(city, "ad")) == "abefcd"


@pytest.mark.parametrize("written", [as_xml, as_json])
def test_a_reply_with_an_error_remark_is_refused(written, tmp_path):
    osm = TOWN.element()
    SubElement(osm, "remark").text = TIMEOUT
    with pytest.raises(MapFileError, match=r"incomplete.*timed out"):
        open_bytes(written(osm), tmp_path)


def test_a_reply_of_tags_alone_says_how_to_ask(tmp_path):
    reply = {"elements": [{"type": "way", "id": 1, "tags": {"highway": "primary"}}]}
    with pytest.raises(MapFileError, match="out geom"):
        open_bytes(json.dumps(reply).encode(), tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        {"lat": math.nan},
        {"lon": math.inf},
        {"lat": 1e10},
        {"tags": {"name": "a\0b"}},
        {"tags": {"name": None}},
    ],
    ids=repr,
)
def test_json_with_an_impossible_value_is_refused(damage, tmp_path):
    reply = json.loads(as_json(TOWN.element()))
    reply["elements"][0] |= damage
    with pytest.raises(MapFileError, match=r"not a point|not valid as a tag"):
        open_bytes(json.dumps(reply).encode(), tmp_path)


def two_versions():
    osm = TOWN.element()
    osm.append(copy.deepcopy(osm.find("way")))
    osm[-1].set("version", "2")
    return osm


def later_deleted():
    osm = TOWN.element()
    SubElement(osm, "way", id="1", version="2", visible="false")
    return osm


def change_file():
    osm = Element("osmChange", version="0.6")
    SubElement(osm, "modify").extend(TOWN.element())
    return osm


def augmented_diff():
    osm = Element("osm", version="0.6")
    for item in TOWN.element():
        SubElement(osm, "action", type="create").append(item)
    return osm


def as_pbf(osm, folder, options="pbf"):
    source, target = folder / "source.osm", folder / "copy.pbf"
    source.write_bytes(as_xml(osm))
    with (
        osmium.io.Reader(str(source)) as reader,
        osmium.SimpleWriter(osmium.io.File(str(target), options)) as writer,
    ):
        osmium.apply(reader, writer)
    return target.read_bytes()


@pytest.mark.parametrize("make", [two_versions, later_deleted, change_file, augmented_diff])
def test_history_and_changes_in_xml_are_refused(make, tmp_path):
    with pytest.raises(MapFileError, match="history"):
        open_bytes(as_xml(make()), tmp_path)


@pytest.mark.parametrize(
    ("make", "options"), [(two_versions, "pbf"), (later_deleted, "osh.pbf"), (change_file, "osc.pbf")]
)
def test_history_and_changes_in_pbf_are_refused(make, options, tmp_path):
    with pytest.raises(MapFileError, match="history"):
        open_bytes(as_pbf(make(), tmp_path, options), tmp_path)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (backwards, "pbf"),
        (out_geom, "pbf,locations_on_ways=true"),
        (negative_ids, "pbf,pbf_dense_nodes=false"),
        (some_negative_ids, "pbf,pbf_compression=none"),
        (out_then_skel, "pbf,pbf_compression=lz4,add_metadata=false"),
    ],
)
def test_an_unusual_pbf_gives_the_same_route(change, options, expected, tmp_path):
    osm = TOWN.element()
    change(osm)
    for member in osm.iter("member"):
        del member[:]
    assert summary(open_bytes(as_pbf(osm, tmp_path, options), tmp_path)) == expected


def block_starts(pbf):
    """Return where the blocks of nodes, ways and relations begin."""
    name = b"\x0a\x07OSMData"
    return [index - 4 for index in range(len(pbf)) if pbf.startswith(name, index)]


@pytest.mark.parametrize(("block", "extra_bytes"), [(0, 0), (1, 0), (1, 20), (2, 1), (2, 3), (2, 4), (2, 20)])
def test_a_pbf_cut_short_is_refused(block, extra_bytes, tmp_path):
    pbf = as_pbf(TOWN.element(), tmp_path)
    with pytest.raises(MapFileError, match="cut short"):
        open_bytes(pbf[: block_starts(pbf)[block] + extra_bytes], tmp_path)


def test_a_pbf_cut_just_before_its_relations_shows_that_it_has_none(tmp_path, capsys):
    """The format has no end mark, so this is a valid file."""
    pbf = as_pbf(TOWN.element(), tmp_path)
    assert open_bytes(pbf[: block_starts(pbf)[2]], tmp_path).info()["restrictions_applied"] == 0
    assert "has no turn restrictions" in capsys.readouterr().err
    open_bytes(pbf, tmp_path)
    assert "turn restrictions" not in capsys.readouterr().err


def field(number, payload):
    return bytes([number << 3 | 2, len(payload) & 127 | 128, len(payload) >> 7]) + payload


def framed(kind, blob):
    header = bytes([10, len(kind), *kind, 24, len(blob) & 127 | 128, len(blob) >> 7])
    return len(header).to_bytes(4) + header + blob


def repacked(folder, number, compress):
    """Return the town as PBF with blocks packed in another way, each after a block of an unknown type."""
    path = folder / "raw"
    path.write_bytes(as_pbf(TOWN.element(), folder))
    return b"".join(
        framed(b"Index", b"\xff")
        + framed(kind, field(number, compress(pbf_format._unpacked(path, *place).data.tobytes())))
        for kind, *place in pbf_format._blobs(path)
    )


@pytest.mark.parametrize(("number", "compress"), [(4, lzma.compress), (7, pbf_format.zstd.compress)])
def test_other_packings_and_unknown_blocks_give_the_same_route(number, compress, expected, tmp_path):
    assert summary(open_bytes(repacked(tmp_path, number, compress), tmp_path)) == expected


def test_a_whole_file_that_cannot_be_read_is_not_called_cut_short(tmp_path):
    for content, cause in ((repacked(tmp_path, 5, bz2.compress), "bzip2"), (b"<gpx/>", "<gpx>")):
        with pytest.raises(MapFileError, match=cause) as refusal:
            open_bytes(content, tmp_path)
        assert "again" not in str(refusal.value)


def test_xml_from_osmnx_1_gives_the_same_route(expected, tmp_path):
    osm = TOWN.element()
    osm.attrib.update(version="1", generator="OSMnx")
    for way in osm.iter("way"):
        if way.find("tag[@k='name']") is None:
            SubElement(way, "tag", k="name", v="nan")
    city = open_bytes(as_xml(osm), tmp_path)
    assert summary(city) == expected and "nan" not in {step.name for step in TOWN.route(city, "ac").steps}


FORMATS = {
    "pbf": lambda folder: as_pbf(TOWN.element(), folder),
    "xml": lambda _: as_xml(TOWN.element()),
    "gz": lambda _: gzip.compress(as_xml(TOWN.element()), mtime=0),
    "bz2": lambda _: bz2.compress(as_xml(TOWN.element())),
    "json": lambda _: as_json(TOWN.element()),
}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.slow
def test_a_file_that_is_blank_from_any_byte_on_is_refused(form, tmp_path):
    whole, path = FORMATS[form](tmp_path), tmp_path / "blank"
    for start in range(0, len(whole.rstrip(b"\0")), 1 if form == "pbf" else 23):
        path.write_bytes(whole[:start].ljust(len(whole), b"\0"))
        with pytest.raises(MapFileError):
            read_osm(path)


@pytest.mark.parametrize("within", [None, (60, 24, 61, 25)])
def test_the_sample_is_refused_when_blank_from_any_block_on(within, tmp_path):
    whole, path = SAMPLE.read_bytes(), tmp_path / "blank.osm.pbf"
    for start in block_starts(whole):
        path.write_bytes(whole[:start].ljust(len(whole), b"\0"))
        with pytest.raises(MapFileError, match=f"blank after byte {start:,} "):
            Router.open(path, within=within)


def test_a_pbf_that_ends_with_a_full_block_of_ways_opens(tmp_path):
    osm = TOWN.element()
    for relation in osm.findall("relation"):
        osm.remove(relation)
    ways_in_a_block = 8000  # as osmium writes them
    for number in range(len(osm.findall("way")), ways_in_a_block):
        way = copy.deepcopy(osm.find("way"))
        way.set("id", str(100 + number))
        osm.append(way)
    as_pbf(osm, tmp_path)
    assert len(read_osm(tmp_path / "copy.pbf").ways) == ways_in_a_block


def test_a_pbf_cut_between_two_blocks_of_ways_is_refused(tmp_path):
    path = tmp_path / "long.osm.pbf"
    way_count = 8200  # a full block, and a part of another
    with osmium.SimpleWriter(path) as writer:
        for node in range(1, way_count + 2):
            writer.add_node(osmium.osm.mutable.Node(id=node, location=(node / 1e4, 50)))
        for way in range(1, way_count + 1):
            writer.add_way(osmium.osm.mutable.Way(id=way, nodes=[way, way + 1], tags={"highway": "road"}))
    assert len(read_osm(path).ways) == way_count
    pbf = path.read_bytes()
    path.write_bytes(pbf[: block_starts(pbf)[-1]])
    with pytest.raises(MapFileError, match="cut short: it ends after 8,000 ways, and 200 of its nodes"):
        read_osm(path)


def sample_with(keeps_node, folder, drops_empty_ways=False):
    path, kept = folder / "part.osm.pbf", set()
    with osmium.SimpleWriter(path) as writer:
        for item in osmium.FileProcessor(SAMPLE):
            if item.is_node() and keeps_node(item):
                kept.add(item.id)
                writer.add(item)
            elif item.is_way() and (not drops_empty_ways or any(node.ref in kept for node in item.nodes)):
                writer.add(item)
    return path


@pytest.mark.parametrize(
    "keeps_node",
    [lambda node: node.id % 5 < 2, lambda node: node.id < 1e9, lambda node: node.lat < 60.172],
    ids=["scattered", "the oldest", "the south"],
)
def test_a_file_that_has_lost_its_streets_nodes_is_refused(keeps_node, tmp_path):
    path = sample_with(keeps_node, tmp_path)
    with pytest.raises(MapFileError, match="of its streets' nodes"):
        read_osm(path)
    with pytest.raises(MapFileError, match="of its streets' nodes"):
        read_osm(path, as_area((60.16, 24.93, 60.17, 24.95)))


def test_a_narrow_clipped_extract_opens_though_most_of_its_streets_lie_outside(tmp_path):
    path = sample_with(lambda node: 60.17 < node.lat < 60.1702, tmp_path, drops_empty_ways=True)
    ways = read_osm(path).ways
    assert (ways.points_e7[:, 0] == MISSING).mean() > 0.5


def test_the_reader_agrees_with_osmium():
    extract = read_osm(SAMPLE)
    theirs = {}
    for item in osmium.FileProcessor(SAMPLE).with_locations():
        if item.is_node():
            parts = item.location.y / 1e7, item.location.x / 1e7
        elif item.is_way():
            parts = [[node.ref, node.y, node.x] for node in item.nodes]
        else:
            parts = [(member.type, member.ref, member.role) for member in item.members]
        theirs[item.type_str(), item.id] = {tag.k: tag.v.strip() for tag in item.tags}, parts
    ours = {("n", node.id): (node.tags, (node.lat, node.lon)) for node in extract.nodes}
    ours |= {("r", relation.id): (relation.tags, relation.members) for relation in extract.relations}
    ways = extract.ways
    shapes = np.split(np.column_stack((ways.node_ids, ways.points_e7)), ways.first[1:-1])
    for way_id, tags, shape in zip(ways.ids.tolist(), ways.tags, shapes, strict=True):
        ours["w", way_id] = tags, shape.tolist()
    assert ours.items() <= theirs.items()
    assert all(name in ours for name, (tags, _) in theirs.items() if "highway" in tags and name[0] != "r")


@pytest.mark.slow
def test_a_pbf_without_checksums_is_read_or_refused_whatever_its_bytes(tmp_path):
    whole, path = as_pbf(TOWN.element(), tmp_path, "pbf,pbf_compression=none"), tmp_path / "damaged"
    chance, refusals = random.Random(1), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + chance.randbytes(1) + whole[place + 1 :])
        try:
            ways = read_osm(path).ways
            assert len(list(ways.tags)) == len(ways) and ways.first[-1] == len(ways.points_e7)
        except MapFileError:
            refusals += 1
    assert refusals > len(whole) / 4
