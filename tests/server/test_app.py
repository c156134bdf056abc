"""The server's own services, its guards, and the command."""

import gc
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import combinations
from urllib.parse import quote, urlencode, urlsplit

import numpy as np
import psutil
import pytest
import shapely

from command import run
from drawing import Drawing
from router import InputError, Router
from router.engine.engine import Engine
from router.graph.streets import STEPS, WELL_CONNECTED
from router.profiles.built_in import CAR
from router.server import create_app, running
from router.server.options import SERVICES
from router.server.protocol import Protocol
from router.server.site import KEPT_SCENARIOS, Site
from serving import fetch, get, serving

TRIP = "24.9385,60.1652;24.9505,60.1745"


@pytest.fixture(scope="module")
def city():
    return Router.sample()


@pytest.fixture(scope="module")
def url(city):
    with serving(city) as base:
        yield base


def test_geocode(city, url):
    place = city.geocode("Bulevardi 14")
    for text in ("14 bulevardi", f"{place.lat}, {place.lon}"):
        (found,) = get(f"{url}/geocode?q={quote(text)}")["places"]
        assert (found["label"], found["lat"], found["precision"]) == (place.label, place.lat, "house")
    assert get(f"{url}/geocode?q=Bulev&suggest=true")["places"][0]["label"] == "Bulevardi"
    refusal = get(f"{url}/geocode?q=Bulevardi+14,+Paris")
    assert (refusal["code"], refusal["suggestions"]) == ("AddressNotFound", ["Bulevardi 14"])
    assert get(f"{url}/geocode")["message"] == "The option q is missing."


def test_isochrone(city, url):
    features = get(f"{url}/isochrone?origin=Bulevardi+14&minutes=2,1&toward=true")["features"]
    for feature, area in zip(features, city.isochrones("Bulevardi 14", [1, 2], toward=True), strict=True):
        assert shapely.geometry.shape(feature["geometry"]).equals(area.polygon)
    assert get(f"{url}/isochrone?origin=Bulevardi+14&minutes=1,2,3,4,5,6,7")["code"] == "TooBig"
    assert get(f"{url}/isochrone?origin=Bulevardi+14&minutes=1e99")["code"] == "TooBig"


def test_an_origin_is_never_read_as_a_file(url, tmp_path):
    (tmp_path / "own.csv").write_text("address\nBulevardi 14\n")
    assert "features" not in get(f"{url}/isochrone?origin={tmp_path.as_posix()}/own.csv")


def test_every_example_in_the_description_works(url):
    assert list(get(f"{url}/health")["profiles"]) == ["car"]
    paths = get(f"{url}/openapi.json")["paths"]
    assert {path.split("/")[1] for path in paths} == set(SERVICES)
    for path, item in paths.items():
        if "{coordinates}" in path:
            example = item["get"]["parameters"][1]["schema"]["example"]
            reply = get(url + path.format(profile="car", coordinates=example))
            schema = item["get"]["responses"]["200"]["content"]["application/json"]["schema"]
            assert reply["code"] == "Ok" and set(reply) <= set(schema["properties"])


def test_every_default_in_the_description_changes_nothing(url):
    for path, item in get(f"{url}/openapi.json")["paths"].items():
        if "{coordinates}" in path:
            _, coordinates, *options = item["get"]["parameters"]
            plain = url + path.format(profile="car", coordinates=coordinates["schema"]["example"])
            defaults = {
                each["name"]: each["schema"]["default"] for each in options if "default" in each["schema"]
            }
            texts = {
                name: ",".join(v) if isinstance(v, list) else str(v).lower() for name, v in defaults.items()
            }
            assert texts and get(f"{plain}?{urlencode(texts)}") == get(plain)


def test_the_api_page_works_offline(browser, url):
    page, elsewhere = browser.new_page(), []
    page.route(
        lambda asked: not asked.startswith(url), lambda route: (elsewhere.append(route), route.abort())
    )
    page.goto(f"{url}/docs")
    page.get_by_text("The nearest streets").first.click()
    with page.expect_response(re.compile("/nearest/")) as reply:
        page.get_by_role("button", name="Execute").click()
    assert reply.value.json()["code"] == "Ok" and not elsewhere


def test_foreign_hosts_and_origins_are_shut_out_unless_named(city, url):
    assert [
        fetch(f"{url}/health", Host=host).status for host in ("localhost:1", "[::1]", "evil.example")
    ] == [200, 200, 400]
    assert "access-control-allow-origin" not in fetch(f"{url}/health", Origin="https://a.example").headers
    with serving(city, origins=["https://a.example"]) as shared:
        for origin, allowed in (("https://a.example",) * 2, ("https://b.example", None)):
            for path in ("health", "geocode"):  # a refusal must be readable too
                assert (
                    fetch(f"{shared}/{path}", Origin=origin).headers["access-control-allow-origin"] == allowed
                )


def test_hosts_and_origins_may_be_named_as_they_are_copied(city):
    hosts = ["https://Maps.example:8443/", "*.b.example", "127.0.0.1:5000"]
    with serving(city, hosts=hosts, origins=["HTTPS://A.example:443/page.html"]) as base:
        asked = ("maps.example", "a.b.example:80", "ab.example", "maps.example.evil.example")
        assert [fetch(f"{base}/health", Host=host).status for host in asked] == [200, 200, 400, 400]
        assert b"--allow-host" in fetch(f"{base}/health", Host="c.example").read()
        assert fetch(f"{base}/health", Origin="https://a.example").headers["access-control-allow-origin"]
    for wrong in (
        {"hosts": ["a*"]},
        {"hosts": ["a,b"]},
        {"origins": ["a.example"]},
        {"origins": ["http://a:b"]},
    ):
        with pytest.raises(InputError, match="Give one like"):
            create_app(city, **wrong)


def test_the_host_is_checked_on_any_loopback_address():
    with running.listen("127.0.0.1", 0) as listener:
        assert set(running.hosts_for(listener, ["maps.example"])) == {
            "127.0.0.1",
            "localhost",
            "[::1]",
            "maps.example",
        }
        assert "*" not in running.hosts_for(listener, [])


def test_no_request_names_a_file_or_reaches_the_geocoder(url):
    assert {
        fetch(f"{url}/{path}").status for path in ("docs/index.j2", "static/..%2Fapp.py", "static/../app.py")
    } <= {400, 404}
    assert fetch(f"{url}/route/v1/car/{TRIP}", "PUT").status == 405
    with serving(Router.sample(geocoder="nominatim")) as base:  # asking it would give a DownloadError
        assert get(f"{base}/geocode?q=Nowhere+Road+1")["code"] == "AddressNotFound"


def test_a_head_without_end_is_cut_off(url):
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=30) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: " + b"x" * 64_000)
        assert b"TooBig" in connection.recv(1000)


@pytest.mark.parametrize("sent", [b"", b"GET /health HTTP/1.1\r\nHost: loc"])
def test_a_client_that_never_asks_is_dropped(url, monkeypatch, sent):
    monkeypatch.setattr("router.server.protocol.STALLED_S", 0.2)
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=30) as connection:
        connection.sendall(sent)
        assert connection.recv(1) == b""


@pytest.mark.slow
def test_a_client_that_never_reads_is_dropped(url, monkeypatch):
    monkeypatch.setattr("router.server.protocol.STALLED_S", 0.5)
    dropped, lost = threading.Event(), Protocol.connection_lost
    path = f"/table/v1/car/{';'.join([TRIP] * 500)}?annotations=duration,distance"  # over 10 MB of reply
    with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60) as connection:

        def note_loss(protocol, error):
            lost(protocol, error)
            if protocol.client == address:
                dropped.set()

        address = connection.getsockname()
        monkeypatch.setattr(Protocol, "connection_lost", note_loss)
        connection.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert dropped.wait(60)
        reply = connection.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 200") and not reply.endswith(b"]}")


def test_a_client_may_wait_for_slow_work(url, monkeypatch):
    def slowly(*_):
        time.sleep(1)
        raise InputError("Worth the wait.")

    monkeypatch.setattr("router.server.protocol.STALLED_S", 0.3)
    monkeypatch.setattr(Router, "geocode", slowly)
    assert get(f"{url}/geocode?q=here")["message"] == "Worth the wait."


def test_few_maps_with_excluded_roads_are_kept(city):
    site = Site([city])
    choices = [
        frozenset(kinds) for size in (1, 2) for kinds in combinations(("toll", "ferry", "motorway"), size)
    ]
    maps = [weakref.ref(site.avoiding(site.city("car"), kinds)) for kinds in choices]
    gc.collect()
    assert sum(kept() is not None for kept in maps) == KEPT_SCENARIOS < len(choices)
    assert site.avoiding(site.city("car"), choices[-1]) is maps[-1]()


def test_large_tables_do_not_hold_up_routes(url, monkeypatch):
    begun, released = threading.Event(), threading.Event()
    tabulate = Engine.table

    def slowly(*arguments, **options):
        begun.set()
        assert released.wait(30)
        return tabulate(*arguments, **options)

    monkeypatch.setattr(Engine, "table", slowly)
    with ThreadPoolExecutor() as pool:
        tables = [pool.submit(get, f"{url}/table/v1/car/" + ";".join([TRIP] * 100)) for _ in range(4)]
        assert begun.wait(30)
        for option in ("", "steps=true", "alternatives=true", "exclude=toll"):
            assert get(f"{url}/route/v1/car/{TRIP}?{option}")["code"] == "Ok"
        assert get(f"{url}/planner/routes?from=Bulevardi+14&to=Unioninkatu+45")["routes"]
        assert not any(table.done() for table in tables)
        released.set()
        durations = tables[0].result()["durations"]
    assert durations == [durations[0][:2] * 100, durations[1][:2] * 100] * 100


def test_work_is_dropped_if_its_client_leaves(city, monkeypatch):
    begun, released = [], threading.Event()
    monkeypatch.setattr("router.server.site.thread_count", lambda _: 1)

    def slowly(self, origin, *_, **__):
        begun.append(origin)
        assert released.wait(30)
        raise InputError("Enough.")

    with serving(city) as base:
        monkeypatch.setattr(Router, "isochrones", slowly)  # not before, since starting up draws one
        for origin in (b"first", b"second"):
            with socket.create_connection(("127.0.0.1", int(base.rpartition(":")[2]))) as connection:
                connection.sendall(b"GET /isochrone?origin=%b HTTP/1.1\r\nHost: localhost\r\n\r\n" % origin)
                while not begun:
                    time.sleep(0.01)
                connection.shutdown(socket.SHUT_WR)
                assert connection.recv(1) == b""
            for _ in range(10):  # dropping the work takes the server's loop a few more turns
                get(f"{base}/health")
        released.set()
        assert get(f"{base}/isochrone?origin=third")["message"] == "Enough."
    assert begun == ["first", "third"]


def test_a_failure_is_logged_without_the_request(city, monkeypatch, capfd):
    monkeypatch.setattr(Router, "geocode", lambda self, text: int(text))
    with serving(city) as base:
        assert fetch(f"{base}/geocode?q=Secret+Lane").status == 500
    logged = capfd.readouterr().err
    assert "ValueError" in logged and "Secret" not in logged


@pytest.mark.parametrize("side", ["left", "right"])
def test_each_step_names_the_side_of_the_road(side):
    with serving(Router.sample(CAR.derive(keeps_left=side == "left"))) as base:
        (leg,) = get(f"{base}/route/v1/car/{TRIP}?steps=true")["routes"][0]["legs"]
    assert {step["driving_side"] for step in leg["steps"]} == {side}


def test_one_map_for_each_profile(city):
    with pytest.raises(InputError, match="Two maps have the profile 'car'"):
        create_app([city, city])


@contextmanager
def command(*options, program=("-m", "router")):
    arguments = [sys.executable, *program, "serve", "--sample", "--port", "0", *options]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
        try:
            yield child, next(line.split()[1] for line in child.stdout if line.startswith("Serving"))
        finally:
            child.kill()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "ending", "profiles"),
    [
        ((), signal.SIGINT, ["car", "bike", "foot"]),
        (("--log-requests", "--profile", "foot", "--workers", "2"), signal.SIGTERM, ["foot"]),
    ],
)
@pytest.mark.posix
def test_the_command_logs_only_if_asked_and_stops_cleanly(options, ending, profiles):
    with command(*options) as (child, base):
        assert base.startswith("http://127.0.0.1:") and list(get(f"{base}health")["profiles"]) == profiles
        assert get(f"{base}geocode?q=Bulevardi+14")["places"]
        child.send_signal(ending)
        logged = child.stdout.read()
        assert child.wait() == 0 and "Traceback" not in logged
        line = r"^20\d\d-\d\d-\d\dT\S+ 127.0.0.1 GET /geocode\?q=Bulevardi\+14 200 [\d.]+ ms$"
        assert re.search(line, logged, re.MULTILINE) if options else not logged


@pytest.mark.slow
@pytest.mark.posix
def test_workers_share_the_connections_and_are_replaced():
    with command("--profile", "car", "--workers", "2") as (child, base):
        expected, parent = get(f"{base}route/v1/car/{TRIP}?steps=true"), psutil.Process(child.pid)
        connections = [HTTPConnection(urlsplit(base).netloc, timeout=30) for _ in range(4)]
        for connection in connections:
            connection.request("GET", f"/route/v1/car/{TRIP}?steps=true")
            assert json.load(connection.getresponse()) == expected
        ours = {connection.sock.getsockname() for connection in connections}
        held = [{each.raddr for each in worker.net_connections()} & ours for worker in parent.children()]
        assert list(map(len, held)) == [2, 2]

        parent.children()[0].kill()
        assert "Starting another" in child.stdout.readline()
        assert [get(f"{base}route/v1/car/{TRIP}?steps=true") for _ in range(2)] == [expected] * 2
        child.kill()
        assert child.stdout.read() == ""  # it ends only when the workers have gone too


@pytest.mark.slow
@pytest.mark.posix
def test_a_worker_that_is_held_up_does_not_hold_up_the_others():
    with command("--profile", "car", "--workers", "2") as (child, base):
        assert get(f"{base}health") == get(f"{base}health")
        held_up, address = psutil.Process(child.pid).children()[0], ("127.0.0.1", urlsplit(base).port)
        held_up.suspend()
        try:
            for _ in range(800):  # half of them are more than its channel holds
                socket.create_connection(address, timeout=30).close()
            assert get(f"{base}health") == get(f"{base}health")
        finally:
            held_up.resume()


NO_COMPILING = """
import router.cli
from router.jit.cache import KernelCache
from router.server import running

def new_server(*given, make=running.Server):
    KernelCache.load_overload = None  # from here on, a kernel that is not ready fails its request
    return make(*given)

running.Server = new_server
router.cli.main()
"""


@pytest.mark.slow
def test_no_small_route_waits_for_a_kernel():
    with command("--profile", "car,foot", program=("-c", NO_COMPILING)) as (_, base):
        for profile, flag, is_set, wanted in (
            ("car", WELL_CONNECTED, False, "NoRoute"),
            ("foot", STEPS, True, "Ok"),
        ):
            streets = Router.sample(profile)._engine.network.streets
            rare = streets.edges[(streets.edges["flags"] & flag > 0) == is_set][:200]
            starts = [f"{lon},{lat}" for lat, lon in streets.coordinates(rare["first_point"])]
            urls = [f"{base}route/v1/{profile}/{start};{TRIP};{start}?steps=true" for start in starts]
            # Without a radius, a stop on a street that is cut off moves to the main network.
            urls += [f"{url}&radiuses=1;;;1" for url in urls]
            urls += [
                f"{base}route/v1/{profile}/{TRIP}?annotations=true",
                f"{base}nearest/v1/{profile}/{starts[0]}",
            ]
            codes = {get(url)["code"] for url in urls}
            assert wanted in codes and "InternalError" not in codes


ENDLESS_WORK = """
import time, router.cli, router.server.app, router.server.running
router.server.app.warm_up = lambda city: None  # which would draw an isochrone
router.server.running.FINISH_S = 0.1
router.Router.isochrones = lambda *_, **__: (print("begun", flush=True), time.sleep(600))
router.cli.main()
"""


@pytest.mark.slow
@pytest.mark.posix
def test_ctrl_c_does_not_wait_for_slow_work():
    with (
        command("--profile", "car", program=("-c", ENDLESS_WORK)) as (child, base),
        ThreadPoolExecutor() as pool,
    ):
        reply = pool.submit(fetch, f"{base}isochrone?origin=here")
        assert child.stdout.readline() == "begun\n"
        child.send_signal(signal.SIGINT)
        assert reply.result().status == 503
        assert child.wait(20) == 0 and "Traceback" not in child.stdout.read()


@pytest.mark.slow
def test_a_scenario_fits_each_profile(city, tmp_path):
    ends, walker = [(60.1652, 24.9385), (60.1745, 24.9505)], Router.sample("foot")
    driven = set(city._engine.network.streets.ways["id"].tolist())
    footpath = next(way for way in walker.route(*ends).way_ids[2:] if way not in driven)
    speeds = dict.fromkeys(city.route(*ends).way_ids, 100)
    rows = "".join(f"{way},{kmh},Töölö\n" for way, kmh in speeds.items())
    (tmp_path / "speeds.csv").write_text(f"way_id,speed_kmh,district\n{rows}", "cp1252")
    expected = {"car": city.scenario(speeds=speeds), "foot": walker.scenario(closed=[footpath])}
    options = ("--profile", "car,foot,", "--close", str(footpath), "--speeds", tmp_path / "speeds.csv")
    with command(*options) as (_, base):
        for profile, changed in expected.items():
            reply = get(f"{base}route/v1/{profile}/{TRIP}")
            # OSRM's API puts a stop on the nearest street that is open.
            on_streets = changed._engine.placer.on_streets(np.array(ends), 100.0)[
                ["road_lat", "road_lon"]
            ].tolist()
            assert reply["routes"][0]["duration"] == round(changed.route(*on_streets).duration_s, 1)
            assert reply["scenario"] == changed.info()["scenario"]
    assert "no street 'Nowhere'" in run("serve", "--sample", "--port", 0, "--close", "Nowhere").err


def test_the_command_says_why_it_cannot_start(url):
    assert "Choose another --port" in run("serve", "--sample", "--port", url.rpartition(":")[2]).err
    assert "Leave out --online" in run("serve", "--sample", "--online").err


def test_steps_tell_their_destinations_and_exits(tmp_path):
    motorway, ramp = "highway=motorway", "highway=motorway_link|oneway=yes"
    ways = {
        "abc": motorway,
        "bd": f"{ramp}|ref=A5|junction:ref=12",
        "de": f"{ramp}|ref=A5|destination:ref=A5;B3|destination=Basel;Kehl",
    }
    drawing = Drawing("a   b   c\n        d   e", ways)
    trip = ";".join(f"{lon},{lat}" for lat, lon in map(drawing.points.get, "ae"))
    with serving(drawing.open(tmp_path)) as base:
        depart, off_ramp, _ = get(f"{base}/route/v1/car/{trip}?steps=true")["routes"][0]["legs"][0]["steps"]
    assert (off_ramp["destinations"], off_ramp["exits"]) == ("A5, B3: Basel, Kehl", "12")
    assert not {"destinations", "exits"} & depart.keys()


def test_a_busy_default_port_leads_to_a_free_one_and_a_named_one_does_not(monkeypatch):
    with running.listen("127.0.0.1", 0) as busy:
        port = busy.getsockname()[1]
        monkeypatch.setattr(running, "USUAL_PORTS", [port, 0])
        with running.listen("127.0.0.1", None) as listener:
            assert listener.getsockname()[1] != port
        with pytest.raises(InputError, match="Choose another --port"):
            running.listen("127.0.0.1", port)
