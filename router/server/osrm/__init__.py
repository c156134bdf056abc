"""OSRM's HTTP API, version 1: its paths, and how a GET or a POST becomes a `Call`.

A POST's JSON is rewritten as the texts of a URL, so that both kinds of request are checked alike. Here, and
nowhere else in the package, a point is written lon, lat.
"""

import re
from typing import Any
from urllib.parse import unquote, urlencode

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.server import options
from router.server.osrm.call import Call
from router.server.osrm.services import match, nearest, route, table, trip
from router.server.query import Choices, Option
from router.server.replies import Refusal, json_reply
from router.server.site import Site

MAX_BODY_BYTES = 1_000_000
SERVICES = {service.__name__: service for service in (route, table, nearest, trip, match)}
_REST_OF_POLYLINE = re.compile(rb"(.*?(?:\)|%29)(?:\.json)?)(?:\?(.*))?")


def routes(site: Site) -> list[BaseRoute]:
    async def answer(request: Request) -> Response:
        service = request.path_params["service"]
        version = request.path_params["version"]
        if service not in SERVICES:
            code = "NotImplemented" if service == "tile" else "InvalidService"
            raise Refusal(code, f"There is no service {service!r:.40}. There are: {', '.join(SERVICES)}.")
        if version != "v1":
            raise Refusal("InvalidVersion", f"There is no version {version!r:.40}, only v1.")
        if request.method == "POST":
            coordinates, query = await _read_post(request, service)
        else:
            coordinates, query = _read_get(request)
        call = Call(site, service, request.path_params["profile"], coordinates, query)
        work, queue = SERVICES[service](call)
        return await queue(request, work) if queue else json_reply(work())

    return [
        Route("/{service}/{version}/{profile}/{coordinates:path}", answer, methods=["GET", "POST"]),
        Route("/{service}/{version}/{profile}", answer, methods=["POST"]),
    ]


def _read_get(request: Request) -> tuple[str, bytes]:
    """Return the coordinates and the query string.

    Clients leave a polyline's "?" unescaped, which puts the rest of the polyline into the query string.
    """
    start = request.path_params["coordinates"]
    query = request.scope["query_string"]
    if start.startswith("polyline") and ")" not in start and (rest := _REST_OF_POLYLINE.fullmatch(query)):
        return f"{start}?{unquote(rest[1])}", rest[2] or b""
    return start, query


async def _read_post(request: Request, service: str) -> tuple[str, bytes]:
    """Return the coordinates and the query string of the GET request that asks for the same."""
    if request.path_params.get("coordinates") or request.scope["query_string"]:
        raise Refusal("InvalidUrl", "A POST has its coordinates and options in its body, and not in its URL.")
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise Refusal("InvalidContentType", "A POST needs the header Content-Type: application/json.")
    members = await _members(request)
    coordinates = _coordinates_text(members.pop("coordinates", None))
    if members.pop("format", "json") != "json":
        raise Refusal("NotImplemented", "The only format is json.")
    if service == "table" and members.get(options.TABLES.name) is True:
        members[options.TABLES.name] = list(options.TABLES.values)
    known = {option.name: option for option in options.SERVICES[service].options}
    texts = {
        name: _text(known.get(name), value) for name, value in members.items() if value not in (None, [])
    }
    return coordinates, urlencode(texts).encode()


async def _members(request: Request) -> dict[str, Any]:
    body = bytearray()
    try:
        async for piece in request.stream():
            body += piece
            if len(body) > MAX_BODY_BYTES:
                raise Refusal("TooBig", f"A request's body may have {MAX_BODY_BYTES:,} bytes.")
        members = orjson.loads(body)
    except (orjson.JSONDecodeError, ClientDisconnect) as error:
        raise Refusal("InvalidQuery", f"The body is not valid JSON: {error}.") from None
    if not isinstance(members, dict):
        raise Refusal("InvalidQuery", "The body must be a JSON object.")
    return members


def _coordinates_text(coordinates: Any) -> str:
    if isinstance(coordinates, str):
        return coordinates
    if not (coordinates and isinstance(coordinates, list) and all(map(_is_pair, coordinates))):
        raise Refusal("InvalidQuery", 'The body needs coordinates: [[lon, lat], …], or "polyline(…)".')
    return ";".join([f"{lon},{lat}" for lon, lat in coordinates])


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and {*map(type, value)} <= {int, float}


def _text(option: Option[Any] | None, value: Any) -> str:
    """Return an option's value as a URL has it: choices are joined by commas, other lists by semicolons."""
    if not isinstance(value, list):
        return _word(value)
    separator = "," if isinstance(option, Choices) else ";"
    return separator.join(",".join(map(_word, each)) if _is_pair(each) else _word(each) for each in value)


def _word(value: Any) -> str:
    if isinstance(value, list | dict):
        raise Refusal("InvalidQuery", "An option is a value or a list of values. A bearing is two numbers.")
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)
