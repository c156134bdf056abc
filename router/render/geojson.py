"""A route as GeoJSON (RFC 7946), in which a position is (lon, lat)."""

import json
from typing import Any

import numpy as np

from router.core.place import Stop
from router.render.drawable import OSM_COPYRIGHT_URL, OSM_CREDIT, Route


def route_feature(route: Route) -> dict[str, Any]:
    """Return the route as one Feature with a LineString."""
    lat, lon = route.coordinates.T
    # A jump from 180 to -180 would be drawn round the world, so the line runs on past 180 instead.
    positions = np.column_stack((np.unwrap(lon, period=360), lat)).round(7)
    properties = {
        "distance_m": float(route.distance_m),
        "duration_s": float(route.duration_s),
        "profile": route.profile,
        "stops": [stop.label for stop in route.stops],
        "notes": list(route.notes),
    }
    return _feature("LineString", positions.tolist(), properties)


def route_geojson(route: Route) -> str:
    """Return a FeatureCollection of the line, then each stop."""
    collection = {
        "type": "FeatureCollection",
        "attribution": f"{OSM_CREDIT}, {OSM_COPYRIGHT_URL}",
        "features": [route_feature(route), *(_stop_feature(*each) for each in enumerate(route.stops))],
    }
    return json.dumps(collection, allow_nan=False) + "\n"


def _stop_feature(index: int, stop: Stop) -> dict[str, Any]:
    properties = {
        "stop": index,
        "label": stop.label,
        "snap_m": float(stop.snap_m),
        "precision": stop.precision,
        "note": stop.note,
    }
    return _feature("Point", [round(float(stop.lon), 7), round(float(stop.lat), 7)], properties)


def _feature(kind: str, coordinates: list[Any], properties: dict[str, Any]) -> dict[str, Any]:
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
