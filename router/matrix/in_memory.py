"""Filling in a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.engine import Engine
from router.engine.matrix_rows import RowFiller
from router.engine.placing import Placed, as_sequence, place_all
from router.engine.stops import Stops
from router.matrix.result import Matrix, Problem
from router.search.graph import BACKWARD, FORWARD

MAX_MATRIX_CELLS = 250_000_000  # 4 GB


def find_matrix(
    engine: Engine,
    origins: Any,
    destinations: Any,
    geocode: Callable[[str], Place],
    max_snap_m: float,
    threads: int,
    kerb: bool,
) -> Matrix:
    origins = as_sequence(origins, "origins")
    destinations = origins if destinations is None else as_sequence(destinations, "destinations")
    if len(origins) * len(destinations) > MAX_MATRIX_CELLS:
        raise InputError(
            f"A matrix of {len(origins):,} × {len(destinations):,} is over the limit of "
            f"{MAX_MATRIX_CELLS:,} cells in memory. Write it in blocks with matrix_to_parquet."
        )
    rows = place_all(engine, origins, geocode, max_snap_m, threads)
    columns = (
        rows if destinations is origins else place_all(engine, destinations, geocode, max_snap_m, threads)
    )
    stops = (Stops(engine.network.streets, placed.stops, placed.places) for placed in (rows, columns))
    tables = tabulate(engine, rows.stops, at_kerb(engine, columns.stops) if kerb else columns.stops, threads)
    return Matrix(*tables, problems_of(rows, columns), *stops, engine.network.notes)


def at_kerb(engine: Engine, stops: Array) -> Array:
    """Return a copy of the stops, each to be passed with its door on the vehicle's own side."""
    directed = stops.copy()
    engine.keep_to_kerb(directed)
    return directed


def tabulate(engine: Engine, sources: Array, targets: Array, threads: int) -> tuple[Array, Array]:
    """Return the durations and distances between stops that are already snapped."""
    # Each row takes time, and a longer row little more, so a tall matrix is filled in on its side.
    side = BACKWARD if len(sources) > 4 * len(targets) else FORWARD
    rows, columns = (sources, targets) if side == FORWARD else (targets, sources)
    durations_s, distances_m = np.empty((len(rows), len(columns))), np.empty((len(rows), len(columns)))
    filler = RowFiller(engine, len(rows), columns, side)
    neighbours_together = np.argsort(rows["edge"])  # stops that are near share most of their climb

    def fill(start: int) -> None:
        block = neighbours_together[start : start + filler.rows_per_call]
        tables = np.empty((2, len(block), len(columns)))
        filler.fill(rows.take(block), *tables)
        durations_s[block], distances_m[block] = tables

    starts = range(0, len(rows) if len(columns) else 0, filler.rows_per_call)
    with Progress("Matrix", len(starts)) as progress:
        for _ in in_threads(fill, starts, min(threads, len(starts))):
            progress.advance()
    return (durations_s, distances_m) if side == FORWARD else (durations_s.T, distances_m.T)


def problems_of(rows: Placed, columns: Placed) -> list[Problem]:
    origins = [Problem("origin", *problem) for problem in sorted(rows.problems.items())]
    return origins + [Problem("destination", *problem) for problem in sorted(columns.problems.items())]
