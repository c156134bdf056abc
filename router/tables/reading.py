"""The one reader of tables, whatever they come as."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from router.core.errors import InputError
from router.core.files import PathLike
from router.tables.csv_input import read_csv
from router.tables.gis_input import read_layers, read_parquet
from router.tables.records import from_dicts, from_frame, read_geojson
from router.tables.table import HEADER_WITHIN, MAX_BYTES, HeaderTest, Table
from router.tables.totals import totals_in, without_fillers
from router.tables.xls_input import read_xls
from router.tables.xlsx_input import read_xlsx


class Frame(Protocol):
    """A DataFrame or a GeoDataFrame."""

    @property
    def columns(self) -> Any: ...


TableLike: TypeAlias = PathLike | Frame | Sequence[Mapping[Any, Any]]
XLSX, XLS, GEOJSON = (".xlsx", ".xlsm"), (".xls", ".xlsb", ".ods"), (".geojson", ".json")
PARQUET, LAYERS = (".parquet", ".geoparquet"), (".gpkg", ".shp", ".zip")
UNREAD = (".numbers", ".kml", ".kmz", ".gpx")
SUFFIXES = (".csv", ".tsv", ".txt", ".gz", *XLSX, *XLS, *GEOJSON, *PARQUET, *LAYERS, *UNREAD)


def is_table(given: Any) -> bool:
    """Tell a table from a list of stops, and a file's name from an address."""
    if isinstance(given, str):
        return given.lower().endswith(SUFFIXES)
    if isinstance(given, list | tuple):
        return bool(given) and all(isinstance(item, Mapping) for item in given)
    return isinstance(given, os.PathLike) or hasattr(given, "columns")


def read_table(
    source: TableLike, is_header: HeaderTest, wanted: str, encoding: str = "utf-8", errors: str = "strict"
) -> Table:
    """Read the rows below the header. `wanted` tells the user which columns it must have."""
    if isinstance(source, str | os.PathLike):
        table = _read_file(source, is_header, encoding, errors)
        if table is None:
            raise InputError(f"{source} has no header in its first {HEADER_WITHIN} rows with {wanted}")
        table.rows = without_fillers(table.rows)
        if not table.rows:
            raise InputError(f"{source} has no rows below its header.")
        for position in reversed(totals_in(table)):
            table.notes.insert(
                0, f"Left out row {table.rows.pop(position).number}, which sums up the others."
            )
    elif is_table(source) or (isinstance(source, list | tuple) and not source):
        table = from_dicts(source) if isinstance(source, list | tuple) else from_frame(source)
        for position in totals_in(table):  # it stays, so that results line up with the caller's rows
            table.rows[position] = table.rows[position]._replace(problem="The row sums up the others.")
    else:
        raise InputError(f"{source!r:.60} is not a table. Give a file, a DataFrame or a list of dicts.")
    if not table.header:
        raise InputError(f"{table.source} is empty. It needs rows with {wanted}")
    if not is_header(table.header):
        raise InputError(f"{table.source} has the columns {table.header!s:.300}, but needs {wanted}")
    return table


def _read_file(path: PathLike, is_header: HeaderTest, encoding: str, errors: str) -> Table | None:
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if suffix in UNREAD:
        raise InputError(f"Cannot read {suffix} files. Save {path} as .xlsx, CSV or GeoJSON.")
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        if suffix in GEOJSON:
            return read_geojson(file)
        if suffix in PARQUET:
            return read_parquet(file)
        if suffix in LAYERS:
            return read_layers(file, is_header, encoding)
        if suffix in XLS:
            return read_xls(file, is_header)
        if suffix in XLSX:
            return read_xlsx(file, is_header)
        return read_csv(file, is_header, encoding, errors)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
