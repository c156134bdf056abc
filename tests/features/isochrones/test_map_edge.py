"""Isochrones and downloads at the edge of a map."""

import json
import re
from dataclasses import replace
from xml.etree.ElementTree import tostring

import pytest
import shapely
from test_coverage import TOWN, with_bounds

from browser import opened
from command import run
from drawing import Drawing
from router import Router
from router.maps import downloading
from servers import reply, services_fixture  # noqa: F401

HOME = "Bulevardi 14"
BOX = (*TOWN.points["1"], *TOWN.points["2"])


def cut_off(city, minutes=(0.2, 30)):
    return [area.cut_off for area in city.isochrones(TOWN.points["d"], minutes)]


def test_a_coast_is_no_cut(tmp_path):
    assert cut_off(TOWN.open(tmp_path)) == [False, False]
    assert cut_off(TOWN.open(tmp_path, within=(49.9, 9.9, 50.1, 10.1))) == [False, False]
    assert cut_off(Router.open(with_bounds(tmp_path, (49.9, 9.9), (50.1, 10.1)))) == [False, False]


def test_a_road_that_leaves_the_area_is_a_cut(tmp_path, services):
    services.overpass.will(reply(tostring(TOWN.element(), encoding="unicode")))
    downloaded = Router.from_bbox(**dict(zip(("south", "west", "north", "east"), BOX, strict=True)))
    for city in (
        TOWN.open(tmp_path, within=BOX),
        Router.open(with_bounds(tmp_path, BOX[:2], BOX[2:])),
        downloaded,
    ):
        assert cut_off(city) == [False, True]


@pytest.mark.parametrize(("profile", "expected"), [("car", False), ("foot", True)])
def test_only_a_way_that_the_profile_may_use_is_a_cut(tmp_path, profile, expected):
    town = Drawing(" b\n\n a  c  d", {"ab": "", "ac": "", "cd": "highway=footway"}, missing="d")
    assert town.open(tmp_path, profile=profile).isochrones(town.points["a"], 30)[0].cut_off == expected


def without_cuts(city):
    prepared = city._engine.prepared
    info = replace(prepared.network.info, cut_ends=None, coverage=None)
    return Router(replace(prepared, network=replace(prepared.network, info=info)))


def test_a_map_that_records_no_cuts_is_judged_by_its_dead_ends(tmp_path):
    sample, island = map(without_cuts, (Router.sample(), TOWN.open(tmp_path)))
    assert [area.cut_off for area in sample.isochrones("Aleksanterinkatu 15", [0.1, 30])] == [False, True]
    assert cut_off(island) == [False, False]


def test_every_form_says_at_least_and_names_the_scenario(tmp_path):
    file, page_file = tmp_path / "areas.geojson", tmp_path / "areas.html"
    command = "isochrone", HOME, "--sample", "--minutes", "0.05,30", "--avoid", "toll"
    text = run(*command, "-o", page_file).out
    printed = json.loads(run(*command, "--json", "-o", file).out)
    features = [feature["properties"] for feature in json.loads(file.read_text())["features"]]
    for areas in (printed["isochrones"], features):
        assert [(area["cut_off"], "at least" in area["size"]) for area in areas] == [
            (False, False),
            (True, True),
        ]
    scenario, edge = notes = printed["notes"]
    assert "avoiding toll" in scenario
    assert "within 30 min" in edge
    assert features[0]["notes"] == notes == text.splitlines()[-2:]
    assert re.search(r"30 min +at least 1\.\d\d km²", text)


def test_the_page_says_at_least_and_names_the_scenario(browser, tmp_path):
    command = "isochrone", HOME, "--sample", "--minutes", "0.05,30", "--avoid", "toll"
    printed = json.loads(run(*command, "--json", "-o", tmp_path / "areas.html").out)
    with opened(browser, tmp_path / "areas.html") as page:
        sizes = [area["size"] for area in printed["isochrones"]]
        assert page.locator(".sr-legend span").all_inner_texts() == sizes
        assert page.locator(".sr-notes li").all_inner_texts() == printed["notes"]


def test_nested_areas_do_not_multiply_their_points(sample):
    areas = sample.isochrones(HOME, range(1, 16))
    (alone,) = sample.isochrones(HOME, 15)
    assert shapely.get_num_coordinates(areas[-1].polygon) < 2 * shapely.get_num_coordinates(alone.polygon)


# The first box round a and b lacks the road from d to e.
VALLEY = "d e" + "\n" * 6 + "a b"
VALLEY_WAYS = dict.fromkeys(("ad", "de", "eb"), "highway=primary")


def overpass_of(drawing):
    """Answer with the ways that have a node in the box that was asked for."""

    def send(handler):
        box = re.search(r'"highway"\]\(([-\d.,]+)\)', handler.server.requests[-1].fields["data"])[1]
        south, west, north, east = map(float, box.split(","))
        inside = {
            str(drawing.node_id[mark])
            for mark, (lat, lon) in drawing.points.items()
            if south <= lat <= north and west <= lon <= east
        }
        osm = drawing.element()
        for way in osm.findall("way"):
            if not inside & {node.get("ref") for node in way.findall("nd")}:
                osm.remove(way)
        reply(tostring(osm, encoding="unicode"))(handler)

    return send


@pytest.mark.parametrize(
    ("direct", "expected", "downloads"),
    [({}, "adeb", 2), ({"ab": "maxspeed=5"}, "adeb", 2), ({"ab": "highway=primary"}, "ab", 1)],
)
def test_a_download_is_widened_only_if_a_better_route_may_lie_outside(services, direct, expected, downloads):
    valley = Drawing(VALLEY, VALLEY_WAYS | direct, step_m=500)
    services.overpass.will(overpass_of(valley))
    for _ in range(2):
        city = Router.around(valley.points["a"], valley.points["b"])
        assert valley.spell(valley.route(city, "ab")) == expected
        assert len(services.overpass.requests) == downloads


def test_widening_stops_at_the_limit_and_says_so(services, monkeypatch, capsys):
    valley = Drawing(VALLEY, VALLEY_WAYS | {"ab": "maxspeed=5"}, step_m=500)
    services.overpass.will(overpass_of(valley))
    monkeypatch.setattr(downloading, "MAX_AREA_KM2", 30)
    Router.around(valley.points["a"], valley.points["b"])
    assert "better route may lie outside" in capsys.readouterr().err
    assert len(services.overpass.requests) == 1
