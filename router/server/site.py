"""The maps that are served, and the threads that work on them."""

import threading
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from router.core.errors import InputError
from router.router import Router
from router.server import limits
from router.server.queues import Queue
from router.server.replies import Refusal
from router.traffic.clock import Clock

ALIASES = {"driving": "car", "cycling": "bike", "bicycle": "bike", "walking": "foot", "walk": "foot"}


class Site:
    def __init__(self, cities: Iterable[Router], tiles: str | None = None) -> None:
        self.cities: dict[str, Router] = {}
        for city in cities:
            engine = city.engine
            engine.network.require_coordinates()
            if (profile := engine.network.info.profile.name) in self.cities:
                raise InputError(f"Two maps have the profile {profile!r}. Serve one map for each profile.")
            engine.hierarchy()
            self.cities[profile] = Router(engine.prepared)  # without its online geocoder
        if not self.cities:
            raise InputError("There is no map to serve. Give at least one.")
        self.tiles = tiles
        self._avoiding = lru_cache(limits.KEPT_SCENARIOS)(Router.scenario)
        self._at = lru_cache(limits.KEPT_SCENARIOS)(Router.at)
        self._changing = threading.Lock()
        # Slow work queues apart from quick work, so it cannot hold that up.
        self._light, self._medium, self._heavy = Queue(), Queue(), Queue()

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
        """Return a map that is fixed at the minute of this time, if one is given. Few are kept."""
        if when is None:
            return city
        minute_s = Clock.of(city.engine).calendar.read(when).timestamp() // 60 * 60
        with self._changing:
            return self._at(city, minute_s)

    async def light(self, request: Request, work: Callable[[], Any]) -> Response:
        """Reply with the result of work that takes a few milliseconds."""
        return await self._light.reply(work)

    async def medium(self, request: Request, work: Callable[[], Any]) -> Response:
        """The same for tens of milliseconds, with someone waiting at a screen."""
        return await self._medium.reply_if_awaited(request, work)

    async def heavy(self, request: Request, work: Callable[[], Any]) -> Response:
        """The same for work that may take seconds."""
        return await self._heavy.reply_if_awaited(request, work)
