"""Points as people paste them."""

import pytest

from router import InputError
from router.core.points import read_point

GOOGLE, OSM = "https://www.google.com/maps", "https://www.openstreetmap.org"


@pytest.mark.parametrize(
    "text",
    [
        "60.17, 24.945",
        "(60.17 24.945)",
        "60,170 24,945",
        "60.17° N, 24.945° E",
        "60,17° N, 24,945° E",
        "60.17N 24.945E",
        "60.17N24.945E",
        "N60.17 E24.945",
        "24.945 e, 60.17 n",
        "60°10'12.0\"N 24°56'42.0\"E",
        "60° 10′ 12″ N, 24° 56′ 42″ E",
        "60º10’12’’N 24º56’42’’E",
        "60°10'12\" 24°56'42\"",
        "60°10'12\",24°56'42\"",
        "N 60° 10.200 E 024° 56.700",
        "60 10 12 N 24 56 42 E",
        "60:10:12N 24:56:42E",
        "lng: 24.945, lat: 60.17",
        '{"lat": 60.17, "lon": 24.945}',
        "geo:60.17,24.945,12;u=35",
        "geo:0,0?q=60.17,24.945(Home)",
        "geo:60.17,24.945?z=17",
        "POINT (24.945 60.17)",
        "SRID=4326;Point Z(24.945 60.17 3)",
        f"{OSM}/?mlat=60.17&mlon=24.945#map=12/61/25",
        f"{OSM}/#map=17/60.17/24.945&layers=C",
        f"{GOOGLE}/@60.17,24.945,15z?entry=ttu",
        f"{GOOGLE}/place/Shop/@61,25,9z/data=!3m1!4b1!4m6!8m2!3d60.17!4d24.945!16s{'x' * 600}",
        f"{GOOGLE}/place/60%C2%B010'12.0%22N+24%C2%B056'42.0%22E/@61,25,9z",
        f"{GOOGLE}/search/?api=1&query=60.17%2C24.945",
        f"{GOOGLE}/search/60.17,+24.945",
        f"{GOOGLE}/dir/?api=1&destination=60.17,24.945",
        "maps.google.com/?q=loc:60.170+24.945",
    ],
)
def test_forms_of_one_point(text):
    assert read_point(text) == pytest.approx((60.17, 24.945))


@pytest.mark.parametrize("text", ["0°30'S 70°15'W", "-0°30' -70°15'", "S 0.5, W 70.25", "POINT(-70.25 -0.5)"])
def test_south_and_west(text):
    assert read_point(text) == (-0.5, -70.25)


def test_a_short_link_of_openstreetmap_is_worked_out():
    assert read_point("https://osm.org/go/0EEQjE--") == pytest.approx((51.511, 0.055), abs=0.002)


@pytest.mark.parametrize(
    "text", ["50 N 100 W", "12 E 14", "Point Road 5", "15, 2º Esq", "Latokatu 5", "N7 6"]
)
def test_addresses_stay_addresses(text):
    assert read_point(text) == text


@pytest.mark.parametrize("link", ["geo:0,0?q=Bulevardi+14", f"{GOOGLE}/search/Bulevardi+14/@61,25,9z"])
def test_a_link_may_search_for_an_address(link):
    assert read_point(link) == "Bulevardi 14"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("https://maps.app.goo.gl/abc", "holds no point"),
        (f"{OSM}/node/1", "holds no point"),
        (f"{GOOGLE}/dir/A/B/@60.1,24.9,12z", "of a route"),
        ("60°70'N 24°10'E", "minutes"),
        ("-60.1° N, 24.9° E", "minus"),
        ("50.1° N, 6.1° O", "E or W"),
        ("SRID=3067;POINT(385000 6672000)", "not in degrees"),
    ],
)
def test_a_doubtful_point_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_point(text)
