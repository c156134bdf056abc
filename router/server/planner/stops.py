"""The planner's stops. Its page calls them Start and Destination, and names no file or profile."""

from typing import Any

from router.core.errors import OutsideMapError
from router.core.units import format_distance
from router.geocode.locating import locate
from router.profiles.countries import units_at
from router.router import Router


def stop(city: Router, text: str) -> dict[str, Any]:
    """Return where a stop is, and the note for its box; or, for one that is far from the streets, `far`."""
    lat, lon, place = locate(text, city.geocode)
    try:
        note = city.route(place or (lat, lon), place or (lat, lon)).stops[0].note
    except OutsideMapError:
        may_be_swapped = place is None and abs(lon) <= 90 and _is_on_map(city, lon, lat)
        swapped = f"{lon}, {lat}" if may_be_swapped else None
        return {"at": [lat, lon], "far": {"how": _how_far(city, lat, lon), "swapped": swapped}}
    return {"at": [lat, lon], "note": note}


def map_units(city: Router) -> str:
    """Return the units of the country in which the middle one of the map's points lies."""
    streets = city._engine.network.streets
    middle = len(streets.points) // 2
    return units_at(*streets.coordinates(slice(middle, middle + 1))[0])


def _is_on_map(city: Router, lat: float, lon: float) -> bool:
    try:
        city.route((lat, lon), (lat, lon))
    except OutsideMapError:
        return False
    return True


def _how_far(city: Router, lat: float, lon: float) -> str:
    coverage = city._engine.network.coverage
    if coverage.is_well_outside(lat, lon)[0]:
        return f"lies {format_distance(-coverage.depth_m(lat, lon)[0], map_units(city))} outside the map"
    return "is too far from any street that you can use"
