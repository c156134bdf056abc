"""Turn-by-turn directions, on drawn maps and on the sample."""

import dataclasses
import json
import random
import tracemalloc

import networkx as nx
import numpy as np
import pytest

from drawing import Drawing
from router import InputError, Route, Router, RouterError

ONE_WAY = "|oneway=yes"
RING = "junction=roundabout"


@pytest.fixture
def steps(tmp_path):
    def find(picture, ways, marks, step_m=100, profile="car", **options):
        drawing = Drawing(picture, ways, step_m=step_m, **options)
        route = drawing.open(tmp_path, profile=profile).route(*map(drawing.points.get, marks))
        assert_adds_up(route)
        return route.steps

    return find


def said(steps):
    return [step.instruction for step in steps[1:-1]]


def assert_adds_up(route):
    for index, leg in enumerate(route.legs):
        own = [step for step in route.steps if step.leg == index]
        assert (own[0].type, own[-1].type) == ("depart", "arrive")
        assert all(step.modifier for step in own[1:-1])
        assert sum(round(100 * step.distance_m) for step in own) == round(100 * leg.distance_m)
        assert sum(round(1000 * step.duration_s) for step in own) == round(1000 * leg.duration_s)
        ends = [step.coordinates[-1] for step in own[:-1]]
        np.testing.assert_allclose(ends, [step.location for step in own[1:]], rtol=0, atol=1e-7)


def later_names(steps):
    """Return the names that the only step goes on along."""
    depart, _ = steps
    return depart.instruction.partition(", then follow ")[2]


def test_a_turn_has_its_road_and_bearings(steps):
    ways = {"abc": "name=High Street", "bd": "name=Mill Lane|ref=B 7;E 4"}
    depart, turn, arrive = steps("a b c\n\n  d", ways, "ad")
    assert depart.instruction == "Head east on High Street"
    assert turn.instruction == "Turn right onto Mill Lane (B 7 / E 4)"
    assert (turn.type, turn.modifier, turn.name, turn.mode) == ("turn", "right", "Mill Lane", "driving")
    assert (turn.bearing_before, turn.bearing_after, arrive.distance_m) == (90, 180, 0)
    assert [step.type for step in steps("a b c\n\n  d", ways, "dc")] == ["depart", "end of road", "arrive"]


def test_bends_splits_and_flickers_are_silent(steps):
    ways = {"ab": "name=A", "bc": "name=Bridge", "cd": "name=A", "de": "name=A", "ef": "name=B"}
    assert later_names(steps("a    bc    d\n\n\n\n\n           e     f", ways, "af", 10)) == "B"


@pytest.mark.parametrize(("south", "number"), [("", 2), ("oneway=-1", 1), ("access=private", 1)])
def test_a_roundabout_counts_only_exits_that_one_may_take(steps, south, number):
    picture = "    e\na b   d f\n    c\n\n    g"
    ways = {"ab": "", "bcdeb": RING, "cg": south, "df": "name=East Road"}
    _, circle, _ = steps(picture, ways, "af", 20)
    assert (circle.type, circle.exit, circle.name) == ("roundabout", number, "East Road")


def test_a_leg_may_start_or_end_on_a_roundabout(steps):
    found = steps("    e\na b   d f\n    c", {"ab": "", "bcdeb": RING, "df": ""}, "acf", 20)
    assert [step.type for step in found[1::3]] == ["roundabout", "exit roundabout"]
    assert found[1].exit is None


@pytest.mark.parametrize(("row", "side"), [(1, "right"), (-1, "left")])
def test_ramps_give_their_side_and_sign(steps, row, side):
    picture = "\n".join(["a   b        c", "        d", "e           f    g"][::row])
    ways = {
        "abc": "highway=motorway|ref=A 1",
        "bdf": "highway=motorway_link|destination=Bonn;Köln" + ONE_WAY,
        "efg": "highway=motorway|ref=A 2",
    }
    assert said(steps(picture, ways, "ag")) == [
        f"Take the exit on the {side} toward Bonn, Köln",
        f"Merge {side} onto A 2",
    ]


def test_a_respelled_name_or_number_is_the_same_road(steps):
    ways = {"ab": "ref=IP1", "bc": "ref=IP 1", "cd": "name=Triq Diċembru", "de": "name=Triq Dicembru"}
    assert later_names(steps("a b c d e", ways, "ae")) == "Triq Diċembru"


def test_streets_that_differ_by_a_letter_are_two_roads(steps):
    picture, ways = "a b c\n\n  d e", {"ab": "name=Rua A", "bc": "name=Rua E", "bd": "name=Rua E"}
    assert said(steps(picture, ways, "ad")) == ["Turn right onto Rua E"]
    assert later_names(steps(picture, ways, "ac")) == "Rua E"
    assert said(steps(picture, ways | {"bd": "name=Rúa a"}, "ad")) == ["Turn right to stay on Rúa a"]


def test_a_fork_says_which_side_to_keep(steps):
    ways = {"ab": "name=A", "bc": "name=B", "bd": "name=C"}
    assert said(steps("        c\na   b\n        d", ways, "ac")) == ["Keep left onto B"]


def test_a_dual_carriageway_is_crossed_in_one_step(steps):
    far = " " * 60  # or going round the end would be quicker than turning
    picture = f"     g\n\n\n\nf    e{far}d\n\na    b{far}c"
    dual = "highway=primary|name=Ring" + ONE_WAY
    ways = {"abc": dual, "def": dual, "cd": dual, "fa": dual, "be": "", "eg": "name=North Road"}
    assert said(steps(picture, ways, "ag", 10)) == ["Turn left onto North Road"]
    assert said(steps(picture, ways, "af", 10)) == ["Make a U-turn onto Ring"]


def test_a_ferry_is_boarded_and_left(steps):
    ways = {"ab": "name=Quay", "bc": "highway=|route=ferry|motor_vehicle=yes|name=Gozo", "cd": "name=Pier"}
    found = steps("a b   c d", ways, "ad")
    assert said(found) == ["Take the ferry Gozo", "Leave the ferry and continue onto Pier"]
    assert [step.mode for step in found] == ["driving", "ferry", "driving", "driving"]


def test_a_driver_is_told_where_a_closed_street_is_walked(tmp_path):
    ways = {"ab": "name=High Street", "bcd": "name=Mall", "aefb": "name=Ring"}
    drawing = Drawing("a   b c d\n\ne   f", ways)
    city = drawing.open(tmp_path).scenario(closed=drawing.way_id["bcd"])
    there, back = (city.route(*map(drawing.points.get, ends)).steps for ends in ("ac", "ca"))
    assert said(there) == ["The way is closed to vehicles, so go on foot: continue onto Mall"]
    assert back[0].instruction == "The way is closed to vehicles, so go on foot: head west on Mall"
    assert said(back) == ["Drive from here: continue onto High Street"]
    assert [step.mode for step in back] == ["walking", "driving", "driving"]


def test_pushing_a_bicycle_is_announced(steps):
    found = steps("a b c d", {"ab": "", "bc": "highway=footway", "cd": ""}, "ad", profile="bike")
    assert [step.mode for step in found] == ["cycling", "pushing bike", "cycling", "cycling"]
    assert "push your bicycle" in found[1].instruction


@pytest.mark.parametrize(
    ("street", "hint"), [("name=Park Road", " toward Park Road"), ("", ", heading south")]
)
def test_unnamed_paths_say_where_they_lead(steps, street, hint):
    ways = {"abc": "highway=footway", "bd": "highway=steps", "de": street}
    found = steps("a b c\n\n  d e", ways, "ae", profile="foot")
    assert found[1].instruction == f"Turn right onto the steps{hint}"


@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
def test_steps_add_up_on_the_sample(profile):
    city, rng, checked = Router.sample(profile), random.Random(1), 0
    instructions = []
    south, west, north, east = city.info()["bounds"]
    for _ in range(30):
        a, b, c = ((rng.uniform(south, north), rng.uniform(west, east)) for _ in range(3))
        try:
            route = city.route(a, b, b, c)
        except RouterError:
            continue
        assert_adds_up(route)
        checked += 1
        instructions += [step.instruction for step in route.steps]
    assert checked > 15
    assert sum(text.startswith("Continue") for text in instructions) < 0.15 * len(instructions)


def test_a_route_of_no_length_departs_and_arrives(sample):
    route = sample.route("Bulevardi 14", "Bulevardi 14")
    assert_adds_up(route)
    assert [step["type"] for step in json.loads(json.dumps(route.as_dict()))["steps"]] == ["depart", "arrive"]


def test_a_networkx_graph_has_steps_if_it_has_coordinates():
    graph = nx.MultiDiGraph(crs="epsg:4326")
    graph.add_edge(1, 2, name="A", length=700, travel_time=50)
    graph.add_edge(2, 3, name="B", length=1100, travel_time=70.5)
    with pytest.raises(InputError, match="no x and y"):
        _ = Router.from_networkx(graph).route_nodes(1, 3).steps
    for node, (x, y) in {1: (10, 50), 2: (10.01, 50), 3: (10.01, 50.01)}.items():
        graph.add_node(node, x=x, y=y)
    route = Router.from_networkx(graph).route_nodes(1, 3)
    assert_adds_up(route)
    assert [(step.name, step.distance_m) for step in route.steps] == [("A", 1800), ("B", 0)]


def test_steps_take_no_memory_in_proportion_to_the_map(sample):
    ends = (60.17, 24.94), (60.1702, 24.9402)
    streets = sample._engine.network.streets
    trip = sample.route(*ends)._trip
    padded = dataclasses.replace(streets, edges=np.resize(streets.edges, 500_000))
    trip = dataclasses.replace(trip, network=dataclasses.replace(trip.network, streets=padded))
    tracemalloc.start()
    try:
        assert Route(trip).steps
        assert tracemalloc.get_traced_memory()[1] < 2 * len(padded.edges)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("roads", "expected"),
    [
        (
            ("name=Rua do Doutor Silva", "name=Rua Dr. Silva", "name=Rua Doutor Silva", "name=Rua Nova"),
            "Rua Nova",
        ),
        (("ref=A 1;E 80", "ref=E80/IP 2", "ref=IP 2", "ref=IP 20"), "IP 20"),
        (
            ("name=Oberstraße|ref=B 3", "ref=B 3", "name=Unterweg|ref=B 3", "name=Markt|ref=B 3"),
            "Markt",
        ),
    ],
)
def test_a_road_keeps_its_identity_through_spellings_and_numbers(steps, roads, expected):
    ways = dict(zip(("ab", "bc", "cd", "de"), roads, strict=True))
    assert later_names(steps("a b c d e", ways, "ae")) == expected


def test_changes_of_name_fold_into_the_step_before(steps):
    names = {"ab": "A", "bc": "Long", "cd": "Short", "de": "Longer", "ef": "Last", "fg": "Last", "fh": "Side"}
    ways = {way: f"name={name}" for way, name in names.items()} | {"cd": "name=Short|toll=yes"}
    depart, turn, _ = steps("a b   c d     e f g\n\n                h", ways, "ah")
    assert depart.instruction == "Head east on A, then follow Long, Longer and Last (toll)"
    assert (depart.name, turn.instruction) == ("A", "Turn right onto Side")


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("ref=B 1", "Turn right onto Side (B 1)"),
        ("", "Turn right onto Side (B 1)"),
        ("ref=B 1|destination=Jülich", "Turn right onto B 1 toward Jülich"),
    ],
)
def test_a_turn_by_a_slip_road_has_its_whole_angle(steps, link, expected):
    picture = "a        b    c      d\n\n\n              e\n\n\n\n\n\n              f"
    ways = {
        "abcd": "highway=primary|name=Main|ref=B 1",
        "be": f"highway=primary_link{ONE_WAY}|{link}".rstrip("|"),
        "cef": "highway=primary|name=Side|ref=B 1" + ONE_WAY,
        "fa": ONE_WAY[1:],
    }
    _, turn, _ = steps(picture, ways, "af", 10)
    assert (turn.modifier, turn.instruction) == ("right", expected)
