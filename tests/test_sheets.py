"""Spreadsheets through `router batch` and `router matrix`."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

from browser import opened
from command import run
from router import InputError, sheets
from router.output import writers
from router.output.spreadsheets import defused
from router.tables import sheet as sheet_module
from router.tables import workbooks

A, B = "Bulevardi 14", "Unioninkatu 45"
TRIPS = f"id,from,to\n007,{A},{B}\n008,,{B}\n009,Nowhere at all 1,{B}\n010,Bulevardi 999,{B}\n"
STOPS = f"name,address,lat,lon\n<b>Depot</b>,{A},,\nShop,,60.17,24.945\nBad,,north,24.9\n"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="in.csv"):
    Path(name).write_bytes(text.encode())
    return name


def read(name="out.csv", separator=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def test_bad_rows_get_reasons_and_shift_nothing(sample):
    outcome = run("batch", saved(TRIPS), "-o", "out.csv", "--sample")
    rows = read()
    assert "2 routed, 2 failed" in outcome.out
    assert [row["id"] for row in rows] == ["007", "008", "009", "010"]
    assert [bool(row["problem"]) for row in rows] == [False, True, True, False]
    assert float(rows[0]["duration_s"]) == sample.route(A, B).duration_s
    assert sample.geocode("Bulevardi 999").note in rows[3]["note"]


def test_stray_quotes_and_commas_spoil_only_their_row(sample):
    sheets.batch(sample, saved(f'from,to\n"{A},{B}\n{A}, Helsinki,{B}\n"{A}",{B}\n'), "out.csv")
    assert [bool(row["problem"]) for row in read()] == [True, True, False]


def test_a_european_file_keeps_its_style(sample):
    text = "\ufeffsep=;\r\nMy trips\r\n\r\nFROM LAT;From Lon;To;distance_m\r\n;;;\r\n"
    text += "60,17;24,945;Bulevardi 14;x\r\n"
    sheets.batch(sample, saved(text), "out.csv")
    [row] = read(separator=";")
    assert (row["FROM LAT"], row["distance_m"]) == ("60,17", "x")
    assert row["distance_m_2"] == str(sample.route((60.17, 24.945), A).distance_m).replace(".", ",")


@pytest.mark.parametrize(
    ("text", "options", "stop"),
    [
        ("Street,No,ZIP,Town\nBulevardi,14,00120,Helsinki\n", {}, "Bulevardi 14, 00120 Helsinki"),
        ("lat,lon\n６０．１,24\n", {}, (60.1, 24)),
        ("a,b\nBulevardi,14\n", {"address": "a,b"}, A),
        ("Address\nid\taddress\n1\tBulevardi 14\n", {}, A),
        ("address\nBulevardi 14, Helsinki\n", {}, "Bulevardi 14, Helsinki"),
        ('id, address\n1, "Bulevardi 14, Helsinki"\n', {}, "Bulevardi 14, Helsinki"),
        ("Latitude (°),lng\n33.9° S,−70.7\n", {}, (-33.9, -70.7)),
    ],
)
def test_columns_are_found(text, options, stop):
    assert sheets.read_stops(saved(text), **options).stops == [stop]


def test_only_formulas_are_defused():
    kept = ["-8.61", "-8,61", "+358 40", "+1 (555) 123-4567", "-33.9, -70.7", "-", "a=b"]
    changed = ["=1+1", "@SUM(A1)", "-2+3", "+A1", " =1", "\t1"]
    assert [defused(text) for text in kept + changed] == kept + [f"'{text}" for text in changed]


def test_workbook_cells_keep_their_types_in_every_format(sample):
    book, day = openpyxl.Workbook(), datetime.datetime(2024, 2, 1)
    book.active.append(["id", "from", "to", "day", "x", "x"])
    book.active.append([7, A, B, day, 1.5, "=1+1"])
    book.active["A2"].number_format = "000"
    book.save("in.xlsx")
    for suffix in ("xlsx", "parquet", "geojson", "csv"):
        sheets.batch(sample, "in.xlsx", f"out.{suffix}")
    cells = openpyxl.load_workbook("out.xlsx").active[2]
    assert [cell.value for cell in cells[:6]] == ["007", A, B, day, 1.5, "=1+1"]
    assert cells[5].data_type == "s"
    assert list(pq.read_table("out.parquet").to_pylist()[0].values())[:6] == ["007", A, B, day, 1.5, "=1+1"]
    [feature] = json.loads(Path("out.geojson").read_text())["features"]
    assert feature["properties"]["day"] == "2024-02-01"
    assert len(feature["geometry"]["coordinates"]) == len(sample.route(A, B).coordinates)
    assert read()[0]["x"] == "'=1+1"


def test_a_matrix_has_a_row_for_each_pair(sample):
    outcome = run("matrix", saved(STOPS), saved(f"address\n{B}\n", "to.csv"), "-o", "out.csv", "--sample")
    rows = read()
    assert "2 routed, 1 failed" in outcome.out
    assert float(rows[0]["distance_m"]) == sample.route(A, B).distance_m
    assert (rows[1]["origin"], rows[1]["origin_lat"], rows[1]["destination"]) == ("Shop", "60.17", B)
    assert "'north'" in rows[2]["problem"]


def test_a_matrix_in_blocks_lists_its_stops_and_resumes(sample):
    for _ in range(2):
        summary = sheets.matrix(sample, saved(STOPS), "blocks/")
    assert summary.blocks_kept == summary.blocks > 0
    assert pq.read_table("blocks").num_rows == 9
    listed = [(row["origin"], bool(row["problem"])) for row in read("blocks/_origins.csv")]
    assert listed == [("0", False), ("1", False), ("2", True)]


@pytest.mark.parametrize(
    ("content", "output", "message"),
    [
        (TRIPS.encode(), "in.csv", "overwrite"),
        (TRIPS.encode(), "out.doc", "end its name"),
        (b"a,b\n1,2\n", "out.csv", "--from"),
        (b"from,to,to\n1,2,3\n", "out.csv", "several columns"),
        (b"from,to\n\xe4,b\n", "out.csv", "--encoding"),
    ],
)
def test_refusals_write_nothing(content, output, message):
    Path("in.csv").write_bytes(content)
    outcome = run("batch", "in.csv", "-o", output, "--sample")
    assert (outcome.status, message in outcome.err) == (1, True)
    assert [path.read_bytes() for path in Path().iterdir()] == [content]


def test_limits(sample, monkeypatch):
    with pytest.raises(InputError, match="such as matrix/"):
        sheets.matrix(sample, saved("lat,lon\n" + "60,24\n" * 1025), "out.xlsx")
    monkeypatch.setattr(sheet_module, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="1,000 rows"):
        sheets.read_stops("in.csv")
    openpyxl.Workbook().save("in.xlsx")
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks"):
        sheets.read_stops("in.xlsx")


def test_a_failed_write_leaves_the_old_output(sample, monkeypatch):
    def fail(table, path, target):
        path.write_text("half")
        raise OSError("Disk full")

    monkeypatch.setitem(writers.FORMATS, ".csv", writers.Format(fail, 10))
    with pytest.raises(InputError, match="Disk full"):
        sheets.batch(sample, saved(TRIPS), saved("old", "out.csv"))
    assert Path("out.csv").read_text() == "old"


def test_speeds():
    assert sheets.read_speeds(saved("Way ID;Speed (km/h)\n12;7,5\n")) == {12: 7.5}
    with pytest.raises(InputError, match="row 3: 'fast'"):
        sheets.read_speeds(saved("way,kmh\n1,30\n2,fast\n"))


def test_routes_save_as_geojson(sample):
    sample.routes([(A, B), (A, (0, 0))]).save("out.geojson")
    features = json.loads(Path("out.geojson").read_text())["features"]
    assert [feature["geometry"] is None for feature in features] == [False, True]


def test_maps(browser, sample, tmp_path):
    sheets.batch(sample, saved(TRIPS), "trips.html")
    sheets.matrix(sample, saved(STOPS), "matrix.html")
    with opened(browser, tmp_path / "trips.html") as page:
        assert [page.locator(kind).count() for kind in (".sr-route", ".sr-failure")] == [2, 2]
        assert page.locator(".sr-list li").first.locator(".sr-failure").count() == 1
        page.locator(".sr-list button").last.click()
        assert page.locator(".sr-route").last.get_attribute("stroke-opacity") == "1"
    with opened(browser, tmp_path / "matrix.html") as page:
        assert "<b>Depot</b>" in page.inner_text(".sr-chosen")
        assert page.locator("li", has_text="Shop").locator(".sr-value").inner_text().endswith(" min")
        before = page.locator(".sr-destination").first.get_attribute("fill")
        page.get_by_role("button", name="Shop").click()
        assert page.locator(".sr-destination").first.get_attribute("fill") != before


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("address", A, {}),
        ("street,no,note", "Bulevardi,14,ring twice", {}),
        ("address,Looked up", f"{A},yes", {}),
        ("address,where", f"{B},{A}", {"address": "where"}),
    ],
)
def test_an_edit_to_the_output_of_geocode_counts(sample, header, row, options):
    sheets.geocode(sample, saved(f"{header}\n" + f"{row}\n" * 3), "found.csv", **options)
    lat, lon = (round(degrees, 7) for degrees in (sample.geocode(A).lat, sample.geocode(A).lon))
    top, same, mended, moved = Path("found.csv").read_text().splitlines()
    mended = mended.replace("14", "12", 1)
    moved = moved.replace("14", "12", 1).replace(str(lat), "60.17", 1)
    edited = saved("\n".join([top.replace("looked_up", "Looked Up"), same, mended, moved]), "edited.csv")
    assert sheets.read_stops(edited).stops == [(lat, lon), "Bulevardi 12", (60.17, lon)]

    sheets.geocode(sample, edited, "again.csv")
    assert Path("again.csv").read_text().splitlines()[:2] == [top, same]
    assert sheets.read_stops("again.csv").stops[1][0] == round(sample.geocode("Bulevardi 12").lat, 7)
