"""Tables whose cells come with their names: frames, lists of dicts and GeoJSON."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from router.core.errors import InputError, require
from router.tables.sheet import Row, Sheet, check_size

SOURCE = "The table"


def from_dicts(records: Sequence[Mapping[Any, Any]], source: str = SOURCE) -> Sheet:
    keys = list(dict.fromkeys(key for record in records for key in record))
    rows = [Row(number, [_cell(each.get(key)) for key in keys]) for number, each in enumerate(records, 1)]
    return Sheet(source, list(map(str, keys)), rows)


def _cell(value: Any) -> Any:
    return None if isinstance(value, float) and value != value else value


def header_of(frame: Any) -> list[str]:
    return [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]


def geometry_of(frame: Any) -> Any:
    """Return the shapes of a GeoDataFrame or GeoSeries in degrees, or None for anything else."""
    shapes = getattr(frame, "geometry", None)
    return shapes if getattr(shapes, "crs", None) is None else shapes.to_crs(4326)  # type: ignore[union-attr]


def from_frame(frame: Any, source: str = SOURCE) -> Sheet:
    if hasattr(type(frame), "to_dicts"):  # a frame of Polars
        return from_dicts(frame.to_dicts(), source)
    if not hasattr(frame, "iloc"):
        raise InputError("This frame is not one of pandas. Convert it, as with to_pandas() or to_dicts().")
    header = header_of(frame)
    columns = []
    for index in range(len(header)):
        column = frame.iloc[:, index]
        if getattr(column.array, "crs", None) is not None:
            column = column.array.to_crs(4326)
        columns.append([None if gap else cell for cell, gap in zip(column, column.isna(), strict=True)])
    rows = [Row(number, list(cells)) for number, cells in enumerate(zip(*columns, strict=True), 1)]
    table = Sheet(source, header, rows)
    shapes = geometry_of(frame)
    if shapes is None:
        return table
    return _with_points(table, [getattr(shape, "__geo_interface__", None) for shape in shapes])


def read_geojson(path: Path) -> Sheet:
    try:
        whole = json.loads(path.read_bytes())
        features = whole["features"] if whole["type"] == "FeatureCollection" else [whole]
        system = str(((whole.get("crs") or {}).get("properties") or {}).get("name", "CRS84"))
        records = [
            ({"id": each["id"]} if "id" in each else {}) | _flat(each.get("properties") or {})
            for each in features
        ]
        check_size(path, len(records), len(records) * len(set().union(*records)))
        table = _with_points(from_dicts(records, str(path)), [each["geometry"] for each in features])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        where = f" (line {error.lineno}: {error.msg})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{path} is not a GeoJSON file of features{where}. Save it again, or as CSV."
        ) from error
    has_points = any(each["geometry"] and "Point" in each["geometry"]["type"] for each in features)
    if has_points and not re.search(r"(CRS84|\b4326|\b4258|\b4269)$", system):
        _to_degrees(table, system)
    return table


def _to_degrees(table: Sheet, system: str) -> None:
    """Convert the points that `_with_points` has put in the last two columns."""
    pyproj = require("pyproj", "gis")
    try:
        transformer = pyproj.Transformer.from_crs(system, 4326, always_xy=True)
        for _, cells, _ in table.rows:
            if cells[-1] is not None:
                cells[-1], cells[-2] = transformer.transform(cells[-1], cells[-2])
    except (pyproj.exceptions.ProjError, TypeError) as error:
        raise InputError(
            f"Cannot convert {table.source} from the system {system!r:.60}. Save it in WGS 84 (EPSG:4326)."
        ) from error


def _flat(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
        for name, value in properties.items()
    }


def _with_points(table: Sheet, shapes: Sequence[Any]) -> Sheet:
    """Add the GeoJSON points as the columns lat and lon, which outrank any of the table's own."""
    if not any(shape and shape["type"] in ("Point", "MultiPoint") for shape in shapes):
        return table
    own = [f"given_{name}" if name.strip().lower() in ("lat", "lon") else name for name in table.header]
    rows = []
    for row, shape in zip(table.rows, shapes, strict=True):
        kind, position = (shape["type"], shape.get("coordinates")) if shape else ("Point", None)
        if kind == "MultiPoint" and position and len(position) == 1:
            kind = "Point"
            position = position[0]
        point = [position[1], position[0]] if kind == "Point" and position else [None, None]
        problem = "" if kind == "Point" else f"The geometry is a {kind}, not a point."
        rows.append(Row(row.number, [*row.cells, *point], problem))
    return Sheet(table.source, [*own, "lat", "lon"], rows)
