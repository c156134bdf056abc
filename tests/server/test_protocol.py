"""Small routes are answered without the application. No client may be able to tell."""

import socket
import time
from http.client import HTTPResponse
from urllib.parse import urlsplit

import pytest

from router import Router
from router.engine.engine import Engine
from router.server.protocol import Express, Protocol
from serving import serving

TRIP = "24.9385,60.1652;24.9505,60.1745"


@pytest.fixture(scope="module")
def address():
    with serving(Router.sample()) as base:
        yield "127.0.0.1", urlsplit(base).port


@pytest.fixture
def at_once(monkeypatch):
    """The requests that did not reach the application."""
    answered, reply = [], Express.reply

    def noting(self, data, headers):
        if found := reply(self, data, headers):
            answered.append(data)
        return found

    monkeypatch.setattr(Express, "reply", noting)
    return answered


def request(path=f"/route/v1/driving/{TRIP}", headers="Host: localhost:5000"):
    return f"GET {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()


def read(connection):
    reply = HTTPResponse(connection)
    reply.begin()
    return reply.status, {**dict(reply.getheaders()), "date": "date" in reply.headers}, reply.read()


def ask(address, data):
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(data)
        return read(connection)


@pytest.mark.parametrize(
    ("data", "is_plain"),
    [
        (request(), True),
        (request(f"/route/v1/car/{TRIP.replace(';', '%3B')}.json?steps=true&geometries=geojson"), True),
        (request(f"/route/v1/car/{TRIP};{TRIP}?waypoints=0;3&radiuses=50;;;&overview=full"), True),
        (request(headers="host:127.0.0.1\r\nConnection: Close\r\nOrigin: https://example.org"), True),
        (request(f"/route/v1/car/{TRIP}?annotations=true"), True),
        (request("/nearest/v1/car/24.9385,60.1652?number=3"), True),
        (request("/nearest/v1/car/24.9385,60.1652?exclude=toll"), False),
        (request(f"/nearest/v1/car/{TRIP}"), False),
        (request(headers="Host: maps.example"), False),
        (request(headers="Host: maps.example\r\nHost: localhost"), False),
        (request(headers="Accept: */*"), False),
        (request(headers="Host: localhost\r\nContent-Length: 0"), False),
        (request(f"/route/v1/car/{TRIP}?alternatives=true"), True),
        (request(f"/route/v1/car/{TRIP}?steps=maybe"), False),
        (request(f"/route/v1/car/{TRIP}?steps=true#end"), False),
        (request(f"/route/v1/boat/{TRIP}"), False),
        (request("/route/v1/car/0,0;1,1"), False),
    ],
)
def test_the_reply_is_the_applications(address, at_once, monkeypatch, data, is_plain):
    reply = ask(address, data)
    assert at_once == [data] * is_plain
    monkeypatch.setattr(Express, "reply", lambda *_: None)
    assert ask(address, data) == reply


def test_a_body_that_reads_like_a_request_is_not_answered(address, at_once):
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(request("/health", f"Host: localhost\r\nContent-Length: {len(request())}"))
        assert b"version" in read(connection)[2]
        connection.sendall(request())
        time.sleep(0.1)  # so that it arrives by itself
        connection.sendall(request("/health"))
        assert b"version" in read(connection)[2] and not at_once


def test_replies_keep_the_order_of_their_requests(address, monkeypatch):
    tabulate = Engine.table
    monkeypatch.setattr(Engine, "table", lambda *given, **named: time.sleep(0.3) or tabulate(*given, **named))
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(request(f"/table/v1/car/{TRIP}"))
        time.sleep(0.1)
        connection.sendall(request(headers="Host: localhost\r\nConnection: close"))
        replies = connection.makefile("rb").read()
    assert replies.index(b'"durations"') < replies.index(b'"routes"')


@pytest.mark.slow
def test_a_busy_connection_stays_open_and_an_idle_one_does_not(address, at_once, monkeypatch):
    monkeypatch.setattr("router.server.protocol.STALLED_S", 1)
    with socket.create_connection(address, timeout=30) as connection:
        for _ in range(8):
            connection.sendall(request())
            assert read(connection)[0] == 200
            time.sleep(0.2)
        assert len(at_once) == 8 and connection.recv(1) == b""


def test_a_client_that_is_dropped_with_several_requests_unanswered_is_no_failure(monkeypatch, capfd):
    tabulate = Engine.table
    with serving(Router.sample()) as base:
        monkeypatch.setattr("router.server.protocol.STALLED_S", 0.1)
        monkeypatch.setattr(Protocol, "_drop_if_stalled", lambda self, _: self.transport.abort())
        monkeypatch.setattr(
            Engine, "table", lambda *given, **named: time.sleep(0.3) or tabulate(*given, **named)
        )
        with socket.create_connection(("127.0.0.1", urlsplit(base).port), timeout=30) as connection:
            connection.sendall(2 * request(f"/table/v1/car/{TRIP}"))
            assert connection.recv(1) == b""
    assert capfd.readouterr().err == ""


def test_requests_sent_ahead_are_all_answered_but_few_are_held(address, monkeypatch):
    held, complete = [], Protocol.on_headers_complete
    monkeypatch.setattr(
        Protocol, "on_headers_complete", lambda self: held.append(len(self.pipeline)) or complete(self)
    )
    posted = b"POST /route/v1/car HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    body = b'{"coordinates": [[24.9385, 60.1652], [24.9505, 60.1745]]}'.ljust(3000)
    posted += b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(
            (request() * 100 + posted) * 2 + request(headers="Host: localhost\r\nConnection: close")
        )
        assert connection.makefile("rb").read().count(b'"routes"') == 203
    assert max(held) < 20


def test_a_client_that_never_sends_its_body_is_dropped(address, monkeypatch):
    monkeypatch.setattr("router.server.protocol.STALLED_S", 0.1)
    head = b"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n"
    with socket.create_connection(address, timeout=30) as connection:
        connection.sendall(b"POST /route/v1/car HTTP/1.1\r\n" + head)
        assert connection.recv(1) == b""
