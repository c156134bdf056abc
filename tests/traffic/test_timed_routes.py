"""Routes at a time, held against a plain time-dependent Dijkstra that reads the drawing's own rules."""

import dataclasses
import heapq
import math
import pickle
import random
import string
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import router
from drawing import Drawing
from router.engine.seeds import LEG
from router.graph.sections import Traffic, patterns_of
from router.search.graph import FORWARD, UNREACHABLE
from router.traffic.clock import Clock
from router.traffic.search import Limits

BERLIN = ZoneInfo("Europe/Berlin")
MONDAY = datetime(2027, 1, 11, tzinfo=BERLIN)
GATE = "motor_vehicle:conditional=no @ (Mo-Fr 07:00-19:00)"
SIDE = 6
BY_TIME = dataclasses.replace(router.CAR, reluctance={}, u_turn_detour_m=0, sharp_turn_detour_m=0)


def random_town(seed, kinds):
    """Return a grid with rules that hold for some minutes after 08:00, and those minutes by way and node."""
    rng, marks = random.Random(seed), string.ascii_letters[: SIDE * SIDE]
    rows = [marks[start : start + SIDE] for start in range(0, len(marks), SIDE)]
    pairs = [
        line[n : n + 2] for line in (*rows, *map("".join, zip(*rows, strict=True))) for n in range(SIDE - 1)
    ]
    ways, nodes, turns, closed = dict.fromkeys(pairs, "maxspeed=30"), {}, [], {}
    for way in rng.sample(pairs, 24):
        start, kind = rng.randrange(12), rng.choice(kinds)
        minutes = start, start + rng.randrange(1, 8)
        hours = "(08:{:02}-08:{:02})".format(*minutes)
        onward = [other for other in pairs if other[0] == way[1]]
        if kind == "gate" and way[0] not in nodes:
            nodes[way[0]], closed[way[0]] = (
                f"barrier=gate|access=yes|access:conditional=no @ {hours}",
                minutes,
            )
        elif kind == "turn" and onward:
            turns.append((way, way[1], onward[0], f"restriction:conditional=no_straight_on @ {hours}"))
            closed[way + onward[0][1]] = minutes
        elif kind in ("no", "destination"):
            ways[way] += f"|access:conditional={kind} @ {hours}"
            closed[way] = closed[way[::-1]] = minutes
        elif kind == "oneway":
            ways[way] += f"|oneway:conditional=yes @ {hours}"
            closed[way[::-1]] = minutes
        elif kind == "limit":
            ways[way] += f"|maxspeed:conditional=5 @ {hours}"
    return Drawing("\n".join(rows), ways, nodes, turns, step_m=170), closed


def earliest_arrival_s(city, drawing, closed, start, end, depart_s):
    """Return the arrival, in seconds after Monday began, with waiting allowed."""
    network, traffic = city._engine.network, Clock.of(city._engine).traffic
    turns, letters = network.turns, {number: mark for mark, number in drawing.node_id.items()}
    tails = [letters[node] for node in network.node_names(network.streets.tail_points())]

    def opened(now_s, *places):
        spans = [8 * 3600 + 60 * np.array(closed[place]) for place in places if place in closed]
        while shut := [until for since, until in spans if since <= now_s < until]:
            now_s = max(shut)
        return now_s

    names = [tails[edge] + tails[edge ^ 1] for edge in turns.vertex_edges]
    firsts = [vertex for vertex, name in enumerate(names) if name[0] == start]
    queue, done, best = sorted((opened(depart_s, names[each]), each) for each in firsts), set(), math.inf
    while queue:
        now_s, vertex = heapq.heappop(queue)
        if vertex in done:
            continue
        done.add(vertex)
        edge, here = turns.vertex_edges[vertex], names[vertex]
        light_ms, factor = turns.directed_edges["duration_ms"][edge], traffic.slowing(edge // 2, now_s / 3600)
        if here[1] == end:
            best = min(best, now_s + light_ms * factor / 1000)
        for arc in turns.graph.leaving(np.array([vertex]))[0]:
            head = int(turns.graph.arcs["to"][arc]) // 2
            gate = here[1] * (names[head][1] != here[0])
            ready_s = now_s + (light_ms + turns.turn_ms(arc)) * factor / 1000
            heapq.heappush(queue, (opened(ready_s, names[head], gate, here + names[head][1]), head))
    return best


def random_trips(drawing, seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        yield *rng.sample(sorted(drawing.points), 2), 8 * 3600 + rng.randrange(-120, 900)


def near(point, rng):
    """Return a point that is some way along a street from a junction."""
    return (point[0] + rng.uniform(-7e-4, 7e-4), point[1] + rng.uniform(-9e-4, 9e-4))


@pytest.mark.parametrize("seed", range(3))
def test_arrivals_are_those_of_a_plain_dijkstra(seed, tmp_path):
    drawing, closed = random_town(seed, ("no", "oneway", "gate", "turn"))
    city = drawing.open(tmp_path, profile=BY_TIME)
    for start, end, depart_s in random_trips(drawing, seed, 20):
        route = city.route(drawing.points[start], drawing.points[end], depart=MONDAY + timedelta(0, depart_s))
        wanted_s = earliest_arrival_s(city, drawing, closed, start, end, depart_s)
        assert depart_s + route.duration_s == pytest.approx(wanted_s, abs=0.05), (start, end, depart_s)


@pytest.mark.parametrize("seed", range(3))
def test_leaving_later_never_arrives_earlier_and_arrive_leaves_last(seed, tmp_path):
    drawing, _ = random_town(seed, ("no", "oneway", "gate", "turn", "limit"))
    city, rng = drawing.open(tmp_path, profile=BY_TIME), random.Random(seed)
    for start, end, second in random_trips(drawing, seed, 15):
        ends, moment = [near(drawing.points[mark], rng) for mark in (start, end)], MONDAY.timestamp() + second
        arrivals = [
            city.route(*ends, depart=moment + later).arrive.timestamp() for later in range(0, 300, 15)
        ]
        assert np.diff(arrivals).min() > -0.05
        route = city.route(*ends, arrive=moment + 300)
        leaves = route.depart.timestamp()
        assert route.arrive.timestamp() <= moment + 300.001
        assert city.route(*ends, depart=leaves).arrive.timestamp() <= moment + 300.05
        assert city.route(*ends, depart=leaves + 1).arrive.timestamp() > moment + 300


@pytest.mark.parametrize("metric", ["time", "distance"])
def test_the_bound_changes_no_cost_and_steps_add_up(metric, tmp_path):
    drawing, _ = random_town(7, ("no", "destination", "oneway", "gate", "turn", "limit"))
    city, rng = drawing.open(tmp_path, metric=metric), random.Random(1)
    for *_, second in random_trips(drawing, 1, 20):
        stops = [
            near(point, rng) for point in rng.sample(list(drawing.points.values()), rng.choice((2, 2, 4)))
        ]
        when = {rng.choice(("depart", "arrive")): MONDAY + timedelta(0, second)}
        route = city.route(*stops, **when)
        assert route.cost == city.route(*stops, algorithm="dijkstra", **when).cost
        assert sum(step.duration_s for step in route.steps) == pytest.approx(route.duration_s)
        assert (route.steps[0].time, route.steps[-1].time) == (route.depart, route.arrive)
        assert [leg.depart for leg in route.legs[1:]] == [leg.arrive for leg in route.legs[:-1]]
        assert min(step.duration_s for step in route.steps) >= 0


def test_a_saved_map_has_landmarks_for_every_hour_and_an_older_one_gets_them(tmp_path):
    ways = {"ab": f"maxspeed=100|{GATE}", "acdb": "maxspeed=10", "ea": "", "bf": ""}
    drawing = Drawing("eabf\n cd", ways)
    drawing.open(tmp_path).save(tmp_path / "town.router")
    saved = router.Router.open(tmp_path / "town.router")
    prepared = saved._engine.prepared
    untimed = prepared.network.landmarks(16, "avoid", 1)
    older = router.Router(dataclasses.replace(prepared, landmarks=untimed))
    assert Clock.of(saved._engine).landmarks is prepared.landmarks
    assert Clock.of(older._engine).landmarks is not untimed
    ends = drawing.points["e"], drawing.points["f"]
    at_night = saved.route(*ends, depart="Mon 23:00", algorithm="dijkstra").cost
    assert at_night < saved.route(*ends).cost
    assert [city.route(*ends, depart="Mon 23:00").cost for city in (saved, older)] == [at_night] * 2


def test_landmarks_for_a_busy_hour_settle_less_and_change_no_cost(tmp_path):
    drawing, _ = random_town(5, ("no", "destination", "oneway", "gate", "turn", "limit"))
    city, settled = drawing.open(tmp_path), []
    trips = [(drawing.points[a], drawing.points[b]) for a, b, _ in random_trips(drawing, 0, 30)]
    for when in [{"depart": "Mon 08:03"}, {"arrive": "Mon 08:09"}] * 3:
        routes = [city.route(*ends, **when) for ends in trips]
        settled.append(sum(route.settled for route in routes))
        for ends, route in zip(trips, routes, strict=True):
            assert route.cost == city.route(*ends, algorithm="dijkstra", **when).cost
    assert settled[-2] < settled[0]


@pytest.mark.parametrize("seed", range(2))
def test_the_bound_for_busy_hours_holds_while_traffic_rises_and_falls_steeply(seed, tmp_path):
    drawing, _ = random_town(seed, ("no", "destination", "gate", "limit"))
    prepared, rng = drawing.open(tmp_path)._engine.prepared, np.random.default_rng(seed)
    count = len(prepared.network.streets.edges)
    weeks = np.tile([0, 8], 84) * rng.uniform(0.7, 1, (3, 168))
    traffic = Traffic(patterns_of(rng.integers(3, size=count), rng.random(count) ** 2), weeks)
    network = dataclasses.replace(prepared.network, traffic=traffic)
    city = router.Router(dataclasses.replace(prepared, network=network))
    Clock.of(city._engine)._use_peak_landmarks()
    for start, end, _ in random_trips(drawing, seed, 100):
        ends = near(drawing.points[start], rng), near(drawing.points[end], rng)
        when = {"depart": MONDAY + timedelta(hours=rng.uniform(7, 10))}
        assert city.route(*ends, **when).cost == city.route(*ends, algorithm="dijkstra", **when).cost


def test_a_liked_road_is_chosen_by_the_traffic_of_its_own_hour_however_many_routes_came_before(tmp_path):
    # Liked roads cost a fiftieth of their time. The shorter way on from c is jammed, but not by the time c is
    # reached.
    ways = dict.fromkeys(("ab", "bc", "cd", "de", "ef", "cg", "gh", "he"), "maxspeed=20")
    drawing = Drawing("ab" + " " * 80 + "cdef\n" + " " * 82 + "g h", ways, step_m=1000)
    liking = dataclasses.replace(router.CAR, reluctance={"highway=residential": 0.02})
    prepared = drawing.open(tmp_path, profile=liking)._engine.prepared
    streets = prepared.network.streets
    is_jammed = streets.ways["id"][streets.edges["way"]] == drawing.way_id["de"]
    weeks = np.tile(np.arange(168) < 10, (3, 1)) * 2.0
    traffic = Traffic(patterns_of(np.zeros(len(is_jammed), int), is_jammed * 1.0), weeks)
    network = dataclasses.replace(prepared.network, traffic=traffic)
    city = router.Router(dataclasses.replace(prepared, network=network))
    ends = drawing.points["a"], drawing.points["f"]
    routes = [city.route(*ends, depart=MONDAY.replace(hour=8)) for _ in range(30)]
    assert {drawing.spell(route) for route in routes} == {"abcdef"}


def test_a_map_that_takes_no_time_refuses_a_whole_batch(gated):
    drawing, city = gated
    with pytest.raises(router.InputError, match="fixed at"):
        city.at("Mon 08:30").routes([(drawing.points["a"], drawing.points["d"])], depart=["Mon 09:00"])


def test_a_frozen_moment_agrees_with_a_walk_under_rules_that_last(tmp_path):
    drawing, _ = random_town(3, ("no", "destination", "oneway", "gate"))
    for tags in (drawing.ways, drawing.nodes):
        for key, text in tags.items():
            tags[key] = text.split("@")[0] + "@ (07:00-12:00)" if "@" in text else text
    city = drawing.open(tmp_path, profile="bike")
    for when in ("Mon 08:30", "Mon 20:00"):
        fixed, compared = pickle.loads(pickle.dumps(city.at(when))), 0
        for start, end, _ in random_trips(drawing, 2, 30):
            ends = drawing.points[start], drawing.points[end]
            try:
                wanted = fixed.route(*ends, max_snap_m=1, algorithm="dijkstra")
            except router.RouterError:
                continue
            compared += 1
            assert fixed.route(*ends).cost == wanted.cost
            route = city.route(*ends, depart=when)
            assert (route.way_ids == wanted.way_ids) <= (route.duration_s == wanted.duration_s)
            assert route.cost == wanted.cost
        assert compared > 15


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    drawing = Drawing(
        "a-b-c-d1e\n\n  f-g".replace("-", " "),
        {"ab": "", "bc": GATE, "cd": "", "bfgc": "", "de": f"{GATE}|name=Mall"},
    )
    return drawing, drawing.open(tmp_path_factory.mktemp("gated"))


@pytest.mark.parametrize(
    ("when", "passed"),
    [
        ("2027-01-11 08:00", "abfgcd"),
        ("2027-01-11 20:00", "abcd"),
        ("Sun 8:00", "abcd"),
        ("08:00", "abfgcd"),
        ("fri 6:30 pm", "abfgcd"),
        ("17.01.2027 8:00", "abcd"),
        ("1/18/2027 8:00 AM", "abfgcd"),
        ("2027-01-11T06:30:00Z", "abfgcd"),
        ("2027-07-12T17:30:00Z", "abcd"),
        (np.datetime64("2027-01-11T06:30"), "abcd"),
        (MONDAY.timestamp() + 8 * 3600, "abfgcd"),
    ],
)
def test_a_closure_holds_at_its_hours_on_the_wall_clock(gated, when, passed):
    drawing, city = gated
    ends = drawing.points["a"], drawing.points["d"]
    for route in (city.route(*ends, depart=when), city.route(*ends, arrive=when), city.at(when).route(*ends)):
        assert drawing.spell(route) == passed


def test_a_stop_on_a_closed_street_is_waited_for_or_walked_to(gated):
    drawing, city = gated
    ends = drawing.points["a"], drawing.points["1"]
    soon, later = (city.route(*ends, depart=when) for when in ("Mon 18:57", "Mon 12:00"))
    assert soon.arrive.hour == 19 and any("wait of" in note for note in soon.notes)
    assert later.stops == soon.stops and "on_foot" in [note.kind for note in later.notes]
    assert later.steps[-2].duration_s == pytest.approx(100 * 3.6 / router.CAR.walking_kmh)


def test_a_search_for_a_stop_that_is_cut_off_does_not_cover_the_map(tmp_path):
    drawing, _ = random_town(0, ("none",))
    drawing.ways |= dict.fromkeys(("DJ", "IJ"), GATE)
    engine = drawing.open(tmp_path)._engine
    ends = engine.snap([drawing.points["a"], drawing.points["J"]]).records
    noon_ms = round(1000 * MONDAY.replace(hour=12).timestamp())
    legs = np.zeros(2, LEG)
    for leg, limits in zip(
        (legs[:1], legs[1:]), (Limits(), Limits(deadline_ms=noon_ms + 3.6e6)), strict=True
    ):
        Clock.of(engine).find_leg(ends[:1], ends[1:], noon_ms, FORWARD, "alt", limits, leg)
    assert (legs["cost"] == UNREACHABLE).all() and legs["settled"][1] < legs["settled"][0] / 4


@pytest.mark.parametrize("profile", ["car", "foot"])
def test_a_street_that_opens_during_a_long_trip_is_travelled(profile, tmp_path):
    marks = string.ascii_letters[:40]
    ways = {marks[n : n + 2]: f"maxspeed=5|name={n}" for n in range(39)}
    ways[marks[-2:]] += "|access:conditional=no @ (07:00-19:00)"
    drawing = Drawing(marks, ways, step_m=300)
    city = drawing.open(tmp_path, profile=profile)
    route = city.route(drawing.points["a"], drawing.points[marks[-1]], depart="Mon 17:30")
    assert route.duration_s > 5400 and "on_foot" not in [note.kind for note in route.notes]


def test_a_scenario_keeps_its_closures_at_every_time(gated):
    drawing, city = gated
    shut, ends = city.scenario(closed=drawing.way_id["bc"]), (drawing.points["a"], drawing.points["d"])
    assert drawing.spell(shut.route(*ends, depart="Sun 03:00")) == "abfgcd"
    assert drawing.spell(shut.at("Sun 03:00").route(*ends)) == "abfgcd"


@pytest.mark.parametrize("when", ["2027-03-28 01:59:30", "2027-10-31 02:59:30", "2027-01-10 23:59:30"])
def test_trips_run_on_through_midnight_and_changes_of_the_clocks(gated, when):
    drawing, city = gated
    route = city.route(drawing.points["a"], drawing.points["d"], depart=when)
    assert 30 < route.duration_s < 200
    assert (route.arrive.astimezone(UTC) - route.depart).total_seconds() == pytest.approx(route.duration_s)
    assert route.arrive.hour == {"03": 3, "10": 2, "01": 0}[when[5:7]]


@pytest.mark.parametrize("when", ["soon", "25:00", "Mon", "2027-01-11", "Xy 08:00", 830, True, math.nan, [1]])
def test_what_is_no_time_is_refused(gated, when):
    drawing, city = gated
    with pytest.raises(router.InputError, match="as a time"):
        city.route(drawing.points["a"], drawing.points["d"], depart=when)


def test_the_rush_hour_slows_cars_in_town_and_nothing_else(tmp_path):
    def slowing(drawing, when, **options):
        city, ends = drawing.open(tmp_path, **options), (drawing.points["a"], drawing.points["f"])
        timed, fixed = city.route(*ends, depart=when), city.at(when).matrix(ends).duration_s[0, 1]
        assert timed.duration_s == pytest.approx(fixed, rel=0.02)
        return timed.duration_s / city.route(*ends).duration_s

    town, country = random_town(0, ("none",))[0], Drawing("a f", {"af": "highway=primary"}, step_m=5000)
    assert slowing(town, "Mon 08:30") > slowing(town, "Sun 08:30") > slowing(town, "Mon 03:00") >= 1
    assert slowing(town, "2027-12-25 08:30") == pytest.approx(slowing(town, "Sun 08:30"))
    assert slowing(town, "Mon 08:30", profile="bike") == slowing(country, "Mon 08:30") == 1


def test_a_stop_whose_street_is_closed_only_when_it_is_reached_is_walked_to(gated):
    drawing, city = gated
    far, gate = drawing.points["a"], drawing.points["1"]
    for route in (
        city.route(far, gate, depart="Mon 06:59:55"),
        city.route(far, gate, drawing.points["b"], depart="Mon 06:59:55"),
        city.route(gate, far, arrive="Mon 19:00:05"),
    ):
        assert "on_foot" in [note.kind for note in route.notes] and route.duration_s < 600


@pytest.mark.parametrize(("start", "end"), ["1a", "a1"])
def test_a_trip_that_must_beat_a_closure_says_how_early_it_is_and_why(start, end, tmp_path):
    gate = {"c": "barrier=gate|access=yes|access:conditional=no @ (07:00-19:00)"}
    drawing = Drawing("a    bc1d", {"ab": "", "bc": "name=Mall", "cd": "name=Mall"}, gate, step_m=20)
    city = drawing.open(tmp_path, profile="foot")
    ends = drawing.points[start], drawing.points[end]
    route = city.route(*ends, arrive="2027-01-11 07:30")
    minutes = round((MONDAY.replace(hour=7, minute=30) - route.arrive).total_seconds() / 60)
    (note,) = [note for note in route.notes if "early" in note]
    assert 25 <= minutes <= 30
    assert note.startswith(f"Arrives {minutes} min early, to pass a gate on Mall ") and note.endswith(
        "change at 07:00."
    )
    assert not any("early" in note for note in city.route(*ends, arrive="2027-01-11 06:30").notes)
    for when in ("depart", "arrive"):
        with pytest.raises(router.NoRouteError, match=r"is open, .* Mon .* 12:00: a timed rule"):
            city.route(*ends, **{when: "Mon 12:00"})


@pytest.mark.parametrize("rule", ["", "motor_vehicle:conditional=no @ (Mo 07:00-08:00)"])
def test_a_long_trip_with_no_route_is_refused_before_any_timed_search(rule, tmp_path, monkeypatch):
    drawing = Drawing("a b c d", {"ab": rule, "bc": "", "cd": "oneway=yes"})
    city = drawing.open(tmp_path)
    monkeypatch.setattr("router.traffic.clock.Clock.find_leg", None)
    with pytest.raises(router.NoRouteError) as refusal:
        city.route(*map(drawing.points.get, "ab" * 20 + "da"), depart="Tue 12:00")
    assert refusal.value.leg == 40
