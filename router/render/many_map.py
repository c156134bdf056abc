"""Pages for many routes, and for a matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.place import Stop
from router.core.units import format_distance, format_duration
from router.graph.streets import Streets
from router.render.backdrop import backdrop
from router.render.drawable import Route, route_title
from router.render.lines import marker_points, pack_line
from router.render.page import add_call, blank_map
from router.render.route_map import PAGE_ASSETS
from router.render.tiles import tile_layer

ASSETS = (*PAGE_ASSETS, "many.css", "many.js")


def routes_map(
    routes: Mapping[int, Route],
    names: Sequence[str],
    reasons: Mapping[int, str],
    streets: Streets,
    tiles: Any,
) -> folium.Map:
    """Return a map of the routes that were found, whose panel also lists the trips that failed."""
    points = _points([stop for route in routes.values() for stop in route.stops], streets)
    trips = [{"name": str(name), "problem": reasons.get(index)} for index, name in enumerate(names)]
    for index, route in routes.items():
        trips[index] |= {
            "title": route_title(route),
            "totals": f"{format_duration(route.duration_s)} · {format_distance(route.distance_m)}",
            "note": " ".join(route.notes),
            "line": pack_line(route.coordinates, points[0, 1]),
        }
    return _page("Trips", "showRoutes", {"trips": trips}, points, streets, tiles)


def matrix_map(
    sides: Sequence[Sequence[Stop | None]],
    names: Sequence[Sequence[str]],
    reasons: Sequence[Mapping[int, str]],
    tables: Sequence[Array],
    notes: Sequence[str],
    streets: Streets,
    tiles: Any,
) -> folium.Map:
    """Return a map of the destinations, coloured by time from an origin. `tables` is seconds, metres."""
    points = _points([stop for side in sides for stop in side if stop], streets)

    def described(stop: Stop | None) -> dict[str, Any]:
        if stop is None:
            return {}
        (at,) = marker_points(np.array([(stop.lat, stop.lon)]), points[0, 1])
        return {"at": at, "note": stop.note}

    data: dict[str, Any] = {
        role: [
            {"name": str(name), "problem": why.get(index)} | described(stop)
            for index, (name, stop) in enumerate(zip(labels, side, strict=True))
        ]
        for role, side, labels, why in zip(("origins", "destinations"), sides, names, reasons, strict=True)
    }
    for unit, table in zip(("seconds", "metres"), tables, strict=True):
        data[unit] = np.where(np.isfinite(table), table, -1).round().astype(np.int64).tolist()
    return _page("Travel times", "showMatrix", data | {"notes": list(notes)}, points, streets, tiles)


def _points(stops: Sequence[Stop], streets: Streets) -> Array:
    """Return where the stops are; without any, a point of the map, so that the reasons still have a page."""
    if stops:
        return np.array([(stop.lat, stop.lon) for stop in stops])
    return streets.coordinates(streets.edges["first_point"][:1])


def _page(
    title: str, function: str, data: dict[str, Any], points: Array, streets: Streets, tiles: Any
) -> folium.Map:
    page = blank_map(title)
    if tiles:
        page.add_child(tile_layer(tiles))
    # Streets are kept by their distance from a line; a hundred of the stops are enough to lay it.
    line = np.vstack((points[:1], points[:: len(points) // 100 + 1]))
    around = {"streets": backdrop(streets, line, points), "centre": points[0].tolist()}
    add_call(page, function, data | around, ASSETS)
    return page
