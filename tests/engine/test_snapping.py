"""Where stops land, and the trips between stops in mid-street."""

import pytest

from atlas import Atlas
from drawing import Drawing
from router import NoRouteError, OutsideMapError, Place

ONE_WAY = "oneway=yes"
GRID = dict.fromkeys(("abc", "def", "ad", "be", "cf"), "")
PAGES = {
    "street": {
        "picture": "a    1    2         b\n     c\n     d              e",
        "ways": {"ab": "", "be": "", "edc": ""},
    },
    "junction": {
        "picture": "  c   d\na b   e",
        "ways": {"ab": "", **dict.fromkeys(("be", "ed", "dc", "cb"), ONE_WAY)},
    },
    "one-way": {"picture": "a 1     2 b\nd         c", "ways": {"ab": ONE_WAY, "bcda": ONE_WAY}},
    "loop": {"picture": "    b 1 c\ne   a\n    f 2 d", "ways": {"ea": "", "abcdfa": ONE_WAY}},
    "far round": {
        "picture": "b a           d c\ne               f",
        "ways": {
            "ad": "",
            **dict.fromkeys(("ab", "dc"), "highway=primary"),
            "befc": "highway=motorway|oneway=no|maxspeed=130",
        },
        "step_m": 500,
    },
}


@pytest.fixture(scope="module")
def atlas(tmp_path_factory):
    return Atlas(tmp_path_factory.mktemp("snapping"), PAGES)


@pytest.mark.parametrize(
    ("page", "trip", "passed", "distance_m"),
    [
        ("street", "12", "", 500),
        ("street", "21", "", 500),
        ("junction", "ab", "ab", 200),
        ("junction", "ba", "ba", 200),
        ("junction", "cb", "cb", 100),
        ("junction", "be", "be", 400),
        ("one-way", "12", "", 600),
        ("one-way", "21", "bcda", 1600),
        ("loop", "12", "cd", 600),
        ("loop", "21", "fab", 600),
        ("far round", "ad", "abefcd", 11_000),
    ],
)
def test_a_trip_runs_between_its_own_ends(page, trip, passed, distance_m, atlas):
    assert atlas.spell(page, trip) == passed
    assert atlas.route(page, trip).distance_m == pytest.approx(distance_m, rel=0.01)


def test_a_trip_to_the_same_point_is_empty(atlas):
    route = atlas.route("street", "11")
    assert (route.distance_m, route.duration_s) == (0, 0)


@pytest.mark.parametrize(
    "extra", [{"xy": "highway=service"}, {"xy": ONE_WAY, "cx": ONE_WAY}], ids=["cut off", "no way out"]
)
def test_a_car_park_beside_the_street_traps_nobody(extra, tmp_path):
    picture = "a         b         c\n                 x1y\n\n\nd         e         f"
    drawing = Drawing(picture, GRID | extra, step_m=20)
    city = drawing.open(tmp_path)
    assert [round(drawing.route(city, trip).distance_m) for trip in ("a1", "1a")] == [360, 360]


def test_an_island_keeps_its_own_routes_and_has_none_to_the_mainland(tmp_path):
    drawing = Drawing("a b c     x1y2z\nd e f", GRID | {"xyz": ""}, step_m=500)
    city = drawing.open(tmp_path)
    assert drawing.route(city, "12").distance_m == pytest.approx(1000, abs=1)
    shore = Place(*drawing.points["1"], "Island Inn", "place")
    for stops in ((drawing.points["a"], shore), (shore, drawing.points["a"])):
        with pytest.raises(NoRouteError, match="streets at 'Island Inn' are cut off"):
            city.route(*stops)


def test_a_point_far_from_every_road_is_refused_unless_allowed(tmp_path):
    drawing = Drawing("a b1", {"ab": ""}, step_m=1100)
    city = drawing.open(tmp_path)
    with pytest.raises(OutsideMapError):
        drawing.route(city, "a1")
    route = city.route(drawing.points["a"], drawing.points["1"], max_snap_m=1200)
    assert route.stops[1].snap_m == pytest.approx(1100, abs=1)


@pytest.mark.parametrize("tags", ["highway=motorway|oneway=no", "tunnel=yes"])
def test_an_address_never_lands_on_a_motorway_or_in_a_tunnel(tags, tmp_path):
    drawing = Drawing("a   b\n  1\n\nc   d", {"ab": tags, "acdb": ""}, step_m=10)
    city, point = drawing.open(tmp_path), drawing.points["1"]
    route = city.route(point, Place(*point, "Home", "house"))
    assert [round(stop.snap_m) for stop in route.stops] == [10, 20]


def test_a_point_above_a_tunnel_goes_to_a_street_on_the_ground(tmp_path):
    drawing = Drawing("a       b\n    1\n\n\nc       d", {"ab": "tunnel=yes", "acdb": ""}, step_m=20)
    assert round(drawing.route(drawing.open(tmp_path), "1c").stops[0].snap_m) == 60


@pytest.mark.parametrize(("profile", "snap_m"), [("car", 20), ("foot", 10)])
def test_a_stop_lands_on_a_way_that_its_profile_may_use(profile, snap_m, tmp_path):
    drawing = Drawing("a     b\n   1\n\nc     d", {"ab": "highway=footway", "acdb": ""}, step_m=10)
    route = drawing.route(drawing.open(tmp_path, profile=profile), "1c")
    assert round(route.stops[0].snap_m) == snap_m
