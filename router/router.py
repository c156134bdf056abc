"""The class that users hold. Each call checks its options, and hands the work to its feature.

Most features are imported when they are first called, so that a plain route starts quickly. For the same
reason their results are annotated as "router.Plan" and the like: the package loads those names on demand.
"""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from shapely.geometry.base import BaseGeometry

import router
from router.core.area import AreaLike
from router.core.errors import InputError
from router.core.files import PathLike, check_prepared_name
from router.core.place import Place
from router.core.threads import thread_count
from router.core.units import When
from router.engine.engine import Engine
from router.engine.placing import DEFAULT_MAX_SNAP_M, SnapOptions
from router.engine.via_stops import MAX_ROUTE_STOPS
from router.geocode.locating import PAIRS, StopLike, locate
from router.graph.profile import Profile
from router.importer.elevation.source import Elevation, ElevationLike
from router.maps import opening
from router.maps.cached_maps import CachedMap
from router.maps.prepared import Prepared
from router.profiles.built_in import find_profile
from router.route.result import Route
from router.tables.options import Frame, TableLike

if TYPE_CHECKING:
    from router.geocode.online import Fallback
    from router.maps.downloading import Download
    from router.tables.arguments import Given
else:
    Given = Any  # so that annotations resolve without loading the readers of tables

Side: TypeAlias = Literal["any", "kerb"]
Metric: TypeAlias = Literal["time", "duration", "distance"]
Algorithm: TypeAlias = Literal[
    "auto",
    "dijkstra",
    "astar",
    "alt",
    "bidirectional-dijkstra",
    "bidirectional-astar",
    "bidirectional-alt",
    "ch",
]
ProfileLike: TypeAlias = (
    Literal["car", "lorry", "bike", "ebike", "cargo_bike", "foot", "wheelchair"] | Profile
)
StopsLike: TypeAlias = Iterable[StopLike] | TableLike | Given
TripsLike: TypeAlias = Iterable[Sequence[StopLike]] | TableLike | Given
Closure: TypeAlias = str | int | BaseGeometry


class Router:
    """A map that is ready to route on. Make one with `open`, `sample`, `from_place` or the like.

    Example:
        city = Router.sample()
        route = city.route("Bulevardi 14", "Unioninkatu 45")
        route.save("route.html")

    A *stop* is an address, a (lat, lon) pair, the text "lat, lon", a `Place`, or a shapely Point or
    Polygon. Many stops are a list of those, an N × 2 array or a table: a DataFrame, a GeoDataFrame, a list
    of dicts or a file. To name a table's columns or its encoding, wrap it in an `Input`.

    What the calls return is a `Result`, with `notes`, `map()`, `to_frame()`, `to_gdf()` and `save(path)`.

    Every error is a `RouterError`. Any call raises InputError for an argument that makes no sense. A stop
    that cannot be placed gives AddressNotFoundError, AmbiguousAddressError or OutsideMapError.

    Threads may share a router, and it can be pickled.
    """

    def __init__(
        self, prepared: Prepared, entry: CachedMap | None = None, fallback: "Fallback | None" = None
    ) -> None:
        """This is for the package's own use. Call `open`, `sample` or `from_place` instead."""
        self._engine = Engine(prepared, fallback, entry)

    @classmethod
    def open(
        cls,
        path: opening.Paths,
        profile: ProfileLike | None = None,
        metric: Metric | None = None,
        cache_dir: PathLike | None = None,
        *,
        within: AreaLike | None = None,
        geocoder: Any = None,
        elevation: ElevationLike = None,
        addresses: TableLike | None = None,
        keep: bool = True,
    ) -> "Router":
        """Open a map from files. An OSM or GraphML file is prepared once, and then comes from the cache.

        Args:
            path: An OSM, GraphML or `.router` file, or a list of OSM files to join into one map.
            profile: "car" (the default), "lorry", "bike", "ebike", "cargo_bike", "foot", "wheelchair"
                or a `Profile`. A `.router` file has its own.
            metric: What routes minimise: "time" (the default), which heeds the profile's dislikes;
                "duration", for the plainly quickest route; or "distance". A `.router` file has its own.
            cache_dir: The cache's folder; by default ROUTER_CACHE, or else the user's cache folder.
            within: Keep only this box (south, west, north, east) or shapely polygon.
            geocoder: One of geopy's, or "nominatim", to ask for the addresses that the map lacks.
            elevation: A GeoTIFF or SRTM file, a folder or list of them, or True to download public tiles.
                Routes then have heights, and those who walk or cycle mind the hills.
            addresses: A table of your own houses, to be found like the map's: street, number, lat and lon,
                and perhaps postcode and town. Rows that cannot be used are named on stderr.
            keep: Whether to add the map to the cache.

        Raises:
            MapFileError: A file is missing, damaged or of the wrong kind, or has another profile or metric.
        """
        fallback = opening.fallback_to(geocoder, cache_dir)
        own_houses = opening.read_own_houses(addresses)
        return cls(
            *opening.open_map(
                path,
                profile,
                metric,
                cache_dir,
                within,
                keep=keep,
                elevation=elevation,
                own_houses=own_houses,
            ),
            fallback,
        )

    @classmethod
    def sample(
        cls,
        profile: ProfileLike = "car",
        metric: Metric = "time",
        cache_dir: PathLike | None = None,
        *,
        geocoder: Any = None,
        elevation: ElevationLike = None,
        addresses: TableLike | None = None,
    ) -> "Router":
        """Open the bundled centre of Helsinki. The arguments are those of `open`."""
        return cls.open(
            opening.SAMPLE,
            profile,
            metric,
            cache_dir,
            geocoder=geocoder,
            elevation=elevation,
            addresses=addresses,
        )

    @classmethod
    def from_place(
        cls,
        name: str,
        profile: ProfileLike = "car",
        metric: Metric = "time",
        cache_dir: PathLike | None = None,
        *,
        refresh: bool = False,
        geocoder: Any = None,
        elevation: ElevationLike = None,
        addresses: TableLike | None = None,
    ) -> "Router":
        """Download a place of any size, once, and open it: a town from Overpass, a country from Geofabrik.

        Nominatim's usage policy applies: https://operations.osmfoundation.org/policies/nominatim/

        Args:
            name: Such as "Piedmont, California". Nominatim finds it, unless `geocoder` is given.
            profile, metric, cache_dir, geocoder, elevation, addresses: As in `open`.
            refresh: Download it again, though it is in the cache.

        Raises:
            AddressNotFoundError: The geocoder does not know the name.
            DownloadError: A service failed or refused, or no extract holds the place.
        """
        return cls(
            *cls._download(profile, metric, cache_dir, refresh, geocoder, elevation, addresses).place(name)
        )

    @classmethod
    def from_bbox(
        cls,
        *,
        south: float,
        west: float,
        north: float,
        east: float,
        profile: ProfileLike = "car",
        metric: Metric = "time",
        cache_dir: PathLike | None = None,
        refresh: bool = False,
        geocoder: Any = None,
        elevation: ElevationLike = None,
        addresses: TableLike | None = None,
    ) -> "Router":
        """Download a box from Overpass, once, and open it.

        Args:
            south, west, north, east: In degrees. They go by name, since libraries disagree on their order.
            profile, metric, cache_dir, geocoder, elevation, addresses: As in `open`.
            refresh: Download it again, though it is in the cache.

        Raises:
            DownloadError: The service failed or refused, or the box is too large.
        """
        download = cls._download(profile, metric, cache_dir, refresh, geocoder, elevation, addresses)
        return cls(*download.box(south, west, north, east))

    @classmethod
    def around(
        cls,
        *stops: StopLike,
        profile: ProfileLike = "car",
        metric: Metric = "time",
        cache_dir: PathLike | None = None,
        refresh: bool = False,
        geocoder: Any = None,
        elevation: ElevationLike = None,
        addresses: TableLike | None = None,
    ) -> "Router":
        """Download an area that holds the best routes between some stops, once, and open it.

        Args:
            stops: The stops. Those that are text are found online, as in `from_place`.
            profile, metric, cache_dir, geocoder, elevation, addresses: As in `open`.
            refresh: Download it again, though it is in the cache.

        Raises:
            AddressNotFoundError: The geocoder does not know a stop.
            DownloadError: A service failed or refused, or the area is too large.
        """
        from router.engine.download_margin import may_gain_outside

        download = cls._download(profile, metric, cache_dir, refresh, geocoder, elevation, addresses)
        return cls(*download.around(stops, may_gain_outside))

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        weight: str | None = "travel_time",
        profile: ProfileLike = "car",
        *,
        elevation: ElevationLike = None,
    ) -> "Router":
        """Return a router on your own graph, by its own weights, with no rules or turn costs added.

        Args:
            graph: Any NetworkX graph. Stops other than nodes need the nodes' `x` and `y`, as in OSMnx.
            weight: The edge attribute to minimise; None counts edges.
            profile: Times the edges that lack a `travel_time`.
            elevation: As in `open`. It gives routes their heights, and changes none of your weights.
        """
        from router.importer.preparing import prepare_graph

        ground = Elevation.of(elevation, None)
        built = prepare_graph(
            graph, weight, find_profile(profile), "graph", may_estimate=False, elevation=ground
        )
        return cls(Prepared(*built))

    def to_networkx(self) -> Any:
        """Return the streets as a MultiDiGraph in OSMnx's conventions. It holds no turn restrictions.

        Raises:
            MissingExtraError: NetworkX is not installed.
        """
        from router.route.exports import street_graph

        return street_graph(self._engine.network)

    @classmethod
    def _download(cls, *options: Any) -> "Download":
        from router.maps.downloading import Download

        return Download(*options)

    def prepare(
        self,
        landmarks: int | None = None,
        hierarchy: bool = True,
        *,
        selection: Literal["avoid", "farthest"] = "avoid",
        threads: int | None = None,
        save_as: PathLike | None = None,
    ) -> "Router":
        """Precompute the tables that speed up searches, and return this router.

        Args:
            landmarks: How many, from 1 to 64. By default 16, or 8 on a map of over 500,000 vertices.
            hierarchy: Whether to have a contraction hierarchy, which gives the fastest queries.
            selection: How landmarks are chosen: "avoid" or "farthest".
            threads: How many to use; by default all cores. The result does not depend on it.
            save_as: A `.router` file to write as well. Each part leaves memory once it is written, so on a
                large map this takes less than calling `save` afterwards.
        """
        if save_as is not None:
            check_prepared_name(save_as)
        cores = thread_count(threads)
        fallback = self._engine.fallback
        entry = self._engine.entry
        prepared = self._engine.prepared.with_landmarks(landmarks, selection, cores)
        if not hierarchy:
            prepared = dataclasses.replace(prepared, hierarchy=None)
        self._engine = Engine(prepared, fallback, entry)
        lacks_hierarchy = hierarchy and prepared.hierarchy is None
        del prepared  # so that the engine alone holds the arrays
        if save_as is None:
            if lacks_hierarchy:
                self._engine.hierarchy(cores)
            return self
        with self._engine.prepared.writing(save_as) as writer:
            if lacks_hierarchy:
                if written := writer.so_far():
                    self._engine = Engine(Prepared.of_file(written), fallback)
                writer.add({"hierarchy": self._engine.hierarchy(cores).arrays()})
        return self

    def save(self, path: PathLike) -> None:
        """Write the map, with its profile and all that is prepared, as one file that `open` reads anywhere.

        Args:
            path: Its name must end in `.router`. A file of that name is replaced once the new one is whole.
        """
        check_prepared_name(path)
        self._engine.prepared.write(path)

    def info(self) -> dict[str, Any]:
        """Return what this map holds, as plain data: its source, sizes, and the restrictions it dropped."""
        return self._engine.prepared.describe()

    def geocode(self, text: str) -> Place:
        """Return the place that an address means, from the map or else the online geocoder, if there is one.

        Raises:
            AddressNotFoundError: There is no such address; see its `suggestions`.
            AmbiguousAddressError: Several places fit; see its `candidates`.
        """
        return self._engine.geocode(text)

    def reverse(self, point: StopLike) -> Place:
        """Return the map's nearest address to a stop.

        Raises:
            AddressNotFoundError: There is none within 1 km.
        """
        lat, lon, _ = locate(point, self.geocode)
        self._engine.network.require_unchanged()
        return self._engine.prepared.addresses.reverse(lat, lon)

    def route(
        self,
        *stops: StopLike,
        depart: When | None = None,
        arrive: When | None = None,
        side: Side = "any",
        algorithm: Algorithm = "auto",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> Route:
        """Return the best legal route through some stops, from door to door.

        Args:
            stops: From 2 to 10,000, in order. Each is an address, a (lat, lon), a `Place` or a shapely Point.
            depart, arrive: One of them, as in `at`. Each street then has the traffic and the rules of the
                moment at which it is reached. With neither, times are those of light traffic.
            side: "kerb" ends each leg with its stop on the vehicle's own side of the street.
            algorithm: One of `router.ALGORITHMS`, which are all exact. "auto" is the fastest one prepared.
            max_snap_m: How far a stop may lie from the nearest usable street.

        Returns:
            A `Route`, with `distance_m`, `duration_s`, `coordinates`, `steps`, `notes`, `map()` and `save()`.

        Raises:
            AddressNotFoundError, AmbiguousAddressError: An address is unknown, or fits several places.
            OutsideMapError: A stop is far from every street, or outside the map.
            NoRouteError: No legal route joins two of the stops.
        """
        if len(stops) < 2:
            raise InputError("A route needs at least two stops: route(a, b), or route(*stops) for a list.")
        if len(stops) > MAX_ROUTE_STOPS:
            raise InputError(
                f"A route may have {MAX_ROUTE_STOPS:,} stops, not {len(stops):,}. "
                "For separate trips, use routes."
            )
        engine = self._engine
        is_plain = len(stops) == 2 and depart is None and arrive is None and side == "any"
        # Two points need no geocoding and no `Stops`, which saves a fifth of the time.
        if is_plain and type(stops[0]) in PAIRS and type(stops[1]) in PAIRS and not engine.network.info.lacks:
            return Route._plain(engine.plain_route(stops[0], stops[1], algorithm, max_snap_m))
        snap = SnapOptions.of(side, max_snap_m)
        placed = engine.snap(stops, snap)
        if depart is None and arrive is None:
            return Route(engine.route(placed, algorithm))
        from router.traffic.routing import read_time, timed_trip

        when = read_time(engine, depart, arrive)
        return Route(timed_trip(engine, placed, *when, algorithm))

    def routes(
        self,
        pairs: TripsLike,
        *,
        depart: When | Sequence[When | None] | None = None,
        arrive: When | Sequence[When | None] | None = None,
        side: Side = "any",
        algorithm: Algorithm = "auto",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Routes":
        """Find the routes of many separate trips. One that fails holds up no other.

        Args:
            pairs: Each trip's (start, end) or (start, via, ..., end), or a table with a trip in each row.
            depart, arrive: As in `route`: one time, or a time or None for each trip. By default, those in
                a table's columns of these names.
            side, algorithm, max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            For each trip its `Route` or the error that `route` would raise, and arrays of their totals.
        """
        from router.features.batch import find_routes
        from router.tables.arguments import given_trips

        cores = thread_count(threads)
        snap = SnapOptions.of(side, max_snap_m)
        given = given_trips(pairs)
        if depart is None and arrive is None:
            depart = given.times.get("depart")
            arrive = given.times.get("arrive")
        found = find_routes(self._engine, given, algorithm, snap, cores)
        if depart is not None or arrive is not None:
            from router.traffic.routing import retime

            retime(self._engine, found, depart, arrive, algorithm, cores)
        return found

    def matrix(
        self,
        origins: StopsLike,
        destinations: StopsLike | None = None,
        *,
        side: Side = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Matrix":
        """Find the duration and distance of the best route from every origin to every destination.

        Args:
            origins, destinations: Many stops. The destinations are by default the origins.
            side, max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            A `Matrix`. A cell is inf where there is no route, and NaN where a stop is among its `problems`.
        """
        from router.features.matrix.result import find_matrix

        cores = thread_count(threads)
        return find_matrix(self._engine, origins, destinations, SnapOptions.of(side, max_snap_m), cores)

    def matrix_to_parquet(
        self,
        folder: PathLike,
        origins: StopsLike,
        destinations: StopsLike | None = None,
        *,
        side: Side = "any",
        client: Any = None,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.StoredMatrix":
        """Write a matrix of any size as Parquet files, going on where an earlier run stopped.

        Args:
            folder: A new folder, or one that holds a part of this very matrix.
            origins, destinations, side, max_snap_m: As in `matrix`.
            client: A Dask client or a scheduler's address, to do the work there.
            threads: How many to use; by default all cores.

        Returns:
            A `StoredMatrix`, with the stops' `problems`.

        Raises:
            MissingExtraError: PyArrow, or Dask, is not installed.
        """
        from router.features.matrix.on_disk import stream_matrix

        cores = thread_count(threads)
        snap = SnapOptions.of(side, max_snap_m)
        return stream_matrix(self._engine, folder, origins, destinations, snap, cores, client)

    def isochrones(
        self,
        origins: StopLike | StopsLike,
        minutes: float | Iterable[float] | None = None,
        *,
        metres: float | Iterable[float] | None = None,
        toward: bool = False,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Isochrones":
        """Find the areas within some times or distances of one stop, or of each of many.

        Args:
            origins: A stop, or up to 10,000. Among many, one that cannot be placed holds up no other.
            minutes: One time or several; by default 5 and 10.
            metres: One distance or several, in place of `minutes`.
            toward: Take the trips to the stops, and not from them.
            max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            For each origin, an `Isochrone` for each limit, smallest first. One that reaches the map's edge is
            `cut_off`.
        """
        from router.features.isochrones.result import find_isochrones

        snap = SnapOptions(max_snap_m)
        return find_isochrones(self._engine, origins, minutes, metres, toward, snap, thread_count(threads))

    def loop(
        self,
        start: StopLike,
        distance_m: float | None = None,
        duration_s: float | None = None,
        seed: int = 0,
        *,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
    ) -> Route:
        """Find a round trip of about some length or time, which travels little of its way twice.

        Args:
            start: The stop at which it begins and ends.
            distance_m, duration_s: One of them.
            seed: Each whole number from 0 up gives another loop, and always the same one.
            max_snap_m: As in `route`.

        Returns:
            A `Route`. It has a note if it misses the size by over 5%, or if over a tenth is travelled twice.

        Raises:
            NoRouteError: No loop was found that comes within half of that size.
        """
        from router.features.loop import find_loop

        return find_loop(self._engine, start, distance_m, duration_s, seed, SnapOptions(max_snap_m))

    def streets(self, tags: str | Iterable[str] = ()) -> "router.Streets":
        """Return a row for each edge in each direction of travel, with its line and any of its way's tags.

        Args:
            tags: OSM keys, such as ["maxspeed", "lit"]. Each becomes a column of text, or None where absent.

        Returns:
            `Streets`. Routes, loads and matches have the same `edge_id`, and `scenario` takes costs by it.

        Raises:
            MapFileError: Tags are asked of a file from an earlier release, which kept none.
        """
        from router.features.streets import Streets

        return Streets(self._engine.network, tags)

    def places(self, **tags: str | bool | Sequence[str]) -> "router.Places":
        """Return the map's places that have all these OSM tags, named or not. An area stands at its middle.

        Args:
            tags: Such as amenity="pharmacy". Give a list for any of several values, or True for any at all.

        Returns:
            A list of `Place`s, which serves wherever stops do. If it is empty, its `notes` say why.

        Raises:
            InputError: Maps do not keep one of the keys. The message lists those that they do.
            MapFileError: The map holds no places, since it is a graph or was prepared by an earlier release.
        """
        from router.features.access.places import find_places

        return find_places(self._engine.prepared, tags)

    def addresses(self) -> "router.Places":
        """Return every house whose number is mapped, as a list of `Place`s that serves wherever stops do."""
        from router.features.access.places import find_addresses

        return find_addresses(self._engine.prepared)

    def access(
        self,
        origins: StopsLike,
        destinations: StopsLike,
        minutes: float | None = None,
        weights: float | str | Iterable[float] | None = None,
        *,
        metres: float | None = None,
        origin_weights: float | str | Iterable[float] | None = None,
        toward: bool = False,
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Access":
        """Find each origin's nearest destination, and how many lie within a limit, by the trips of `matrix`.

        Args:
            origins, destinations: Up to 5 million stops each, such as `addresses()` and `places(...)`.
            minutes: The time within which destinations count; by default 10. The nearest may lie beyond it.
            weights: What to add up instead: a number for each destination, one for all, or a column's name.
            metres: A distance, in place of `minutes`. The nearest is then the one that is least far.
            origin_weights: How much each origin counts in the share and the median, such as its people.
                They are given as `weights` are.
            toward: Time the trips to the origins, as of an ambulance, and not from them.
            max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            An `Access`, with `nearest`, `duration_s`, `distance_m` and `within` by origin. Two subtract.
        """
        from router.features.access.measuring import find_access

        return find_access(
            self._engine,
            origins,
            destinations,
            minutes=minutes,
            metres=metres,
            weights=weights,
            origin_weights=origin_weights,
            toward=toward,
            snap=SnapOptions(max_snap_m),
            threads=thread_count(threads),
        )

    def loads(
        self,
        pairs: TripsLike,
        weights: float | str | Iterable[float] | None = None,
        *,
        side: Side = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Loads":
        """Count the trips on each street, by direction. Each takes its best route, however many others do.

        Args:
            pairs: As in `routes`, with a table's times. A generator is read a batch at a time.
            weights: A number for each pair, one for all, or a column's name. By default a pair counts once,
                or as its table's column `trips`, `flow`, `weight`, `count`, `volume` or `demand` says.
            side, max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            `Loads`. A pair that fails is among its `problems`, and holds up no other. Two of them subtract.
        """
        from router.features.loads import find_loads

        return find_loads(
            self._engine, pairs, weights, SnapOptions.of(side, max_snap_m), thread_count(threads)
        )

    def alternatives(
        self, start: StopLike, end: StopLike, count: int = 3, *, max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> "router.Alternatives":
        """Find the best route between two stops, and others that really differ and are nearly as good.

        Args:
            start, end, max_snap_m: As in `route`, whose errors it raises too.
            count: The most routes to give, with the best.

        Returns:
            The routes by rising cost. Where no other is worth taking, the best is alone.
        """
        from router.features.alternatives.choosing import find_alternatives

        return find_alternatives(self._engine, (start, end), count, SnapOptions(max_snap_m))

    def tour(
        self,
        stops: StopsLike,
        *,
        round_trip: bool = True,
        keep_last: bool = True,
        side: Side = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Tour":
        """Find the best order in which to visit some stops, starting from the first.

        Args:
            stops: From 2 to 1,000.
            round_trip: End back at the first stop.
            keep_last: If it is no round trip, end at the last stop, and not wherever is best.
            side, max_snap_m: As in `route`.
            threads: How many to use; by default all cores.

        Returns:
            A `Route` that also has the `order` of the given stops.

        Raises:
            RouterError: That which `route` would, beginning with the number of the stop at fault.
        """
        from router.features.tours.tour import find_tour

        return find_tour(
            self._engine,
            stops,
            round_trip,
            keep_last,
            SnapOptions.of(side, max_snap_m),
            thread_count(threads),
        )

    def fleet(
        self,
        orders: TableLike,
        vehicles: TableLike,
        seconds: float = 10,
        others: "Iterable[Router]" = (),
        *,
        day: Any = None,
        side: Side = "any",
        max_snap_m: float = DEFAULT_MAX_SNAP_M,
        threads: int | None = None,
    ) -> "router.Plan":
        """Share orders among vehicles: as many as fit, and then with the least driving and waiting.

        Each leg has the traffic of its hour, unless this router comes from `at`. Ctrl-C ends the search and
        returns the best plan so far.

        Args:
            orders: A table of up to 3,000 with `id`, a place, and optionally loads such as `size` or
                `weight_kg`, `earliest` and `latest` or `window`, `service_min`, `skills`, `vehicle`,
                `priority`, `from` and `date`. The window bounds the start of service.
            vehicles: A table of up to 500 with `id`, `start`, and optionally `end` (else the start; "open"
                for the last stop), capacities such as `capacity` or `capacity_kg`, `earliest`, `latest`,
                `profile`, `skills`, `reloads`, `break_min`, `break_window` and `max_stops`.
            seconds: How long to search at most. Matrices and routes take their own time.
            others: Routers of the further profiles that vehicles name.
            day: The day to plan, if the tables have several: a date, or a weekday such as "Mon".
            side, max_snap_m: As in `route`.
            threads: How many to use for the matrices; by default all cores. The search uses one.

        Returns:
            A `Plan`: `visits`, `routes` by vehicle, `unassigned` with reasons, `map()` and `save()`.

        Raises:
            RouterError: A vehicle's row is at fault, and is named. A bad order is only `unassigned`.
            MissingExtraError: PyVRP is not installed.
        """
        from router.features.fleet.planning import find_plan

        routers = [self, *others] if isinstance(others, Iterable) else [self, others]
        if not all(isinstance(each, Router) for each in routers):
            raise InputError("others must be a list of routers, each opened with its own profile.")
        engines = [each._engine for each in routers]
        snap = SnapOptions.of(side, max_snap_m)
        return find_plan(engines, orders, vehicles, seconds, snap, thread_count(threads), day)

    def match(self, fixes: Any, times: Any = None, accuracy_m: Any = 10) -> "router.Match":
        """Find the streets that a GPS trace followed.

        Args:
            fixes: Up to 1,000,000 (lat, lon) rows, a table with `lat`, `lon` and perhaps `time`, or a GPX,
                TCX or FIT file.
            times: Seconds or datetimes, one for each fix. They set the order, and rule out impossible speeds.
            accuracy_m: How far a fix typically is off, as a standard deviation. One number, or one for each.

        Returns:
            A `Match`: `routes` for its unbroken stretches, `points`, `notes`, `map()` and `save()`.

        Raises:
            OutsideMapError: No fix is near a street.
        """
        from router.features.matching.matcher import Matcher
        from router.features.matching.traces import read_trace

        return Matcher.of(self._engine).match(read_trace(fixes, times), accuracy_m)

    def matches(
        self, table: TableLike, *, accuracy_m: float = 10, threads: int | None = None
    ) -> "router.Matches":
        """Match many GPS traces. One that fails holds up no other.

        Args:
            table: A row for each fix, with `trip`, `time`, `lat` and `lon`; a GPX file of several tracks;
                or a folder of GPX, TCX or FIT files, of which each is a trip.
            threads: How many to use; by default all cores.
            accuracy_m: As in `match`.

        Returns:
            A mapping from each trip to its `Match`, or to the error that says why it has none.
        """
        from router.features.matching.matcher import Matcher
        from router.features.matching.traces import read_traces

        return Matcher.of(self._engine).matches(read_traces(table), accuracy_m, thread_count(threads))

    def scenario(
        self,
        avoid: str | Iterable[str] = (),
        closed: Closure | Iterable[Closure] | Frame = (),
        speeds: Mapping[Any, float] | TableLike | None = None,
        *,
        factors: Mapping[int, float] | TableLike | None = None,
        penalties_s: Mapping[int, float] | TableLike | None = None,
    ) -> "Router":
        """Return a router with some changes, leaving this one as it is. Its results name the changes.

        Args:
            avoid: Any of "toll", "ferry", "motorway", "steps", "unpaved" and "tunnel".
            closed: Streets ("Via Roma" or "Via Roma, Bresso"), OSM way ids and shapely polygons; or a
                frame with `edge_id`, `way_id` or polygons.
            speeds: km/h by way id, or for one direction by (way id, "forward" or "backward"); or a
                table with `way_id` and `speed_kmh`.
            factors: What to multiply costs by: a dict or Series by the `edge_id` of `streets`, or a table
                with `factor` and one of `edge_id`, `way_id` and a geometry. Durations stay true.
            penalties_s: Seconds to add to costs, likewise. A table's column is `penalty_s`.

        Raises:
            InputError: The map has no such street or edge, none of the ways, or no street in a polygon; or
                a factor is not a number above 0.
            AmbiguousAddressError: Several separate streets have a name; see its `candidates`.
        """
        from router.engine.scenario import changed
        from router.engine.weighting import weighted

        prepared = changed(
            self._engine.prepared, avoid, closed, {} if speeds is None else speeds, thread_count(None)
        )
        if factors is not None or penalties_s is not None:
            prepared = weighted(prepared, factors, penalties_s)
        return type(self)(prepared, None, self._engine.fallback)

    def at(self, when: When) -> "Router":
        """Return a router with the traffic and the timed rules of one moment, for every kind of query.

        Args:
            when: A datetime, "2027-01-11 08:30", "Mon 08:30" or "08:30" (a weekday). One without a zone is
                the wall clock at the map; one with a zone, or a Unix time, is converted.
        """
        from router.traffic.clock import Clock, frozen

        moment = Clock.of(self._engine).calendar.read(when)
        return type(self)(frozen(self._engine, moment), None, self._engine.fallback)

    def learn(self, table: TableLike, *, threads: int | None = None) -> "Router":
        """Return a router whose times are fitted to your own trips, leaving this one as it is.

        Its `info()["learnt"]` gives the median error before and after, on trips that were held back.

        Args:
            table: Trips with `from_lat`, `from_lon`, `to_lat`, `to_lon` (or `from`, `to`), `depart` and
                `duration_s`; or GPS traces, as for `matches`.
            threads: How many to use; by default all cores.

        Raises:
            InputError: A column is missing, or fewer than 10 trips can be used.
        """
        from router.traffic.learning import learn

        learnt = type(self)(learn(self._engine, table, thread_count(threads)), None, self._engine.fallback)
        if self._engine.prepared.hierarchy:
            learnt._engine.hierarchy(threads)
        return learnt

    def route_nodes(self, start: Hashable, end: Hashable, *, algorithm: Algorithm = "auto") -> Route:
        """Return the best route between two nodes of your graph, or two OSM nodes.

        Args:
            start, end: The nodes, or their OSM ids.
            algorithm: As in `route`.

        Raises:
            OutsideMapError: A node is on no street of the map.
            NoRouteError: No route joins the two.
        """
        from router.engine.nodes import trip_between_nodes

        return Route(trip_between_nodes(self._engine, start, end, algorithm))

    def compare(
        self, start: StopLike, end: StopLike, *, max_snap_m: float = DEFAULT_MAX_SNAP_M
    ) -> "router.Comparison":
        """Run every algorithm on one trip.

        Args:
            start, end, max_snap_m: As in `route`, whose errors it raises too.

        Returns:
            A `Comparison`, whose `rows` tell what each algorithm settled and how long it took.
        """
        from router.features.compare import compare

        return compare(self._engine, (start, end), SnapOptions(max_snap_m))

    def __repr__(self) -> str:
        info = self._engine.network.info
        return f"<Router {info.source}: {info.profile.name}, by {info.metric}>"
