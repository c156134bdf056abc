"""Downloads, end to end against servers on loopback."""

import json
import re
from functools import partial
from xml.etree.ElementTree import tostring

import pytest
import shapely

import router
from command import python, run
from drawing import Drawing
from router import AddressNotFoundError, DownloadError, InputError, Router
from router.core import service
from router.maps import overpass
from servers import cut, house, match, reply, services_fixture, stalled  # noqa: F401

TOWN = Drawing(
    "a b c\n\nd e f\n h",
    {"ab": "name=High Street", "bc": "", "be": "", "cf": "", "def": "name=Low Street", "ad": ""},
    nodes={"d": "barrier=bollard", "h": "addr:street=Low Street|addr:housenumber=5"},
    turns=[("ab", "b", "be", "restriction=no_right_turn")],
)
XML = tostring(TOWN.element(), encoding="unicode")
TIMED_OUT = 'runtime error: Query timed out in "query" at line 4 after 181 seconds.'
BOX = {"south": 49.99, "west": 9.98, "north": 50.01, "east": 10.02}


def town(shape=None):
    outline = shapely.geometry.mapping(shape or shapely.Point(10, 50).buffer(0.01))
    return match(50, 10, "Exton, Exshire", ("boundary", "administrative"), geojson=outline)


def kept(tmp_path):
    return {
        path: path.read_bytes()
        for folder in ("downloads", "maps", "geocoder")
        for path in (tmp_path / "cache" / folder).rglob("*")
        if path.is_file()
    }


def outline_asked(request):
    numbers = list(map(float, re.search(r'poly:"([^"]*)"', request.fields["data"])[1].split()))
    return shapely.Polygon(zip(numbers[1::2], numbers[::2], strict=True))


def test_a_place_is_downloaded_once_with_its_bans_barriers_and_addresses(services, capsys):
    services.nominatim.will(reply([town()]))
    services.overpass.will(reply(XML))
    city = Router.from_place("Exton")
    assert "Exton, Exshire" in capsys.readouterr().err
    assert TOWN.spell(TOWN.route(city, "ae")) == "abcfe"
    assert city.geocode("Low Street 5").precision == "house"
    with pytest.raises(AddressNotFoundError):
        city.geocode("Secret Lane 1")
    assert Router.from_place(" exton ", profile="foot").info()["profile"] == "foot"

    (search,), (query,) = services.nominatim.requests, services.overpass.requests
    assert search.agent == query.agent == f"street-router/{router.__version__}"
    assert (query.method, query.path) == ("POST", "/api/interpreter")
    assert outline_asked(query).covers(shapely.Point(10, 50).buffer(0.012))


@pytest.mark.parametrize("how", ["place", "box", "around"])
def test_a_list_of_houses_joins_a_download_and_is_neither_sent_nor_kept_for_others(how, services):
    lat, lon = TOWN.points["b"]
    houses = [{"street": "High Street", "number": "7701", "lat": lat, "lon": lon}]
    download = {
        "place": partial(Router.from_place, "Exton"),
        "box": partial(Router.from_bbox, **BOX),
        "around": partial(Router.around, TOWN.points["a"], TOWN.points["c"]),
    }[how]
    services.nominatim.will(reply([town()]))
    services.overpass.will(reply(XML))
    assert download(addresses=houses).geocode("7701 High Street").precision == "house"
    assert download().geocode("7701 High Street").missing_number == "7701"
    assert download(addresses=houses).geocode("7701 High Street").precision == "house"
    (query,) = services.overpass.requests
    assert "High Street" not in query.fields["data"]


@pytest.mark.parametrize("left", [0, 100, -4])
def test_a_kept_reply_that_is_cut_short_is_fetched_again(left, services, tmp_path):
    services.overpass.will(reply(XML))
    edges = Router.from_bbox(**BOX).info()["edges"]
    (saved,) = tmp_path.rglob("*.osm.gz")
    saved.write_bytes(saved.read_bytes()[:left])
    assert Router.from_bbox(**BOX).info()["edges"] == edges
    assert len(services.overpass.requests) == 2


def test_no_text_reaches_the_query_or_a_path(services, tmp_path):
    name = '../Zzz"]; out meta; //'
    services.nominatim.will(reply([town() | {"display_name": name}]))
    services.overpass.will(reply(XML))
    Router.from_place(name, cache_dir=tmp_path / "mine")
    assert services.nominatim.requests[0].fields["q"] == name
    assert "Zzz" not in services.overpass.requests[0].fields["data"]
    assert [path.name for path in tmp_path.glob("mine/downloads/*/*")] == ["zzz-out-meta.osm.gz"]


def test_a_boundary_is_preferred_to_its_centre_but_not_to_a_better_match(services):
    centre = match(50, 10, "Exton centre", ("place", "town"))
    services.nominatim.will(reply([centre, town()]), reply([centre, town(shapely.box(20, 40, 20.1, 40.1))]))
    services.overpass.will(reply(XML))
    Router.from_place("Exton")
    Router.from_place("Exton centre")
    boundary, box = map(outline_asked, services.overpass.requests)
    assert boundary.covers(box)
    assert box.covers(shapely.Point(10, 50))


def test_a_box_is_sent_in_overpass_order(services):
    services.overpass.will(reply(XML))
    assert Router.from_bbox(**BOX, metric="distance").info()["metric"] == "distance"
    assert "(49.9900000,9.9800000,50.0100000,10.0200000)" in services.overpass.requests[0].fields["data"]
    assert not services.nominatim.requests


@pytest.mark.parametrize(
    "mistake", [{"south": 51}, {"east": 181}, {"west": float("nan")}, {"north": "1);"}, {"metric": "fuel"}]
)
def test_a_mistake_sends_nothing(mistake, services):
    with pytest.raises(InputError):
        Router.from_bbox(**BOX | mistake)
    assert not services.overpass.requests


def test_too_large_an_area_is_refused_with_advice(services):
    for download in (
        lambda: Router.from_bbox(**BOX | {"north": 80}),
        lambda: Router.around((50, 10), (52, 13)),
    ):
        with pytest.raises(DownloadError, match=r"km².*extract.*within="):
            download()
    assert not services.overpass.requests


def test_an_unknown_place(services):
    services.nominatim.will(reply([]))
    with pytest.raises(AddressNotFoundError, match="Nowhere"):
        Router.from_place("Nowhere")


@pytest.mark.parametrize(
    ("failure", "wait_s"),
    [
        (reply(status=429, headers={"Retry-After": 45}), 45),
        (reply(status=429, headers={"Retry-After": 2}), 30),
        (reply(status=429, headers={"Retry-After": "soon"}), 30),
        (reply(status=504), 5),
        (reply(status=503, headers={"Retry-After": 12}), 12),
        (cut(XML), 5),
    ],
)
def test_a_passing_failure_is_waited_out(failure, wait_s, services):
    services.overpass.will(failure, reply(XML))
    assert Router.from_bbox(**BOX).info()["restrictions_applied"] == 1
    assert services.clock.waits == [wait_s]


FAILURES = {
    "429": (reply(status=429), "HTTP 429", 4),
    "long wait": (reply(status=429, headers={"Retry-After": 1800}), "30 minutes", 1),
    "504": (reply(status=504), "HTTP 504", 4),
    "406": (reply(status=406), "HTTP 406.*User-Agent", 1),
    "403": (reply(status=403), "HTTP 403", 1),
    "400": (reply("<p><strong>Error</strong>: line 2: parse error </p>", 400), "line 2: parse error", 1),
    "cut": (cut(XML), "broke off", 4),
    "hung up": (lambda handler: None, "could not be reached", 1),
    "short": (reply(XML[:-10]), "cannot be read", 1),
    "silent": (stalled(), "sent nothing", 1),
    "stalled": (stalled(XML[:100]), "sent nothing", 1),
    "remark": (reply(XML.replace("</osm>", f"<remark>{TIMED_OUT}</remark></osm>")), "timed out", 1),
    "JSON remark": (reply({"elements": [], "remark": TIMED_OUT}), "timed out", 1),
    "empty": (reply('<osm version="0.6"/>'), "no streets", 1),
    "portal": (reply("<html><body>Sign in</body></html>"), "cannot be read", 1),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_bounded_and_caches_nothing(name, services, tmp_path, monkeypatch):
    failure, message, attempts = FAILURES[name]
    if message == "sent nothing":
        monkeypatch.setattr(overpass, "READ_TIMEOUT_S", 0.3)
    services.overpass.will(failure)
    with pytest.raises(DownloadError, match=message) as caught:
        Router.from_bbox(**BOX)
    assert str(tmp_path) not in str(caught.value)
    assert len(services.overpass.requests) == attempts
    assert not kept(tmp_path)


def test_a_pause_outlasts_the_process_that_was_asked_for_it(services):
    services.overpass.will(reply(status=429, headers={"Retry-After": 1800}))
    for _ in range(2):
        service._not_before.clear()
        with pytest.raises(DownloadError, match="30 minutes"):
            Router.from_bbox(**BOX)
    assert len(services.overpass.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", ["504", "cut", "empty"])
def test_a_failed_refresh_keeps_the_old_data(name, services, tmp_path):
    services.nominatim.will(reply([town()]), reply([town(shapely.Point(10, 50).buffer(0.02))]))
    services.overpass.will(reply(XML), FAILURES[name][0])
    first, before = run("info", "--place", "Exton"), kept(tmp_path)
    failed = run("info", "--place", "Exton", "--refresh")
    assert (first.status, failed.status, failed.out) == (0, 1, "")
    assert kept(tmp_path) == before
    assert run("info", "--place", "Exton").out == first.out


def test_a_refresh_replaces_the_data(services):
    services.overpass.will(reply(XML), reply(XML.replace("bollard", "entrance")))
    cities = [Router.from_bbox(**BOX, refresh=refresh) for refresh in (False, True, False)]
    assert [TOWN.spell(TOWN.route(city, "ae")) for city in cities] == ["abcfe", "ade", "ade"]
    assert len(services.overpass.requests) == 2


@pytest.mark.slow
def test_route_online_downloads_around_its_stops_then_works_offline(services, tmp_path):
    start, end = house(*TOWN.points["a"], "High Street", "1"), house(*TOWN.points["f"], "Far Road", "9")
    services.nominatim.will(reply([start]), reply([end]))
    services.overpass.will(reply(XML))
    arguments = "route", "1 High Street, Exton", "9 Far Road, Exton", "--online", "--json"
    first = run(*arguments)
    assert first.status == 0, first.err
    assert json.loads(first.out)["stops"][1]["label"] == "9, Far Road, Exton"
    assert services.clock.waits == [1]

    second = python("-X", "importtime", "-m", "router", *arguments, cwd=tmp_path)
    assert (second.status, second.out) == (0, first.out)
    assert not re.search(r"\| +(geopy|requests)$", second.err, re.MULTILINE)
    assert (len(services.nominatim.requests), len(services.overpass.requests)) == (2, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["route", "a", "b"], "--online"),
        (["info", "--online"], "--place"),
        (["info", "--sample", "--place", "Exton"], "one of"),
        (["info", "--sample", "--refresh"], "--refresh"),
        (["info", "--place", "Exton", "--within", "1,2,3,4"], "--network"),
        (["info", "--place", " "], "name of a place"),
    ],
)
def test_options_that_make_no_sense_send_nothing(arguments, message, services):
    status, _, err = run(*arguments)
    assert status == 1
    assert message in err
    assert not services.nominatim.requests + services.overpass.requests
