"""The sections on `router serve`. The servers take turns on one core, and the clients have the others."""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from statistics import median

from benchmarks.checks import require_alike
from benchmarks.harness import ALL_CORES, Bench, Figure, duration, require
from benchmarks.http_load import Load, Server, get, load, started
from benchmarks.osrm_peer import OsrmPeer, program
from benchmarks.queries import prepared_city
from benchmarks.trips import Point

TRIPS = 5000
TABLE_SIDE = 100
TURN_S = 3
SOAK_CONNECTIONS = 64
SOAK_TURNS = 6
SOAK_TURN_S = 10
MAX_GROWTH_MB = 5
# The speed-ups over osrm-routed that are aimed at. Any other request should take at most its time.
TARGETS = {"route": 2, "route with steps": 1.2}


def path_of(service: str, points: Iterable[Point], options: str = "") -> str:
    """Return a request's path. It asks for no hints, which cost OSRM time and router does not make."""
    coordinates = ";".join(f"{lon:.6f},{lat:.6f}" for lat, lon in points)
    return f"/{service}/v1/driving/{coordinates}?generate_hints=false{options}"


def table_paths(bench: Bench) -> list[str]:
    points = [start for start, _ in bench.many_trips(TRIPS)]
    sides = (points[first : first + TABLE_SIDE] for first in range(0, TRIPS, TABLE_SIDE))
    return [path_of("table", side, "&annotations=duration,distance") for side in sides]


def our_server(bench: Bench, *options: str) -> AbstractContextManager[Server]:
    if not (path := bench.scratch / "served.router").exists():
        prepared_city(bench.extract, bench.scratch).save(path)
    return started(sys.executable, "-m", "router", "serve", "--network", path, *options)


def works_of(bench: Bench) -> dict[str, list[str]]:
    trips = bench.many_trips(TRIPS)
    return {
        "route": [path_of("route", trip) for trip in trips],
        "route with steps": [path_of("route", trip, "&steps=true") for trip in trips],
        f"{TABLE_SIDE} × {TABLE_SIDE} table": table_paths(bench),
    }


def race(bench: Bench, servers: Sequence[Server], paths: list[str], connections: int) -> list[Load]:
    """Load the servers in turn, several times, and return each one's median."""

    def check(path: str, status: int, body: bytes) -> None:
        if status != 200:
            require(b"NoRoute" in body, f"{path:.80} gave {status}: {body!r:.200}")

    turns = [
        [load(each, paths, connections, TURN_S, check) for each in servers] for _ in range(bench.repeats)
    ]
    return [Load(*map(median, zip(*loads, strict=True))) for loads in zip(*turns, strict=True)]


def beside_osrm(bench: Bench) -> Iterator[Figure]:
    """The server's CPU time for a request over HTTP, beside osrm-routed's."""
    trips = bench.many_trips(TRIPS)
    works = works_of(bench) | {
        "route with annotations": [path_of("route", trip, "&annotations=true") for trip in trips],
        "route with alternatives": [path_of("route", trip, "&alternatives=true") for trip in trips],
        "nearest": [path_of("nearest", trip[:1]) for trip in trips],
    }
    base = OsrmPeer(bench.extract, bench.kept).base
    quietly = ("--ip", "127.0.0.1", "--threads", "1", "--verbosity", "ERROR")
    with our_server(bench) as ours, started(program("routed"), base, *quietly) as theirs:
        replies = (
            [json.loads(get(side.port, path)[1]) for path in works["route"][:100]] for side in (ours, theirs)
        )
        lengths = (
            [each["routes"][0]["distance"] if "routes" in each else 0 for each in side] for side in replies
        )
        require_alike("osrm-routed's lengths", *lengths)
        for name, paths in works.items():
            target = TARGETS.get(name, 1)
            our, their = race(bench, (ours, theirs), paths, 8)
            yield Figure(
                f"HTTP {name}, speed-up over osrm-routed",
                f"{their.cpu_s / our.cpu_s:.2f}×",
                f"≥ {target}×",
                their.cpu_s >= target * our.cpu_s,
                f"CPU time a request: router {duration(our.cpu_s)}; osrm-routed {duration(their.cpu_s)}. "
                f"Requests a second: {our.per_second:,.0f}; {their.per_second:,.0f}",
            )


def two_workers(bench: Bench) -> Iterator[Figure]:
    """Requests a second with --workers 2, against one process on one core."""
    with our_server(bench) as one, our_server(bench, "--workers", "2") as two:
        for process in two.processes:
            process.cpu_affinity(list(ALL_CORES or ()))
        for name, paths in works_of(bench).items():
            single, double = race(bench, (one, two), paths, 32)
            yield Figure(
                f"HTTP {name}, two workers against one",
                f"{double.per_second / single.per_second:.2f}×",
                "≥ 1.7×",
                double.per_second >= 1.7 * single.per_second,
                f"requests a second: {double.per_second:,.0f}; {single.per_second:,.0f}. "
                f"CPU time a request: {duration(double.cpu_s)}; {duration(single.cpu_s)}",
            )


def soak(bench: Bench) -> Iterator[Figure]:
    """A minute of 64 connections, with malformed requests mixed in."""
    chance = random.Random(bench.seed)
    trips = bench.many_trips(TRIPS)[:2000]
    options = ["", "&overview=full&geometries=geojson"] * 10 + ["&steps=true&annotations=true"]
    routes = [path_of("route", trip, chance.choice(options)) for trip in trips]
    paths = [*routes, *table_paths(bench)[:10], *(path_of("nearest", trip[:1]) for trip in trips[:50])]
    for path in chance.sample(paths, 500):
        at = chance.randrange(1, len(path))
        paths.append(
            path[:at] + chance.choice(["%00", ";", "nan", "&x=", "%ff", " ", "e99", "/../"]) + path[at:]
        )
    chance.shuffle(paths)

    tally = Counter[str]()
    with our_server(bench) as server:
        alone = {path: get(server.port, path) for path in paths}
        city = prepared_city(bench.extract, bench.scratch)
        direct = city.routes([[(round(lat, 6), round(lon, 6)) for lat, lon in trip] for trip in trips])
        for path, duration_s in zip(routes, direct.duration_s.tolist(), strict=True):
            served = json.loads(alone[path][1]).get("routes", [{"duration": float("inf")}])[0]["duration"]
            tally["wrong"] += served != round(duration_s, 1)

        def check(path: str, status: int, body: bytes) -> None:
            tally.update({f"{status // 100}xx": 1, "wrong": int((status, body) != alone[path])})

        memory_mb = []
        for _ in range(SOAK_TURNS):
            load(server, paths, SOAK_CONNECTIONS, SOAK_TURN_S, check)
            memory_mb.append(server.processes[0].memory_info().rss / 1e6)
    faults = tally["wrong"] + tally["5xx"]
    growth_mb = memory_mb[-1] - memory_mb[0]
    counts = "{2xx:,} answered, {4xx:,} refused, {5xx:,} failed, {wrong:,} wrong".format_map(tally)
    yield Figure("Under load, failed or wrong replies", f"{faults:,}", "0", not faults, counts)
    yield Figure(
        "Under load, growth of memory",
        f"{growth_mb:.1f} MB",
        f"≤ {MAX_GROWTH_MB} MB",
        growth_mb <= MAX_GROWTH_MB,
        f"every {SOAK_TURN_S} s: {', '.join(f'{each:.0f}' for each in memory_mb)} MB",
    )
