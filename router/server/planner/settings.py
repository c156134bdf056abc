"""What the page must know before it draws: the profiles, where the map lies, and any tiles."""

from typing import Any

import numpy as np

from router.engine.engine import ALGORITHMS
from router.engine.scenario import AVOIDABLE
from router.graph.profile import DRIVING
from router.render.closures import has_closures
from router.render.lines import degrees, pixels
from router.render.page import TRAVEL
from router.render.tiles import tile_layer
from router.server.planner.stops import map_units
from router.server.site import Site

SAMPLED_POINTS = 1000  # each may be read from the disk, if the map is large
OUTLYING_SHARE = 0.02  # a ferry may run far beyond the town, and must not set the opening view
MOST_VIA = 24  # with the two ends, a stop for each letter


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
                "hasClock": city.engine.network.info.moment is None,
                "trafficAssumed": city.engine.network.traffic_assumed,
                "hasClosures": has_closures(city.engine.network),
                "avoidable": _avoidable(city.engine.network.info.profile.mode),
            }
            for name, city in site.cities.items()
        ],
        "algorithms": ALGORITHMS,
        "mostVia": MOST_VIA,
        "units": map_units(site.city(None)),
        "middleLon": middle_lon,
        "bounds": degrees(corners).tolist(),
        "tiles": _tiles(site.tiles) if site.tiles else None,
    }


def _avoidable(mode: str) -> list[str]:
    """Return the kinds of road to avoid, without those that this way of travel never meets."""
    never = ("steps",) if mode == DRIVING else ("motorway", "toll")
    return [kind for kind in AVOIDABLE if kind not in never]


def _tiles(given: str) -> dict[str, Any]:
    layer = tile_layer(given)
    return {
        "url": layer.tiles,
        "options": {_camel_case(name): value for name, value in layer.options.items()},
    }


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.capitalize, others))
