"""The section on closing a street."""

import random
from collections.abc import Iterator
from statistics import median

from benchmarks.harness import Bench, Figure, duration, require
from benchmarks.osrm_peer import OsrmPeer, run_tool
from benchmarks.queries import prepared_city, routable_trips
from benchmarks.timing import median_queries, timed


def closure(bench: Bench) -> Iterator[Figure]:
    """Closing a way and answering the first route, against OSRM's contracting again."""
    from router import NoRouteError

    city, trips = prepared_city(bench.extract, bench.scratch), routable_trips(bench)
    seconds = []
    for trip in random.Random(bench.seed).sample(trips, 3 * bench.repeats):
        usual = city.route(*trip)
        way = usual.way_ids[len(usual.way_ids) // 2]
        try:
            taken, detour = timed(lambda way=way, trip=trip: city.scenario(closed=[way]).route(*trip))
        except NoRouteError:
            continue
        require(way not in detour.way_ids, f"the route of {trip} uses the closed way {way}")
        seconds.append(taken)
    require(bool(seconds), "every closure cut its trip off")
    closed = city.scenario(closed=[way])
    found = closed.routes(trips)
    open_trips = [trip for index, trip in enumerate(trips) if index not in found.problems]
    later = median_queries(
        {
            name: (lambda a, b, name=name: closed.route(a, b, algorithm=name), open_trips)
            for name in ("ch", "bidirectional-alt")
        },
        bench.repeats,
    )
    contraction_s = run_tool("contract", OsrmPeer(bench.extract, bench.kept).base)
    ratio = contraction_s / median(seconds)
    detail = (
        f"router {duration(median(seconds))}; osrm-contract {duration(contraction_s)}; later routes "
        f"{duration(later['ch'])} with the hierarchy as the bound, "
        f"{duration(later['bidirectional-alt'])} by ALT"
    )
    yield Figure(
        "Closure and first route, share of OSRM's", f"1/{ratio:.0f}", "≤ 1/100", ratio >= 100, detail
    )
