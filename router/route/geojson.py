"""A route as GeoJSON."""

from itertools import starmap
from typing import Any

from router.core.place import Stop
from router.output.geojson import as_text, collection, feature, line_string
from router.route.result import Route


def route_feature(route: Route) -> dict[str, Any]:
    properties: dict[str, Any] = {
        "distance_m": float(route.distance_m),
        "duration_s": float(route.duration_s),
        "off_road_m": float(route.off_road_m),
        "profile": route.profile,
        "stops": [stop.label for stop in route.stops],
        "notes": list(route.notes),
    }
    if route.height_profile:
        properties |= {"ascent_m": route.ascent_m, "descent_m": route.descent_m}
    return feature(line_string(route.coordinates), properties)


def route_geojson(route: Route) -> str:
    """Return a FeatureCollection of the line, then each stop."""
    return as_text(collection([route_feature(route), *starmap(_stop_feature, enumerate(route.stops))]))


def _stop_feature(index: int, stop: Stop) -> dict[str, Any]:
    properties = {
        "stop": index,
        "label": stop.label,
        "snap_m": float(stop.snap_m),
        "precision": stop.precision,
        "note": stop.note,
    }
    position = [round(float(stop.lon), 7), round(float(stop.lat), 7)]
    return feature({"type": "Point", "coordinates": position}, properties)
