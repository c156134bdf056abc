"""OSRM's HTTP API, version 1. Here, and nowhere else in the package, a point is written lon, lat."""

import re
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.server.osrm import posted
from router.server.osrm.call import Call
from router.server.osrm.services import match, nearest, route, table, trip
from router.server.replies import Refusal, json_reply
from router.server.site import Site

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
            coordinates, query = await posted.coordinates_and_query(request, service)
        else:
            coordinates, query = _coordinates_and_query(request)
        call = Call(site, service, request.path_params["profile"], coordinates, query)
        work, queue = SERVICES[service](call)
        return await queue(request, work) if queue else json_reply(work())

    return [
        Route("/{service}/{version}/{profile}/{coordinates:path}", answer, methods=["GET", "POST"]),
        Route("/{service}/{version}/{profile}", answer, methods=["POST"]),
    ]


def _coordinates_and_query(request: Request) -> tuple[str, bytes]:
    """Clients leave a polyline's "?" unescaped, which puts the rest of it into the query string."""
    start = request.path_params["coordinates"]
    query = request.scope["query_string"]
    if start.startswith("polyline") and ")" not in start and (rest := _REST_OF_POLYLINE.fullmatch(query)):
        return f"{start}?{unquote(rest[1])}", rest[2] or b""
    return start, query
