"""A map of what each algorithm explored on its way to the same route."""

from collections.abc import Sequence
from typing import Any

import folium
import numpy as np

from router.core.arrays import Array
from router.features.compare.result import Exploration
from router.graph.streets import Streets
from router.output.backdrop import backdrop, weights
from router.output.lines import degrees, pack_edges, pixels, within_budget
from router.output.page import PAGE_ASSETS
from router.output.result_page import result_page
from router.route.page import route_data
from router.route.result import Route

BUDGET_BYTES = 2_400_000
EXPLORED_BYTES = 1_400_000  # at most; the streets behind get what is left
SHOWN_FIRST = ("dijkstra", "alt")
PLAIN_NAMES = {
    "dijkstra": "Dijkstra",
    "astar": "A*",
    "alt": "A* with landmarks",
    "bidirectional-dijkstra": "Two-way Dijkstra",
    "bidirectional-astar": "Two-way A*",
    "bidirectional-alt": "Two-way A* with landmarks",
    "ch": "Contraction hierarchy",
}
SETTLED = "Settled: the pieces of street to which a search worked out the best way. Fewer means less work."


def compare_map(
    route: Route,
    explored: Sequence[Exploration],
    landmarks: Array,
    cost_heading: str = "Cost",
) -> folium.Map:
    """Return a self-contained map with a layer for each search; `landmarks` holds (lat, lon) rows."""
    network = route._trip.network
    streets = network.streets
    middle_lon = float(route.coordinates[0, 1])
    landmarks = np.reshape(landmarks, (-1, 2))
    shown = {search.algorithm for search in explored}.intersection(SHOWN_FIRST)
    sides = (edges for search in explored for edges in (search.forward_edges, search.backward_edges))
    reached = [streets.coordinates(streets.edges["first_point"][edges]) for edges in sides if len(edges)]
    lines = _explored_lines(streets, explored, middle_lon)
    left_bytes = BUDGET_BYTES - len(lines["lines"])
    data = {
        "route": route_data(route),
        "streets": backdrop(network, route.coordinates, np.vstack((landmarks, *reached)), left_bytes),
        "explored": lines,
        "searches": [_row(search, search.algorithm in shown or not shown) for search in explored],
        "note": SETTLED,
        "costHeading": cost_heading,
        "landmarks": degrees(pixels(landmarks, middle_lon)).round(6).tolist(),
    }
    assets = (*PAGE_ASSETS, "compare.css", "compare.js")
    return result_page(f"Searches compared: {route.title}", route.units, None, "showComparison", data, assets)


def _row(search: Exploration, shown: bool) -> dict[str, Any]:
    return {
        "algorithm": search.algorithm,
        "name": PLAIN_NAMES.get(search.algorithm, search.algorithm),
        "totals": f"{search.settled:,} settled",
        "cost": f"{search.cost:,}",
        "settled": int(search.settled),
        "time": f"{search.time_ms:,.2f} ms",
        "twoSided": len(search.backward_edges) > 0,
        "shown": shown,
    }


def _explored_lines(streets: Streets, explored: Sequence[Exploration], middle_lon: float) -> dict[str, Any]:
    """Pack each edge once. Bit 2i of its tag says that search i settled it forward; bit 2i + 1, backward."""
    tags = np.zeros(len(streets.edges), np.int64)
    smallest_search = np.full(len(streets.edges), np.inf)
    for index, search in enumerate(explored):
        for side, settled in enumerate((search.forward_edges, search.backward_edges)):
            edges = np.asarray(settled, np.int64)
            tags[edges] |= 1 << (2 * index + side)
            smallest_search[edges] = np.minimum(smallest_search[edges], search.settled)
    edges = np.flatnonzero(tags)
    # A large search keeps its shape without its minor streets; a small one needs them all.
    ranked = edges[np.argsort(smallest_search[edges] / weights(streets, edges), kind="stable")]
    return within_budget(
        ranked, EXPLORED_BYTES, lambda kept: {"lines": pack_edges(streets, kept, tags[kept], middle_lon)}
    )
