"""Reading the area that --within or --close names."""

import contextlib
import re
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
            f"The area {text!r} is neither south,west,north,east nor a readable GeoJSON file."
        ) from error


def read_closure(text: str) -> Any:
    """Return the way id, area or street name that `--close` was given."""
    if way := re.fullmatch(r"\s*(?:way[ /]?|w)?(-?[0-9]{1,18})\s*", text, re.IGNORECASE):
        return int(way[1])
    if text.lower().endswith((".geojson", ".json")) or re.fullmatch(r"[-0-9.\s]+(,[-0-9.\s]+){3}", text):
        from router.core.area import as_area

        return as_area(read_area(text))
    return text
