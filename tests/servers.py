"""Real HTTP servers on loopback that stand in for Overpass, Nominatim and Geofabrik.

A test queues replies, each a function of the request handler. The last one repeats.
"""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

import pytest

from router.core import service


class Request(NamedTuple):
    method: str
    path: str
    fields: dict
    agent: str


def reply(body="", status=200, headers=(), length=None):
    data = body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()

    def send(handler):
        handler.send_response(status)
        for name, value in {"Content-Length": length or len(data), **dict(headers)}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return send


def cut(body):
    """Promise the whole body, send half and hang up."""
    return reply(body[: len(body) // 2], length=len(body))


def stalled(start=None):
    """Fall silent, before the headers or after the start of the body."""

    def send(handler):
        if start:
            reply(start, length=len(start) + 1)(handler)
        handler.server.closing.wait(10)

    return send


def match(lat, lon, label, kind=("place", "house"), address=None, **more):
    """One entry of a Nominatim search reply."""
    box = [str(side) for side in (lat - 0.001, lat + 0.001, lon - 0.001, lon + 0.001)]
    fields = {"osm_type": "node", "osm_id": 1, "class": kind[0], "type": kind[1], "address": address or {}}
    return {"lat": str(lat), "lon": str(lon), "display_name": label, "boundingbox": box, **fields, **more}


def house(lat, lon, road, number, **more):
    return match(lat, lon, f"{number}, {road}, Exton", address={"road": road, "house_number": number}, **more)


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, server = urlsplit(self.path), self.server
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = dict(parse_qsl(form or url.query))
        server.requests.append(Request(self.command, url.path, fields, self.headers["User-Agent"]))
        with contextlib.suppress(ConnectionError):
            (server.replies.pop(0) if len(server.replies) > 1 else server.replies[0])(self)

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.closing = [], [reply(status=500)], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def will(self, *replies):
        self.replies = list(replies)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Clock:
    """Notes each wait, and lets it pass at once."""

    def __init__(self):
        self.now, self.waits = float(int(time.time()) - 10_000), []

    def time(self):
        return self.now

    def sleep(self, seconds):
        self.waits.append(seconds)
        self.now += seconds


class Services(NamedTuple):
    overpass: Server
    nominatim: Server
    clock: Clock


@pytest.fixture(name="services")
def services_fixture(monkeypatch, tmp_path):
    """Both servers, a clock that never sleeps, and an empty cache in tmp_path / "cache"."""
    with Server() as overpass, Server() as nominatim:
        monkeypatch.setenv("ROUTER_OVERPASS_URL", f"http://{overpass.host}/api/interpreter")
        monkeypatch.setenv("ROUTER_NOMINATIM_URL", f"http://{nominatim.host}")
        monkeypatch.setenv("ROUTER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(service, "time", clock := Clock())
        monkeypatch.setattr(service, "_not_before", {})
        yield Services(overpass, nominatim, clock)
