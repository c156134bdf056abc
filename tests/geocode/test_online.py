"""Online geocoding, against a server on loopback."""

import json
import re

import pytest
from geopy.geocoders import Nominatim, Photon

from command import python, run
from drawing import Drawing
from router import AddressNotFoundError, AmbiguousAddressError, DownloadError, InputError
from router.geocode import online
from router.geocode.online import Reply
from servers import house, match, reply, services_fixture, stalled  # noqa: F401

TOWN = Drawing(
    "a         b\nh         i\n\nc         d\nj",
    {"ab": "name=High Street", "cd": "name=Low Street", "ac": ""},
    nodes={"j": "addr:street=Low Street|addr:housenumber=5"}
    | {
        mark: f"addr:street=High Street|addr:housenumber=1|addr:city={town}"
        for mark, town in {"h": "Weston", "i": "Easton"}.items()
    },
)
HERE = TOWN.points["d"]
STREET = match(*HERE, "Quay Lane, Exton", ("highway", "residential"), {"road": "Quay Lane"})


@pytest.fixture
def city(services, tmp_path):
    return TOWN.open(tmp_path, geocoder="nominatim")


def test_what_the_map_knows_is_not_sent(city, services):
    assert city.geocode("Low Street 5").precision == "house"
    assert city.geocode("Low Street").precision == "street"
    with pytest.raises(AmbiguousAddressError):
        city.geocode("High Street 1")
    assert not services.nominatim.requests


def test_a_lookup_is_bounded_cached_and_paced(city, services, tmp_path):
    services.nominatim.will(reply([house(*HERE, "Quay Lane", "7")]), reply([]))
    for opened in (city, TOWN.open(tmp_path, geocoder="nominatim")):
        stop = opened.route("Low Street 5", "7 Quay Lane").stops[1]
        assert (stop.lat, stop.lon, stop.precision, stop.note) == (*HERE, "house", "")
        with pytest.raises(AddressNotFoundError, match="online geocoder"):
            opened.geocode("Nowhere 1")
    first, _ = services.nominatim.requests
    west, south, east, north = map(float, first.fields["viewbox"].split(","))
    assert 49.99 < south < HERE[0] < north < 50.01 and 9.99 < west < HERE[1] < east < 10.02
    assert first.fields["bounded"] == "1"
    assert services.clock.waits == [1]


def test_the_pace_can_be_slowed_but_not_hurried(city, services, monkeypatch):
    services.nominatim.will(reply([STREET]))
    monkeypatch.setenv("ROUTER_GEOCODER_INTERVAL_S", "15")
    city.geocode("Quay Lane")
    city.geocode("Quay Lane 2")
    assert services.clock.waits == [15]
    monkeypatch.setenv("ROUTER_GEOCODER_INTERVAL_S", "0")
    with pytest.raises(InputError, match="ROUTER_GEOCODER_INTERVAL_S"):
        city.geocode("Quay Lane 3")


@pytest.mark.parametrize(
    ("text", "found", "precision", "has_note"),
    [
        ("7 Quay Lane", STREET, "street", True),
        ("Quay Lane", STREET, "street", False),
        ("Route 66", STREET | {"address": {"road": "Route 66"}}, "street", False),
        ("7 Quay Lane", house(*HERE, "Quay Lane", "17"), "place", True),
        ("7 Quay Lane", house(*HERE, "Quay Lane", "7a"), "place", True),
        ("Quay Lane 7 A", house(*HERE, "Quay Lane", "7a"), "house", False),
        ("7 Quay Lane", house(*HERE, "Quay Lane", "7", osm_type="way"), "interpolated", True),
        ("7 Quay Lane", match(*HERE, "Exton", ("place", "town")), "place", True),
        ("Museum", house(*HERE, "Quay Lane", "7"), "place", False),
    ],
)
def test_only_the_house_asked_for_is_called_a_house(text, found, precision, has_note, city, services):
    services.nominatim.will(reply([found]))
    place = city.geocode(text)
    assert (place.precision, bool(place.note)) == (precision, has_note)


def test_only_a_house_on_the_same_street_improves_on_the_maps_street(city, services):
    answers = house(*HERE, "Low Street", "90"), STREET, house(*HERE, "Quay Lane", "92")
    services.nominatim.will(*(reply([answer]) for answer in answers))
    assert city.geocode("Low Street 90").precision == "house"
    for text in ("Low Street 91", "Low Street 92"):
        place = city.geocode(text)
        assert (place.street, place.missing_number) == ("Low Street", text[-2:])
    assert len(services.nominatim.requests) == 3


def test_a_match_off_the_map_is_none_and_two_on_it_are_ambiguous(city, services):
    twins = [house(*TOWN.points[mark], "Quay Lane", "8") for mark in "cd"]
    services.nominatim.will(reply([house(40, 20, "Quay Lane", "7")]), reply(twins))
    with pytest.raises(AddressNotFoundError):
        city.geocode("7 Quay Lane")
    with pytest.raises(AmbiguousAddressError) as caught:
        city.geocode("8 Quay Lane")
    assert len(caught.value.candidates) == 2


@pytest.mark.parametrize(
    ("failure", "message", "attempts"),
    [
        (reply(status=403), "HTTP 403", 1),
        (reply(status=429), "HTTP 429", 4),
        (reply(status=504), "HTTP 504", 4),
        (reply("<html>"), "GeocoderParseError", 1),
        (reply([{"display_name": "No point"}]), "cannot be read", 1),
        (stalled(), "timed out", 4),
    ],
)
@pytest.mark.slow
def test_a_failure_is_an_error_and_is_not_cached(failure, message, attempts, city, services, monkeypatch):
    services.nominatim.will(failure)
    with monkeypatch.context() as patch:
        if message == "timed out":
            patch.setattr(online, "TIMEOUT_S", 0.2)
        with pytest.raises(DownloadError, match=message):
            city.geocode("Quay Lane")
    assert len(services.nominatim.requests) == attempts
    services.nominatim.will(reply([STREET]))
    assert city.geocode("Quay Lane").precision == "street"


def test_retry_after_is_honoured(city, services):
    services.nominatim.will(reply(status=429, headers={"Retry-After": 40}), reply([STREET]))
    assert city.geocode("Quay Lane").label == "Quay Lane, Exton"
    assert services.clock.waits == [40]


def test_any_geopy_geocoder_will_do(services, tmp_path):
    properties = {"street": "Quay Lane", "housenumber": "7"}
    feature = {"geometry": {"type": "Point", "coordinates": HERE[::-1]}, "properties": properties}
    services.nominatim.will(reply({"features": [feature]}), reply([house(*HERE, "Quay Lane", "7")]))
    for kind in (Photon, Nominatim):
        geocoder = kind(domain=services.nominatim.host, scheme="http", proxies={}, user_agent="mine")
        assert TOWN.open(tmp_path, geocoder=geocoder).geocode("7 Quay Lane").precision == "house"
    photon, nominatim = services.nominatim.requests
    assert (photon.fields["bbox"], photon.agent) == (nominatim.fields["viewbox"], "mine")
    with pytest.raises(InputError, match="not a geocoder"):
        TOWN.open(tmp_path, geocoder=Photon)


def test_the_command_goes_online_only_when_told(services, tmp_path):
    services.nominatim.will(reply([STREET]))
    arguments = "geocode", "7 Quay Lane", "--network", TOWN.write(tmp_path)
    assert (run(*arguments).status, services.nominatim.requests) == (1, [])
    _, out, err = run(*arguments, "--online")
    assert "stands in" in out
    assert online.POLICY_URL in err
    assert json.loads(run(*arguments, "--online", "--json").out)["precision"] == "street"


def test_coordinates_give_the_nearest_address(tmp_path):
    city, (lat, lon) = TOWN.open(tmp_path), TOWN.points["j"]
    assert city.reverse((lat, lon + 0.0001)).label == city.geocode("Low Street 5").label
    out = run("geocode", f"{lat}, {lon}", "--network", TOWN.write(tmp_path), "--json").out
    assert json.loads(out)["label"] == city.geocode("Low Street 5").label


@pytest.mark.slow
def test_an_offline_route_loads_no_http_library(sample, tmp_path):
    trip = "route", "Bulevardi 14", "Unioninkatu 45", "--sample"
    status, _, err = python("-X", "importtime", "-m", "router", *trip, cwd=tmp_path)
    assert status == 0, err
    assert not re.search(r"\| +(geopy|requests)$", err, re.MULTILINE)


@pytest.mark.parametrize(
    "text",
    [
        "Flat 2, 7 Quay Lane",
        "7 Quay Lane Apt. 2",
        "Quay Lane 7 apt 2",
        "7 Quay Lane #2",
        "Quay Lane 7, 2. Stock",
        "#7 Quay Lane",
    ],
)
def test_a_flats_number_does_not_confirm_a_house(text):
    replies = [Reply(*HERE, "Quay Lane", {"address": {"road": "Quay Lane", "house_number": n}}) for n in "72"]
    assert [found.place(text).precision for found in replies] == ["house", "place"]
