"""Adding up trips on the streets, a batch at a time, so that memory does not grow with their number."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, RouterError
from router.core.notes import Note
from router.core.progress import Progress, progress_after
from router.engine.engine import Engine
from router.engine.placing import SnapOptions
from router.features.batch.routing import find_routes
from router.features.loads.result import Loads
from router.jit.kernels import kernel
from router.storage.scratch import untouched
from router.tables.arguments import Given, given_trips
from router.tables.weights import column_weights, flow_column, given_weights

TRIPS_PER_BATCH = 8192


def find_loads(engine: Engine, pairs: Any, weights: Any, snap: SnapOptions, threads: int) -> Loads:
    given = Given(None) if isinstance(pairs, Iterator) else given_trips(pairs)
    trips = pairs if given.values is None else given.values
    notes: list[Note] = []
    table = pairs if hasattr(pairs, "columns") else given.sheet  # a frame's column is quicker to read
    if table is not None:
        trips, weights, notes = _weighed_by_column(table, trips, weights)
    if given.file and given.sheet:
        notes += [Note("input", note) for note in given.sheet.notes]
    expected = len(trips) if isinstance(trips, Sized) else None
    if weights is None or isinstance(weights, Real):
        amounts = None
        same_for_all = given_weights([1 if weights is None else weights], "pair")[0]
    else:
        amounts = given_weights(weights, "pair", expected)

    tally = _Tally(engine)
    problems: dict[int, RouterError] = {}
    count = 0
    total = 0.0
    with Progress("Loads", expected, " trips") as progress:
        for batch in _batches(trips):
            engine.expect(routes=expected or count, threads=threads)
            rows = slice(count, count + len(batch))
            own = np.full(len(batch), same_for_all) if amounts is None else amounts[rows].copy()
            if len(own) < len(batch):
                raise InputError(
                    f"Give a weight for each pair: there are more than {count + len(own):,} pairs."
                )
            # Only a lone batch shows a bar of its own. With several, the outer bar tells the progress.
            is_lone = count == 0 and len(batch) < TRIPS_PER_BATCH
            with progress_after(1 if is_lone else np.inf):
                routes = find_routes(engine, Given(batch), "auto", snap, threads)
                if times := given.times:
                    from router.traffic.routing import retime

                    retime(engine, routes, times["depart"][rows], times["arrive"][rows], "auto", threads)
            problems |= {count + pair: problem for pair, problem in routes.problems.items()}
            own[list(routes.problems)] = 0
            tally.add(*routes._edge_runs(), own)
            count += len(batch)
            total += float(own.sum())
            progress.advance(len(batch))
    if not count:
        raise InputError("There are no pairs. Give at least one (start, end).")
    if amounts is not None:
        given_weights(amounts, "pair", count)  # a generator's length is known only now
    if problems:
        first = problems[min(problems)]
        notes.append(Note("left_out", f"Left out {len(problems):,} of {count:,} pairs, such as: {first}"))
    edge_ids, load = tally.finish()
    return Loads(edge_ids, load, total, count, problems, engine.network.notes + notes, engine.network, given)


def _weighed_by_column(table: Any, trips: Any, weights: Any) -> tuple[Any, Any, list[Note]]:
    """Return a table's trips, their weights and notes. A row whose weight cannot be read has its error."""
    name = flow_column(table) if weights is None else weights
    if not isinstance(name, str):
        return trips, weights, []
    values, problems = column_weights(table, name)
    if problems:
        is_flat = isinstance(trips, np.ndarray) and trips.shape[1:] == (4,)
        trips = list(trips.reshape(-1, 2, 2) if is_flat else trips)
        for row, problem in problems.items():
            trips[row] = (InputError(problem), InputError(problem))
    return trips, values, [Note("weights", f"Each row counts as much as its column {name!r} says.")]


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
    """Add each weight to its run of edges, and return how many edges are now listed in `in_use`."""
    for pair, weight in enumerate(weights):
        if weight > 0:
            for edge in edges[starts[pair] : ends[pair]]:
                if loads[edge] == 0:  # weights are positive, so this is the edge's first trip
                    in_use[count] = edge
                    count += 1
                loads[edge] += weight
    return count
