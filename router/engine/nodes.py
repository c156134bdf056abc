"""Routes from one node to another."""

from collections.abc import Hashable

import numpy as np

from router.core.arrays import Array, records
from router.core.errors import NoRouteError
from router.engine.engine import Engine
from router.engine.seeds import LEG
from router.engine.snapping import STOP
from router.engine.trip import Trip
from router.graph.network import Network
from router.graph.user_graph import UserGraph
from router.route.result import Route
from router.search.bounds import Bound
from router.search.float_astar import lightest_path
from router.search.graph import NONE, SEED, UNREACHABLE


def route_nodes(engine: Engine, start: Hashable, end: Hashable, algorithm: str) -> Route:
    network = engine.network
    stops = np.concatenate([_stop_at(network, network.point_of(node)) for node in (start, end)])
    with engine.tools.borrowed() as tools:
        trip = engine.trip(stops, algorithm, tools)
    if trip.legs["cost"][0] < UNREACHABLE:
        if network.user_graph and start != end:
            trip = _on_float_weights(engine, network.user_graph, trip)
        return Route(trip, [None, None], algorithm)
    raise NoRouteError(
        f"No route leads from node {start!r} to node {end!r}. Check that they are connected that way."
    )


def _stop_at(network: Network, point: int) -> Array:
    streets = network.streets
    edge = int(network.first_points.searchsorted(point, side="right")) - 1
    record = streets.edges[edge]
    junction = {int(record["first_point"]): record["start"], int(record["last_point"]): record["end"]}.get(
        point, NONE
    )
    ((lat, lon),) = streets.coordinates(slice(point, point + 1))
    on_street = {"edge": edge, "junction": junction, "along_cm": streets.points["along_cm"][point]}
    return records(STOP, 1, lat=lat, lon=lon, road_lat=lat, road_lon=lon, **on_street)


def _on_float_weights(engine: Engine, graph: UserGraph, trip: Trip) -> Trip:
    """Return the trip that is lightest by the user's own weights, which rounded costs can miss by a hair."""
    network = trip.network
    edges = lightest_edges(engine, network.vertex_weights, 1 / graph.cost_per_weight, trip.stops["junction"])
    lengths_cm = network.streets.edges["length_cm"][edges // 2]
    totals = {
        "duration_ms": network.turns.directed_edges["duration_ms"][edges].sum(),
        "length_cm": lengths_cm.sum(),
    }
    of_search = {name: trip.legs[name] for name in ("cost", "settled")}
    leg = records(LEG, 1, edge_count=len(edges), end_cm=lengths_cm[-1], **totals, **of_search)
    return trip._replace(legs=leg, edges=edges)


def lightest_edges(engine: Engine, weights: Array, weight_per_cost: float, junctions: Array) -> Array:
    """Return the directed edges of the lightest path between two junctions."""
    turns, seeds = engine.network.turns, []
    for backward, junction in enumerate(turns.junctions[junctions]):
        directed_edges = turns.directed_edges[
            turns.exits[junction["first_exit"] :][: junction["exit_count"]] ^ backward
        ]
        directed_edges = directed_edges[
            (directed_edges["vertex_count"] > 0) & (directed_edges["cost"] < UNREACHABLE)
        ]
        seeds.append(
            records(
                SEED,
                len(directed_edges),
                vertex=directed_edges["first_vertex"],
                cost=directed_edges["cost"] * backward,
            )
        )
    with engine.tools.borrowed() as tools:
        length = lightest_path(
            turns.graph,
            weights,
            Bound(landmark_rows=tools.kit.landmark_rows),
            weight_per_cost,
            tools.kit.work,
            *seeds,
        )
        edges: Array = turns.vertex_edges[tools.kit.work.path[:length]]
    return edges
