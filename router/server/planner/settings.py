"""The planner's files, and the settings that its page needs before it draws."""

from pathlib import Path
from typing import Any

import numpy as np
from folium.utilities import camelize
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from router.engine.engine import ALGORITHMS
from router.graph.info import AVOIDABLE
from router.graph.profile import DRIVING, by_profile
from router.output.backdrop import has_closures
from router.output.folium_map import tile_layer
from router.output.lines import degrees, pixels
from router.output.page import ASSETS, LEAFLET, PAGE_ASSETS
from router.profiles.countries import units_at
from router.router import Router
from router.server.site import Site

SAMPLED_POINTS = 1000  # that choose the opening view; reading all of a large map's would be slow
OUTLYING_SHARE = 0.02  # a ferry may run far beyond the town, and must not set the opening view
MAX_VIA = 24  # with the two ends that makes 26 stops, which are lettered A to Z

OWN = Path(__file__).parent / "assets"
SHARED = (*PAGE_ASSETS, "base.js", "compare.css", "legend.css")  # with the saved maps
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


def page_settings(site: Site) -> dict[str, Any]:
    streets = site.city(None)._engine.network.streets
    sampled = streets.coordinates(slice(None, None, len(streets.points) // SAMPLED_POINTS + 1))
    middle_lon = float(sampled[0, 1])
    corners = np.quantile(pixels(sampled, middle_lon), [OUTLYING_SHARE, 1 - OUTLYING_SHARE], axis=0)
    return {
        "profiles": [
            {
                "name": name,
                "travel": by_profile(name) + city._engine.network.terrain_suffix,
                "scenario": city._engine.network.info.scenario.changes,
                "hasClock": city._engine.network.info.scenario.moment is None,
                "trafficAssumed": city._engine.network.traffic_suffix,
                "hasClosures": has_closures(city._engine.network),
                "avoidable": _avoidable(city._engine.network.info.profile.mode),
            }
            for name, city in site.cities.items()
        ],
        "algorithms": ALGORITHMS,
        "maxVia": MAX_VIA,
        "units": map_units(site.city(None)),
        "middleLon": middle_lon,
        "bounds": degrees(corners).tolist(),
        "tiles": _tiles(site.tiles) if site.tiles else None,
    }


def map_units(city: Router) -> str:
    """Return the units of the country in which the middle one of the map's points lies."""
    streets = city._engine.network.streets
    middle = len(streets.points) // 2
    return units_at(*streets.coordinates(slice(middle, middle + 1))[0])


def _avoidable(mode: str) -> list[str]:
    """Return the kinds of road to avoid, without those that this way of travel never meets."""
    never = ("steps",) if mode == DRIVING else ("motorway", "toll")
    return [kind for kind in AVOIDABLE if kind not in never]


def _tiles(given: str) -> dict[str, Any]:
    layer = tile_layer(given)
    return {
        "url": layer.tiles,
        "options": {camelize(name): value for name, value in layer.options.items()},
    }


def file_routes() -> list[Route]:
    """Return a route for the page and for each file that it loads. No request can name any other file."""
    files = {"/": OWN / "index.html"}
    files |= {f"/static/leaflet/{name}": LEAFLET / name for name in ("leaflet.css", "leaflet.js")}
    files |= {f"/static/maps/{name}": ASSETS[name] for name in SHARED}
    files |= {
        f"/static/planner/{file.name}": file for file in OWN.iterdir() if file.suffix in (".css", ".js")
    }
    return [_file_route(path, file) for path, file in files.items()]


def _file_route(path: str, file: Path) -> Route:
    content = file.read_bytes()

    async def get_file(request: Request) -> Response:
        # A script kept from another version would misread this one's replies.
        return Response(content, headers={"Cache-Control": "no-cache"}, media_type=MEDIA_TYPES[file.suffix])

    return Route(path, get_file)
