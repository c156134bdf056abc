"""The points at which a map's streets run off it. A coast has none."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from router.core.arrays import Array, ranges
from router.graph.coverage import MAIN_ROADS, RIM_M, THROUGH_ROADS, is_inside
from router.graph.directed import edge_of, reverse
from router.graph.network import Network
from router.graph.streets import Streets


class Exits(NamedTuple):
    points: Array
    edges: Array  # of each point
    shares: Array  # of the way along that edge


# Judging a map by its dead ends walks all of it, so that is done once for each.
_likely_exits_of: WeakKeyDictionary[Network, Array] = WeakKeyDictionary()


def exits_on(network: Network, edges: Array) -> Exits:
    """Return the points of these edges beyond which a traveller may find streets that the map lacks."""
    streets, cut_ends = network.streets, network.info.cut_ends
    counts = streets.point_counts(edges)
    points, edges = ranges(streets.edges["first_point"][edges], counts), edges.repeat(counts)
    if cut_ends is None:
        if network not in _likely_exits_of:
            _likely_exits_of[network] = _likely_exits(streets, network.bounds)
        is_exit = np.isin(points, _likely_exits_of[network])
    else:
        way_ids, cut_ids = np.reshape(cut_ends, (-1, 2)).T
        node_ids = streets.node_ids[points]
        is_near = np.isin(cut_ids, node_ids)
        if is_near.any():
            # A cut counts if this profile may use its way, even one of which no edge is left on the map.
            is_near[is_near] = np.isin(way_ids[is_near], streets.ways["id"])
        is_exit = np.isin(node_ids, cut_ids[is_near])
    points, edges = points[is_exit], edges[is_exit]
    shares = streets.points["along_cm"][points] / streets.edges["length_cm"][edges]
    return Exits(points=points, edges=edges, shares=shares)


def _likely_exits(streets: Streets, box: tuple[float, ...]) -> Array:
    """Judge a map that records no cuts by its dead ends: a through road that stops at the rim was cut."""
    tails = streets.tails()
    # A user's graph may have an edge each way, so it is neighbours that are counted.
    links = np.unique(tails * streets.junction_count + tails[reverse(np.arange(len(tails)))])
    ends = np.flatnonzero(np.bincount(links // streets.junction_count)[tails] == 1)
    points = streets.tail_points()[ends]
    classes = [streets.text(edge_of(end), "road_class") for end in ends.tolist()]
    at_rim = ~is_inside(box, streets.coordinates(points), RIM_M)
    is_cut = np.isin(classes, MAIN_ROADS) | (at_rim & np.isin(classes, THROUGH_ROADS))
    exits: Array = points[is_cut | (at_rim & is_cut.any())]
    return exits
