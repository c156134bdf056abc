"""`routes` gives what `route` would, pair by pair."""

from itertools import permutations, product

import gpxpy
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from drawing import Drawing
from router import ALGORITHMS, AddressNotFoundError, InputError, NoRouteError, OutsideMapError, RouterError
from terrain import ramp, write_raster
from trips import TOWN, cells, scattered, totals

START, END = "Bulevardi 14", "Unioninkatu 45"


def assert_are_single_routes(routes, city, pairs, **options):
    for index, (found, pair) in enumerate(zip(routes, pairs, strict=True)):
        try:
            expected = city.route(*pair, **options)
        except RouterError as error:
            expected = error
        if isinstance(expected, RouterError):
            assert (type(found), str(found)) == (type(expected), str(expected))
            assert routes.problems[index] is found
        else:
            assert found.as_dict() == expected.as_dict()
            assert_array_equal(found.coordinates, expected.coordinates)
            assert index not in routes.problems
    assert_array_equal(cells(routes), [totals(city, *pair, **options) for pair in pairs])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_gives_its_single_routes(algorithm, sample):
    pairs = scattered(sample, 600 if algorithm == "ch" else 80).reshape(-1, 2, 2)
    assert_are_single_routes(
        sample.routes(pairs, algorithm=algorithm, threads=2), sample, pairs, algorithm=algorithm
    )


def test_all_kinds_of_stop(tmp_path):
    town, pairs = TOWN.open(tmp_path).prepare(), list(product(TOWN.points.values(), repeat=2))
    assert_are_single_routes(town.routes(pairs), town, pairs, algorithm="ch")


def test_failed_pairs_stay_in_place(tmp_path):
    town, (a, f, x) = TOWN.open(tmp_path), map(TOWN.points.get, "afx")
    pairs = [(a, x), (a, f), ((0, 0), f), (f, a), (a, None)]
    routes = town.routes(pairs)
    kinds = {index: type(error) for index, error in routes.problems.items()}
    assert kinds == {0: NoRouteError, 2: OutsideMapError, 4: InputError}
    assert_are_single_routes(routes, town, pairs, algorithm="auto")


def test_addresses_and_indexing(sample):
    pairs = [(START, END), (START, "Qqqqq 1"), (END, (60.17, 24.945))]
    routes = sample.routes(iter(pairs))
    assert_are_single_routes(routes, sample, pairs, algorithm="auto")
    assert isinstance(routes[-2], AddressNotFoundError)
    assert [route.cost for route in routes[::-2]] == [routes[2].cost, routes[0].cost]
    with pytest.raises(IndexError):
        routes[3]


@pytest.mark.parametrize("form", [np.asfortranarray, pd.DataFrame])
def test_pairs_come_as_four_columns(form, sample):
    rows = scattered(sample, 10).reshape(-1, 4)
    assert_array_equal(cells(sample.routes(form(rows))), [totals(sample, row[:2], row[2:]) for row in rows])


def test_pairs_come_as_two_columns_of_addresses(sample):
    routes = sample.routes(pd.DataFrame({"from": [START, END], "to": [END, START]}))
    assert_array_equal(cells(routes), [totals(sample, START, END), totals(sample, END, START)])


def test_no_pairs_give_no_routes(sample):
    routes = sample.routes([])
    assert (list(routes), routes.problems, routes.duration_s.shape) == ([], {}, (0,))


@pytest.mark.parametrize("wrong", [(START,), (60.1, 24.9, 60.2, 24.9), "ab", None])
def test_what_is_not_a_pair_is_named(wrong, sample):
    with pytest.raises(InputError, match=r"pairs\[1\]"):
        sample.routes([(START, END), wrong])


def test_an_unknown_address_is_looked_up_once_however_many_trips_have_it(sample, monkeypatch):
    asked, geocode = [], sample._engine.placer.geocode
    monkeypatch.setattr(sample._engine.placer, "geocode", lambda text: asked.append(text) or geocode(text))
    routes = sample.routes([("Nowhere Lane 5", END)] * 3)
    assert [type(problem) for problem in routes] == [AddressNotFoundError] * 3
    assert asked == ["Nowhere Lane 5", END]


def test_a_column_of_numbers_can_name_what_a_map_shows(sample, tmp_path):
    ids, path = np.array([4711]), tmp_path / "map.html"
    for result, names in ((sample.routes([(START, END)]), ids), (sample.matrix([START]), (ids, ids))):
        result.save(path, names=names)
        assert '"name":"4711"' in path.read_text(encoding="utf-8")


def test_files_have_each_routes_own_notes_and_heights(tmp_path, monkeypatch):
    monkeypatch.setattr("router.features.batch.LEGS_AT_ONCE", 3)
    road = Drawing("a       b   c       d", {"ab": "", "bc": "", "cd": "ford=yes"})
    with_void = write_raster(
        tmp_path / "ground.tif", lambda x, y: np.where(abs(x - 1000) < 90, np.nan, ramp(x, y))
    )
    city = road.open(tmp_path, profile="bike", elevation=with_void)
    pairs = list(permutations(road.points.values(), 2))
    routes = city.routes(pairs, algorithm="dijkstra")
    singles = [city.route(*pair) for pair in pairs]
    expected = [[note for note in route.notes if note not in routes.notes] for route in singles]
    assert len(set(map(tuple, expected))) >= 4
    assert routes.to_frame()["road_note"].fillna("").tolist() == [" | ".join(notes) for notes in expected]
    routes.save(tmp_path / "routes.gpx")
    for track, route in zip(gpxpy.parse((tmp_path / "routes.gpx").read_bytes()).tracks, singles, strict=True):
        assert track.description.endswith(" ".join(["down.", *route.notes]))
        assert [point.elevation for point in track.segments[0].points] == route.heights_m.tolist()
