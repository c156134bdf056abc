"""The area that a map covers."""

import gzip
from xml.etree.ElementTree import Element, tostring

import numpy as np
import pytest
import shapely

from drawing import Drawing
from router import Router
from router.core.area import rings_of
from router.graph.info import Coverage

# The main road runs far out of the box from 1 to 2.
TOWN = Drawing(
    """
      2
 a-b-c
 | | |        3
 d-e-f--------g
 | | |
 h-i-j
1
""",
    {"abc": "", "defg": "", "hij": "", "adh": "", "bei": "", "cfj": ""},
)


def with_bounds(folder, low, high, name="town.osm", pack=bytes):
    osm = TOWN.element()
    sides = zip(("minlat", "minlon", "maxlat", "maxlon"), (*low, *high), strict=True)
    osm.insert(0, Element("bounds", {side: f"{value:.7f}" for side, value in sides}))
    (folder / name).write_bytes(pack(tostring(osm)))
    return folder / name


def is_outside(city, mark):
    return bool(city._engine.network.coverage.is_well_outside(*TOWN.points[mark])[0])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_land_beside_a_way_that_leaves_the_box_is_not_covered(tmp_path, pack):
    city = Router.open(with_bounds(tmp_path, TOWN.points["1"], TOWN.points["2"], pack=pack))
    city.save(tmp_path / "town.router")
    for each in (city, Router.open(tmp_path / "town.router")):
        assert [is_outside(each, mark) for mark in "123e"] == [False, False, True, False]


@pytest.mark.parametrize("box", [((0, 0), (90, 180)), ((1, 1), (2, 2)), (TOWN.points["d"], TOWN.points["b"])])
def test_a_wrong_box_gives_way_to_the_streets(tmp_path, box):
    coverage = Router.open(with_bounds(tmp_path, *box))._engine.network.coverage
    (south, west), north, east = TOWN.points["h"], TOWN.points["a"][0], TOWN.points["g"][1]
    assert coverage.bounds == pytest.approx((south, west, north, east), abs=1e-6)


def test_a_cut_map_covers_its_polygon(tmp_path):
    triangle = shapely.Polygon([TOWN.points[mark][::-1] for mark in "a1j"]).buffer(1e-4)
    city = TOWN.open(tmp_path, within=triangle)
    assert [is_outside(city, mark) for mark in "d2"] == [False, True]
    assert "an area within" in city._engine.network.coverage.describe()


def test_depth_agrees_with_shapely():
    shape = shapely.Point(0, 0).buffer(1).difference(shapely.box(-0.3, -0.3, 0.4, 0.2)) | shapely.box(
        1, 1, 2, 2
    )
    lat, lon = np.random.default_rng(0).uniform(-2, 2, (2, 9000))
    depth_m = Coverage.of(rings_of(shape)).depth_m(lat, lon)
    assert ((depth_m > 0) == shapely.contains_xy(shape, lon, lat)).all()
    assert abs(depth_m) == pytest.approx(
        111_195 * shape.boundary.distance(shapely.points(lon, lat)), rel=1e-3, abs=1
    )


def test_a_scenario_names_its_changes(tmp_path):
    city = TOWN.open(tmp_path)
    assert city._engine.network.notes == []
    assert city.scenario(closed=[1])._engine.network.notes == ["In this scenario: way 1 closed."]
