"""Running every algorithm on one trip, and showing what each of them explored."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from shapely.geometry import shape

from router.core.arrays import Array
from router.core.notes import Note
from router.engine.engine import ALGORITHMS, Engine
from router.engine.placing import SnapOptions
from router.geocode.locating import StopLike
from router.graph.streets import Streets
from router.output.backdrop import backdrop, weights
from router.output.geojson import line_string
from router.output.lines import degrees, pack_edges, pixels, within_budget
from router.output.page import PAGE_ASSETS, Page
from router.output.result import Result
from router.output.table import Table, columns_of, listed_shapes
from router.route.result import Route, route_data

TIMED_RUNS = 5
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
COST_UNITS = {"time": "ms", "duration": "ms", "distance": "cm"}


@dataclass(frozen=True, eq=False)
class Exploration:
    """One algorithm's search.

    Attributes:
        algorithm: Its name.
        cost: That of the route it found.
        settled: How many vertices it settled.
        time_ms: The best of a few runs, with snapping.
        forward_edges, backward_edges: The edges that it settled from the start, and from the end.
    """

    algorithm: str
    cost: int
    settled: int
    time_ms: float
    forward_edges: Array = field(repr=False)
    backward_edges: Array = field(repr=False)


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """Every algorithm's search for one trip. Its table has a row, and its map a layer, for each.

    Attributes:
        route: The route, whose cost is the same by all of them.
        rows: An `Exploration` for each algorithm.
        landmarks: The map's landmarks, as (lat, lon) rows.
    """

    route: Route
    rows: list[Exploration]
    landmarks: Array = field(repr=False)

    @property
    def notes(self) -> list[Note]:
        """Those of the route."""
        return self.route.notes

    @property
    def cost_heading(self) -> str:
        """The title of a column of costs, with their unit. A user's own weights have none that we know."""
        network = self.route._trip.network
        unit = None if network.user_graph or network.weighting else COST_UNITS.get(network.info.metric)
        return f"Cost ({unit})" if unit else "Cost"

    def as_dict(self) -> dict[str, Any]:
        """Return the rows, landmarks and notes as data that JSON can hold."""
        names = ("algorithm", "cost", "settled", "time_ms")
        rows = [{name: getattr(row, name) for name in names} for row in self.rows]
        return {"rows": rows, "landmarks": self.landmarks.tolist(), "notes": self.notes}

    def _reworded(self) -> Self:
        return replace(self, route=self.route._reworded())

    def _table(self) -> Table:
        line = shape(line_string(self.route.coordinates))
        return Table(columns_of(self.as_dict()["rows"]), listed_shapes([line] * len(self.rows)))

    def _page(self) -> Page:
        route = self.route
        network = route._trip.network
        streets = network.streets
        middle_lon = float(route.coordinates[0, 1])
        landmarks = np.reshape(self.landmarks, (-1, 2))
        shown = {search.algorithm for search in self.rows}.intersection(SHOWN_FIRST)
        settled = (edges for search in self.rows for edges in (search.forward_edges, search.backward_edges))
        reached = [
            streets.coordinates(streets.edges["first_point"][edges]) for edges in settled if len(edges)
        ]
        explored = _explored_lines(streets, self.rows, middle_lon)
        left_bytes = BUDGET_BYTES - len(explored["lines"])
        data = {
            "route": route_data(route),
            "streets": backdrop(network, route.coordinates, np.vstack((landmarks, *reached)), left_bytes),
            "explored": explored,
            "searches": [
                _search_data(search, search.algorithm in shown or not shown) for search in self.rows
            ],
            "note": SETTLED,
            "costHeading": self.cost_heading,
            "landmarks": degrees(pixels(landmarks, middle_lon)).round(6).tolist(),
        }
        assets = (*PAGE_ASSETS, "compare.css", "compare.js")
        return Page(f"Searches compared: {route.title}", route.units, "showComparison", data, assets)


def compare(engine: Engine, ends: Sequence[StopLike], snap: SnapOptions) -> Comparison:
    network = engine.network
    stops = engine.snap(ends, snap)
    rows = []
    points = [
        place or tuple(point)
        for place, point in zip(stops.places, stops.records[["lat", "lon"]].tolist(), strict=True)
    ]
    engine.hierarchy()
    for algorithm in ALGORITHMS:
        # The first run is not timed, as it may load a kernel or a table.
        route = Route(engine.route(stops, algorithm))
        times_s = []
        for _ in range(TIMED_RUNS):
            started = time.perf_counter()
            engine.route(engine.snap(points, snap), algorithm)
            times_s.append(time.perf_counter() - started)
        forward_edges, backward_edges = engine.settled_edges(stops, algorithm)
        rows.append(
            Exploration(
                algorithm=algorithm,
                cost=route.cost,
                settled=route.settled,
                time_ms=1000 * min(times_s),
                forward_edges=forward_edges,
                backward_edges=backward_edges,
            )
        )
    return Comparison(route, rows, network.vertex_coordinates(engine.prepared.landmarks.vertices))


def _search_data(search: Exploration, shown: bool) -> dict[str, Any]:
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
    # If not all fit, the minor streets of the largest searches go first, since their outline still shows.
    ranked = edges[np.argsort(smallest_search[edges] / weights(streets, edges), kind="stable")]
    return within_budget(
        ranked, EXPLORED_BYTES, lambda kept: {"lines": pack_edges(streets, kept, tags[kept], middle_lon)}
    )
