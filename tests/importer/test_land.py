"""Land from OSM: above all, that clipped outlines flood nothing."""

import dataclasses
import re
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pytest
import shapely

from drawing import Drawing, parse_tags
from router import Router
from router.core.errors import MapFileError
from router.graph.land import KINDS, UNITS_PX
from router.importer.land import Packer
from router.importer.outlines import clipped_area, sea
from router.importer.preparing import prepare_file
from router.maps.opening import SAMPLE
from router.maps.overpass import query_for
from router.maps.prepared import Prepared
from router.output.backdrop import land_around, land_in_view
from router.output.lines import ALPHABET, WORLD_PX, pixels
from router.profiles.built_in import find_profile

WORLD = np.array([0, 0, WORLD_PX, WORLD_PX])
FRAME = shapely.box(0, 0, 20_000, 20_000)
# The town lies to the north of the shore from p to t, with a pond and an islet.
PICTURE = """
    a     b     c
            w   x
p     1       3
    d     e y   z
    q  r        s    t
      2   i   j
            4
    f     l   k g
"""
STREETS = {"abc": "", "ade": "", "be": "", "dfg": "bridge=yes"}
NO_ROAD = "highway=no|"


def unpacked(text):
    """Yield the tag and the points of each packed line."""
    numbers, value, shift = [], 0, 0
    for digit in map(bytes(ALPHABET).index, text.encode()):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            numbers.append(value >> 1 ^ -(value & 1))
            value = shift = 0
    at, tag, xy = 0, 0, np.zeros((1, 2))
    while at < len(numbers):
        tag, end = tag + numbers[at], at + 2 + 2 * numbers[at + 1]
        xy, at = xy[-1] + np.reshape(numbers[at + 2 : end], (-1, 2)).cumsum(axis=0), end
        yield tag, xy


def kinds_at(land, xy, level=0):
    """Return the kinds of area that a page would fill at a point."""
    windings = dict.fromkeys(KINDS[1:6], 0)
    for block in land.blocks_in(level, np.tile(xy, 2)) if land else ():
        for tag, ring in unpacked(land.text(block).split("\n")[0]):
            if (kind := KINDS[tag % len(KINDS)]) in windings:
                polygon = shapely.Polygon(ring * UNITS_PX[level])
                windings[kind] += shapely.contains_xy(polygon, *xy) * (1 if polygon.exterior.is_ccw else -1)
    return {kind for kind, winding in windings.items() if winding}


def drawn(folder, ways, multipolygon=None, missing="", within=None):
    """Return the kinds of area at each digit of the picture."""
    drawing = Drawing(PICTURE, STREETS | {way: NO_ROAD + tags for way, tags in ways.items()}, missing=missing)
    osm = drawing.element()
    for way in osm.iter("way"):
        for tag in way.findall("tag[@v='no']"):
            way.remove(tag)
    if multipolygon:
        tags, members = multipolygon
        relation = SubElement(osm, "relation", id="1")
        for way, role in members.items():
            SubElement(relation, "member", type="way", ref=str(drawing.way_id.get(way, 99)), role=role)
        relation.extend(Element("tag", k=k, v=v) for k, v in parse_tags(tags, type="multipolygon").items())
    (folder / "town.osm").write_bytes(tostring(osm))
    area = within and shapely.MultiPoint([drawing.points[mark][::-1] for mark in within]).envelope.buffer(
        1e-4
    )
    land = prepare_file([folder / "town.osm"], find_profile("car"), "time", area)[0].land
    found = {mark: kinds_at(land, pixels(np.array([drawing.points[mark]]), 0)[0]) for mark in "1234"}
    return {mark: kind for mark, kinds in found.items() for kind in kinds}


COAST = {"pqr": "natural=coastline", "rst": "natural=coastline", "ilkji": "natural=coastline"}


@pytest.mark.parametrize("cut", [{}, {"missing": "pt"}, {"within": "ag"}])
def test_the_sea_lies_right_of_the_coast_and_spares_islands(tmp_path, cut):
    assert drawn(tmp_path, COAST | {"wxzyw": "natural=water"}, **cut) == {"2": "sea", "3": "water"}


def test_a_coast_drawn_backwards_floods_nothing(tmp_path):
    assert drawn(tmp_path, {"tsrqp": "natural=coastline"}) == {}


def test_covered_water_and_open_outlines_are_not_drawn(tmp_path):
    assert drawn(tmp_path, {"wxzyw": "natural=water|covered=yes", "ijkl": "leisure=park"}) == {}


@pytest.mark.parametrize("outline_tags", ["source=survey", "landuse=forest"])
def test_a_multipolygon_keeps_its_holes(tmp_path, outline_tags):
    ways = {"qsgfq": outline_tags, "ijkli": "source=survey"}
    assert drawn(tmp_path, ways, ("landuse=forest", {"qsgfq": "outer", "ijkli": "inner"})) == {"2": "wood"}


def test_a_lake_that_lacks_its_far_shore_is_on_the_side_without_streets(tmp_path):
    ways = dict.fromkeys(["pqrst", "ijkli"], "source=survey")
    members = {"pqrst": "outer", "far shore": "outer", "ijkli": "inner"}
    assert drawn(tmp_path, ways, ("natural=water", members)) == {"2": "water"}


def test_an_island_whose_lake_is_absent_is_no_lake(tmp_path):
    assert (
        drawn(tmp_path, {"ijkli": "source=survey"}, ("natural=water", {"far": "outer", "ijkli": "inner"}))
        == {}
    )


@pytest.mark.parametrize("seed", range(20))
def test_no_cut_of_an_island_is_flooded(seed):
    random = np.random.default_rng(seed)
    angles = np.linspace(0, -2 * np.pi, 400, endpoint=False)
    radii = 20_000 + 4_000 * np.sin(angles * random.integers(3, 12))
    shore = np.column_stack((np.cos(angles), np.sin(angles))) * radii[:, None]
    shore += 10_000 - shore[random.integers(400)]
    island, ring = shapely.Polygon(shore), np.vstack((shore, shore[:1]))
    ways = np.array([shapely.LineString(ring[start : start + 6]) for start in range(0, 400, 5)])
    ways = ways[shapely.intersects(FRAME, ways)]
    dry = random.uniform(0, 20_000, (300, 2))
    dry = dry[shapely.contains_xy(island, dry)]

    for water in (shapely.union_all(sea(ways, FRAME, dry)[0]), clipped_area(ways, ways[:0], FRAME, dry)):
        assert (water ^ (FRAME - island)).area < 1e-6 * FRAME.area
    with_gap = shapely.union_all(sea(np.delete(ways, random.integers(len(ways))), FRAME, dry)[0])
    assert (with_gap & island).area < 0.02 * FRAME.area


@pytest.mark.parametrize("seed", range(30))
def test_scribbled_outlines_leave_every_street_near_land(seed):
    random = np.random.default_rng(seed)
    lines = shapely.linestrings(random.integers(-1, 6, (random.integers(1, 5), 4, 2)) * 5_000)
    dry = random.uniform(0, 20_000, (40, 2))
    for water in (shapely.union_all(sea(lines, FRAME, dry)[0]), clipped_area(lines, lines[:0], FRAME, dry)):
        assert not shapely.contains_xy(water.buffer(-300), dry).any()


def test_a_large_area_is_read_in_part_and_at_every_level():
    lake = shapely.Point(1e6, 1e6).buffer(500_000, quad_segs=2_000)
    shore = shapely.get_coordinates(lake)[:-1] + np.random.default_rng(0).uniform(-90, 90, (8_000, 2))
    packer = Packer()
    packer.add_areas(np.array([shapely.Polygon(shore)]), np.array([KINDS.index("water")]))
    land = packer.finish()
    assert len(land.blocks_in(0, np.array([1.3e6] * 4))) < len(land.blocks_in(0, WORLD))
    for level in range(len(UNITS_PX)):
        assert kinds_at(land, np.array([1.3e6, 1.3e6]), level) == {"water"}
        assert kinds_at(land, np.array([1.4e6, 1.4e6]), level) == set()


def test_the_sample_has_land_and_stays_small(sample):
    land = sample._engine.network.land
    places = {(60.1765, 24.947): {"sea"}, (60.1675, 24.9465): {"park"}, (60.169, 24.945): set()}
    assert {place: kinds_at(land, pixels(np.array([place]), 0)[0]) for place in places} == places
    assert SAMPLE.stat().st_size < 600_000


def test_pages_take_coarser_land_where_finer_is_too_much_or_unseen(sample):
    network = sample._engine.network
    units = [land_in_view(network, WORLD, zoom)["sheets"][0]["unit"] for zoom in (19, 15, 14, 11, 3)]
    assert units == [4, 4, 32, 256, 2048]
    assert [sheet["unit"] for sheet in land_around(network, [WORLD[None]], 100_000)["sheets"]] == [4]
    assert [sheet["unit"] for sheet in land_around(network, [WORLD[None]], 2_000)["sheets"]] == [32]
    (next_world,) = land_in_view(network, (WORLD_PX, 0, 2 * WORLD_PX, WORLD_PX), 15)["sheets"]
    assert any(shift == WORLD_PX and "Helsinki" in text for shift, text in next_world["blocks"])


def test_land_is_saved_optional_and_checked(sample, tmp_path):
    sample.save(path := tmp_path / "map.router")
    prepared = Prepared.read(path)
    land = prepared.network.land
    assert land.data.tobytes() == sample._engine.network.land.data.tobytes()

    def reopened(other):
        dataclasses.replace(prepared, network=dataclasses.replace(prepared.network, land=other)).write(path)
        return Router.open(path)

    assert land_in_view(reopened(None)._engine.network, WORLD, 15)["sheets"] == []
    with pytest.raises(MapFileError, match="land cannot be unpacked"):
        reopened(dataclasses.replace(land, data=land.data[::-1]))


@pytest.mark.parametrize("tag", ["natural=coastline", "natural=water", "leisure=park", "railway=rail"])
def test_a_download_asks_for_land(tag):
    key, value = tag.split("=")
    patterns = re.findall(rf'way\["{key}"~"(.*?)"\]', query_for(shapely.box(10, 50, 10.1, 50.1)))
    assert any(re.search(pattern, value) for pattern in patterns)
