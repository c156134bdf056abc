"""Reading Parquet, GeoParquet, GeoPackage and Shapefile, in any coordinate system."""

import zipfile
from pathlib import Path
from typing import Any

from router.core.errors import InputError, require
from router.tables.options import OptionError
from router.tables.records import from_dicts, from_frame
from router.tables.sheet import HeaderTest, Sheet, check_size
from router.tables.workbooks import check_unpacked_size

# GDAL goes by a file's content, and some of its other formats name further files or servers to read.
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
        return _table_of(require("geopandas", "gis").read_parquet(path), path)
    except arrow.ArrowException as error:
        raise InputError(f"{path} is not a readable Parquet file. Save it again, or as CSV.") from error


def read_layers(path: Path, is_header: HeaderTest, encoding: str) -> Sheet:
    """Return the only layer that has the columns. One that is named after the file outranks the others."""
    require("geopandas", "gis")
    pyogrio = require("pyogrio", "gis")
    options = {} if encoding == "utf-8" else {"encoding": encoding}  # a Shapefile may name its own
    try:
        layers = {}
        for source in _sources(path):
            for name, shape_type in pyogrio.list_layers(source):
                about = pyogrio.read_info(source, layer=name, **options)
                header = [*about["fields"], *(("lat", "lon") if _may_hold_points(shape_type) else ())]
                layers[name] = source, header, about["features"]
        fitting = [name for name, (_, header, _) in layers.items() if is_header(header)]
        if len(fitting) > 1 and path.stem not in fitting:
            raise InputError(f"{path} has such columns in the layers {fitting}. Save one of them on its own.")
        if not layers:
            raise InputError(f"{path} holds no layer or Shapefile. If it is an archive, unpack it.")
        name = path.stem if path.stem in fitting else next(iter(fitting or layers))
        source, header, count = layers[name]
        check_size(path, count, count * len(header))
        table = _table_of(pyogrio.read_dataframe(source, layer=name, **options), path)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except (UnicodeError, LookupError) as error:
        raise OptionError(f"{path} is not {encoding} text.", ["encoding"]) from error
    if others := [each for each in fitting if each != name]:
        table.notes.append(f"Read the layer {name!r} of {path.name}, and not {others}.")
    return table


def _may_hold_points(shape_type: str | None) -> bool:
    return shape_type is not None and ("Point" in shape_type or shape_type == "Unknown")


def _sources(path: Path) -> list[str]:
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


def _table_of(frame: Any, path: Path) -> Sheet:
    """Return a layer's fields, with its points as lat and lon."""
    if not hasattr(frame, "total_bounds"):
        return from_frame(frame, str(path))
    if frame.crs is not None and frame.crs.is_engineering:  # GeoPackage's way to say "unknown"
        frame = frame.set_crs(None, allow_override=True)
    if frame.crs is None and (abs(frame.total_bounds) > 360).any():
        raise InputError(
            f"{path} is not in degrees, and names no coordinate system. A Shapefile needs its .prj file."
        )
    table = from_frame(frame, str(path))
    column = list(frame.columns).index(frame.geometry.name)
    for cells in (table.header, *(row.cells for row in table.rows)):
        del cells[column]
    return table
