"""A route, and how it appears on a page, in GeoJSON and in GPX. Details are worked out when first read."""

import copy
import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Self

import numpy as np

from router.core.arrays import Array
from router.core.language import ENGLISH, asked_language, in_language
from router.core.notes import Note
from router.core.place import Stop
from router.core.units import asked_units, format_distance, format_duration, in_units
from router.engine.plain_routes import PlainRoute
from router.engine.seeds import totals_of
from router.engine.trip import TimedTrip, Trip
from router.graph.profile import TIME_METRICS
from router.graph.streets import edge_of
from router.output import geojson, gpx
from router.output.backdrop import backdrop
from router.output.lines import marker_points, pack_line
from router.output.page import Page, stop_points, travel_words
from router.output.result import Map, Result, Units
from router.output.table import Table
from router.output.writers import TRAVELLED_ENDINGS, write_text
from router.profiles.countries import units_at
from router.route.directions.steps import Step, trip_steps
from router.route.exports import edge_table, metres_by_tag, tag_columns
from router.route.heights import HeightProfile
from router.route.notes import restrictions, road_notes, times_in_words, with_times
from router.search.graph import NONE

ROUND_PX = 4  # the line of a tour is thinner than a route's, since it winds and crosses itself


class Route(Result):
    """The best route through some stops.

    Its rows are the edges that it travels. Its GeoJSON and GPX have its line and its stops instead.

    Attributes:
        distance_m, duration_s: Its length and expected time, from door to door. Penalties that steer it
            show in neither.
        off_road_m: The part of `distance_m` that lies between the doors and their streets.
        cost: The integer that was minimised, equal for all algorithms.
        settled: How many vertices the search settled; by a hierarchy, how many it reached.
    """

    _endings = TRAVELLED_ENDINGS
    _make_trip: Callable[[], Trip]
    _own_notes: tuple[Note, ...] = ()  # those of the feature that made it

    def __init__(self, trip: Trip) -> None:
        self._trip = trip
        self.algorithm = trip.algorithm
        self._set_totals(totals_of(trip.legs))
        # A user's graph may have no lengths or no times, and `lacks` then names that attribute.
        for name in trip.network.info.lacks:
            if name != "coordinates":
                setattr(self, name, math.nan)

    @classmethod
    def _plain(cls, found: PlainRoute) -> Self:
        """Return a route whose `_trip` is made when it is first read."""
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
        """When it arrives, likewise."""
        return self._trip.after(self.duration_s) if isinstance(self._trip, TimedTrip) else None

    @property
    def _traffic_suffix(self) -> str:
        """What follows its duration in a line of text: its clock times, or the traffic assumed."""
        if isinstance(self._trip, TimedTrip):
            return times_in_words(self._trip, self.duration_s)
        return self._trip.network.traffic_suffix

    @property
    def profile(self) -> str:
        """The name of the profile, such as "car"."""
        return str(self._trip.network.info.profile.name)

    @property
    def title(self) -> str:
        """Its first and last stop, in words."""
        first = self.stops[0].label
        return f"Loop from {first}" if self._is_loop else f"{first} to {self.stops[-1].label}"

    @property
    def _is_loop(self) -> bool:
        return len(self.stops) == 2 and self.stops[0] == self.stops[1] and self.distance_m > self.off_road_m

    @property
    def units(self) -> str:
        """How its distances are worded, "metric" or "imperial": by default, as in its start's country."""
        return units_at(*self._trip.stops.records[["lat", "lon"]][0].tolist())

    def _reworded(self) -> Self:
        """Return a copy that words its stops, steps and notes again, as they are then asked for."""
        fresh = copy.copy(self)
        vars(fresh).pop("steps", None)
        if asked_units():
            for name in ("stops", "legs", "notes"):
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
    def _height_profile(self) -> HeightProfile | None:
        heights = self._trip.network.heights
        return HeightProfile(self._trip, heights) if heights else None

    @cached_property
    def heights_m(self) -> Array | None:
        """The height above sea level at each of `coordinates`; None on a map without elevation."""
        return self._height_profile.at(self.coordinates) if self._height_profile else None

    @property
    def ascent_m(self) -> float | None:
        """All its climbs, added up; None on a map without elevation."""
        return self._height_profile.climbs_m[0] if self._height_profile else None

    @property
    def descent_m(self) -> float | None:
        """All its descents, likewise."""
        return self._height_profile.climbs_m[1] if self._height_profile else None

    @property
    def _hills_suffix(self) -> str:
        """What follows its time in a line of text: its climbs, or that they are not known."""
        if self._height_profile is None:
            return self._trip.network.terrain_suffix
        return self._height_profile.summary(self.units)

    @cached_property
    def weight(self) -> float:
        """The sum of a user's graph's own weights; on an OSM map, the cost in seconds or metres."""
        network = self._trip.network
        if (graph := network.user_graph) is None:
            unit = network.weighting.unit if network.weighting else 1
            return self.cost * unit / (1000 if network.info.metric in TIME_METRICS else 100)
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
        """Each stop in order, with where it meets the road."""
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

    def directions(self, language: str = ENGLISH, units: Units | None = None) -> list[str]:
        """Return a line of text for each step, with its distance.

        Args:
            language: "en", "de", "fr", "es", "it" or "pt".
            units: How distances are worded. By default, as in the map's country.
        """
        with in_language(language), in_units(units):
            return [step._line() for step in self._reworded().steps]

    @cached_property
    def restricted(self) -> list[str]:
        """Which of "destination" and "private" the roads and gates at the route's ends are."""
        return [kind for kind, holds in restrictions(self._trip).items() if holds.any()]

    @cached_property
    def notes(self) -> list[Note]:
        """What a traveller should know before setting off: of the scenario, the stops and the roads."""
        of_stops = (Note("stop", f"{stop.label}: {stop.note}") for stop in self.stops if stop.note)
        return [*self._trip.network.notes, *dict.fromkeys(of_stops), *self._own_notes, *self._road_notes()]

    def _road_notes(self) -> list[Note]:
        of_heights = self._height_profile.notes(self.units) if self._height_profile else []
        return [*of_heights, *self._street_notes]

    @cached_property
    def _street_notes(self) -> list[Note]:
        """Those of its road notes that are not on heights. `Routes` sets them, for many routes at once."""
        return road_notes(self._trip)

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
        self,
        onto: Map | None = None,
        *,
        tiles: Any = None,
        units: Units | None = None,
        language: str | None = None,
        names: Any = None,
        **unknown: Any,
    ) -> Map:
        """Return a folium map of the route, or add its line and stops to a map of your own.

        Args:
            onto: A folium map to draw on, and to return.
            tiles, units, language, names, unknown: As in `Result.map`.
        """
        if onto is None:
            return super().map(tiles=tiles, units=units, language=language, names=names, **unknown)
        from router.output.folium_map import add_route

        with in_units(units), in_language(language):
            return add_route(onto, self._presented(names, unknown)._page_data(), tiles)

    def to_gdf(self, tags: str | Iterable[str] = ()) -> Any:
        """Return its rows with their shapes, as a GeoDataFrame. `edge_id` is that of `Router.streets`.

        Args:
            tags: OSM keys. With any, there is a row for each edge, and a column for each key.
        """
        return (self._table() if isinstance(tags, tuple) and not tags else self._edge_table(tags)).to_gdf()

    def breakdown(self, tag: str) -> dict[str | None, float]:
        """Return its metres on the streets by an OSM tag's value, longest first. None is for no value.

        Args:
            tag: A key, such as "surface".
        """
        return metres_by_tag(self._trip.network, self._trip.pieces, tag)

    def _table(self) -> Table:
        return self._edge_table(())

    def _edge_table(self, tags: str | Iterable[str]) -> Table:
        network = self._trip.network
        pieces = self._trip.pieces
        return edge_table(network, pieces, tag_columns(network, pieces["edge"], tags))

    def _page_data(self) -> dict[str, Any]:
        return route_data(self)

    def _page(self) -> Page:
        network = self._trip.network
        data = {
            "route": self._page_data() | {"steps": step_data(self)},
            "streets": backdrop(network, self.coordinates, stop_points(self.stops, network)),
        }
        return Page(self.title, self.units, "showRoute", data)

    def _write(self, path: Path, tiles: Any) -> None:
        ending = path.suffix.lower()
        if ending == ".geojson":
            write_text(route_geojson(self), path)
        elif ending == ".gpx":
            write_text(route_gpx(self), path)
        else:
            super()._write(path, tiles)

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        properties: dict[str, Any] = {
            "distance_m": float(self.distance_m),
            "duration_s": float(self.duration_s),
            "off_road_m": float(self.off_road_m),
            "profile": self.profile,
            "stops": [stop.label for stop in self.stops],
            "notes": list(self.notes),
        }
        if self._height_profile:
            properties |= {"ascent_m": self.ascent_m, "descent_m": self.descent_m}
        return geojson.feature(geojson.line_string(self.coordinates), properties)

    def _repr_html_(self) -> str | None:
        return None if self._trip.network.info.lacks else super()._repr_html_()

    def __repr__(self) -> str:
        if self._trip.network.info.lacks:
            return f"<Route {self.node_ids[0]!r} to {self.node_ids[-1]!r}: weight {self.weight:g}>"
        distance = format_distance(self.distance_m, self.units)
        return f"<Route {self.title}: {distance}, {format_duration(self.duration_s)}>"


def route_geojson(route: Route) -> str:
    """Return a FeatureCollection of the line, then each stop."""
    features = [route.__geo_interface__]
    for index, stop in enumerate(route.stops):
        point = {"type": "Point", "coordinates": [round(float(stop.lon), 7), round(float(stop.lat), 7)]}
        properties = {
            "stop": index,
            "label": stop.label,
            "snap_m": float(stop.snap_m),
            "precision": stop.precision,
            "doubt_m": float(stop.doubt_m),
            "note": stop.note,
        }
        features.append(geojson.feature(point, properties))
    return geojson.as_text(geojson.collection(features))


def route_gpx(route: Route) -> str:
    return tracks_gpx(route.title, [(route.title, route)], route.stops)


def tracks_gpx(title: str, tracks: Sequence[tuple[str, Route]], stops: Sequence[Stop] = ()) -> str:
    """Return GPX with a waypoint for each stop, and for each named route a track with a segment per leg."""
    parts = [gpx.waypoint(stop.lat, stop.lon, stop.label, stop.note) for stop in stops]
    for name, route in tracks:
        route._trip.network.require_coordinates()
        totals = f"{format_distance(route.distance_m, route.units)}, {format_duration(route.duration_s)}"
        description = " ".join([f"{totals}{route._hills_suffix}.", *route.notes])
        legs = route.legs if len(route.stops) > 2 else [route]
        segments = (gpx.segment(leg.coordinates, leg.heights_m) for leg in legs)
        parts.append(gpx.track(name, description, route.profile, segments))
    return gpx.document(title, parts)


def route_data(route: Route) -> dict[str, Any]:
    """Return the route as the page's scripts take it. Longitudes stay within 180° of its start."""
    middle_lon = float(route.coordinates[0, 1])
    stops = []
    for index, stop in enumerate(route.stops):
        ends = np.array([(stop.lat, stop.lon), (stop.road_lat, stop.road_lon)])
        at, road = marker_points(ends, middle_lon)
        mark = ascii_uppercase[index] if len(route.stops) <= len(ascii_uppercase) else str(index + 1)
        stops.append(
            {
                "mark": "A" if route._is_loop else mark,
                "label": stop.label,
                "note": stop.note,
                "doubt_m": stop.doubt_m,
                "at": at,
                "road": road,
            }
        )
    return _totals(route, route.units) | {
        "travel": travel_words(route._trip.network) + route._traffic_suffix,
        "heights": route._height_profile.chart(route.units) if route._height_profile else None,
        "line": pack_line(route.coordinates, middle_lon),
        "stops": stops,
        "legs": [_totals(leg, route.units) for leg in route.legs],
        "notes": [note for note in route.notes if note.kind != "stop"],  # those are shown beside their stops
    }


def step_data(route: Route) -> list[dict[str, Any]]:
    """Return the `steps` that the scripts' stepsSection takes."""
    locations = np.array([step.location for step in route.steps])
    places = marker_points(locations, float(route.coordinates[0, 1]))
    return [
        {name: getattr(step, name) for name in ("instruction", "type", "modifier", "exit")}
        | {"distance": step.distance_label, "at": at, "language": asked_language()}
        for step, at in zip(route.steps, places, strict=True)
    ]


def _totals(leg: Route, units: str) -> dict[str, Any]:
    return {"distance": format_distance(leg.distance_m, units), "duration": format_duration(leg.duration_s)}
