"""Choose the sections, run them on one core, and print each figure beside its target."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from benchmarks import agreement, queries, startup
from benchmarks.harness import Bench, BenchmarkError, Figure, pin_to_one_core, use_cache

SECTIONS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "route": queries.whole_route,
    "settled": queries.settled,
    "load": startup.load,
    "command": startup.warm_command,
    "compile": startup.first_run,
    "lengths": agreement.lengths,
    "times": agreement.times,
}


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Measure router beside its peers, on one core. Exits with 1 if a target is missed.",
        epilog="sections:\n" + "\n".join(f"  {name:9} {run.__doc__}" for name, run in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("extract", type=Path, help="an .osm.pbf file; the targets are set for Porto")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, metavar="SECTION", help="default: all")
    parser.add_argument("--trips", type=positive, default=200, help="random trips (default: 200)")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each timed process (default: 3)")
    parser.add_argument("--seed", type=int, default=1, help="seed for the trips (default: 1)")
    parser.add_argument("--core", type=int, help="the core to run on (default: the last)")
    arguments = parser.parse_args()
    if not arguments.extract.is_file():
        parser.error(f"{arguments.extract} is not a file")
    return arguments


def versions() -> Iterator[str]:
    yield f"Python {platform.python_version()}"
    for name in ("numba", "osmnx", "networkx"):
        for distribution in metadata.distributions(name=name):
            yield f"{name} {distribution.version}"


def processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def main() -> int:
    arguments = parse_arguments()
    cores = "one core" if pin_to_one_core(arguments.core) else f"{os.cpu_count()} cores (cannot pin here)"
    print(f"{arguments.extract.name}: {arguments.trips} trips, seed {arguments.seed}, medians")
    print(f"{processor()}, {cores}; {', '.join(versions())}\n", flush=True)

    all_held = True
    with tempfile.TemporaryDirectory(prefix="router-benchmark-") as folder:
        scratch = Path(folder)
        bench = Bench(
            extract=arguments.extract.resolve(),
            trip_count=arguments.trips,
            repeats=arguments.repeats,
            seed=arguments.seed,
            scratch=scratch,
            kept=use_cache(scratch),
        )
        for name in arguments.only or SECTIONS:
            try:
                for figure in SECTIONS[name](bench):
                    print(figure, flush=True)
                    all_held &= figure.held
            except BenchmarkError as error:
                print(f"Section {name!r} failed: {error}", file=sys.stderr)
                all_held = False
    return 0 if all_held else 1
