"""Lines packed into a short string, which assets/lines.js unpacks.

Points are whole Web Mercator pixels at zoom 19 (30 cm at the equator), so a page draws them without
projecting. Each line is a tag, a count of points, then x and y for each; tags and points are written as the
step from the one before. A number takes one character for every five bits, and a sixth says "more follow".
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, five_bit_digits, offsets
from router.core.geometry import wrapped
from router.graph.streets import Streets

WORLD_PX = 256 << 19
MAX_LATITUDE = 85.0511287798  # where Web Mercator's square ends
# None of these needs escaping in JSON, HTML or Jinja.
ALPHABET = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8)
TOLERANCE_PX = 1
MIN_BYTES_PER_EDGE = 8  # bounds the first attempt to fit a budget, so that a country is never packed whole


def pixels(coordinates: Array, middle_lon: float) -> Array:
    """Return (x, y) for (lat, lon) rows, on the copy of the world that is centred on `middle_lon`."""
    lat = np.radians(np.clip(coordinates[:, 0], -MAX_LATITUDE, MAX_LATITUDE))
    lon = middle_lon + wrapped(coordinates[:, 1] - middle_lon)
    unit = np.column_stack((0.5 + lon / 360, 0.5 - np.arcsinh(np.tan(lat)) / (2 * np.pi)))
    xy: Array = np.rint(unit * WORLD_PX)
    return xy


def degrees(xy: Array) -> Array:
    """Return (lat, lon) for (x, y) rows; a longitude may lie past 180."""
    x, y = xy.T / WORLD_PX - 0.5
    return np.column_stack((np.degrees(np.arctan(np.sinh(-2 * np.pi * y))), 360 * x))


def marker_points(coordinates: Array, middle_lon: float) -> list[list[float]]:
    """Return [lat, lon] for each row, on the same pixel and copy of the world as a packed line through it."""
    points: list[list[float]] = degrees(pixels(coordinates, middle_lon)).round(7).tolist()
    return points


def pack(xy: Array, counts: Array, tags: Array) -> str:
    """Pack lines that lie end to end in `xy`, each with a whole number for the page to read."""
    steps = np.diff(xy.astype(np.int64), axis=0, prepend=0).ravel()
    heads = np.column_stack((np.diff(tags, prepend=0), counts)).ravel()
    numbers: Array = np.insert(steps, np.repeat(2 * offsets(counts)[:-1], 2), heads)
    return bytes(ALPHABET[five_bit_digits(numbers)]).decode()


def pack_line(coordinates: Array, middle_lon: float) -> str:
    return pack(pixels(coordinates, middle_lon), np.array([len(coordinates)]), np.array([0]))


def joined_edges(streets: Streets, edges: Array, tags: Array, middle_lon: float) -> tuple[Array, Array]:
    """Return shapely lines in pixels, and their tags. Joined, edges pack smaller and have room for a name."""
    order = np.argsort(tags, kind="stable")
    distinct_tags, groups = np.unique(tags[order], return_inverse=True)
    coordinates, counts = streets.shapes(edges[order])
    owners = np.repeat(np.arange(len(edges)), counts)
    pieces = np.asarray(shapely.linestrings(pixels(coordinates, middle_lon), indices=owners))
    joined = shapely.line_merge(shapely.multilinestrings(pieces, indices=groups))
    lines, groups = shapely.get_parts(joined, return_index=True)
    return lines, distinct_tags[groups]


def pack_edges(streets: Streets, edges: Array, tags: Array, middle_lon: float) -> str:
    if not len(edges):
        return ""
    lines, line_tags = joined_edges(streets, edges, tags, middle_lon)
    lines = shapely.simplify(lines, TOLERANCE_PX, preserve_topology=False)
    return pack(shapely.get_coordinates(lines), shapely.get_num_coordinates(lines), line_tags)


def within_budget(
    ranked: Array, budget_bytes: int, describe: Callable[[Array], dict[str, Any]]
) -> dict[str, Any]:
    """Describe as many of the first edges as fit; `thinned` in the result says whether any did not."""
    count = min(len(ranked), budget_bytes // MIN_BYTES_PER_EDGE)
    while True:
        description = describe(ranked[:count])
        size = len(ascii(description))
        if size <= budget_bytes or count == 0:
            return description | {"thinned": count < len(ranked)}
        count = int(count * 0.95 * budget_bytes / size)
