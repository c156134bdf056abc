"""A result's map as plain data: which script draws it, and what that script is given.

Nothing here needs folium, so a result can describe its page in its own file. `folium_map.py` draws it.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.files import PACKAGE
from router.core.place import Stop
from router.graph.network import Network
from router.graph.profile import by_profile
from router.output.backdrop import backdrop
from router.output.lines import pack, pixels
from router.profiles.countries import units_at

# A feature keeps its scripts and styles in the assets/ beside it. Pages ask for them by name, so no two may
# share one.
ASSETS = {
    path.name: path
    for folder in ("output", "features", "features/*")
    for path in PACKAGE.glob(f"{folder}/assets/*")
}
LEAFLET = Path(__file__).parent / "vendor" / "leaflet"
MAX_ZOOM = 19

ROUTE_ASSETS = (
    "palette.js",
    "route.css",
    "lines.js",
    "view.js",
    "tooltip.js",
    "labels.js",
    "stops.js",
    "route.js",
)
STEP_ASSETS = ("steps.css", "steps.js")
PAGE_ASSETS = (
    *ROUTE_ASSETS,
    "page.css",
    "canvas.js",
    "land.js",
    "streets.js",
    "street_names.js",
    "panel.js",
    *STEP_ASSETS,
    "heights.css",
    "heights.js",
    "closures.js",
    "print.css",
    "print.js",
    "page.js",
)
LIST_ASSETS = (*PAGE_ASSETS, "many.css", "many.js", "painted.js", "dots.js")
MAX_DOTS = 250_000
MAX_LISTED_ROWS = 1000
MAX_PLAIN_DOTS = 2000  # how many are listed by name where scripts do not run

Item = TypeVar("Item")


class Page(NamedTuple):
    """The page loads its `assets`, and then calls StreetRouter.function(map, data).

    Attributes:
        units: Those of the scale bar.
        plain: The words to show where scripts do not run. By default they are taken from `data`.
    """

    title: str
    units: str
    function: str
    data: dict[str, Any]
    assets: Sequence[str] = PAGE_ASSETS
    plain: dict[str, Any] | None = None


def list_page(
    title: str,
    script: str,
    function: str,
    data: dict[str, Any],
    points: Array,
    network: Network,
    plain: dict[str, Any] | None = None,
) -> Page:
    """Return a page with a long list in its panel, and the streets around the (lat, lon) `points`."""
    # The backdrop keeps the streets nearest to a line. A line through a hundred of the points is enough.
    line = np.vstack((points[:1], points[:: len(points) // 100 + 1]))
    travel = {"travel": travel_words(network)}
    data = travel | data | {"streets": backdrop(network, line, points), "centre": points[0].tolist()}
    data["credits"] = [note for note in network.notes if note.kind == "credit"]
    assets = (*LIST_ASSETS, script)
    return Page(title, units_at(*points[0]), function, data, assets, plain and travel | plain)


def cut_list(heading: str, items: Sequence[Item], row_of: Callable[[Item], dict[str, Any]]) -> dict[str, Any]:
    """Return rows for the first of some items, and their `total`, so that a page can say it has not all."""
    return {
        "heading": heading,
        "rows": [row_of(item) for item in items[:MAX_LISTED_ROWS]],
        "total": len(items),
    }


def dots_page(title: str, names: list[str], points: Array, notes: Sequence[str], network: Network) -> Page:
    """Return a page with a named dot at each (lat, lon) row."""
    check_room(len(points), MAX_DOTS, "points")
    around = stop_points(points, network)
    words = {"title": title, "summary": f"{len(points):,} on the map.", "notes": list(notes), "travel": ""}
    dots = packed_points(points, np.zeros(len(points), int), around[0, 1])
    data = words | {"names": names, "dots": dots}
    plain = words | {"places": [{"name": name} for name in names[:MAX_PLAIN_DOTS]]}
    return list_page(title, "places.js", "showPlaces", data, around, network, plain)


def packed_points(points: Array, tags: Array, middle_lon: float) -> str:
    """Pack (lat, lon) rows for the scripts, each with a whole number."""
    if not len(points):
        return ""
    return pack(pixels(points, middle_lon), np.ones(len(points), int), tags)


def travel_words(network: Network) -> str:
    """Return words such as "by bike on level ground"."""
    return by_profile(network.info.profile.name) + network.terrain_suffix


def check_room(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"A map holds {limit:,} {what}, not {count:,}. Use fewer, or save them as .gpkg.")


def stop_points(stops: Sequence[Stop] | Array, network: Network) -> Array:
    """Return the stops as (lat, lon) rows. With none, return a point of the map, so that a page can open."""
    if not len(stops):
        return network.streets.coordinates(slice(1))
    return stops if isinstance(stops, np.ndarray) else np.array([(stop.lat, stop.lon) for stop in stops])
