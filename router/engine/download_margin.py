"""Judging whether a download is too small: whether a trip might do better on streets beyond its rim."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial.distance import cdist

from router.core.arrays import Array, ranges
from router.core.geometry import cartesian_m
from router.engine.engine import Engine
from router.engine.placing import DEFAULT_MAX_SNAP_M
from router.engine.street_times import StreetTimes
from router.graph.info import MAIN_ROADS, RIM_M, THROUGH_ROADS, is_inside
from router.graph.network import Network
from router.graph.streets import Streets, edge_of, reverse
from router.maps.prepared import Prepared
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE


class Exits(NamedTuple):
    """The points at which streets run off the map. A street that ends at the coast is no exit."""

    points: Array
    edges: Array  # the edge of each point
    shares: Array  # how far along its edge each point lies, from 0 to 1


class _ExitIndex:
    """Which of a map's points are exits. Unpacking node ids is slow, so each edge is examined once."""

    def __init__(self, streets: Streets) -> None:
        self.is_examined = np.zeros(len(streets.edges), np.bool_)
        self.has_exit = np.zeros(len(streets.edges), np.bool_)
        self.is_exit = np.zeros(len(streets.points), np.bool_)

    def examine(self, network: Network, edges: Array) -> None:
        streets = network.streets
        if network.info.cut_ends is None:  # The guess reads the whole map.
            edges = np.arange(len(streets.edges))
            exits = _likely_exits(streets, network.bounds)
        else:
            exits = _cut_points(streets, _points_of(streets, edges)[0], network.info.cut_ends)
        self.is_exit[exits] = True
        points, owners = _points_of(streets, edges)
        self.has_exit[owners[self.is_exit[points]]] = True
        self.is_examined[edges] = True  # Set last, since another thread may be reading.


_exit_indexes: WeakKeyDictionary[Network, _ExitIndex] = WeakKeyDictionary()


def exits_on(network: Network, edges: Array) -> Exits:
    """Return the exits that lie on these edges."""
    streets = network.streets
    index = _exit_indexes.get(network) or _exit_indexes.setdefault(network, _ExitIndex(streets))
    if len(new := edges[~index.is_examined[edges]]):
        index.examine(network, new)
    points, edges = _points_of(streets, edges[index.has_exit[edges]])
    edges = edges[index.is_exit[points]]
    points = points[index.is_exit[points]]
    shares = streets.points["along_cm"][points] / streets.edges["length_cm"][edges]
    return Exits(points=points, edges=edges, shares=shares)


def _points_of(streets: Streets, edges: Array) -> tuple[Array, Array]:
    """Return all the points of these edges, and the edge of each."""
    counts = streets.point_counts(edges)
    return ranges(streets.edges["first_point"][edges], counts), edges.repeat(counts)


def _cut_points(streets: Streets, points: Array, cut_ends: Any) -> Array:
    """Return those of the points at which the map records that a way was cut."""
    way_ids, cut_ids = np.reshape(cut_ends, (-1, 2)).T
    node_ids = streets.node_ids[points]
    is_near = np.isin(cut_ids, node_ids)
    if is_near.any():
        # A cut counts only if this profile may use its way. The way's edge there need not be on the map.
        is_near[is_near] = np.isin(way_ids[is_near], streets.ways["id"])
    cut: Array = points[np.isin(node_ids, cut_ids[is_near])]
    return cut


def _likely_exits(streets: Streets, box: tuple[float, ...]) -> Array:
    """Guess the exits of a map that records no cuts, from its dead ends.

    A main road that ends was probably cut, and so was a through road that ends at the rim. If any road was
    cut, then every dead end at the rim is taken to be.
    """
    tails = streets.tails()
    # Count neighbouring junctions and not edges, since a user's graph may have a separate edge for each
    # direction.
    links = np.unique(tails * streets.junction_count + tails[reverse(np.arange(len(tails)))])
    ends = np.flatnonzero(np.bincount(links // streets.junction_count)[tails] == 1)
    points = streets.tail_points()[ends]
    classes = [streets.text(edge_of(end), "road_class") for end in ends.tolist()]
    at_rim = ~is_inside(box, streets.coordinates(points), RIM_M)
    is_cut = np.isin(classes, MAIN_ROADS) | (at_rim & np.isin(classes, THROUGH_ROADS))
    exits: Array = points[is_cut | (at_rim & is_cut.any())]
    return exits


MIN_TIMED_CM = 2000  # Shorter edges are ignored in finding the best speed, which rounding would distort.


def may_gain_outside(prepared: Prepared, points: Array) -> bool:
    """Tell whether any trip between these (lat, lon) rows would be better by leaving the map and coming back.

    Outside, it is taken to run in a straight line on a road as good as the map's best.
    """
    engine = Engine(prepared)
    network = prepared.network
    streets = network.streets
    stops = engine.placer.on_streets(points, DEFAULT_MAX_SNAP_M)
    stops = stops[stops["edge"] != NONE]
    exits = exits_on(network, np.arange(len(streets.edges)))
    if len(stops) < 2 or not len(exits.points):
        return False
    at_exits = exits.edges, exits.shares
    at_stops = stops["edge"], stops["along_cm"] / streets.edges["length_cm"][stops["edge"]]
    positions = cartesian_m(*streets.coordinates(exits.points).T)
    across = cdist(positions, positions) * _least_cost_per_m(network)
    across[across == 0] = np.inf  # turning round at an exit gains nothing

    # For each pair of stops, compare the route on the map with the best way out at one exit and in at
    # another.
    each = np.split(stops, len(stops))
    onward = np.array([StreetTimes(engine, stop, BACKWARD, exits.edges).costs_at(*at_exits) for stop in each])
    for stop in each:
        times = StreetTimes(engine, stop, FORWARD, np.append(exits.edges, stops["edge"]))
        coming_back = (times.costs_at(*at_exits)[:, None] + across).min(axis=0)
        if ((coming_back + onward).min(axis=1) < times.costs_at(*at_stops)).any():
            return True
    return False


def _least_cost_per_m(network: Network) -> float:
    directed_edges = network.turns.directed_edges
    lengths_cm = network.streets.edges["length_cm"].repeat(2)
    counts = (
        (directed_edges["vertex_count"] > 0)
        & (directed_edges["cost"] < UNREACHABLE)
        & (lengths_cm >= MIN_TIMED_CM)
    )
    return float((100.0 * directed_edges["cost"] / lengths_cm)[counts].min()) if counts.any() else 0
