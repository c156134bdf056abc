"""OSRM with its car profile and contraction hierarchies, called in this process."""

import resource
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.harness import BenchmarkError
from benchmarks.trips import Point


def run_tool(*arguments: str | Path) -> float:
    """Run one of OSRM's programs on one thread, and return its CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "osrm", *map(str, arguments), "--threads", "1"]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prepare(extract: Path, folder: Path) -> tuple[float, float]:
    """Return the CPU seconds of osrm-extract and of osrm-contract."""
    if (spec := find_spec("osrm")) is None or spec.origin is None:
        raise BenchmarkError('it needs OSRM: on Python 3.12 or later, run pip install -e ".[bench]"')
    folder.mkdir(parents=True, exist_ok=True)
    profile = next(Path(spec.origin).parent.rglob("car.lua"))
    base = folder / "map.osrm"
    seconds = run_tool("extract", "-p", profile, "-o", base, extract), run_tool("contract", base)
    (folder / "complete").touch()
    return seconds


def kept_folder(extract: Path, kept: Path) -> Path:
    return kept / f"osrm-{extract.name.partition('.')[0]}-{extract.stat().st_size}"


class OsrmPeer:
    def __init__(self, extract: Path, kept: Path) -> None:
        folder = kept_folder(extract, kept)
        self.base = folder / "map.osrm"
        if not (folder / "complete").exists():
            prepare(extract, folder)
        import osrm

        self.osrm = osrm
        self.engine = osrm.OSRM(storage_config=str(self.base), algorithm="CH", use_shared_memory=False)

    def route(
        self, origin: Point, destination: Point, geometries: str = "polyline"
    ) -> tuple[float, float, Any]:
        """Return the duration, distance and full shape. The default encoding is OSRM's quickest."""
        ends = [origin[::-1], destination[::-1]]
        reply = self.engine.Route(
            self.osrm.RouteParameters(coordinates=ends, overview="full", geometries=geometries)
        )
        found = reply["routes"][0]
        return found["duration"], found["distance"], found["geometry"]

    def table(self, origins: Sequence[Point], destinations: Sequence[Point]) -> Any:
        points = [point[::-1] for point in (*origins, *destinations)]
        parameters = self.osrm.TableParameters(
            coordinates=points,
            sources=list(range(len(origins))),
            destinations=list(range(len(origins), len(points))),
            annotations=["duration", "distance"],
        )
        return self.engine.Table(parameters)
