"""A route. Its shape and other details are worked out when first read."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from router.core.arrays import Array, ranges
from router.core.files import PathLike
from router.core.place import Place, Stop
from router.core.units import format_distance, format_duration
from router.graph.network import Network
from router.graph.rules.access import Access
from router.graph.shape import trace
from router.graph.streets import FERRY
from router.results.saving import html_of, save_as
from router.search.graph import NONE

if TYPE_CHECKING:
    import folium


class Route:
    """The best route through some stops.

    Attributes:
        distance_m, duration_s: Its length and expected time. Penalties that steer it show in neither.
        cost: The integer that was minimised, equal for all algorithms.
        settled: How many vertices the search settled.
    """

    def __init__(
        self,
        network: Network,
        places: Sequence[Place | None],
        stops: Array,
        legs: Array,
        edges: Array,
        algorithm: str,
    ) -> None:
        self._network, self._places, self._stops, self._legs, self._edges = (
            network,
            places,
            stops,
            legs,
            edges,
        )
        cost = duration_ms = length_cm = settled = 0
        for leg in legs.tolist():
            cost, duration_ms, length_cm, settled = (
                cost + leg[0],
                duration_ms + leg[1],
                length_cm + leg[2],
                settled + leg[3],
            )
        self.cost: int = cost
        self.duration_s: float = duration_ms / 1000
        self.distance_m: float = length_cm / 100
        self.settled: int = settled
        self.algorithm = algorithm

    @property
    def profile(self) -> str:
        return str(self._network.facts["profile"])

    @cached_property
    def _shape(self) -> tuple[Array, Array]:
        return trace(self._network.streets, self._stops, self._legs, self._edges)

    @property
    def coordinates(self) -> Array:
        """The full shape, as (lat, lon) rows."""
        return self._shape[0]

    @cached_property
    def node_ids(self) -> list[int]:
        """Every OSM node passed, in order."""
        points = self._shape[1]
        ids: list[int] = self._network.streets.node_ids[points[points != NONE]].tolist()
        return ids

    @cached_property
    def _travelled(self) -> Array:
        """The directed edges, less those that only mark the place of a leg of no length."""
        moving = self._legs[self._legs["length_cm"] > 0]
        edges: Array = self._edges[ranges(moving["first_edge"], moving["edge_count"])]
        return edges

    @cached_property
    def way_ids(self) -> list[int]:
        """The OSM ways followed, in order, each once for each time that the route joins it."""
        streets = self._network.streets
        ids = streets.ways["id"][streets.edges["way"][self._travelled // 2]]
        return [way_id for way_id, _ in groupby(ids.tolist())]

    @cached_property
    def stops(self) -> list[Stop]:
        stops = []
        for place, stop in zip(self._places, self._stops, strict=True):
            where = [float(stop[name]) for name in ("lat", "lon", "snap_m", "road_lat", "road_lon")]
            lat, lon, snap_m, road_lat, road_lon = where
            street = (self._network.streets.text(stop["edge"], field) for field in ("name", "ref"))
            label = place.label if place else next(filter(None, street), f"{lat:.5f}, {lon:.5f}")
            precision, note = (place.precision, place.note) if place else (None, "")
            stops.append(Stop(label, lat, lon, snap_m, road_lat, road_lon, precision, note))
        return stops

    @cached_property
    def legs(self) -> list["Route"]:
        """A route from each stop to the next."""
        legs = []
        for index, (first, count) in enumerate(self._legs[["first_edge", "edge_count"]].tolist()):
            leg, ends = self._legs[index : index + 1].copy(), slice(index, index + 2)
            leg["first_edge"] = 0
            edges = self._edges[first : first + count]
            legs.append(
                Route(self._network, self._places[ends], self._stops[ends], leg, edges, self.algorithm)
            )
        return legs

    @cached_property
    def restricted(self) -> list[str]:
        """Which of "destination" and "private" the roads and gates at the route's ends are."""
        turns, edges = self._network.turns, self._network.streets.edges
        left = ranges(self._legs["first_edge"], self._legs["edge_count"] - 1)
        left = self._edges[left[self._edges[left + 1] != self._edges[left] ^ 1]]  # not those turned round on
        passed = np.where(left % 2, edges["start"][left // 2], edges["end"][left // 2])
        met = {
            *turns.passages["access"][self._travelled].tolist(),
            *turns.junctions["access"][passed].tolist(),
        }
        return [access.name.lower() for access in (Access.DESTINATION, Access.PRIVATE) if access in met]

    @cached_property
    def notes(self) -> list[str]:
        """What a traveller should know before setting off."""
        facts = {
            "Uses a road that is for local access only.": "destination" in self.restricted,
            "Uses a private road or gate.": "private" in self.restricted,
            "Takes a ferry. The wait for its departure is not counted.": (
                self._network.streets.edges["flags"][self._travelled // 2] & FERRY
            ).any(),
            "The bicycle must be pushed for part of the way.": self._network.turns.passages["pushed"][
                self._travelled
            ].any(),
        }
        return [note for note, holds in facts.items() if holds]

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        totals = ("distance_m", "duration_s", "cost", "settled")
        details = ("profile", "algorithm", "restricted", "notes", "node_ids", "way_ids")
        return {
            **{name: getattr(self, name) for name in totals},
            "stops": [dataclasses.asdict(stop) for stop in self.stops],
            "legs": [{name: getattr(leg, name) for name in totals} for leg in self.legs],
            **{name: getattr(self, name) for name in details},
            "coordinates": self.coordinates.tolist(),
        }

    def map(self, onto: "folium.Map | None" = None, *, tiles: Any = None) -> "folium.Map":
        """Return a map that needs no network, or add the route to a map of your own."""
        from router.render.route_map import route_map

        return route_map(self, self._network.streets, onto, tiles)

    def save(self, path: PathLike, *, tiles: Any = None) -> None:
        """Write a .html map, .geojson or .gpx."""
        from router.render.geojson import route_geojson
        from router.render.gpx import route_gpx

        writers = {
            ".html": lambda: html_of(self.map(tiles=tiles)),
            ".geojson": lambda: route_geojson(self),
            ".gpx": lambda: route_gpx(self),
        }
        save_as(path, writers)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        from router.render.geojson import route_feature

        return route_feature(self)

    def _repr_html_(self) -> str:
        return str(self.map()._repr_html_())

    def __repr__(self) -> str:
        ends = f"{self.stops[0].label} to {self.stops[-1].label}"
        return f"<Route {ends}: {format_distance(self.distance_m)}, {format_duration(self.duration_s)}>"
