"""The section on what a second thread gains."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.harness import Bench, Figure, duration, on_all_cores, require
from benchmarks.matrices import SIDE
from benchmarks.queries import prepared_city
from benchmarks.timing import median_calls

PAIRS = 10_000
SPINS = 30_000_000


def spin(count: int) -> int:
    """Keep a core busy, without touching memory."""
    state = 1
    for _ in range(count):
        state = (state ^ state >> 7) * 6364136223846793005 + 1
    return state


def share_out(loop: Callable[[int], int], threads: int) -> list[int]:
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(loop, [SPINS // threads] * threads))


def two_threads(bench: Bench) -> Iterator[Figure]:
    """Two threads against one, for a matrix and for many routes."""
    import numba

    city = prepared_city(bench.extract, bench.scratch)
    pairs = bench.many_trips(PAIRS)
    origins, destinations = zip(*pairs[:SIDE], strict=True)
    plain = partial(share_out, numba.njit(nogil=True)(spin))
    plain(1)
    works = {
        f"{SIDE:,} × {SIDE:,} matrix": partial(city.matrix, origins, destinations),
        f"{PAIRS:,} routes": partial(city.routes, pairs),
    }
    for name, work in works.items():
        with on_all_cores() as cores:
            require(cores >= 2, "it needs two cores")
            one = work(threads=1)
            two = work(threads=2)
            require(np.isfinite(one.duration_s).mean() >= 0.8, f"too few trips of the {name} have a route")
            for field in ("duration_s", "distance_m"):
                same = np.array_equal(getattr(one, field), getattr(two, field), equal_nan=True)
                require(same, f"two threads change the {field} of the {name}")
            calls = {
                "one": partial(work, threads=1),
                "two": partial(work, threads=2),
                "plain one": partial(plain, 1),
                "plain two": partial(plain, 2),
            }
            seconds = median_calls(calls, 3 * bench.repeats)
        gain = seconds["one"] / seconds["two"]
        yield Figure(
            f"Two threads against one, {name}",
            f"{gain:.2f}×",
            "≥ 1.7×",
            gain >= 1.7,
            f"{duration(seconds['one'])} to {duration(seconds['two'])}; the ceiling here, "
            f"a plain loop without the GIL, gains {seconds['plain one'] / seconds['plain two']:.2f}×",
        )
