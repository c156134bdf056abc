"""Sections for maps of any size: what preparing one costs beside the peers, and routes across one."""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import osrm_peer, valhalla_peer
from benchmarks.harness import Bench, Figure, children_cpu_seconds, duration, folder_mb, require, time_each
from benchmarks.queries import read_route
from benchmarks.timing import timed

SAMPLING_S = 0.02
CHECKED_TRIPS = 3

Command = Sequence[str | Path]


class Cost(NamedTuple):
    peak_mb: float  # of anonymous memory, which leaves out mapped files
    cpu_seconds: float


def anonymous_mb(process: Path) -> float:
    """Return the anonymous memory of a process in /proc and of its descendants, or 0 once it has ended."""
    try:
        own_kib = int((process / "status").read_text().partition("RssAnon:")[2].split()[0])
        children = [pid for task in process.glob("task/*/children") for pid in task.read_text().split()]
    except (OSError, IndexError):
        return 0
    return own_kib * 1024 / 1e6 + sum(anonymous_mb(process.with_name(pid)) for pid in children)


def cost_of(*commands: Command) -> Cost:
    """Run programs one after another. Linux keeps no peak of anonymous memory, so it is sampled."""
    peak_mb = 0.0
    before = children_cpu_seconds()
    for command in commands:
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            with subprocess.Popen(command, stdout=said, stderr=said) as child:
                while child.poll() is None:
                    peak_mb = max(peak_mb, anonymous_mb(Path(f"/proc/{child.pid}")))
                    time.sleep(SAMPLING_S)
            said.seek(0)
            require(
                not child.returncode, f"{command[0]} exited with {child.returncode}:\n{said.read()[-2000:]}"
            )
    return Cost(peak_mb, children_cpu_seconds() - before)


def memory(bench: Bench) -> Iterator[Figure]:
    """Peak anonymous memory and CPU time to prepare, beside OSRM's (MLD) and Valhalla's. Needs Linux."""
    require(Path("/proc/self/status").exists(), "it reads memory from Linux's /proc")
    ours, osrm, valhalla, spare = (Path(bench.empty_folder()) for _ in range(4))
    prepare = sys.executable, "-m", "router", "prepare"
    runs = {
        "router": ([(*prepare, bench.extract, "-o", ours / "map.router")], ours),
        "OSRM (MLD)": (osrm_peer.mld_commands(bench.extract, osrm / "map.osrm"), osrm),
        "Valhalla": ([valhalla_peer.tiling_command(bench.extract, valhalla)], valhalla / "tiles"),
    }
    cost_of((*prepare, "--sample", "-o", spare / "map.router"))  # compiles the kernels, off the clock
    for name, (commands, output) in runs.items():
        cost = cost_of(*commands)
        require(folder_mb(output), f"{name} wrote no map")
        yield Figure(
            f"Peak anonymous memory to prepare, {name}",
            f"{cost.peak_mb:,.0f} MB",
            detail=f"CPU time {duration(cost.cpu_seconds)}; files {folder_mb(output):,.1f} MB",
        )


def across(bench: Bench) -> Iterator[Figure]:
    """Whole routes between random streets of a prepared .router file."""
    from router import Router
    from router.graph.streets import WELL_CONNECTED

    opening, city = timed(partial(Router.open, bench.extract))
    streets = city._engine.network.streets
    chance = random.Random(bench.seed)
    drawn = streets.edges[chance.choices(range(len(streets.edges)), k=4 * bench.trip_count)]
    connected = drawn[drawn["flags"] & WELL_CONNECTED > 0]
    points = list(map(tuple, streets.coordinates(connected["first_point"]).tolist()))
    trips = list(zip(points[::2], points[1::2], strict=False))[: bench.trip_count]
    require(len(trips) == bench.trip_count, "too few of the map's streets are connected")

    # The first pass reads the file's pages in, and the rest find them in memory.
    found = np.isfinite(city.routes(trips, threads=1).distance_m)
    require(found.mean() >= 0.9, f"only {found.mean():.0%} of the trips have a route")
    trips = [trip for trip, has_route in zip(trips, found, strict=True) if has_route]
    for trip in trips[:CHECKED_TRIPS]:
        exact = city.route(*trip, algorithm="bidirectional-dijkstra").cost
        require(city.route(*trip).cost == exact, f"{trip} has another cost than by Dijkstra's algorithm")
    sizes = np.array(
        [(route.distance_m, len(route.coordinates)) for route in (city.route(*t) for t in trips)]
    )
    metres, point_count = np.median(sizes, axis=0)
    seconds = time_each(partial(read_route, city), trips * bench.repeats)
    yield Figure(
        "A whole route across the map",
        duration(float(np.median(seconds))),
        detail=f"95th percentile {duration(np.quantile(seconds, 0.95))}; {len(trips)} trips by "
        f"{city._engine.choose('auto')}; median {metres / 1000:,.0f} km and {point_count:,.0f} points\n"
        f"    {len(streets.edges):,} edges; opened in {duration(opening)}",
    )
