"""The ASGI application."""

from collections.abc import Iterable, Sequence

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from router.core.errors import RouterError
from router.router import Router
from router.server import access, openapi, osrm, places, planner
from router.server.express import Express
from router.server.guard import Guard
from router.server.replies import Refusal, error_reply
from router.server.site import Site
from router.server.warming import warm_up

LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")


def create_app(
    cities: Router | Iterable[Router],
    *,
    hosts: Sequence[str] = LOCAL_HOSTS,
    origins: Sequence[str] = (),
    tiles: str | None = None,
) -> Starlette:
    """Return an ASGI application that serves OSRM's API, the geocoder, isochrones and the planner.

    Args:
        cities: One map for each profile. The first is the default. Any that lacks a hierarchy gets one.
        hosts: The names in the Host header that it answers to; "*" stands for any.
        origins: The other sites whose pages may read its replies; "*" stands for any.
        tiles: A provider's name or a URL, for tiles behind the planner's streets.

    Raises:
        InputError: There is no map, two have one profile, or a host or origin cannot be read.
    """
    names, origins = access.Hosts(hosts), list(map(access.origin, origins))
    site = Site([cities] if isinstance(cities, Router) else cities, tiles)
    for city in site.cities.values():
        warm_up(city)
    middleware = [Middleware(Guard), Middleware(access.HostCheck, names)]
    if origins:
        middleware.append(Middleware(CORSMiddleware, origins, allow_headers=["*"]))
    app = Starlette(
        routes=[route for part in (osrm, places, planner, openapi) for route in part.routes(site)],
        middleware=middleware,
        exception_handlers={RouterError: _refuse, HTTPException: _refuse_path},
    )
    app.router.redirect_slashes = False
    app.state.express = None if origins else Express(site, names)  # it knows nothing of other sites' pages
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, RouterError)
    return error_reply(error)


async def _refuse_path(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        reply = error_reply(Refusal("NotImplemented", "Only GET is supported."), 405)
        reply.headers.update(error.headers or {})
        return reply
    advice = "A route is /route/v1/driving/lon,lat;lon,lat, and /docs lists the rest."
    is_osrm = request.scope["path"].lstrip("/").partition("/")[0] in osrm.SERVICES
    return error_reply(Refusal("InvalidUrl", f"There is no such path. {advice}"), 400 if is_osrm else 404)
