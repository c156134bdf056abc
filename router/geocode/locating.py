"""Reading the stops that users give."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from shapely import MultiPolygon, Point, Polygon

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Place, Stop
from router.core.points import POLYGONS, middle_of, read_point
from router.core.text import MAX_TEXT_LENGTH

StopLike: TypeAlias = str | Sequence[float] | Array | Place | Stop | Point | Polygon | MultiPolygon
PAIRS = frozenset((tuple, list, np.ndarray))  # the types of a stop that can only be a (lat, lon)


def locate(stop: Any, geocode: Callable[[str], Place]) -> tuple[float, float, Place | None]:
    """Return a stop's lat and lon, and its place if it was named and not given as a point."""
    if type(stop) in PAIRS:
        return *read_pair(stop), None
    if isinstance(stop, str):
        stop = read_point(stop)
    if isinstance(stop, str):
        if len(stop) > MAX_TEXT_LENGTH:
            raise InputError(f"The stop {stop[:40]!r}... is longer than {MAX_TEXT_LENGTH} characters.")
        stop = geocode(stop)
    place = None
    pair: Any
    if isinstance(stop, Place):
        pair = (stop.lat, stop.lon)
        place = stop
    elif isinstance(stop, Stop):
        pair = stop.lat, stop.lon
    elif getattr(stop, "geom_type", "") == "Point" and not stop.is_empty:
        pair = stop.y, stop.x
    elif getattr(stop, "geom_type", "") in POLYGONS and not stop.is_empty:
        pair = middle_of(stop).coords[0][::-1]
    else:
        pair = () if isinstance(stop, set | frozenset | dict | bytes) else stop
    return *read_pair(pair, stop), place


def read_pair(pair: Any, stop: Any = None) -> tuple[float, float]:
    """Return the lat and lon of a point. A message names the `stop` that it was taken from, if any."""
    try:
        lat, lon = pair
        lat = float(lat)
        lon = float(lon)
    except (TypeError, ValueError, OverflowError):
        given = f"{pair if stop is None else stop!r:.80}"
        raise InputError(
            f"{given} is not a stop. Give an address, a (lat, lon) pair, a Point or a Polygon."
        ) from None
    if not (-90.0 <= lat <= 90.0 and -180.0 <= lon <= 180.0):
        swapped = " They look swapped: the order is (lat, lon)." if abs(lon) <= 90 < abs(lat) <= 180 else ""
        raise InputError(
            f"({lat}, {lon}) is not a point: lat lies from -90 to 90, and lon from -180 to 180.{swapped}"
        )
    return lat, lon
