"""A POST gives what the GET with the same options does."""

import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from router.server.osrm import MAX_BODY_BYTES
from serving import get, serving

POINTS = [[24.94118, 60.16577], [24.94303, 60.16523]]
TEXT = "24.94118,60.16577;24.94303,60.16523"


@pytest.fixture(scope="module")
def url(sample):
    with serving(sample) as base:
        yield base


def post(url, body, kind="application/json; charset=utf-8"):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    try:
        return json.load(urlopen(Request(url, data, {"Content-Type": kind}), timeout=60))
    except HTTPError as reply:
        return json.load(reply) | {"status": reply.status}


@pytest.mark.parametrize(
    ("service", "members", "query"),
    [
        ("route", {"format": "json", "exclude": [], "hints": [None, None]}, ""),
        ("route", {"steps": True, "annotations": ["nodes", "speed"]}, "steps=true&annotations=nodes,speed"),
        ("route", {"bearings": [None, [90, 90]], "waypoints": [0, 1]}, "bearings=;90,90"),
        ("route", {"radiuses": [80.5, "unlimited"], "approaches": ["curb", None]}, "approaches=curb;"),
        ("table", {"annotations": True, "sources": [1]}, "annotations=duration,distance&sources=1"),
        ("match", {"timestamps": [0, 20], "overview": False}, "timestamps=0;20&overview=false"),
        ("trip", {"roundtrip": False}, "roundtrip=false"),
    ],
)
def test_the_reply_is_that_of_a_get(url, service, members, query):
    reply = post(f"{url}/{service}/v1/driving", {"coordinates": POINTS, **members})
    assert reply["code"] == "Ok" and reply == get(f"{url}/{service}/v1/driving/{TEXT}?{query}")


def test_a_body_may_be_longer_than_a_url(url):
    body = json.dumps({"coordinates": POINTS}).encode()
    assert post(f"{url}/route/v1/car/", body.ljust(MAX_BODY_BYTES))["code"] == "Ok"
    assert post(f"{url}/route/v1/car/", body.ljust(MAX_BODY_BYTES + 1))["code"] == "TooBig"


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        [],
        {},
        {"coordinates": [[1, 2, 3], [1, 2]]},
        {"coordinates": [[True, False], [1, 2]]},
        {"coordinates": POINTS, "step": True},
        {"coordinates": POINTS, "steps": "yes"},
        {"coordinates": POINTS, "bearings": [[[1]], {}]},
    ],
)
def test_a_bad_body_is_refused(url, body):
    assert post(f"{url}/route/v1/car", body)["code"] == "InvalidQuery"


def test_a_body_must_be_json_and_hold_the_whole_request(url):
    assert post(f"{url}/route/v1/car", {"coordinates": POINTS}, "text/plain")["status"] == 415
    assert post(f"{url}/route/v1/car?steps=true", {"coordinates": POINTS})["code"] == "InvalidUrl"
    assert get(f"{url}/route/v1/car")["code"] == "InvalidUrl"
