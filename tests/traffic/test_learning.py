"""Learning from made trips, whose true times are known."""

import json
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import router
from command import run

MONDAY = datetime(2027, 1, 11)


def true_s(light_s, depart):
    return light_s * (2.6 if 14 <= depart.hour < 17 else 1.3)


def made_trips(city, count, seed):
    rng, points, rows = random.Random(seed), city._engine.network.streets.coordinates().tolist(), []
    while len(rows) < count:
        start, end = rng.sample(points, 2)
        (route,) = city.routes([(tuple(start), tuple(end))])
        if isinstance(route, router.Route) and route.duration_s > 100:
            depart = MONDAY + timedelta(rng.randrange(5), rng.randrange(86_400))
            rows.append(
                (*start, *end, depart, true_s(route.duration_s, depart) * rng.lognormvariate(0, 0.05))
            )
    return pd.DataFrame(rows, columns=["from_lat", "from_lon", "to_lat", "to_lon", "depart", "duration_s"])


def error(city, trips):
    return np.median(abs(city.routes(trips).duration_s / trips.duration_s - 1))


@pytest.fixture(scope="module")
def trips(sample):
    return made_trips(sample, 500, 0)


@pytest.fixture(scope="module")
def unseen(sample):
    return made_trips(sample, 60, 1)


def test_trips_teach_their_hours_despite_outliers_and_the_file_keeps_them(sample, trips, unseen, tmp_path):
    spoilt = trips.assign(duration_s=trips.duration_s * np.where(trips.index % 10, 1, 3))
    learnt = sample.learn(spoilt)
    assert error(learnt, unseen) < 0.1 < error(sample, unseen)
    report = learnt.info()["learnt"]
    assert report["error_after"] < report["error_before"] and sample.info()["learnt"] is None
    assert report["trips"] + report["held_back"] + report["left_out"] == len(trips)
    learnt.save(tmp_path / "learnt.router")
    again = router.Router.open(tmp_path / "learnt.router")
    assert again.info()["learnt"] == report and error(again, unseen) == error(learnt, unseen)
    ends = "Bulevardi 14", "Unioninkatu 45"
    assert len({learnt.route(*ends, algorithm=name).cost for name in router.ALGORITHMS}) == 1
    assert learnt.route(*ends).duration_s == pytest.approx(1.3 * sample.route(*ends).duration_s, rel=0.2)


def paces(sample, table):
    """Return the factor by which learning changes each directed edge, or NaN if it is too short to tell."""
    before, after = (
        city._engine.network.turns.directed_edges["duration_ms"] for city in (sample, sample.learn(table))
    )
    return np.where(before > 3000, after / before.clip(1), np.nan)


def standing_out(sample, table, edges):
    """Return those of the edges whose pace no undriven edge has."""
    found = paces(sample, table)
    driven = np.concatenate([route._trip.edges for route in sample.routes(table.iloc[:, :4])])
    undriven = np.delete(found, driven)
    edges = [edge for edge in edges if found[edge] > 0]
    assert edges
    return [edge for edge in edges if not np.isclose(undriven, found[edge], atol=5e-4).any()]


def slow_trips(sample, pairs):
    table = pd.DataFrame([(*a, *b) for a, b in pairs], columns=["from_lat", "from_lon", "to_lat", "to_lon"])
    return table.assign(depart=MONDAY, duration_s=3 * sample.routes(table).duration_s)


HOME, WORK = np.array((60.1652, 24.9385)), np.array((60.1745, 24.9505))


def test_no_street_shows_a_commuter_who_parks_here_and_there(sample, trips):
    shifts = np.random.default_rng(0).uniform(-4e-4, 4e-4, (16, 2, 2))
    pairs = [(HOME + a, WORK + b)[:: (-1) ** day] for day, (a, b) in enumerate(shifts)]
    table = slow_trips(sample, pairs)
    edges = np.concatenate([route._trip.edges for route in sample.routes(table.iloc[:, :4])])
    assert not standing_out(sample, table, np.unique(edges))
    assert np.nanmedian(paces(sample, table)) > 1.5  # the level is learnt all the same


def test_a_home_is_not_shown_by_trips_to_many_places_but_the_roads_beyond_are_learnt(sample, trips):
    table = slow_trips(sample, [(HOME, end) for end in trips.iloc[:80, 2:4].to_numpy()])
    routes = [route._trip.edges for route in sample.routes(table.iloc[:, :4])]
    assert not standing_out(sample, table, np.unique(np.concatenate([edges[:3] for edges in routes])))
    assert standing_out(sample, table, np.unique(np.concatenate(routes)))


def test_traces_teach_too(sample, trips, unseen):
    frames = []
    for trip, route in zip(trips[:120].itertuples(), sample.routes(trips.iloc[:120, :4]), strict=True):
        steps = np.hypot(*(np.diff(route.coordinates, axis=0) * (1, 0.5)).T)
        seconds = np.append(0, steps.cumsum()) / steps.sum() * 2.5 * route.duration_s
        times = np.linspace(0, seconds[-1], 30)
        lat, lon = (np.interp(times, seconds, axis) for axis in route.coordinates.T)
        clock = pd.Timestamp(trip.depart, tz=UTC) + pd.to_timedelta(times, "s")
        frames.append(pd.DataFrame({"trip": trip.Index, "time": clock, "lat": lat, "lon": lon}))
    slow = unseen.assign(duration_s=2.5 * sample.routes(unseen.iloc[:, :4]).duration_s)
    assert error(sample.learn(pd.concat(frames)), slow) < 0.15


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda trips: trips[:5], "at least 10 trips"),
        (lambda trips: trips.assign(from_lat=0.5), "must run on this map"),
        (lambda trips: trips.drop(columns="depart"), "needs a column depart"),
        (lambda trips: trips.drop(columns="duration_s"), "needs a column duration_s"),
        (lambda trips: trips.assign(depart="11/01/2027 08:30"), "as a time"),
        (lambda trips: trips.assign(duration_s=trips.duration_s / 60), "Check the unit"),
        (lambda trips: trips.rename(columns={"duration_s": "duration"}), "has no unit"),
        (lambda trips: [{"trip": 1, "time": 5, "lat": 60.17, "lon": 24.94}], "a date and a time"),
        (lambda trips: [{"trip": 1, "time": MONDAY, "lat": 6.17, "lon": 24.94}], "at least 10 trips"),
    ],
)
def test_what_cannot_be_learnt_from_is_told(sample, trips, spoil, cause):
    with pytest.raises(router.InputError, match=cause):
        sample.learn(spoil(trips[:40]))


def test_the_command_reads_minutes_and_reports(trips, tmp_path):
    trips[:60].assign(minutes=trips.duration_s / 60).drop(columns="duration_s").to_csv(tmp_path / "trips.csv")
    said = run("learn", tmp_path / "trips.csv", "--sample", "-o", tmp_path / "own.router", "--json")
    assert json.loads(said.out) == router.Router.open(tmp_path / "own.router").info()["learnt"]
