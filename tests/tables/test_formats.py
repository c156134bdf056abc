"""Tables in each format and language, and a sheet of addresses."""

import gzip
import shutil
from functools import partial
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest

from command import run
from drawing import Drawing
from router import InputError, sheets
from router.tables import arguments
from router.tables.reading import read_table
from router.tables.stops import read_stops
from router.tables.trips import read_trips

A, B = "Bulevardi 14", "Unioninkatu 45"
P, Q = (60.1699, 24.9384), (60.17, 24.945)
DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text):
    Path("in.csv").write_text(text, encoding="utf-8")
    return "in.csv"


@pytest.fixture
def layer():
    points = geopandas.points_from_xy([P[1], Q[1]], [P[0], Q[0]], crs=4326)
    return geopandas.GeoDataFrame({"name": ["Töölö", "b"]}, geometry=points).to_crs(3067)


@pytest.mark.parametrize("name", ["in.gpkg", "in.shp", "in.zip", "in.parquet", "in.geojson"])
def test_layers_in_any_system(layer, name):
    if name == "in.zip":
        Path("shapes").mkdir()
        layer.to_file("shapes/stops.shp")
        shutil.make_archive("in", "zip", ".", "shapes")
    else:
        (layer.to_parquet if name == "in.parquet" else layer.to_file)(name)
    sheet = read_stops(name)
    np.testing.assert_allclose(sheet.stops, [P, Q])
    assert (sheet.names, sheet.sheet.header) == (["Töölö", "b"], ["name", "lat", "lon"])


def test_doubtful_layers_are_refused(layer):
    for name in ("old", "new"):
        layer.to_file("in.gpkg", layer=name)
    with pytest.raises(InputError, match="'old', 'new'"):
        read_stops("in.gpkg")
    layer.to_file("in.shp")
    Path("in.prj").unlink()
    with pytest.raises(InputError, match=r"\.prj"):
        read_stops("in.shp")


@pytest.mark.parametrize("suffix", ["xls", "ods", "xlsx", "parquet", "gpkg", "shp", "zip", "csv.gz"])
def test_a_damaged_file_is_named(suffix):
    Path(f"in.{suffix}").write_bytes(b"\x1f\x8b\x08 damaged")
    with pytest.raises(InputError, match=f"in.{suffix}"):
        read_stops(f"in.{suffix}")


def test_packed_and_wide_text_and_parquet():
    text = "name\taddress\r\nx\tLönnrotinkatu 5\r\n"
    Path("in.csv.gz").write_bytes(gzip.compress(text.encode()))
    Path("in.txt").write_text(text, "utf-16")
    pd.read_csv("in.csv.gz", sep="\t").to_parquet("in.parquet")
    for name in ("in.csv.gz", "in.txt", "in.parquet"):
        assert read_stops(name).stops == ["Lönnrotinkatu 5"]


def test_merged_cells_hold_for_each_of_their_rows():
    book = openpyxl.Workbook()
    for row in (["Street", "HNr"], ["Bulevardi", 14], [None, 16]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save("in.xlsx")
    for path in ("in.xlsx", DATA / "merged.xls", DATA / "merged.ods"):
        sheet = read_stops(path)
        assert (sheet.stops, sheet.row_numbers) == ([A, "Bulevardi 16"], [2, 3])


def test_a_heading_merged_over_its_columns():
    book = openpyxl.Workbook()
    for row in (["id", "To", None, "From"], [None, "lat", "lon", "lat", "lon"], [1, *Q, *P]):
        book.active.append(row)
    for cells in ("A1:A2", "B1:C1", "D1:E1"):
        book.active.merge_cells(cells)
    book.save("in.xlsx")
    assert read_trips("in.xlsx").trips == [(P, Q)]


@pytest.mark.parametrize(
    "header",
    [
        "Straße;Hausnummer;PLZ;Ort",
        "Lieferadresse;Nr.;Postleitzahl;Stadt",
        "Adresse de livraison;N°;Code postal;Ville",
        "Dirección de entrega;Número;C.P.;Población",
        "Indirizzo di consegna;N. civico;CAP;Località",
        "Morada;N.º;Código Postal;Localidade",
        "Logradouro;Número;CEP;Município",
    ],
)
def test_headers_in_other_languages(header):
    assert read_stops(saved(f"{header}\nBulevardi;14;00120;Helsinki")).stops == [f"{A}, 00120 Helsinki"]


@pytest.mark.parametrize(
    "header", ["Nach;Von", "Arrivée;Départ", "Destino;Origen", "A;Da", "Morada de destino;Morada de origem"]
)
def test_trips_in_other_languages(header):
    assert read_trips(saved(f"{header}\n{B};{A}")).trips == [(A, B)]


@pytest.mark.parametrize("point", ["0,0", "0.0,0.0", "NA,NA", "#N/A,", "#DIV/0!,24", "NULL,NULL", "-,-"])
def test_an_address_outranks_a_point_that_stands_for_none(point):
    path = saved(f"address,city,lat,lon\n{A},NA,{point}")
    assert read_stops(path).stops == [A] == arguments.given_stops(pd.read_csv(path)).values


def test_cells_take_pasted_points():
    rows = ["address;city;lat;lon", "geo:60.17,24.945;Helsinki;;", f"{A};;60°30'N;W 24° 15′", f"{A};;24E;60N"]
    sheet = read_stops(saved("\n".join(rows)))
    assert (sheet.stops[:2], list(sheet.problems)) == (["geo:60.17,24.945", (60.5, -24.25)], [2])


def test_whole_numbers_in_a_line_of_an_address_are_no_point():
    assert read_stops(saved("Address 1;Address 2\nBulevardi;14, 2")).stops == ["Bulevardi, 14, 2"]


def test_a_postcode_may_really_have_three_digits(tmp_path):
    house = {"addr:street": "Laugavegur", "addr:housenumber": "1"}
    nodes = {"X": house | {"addr:postcode": "101"}, "Y": house | {"addr:postcode": "220"}}
    city = Drawing("X       Y\na-------b", {"ab": "name=Laugavegur"}, nodes, step_m=500).open(tmp_path)
    stops = read_stops(saved("address,postcode\nLaugavegur 1,101\nLaugavegur 1,220")).stops
    west, east = map(city.geocode, stops)
    assert west.lon < east.lon


def test_a_row_of_units_or_dashes_is_no_stop():
    assert read_stops(saved("name,lat,lon\n,[deg],°\na,60,24\n---,---,---\n```")).stops == [(60, 24)]


def test_a_row_of_totals_is_no_stop_but_a_firm_called_total_is():
    rows = "name,lat,lon\na,5.6,0.2\nb,5.5,0.1\n"
    sheet = read_stops(saved(rows + "Total,11.1,0.3"))
    assert (sheet.names, "row 4" in sheet.sheet.notes[0]) == (["a", "b"], True)
    assert isinstance(arguments.given_stops(pd.read_csv("in.csv")).values[2], InputError)
    assert read_stops(saved(rows + "Total,5.55,0.15")).names == ["a", "b", "Total"]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "geojson", "gpkg"])
def test_a_sheet_of_addresses(sample, suffix):
    path = saved(f'fid,address\n1,{A}\n1,Bulevardi 999\n3,Bulevardi 14 Qwxzy Vvv\n4,\n5,"60.17, 24.945"')
    outcome = run("geocode", path, "-o", f"out.{suffix}", "--sample")
    assert (outcome.status, "3 found, 2 failed" in outcome.out) == (0, True)
    readers = {
        "csv": pd.read_csv,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": geopandas.read_parquet,
    }
    rows, place = readers.get(suffix, geopandas.read_file)(f"out.{suffix}"), sample.geocode(A)
    assert (rows.lat[0], rows.lon[0]) == pytest.approx((place.lat, place.lon))
    assert (rows.precision[0], rows.precision[4], "999" in rows.note[1]) == ("house", "point", True)
    assert rows.problem.notna().tolist() == [False, False, True, True, False]
    assert "Bulevardi" in rows.suggestions[2]
    assert read_stops(f"out.{suffix}").stops[0] == pytest.approx((place.lat, place.lon))


@pytest.mark.parametrize("name", ["out.gpkg", "out.geoparquet"])
def test_a_batch_as_a_layer(sample, name):
    sheets.batch(sample, saved(f"geometry,from,to\n007,{A},{B}\n008,{A},"), name)
    rows = (geopandas.read_file if name == "out.gpkg" else geopandas.read_parquet)(name)
    assert (rows.geometry_2.tolist(), rows.geometry.isna().tolist()) == (["007", "008"], [False, True])
    assert len(rows.geometry[0].coords) == len(sample.route(A, B).coordinates)


@pytest.mark.parametrize("command", [["tour"], ["matrix", "-o", "out.csv"]])
def test_every_bad_row_is_told(command):
    path = saved(f"id,address\n1,{A}\n2,\n" + "".join(f"{row},Qwxzy {row}\n" for row in range(7)))
    outcome = run(command[0], path, *command[1:], "--sample")
    assert [row for row in range(2, 12) if f"row {row}:" in outcome.out + outcome.err] == [*range(3, 11)]


def test_rows_that_are_only_called_total_stay_among_subtotals():
    sales = [
        ("Esso", 10.5),
        ("Total", 20.5),
        ("Subtotal", 31),
        ("Total", 7.5),
        ("Shell", 4),
        ("Subtotal", 11.5),
    ]
    sales += [("Mean", 10.625), ("Grand total", 42.5)]
    rows = [{"name": name, "sales": amount} for name, amount in sales]
    sheet = read_table(rows, lambda header: True, "")
    assert [row.number for row in sheet.rows if row.problem] == [3, 6, 7, 8]
