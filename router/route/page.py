"""A route on a page of its own, or on a map that the user made."""

from string import ascii_uppercase
from typing import Any

import folium
import numpy as np

from router.core.errors import InputError
from router.core.units import format_distance, format_duration
from router.output.backdrop import backdrop
from router.output.folium_map import add_call, tile_layer
from router.output.lines import marker_points, pack_line
from router.output.page import ROUTE_ASSETS
from router.output.result_page import result_page, stop_points, travel_words
from router.route.result import Route

ROUND_PX = 4  # a round of many stops winds and crosses itself, so a route's broad line would clot


def route_map(route: Route, onto: folium.Map | None = None, tiles: Any = None) -> folium.Map:
    """Return a self-contained map of the route; or add just its line and stops to `onto`, and return that."""
    return draw_route(route, route_data(route), route.title, onto, tiles)


def draw_route(
    route: Route, described: dict[str, Any], title: str, onto: folium.Map | None, tiles: Any
) -> folium.Map:
    """As `route_map`, for a caller that has changed the `route_data`."""
    if onto is None:
        network = route._trip.network
        around = backdrop(network, route.coordinates, stop_points(route.stops, network))
        data = {"route": described | {"steps": step_data(route)}, "streets": around}
        return result_page(title, route.units, tiles, "showRoute", data)
    if not isinstance(onto, folium.Map):
        raise InputError(f"A route can be added to a folium.Map, not to a {type(onto).__name__}.")
    if tiles:
        onto.add_child(tile_layer(tiles))
    has_own_view = list(onto.location) != [0, 0]  # folium's stand-in for no location
    add_call(onto, "addRoute", {"route": described, "fit": not has_own_view}, ROUTE_ASSETS)
    return onto


def route_data(route: Route) -> dict[str, Any]:
    """Return the route as the scripts take it, on the copy of the world in which it starts."""
    middle_lon = float(route.coordinates[0, 1])
    stops = []
    for index, stop in enumerate(route.stops):
        ends = np.array([(stop.lat, stop.lon), (stop.road_lat, stop.road_lon)])
        at, road = marker_points(ends, middle_lon)
        mark = ascii_uppercase[index] if len(route.stops) <= len(ascii_uppercase) else str(index + 1)
        stops.append({"mark": mark, "label": stop.label, "note": stop.note, "at": at, "road": road})
    return _totals(route, route.units) | {
        "travel": travel_words(route._trip.network) + route._traffic_suffix,
        "heights": route.height_profile.chart(route.units) if route.height_profile else None,
        "line": pack_line(route.coordinates, middle_lon),
        "stops": stops,
        "legs": [_totals(leg, route.units) for leg in route.legs],
        # The stops' own notes stand beside them.
        "notes": [
            note
            for note in route.notes
            if not any(stop.note and note.endswith(stop.note) for stop in route.stops)
        ],
    }


def step_data(route: Route) -> list[dict[str, Any]]:
    """Return the `steps` that the scripts' stepsSection takes."""
    locations = np.array([step.location for step in route.steps])
    places = marker_points(locations, float(route.coordinates[0, 1]))
    return [
        {name: getattr(step, name) for name in ("instruction", "type", "modifier", "exit")}
        | {"distance": step.distance_label, "at": at}
        for step, at in zip(route.steps, places, strict=True)
    ]


def _totals(leg: Route, units: str) -> dict[str, Any]:
    return {"distance": format_distance(leg.distance_m, units), "duration": format_duration(leg.duration_s)}
