"""Lines packed into a short string, which assets/lines.js unpacks.

Points are whole Web Mercator pixels at zoom 19 (30 cm at the equator), so a page draws them without
projecting. Each line is a tag, a count of points, then x and y for each; tags and points are written as the
step from the one before. A number takes one character for every five bits, and a sixth says "more follow".
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from router.core.arrays import Array, offsets, zigzag
from router.core.geometry import wrapped
from router.graph.streets import Streets, edge_of, is_against, reverse
from router.jit.kernels import helper, inlined, kernel, signed, unsigned
from router.search.graph import NONE

WORLD_PX = 256 << 19
MAX_LATITUDE = 85.0511287798  # where Web Mercator's square ends
# None of these needs escaping in JSON, HTML or Jinja.
ALPHABET = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", np.uint8)
TOLERANCE_PX = 1.0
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
    return bytes(ALPHABET.take(_five_bit_digits(zigzag(numbers)))).decode()


def _five_bit_digits(numbers: Array) -> Array:
    """Return numbers of 0 or more with five bits in a byte, the lowest first, and 32 added if more follow."""
    lengths = np.ones(len(numbers), np.uint8)
    for bits in range(5, int(numbers.max(initial=0)).bit_length(), 5):
        lengths += numbers >= 1 << bits
    first = offsets(lengths)
    digits = np.empty(first[-1], np.uint8)
    places = first[:-1]
    while len(numbers):
        digits[places] = np.minimum(numbers, numbers & 31 | 32)
        longer = np.flatnonzero(numbers >= 32)
        numbers = numbers[longer] >> 5
        places = places[longer] + 1
    return digits


def pack_line(coordinates: Array, middle_lon: float) -> str:
    return pack(pixels(coordinates, middle_lon), np.array([len(coordinates)]), np.array([0]))


def pack_edges(streets: Streets, edges: Array, tags: Array, middle_lon: float) -> str:
    if not len(edges):
        return ""
    xy, counts, line_tags = joined_edges(streets, edges, tags, middle_lon)
    kept = np.empty_like(xy)
    kept_count = _simplify_each(xy, counts, np.empty(counts.max(), np.int64), kept)
    return pack(kept[:kept_count], counts, line_tags)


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


def joined_edges(
    streets: Streets, edges: Array, tags: Array, middle_lon: float
) -> tuple[Array, Array, Array]:
    """Return lines as `pack` takes them, in order of their tags.

    Two edges with one tag are joined wherever no third with that tag meets them. Joined, edges pack smaller
    and have room for a name.
    """
    # Edges with near numbers lie near each other, so this order also keeps the steps between lines small.
    keys = np.sort(tags.astype(np.int64) << 32 | edges)
    tags = keys >> 32
    chosen = streets.edges.take(keys & 0xFFFFFFFF)
    junctions = np.column_stack((chosen["start"], chosen["end"]))
    partners = _partners((tags[:, None] << 32 | junctions).ravel())
    points = np.empty(streets.point_counts(edges).sum(), np.int64)
    counts = np.zeros(len(edges), np.int64)
    point_count = _join(chosen, partners, np.zeros(len(edges), np.bool_), points, counts)
    begins_line = counts > 0
    return (
        pixels(streets.coordinates(points[:point_count]), middle_lon),
        counts[begins_line],
        tags[begins_line],
    )


def _partners(keys: Array) -> Array:
    """For each key that occurs just twice, return the position of its twin. For any other, return NONE."""
    order = keys.argsort()
    starts = np.flatnonzero(np.diff(keys[order], prepend=keys.min() - 1))
    pairs = starts[np.diff(starts, append=len(keys)) == 2]
    partners = np.full(len(keys), NONE, np.int64)
    partners[order[pairs]] = order[pairs + 1]
    partners[order[pairs + 1]] = order[pairs]
    return partners


@kernel
def _join(edges: Array, partners: Array, is_joined: Array, points: Array, counts: Array) -> int:
    """Write the lines' points, and return their total. A line's count goes to `counts[its lowest edge]`.

    Directed edges here are numbered among `edges`. Partners are two that leave one junction and are joined.
    """
    total = 0
    for lowest in range(len(edges)):
        if is_joined[lowest]:
            continue
        # Go back to the start of the line or, if it is a ring, all the way round.
        directed = 2 * lowest
        while partners[directed] != NONE and edge_of(partners[directed]) != lowest:
            directed = reverse(partners[directed])
        last = total
        while directed != NONE and not is_joined[edge_of(directed)]:
            is_joined[edge_of(directed)] = True
            edge = edges[edge_of(directed)]
            steps = signed(edge.last_point) - edge.first_point
            for step in range(steps + 1):  # its first point replaces the last of the edge before
                points[last + step] = edge.first_point + (steps - step if is_against(directed) else step)
            last += steps
            directed = partners[reverse(directed)]
        counts[lowest] = last + 1 - total
        total = last + 1
    return total


@kernel
def _simplify_each(xy: Array, counts: Array, pending: Array, kept: Array) -> int:
    """Copy the points that matter to `kept`, lower `counts` to match, and return their total."""
    first = 0
    total = 0
    for line in range(len(counts)):
        count = counts[line]
        pending[0] = count - 1
        counts[line] = douglas_peucker(xy[first : first + count], pending, 1, TOLERANCE_PX, kept[total:])
        first += count
        total += counts[line]
    return total


@helper
def douglas_peucker(line: Array, pending: Array, depth: int, tolerance: float, kept: Array) -> int:
    """Copy the rows that matter to `kept`, and return their number.

    `pending` is a stack of the `depth` rows ahead that are known to matter, with the nearest on top.
    """
    start = 0
    count = 1
    kept[0, 0] = line[0, 0]
    kept[0, 1] = line[0, 1]
    while depth > 0:
        furthest = _furthest(line, start, pending[depth - 1], tolerance * tolerance)
        if furthest == pending[depth - 1]:
            kept[count, 0] = line[furthest, 0]
            kept[count, 1] = line[furthest, 1]
            start = furthest
            count = count + 1
            depth = depth - 1
        else:
            pending[depth] = furthest
            depth += 1
    return count


@inlined
def _furthest(line: Array, start: int, end: int, min_square: float) -> int:
    """Return the row between `start` and `end` that lies furthest from the segment that joins them.

    Return `end` if no row's squared distance exceeds `min_square`.
    """
    start_x = line[start, 0]
    start_y = line[start, 1]
    span_x = line[end, 0] - start_x
    span_y = line[end, 1] - start_y
    per_square = 1 / (span_x * span_x + span_y * span_y + 1e-30)
    found = end
    for row in range(start + 1, end):
        x = line[unsigned(row), 0] - start_x
        y = line[unsigned(row), 1] - start_y
        share = min(max((x * span_x + y * span_y) * per_square, 0.0), 1.0)
        square = (x - share * span_x) ** 2 + (y - share * span_y) ** 2
        if square > min_square:
            found = row
            min_square = square
    return found
