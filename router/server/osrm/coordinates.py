"""Coordinates as OSRM reads and writes them. Arrays hold (lat, lon) rows, as everywhere."""

import re
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array, five_bit_digits
from router.server.query import NUMBER
from router.server.replies import Refusal

_PAIRS = re.compile(f"{NUMBER},{NUMBER}(?:;{NUMBER},{NUMBER})*+")
# A number is up to six characters that say "more follow", and one that does not.
_ENCODED_NUMBER = "[_-~]{0,6}[?-^]"
_POLYLINE = re.compile(rf"polyline(6?)\(((?:(?:{_ENCODED_NUMBER}){{2}})++)\)")
FIRST_CHARACTER = 63
OVERVIEW_PX = 500  # a simplified line is right to a pixel on a map of about this size


def read_coordinates(text: str) -> Array:
    text = text.removesuffix(".json")
    if _PAIRS.fullmatch(text):
        points = np.array(text.replace(";", ",").split(","), float).reshape(-1, 2)[:, ::-1]
    elif encoded := _POLYLINE.fullmatch(text):
        points = _decode(encoded[2]) / (1e6 if encoded[1] else 1e5)
    else:
        raise Refusal(
            "InvalidQuery", f"Cannot read {text!r:.60}. Write lon,lat;lon,lat, polyline(…) or polyline6(…)."
        )
    if (is_off := np.abs(points) > (90, 180)).any():
        index = is_off.any(axis=1).argmax()
        raise Refusal(
            "InvalidValue",
            f"Coordinate {index} is not on Earth: lon comes first and lies from -180 to 180, "
            "and lat from -90 to 90.",
        )
    return points


def _decode(text: str) -> Array:
    numbers = np.array(
        [
            sum(
                (ord(character) - FIRST_CHARACTER & 31) << 5 * place for place, character in enumerate(digits)
            )
            for digits in re.findall(_ENCODED_NUMBER, text)
        ],
        np.int64,
    )
    # The lowest bit of each number is its sign.
    steps: Array = (numbers >> 1) ^ -(numbers & 1)
    return steps.reshape(-1, 2).cumsum(axis=0)


def geometry(line: Array, kind: str) -> Any:
    line = np.rint(line * 1e6) / 1e6  # as `location` rounds, since clients look for each waypoint in the line
    if kind == "geojson":
        return {"type": "LineString", "coordinates": np.ascontiguousarray(line[:, ::-1])}
    whole = np.rint(line * (1e6 if kind == "polyline6" else 1e5)).astype(np.int64)
    whole[1:] -= whole[:-1].copy()
    return (five_bit_digits(whole.ravel()) + FIRST_CHARACTER).tobytes().decode()


def joined(lines: list[Array]) -> Array:
    """Return one line, of lines that each begin where the one before ends."""
    return np.concatenate([lines[0], *(line[1:] for line in lines[1:])])


def simplified(lines: list[Array]) -> list[Array]:
    """Return the lines with as much detail as shows on a map of them all. Each keeps its ends."""
    shapes = [shapely.LineString(line) for line in lines]
    south, west, north, east = shapely.total_bounds(shapes).tolist()
    tolerance = max(north - south, east - west) / OVERVIEW_PX
    kept = map(shapely.get_coordinates, shapely.simplify(shapes, tolerance, preserve_topology=False))
    return [few if len(few) > 1 else line[[0, -1]] for few, line in zip(kept, lines, strict=True)]


def location(lat: float, lon: float) -> tuple[float, float]:
    return round(lon * 1e6) / 1e6, round(lat * 1e6) / 1e6
