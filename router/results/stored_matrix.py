"""A matrix that lies on disk."""

from dataclasses import dataclass
from pathlib import Path

from router.results.matrix import Problem

# What the command adds to say which stop is which. Parquet readers pass over names that begin with "_".
STOP_LISTS = ("_origins.csv", "_destinations.csv")


@dataclass(frozen=True, eq=False)
class StoredMatrix:
    """A folder of Parquet files with a row for each cell: origin, destination, duration_s and distance_m.

    The first two are positions among the given stops. The others are inf and NaN as in a `Matrix`.
    """

    folder: Path
    problems: list[Problem]
    blocks: int
    blocks_kept: int  # those that an earlier run had written
    notes: list[str]  # the changes of a scenario

    def __repr__(self) -> str:
        return f"<StoredMatrix in {self.folder}: {self.blocks:,} blocks, {len(self.problems):,} problems>"
