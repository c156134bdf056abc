"""The streets that a scenario closes, for assets/closures.js."""

from typing import Any

import numpy as np

from router.core.arrays import Array
from router.graph.network import Network
from router.graph.streets import CLOSED, MINOR_RANK, road_rank
from router.render.lines import WORLD_PX, degrees, pack_edges

MOST_EDGES = 5000
LEAST_ZOOM_OF_ALL = 11  # from further off only main roads are read, or a view of a country would read it all


def has_closures(network: Network) -> bool:
    return any(change.endswith(" closed") for change in network.info.scenario)


def closures(network: Network, edges: Array, middle_lon: float) -> dict[str, Any] | None:
    """Return the first of these edges that are closed, each line tagged with its place among the `names`."""
    if not has_closures(network):
        return None
    streets = network.streets
    closed = edges[streets.edges["flags"][edges] & CLOSED > 0][:MOST_EDGES]
    texts, tags = np.unique(streets.ways["name"][streets.edges["way"][closed]], return_inverse=True)
    # One flag marks both the streets that are closed and the kinds of road that are avoided.
    also_avoids = any(change.startswith("avoiding ") for change in network.info.scenario)
    return {
        "word": "Closed or avoided" if also_avoids else "Closed",
        "names": [streets.texts[text] for text in texts.tolist()],
        "lines": pack_edges(streets, closed, tags, middle_lon),
    }


def closures_in(network: Network, box: list[float], zoom: float, middle_lon: float) -> dict[str, Any] | None:
    """Return the `closures` in a view: left, top, right and bottom, in pixels."""
    (north, west), (south, east) = degrees(np.clip(box, -WORLD_PX, 2 * WORLD_PX).reshape(2, 2))
    least_rank = MINOR_RANK if zoom >= LEAST_ZOOM_OF_ALL else road_rank("primary")
    return closures(network, network.edges_in(south, west, north, east, least_rank), middle_lon)
