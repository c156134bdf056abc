"""The times behind an isochrone, held against routes."""

import numpy as np
import pytest

from router import Router
from router.engine.street_times import StreetTimes
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE
from trips import scattered


@pytest.mark.slow
@pytest.mark.parametrize("side", [FORWARD, BACKWARD])
@pytest.mark.parametrize(
    ("profile", "metric", "closed", "limit_s"),
    [("car", "time", (), 120), ("car", "distance", "Mannerheimintie", 150), ("foot", "time", (), 300)],
)
def test_times_within_the_limit_are_those_of_routes(profile, metric, closed, limit_s, side):
    city = Router.sample(profile, metric).scenario(closed=closed)
    engine = city._engine
    stops = engine.placer.on_streets(scattered(city, 600), 1000)
    stops = stops[stops["edge"] != NONE]
    points = stops[stops["junction"] == NONE]  # at a junction, a route leaves out the last turn
    shares = points["along_cm"] / engine.network.streets.edges["length_cm"][points["edge"]]
    within = 0
    for stop in np.split(stops[:25], 25):
        ends = stop.repeat(len(points)), points
        legs, _ = engine.legs(*ends[:: 1 if side == FORWARD else -1], "bidirectional-alt")
        expected = np.where(legs["cost"] < UNREACHABLE, legs["duration_ms"] / 1000, np.inf)

        seconds = StreetTimes.within(engine, stop, side, limit_s).at(points["edge"], shares)

        # Two doors that snap to the very same point are refused a route of 0 m.
        expected[(points["edge"] == stop["edge"]) & (points["along_cm"] == stop["along_cm"])] = 0
        assert np.minimum(seconds, limit_s) == pytest.approx(np.minimum(expected, limit_s), abs=0.003)
        within += (expected < limit_s).sum()
    assert 500 < within < 20 * len(points)


def test_a_tree_from_many_seeds_names_the_nearest(sample):
    engine = sample._engine
    stops = engine.placer.on_streets(scattered(sample, 8), 1000)
    first_seed, seeds = engine.seeds(stops, FORWARD)
    goals = np.arange(engine.network.turns.graph.vertex_count)
    ceilings = np.full(len(goals), UNREACHABLE)
    apart = np.array(
        [engine.tree(own, FORWARD, goals, ceilings) for own in np.split(seeds, first_seed[1:-1])]
    )

    paths = engine.tree(seeds, FORWARD, goals, ceilings)

    assert paths["cost"].tolist() == apart["cost"].min(axis=0).tolist()
    reached = goals[paths["seed"] != NONE]
    nearest = np.searchsorted(first_seed, paths["seed"][reached], side="right") - 1
    assert paths["cost"][reached].tolist() == apart["cost"][nearest, reached].tolist()
    soon = reached[paths["duration_ms"][reached] <= 30_000]
    near = engine.near(seeds, FORWARD, 30_000)["vertex"]
    assert 0 < len(soon) < len(near) < len(reached)
    assert set(soon) <= set(near)
