"""Choose the sections, run them on one core, and print each figure beside its target."""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path

from benchmarks import (
    access,
    agreement,
    clock,
    country,
    features,
    fleets,
    lookups,
    matching,
    matrices,
    outputs,
    preparation,
    queries,
    routes,
    scale,
    scenarios,
    searches,
    serving,
    startup,
    threads,
)
from benchmarks.bare_graphs import coordinates_file
from benchmarks.harness import Bench, BenchmarkError, Figure, package_folder, pin_to_one_core, use_cache

SECTIONS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "route": queries.whole_route,
    "settled": queries.settled,
    "load": startup.load,
    "command": startup.warm_command,
    "compile": startup.first_run,
    "prepare": preparation.from_osm,  # before the others that need OSRM, which use what it leaves
    "open": preparation.reopen,
    "ch": routes.whole_route,
    "choices": routes.alternatives,
    "tour": routes.tours,
    "matrix": matrices.matrix,
    "files": outputs.matrix_files,
    "frame": outputs.frame,
    "page": outputs.page,
    "address": lookups.addresses,
    "clock": clock.beside_valhalla,
    "timed": clock.first_timed_route,
    "match": matching.beside_peers,
    "access": access.beside_pandarm,
    "isochrones": access.isochrones,
    "fleet": fleets.beside_vroom,
    "features": features.table,
    "search": searches.search_alone,
    "plain": searches.beside_plain_hierarchy,
    "threads": threads.two_threads,
    "scenario": scenarios.closure,
    "factors": scenarios.factors,
    "serve": serving.beside_osrm,
    "workers": serving.two_workers,
    "soak": serving.soak,
    "scale": scale.tenfold,
    "memory": country.memory,
    "across": country.across,
    "lengths": agreement.lengths,
    "times": agreement.times,
}
PORTO_ONLY = ("route", "settled", "load", "command", "compile", "soak", "times")
CHARTED = ("prepare", "ch", "matrix", "search")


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
    parser.add_argument(
        "extract", type=Path, help="an .osm.pbf file, or for the section across a .router file"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        metavar="SECTION",
        help=f"default: all but plain that suit the file, and {', '.join(PORTO_ONLY)} on Porto alone",
    )
    parser.add_argument("--trips", type=positive, default=200, help="random trips (default: 200)")
    parser.add_argument("--repeats", type=positive, default=3, help="runs of each timing (default: 3)")
    parser.add_argument("--seed", type=int, default=1, help="seed for the trips (default: 1)")
    parser.add_argument("--core", type=int, help="the core to run on (default: the last)")
    parser.add_argument(
        "--dimacs", type=Path, metavar="FILE.gr.gz", help="also search this graph, with FILE.co.gz beside it"
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE.png", help=f"draw the times of: {', '.join(CHARTED)}"
    )
    arguments = parser.parse_args()
    graph = [arguments.dimacs, coordinates_file(arguments.dimacs)] if arguments.dimacs else []
    for path in (arguments.extract, *graph):
        if not path.is_file():
            parser.error(f"{path} is not a file")
    if arguments.chart:
        if not set(CHARTED) <= set(arguments.only or SECTIONS):
            parser.error(f"--chart needs the sections {', '.join(CHARTED)}")
        if not arguments.chart.parent.is_dir():
            parser.error(f"{arguments.chart.parent} is not a folder")
        try:
            package_folder("matplotlib")
        except BenchmarkError as error:
            parser.error(f"--chart: {error}")
    return arguments


def chosen_sections(only: list[str] | None, extract: Path) -> list[str]:
    if only:
        return [name for name in SECTIONS if name in only]
    if extract.suffix == ".router":
        return ["across"]
    sections = [name for name in SECTIONS if name not in ("across", "plain")]
    if agreement.main_street_points(extract):
        return sections
    print(f"Left out, since their targets are set for Porto: {', '.join(PORTO_ONLY)}\n")
    return [name for name in sections if name not in PORTO_ONLY]


def versions() -> Iterator[str]:
    yield f"Python {platform.python_version()}"
    for name in (
        "numba",
        "osmnx",
        "networkx",
        "osrm-bindings",
        "pyvalhalla",
        "routingkit-cch",
        "ch-router",
        "fastmm",
        "pandarm",
    ):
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
    failed = set()
    with tempfile.TemporaryDirectory(prefix="router-benchmark-") as folder:
        scratch = Path(folder)
        bench = Bench(
            extract=arguments.extract.resolve(),
            trip_count=arguments.trips,
            repeats=arguments.repeats,
            seed=arguments.seed,
            scratch=scratch,
            kept=use_cache(scratch),
            dimacs=arguments.dimacs,
        )
        for name in chosen_sections(arguments.only, bench.extract):
            try:
                for figure in SECTIONS[name](bench):
                    print(figure, flush=True)
                    all_held &= figure.held
            except BenchmarkError as error:
                print(f"Section {name!r} failed: {error}", file=sys.stderr)
                failed.add(name)
    if arguments.chart and failed.intersection(CHARTED):
        print("No chart is drawn, since a section that it shows failed.", file=sys.stderr)
    elif arguments.chart:
        from benchmarks.chart import draw

        place = arguments.extract.name.partition(".")[0].replace("-", " ").title()
        draw(
            bench.bars, f"{place}, by car, in process (no HTTP) on {cores} of {processor()}", arguments.chart
        )
    return 0 if all_held and not failed else 1
