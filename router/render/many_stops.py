"""What the pages with a long list of stops or trips share."""

from collections.abc import Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.place import Stop
from router.graph.network import Network
from router.graph.streets import Streets
from router.render.backdrop import backdrop
from router.render.page import PAGE_ASSETS, TRAVEL, add_call, blank_map
from router.render.tiles import tile_layer

ASSETS = (*PAGE_ASSETS, "many.css", "many.js", "painted.js")


def stop_points(stops: Sequence[Stop], streets: Streets) -> Array:
    """Return where the stops are; without any, a point of the map, so that the reasons still have a page."""
    if stops:
        return np.array([(stop.lat, stop.lon) for stop in stops])
    return streets.coordinates(streets.edges["first_point"][:1])


def page_of_stops(
    title: str,
    script: str,
    function: str,
    data: dict[str, Any],
    points: Array,
    network: Network,
    tiles: Any,
    units: str | None = None,
    plain: dict[str, Any] | None = None,
) -> folium.Map:
    """Return a page on which a feature's `script` draws its `data`, with the streets around the points."""
    page = blank_map(title, units)
    if tiles:
        page.add_child(tile_layer(tiles))
    # Streets are kept by their distance from a line; a hundred of the stops are enough to lay it.
    line = np.vstack((points[:1], points[:: len(points) // 100 + 1]))
    around = {"streets": backdrop(network, line, points), "centre": points[0].tolist()}
    profile = network.info.profile.name
    travel = {"travel": TRAVEL.get(profile, profile) + network.ground}
    add_call(page, function, travel | data | around, (*ASSETS, script), plain and travel | plain)
    return page
