"""What hills do to times and choices, and how results show them."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from browser import opened
from command import run
from drawing import Drawing
from router import ALGORITHMS, MapFileError, NoRouteError, Router
from router.profiles.slopes import tagged_slope
from terrain import hill, ramp, write_raster

KILOMETRE = "a         b"
PICTURE = "a    b  1 c    d    e" + "\n" * 7 + "     f         g"
OVER_OR_ROUND = Drawing(PICTURE, {"abcde": "", "afge": ""})


def speeds_kmh(tmp_path, profile, tags="", slope=None):
    """Return the speed along a kilometre of way, and back."""
    drawing = Drawing(KILOMETRE, {"ab": tags})
    raster = slope is not None and write_raster(tmp_path / "slope.tif", lambda x, _: 900 + slope * x)
    city = drawing.open(tmp_path, profile=profile, elevation=raster)
    return [3600 / drawing.route(city, marks).duration_s for marks in ("ab", "ba")]


@pytest.mark.parametrize(
    ("profile", "tags", "slope", "expected"),
    [
        ("bike", "", 0, (16, 16)),
        ("bike", "", 0.06, (7.5, 35)),  # 127 W lift 90 kg at 7.5 km/h
        ("bike", "maxspeed=30", 0.06, (7.5, 30)),
        ("bike", "", 0.3, (1.5, 4.8)),
        ("foot", "", 0.1, (4.8 * np.exp(-0.35), 4.8)),
        ("foot", "highway=steps", 0.1, (2.5, 2.5)),
        ("foot", "incline=-10%", None, (4.8, 4.8 * np.exp(-0.35))),
        ("bike", "incline=6%", None, (7.5, 35)),
        ("bike", "incline=6%", 0, (16, 16)),
        ("car", "incline=10%", 0.1, (25, 25)),
    ],
)
def test_speeds(tmp_path, profile, tags, slope, expected):
    assert speeds_kmh(tmp_path, profile, tags, slope) == pytest.approx(expected, rel=0.02)


def test_inclines_as_mappers_write_them():
    written = {"10%": 0.1, "-7,5 %": -0.075, "45°": 1, "12": 0.12, "Down": -0.05, "yes": None, "": None}
    assert {text: tagged_slope(text) for text in written} == pytest.approx(written)


def test_a_bicycle_is_pushed_up_a_steep_hill_only(tmp_path):
    drawing = Drawing(KILOMETRE, {"ab": "incline=18%"})
    city = drawing.open(tmp_path, profile="bike")
    assert ["pushed" in str(drawing.route(city, marks).notes) for marks in ("ab", "ba")] == [True, False]


@pytest.fixture(scope="module")
def hilly(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hills")
    return OVER_OR_ROUND.open(folder, profile="bike", elevation=write_raster(folder / "hill.tif", hill))


def test_a_cyclist_goes_round_a_hill(hilly, tmp_path):
    assert OVER_OR_ROUND.spell(OVER_OR_ROUND.route(hilly, "ae")) == "afge"
    flat = OVER_OR_ROUND.open(tmp_path, profile="bike")
    assert OVER_OR_ROUND.spell(OVER_OR_ROUND.route(flat, "ae")) == "abcde"


@pytest.mark.slow
def test_a_wheelchair_minds_measured_slopes(tmp_path):
    def trip(ways, ground):
        drawing = Drawing(PICTURE, ways)
        city = drawing.open(
            tmp_path, profile="wheelchair", elevation=write_raster(tmp_path / "g.tif", ground)
        )
        return drawing.route(city, "ae")

    assert trip({"abcde": "", "afge": ""}, hill).ascent_m < 10
    for tags in ("wheelchair=yes", "incline=4%"):
        assert trip({"abcde": tags}, hill).ascent_m > 90
    assert trip({"abcde": ""}, ramp).notes == []
    assert "over 8.5%" in trip({"abcde": ""}, lambda x, _: 0.1 * x).notes[0]
    with pytest.raises(NoRouteError):
        trip({"abcde": ""}, lambda x, _: 0.2 * x.clip(800, 1200))
    with pytest.raises(MapFileError, match="too steep"):
        trip({"abcde": ""}, lambda x, _: 0.2 * x)


def test_a_stop_part_way_along_a_road_has_its_own_climb(hilly):
    up, down = (OVER_OR_ROUND.route(hilly, marks) for marks in ("bc", "cb"))
    assert up.duration_s > 3 * down.duration_s
    assert OVER_OR_ROUND.route(hilly, "1b").heights_m[0] == pytest.approx(hill(800, 0), abs=1)
    still = OVER_OR_ROUND.route(hilly, "11")
    assert (still.ascent_m, still.heights_m) == (0, pytest.approx([hill(800, 0)] * 2, abs=1))


@pytest.mark.slow
def test_all_queries_agree_on_a_slope(tmp_path):
    city = Router.sample("foot", elevation=write_raster(tmp_path / "r.tif", ramp, origin=(60.17, 24.92)))
    stops = np.random.default_rng(3).uniform((60.166, 24.938), (60.174, 24.95), (4, 2))
    times_s = city.matrix(stops, stops).duration_s
    for (i, j), time_s in np.ndenumerate(times_s):
        routes = [city.route(stops[i], stops[j], algorithm=name) for name in ALGORITHMS]
        assert len({route.cost for route in routes}) == 1
        route = routes[-1]
        assert route.duration_s == pytest.approx(time_s)
        assert len(route.heights_m) == len(route.coordinates)
        rise_m = route.heights_m[-1] - route.heights_m[0]
        assert route.ascent_m - route.descent_m == pytest.approx(rise_m, abs=0.05)
    trip = city.route(*stops)
    assert trip.ascent_m == pytest.approx(sum(leg.ascent_m for leg in trip.legs), abs=0.05)
    west, _, east, _ = city.isochrones((60.17, 24.944), 4)[0].polygon.bounds
    assert 24.944 - west > 1.1 * (east - 24.944)


def test_files_hold_the_heights(hilly, tmp_path):
    route = OVER_OR_ROUND.route(hilly, "acb")
    route.save(tmp_path / "ride.gpx")
    written = [float(node.text) for node in ElementTree.parse(tmp_path / "ride.gpx").iterfind(".//{*}ele")]
    assert written == [height for leg in route.legs for height in leg.heights_m]
    assert route.__geo_interface__["properties"]["ascent_m"] == pytest.approx(100, abs=1)
    assert json.loads(json.dumps(route.as_dict()))["heights_m"] == route.heights_m.tolist()


def test_the_command_tells_of_the_climb_or_that_it_is_unknown(tmp_path):
    drawing = Drawing(KILOMETRE, {"ab": ""})
    ends = [f"{lat}, {lon}" for lat, lon in drawing.points.values()]
    trip = ["route", *ends, "--network", drawing.write(tmp_path), "--profile"]
    assert "by cargo bike on level ground" in run(*trip, "cargo_bike").out
    assert "level" not in run(*trip, "car").out
    raster = write_raster(tmp_path / "ramp.tif", ramp)
    assert "by bike, 60 m up and 0 m down" in run(*trip, "bike", "--elevation", raster).out


def test_the_page_shows_a_profile_that_points_at_the_map(browser, hilly, tmp_path):
    route = OVER_OR_ROUND.route(hilly, "ace")
    route.save(tmp_path / "ride.html")
    with opened(browser, tmp_path / "ride.html") as page:
        assert f"↑ {route.ascent_m:.0f} m ↓ {route.descent_m:.0f} m" in page.inner_text(".sr-heights")
        page.hover(".sr-heights svg")
        height_m, where = page.inner_text(".sr-reading").split(",")[0].split(" m at ")
        assert (int(height_m), where) == (pytest.approx(600, abs=1), "1.0 km")
        assert page.locator(".sr-height-mark").count() == 1
