"""The page of many routes."""

from collections.abc import Mapping, Sequence
from typing import Any

import folium

from router.core.units import format_distance, format_duration
from router.graph.network import Network
from router.output.lines import pack_line
from router.output.result_page import page_of_stops, stop_points
from router.profiles.countries import units_at
from router.route.result import Route


def routes_map(
    routes: Mapping[int, Route],
    names: Sequence[str],
    reasons: Mapping[int, str],
    network: Network,
    tiles: Any,
) -> folium.Map:
    """Return a map of the routes that were found, whose panel also lists the trips that failed."""
    points = stop_points([stop for route in routes.values() for stop in route.stops], network)
    units = units_at(*points[0])
    trips = [{"name": name, "problem": reasons.get(index)} for index, name in enumerate(names)]
    for index, route in routes.items():
        trips[index] |= {
            "title": route.title,
            "totals": f"{format_duration(route.duration_s)} · {format_distance(route.distance_m, units)}",
            "note": " ".join(note for note in route.notes if note not in network.notes),
            "line": pack_line(route.coordinates, points[0, 1]),
        }
    data = {"trips": trips, "notes": network.notes}
    return page_of_stops("Trips", "routes.js", "showRoutes", data, points, network, tiles, units)
