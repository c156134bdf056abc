"""Parts of the world to download or to cut out. Shapes are shapely's, so x is the longitude."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import shapely
from shapely import MultiPolygon, Polygon, affinity
from shapely.geometry.base import BaseGeometry

from router.core.errors import InputError
from router.core.geometry import METRES_PER_DEGREE, lon_scale

AreaLike: TypeAlias = Sequence[float] | Polygon | MultiPolygon

OUTLINE_TOLERANCE_M = 10
MAX_OUTLINE_POINTS = 200
DETAIL_SHARE = 0.05  # Detail within this share of the margin is dropped before a shape is widened.
ORDER = "A box is (south, west, north, east), and a polygon has x = lon, y = lat."


def as_area(given: Any) -> BaseGeometry:
    """Check a user's box or polygon, and return its shape."""
    if isinstance(given, BaseGeometry):
        return _polygons_of(given)
    try:
        south, west, north, east = map(float, () if isinstance(given, str | bytes | set) else given)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{given!r:.80} is neither a box nor a shapely polygon. {ORDER}") from None
    _check_sides(south, west, north, east)
    return shapely.box(west, south, east, north)


def _polygons_of(shape: BaseGeometry) -> BaseGeometry:
    """Return a valid area made of the shape's polygons. Lines that mending leaves behind are dropped."""
    if shapely.get_dimensions(shape) == 2 and not shape.is_empty:
        west, south, east, north = shape.bounds
        _check_sides(south, west, north, east)
        if polygons := [part for part in shapely.get_parts(shapely.make_valid(shape)) if part.area]:
            return shapely.union_all(polygons)
    raise InputError(f"The area holds no polygon: it is {shape.wkt:.60}. {ORDER}")


def _check_sides(south: float, west: float, north: float, east: float) -> None:
    if not (-90 <= south < north <= 90 and -180 <= west < east <= 180):
        raise InputError(
            f"South {south}, west {west}, north {north}, east {east} is not an area in degrees. {ORDER} "
            "It may not cross longitude 180."
        )


def _middle_lon_scale(shape: BaseGeometry) -> float:
    _, south, _, north = shape.bounds
    return max(float(lon_scale((south + north) / 2)), 0.01)


def size_km2(shape: BaseGeometry) -> float:
    return shape.area * _middle_lon_scale(shape) * (METRES_PER_DEGREE / 1000) ** 2


def widened(shape: BaseGeometry, margin_m: float) -> BaseGeometry:
    """Return this shape grown by about this margin all round, and simplified."""
    east_scale = _middle_lon_scale(shape)
    margin = margin_m / METRES_PER_DEGREE
    grown = affinity.scale(shape, east_scale, 1, origin=(0, 0)).buffer(margin, quad_segs=4)
    simple = affinity.scale(grown.simplify(margin / 4), 1 / east_scale, 1, origin=(0, 0))
    return simple.intersection(shapely.box(-180, -90, 180, 90))


def rings_of(shape: BaseGeometry) -> list[list[list[float]]]:
    """Return a shape's outline, as rings of (lat, lon) with no needless detail."""
    rings = shapely.get_rings(shapely.get_parts(shape.simplify(OUTLINE_TOLERANCE_M / METRES_PER_DEGREE)))
    return [shapely.get_coordinates(ring)[:, ::-1].round(7).tolist() for ring in rings]


def outlines(shape: BaseGeometry, margin_m: float) -> MultiPolygon:
    """Widen a shape and fill its holes. The margin grows until the outline is short enough for a query."""
    # A country's border needs a wide margin in any case, and the narrow ones are the slowest to try.
    margin_m = max(margin_m, 1000 * math.sqrt(size_km2(shape)) / MAX_OUTLINE_POINTS)
    while True:
        # Widening takes minutes if a country's border has detail that is far finer than the margin.
        shape = shape.simplify(DETAIL_SHARE * margin_m / METRES_PER_DEGREE)
        parts = [Polygon(p.exterior) for p in shapely.get_parts(widened(shape, margin_m)) if p.area]
        excess = sum(len(part.exterior.coords) for part in parts) / MAX_OUTLINE_POINTS
        if excess <= 1:
            return MultiPolygon(list(shapely.get_parts(shapely.union_all(parts))))
        # A smooth curve needs half as many points for four times the margin.
        margin_m *= max(1.5, math.sqrt(excess))
