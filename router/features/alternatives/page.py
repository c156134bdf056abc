"""Several routes between the same stops, on one page."""

from collections.abc import Sequence
from typing import Any

import folium
import numpy as np

from router.core.units import format_duration
from router.graph.profile import DRIVING
from router.output.backdrop import backdrop
from router.output.page import PAGE_ASSETS
from router.output.result_page import result_page, stop_points
from router.route.page import route_data, step_data
from router.route.result import Route


def why_first(routes: Sequence[Route]) -> str:
    """Say why the best route is not the quickest, if the times that are shown would make one wonder."""
    best = routes[0]
    quickest_s = min(route.duration_s for route in routes)
    if format_duration(best.duration_s) == format_duration(quickest_s):
        return ""
    info = best._trip.network.info
    if info.metric != "time":
        return f"The first route is not the quickest, because routes are chosen by {info.metric}."
    likes = (
        "main roads and simple turns" if info.profile.mode == DRIVING else "quieter streets and easier ways"
    )
    return f"The first route is not the quickest, because it prefers {likes}."


def alternatives_map(routes: Sequence[Route], via: Sequence[str], tiles: Any) -> folium.Map:
    best = routes[0]
    network = routes[0]._trip.network
    # There and back in turn, the routes make one line with no jump.
    line = np.vstack([route.coordinates[:: -1 if index % 2 else 1] for index, route in enumerate(routes)])
    data = {
        "routes": [
            route_data(route) | {"via": name, "steps": step_data(route)}
            for route, name in zip(routes, via, strict=True)
        ],
        "note": why_first(routes),
        "streets": backdrop(network, line, stop_points(best.stops, network)),
    }
    assets = (*PAGE_ASSETS, "legend.css", "alternatives.js")
    return result_page(f"Routes from {best.title}", best.units, tiles, "showAlternatives", data, assets)
