"""The points at which a map's streets run off it. A coast has none."""

import numpy as np

from router.core.arrays import Array
from router.graph.coverage import MAIN_ROADS, RIM_M, THROUGH_ROADS, is_inside
from router.graph.network import Network
from router.graph.streets import Streets


def exit_points(network: Network) -> Array:
    """Return the points beyond which a traveller of this profile may find streets that the map lacks."""
    streets, ends = network.streets, network.info.cut_ends
    if ends is None:
        return _likely_exits(streets, network.bounds)
    way_ids, node_ids = np.reshape(ends, (-1, 2)).T
    return np.flatnonzero(
        np.isin(np.asarray(streets.node_ids), node_ids[np.isin(way_ids, streets.ways["id"])])
    )


def edges_and_shares(streets: Streets, points: Array) -> tuple[Array, Array]:
    """Return the edge of each point, and the share of the way along it."""
    edges = np.searchsorted(streets.edges["last_point"], points)
    return edges, streets.points["along_cm"][points] / streets.edges["length_cm"][edges]


def _likely_exits(streets: Streets, box: tuple[float, ...]) -> Array:
    """Judge a map that records no cuts by its dead ends: a through road that stops at the rim was cut."""
    tails = streets.tails()
    # A user's graph may have an edge each way, so it is neighbours that are counted.
    links = np.unique(tails * streets.junction_count + tails[np.arange(len(tails)) ^ 1])
    ends = np.flatnonzero(np.bincount(links // streets.junction_count)[tails] == 1)
    points = streets.tail_points()[ends]
    classes = [streets.text(end // 2, "road_class") for end in ends.tolist()]
    at_rim = ~is_inside(box, streets.coordinates(points), RIM_M)
    is_cut = np.isin(classes, MAIN_ROADS) | (at_rim & np.isin(classes, THROUGH_ROADS))
    exits: Array = points[is_cut | (at_rim & is_cut.any())]
    return exits
