"""OSRM's HTTP API, through a real server and a real client."""

from itertools import pairwise, permutations
from urllib.parse import quote

import numpy as np
import pytest
import routingpy
import shapely
from hypothesis import given
from hypothesis import strategies as st
from routingpy.utils import decode_polyline5, decode_polyline6

from drawing import Drawing
from router import Router
from router.core.geometry import great_circle_m
from router.engine.trip import Trip
from router.server.options import SERVICES
from router.server.osrm.lines import OVERVIEW_PX, geometry, joined, read_coordinates, simplified
from router.server.osrm.route_objects import segment_measures
from serving import get, serving

POINTS = [(60.1652, 24.9385), (60.1745, 24.9505), (60.1699, 24.9451), (60.1668, 24.9498)]
TOWN = Drawing(
    """
    a1b-c2d   x3y
    | |   |
    e-f---g
    """.replace("-", " ").replace("|", " "),
    {"abcd": "name=High Street|toll=yes", "aefgd": "name=Low Road|ref=B 7", "xy": "name=Island Way"},
)


def text_of(points):
    return ";".join(f"{lon:.7f},{lat:.7f}" for lat, lon in points)


TWO, THREE, FOUR = (text_of(POINTS[:count]) for count in (2, 3, 4))


@pytest.fixture(scope="module")
def city():
    return Router.sample()


@pytest.fixture(scope="module")
def url(city):
    with serving(city, Router.sample("foot")) as base:
        yield base


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Return a function that asks a service about marks on the drawing."""
    with serving(TOWN.open(tmp_path_factory.mktemp("town"))) as base:
        yield lambda service, marks, options="": get(
            f"{base}/{service}/v1/car/{text_of(map(TOWN.points.get, marks))}?{options}"
        )


def test_routingpy_gets_the_routes_and_matrices_of_the_library(city, url):
    client, places = routingpy.OSRM(base_url=url), [point[::-1] for point in POINTS]
    route, served = city.route(*POINTS), client.directions(places, overview="full", geometries="polyline6")
    assert (served.duration, served.distance) == pytest.approx((route.duration_s, route.distance_m), abs=1)
    assert np.array(served.geometry)[:, ::-1] == pytest.approx(route.coordinates, abs=1e-6)
    matrix, served = (
        city.matrix(POINTS[:1], POINTS[1:]),
        client.matrix(places, sources=[0], destinations=[1, 2, 3]),
    )
    assert served.durations == pytest.approx(matrix.duration_s, abs=0.051)
    assert served.distances == pytest.approx(matrix.distance_m, abs=0.051)
    assert len(client.directions(places[:2], alternatives=2)) == len(city.alternatives(*POINTS[:2]))


def test_the_profile_in_the_url_chooses_the_map(url):
    car, driving, walking = (get(f"{url}/route/v1/{name}/{TWO}") for name in ("car", "driving", "walking"))
    assert car == driving and walking["routes"][0]["duration"] > 2 * car["routes"][0]["duration"]
    assert "car, foot" in get(f"{url}/route/v1/cycling/{TWO}")["message"]


def test_a_route_has_osrms_shape_and_its_parts_add_up(url):
    reply = get(f"{url}/route/v1/driving/{THREE}.json?steps=true&annotations=true&overview=full&hints=;;")
    (route,) = reply["routes"]
    assert set(route) == {"distance", "duration", "weight", "weight_name", "geometry", "legs"}
    assert [set(each) for each in reply["waypoints"]] == [{"name", "location", "distance", "hint"}] * 3
    assert sum(len(leg["annotation"]["distance"]) for leg in route["legs"]) + 1 == len(
        decode_polyline5(route["geometry"])
    )
    for leg in route["legs"]:
        assert all(name in [step["name"] for step in leg["steps"]] for name in leg["summary"].split(", "))
        for total in ("distance", "duration", "weight"):
            assert sum(step[total] for step in leg["steps"]) == pytest.approx(leg[total], abs=0.5)
            assert sum(leg["annotation"][total]) == pytest.approx(leg[total], abs=0.5)
        depart, *turns, arrive = leg["steps"]
        assert (depart["maneuver"]["type"], arrive["maneuver"]["type"]) == ("depart", "arrive")
        assert turns and all(step["maneuver"]["modifier"] for step in turns)
        for step in turns:
            (junction,) = step["intersections"]
            assert junction["bearings"][junction["out"]] == step["maneuver"]["bearing_after"]
            assert decode_polyline5(step["geometry"])[0] == pytest.approx(junction["location"], abs=1e-5)


def test_overviews_and_geometries(city, url):
    def route(options):
        return get(f"{url}/route/v1/driving/{THREE}?{options}")["routes"][0]

    full = city.route(*POINTS[:3]).coordinates[:, ::-1]
    assert route("overview=full&geometries=geojson")["geometry"]["coordinates"] == pytest.approx(
        full, abs=1e-6
    )
    simple = decode_polyline5(route("")["geometry"])
    assert 5 < len(simple) < len(full) / 2 and np.array(simple)[[0, -1]] == pytest.approx(
        full[[0, -1]], abs=1e-5
    )
    assert "geometry" not in route("overview=false")
    legs = [
        decode_polyline6(leg["geometry"]) for leg in route("overview=by_legs&geometries=polyline6")["legs"]
    ]
    assert legs[0] + legs[1][1:] == pytest.approx(full, abs=1e-6)


@pytest.mark.parametrize(("marks", "nodes"), [("12", "abcd"), ("21", "dcba"), ("b2", "bcd"), ("11", "ab")])
def test_annotations_name_the_nodes_beyond_each_end(town, marks, nodes):
    annotation = town("route", marks, "annotations=nodes,distance&steps=true")["routes"][0]["legs"][0][
        "annotation"
    ]
    assert annotation["nodes"] == [TOWN.node_id[mark] for mark in nodes]
    assert set(annotation) == {"nodes", "distance"} and len(annotation["distance"]) == len(nodes) - 1


def test_exclude(town):
    assert town("route", "ad")["routes"][0]["distance"] == pytest.approx(600, abs=1)
    assert town("route", "ad", "exclude=toll,ferry")["routes"][0]["distance"] == pytest.approx(1000, abs=1)
    assert town("table", "ad", "exclude=toll&annotations=distance")["distances"][0][1] == pytest.approx(
        1000, abs=1
    )


def test_a_point_on_a_cut_off_street_snaps_to_the_main_network_unless_all_are_on_it(town):
    table = town("table", "a3xd")
    assert None not in [cell for row in table["durations"] for cell in row]
    assert [round(each["distance"]) for each in table["sources"]] == [0, 500, 400, 0]
    assert town("route", "a3")["routes"][0]["distance"] == pytest.approx(600, abs=1)
    assert town("route", "x3")["routes"][0]["distance"] == pytest.approx(100, abs=1)


def test_what_cannot_be_reached(town):
    message = town("route", "da3", "radiuses=;;50")["message"]
    assert message == "No legal route leads from coordinate 1 to coordinate 2."
    refusal = town("trip", "a3d", "radiuses=;50;")
    assert refusal["code"] == "NoTrips" and "coordinate 1 " in refusal["message"]
    assert town("table", "a3", "radiuses=;50")["durations"] == [[0, None], [None, 0]]
    options = "fallback_speed=10&scale_factor=2&annotations=duration,distance&sources=0&radiuses=;50"
    table = town("table", "a3", options)
    assert table["fallback_speed_cells"] == [[0, 1]]
    assert (table["distances"][0][1], table["durations"][0][1]) == pytest.approx((1100, 220), abs=0.5)


def test_each_coordinate_has_its_own_radius(url):
    far = text_of([POINTS[0], (60.3, 24.95)])
    assert "Coordinate 1 " in get(f"{url}/route/v1/driving/{far}")["message"]
    assert "Coordinate 1 " in get(f"{url}/table/v1/driving/{far}?radiuses=;1000")["message"]
    assert get(f"{url}/table/v1/driving/{far}?radiuses=;unlimited")["sources"][1]["distance"] > 10_000
    assert "Coordinate 0 " in get(f"{url}/table/v1/driving/{far}?radiuses=0;35000")["message"]


def test_nearest_lists_streets_by_distance(town, url):
    first, second = town("nearest", "3", "number=2")["waypoints"]
    assert (first["name"], first["nodes"]) == ("Island Way", [TOWN.node_id["x"], TOWN.node_id["y"]])
    assert (first["distance"], second["distance"]) == pytest.approx((0, 500), abs=0.5)
    assert len(town("nearest", "3", "number=100&radiuses=unlimited")["waypoints"]) == 3
    for point in POINTS:
        many, few = (
            get(f"{url}/nearest/v1/car/{text_of([point])}?number={n}")["waypoints"] for n in (100, 3)
        )
        away_m = [great_circle_m(*point, *each["location"][::-1]) for each in many]
        assert away_m == pytest.approx(sorted(each["distance"] for each in many), abs=0.6)
        assert [each["distance"] for each in few] == [each["distance"] for each in many[:3]]


@pytest.mark.parametrize("is_round", [True, False])
@pytest.mark.parametrize(
    ("source", "destination"), [("any", "any"), ("first", "any"), ("any", "last"), ("first", "last")]
)
def test_a_trip_takes_the_best_order(city, url, is_round, source, destination):
    options = f"roundtrip={str(is_round).lower()}&source={source}&destination={destination}"
    reply = get(f"{url}/trip/v1/driving/{FOUR}?{options}")
    order = tuple(np.argsort([each["waypoint_index"] for each in reply["waypoints"]]))

    def visits(order):
        return [POINTS[index] for index in ([*order, order[0]] if is_round else order)]

    allowed = [
        each
        for each in permutations(range(4))
        if (source == "any" or each[0] == 0) and (destination == "any" or each[-1] == 3)
    ]
    assert order in allowed
    assert reply["trips"] == get(f"{url}/route/v1/driving/{text_of(visits(order))}")["routes"]
    costs = {each: city.route(*visits(each)).cost for each in allowed}
    assert costs[order] == min(cost for each, cost in costs.items() if each[0] == order[0])

    # A free start is that of the best order by the plain table.
    stops = city._engine.snap(POINTS).records
    table = city._engine.costs(stops, 1)
    sums = {each: sum(table[leg] for leg in pairwise(each + each[:is_round])) for each in allowed}
    assert min(total for each, total in sums.items() if each[0] == order[0]) == min(sums.values())


def test_waypoints_and_hints_can_be_left_out(url):
    assert set(get(f"{url}/table/v1/driving/{TWO}?skip_waypoints=true")) == {"code", "durations"}
    assert "hint" not in get(f"{url}/route/v1/driving/{TWO}?generate_hints=false")["waypoints"][0]


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=2, max_size=5))
def test_polylines_are_read_as_they_are_written(points):
    line = np.array(points)
    encoded = geometry(line, "polyline6")
    assert np.array(decode_polyline6(encoded))[:, ::-1] == pytest.approx(line, abs=1e-6)
    assert np.transpose(read_coordinates(f"polyline6({encoded})")) == pytest.approx(line, abs=1e-6)


def test_coordinates_as_a_polyline(url):
    encoded = quote(geometry(np.array(POINTS), "polyline"))
    assert get(f"{url}/table/v1/driving/polyline({encoded})") == get(f"{url}/table/v1/driving/{FOUR}")


@pytest.mark.parametrize(
    ("path", "code", "said"),
    [
        ("route/v1", "InvalidUrl", "lon,lat"),
        (f"fly/v1/car/{TWO}", "InvalidService", "fly"),
        (f"tile/v1/car/{TWO}", "NotImplemented", "tile"),
        (f"route/v2/car/{TWO}", "InvalidVersion", "v2"),
        ("route/v1/car/nan,1;2,3", "InvalidQuery", "nan"),
        ("route/v1/car/polyline(_)", "InvalidQuery", "polyline"),
        ("route/v1/car/1,2;3,91", "InvalidValue", "Coordinate 1"),
        ("route/v1/car/60.17,24.94;60.17,24.95", "NoSegment", "lon,lat"),
        ("route/v1/car/24.94,60.17", "InvalidOptions", "two"),
        (f"nearest/v1/car/{TWO}", "InvalidOptions", "one"),
        (f"route/v1/car/{TWO}?colour=red", "InvalidQuery", "colour"),
        (f"route/v1/car/{TWO}?steps=yes", "InvalidQuery", "steps"),
        (f"route/v1/car/{TWO}?steps=true&steps=false", "InvalidQuery", "twice"),
        (f"route/v1/car/{TWO}?radiuses=5", "InvalidOptions", "radiuses"),
        (f"route/v1/car/{TWO}?exclude=hills", "InvalidValue", "exclude"),
        (f"route/v1/car/{TWO}?bearings=90;", "InvalidQuery", "like 90,20"),
        (f"route/v1/car/{TWO}?bearings=361,10;", "InvalidOptions", "bearings"),
        (f"route/v1/car/{TWO}?bearings=90,10", "InvalidOptions", "1 values for 2"),
        (f"route/v1/car/{TWO}?approaches=curb;left", "InvalidQuery", "approaches"),
        (f"route/v1/car/{TWO}?snapping=any", "NotImplemented", "snapping"),
        (f"route/v1/car/{THREE}?continue_straight=yes", "InvalidQuery", "continue_straight"),
        (f"route/v1/car/{THREE}?waypoints=0;1", "InvalidValue", "end with 2"),
        (f"route/v1/car/{THREE}?waypoints=0;2;1;2", "InvalidValue", "rising"),
        (f"route/v1/car/{THREE}?waypoints=0;3", "InvalidOptions", "waypoints"),
        ("table/v1/car/60.17,24.94;60.17,24.95", "NoSegment", "lon,lat"),
        ("route/v1/car/polyline(o_?steps=true", "InvalidQuery", "polyline"),
        (f"route/v1/car/{TWO}?alternatives=4", "TooBig", "alternatives"),
        (f"table/v1/car/{TWO}?sources=2", "InvalidOptions", "sources"),
        (f"table/v1/car/{TWO}?scale_factor=0", "InvalidOptions", "scale_factor"),
        ("nearest/v1/car/24.94,60.17?number=101", "TooBig", "100"),
        pytest.param("route/v1/car/" + ";".join(["1,1"] * 501), "TooBig", "500", id="long route"),
        pytest.param("trip/v1/car/" + ";".join(["1,1"] * 101), "TooBig", "100", id="long trip"),
        pytest.param("table/v1/car/" + ";".join(["1,1"] * 1001), "TooBig", "1,000,000", id="large table"),
        pytest.param("table/v1/car/" + "1" * 64_000, "TooBig", "64,000 bytes", id="long URL"),
    ],
)
def test_refusals_name_their_cause(url, path, code, said):
    reply = get(f"{url}/{path}")
    assert reply["code"] == code and said in reply["message"]


PIECES = [
    *"0123,;.-%&=",
    "true",
    "all",
    "1e99",
    "1e-99",
    "nan",
    "unlimited",
    "full",
    "duration",
    "toll",
    "é",
    "\0",
]
scraps = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@pytest.mark.slow
@given(st.data())
def test_any_url_gets_an_answer_or_a_refusal(url, data):
    service = data.draw(st.sampled_from(sorted(SERVICES)))
    names = [option.name for option in SERVICES[service].options]
    options = data.draw(st.dictionaries(st.sampled_from([*names, "x"]), scraps, max_size=2))
    path = f"/{service}"
    if "hints" in names:
        points = text_of(POINTS[: 1 if service == "nearest" else 2])
        path += "/v1/car/" + quote(
            data.draw(st.just(points) | scraps.map(points.__add__) | st.text(max_size=8))
        )
    reply = get(f"{url}{path}?" + "&".join(f"{name}={quote(value)}" for name, value in options.items()))
    assert reply.get("code", "Ok") == "Ok" or reply["message"]


@pytest.mark.parametrize("seed", range(10))
def test_an_overview_is_the_douglas_peucker_line_of_each_leg(seed):
    walk = np.random.default_rng(seed).normal(size=(300, 2)).cumsum(axis=0) ** 3 / 2**14
    legs = [walk[:100], walk[99:101], walk[100:]]
    tolerance = np.ptp(walk, axis=0).max() / OVERVIEW_PX
    expected = [shapely.LineString(leg).simplify(tolerance, preserve_topology=False) for leg in legs]
    line = simplified(legs)
    assert np.array_equal(line, joined(list(map(shapely.get_coordinates, expected)))) and len(line) < 280


@pytest.mark.parametrize("is_reversed", [False, True])
def test_repeated_points_on_an_edge_that_is_only_touched_are_segments_of_no_length(tmp_path, is_reversed):
    drawing = Drawing("a b c d\n\nw x y z", {"awb": "", "bxyc": "", "czd": ""})
    drawing.points |= {
        twin: drawing.points[mark] for twin, mark in {"w": "b", "x": "b", "y": "c", "z": "c"}.items()
    }
    network = (city := drawing.open(tmp_path))._engine.network
    whole = city.route(*map(drawing.points.get, "da" if is_reversed else "ad"))._trip
    lengths_cm = whole.pieces["to_cm"]
    for first, count, end_cm in ((0, 3, 0), (0, 2, lengths_cm[1]), (1, 2, 0)):
        edges, start_cm = whole.pieces["edge"][first : first + count], 0 if first else lengths_cm[0]
        leg = Trip.along(network, whole.stops, edges.astype(np.uint32), "", start_cm=start_cm, end_cm=end_cm)
        distances_m, _ = segment_measures(leg, leg.shape()[1])
        line = leg.shape()[0]
        assert distances_m == pytest.approx(great_circle_m(*line[:-1].T, *line[1:].T), abs=0.02)
    edges = whole.pieces["edge"][:2].astype(np.uint32)
    leg = Trip.along(network, whole.stops, edges, "", start_cm=lengths_cm[0], end_cm=0)
    assert segment_measures(leg, leg.shape()[1])[0].tolist() == [0] * (len(leg.shape()[0]) - 1)


@pytest.mark.parametrize("way", ["ab", "ba"])
def test_turning_round_at_a_repeated_silent_coordinate_takes_its_time(tmp_path, way):
    drawing = Drawing("a 1 2          b", {way: ""})

    def leg_through(marks):
        path = f"{text_of(map(drawing.points.get, marks))}?steps=true&waypoints=0;{len(marks) - 1}"
        return get(f"{base}/route/v1/car/{path}")["routes"][0]["legs"][0]

    with serving(drawing.open(tmp_path)) as base:
        plain, repeated = leg_through("121"), leg_through("1221")
    assert [step["maneuver"]["type"] for step in plain["steps"]] == ["depart", "continue", "arrive"]
    assert repeated["steps"] == plain["steps"]
    assert sum(step["duration"] for step in repeated["steps"]) == pytest.approx(repeated["duration"], abs=0.2)


def test_an_overview_across_the_180th_meridian_keeps_its_corners():
    line = np.array([(-16.8, 179.98), (-16.7, 179.99), (-16.7, -179.99), (-16.8, -179.98)])
    assert simplified([line]).tolist() == line.tolist()
