"""Tables that name their columns themselves, with no header to look for: frames, dicts and GIS files."""

import json
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from router.core.arrays import Array
from router.core.errors import InputError, require
from router.core.points import POLYGONS, middle_of
from router.tables.cells import number_in
from router.tables.columns import find_parts, spellings
from router.tables.options import OptionError
from router.tables.sheet import HeaderTest, Row, Sheet, check_size
from router.tables.workbooks import check_unpacked_size

SOURCE = "The table"  # what messages call a table that is not a file
# The name of each of shapely's numbers for a kind of shape. A missing shape has the number -1.
_KINDS = (
    *("Point", "LineString", "LinearRing", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon"),
    *("GeometryCollection", ""),
)


def from_dicts(records: Sequence[Mapping[Any, Any]], source: str = SOURCE) -> Sheet:
    keys = list(dict.fromkeys(key for record in records for key in record))
    rows = [
        Row(number, [_none_for_nan(each.get(key)) for key in keys]) for number, each in enumerate(records, 1)
    ]
    return Sheet(source, list(map(str, keys)), rows)


def _none_for_nan(value: Any) -> Any:
    return None if isinstance(value, float) and value != value else value


def header_of(frame: Any) -> list[str]:
    return [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]


def geometry_of(frame: Any) -> Any:
    """Return the shapes of a GeoDataFrame or GeoSeries in degrees, or None for anything else."""
    shapes = getattr(frame, "geometry", None)
    if shapes is None or getattr(shapes, "crs", None) is None:
        return shapes
    return shapes.to_crs(4326)


def from_frame(frame: Any, source: str = SOURCE) -> Sheet:
    if hasattr(type(frame), "to_dicts"):  # a frame of Polars
        return from_dicts(frame.to_dicts(), source)
    if not hasattr(frame, "iloc"):
        raise InputError("This frame is not one of pandas. Convert it, as with to_pandas() or to_dicts().")
    if hasattr(type(frame), "to_crs") and getattr(frame, "crs", None) is not None:
        frame = frame.to_crs(4326)
    header = header_of(frame)
    columns = []
    for index in range(len(header)):
        column = frame.iloc[:, index]
        gaps = column.isna().tolist()
        if getattr(column.array, "crs", None) is not None:  # a frame may have several columns of shapes
            column = np.asarray(column.array.to_crs(4326))
        columns.append([None if gap else cell for cell, gap in zip(column.tolist(), gaps, strict=True)])
    rows = [Row(number, list(cells)) for number, cells in enumerate(zip(*columns, strict=True), 1)]
    sheet = Sheet(source, header, rows)
    shapes = geometry_of(frame)
    if shapes is None:
        return sheet
    return _with_points(
        sheet, [each if isinstance(each, shapely.Geometry) else None for each in np.asarray(shapes)]
    )


def read_geojson(path: Path) -> Sheet:
    try:
        whole = json.loads(path.read_bytes())
        features = whole["features"] if whole["type"] == "FeatureCollection" else [whole]
        system = str(((whole.get("crs") or {}).get("properties") or {}).get("name", "CRS84"))
        records = [
            ({"id": each["id"]} if "id" in each else {}) | _with_nested_as_json(each.get("properties") or {})
            for each in features
        ]
        check_size(path, len(records), len(records) * len(set().union(*records)))
        sheet = from_dicts(records, str(path))
        shapes = [_shape_of(each["geometry"]) for each in features]
    except InputError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        shapely.errors.ShapelyError,
    ) as error:
        where = f" (line {error.lineno}: {error.msg})" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(
            f"{path} is not a GeoJSON file of features{where}. Save it again, or as CSV."
        ) from error
    # These systems are all in degrees, and agree with WGS 84 to within a metre or two.
    if not re.search(r"(CRS84|\b4326|\b4258|\b4269)$", system) and any(shapes):
        shapes = _in_degrees(shapes, system, sheet.source)
    return _with_points(sheet, shapes)


def _shape_of(geometry: Any) -> Any:
    """Return a GeoJSON geometry as a shapely shape, or None if there is none."""
    return shapely.geometry.shape(geometry) if geometry else None


def _in_degrees(shapes: list[Any], system: str, source: str) -> list[Any]:
    pyproj = require("pyproj", "gis")
    try:
        transformer = pyproj.Transformer.from_crs(system, 4326, always_xy=True)
        return list(shapely.transform(shapes, lambda xy: np.column_stack(transformer.transform(*xy.T))))
    except pyproj.exceptions.ProjError as error:
        raise InputError(
            f"Cannot convert {source} from the system {system!r:.60}. Save it in WGS 84 (EPSG:4326)."
        ) from error


def _with_nested_as_json(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
        for name, value in properties.items()
    }


def _with_points(sheet: Sheet, shapes: Sequence[Any]) -> Sheet:
    """Add each shape's point, or a polygon's middle, as the columns lat and lon.

    Columns that have those names get a prefix. But beside polygons they are used, since the user may know a
    better middle, such as that of the people.
    """
    filled = np.fromiter(shapes, object, len(shapes))
    filled[shapely.is_empty(filled)] = None
    kinds = [_KINDS[number] for number in shapely.get_type_id(filled).tolist()]
    pairs = list(zip(sheet.rows, shapes, kinds, strict=True))
    sheet.polygons = {row.number: shape for row, shape, kind in pairs if kind in POLYGONS}
    sheet.other_shapes = {
        row.number: shape for row, shape, kind in pairs if kind not in ("", "Point", *POLYGONS)
    }
    if not ({"Point", "MultiPoint"} & set(kinds) or (sheet.polygons and not _has_own_middles(sheet, filled))):
        return sheet
    middles = middle_of(filled)
    points = np.column_stack((shapely.get_y(middles), shapely.get_x(middles))).tolist()
    own = [f"given_{name}" if name.strip().lower() in ("lat", "lon") else name for name in sheet.header]
    rows = []
    for row, shape, kind, point in zip(sheet.rows, shapes, kinds, points, strict=True):
        is_one = kind in ("Point", *POLYGONS) or (kind == "MultiPoint" and len(shape.geoms) == 1)
        problem = f"The geometry is a {kind}, not a point or a polygon." if kind and not is_one else ""
        rows.append(Row(row.number, [*row.cells, *(point if is_one else (None, None))], problem))
    return Sheet(
        sheet.source, [*own, "lat", "lon"], rows, polygons=sheet.polygons, other_shapes=sheet.other_shapes
    )


def _has_own_middles(sheet: Sheet, shapes: Array) -> bool:
    """Tell whether a layer of polygons has columns of latitude and longitude.

    A grid's x and y are often metres, or the numbers of its columns and rows. So these two names count only
    if some row's point lies within the layer's box.
    """
    parts = find_parts(sheet.header, ("",))
    if not {"lat", "lon"} <= parts.keys():
        return False
    columns = parts["lon"][0], parts["lat"][0]
    if [spellings(sheet.header[index])[1] for index in columns] != ["x", "y"]:
        return True
    x, y = (np.array(list(map(number_in, sheet.column(index))), float) for index in columns)
    return bool(shapely.intersects_xy(shapely.box(*shapely.total_bounds(shapes)), x, y).any())


# Parquet, GeoPackage and Shapefile, in any coordinate system

# GDAL picks a format by a file's content, and some formats make it read further files or servers. So a file
# is handed to it only if its first bytes are those of the format that its name promises.
_SIGNATURES = {".gpkg": b"SQLite format 3\0", ".shp": b"\0\0\x27\x0a"}


def read_parquet(path: Path) -> Sheet:
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            check_size(path, about.num_rows, about.num_rows * about.num_columns)
            if b"geo" not in (about.metadata or {}):
                return from_dicts(file.read().to_pylist(), str(path))
        return _from_layer(require("geopandas", "gis").read_parquet(path), path)
    except arrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file. Save it again, or as CSV.") from error


def read_layers(path: Path, is_header: HeaderTest, encoding: str) -> Sheet:
    """Read the layer that has the columns. If several do, read the one that is named after the file."""
    require("geopandas", "gis")
    pyogrio = require("pyogrio", "gis")
    options = {} if encoding == "utf-8" else {"encoding": encoding}  # a Shapefile may name its own
    try:
        layers = {}
        of_polygons = set()
        for source in _gdal_paths(path):
            for name, shape_type in pyogrio.list_layers(source):
                about = pyogrio.read_info(source, layer=name, **options)
                header = [*about["fields"], *(("lat", "lon") if _may_hold_stops(shape_type) else ())]
                layers[name] = source, header, about["features"]
                if "Polygon" in (shape_type or ""):
                    of_polygons.add(name)
        fitting = [name for name, (_, header, _) in layers.items() if is_header(header)]
        # Beside a layer of points, polygons are likely to be a boundary.
        if path.stem not in fitting:
            fitting = [name for name in fitting if name not in of_polygons] or fitting
        if len(fitting) > 1 and path.stem not in fitting:
            raise InputError(f"{path} has such columns in the layers {fitting}. Save one of them on its own.")
        if not layers:
            raise InputError(f"{path} holds no layer or Shapefile. If it is an archive, unpack it.")
        name = path.stem if path.stem in fitting else next(iter(fitting or layers))
        source, header, count = layers[name]
        check_size(path, count, count * len(header))
        sheet = _from_layer(pyogrio.read_dataframe(source, layer=name, **options), path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except (UnicodeError, LookupError) as error:
        raise OptionError(f"{path} is not {encoding} text.", ["encoding"]) from error
    if others := [each for each in fitting if each != name]:
        sheet.notes.append(f"Read the layer {name!r} of {path.name}, and not {others}.")
    return sheet


def _may_hold_stops(shape_type: str | None) -> bool:
    return shape_type is not None and any(kind in shape_type for kind in ("Point", "Polygon", "Unknown"))


def _gdal_paths(path: Path) -> list[str]:
    """Return GDAL's name for the file, or for each Shapefile in a zip archive."""
    suffix = path.suffix.lower()
    if suffix != ".zip":
        with path.open("rb") as file:
            if not file.read(16).startswith(_SIGNATURES[suffix]):
                raise InputError(f"{path} is not a readable {suffix} file. Save it again, or as CSV.")
        return [str(path.absolute())]
    check_unpacked_size(path)
    with zipfile.ZipFile(path) as archive:
        return [
            f"/vsizip/{path.absolute()}/{name}"
            for name in archive.namelist()
            if name.lower().endswith(".shp") and archive.read(name).startswith(_SIGNATURES[".shp"])
        ]


def _from_layer(frame: Any, path: Path) -> Sheet:
    """Return a layer's fields, with its points as lat and lon."""
    if not hasattr(frame, "total_bounds"):
        return from_frame(frame, str(path))
    if frame.crs is not None and frame.crs.is_engineering:  # GeoPackage's way to say "unknown"
        frame = frame.set_crs(None, allow_override=True)
    if frame.crs is None and (abs(frame.total_bounds) > 360).any():
        raise InputError(
            f"{path} is not in degrees, and names no coordinate system. A Shapefile needs its .prj file."
        )
    sheet = from_frame(frame, str(path))
    column = list(frame.columns).index(frame.geometry.name)
    for cells in (sheet.header, *(row.cells for row in sheet.rows)):
        del cells[column]
    return sheet
