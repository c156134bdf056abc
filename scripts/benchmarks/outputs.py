"""The sections on handing results over: as files, as a GeoDataFrame and as a page."""

import csv
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import shapely

from benchmarks.harness import Bench, Figure, duration, package_folder, require
from benchmarks.queries import prepared_city, routable_trips
from benchmarks.timing import over_floor, timed

CSV_SIDE = 300
XLSX_SIDE = 120
FRAME_TRIPS = 2000
PAGES = 10


def matrix_files(bench: Bench) -> Iterator[Figure]:
    """A matrix to CSV and to xlsx, against the matrix alone plus the barest writer."""
    package_folder("pyarrow")
    import pyarrow.csv
    import pyarrow.parquet

    from router import sheets

    city = prepared_city(bench.extract, bench.scratch)
    folder = Path(bench.empty_folder())

    def race(
        side: int, ending: str, limit: float, writer: str, writing: Callable[[Any], Callable[[], object]]
    ) -> Figure:
        points = [start for start, _ in bench.many_trips(side)]
        with (stops := folder / "stops.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "lat", "lon"), *((n, *at) for n, at in enumerate(points))])
        # Parquet keeps the stops' own columns as text, so the floor formats no more numbers than we do.
        sheets.matrix(city, stops, folder / "rows.parquet")
        table = pyarrow.parquet.read_table(folder / "rows.parquet")
        require(len(table) == side * side, f"the matrix has {len(table):,} rows")
        write = writing(table)
        return over_floor(
            f"{side} × {side} matrix to {ending}",
            partial(sheets.matrix, city, stops, folder / f"ours.{ending}", threads=1),
            f"matrix() and {writer}",
            lambda: (city.matrix(points, threads=1), write()),
            limit,
            bench.repeats,
        )

    def as_csv(table: Any) -> Callable[[], object]:
        return partial(pyarrow.csv.write_csv, table, folder / "floor.csv")

    def as_xml(table: Any) -> Callable[[], object]:
        return partial(_zip_cells, [list(row.values()) for row in table.to_pylist()], folder / "floor.zip")

    yield race(CSV_SIDE, "csv", 4, "Arrow's writer", as_csv)
    yield race(XLSX_SIDE, "xlsx", 5, "cells as XML from plain Python", as_xml)


def _zip_cells(rows: Iterable[Sequence[object]], path: Path) -> None:
    """Write the one part of a workbook that grows with its rows."""
    parts = []
    for row in rows:
        parts.append("<row>")
        for value in row:
            if isinstance(value, str):
                parts.append(f'<c t="inlineStr"><is><t>{escape(value, quote=False)}</t></is></c>')
            else:
                parts.append("<c/>" if value is None else f"<c><v>{value}</v></c>")
        parts.append("</row>")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("sheet.xml", "".join(parts))


def frame(bench: Bench) -> Iterator[Figure]:
    """routes().to_gdf(), against the same routes and shapely's own constructor."""
    package_folder("geopandas")
    import geopandas

    city = prepared_city(bench.extract, bench.scratch)
    trips = bench.many_trips(FRAME_TRIPS)
    trips = [trips[index] for index in np.flatnonzero(np.isfinite(city.routes(trips).distance_m))]

    def ours() -> Any:
        return city.routes(trips, threads=1).to_gdf()

    def floor() -> Any:
        routes: Any = city.routes(trips, threads=1)
        lines = [route.coordinates[:, ::-1] for route in routes]
        owners = np.arange(len(lines)).repeat(list(map(len, lines)))
        shapes = shapely.linestrings(np.concatenate(lines), indices=owners)
        return geopandas.GeoDataFrame({"distance_m": routes.distance_m}, geometry=shapes, crs=4326)

    require(np.allclose(ours().total_bounds, floor().total_bounds), "the two frames cover other areas")
    name = f"{len(trips):,} routes to a GeoDataFrame"
    yield over_floor(name, ours, "routes() and shapely.linestrings", floor, 3, bench.repeats)


def page(bench: Bench) -> Iterator[Figure]:
    """Saving one route's page, with the streets around it."""
    city = prepared_city(bench.extract, bench.scratch)
    path = Path(bench.empty_folder()) / "route.html"
    routes = [city.route(*trip) for trip in routable_trips(bench)[:PAGES]]
    routes[0].save(path)  # loads folium and the kernels
    seconds = []
    sizes_mb = []
    for route in routes * bench.repeats:
        seconds.append(timed(partial(route.save, path))[0])
        sizes_mb.append(path.stat().st_size / 1e6)
    detail = f"at most {duration(max(seconds))}; a median of {median(sizes_mb):.1f} MB"
    yield Figure("One route's page", duration(median(seconds)), detail=detail)
