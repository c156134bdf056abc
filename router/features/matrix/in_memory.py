"""Filling in a matrix."""

from typing import Any

from router.core.errors import InputError
from router.engine.engine import Engine
from router.engine.placing import NO_STOP, SnapOptions
from router.features.matrix.result import Matrix, problems_of
from router.tables.arguments import as_sequence

MAX_MATRIX_CELLS = 250_000_000  # 4 GB


def find_matrix(
    engine: Engine,
    origins: Any,
    destinations: Any,
    snap: SnapOptions,
    threads: int,
) -> Matrix:
    origins = as_sequence(origins, "origins")
    destinations = origins if destinations is None else as_sequence(destinations, "destinations")
    if len(origins) * len(destinations) > MAX_MATRIX_CELLS:
        raise InputError(
            f"A matrix of {len(origins):,} × {len(destinations):,} is over the limit of "
            f"{MAX_MATRIX_CELLS:,} cells in memory. Write it in blocks with matrix_to_parquet."
        )
    rows = engine.placer.each(origins, snap, threads, NO_STOP)
    columns = rows if destinations is origins else engine.placer.each(destinations, snap, threads, NO_STOP)
    targets = engine.placer.as_arrivals(columns.records, snap)
    duration_s, distance_m = engine.table(rows.records, targets, threads)
    return Matrix(
        duration_s=duration_s,
        distance_m=distance_m,
        problems=problems_of(rows, columns),
        origins=rows,
        destinations=columns,
        notes=engine.network.notes,
        _network=engine.network,
    )
