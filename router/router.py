"""The class that users hold."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from router.batch.result import Routes
from router.batch.routing import find_routes
from router.compare.result import Comparison
from router.compare.searches import compare
from router.core.errors import InputError
from router.core.files import PathLike
from router.core.place import Place
from router.core.threads import thread_count
from router.engine.driving_on import MAX_ROUTE_STOPS
from router.engine.engine import Engine
from router.engine.facing import keep_to_kerb, wants_kerb
from router.engine.nodes import trip_between_nodes
from router.engine.placing import DEFAULT_MAX_SNAP_M
from router.geocode.locating import StopLike, locate
from router.graph.profile import Profile
from router.maps import opening
from router.maps.prepared import Prepared
from router.matrix.in_memory import find_matrix
from router.matrix.result import Matrix
from router.profiles.built_in import find_profile
from router.route.result import Route
from router.search.bounds import DEFAULT_LANDMARKS
from router.search.landmarks import check_landmark_options

if TYPE_CHECKING:
    from shapely.geometry.base import BaseGeometry

    from router.alternatives.result import Alternatives
    from router.core.area import AreaLike
    from router.geocode.fallback import Fallback
    from router.isochrones.result import Isochrones
    from router.maps.downloading import Download
    from router.matrix.result import StoredMatrix
    from router.tours.result import Tour


class Router:
    """A map that is ready to route on. Make one with `open`, `sample`, `from_place` or the like."""

    def __init__(
        self, prepared: Prepared, cache_entry: Path | None = None, fallback: "Fallback | None" = None
    ) -> None:
        self.engine = Engine(prepared, fallback, opening.hierarchy_keeper(prepared, cache_entry))

    @classmethod
    def open(
        cls,
        path: PathLike,
        profile: str | Profile | None = None,
        metric: str | None = None,
        cache_dir: PathLike | None = None,
        *,
        within: "AreaLike | None" = None,
        geocoder: Any = None,
    ) -> "Router":
        """Open an OSM or GraphML file, which is prepared once and then cached, or a `.router` file.

        `profile` is "car" and `metric` is "time" by default; a prepared file has its own. `within` keeps only
        a box (south, west, north, east) or a shapely polygon. `geocoder`, one of geopy's or "nominatim", is
        asked for the addresses that the map lacks.
        """
        fallback = opening.fallback_to(geocoder, cache_dir)
        return cls(*opening.open_map(path, profile, metric, cache_dir, within), fallback)

    @classmethod
    def sample(
        cls,
        profile: str | Profile = "car",
        metric: str = "time",
        cache_dir: PathLike | None = None,
        *,
        geocoder: Any = None,
    ) -> "Router":
        """Open the bundled centre of Helsinki."""
        return cls.open(opening.SAMPLE, profile, metric, cache_dir, geocoder=geocoder)

    @classmethod
    def from_place(
        cls,
        name: str,
        profile: str | Profile = "car",
        metric: str = "time",
        cache_dir: PathLike | None = None,
        *,
        refresh: bool = False,
        geocoder: Any = None,
    ) -> "Router":
        """Download a town or district, once. Nominatim finds it, unless `geocoder` is given.

        Nominatim's usage policy applies: https://operations.osmfoundation.org/policies/nominatim/
        """
        return cls(*cls._download(profile, metric, cache_dir, refresh, geocoder).place(name))

    @classmethod
    def from_bbox(
        cls,
        *,
        south: float,
        west: float,
        north: float,
        east: float,
        profile: str | Profile = "car",
        metric: str = "time",
        cache_dir: PathLike | None = None,
        refresh: bool = False,
        geocoder: Any = None,
    ) -> "Router":
        """Download a box, once. Its sides go by name, since libraries disagree on their order."""
        return cls(
            *cls._download(profile, metric, cache_dir, refresh, geocoder).box(south, west, north, east)
        )

    @classmethod
    def around(
        cls,
        *addresses: StopLike,
        profile: str | Profile = "car",
        metric: str = "time",
        cache_dir: PathLike | None = None,
        refresh: bool = False,
        geocoder: Any = None,
    ) -> "Router":
        """Download the area around some stops, once. Addresses are found as in `from_place`."""
        from router.engine.short_cuts import may_gain_outside

        return cls(
            *cls._download(profile, metric, cache_dir, refresh, geocoder).around(addresses, may_gain_outside)
        )

    @classmethod
    def from_networkx(
        cls, graph: Any, weight: str | None = "travel_time", profile: str | Profile = "car"
    ) -> "Router":
        """Route on your own graph by its own weights. `profile` times the edges that lack `travel_time`."""
        from router.build.preparing import prepare_graph

        return cls(
            Prepared(*prepare_graph(graph, weight, find_profile(profile), "graph", may_estimate=False))
        )

    def to_networkx(self) -> Any:
        """Return the streets as a MultiDiGraph in OSMnx's conventions. It holds no turn restrictions."""
        from router.route.exports import street_graph

        return street_graph(self.engine.network)

    @classmethod
    def _download(cls, *options: Any) -> "Download":
        from router.maps.downloading import Download

        download = Download(*options)
        return download

    def prepare(
        self,
        landmarks: int = DEFAULT_LANDMARKS,
        hierarchy: bool = True,
        *,
        selection: str = "avoid",
        threads: int | None = None,
    ) -> "Router":
        """Precompute the tables that speed up searches, and return this router."""
        check_landmark_options(landmarks, selection)
        prepared = self.engine.prepared
        if (len(prepared.landmarks.vertices), prepared.landmarks.selection) != (landmarks, selection):
            tables = prepared.network.landmarks(landmarks, selection, thread_count(threads))
            prepared = dataclasses.replace(prepared, landmarks=tables)
        self.engine = Engine(
            prepared if hierarchy else dataclasses.replace(prepared, hierarchy=None),
            self.engine.fallback,
            self.engine.keep,
        )
        if hierarchy:
            self.engine.hierarchy()
        return self

    def save(self, path: PathLike) -> None:
        """Write one `.router` file that `open` reads anywhere."""
        if Path(path).suffix.lower() != ".router":
            raise InputError(f"Cannot save a prepared map as {path}: its name must end in .router.")
        self.engine.prepared.write(path)

    def info(self) -> dict[str, Any]:
        """Return what this map holds, and which turn restrictions were dropped and why."""
        return self.engine.prepared.describe()

    def geocode(self, text: str) -> Place:
        """Find an address in the map's own data, or else with the online geocoder, if there is one."""
        return self.engine.geocode(text)

    def reverse(self, point: StopLike) -> Place:
        """Return the map's nearest address to a point."""
        lat, lon, _ = locate(point, self.geocode)
        return self.engine.prepared.addresses.reverse(lat, lon)

    def route(
        self,
        *stops: StopLike,
        side: str = "any",
        algorithm: str = "auto",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> Route:
        """Return the best route through the stops: addresses, (lat, lon) pairs, places or shapely points."""
        if len(stops) < 2:
            raise InputError("A route needs at least two stops: route(a, b), or route(*stops) for a list.")
        if len(stops) > MAX_ROUTE_STOPS:
            raise InputError(
                f"A route may have {MAX_ROUTE_STOPS:,} stops, not {len(stops):,}. "
                "For separate trips, use routes."
            )
        placed = self.engine.snap(stops, max_snap_m)
        if wants_kerb(side):
            keep_to_kerb(self.engine.network, placed.records[1:])
        return Route(self.engine.route(placed, algorithm))

    def routes(
        self,
        pairs: Iterable[Sequence[StopLike]],
        threads: int | None = None,
        *,
        side: str = "any",
        algorithm: str = "auto",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> Routes:
        """Return the route of each (start, end) pair, or the reason that it has none."""
        return find_routes(self.engine, pairs, algorithm, max_snap_m, thread_count(threads), wants_kerb(side))

    def matrix(
        self,
        origins: Iterable[StopLike],
        destinations: Iterable[StopLike] | None = None,
        threads: int | None = None,
        *,
        side: str = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> Matrix:
        """Return the best routes' durations and distances. The destinations are by default the origins."""
        return find_matrix(
            self.engine,
            origins,
            destinations,
            max_snap_m,
            thread_count(threads),
            wants_kerb(side),
        )

    def matrix_to_parquet(
        self,
        folder: PathLike,
        origins: Iterable[StopLike],
        destinations: Iterable[StopLike] | None = None,
        threads: int | None = None,
        *,
        side: str = "any",
        client: Any = None,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> "StoredMatrix":
        """Write a matrix of any size in blocks, going on where an earlier run stopped. `client` is Dask's."""
        from router.matrix.on_disk import stream_matrix

        return stream_matrix(
            self.engine,
            folder,
            origins,
            destinations,
            max_snap_m,
            thread_count(threads),
            client,
            wants_kerb(side),
        )

    def isochrones(
        self,
        origin: StopLike,
        minutes: float | Iterable[float] = (5, 10),
        *,
        toward: bool = False,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> "Isochrones":
        """Return the areas reached from a place within these times, or with `toward`, those that reach it."""
        from router.isochrones.areas import find_isochrones

        return find_isochrones(self.engine, origin, minutes, toward, max_snap_m)

    def alternatives(
        self, start: StopLike, end: StopLike, count: int = 3, *, max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> "Alternatives":
        """Return the best route and then others that really differ, at most `count` in all."""
        from router.alternatives.choosing import find_alternatives

        return find_alternatives(self.engine, (start, end), count, max_snap_m)

    def tour(
        self,
        stops: Iterable[StopLike],
        *,
        round_trip: bool = True,
        keep_last: bool = True,
        side: str = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> "Tour":
        """Return the route through the stops in their best order, from the first.

        It ends back there or, without `round_trip`, at the last stop; without `keep_last` too, anywhere.
        """
        from router.tours.planning import find_tour

        return find_tour(self.engine, stops, round_trip, keep_last, max_snap_m, wants_kerb(side))

    def scenario(
        self,
        avoid: str | Iterable[str] = (),
        closed: "str | int | BaseGeometry | Iterable[str | int | BaseGeometry]" = (),
        speeds: Mapping[int, float] | None = None,
    ) -> "Router":
        """Return a router with some changes, leaving this one as it is.

        `avoid` takes "toll", "ferry" and "motorway"; `closed` takes street names, way ids and shapely
        polygons; `speeds` gives km/h by way id.
        """
        from router.engine.scenario import changed

        speeds = {} if speeds is None else speeds
        prepared = changed(self.engine.prepared, avoid, closed, speeds, thread_count(None))
        return type(self)(prepared, None, self.engine.fallback)

    def route_nodes(self, start: Hashable, end: Hashable, *, algorithm: str = "auto") -> Route:
        """Return the best route between two nodes of your graph, or two OSM nodes."""
        return Route(trip_between_nodes(self.engine, start, end, algorithm))

    def compare(
        self, start: StopLike, end: StopLike, *, max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> Comparison:
        """Run every algorithm on one trip, and return what each explored."""
        return compare(self.engine, (start, end), max_snap_m)

    def __repr__(self) -> str:
        info = self.engine.network.info
        return f"<Router {info.source}: {info.profile.name}, by {info.metric}>"
