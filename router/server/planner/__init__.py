"""The route planner: a page, its files, and the JSON that only it reads."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from router.core.errors import InputError
from router.engine.engine import ALGORITHMS
from router.graph.info import AVOIDABLE
from router.output.backdrop import closures_in
from router.output.page import MAX_ZOOM
from router.router import Router
from router.server.options import ARRIVE, DEPART, MINUTES, ORIGIN, PROFILE, TOWARD, Q, isochrone_minutes
from router.server.planner import trips
from router.server.planner.atlas import Atlases
from router.server.planner.settings import MAX_VIA, file_routes, page_settings
from router.server.query import Choice, Choices, Count, Number, Numbers, Option, Query, Text
from router.server.replies import at_most, json_reply
from router.server.site import Site

BOX = Numbers("box")
ZOOM = Number("zoom")
FROM = Text("from")
VIA = Text("via", default="")  # a stop on each line
TO = Text("to")
AVOID = Choices("avoid", default="", values=tuple(AVOIDABLE))
RANK = Count("route", default="1")
FORMAT = Choice("format", values=("html", "gpx"))
ALGORITHM = Choice("algorithm", default=ALGORITHMS[0], values=ALGORITHMS)


def routes(site: Site) -> list[BaseRoute]:
    settings = page_settings(site)
    middle_lon: float = settings["middleLon"]
    atlases = Atlases(middle_lon)

    async def get_settings(request: Request) -> Response:
        return json_reply(settings)

    async def get_streets(request: Request) -> Response:
        query, city = _read(site, request, BOX, ZOOM)
        box, zoom = _view(query)
        return await site.medium(request, lambda: atlases.view(city._engine.network, box, zoom))

    async def get_closures(request: Request) -> Response:
        query, city = _read(site, request, BOX, ZOOM)
        box, zoom = _view(query)
        return await site.medium(request, lambda: closures_in(city._engine.network, box, zoom, middle_lon))

    async def get_stop(request: Request) -> Response:
        query, city = _read(site, request, Q)
        text = query[Q]
        return await site.light(request, lambda: trips.stop(city, text))

    async def get_routes(request: Request) -> Response:
        query, city = _read(site, request, FROM, VIA, TO, AVOID, DEPART, ARRIVE)
        through = _stops(query)
        kinds = query[AVOID]
        return await site.medium(
            request, lambda: trips.routes(site.avoiding(city, kinds), through, _times(query))
        )

    async def get_file(request: Request) -> Response:
        query, city = _read(site, request, FROM, VIA, TO, AVOID, DEPART, ARRIVE, RANK, FORMAT)
        through = _stops(query)
        kinds = query[AVOID]
        rank = query[RANK]
        kind = query[FORMAT]
        return await site.heavy(
            request, lambda: trips.file(site.avoiding(city, kinds), through, _times(query), rank, kind)
        )

    async def get_reach(request: Request) -> Response:
        query, city = _read(site, request, ORIGIN, MINUTES, TOWARD, AVOID, DEPART, ARRIVE)
        origin = query[ORIGIN]
        minutes = isochrone_minutes(query)
        toward = query[TOWARD]
        kinds = query[AVOID]

        def work() -> Any:
            fixed = site.at(site.avoiding(city, kinds), query.given(DEPART) or query.given(ARRIVE))
            return site.isochrones(fixed, origin, minutes, toward)

        return await site.heavy(request, work)

    async def get_explored(request: Request) -> Response:
        query, city = _read(site, request, FROM, TO, ALGORITHM)
        start = query[FROM]
        end = query[TO]
        algorithm = query[ALGORITHM]
        return await site.heavy(request, lambda: trips.explored(city, start, end, algorithm, middle_lon))

    return [
        *file_routes(),
        Route("/planner/settings", get_settings),
        Route("/planner/streets", get_streets),
        Route("/planner/stop", get_stop),
        Route("/planner/routes", get_routes),
        Route("/planner/file", get_file),
        Route("/planner/reach", get_reach),
        Route("/planner/closures", get_closures),
        Route("/planner/explored", get_explored),
    ]


def _read(site: Site, request: Request, *options: Option[Any]) -> tuple[Query, Router]:
    query = Query(request.scope["query_string"], (*options, PROFILE))
    return query, site.city(query.given(PROFILE))


def _view(query: Query) -> tuple[list[float], float]:
    box = query[BOX]
    zoom = query[ZOOM]
    if len(box) != 4 or not 0 <= zoom <= MAX_ZOOM:
        raise InputError(f"Give box=left,top,right,bottom in pixels, and a zoom from 0 to {MAX_ZOOM}.")
    return box, zoom


def _times(query: Query) -> dict[str, Any]:
    return {option.name: when for option in (DEPART, ARRIVE) if (when := query.given(option))}


def _stops(query: Query) -> list[str]:
    via = query[VIA].split("\n") if query[VIA] else []
    at_most(MAX_VIA, len(via), "stops on the way")
    return [query[FROM], *via, query[TO]]
