"""Places that are too much for Overpass, against a server on loopback that stands in for Geofabrik."""

import hashlib
import shutil

import pytest
import shapely

from command import run
from router import DownloadError, OutsideMapError, Router
from router.maps import geofabrik
from router.maps.opening import SAMPLE
from servers import Server, cut, match, reply, services_fixture  # noqa: F401

TRIP = "Bulevardi 14", "Unioninkatu 45"
PBF = SAMPLE.read_bytes()
FILE = "/europe/finland/finland-latest.osm.pbf"
UUSIMAA = shapely.box(24, 60, 26, 61)
REGIONS = {
    "Europe": shapely.box(-10, 35, 40, 72),
    "Finland": shapely.box(19, 59.5, 32, 70),
    "Espoo": shapely.box(24.5, 60, 24.8, 60.4),
}


def place(shape):
    outline = shapely.geometry.mapping(shape)
    return reply([match(60.17, 24.94, "Uusimaa, Suomi", ("boundary", "administrative"), geojson=outline)])


def index():
    features = []
    for name, shape in REGIONS.items():
        url = f"{geofabrik.PUBLIC_URL}/europe/{name.lower()}/{name.lower()}-latest.osm.pbf"
        facts = {"id": name.lower(), "name": name, "urls": {"pbf": url}}
        features.append({"properties": facts, "geometry": shapely.geometry.mapping(shape)})
    return reply({"features": [*features, {"properties": {"id": "no outline"}}]})


def checksum(content):
    return reply(f"{hashlib.md5(content).hexdigest()}  finland-latest.osm.pbf\n")


def the_rest(handler):
    start = int(handler.headers["Range"].removeprefix("bytes=").removesuffix("-"))
    assert 0 < start <= len(PBF) // 2
    reply(PBF[start:], 206)(handler)


@pytest.fixture
def mirror(services, monkeypatch):
    """A server whose `files` give the replies for each path, of which the last one repeats."""

    def answer(handler):
        replies = server.files.get(handler.path, [reply(status=404)])
        (replies.pop(0) if len(replies) > 1 else replies[0])(handler)

    with Server() as server:
        server.files = {"/index-v1.json": [index()], FILE: [reply(PBF)], f"{FILE}.md5": [checksum(PBF)]}
        server.will(answer)
        monkeypatch.setenv("ROUTER_GEOFABRIK_URL", f"http://{server.host}/")
        services.nominatim.will(place(UUSIMAA))
        yield server


def downloads(mirror):
    return sum(request.path == FILE for request in mirror.requests)


def test_a_large_place_comes_once_from_the_smallest_extract_that_holds_it(mirror, services, sample, capsys):
    assert Router.from_place("Uusimaa").route(*TRIP).cost == sample.route(*TRIP).cost
    assert f"extract of Finland ({len(PBF) / 1e6:.1f} MB)" in capsys.readouterr().err
    assert run("info", "--place", "Uusimaa").status == 0
    assert [request.path for request in mirror.requests] == ["/index-v1.json", f"{FILE}.md5", FILE]
    assert not services.overpass.requests


def test_the_place_is_cut_out_of_the_extract(mirror, services):
    services.nominatim.will(place(shapely.box(23, 60, 24.93, 61)))
    city = Router.from_place("Uusimaa")
    with pytest.raises(OutsideMapError):
        city.route((60.1665, 24.937), (60.1700, 24.953))


@pytest.mark.parametrize(
    ("name", "shape", "wanted"),
    [
        ("Tapiola", shapely.box(24.6, 60.1, 24.7, 60.2), "Espoo"),
        ("Lapland", shapely.box(17, 66, 30, 69), "Europe"),
        ("finland, Europe", shapely.box(19, 59, 32, 70), "Finland"),  # with more of the sea
        ("Colonial", UUSIMAA | shapely.box(-60, 5, -59, 6), "Finland"),
        ("Atlantis", shapely.box(-40, 30, -5, 40), None),
    ],
)
def test_which_extract_holds_a_place(name, shape, wanted):
    regions = [geofabrik.Region(title, title, "", outline) for title, outline in REGIONS.items()]
    found = geofabrik._smallest_holding(regions, shape, [name])
    assert (found and found.name) == wanted


@pytest.mark.parametrize("second", [the_rest, reply(PBF)], ids=["resumed", "no ranges"])
def test_a_broken_download_goes_on_in_a_later_run(second, mirror):
    mirror.files[FILE] = [cut(PBF), reply(status=500), second]
    with pytest.raises(DownloadError, match="HTTP 500"):
        Router.from_place("Uusimaa")
    assert Router.from_place("Uusimaa").info()["edges"]
    assert downloads(mirror) == 3


def test_a_part_of_an_older_file_is_not_added_to(mirror, tmp_path):
    mirror.files[FILE] = [
        cut(PBF[::-1]),
        lambda handler: reply(PBF, 400 if handler.headers["Range"] else 200)(handler),
    ]
    mirror.files[f"{FILE}.md5"] = [checksum(PBF[::-1]), checksum(PBF)]
    assert Router.from_place("Uusimaa").info()["edges"]
    assert not list(tmp_path.rglob("*.part"))


def test_a_redirection_has_its_own_checksum(mirror):
    mirror.files[FILE] = [reply(status=302, headers={"Location": "/dated.osm.pbf"})]
    mirror.files[f"{FILE}.md5"] = [checksum(b"yesterday's")]
    mirror.files |= {"/dated.osm.pbf": [reply(PBF)], "/dated.osm.pbf.md5": [checksum(PBF)]}
    assert Router.from_place("Uusimaa").info()["edges"]


@pytest.mark.parametrize(
    ("path", "failure", "message"),
    [
        (FILE, reply(PBF[:-1000]), "checksum"),
        (FILE, reply(PBF[:9000] + bytes(9) + PBF[9009:]), "checksum"),
        (FILE, cut(PBF), "broke off"),
        (FILE, reply(status=503), "HTTP 503"),
        (f"{FILE}.md5", reply("<html>Sign in</html>"), "no checksum"),
        ("/index-v1.json", reply("<html>Sign in</html>"), "no list of extracts"),
        ("/index-v1.json", reply([]), "no list of extracts"),
    ],
)
def test_a_bad_download_never_becomes_a_map(path, failure, message, mirror, tmp_path):
    mirror.files[path] = [failure]
    with pytest.raises(DownloadError, match=message):
        Router.from_place("Uusimaa")
    assert not [*tmp_path.rglob("*.pbf"), *tmp_path.rglob("*.router")]


def test_a_refresh_fetches_only_a_newer_file_and_a_bad_one_leaves_the_old(mirror):
    edges = Router.from_place("Uusimaa").info()["edges"]
    Router.from_place("Uusimaa", refresh=True)
    assert downloads(mirror) == 1
    mirror.files[f"{FILE}.md5"] = [checksum(b"newer")]
    with pytest.raises(DownloadError, match="checksum"):
        Router.from_place("Uusimaa", refresh=True)
    assert Router.from_place("Uusimaa").info()["edges"] == edges
    assert downloads(mirror) == 2


def test_a_kept_extract_is_fetched_again_only_if_it_has_changed(mirror, tmp_path):
    edges = Router.from_place("Uusimaa").info()["edges"]
    extract = next(tmp_path.rglob("*.pbf"))
    extract.touch()  # as when the cache is copied to another machine
    Router.from_place("Uusimaa")
    assert len(mirror.requests) == 3
    extract.write_bytes(PBF[:-1000])
    assert Router.from_place("Uusimaa").info()["edges"] == edges
    assert downloads(mirror) == 2


def test_a_disk_without_room_is_found_out_first(mirror, monkeypatch):
    full = shutil.disk_usage(".")._replace(free=9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(DownloadError, match="0 MB free"):
        Router.from_place("Uusimaa")


@pytest.mark.parametrize("reason", ["timed out in", "ran out of memory in"])
def test_a_city_that_is_too_much_for_overpass_comes_from_an_extract(reason, mirror, services):
    services.nominatim.will(place(shapely.box(24.85, 60.1, 25.2, 60.3)))
    services.overpass.will(reply(f'<osm version="0.6"><remark>runtime error: Query {reason}</remark></osm>'))
    for _ in range(2):
        assert Router.from_place("Helsinki").info()["source"] == "finland.osm.pbf"
    assert (len(services.overpass.requests), downloads(mirror)) == (1, 1)
