"""Routes that really differ."""

import json
from itertools import combinations, pairwise

import pytest

from browser import opened
from command import run
from drawing import Drawing
from router import NoRouteError, Router, RouterError
from router.core.geometry import great_circle_m
from router.search.graph import UNREACHABLE
from trips import TOWN, grid, scattered

TRIP = "Bulevardi 14", "Unioninkatu 45"
# The best way from a to d is straight on; those by e and by g are a little longer, and that by i far longer.
WAYS = "  e         f\na1b         c2d3p\n\n  g         h\n\n\n\n\n\n\n\n\n\n  i         j"


def spelt(folder, ends="ad", changes=None, **options):
    ways = {"ab": "", "bc": "", "cd": "", "befc": "", "bghc": "", "gijh": "", "dp": "access=private"}
    town = Drawing(WAYS, ways | (changes or {}), **options)
    city, stops = town.open(folder), [town.points[end] for end in ends]
    plain = [town.spell(route) for route in city.alternatives(*stops, 5)]
    assert [town.spell(route) for route in city.prepare().alternatives(*stops, 5)] == plain
    return plain


def test_near_equals_are_offered_best_first(tmp_path):
    assert spelt(tmp_path) == ["abcd", "abefcd", "abghcd"]


def test_a_banned_turn_is_obeyed(tmp_path):
    turns = [("ab", "b", "befc", "restriction=no_left_turn")]
    assert spelt(tmp_path, turns=turns) == ["abcd", "abghcd"]


@pytest.mark.parametrize(
    "obstacle", [{"changes": {"befc": "access=destination"}}, {"nodes": {"e": "barrier=gate|access=private"}}]
)
def test_a_penalty_at_the_end_buys_no_short_cut_and_no_long_detour(tmp_path, obstacle):
    assert spelt(tmp_path, "ap", **obstacle) == ["abcdp", "abghcdp"]


@pytest.mark.parametrize(("gap", "count"), [(1, 1), (5, 2)])
def test_up_and_back_down_a_divided_road_is_no_alternative(tmp_path, gap, count):
    between = " " * (gap - 1)
    picture = "\n".join([f" c{between}d", *[""] * 30, f"ab{between}ef"])
    ways = {"ab": "", "ef": "", "be": "", "bcde": "oneway=yes|highway=primary|maxspeed=100"}
    town = Drawing(picture, ways, step_m=20)
    city, at = town.open(tmp_path).scenario(speeds={town.way_id["be"]: 1.6 * gap}), town.points
    best = city.route(at["a"], at["f"])
    assert town.spell(best) == "abef"
    assert city.route(at["a"], at["c"], at["f"]).cost < 1.4 * best.cost
    assert len(city.alternatives(at["a"], at["f"])) == count


def segments(route):
    return {frozenset(map(tuple, pair)) for pair in pairwise(route.coordinates.tolist())}


def length_m(shared):
    return sum(great_circle_m(*a, *b) for a, b in (pair for pair in shared if len(pair) == 2))


@pytest.mark.parametrize(
    ("profile", "metric", "closed"),
    [("car", "time", ()), ("car", "distance", "Mannerheimintie"), ("bike", "time", ()), ("foot", "time", ())],
)
@pytest.mark.parametrize("is_prepared", [False, True])
def test_alternatives_keep_their_promises(profile, metric, closed, is_prepared):
    city, offered = Router.sample(profile, metric).scenario(closed=closed), 0
    if is_prepared:
        city.prepare()
    arcs = city._engine.network.turns.graph.arc_list()
    edge_of = city._engine.network.turns.vertex_edges
    turns = {(edge_of[a], edge_of[b]) for a, b, cost in zip(*arcs, strict=True) if cost < UNREACHABLE}
    pairs = scattered(city, 60).reshape(-1, 2, 2)
    for pair, best in zip(pairs, city.routes(pairs), strict=True):
        if isinstance(best, RouterError):
            continue
        routes = city.alternatives(*pair)
        costs = [route.cost for route in routes]
        assert costs == sorted(costs)
        assert costs[0] == best.cost >= costs[-1] / 1.4
        for a, b in combinations(routes, 2):
            assert length_m(segments(a) & segments(b)) <= 0.701 * min(a.distance_m, b.distance_m)
        for route in routes[1:]:
            offered += 1
            first, last = route._trip.legs[["walked_first", "walked_last"]][0].tolist()
            assert set(pairwise(route._trip.edges[first : len(route._trip.edges) - last])) <= turns
            assert route.coordinates[[0, -1]] == pytest.approx(best.coordinates[[0, -1]], abs=1e-6)
            pieces, (leg,) = route._trip.pieces, route._trip.legs
            assert route._trip._measured_edges()["duration_ms"].sum() == pytest.approx(
                leg["duration_ms"] - leg["off_road_ms"], abs=2
            )
            assert route.off_road_m == best.off_road_m
            assert leg["off_road_ms"] == best._trip.legs["off_road_ms"][0]
            assert (pieces["duration_ms"].sum() + leg["off_road_ms"]) / 1000 == route.duration_s
            assert (
                (pieces["to_cm"] - pieces["from_cm"]).sum() + leg["off_road_cm"]
            ) / 100 == route.distance_m
    assert offered >= 5


def test_a_walk_along_a_closed_street_begins_or_ends_every_route(tmp_path):
    town = Drawing(WAYS, {"ab": "", "bc": "", "cd": "", "befc": "", "bghc": "", "dp": ""})
    city = town.open(tmp_path).scenario(closed=[town.way_id["dp"]])
    for ends in ("ap", "pa"):
        routes = city.alternatives(*map(town.points.get, ends))
        for route, (name, middle) in zip(routes, {"": "b", "ef": "e", "gh": "g"}.items(), strict=True):
            assert town.spell(route) == f"ab{name}cdp"[:: 1 if ends == "ap" else -1]
            through = city.route(*map(town.points.get, (ends[0], middle, ends[1])))
            assert (route.cost, route.duration_s) == pytest.approx(
                (through.cost, through.duration_s), abs=0.01
            )


@pytest.mark.parametrize("is_prepared", [False, True])
def test_a_graph_of_your_own_has_alternatives(is_prepared):
    city = Router.from_networkx(grid(8))
    routes = (city.prepare() if is_prepared else city).alternatives((50, 10), (50.007, 10.007))
    assert len(routes) == 3
    assert all(len(set(route.node_ids)) == len(route.node_ids) for route in routes)


def test_trips_with_no_choice(tmp_path):
    city, at = TOWN.open(tmp_path), TOWN.points
    assert [len(city.alternatives(at["1"], at[end])) for end in "12"] == [1, 1]
    with pytest.raises(NoRouteError):
        city.alternatives(at["a"], at["x"])


@pytest.mark.parametrize("count", [0, 1.5, "2", None])
def test_a_bad_count_is_refused(sample, count):
    with pytest.raises(RouterError, match="count must be"):
        sample.alternatives(*TRIP, count)


def test_the_command_prints_and_saves(tmp_path):
    file = tmp_path / "routes.geojson"
    printed = json.loads(run("alternatives", *TRIP, "--sample", "--count", 2, "--json", "-o", file).out)
    saved = [feature["properties"]["distance_m"] for feature in json.loads(file.read_text())["features"]]
    assert [route["distance_m"] for route in printed["routes"]] == saved
    assert len(saved) == 2
    assert "\n2. " in run("alternatives", *TRIP, "--sample").out


def test_a_click_brings_a_route_to_the_front(browser, sample, tmp_path):
    routes = sample.alternatives(*TRIP, 2)
    routes.save(tmp_path / "routes.html")
    with opened(browser, tmp_path / "routes.html") as page:
        lines = page.locator("path.sr-route")
        behind = lines.first.get_attribute("stroke")
        page.locator(".sr-legend-row").last.click()
        assert (lines.count(), lines.last.get_attribute("stroke")) == (2, behind)
        directions = page.locator(".sr-instruction").all_text_contents()
        assert directions == [step.instruction for step in routes[1].steps]
