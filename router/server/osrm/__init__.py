"""OSRM's HTTP API, version 1. Here, and nowhere else in the package, a point is written lon, lat."""

import re
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.server.osrm.call import Call
from router.server.osrm.match import match
from router.server.osrm.nearest import nearest
from router.server.osrm.routing import route, trip
from router.server.osrm.table import table
from router.server.replies import Refusal
from router.server.site import Site

SERVICES = {service.__name__: service for service in (route, table, nearest, trip, match)}
_REST_OF_POLYLINE = re.compile(rb"(.*?(?:\)|%29)(?:\.json)?)(?:\?(.*))?")


def routes(site: Site) -> list[BaseRoute]:
    async def answer(request: Request) -> Response:
        service, version = request.path_params["service"], request.path_params["version"]
        if service not in SERVICES:
            code = "NotImplemented" if service == "tile" else "InvalidService"
            raise Refusal(code, f"There is no service {service!r:.40}. There are: {', '.join(SERVICES)}.")
        if version != "v1":
            raise Refusal("InvalidVersion", f"There is no version {version!r:.40}, only v1.")
        return await SERVICES[service](Call(site, service, _with_whole_polyline(request)))

    return [Route("/{service}/{version}/{profile}/{coordinates:path}", answer)]


def _with_whole_polyline(request: Request) -> Request:
    """Clients leave a polyline's "?" unescaped, which puts the rest of it into the query string."""
    start = request.path_params["coordinates"]
    if not start.startswith("polyline") or ")" in start:
        return request
    if not (rest := _REST_OF_POLYLINE.fullmatch(request.scope["query_string"])):
        return request
    path_params = {**request.path_params, "coordinates": f"{start}?{unquote(rest[1])}"}
    scope = {**request.scope, "path_params": path_params, "query_string": rest[2] or b""}
    return Request(scope, request.receive)
