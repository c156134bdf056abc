"""Many routes. Each `Route` is made when it is asked for, so that totals alone cost nothing."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from router.core.arrays import Array
from router.core.errors import NoRouteError, RouterError
from router.core.files import PathLike
from router.core.units import in_units
from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.network import Network
from router.graph.streets import edge_of
from router.output.geojson import feature, feature_collection, line_string
from router.output.rows import checked_names
from router.output.saving import features_frame, html_of, save_as
from router.route.result import Route

if TYPE_CHECKING:
    import folium

MAX_MAP_ROUTES = 5_000


class Routes(Sequence[Route | RouterError]):
    """For each pair in order, its `Route`, or the error that `route` would have raised.

    Attributes:
        duration_s, distance_m: Arrays, with inf for no route and NaN for a stop that could not be placed.
        problems: The errors, by the index of their pair.
        via_routes: The routes that have stops on the way or a time, likewise.
        notes: The changes of a scenario. Each route has notes of its own too.
    """

    def __init__(
        self,
        network: Network,
        stops: Stops,
        legs: Array,
        edge_blocks: list[Array],
        legs_per_block: int,
        algorithm: str,
        problems: dict[int, RouterError],
        via_routes: dict[int, Route],
    ) -> None:
        self._network = network
        self._stops = stops
        self._legs = legs
        self._edge_blocks = edge_blocks
        self._legs_per_block = legs_per_block
        self._algorithm = algorithm
        self.problems = problems
        self.via_routes = via_routes
        self.notes = network.notes
        self.duration_s: Array = legs["duration_ms"] / 1000
        self.distance_m: Array = legs["length_cm"] / 100
        for pair, outcome in (via_routes | problems).items():
            self._put(pair, outcome)

    def _put(self, pair: int, outcome: Route | RouterError) -> None:
        """Give a pair a route that was found by itself, or the reason why it has none."""
        if isinstance(outcome, Route):
            self.via_routes[pair] = outcome
            self.duration_s[pair] = outcome.duration_s
            self.distance_m[pair] = outcome.distance_m
        else:
            self.problems[pair] = outcome
            self.via_routes.pop(pair, None)
            self.duration_s[pair] = self.distance_m[pair] = (
                np.inf if isinstance(outcome, NoRouteError) else np.nan
            )

    def __len__(self) -> int:
        return len(self._legs)

    @overload
    def __getitem__(self, index: int) -> Route | RouterError: ...
    @overload
    def __getitem__(self, index: slice) -> list[Route | RouterError]: ...
    def __getitem__(self, index: int | slice) -> Route | RouterError | list[Route | RouterError]:
        if isinstance(index, slice):
            return [self[pair] for pair in range(len(self))[index]]
        pair = range(len(self))[index]
        if pair in self.problems:
            return self.problems[pair]
        if pair in self.via_routes:
            return self.via_routes[pair]
        ends = slice(2 * pair, 2 * pair + 2)
        edges = self._edge_blocks[pair // self._legs_per_block]
        trip = Trip(self._network, self._stops[ends], self._legs[pair : pair + 1], edges, self._algorithm)
        return Route(trip.leg(0))

    @property
    def origins(self) -> Stops:
        """Where each pair's start met the road, or None."""
        return self._stops[::2]

    @property
    def destinations(self) -> Stops:
        """Where each pair's end met the road, or None."""
        return self._stops[1::2]

    def edge_runs(self) -> tuple[Array, Array, Array]:
        """Return directed edges, and where each pair's run of them starts and ends.

        A run has the edges of which the route travels any part, and is empty if there is no route.
        """
        legs = self._legs
        edges = np.concatenate([np.empty(0, np.uint32), *self._edge_blocks])
        ends = np.cumsum(legs["edge_count"])
        starts = ends - legs["edge_count"]
        moving = np.flatnonzero(legs["length_cm"] > legs["off_road_cm"])
        first_cm = self._network.streets.edges["length_cm"][edge_of(edges[starts[moving]])]
        starts[moving] += legs["start_cm"][moving] == first_cm
        ends[moving] -= legs["end_cm"][moving] == 0
        idle = np.append(np.flatnonzero(legs["length_cm"] <= legs["off_road_cm"]), list(self.problems))
        starts[idle.astype(int)] = ends[idle.astype(int)]
        runs = [edges]
        used = len(edges)
        for pair, route in self.via_routes.items():
            own = route._trip.pieces["edge"]
            runs.append(own[np.diff(own, prepend=-1) != 0].astype(np.uint32))  # a via cuts its edge in two
            starts[pair] = used
            ends[pair] = (used := used + len(runs[-1]))
        return np.concatenate(runs) if self.via_routes else edges, starts, ends

    def map(
        self,
        *,
        tiles: Any = None,
        names: Sequence[str] | None = None,
        reasons: Mapping[int, str] | None = None,
        units: str | None = None,
    ) -> "folium.Map":
        """Return a folium map of the routes, whose panel also lists the trips that failed.

        Args:
            tiles: A provider's name, a URL or a tile layer. Without it, the map needs no network.
            names: Your name for each trip.
            reasons: Your words for why a trip failed, by its index.
            units: "metric" or "imperial"; by default, those of the country.

        Raises:
            InputError: There are over 5,000 trips, or not one name for each.
        """
        from router.features.batch.page import routes_map
        from router.output.result_page import check_room

        check_room(len(self), MAX_MAP_ROUTES, "routes")
        labels = [f"Trip {pair}" for pair in range(len(self))] if names is None else names
        labels = checked_names(labels, len(self), "trips")
        why = {pair: str(problem) for pair, problem in self.problems.items()} | dict(reasons or {})
        with in_units(units):
            found = {pair: route._reworded() for pair, route in enumerate(self) if isinstance(route, Route)}
            return routes_map(found, labels, why, self._network, tiles)

    def to_gdf(self) -> Any:
        """Return a GeoDataFrame with a row for each pair. One that failed has a `problem`, and no line."""
        self._network.require_coordinates()
        blank = dict.fromkeys(("pair", "distance_m", "duration_s", "off_road_m", "stops", "notes", "problem"))
        features = [
            feature(None if line is None else line_string(line), blank | properties)
            for line, properties in map(self._feature, range(len(self)))
        ]
        return features_frame(features).assign(distance_m=self.distance_m, duration_s=self.duration_s)

    def save(self, path: PathLike, **options: Any) -> None:
        """Write .geojson, .gpkg, .parquet, or a .html map with the options of `map`.

        Raises:
            InputError: The path has another ending, or `map` refuses.
        """
        writers = {
            ".html": lambda: html_of(self.map(**options)),
            ".geojson": lambda: "".join(feature_collection(self._feature(pair) for pair in range(len(self)))),
        }
        save_as(path, writers, self.to_gdf)

    def _feature(self, pair: int) -> tuple[Array | None, dict[str, Any]]:
        route = self[pair]
        if isinstance(route, RouterError):
            return None, {"pair": pair, "problem": str(route)}
        return route.coordinates, {
            "pair": pair,
            "distance_m": route.distance_m,
            "duration_s": route.duration_s,
            "off_road_m": route.off_road_m,
            "stops": [stop.label for stop in route.stops],
            "notes": route.notes,
        }

    def __repr__(self) -> str:
        return f"<Routes: {len(self) - len(self.problems):,} found, {len(self.problems):,} failed>"
