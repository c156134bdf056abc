"""Isochrones, held against matrices."""

import json
from itertools import pairwise

import contourpy
import networkx as nx
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats, integers

from browser import opened
from command import run
from drawing import Drawing
from router import OutsideMapError, Router, RouterError
from router.features.isochrones.outlines import TOLERANCE, Outliner
from trips import TOWN, scattered

HOME = "Bulevardi 14"
OTHER = "Unioninkatu 45"


def holds(area, point):
    return area.polygon.contains(shapely.Point(point[::-1]))


def doorsteps(city):
    stops = city.matrix(scattered(city, 1500), [HOME]).origins
    return np.array([(stop.road_lat, stop.road_lon) for stop in stops if stop])


def check_against_matrix(city, minutes, toward):
    points = doorsteps(city)
    seconds = (city.matrix(points, [HOME]) if toward else city.matrix([HOME], points)).duration_s.ravel()
    areas = city.isochrones(HOME, minutes, toward=toward)
    for area in areas:
        is_reached = seconds <= 60 * area.minutes
        assert area.polygon.is_valid
        assert 0.03 < is_reached.mean() < 0.97
        assert (shapely.contains_xy(area.polygon, *points.T[::-1]) == is_reached).mean() >= 0.95
    assert all(outer.polygon.covers(inner.polygon) for inner, outer in pairwise(areas))


@pytest.mark.parametrize("toward", [False, True])
@pytest.mark.parametrize(
    ("profile", "metric", "minutes"),
    [("car", "time", [2, 3, 3.01]), ("car", "distance", [3]), ("bike", "time", [4]), ("foot", "time", [10])],
)
def test_doorsteps_fall_on_the_side_that_the_matrix_says(profile, metric, minutes, toward):
    check_against_matrix(Router.sample(profile, metric), minutes, toward)


@pytest.mark.parametrize("toward", [False, True])
def test_a_closure_shrinks_the_area(sample, toward):
    closed = sample.scenario(closed="Mannerheimintie")
    check_against_matrix(closed, [3], toward)
    before, after = (city.isochrones(HOME, 3, toward=toward)[0].area_km2 for city in (sample, closed))
    assert after < before


@pytest.mark.parametrize("origin", [(50.0, 10.0), (-16.8, 179.995)])
def test_a_one_way_street_is_cut_part_way(tmp_path, origin):
    street = Drawing("a  1  2  3  4  b", {"ab": "oneway=yes"}, origin=origin)
    city, at = street.open(tmp_path), street.points
    minutes = 1.2 * city.route(at["2"], at["3"]).duration_s / 60
    for toward, expected in ((False, "23"), (True, "12")):
        (area,) = city.isochrones(at["2"], minutes, toward=toward)
        unwrapped = {mark: (at[mark][0], at[mark][1] - 360 * (at[mark][1] > 179)) for mark in "1234"}
        assert "".join(mark for mark in "1234" if holds(area, unwrapped[mark])) == expected


@pytest.mark.parametrize("toward", [False, True])
@pytest.mark.parametrize(("profile", "minutes"), [("foot", 3), ("car", 0.8)])
def test_an_area_runs_from_door_to_door(tmp_path, profile, minutes, toward):
    street = Drawing("          1\n\na        c d        b", {"ac": "", "cd": "", "db": ""}, step_m=45)
    city, door = street.open(tmp_path, profile=profile), street.points["1"]
    areas = city.isochrones(door, [0.1, minutes], toward=toward)
    (lat, west), (_, east) = street.points["a"], street.points["b"]
    points = np.random.default_rng(0).uniform((lat - 0.0004, west), (lat + 0.0004, east), (2000, 2))
    seconds = (city.matrix(points, [door]) if toward else city.matrix([door], points)).duration_s.ravel()
    is_clear, is_reached = abs(seconds - 60 * minutes) > 4, seconds <= 60 * minutes
    assert 0.1 < is_reached.mean() < 0.9
    assert (shapely.contains_xy(areas[1].polygon, *points.T[::-1]) == is_reached)[is_clear].all()
    assert holds(areas[0], door)
    assert not shapely.contains_xy(areas[0].polygon, *points.T[::-1]).any()
    assert areas.notes == [areas.origin.note]
    assert "90 m" in areas.origin.note


def test_a_private_road_is_reached_by_its_time_not_its_penalty(tmp_path):
    city, at = TOWN.open(tmp_path), TOWN.points
    (area,) = city.isochrones(at["a"], city.route(at["a"], at["p"]).duration_s / 60)
    assert holds(area, at["7"])
    assert not holds(area, at["9"])


def test_water_and_the_side_of_a_motorway_stay_clear(tmp_path):
    picture = "a 5 b\n\n\n3 1 \n\n\nc   d         4         e\n              2"
    ways = {"ab": "", "cd": "", "ac": "bridge=yes", "bd": "bridge=yes", "de": "highway=motorway|oneway=no"}
    town = Drawing(picture, ways, step_m=40)
    (area,) = town.open(tmp_path).isochrones(town.points["a"], 30)
    assert [mark for mark in "12345" if holds(area, town.points[mark])] == ["3", "4", "5"]


@pytest.mark.parametrize(("side_m", "is_filled"), [(280, True), (320, False)])
def test_a_block_is_filled_if_4_hectares_or_less_lie_beyond_the_margin(tmp_path, side_m, is_filled):
    block = Drawing("a b\n 1 \nc d", dict.fromkeys(("ab", "bd", "dc", "ca"), ""), step_m=side_m / 2)
    (area,) = block.open(tmp_path).isochrones(block.points["a"], 30)
    assert holds(area, block.points["1"]) == is_filled


def test_a_small_area_on_a_grid_of_its_own_is_cut_to_the_large_one(tmp_path):
    town = Drawing("a b     c\n\nd e     f", dict.fromkeys(("abc", "def", "ad", "be", "cf"), ""), step_m=3000)
    city, start = town.open(tmp_path), town.points["a"]
    (alone,) = city.isochrones(start, 12)
    small, large = city.isochrones(start, [12, 36])
    assert large.polygon.covers(small.polygon) and small.polygon.is_valid
    assert alone.polygon.buffer(1e-8).covers(small.polygon)
    assert small.polygon.area > 0.9 * alone.polygon.area


def outlines(bands, shares):
    """Return the outlines of the cells below 3, 2 and 1, on a grid with an empty rim."""
    bands = np.pad(bands, 1, constant_values=3)
    outliner = Outliner(bands.shape)
    each = (outliner.crossings(bands < band) for band in (3, 2, 1))
    return [outliner.area(one, np.resize(shares, len(one.inner)), lambda xy: xy - 1) for one in each]


@given(arrays(np.uint8, (7, 9), elements=integers(0, 3)), arrays(float, 11, elements=floats(0, 1)))
def test_outlines_are_valid_and_nested_and_hold_just_their_cells(bands, shares):
    bands[3, 3] = 0
    areas = outlines(bands, shares)
    rows, columns = np.indices(bands.shape)
    for band, area in zip((3, 2, 1), areas, strict=True):
        assert area.is_valid
        assert np.array_equal(shapely.contains_xy(area, columns, rows), bands < band)
    assert all(outer.covers(inner) for outer, inner in pairwise(areas))


@given(arrays(np.uint8, (7, 9), elements=integers(0, 3)))
def test_an_outline_stays_near_a_contouring_librarys(bands):
    bands[3, 3] = 0
    contours = contourpy.contour_generator(z=np.pad(bands < 3, 1).astype(float)).lines(0.5)
    corners = shapely.points(np.concatenate(contours) - 1)
    assert shapely.distance(corners, outlines(bands, [0.5])[0].boundary).max() <= TOLERANCE + 1e-9


def test_a_diagonal_road_stays_in_one_piece_with_few_corners():
    for cells in np.eye(30), np.eye(30)[::-1]:
        area = outlines(np.where(cells, 0, 3), [0.5])[0]
        assert area.geom_type == "Polygon"
        assert len(area.exterior.coords) < 10


def test_limits_far_apart_are_each_drawn_finely_and_still_nested(tmp_path):
    town = Drawing("a 1 2" + " " * 90 + "b" + "\n" * 60 + " " * 95 + "c", {"ab": "", "bc": ""}, step_m=100)
    city, at = town.open(tmp_path), town.points
    near, far = city.isochrones(at["a"], metres=[230, 30_000])
    assert [mark for mark in "12" if holds(near, at[mark])] == ["1"]
    assert holds(far, at["c"])
    assert far.polygon.covers(near.polygon)


@pytest.mark.parametrize("toward", [False, True])
@pytest.mark.parametrize("profile", ["car", "foot"])
def test_distances_are_those_of_the_matrix(profile, toward):
    city = Router.sample(profile)
    points = doorsteps(city)
    metres = (city.matrix(points, [HOME]) if toward else city.matrix([HOME], points)).distance_m.ravel()
    areas = city.isochrones(HOME, metres=[500, 1000], toward=toward)
    assert [(area.minutes, area.limit) for area in areas] == [(None, "500 m"), (None, "1,000 m")]
    assert areas.to_frame()["metres"].tolist() == [500, 1000]
    for area in areas:
        assert 0.02 < (metres <= area.metres).mean() < 0.97
        assert (shapely.contains_xy(area.polygon, *points.T[::-1]) == (metres <= area.metres)).mean() >= 0.96
    with pytest.raises(RouterError, match="not both"):
        city.isochrones(HOME, 5, metres=500)


SHOPS = [
    {"shop": "A", "address": HOME},
    {"shop": "B", "address": "Nowhere 1"},
    {"shop": "C", "address": OTHER},
]


def test_many_origins_have_the_areas_of_each_alone_and_keep_their_rows(sample):
    areas = sample.isochrones(SHOPS, [1, 2])
    alone = [*sample.isochrones(HOME, [1, 2]), *sample.isochrones(OTHER, [1, 2])]
    assert [area.polygon for area in areas] == [area.polygon for area in alone]
    assert [area.origin_index for area in areas] == [0, 0, 2, 2]
    assert [problem.position for problem in areas.problems] == [1]
    assert areas.merged[1].polygon.equals(alone[1].polygon | alone[3].polygon)
    table = areas.to_gdf()
    assert table["shop"].tolist() == list("AABCC")
    assert table["error"].notna().tolist() == table.geometry.isna().tolist() == [0, 0, 1, 0, 0]


@pytest.mark.parametrize("point", [(60.165, 24.94), ["60.165", "24.94"], np.array([60.165, 24.94])])
def test_a_pair_of_numbers_is_one_origin(sample, point):
    assert len(sample.isochrones(point, 1)) == 1
    assert len(sample.isochrones([point, point], 1)) == 2


def test_the_command_takes_a_file_of_origins(tmp_path):
    (tmp_path / "shops.csv").write_text(f"shop,address\nA,{HOME}\nB,Nowhere 1\nC,{OTHER}\n")
    ran = run("isochrone", tmp_path / "shops.csv", "--sample", "--metres", "300", "-o", tmp_path / "out.csv")
    assert "the nearest of 2 places" in ran.out
    assert "Nowhere 1" in ran.out
    assert (tmp_path / "out.csv").read_text().startswith("shop,address,metres,area_km2")


def test_the_map_of_many_outlines_the_one_that_is_chosen(browser, sample, tmp_path):
    sample.isochrones(SHOPS, [1, 2]).save(tmp_path / "areas.html")
    with opened(browser, tmp_path / "areas.html") as page:
        assert page.locator(".sr-band").count() == 2
        assert page.locator(".sr-failure").count() == 1
        page.locator(".sr-choice").last.click()
        assert page.locator(".sr-own-outline").count() == 2


def test_times_are_sorted_and_the_shortest_still_has_an_area(sample):
    areas = sample.isochrones(HOME, np.array([2, 0.0001, 2]))
    assert [area.minutes for area in areas] == [0.0001, 2]
    assert holds(areas[0], (areas.origin.lat, areas.origin.lon))


@pytest.mark.parametrize("minutes", [0, -1, [], "5", [5, None], float("nan"), float("inf"), True])
def test_bad_minutes_are_refused(sample, minutes):
    with pytest.raises(RouterError, match="minutes must be"):
        sample.isochrones(HOME, minutes)


def test_too_many_times_are_refused_at_once(sample):
    with pytest.raises(RouterError, match="may hold 100 times"):
        sample.isochrones(HOME, range(1, 10**12))


def test_a_place_off_the_map_is_refused(sample):
    with pytest.raises(OutsideMapError):
        sample.isochrones((0, 0))


def test_the_command_prints_and_saves(tmp_path):
    file = tmp_path / "areas.geojson"
    printed = json.loads(run("isochrone", HOME, "--sample", "--minutes", "1,2", "--json", "-o", file).out)
    features = json.loads(file.read_text())["features"]
    assert [area["polygon"] for area in printed["isochrones"]] == [each["geometry"] for each in features]
    assert [each["properties"]["minutes"] for each in features] == [1, 2]
    assert shapely.geometry.shape(features[0]["geometry"]).is_valid
    assert run("isochrone", HOME, "--sample", "--minutes", "1", "--toward").out.startswith(f"To   {HOME}")
    assert "such as 5,10" in run("isochrone", HOME, "--sample", "--minutes", "soon").err


def test_the_map_has_a_band_for_each_time(browser, sample, tmp_path):
    sample.isochrones(HOME, [1, 2]).save(tmp_path / "areas.html")
    with opened(browser, tmp_path / "areas.html") as page:
        assert page.locator(".sr-band").count() == 2
        assert page.locator(".sr-legend b").all_inner_texts() == ["1 min", "2 min"]


def test_two_edges_on_one_line_do_not_fray_an_area():
    """The directions of this street have different names, so they stay two one-way edges."""
    graph = nx.MultiDiGraph(crs="epsg:4326")
    for node in range(5):
        graph.add_node(node, x=10 + node * 0.0031, y=-16.8 + node * 0.0027)
    for node in range(4):
        graph.add_edge(node, node + 1, length=450, travel_time=60, name="Out")
        graph.add_edge(node + 1, node, length=450, travel_time=60, name="Back")
    (area,) = Router.from_networkx(graph).isochrones((-16.8, 10), 1.9)
    assert area.polygon.geom_type == "Polygon"
    assert not area.polygon.interiors
