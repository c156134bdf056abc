"""A mistake gives one clear error that names the input, in Python and on the command line alike."""

import bz2
import gzip
import math

import pytest
from shapely import Point

from command import run
from drawing import Drawing
from router import AddressNotFoundError, InputError, MapFileError, NoRouteError, OutsideMapError, Router
from router.maps.opening import SAMPLE

START, END = "Bulevardi 14", "Unioninkatu 45"
STREET = Drawing("a b", {"ab": ""})


def assert_refused(arguments, *words):
    status, out, err = run(*arguments)
    assert (status, out) == (1, "")
    assert err.count("Error: ") == 1
    for word in words:
        assert word in err.partition("Error: ")[2]


def assert_both_refuse(kind, call, arguments, *words):
    with pytest.raises(kind) as caught:
        call()
    for word in words:
        assert word in str(caught.value)
    assert_refused(arguments, *words)


def assert_file_refused(path, *words):
    arguments = ["route", START, END, "--network", path]
    assert_both_refuse(MapFileError, lambda: Router.open(path), arguments, path.name, *words)


@pytest.fixture(scope="module")
def contents(tmp_path_factory):
    """A sound file of each kind, by suffix."""
    folder = tmp_path_factory.mktemp("sound")
    xml = STREET.write(folder).read_bytes()
    STREET.open(folder).save(folder / "street.router")
    return {
        ".osm": xml,
        ".osm.gz": gzip.compress(xml),
        ".osm.bz2": bz2.compress(xml),
        ".osm.pbf": SAMPLE.read_bytes(),
        ".router": (folder / "street.router").read_bytes(),
    }


@pytest.mark.parametrize("name", ["absent.osm.pbf", "absent.router"])
def test_a_missing_file(name, tmp_path):
    assert_file_refused(tmp_path / name)


def test_a_folder_for_a_file(tmp_path):
    assert_file_refused(tmp_path)


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
@pytest.mark.parametrize("suffix", [".osm", ".osm.gz", ".osm.bz2", ".osm.pbf", ".router"])
def test_an_empty_or_truncated_file(suffix, kept, contents, tmp_path):
    path = tmp_path / f"cut{suffix}"
    path.write_bytes(contents[suffix][: int(kept * len(contents[suffix]))])
    assert_file_refused(path)


@pytest.mark.parametrize("share", [0, 0.003, 0.1, 0.9])
def test_a_prepared_file_with_one_bit_changed(share, contents, tmp_path):
    changed = bytearray(contents[".router"])
    changed[int(share * len(changed))] ^= 1
    (tmp_path / "changed.router").write_bytes(changed)
    assert_file_refused(tmp_path / "changed.router")


@pytest.mark.parametrize(
    "text",
    [
        "lat,lon\n60,25\n",
        "<html><body>Not found</body></html>",
        '{"type": "FeatureCollection", "features": []}',
        '<osm version="0.6"/>',
        '<osm version="0.6"><node id="1" lat="north" lon="0"/></osm>',
        '<osm version="0.6"><way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way></osm>',
    ],
    ids=["csv", "html", "geojson", "nothing", "bad-coordinate", "no-nodes"],
)
def test_a_file_that_holds_no_streets(text, tmp_path):
    (tmp_path / "other.osm").write_text(text)
    assert_file_refused(tmp_path / "other.osm")


@pytest.mark.parametrize("position", [0, 1, 2], ids=["from", "via", "to"])
@pytest.mark.parametrize(
    ("stop", "kind", "words"),
    [
        ("Xyzzyqwv 999", AddressNotFoundError, ["Xyzzyqwv 999"]),
        ((math.nan, 24.94), InputError, ["nan", "24.94"]),
        ((60.17, math.inf), InputError, ["60.17", "inf"]),
        ((60.17, 240.5), InputError, ["240.5"]),
        ((24.94, 60.17), OutsideMapError, ["(24.94, 60.17)", "Swapped", "(60.17, 24.94)"]),
        ((139.7, 35.7), InputError, ["(139.7, 35.7)", "swapped"]),
        ((60.3, 24.94), OutsideMapError, ["(60.3, 24.94)", "covers"]),
        ((-33.9, -70.7), OutsideMapError, ["(-33.9, -70.7)"]),
        ((90, 180), OutsideMapError, ["90", "180"]),
    ],
    ids=lambda value: str(value) if isinstance(value, tuple) else "",
)
def test_a_stop_that_cannot_be_placed(stop, kind, words, position, sample):
    stops = [START, END]
    stops.insert(position, stop)
    start, via, end = (s if isinstance(s, str) else f"{s[0]},{s[1]}" for s in stops)
    arguments = ["route", start, end, "--via", via, "--sample"]
    assert_both_refuse(kind, lambda: sample.route(*stops), arguments, *words)


@pytest.mark.parametrize(
    ("stop", "kind"), [("Xyzzyqwv 999", AddressNotFoundError), ("10.5, 20.5", OutsideMapError)]
)
def test_the_same_bad_stop_twice_is_no_zero_route(stop, kind, sample):
    assert_both_refuse(kind, lambda: sample.route(stop, stop), ["route", stop, stop, "--sample"], stop)
    assert_both_refuse(kind, lambda: sample.compare(stop, stop), ["compare", stop, stop, "--sample"], stop)


@pytest.mark.parametrize(
    "stop", [None, 60.17, (), (60.17,), (60, 24, 0), ("a", "b"), {60.17, 24.94}, Point()], ids=repr
)
def test_something_that_is_no_stop(stop, sample):
    with pytest.raises(InputError, match="is not a stop"):
        sample.route(stop, END)


@pytest.mark.parametrize("stops", [(), (START,), ([START, END],)])
def test_too_few_stops(stops, sample):
    with pytest.raises(InputError, match="two stops"):
        sample.route(*stops)


@pytest.mark.parametrize("max_snap_m", [0, -1, math.nan, None, "far"])
def test_a_senseless_snapping_distance(max_snap_m, sample):
    with pytest.raises(InputError, match="max_snap_m"):
        sample.route(START, END, max_snap_m=max_snap_m)


@pytest.mark.parametrize(
    "town",
    [
        Drawing("a1b     c2d", {"ab": "", "cd": ""}),
        Drawing("a2   1b", {"ab": "oneway=yes"}),
        Drawing("a1  b  2c", {"ab": "", "bc": ""}, turns=[("ab", "b", "bc", "restriction=no_straight_on")]),
    ],
    ids=["islands", "one-way", "turn-ban"],
)
def test_no_route(town, tmp_path):
    start, end = ("{:.5f}, {:.5f}".format(*town.points[mark]) for mark in "12")
    city, arguments = town.open(tmp_path), ["route", start, end, "--network", town.write(tmp_path)]
    longitudes = (str(float(stop.split()[1])) for stop in (start, end))
    assert_both_refuse(NoRouteError, lambda: city.route(start, end), arguments, "No route", *longitudes)


def test_stops_on_different_streets_are_not_moved_onto_one_point(tmp_path):
    """Both are near enough to the main network to be drawn to the end of it."""
    town = Drawing("a          b  c1d  e2f", {"ab": "", "cd": "", "ef": ""}, step_m=10)
    with pytest.raises(NoRouteError):
        town.route(town.open(tmp_path), "12")


def test_an_unknown_choice_lists_the_known_ones(sample):
    trip = ["route", START, END, "--sample"]
    for option, call, known in [
        ("--algorithm", lambda: sample.route(START, END, algorithm="warp"), "bidirectional-alt"),
        ("--profile", lambda: Router.sample(profile="warp"), "bike"),
        ("--metric", lambda: Router.sample(metric="warp"), "distance"),
    ]:
        assert_both_refuse(InputError, call, [*trip, option, "warp"], "warp", known)


@pytest.mark.parametrize(
    ("option", "value"), [("landmarks", 0), ("landmarks", -3), ("landmarks", 999), ("selection", "warp")]
)
def test_bad_landmark_options(option, value, sample, tmp_path):
    arguments = ["prepare", "--sample", f"--{option}", value, "-o", tmp_path / "city.router"]
    assert_both_refuse(InputError, lambda: sample.prepare(**{option: value}), arguments, str(value))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["route.pdf", "absent/route.gpx"])
def test_an_output_that_cannot_be_written(name, sample, tmp_path):
    path = tmp_path / name
    arguments = ["route", START, END, "--sample", "-o", path]
    assert_both_refuse(InputError, lambda: sample.route(START, END).save(path), arguments, str(path))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("streets", [[], ["--sample", "--network", "city.osm"]])
def test_no_streets_or_two_sources_of_them(streets):
    assert_refused(["route", START, END, *streets], "--network", "--sample")
