"""Sections on how our routes and times compare with OSRM's."""

import random
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import osmium

from benchmarks.harness import Bench, BenchmarkError, Figure
from benchmarks.osrm_peer import OsrmPeer
from benchmarks.queries import open_city
from benchmarks.trips import Point, Trip

# Where the recorded taxi trips ran: south, west, north, east.
CENTRAL_PORTO = (41.14, -8.68, 41.18, -8.57)
MAIN_STREETS = ("primary", "secondary", "tertiary")


class Both(NamedTuple):
    trip: Trip
    our_m: float
    our_s: float
    their_m: float
    their_s: float


def by_both(bench: Bench, trips: Iterable[Trip]) -> Iterator[Both]:
    """Yield the trips that both routers can make."""
    from router import NoRouteError

    city = open_city(bench.extract)
    peer = OsrmPeer(bench.extract, bench.kept)
    for trip in trips:
        try:
            ours = city.route(*trip)
            their_s, their_m, _ = peer.route(*trip)
        except (NoRouteError, RuntimeError):
            continue
        if their_m > 0:
            yield Both(trip, ours.distance_m, ours.duration_s, their_m, their_s)


def lengths(bench: Bench) -> Iterator[Figure]:
    """Route lengths against OSRM's."""
    trips = list(by_both(bench, bench.trips))
    ratios = [both.our_m / both.their_m for both in trips]
    close = sum(abs(ratio - 1) <= 0.1 for ratio in ratios) / len(bench.trips)
    detail = (
        f"both route {len(trips)} of {len(bench.trips)} trips; median time {time_ratio(trips):.2f}× OSRM's"
    )
    middle = median(ratios)
    yield Figure("Median length, against OSRM's", f"{middle:.3f}×", "0.97–1.03×", abs(middle - 1) <= 0.03)
    yield Figure("Trips within 10% of OSRM's length", f"{close:.0%}", "≥ 65%", close >= 0.65, detail)


def time_ratio(trips: list[Both]) -> float:
    return median(both.our_s / both.their_s for both in trips)


def main_street_points(extract: Path) -> list[Point]:
    south, west, north, east = CENTRAL_PORTO
    ways = osmium.FileProcessor(str(extract)).with_locations().with_filter(osmium.filter.KeyFilter("highway"))
    points = []
    for way in ways:
        if isinstance(way, osmium.osm.Way) and way.tags["highway"] in MAIN_STREETS:
            a, b = (way.nodes[len(way.nodes) // 2 - step].location for step in (1, 0))
            if a.valid() and b.valid() and south <= a.lat <= north and west <= a.lon <= east:
                points.append(((a.lat + b.lat) / 2, (a.lon + b.lon) / 2))
    return points


def times(bench: Bench) -> Iterator[Figure]:
    """Times in central Porto against OSRM's. Recorded taxi trips took 1.31 times as long as OSRM says."""
    if not (points := main_street_points(bench.extract)):
        raise BenchmarkError("it needs an extract of Porto")
    chance = random.Random(bench.seed)
    pairs = [(chance.choice(points), chance.choice(points)) for _ in range(5 * bench.trip_count)]
    trips = [both for both in by_both(bench, pairs) if 1000 <= both.their_m <= 10_000]
    ratio = time_ratio(trips)
    kmh = median(3.6 * both.our_m / both.our_s for both in trips)
    detail = f"{len(trips)} trips of 1–10 km between main streets; our median speed {kmh:.1f} km/h"
    yield Figure(
        "Median time in Porto, against OSRM's", f"{ratio:.2f}×", "1.25–1.37×", 1.25 <= ratio <= 1.37, detail
    )
