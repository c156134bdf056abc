"""Writing a report in each format."""

import csv
import datetime
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import shapely

from router.core.errors import require
from router.output.formulas import defused
from router.output.geojson import feature_collection, shape_of
from router.output.saving import geo_frame, write_geopackage
from router.output.workbook import write_workbook
from router.sheets.report import Column, Report, distinct
from router.tables.cells import text_of

ROWS_PER_GROUP = 50_000


def write_csv(report: Report, path: Path) -> None:
    like = report.like
    with path.open("w", encoding="utf-8-sig" if like.bom else "utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=like.separator)
        for row in chain([[column.name for column in report.columns]], report.rows):
            writer.writerow(
                [defused(cell) if isinstance(cell, str) else text_of(cell, like.decimal) for cell in row]
            )


def write_xlsx(report: Report, path: Path) -> None:
    write_workbook({"Results": chain([[column.name for column in report.columns]], report.rows)}, path)


def write_parquet(report: Report, path: Path) -> None:
    arrow = require("pyarrow", "parquet")
    parquet = require("pyarrow.parquet", "parquet")
    types = {str: "string", int: "int64", float: "float64", bool: "bool", datetime.datetime: "timestamp[us]"}
    schema = arrow.schema([(name, types[kind]) for name, kind in distinct(report.columns)])
    rows = iter(report.rows)
    with parquet.ParquetWriter(path, schema) as writer:
        while group := list(islice(rows, ROWS_PER_GROUP)):
            arrays = [
                [None if cell is None else text_of(cell) for cell in cells]
                if column.kind is str
                else list(cells)
                for column, cells in zip(report.columns, zip(*group, strict=True), strict=True)
            ]
            writer.write_table(arrow.table(arrays, schema=schema))


def write_geoparquet(report: Report, path: Path) -> None:
    _frame(report).to_parquet(path)


def write_gpkg(report: Report, path: Path) -> None:
    assert report.target is not None
    write_geopackage(_frame(report), report.target, path)


def _frame(report: Report) -> Any:
    pandas = require("pandas", "gis")
    types = {str: "string", int: "Int64", float: "float64", bool: "boolean", datetime.datetime: object}
    rows = list(report.rows)
    columns = {}
    for index, (name, kind) in enumerate(distinct(report.columns, [Column("geometry")])):
        cells = [
            text_of(row[index]) if kind is str and row[index] is not None else row[index] for row in rows
        ]
        columns[name] = pandas.Series(cells, dtype=types[kind]).infer_objects()
    shapes = [None if line is None else shapely.geometry.shape(shape_of(line)) for line in report.lines]
    return geo_frame(columns, shapes or [None] * len(rows))


def write_geojson(report: Report, path: Path) -> None:
    names = [column.name for column in distinct(report.columns)]
    features = (
        (line, dict(zip(names, _plain(row), strict=True)))
        for row, line in zip(report.rows, report.lines, strict=True)
    )
    with path.open("w", encoding="utf-8") as file:
        file.writelines(feature_collection(features))


def _plain(row: Sequence[Any]) -> Iterator[Any]:
    return (cell if isinstance(cell, int | float | None) else text_of(cell) for cell in row)
