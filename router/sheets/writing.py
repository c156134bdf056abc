"""Choosing the output's format, refusing early what cannot be written, and writing it whole or not at all."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from router.core.errors import InputError, require
from router.core.files import PathLike, refuse_overwriting, replacing
from router.core.progress import Progress
from router.output.saving import unknown_ending
from router.sheets import formats
from router.sheets.report import Column, Report, distinct


class Format(NamedTuple):
    write: Callable[[Report, Path], None]
    max_rows: int
    needs: tuple[str, ...] = ()  # modules
    extra: str = ""  # that brings them


FORMATS = {
    ".csv": Format(formats.write_csv, 25_000_000),
    ".xlsx": Format(formats.write_xlsx, 1_048_575, ("openpyxl",), "excel"),
    ".parquet": Format(formats.write_parquet, 25_000_000, ("pyarrow",), "parquet"),
    ".geojson": Format(formats.write_geojson, 1_000_000),
    ".gpkg": Format(formats.write_gpkg, 1_000_000, ("geopandas", "pyogrio"), "gis"),
    ".geoparquet": Format(formats.write_geoparquet, 1_000_000, ("geopandas", "pyarrow"), "gis"),
}
MAP = ".html"


def checked_output(output: PathLike, *inputs: object, has_map: bool = True, of_points: bool = False) -> Path:
    path = Path(output).expanduser()
    suffix = path.suffix.lower()
    known = [*FORMATS, *[MAP] * has_map]
    if suffix not in known:
        raise unknown_ending(output, known)
    refuse_overwriting(path, inputs)
    if path.is_dir() or not path.parent.is_dir():
        why = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise InputError(f"Cannot write {output}: {why}. Choose another place.")
    if suffix != MAP:
        chosen = _format_of(path, of_points)
        for module in chosen.needs:
            require(module, chosen.extra)
    return path


def _format_of(output: Path, of_points: bool) -> Format:
    """Points go into .parquet as shapes. Lines would multiply the file's size, so they must be asked for."""
    suffix = output.suffix.lower()
    return FORMATS[".geoparquet" if suffix == ".parquet" and of_points else suffix]


def max_rows(output: Path, on_a_map: int) -> int:
    return on_a_map if is_map(output) else FORMATS[output.suffix.lower()].max_rows


def check_rows(output: Path, count: int, what: str = "rows", on_a_map: int = 0) -> None:
    if count > (limit := max_rows(output, on_a_map)):
        raise InputError(f"{count:,} {what} are over the limit of {limit:,} for {output.suffix}. Write .csv.")


def is_map(output: Path) -> bool:
    return output.suffix.lower() == MAP


def write_report(report: Report, output: Path, scenario: Sequence[str] = ()) -> None:
    """Write the rows. Those of a scenario each name its changes, so that no copy of a row loses them."""
    write = _format_of(output, report.of_points).write
    changes = ["; ".join(scenario)] if scenario else []
    columns = [*report.columns, *distinct([Column("scenario")] * len(changes), report.columns)]
    with Progress("Writing", report.count) as progress, replacing(output) as draft:

        def rows() -> Iterator[Sequence[Any]]:
            for row in report.rows:
                yield [*row, *changes] if changes else row
                progress.advance()

        write(dataclasses.replace(report, columns=columns, rows=rows(), target=output), draft)
