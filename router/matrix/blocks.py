"""Cutting a matrix into blocks, and turning one block into Parquet."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.core.extras import require
from router.core.progress import progress_after
from router.engine.engine import Engine

CELLS_PER_BLOCK = 2_000_000
LONGEST_SIDE = 25_000  # a block's stops travel with its task, and their seeds take memory too
COLUMNS = ("origin", "destination", "duration_s", "distance_m")


class Block(NamedTuple):
    rows: slice
    columns: slice

    @property
    def name(self) -> str:
        return f"part-{self.rows.start:010}-{self.columns.start:010}.parquet"

    @property
    def cells(self) -> int:
        return int((self.rows.stop - self.rows.start) * (self.columns.stop - self.columns.start))


class Layout(NamedTuple):
    """It follows from the matrix's shape alone, so a job can be resumed on other hardware."""

    origins: int
    destinations: int
    block_rows: int
    block_columns: int

    @classmethod
    def of(cls, origins: int, destinations: int) -> "Layout":
        columns = math.ceil(destinations / math.ceil(destinations / LONGEST_SIDE)) if destinations else 1
        return cls(origins, destinations, min(max(CELLS_PER_BLOCK // columns, 1), LONGEST_SIDE), columns)

    def blocks(self) -> Iterator[Block]:
        """An empty matrix has one block, so that its folder can be read like any other."""
        for row in range(0, max(self.origins, 1), self.block_rows):
            for column in range(0, max(self.destinations, 1), self.block_columns):
                yield Block(
                    slice(row, min(row + self.block_rows, self.origins)),
                    slice(column, min(column + self.block_columns, self.destinations)),
                )


def encode(engine: Engine, block: Block, sources: Array, targets: Array, threads: int) -> Any:
    """Return a buffer with the Parquet file of a block, given the block's own stops."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    with progress_after(math.inf):
        tables = engine.table(sources, targets, threads) if block.cells else (np.empty(0), np.empty(0))
    origins, destinations = (np.arange(side.start, side.stop, dtype=np.int32) for side in block)
    positions = np.repeat(origins, len(destinations)), np.tile(destinations, len(origins))
    sink = arrow.BufferOutputStream()
    parquet.write_table(
        arrow.table([*positions, *(table.ravel() for table in tables)], names=COLUMNS),
        sink,
        # Positions shrink to next to nothing as differences. A dictionary of the measures only costs time.
        use_dictionary=False,
        column_encoding=dict.fromkeys(COLUMNS[:2], "DELTA_BINARY_PACKED"),
        write_statistics=COLUMNS[:2],
        compression="snappy",
    )
    return sink.getvalue()
