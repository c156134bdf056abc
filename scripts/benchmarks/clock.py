"""The sections on routes with a time of departure."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.checks import require_alike
from benchmarks.harness import Bench, Figure, duration, require
from benchmarks.queries import prepared_city, routable_trips
from benchmarks.timing import median_queries, timed
from benchmarks.trips import Point
from benchmarks.valhalla_peer import ValhallaPeer

RUSH_HOUR = "2027-01-11T08:30"


def beside_valhalla(bench: Bench) -> Iterator[Figure]:
    """A whole route that departs on a Monday at 08:30, against Valhalla with the same time."""
    city = prepared_city(bench.extract, bench.scratch)
    valhalla = ValhallaPeer(bench.extract, bench.kept)

    def route(origin: Point, destination: Point) -> tuple[float, object]:
        found = city.route(origin, destination, depart=RUSH_HOUR)
        return found.distance_m, found.coordinates

    trips = []
    lengths = []
    for trip in routable_trips(bench):
        try:
            lengths.append((route(*trip)[0], valhalla.distance_m(*trip, depart=RUSH_HOUR)))
        except RuntimeError:  # the peer has no route
            continue
        trips.append(trip)
    require(len(trips) >= 0.8 * len(bench.trips), f"only {len(trips)} trips have a route by both routers")
    require_alike("Valhalla's lengths", *zip(*lengths, strict=True))
    racers = {"router": (route, trips), "Valhalla": (partial(valhalla.route, depart=RUSH_HOUR), trips)}
    seconds = median_queries(racers, bench.repeats)
    speedup = seconds["Valhalla"] / seconds["router"]
    detail = "; ".join(f"{name} {duration(time)}" for name, time in seconds.items())
    yield Figure("Route at 08:30, speed-up over Valhalla", f"{speedup:.1f}×", "≥ 5×", speedup >= 5, detail)


def first_timed_route(bench: Bench) -> Iterator[Figure]:
    """The first route with a time on a prepared file that has just been opened."""
    from router import Router

    path = Path(bench.empty_folder()) / "map.router"
    city = prepared_city(bench.extract, bench.scratch)
    city.save(path)
    trip = routable_trips(bench)[0]
    city.route(*trip, depart=RUSH_HOUR)  # loads the kernels
    seconds = [
        timed(partial(Router.open(path).route, *trip, depart=RUSH_HOUR))[0] for _ in range(bench.repeats)
    ]
    detail = f"{city.info()['timed_rules']:,} timed rules"
    yield Figure("First timed route on a prepared file", duration(median(seconds)), detail=detail)
