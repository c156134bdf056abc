"""The class that users hold."""

import dataclasses
from pathlib import Path
from typing import Any

from router.api import comparing, opening
from router.api.compiling import compile_once
from router.api.engine import DEFAULT_MAX_SNAP_M, Engine
from router.api.prepared import Prepared
from router.api.stops import StopLike, locate
from router.core.errors import InputError
from router.core.files import PathLike
from router.core.place import Place
from router.core.threads import thread_count
from router.graph.rules.profile import Profile
from router.results.comparison import Comparison
from router.results.route import Route
from router.search.bounds import DEFAULT_LANDMARKS
from router.search.landmarks import check_landmark_options


class Router:
    """A map that is ready to route on. Make one with `open` or `sample`."""

    def __init__(self, prepared: Prepared, cache_entry: Path | None = None) -> None:
        self._engine = Engine(prepared)
        self._cache_entry = cache_entry

    @classmethod
    def open(
        cls,
        path: PathLike,
        profile: str | Profile | None = None,
        metric: str | None = None,
        cache_dir: PathLike | None = None,
    ) -> "Router":
        """Open an OSM file, which is prepared once and then cached, or a prepared `.router` file.

        `profile` is "car" and `metric` is "time" by default; a prepared file has its own.
        """
        compile_once(cls.open)
        return cls(*opening.open_map(path, profile, metric, cache_dir))

    @classmethod
    def sample(
        cls, profile: str | Profile = "car", metric: str = "time", cache_dir: PathLike | None = None
    ) -> "Router":
        """Open the bundled centre of Helsinki."""
        return cls.open(opening.SAMPLE, profile, metric, cache_dir)

    def prepare(
        self, landmarks: int = DEFAULT_LANDMARKS, *, selection: str = "avoid", threads: int | None = None
    ) -> "Router":
        """Precompute the tables that speed up searches, and return this router."""
        check_landmark_options(landmarks, selection)
        prepared = self._engine.prepared
        if (len(prepared.landmarks.vertices), prepared.landmarks.selection) != (landmarks, selection):
            tables = prepared.network.landmarks(landmarks, selection, thread_count(threads))
            self._engine = Engine(dataclasses.replace(prepared, landmarks=tables))
        return self

    def save(self, path: PathLike) -> None:
        """Write one `.router` file that `open` reads anywhere."""
        if Path(path).suffix.lower() != ".router":
            raise InputError(f"Cannot save a prepared map as {path}: its name must end in .router.")
        self._engine.prepared.write(path)

    def info(self) -> dict[str, Any]:
        """Return what this map holds, and which turn restrictions were dropped and why."""
        return self._engine.prepared.describe()

    def geocode(self, text: str) -> Place:
        """Find an address in the map's own data."""
        return self._engine.prepared.addresses.find(text)

    def route(
        self, *stops: StopLike, algorithm: str = "auto", max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> Route:
        """Return the best route through the stops: addresses, (lat, lon) pairs, places or shapely points."""
        if len(stops) < 2:
            raise InputError("A route needs at least two stops: route(a, b), or route(*stops) for a list.")
        engine = self._engine
        located = [locate(stop, self.geocode) for stop in stops]
        scratch = engine.scratches.take()
        try:
            return engine.route(located, engine.choose(algorithm), max_snap_m, scratch)
        finally:
            engine.scratches.give_back(scratch)

    def compare(
        self, start: StopLike, end: StopLike, *, max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> Comparison:
        """Run every algorithm on one trip, and return what each explored."""
        return comparing.compare(
            self._engine, [locate(stop, self.geocode) for stop in (start, end)], max_snap_m
        )

    def __repr__(self) -> str:
        facts = self._engine.network.facts
        return f"<Router {facts['source']}: {facts['profile']}, by {facts['metric']}>"
