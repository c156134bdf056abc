"""Routes between nodes, which are OSM ids or the nodes of a user's own graph."""

from collections.abc import Hashable

import numpy as np

from router.core.arrays import Array, Record, records
from router.core.errors import NoRouteError
from router.engine.engine import Engine
from router.engine.snapping import STOP
from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.network import Network
from router.graph.sections import UserGraph
from router.graph.streets import edge_of, reverse
from router.graph.turns import TurnGraph
from router.search.graph import NONE, SEED, UNREACHABLE


def trip_between_nodes(engine: Engine, start: Hashable, end: Hashable, algorithm: str) -> Trip:
    network = engine.network
    network.require_unchanged()
    snapped = np.concatenate([_stop_at(network, network.point_of(node)) for node in (start, end)])
    try:
        trip = engine.route(Stops(network, snapped), algorithm)
    except NoRouteError:
        trip = None
    # A node is no door, so a closed edge is not walked to reach it.
    if trip is None or trip.walked().any():
        raise NoRouteError(
            f"No route leads from node {start!r} to node {end!r}. Check that they are connected that way."
        )
    if network.user_graph and start != end:
        return _on_float_weights(engine, network.user_graph, trip)
    return trip


def _stop_at(network: Network, point: int) -> Array:
    """Return an array of one STOP that lies exactly on this point of a street."""
    streets = network.streets
    edge = int(network.first_points.searchsorted(point, side="right")) - 1
    record = streets.edges[edge]
    junction = NONE
    if point == record["first_point"]:
        junction = record["start"]
    elif point == record["last_point"]:
        junction = record["end"]
    ((lat, lon),) = streets.coordinates(slice(point, point + 1))
    on_street = {"edge": edge, "junction": junction, "along_cm": streets.points["along_cm"][point]}
    return records(STOP, 1, lat=lat, lon=lon, road_lat=lat, road_lon=lon, **on_street)


def _on_float_weights(engine: Engine, graph: UserGraph, trip: Trip) -> Trip:
    """Search again with the user's float weights, since rounded costs can just miss the lightest path."""
    network = trip.network
    turns = trip.network.turns
    start, end = turns.junctions[trip.stops.records["junction"]]
    leaving = _open(turns, _exits(turns, start))
    arriving = _open(turns, reverse(_exits(turns, end)))
    sources = records(SEED, len(leaving), vertex=leaving["first_vertex"])
    targets = records(SEED, len(arriving), vertex=arriving["first_vertex"], cost=arriving["cost"])
    path = engine.lightest_path(network.vertex_weights, 1 / graph.cost_per_weight, sources, targets)
    edges = turns.vertex_edges[path]
    end_cm = network.streets.edges["length_cm"][edge_of(edges[-1])]
    cost, settled = trip.legs[["cost", "settled"]][0].tolist()
    return Trip.along(network, trip.stops, edges, trip.algorithm, cost=cost, settled=settled, end_cm=end_cm)


def _exits(turns: TurnGraph, junction: Record) -> Array:
    """Return the directed edges that leave a junction."""
    exits: Array = turns.exits[junction["first_exit"] :][: junction["exit_count"]]
    return exits


def _open(turns: TurnGraph, directed: Array) -> Array:
    """Return the records of those directed edges that can be travelled."""
    found = turns.directed_edges[directed]
    usable: Array = found[(found["vertex_count"] > 0) & (found["cost"] < UNREACHABLE)]
    return usable
