"""Filling in a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from router.api.engine import Engine
from router.api.placing import as_sequence, place_all
from router.core.arrays import Array
from router.core.errors import InputError
from router.core.lanes import LANES
from router.core.place import Place
from router.core.progress import Progress
from router.core.threads import Spares, in_threads
from router.graph.seeds import mark_neighbours, seeds_of_stops
from router.results.matrix import Matrix, Problem
from router.results.stops import Stops
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE
from router.search.sweep import descent_to, new_rows, sweep

MAX_CELLS = 250_000_000  # 4 GB
HIERARCHY_PAYS_FROM = 2_500  # cells; fewer are found one by one, unless there is a hierarchy already
LEGS_PER_CALL = 64


def find_matrix(
    engine: Engine,
    origins: Any,
    destinations: Any,
    geocode: Callable[[str], Place],
    max_snap_m: float,
    threads: int,
) -> Matrix:
    origins = as_sequence(origins, "origins")
    destinations = origins if destinations is None else as_sequence(destinations, "destinations")
    if len(origins) * len(destinations) > MAX_CELLS:
        raise InputError(
            f"A matrix of {len(origins):,} × {len(destinations):,} is over the limit of {MAX_CELLS:,} cells "
            "in memory. Ask for fewer origins at a time."
        )
    rows = place_all(engine, origins, geocode, max_snap_m, threads)
    columns = (
        rows if destinations is origins else place_all(engine, destinations, geocode, max_snap_m, threads)
    )
    problems = [Problem("origin", *problem) for problem in sorted(rows.problems.items())]
    problems += [Problem("destination", *problem) for problem in sorted(columns.problems.items())]
    stops = (Stops(engine.network.streets, placed.stops, placed.places) for placed in (rows, columns))
    return Matrix(*tabulate(engine, rows.stops, columns.stops, threads), problems, *stops)


def tabulate(engine: Engine, sources: Array, targets: Array, threads: int) -> tuple[Array, Array]:
    """Return the durations and distances between stops that are already snapped."""
    # A sweep takes time for each batch of one side, and little more for a longer other side.
    side = BACKWARD if len(sources) > 4 * len(targets) else FORWARD
    batched, others = (sources, targets) if side == FORWARD else (targets, sources)
    durations_s, distances_m = np.empty((len(batched), len(others))), np.empty((len(batched), len(others)))
    filler = _Filler(engine, batched, others, side, durations_s, distances_m)
    starts = range(0, len(batched) if len(others) else 0, filler.rows_per_call)
    with Progress("Matrix", len(starts)) as progress:
        for _ in in_threads(filler.fill, starts, min(threads, len(starts))):
            progress.advance()
    for table in (durations_s, distances_m):
        table[batched["edge"] == NONE] = table[:, others["edge"] == NONE] = np.nan
    return (durations_s, distances_m) if side == FORWARD else (durations_s.T, distances_m.T)


class _Filler:
    """Fills in tables that have a row for each batched stop, which are the sources if `side` is FORWARD."""

    def __init__(self, engine: Engine, batched: Array, others: Array, side: int, *tables: Array) -> None:
        self.engine, self.batched, self.others, self.side, self.tables = engine, batched, others, side, tables
        self.sweeps = engine.prepared.hierarchy is not None or tables[0].size >= HIERARCHY_PAYS_FROM
        self.rows_per_call = LANES * self.batches_per_call() if self.sweeps else 1
        if self.sweeps:
            self.hierarchy = engine.hierarchy()
            with engine.sweep_spaces.borrowed() as space:
                descent = descent_to(self.hierarchy, *self.seeds(others, side ^ 1), side ^ 1, space)
            self.descent, self.rows = descent, Spares(lambda: new_rows(descent))

    def batches_per_call(self) -> int:
        """Enough that Python's share is small, and few enough that threads finish together."""
        return min(max(len(self.batched) // (16 * LANES), 1), 1 + 4000 // max(len(self.others), 1))

    def seeds(self, stops: Array, side: int) -> tuple[Array, Array]:
        with self.engine.tools.borrowed() as tools:
            return seeds_of_stops(tools.kit.edges, tools.kit.turns, stops, side, tools.kit.sources)

    def fill(self, start: int) -> None:
        block = slice(start, start + self.rows_per_call)
        stops, (durations_s, distances_m) = self.batched[block], (table[block] for table in self.tables)
        ends = (stops, self.others) if self.side == FORWARD else (self.others, stops)
        if self.sweeps:
            seeds = self.seeds(stops, self.side)
            with self.engine.sweep_spaces.borrowed() as space, self.rows.borrowed() as rows:
                sweep(self.hierarchy, *seeds, self.side, self.descent, space, rows, durations_s, distances_m)
            stride = (len(self.others), 1) if self.side == FORWARD else (1, len(self.others))
            mark_neighbours(self.engine.network.streets.edges, *ends, durations_s.ravel(), stride)
        else:
            durations_s[:] = np.nan

        # What is left is found as single routes are.
        unknown, algorithm = np.flatnonzero(np.isnan(durations_s)), self.engine.choose("auto")
        for first in range(0, len(unknown), LEGS_PER_CALL):
            cells = np.divmod(unknown[first : first + LEGS_PER_CALL], len(self.others))
            sources, targets = ends[0].take(cells[self.side]), ends[1].take(cells[self.side ^ 1])
            with self.engine.tools.borrowed() as tools:
                legs, _ = self.engine.legs(sources, targets, algorithm, tools)
            is_found = legs["cost"] < UNREACHABLE
            durations_s[cells] = np.where(is_found, legs["duration_ms"] / 1000, np.inf)
            distances_m[cells] = np.where(is_found, legs["length_cm"] / 100, np.inf)
