"""The route planner: a page, its files, and the JSON that only it reads."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.core.errors import InputError
from router.engine.engine import ALGORITHMS
from router.render.page import MAX_ZOOM
from router.router import Router
from router.server.options import PROFILE, Q
from router.server.planner import trips
from router.server.planner.atlas import Atlases
from router.server.planner.files import file_routes
from router.server.planner.settings import page_settings
from router.server.query import Choice, Number, Numbers, Option, Query, Text
from router.server.replies import json_reply
from router.server.site import Site

BOX = Numbers("box")
ZOOM = Number("zoom")
FROM = Text("from")
TO = Text("to")
ALGORITHM = Choice("algorithm", default=ALGORITHMS[0], values=ALGORITHMS)


def routes(site: Site) -> list[BaseRoute]:
    settings = page_settings(site)
    middle_lon: float = settings["middleLon"]
    atlases = Atlases(middle_lon)

    async def get_settings(request: Request) -> Response:
        return json_reply(settings)

    async def get_streets(request: Request) -> Response:
        query, city = _read(site, request, BOX, ZOOM)
        box, zoom = query[BOX], query[ZOOM]
        if len(box) != 4 or not 0 <= zoom <= MAX_ZOOM:
            raise InputError(f"Give box=left,top,right,bottom in pixels, and a zoom from 0 to {MAX_ZOOM}.")
        return await site.medium(request, lambda: atlases.view(city.engine.network, box, zoom))

    async def get_stop(request: Request) -> Response:
        query, city = _read(site, request, Q)
        text = query[Q]
        return await site.light(lambda: trips.stop(city, text))

    async def get_routes(request: Request) -> Response:
        query, city = _read(site, request, FROM, TO)
        start, end = query[FROM], query[TO]
        return await site.medium(request, lambda: trips.alternatives(city, start, end))

    async def get_explored(request: Request) -> Response:
        query, city = _read(site, request, FROM, TO, ALGORITHM)
        start, end, algorithm = query[FROM], query[TO], query[ALGORITHM]
        return await site.heavy(request, lambda: trips.explored(city, start, end, algorithm, middle_lon))

    return [
        *file_routes(),
        Route("/planner/settings", get_settings),
        Route("/planner/streets", get_streets),
        Route("/planner/stop", get_stop),
        Route("/planner/routes", get_routes),
        Route("/planner/explored", get_explored),
    ]


def _read(site: Site, request: Request, *options: Option[Any]) -> tuple[Query, Router]:
    query = Query(request, (*options, PROFILE))
    return query, site.city(query.get(PROFILE))
