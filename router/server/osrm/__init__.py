"""OSRM's HTTP API, version 1. Here, and nowhere else in the package, a point is written lon, lat."""

import re
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from router.core.errors import RouterError
from router.server.osrm.call import Call
from router.server.osrm.match import match
from router.server.osrm.nearest import nearest
from router.server.osrm.routing import route, trip
from router.server.osrm.table import table
from router.server.replies import Refusal, error_reply
from router.server.site import Site

SERVICES = {service.__name__: service for service in (route, table, nearest, trip, match)}
_PATH = re.compile(f"/({'|'.join(SERVICES)})/v1/([^/]+)/(.*)", re.DOTALL)
_REST_OF_POLYLINE = re.compile(rb"(.*?(?:\)|%29)(?:\.json)?)(?:\?(.*))?")


class Services:
    """Answers the services ahead of Starlette's routing, which takes as long as finding a route does."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self.app, self.site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_get = scope.get("method") in ("GET", "HEAD")
        if not (is_get and (path := _PATH.fullmatch(scope["path"].removeprefix(scope.get("root_path", ""))))):
            return await self.app(scope, receive, send)
        service, profile, coordinates = path.groups()
        if coordinates.startswith("polyline") and ")" not in coordinates:
            coordinates, scope = _with_whole_polyline(coordinates, scope)
        try:
            reply = await SERVICES[service](
                Call(self.site, service, profile, coordinates, Request(scope, receive))
            )
        except RouterError as error:
            reply = error_reply(error)
        await reply(scope, receive, send)


def _with_whole_polyline(start: str, scope: Scope) -> tuple[str, Scope]:
    """Clients leave a polyline's "?" unescaped, which puts the rest of it into the query string."""
    if not (rest := _REST_OF_POLYLINE.fullmatch(scope["query_string"])):
        return start, scope
    return f"{start}?{unquote(rest[1])}", {**scope, "query_string": rest[2] or b""}


def routes(site: Site) -> list[BaseRoute]:
    """Return the route that refuses what looks like a service, but that `Services` has passed on."""

    async def refuse(request: Request) -> Response:
        service, version = request.path_params["service"], request.path_params["version"]
        if service not in SERVICES:
            code = "NotImplemented" if service == "tile" else "InvalidService"
            raise Refusal(code, f"There is no service {service!r:.40}. There are: {', '.join(SERVICES)}.")
        raise Refusal("InvalidVersion", f"There is no version {version!r:.40}, only v1.")

    return [Route("/{service}/{version}/{profile}/{coordinates:path}", refuse)]
