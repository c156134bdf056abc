"""One contract for every result, and each command's file is that of its call."""

import csv
import json
import pickle
from pathlib import Path

import geopandas
import gpxpy
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest

import router
from command import run
from router import Input, InputError, Note, Result

A, B, C = "Bulevardi 14", "Unioninkatu 45", "Annankatu 1"
CREDIT = "OpenStreetMap contributors"
FILES = {
    "stops.csv": f"name;address;note\nDepot;{A};x\nShop;{B};y\nCafé;{C};=1+1\n",
    "trips.csv": f"id,from,to,note\n007,{A},{B},x\n008,{C},Nowhere Lane 5,y\n009,{C},{B},=1+1\n",
    "vans.csv": f"id,start\nVan,{A}\n",
}


def closed(city):
    return city.scenario(closed="Bulevardi")


CALLS = {
    "Route": lambda city: city.route(A, B),
    "Routes": lambda city: city.routes("trips.csv"),
    "Matrix": lambda city: city.matrix("stops.csv"),
    "Alternatives": lambda city: city.alternatives(A, B),
    "Isochrones": lambda city: city.isochrones(A, [1.0, 2.0]),
    "Tour": lambda city: city.tour("stops.csv"),
    "Plan": lambda city: city.fleet("stops.csv", "vans.csv", seconds=5),
    "Access": lambda city: city.access("stops.csv", city.places(amenity="pharmacy")),
    "AccessChange": lambda city: closed(city).access("stops.csv", [B]) - city.access("stops.csv", [B]),
    "Loads": lambda city: city.loads("trips.csv"),
    "LoadChange": lambda city: closed(city).loads("trips.csv") - city.loads("trips.csv"),
    "Streets": lambda city: city.streets(["surface", "lit"]),
    "TripEdges": lambda city: city.routes("trips.csv").edges("surface"),
    "Places": lambda city: city.places(amenity="pharmacy"),
    "Match": lambda city: city.match("fixes.csv"),
    "Matches": lambda city: city.matches("rides.csv"),
    "Comparison": lambda city: city.compare(A, B),
}
TRAVELLED = ("Route", "Routes", "Alternatives", "Tour", "Plan", "Match", "Matches")
COMMANDS = {
    "Route": ["route", A, B],
    "Routes": ["batch", "trips.csv"],
    "Matrix": ["matrix", "stops.csv"],
    "Alternatives": ["alternatives", A, B],
    "Isochrones": ["isochrone", A, "--minutes", "1,2"],
    "Tour": ["tour", "stops.csv"],
    "Access": ["access", "--from", "stops.csv", "--to", "amenity=pharmacy"],
    "Streets": ["streets", "--tags", "surface,lit"],
    "Loads": ["loads", "trips.csv"],
    "LoadChange": ["loads", "trips.csv", "--close", "Bulevardi", "--change"],
    "Plan": ["fleet", "stops.csv", "vans.csv"],
    "Match": ["match", "fixes.csv"],
    "Matches": ["match", "rides.csv"],
}


def write_inputs(folder, sample):
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    fixes = pd.DataFrame(sample.route(A, B).coordinates[::4], columns=["lat", "lon"])
    fixes.to_csv(folder / "fixes.csv", index=False)
    rides = pd.concat(fixes.assign(trip=trip, time=8 * fixes.index) for trip in (1, 2))
    rides.to_csv(folder / "rides.csv", index=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("results")
    write_inputs(folder, sample)
    return folder


@pytest.fixture(autouse=True)
def _among_the_files(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.fixture(scope="module")
def result_of():
    """Each result is found once. The map is this module's own, since `compare` gives it a hierarchy."""
    city = router.Router.sample()
    found = {}

    def result_of(kind):
        if kind not in found:
            found[kind] = CALLS[kind](city)
        return found[kind]

    return result_of


def test_every_kind_of_result_is_tried_here():
    public = {name: getattr(router, name) for name in router.__all__}
    kinds = {name for name, value in public.items() if isinstance(value, type) and issubclass(value, Result)}
    assert kinds == {"Result", *CALLS}


@pytest.mark.parametrize("kind", CALLS)
def test_a_result_saves_its_rows_with_the_credit(kind, result_of):
    result = result_of(kind)
    frame = result.to_frame()
    layer = result.to_gdf()
    assert type(frame) is pd.DataFrame and len(frame)
    assert layer.crs.to_epsg() == 4326 and layer.geometry.notna().any()
    for ending in ("csv", "xlsx", "parquet", "geoparquet", "geojson", "gpkg"):
        result.save(f"{kind}.{ending}")

    written = pd.read_csv(f"{kind}.csv", sep=None, engine="python")
    assert (list(written.columns), len(written)) == (list(frame.columns), len(frame))
    book = openpyxl.load_workbook(f"{kind}.xlsx")
    assert book.worksheets[0].max_row == len(frame) + 1
    for saved in (geopandas.read_parquet(f"{kind}.geoparquet"), geopandas.read_file(f"{kind}.gpkg")):
        assert list(saved.columns) == list(layer.columns)
        assert list(saved.geometry) == list(layer.geometry)
    assert pq.read_table(f"{kind}.parquet").num_rows == len(layer)

    assert CREDIT in book.properties.description
    assert CREDIT in pq.read_schema(f"{kind}.parquet").metadata[b"attribution"].decode()
    assert CREDIT in json.loads(Path(f"{kind}.geojson").read_bytes())["attribution"]
    assert CREDIT in pyogrio.read_info(f"{kind}.gpkg")["layer_metadata"]["attribution"]


@pytest.mark.parametrize("kind", CALLS)
def test_a_result_has_a_map_and_notes_and_can_be_pickled(kind, result_of):
    result = result_of(kind)
    result.save(f"{kind}.html")
    assert CREDIT in Path(f"{kind}.html").read_text(encoding="utf-8")
    assert "<iframe" in result._repr_html_()
    copy = pickle.loads(pickle.dumps(result))
    assert all(isinstance(note, Note) for note in result.notes)
    assert [(note.kind, note) for note in copy.notes] == [(note.kind, note) for note in result.notes]
    pd.testing.assert_frame_equal(copy.to_frame(), result.to_frame())


@pytest.mark.parametrize("kind", CALLS)
def test_mistakes_are_refused_and_write_nothing(kind, result_of):
    result = result_of(kind)
    with pytest.raises(InputError, match="no option 'colour'"):
        result.save("mistake.geojson", colour=3)
    with pytest.raises(InputError, match="no option 'colour'"):
        result.map(colour=3)
    with pytest.raises(InputError, match="name"):
        result.save("mistake.csv", names=["Only one"])
    with pytest.raises(InputError, match="end its name"):
        result.save("mistake.doc")
    assert not list(Path().glob("*mistake*"))


@pytest.mark.parametrize("kind", TRAVELLED)
def test_what_is_travelled_saves_as_gpx(kind, result_of):
    result_of(kind).save(f"{kind}.gpx")
    gpx = gpxpy.parse(Path(f"{kind}.gpx").read_text(encoding="utf-8"))
    assert gpx.length_2d() > 500 and gpx.copyright_author == CREDIT


@pytest.mark.parametrize("kind", ["Routes", "Tour", "Plan", "Access", "AccessChange"])
def test_the_users_rows_come_back_and_are_never_overwritten(kind, result_of):
    result = result_of(kind)
    assert set(result.to_frame()["note"]) == {"x", "y", "=1+1"}
    source = "trips.csv" if kind == "Routes" else "stops.csv"
    with pytest.raises(InputError, match="overwrite"):
        result.save(source)
    assert Path(source).read_text(encoding="utf-8") == FILES[source]


@pytest.mark.parametrize("ending", ["csv", "parquet", "geojson"])
@pytest.mark.parametrize("kind", COMMANDS)
def test_a_command_writes_what_its_call_saves(kind, ending, result_of):
    outcome = run(*COMMANDS[kind], "--sample", "-o", f"command.{ending}")
    assert not outcome.status, outcome.err
    result_of(kind).save(f"call.{ending}")
    assert Path(f"command.{ending}").read_bytes() == Path(f"call.{ending}").read_bytes()


def test_compare_writes_what_its_call_saves_but_for_the_timings(result_of):
    assert not run("compare", A, B, "--sample", "-o", "command.csv").status
    written = pd.read_csv("command.csv").drop(columns="time_ms")
    assert written.to_dict() == result_of("Comparison").to_frame().drop(columns="time_ms").to_dict()


def test_a_frame_keeps_its_columns_and_their_types(sample):
    stops = pd.DataFrame(
        {"id": [7, 8], "lat": [60.1699, 60.17], "lon": [24.9384, 24.945], "open": [True, False]}
    )
    frame = sample.access(stops, [B]).to_frame()
    pd.testing.assert_frame_equal(frame[list(stops)], stops)
    assert sample.matrix(stops).to_frame()["destination_open"].tolist() == [True, False, True, False]


def test_a_call_takes_the_columns_and_the_encoding(sample):
    Path("odd.csv").write_text(f"Kunde;Wo\nMüller;{A}\nBär;{B}\n", encoding="cp1252")
    frame = sample.matrix(Input("odd.csv", address="Wo", encoding="cp1252")).to_frame()
    assert frame["origin_Kunde"].tolist() == ["Müller", "Müller", "Bär", "Bär"]


def test_names_reach_every_file(result_of):
    result_of("Routes").save("named.geojson", names=["a", "b", "c"])
    features = json.loads(Path("named.geojson").read_bytes())["features"]
    assert [feature["properties"]["name"] for feature in features] == ["a", "b", "c"]
    result_of("Matrix").save("named.csv", names=(["a", "b", "c"], None))
    with Path("named.csv").open(encoding="utf-8") as file:
        first = next(csv.DictReader(file, delimiter=";"))
    assert (first["origin"], first["destination"]) == ("a", "Depot")


@pytest.mark.parametrize("profile", ["car", "bike"])
def test_the_rows_of_many_routes_say_what_each_route_does(profile):
    city = router.Router.sample(profile)
    homes = city.addresses()[::9]
    routes = city.routes([*zip(homes, reversed(homes), strict=True), (A, C, B), (A, (0, 0))], algorithm="alt")
    layer = routes.to_gdf()
    assert layer["road_note"].notna().any()
    for route, row in zip(routes, layer.fillna({"road_note": ""}).itertuples(), strict=True):
        if isinstance(route, router.Route):
            assert row.road_note == " | ".join(note for note in route.notes if note.kind != "stop")
            assert list(row.geometry.coords) == [(lon, lat) for lat, lon in route.coordinates.tolist()]
            assert row.off_road_m == route.off_road_m
        else:
            assert (row.problem, row.geometry) == (str(route), None)


def test_access_in_opposite_directions_does_not_subtract(sample):
    with pytest.raises(InputError, match="same toward"):
        sample.access([A], [B], toward=True) - sample.access([A], [B])
