"""Neighbouring extracts as one map."""

import copy
from itertools import permutations
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import osmium
import pytest

from drawing import Drawing
from router import CAR, InputError, MapFileError, Router
from router.importer.osm.inventory import Inventory
from router.importer.osm.reading import read_extract
from router.importer.preparing import prepare_file
from router.maps.opening import SAMPLE
from router.storage import scratch

ROW = "a b c d e f"


def write(osm, path):
    path.write_bytes(tostring(osm))
    return path


def edition(drawing, way_ids, edited=()):
    """Return the drawing with these ids for its ways, and version 2 for those that were edited."""
    drawing.way_id = dict(zip(drawing.ways, way_ids, strict=True))
    osm = drawing.element()
    used = {nd.get("ref") for nd in osm.iter("nd")}
    osm[:] = [item for item in osm if item.tag != "node" or item.get("id") in used]
    for item in edited:
        osm.find(f"{'way' if item[0] == 'w' else 'node'}[@id='{item[1:]}']").set("version", "2")
    return osm


def merged(folder, *editions):
    """Return the extract of these files, having checked that their order makes no difference."""
    paths = [write(osm, folder / f"{number}.osm") for number, osm in enumerate(editions)]
    first, *others = (read_extract(Inventory(order), "", None) for order in permutations(paths))
    assert all(shapes(other) == shapes(first) and list(other.nodes) == list(first.nodes) for other in others)
    return first


def shapes(extract):
    ways = extract.ways
    runs = np.split(ways.node_ids, ways.first[1:-1])
    return {way: run.tolist() for way, run in zip(ways.ids.tolist(), runs, strict=True)}


def half(path, holds, trimmed):
    """Write the sample's ways that touch one side of a line, whole or with only their nodes on that side."""
    inside = {node.id for node in osmium.FileProcessor(SAMPLE, osmium.osm.NODE) if holds(node.lon)}
    ways = {way.id: [n.ref for n in way.nodes] for way in osmium.FileProcessor(SAMPLE, osmium.osm.WAY)}
    ways = {way: refs for way, refs in ways.items() if inside.intersection(refs)}
    nodes = inside if trimmed else inside.union(*ways.values())
    with osmium.SimpleWriter(path) as writer:
        for item in osmium.FileProcessor(SAMPLE):
            if item.is_relation() or item.id in (nodes if item.is_node() else ways):
                writer.add(item)
    return path


def arrays(network):
    streets, turns = network.streets, network.turns
    return [a.tobytes() for a in (streets.edges, streets.points, streets.ways, *turns.graph, *turns[1:])]


@pytest.fixture(scope="module")
def whole():
    return prepare_file([SAMPLE], CAR, "time")[0]


@pytest.mark.slow
@pytest.mark.parametrize("trimmed", [False, True])
def test_two_halves_make_the_whole(trimmed, whole, tmp_path):
    west = half(tmp_path / "west.osm.pbf", lambda lon: lon < 24.945, trimmed)
    east = half(tmp_path / "east.osm.pbf", lambda lon: lon > 24.943, trimmed)
    network = prepare_file([west, east], CAR, "time")[0]
    assert arrays(network) == arrays(whole)
    assert network.info.source == "west.osm.pbf + east.osm.pbf"
    assert (network.coverage.depth_m([60.17] * 3, [24.94, 24.944, 24.948]) > 100).all()

    def on_the_seam(network):
        ends = np.isin(network.streets.node_ids, [node for _, node in network.info.cut_ends])
        lat, lon = network.streets.coordinates(np.flatnonzero(ends)).T
        return int(((abs(lon - 24.944) < 0.002) & (abs(lat - 60.17) < 0.003)).sum())

    assert on_the_seam(network) == on_the_seam(whole) < on_the_seam(prepare_file([west], CAR, "time")[0])


def test_small_blocks_and_columns_on_disk_change_nothing(whole, monkeypatch):
    monkeypatch.setattr(scratch, "SMALL_BYTES", 100)
    monkeypatch.setattr(scratch.blocks, "__defaults__", (300,))
    for module in ("graph.extract", "importer.osm.batches"):
        monkeypatch.setattr(f"router.{module}.BLOCK_OBJECTS", 200)
    network = prepare_file([SAMPLE], CAR, "time")[0]
    assert (arrays(network), network.info) == (arrays(whole), whole.info)


def test_the_latest_version_counts_even_if_it_has_lost_its_tags(tmp_path):
    old = edition(Drawing(ROW, {"abc": "", "cd": "", "de": ""}, nodes={"b": "barrier=bollard"}), [1, 2, 3])
    new = edition(Drawing(ROW, {"abc": "oneway=yes", "cd": "highway="}), [1, 2], ["w1", "w2", "n2"])
    extract = merged(tmp_path, old, new)
    assert list(extract.ways.tags) == [
        {"highway": "residential", "oneway": "yes"},
        {"highway": "residential"},
    ]
    assert not extract.nodes


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"abcd": 1}, {"cdef": 1}, {1: "abcdef"}),
        ({"abcdef": 1}, {"abef": 1}, {1: "abcdef"}),
        ({"abcde": 1, "ef": 2}, {"abc": -1}, {1: "abcde", 2: "ef"}),
        ({"abcde": 1, "ef": 2}, {"abc": -1, "cde": 3}, {1: "abc", 2: "ef", 3: "cde"}),
        ({"abcde": 1}, {"abc": -1}, {1: "abc"}),
        ({"abc": 1, "cde": 2, "ef": 3}, {"abcde": -1}, {1: "abcde", 3: "ef"}),
    ],
    ids=[
        "trimmed in both",
        "trimmed in the middle",
        "split beyond the rim",
        "split inside",
        "shortened",
        "joined",
    ],
)
def test_a_road_is_neither_broken_nor_doubled(old, new, expected, tmp_path):
    """A minus marks a way that the newer file has edited."""
    edited = [f"w{-way}" for way in new.values() if way < 0]
    older = edition(Drawing(ROW, dict.fromkeys(old, "")), old.values())
    newer = edition(Drawing(ROW, dict.fromkeys(new, "")), map(abs, new.values()), edited)
    found = shapes(merged(tmp_path, older, newer))
    assert {way: "".join(" abcdef"[node] for node in nodes) for way, nodes in found.items()} == expected


@pytest.mark.parametrize(("edited", "way_ids", "relation_ids"), [(["w1"], [7], [1]), ([], [6, 7], [1, 2])])
def test_what_a_newer_file_lacks_in_its_midst_is_deleted(edited, way_ids, relation_ids, tmp_path):
    rows = ["abcdefg", "hijklmn", "opqrstu", "vwxyzAB", "CDEFGHI"]
    picture, ways = "\n".join(rows) + "  Z", dict.fromkeys(rows, "")
    turns = [
        (rows[0], "b", rows[0], "restriction=no_u_turn"),
        (rows[1], "i", rows[1], "restriction=no_u_turn"),
    ]
    old = edition(Drawing(picture, ways | {"rs": "", "IZ": ""}, turns=turns, step_m=170), range(1, 8))
    shortcut = old.find("way[@id='6']")
    SubElement(old, "node", old.find("node[@id='18']").attrib, id="99")
    shortcut.insert(1, Element("nd", ref="99"))
    new = edition(Drawing(picture, ways, turns=turns[:1], step_m=170), range(1, 6), edited)
    extract = merged(tmp_path, old, new)
    assert (extract.ways.ids[5:].tolist(), extract.relations.ids.tolist()) == (way_ids, relation_ids)


def test_the_ground_between_two_files_is_not_covered(tmp_path):
    picture = "ab      ef\ncd      gh"
    west, east = edition(Drawing(picture, {"abdc": ""}), [1]), edition(Drawing(picture, {"efhg": ""}), [2])
    network = prepare_file([write(west, tmp_path / "w"), write(east, tmp_path / "e")], CAR, "time")[0]
    assert (network.coverage.depth_m([49.9995] * 3, [10.0007, 10.006, 10.012]) > 0).tolist() == [
        True,
        False,
        True,
    ]


def test_what_cannot_be_joined_is_refused(tmp_path):
    draft = edition(Drawing(ROW, {"ab": ""}), [-1])
    paths = [write(copy.deepcopy(draft), tmp_path / name) for name in ("one.osm", "two.osm")]
    assert len(prepare_file(paths[:1] * 2, CAR, "time")[0].streets.edges) == 1
    with pytest.raises(MapFileError, match="same negative ids"):
        prepare_file(paths, CAR, "time")
    with pytest.raises(InputError, match="not a file"):
        Router.open([])


@pytest.mark.parametrize("extract_version", ["0", "1", "5"])
def test_what_was_edited_in_josm_counts_whatever_the_versions(extract_version, tmp_path):
    turns = [("abc", "c", "cd", "restriction=no_straight_on")]
    extract = edition(Drawing(ROW, {"abc": "", "cd": "", "de": "", "ef": ""}, turns=turns), [1, 2, 3, 4])
    edits = copy.deepcopy(extract)
    for item in extract.iterfind("*[@id]"):
        item.set("version", extract_version)
    shortened, shut, moved = map(edits.find, ("way[@id='1']", "way[@id='3']", "node[@id='4']"))
    shortened.remove(shortened.find("nd"))
    SubElement(shut, "tag", k="access", v="no")
    moved.set("lat", "50.5")
    for item in (shortened, shut, moved):
        item.set("action", "modify")
    for name in ("way[@id='4']", "node[@id='1']", "node[@id='6']", "relation"):
        edits.find(name).set("action", "delete")

    found = merged(tmp_path, extract, edits)
    assert shapes(found) == {1: [2, 3], 2: [3, 4], 3: [4, 5]} and not len(found.relations)
    assert found.ways.tags.has("access").tolist() == [False, False, True]
    assert found.ways.points_e7[3, 0] == 505_000_000
    with pytest.raises(MapFileError, match="both edit"):
        merged(tmp_path, edits, edits)


def test_a_file_may_hold_nothing_but_a_deletion(tmp_path):
    extract, edits = edition(Drawing(ROW, {"ab": "", "bc": ""}), [1, 2]), Element("osm")
    SubElement(edits, "way", id="2", version="1", action="delete")
    network = prepare_file([write(extract, tmp_path / "a"), write(edits, tmp_path / "b")], CAR, "time")[0]
    assert network.streets.ways["id"].tolist() == [1]


def test_a_road_drawn_on_older_data_is_not_taken_for_deleted(tmp_path):
    rows = ["abcdefg", "hijklmn", "opqrstu", "vwxyzAB", "CDEFGHI"]
    picture, ways = "\n".join(rows), dict.fromkeys(rows, "")
    old = edition(Drawing(picture, ways | {"ry": ""}, step_m=170), [1, 2, 3, 4, 5, -1])
    new = edition(Drawing(picture, ways, step_m=170), range(1, 6), ["w1"])
    assert -1 in merged(tmp_path, old, new).ways.ids
