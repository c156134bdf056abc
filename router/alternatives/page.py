"""Several routes between the same stops, on one page."""

from collections.abc import Sequence
from typing import Any

import folium
import numpy as np

from router.render.backdrop import backdrop
from router.render.page import PAGE_ASSETS, add_call, blank_map
from router.render.tiles import tile_layer
from router.route.page import route_data, step_data
from router.route.result import Route


def alternatives_map(routes: Sequence[Route], via: Sequence[str], tiles: Any) -> folium.Map:
    page = blank_map(f"Routes from {routes[0].title}")
    if tiles:
        page.add_child(tile_layer(tiles))
    # There and back in turn, the routes make one line with no jump.
    line = np.vstack([route.coordinates[:: -1 if index % 2 else 1] for index, route in enumerate(routes)])
    data = {
        "routes": [
            route_data(route) | {"via": name, "steps": step_data(route)}
            for route, name in zip(routes, via, strict=True)
        ],
        "streets": backdrop(
            routes[0].trip.network, line, np.array([(stop.lat, stop.lon) for stop in routes[0].stops])
        ),
    }
    add_call(page, "showAlternatives", data, (*PAGE_ASSETS, "legend.css", "alternatives.js"))
    return page
