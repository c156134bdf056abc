"""The ASGI application, with the services that OSRM lacks: /geocode, /isochrone and /health."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

import router
from router.core.errors import RouterError
from router.engine.snapping import STOP, new_queue, snap_to_main_network
from router.engine.stops import MAIN_NETWORK_WITHIN_M
from router.geocode.locating import locate
from router.graph.streets import CLOSED, FERRY, WELL_CONNECTED
from router.route.directions.maneuvers import MANEUVER
from router.route.directions.roads import ROAD
from router.route.directions.tidying import add_climbs
from router.router import Router
from router.server import guards, openapi, options, osrm, planner
from router.server.guards import Guard
from router.server.osrm.lines import geometry, simplified
from router.server.osrm.route_objects import segment_measures
from router.server.protocol import Express
from router.server.query import Query
from router.server.replies import Refusal, error_reply, json_reply
from router.server.site import Site

WARM_UP_EDGES = 1000  # the street to warm up on is chosen among the map's first so many edges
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
    names = guards.Hosts(hosts)
    origins = list(map(guards.origin, origins))
    site = Site([cities] if isinstance(cities, Router) else cities, tiles)
    for city in site.cities.values():
        warm_up(city)
    middleware = [Middleware(Guard), Middleware(guards.HostCheck, names)]
    if origins:
        middleware.append(
            Middleware(CORSMiddleware, origins, allow_methods=["GET", "POST"], allow_headers=["*"])
        )
    app = Starlette(
        routes=[*osrm.routes(site), *_own_routes(site), *planner.routes(site), *openapi.routes(site)],
        middleware=middleware,
        exception_handlers={RouterError: _refuse, HTTPException: _refuse_path},
    )
    app.router.redirect_slashes = False
    # Express sends no CORS headers, so it is off when other sites' pages may read the replies.
    app.state.express = None if origins else Express(site, names)
    app.state.profiles = set(site.cities)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, RouterError)
    return error_reply(error)


async def _refuse_path(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    # A GET gets 405 only if its coordinates are missing, since that path is a POST's. That is a bad URL.
    if error.status_code == 405 and request.method != "GET":
        reply = error_reply(Refusal("InvalidMethod", "Use GET or, for OSRM's services, POST."))
        reply.headers.update(error.headers or {})
        return reply
    advice = "A route is /route/v1/driving/lon,lat;lon,lat, and /docs lists the rest."
    is_osrm = request.scope["path"].lstrip("/").partition("/")[0] in osrm.SERVICES
    return error_reply(Refusal("InvalidUrl", f"There is no such path. {advice}"), 400 if is_osrm else 404)


def warm_up(city: Router) -> None:
    """Run each common kind of query once, along one long street, so that its kernels are compiled.

    Small routes are answered on the event loop, where a wait for the compiler would hold up every request.
    """
    network = city._engine.network
    edges = network.streets.edges[:WARM_UP_EDGES]
    is_usable = edges["flags"] & (WELL_CONNECTED | CLOSED | FERRY) == WELL_CONNECTED
    edge = edges[(edges["length_cm"] * is_usable).argmax()]
    ends = network.streets.coordinates(np.array([edge["first_point"], edge["last_point"]]))
    city.matrix(ends)
    city._engine.placer.nearest(ends[0, 0], ends[0, 1], 1, 1)
    for start, end in (ends, ends[::-1]):  # the street may be one-way
        with suppress(RouterError):
            route = city.route(start, end)
            city.alternatives(start, end)
            route.as_dict()
            segment_measures(route._trip, route._trip.shape()[1])
            city.isochrones(start, 0.1)
    geometry(simplified([ends]), "polyline")
    # The queries above miss two kernels: one for routes with stairs or a lift, and one for a cut-off stop.
    add_climbs(np.empty(0, ROAD), np.empty(0, MANEUVER), np.empty(0, MANEUVER))
    snap_to_main_network(network.index, new_queue(network.index), np.empty(0, STOP), MAIN_NETWORK_WITHIN_M)


def _geocoded(city: Router, text: str) -> dict[str, Any]:
    lat, lon, place = locate(text, city.geocode)
    return {"places": [place or city.reverse((lat, lon))]}


def _own_routes(site: Site) -> list[BaseRoute]:
    """Return the routes of the services that OSRM lacks."""

    async def geocode(request: Request) -> Response:
        query = Query(request.scope["query_string"], options.SERVICES["geocode"].options)
        city = site.city(query.given(options.PROFILE))
        text = query[options.Q]
        if query[options.SUGGEST]:
            return await site.light(
                request, lambda: {"places": city._engine.prepared.addresses.suggest(text)}
            )
        return await site.light(request, lambda: _geocoded(city, text))

    async def isochrone(request: Request) -> Response:
        query = Query(request.scope["query_string"], options.SERVICES["isochrone"].options)
        city = site.city(query.given(options.PROFILE))
        origin = query[options.ORIGIN]
        minutes = options.isochrone_minutes(query)
        toward = query[options.TOWARD]
        when = query.given(options.DEPART)
        return await site.heavy(
            request, lambda: site.isochrones(site.at(city, when), origin, minutes, toward)
        )

    async def health(request: Request) -> Response:
        for city in site.cities.values():
            city._engine.network.require_unchanged()  # as every query does
        maps = {profile: {"bounds": city._engine.network.bounds} for profile, city in site.cities.items()}
        return json_reply({"status": "ok", "version": router.__version__, "profiles": maps})

    return [Route(f"/{endpoint.__name__}", endpoint) for endpoint in (geocode, isochrone, health)]
