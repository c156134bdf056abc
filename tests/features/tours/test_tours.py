"""Tours, held against every permutation."""

import json
from itertools import permutations

import numpy as np
import pytest

from command import run
from drawing import Drawing
from router import AddressNotFoundError, InputError, NoRouteError, OutsideMapError, Router
from router.engine.placing import SnapOptions
from router.features.tours import tsp
from router.features.tours.tour import tour_through

ADDRESSES = ["Bulevardi 14", "Unioninkatu 45", "60.1699, 24.9384", "60.17, 24.945", "60.166, 24.95"]


def scattered(count):
    return np.random.default_rng(count).uniform((60.165, 24.937), (60.172, 24.95), (count, 2))


def route_cost(city, stops, **options):
    try:
        return city.route(*stops, **options).cost
    except NoRouteError:
        return np.inf


@pytest.mark.parametrize(
    ("opening", "closed", "side"),
    [
        ({}, (), "any"),
        ({}, (), "kerb"),
        ({}, ("Bulevardi", "Fabianinkatu"), "any"),
        ({"metric": "distance"}, (), "any"),
        ({"metric": "duration"}, (), "kerb"),
        ({"profile": "bike"}, (), "any"),
        ({"profile": "foot"}, (), "any"),
    ],
)
@pytest.mark.parametrize(("round_trip", "keep_last"), [(True, True), (False, True), (False, False)])
def test_no_other_order_has_a_better_route(opening, closed, side, round_trip, keep_last):
    city = Router.sample(**opening).scenario(closed=closed)
    junctions = [(node["y"], node["x"]) for _, node in city.to_networkx().nodes(data=True)]
    random = np.random.default_rng(0)
    options = {"round_trip": round_trip, "keep_last": keep_last, "side": side}
    compared = 0
    for _ in range(6):
        # Some stops lie on junctions, and some are given twice.
        pool = np.concatenate((random.choice(scattered(100), 5), random.choice(junctions, 3)))
        stops = random.choice(pool, 5)
        orders = [
            [0, *rest, 0] if round_trip else [0, *rest]
            for rest in permutations(range(1, 5))
            if round_trip or not keep_last or rest[-1] == 4
        ]
        least = min(route_cost(city, stops[order], side=side) for order in orders)
        if least == np.inf:
            with pytest.raises(NoRouteError):
                city.tour(stops, **options)
            continue
        tour = city.tour(stops, **options)
        visits = tour.order + [0] * round_trip
        assert visits in orders and tour.as_dict()["order"] == tour.order
        assert tour.cost == least == route_cost(city, stops[visits], side=side)
        route = city.route(*stops[visits], side=side)
        assert (tour.duration_s, tour.distance_m) == (route.duration_s, route.distance_m)
        compared += 1
    assert compared >= 3


def test_a_tour_drives_on_rather_than_turn_round_for_the_nearest_stop(tmp_path):
    """By the matrix the given order is best, but it turns round at 2."""
    drawing = Drawing("a-2-1---3-b\n|         |\nd-------4-c", {"abcda": ""}, step_m=10)
    city = drawing.open(tmp_path)
    stops = [drawing.points[mark] for mark in "1234"]
    tour = city.tour(stops, round_trip=False, keep_last=False)
    assert tour.order == [0, 1, 3, 2]
    times_s = city.matrix(stops).duration_s
    assert times_s[[0, 1, 2], [1, 2, 3]].sum() < times_s[[0, 1, 3], [1, 3, 2]].sum()
    assert tour.duration_s < city.route(*stops).duration_s


def test_a_stop_at_the_starting_junction_leaves_the_vehicle_free_to_take_any_exit(tmp_path):
    drawing = Drawing("a---b-1-2-c", {"ab": "highway=service", "bc": ""}, step_m=100)
    city = drawing.open(tmp_path)
    tour = city.tour([drawing.points[mark] for mark in "b2b1"], round_trip=False, keep_last=False)
    assert tour.order == [0, 2, 3, 1]


def test_a_stop_at_the_starts_kerb_is_served_last_if_it_would_send_the_vehicle_the_wrong_way(tmp_path):
    drawing = Drawing("a-2-----1-------------------b", {"ab": ""}, step_m=100)
    south, north = np.add([drawing.points["1"], drawing.points["2"]], [(-1e-4, 0), (1e-4, 0)])
    tour = drawing.open(tmp_path).tour([south, south, north], round_trip=False, keep_last=False, side="kerb")
    assert tour.order == [0, 2, 1]


def test_stops_on_cut_off_streets_that_are_served_from_one_point_follow_each_other(sample):
    one, other = (60.1646984, 24.95331), (60.164224, 24.9533728)
    with pytest.raises(NoRouteError, match="the streets between them are cut off"):
        sample.route(one, other)
    tour = sample.tour([one, (60.1676171, 24.9425229), other, (60.1695215, 24.9389967)], round_trip=False)
    assert tour.order == [0, 2, 1, 3]
    assert tour.cost == sample.route(one, (60.1676171, 24.9425229), (60.1695215, 24.9389967)).cost


@pytest.mark.parametrize("last", [None, 1])
def test_a_free_start_is_at_the_stop_that_no_other_leads_to(tmp_path, last):
    drawing = Drawing("s-1-a-2-3-b-4-t", {"sa": "oneway=yes", "ab": "", "bt": "oneway=yes"}, step_m=200)
    engine = drawing.open(tmp_path)._engine
    stops = engine.snap([drawing.points[mark] for mark in "3412"], SnapOptions(max_snap_m=5))
    assert tour_through(engine, stops, False, None, last).order == [2, 3, 0, 1]


def test_a_stop_with_no_way_in_is_named_wherever_it_stands(tmp_path):
    drawing = Drawing("s---a-1-2-3-b", {"sa": "oneway=yes", "ab": ""}, step_m=100)
    engine = drawing.open(tmp_path)._engine
    for marks, last in (("1s23", None), ("123s", 3)):
        stops = engine.snap([drawing.points[mark] for mark in marks], SnapOptions(max_snap_m=5))
        with pytest.raises(NoRouteError, match=f"^Stop {marks.index('s') + 1} of 4: No route"):
            tour_through(engine, stops, True, 0, last)


def test_a_stop_is_named_if_each_leg_has_a_route_but_their_chain_has_none(sample):
    city = sample.scenario(closed=["Bulevardi", "Fabianinkatu", "Mannerheimintie", "Annankatu"])
    stops = [(60.171117, 24.937813), (60.171258, 24.936007), (60.170944, 24.937778), (60.170902, 24.937194)]
    with pytest.raises(NoRouteError, match=r"^Stop \d of 4: No route"):
        city.tour(stops, round_trip=False, keep_last=False)


@pytest.mark.parametrize("side", ["any", "kerb"])
def test_the_search_finds_the_exact_order_of_a_small_tour(sample, monkeypatch, side):
    exact = sample.tour(scattered(14), side=side)
    monkeypatch.setattr(tsp, "MAX_EXACT_STOPS", 3)
    assert sample.tour(scattered(14), side=side).cost == exact.cost


def test_a_large_tour_is_repeatable(sample):
    stops = scattered(60)
    tour = sample.tour(stops, round_trip=False)
    assert sorted(tour.order) == list(range(60)) and (tour.order[0], tour.order[-1]) == (0, 59)
    assert tour.order == sample.tour(stops, round_trip=False).order
    assert tour.duration_s < sample.route(*stops).duration_s / 2


def test_a_stop_with_no_way_back_can_only_end_a_tour(tmp_path):
    drawing = Drawing("a b c  1 d", {"abc": "", "cd": "oneway=yes"}, step_m=200)
    city, stops = drawing.open(tmp_path), [drawing.points[mark] for mark in "a1cb"]
    assert city.tour(stops, round_trip=False, keep_last=False).order == [0, 3, 2, 1]
    with pytest.raises(NoRouteError, match="Stop 2 of 4: No route"):
        city.tour(stops)


def test_bad_stops_are_named(sample):
    with pytest.raises(OutsideMapError, match=r"Stop 2 of 3: \(0.0, 0.0\)"):
        sample.tour([ADDRESSES[0], (0, 0), ADDRESSES[1]])
    with pytest.raises(AddressNotFoundError, match=r"Stop 3 of 3: .*Qwxzy"):
        sample.tour([*ADDRESSES[:2], "Qwxzy 1"])
    for count in (0, 1, 1001):
        with pytest.raises(InputError, match="from 2 to 1,000 stops"):
            sample.tour(scattered(count))


def test_the_command_takes_addresses(sample):
    outcome = run("tour", *ADDRESSES, "--sample", "--end", "last", "--json")
    assert json.loads(outcome.out)["order"] == sample.tour(ADDRESSES, round_trip=False).order


def test_the_command_takes_a_file_and_names_its_rows(tmp_path):
    path, saved = tmp_path / "stops.csv", tmp_path / "tour.gpx"
    path.write_text("name,lat,lon\nDepot,60.1699,24.9384\n\nShop,60.17,24.945\nCafé,60.166,24.95\n", "utf-8")
    lines = run("tour", path, "--sample", "-o", saved).out.splitlines()
    assert "1  Depot" in lines[0] and "1  Depot" in lines[3] and lines[4].startswith("3 stops")
    assert "<trkpt" in saved.read_text("utf-8")
    for row in ("Far,1,1", "Blank,,"):
        path.write_text(f"name,lat,lon\nDepot,60.1699,24.9384\n\n{row}\n", "utf-8")
        outcome = run("tour", path, "--sample")
        assert outcome.status == 1 and "row 4" in outcome.err
    assert "at least two stops" in run("tour", "Bulevardi 14", "--sample").err


def test_every_stop_that_is_cut_off_is_named(tmp_path):
    drawing = Drawing("a1-2-3b\n\n\n\n\n\n\n\nc4---d\n\n\n\n\n\n\n\ne5---f", {"ab": "", "cd": "", "ef": ""})
    with pytest.raises(NoRouteError) as caught:
        drawing.open(tmp_path).tour([drawing.points[mark] for mark in "14253"], max_snap_m=50)
    assert [line[:12] for line in str(caught.value).splitlines()] == ["Stop 2 of 5:", "Stop 4 of 5:"]
