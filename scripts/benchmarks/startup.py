"""Sections on starting up, each run timed in a fresh process."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.harness import Bench, Figure, Finished, duration, run_job, run_python
from benchmarks.queries import require_osmnx, routable_trips
from benchmarks.trips import Trip

# What the installed `router` command runs.
COMMAND = ("-c", "import sys; from router.cli import main; sys.exit(main())")
NOTICE = "Compiling"


def route_command(extract: Path, trip: Trip, **variables: str) -> Finished:
    stops = [f"{lat:.7f},{lon:.7f}" for lat, lon in trip]
    return run_python(*COMMAND, "route", *stops, "--network", str(extract), **variables)


def load(bench: Bench) -> Iterator[Figure]:
    """From the OSM file to a first route, against OSMnx loading it; and the peak memory."""
    require_osmnx()
    extract = str(bench.extract)
    trip = json.dumps(routable_trips(bench)[0])  # this also leaves the kernels compiled
    run_python("-c", "import osmnx")
    ours = []
    theirs = []
    for _ in range(bench.repeats):
        ours.append(run_job("first-route", extract, trip, ROUTER_CACHE=bench.empty_folder()).report)
        theirs.append(run_job("osmnx-load", extract).report)

    def middle(reports: list[dict[str, float]], key: str) -> float:
        return median(report[key] for report in reports)

    ratio = middle(theirs, "seconds") / middle(ours, "seconds")
    yield Figure(
        "File to first route, share of OSMnx's load",
        f"1/{ratio:.1f}",
        "≤ 1/5",
        ratio >= 5,
        f"router {duration(middle(ours, 'seconds'))}; OSMnx {duration(middle(theirs, 'seconds'))}; "
        f"both with their imports (OSMnx's take {duration(middle(theirs, 'import_seconds'))})",
    )
    peak_mb = max(report["peak_mb"] for report in ours)
    yield Figure(
        "File to first route, peak memory",
        f"{peak_mb:.0f} MB",
        "< 700 MB",
        peak_mb < 700,
        f"OSMnx {max(report['peak_mb'] for report in theirs):.0f} MB",
    )


def warm_command(bench: Bench) -> Iterator[Figure]:
    """A warm `router route` with text output, against importing OSMnx."""
    require_osmnx()
    trip = routable_trips(bench)[0]
    ours = []
    theirs = []
    for _ in range(1 + bench.repeats):
        ours.append(route_command(bench.extract, trip).seconds)
        theirs.append(run_python("-c", "import osmnx").seconds)
    # The first round fills the bytecode and disk caches.
    command = median(ours[1:])
    importing = median(theirs[1:])
    yield Figure(
        "Warm `router route`, against `import osmnx`",
        duration(command),
        f"≤ {duration(importing)}",
        command <= importing,
    )


def first_run(bench: Bench) -> Iterator[Figure]:
    """How long the first run ever compiles, whether it says so, and that nothing is compiled twice."""
    trip = routable_trips(bench)[0]
    kernels = Path(bench.empty_folder())

    def caches() -> dict[str, str]:
        return {"NUMBA_CACHE_DIR": str(kernels), "ROUTER_CACHE": bench.empty_folder()}

    def kernel_files() -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in kernels.rglob("*.nbc")}

    first = route_command(bench.extract, trip, **caches())
    compiled = kernel_files()
    # The map is prepared afresh both times, so the difference is the compiler's.
    second = route_command(bench.extract, trip, **caches())
    seconds = first.seconds - second.seconds
    yield Figure(
        "First run ever, time compiling",
        f"{seconds:.1f} s",
        "≤ 20 s",
        seconds <= 20,
        f"{duration(first.seconds)} in all; {duration(second.seconds)} with the {len(compiled)} kernels kept",
    )
    announced = NOTICE in first.stderr
    yield Figure("First run ever, says that it compiles", "yes" if announced else "no", "yes", announced)

    again = len(kernel_files() - compiled)
    # A kernel compiles when it is first called, so only the second run of every search must compile nothing.
    run_job("every-search", str(bench.extract), json.dumps(trip), **caches())
    third = run_job("every-search", str(bench.extract), json.dumps(trip), **caches())
    # The files catch the command's own kernels; numba's events catch those that are never cached.
    again += int(third.report["compilations"])
    repeated = NOTICE in second.stderr + third.stderr
    yield Figure(
        "Repeated runs, kernels compiled",
        str(again),
        "0",
        again == 0 and not repeated,
        "a later run says that it compiles" if repeated else "every algorithm and metric, fresh and cached",
    )
