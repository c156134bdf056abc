"""The straight walk between a door and its street crosses no obstacle."""

import numpy as np
import pytest
import shapely

import router
from router import NoRouteError
from tests.drawing import Drawing

PATH = "highway=footway"
# The point 1 is 20 m from Near Road, beyond the line r-s, and 40 m from Far Road, which bridges the line.
TWO_ROADS = """
  a       b
r           s
      1



  c       d
"""


def two_roads(line):
    return Drawing(TWO_ROADS, {"ab": "name=Near Road", "acd": "name=Far Road", "rs": line}, step_m=10)


def stop_at(city, point):
    return city.matrix([point], [point]).origins[0]


@pytest.mark.parametrize(
    ("line", "walk_m"),
    [
        ("highway=|railway=rail", 40),
        ("highway=|waterway=river", 40),
        ("highway=motorway", 40),
        ("highway=|railway=rail|tunnel=yes", 20),
        ("highway=|railway=rail|bridge=viaduct", 20),
        ("highway=|railway=tram", 20),
        ("highway=|waterway=stream", 20),
    ],
)
def test_a_walker_takes_the_nearest_street_on_their_own_side(tmp_path, line, walk_m):
    town = two_roads(line)
    assert stop_at(town.open(tmp_path, profile="foot"), town.points["1"]).snap_m == pytest.approx(
        walk_m, abs=0.5
    )


def test_a_driver_may_start_beside_a_motorway(tmp_path):
    town = Drawing("a   b\n  1", {"ab": "highway=motorway"}, step_m=10)
    assert stop_at(town.open(tmp_path), town.points["1"]).snap_m == pytest.approx(10, abs=0.5)


def test_a_door_with_no_clear_walk_says_why_also_from_a_saved_map(tmp_path):
    town = Drawing("  a   b\nr       s\n    1", {"ab": "", "rs": "highway=|waterway=river"}, step_m=10)
    town.open(tmp_path).save(tmp_path / "town.router")
    city = router.Router.open(tmp_path / "town.router")
    with pytest.raises(NoRouteError, match="would cross a river"):
        city.route(town.points["a"], town.points["1"])
    # OSRM's API goes from street to street, so nobody walks.
    assert city._engine.placer.on_streets(np.array([town.points["1"]]), 1000)["edge"][0] == 0


def test_a_point_on_a_platform_keeps_its_nearest_street(tmp_path):
    rails = dict.fromkeys(("rs", "tu"), "highway=|railway=rail")
    town = Drawing("  a   b\nr       s\n    1\nt       u", {"ab": ""} | rails, step_m=10)
    assert stop_at(town.open(tmp_path), town.points["1"]).snap_m == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize("between", ["highway=steps", "highway=path|surface=mud"])
@pytest.mark.parametrize("goal", "cd")
def test_the_walk_stands_in_for_no_way_that_a_wheelchair_cannot_take(tmp_path, between, goal):
    town = Drawing("a" + " " * 30 + "b   c  d", {"ab": PATH, "bc": between, "cd": PATH}, step_m=10)
    assert town.open(tmp_path, profile="foot").route(town.points["a"], town.points[goal]).off_road_m < 1
    with pytest.raises(NoRouteError, match=r"steps|rough"):
        town.open(tmp_path, profile="wheelchair").route(town.points["a"], town.points[goal])


def test_a_short_flight_of_steps_stops_a_wheelchair_but_not_at_the_house_next_door(tmp_path):
    town = Drawing("a     b     c\n\n      d  1", {"abc": PATH, "bd": "highway=steps"}, step_m=4)
    city = town.open(tmp_path, profile="wheelchair")
    assert stop_at(city, town.points["1"]).snap_m == pytest.approx(8, abs=0.5)
    with pytest.raises(NoRouteError, match="take steps"):
        city.route(town.points["a"], town.points["d"])


def test_a_wheelchair_takes_the_side_door_where_the_main_one_has_steps(tmp_path):
    picture = "a   b       c\n\n  p m     n q\n  s         r"
    house = "highway=|building=yes|addr:street=Elm Road|addr:housenumber=1"
    ways = {"abc": "name=Elm Road", "bm": "highway=steps", "pmnqrsp": house}
    town = Drawing(picture, ways, {"m": "entrance=main", "n": "entrance=yes"}, step_m=4)
    for profile, door in (("foot", "m"), ("wheelchair", "n")):
        city = town.open(tmp_path, profile=profile)
        for stop in (stop_at(city, "1 Elm Road"), city.route(town.points["a"], "1 Elm Road").stops[1]):
            assert (stop.lat, stop.lon) == pytest.approx(town.points[door], abs=1e-6)


def test_a_rough_path_behind_a_house_does_not_part_it_from_its_own_street(tmp_path):
    ways = {"ab": "name=Elm Road", "cd": "highway=path|surface=mud"}
    house = {"h": "addr:street=Elm Road|addr:housenumber=1"}
    town = Drawing("a   b\n\n\n\n  h\nc   d", ways, house, step_m=10)
    assert stop_at(town.open(tmp_path, profile="wheelchair"), "1 Elm Road").snap_m == pytest.approx(
        40, abs=0.5
    )


@pytest.mark.parametrize(("profile", "walk_m"), [("foot", 20), ("car", 100)])
def test_a_walker_does_not_leave_a_cut_off_street_through_the_gardens(tmp_path, profile, walk_m):
    house = {"h": "addr:street=Elm Road|addr:housenumber=1"}
    town = Drawing("  c d\n   h\n\n\n\n\na        b", {"ab": "", "cd": "name=Elm Road"}, house, step_m=20)
    stop = stop_at(town.open(tmp_path, profile=profile), "1 Elm Road")
    assert stop.snap_m == pytest.approx(walk_m, abs=0.5)


def test_no_walk_crosses_a_winding_river(tmp_path):
    picture = """
a              b
   e   g   i   k   m   o   q
d    f   h   j   l   n   p
x              y
"""
    river = "defghijklmnopq"
    town = Drawing(
        picture, {"ab": "", "xy": "", "ax": "bridge=yes", river: "highway=|waterway=river"}, step_m=20
    )
    corners = np.array([town.points["x"], town.points["b"]])
    points = corners[0] + np.random.default_rng(1).random((300, 2)) * (corners[1] - corners[0])
    stops = town.open(tmp_path, profile="foot").matrix(points, points[:1]).origins
    line = shapely.LineString([town.points[mark] for mark in river])
    walks = [shapely.LineString([(stop.lat, stop.lon), (stop.road_lat, stop.road_lon)]) for stop in stops]
    # A door that is on the river's line may leave it on either side.
    is_ashore = shapely.distance(shapely.points(points), line) > 1e-5
    assert is_ashore.sum() > 250
    assert not shapely.crosses(walks, line)[is_ashore].any()
