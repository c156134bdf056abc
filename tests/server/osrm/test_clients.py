"""What OSRM's clients really send, and what they rely on in the reply."""

import json
from itertools import product
from urllib.parse import quote

import numpy as np
import pytest
from routingpy.utils import decode_polyline5, decode_polyline6

from drawing import Drawing
from router import Router
from router.core.geometry import great_circle_m, wrapped
from router.server.osrm.lines import geometry
from serving import fetch, get, serving

POINTS = [(60.1652, 24.9385), (60.1652, 24.9505), (60.1745, 24.9505), (60.1699, 24.9505)]
FAR = (60.3, 24.95)
# A main road with a block beside it, and a roundabout at its end.
TOWN = Drawing(
    """
                    n
                    p
    a 1 b 2 3 c    q r s
          4         5
                    t
        d     e     u
    """,
    {
        "abcq": "name=Main Road",
        "bdec": "name=Back Lane",
        "qtrpq": "junction=roundabout",
        "pn": "name=North Road",
        "rs": "name=East Road",
        "tu": "name=South Road",
    },
    step_m=20,
)


def text_of(points):
    return ";".join(f"{lon:.7f},{lat:.7f}" for lat, lon in points)


def random_trips(count, stop_count):
    return np.random.default_rng(1).uniform((60.165, 24.937), (60.175, 24.952), (count, stop_count, 2))


def maneuvers(leg):
    return [(step["maneuver"]["type"], step["maneuver"].get("modifier")) for step in leg["steps"][1:-1]]


@pytest.fixture(scope="module")
def url():
    with serving(Router.sample(), Router.sample("foot")) as base:
        yield base


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Return a function that asks a service about marks on the drawing."""
    with serving(TOWN.open(tmp_path_factory.mktemp("town"))) as base:
        yield lambda service, marks, options="": get(
            f"{base}/{service}/v1/car/{text_of(map(TOWN.points.get, marks))}?{options}"
        )


@pytest.mark.parametrize("kind", ["polyline", "polyline6"])
@pytest.mark.parametrize("ending", ["", "?", ".json", "?sources=0;1&annotations=distance", ".json?sources=1"])
@pytest.mark.parametrize("safe", ["?()", "?", "?()@[\\]^`{|}"])
def test_a_polylines_question_marks_need_no_escaping(url, kind, ending, safe):
    for points in (POINTS, [*POINTS[:1], *POINTS]):
        encoded = f"{kind}({geometry(np.array(points), kind)})"
        assert encoded.endswith("?)")
        reply = get(f"{url}/table/v1/car/{quote(encoded, safe)}{ending}")
        assert reply["code"] == "Ok" and reply == get(f"{url}/table/v1/car/{text_of(points)}{ending}")


@pytest.mark.slow
@pytest.mark.parametrize("service", ["route", "trip"])
@pytest.mark.parametrize("overview", ["simplified", "full"])
def test_each_waypoint_is_a_point_of_the_overview(url, service, overview):
    for points in random_trips(20, 4):
        path = f"{url}/{service}/v1/foot/{text_of([*points, points[-1]])}?overview={overview}&steps=true"
        reply = get(f"{path}&geometries=geojson")
        (route,) = reply[f"{service}s"]
        visited = sorted(reply["waypoints"], key=lambda waypoint: waypoint.get("waypoint_index", 0))
        places = [waypoint["location"] for waypoint in visited]
        line = iter(route["geometry"]["coordinates"])
        assert all(place in line for place in places)  # in order, since each search goes on from the last
        for leg, start, end in zip(route["legs"], places, places[1:], strict=False):
            assert [leg["steps"][at]["maneuver"]["location"] for at in (0, -1)] == [start, end]
        for kind, decode, scale in (
            ("polyline", decode_polyline5, 1e5),
            ("polyline6", decode_polyline6, 1e6),
        ):
            decoded = decode(get(f"{path}&geometries={kind}")[f"{service}s"][0]["geometry"])
            line = iter(np.rint(np.array(decoded) * scale).tolist())
            assert all(place in line for place in np.rint(np.array(places) * scale).tolist())


def test_a_far_point_gets_nulls_in_a_table(url):
    path = f"{url}/table/v1/car/{text_of([POINTS[0], FAR, POINTS[2]])}?annotations=duration,distance"
    table = get(path)
    without = get(f"{url}/table/v1/car/{text_of([POINTS[0], POINTS[2]])}?annotations=duration,distance")
    for kind in ("durations", "distances"):
        (a, b), (c, d) = without[kind]
        assert table[kind] == [[a, None, b], [None] * 3, [c, None, d]]
    far = table["destinations"][1]
    assert far["distance"] == pytest.approx(great_circle_m(*FAR, *far["location"][::-1]), rel=0.01)
    assert get(f"{path}&sources=2&destinations=1;0")["durations"] == [[None, without["durations"][1][0]]]
    by_air = get(f"{path}&sources=0&fallback_speed=10")
    assert by_air["fallback_speed_cells"] == [[0, 1]]
    assert by_air["durations"][0][1] == pytest.approx(great_circle_m(*POINTS[0], *FAR) / 10, abs=0.1)


def test_rs_client_says_walk_and_takes_a_trips_fields_by_position(url):
    reply = get(f"{url}/trip/v1/walk/{text_of(POINTS)}?generate_hints=false")
    assert reply == get(f"{url}/trip/v1/foot/{text_of(POINTS)}?generate_hints=false")
    fields = ["waypoint_index", "trips_index", "name", "location", "distance"]
    assert [list(waypoint) for waypoint in reply["waypoints"]] == [fields] * len(POINTS)


def test_vrooms_host_is_this_machine(url):
    path = f"/table/v1/car/{text_of(POINTS[:2])}?annotations=duration,distance&radiuses=35000;35000"
    assert json.load(fetch(url + path, Host="0.0.0.0")) == get(url + path)
    assert fetch(url + path, Host="0.0.0.0.example").status == 400


@pytest.mark.parametrize("marks", ["123", "1b3", "1bd", "12ce", "1223", "11d", "1dd", "3tn", "3rn", "111"])
def test_silent_coordinates_on_the_way_change_no_step(town, marks):
    options = "steps=true&overview=false"
    (silent,) = town("route", marks, f"{options}&waypoints=0;{len(marks) - 1}")["routes"][0]["legs"]
    if marks == "12ce":
        assert maneuvers(silent) == [("turn", "right")]
    else:
        (direct,) = town("route", marks[0] + marks[-1], options)["routes"][0]["legs"]
        assert [step["maneuver"] for step in silent["steps"]] == [
            step["maneuver"] for step in direct["steps"]
        ]
        assert silent["distance"] == direct["distance"]


def test_silent_coordinates_join_legs(url):
    for points in random_trips(10, 5):
        path = f"{url}/route/v1/foot/{text_of(points)}?steps=true&annotations=true&overview=full"
        (spoken,), (silent,) = get(path)["routes"], get(f"{path}&waypoints=0;3;4")["routes"]
        first, second = silent.pop("legs")
        assert second == spoken.pop("legs")[-1] and silent == spoken
        types = [step["maneuver"]["type"] for step in first["steps"]]
        assert types[0] == "depart" and types[-1] == "arrive" and not {"depart", "arrive"} & set(types[1:-1])
        for total in ("distance", "duration", "weight"):
            assert first[total] + second[total] == pytest.approx(silent[total], abs=0.2)
            assert sum(step[total] for step in first["steps"]) == pytest.approx(first[total], abs=1)
            assert sum(first["annotation"][total]) == pytest.approx(first[total], abs=1)
        counts = [len(leg["annotation"]["nodes"]) for leg in (first, second)]
        assert sum(counts) - 1 == len(decode_polyline5(silent["geometry"]))


def test_turning_round_at_a_silent_coordinate_is_a_step(town):
    (leg,) = town("route", "121", "steps=true&waypoints=0;2&continue_straight=false")["routes"][0]["legs"]
    assert maneuvers(leg) == [("continue", "uturn")]
    assert [step["distance"] for step in leg["steps"]] == pytest.approx([80, 80, 0], abs=0.2)


def test_continue_straight(town):
    def route(option):
        return town("route", "121", f"steps=true&continue_straight={option}")["routes"][0]

    free, paid, never = map(route, ("false", "default", "true"))
    assert free["distance"] == pytest.approx(160, abs=0.2)
    cells = town("table", "12")["durations"]
    assert [leg["duration"] for leg in free["legs"]] == [cells[0][1], cells[1][0]]
    assert free["duration"] < paid["duration"] and free["weight"] < paid["weight"] <= never["weight"]
    arrival, departure = never["legs"][0]["steps"][-1], never["legs"][1]["steps"][0]
    assert arrival["maneuver"]["bearing_before"] == departure["maneuver"]["bearing_after"] == 90


@pytest.mark.parametrize("service", ["route", "trip"])
@pytest.mark.parametrize(("leaving", "arriving"), [(90, 90), (90, 270), (270, 90), (270, 270)])
def test_bearings_direct_the_ends(town, service, leaving, arriving):
    bearings = f"bearings={leaving + 10},20;{arriving - 10},20"
    one_way = "&roundtrip=false&source=first" * (service == "trip")
    (route,) = town(service, "23", f"{bearings}&steps=true{one_way}")[f"{service}s"]
    first, *_, last = (step["maneuver"] for step in route["legs"][0]["steps"])
    assert (first["bearing_after"], last["bearing_before"]) == (leaving, arriving)
    assert town("table", "23", bearings)["durations"][0][1] == route["duration"]


def test_a_bearing_chooses_the_street(town):
    assert town("route", "23", "bearings=355,10;")["waypoints"][0]["name"] == "Back Lane"
    assert town("route", "23", "bearings=0,180;") == town("route", "23")
    for service in ("route", "table"):
        refusal = town(service, "23", "bearings=;0,10&radiuses=;10")
        assert (
            refusal["code"] == "NoSegment" and "1 has no usable street at its bearing" in refusal["message"]
        )
    for bearing, marks in ((0, "db"), (180, "bd")):
        (nearest,) = town("nearest", "2", f"bearings={bearing},10")["waypoints"]
        assert nearest["nodes"] == [TOWN.node_id[mark] for mark in marks]


@pytest.mark.parametrize("start", "13")
@pytest.mark.parametrize(("approach", "side"), [("curb", "right"), ("opposite", "left")])
def test_approaches_choose_the_side(town, start, approach, side):
    (route,) = town("route", f"{start}4", f"approaches=;{approach}&steps=true")["routes"]
    assert route["legs"][0]["steps"][-1]["maneuver"]["modifier"] == side
    assert town("table", f"{start}4", f"approaches=;{approach}")["durations"][0][1] == route["duration"]


def test_alternatives_keep_to_the_bearings(url):
    counts = []
    for ends in product((55, 235), (0, 180)):  # both ways along each stop's street
        bearings = ";".join(f"{bearing},30" for bearing in ends)
        path = f"{url}/route/v1/car/24.93900,60.16552;24.95105,60.16830"
        routes = get(f"{path}?bearings={bearings}&alternatives=2&steps=true")["routes"]
        counts.append(len(routes))
        for route in routes:
            first, *_, last = (step["maneuver"] for step in route["legs"][0]["steps"])
            assert (
                np.abs(wrapped(np.subtract((first["bearing_after"], last["bearing_before"]), ends))).max()
                <= 30
            )
    assert max(counts) > 1


@pytest.mark.parametrize("profile", ["car", "foot"])
def test_trips_run_from_street_to_street(url, profile):
    doors = [(60.1635, 24.945), POINTS[2], (60.1800, 24.945)]
    waypoints = get(f"{url}/route/v1/{profile}/{text_of(doors)}")["waypoints"]
    assert waypoints[0]["distance"] > 50 and waypoints[2]["distance"] > 50
    streets = [waypoint["location"][::-1] for waypoint in waypoints]
    far, near = (get(f"{url}/table/v1/{profile}/{text_of(ends)}")["durations"] for ends in (doors, streets))
    assert far == pytest.approx(np.array(near), abs=0.3)
    for service in ("route", "trip"):
        far, near = (
            get(f"{url}/{service}/v1/{profile}/{text_of(ends)}?steps=true&annotations=true")[f"{service}s"][0]
            for ends in (doors, streets)
        )
        for leg, plain in zip(far["legs"], near["legs"], strict=True):
            assert maneuvers(leg) == maneuvers(plain)
            for total in ("distance", "duration"):
                assert leg[total] == pytest.approx(plain[total], abs=0.3)
                assert sum(step[total] for step in leg["steps"]) == pytest.approx(leg[total], abs=1)
                assert sum(leg["annotation"][total]) == pytest.approx(leg[total], abs=1)
    assert Router.sample(profile).route(*doors).off_road_m > 0


def test_a_bearing_passes_over_paths_that_are_cut_off(url):
    for points in random_trips(40, 2):
        assert get(f"{url}/route/v1/foot/{text_of(points)}?bearings=90,45;180,45")["code"] == "Ok"
