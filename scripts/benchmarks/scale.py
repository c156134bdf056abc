"""The section on a map ten times the size."""

import hashlib
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import copies
from benchmarks.harness import Bench, Figure, duration, kept_path, require
from benchmarks.preparation import prepare_afresh
from benchmarks.queries import read_route, routable_trips
from benchmarks.timing import median_queries


def kept_map(grid: copies.Copies, kept: Path) -> Path:
    recipe = hashlib.sha256(Path(copies.__file__).read_bytes()).hexdigest()[:8]
    path = Path(f"{kept_path(kept, 'tenfold', grid.extract)}-{recipe}.osm.pbf")
    if not path.exists():
        kept.mkdir(parents=True, exist_ok=True)
        grid.write(path)
    return path


def at_most(name: str, ratio: float, limit: int, detail: str) -> Figure:
    return Figure(f"Ten times the map, {name}", f"{ratio:.1f}×", f"≤ {limit}×", ratio <= limit, detail)


def tenfold(bench: Bench) -> Iterator[Figure]:
    """Preparation, memory and routes on ten joined copies, against the extract itself."""
    from router import Router

    trips = routable_trips(bench)
    grid = copies.Copies(bench.extract)
    source = kept_map(grid, bench.kept)
    small_file = bench.scratch / "small.router"
    large_file = bench.scratch / "large.router"
    small = prepare_afresh(bench, bench.extract, small_file, bench.repeats)
    large = prepare_afresh(bench, source, large_file, 1)
    growth = large["vertices"] / small["vertices"]
    require(abs(growth / copies.COUNT - 1) < 0.05, f"the copies have {growth:.1f} times the vertices")

    def change(name: str, unit: str) -> str:
        """Describe how a figure grew. Its slope omits the fixed cost of a process, so it applies to a
        country.
        """
        slope = 1e6 * (large[name] - small[name]) / (large["vertices"] - small["vertices"])
        return (
            f"{small[name]:,.1f} to {large[name]:,.1f} {unit}; {slope:,.0f} {unit} per million more vertices"
        )

    sizes = (
        f"{small['vertices']:,.0f} to {large['vertices']:,.0f} vertices; "
        f"OSM file {bench.extract.stat().st_size / 1e6:.1f} to {source.stat().st_size / 1e6:.1f} MB"
    )
    time_ratio, memory_ratio = (large[name] / small[name] for name in ("cpu_seconds", "peak_mb"))
    yield at_most(
        "time to prepare", time_ratio, 15, f"CPU time with imports {change('cpu_seconds', 's')}\n    {sizes}"
    )
    yield at_most(
        "peak memory",
        memory_ratio,
        12,
        f"{change('peak_mb', 'MB')}\n    prepared file {change('file_mb', 'MB')}",
    )

    city = Router.open(small_file)
    region = Router.open(large_file)
    chance = random.Random(bench.seed)
    spread = [
        (grid.moved(a, chance.randrange(copies.COUNT)), grid.moved(b, chance.randrange(copies.COUNT)))
        for a, b in trips
    ]
    found = np.isfinite(region.routes(spread, threads=1).distance_m)
    require(found.mean() >= 0.9, f"only {found.mean():.0%} of trips over the copies have a route")
    far = [trip for trip, has_route in zip(spread, found, strict=True) if has_route]
    for trip in far[:5]:
        exact = region.route(*trip, algorithm="bidirectional-dijkstra").cost
        require(region.route(*trip).cost == exact, f"the hierarchy gives {trip} another cost than Dijkstra")
    contenders = {
        "extract": (partial(read_route, city), trips),
        "copies": (partial(read_route, region), far),
        "within the first copy": (partial(read_route, region), trips),
    }
    answers = {name: [route(*trip) for trip in pairs] for name, (route, pairs) in contenders.items()}
    seconds = median_queries(contenders, 3 * bench.repeats)
    detail = "; ".join(
        f"{name} {duration(seconds[name])} ({median(metres for _, metres, _ in routes) / 1000:.0f} km, "
        f"{median(len(shape) for _, _, shape in routes):,.0f} points)"
        for name, routes in answers.items()
    )
    yield at_most("time of a whole route", seconds["copies"] / seconds["extract"], 3, detail)
