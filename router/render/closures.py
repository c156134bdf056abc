"""The streets that a scenario closes, for assets/closures.js."""

from typing import Any

import numpy as np

from router.core.arrays import Array
from router.graph.network import Network
from router.graph.streets import CLOSED
from router.render.lines import pack_edges

MOST_EDGES = 5000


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
