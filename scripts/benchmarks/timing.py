"""Timing contenders side by side."""

import gc
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from statistics import median
from typing import Any

from benchmarks.harness import Figure, duration, time_each

# Contenders take turns, so that a noisy spell slows them all. Each turn is a block of this many queries, so
# that each contender runs with warm CPU caches.
BLOCK = 50

Contender = tuple[Callable[[Any, Any], object], Sequence[tuple[Any, Any]]]  # a query, and its pairs


@contextmanager
def frozen_heap() -> Iterator[None]:
    """Stop the garbage collector from walking existing objects, such as a peer's graph, during a timing."""
    gc.collect()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def median_queries(contenders: Mapping[str, Contender], rounds: int) -> dict[str, float]:
    """Return each one's median seconds for a query. Callers have warmed them up by checking answers."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    starts = range(0, max(len(pairs) for _, pairs in contenders.values()), BLOCK)
    with frozen_heap():
        for start in [*starts] * rounds:
            for name, (query, pairs) in contenders.items():
                seconds[name] += time_each(query, pairs[start : start + BLOCK])
    return {name: median(times) for name, times in seconds.items()}


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """Return a call's seconds and its result. Returning the result keeps its freeing out of the timing."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_calls(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return the median seconds of each long call, made in turns."""
    with frozen_heap():
        turns = [{name: timed(call)[0] for name, call in calls.items()} for _ in range(rounds)]
    return {name: median(turn[name] for turn in turns) for name in calls}


def over_floor(
    name: str,
    ours: Callable[[], object],
    floor_name: str,
    floor: Callable[[], object],
    limit: float,
    rounds: int,
) -> Figure:
    """Return our time for a job over that of its *floor*: other code that does only the core of the job."""
    ours()  # The first calls load kernels and modules.
    floor()
    seconds = median_calls({"router": ours, floor_name: floor}, rounds)
    ratio = seconds["router"] / seconds[floor_name]
    detail = "; ".join(f"{side} {duration(time)}" for side, time in seconds.items())
    return Figure(f"{name}, times the floor", f"{ratio:.1f}×", f"≤ {limit}×", ratio <= limit, detail)
