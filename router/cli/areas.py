"""Reading the area that --within names."""

import contextlib
from pathlib import Path
from typing import Any

from router.core.errors import InputError


def read_area(text: str) -> Any:
    """Return the sides of "south,west,north,east", or the polygons of a GeoJSON file."""
    with contextlib.suppress(ValueError):
        return tuple(map(float, text.split(",")))

    import shapely
    from shapely.errors import ShapelyError

    try:
        shapes = shapely.get_parts(shapely.from_geojson(Path(text).expanduser().read_text("utf-8-sig")))
        return shapely.union_all([shapely.make_valid(shape) for shape in shapes if shape.area])
    except (OSError, ValueError, ShapelyError) as error:
        raise InputError(
            f"--within {text!r} is neither south,west,north,east nor a readable GeoJSON file."
        ) from error
