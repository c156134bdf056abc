"""What the sections share: the run's settings, timing, child processes and the printed figure."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from benchmarks.trips import Trip, random_trips

SCRIPTS = Path(__file__).resolve().parents[1]
T = TypeVar("T")
ALL_CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None  # before any pinning


class BenchmarkError(Exception):
    """A section cannot give a figure that means anything."""


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""  # none for a figure that is only reported
    held: bool = True
    detail: str = ""

    def __str__(self) -> str:
        verdict = "held" if self.held else "MISSED"
        line = f"{self.name:<48} {self.measured:>9}"
        if self.target:
            line += f"   target {self.target:<10} {verdict}"
        return f"{line}\n    {self.detail}" if self.detail else line


class Bar(NamedTuple):
    """A time for the chart."""

    work: Literal["route", "matrix", "prepare"]
    name: str
    seconds: float
    caveat: str = ""  # how this falls short of the whole work

    def __str__(self) -> str:
        return f"{self.name} {duration(self.seconds)}" + (f" ({self.caveat})" if self.caveat else "")


@dataclass
class Bench:
    extract: Path
    trip_count: int
    repeats: int
    seed: int
    scratch: Path  # removed after the run
    kept: Path  # for what is slow to make and not being measured
    dimacs: Path | None = None
    bars: list[Bar] = field(default_factory=list)

    @cached_property
    def trips(self) -> list[Trip]:
        if trips := random_trips(self.extract, self.trip_count, self.seed):
            return trips
        raise BenchmarkError(f"{self.extract.name} has no connected residential streets to draw trips from")

    def many_trips(self, count: int) -> list[Trip]:
        """Return a fixed number of trips, which begin with `trips`."""
        return random_trips(self.extract, count, self.seed) if self.trips else []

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


@contextmanager
def on_all_cores() -> Iterator[int]:
    """Undo the pinning for this thread and those that it starts, and yield the number of cores."""
    if ALL_CORES is None:
        yield os.cpu_count() or 1
        return
    pinned = os.sched_getaffinity(0)
    os.sched_setaffinity(0, ALL_CORES)
    try:
        yield len(ALL_CORES)
    finally:
        os.sched_setaffinity(0, pinned)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise BenchmarkError(problem)


def package_folder(module: str) -> Path:
    """Return where a peer is installed, or say how to install it."""
    if (spec := find_spec(module)) is None or spec.origin is None:
        raise BenchmarkError(f'it needs {module}: on Python 3.12 or later, run pip install -e ".[bench]"')
    return Path(spec.origin).parent


def kept_path(kept: Path, kind: str, extract: Path) -> Path:
    return kept / f"{kind}-{extract.name.partition('.')[0]}-{extract.stat().st_size}"


def folder_mb(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_program(*command: str | Path) -> float:
    """Run a peer's program, and return its CPU seconds."""
    before = children_cpu_seconds()
    child = subprocess.run(command, capture_output=True, text=True)
    said = (child.stdout + child.stderr)[-2000:]
    require(not child.returncode, f"{' '.join(map(str, command))} exited with {child.returncode}:\n{said}")
    return children_cpu_seconds() - before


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
