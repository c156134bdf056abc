"""A polygon serves as a stop, in each form that a table can give it."""

import geopandas
import numpy as np
import pytest
import shapely

from router import InputError

MIDDLES = np.array([(60.1665, 24.9390), (60.1690, 24.9480)])
CELLS = [shapely.Point(lon, lat).buffer(0.0004, cap_style="square") for lat, lon in MIDDLES]
GRID = geopandas.GeoDataFrame({"people": [30, 10]}, geometry=CELLS, crs=4326)


def doors(stops):
    return np.array([(stop.lat, stop.lon) for stop in stops])


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "shp", "parquet", "frame"])
def test_a_projected_grid_comes_back_with_its_cells(sample, tmp_path, ending):
    given = GRID.to_crs(3067)
    if ending != "frame":
        (given.to_parquet if ending == "parquet" else given.to_file)(given := tmp_path / f"grid.{ending}")
    found = sample.access(given, ["Bulevardi 14"], origin_weights="people")
    assert doors(found.origins) == pytest.approx(MIDDLES, abs=1e-6)
    assert found.to_gdf().geometry.bounds.to_numpy() == pytest.approx(GRID.bounds.to_numpy(), abs=1e-6)


def test_lists_and_wkt_give_the_same_middles(sample, tmp_path):
    GRID.to_csv(tmp_path / "grid.csv")
    for given in (CELLS, GRID.geometry, [{"geometry": cell} for cell in CELLS], tmp_path / "grid.csv"):
        assert doors(sample.matrix(given).origins) == pytest.approx(MIDDLES, abs=1e-6)


def test_the_middle_of_a_ring_lies_on_it(sample):
    ring = CELLS[0].buffer(0.001) - CELLS[0]
    stop = sample.route(ring, "Unioninkatu 45").stops[0]
    assert shapely.contains_xy(ring, stop.lon, stop.lat)


def test_the_tables_own_middles_are_used(sample):
    own = GRID.assign(lat=MIDDLES[::-1, 0], lon=MIDDLES[::-1, 1])
    assert doors(sample.matrix(own).origins) == pytest.approx(MIDDLES[::-1])


@pytest.mark.parametrize("ending", ["gpkg", "frame"])
@pytest.mark.parametrize(
    ("x", "y", "wanted"),
    [
        ([385_600, 386_100], [6_671_800, 6_672_100], MIDDLES),
        ([0, 1], [3, 3], MIDDLES),
        (MIDDLES[::-1, 1], MIDDLES[::-1, 0], MIDDLES[::-1]),
    ],
    ids=["metres", "numbers of cells", "degrees"],
)
def test_a_grids_x_and_y_are_its_middles_only_if_they_are_degrees(sample, tmp_path, ending, x, y, wanted):
    given = GRID.assign(X=x, Y=y).to_crs(3067)
    if ending != "frame":
        given.to_file(given := tmp_path / f"grid.{ending}")
    assert doors(sample.matrix(given).origins) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "why"), [(CELLS[0].wkt[:60], "cut short"), (CELLS[0].boundary.wkt, "a line")]
)
def test_other_shapes_are_not_taken_for_addresses(sample, text, why):
    with pytest.raises(InputError, match=why):
        sample.route(text, "Unioninkatu 45")
