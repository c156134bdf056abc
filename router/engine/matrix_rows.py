"""Filling in the rows of a matrix, in whichever way is quickest for its size."""

from typing import TYPE_CHECKING

import numpy as np

from router.core.arrays import Array
from router.core.lanes import LANES
from router.core.progress import Progress
from router.core.threads import in_threads
from router.engine.seeds import mark_neighbours
from router.engine.trees import cheapest_of_each
from router.search.ch.rphast import descent_to, sweep
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, opposite
from router.search.local_trees import NO_CEILING

if TYPE_CHECKING:
    from router.engine.engine import Engine

# Without a hierarchy. Measured on Porto; each of these times grows with the map much as the others do.
LEGS_PER_TREE = 50  # how many routes by ALT take as long as one tree over the whole map
TREES_PER_HIERARCHY = 200  # and how many trees as long as a contraction

LEGS_PER_CALL = 64
CELLS_PER_CALL = 64_000


def fill(engine: "Engine", sources: Array, targets: Array, threads: int) -> tuple[Array, Array]:
    """Return the durations and distances between stops that are already snapped."""
    # Each row takes time, and a longer row little more, so a tall matrix is filled in on its side.
    side = BACKWARD if len(sources) > 4 * len(targets) else FORWARD
    rows, columns = (sources, targets) if side == FORWARD else (targets, sources)
    durations_s, distances_m = np.empty((len(rows), len(columns))), np.empty((len(rows), len(columns)))
    filler = RowFiller(engine, len(rows), columns, side)
    neighbours_together = np.argsort(rows["edge"])  # stops that are near share most of their climb

    def fill_from(start: int) -> None:
        block = neighbours_together[start : start + filler.rows_per_call]
        tables = np.empty((2, len(block), len(columns)))
        filler.fill(rows.take(block), *tables)
        durations_s[block], distances_m[block] = tables

    starts = range(0, len(rows) if len(columns) else 0, filler.rows_per_call)
    with Progress("Matrix", len(starts)) as progress:
        for _ in in_threads(fill_from, starts, min(threads, len(starts))):
            progress.advance()
    return (durations_s, distances_m) if side == FORWARD else (durations_s.T, distances_m.T)


class RowFiller:
    """Fills in rows against fixed columns. The rows' stops are the sources if `side` is FORWARD."""

    def __init__(self, engine: "Engine", row_count: int, columns: Array, side: int) -> None:
        self.engine, self.columns, self.side = engine, columns, side
        self.first_seed, self.seeds = engine.seeds(columns, opposite(side))
        self.rows_per_call = 1
        trees = row_count * min(len(columns) / LEGS_PER_TREE, 1)
        self.sweeps = engine.prepared.hierarchy_pays(trees / TREES_PER_HIERARCHY)
        if not self.sweeps:
            return
        self.hierarchy = engine.hierarchy()
        with engine.sweep_spaces.borrowed() as space:
            self.descent = descent_to(self.hierarchy, self.first_seed, self.seeds, opposite(side), space)
        # Enough that Python's share is small, and few enough that threads finish together.
        batches = min(row_count // (16 * LANES), CELLS_PER_CALL // (LANES * len(columns) + 1))
        self.rows_per_call = LANES * max(batches, 1)

    def fill(self, stops: Array, durations_s: Array, distances_m: Array) -> None:
        """Fill in a row of each contiguous table for each stop."""
        if self.sweeps:
            self._by_sweep(stops, durations_s, distances_m)
        elif len(self.columns) > LEGS_PER_TREE:
            self._by_tree(stops, durations_s, distances_m)
        else:
            durations_s[:] = np.nan
        width, is_forward = len(self.columns), self.side == FORWARD
        sources, targets = (stops, self.columns) if is_forward else (self.columns, stops)
        stride = (width, 1) if is_forward else (1, width)
        mark_neighbours(self.engine.network.streets.edges, sources, targets, durations_s.ravel(), stride)

        # The cells left as NaN are found as single routes are.
        unknown, algorithm = np.flatnonzero(np.isnan(durations_s)), self.engine.choose("auto")
        for first in range(0, len(unknown), LEGS_PER_CALL):
            cells = np.divmod(unknown[first : first + LEGS_PER_CALL], width)
            ends = sources.take(cells[self.side]), targets.take(cells[opposite(self.side)])
            legs, _ = self.engine.legs(*ends, algorithm)
            is_found = legs["cost"] < UNREACHABLE
            durations_s[cells] = np.where(is_found, legs["duration_ms"] / 1000, np.inf)
            distances_m[cells] = np.where(is_found, legs["length_cm"] / 100, np.inf)

        unplaced_rows, unplaced_columns = (
            np.flatnonzero(ends["edge"] == NONE) for ends in (stops, self.columns)
        )
        for table in (durations_s, distances_m):
            table[unplaced_rows] = table[:, unplaced_columns] = np.nan

    def _by_sweep(self, stops: Array, durations_s: Array, distances_m: Array) -> None:
        seeds = self.engine.seeds(stops, self.side)
        with self.engine.sweep_spaces.borrowed() as space:
            sweep(self.hierarchy, *seeds, self.side, self.descent, space, durations_s, distances_m)

    def _by_tree(self, stops: Array, durations_s: Array, distances_m: Array) -> None:
        ends = self.seeds
        column_of_end = np.repeat(np.arange(len(self.columns)), np.diff(self.first_seed))
        ceilings = np.full(len(ends), NO_CEILING)
        durations_s[:] = distances_m[:] = np.inf
        for row in range(len(stops)):
            _, seeds = self.engine.seeds(stops[row : row + 1], self.side)
            paths = self.engine.tree(seeds, self.side, ends["vertex"], ceilings)
            best = cheapest_of_each(column_of_end, paths["cost"] + ends["cost"])
            columns = column_of_end[best]
            durations_s[row, columns] = (paths["duration_ms"] + ends["duration_ms"])[best] / 1000
            distances_m[row, columns] = (paths["length_cm"] + ends["length_cm"])[best] / 100
