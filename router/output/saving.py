"""Saving a result in the format that the file's name asks for."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from router.core.errors import InputError, require
from router.core.files import PathLike, replacing
from router.output.geojson import CREDIT

if TYPE_CHECKING:
    import folium

LAYER_SUFFIXES = (".gpkg", ".parquet", ".geoparquet")


def save_as(
    path: PathLike, writers: Mapping[str, Callable[[], str]], to_gdf: Callable[[], Any] | None = None
) -> None:
    """Write the text that `writers` has for the path's ending, or `to_gdf()` as GeoPackage or GeoParquet."""
    suffix = Path(path).suffix.lower()
    if suffix in writers:
        text = writers[suffix]()
        with replacing(path) as draft:
            draft.write_text(text, encoding="utf-8")
    elif to_gdf and suffix in LAYER_SUFFIXES:
        require("pyogrio" if suffix == ".gpkg" else "pyarrow", "gis")
        frame = to_gdf()
        with replacing(path) as draft:
            if suffix == ".gpkg":
                write_geopackage(frame, Path(path).expanduser(), draft)
            else:
                frame.to_parquet(draft)
    else:
        raise unknown_ending(path, [*writers, *(LAYER_SUFFIXES if to_gdf else ())])


def unknown_ending(path: PathLike, known: Sequence[str]) -> InputError:
    endings = " or ".join(filter(None, (", ".join(known[:-1]), known[-1])))
    return InputError(f"Cannot tell what to write to {path}: end its name in {endings}.")


def geo_frame(columns: Any, shapes: Any) -> Any:
    """Return a GeoDataFrame of columns, or of a list of dicts, and shapely shapes with longitude as x."""
    return require("geopandas", "gis").GeoDataFrame(columns, geometry=shapes, crs="epsg:4326")


def features_frame(features: Sequence[dict[str, Any]]) -> Any:
    """Return a GeoDataFrame of GeoJSON features. A list becomes one text, which every format can hold."""
    from shapely.geometry import shape

    rows = [
        {name: _joined(value) if isinstance(value, list) else value for name, value in properties.items()}
        for properties in (each["properties"] for each in features)
    ]
    return geo_frame(rows, [each["geometry"] and shape(each["geometry"]) for each in features])


def _joined(values: Iterable[Any]) -> str:
    return " | ".join(map(str, values))


def write_geopackage(frame: Any, target: Path, draft: Path) -> None:
    """Write to `draft` a layer that is named after `target`, and any other layers that `target` holds."""
    pyogrio = require("pyogrio", "gis")
    # GDAL would take a user's column "fid" for its own key, and "geom" for the shapes.
    taken = {str(name).lower() for name in frame.columns}
    own = {
        option: next(name + "_" * count for count in range(len(taken) + 1) if name + "_" * count not in taken)
        for option, name in (("FID", "fid"), ("GEOMETRY_NAME", "geom"))
    }
    with TemporaryDirectory(dir=draft.parent, prefix=".") as folder:
        package = Path(folder, "draft.gpkg")  # GDAL wants this ending
        if target.is_file() and target.stat().st_size:
            shutil.copyfile(target, package)
        try:
            pyogrio.write_dataframe(
                frame, package, layer=target.stem, layer_options=own, layer_metadata={"attribution": CREDIT}
            )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"Cannot write {target}: {error}") from error
        shutil.copyfile(package, draft)


def html_of(drawn: "folium.Map") -> str:
    from router.output.folium_map import html_of as page_html

    return page_html(drawn)
