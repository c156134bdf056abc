"""One reader for files, frames and lists of dicts."""

import csv
import io
import json
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely

from command import run
from drawing import Drawing
from router import InputError, sheets
from router.tables import arguments
from router.tables.speeds import read_speeds
from router.tables.stops import read_stops
from router.tables.trips import read_trips

A, B, C = "Bulevardi 14", "Unioninkatu 45", "Annankatu 20"
P, Q = (60.1699, 24.9384), (60.17, 24.945)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="in.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


@pytest.fixture(params=["file", "frame", "dicts"])
def table(request):
    return {
        "file": saved,
        "frame": lambda text: pd.read_csv(io.StringIO(text)),
        "dicts": lambda text: list(csv.DictReader(io.StringIO(text))),
    }[request.param]


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        *(
            (f"Street,Customer,{name}\nBulevardi,x,14", [A])
            for name in ("Street No", "HNr", "Haus-Nr.", "House #", "addr:housenumber", "Building Number")
        ),
        *((f"Address,{name}\nBulevardi,14", [A]) for name in ("Number", "No.", "Nº", "N°", "#")),
        *((f"Street,{name}\nBulevardi,14", [A]) for name in ("Bldg No", "Str No", "Building", "Door")),
        (f"Street,Building\n{A},3\nUnioninkatu,Main Hall", [A, "Unioninkatu"]),
        ("Number,Street\n14,Bulevardi\n45,Unioninkatu", [A, B]),
        ('Address,Number\n"Bulevardi, Helsinki",14', [f"{A}, Helsinki"]),
        (f"Address,Number\n{A},\nUnioninkatu,45", [A, B]),
        ('Address,Number\n"Bulevardi, 00120 Helsinki",14', [f"{A}, 00120 Helsinki"]),
        ("Street,HNr\nBulevardi,14.0\nUnioninkatu,", [A, "Unioninkatu"]),
        (f"Address,Postcode\n{A},00120", [f"{A}, 00120"]),
        (f"Address,HNr\n{A},14", [A]),
        ("Street,No\n5th Avenue,350", ["5th Avenue 350"]),
        ("Straße,Hausnr,Hausnummer Zusatz\nBulevardi,14,a", [f"{A}a"]),
        (f"No,Customer,Street\n1,x,{A}\n2,y,{B}", [A, B]),
        (f"No,Street\n1,{A}\n2,Unioninkatu", [A, "Unioninkatu"]),
        ("No,Customer,Street\n1,x,Bulevardi\n2,y,Unioninkatu", ["Bulevardi", "Unioninkatu"]),
        ("No,Street,Nr\n1,Bulevardi,14\n2,Unioninkatu,45", [A, B]),
        (
            f"Address 1,Address 2,City\nFlat 2,{A},Helsinki\n{B},Apt. 4b,Helsinki",
            [f"{A}, Helsinki", f"{B}, Helsinki"],
        ),
        (f"Address,Address Line 2\nSuite 5,{A}", [A]),
        (f"Delivery Address,Delivery City,Email Address\n{A},Espoo,a@b.fi", [f"{A}, Espoo"]),
        (f'Address,City\n"{A}, Helsinki",Helsinki', [f"{A}, Helsinki"]),
        ("Address,City\nVia Milano 3,Milano", ["Via Milano 3, Milano"]),
        ("Street,State,Zip\n1 Fleet Street,CA,94110", ["1 Fleet Street, 94110, CA"]),
        (f'Address,Coordinates\n{A},"60.1, 24.9"\n{B},', ["60.1, 24.9", B]),
        ("No,Street,lat,lon\n1,Bulevardi,60,24", [(60, 24)]),
    ],
)
def test_every_part_of_a_stop_is_used(table, text, stops):
    assert read_stops(table(text)).stops == stops


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("No,Street\n1,Bulevardi\n2,Unioninkatu", "No"),
        ("Street,Customer,Number\nBulevardi,x,14", "Number"),
        ("No,Street\n1,Bulevardi\n2,Unioninkatu\nTotal,", "No"),
        ("Street,No\nRoute 66,12", "No"),
        (f"Location,Stop\n{A},{B}", "Stop"),
        (f"Address,Client City\n{A},Espoo", "Client City"),
        (f"Address,Delivery Address\n{A},{B}", "Delivery Address"),
        (f"Address,Other street\n{A},{B}", "Other street"),
    ],
)
def test_a_doubtful_column_is_named(table, text, column):
    with pytest.raises(InputError, match=f"'{column}'"):
        read_stops(table(text))


def test_a_town_with_no_street_is_no_stop(table):
    assert list(read_stops(table(f"Address,City\n,Espoo\nFlat 2,Espoo\n{A},Espoo")).problems) == [0, 1]


@pytest.mark.parametrize(
    ("text", "trips"),
    [
        (f"to,from\n{B},{A}", [(A, B)]),
        (f"from,to,start,end\n{A},{B},8:30,9:00", [(A, B)]),
        (f"from,to,city\n{A},{B},Espoo", [(f"{A}, Espoo", f"{B}, Espoo")]),
        (f"from,to,to_city,city\n{A},{B},Vantaa,Espoo", [(f"{A}, Espoo", f"{B}, Vantaa")]),
        (f"from,from_no,to\nBulevardi,14,{B}", [(A, B)]),
        (f"from,to,via\n{A},{B},{C}\n{A},{B},", [(A, C, B), (A, B)]),
        (f"from,Via 2,Via 1,to\n{A},{A},{C},{B}", [(A, C, A, B)]),
        (f"from,via_lat,via_lon,to\n{A},60,24,{B}", [(A, (60, 24), B)]),
        (f"start,stop 1,end,stop time\n{A},{C},{B},5", [(A, C, B)]),
        ("lon2,lat2,lon1,lat1\n25,61,24,60", [((60, 24), (61, 25))]),
    ],
)
def test_trips_go_by_name(table, text, trips):
    assert read_trips(table(text)).trips == trips


@pytest.mark.parametrize("column", ["via_lat", "house_number", "Client town", "Goes via"])
def test_a_doubtful_column_of_a_trip_is_named(table, column):
    with pytest.raises(InputError, match=f"'{column}'"):
        read_trips(table(f"from,to,{column}\n{A},{B},5"))


def test_calls_take_every_table(sample, table):
    routes = sample.routes(table(f"to,via,from\n{B},,{A}\n{B},{C},{A}\n,,{A}\n{B},Nowhere at all 1,{A}"))
    assert routes.distance_m[:2].tolist() == [sample.route(*trip).distance_m for trip in ((A, B), (A, C, B))]
    assert len(routes[1].stops) == 3
    assert (str(routes[2])[:14], "Nowhere" in str(routes[3])) == ("To: No address", True)
    assert np.isnan(routes.duration_s[2:]).all()
    stops = table("No,Customer,Street,HNr\n1,x,Bulevardi,14\n2,y,Unioninkatu,45")
    assert sample.matrix(stops).duration_s.tolist() == sample.matrix([A, B]).duration_s.tolist()
    assert sample.tour(stops).cost == sample.tour([A, B]).cost


def test_cells_may_be_stops_themselves(sample):
    frame = pd.DataFrame({"to": [Q, shapely.Point(Q[::-1])], "from": [sample.geocode(A), A]})
    assert sample.routes(frame).duration_s.tolist() == [sample.route(A, Q).duration_s] * 2


def test_a_frame_is_read_in_order_only_if_no_name_speaks_against_it(sample):
    assert sample.routes(pd.DataFrame({"home": [A], "work": [B]}))[0].cost == sample.route(A, B).cost
    for header in (["to_shop", "from_depot"], ["plon", "plat", "qlon", "qlat"]):
        with pytest.raises(InputError, match=header[0]):
            sample.routes(pd.DataFrame([[24.9] * len(header)], columns=header))


def test_frames_of_numbers_stay_arrays():
    frame = pd.DataFrame({"name": ["x"], "to_lon": [4], "to_lat": [3], "from_lon": [2.0], "from_lat": [1.0]})
    assert arguments.given_trips(frame).values.tolist() == [[1, 2, 3, 4]]
    assert arguments.given_stops(
        pd.DataFrame({"lon": [2.0], "address": [A], "lat": [1.0]})
    ).values.tolist() == [[1, 2]]
    assert arguments.given_stops(pd.DataFrame({"lon": [np.nan], "address": [A], "lat": [np.nan]})).values == [
        A
    ]


def test_points_of_geojson_and_frames_are_stops(sample):
    shapes = [shapely.Point(P[::-1]), shapely.Point(Q[::-1]), shapely.LineString([P, Q]), None]
    frame = geopandas.GeoDataFrame({"name": list("abcd"), "lat": 0, "lon": 0}, geometry=shapes, crs=4326)
    for source in (saved(frame.to_json(drop_id=True), "in.geojson"), frame.to_crs(3067)):
        sheet = read_stops(source)
        np.testing.assert_allclose(sheet.stops[:2], [P, Q])
        assert (sheet.names, list(sheet.problems)) == (list("abcd"), [2, 3])
    sheets.matrix(sample, "in.geojson", "out.csv")
    assert pd.read_csv("out.csv").distance_m[1] == sample.route(P, Q).distance_m
    np.testing.assert_allclose(
        read_stops(saved(frame.to_crs(3067).to_json(), "in.geojson")).stops[:2], [P, Q]
    )
    with pytest.raises(InputError, match="not a GeoJSON"):
        read_stops(saved("[1]", "in.json"))


def test_the_sheet_that_a_workbook_opens_on_is_read(sample):
    book = openpyxl.Workbook()
    for title, trip in (("Old", [A, B]), ("New", [B, C])):
        sheet = book.create_sheet(title)
        sheet.append(["from", "to"])
        sheet.append(trip)
    book.save("in.xlsx")
    with pytest.raises(InputError, match="'Old', 'New'"):
        read_trips("in.xlsx")
    book.active = 2
    book.save("in.xlsx")
    assert "not 'Old'" in run("batch", "in.xlsx", "-o", "out.csv", "--sample").out
    assert pd.read_csv("out.csv").distance_m[0] == sample.route(B, C).distance_m


@pytest.mark.parametrize(
    ("text", "kmh"),
    [
        ("way_id,speed (m/s)\n1,10", 36),
        ("way_id,mph\n1,10", 16.09344),
        ("way_id,Speed [mph]\n1,10", 16.09344),
        ("way_id,speed\n1,10 mph", 16.09344),
        ("way_id,speed,unit\n1,10,mph", 16.09344),
        ("way_id,maxspeed,new_speed\n1,50,10", 10),
        ("way_id,speed_kmh,newSpeedMph\n1,50,10", 16.09344),
        ("way_id,maxspeed,speed_kph,speed_source\n1,50,10,sign", 10),
    ],
)
def test_speeds_have_units(table, text, kmh):
    assert read_speeds(table(text)) == {1: pytest.approx(kmh)}


@pytest.mark.parametrize("header", ["speed (knots)", "speed_factor", "speed %", "speed,reduced_speed"])
def test_doubtful_speeds_are_named(table, header):
    with pytest.raises(InputError, match=r"'(reduced_)?speed"):
        read_speeds(table(f"way_id,{header}\n1" + ",5" * len(header.split(","))))


def test_a_batch_tells_of_its_vias_and_its_scenario(sample):
    closed = sample.scenario(closed=["Kaisaniemenkatu"])
    changes, close = "; ".join(closed.info()["scenario"]), ["--sample", "--close", "Kaisaniemenkatu"]
    outcome = run("batch", saved(f"from,via,to\n{A},Bulevardi 999,{B}"), "-o", "out.csv", *close)
    [row] = pd.read_csv("out.csv").itertuples()
    assert row.distance_m == closed.route(A, "Bulevardi 999", B).distance_m
    assert (row.note[:4], row.via_found[:9], row.scenario) == ("Via:", "Bulevardi", changes)
    assert changes in outcome.out
    for output, listing in (("out.csv", "out.csv"), ("blocks/", "blocks/_origins.csv")):
        outcome = run("matrix", saved(f"address\n{A}\n{B}"), "-o", output, "--json", *close)
        assert json.loads(outcome.out)["scenario"] == closed.info()["scenario"]
        assert set(pd.read_csv(listing).scenario) == {changes}


@pytest.mark.parametrize(("side", "metres"), [("any", 40), ("kerb", 160)])
def test_commands_pass_on_the_side(tmp_path, side, metres):
    drawing = Drawing("      2\na 1         b", {"ab": ""}, step_m=10)
    start, end = ("{},{}".format(*drawing.points[name]) for name in "12")
    options = ["--network", drawing.write(tmp_path), "--side", side]
    run("batch", saved(f"from_lat,from_lon,to_lat,to_lon\n{start},{end}"), "-o", "trips.csv", *options)
    stops = saved(f"lat,lon\n{start}\n{end}")
    for output in ("pairs.csv", "blocks/"):
        run("matrix", stops, "-o", output, *options)
    found = [
        pd.read_csv("trips.csv").distance_m[0],
        pd.read_csv("pairs.csv").distance_m[1],
        pd.read_parquet("blocks").distance_m[1],
        json.loads(run("tour", stops, "--end", "last", "--json", *options).out)["distance_m"],
    ]
    assert found == pytest.approx([metres] * 4, abs=0.1)
