"""Distances on a flat Earth, and errors that are restated."""

import pickle

import numpy as np
import pytest
import shapely

from router.core.area import MAX_OUTLINE_POINTS, outlines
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


@pytest.mark.parametrize("radius", [0.1, 3])
def test_a_short_outline_holds_all_of_a_jagged_border(radius):
    angles = np.linspace(0, 2 * np.pi, 5000, endpoint=False)
    reach = radius * (
        1 + 0.1 * np.sin(7 * angles) + 0.02 * np.sin(90 * angles) + 0.002 * np.sin(900 * angles)
    )
    country = shapely.Polygon(np.column_stack((10 + reach * np.cos(angles), 50 + reach * np.sin(angles))))
    place = country | shapely.Point(15, 50).buffer(0.0001)
    outline = outlines(place, 500)
    assert outline.covers(place) and outline.area < 1.3 * place.area
    assert shapely.get_num_coordinates(outline) <= MAX_OUTLINE_POINTS
