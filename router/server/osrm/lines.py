"""Points and lines as OSRM reads and writes them: pairs, polylines, GeoJSON and simplified overviews.

Arrays hold (lat, lon) rows, as everywhere else. Only the text has lon first.
"""

import re
from itertools import accumulate
from typing import Any

import numpy as np

from router.core.arrays import Array, from_zigzag
from router.jit.kernels import inlined, kernel, unsigned
from router.output.lines import douglas_peucker
from router.server.query import NUMBER
from router.server.replies import Refusal

_PAIRS = re.compile(f"{NUMBER},{NUMBER}(?:;{NUMBER},{NUMBER})*+")
# A number is up to six characters that say "more follow", and one that does not.
_ENCODED_NUMBER = "[_-~]{0,6}[?-^]"
_POLYLINE = re.compile(rf"polyline(6?)\(((?:(?:{_ENCODED_NUMBER}){{2}})++)\)")
FIRST_CHARACTER = 63  # "?", which stands for 0 in a polyline
OVERVIEW_PX = 500  # a simplified line is right to a pixel on a map of about this size
MAX_CHARACTERS = 6  # of one number in a polyline
_ONE_PART = np.zeros(1, np.int64)
_SPACE = ord(" ")  # separates polylines, since it never occurs in one


def read_coordinates(text: str) -> tuple[list[float], list[float]]:
    """Return the latitudes and the longitudes of a request's pairs or polyline."""
    text = text.removesuffix(".json")
    if _PAIRS.fullmatch(text):
        numbers = list(map(float, text.replace(";", ",").split(",")))
        lons = numbers[::2]
        lats = numbers[1::2]
    elif encoded := _POLYLINE.fullmatch(text):
        lats, lons = (_decode(encoded[2]) / (1e6 if encoded[1] else 1e5)).T.tolist()
    else:
        raise Refusal(
            "InvalidQuery", f"Cannot read {text!r:.60}. Write lon,lat;lon,lat, polyline(…) or polyline6(…)."
        )
    for index in range(len(lats)):
        if not (-90.0 <= lats[index] <= 90.0 and -180.0 <= lons[index] <= 180.0):
            raise Refusal(
                "InvalidValue",
                f"Coordinate {index} is not on Earth: lon comes first and lies from -180 to 180, "
                "and lat from -90 to 90.",
            )
    return lats, lons


def _decode(text: str) -> Array:
    """Return a polyline's points, as whole numbers. Each number is the step from the point before."""
    numbers = []
    for characters in re.findall(_ENCODED_NUMBER, text):
        number = 0
        for character in reversed(characters):  # each holds five bits, the lowest first
            number = (number << 5) | ((ord(character) - FIRST_CHARACTER) & 31)
        numbers.append(number)
    return from_zigzag(np.array(numbers, np.int64)).reshape(-1, 2).cumsum(axis=0)


def location(lat: float, lon: float) -> tuple[float, float]:
    """Return a point as OSRM writes it: (lon, lat), to six decimals."""
    return round(lon * 1e6) / 1e6, round(lat * 1e6) / 1e6


def geometry(line: Array, kind: str) -> Any:
    return geometries(line, _ONE_PART, kind)[0]


def geometries(line: Array, starts: Array, kind: str) -> list[Any]:
    """Split a line at the rows `starts`, and return each part in this `kind` of geometry.

    A part that is a single point repeats it, since a line needs two.
    """
    if kind != "geojson":
        text = np.empty(2 * MAX_CHARACTERS * (len(line) + 2 * len(starts)) + len(starts), np.uint8)
        length = _encode(line, starts, 1e6 if kind == "polyline6" else 1e5, text)
        return str(text.data[:length], "ascii").split()
    line = np.rint(np.ascontiguousarray(line[:, ::-1]) * 1e6) / 1e6
    firsts = starts.tolist()
    spans = zip(firsts, [*firsts[1:], len(line) - 1], strict=True)
    parts = (line[first : last + 1] if last > first else line[[first, last]] for first, last in spans)
    return [{"type": "LineString", "coordinates": part} for part in parts]


@inlined
def _rounded(degrees: float, per_degree: float) -> int:
    """Return degrees in a polyline's units.

    They are first rounded as in `location`, since clients look for each waypoint among the line's points.
    """
    return int(np.rint(np.rint(degrees * 1e6) / 1e6 * per_degree))


@inlined
def _put_number(number: int, text: Array, length: int) -> int:
    """Append five bits a character, with a sixth for "more follow". The lowest bit of all is the sign."""
    bits = (number << 1) ^ (number >> 63)
    while bits >= 32:
        text[unsigned(length)] = FIRST_CHARACTER + (bits & 31 | 32)
        length = length + 1
        bits = bits >> 5
    text[unsigned(length)] = FIRST_CHARACTER + bits
    return length + 1


@kernel
def _encode(line: Array, starts: Array, per_degree: float, text: Array) -> int:
    """Write a polyline and a space for each part, and return the text's length."""
    length = 0
    for part in range(len(starts)):
        first = starts[part]
        last = starts[part + 1] if part + 1 < len(starts) else len(line) - 1
        lat_before = lon_before = 0
        for row in range(first, max(last, first + 1) + 1):
            lat = _rounded(line[unsigned(min(row, last)), 0], per_degree)
            lon = _rounded(line[unsigned(min(row, last)), 1], per_degree)
            length = _put_number(lat - lat_before, text, length)
            length = _put_number(lon - lon_before, text, length)
            lat_before = lat
            lon_before = lon
        text[length] = _SPACE
        length += 1
    return length


def joined(lines: list[Array]) -> Array:
    """Return one line, of lines that each begin where the one before ends."""
    return lines[0] if len(lines) == 1 else np.concatenate([lines[0], *(line[1:] for line in lines[1:])])


def simplified(lines: list[Array]) -> Array:
    """Join lines, with as much detail as shows on a map of them all. Each keeps its ends."""
    line = joined(lines)
    pending = np.empty(len(line), np.int64)
    kept = np.empty_like(line)
    for depth, end in enumerate(accumulate(len(each) - 1 for each in lines), 1):
        pending[len(lines) - depth] = end
    return kept[: _overview(line, pending, len(lines), kept)]


@kernel
def _overview(line: Array, pending: Array, depth: int, kept: Array) -> int:
    """Call `douglas_peucker` with a tolerance that suits the line's extent."""
    south = north = line[0, 0]
    west = east = line[0, 1]
    for row in range(len(line)):
        south = min(south, line[row, 0])
        north = max(north, line[row, 0])
        west = min(west, line[row, 1])
        east = max(east, line[row, 1])
    # A line across the 180th meridian seems to span the world, and would shrink to its ends.
    tolerance = max(north - south, east - west) / OVERVIEW_PX if east - west <= 180 else 0.0
    return douglas_peucker(line, pending, depth, tolerance, kept)
