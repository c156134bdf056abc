"""Giving stops a direction: by the side of the street that they are on, or by a bearing."""

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError
from router.core.geometry import bearing_deg, wrapped
from router.engine.snapping import AGAINST, ALONG, EITHER
from router.graph.network import Network
from router.graph.profile import WALKING
from router.graph.streets import KEEPS_LEFT
from router.search.graph import NONE

SIDES = ("any", "kerb")
ON_THE_LINE_M = 1  # a stop that is nearer to its street's middle is on neither side


def wants_kerb(side: str) -> bool:
    """Read the option `side`."""
    if side not in (*SIDES, "curb"):
        raise InputError(f"Unknown side {side!r}. Choose from: {', '.join(SIDES)}.")
    return side != "any"


def keep_to_kerb(network: Network, stops: Array, opposite: bool = False) -> None:
    """Direct each stop so that it lies on the vehicle's own side, or on the `opposite` one.

    Both kerbs of a one-way street will do. A walker, and a stop at a junction, have no side.
    """
    chosen = np.flatnonzero((stops["edge"] != NONE) & (stops["junction"] == NONE))
    chosen = chosen[(stops["snap_m"][chosen] >= ON_THE_LINE_M) & _ridden(network, stops[chosen]).all(axis=1)]
    if network.info.profile.mode == WALKING or not len(chosen):
        return
    beside = stops[chosen]
    to_door = bearing_deg(beside["road_lat"], beside["road_lon"], beside["lat"], beside["lon"])
    is_left = wrapped(to_door - network.streets.bearings_at(beside["edge"], beside["along_cm"])) < 0
    keeps_left = network.streets.edges["flags"][beside["edge"]] & KEEPS_LEFT > 0
    stops["direction"][chosen] = np.where(is_left == (keeps_left != opposite), ALONG, AGAINST)


def at_kerb(network: Network, stops: Array) -> Array:
    """Return a copy of the STOPs, each to be passed with its door on the vehicle's own side."""
    directed = stops.copy()
    keep_to_kerb(network, directed)
    return directed


def facing(network: Network, stops: Array, bearing: float, range_deg: float) -> Array:
    """Return those of the stops whose streets can be travelled at about this bearing, directed so."""
    along = network.streets.bearings_at(stops["edge"], stops["along_cm"])
    fits = np.abs(wrapped(along[:, None] + (0, 180) - bearing)) <= range_deg
    fits &= network.turns.directed_edges["vertex_count"].reshape(-1, 2)[stops["edge"]] > 0
    found: Array = stops.copy()
    found["direction"] = np.select([fits.all(axis=1), fits[:, 0]], [EITHER, ALONG], AGAINST)
    found["junction"][found["direction"] != EITHER] = NONE
    return found.compress(fits.any(axis=1))


def _ridden(network: Network, stops: Array) -> Array:
    """Return a row for each stop: whether its edge is open, without pushing, along it and against it."""
    directed_edges = network.turns.directed_edges.reshape(-1, 2)[stops["edge"]]
    is_ridden: Array = (directed_edges["vertex_count"] > 0) & (directed_edges["pushed"] == 0)
    return is_ridden
