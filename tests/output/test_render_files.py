"""GeoJSON and GPX, and the packing of lines."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely

import router
from router.core.arrays import Array
from router.core.place import Stop
from router.output.folium_map import script_json
from router.output.gpx import GPX_NAMESPACE
from router.output.lines import within_budget
from router.output.page import ASSETS
from router.route.result import Route, route_geojson, route_gpx

GPX = {"": GPX_NAMESPACE}


@dataclass
class Trip:
    """A stand-in for a Route, with any points and labels."""

    coordinates: Array
    stops: list[Stop]
    distance_m: float = 1234.5
    duration_s: float = 180.0
    off_road_m: float = 0.0
    profile: str = "car"
    title: str = "A trip"
    units: str = "metric"
    _hills_suffix: str = ""
    _height_profile: None = None
    heights_m: None = None
    notes: list[str] = field(default_factory=lambda: ["It uses a private road."])

    @property
    def legs(self) -> list["Trip"]:
        return [self]

    _trip = SimpleNamespace(network=SimpleNamespace(require_coordinates=lambda: None))
    __geo_interface__ = Route.__geo_interface__


def trip(*points: tuple[float, float], label: str = "Töölö") -> Trip:
    start = Stop(label, *points[0], 0.0, *points[0], note="The nearest house.")
    return Trip(np.array(points), [start, Stop("End", *points[-1], 0.0, *points[-1])])


def test_a_feature_is_in_lon_lat_order():
    feature = trip((60.1, 24.9), (60.2, 25.0)).__geo_interface__
    assert list(shapely.geometry.shape(feature).coords) == [(24.9, 60.1), (25.0, 60.2)]
    assert feature["properties"] == {
        "distance_m": 1234.5,
        "duration_s": 180.0,
        "off_road_m": 0.0,
        "profile": "car",
        "stops": ["Töölö", "End"],
        "notes": ["It uses a private road."],
    }


def test_geojson_has_the_line_the_stops_and_the_credit():
    collection = json.loads(route_geojson(trip((60.1, 24.9), (60.2, 25.0))))
    line, start, end = collection["features"]
    assert line["geometry"]["type"] == "LineString"
    assert [start["geometry"]["coordinates"], end["geometry"]["coordinates"]] == [[24.9, 60.1], [25.0, 60.2]]
    assert (start["properties"]["label"], start["properties"]["note"]) == ("Töölö", "The nearest house.")
    assert "OpenStreetMap contributors" in collection["attribution"]


def test_a_line_over_the_antimeridian_does_not_circle_the_world():
    line = shapely.geometry.shape(trip((-16.8, 179.99), (-16.8, -179.99)))
    assert line.length == pytest.approx(0.02)


def test_gpx_follows_the_order_of_its_schema():
    gpx = ElementTree.fromstring(route_gpx(trip((60.1, 24.9), (60.2, 25.0))).encode())

    def children(path: str) -> list[str]:
        return [child.tag.removeprefix(f"{{{GPX_NAMESPACE}}}") for child in gpx.findall(f"{path}/*", GPX)]

    assert gpx.get("version") == "1.1"
    assert children(".") == ["metadata", "wpt", "wpt", "trk"]
    assert children("metadata") == ["name", "copyright", "link"]
    assert children("trk") == ["name", "desc", "type", "trkseg"]
    points = [
        (float(point.attrib["lat"]), float(point.attrib["lon"])) for point in gpx.iterfind(".//trkpt", GPX)
    ]
    assert points == [(60.1, 24.9), (60.2, 25.0)]


def test_gpx_survives_markup_and_control_characters():
    gpx = ElementTree.fromstring(
        route_gpx(trip((0, 0), (0, 1), label="<a>&]]>\x00\x1b\ud800\uffff🚲")).encode()
    )
    assert gpx.findtext("wpt/name", namespaces=GPX) == "<a>&]]>    🚲"


def test_gpx_longitudes_stay_below_180():
    gpx = ElementTree.fromstring(route_gpx(trip((0, 179.99999999), (0, 180))).encode())
    assert {point.get("lon") for point in gpx.iterfind(".//*[@lon]")} == {"-180.0000000"}


@pytest.mark.slow
def test_geojson_and_gpx_do_not_load_folium():
    code = "import sys, router.route.result; print('folium' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_no_two_features_give_an_asset_the_same_name():
    assert sorted(ASSETS.values()) == sorted(
        path for path in Path(router.__file__).parent.glob("**/assets/*") if "server" not in path.parts[-4]
    )


def test_json_for_a_script_holds_no_markup_and_reads_back():
    data = {"a": [{"b": {}}, "</script><!-- & {{{7*7}}} {% {# \\{{ \u2028"]}
    text = script_json(data)
    assert json.loads(text) == data
    assert not any(opening in text for opening in ("<", ">", "&", "{{", "{%", "{#"))


@pytest.mark.parametrize(("budget_bytes", "thinned"), [(1_000, True), (100_000, False)])
def test_a_budget_keeps_the_first_edges(budget_bytes, thinned):
    result = within_budget(np.arange(10**9, 10**9 + 500), budget_bytes, lambda kept: {"kept": kept.tolist()})
    assert result.pop("thinned") == thinned
    assert len(json.dumps(result)) <= budget_bytes
    assert result["kept"][:50] == list(range(10**9, 10**9 + 50))
