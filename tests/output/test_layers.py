"""Results as GeoPackage and GeoParquet."""

import sys

import geopandas
import numpy as np
import pyogrio
import pytest

from router import MissingExtraError, Router

A, B = "Bulevardi 14", "Unioninkatu 45"
RESULTS = {
    "route": lambda city: city.route(A, B),
    "tour": lambda city: city.tour([A, B]),
    "matrix": lambda city: city.matrix([A, B, "Nowhere 1"]),
    "routes": lambda city: city.routes([(A, B), (A, "Nowhere 1"), (A, A)]),
    "isochrones": lambda city: city.isochrones(A, [1, 2]),
    "alternatives": lambda city: city.alternatives(A, B),
}


@pytest.fixture(scope="module")
def city():
    return Router.sample()


@pytest.mark.parametrize("suffix", [".gpkg", ".geoparquet"])
@pytest.mark.parametrize("kind", RESULTS)
def test_a_saved_layer_is_the_results_frame(city, kind, suffix, tmp_path):
    result, path = RESULTS[kind](city), tmp_path / f"out{suffix}"
    result.save(path)
    frame, saved = (
        result.to_gdf(),
        (geopandas.read_file if suffix == ".gpkg" else geopandas.read_parquet)(path),
    )
    assert list(saved.columns) == list(frame.columns)
    assert saved.crs.to_epsg() == 4326
    assert list(saved.geometry) == list(frame.geometry)
    assert saved.total_bounds == pytest.approx([24.94, 60.17, 24.94, 60.17], abs=0.03)
    assert list(tmp_path.iterdir()) == [path]


def test_a_matrix_has_a_row_for_each_pair(city):
    matrix = city.matrix([A, "Nowhere 1"], [A, B])
    frame = matrix.to_gdf()
    np.testing.assert_array_equal(frame.duration_s, matrix.duration_s[frame.origin, frame.destination])
    assert frame.geometry.isna().tolist() == [False, False, True, True]


def test_a_geopackage_keeps_its_other_layers(city, tmp_path):
    path, route = tmp_path / "project.gpkg", city.route(A, B)
    route.to_gdf().to_file(path, layer="mine")
    route.save(path)
    route.save(path)
    assert sorted(pyogrio.list_layers(path)[:, 0]) == ["mine", "project"]
    assert len(geopandas.read_file(path, layer="project")) == len(route.to_gdf())


def test_a_missing_library_names_its_extra(city, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyogrio", None)
    with pytest.raises(MissingExtraError, match=r"street-router\[gis\]"):
        city.route(A, B).save(tmp_path / "out.gpkg")
