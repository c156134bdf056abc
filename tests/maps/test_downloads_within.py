"""Cutting an area out of a larger file."""

import json
import sys
from xml.etree.ElementTree import SubElement, tostring

import osmium
import pytest
import shapely

from command import python, run
from drawing import Drawing, read_osm
from router import InputError, MapFileError, NoRouteError, Router
from router.cli.options import read_area
from router.core.area import as_area
from router.maps.opening import SAMPLE

# One road leaves the box to the south, and comes back.
LOOP = Drawing(
    "a b           e f\n h\n\n\n  c           d  x  y\n i",
    {"abcdef": "", "dx": "", "xy": ""},
    nodes={mark: f"addr:street=Loop|addr:housenumber={number}" for number, mark in enumerate("hi", 1)},
    turns=[("dx", "x", "xy", "restriction=no_straight_on")],
)
NORTH = 49.998, 9.99, 50.01, 10.1


def test_a_road_that_leaves_and_returns_is_not_joined_up(tmp_path):
    assert LOOP.spell(LOOP.route(LOOP.open(tmp_path), "af")) == "abcdef"
    city = LOOP.open(tmp_path, within=NORTH)
    assert (city.info()["edges"], city.info()["streets_km"]) == (2, 0.4)
    with pytest.raises(NoRouteError):
        LOOP.route(city, "af")


@pytest.mark.parametrize("form", ["xml", "negative ids", "locations on ways"])
def test_nothing_outside_is_kept(form, tmp_path):
    path = LOOP.write(tmp_path)
    if form == "negative ids":
        path.write_text(path.read_text().replace(' id="', ' id="-').replace(' ref="', ' ref="-'))
    if form == "locations on ways":
        source, path = path, tmp_path / "located.osm.pbf"
        with osmium.SimpleWriter(osmium.io.File(str(path), "pbf,locations_on_ways=true")) as writer:
            for item in osmium.FileProcessor(source).with_locations():
                if item.tags:
                    writer.add(item)
    extract = read_osm(path, as_area(NORTH))
    assert abs(extract.ways.ids).tolist() == [1]
    assert [abs(node.id) for node in extract.nodes] == [LOOP.node_id["h"]]
    assert not extract.relations


def test_a_boundary_round_the_area_is_kept(tmp_path):
    drawing = Drawing("p      q\n  a b\n\ns      r", {"ab": "", "pqrsp": "highway="})
    osm = drawing.element()
    boundary = SubElement(osm, "relation", id="1", version="1")
    SubElement(boundary, "member", type="way", ref="2", role="outer")
    for key, value in {"type": "boundary", "boundary": "administrative", "name": "Exton"}.items():
        SubElement(boundary, "tag", k=key, v=value)
    (tmp_path / "town.osm").write_bytes(tostring(osm))
    extract = read_osm(tmp_path / "town.osm", as_area((49.998, 10.001, 49.9995, 10.007)))
    assert [relation.tags["name"] for relation in extract.relations] == ["Exton"]


def test_an_area_that_covers_the_file_changes_nothing():
    whole, cut = read_osm(SAMPLE), read_osm(SAMPLE, as_area((50, 10, 70, 40)))
    assert list(cut.nodes) == list(whole.nodes)
    assert (cut.ways.points_e7 == whole.ways.points_e7).all()


def test_each_area_has_its_own_cache_entry(tmp_path):
    west = shapely.Polygon([(9.99, 50.01), (10.01, 50.01), (10.003, 49.99)])
    areas = [None, NORTH, west | shapely.box(9.99, 49.99, 10.004, 50.01), NORTH]
    lengths = [LOOP.open(tmp_path, within=area, cache_dir=tmp_path).info()["streets_km"] for area in areas]
    assert lengths == [3.0, 0.4, 0.6, 0.4]
    assert len(list(tmp_path.glob("maps/*"))) == 3


def test_the_command_takes_a_box_or_geojson(tmp_path):
    south, west, north, east = NORTH
    feature = {"type": "Feature", "geometry": shapely.box(west, south, east, north).__geo_interface__}
    (tmp_path / "area.json").write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))
    info = "info", "--network", LOOP.write(tmp_path), "--json", "--within"
    for area in (",".join(map(str, NORTH)), tmp_path / "area.json"):
        assert json.loads(run(*info, area).out)["streets_km"] == 0.4
    assert "GeoJSON" in run(*info, "north").err
    assert "no streets" in run(*info, "-34,-71,-33,-70").err


@pytest.mark.parametrize("area", [(1, 2, 3), "1234", (3, 2, 1, 4), shapely.Point(1, 2), shapely.Polygon()])
def test_what_is_not_an_area_is_refused(area, tmp_path):
    with pytest.raises(InputError, match="south, west, north, east"):
        LOOP.open(tmp_path, within=area)


def test_a_swapped_box_a_broken_file_and_a_prepared_file_are_refused(tmp_path):
    with pytest.raises(MapFileError, match="south, west, north, east"):
        LOOP.open(tmp_path, within=(9.99, 49.99, 10.1, 50.01))
    (tmp_path / "broken.osm").write_text("<osm version='0.6'><node")
    with pytest.raises(MapFileError, match="cannot be read"):
        Router.open(tmp_path / "broken.osm", within=NORTH)
    LOOP.open(tmp_path).save(tmp_path / "loop.router")
    with pytest.raises(InputError, match="already prepared"):
        Router.open(tmp_path / "loop.router", within=NORTH)


def test_a_polygon_with_a_spike_is_its_inside(tmp_path):
    ring = [(0, 0), (1, 0), (3, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    (tmp_path / "area.json").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    for given in (shapely.Polygon(ring), read_area(str(tmp_path / "area.json"))):
        assert as_area(given).equals(shapely.box(0, 0, 1, 1))


def test_geojson_without_a_polygon_is_refused_as_such(tmp_path):
    (tmp_path / "area.json").write_text(json.dumps({"type": "Point", "coordinates": [10, 50]}))
    with pytest.raises(InputError, match="holds no polygon"):
        as_area(read_area(str(tmp_path / "area.json")))


CUT_THE_SAMPLE = """
import os, resource, signal, sys
from router.importer.osm.reading import Inventory, read_extract
from router.storage import scratch
from router.core.area import as_area
from router.maps.opening import SAMPLE

def list_temporary_files():
    targets = [os.readlink(entry) for entry in os.scandir("/proc/self/fd")]
    print(*{os.path.dirname(target) for target in targets if "(deleted)" in target}, flush=True)

Inventory([SAMPLE])  # compiles
scratch.SMALL_BYTES = 1000
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
extract = read_extract(Inventory([SAMPLE]), "sample", as_area((60, 24, 61, 25)))
list_temporary_files()
if sys.argv[1] == "killed":
    os.kill(os.getpid(), signal.SIGTERM)
del extract
list_temporary_files()
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


@pytest.mark.slow
@on_linux
@pytest.mark.parametrize(("ending", "status", "after"), [("plain", 0, [""]), ("killed", -15, [])])
def test_columns_go_to_tmpdir_and_their_space_is_given_back(ending, status, after, tmp_path):
    (folder := tmp_path / "one, two").mkdir()
    done = python("-c", CUT_THE_SAMPLE, ending, cwd=tmp_path, TMPDIR=str(folder))
    assert (done.status, done.out.splitlines()) == (status, [str(folder), *after]), done.err
    assert list(tmp_path.rglob("*")) == [folder]


@pytest.mark.slow
@on_linux
def test_a_full_disk_is_not_blamed_on_the_map(tmp_path):
    done = python("-c", CUT_THE_SAMPLE, "full", cwd=tmp_path, TMPDIR=str(tmp_path))
    assert f"{tmp_path} has no room" in done.err.splitlines()[-1]
