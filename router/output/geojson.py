"""The parts of GeoJSON (RFC 7946), in which a position is (lon, lat); and the credit for all files."""

import json
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

OSM_CREDIT = "© OpenStreetMap contributors"
OSM_COPYRIGHT_URL = "https://www.openstreetmap.org/copyright"
CREDIT = f"{OSM_CREDIT}, {OSM_COPYRIGHT_URL}"
_other_credits: ContextVar[tuple[str, ...]] = ContextVar("other_credits", default=())


@contextmanager
def crediting(notes: Iterable[str]) -> Iterator[None]:
    """Make the files that are written meanwhile carry any credits that are among these notes."""
    token = _other_credits.set(tuple(note for note in notes if getattr(note, "kind", "") == "credit"))
    try:
        yield
    finally:
        _other_credits.reset(token)


def other_credits() -> tuple[str, ...]:
    """Return the credits, beside OpenStreetMap's, of the file that is being written."""
    return _other_credits.get()


def credit() -> str:
    return ". ".join((CREDIT, *other_credits()))


def feature(geometry: dict[str, Any] | None, properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(features: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "attribution": credit(), "features": features}


def as_text(geojson: dict[str, Any]) -> str:
    return json.dumps(geojson, allow_nan=False) + "\n"


def line_string(coordinates: ArrayLike) -> dict[str, Any]:
    """Return a LineString or, if it crosses the 180th meridian, a MultiLineString that is cut there."""
    lat, lon = np.asarray(coordinates).T
    positions = np.column_stack((np.unwrap(lon, period=360), lat)).round(7)
    parts = _cut_at_180(positions.tolist()) if np.abs(positions[:, 0]).max() > 180 else [positions.tolist()]
    if len(parts) == 1:
        return {"type": "LineString", "coordinates": parts[0]}
    return {"type": "MultiLineString", "coordinates": parts}


def _cut_at_180(positions: list[list[float]]) -> list[list[list[float]]]:
    """Cut a line whose longitudes run on past 180, and move each part back between -180 and 180."""
    points = positions[:1]
    for (lon_a, lat_a), (lon_b, lat_b) in pairwise(positions):
        seam = 360 * math.floor((lon_a + lon_b) / 720) + 180  # the nearest copy of the 180th meridian
        if min(lon_a, lon_b) < seam < max(lon_a, lon_b):
            points.append([seam, lat_a + (lat_b - lat_a) * (seam - lon_a) / (lon_b - lon_a)])
        if [lon_b, lat_b] != points[-1]:
            points.append([lon_b, lat_b])
    # A segment lies so many laps of the world to the east. Each run with the same count is one part.
    parts = []
    for laps, run in groupby(pairwise(points), lambda ends: round((ends[0][0] + ends[1][0]) / 720)):
        starts, ends = zip(*run, strict=True)
        parts.append([[round(lon - 360.0 * laps, 7), round(lat, 7)] for lon, lat in (starts[0], *ends)])
    return parts


def as_multi_polygon(shape: BaseGeometry) -> shapely.MultiPolygon:
    """Return an area as a MultiPolygon, cut at the 180th meridian, whose outer rings run anticlockwise."""
    shapes = [shape]
    if shape.bounds[0] < -180 or shape.bounds[2] > 180:
        shapes = [translate(shape, laps) & shapely.box(-180, -90, 180, 90) for laps in (-360, 0, 360)]
    parts = shapely.get_parts(shapes)
    return shapely.MultiPolygon(list(shapely.orient_polygons(parts[shapely.area(parts) > 0])))


def multi_polygon(shape: BaseGeometry) -> dict[str, Any]:
    """Return `as_multi_polygon` as GeoJSON."""
    parts = shapely.get_parts(as_multi_polygon(shape))
    rings = [[shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(part)] for part in parts]
    return {"type": "MultiPolygon", "coordinates": rings}
