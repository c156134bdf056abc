"""The section on single features: the CPU time of each, on a small and a large input, by three ways in.

The call works on a map that is open and warm. The command is a whole process, which opens a prepared file and
writes its result. HTTP is the server's own time, for all the requests that the input makes.
"""

import json
import math
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from benchmarks.feature_inputs import Inputs, LackingError
from benchmarks.harness import Bench, Figure, children_cpu_seconds, duration, require, run_python
from benchmarks.http_load import START_S, Server, get, started
from benchmarks.timing import frozen_heap

MIN_TIMED_S = 0.3  # Quicker work is repeated, since a process's CPU time is read in hundredths of a second.
FLEET_SEARCH_S = 1
TAGS = ("highway", "maxspeed", "surface", "lit", "oneway")


class Request(NamedTuple):
    path: str
    body: str | None = None  # JSON, which makes it a POST


class Job(NamedTuple):
    """One input, as each way in takes it. A way that does not offer the feature is left empty."""

    call: Callable[[], object] | None = None
    command: Sequence[object] = ()
    requests: Sequence[Request] = ()


def asking(path: str, **options: object) -> Request:
    return Request(f"{path}?{urlencode(options)}")


def typed(*numbers: float) -> str:
    return ",".join(map(str, numbers))


def each(call: Callable[[Any], object], items: Sequence[Any]) -> None:
    """Make a call for each item. To refuse one is an answer too."""
    from router import RouterError

    for item in items:
        with suppress(RouterError):
            call(item)


def on_city(made: Inputs, *words: object, output: str = "out.csv") -> list[object]:
    return [*words, "--network", made.city_file, "-o", made.path(output)]


def geocoding(texts_of: Callable[[Inputs, int], list[str]], made: Inputs, count: int) -> Job:
    texts = texts_of(made, count)
    return Job(
        lambda: each(made.city.geocode, texts),
        on_city(made, "geocode", made.file({"address": texts})),
        [asking("/geocode", q=text) for text in texts],
    )


def own_houses(made: Inputs, count: int) -> Job:
    from router import Router

    houses = made.file(made.own_houses(count))
    return Job(
        lambda: Router.open(made.bench.extract, addresses=houses, keep=False),
        ["info", made.bench.extract, "--addresses", houses],
    )


def own_houses_again(made: Inputs, count: int) -> Job:
    """The command of `own_houses` has left this map in the cache."""
    from router import Router

    houses = made.file(made.own_houses(count))
    return Job(
        lambda: Router.open(made.bench.extract, addresses=houses),
        ["info", made.bench.extract, "--addresses", houses],
    )


def entrances(made: Inputs, count: int) -> Job:
    names = [place.label for place in made.sights(count)]
    trips = [
        {"from": typed(*start), "to": name} for start, name in zip(made.points(count), names, strict=True)
    ]
    return Job(
        lambda: made.city.routes(trips),
        on_city(made, "batch", made.file(trips)),
        [asking("/planner/routes", **trip) for trip in trips],
    )


def closed_stops(made: Inputs, count: int) -> Job:
    """Each trip begins on a closed way."""
    ways = made.ways(min(count, 100))
    streets = made.city.streets().to_gdf().drop_duplicates("way_id").set_index("way_id")
    middles = [streets.geometry[way].interpolate(0.5, normalized=True) for way in ways]
    starts = made.some(middles, count, "residential streets")
    trips = made.trip_table(count).assign(from_lat=[p.y for p in starts], from_lon=[p.x for p in starts])
    return Job(
        lambda: made.city.scenario(closed=ways).routes(trips),
        on_city(made, "batch", made.file(trips), *(f"--close={way}" for way in ways)),
    )


def streets(made: Inputs, count: int) -> Job:
    return Job(
        lambda: made.city.streets(TAGS[:count]).to_gdf(),
        on_city(made, "streets", "--tags", ",".join(TAGS[:count]), output="out.geoparquet"),
    )


def through(made: Inputs, count: int) -> tuple[list[str], list[str]]:
    """Return the stops of one route, and the command for it."""
    start, *via, end = stops = [typed(*point) for point in made.points(count)]
    return stops, ["route", start, end, *(f"--via={stop}" for stop in via), f"--network={made.city_file}"]


def breakdown(made: Inputs, count: int) -> Job:
    stops, command = through(made, count)
    return Job(lambda: made.city.route(*stops).breakdown("surface"), [*command, "--breakdown", "surface"])


def directions(made: Inputs, count: int) -> Job:
    stops, command = through(made, count)
    return Job(lambda: made.city.route(*stops).directions("de"), [*command, "--language", "de"])


def trip_edges(made: Inputs, count: int) -> Job:
    trips = made.trip_table(count)
    return Job(
        lambda: made.city.routes(trips).edges("maxspeed").to_frame(),
        on_city(made, "batch", made.file(trips), "--edges", "--tags", "maxspeed"),
    )


def changed(made: Inputs, options: Sequence[object], **changes: Any) -> Job:
    """Return the job of a scenario and its first route."""
    stops, command = through(made, 2)
    return Job(lambda: made.city.scenario(**changes).route(*stops), [*command, *options])


def costs_by_edge(made: Inputs, percent: int) -> Job:
    edges = made.streets[["edge_id"]].sample(frac=percent / 100, random_state=made.bench.seed)
    table = edges.assign(factor=1 + edges.edge_id % 7 / 4, penalty_s=edges.edge_id % 5)
    file = made.file(table)
    return changed(made, ["--factors", file, "--penalties", file], factors=table, penalties_s=table)


def factors_by_polygon(made: Inputs, count: int) -> Job:
    grid = made.grid(count)
    return changed(made, ["--factors", made.file(grid)], factors=grid)


def penalties_by_polygon(made: Inputs, count: int) -> Job:
    zones = made.zones(count).rename(columns={"people": "penalty_s"})
    return changed(made, ["--penalties", made.file(zones)], penalties_s=zones)


def closed_ways(made: Inputs, count: int) -> Job:
    """It ends in a small matrix, since so many closures may cut off any one route."""
    ways = made.ways(count)
    stops = made.point_table(5)
    return Job(
        lambda: made.city.scenario(closed=ways).matrix(stops),
        on_city(made, "matrix", made.file(stops), *(f"--close={way}" for way in ways)),
    )


def opening(profile: str, metric: str, made: Inputs, percent: int) -> Job:
    from router import Router

    box = made.middle(percent) if percent < 100 else None
    options = ["--profile", profile, "--metric", metric, *([f"--within={typed(*box)}"] if box else [])]
    return Job(
        lambda: Router.open(made.bench.extract, profile, metric, within=box, keep=False),
        ["info", made.bench.extract, *options],
    )


def polygon_stops(made: Inputs, count: int) -> Job:
    zones = made.zones(count)
    sites = made.point_table(5)
    return Job(
        lambda: made.city.matrix(zones, sites), on_city(made, "matrix", made.file(zones), made.file(sites))
    )


def access(made: Inputs, count: int) -> Job:
    homes = made.point_table(count).assign(people=lambda table: 1 + table.index % 9)
    sites = made.point_table(max(count // 200, 5)).assign(seats=lambda table: 10 + table.index % 50)
    options = ["--metres", 2000, "--weights", "seats", "--origin-weights", "people"]
    return Job(
        lambda: made.city.access(homes, sites, metres=2000, weights="seats", origin_weights="people"),
        on_city(made, "access", "--from", made.file(homes), "--to", made.file(sites), *options),
    )


def isochrones(unit: str, limits: Sequence[int], made: Inputs, count: int) -> Job:
    sites = made.point_table(count)
    requests = [asking("/isochrone", origin=typed(*site), minutes=typed(*limits)) for site in sites.values]
    return Job(
        lambda: made.city.isochrones(sites, **{unit: limits}).merged,
        on_city(made, "isochrone", made.file(sites), f"--{unit}", typed(*limits), output="out.geojson"),
        requests if unit == "minutes" else (),
    )


def loop(made: Inputs, km: int) -> Job:
    start = typed(*made.centre)
    return Job(
        lambda: made.on_foot.loop(start, 1000 * km),
        ["loop", start, "--km", km, "--network", made.saved(made.on_foot)],
    )


def fleet(made: Inputs, count: int) -> Job:
    orders, vans = made.day(count)
    return Job(
        lambda: made.city.fleet(orders, vans, FLEET_SEARCH_S),
        on_city(made, "fleet", made.file(orders), made.file(vans), "--seconds", FLEET_SEARCH_S),
    )


def gps_files(made: Inputs, count: int) -> Job:
    folder = made.gps_folder(count)
    return Job(lambda: made.city.matches(folder), on_city(made, "match", folder))


def posted_table(made: Inputs, count: int) -> Job:
    points = made.points(count)
    body = json.dumps({"coordinates": [(lon, lat) for lat, lon in points]})
    return Job(lambda: made.city.matrix(points), requests=[Request("/table/v1/driving", body)])


# Each feature's title, with a place for the size; what makes its job; and its small and its large size.
FEATURES: tuple[tuple[str, Callable[[Inputs, int], Job], int, int], ...] = (
    ("{:,} postal addresses", partial(geocoding, Inputs.letters), 10, 1000),
    ("{:,} missing houses", partial(geocoding, Inputs.missing_houses), 10, 300),
    ("{:,} visitors' names", partial(geocoding, Inputs.visitors_names), 10, 300),
    ("Opening with {:,} own houses", own_houses, 100, 100_000),
    ("Opening again with {:,} own houses", own_houses_again, 100, 100_000),
    ("{:,} routes to entrances", entrances, 10, 200),
    ("{:,} routes from closed streets", closed_stops, 10, 2000),
    ("Streets with {} of their tags", streets, 1, len(TAGS)),
    ("Breakdown of a route by {} stops", breakdown, 2, 200),
    ("German directions by {} stops", directions, 2, 200),
    ("Edges of {:,} routes", trip_edges, 10, 5000),
    ("Factors and penalties on {}% of edges", costs_by_edge, 1, 100),
    ("Factors from a grid of {:,} cells", factors_by_polygon, 100, 250_000),
    ("Penalties from {:,} polygons", penalties_by_polygon, 10, 10_000),
    ("{:,} ways closed", closed_ways, 10, 2000),
    ("Opening {}% by duration", partial(opening, "car", "duration"), 5, 100),
    ("Opening {}% for an ebike", partial(opening, "ebike", "time"), 5, 100),
    ("Opening {}% for a cargo bike", partial(opening, "cargo_bike", "time"), 5, 100),
    ("{:,} polygons as stops", polygon_stops, 10, 20_000),
    ("Access by metres, {:,} weighted homes", access, 100, 100_000),
    ("Isochrones of {} sites, 3 and 6 min", partial(isochrones, "minutes", (3, 6)), 2, 100),
    ("Isochrones of {} sites, 1 and 2 km", partial(isochrones, "metres", (1000, 2000)), 2, 100),
    ("A loop of {} km on foot", loop, 2, 15),
    (f"A fleet for {{:,}} orders, searching {FLEET_SEARCH_S} s", fleet, 20, 500),
    ("A folder of {} gzipped GPX files", gps_files, 2, 300),
    ("A table of {:,} points, by POST", posted_table, 10, 1000),
)


def cpu_s(work: Callable[[], object], clock: Callable[[], float], warms_up: bool) -> float:
    """Return the mean seconds that some work takes on a clock of CPU time."""
    if warms_up:
        work()
    count = 0
    start_s = clock()
    while (spent_s := clock() - start_s) < MIN_TIMED_S:
        work()
        count += 1
    return spent_s / count


def send(server: Server, requests: Sequence[Request]) -> None:
    """Send the requests over one connection. Some may be refused, as an unknown address is, but not all."""
    statuses = set()
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
        for path, body in requests:
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            reply.read()
            statuses.add(reply.status)
    require(200 in statuses and max(statuses) < 500, f"{requests[0].path:.80} and the like gave {statuses}")


def times_of(job: Job, server: Server, warms_up: bool) -> tuple[float | None, float | None, float | None]:
    call_s = command_s = http_s = None
    if job.call:
        with frozen_heap():
            call_s = cpu_s(job.call, time.process_time, warms_up)
    if job.command:
        before_s = children_cpu_seconds()
        run_python("-m", "router", *map(str, job.command))
        command_s = children_cpu_seconds() - before_s
    if job.requests:
        http_s = cpu_s(partial(send, server, job.requests), server.cpu_s, warms_up)
    return call_s, command_s, http_s


def taking_up_s(server: Server, served: Path, new: Path) -> float:
    """Return the server's CPU time from a change of its file until it answers from that."""
    old_health = get(server.port, "/health")
    before_s = server.cpu_s()
    shutil.copy(new, served)
    deadline_s = time.monotonic() + START_S
    while get(server.port, "/health") == old_health:
        require(time.monotonic() < deadline_s, "the server did not take up its changed map")
        time.sleep(0.2)
    return server.cpu_s() - before_s


def row(title: str, *seconds: float | None) -> Figure:
    return Figure(title, "".join(f"{'-' if time_s is None else duration(time_s):>11}" for time_s in seconds))


def table(bench: Bench) -> Iterator[Figure]:
    """The CPU time of each feature on a small and a large input: by call, by command and over HTTP."""
    from router.core.progress import progress_after

    with progress_after(math.inf):  # Bars would break up the table.
        yield from rows(Inputs(bench))


def rows(made: Inputs) -> Iterator[Figure]:
    from router import NoRouteError, Router

    served = made.saved(made.city)
    yield Figure("CPU time", f"{'call':>11}{'command':>11}{'HTTP':>11}")
    with started(sys.executable, "-m", "router", "serve", served) as server:
        for title, job_of, small, large in FEATURES:
            for size in (small, large):
                try:
                    # The small input loads the kernels and modules for both.
                    yield row(title.format(size), *times_of(job_of(made, size), server, size == small))
                except (LackingError, NoRouteError) as reason:
                    yield Figure(title.format(size), "left out", detail=str(reason))
        part = made.saved(Router.open(made.bench.extract, within=made.middle(5), keep=False).prepare())
        for percent, new in ((5, part), (100, made.city_file)):
            yield row(f"Taking up {percent}% as a changed map", None, None, taking_up_s(server, served, new))
