"""Adding up trips on the streets, a batch at a time, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.core.progress import Progress, progress_after
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.batch.routing import find_routes
from router.features.loads.result import Loads
from router.jit.kernels import kernel
from router.storage.scratch import untouched
from router.tables.arguments import as_sequence, trips_of
from router.tables.reading import is_table
from router.tables.trips import read_trips
from router.tables.weights import column_weights, flow_column, given_weights

TRIPS_PER_BATCH = 8192


def weighed_trips(table: Any, trips: Any, weights: Any) -> tuple[Any, Any, list[str]]:
    """Return a table's trips, their weights and notes. A row whose weight cannot be read has its error."""
    name = flow_column(table) if weights is None else weights
    if not isinstance(name, str):
        return trips, weights, []
    values, problems = column_weights(table, name)
    if problems:
        trips = list(trips.reshape(-1, 2, 2) if getattr(trips, "shape", ())[1:] == (4,) else trips)
        for row, problem in problems.items():
            trips[row] = (InputError(problem),) * 2
    return trips, values, [f"Each row counts as much as its column {name!r} says."]


def find_loads(engine: Engine, pairs: Any, weights: Any, snap: SnapOptions, threads: int) -> Loads:
    notes: list[str] = []
    if hasattr(pairs, "columns"):
        pairs, weights, notes = weighed_trips(pairs, trips_of(pairs), weights)
    elif is_table(pairs):
        sheet = read_trips(pairs)
        pairs, weights, notes = weighed_trips(sheet.table, sheet.trips_or_errors(), weights)
        notes += sheet.table.notes
    elif not isinstance(pairs, Iterator):
        pairs = as_sequence(pairs, "pairs")
    expected = len(pairs) if isinstance(pairs, Sized) else None
    is_one_for_all = weights is None or isinstance(weights, Real)
    amounts = None if is_one_for_all else given_weights(weights, "pair", expected)
    each = given_weights([weights], "pair")[0] if isinstance(weights, Real) else 1.0

    tally = _Tally(engine)
    problems = dict[int, RouterError]()
    count = 0
    total = 0.0
    with Progress("Loads", expected, " trips") as progress:
        for batch in _batches(pairs):
            engine.expect(routes=expected or count, threads=threads)
            own = np.full(len(batch), each) if amounts is None else amounts[count : count + len(batch)].copy()
            if len(own) < len(batch):
                raise InputError(
                    f"Give a weight for each pair: there are more than {count + len(own):,} pairs."
                )
            with progress_after(np.inf if count or len(batch) == TRIPS_PER_BATCH else 1):
                routes = find_routes(engine, batch, "auto", snap, threads)
            problems |= {count + pair: problem for pair, problem in routes.problems.items()}
            own[list(routes.problems)] = 0
            tally.add(*routes.edge_runs(), own)
            count = count + len(batch)
            total = total + float(own.sum())
            progress.advance(len(batch))
    if not count:
        raise InputError("There are no pairs. Give at least one (start, end).")
    if amounts is not None:
        given_weights(amounts, "pair", count)
    if problems:
        notes.append(f"Left out {len(problems):,} of {count:,} pairs, such as: {problems[min(problems)]}")
    edge_ids, load = tally.finish()
    return Loads(edge_ids, load, total, count, problems, engine.network.notes + notes, engine.network)


def _batches(pairs: Iterable[Any]) -> Iterator[Any]:
    if isinstance(pairs, np.ndarray):
        return (pairs[start : start + TRIPS_PER_BATCH] for start in range(0, len(pairs), TRIPS_PER_BATCH))
    remaining = iter(pairs)
    return iter(lambda: list(islice(remaining, TRIPS_PER_BATCH)), [])


class _Tally:
    """The load of each directed edge. It takes memory only where trips have been."""

    def __init__(self, engine: Engine) -> None:
        shape = (2 * len(engine.network.streets.edges),)
        self._loads = untouched(shape, np.float64)
        self._in_use = untouched(shape, np.int64)
        self._count = 0

    def add(self, edges: Array, starts: Array, ends: Array, weights: Array) -> None:
        self._count = _add_runs(self._loads, self._in_use, self._count, edges, starts, ends, weights)

    def finish(self) -> tuple[Array, Array]:
        edge_ids = np.sort(self._in_use[: self._count])
        return edge_ids, self._loads[edge_ids]


@kernel
def _add_runs(
    loads: Array, in_use: Array, count: int, edges: Array, starts: Array, ends: Array, weights: Array
) -> int:
    """Add each weight to its run of edges, and return how many edges are in use. A load never falls to 0."""
    for pair, weight in enumerate(weights):
        if weight > 0:
            for edge in edges[starts[pair] : ends[pair]]:
                if loads[edge] == 0:
                    in_use[count] = edge
                    count += 1
                loads[edge] += weight
    return count
