"""OSRM with its car profile, called in this process."""

import shutil
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import kept_path, package_folder, run_program
from benchmarks.trips import Point

Segment = tuple[int, int]  # the ids of two nodes


def program(name: str) -> Path:
    """Return the binary itself, so that starting Python is not counted against it."""
    return next(path for path in package_folder("osrm").rglob(f"osrm-{name}") if path.is_file())


def run_tool(name: str, *arguments: str | Path) -> float:
    """Run one of OSRM's programs on one thread, and return its CPU seconds."""
    return run_program(program(name), *arguments, "--threads", "1")


def car_profile() -> Path:
    return next(package_folder("osrm").rglob("car.lua"))


def prepare(extract: Path, folder: Path) -> tuple[float, float]:
    """Return the CPU seconds of osrm-extract and of osrm-contract."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "complete").unlink(missing_ok=True)
    base = folder / "map.osrm"
    seconds = run_tool("extract", "-p", car_profile(), "-o", base, extract), run_tool("contract", base)
    (folder / "complete").touch()
    return seconds


def mld_commands(extract: Path, base: Path) -> list[tuple[str | Path, ...]]:
    """Return the commands that prepare a map for multi-level Dijkstra, on one thread."""
    return [
        (program("extract"), "-p", car_profile(), "-o", base, extract, "--threads", "1"),
        (program("partition"), base, "--threads", "1"),
        (program("customize"), base, "--threads", "1"),
    ]


def kept_folder(extract: Path, kept: Path) -> Path:
    return kept_path(kept, "osrm", extract)


class OsrmPeer:
    """OSRM with contraction hierarchies, its quickest for a map that does not change."""

    def __init__(self, extract: Path, kept: Path) -> None:
        folder = kept_folder(extract, kept)
        self.base = folder / "map.osrm"
        if not (folder / "complete").exists():
            prepare(extract, folder)
        self.load("CH")

    def load(self, algorithm: str) -> None:
        import osrm

        self.osrm = osrm
        self.engine = osrm.OSRM(storage_config=str(self.base), algorithm=algorithm, use_shared_memory=False)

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

    def alternatives(self, origin: Point, destination: Point) -> list[Any]:
        """Return the full shapes of up to three routes."""
        parameters = self.osrm.RouteParameters(
            coordinates=[origin[::-1], destination[::-1]],
            number_of_alternatives=2,
            overview="full",
            generate_hints=False,
        )
        return [route["geometry"] for route in self.engine.Route(parameters)["routes"]]

    def tour_order(self, stops: Sequence[Point]) -> list[int]:
        parameters = self.osrm.TripParameters(
            coordinates=[stop[::-1] for stop in stops], generate_hints=False
        )
        places = [waypoint["waypoint_index"] for waypoint in self.engine.Trip(parameters)["waypoints"]]
        return sorted(range(len(stops)), key=places.__getitem__)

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

    def match(self, fixes: Any, times_s: Any, accuracy_m: float) -> Any:
        parameters = self.osrm.MatchParameters(
            coordinates=[(lon, lat) for lat, lon in fixes.tolist()],
            timestamps=times_s.tolist(),
            radiuses=[float(accuracy_m)] * len(fixes),
            overview="full",
            geometries="geojson",
            gaps="ignore",
            generate_hints=False,
        )
        try:
            return self.engine.Match(parameters)["matchings"]
        except RuntimeError:  # it found no match
            return []

    def matched_lines(self, reply: Any) -> list[Any]:
        lines = (matching["geometry"]["coordinates"] for matching in reply)
        return [np.array([(point[1], point[0]) for point in line]) for line in lines]


class CustomisableOsrm(OsrmPeer):
    """OSRM with multi-level Dijkstra, which takes new speeds without being prepared again."""

    def __init__(self, extract: Path, kept: Path, scratch: Path) -> None:
        self.original = kept_path(kept, "osrm-mld", extract)
        self.base = scratch / "mld" / "map.osrm"
        if not (self.original / "complete").exists():
            self.original.mkdir(parents=True, exist_ok=True)
            for command in mld_commands(extract, self.original / self.base.name):
                run_program(*command)
            (self.original / "complete").touch()

    def reset(self) -> None:
        """Start from a new copy, since osrm-customize writes a closure into the map's files."""
        self.engine = None
        shutil.copytree(self.original, self.base.parent, dirs_exist_ok=True)

    def close(self, segments: set[Segment]) -> None:
        speeds = self.base.with_name("closed.csv")
        speeds.write_text("".join(f"{tail},{head},0\n" for tail, head in segments))
        run_tool("customize", self.base, "--segment-speed-file", speeds)
        self.load("MLD")

    def segments(self, origin: Point, destination: Point) -> set[Segment]:
        ends = [origin[::-1], destination[::-1]]
        reply = self.engine.Route(self.osrm.RouteParameters(coordinates=ends, annotations=["nodes"]))
        return set(pairwise(map(int, reply["routes"][0]["legs"][0]["annotation"]["nodes"])))
