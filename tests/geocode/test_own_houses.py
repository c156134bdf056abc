"""A user's own list of houses: `addresses=` and `--addresses`."""

import json

import pytest

from command import run
from drawing import Drawing
from router import InputError, Router

TOWN = Drawing("a      b\n h   i\nd      c", {"ab": "name=North Mill Road", "bcda": ""})
(LAT, LON), OTHER = TOWN.points["h"], TOWN.points["i"]
OPEN_ADDRESSES = f"""LON,LAT,NUMBER,STREET,UNIT,CITY,DISTRICT,REGION,POSTCODE,ID,HASH
{LON},{LAT},7,N MILL RD,1,ASHBY,,MD,21224,,a1
{LON},{LAT},7,N MILL RD,2,ASHBY,,MD,21224,,a2
{LON},{LAT},,N MILL RD,,ASHBY,,MD,21224,,a3
{LON},north,9,N MILL RD,,ASHBY,,MD,21224,,a4
100,10,11,N MILL RD,,ASHBY,,MD,21224,,a5
"""


def is_at_the_house(place):
    return (place.lat, place.lon) == pytest.approx((LAT, LON), abs=1e-6) and place.precision == "house"


@pytest.fixture
def listed(tmp_path, monkeypatch):
    monkeypatch.setenv("ROUTER_CACHE", str(tmp_path / "cache"))  # A cached map tells of no bad rows.
    (tmp_path / "houses.csv").write_text(OPEN_ADDRESSES)
    return tmp_path / "houses.csv"


def test_listed_houses_are_found_and_saved_and_bad_rows_are_named(tmp_path, listed, capsys):
    city = TOWN.open(tmp_path, addresses=listed)
    told = capsys.readouterr().err
    assert "Left out 2 rows of houses.csv. Row 4: It has no house number. Row 5: It has no lat" in told
    assert "Row 6: It lies outside the map." in told
    city.save(tmp_path / "town.router")
    again = Router.open(tmp_path / "town.router")
    assert is_at_the_house(again.geocode("7 North Mill Road, Ashby 21224"))
    assert again.info()["addresses"] == 1
    with pytest.raises(InputError, match="already prepared"):
        Router.open(tmp_path / "town.router", addresses=listed)


def test_the_cache_keeps_each_list_to_itself(tmp_path):
    for lat, lon in ((LAT, LON), OTHER):
        rows = [{"street": "North Mill Road", "house number": 7, "lat": lat, "lon": lon}]
        assert TOWN.open(tmp_path, addresses=rows).geocode("7 N Mill Rd").lon == pytest.approx(lon, abs=1e-6)
    assert TOWN.open(tmp_path).geocode("7 N Mill Rd").missing_number == "7"


def test_a_file_is_read_again_only_when_it_has_changed(tmp_path, listed, capsys):
    TOWN.open(tmp_path, addresses=listed)
    assert "Left out" in capsys.readouterr().err
    assert is_at_the_house(TOWN.open(tmp_path, addresses=listed).geocode("7 N Mill Rd"))
    assert "Left out" not in capsys.readouterr().err
    listed.write_text(OPEN_ADDRESSES.replace(",7,", ",8,"))
    assert is_at_the_house(TOWN.open(tmp_path, addresses=listed).geocode("8 N Mill Rd"))
    listed.unlink()
    with pytest.raises(InputError, match="Cannot read"):
        TOWN.open(tmp_path, addresses=listed)


def test_overture_s_geoparquet_works_as_it_comes(tmp_path):
    geopandas = pytest.importorskip("geopandas")
    columns = {
        "id": ["08b"],
        "country": ["US"],
        "postcode": ["21224"],
        "street": ["NORTH MILL Road"],
        "number": ["7"],
        "unit": [None],
        "address_levels": [[{"value": "MD"}, {"value": "ASHBY"}]],
        "postal_city": [None],
        "sources": [[{"dataset": "NAD"}]],
    }
    frame = geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy([LON], [LAT]), crs=4326)
    frame.to_parquet(tmp_path / "houses.parquet", write_covering_bbox=True)
    assert is_at_the_house(
        TOWN.open(tmp_path, addresses=tmp_path / "houses.parquet").geocode("7 N Mill Rd, Ashby")
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"street": "Mill Road", "number": 7, "lat": LON, "lon": LAT}, "swapped"),
        ({"street": "Mill Road", "number": "none", "lat": LAT, "lon": LON}, "no usable house"),
        ({"street": "Mill Road", "lat": LAT, "lon": LON}, "needs a street, a house number"),
    ],
)
def test_a_list_of_no_use_is_refused_with_the_cause(tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        TOWN.open(tmp_path, addresses=[row])


def test_the_command_takes_a_list(tmp_path, listed):
    out = run(
        "geocode", "7 North Mill Road", "--network", TOWN.write(tmp_path), "--addresses", listed, "--json"
    ).out
    assert json.loads(out)["precision"] == "house"
