"""Many lines as GeoJSON, and how many results a map holds. It loads no folium."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from router.render.geojson import CREDIT, feature, line_string

MAX_MAP_ROUTES = 5_000
MAX_MAP_CELLS = 250_000


def feature_collection(features: Iterable[tuple[Any, dict[str, Any]]]) -> Iterator[str]:
    """Yield the text in pieces, from each line's (lat, lon) points, or None, and its properties."""
    yield f'{{"type": "FeatureCollection", "attribution": {json.dumps(CREDIT)}, "features": ['
    for index, (line, properties) in enumerate(features):
        geometry = None if line is None else line_string(line)
        yield (",\n" if index else "\n") + json.dumps(feature(geometry, properties), allow_nan=False)
    yield "\n]}\n"
