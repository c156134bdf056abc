"""Reading the stops that users give."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Place, Stop
from router.core.text import MAX_TEXT_LENGTH

if TYPE_CHECKING:
    from shapely import Point

StopLike: TypeAlias = "str | Sequence[float] | Array | Place | Stop | Point"

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e-?[0-9]+)?|nan|-?inf"
_DECIMAL = r"[-+]?[0-9]+[.,][0-9]{3,}"
_COORDINATES = (
    re.compile(rf"[(\[]?\s*({_NUMBER})°?\s*[,;]\s*({_NUMBER})°?\s*[)\]]?", re.IGNORECASE),
    re.compile(rf"({_DECIMAL})°?[,;]?\s*(?<![0-9])({_DECIMAL})°?"),
)


def locate(stop: Any, geocode: Callable[[str], Place]) -> tuple[float, float, Place | None]:
    """Return a stop's lat and lon, and its place if it was named and not given as a point."""
    if isinstance(stop, str):
        stop = _coordinates_in(stop) or geocode(stop)
    place = None
    if isinstance(stop, (tuple, list)):
        pair = stop
    elif isinstance(stop, Place):
        pair, place = (stop.lat, stop.lon), stop
    elif isinstance(stop, Stop):
        pair = stop.lat, stop.lon
    elif getattr(stop, "geom_type", "") == "Point" and not stop.is_empty:
        pair = stop.y, stop.x
    else:
        pair = () if isinstance(stop, set | frozenset | dict | bytes) else stop
    try:
        lat, lon = pair
        lat, lon = float(lat), float(lon)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            f"{stop!r:.80} is not a stop. Give an address, a (lat, lon) pair or a Point."
        ) from None
    if not (-90 <= lat <= 90 and -180 <= lon <= 180):
        swapped = " They look swapped: the order is (lat, lon)." if abs(lon) <= 90 < abs(lat) <= 180 else ""
        raise InputError(
            f"({lat}, {lon}) is not a point: lat lies from -90 to 90, and lon from -180 to 180.{swapped}"
        )
    return lat, lon, place


def _coordinates_in(text: str) -> tuple[float, ...] | None:
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"The stop {text[:40]!r}... is longer than {MAX_TEXT_LENGTH} characters.")
    text = text.strip().replace("−", "-")
    for pattern in _COORDINATES:
        if match := pattern.fullmatch(text):
            return tuple(float(number.replace(",", ".")) for number in match.groups())
    return None
