"""Access is held against the matrix, and places against drawn maps."""

import csv
import dataclasses
import json

import numpy as np
import pytest

from command import run
from router import InputError, MapFileError, Router
from router.features.access import measuring

TOWN = """<osm version="0.6">
<node id="1" lat="50" lon="10"/><node id="2" lat="50" lon="10.01"/>
<node id="3" lat="50.0001" lon="10.001"><tag k="amenity" v="pharmacy"/></node>
<node id="4" lat="50.0001" lon="10.002"><tag k="amenity" v="cafe;pharmacy"/><tag k="name" v="=Both"/></node>
<node id="5" lat="50.0002" lon="10.004"/><node id="6" lat="50.0002" lon="10.005"/>
<node id="7" lat="50.0004" lon="10.005"/><node id="8" lat="50.0004" lon="10.004"/>
<node id="9" lat="50.0001" lon="10.008"><tag k="addr:housenumber" v="1-5"/>
  <tag k="addr:street" v="High Street"/></node>
<way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="residential"/><tag k="name" v="High Street"/></way>
<way id="2"><nd ref="5"/><nd ref="6"/><nd ref="7"/><nd ref="8"/><nd ref="5"/>
  <tag k="amenity" v="pharmacy"/></way>
<way id="3"><nd ref="5"/><nd ref="6"/><nd ref="7"/><nd ref="5"/></way>
<relation id="1"><member type="way" ref="3" role="outer"/>
  <tag k="type" v="multipolygon"/><tag k="leisure" v="playground"/></relation>
</osm>"""


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    (folder / "town.osm").write_text(TOWN)
    Router.open(folder / "town.osm").save(folder / "town.router")
    return Router.open(folder / "town.router")


def test_places_are_nodes_and_areas_named_or_not(town):
    found = sorted(town.places(amenity="pharmacy"), key=lambda place: place.lon)
    assert [place.label for place in found] == ["Pharmacy", "=Both", "Pharmacy"]
    assert [place.lon for place in found] == pytest.approx([10.001, 10.002, 10.0045], abs=2e-4)
    assert [place.label for place in town.places(leisure=True)] == ["Playground"]
    assert len(town.places(amenity=["cafe", "bar"], name="=both")) == 1
    assert len(town.scenario(avoid="toll").places(amenity="pharmacy")) == 3
    assert [place.label for place in town.addresses()] == ["1-5 High Street"]


def test_places_that_cannot_be_found_say_why(town):
    with pytest.raises(InputError, match=r"no destinations.*Did you mean amenity=pharmacy"):
        town.access(town.addresses(), town.places(shop="pharmacy"))
    for tags in ({}, {"colour": "red"}, {"amenity": 3}, {"highway": "primary"}):
        with pytest.raises(InputError):
            town.places(**tags)
    prepared = town._engine.prepared
    bare = Router(dataclasses.replace(prepared, network=dataclasses.replace(prepared.network, places=None)))
    with pytest.raises(MapFileError, match="holds no places"):
        bare.places(amenity="pharmacy")


@pytest.mark.parametrize("toward", [False, True])
@pytest.mark.parametrize("kind", ["car", "foot", "distance", "closure", "rush hour"])
def test_answers_are_the_matrix_s(sample, monkeypatch, kind, toward):
    monkeypatch.setattr(measuring, "ORIGINS_PER_TABLE", 7)
    monkeypatch.setattr(measuring, "DESTINATIONS_PER_TABLE", 9)
    city = {
        "car": lambda: sample,
        "foot": lambda: Router.sample("foot"),
        "distance": lambda: Router.sample(metric="distance"),
        "closure": lambda: sample.scenario(closed="Bulevardi"),
        "rush hour": lambda: sample.at("Mon 08:15"),
    }[kind]()
    random, houses = np.random.default_rng(1), city.addresses()
    south, west, north, east = city.info()["bounds"]
    points = list(map(tuple, random.uniform((south, west), (north, east), (50, 2))))
    origins = [(1, 1), *houses[::40], *points[:40]]
    destinations = [(2, 2), *houses[::200], *houses[1::200], *points[38:]]
    weights = random.integers(0, 9, len(destinations))

    found = city.access(origins, destinations, 2, weights, toward=toward)
    ends = (destinations, origins) if toward else (origins, destinations)
    seconds = city.matrix(*ends).duration_s
    seconds = np.nan_to_num(seconds.T if toward else seconds, nan=np.inf, posinf=np.inf)
    is_placed = np.array([stop is not None for stop in found.origins])
    assert np.array_equal(np.isnan(found.duration_s), ~is_placed)
    assert np.array_equal(found.duration_s[is_placed], seconds.min(axis=1)[is_placed])
    assert np.array_equal(
        found.nearest, np.where(np.isfinite(seconds).any(axis=1), seconds.argmin(axis=1), -1)
    )
    assert np.array_equal(found.within, (seconds <= 120) @ weights)
    assert found.share_within == np.mean(seconds.min(axis=1)[is_placed] <= 120)


def test_a_new_site_only_helps(town, tmp_path):
    homes, sites = [(50, 10.009), (50, 10.0005), (1, 1)], town.places(amenity="pharmacy")
    change = town.access(homes, [*sites, homes[0]]) - town.access(homes, sites)
    assert change.duration_s[0] == -change.before.duration_s[0] < 0
    assert change.duration_s[1] == 0
    assert change.within.tolist() == [1, 1, 0]
    assert change.to_gdf().geometry.isna().tolist() == [False, False, True]
    change.save(tmp_path / "change.geojson")
    assert len(json.loads((tmp_path / "change.geojson").read_text())["features"]) == 3
    sites.save(tmp_path / "sites.csv")
    assert "'=Both" in (tmp_path / "sites.csv").read_text()
    with pytest.raises(InputError, match="same origins"):
        change.after - town.access(homes[::-1], sites)


@pytest.mark.parametrize(
    "wrong",
    [
        {"origins": []},
        {"destinations": []},
        {"destinations": [(1, 1)]},
        {"minutes": 0},
        {"minutes": "ten"},
        {"weights": [1, 2]},
        {"weights": [-1]},
        {"weights": "beds"},
    ],
)
def test_bad_input_is_refused(town, wrong):
    with pytest.raises(InputError):
        town.access(**{"origins": [(50, 10)], "destinations": [(50, 10.01)]} | wrong)


def test_the_command_keeps_untidy_rows(sample, tmp_path):
    homes, sites, output = (tmp_path / name for name in ("homes.csv", "sites.csv", "out.csv"))
    homes.write_text("Patients\n\nID;Address\n007;Bulevardi 14\n008;Nowhere 1\n")
    sites.write_text(
        "Name,Address,Beds\nNorth,Unioninkatu 45,30\nSouth,Annankatu 1,12\nNew,Bulevardi 14,tbc\n"
    )
    done = run("access", "--sample", "--from", homes, "--to", sites, "--weights", "beds", "-o", output)
    assert done.status == 0, done.err
    assert "sites.csv, row 4: Its Beds is 'tbc'" in done.out
    good, bad = csv.DictReader(output.read_text().splitlines(), delimiter=";")
    assert (good["ID"], good["nearest_name"], good["within"]) == ("007", "South", "42")
    assert (
        float(good["duration_s"].replace(",", ".")) == sample.route("Bulevardi 14", "Annankatu 1").duration_s
    )
    assert bad["problem"]
    assert bad["within"] == bad["duration_s"] == ""
    assert "input" in run("access", "--sample", "--to", sites, "-o", sites).err


@pytest.mark.parametrize("toward", [False, True])
def test_access_by_distance_is_that_of_the_matrix(sample, toward, monkeypatch):
    monkeypatch.setattr(measuring, "ORIGINS_PER_TABLE", 8)
    homes, sites = ([(each.lat, each.lon) for each in sample.addresses()[::step]] for step in (13, 31))
    matrix = sample.matrix(sites, homes) if toward else sample.matrix(homes, sites)
    metres, seconds = (table.T if toward else table for table in (matrix.distance_m, matrix.duration_s))
    found = sample.access(homes, sites, metres=400, toward=toward)
    assert found.distance_m == pytest.approx(np.nanmin(metres, axis=1))
    assert found.duration_s == pytest.approx(seconds[np.arange(len(homes)), found.nearest])
    assert found.within.tolist() == (metres <= 400).sum(axis=1).tolist()
    assert 0 < found.share_within == np.mean(found.distance_m <= 400) < 1
    assert "within 400 m" in found.summary


def test_an_origin_with_a_weight_counts_as_that_many(sample):
    homes, sites = sample.addresses()[:240:20], sample.places(amenity="pharmacy")
    people = np.arange(len(homes)) ** 2
    rows = [{"lat": home.lat, "lon": home.lon, "people": n} for home, n in zip(homes, people, strict=True)]
    each = sample.access(np.repeat([(home.lat, home.lon) for home in homes], people, axis=0), sites, 1.5)
    found = sample.access([*rows, rows[0] | {"people": None}], sites, 1.5, origin_weights="people")
    assert (found.share_within, found.median_s) == pytest.approx((each.share_within, each.median_s))
    assert found.share_within != sample.access(rows, sites, 1.5).share_within
    assert f"of {people.sum()} are" in found.summary
    assert [problem.position for problem in found.problems] == [len(rows)]
    assert found._page().data["weights"]


def test_a_weighed_page_lists_first_the_street_where_most_people_are_too_far(sample):
    rows = [{"address": "Bulevardi 14", "People": 7}, {"address": "Unioninkatu 45", "People": 7}]
    for crowded in rows:
        weighed = [row | {"People": 500} if row is crowded else row for row in rows]
        found = sample.access(weighed, ["Annankatu 1"], metres=10, origin_weights="people")
        first = found._page().data["lists"][0]["rows"][0]
        assert (first["name"], first["totals"]) == (crowded["address"][:-3], "People over the limit: 500")
    assert "weight" not in found.to_frame()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minutes": 5, "metres": 500}, "not both"),
        ({"metres": -1}, "metres must be"),
        ({"origin_weights": [0]}, "weight of 0"),
        ({"origin_weights": [-1]}, r"origin_weights\[0\]"),
        ({"origin_weights": "people"}, "origins are not a table"),
    ],
)
def test_bad_limits_and_origin_weights_are_refused(sample, options, message):
    with pytest.raises(InputError, match=message):
        sample.access(["Bulevardi 14"], ["Annankatu 1"], **options)


def test_the_command_gives_the_change_for_people_by_distance(tmp_path):
    homes, out = tmp_path / "homes.csv", tmp_path / "change.csv"
    homes.write_text("address,people\nBulevardi 14,120\nUnioninkatu 45,30\n")
    stops = "--from", homes, "--origin-weights", "people", "--to", "amenity=pharmacy", "--metres", "500"
    printed = run("access", "--sample", *stops, "--close", "Mannerheimintie", "--change", "-o", out).out
    assert printed.startswith("By people, of 150,")
    assert "before_m,after_m,distance_m" in out.read_text()


@pytest.mark.parametrize("radius_m", [0, 20])
def test_a_frame_comes_back_with_its_shapes_once(sample, radius_m):
    geopandas = pytest.importorskip("geopandas")
    points = geopandas.GeoSeries.from_xy([24.94, 24.945], [60.166, 60.168], crs=4326).to_crs(3067)
    homes = geopandas.GeoDataFrame(
        {"people": [3, 4]}, geometry=points.buffer(radius_m) if radius_m else points
    )
    back = sample.access(homes, ["Bulevardi 14"]).to_gdf()
    assert [name for name in back if name.startswith("geometry")] == ["geometry"]
    assert back["people"].tolist() == [3, 4]
    assert back.geom_equals_exact(homes.to_crs(4326), 1e-6).all()
