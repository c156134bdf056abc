"""OSRM with its car profile and contraction hierarchies, called in this process."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness import kept_path, package_folder, run_program
from benchmarks.trips import Point


def run_tool(*arguments: str | Path) -> float:
    """Run one of OSRM's programs on one thread, and return its CPU seconds."""
    return run_program(sys.executable, "-m", "osrm", *arguments, "--threads", "1")


def prepare(extract: Path, folder: Path) -> tuple[float, float]:
    """Return the CPU seconds of osrm-extract and of osrm-contract."""
    profile = next(package_folder("osrm").rglob("car.lua"))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "complete").unlink(missing_ok=True)
    base = folder / "map.osrm"
    seconds = run_tool("extract", "-p", profile, "-o", base, extract), run_tool("contract", base)
    (folder / "complete").touch()
    return seconds


def kept_folder(extract: Path, kept: Path) -> Path:
    return kept_path(kept, "osrm", extract)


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
            self.osrm.RouteParameters(
                coordinates=ends, overview="full", geometries=geometries, generate_hints=False
            )
        )
        found = reply["routes"][0]
        return found["duration"], found["distance"], found["geometry"]

    def table(self, origins: Sequence[Point], destinations: Sequence[Point]) -> Any:
        """Return OSRM's own object, since turning it into Python lists is no part of the search."""
        points = [point[::-1] for point in (*origins, *destinations)]
        parameters = self.osrm.TableParameters(
            coordinates=points,
            sources=list(range(len(origins))),
            destinations=list(range(len(origins), len(points))),
            annotations=["duration", "distance"],
            generate_hints=False,
        )
        return self.engine.Table(parameters)
