"""Results as GeoJSON (RFC 7946), in which a position is (lon, lat)."""

import json
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from router.core.place import Stop
from router.render.drawable import OSM_COPYRIGHT_URL, OSM_CREDIT, Route

CREDIT = f"{OSM_CREDIT}, {OSM_COPYRIGHT_URL}"


def feature(geometry: dict[str, Any] | None, properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(features: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "attribution": CREDIT, "features": features}


def as_text(geojson: dict[str, Any]) -> str:
    return json.dumps(geojson, allow_nan=False) + "\n"


def line_string(coordinates: ArrayLike) -> dict[str, Any]:
    lat, lon = np.asarray(coordinates).T
    # A jump from 180 to -180 would be drawn round the world, so the line runs on past 180 instead.
    positions = np.column_stack((np.unwrap(lon, period=360), lat)).round(7)
    return {"type": "LineString", "coordinates": positions.tolist()}


def route_feature(route: Route) -> dict[str, Any]:
    properties = {
        "distance_m": float(route.distance_m),
        "duration_s": float(route.duration_s),
        "off_road_m": float(route.off_road_m),
        "profile": route.profile,
        "stops": [stop.label for stop in route.stops],
        "notes": list(route.notes),
    }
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
