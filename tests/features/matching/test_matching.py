"""Traces that are made along known ways, tidy and untidy."""

import numpy as np
import pytest
import shapely

from drawing import Drawing
from router import InputError, Match, OutsideMapError, Router
from router.core.geometry import METRES_PER_DEGREE, great_circle_m
from router.features.matching import transitions, viterbi
from router.features.matching.traces import read_traces

TOWN = Drawing(
    """
    a1b2c3d  e  f     x y

    g h i j
    4
    p q
      5
      r
    """,
    {
        "abcdef": "name==High Street",
        "ghij": "",
        "ag": "",
        "bh": "",
        "ci": "oneway=yes",
        "dj": "",
        "gp": "access=private",
        "pqh": "access=private",
        "qr": "",
        "xy": "",
    },
)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return TOWN.open(tmp_path_factory.mktemp("town"))


def along(line, every_m=20, noise_m=0, seed=0):
    """Return fixes along a line or some marks of the town, and their times at 10 m/s."""
    line = np.array([TOWN.points[mark] for mark in line]) if isinstance(line, str) else line
    marks_m = np.append(0, great_circle_m(*line[:-1].T, *line[1:].T).cumsum())
    at_m = np.linspace(0, marks_m[-1], round(marks_m[-1] / every_m) + 1)
    fixes = np.column_stack([np.interp(at_m, marks_m, axis) for axis in line.T])
    return fixes + np.random.default_rng(seed).normal(0, noise_m, fixes.shape) / METRES_PER_DEGREE, at_m / 10


def spelt(match):
    return [TOWN.spell(route) for route in match.routes]


@pytest.mark.parametrize("profile", ["car", "bike", "foot"])
def test_noisy_traces_of_routes_are_matched_to_them(profile):
    city, rng, shares = Router.sample(profile), np.random.default_rng(1), []
    for seed in range(12):
        route = city.route(*rng.uniform((60.165, 24.938), (60.174, 24.952), (2, 2)))
        fixes, times = along(route.coordinates, 15, 3, seed)
        match = city.match(fixes, 5 * times, accuracy_m=4)
        (found,) = match.routes
        true, near = shapely.LineString(route.coordinates), shapely.LineString(found.coordinates).buffer(4e-5)
        shares.append(true.intersection(near).length / true.length)
        assert match.distance_m == pytest.approx(route.distance_m - route.off_road_m, rel=0.1, abs=15)
        assert sum(step.distance_m for step in found.steps) == pytest.approx(found.distance_m)
        assert found.observations["observed_s"].sum() == pytest.approx(found.observed_s)
    assert np.mean(shares) > 0.95


def test_a_stretch_has_the_totals_of_the_same_route(town):
    (found,), route = town.match(*along("13")).routes, TOWN.route(town, "13")
    assert (found.distance_m, found.duration_s, found.cost) == (
        route.distance_m,
        route.duration_s,
        route.cost,
    )
    assert found.confidence > 0.9


@pytest.mark.parametrize(
    ("marks", "nodes", "distance_m"),
    [
        ("1bcihb2", "bcihb", 1000),  # a loop
        ("1bc3cb1", "bccb", 800),  # a U-turn in mid-street
        ("1agpqhb2", "agpqhb", 1200),  # a private road that no route would take
        ("4pqrqhb2", "pqrqhb", 1200),  # a dead end
    ],
)
def test_what_was_plainly_driven_is_matched(town, marks, nodes, distance_m):
    match = town.match(*along(marks, noise_m=2), accuracy_m=5)
    assert spelt(match) == [nodes]
    assert match.distance_m == pytest.approx(distance_m, abs=35)
    assert not match.left_out
    assert match.routes[0].to_gdf()["distance_m"].sum() == pytest.approx(match.distance_m)


@pytest.mark.parametrize("wait_at", [5, 8])
def test_standing_still_adds_time_and_no_distance(town, wait_at):
    fixes = np.repeat(along("13")[0], [300 if index == wait_at else 1 for index in range(21)], axis=0)
    fixes[1:-1] += np.random.default_rng(0).normal(0, 8, (len(fixes) - 2, 2)) / METRES_PER_DEGREE
    match = town.match(fixes, 2 * np.arange(len(fixes)))
    assert spelt(match) == ["bc"]
    assert match.distance_m == pytest.approx(400, abs=1)
    assert match.routes[0].observed_s == 2 * (len(fixes) - 1)


@pytest.mark.parametrize("rows", [[0], [9], [9, 10, 11], [20]])
def test_jumps_onto_another_street_are_left_out(town, rows):
    fixes, times = along("13")
    fixes[rows] = TOWN.points["5"]
    match = town.match(fixes, times, accuracy_m=5)
    assert spelt(match) == ["bc"]
    assert match.left_out == dict.fromkeys(rows, "does not fit")
    assert np.flatnonzero(np.isnan(match.points[:, 0])).tolist() == rows
    assert f"Left out {len(rows)} of 21 fixes" in match.notes[0]


def test_times_set_the_order_and_points_keep_the_given_one(town):
    fixes, times = along("13")
    order = np.random.default_rng(0).permutation(np.repeat(np.arange(21), 2))
    match = town.match(fixes[order], times[order])
    assert spelt(match) == ["bc"]
    np.testing.assert_allclose(match.points, fixes[order], atol=1e-6)
    assert spelt(town.match(fixes, times // 20 * 20)) == spelt(town.match(fixes, 0 * times)) == ["bc"]


def test_a_tunnel_is_bridged_but_a_long_silence_is_not(town):
    fixes, times = (np.delete(each, range(8, 45), axis=0) for each in along("1f"))
    assert len(town.match(fixes, times).routes) == 1
    times[8:] += 3600
    assert len(town.match(fixes, times).routes) == 2


def test_the_match_breaks_where_the_trace_leaves_the_map(town):
    match = town.match(*along("ey"))
    assert [round(route.distance_m) for route in match.routes] == [300, 200]
    assert "off the map" in match.left_out.values()
    assert "2 stretches" in match.notes[0]


def test_no_detour_is_invented_for_the_wrong_way_up_a_street(town):
    match = town.match(*along("hic3"), accuracy_m=5)
    assert match.distance_m < 520
    assert len(match.routes) == 2


def test_each_edge_has_its_observed_time(town):
    fixes, times = along("13")
    times = np.where(times > 10, 2 * times - 10, times)  # half as fast after the first junction
    frame = town.match(fixes, np.datetime64("2027-01-11T08:00:00") + (1000 * times).astype("m8[ms]")).to_gdf()
    np.testing.assert_allclose(frame["speed_kmh"], [36, 18, 18], rtol=0.01)
    assert frame["time"].dt.round("s").dt.strftime("%X").tolist() == ["08:00:00", "08:00:10", "08:00:50"]


def test_many_trips_equal_single_ones_and_failures_have_reasons(town):
    traces = {
        "b": along("1bhi"),
        "far": (np.zeros((3, 2)), [0, 1, 2]),
        "a": along("31"),
        7: ([(50, 10)], [0]),
    }
    rows = [
        {"trip": trip, "time": time, "lat": lat, "lon": lon}
        for trip, (fixes, times) in traces.items()
        for (lat, lon), time in zip(fixes, times, strict=True)
    ]
    matches = town.matches(rows, threads=2)
    assert {trip: type(each) for trip, each in matches.items()} == {
        "b": Match,
        "far": OutsideMapError,
        "a": Match,
        7: InputError,
    }
    seen, alone = matches.observations, town.match(*traces["a"]).observations
    assert set(seen["trip"]) == {0, 2}
    assert seen[seen["trip"] == 2][["edge", "observed_s"]].tolist() == alone[["edge", "observed_s"]].tolist()


def test_a_trace_that_outgrows_the_trellis_is_matched_whole(tmp_path, monkeypatch):
    new = viterbi.Trellis.new()
    small = new._replace(
        layers=new.layers[:4], states=new.states[:64], links=new.links[: transitions.MAX_LABELS]
    )
    monkeypatch.setattr(viterbi.Trellis, "new", lambda: small)
    assert spelt(TOWN.open(tmp_path).match(*along("1" + "bcih" * 20 + "b2"))) == ["bcih" * 20 + "b"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([],), InputError, "at least two fixes"),
        (([1, 2, 3],), InputError, r"\(lat, lon\) rows"),
        ((along("13")[0], [1, 2]), InputError, "each of the 21 fixes"),
        ((along("13")[0], ["soon"] * 21), InputError, r"times\[0\]: Cannot read 'soon'"),
        ((along("13")[0], None, 0), InputError, "accuracy_m"),
        ((along("13")[0][:, ::-1],), OutsideMapError, "Swapped"),
        ((np.zeros((1_000_001, 2)),), InputError, "1,000,000 fixes"),
    ],
)
def test_bad_input_is_named(town, arguments, error, words):
    with pytest.raises(error, match=words):
        town.match(*arguments)


@pytest.mark.parametrize("day", [0, 46400])
def test_times_that_count_days_are_refused(town, day):
    fixes, times = along("13")
    rows = [
        {"lat": lat, "lon": lon, "time": day + 0.35 + s / 86400}
        for (lat, lon), s in zip(fixes, times, strict=True)
    ]
    with pytest.raises(InputError, match="count days"):
        town.match(rows)
    quick = [{**row, "time": day + s / 25} for row, s in zip(rows, times, strict=True)]
    assert read_traces(quick)[0].times_s[1] == pytest.approx(day + times[1] / 25)
