"""The maps that are served, and the threads that work on them."""

import asyncio
import contextvars
import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from router.core.errors import InputError
from router.core.progress import progress_after
from router.core.threads import thread_count
from router.output.writers import geojson_text
from router.router import Router
from router.server.replies import Refusal, json_reply
from router.tables.reading import is_table
from router.traffic.clock import Clock

CLIENT_LEFT = 499  # nginx's status for a reply that nobody reads
KEPT_SCENARIOS = 3  # how many maps are kept for the option exclude, and how many for depart
ALIASES = {"driving": "car", "cycling": "bike", "bicycle": "bike", "walking": "foot", "walk": "foot"}


class Queue:
    """A pool of threads that work on requests, away from the event loop that reads them."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(thread_count(None))

    def reply(self, work: Callable[[], Any]) -> "asyncio.Future[Response]":
        """Reply with the result of the work, as JSON. It runs with the server's settings, such as units."""
        return asyncio.wrap_future(self._threads.submit(contextvars.copy_context().run, _quietly, work))

    async def reply_if_awaited(self, request: Request, work: Callable[[], Any]) -> Response:
        """As `reply`, but drop the work if the client leaves before its turn.

        Otherwise a client that gives up and tries again would lengthen the queue with each try.
        """
        reply = self.reply(work)
        disconnection = asyncio.ensure_future(_disconnection(request))
        try:
            await asyncio.wait((reply, disconnection), return_when=asyncio.FIRST_COMPLETED)
            return reply.result() if reply.done() else Response(status_code=CLIENT_LEFT)
        finally:
            reply.cancel()
            disconnection.cancel()


def _quietly(work: Callable[[], Any]) -> Response:
    with progress_after(math.inf):
        return json_reply(work())


async def _disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Site:
    """The maps that a server offers, one for each profile, with their scenarios and three queues for work."""

    def __init__(self, cities: Iterable[Router], tiles: str | None = None) -> None:
        self.cities: dict[str, Router] = {}
        for city in cities:
            engine = city._engine
            engine.network.require_coordinates()
            if (profile := engine.network.info.profile.name) in self.cities:
                raise InputError(f"Two maps have the profile {profile!r}. Serve one map for each profile.")
            engine.hierarchy()
            self.cities[profile] = Router(engine.prepared)  # without its online geocoder
        if not self.cities:
            raise InputError("There is no map to serve. Give at least one.")
        self.tiles = tiles
        self._avoiding = lru_cache(KEPT_SCENARIOS)(Router.scenario)
        self._at = lru_cache(KEPT_SCENARIOS)(Router.at)
        self._changing = threading.Lock()
        # Slow work queues apart from quick work, so it cannot hold that up.
        self._light = Queue()
        self._medium = Queue()
        self._heavy = Queue()

    def city(self, profile: str | None) -> Router:
        """Return the map of a profile, or by default the first."""
        if profile is None:
            return next(iter(self.cities.values()))
        if city := self.cities.get(profile) or self.cities.get(ALIASES.get(profile, "")):
            return city
        raise Refusal(
            "InvalidOptions",
            f"The profile {profile!r:.40} is not served. Choose from: {', '.join(self.cities)}.",
        )

    def avoiding(self, city: Router, kinds: frozenset[str]) -> Router:
        """Return a map without these kinds of road. Each is a copy of the graph, so few are kept."""
        if not kinds:
            return city
        with self._changing:
            return self._avoiding(city, tuple(sorted(kinds)))

    def at(self, city: Router, when: str | None) -> Router:
        """Return a map that is fixed at the minute of this time, if one is given. Only a few are kept."""
        if when is None:
            return city
        minute_s = Clock.of(city._engine).calendar.read(when).timestamp() // 60 * 60
        with self._changing:
            return self._at(city, minute_s)

    def isochrones(self, city: Router, origin: str, minutes: Any, toward: bool) -> orjson.Fragment:
        """Return the areas as GeoJSON. A client's "a.csv" is an address, and never a file of the server's."""
        stop = city.geocode(origin) if is_table(origin) else origin
        areas = city.isochrones(stop, minutes, toward=toward)
        # The text goes out as it is. Parsing it, only to write it again, would double the time.
        return orjson.Fragment("".join(geojson_text(areas._table())))

    async def light(self, request: Request, work: Callable[[], Any]) -> Response:
        """Reply with the result of work that takes a few milliseconds."""
        return await self._light.reply(work)

    async def medium(self, request: Request, work: Callable[[], Any]) -> Response:
        """Reply with the result of work that takes tens of milliseconds."""
        return await self._medium.reply_if_awaited(request, work)

    async def heavy(self, request: Request, work: Callable[[], Any]) -> Response:
        """Reply with the result of work that may take seconds."""
        return await self._heavy.reply_if_awaited(request, work)
