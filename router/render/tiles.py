"""Optional raster tiles. They cover the page's own streets, which show wherever a tile fails to load."""

import html
from typing import Any
from urllib.parse import urlsplit

import folium

from router.core.errors import InputError
from router.render.page import MAX_ZOOM


def tile_layer(tiles: Any) -> folium.TileLayer:
    """Return a layer for a provider or its name, a URL with {z}, {x} and {y}, or a layer itself."""
    if isinstance(tiles, folium.TileLayer):
        return tiles
    try:
        # Folium knows each provider's credit, and insists on being given one for a URL.
        is_url = isinstance(tiles, str) and "{x}" in tiles
        host = (urlsplit(tiles).hostname or "local files").removeprefix("{s}.") if is_url else None
        return folium.TileLayer(tiles, attr=host and f"Tiles: {html.escape(host)}", max_zoom=MAX_ZOOM)
    except (ValueError, AttributeError) as error:
        raise InputError(
            f'Cannot use the tiles {tiles!r}. Give a provider\'s name such as "OpenStreetMap", a URL with '
            "{z}, {x} and {y}, or a folium.TileLayer (which takes a provider's key)."
        ) from error
