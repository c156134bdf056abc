"""What the sections share: the run's settings, timing, child processes and the printed figure."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchmarks.trips import Trip, random_trips

SCRIPTS = Path(__file__).resolve().parents[1]
T = TypeVar("T")


class BenchmarkError(Exception):
    """A section cannot give a figure that means anything."""


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str
    held: bool
    detail: str = ""

    def __str__(self) -> str:
        verdict = "held" if self.held else "MISSED"
        line = f"{self.name:<48} {self.measured:>9}   target {self.target:<10} {verdict}"
        return f"{line}\n    {self.detail}" if self.detail else line


@dataclass
class Bench:
    extract: Path
    trip_count: int
    repeats: int
    seed: int
    scratch: Path  # removed after the run
    kept: Path  # for what is slow to make and not being measured

    @cached_property
    def trips(self) -> list[Trip]:
        if trips := random_trips(self.extract, self.trip_count, self.seed):
            return trips
        raise BenchmarkError(f"{self.extract.name} has no connected residential streets to draw trips from")

    def empty_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.scratch)


@dataclass(frozen=True)
class Finished:
    seconds: float
    stdout: str
    stderr: str

    @property
    def report(self) -> dict[str, float]:
        """What a job in `benchmarks.jobs` printed."""
        report: dict[str, float] = json.loads(self.stdout.splitlines()[-1])
        return report


def pin_to_one_core(core: int | None) -> bool:
    """Keep this process and its children on one core, where the system allows it."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
        os.environ[variable] = "1"
    if not hasattr(os, "sched_setaffinity"):
        return False
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0)) if core is None else core})
    return True


def use_cache(scratch: Path) -> Path:
    """Prepare maps afresh in each run, but reuse compiled kernels. Return a folder that outlives the run."""
    cache = Path(os.environ.get("ROUTER_CACHE") or SCRIPTS.parent / "cache").resolve()
    os.environ.setdefault("NUMBA_CACHE_DIR", str(cache / "kernels"))
    os.environ["ROUTER_CACHE"] = str(scratch / "cache")
    return cache / "benchmark"


def run_python(*arguments: str, **variables: str) -> Finished:
    """Time a fresh interpreter from start to exit."""
    environment = os.environ | variables
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SCRIPTS), os.environ.get("PYTHONPATH")]))
    # Installed packages have bytecode caches, so a clone gets them too.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    child = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if child.returncode:
        raise BenchmarkError(f"python {' '.join(arguments)} exited with {child.returncode}:\n{child.stderr}")
    return Finished(seconds, child.stdout, child.stderr)


def run_job(job: str, *arguments: str, **variables: str) -> Finished:
    return run_python("-m", "benchmarks.jobs", job, *arguments, **variables)


def time_each(call: Callable[[T, T], object], pairs: Iterable[tuple[T, T]]) -> list[float]:
    seconds = []
    for origin, destination in pairs:
        start = time.perf_counter()
        call(origin, destination)
        seconds.append(time.perf_counter() - start)
    return seconds


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"
