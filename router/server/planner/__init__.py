"""The route planner: a page, its files, and the JSON that only it reads."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.core.errors import InputError
from router.engine.engine import ALGORITHMS
from router.render.page import MAX_ZOOM
from router.router import Router
from router.server.planner import trips
from router.server.planner.atlas import Atlases
from router.server.planner.files import file_routes
from router.server.planner.settings import page_settings
from router.server.query import Query
from router.server.replies import json_reply
from router.server.site import Site


def routes(site: Site) -> list[BaseRoute]:
    settings = page_settings(site)
    middle_lon: float = settings["middleLon"]
    atlases = Atlases(middle_lon)

    async def get_settings(request: Request) -> Response:
        return json_reply(settings)

    async def get_streets(request: Request) -> Response:
        query, city = _read(site, request, "box", "zoom")
        box, zoom = query.numbers("box"), query.number("zoom")
        if len(box) != 4 or not 0 <= zoom <= MAX_ZOOM:
            raise InputError(f"Give box=left,top,right,bottom in pixels, and a zoom from 0 to {MAX_ZOOM}.")
        return await site.medium(request, lambda: atlases.of(city.engine.network.streets).view(box, zoom))

    async def get_stop(request: Request) -> Response:
        query, city = _read(site, request, "q")
        text = query.text("q")
        return await site.light(lambda: trips.stop(city, text))

    async def get_routes(request: Request) -> Response:
        query, city = _read(site, request, "from", "to")
        start, end = query.text("from"), query.text("to")
        return await site.medium(request, lambda: trips.alternatives(city, start, end))

    async def get_explored(request: Request) -> Response:
        query, city = _read(site, request, "from", "to", "algorithm")
        start, end, algorithm = query.text("from"), query.text("to"), query.choice("algorithm", *ALGORITHMS)
        return await site.heavy(request, lambda: trips.explored(city, start, end, algorithm, middle_lon))

    return [
        *file_routes(),
        Route("/planner/settings", get_settings),
        Route("/planner/streets", get_streets),
        Route("/planner/stop", get_stop),
        Route("/planner/routes", get_routes),
        Route("/planner/explored", get_explored),
    ]


def _read(site: Site, request: Request, *names: str) -> tuple[Query, Router]:
    query = Query(request, (*names, "profile"))
    return query, site.city(query.get("profile"))
