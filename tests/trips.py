"""Stops and maps for tests of many trips, and what single routes say of them."""

import networkx as nx
import numpy as np

from drawing import Drawing
from router import NoRouteError, RouterError

# One-ways, a banned turn, a private drive, a one-way with no return, and an island.
TOWN = Drawing(
    "a 1 2  b   c 7 p\n\n3      4\n       5\nd   6  e    f  8 q\n\n\n\n\nx 9 0 y",
    {
        "ab": "",
        "bc": "maxspeed=20",
        "ad": "",
        "be": "oneway=yes",
        "de": "highway=secondary",
        "ef": "",
        "fc": "oneway=yes",
        "cp": "access=private",
        "fq": "oneway=yes",
        "xy": "",
    },
    turns=[("ab", "b", "be", "restriction=no_right_turn")],
)


def scattered(city, count, seed=0):
    south, west, north, east = city.info()["bounds"]
    return np.random.default_rng(seed).uniform((south, west), (north, east), (count, 2))


def grid(side):
    """Return a street grid whose weights seldom tie."""
    graph, random = nx.MultiDiGraph(), np.random.default_rng(side)
    for row, column in np.ndindex(side, side):
        graph.add_node(row * side + column, y=50 + row / 1000, x=10 + column / 1000)
    for (a, b), (c, d) in nx.grid_2d_graph(side, side).to_directed().edges:
        graph.add_edge(a * side + b, c * side + d, travel_time=random.uniform(5, 50))
    return graph


def totals(city, start, end, **options):
    """Return a single route's duration and distance, as a matrix should hold them."""
    try:
        route = city.route(start, end, **{"algorithm": "dijkstra"} | options)
    except NoRouteError:
        return np.inf, np.inf
    except RouterError:
        return np.nan, np.nan
    return route.duration_s, route.distance_m


def table(city, origins, destinations, **options):
    found = [totals(city, start, end, **options) for start in origins for end in destinations]
    return np.reshape(found, (len(origins), len(destinations), 2))


def cells(result):
    return np.stack((result.duration_s, result.distance_m), axis=-1)
