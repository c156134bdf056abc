"""Results as GeoJSON (RFC 7946), in which a position is (lon, lat)."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from router.render.credit import OSM_COPYRIGHT_URL, OSM_CREDIT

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


def feature_collection(features: Iterable[tuple[Any, dict[str, Any]]]) -> Iterator[str]:
    """Yield the text in pieces, from each line's (lat, lon) points, or None, and its properties."""
    yield f'{{"type": "FeatureCollection", "attribution": {json.dumps(CREDIT)}, "features": ['
    for index, (line, properties) in enumerate(features):
        geometry = None if line is None else line_string(line)
        yield (",\n" if index else "\n") + json.dumps(feature(geometry, properties), allow_nan=False)
    yield "\n]}\n"
