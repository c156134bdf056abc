"""Many lines as GeoJSON, and how many results a map holds. It loads no folium."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from router.render.drawable import OSM_COPYRIGHT_URL, OSM_CREDIT

MAX_MAP_ROUTES = 5_000
MAX_MAP_CELLS = 250_000


def feature_collection(features: Iterable[tuple[Any, dict[str, Any]]]) -> Iterator[str]:
    """Yield the text in pieces, from each line's (lat, lon) points, or None, and its properties."""
    credit = json.dumps(f"{OSM_CREDIT}, {OSM_COPYRIGHT_URL}")
    yield f'{{"type": "FeatureCollection", "attribution": {credit}, "features": ['
    for index, (line, properties) in enumerate(features):
        geometry = None
        if line is not None:
            lat, lon = np.asarray(line).T
            positions = np.column_stack((np.unwrap(lon, period=360), lat)).round(7)
            geometry = {"type": "LineString", "coordinates": positions.tolist()}
        feature = {"type": "Feature", "geometry": geometry, "properties": properties}
        yield (",\n" if index else "\n") + json.dumps(feature, allow_nan=False)
    yield "\n]}\n"
