"""What the page must know before it draws: the profiles, where the map lies, and any tiles."""

from typing import Any

import numpy as np

from router.engine.engine import ALGORITHMS
from router.render.lines import degrees, pixels
from router.render.page import TRAVEL
from router.render.tiles import tile_layer
from router.server.site import Site

SAMPLED_POINTS = 1000  # each may be read from the disk, if the map is large
OUTLYING_SHARE = 0.02  # a ferry may run far beyond the town, and must not set the opening view


def page_settings(site: Site) -> dict[str, Any]:
    streets = site.city(None).engine.network.streets
    sampled = streets.coordinates(slice(None, None, len(streets.points) // SAMPLED_POINTS + 1))
    middle_lon = float(sampled[0, 1])
    corners = np.quantile(pixels(sampled, middle_lon), [OUTLYING_SHARE, 1 - OUTLYING_SHARE], axis=0)
    return {
        "profiles": [
            {
                "name": name,
                "travel": TRAVEL.get(name, name) + city.engine.network.ground,
                "scenario": city.engine.network.info.scenario,
            }
            for name, city in site.cities.items()
        ],
        "algorithms": ALGORITHMS,
        "middleLon": middle_lon,
        "bounds": degrees(corners).tolist(),
        "tiles": _tiles(site.tiles) if site.tiles else None,
    }


def _tiles(given: str) -> dict[str, Any]:
    layer = tile_layer(given)
    return {
        "url": layer.tiles,
        "options": {_camel_case(name): value for name, value in layer.options.items()},
    }


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))
