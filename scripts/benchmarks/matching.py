"""The section on map matching. Traces are made along OSRM's routes, so that their true way is not our own."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import shapely

from benchmarks.fastmm_peer import FastmmPeer
from benchmarks.harness import Bench, Figure, require
from benchmarks.osrm_peer import OsrmPeer
from benchmarks.queries import prepared_city
from benchmarks.trips import survey
from benchmarks.valhalla_peer import ValhallaPeer
from router.core.arrays import Array
from router.core.geometry import METRES_PER_DEGREE, lon_scale

SAMPLINGS = ((1, 5), (15, 10), (60, 20))  # seconds between fixes, and metres of noise
SPEED_M_S = 8
DRIFT_S = 10  # a receiver's error is not independent from fix to fix, but drifts over about this long
TRIP_WITHIN_M = (1500, 4000)
SAME_STREET_M = 2


class MadeTrace(NamedTuple):
    fixes: Array
    times_s: Array
    truth: Array


def metres(points: Array, near: Array) -> Array:
    """Return (lat, lon) rows as metres on a plane that is true at the first point of `near`."""
    return points * METRES_PER_DEGREE * (1, lon_scale(near[0, 0]))


def true_ways(bench: Bench, osrm: OsrmPeer) -> Iterator[Array]:
    rng = np.random.default_rng(bench.seed)
    doors = np.array(survey(bench.extract).doorsteps)
    for start in rng.choice(doors, 20 * bench.trip_count):
        apart_m = np.hypot(*metres(doors - start, doors).T)
        if len(ends := doors[(apart_m > TRIP_WITHIN_M[0]) & (apart_m < TRIP_WITHIN_M[1])]):
            line = osrm.route(tuple(start), tuple(rng.choice(ends)), "geojson")[2]
            yield np.array([(point[1], point[0]) for point in line["coordinates"]])


def made_trace(truth: Array, every_s: int, noise_m: float, rng: np.random.Generator) -> MadeTrace:
    along_m = np.append(0, np.hypot(*np.diff(metres(truth, truth), axis=0).T).cumsum())
    at_m = np.append(np.arange(0, along_m[-1], SPEED_M_S * every_s), along_m[-1])
    errors_m = rng.normal(0, noise_m, (len(at_m), 2))
    kept = math.exp(-every_s / DRIFT_S)
    for index in range(1, len(at_m)):
        errors_m[index] = kept * errors_m[index - 1] + math.sqrt(1 - kept**2) * errors_m[index]
    exact = np.column_stack([np.interp(at_m, along_m, axis) for axis in truth.T])
    return MadeTrace(exact + errors_m / metres(np.ones(2), truth), every_s * np.arange(len(at_m)), truth)


def mismatch(lines: list[Array], truth: Array) -> float:
    """Return Newson and Krumm's measure: the length missed and the length added, over the true length."""
    true = shapely.LineString(metres(truth, truth))
    found = shapely.MultiLineString([metres(line, truth) for line in lines if len(line) > 1])
    shared_m = true.intersection(found.buffer(SAME_STREET_M)).length
    return float((true.length - shared_m + max(found.length - shared_m, 0)) / true.length)


def beside_peers(bench: Bench) -> Iterator[Figure]:
    """Map matching of made traces, against OSRM, Valhalla and fastmm."""
    city = prepared_city(bench.extract, bench.scratch)
    osrm = OsrmPeer(bench.extract, bench.kept)
    peers = {
        "OSRM": osrm,
        "Valhalla": ValhallaPeer(bench.extract, bench.kept),
        "fastmm": FastmmPeer(city, bench.scratch / "fastmm"),
    }
    # Each has a call that is timed, and another that turns a peer's reply into lines.
    contenders: dict[str, tuple[Callable[..., Any], Callable[[Any], list[Array]]]] = {
        "router": (lambda *trace: [route.coordinates for route in city.match(*trace).routes], list),
        **{name: (peer.match, peer.matched_lines) for name, peer in peers.items()},
    }
    ways = list(islice(true_ways(bench, osrm), bench.trip_count))
    rng = np.random.default_rng(bench.seed)
    require(ways, "the map is too small for trips of some kilometres")
    for every_s, noise_m in SAMPLINGS:
        traces = [made_trace(way, every_s, noise_m, rng) for way in ways]
        rates = {}
        errors = {}
        for name, (match, lines_of) in contenders.items():
            spent_s = []
            for _ in range(bench.repeats + 1):  # the first warms up
                start = time.process_time()
                replies = [match(trace.fixes, trace.times_s, noise_m) for trace in traces]
                spent_s.append(time.process_time() - start)
            rates[name] = sum(len(trace.fixes) for trace in traces) / np.median(spent_s[1:])
            errors[name] = np.mean(
                [mismatch(lines_of(reply), way) for reply, way in zip(replies, ways, strict=True)]
            )
        speedup = rates["router"] / rates["OSRM"]
        detail = "; ".join(f"{name} {rates[name]:,.0f} fixes/s, {errors[name]:.1%} wrong" for name in rates)
        title = f"Matching fixes {every_s} s apart, speed-up over OSRM"
        yield Figure(title, f"{speedup:.1f}×", "≥ 5×", speedup >= 5, detail)
