"""The sections on search alone: our hierarchy and RoutingKit's two, on the same arrays."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree

from benchmarks.bare_graphs import BareGraph, read_dimacs, turn_graph
from benchmarks.harness import Bar, Bench, Figure, duration, require
from benchmarks.matrices import SIDE
from benchmarks.queries import open_city
from benchmarks.routingkit_peer import PlainRoutingKitPeer, RoutingKitPeer
from benchmarks.timing import median_calls, median_queries, timed

if TYPE_CHECKING:
    from benchmarks.bare_search import BareSearch

Pairs = list[tuple[int, int]]


def search_alone(bench: Bench) -> Iterator[Figure]:
    """Search and unpacking alone, against RoutingKit's CCH: on the turn graph, and on --dimacs."""
    graph, pairs = city_pairs(bench)
    figure, bars = race(bench, "turn graph", graph, pairs[: bench.trip_count], 1, pairs[:SIDE])
    bench.bars += bars
    yield figure
    for name, graph, pairs in dimacs_pairs(bench):
        yield race(bench, name, graph, pairs, 1.5, [])[0]


def beside_plain_hierarchy(bench: Bench) -> Iterator[Figure]:
    """The same against RoutingKit's plain hierarchy, from the package ch-router."""
    from benchmarks.bare_search import BareSearch

    graph, pairs = city_pairs(bench)
    for name, arrays, asked in [("turn graph", graph, pairs[: bench.trip_count]), *dimacs_pairs(bench)]:
        their_build, theirs = timed(partial(PlainRoutingKitPeer, arrays))
        our_build, ours = timed(partial(BareSearch, arrays))
        seconds = time_searches(bench, arrays, asked, ours, theirs)
        ratio = seconds["ours"] / seconds["theirs"]
        detail = describe(arrays, asked, seconds, our_build, their_build)
        yield Figure(f"Search on {name}, share of RoutingKit CH", f"{ratio:.2f}×", "≤ 1×", ratio <= 1, detail)


def city_pairs(bench: Bench) -> tuple[BareGraph, Pairs]:
    """Return the turn graph, and the vertices nearest to the ends of the trips."""
    graph = turn_graph(open_city(bench.extract))
    connected = graph.connected()
    ends = np.array(bench.many_trips(max(SIDE, bench.trip_count)))
    _, nearest = KDTree(graph.points[connected]).query(ends)
    return graph, [(source, target) for source, target in connected[nearest].tolist()]


def dimacs_pairs(bench: Bench) -> Iterator[tuple[str, BareGraph, Pairs]]:
    """Yield the graph of --dimacs, if there is one, with its name and random pairs of vertices."""
    if bench.dimacs:
        graph = read_dimacs(bench.dimacs)
        vertices = random.Random(bench.seed).choices(graph.connected().tolist(), k=2 * bench.trip_count)
        yield (
            bench.dimacs.name.partition(".")[0],
            graph,
            list(zip(vertices[::2], vertices[1::2], strict=True)),
        )


def race(
    bench: Bench, name: str, graph: BareGraph, pairs: Pairs, limit: float, matrix_pairs: Pairs
) -> tuple[Figure, list[Bar]]:
    from benchmarks.bare_search import BareSearch

    our_build, ours = timed(lambda: BareSearch(graph))
    their_build, theirs = timed(lambda: RoutingKitPeer(graph))
    seconds = time_searches(bench, graph, pairs, ours, theirs)
    bars = [
        Bar("route", "router", seconds["ours"], "search alone"),
        Bar("route", "RoutingKit CCH", seconds["theirs"], "search alone"),
        Bar("prepare", "RoutingKit CCH", their_build, "from our graph, not from OSM"),
    ]
    detail = describe(graph, pairs, seconds, our_build, their_build)
    if matrix_pairs:
        sources, targets = map(list, zip(*matrix_pairs, strict=True))
        row = [ours.path(sources[0], target)[0] for target in targets]
        require(theirs.costs(sources[:1], targets) == [row], "RoutingKit's matrix has other costs")
        time = median_calls({"matrix": lambda: theirs.costs(sources, targets)}, bench.repeats)["matrix"]
        bars.append(Bar("matrix", "RoutingKit CCH", time, "search alone, costs only"))
        detail += f"; its {SIDE:,} × {SIDE:,} costs take {duration(time)}"
    ratio = seconds["ours"] / seconds["theirs"]
    return Figure(
        f"Search on {name}, share of RoutingKit CCH", f"{ratio:.2f}×", f"≤ {limit}×", ratio <= limit, detail
    ), bars


def time_searches(
    bench: Bench,
    graph: BareGraph,
    pairs: Pairs,
    ours: "BareSearch",
    theirs: RoutingKitPeer | PlainRoutingKitPeer,
) -> dict[str, float]:
    """Check that both find true paths of equal cost, and return the median seconds of each kind of query."""
    dearest_first = graph.costs.argsort()[::-1]
    tails, heads, costs = (
        column[dearest_first].tolist() for column in (graph.tails, graph.heads, graph.costs)
    )
    cheapest = dict(zip(zip(tails, heads, strict=True), costs, strict=True))
    for pair in pairs:
        wanted = theirs.cost(*pair)
        for cost, path in (ours.path(*pair), theirs.path(*pair)):
            require(cost == wanted, f"{pair} costs {cost}, but {wanted} by RoutingKit")
            walked = sum(cheapest.get(arc, np.inf) for arc in pairwise(path))
            require(
                pair[0] == pair[1] or (path[:1] + path[-1:] == [*pair] and walked == cost),
                f"a path of {pair} is wrong",
            )
    contenders = {"ours": (ours.path, pairs), "theirs": (theirs.path, pairs), "cost": (theirs.cost, pairs)}
    return median_queries(contenders, 3 * bench.repeats)


def describe(
    graph: BareGraph, pairs: Pairs, seconds: dict[str, float], our_build: float, their_build: float
) -> str:
    return (
        f"path as a list: router {duration(seconds['ours'])}, RoutingKit {duration(seconds['theirs'])} "
        f"(cost only {duration(seconds['cost'])}); {len(pairs)} equal costs\n"
        f"    {len(graph.points):,} vertices, {len(graph.tails):,} arcs; "
        f"built in {duration(our_build)}, RoutingKit's in {duration(their_build)}"
    )
