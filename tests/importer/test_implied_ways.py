"""Squares, lifts, ferries and the 180th meridian, and what directions say of them."""

import math
import random
from itertools import combinations, pairwise
from xml.etree.ElementTree import SubElement

import networkx as nx
import numpy as np
import pytest
import shapely

from drawing import Drawing, parse_tags
from router import CAR, NoRouteError
from router.core.geometry import METRES_PER_E7
from router.importer.implied_ways import lines_across
from router.output.geojson import line_string, multi_polygon
from router.route.directions.spellings import are_alike

PATH, BARE, FERRY = "highway=footway", "highway=", "highway=|route=ferry"
RING, RAILS = "junction=roundabout", "highway=|railway=rail"


class Related(Drawing):
    """A drawing with one relation, of ways by their roles."""

    def __init__(self, picture, ways, members, tags, **options):
        super().__init__(picture, ways, **options)
        self.members, self.tags = members, parse_tags(tags)

    def element(self):
        osm = super().element()
        relation = SubElement(osm, "relation", id="7", version="1")
        for way, role in self.members.items():
            SubElement(relation, "member", type="way", ref=str(self.way_id[way]), role=role)
        for key, value in self.tags.items():
            SubElement(relation, "tag", k=key, v=value)
        return osm


@pytest.fixture
def go(tmp_path):
    def route(drawing, marks, profile="car", **changes):
        city = drawing.open(tmp_path, profile=profile)
        return (city.scenario(**changes) if changes else city).route(*map(drawing.points.get, marks))

    return route


def said(route):
    return [step.instruction for step in route.steps[1:-1]]


SQUARE = "  p     q\n\n    x y\na b     c d\n    w z\n\n  s     r"


def test_a_square_is_crossed_on_foot_but_not_by_car(go):
    drawing = Drawing(SQUARE, {"ab": "", "cd": "", "bpqcrsb": "highway=pedestrian|area=yes|name=Corn"})
    route = go(drawing, "ad", "foot")
    assert (drawing.spell(route), route.steps[0].instruction) == ("abcd", "Head east, then follow Corn")
    with pytest.raises(NoRouteError):
        go(drawing, "ad")


@pytest.mark.parametrize(("outline", "way_id"), [(BARE, 3), (PATH, -7)])
def test_a_multipolygon_is_crossed_round_its_hole(go, outline, way_id):
    ways = {"ab": PATH, "cd": PATH, "bpqc": outline, "bsrc": outline, "xyzwx": outline}
    members = {"bpqc": "outer", "bsrc": "outer", "xyzwx": "inner"}
    route = go(
        Related(SQUARE, ways, members, "type=multipolygon|highway=pedestrian", step_m=10), "ad", "foot"
    )
    assert route.distance_m == pytest.approx(60 + 2 * math.hypot(20, 10), abs=0.2)
    assert way_id in route.way_ids


@pytest.mark.parametrize("seed", range(5))
def test_crossings_stay_on_the_square_and_are_nearly_shortest(seed):
    rng = random.Random(seed)
    turns = np.linspace(0, 2 * np.pi, 30, endpoint=False)
    rim = [np.array((math.sin(turn), math.cos(turn))) * rng.uniform(3000, 9000) for turn in turns]
    points = np.array([*rim, (-900, -900), (900, -700), (0, 1200)]).astype(np.int32)
    outer, hole = np.array([*range(30), 0]), np.array([30, 31, 32, 30])
    entrances = rng.sample(range(30), 10)
    added = lines_across([outer, hole], points, np.isin(range(33), entrances), [outer])
    xy = points * METRES_PER_E7
    ground = shapely.Polygon(xy[outer], [xy[hole]]).buffer(0.3)
    clear = [pair for pair in combinations(range(33), 2) if ground.covers(shapely.LineString(xy[[*pair]]))]
    assert {tuple(sorted(pair)) for pair in added} <= set(clear)
    assert len(added) < 45  # fewer than one for each two entrances
    kept, whole = (
        nx.Graph((a, b, {"weight": math.dist(xy[a], xy[b])}) for a, b in pairs)
        for pairs in ([*added, *pairwise(outer)], clear)
    )
    for ends in combinations(entrances, 2):
        assert nx.dijkstra_path_length(kept, *ends) <= 1.05 * nx.dijkstra_path_length(whole, *ends) + 1.5


def test_a_lift_is_named_where_it_is(go):
    drawing = Drawing("a m b c", {"am": PATH, "mb": PATH, "bc": PATH}, nodes={"m": "highway=elevator"})
    for marks in ("ac", "ca"):
        route = go(drawing, marks, "foot")
        [lift] = route.steps[1:-1]
        assert lift.instruction.startswith("Take the lift, then continue")
        assert lift.location == pytest.approx(drawing.points["m"])
        assert "Uses a lift." in route.notes


def test_steps_straight_ahead_are_told_of_once(go):
    ways = {"ab": "name=A", "bc": "highway=steps", "cd": PATH, "de": "highway=steps", "ef": "name=A"}
    route = go(Drawing("a     bcde      f", ways, step_m=10), "af", "foot")
    assert said(route) == ["Take the steps", "Continue onto A"]
    assert "Uses steps." in route.notes


@pytest.mark.parametrize(("tags", "word"), [("toll=yes", "toll"), ("ford=yes", "ford")])
def test_tolls_and_fords_are_told_of(go, tags, word):
    route = go(Drawing("a b c d", {"ab": "", "bc": tags, "cd": ""}), "ad")
    assert word in route.steps[0].instruction
    assert word in " ".join(route.notes)


@pytest.mark.parametrize(
    "lines", [{"bmc": "East", "fmg": "South"}, dict.fromkeys(("bm", "mc", "fm", "mg"), "")]
)
def test_nobody_changes_ferries_at_sea(go, lines):
    ways = {"ab": "", "cd": "", "ef": "", "gh": ""} | {way: f"{FERRY}|name={lines[way]}" for way in lines}
    drawing = Drawing("      e\n      f\n\na b   m   c d\n\n      g\n      h", ways, step_m=500)
    assert drawing.spell(go(drawing, "ad")) == "abmcd"
    with pytest.raises(NoRouteError):
        go(drawing, "ah")


@pytest.mark.parametrize(("second", "boats"), [("West", 1), ("East", 2)])
def test_each_boat_is_boarded(go, second, boats):
    line = f"{FERRY}|duration=00:20|name="
    ways = {"ab": "", "cd": "", "mq": "", "bm": line + "West", "mc": line + second}
    route = go(Drawing("ab    m    cd\n      q", ways), "ad")
    assert route.duration_s == pytest.approx(2400 + 300 * boats, abs=60)


@pytest.mark.parametrize(
    ("route", "mode", "words"), [("ferry", "ferry", "the ferry"), ("shuttle_train", "train", "the car train")]
)
def test_a_line_may_be_tagged_on_its_relation_alone(go, route, mode, words):
    ways, tags = (
        {"ab": "", "cd": "", "bm": BARE, "mc": RAILS},
        f"type=route|route={route}|duration=00:35|name=L",
    )
    found = go(Related("ab    m    cd", ways, {"bm": "", "mc": ""}, tags), "ad")
    assert (found.steps[1].mode, found.steps[1].instruction) == (mode, f"Take {words} L")
    assert found.duration_s == pytest.approx(2400, abs=60)


def test_a_car_train_is_not_boarded_at_a_level_crossing(go):
    ways = {"ab": "", "cd": "", "emf": "", "bmc": f"{RAILS}|route=shuttle_train"}
    drawing = Drawing("      e\nab    m    cd\n      f", ways, step_m=1000)
    assert go(drawing, "bc").duration_s < 1000
    with pytest.raises(NoRouteError):
        go(drawing, "ed")


def test_ways_are_joined_and_geojson_is_cut_at_180(go):
    drawing = Drawing("abcd", {"ab": "", "cd": ""})
    drawing.points = {"a": (-16.8, 179.99), "b": (-16.8, 180), "c": (-16.8, -180), "d": (-16.8, -179.99)}
    route = go(drawing, "ad")
    assert route.distance_m == pytest.approx(2129, abs=1)
    assert route.__geo_interface__["geometry"] == {
        "type": "MultiLineString",
        "coordinates": [[[179.99, -16.8], [180, -16.8]], [[-180, -16.8], [-179.99, -16.8]]],
    }
    assert line_string([(0, -179), (2, 179)])["coordinates"] == [[[-179, 0], [-180, 1]], [[180, 1], [179, 2]]]
    parts = shapely.geometry.shape(multi_polygon(shapely.box(179, 0, 182, 1))).geoms
    assert sorted(part.bounds for part in parts) == [(-180, 0, -178, 1), (179, 0, 180, 1)]


CIRCLE = "       e\n\n\na   b  i  d   f\n\n\n       c\n\n\n       g"


@pytest.mark.parametrize(
    ("side", "number"),
    [({"ci": "highway=service"}, 1), ({"cg": "maxweight=7.5"}, 2), ({"gc": "maxweight=7.5|oneway=yes"}, 1)],
)
def test_a_roundabout_counts_the_exits_that_a_driver_sees(go, side, number):
    drawing = Drawing(CIRCLE, {"ab": "", "bcdeb": RING, "df": ""} | side, step_m=10)
    assert go(drawing, "af", CAR.derive("heavy", weight_t=18)).steps[1].exit == number


def test_an_exit_that_a_scenario_closes_is_counted(go):
    drawing = Drawing(CIRCLE, {"ab": "", "bcdeb": RING, "df": "", "cg": "toll=yes"}, step_m=10)
    assert go(drawing, "af", avoid="toll").steps[1].exit == 2


@pytest.mark.parametrize(
    ("way", "tags", "words"),
    [
        ("bd", "destination:forward=Oakby|destination:backward=Elmton", "exit 14 on the right toward Oakby"),
        ("bd", "destination:ref=N 9;E 5|destination=Oakby", "exit 14 on the right toward N 9 / E 5, Oakby"),
        ("db", "destination=Elmton|destination:backward=Oakby", "the exit on the right toward Oakby"),
        ("db", "destination=Elmton", "the exit on the right"),
        ("db", "destination=Oakby|oneway=-1", "the exit on the right toward Oakby"),
    ],
)
def test_signs_are_read_in_the_direction_of_travel(go, way, tags, words):
    ways = {"abc": "highway=trunk", "dc": "", way: f"highway=trunk_link|{tags}"}
    drawing = Drawing("a   b      c\n        d", ways, nodes={"b": "highway=motorway_junction|ref=14"})
    assert said(go(drawing, "ad")) == [f"Take {words}"]


def test_a_motorway_that_splits_says_which_side_to_keep(go):
    ways = {
        "ab": "highway=motorway|ref=M 1",
        "bc": "highway=motorway|ref=M 1",
        "bd": "highway=motorway|ref=M 2",
    }
    assert said(go(Drawing("            c\na   b\n            d", ways), "ac")) == [
        "Keep left to stay on M 1"
    ]


def test_a_main_road_that_turns_a_corner_is_a_turn(go):
    ways = {"abc": "highway=secondary|name=High Road;Stryd Fawr", "bd": "name=Low Lane"}
    assert said(go(Drawing("  c\n\na b d", ways), "ac")) == ["Turn left to stay on High Road / Stryd Fawr"]


def test_a_street_spelt_three_ways_is_one_street(go):
    ways = {"ab": "name=Av. Meritxell", "bc": "name=Avinguda de Meritxell", "cd": "name=Avda Meritxel"}
    assert said(go(Drawing("a b c d", ways), "ad")) == []


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("Hauptstraße", "Haupt Str.", True),
        ("Triq Burmarrad", "Burmarrad", True),
        ("East Main Street", "West Main Street", False),
        ("Rainweg", "Oberer Rainweg", False),
        ("Avenue A", "Avenue B", False),
        ("Mill Road", "Mill Street", False),
    ],
)
def test_spellings(one, other, alike):
    assert are_alike(one, other) == are_alike(other, one) == alike


@pytest.mark.parametrize("profile", ["foot", "bike"])
@pytest.mark.parametrize(
    ("tags", "pays"),
    [("toll=yes", False), ("toll:foot=yes|toll:bicycle=yes", True), ("highway=path|toll=yes", True)],
)
def test_a_road_s_toll_is_for_motor_vehicles_unless_it_says(go, profile, tags, pays):
    route = go(Drawing("a b c d", {"ab": "", "bc": tags, "cd": ""}), "ad", profile)
    assert ("Uses a toll road." in route.notes) == pays


@pytest.mark.parametrize(("step_m", "sails"), [(100, False), (200, True)])
def test_a_walker_takes_a_boat_only_if_it_is_worth_the_wait(go, step_m, sails):
    ways = {"ab": "", "bc": f"{FERRY}|duration=00:02", "cd": "", "befc": ""}
    route = go(Drawing("ab c d\n\n\n\n\n e f", ways, step_m=step_m), "ad", "foot")
    assert any("ferry" in note for note in route.notes) == sails
    assert route.duration_s < 1300


@pytest.mark.parametrize(
    ("profile", "tags", "cause"),
    [
        ("lorry", "maxweight=7.5", "closed to a vehicle of 18 t"),
        ("wheelchair", "highway=steps", "have steps"),
        ("lorry", "oneway=-1", "one-way street"),
    ],
)
def test_a_stop_that_is_cut_off_is_told_why_and_where_the_network_ends(go, profile, tags, cause):
    with pytest.raises(NoRouteError, match=f"{cause}.*nearest 400 m away, at"):
        go(Drawing("a       b  cd", {"ab": "", "bc": tags, "cd": ""}, step_m=100), "ad", profile)


def test_no_path_is_said_to_lead_toward_a_platform(go):
    ways = {"ab": PATH, "bc": "name=Mill Road", "bd": f"{BARE}|railway=platform|name=A"}
    for side in (ways, {"ab": PATH, "bc": PATH, "bd": ways["bd"]}):
        assert "toward A" not in go(Drawing("a b d\n  c", side), "ac", "foot").steps[0].instruction
