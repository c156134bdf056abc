"""The formats that a result is saved in, with their limits, and the checks that come before any writing."""

import datetime
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import shapely

from router.core.errors import InputError, require
from router.core.files import PathLike, refuse_overwriting, replacing
from router.output.geojson import credit
from router.output.rows import Spelling, row_slices, rows_in_utf8
from router.output.spreadsheets import write_csv, write_xlsx
from router.output.table import Picked, Table, cell_text, free_names, is_numeric, of_one_type

SHEET_NAME = "Results"
# EPSG:4326 as PROJJSON, which is how GeoParquet names a coordinate system.
_WGS_84 = {
    "type": "GeographicCRS",
    "name": "WGS 84",
    "datum": {
        "type": "GeodeticReferenceFrame",
        "name": "World Geodetic System 1984",
        "ellipsoid": {"name": "WGS 84", "semi_major_axis": 6378137, "inverse_flattening": 298.257223563},
    },
    "coordinate_system": {
        "subtype": "ellipsoidal",
        "axis": [
            {"name": "Geodetic latitude", "abbreviation": "Lat", "direction": "north", "unit": "degree"},
            {"name": "Geodetic longitude", "abbreviation": "Lon", "direction": "east", "unit": "degree"},
        ],
    },
    "id": {"authority": "EPSG", "code": 4326},
}


def geojson_text(table: Table) -> Iterator[str]:
    """Yield a FeatureCollection in pieces, with a feature for each row."""
    encode = json.JSONEncoder(default=cell_text).encode
    first_key, *other_keys = (f"{encode(name)}: " for name in table.columns)

    def value(cell: Any) -> str:
        # For a number, `repr` gives the same text as `encode`, and is quicker.
        return repr(cell) if type(cell) in (int, float) else encode(cell)

    def openings(rows: slice) -> list[str]:
        shapes = table.shapes_of(rows)
        # Seven decimals are a centimetre. Areas are not rounded, since that could make them invalid.
        rounded = shapely.transform(shapes, lambda points: points.round(7))
        geometries = shapely.to_geojson(np.where(shapely.get_dimensions(shapes) == 2, shapes, rounded))
        texts = [
            f',\n{{"type": "Feature", "geometry": {geometry or "null"}, "properties": {{{first_key}'
            for geometry in geometries.tolist()
        ]
        if rows.start == 0:
            texts[0] = texts[0].removeprefix(",")
        return texts

    closings = [*(f", {key}" for key in other_keys), "}}"]
    yield f'{{"type": "FeatureCollection", "attribution": {json.dumps(credit())}, "features": ['
    yield from map(bytes.decode, rows_in_utf8(table, Spelling(value, whole_ending=".0"), closings, openings))
    yield "\n]}\n"


def _write_geojson(table: Table, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(geojson_text(table))


def _write_parquet(table: Table, path: Path) -> None:
    _write_geoparquet(table if table.parquet_has_shapes else replace(table, shapes=None), path)


def _write_geoparquet(table: Table, path: Path) -> None:
    """Write GeoParquet 1.0, which is Parquet with a column of WKB. With no shapes it is plain Parquet."""
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    names = list(table.columns)
    fields = []
    metadata = {"attribution": credit()}
    if table.shapes:
        names = free_names(names, taken=["geometry"])
        fields = [("geometry", arrow.binary())]
        described = {"geometry": {"encoding": "WKB", "geometry_types": [], "crs": _WGS_84}}
        metadata["geo"] = json.dumps({"version": "1.0.0", "primary_column": "geometry", "columns": described})

    # A column's type depends on all its values, so those are converted before the rows are sliced.
    columns = list(table.columns.values())
    values = [_arrow_array(each.values if isinstance(each, Picked) else each, arrow) for each in columns]
    schema = arrow.schema([*zip(names, (each.type for each in values), strict=True), *fields], metadata)
    with parquet.ParquetWriter(path, schema) as writer:
        for rows in row_slices(table):
            arrays = [
                own.take(column.positions[rows].astype(np.int64) % len(own))
                if isinstance(column, Picked)
                else own[rows]
                for column, own in zip(columns, values, strict=True)
            ]
            if table.shapes:
                arrays.append(arrow.array(shapely.to_wkb(table.shapes(rows)), arrow.binary()))
            writer.write_table(arrow.table(arrays, schema=schema))


def _arrow_array(column: Any, arrow: Any) -> Any:
    if is_numeric(column):
        return arrow.array(column, mask=~np.isfinite(column))
    kind, cells = of_one_type(column)
    types = {str: "string", int: "int64", float: "float64", bool: "bool", datetime.datetime: None}
    return arrow.array(cells, types[kind])


def _write_geopackage(table: Table, path: Path, target: Path) -> None:
    """Write to `path` a layer that is named after `target`, and any other layers that `target` holds."""
    pyogrio = require("pyogrio", "gis")
    frame = table.to_gdf()
    for name in frame.select_dtypes("float"):
        frame[name] = frame[name].where(np.isfinite(frame[name]))
    # GDAL would take a user's column "fid" for its own key, and "geom" for the shapes.
    key, geometry = free_names(["fid", "geom"], taken=frame.columns)
    with TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        package = Path(folder, "draft.gpkg")  # GDAL insists on this ending
        if target.is_file() and target.stat().st_size:
            shutil.copyfile(target, package)
        try:
            pyogrio.write_dataframe(
                frame,
                package,
                layer=target.stem,
                use_arrow=True,  # twice as fast
                layer_options={"FID": key, "GEOMETRY_NAME": geometry},
                layer_metadata={"attribution": credit()},
            )
        except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
            raise InputError(f"Cannot write {target}: {error}") from error
        shutil.copyfile(package, path)


class Format(NamedTuple):
    write: Callable[[Table, Path, Path], None]  # takes the table, a draft to write, and the file's final name
    max_rows: int
    modules: tuple[str, ...] = ()  # the optional libraries that it needs
    extra: str = ""  # the extra that installs those


FORMATS = {
    ".csv": Format(lambda table, draft, _: write_csv(table, draft), 25_000_000),
    ".xlsx": Format(lambda table, draft, _: write_xlsx({SHEET_NAME: table}, draft), 1_048_575),
    ".parquet": Format(
        lambda table, draft, _: _write_parquet(table, draft), 25_000_000, ("pyarrow",), "parquet"
    ),
    ".geojson": Format(lambda table, draft, _: _write_geojson(table, draft), 5_000_000),
    ".gpkg": Format(_write_geopackage, 5_000_000, ("geopandas", "pyogrio", "pyarrow"), "gis"),
    ".geoparquet": Format(
        lambda table, draft, _: _write_geoparquet(table, draft), 25_000_000, ("pyarrow",), "parquet"
    ),
}
ENDINGS = (".html", *FORMATS)  # what every result can be saved as
TRAVELLED_ENDINGS = (*ENDINGS, ".gpx")


# Checking a file's name, and writing it whole or not at all.


def check_output(output: PathLike, inputs: Iterable[object] = (), endings: Sequence[str] = ENDINGS) -> Path:
    """Refuse a file that cannot be written, or is one of the inputs. Commands ask before any long work."""
    path = Path(output).expanduser()
    ending = path.suffix.lower()
    if ending not in endings:
        choices = f"{', '.join(endings[:-1])} or {endings[-1]}"
        raise InputError(f"Cannot tell what to write to {output}: end its name in {choices}.")
    refuse_overwriting(path, inputs)
    if path.is_dir():
        raise InputError(f"Cannot write {output}: it is a folder. Choose another place.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {output}: its folder does not exist. Choose another place.")
    if ending in FORMATS:
        for module in FORMATS[ending].modules:
            require(module, FORMATS[ending].extra)
    return path


def check_rows(path: Path, count: int) -> None:
    """Refuse more rows than the file's format takes."""
    chosen = FORMATS.get(path.suffix.lower())
    if chosen and count > chosen.max_rows:
        advice = "Write .csv." if count <= FORMATS[".csv"].max_rows else "Take a part at a time."
        raise InputError(
            f"{count:,} rows are over the limit of {chosen.max_rows:,} for {path.suffix}. {advice}"
        )


def write_table(table: Table, path: Path) -> None:
    """Write the file whole or not at all, in the format that its ending names."""
    check_rows(path, len(table))
    with replacing(path) as draft:
        try:
            FORMATS[path.suffix.lower()].write(table, draft, path)
        except UnicodeEncodeError as error:
            raise InputError(
                f"Cannot write {path}: {error.object!r:.60} is not valid Unicode. "
                "Read your table again, in the encoding that it was saved in."
            ) from error


def write_text(text: str, path: Path) -> None:
    """Write the file whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def replacing_files(
    folder: PathLike, is_outdated: Callable[[Path], bool] = lambda _: False
) -> Iterator[Path]:
    """Yield an empty folder to write files in. If the block succeeds, they all move into `folder`.

    They replace the files of their names, and those that are outdated go too. The user's other files stay.
    If anything fails, even halfway through the moves, `folder` is left as it was.
    """
    target = Path(folder).expanduser().resolve()
    # The drafts lie on the target's own disk, so that moving one is only a renaming.
    nearest = next(each for each in (target, *target.parents) if each.exists())
    try:
        with TemporaryDirectory(dir=nearest, prefix=".router-", suffix=".part") as scratch:
            drafts = Path(scratch, "new")
            drafts.mkdir()
            yield drafts
            if target.exists():
                _swap_files(drafts, target, Path(scratch, "old"), is_outdated)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                drafts.rename(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror or error}. Choose another place."
        ) from error


def _swap_files(drafts: Path, target: Path, aside: Path, is_outdated: Callable[[Path], bool]) -> None:
    """Move the old files aside and the new ones in. On any failure, undo the moves in reverse order."""
    new_names = {path.name.casefold() for path in drafts.iterdir()}
    old = [path for path in target.iterdir() if path.name.casefold() in new_names or is_outdated(path)]
    for path in old:
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Choose another place.")
        if (drafts / path.name).exists():
            shutil.copymode(path, drafts / path.name)  # a private file stays private
    aside.mkdir()
    moves = [(path, aside / path.name) for path in old]
    moves += [(path, target / path.name) for path in drafts.iterdir()]
    done = []
    try:
        for source, destination in moves:
            os.replace(source, destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            os.replace(destination, source)
        raise
