"""What the pages of all results share, and what those with a long list of stops or trips do."""

from collections.abc import Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Stop
from router.graph.network import Network
from router.output.backdrop import backdrop
from router.output.folium_map import add_call, blank_map, tile_layer
from router.output.page import PAGE_ASSETS, TRAVEL

LIST_ASSETS = (*PAGE_ASSETS, "many.css", "many.js", "painted.js")


def result_page(
    title: str,
    units: str,
    tiles: Any,
    function: str,
    data: dict[str, Any],
    assets: Sequence[str] = PAGE_ASSETS,
    plain: dict[str, Any] | None = None,
) -> folium.Map:
    """Return a new page on which StreetRouter.function draws the `data`. See `add_call`."""
    page = blank_map(title, units)
    if tiles:
        page.add_child(tile_layer(tiles))
    add_call(page, function, data, assets, plain)
    return page


def travel_words(network: Network) -> str:
    """Return words such as "by bike on level ground"."""
    profile = network.info.profile.name
    return TRAVEL.get(profile, profile) + network.terrain_suffix


def check_room(count: int, most: int, what: str) -> None:
    if count > most:
        raise InputError(f"A map holds {most:,} {what}, not {count:,}. Use fewer, or save them as .gpkg.")


def stop_points(stops: Sequence[Stop] | Array, network: Network) -> Array:
    """Return where the stops are; without any, a point of the map, so that the reasons still have a page."""
    if not len(stops):
        return network.streets.coordinates(slice(1))
    return stops if isinstance(stops, np.ndarray) else np.array([(stop.lat, stop.lon) for stop in stops])


def page_of_stops(
    title: str,
    script: str,
    function: str,
    data: dict[str, Any],
    points: Array,
    network: Network,
    tiles: Any,
    units: str,
    plain: dict[str, Any] | None = None,
) -> folium.Map:
    """Return a page on which a feature's `script` draws its `data`, with the streets around the points."""
    # Streets are kept by their distance from a line; a hundred of the stops are enough to lay it.
    line = np.vstack((points[:1], points[:: len(points) // 100 + 1]))
    travel = {"travel": travel_words(network)}
    data = travel | data | {"streets": backdrop(network, line, points), "centre": points[0].tolist()}
    return result_page(title, units, tiles, function, data, (*LIST_ASSETS, script), plain and travel | plain)
