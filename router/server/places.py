"""The services that OSRM lacks: /geocode, /isochrone and /health."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

import router
from router.geocode.locating import locate
from router.router import Router
from router.server import limits, options
from router.server.query import Query
from router.server.replies import json_reply
from router.server.site import Site


def routes(site: Site) -> list[BaseRoute]:
    async def geocode(request: Request) -> Response:
        query = Query(request.scope["query_string"], options.SERVICES["geocode"].options)
        city = site.city(query.given(options.PROFILE))
        text = query[options.Q]
        if query[options.SUGGEST]:
            return await site.light(
                request, lambda: {"places": city._engine.prepared.addresses.suggest(text)}
            )
        return await site.light(request, lambda: _found(city, text))

    async def isochrone(request: Request) -> Response:
        query = Query(request.scope["query_string"], options.SERVICES["isochrone"].options)
        city = site.city(query.given(options.PROFILE))
        origin = query[options.ORIGIN]
        minutes = query[options.MINUTES]
        toward = query[options.TOWARD]
        limits.at_most(limits.ISOCHRONES, len(minutes), "values of minutes")
        limits.at_most(limits.MINUTES, max(minutes), "minutes")
        when = query.given(options.DEPART)
        return await site.heavy(
            request, lambda: site.at(city, when).isochrones(origin, minutes, toward=toward).__geo_interface__
        )

    async def health(request: Request) -> Response:
        maps = {profile: {"bounds": city._engine.network.bounds} for profile, city in site.cities.items()}
        return json_reply({"status": "ok", "version": router.__version__, "profiles": maps})

    return [Route(f"/{endpoint.__name__}", endpoint) for endpoint in (geocode, isochrone, health)]


def _found(city: Router, text: str) -> dict[str, Any]:
    lat, lon, place = locate(text, city.geocode)
    return {"places": [place or city.reverse((lat, lon))]}
