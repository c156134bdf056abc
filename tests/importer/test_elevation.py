"""Heights from rasters, and from tiles that a server on loopback hands out."""

import gzip
import pickle
import zipfile

import networkx as nx
import numpy as np
import pytest

from command import run
from drawing import Drawing
from router import DownloadError, InputError, MapFileError, Router
from router.core.service import USER_AGENT
from router.importer.elevation import measuring
from router.maps.opening import SAMPLE
from servers import Server, reply, services_fixture  # noqa: F401
from terrain import hill, ramp, write_raster

LINE = "a       b   c       d"  # b and c lie either side of the hill's top
ROAD = Drawing(LINE, {"abcd": ""})


def ride(tmp_path, ground, drawing=ROAD, marks="ad", **settings):
    raster = write_raster(tmp_path / "ground.tif", ground, **settings)
    return drawing.route(drawing.open(tmp_path, profile="bike", elevation=raster), marks)


@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:32632", "EPSG:3857", "EPSG:3035"])
def test_an_even_slope_is_measured_in_any_crs(tmp_path, crs):
    route = ride(tmp_path, ramp, crs=crs)
    assert route.heights_m == pytest.approx([500, 548, 572, 620], abs=0.2)
    assert (route.ascent_m, route.descent_m, route.notes) == (pytest.approx(120, abs=0.3), 0, [])


def test_feet_are_converted(tmp_path):
    route = ride(tmp_path, lambda *at: ramp(*at) / 0.3048, unit="ft")
    assert route.heights_m[-1] == pytest.approx(620, abs=0.2)


def test_a_hill_between_two_nodes_counts(tmp_path):
    route = ride(tmp_path, hill, Drawing("a" + " " * 19 + "d", {"ad": ""}))
    assert len(route.heights_m) == 2
    assert (route.ascent_m, route.descent_m) == pytest.approx((100, 100), abs=1)


def test_noise_is_no_climb(tmp_path):
    route = ride(tmp_path, lambda x, _: np.random.default_rng(1).normal(500, 3, len(x)), marks="ada")
    assert route.ascent_m < 5
    assert route.duration_s == pytest.approx(4000 / 16 * 3.6, rel=0.03)


@pytest.mark.parametrize(
    ("tag", "rise_m"),
    [
        ("bridge=yes", -80),
        ("tunnel=yes", 300),
        ("covered=yes", 60),
        ("man_made=pier", -9),
        ("cutting=yes", 20),
    ],
)
def test_bridges_and_tunnels_run_evenly_between_their_ends(tmp_path, tag, rise_m):
    drawing = Drawing("a    b    m    c    d", {"ab": "", "bm": tag, "mc": tag, "cd": ""})
    route = ride(tmp_path, lambda x, y: ramp(x, y) + rise_m * (abs(x - 1000) < 450), drawing)
    assert route.heights_m == pytest.approx([500, 530, 560, 590, 620], abs=0.5)
    assert (route.descent_m, route.notes) == (0, [])


@pytest.mark.parametrize(("depth_m", "lowest_m"), [(60, 3), (8, -5)], ids=["quay", "polder"])
def test_a_quay_keeps_off_the_sea_floor_and_a_polder_stays_low(tmp_path, depth_m, lowest_m):
    drawing = Drawing("a    b    m    c    d", {"abmcd": ""})
    route = ride(tmp_path, lambda x, _: 3 - np.clip((400 - abs(x - 1000)) * 0.15, 0, depth_m), drawing)
    assert min(route.heights_m) == pytest.approx(lowest_m, abs=2)


@pytest.mark.parametrize(("void", "declared"), [(0, 0), (-32768, None), (-9999, None), (np.nan, None)])
def test_voids_are_bridged_and_told_of(tmp_path, void, declared):
    route = ride(tmp_path, lambda x, y: np.where(abs(x - 1000) < 300, void, ramp(x, y)), nodata=declared)
    assert route.heights_m == pytest.approx([500, 548, 572, 620], abs=0.5)
    assert "heights are guessed" in route.notes[-1]


def test_streets_beyond_the_raster_are_level(tmp_path):
    route = ride(tmp_path, ramp, east_m=(-500, 1000))
    assert route.heights_m == pytest.approx([500, 548, 558.5, 558.5], abs=1)  # the last sample is at 975 m
    assert "misses 60% of this map's streets" in route.notes[0]


def test_an_island_beyond_the_raster_is_level(tmp_path):
    drawing = Drawing("a                   b" + "\n" * 25 + "c                   d", {"ab": "", "cd": ""})
    route = ride(tmp_path, ramp, drawing, "cd")
    assert route.heights_m[0] == route.heights_m[1] >= 500


def test_a_folder_is_one_ground_whose_finest_raster_wins(tmp_path):
    (folder := tmp_path / "rasters").mkdir()
    write_raster(folder / "west.TIF", ramp, east_m=(-500, 1000))
    write_raster(folder / "east.tif", ramp, "EPSG:32632", east_m=(950, 2500))
    (folder / "._west.tif").write_text("not a raster")
    with zipfile.ZipFile(folder / "N50E010.hgt.zip", "w") as archive:
        archive.writestr("N50E010.hgt", np.full((1201, 1201), 77, ">i2").tobytes())
    route = ROAD.route(ROAD.open(tmp_path, elevation=folder), "ad")
    assert route.heights_m == pytest.approx([500, 548, 572, 620], abs=0.5)
    coarse = ROAD.open(tmp_path, elevation=folder / "N50E010.hgt.zip")
    assert ROAD.route(coarse, "bc").heights_m == pytest.approx([77, 77])


def test_rasters_that_cannot_be_used_are_named(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.tif").write_text("heights")
    whole = write_raster(tmp_path / "far.tif", ramp, "EPSG:32719", origin=(-33, -70))
    (tmp_path / "short.tif").write_bytes(write_raster(tmp_path / "short.tif", ramp).read_bytes()[:20_000])
    for path, said in {
        whole: "far.tif.*no heights for this map",
        tmp_path / "absent.tif": "absent.tif: there is no such file",
        tmp_path / "empty": "holds no elevation raster",
        tmp_path / "text.tif": "Cannot read heights from .*text.tif",
        tmp_path / "short.tif": "Cannot read heights from .*short.tif",
    }.items():
        with pytest.raises(MapFileError, match=said):
            ROAD.open(tmp_path, elevation=path)
    with pytest.raises(InputError, match="elevation must be"):
        ROAD.open(tmp_path, elevation=12)


def test_the_cache_follows_the_raster(tmp_path):
    assert ROAD.route(ROAD.open(tmp_path, profile="bike"), "ad").heights_m is None
    assert [ride(tmp_path, lambda *_, m=m: m).heights_m[0] for m in (10, -20)] == [10, -20]
    assert ROAD.route(ROAD.open(tmp_path, profile="bike"), "ad").ascent_m is None


def test_heights_are_kept_in_files_pickles_and_scenarios(tmp_path):
    raster = write_raster(tmp_path / "ground.tif", hill)
    city = ROAD.open(tmp_path, elevation=raster)
    city.save(tmp_path / "hills.router")
    expected = ROAD.route(city, "ad").heights_m.tolist()
    saved = Router.open(tmp_path / "hills.router", elevation=raster)
    for copy in (saved, pickle.loads(pickle.dumps(city)), city.scenario(avoid="toll")):
        assert ROAD.route(copy, "ad").heights_m.tolist() == expected
    ROAD.open(tmp_path).save(tmp_path / "flat.router")
    with pytest.raises(MapFileError, match="prepared without elevation"):
        Router.open(tmp_path / "flat.router", elevation=raster)


def test_a_graph_gets_heights_and_keeps_its_weights(tmp_path):
    graph = nx.MultiDiGraph(crs="epsg:4326")
    for node in "abd":
        graph.add_node(node, y=ROAD.points[node][0], x=ROAD.points[node][1])
    graph.add_edges_from([("a", "b", {"length": 900}), ("b", "d", {"length": 2400})], travel_time=7)
    city = Router.from_networkx(graph, profile="bike", elevation=write_raster(tmp_path / "g.tif", ramp))
    route = city.route_nodes("a", "d")
    assert route.duration_s == 14
    assert route.heights_m == pytest.approx([500, 548, 620], abs=1)


def test_blocks_meet_without_a_step(tmp_path, monkeypatch):
    raster = write_raster(tmp_path / "ground.tif", ramp, origin=(60.17, 24.92))

    def heights_cm():
        city = Router.open(SAMPLE, elevation=raster, keep=False)
        return city._engine.network.heights.heights_cm

    whole = heights_cm()
    monkeypatch.setattr(measuring, "BLOCK_EDGES", 300)
    assert np.abs(heights_cm() - whole).max() < 50


TILE = gzip.compress(np.full((1201, 1201), 321, ">i2").tobytes())
SOUTH_WEST = Drawing(LINE, {"abcd": ""}, origin=(-33.5, -70.5))


def sends(content):
    def send(handler):
        handler.send_response(200)
        handler.end_headers()
        handler.wfile.write(content)

    return send


@pytest.fixture
def tiles(services, monkeypatch):
    with Server() as server:
        monkeypatch.setenv("ROUTER_ELEVATION_URL", f"http://{server.host}/skadi/")
        yield server


def test_a_tile_is_downloaded_once_and_only_if_asked_for(tiles, services, tmp_path):
    tiles.will(reply(status=429, headers={"Retry-After": 17}), sends(TILE))
    SOUTH_WEST.open(tmp_path)
    assert not tiles.requests
    for profile in ("bike", "foot"):
        city = SOUTH_WEST.open(tmp_path, profile=profile, elevation=True)
        assert set(SOUTH_WEST.route(city, "ad").heights_m) == {321}
    assert [(asked.path, asked.agent) for asked in tiles.requests] == [
        ("/skadi/S34/S34W071.hgt.gz", USER_AGENT)
    ] * 2
    assert services.clock.waits == [17]
    assert "downloaded tiles" in run("info", tmp_path / "drawing.osm", "--elevation", "download").out
    assert "elevation" in run("cache").out


@pytest.mark.parametrize("ending", ["html", "gpx", "geojson"])
def test_downloaded_heights_are_credited(tiles, tmp_path, ending):
    tiles.will(sends(TILE))
    SOUTH_WEST.route(SOUTH_WEST.open(tmp_path, elevation=True), "ad").save(tmp_path / f"route.{ending}")
    assert "U.S. Geological Survey" in (tmp_path / f"route.{ending}").read_text(encoding="utf-8")


@pytest.mark.parametrize("answer", [reply("<html>Log in</html>"), sends(TILE[:-9]), reply(status=403)])
def test_a_bad_tile_is_not_kept(tiles, tmp_path, answer):
    tiles.will(answer)
    with pytest.raises(DownloadError, match="ROUTER_ELEVATION_URL"):
        SOUTH_WEST.open(tmp_path, elevation=True)
    assert not list((tmp_path / "cache" / "elevation").iterdir())


def test_downloaded_streets_outlast_a_failure_of_their_heights(tiles, services, tmp_path):
    services.overpass.will(reply(SOUTH_WEST.write(tmp_path).read_text()))
    tiles.will(reply(status=404), sends(TILE))
    box = {"south": -33.51, "west": -70.51, "north": -33.49, "east": -70.46, "elevation": True}
    with pytest.raises(MapFileError, match="no heights for this map"):
        Router.from_bbox(**box)
    assert SOUTH_WEST.route(Router.from_bbox(**box), "ad").heights_m[0] == 321
    assert len(services.overpass.requests) == 1
