"""Tours, held against every permutation."""

import json
from itertools import pairwise, permutations

import numpy as np
import pytest

from command import run
from drawing import Drawing
from router import AddressNotFoundError, InputError, NoRouteError, OutsideMapError, Router
from router.features.tours import tsp
from router.features.tours.tsp import best_order

ADDRESSES = ["Bulevardi 14", "Unioninkatu 45", "60.1699, 24.9384", "60.17, 24.945", "60.166, 24.95"]


def total(costs, order, round_trip):
    return sum(costs[leg] for leg in pairwise([*order, order[0]] if round_trip else order))


def least(costs, round_trip, first, last):
    orders = permutations(range(len(costs)))
    allowed = (order for order in orders if first in (None, order[0]) and last in (None, order[-1]))
    return min(total(costs, order, round_trip) for order in allowed)


def scattered(count):
    return np.random.default_rng(count).uniform((60.165, 24.937), (60.172, 24.95), (count, 2))


@pytest.mark.parametrize("round_trip", [True, False])
@pytest.mark.parametrize(("first", "last"), [(0, None), (None, None), (1, 0), (None, 1)])
def test_small_orders_are_exact_even_with_missing_legs(round_trip, first, last):
    random = np.random.default_rng(0)
    for count in [2, 3, 4, 5, 6, 7] * 3:
        costs = random.integers(0, 100, (count, count)).astype(float)
        costs[random.random(costs.shape) < 0.25] = np.inf
        order = best_order(costs, round_trip, first, last)
        assert sorted(order) == list(range(count))
        assert first in (None, order[0]) and last in (None, order[-1])
        assert total(costs, order, round_trip) == least(costs, round_trip, first, last)


def test_the_solver_finds_the_exact_order_of_a_small_tour(sample, monkeypatch):
    exact = sample.tour(scattered(14))
    monkeypatch.setattr(tsp, "MAX_EXACT_STOPS", 3)
    assert sample.tour(scattered(14)).duration_s == pytest.approx(exact.duration_s)


@pytest.mark.parametrize("count", [9, 13])
def test_the_solver_pays_for_each_leg_in_its_own_direction(monkeypatch, count):
    tables = np.random.default_rng(count).integers(1, 100, (5, count + 1, count + 1)).astype(float)
    exact = [total(costs, best_order(costs), True) for costs in tables]
    monkeypatch.setattr(tsp, "MAX_EXACT_STOPS", 3)
    assert [total(costs, best_order(costs), True) for costs in tables] == exact


def test_a_large_tour_is_repeatable(sample):
    stops = scattered(60)
    tour = sample.tour(stops, round_trip=False)
    assert sorted(tour.order) == list(range(60)) and (tour.order[0], tour.order[-1]) == (0, 59)
    assert tour.order == sample.tour(stops, round_trip=False).order
    assert tour.duration_s < sample.route(*stops).duration_s / 2


def test_the_solver_keeps_to_the_only_legal_order():
    along = np.random.default_rng(0).permutation(40).astype(float)
    costs = np.where(along >= along[:, None], along - along[:, None], np.inf)
    assert best_order(costs, False, None) == np.argsort(along).tolist()


@pytest.mark.parametrize(("metric", "measure"), [("time", "duration_s"), ("distance", "distance_m")])
@pytest.mark.parametrize(("round_trip", "keep_last"), [(True, True), (False, True), (False, False)])
def test_a_tour_minimises_the_maps_metric(metric, measure, round_trip, keep_last):
    city, stops = Router.sample(metric=metric), scattered(7)
    tour = city.tour(stops, round_trip=round_trip, keep_last=keep_last)
    costs = getattr(city.matrix(stops), measure)
    last = 6 if keep_last and not round_trip else None
    visits = tour.order + [0] * round_trip
    assert costs[visits[:-1], visits[1:]].sum() == pytest.approx(least(costs, round_trip, 0, last), rel=1e-3)
    route = city.route(*stops[visits])  # which also pays for driving on from each stop
    assert (tour.cost, getattr(tour, measure)) == (route.cost, getattr(route, measure))
    assert tour.as_dict()["order"] == tour.order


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
