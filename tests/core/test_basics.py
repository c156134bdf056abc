"""Distances on a flat Earth, and errors that are restated."""

import pickle

import numpy as np
import pytest

from router.core.errors import NoRouteError
from router.core.geometry import flat_distance_m, great_circle_m


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (60.2, 24.9), (-17, 179.999)])
def test_flat_distance_agrees_with_the_great_circle_nearby(lat, lon):
    north, east = np.random.default_rng(1).uniform(-0.01, 0.01, (2, 50))
    others = lat + north, (lon + east + 180) % 360 - 180
    assert flat_distance_m(lat, lon, *others) == pytest.approx(great_circle_m(lat, lon, *others), rel=1e-3)


def test_a_restated_error_keeps_its_type_and_leaves_the_original_alone():
    error = NoRouteError("No route.", leg=2)
    restated = pickle.loads(pickle.dumps(error.restated("Stop 4: No route.", {3: "No route."})))
    assert type(restated) is NoRouteError
    assert (str(restated), restated.leg, restated.position) == ("Stop 4: No route.", 2, 3)
    assert (str(error), dict(error.problems)) == ("No route.", {})
