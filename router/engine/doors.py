"""The straight way between a stop and its street, which a trip covers at walking pace."""

from typing import Any

import numpy as np

from router.graph.network import Network
from router.graph.profile import WALKING

FAR_M = 50  # a stop that is further from its street than this is told of


def free_m(network: Network) -> float:
    """Return how much of the way is not counted: a vehicle is taken to get this near to the door."""
    return 0.0 if network.info.profile.mode == WALKING else float(FAR_M)


def off_road_m(network: Network, snap_m: Any) -> Any:
    """Return the part that counts, for stops that lie so far from their streets."""
    return np.maximum(snap_m - free_m(network), 0)


def walking_s(network: Network, metres: Any) -> Any:
    return metres * 3.6 / network.info.profile.walking_kmh
