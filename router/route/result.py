"""A route. Its details are worked out when first read."""

import copy
import dataclasses
import math
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from router.core.arrays import Array
from router.core.files import PathLike
from router.core.place import Stop
from router.core.units import asked_units, format_distance, format_duration, in_units
from router.engine.plain_routes import PlainRoute
from router.engine.seeds import totals_of
from router.engine.trip import TimedTrip, Trip, only_timed
from router.graph.streets import (
    FERRY,
    FORD,
    LAST_RESORT_AGAINST,
    LAST_RESORT_ALONG,
    LIFT_AT_END,
    LIFT_AT_START,
    TOLL,
    TRAIN,
    edge_of,
    is_against,
    reverse,
)
from router.graph.turns import Permission
from router.output.saving import html_of, save_as
from router.profiles.countries import units_at
from router.route.directions.steps import Step, trip_steps
from router.route.heights import HeightProfile
from router.route.timed_notes import timed_notes, times_in_words, wait_notes, with_times
from router.search.graph import NONE

if TYPE_CHECKING:
    import folium


class Route:
    """The best route through some stops.

    Attributes:
        distance_m, duration_s: Its length and expected time, from door to door. Penalties that steer it
            show in neither.
        off_road_m: The part of `distance_m` that lies between the doors and their streets.
        cost: The integer that was minimised, equal for all algorithms.
        settled: How many vertices the search settled; by a hierarchy, how many it reached.
    """

    _make_trip: Callable[[], Trip]

    def __init__(self, trip: Trip) -> None:
        self._trip = trip
        self.algorithm = trip.algorithm
        self._set_totals(totals_of(trip.legs))
        for unknown in trip.network.info.lacks:
            if unknown != "coordinates":
                setattr(self, unknown, math.nan)

    @classmethod
    def plain(cls, found: PlainRoute) -> Self:
        """Return a route whose `trip` is made when it is first read."""
        route = cls.__new__(cls)
        totals, route.algorithm, coordinates, route._make_trip = found
        route._set_totals(totals)
        if coordinates is not None:
            route.coordinates = coordinates
        return route

    def _set_totals(self, totals: tuple[int, ...]) -> None:
        self.cost, duration_ms, length_cm, self.settled, off_road_cm = totals
        self.duration_s = duration_ms / 1000
        self.distance_m = length_cm / 100
        self.off_road_m = off_road_cm / 100

    @cached_property
    def _trip(self) -> Trip:
        return self._make_trip()

    @property
    def depart(self) -> datetime | None:
        """When it leaves, in the map's time zone; None if no time was given."""
        return self._trip.depart if isinstance(self._trip, TimedTrip) else None

    @property
    def arrive(self) -> datetime | None:
        return self._trip.after(self.duration_s) if isinstance(self._trip, TimedTrip) else None

    @property
    def _traffic_suffix(self) -> str:
        """What follows its duration in a line of text: its clock times, or the traffic assumed."""
        if isinstance(self._trip, TimedTrip):
            return times_in_words(self._trip, self.duration_s)
        return self._trip.network.traffic_suffix

    @property
    def profile(self) -> str:
        return str(self._trip.network.info.profile.name)

    @property
    def title(self) -> str:
        return f"{self.stops[0].label} to {self.stops[-1].label}"

    @property
    def units(self) -> str:
        """How its distances are worded, "metric" or "imperial": by default, as in its start's country."""
        return units_at(*self._trip.stops.records[["lat", "lon"]][0].tolist())

    def _reworded(self) -> Self:
        """Return a copy that words its stops, steps and notes again, in the units then asked for."""
        fresh = copy.copy(self)
        if asked_units():
            for name in ("stops", "legs", "steps", "notes"):
                vars(fresh).pop(name, None)
        return fresh

    @cached_property
    def _shape(self) -> tuple[Array, Array]:
        return self._trip.shape()

    @cached_property
    def coordinates(self) -> Array:
        """The full shape, as (lat, lon) rows."""
        self._trip.network.require_coordinates()
        return self._shape[0]

    @cached_property
    def height_profile(self) -> HeightProfile | None:
        heights = self._trip.network.heights
        return HeightProfile(self._trip, heights) if heights else None

    @cached_property
    def heights_m(self) -> Array | None:
        """The height above sea level at each of `coordinates`; None on a map without elevation."""
        return self.height_profile.at(self.coordinates) if self.height_profile else None

    @property
    def ascent_m(self) -> float | None:
        """All its climbs, added up; None on a map without elevation."""
        return self.height_profile.climbs_m[0] if self.height_profile else None

    @property
    def descent_m(self) -> float | None:
        return self.height_profile.climbs_m[1] if self.height_profile else None

    @property
    def _hills_suffix(self) -> str:
        """What follows its time in a line of text: its climbs, or that they are not known."""
        if self.height_profile is None:
            return self._trip.network.terrain_suffix
        return self.height_profile.summary(self.units)

    @cached_property
    def weight(self) -> float:
        """The sum of a user's graph's own weights; on an OSM map, the cost in seconds or metres."""
        if (graph := self._trip.network.user_graph) is None:
            return self.cost / (1000 if self._trip.network.info.metric == "time" else 100)
        edges = self._trip.pieces["edge"]
        covered_cm = self._trip.pieces["to_cm"] - self._trip.pieces["from_cm"]
        shares = covered_cm / self._trip.network.streets.edges["length_cm"][edge_of(edges)]
        # Left to right, as NetworkX adds; `sum` adds in pairs, and may differ in the last digit.
        return float(np.cumsum(np.append(0, graph.weights[edges] * shares))[-1])

    @cached_property
    def node_ids(self) -> list[Any]:
        """Every OSM node passed, in order; on a user's graph, its nodes."""
        points = self._shape[1]
        return self._trip.network.node_names(points[points != NONE])

    @cached_property
    def way_ids(self) -> list[int]:
        """The OSM ways followed, in order, each once for each time that the route joins it."""
        streets = self._trip.network.streets
        ids = streets.ways["id"][streets.edges["way"][edge_of(self._trip.pieces["edge"])]]
        return [way_id for way_id, _ in groupby(ids.tolist())]

    @cached_property
    def stops(self) -> list[Stop]:
        return [self._trip.stops.described(index) for index in range(len(self._trip.stops))]

    @cached_property
    def legs(self) -> list["Route"]:
        """A route from each stop to the next."""
        return [Route(self._trip.leg(index)) for index in range(len(self._trip.legs))]

    @cached_property
    def steps(self) -> list[Step]:
        """Turn-by-turn directions. Their distances and times add up to each leg's."""
        steps = trip_steps(self._trip, self.stops)
        return with_times(self._trip, steps) if isinstance(self._trip, TimedTrip) else steps

    @cached_property
    def restricted(self) -> list[str]:
        """Which of "destination" and "private" the roads and gates at the route's ends are."""
        turns = self._trip.network.turns
        edges = self._trip.network.streets.edges
        directed = self._trip.pieces["edge"]
        goes_on = (np.diff(self._trip.pieces["leg"]) == 0) & (directed[1:] != reverse(directed[:-1]))
        left = directed[:-1][goes_on]
        passed = np.where(is_against(left), edges["start"][edge_of(left)], edges["end"][edge_of(left)])
        if self._trip.network.timed:
            directed = np.setdiff1d(directed, only_timed(self._trip, "road"))
            passed = np.setdiff1d(passed, only_timed(self._trip, "gate"))
        met = {
            *turns.directed_edges["access"][directed].tolist(),
            *turns.junctions["access"][passed].tolist(),
        }
        if isinstance(self._trip, TimedTrip):
            met = {*self._trip.passages["access"].tolist(), *self._trip.passages["gate"].tolist()}
        return [
            access.name.lower() for access in (Permission.DESTINATION, Permission.PRIVATE) if access in met
        ]

    @cached_property
    def notes(self) -> list[str]:
        """What a traveller should know before setting off: of the scenario, the stops and the roads."""
        of_stops = (f"{stop.label}: {stop.note}" for stop in self.stops if stop.note)
        of_heights = self.height_profile.notes(self.units) if self.height_profile else []
        return [
            *self._trip.network.notes,
            *dict.fromkeys(of_stops),
            *of_heights,
            *self._road_notes,
            *timed_notes(self._trip),
            *(wait_notes(self._trip) if isinstance(self._trip, TimedTrip) else ()),
        ]

    @property
    def _road_notes(self) -> list[str]:
        streets = self._trip.network.streets
        pieces = self._trip.pieces
        edges = streets.edges[edge_of(pieces["edge"])]
        flags = edges["flags"]
        # Files of format 1 have no flag for steps or lifts, but they have the class.
        classes = {streets.texts[text] for text in set(streets.ways["road_class"][edges["way"]].tolist())}
        after_lift = flags & np.where(is_against(pieces["edge"]), LIFT_AT_END, LIFT_AT_START) > 0
        resort = np.where(is_against(pieces["edge"]), LAST_RESORT_AGAINST, LAST_RESORT_ALONG)
        pushed = self._trip.network.turns.directed_edges["pushed"][self._trip.pieces["edge"]]
        if isinstance(self._trip, TimedTrip):
            pushed = self._trip.passages["pushed"]
        facts = {
            "Uses a road that is for local access only.": "destination" in self.restricted,
            "Uses a private road or gate.": "private" in self.restricted,
            "Takes a ferry. The wait for its departure is not counted.": (
                flags & (FERRY | TRAIN) == FERRY
            ).any(),
            "Takes a car train. The wait for its departure is not counted.": (flags & TRAIN).any(),
            "Uses a toll road.": (flags & (TOLL | FERRY) == TOLL).any(),
            "Crosses a ford.": (flags & FORD).any(),
            "Uses steps.": "steps" in classes,
            "Uses a lift.": "elevator" in classes or (after_lift[1:] & (np.diff(pieces["leg"]) == 0)).any(),
            "Uses a road or cycleway that is meant for other traffic, for want of a better link.": (
                flags & resort
            ).any(),
            "The bicycle must be pushed for part of the way.": pushed.any(),
        }
        return [note for note, holds in facts.items() if holds]

    def to_gdf(self) -> Any:
        """Return a GeoDataFrame with a row for each edge travelled."""
        from router.route.exports import route_frame

        return route_frame(self._trip.network, self._trip.pieces)

    def as_dict(self) -> dict[str, Any]:
        """Return the attributes as plain data, as `--json` prints them."""
        totals = ("distance_m", "duration_s", "off_road_m", "ascent_m", "descent_m", "cost", "settled")
        details = ("profile", "algorithm", "restricted", "notes", "node_ids", "way_ids")
        return {
            **{name: getattr(self, name) for name in totals},
            "depart": self.depart and self.depart.isoformat(timespec="seconds"),
            "arrive": self.arrive and self.arrive.isoformat(timespec="seconds"),
            "stops": [dataclasses.asdict(stop) for stop in self.stops],
            "legs": [{name: getattr(leg, name) for name in totals} for leg in self.legs],
            **{name: getattr(self, name) for name in details},
            "steps": [step.as_dict() for step in self.steps],
            "coordinates": self.coordinates.tolist(),
            "heights_m": None if self.heights_m is None else self.heights_m.tolist(),
        }

    def map(
        self, onto: "folium.Map | None" = None, *, tiles: Any = None, units: str | None = None
    ) -> "folium.Map":
        """Return a map that needs no network, or add the route to a map of your own.

        `units` is "metric" or "imperial"; by default, those of the country.
        """
        from router.route.page import route_map

        with in_units(units):
            return route_map(self._reworded(), onto, tiles)

    def save(self, path: PathLike, *, tiles: Any = None, units: str | None = None) -> None:
        """Write a .html map, .geojson or .gpx, or `to_gdf()` as .gpkg or .parquet."""
        with in_units(units):
            self._reworded()._save(path, lambda: self.map(tiles=tiles))

    def _save(self, path: PathLike, draw: Callable[[], "folium.Map"]) -> None:
        from router.route.geojson import route_geojson
        from router.route.gpx import route_gpx

        self._trip.network.require_coordinates()
        writers = {
            ".html": lambda: html_of(draw()),
            ".geojson": lambda: route_geojson(self),
            ".gpx": lambda: route_gpx(self),
        }
        save_as(path, writers, self.to_gdf)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        from router.route.geojson import route_feature

        return route_feature(self)

    def _repr_html_(self) -> str | None:
        return None if self._trip.network.info.lacks else str(self.map()._repr_html_())

    def __repr__(self) -> str:
        if self._trip.network.info.lacks:
            return f"<Route {self.node_ids[0]!r} to {self.node_ids[-1]!r}: weight {self.weight:g}>"
        distance = format_distance(self.distance_m, self.units)
        return f"<Route {self.title}: {distance}, {format_duration(self.duration_s)}>"
