"""The ASGI application."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response

from router.core.errors import RouterError
from router.engine.snapping import STOP, new_queue, snap_to_main_network
from router.engine.stops import MAIN_NETWORK_WITHIN_M
from router.graph.streets import CLOSED, FERRY, WELL_CONNECTED
from router.route.directions.roads import ROAD
from router.route.directions.tidying import add_climbs
from router.route.directions.vocabulary import MANEUVER
from router.router import Router
from router.server import guards as access
from router.server import openapi, osrm, places, planner
from router.server.express import Express
from router.server.guards import Guard
from router.server.osrm.lines import geometry, simplified
from router.server.replies import Refusal, error_reply
from router.server.site import Site

# Compiling kernels before the first request. Small routes get no thread, so a wait would hold up all.

EDGES_SEEN = 1000  # in looking for a street to try


def warm_up(city: Router) -> None:
    """Run each common kind of query once, along one long street."""
    network = city._engine.network
    edges = network.streets.edges[:EDGES_SEEN]
    is_usable = edges["flags"] & (WELL_CONNECTED | CLOSED | FERRY) == WELL_CONNECTED
    edge = edges[(edges["length_cm"] * is_usable).argmax()]
    ends = network.streets.coordinates(np.array([edge["first_point"], edge["last_point"]]))
    city.matrix(ends)
    city._engine.placer.nearest(ends[0, 0], ends[0, 1], 1, 1)
    for start, end in (ends, ends[::-1]):  # the street may be one-way
        with suppress(RouterError):
            city.route(start, end).as_dict()
            city.isochrones(start, 0.1)
    geometry(simplified([ends]), "polyline")
    # Only routes with steps or a lift need the first of these, and only those that do not exist the second.
    add_climbs(np.empty(0, ROAD), np.empty(0, MANEUVER), np.empty(0, MANEUVER))
    snap_to_main_network(network.index, new_queue(network.index), np.empty(0, STOP), MAIN_NETWORK_WITHIN_M)


# The ASGI application.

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
    names = access.Hosts(hosts)
    origins = list(map(access.origin, origins))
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
