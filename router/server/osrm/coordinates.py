"""Points as OSRM reads and writes them. Arrays hold (lat, lon) rows, as everywhere."""

import re

import numpy as np

from router.core.arrays import Array, from_zigzag
from router.server.query import NUMBER
from router.server.replies import Refusal

_PAIRS = re.compile(f"{NUMBER},{NUMBER}(?:;{NUMBER},{NUMBER})*+")
# A number is up to six characters that say "more follow", and one that does not.
_ENCODED_NUMBER = "[_-~]{0,6}[?-^]"
_POLYLINE = re.compile(rf"polyline(6?)\(((?:(?:{_ENCODED_NUMBER}){{2}})++)\)")
FIRST_CHARACTER = 63


def read_coordinates(text: str) -> Array:
    text = text.removesuffix(".json")
    if _PAIRS.fullmatch(text):
        numbers = list(map(float, text.replace(";", ",").split(",")))
        lons, lats = numbers[::2], numbers[1::2]
    elif encoded := _POLYLINE.fullmatch(text):
        lats, lons = (_decode(encoded[2]) / (1e6 if encoded[1] else 1e5)).T.tolist()
    else:
        raise Refusal(
            "InvalidQuery", f"Cannot read {text!r:.60}. Write lon,lat;lon,lat, polyline(…) or polyline6(…)."
        )
    for index, lat in enumerate(lats):
        if abs(lat) > 90 or abs(lons[index]) > 180:
            raise Refusal(
                "InvalidValue",
                f"Coordinate {index} is not on Earth: lon comes first and lies from -180 to 180, "
                "and lat from -90 to 90.",
            )
    return np.array((lats, lons)).T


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
    return from_zigzag(numbers).reshape(-1, 2).cumsum(axis=0)


def location(lat: float, lon: float) -> tuple[float, float]:
    return round(lon * 1e6) / 1e6, round(lat * 1e6) / 1e6
