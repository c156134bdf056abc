"""A route between two points takes a shorter way through the code, and must be the same as any other."""

import pickle

import numpy as np
import pytest

from router import Router, RouterError
from router.engine import plain_routes
from router.route.result import Route


def outcome(find, *ends):
    try:
        return find(*ends)
    except RouterError as error:
        return error


@pytest.mark.parametrize("algorithm", ["ch", "bidirectional-alt"])
@pytest.mark.parametrize("room", [2048, 30])
def test_it_is_the_route_that_snapping_and_routing_give(sample, algorithm, room, monkeypatch):
    monkeypatch.setattr(plain_routes, "MAX_POINTS", room)
    city = Router(sample._engine.prepared)
    south, west, north, east = city._engine.network.bounds
    corners = (south - 0.004, west - 0.008), (north + 0.004, east + 0.008)
    trips = np.random.default_rng(1).uniform(*corners, (40, 2, 2)).tolist()

    # All are found before any is read, since they share their scratch.
    plain = [outcome(lambda a, b: city.route(a, b, algorithm=algorithm), *trip) for trip in trips]

    assert 5 < sum(isinstance(found, Route) for found in plain) < len(trips)
    for found, trip in zip(plain, trips, strict=True):
        other = outcome(lambda *ends: Route(city._engine.route(city._engine.snap(ends), algorithm)), *trip)
        if isinstance(other, Route):
            assert found.as_dict() == other.as_dict()
        else:
            assert repr(found) == repr(other)


def test_it_can_be_pickled_before_its_trip_is_made(sample):
    route = sample.route((60.17, 24.94), (60.17, 24.945))
    assert "trip" not in vars(route)
    assert pickle.loads(pickle.dumps(route)).as_dict() == route.as_dict()


def test_a_shape_with_more_points_than_usual_is_whole(sample, monkeypatch):
    trip = sample.route("Bulevardi 14", "Unioninkatu 45")._trip
    expected = [part.tolist() for part in trip.shape()]
    monkeypatch.setattr("router.engine.trip.USUAL_POINTS_PER_EDGE", 0)
    assert [part.tolist() for part in trip.shape()] == expected


def test_legs_whose_edges_overfill_the_scratch_are_whole(sample):
    engine = Router(sample._engine.prepared)._engine
    ends = engine.snap(["Bulevardi 14", "Unioninkatu 45"]).records
    _, alone = engine.legs(ends[:1], ends[1:], engine.choose("auto"))
    count = 5 * engine.network.turns.graph.vertex_count // len(alone)

    legs, edges = engine.legs(ends.take([0] * count), ends.take([1] * count), engine.choose("auto"))

    assert legs["first_edge"].tolist() == list(range(0, len(edges), len(alone)))
    assert edges.tolist() == alone.tolist() * count
