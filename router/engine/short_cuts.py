"""Whether a trip might do better on streets beyond the map's edge."""

import numpy as np
from scipy.spatial.distance import cdist

from router.core.arrays import Array
from router.core.geometry import cartesian_m
from router.engine.engine import Engine
from router.engine.exits import exits_on
from router.engine.placing import DEFAULT_MAX_SNAP_M
from router.engine.street_times import StreetTimes
from router.graph.network import Network
from router.maps.prepared import Prepared
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE

LEAST_TIMED_CM = 2000  # on a shorter edge, rounding distorts the speed


def may_gain_outside(prepared: Prepared, points: Array) -> bool:
    """Tell whether any trip between these (lat, lon) rows would be better by leaving the map and coming back.

    Outside, it is taken to run in a straight line on a road as good as the map's best.
    """
    engine, network, streets = Engine(prepared), prepared.network, prepared.network.streets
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

    each = np.split(stops, len(stops))
    onward = np.array([StreetTimes(engine, stop, BACKWARD, exits.edges).costs_at(*at_exits) for stop in each])
    for stop in each:
        times = StreetTimes(engine, stop, FORWARD, np.append(exits.edges, stops["edge"]))
        coming_back = (times.costs_at(*at_exits)[:, None] + across).min(axis=0)
        if ((coming_back + onward).min(axis=1) < times.costs_at(*at_stops)).any():
            return True
    return False


def _least_cost_per_m(network: Network) -> float:
    directed_edges, lengths_cm = network.turns.directed_edges, network.streets.edges["length_cm"].repeat(2)
    counts = (
        (directed_edges["vertex_count"] > 0)
        & (directed_edges["cost"] < UNREACHABLE)
        & (lengths_cm >= LEAST_TIMED_CM)
    )
    return float((100.0 * directed_edges["cost"] / lengths_cm)[counts].min()) if counts.any() else 0
