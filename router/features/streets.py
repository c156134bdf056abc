"""Results with a row for each edge: all of a map's streets, and the edges of many trips."""

from collections.abc import Iterable

import numpy as np

from router.core.arrays import Array
from router.graph.network import Network
from router.graph.sections import Weighting
from router.graph.streets import edge_of, is_against
from router.output.lines import pack_edges
from router.output.page import Page, check_room, list_page, stop_points
from router.output.result import Result
from router.output.table import Column, Picked, Table, lines_of
from router.route.exports import directed_shapes, edge_table, tag_columns, way_columns, with_tags
from router.tables.arguments import Given

MAX_DRAWN_EDGES = 300_000
MAX_COLOURS = 8  # Rarer values share one more.
AMOUNT_CLASSES = 6  # More distinct factors or penalties than this are drawn as so many ranges.


class _EdgeRows(Result):
    """What these results share: some directed edges, their tags, and a map coloured by the first tag."""

    _title: str

    def __init__(self, network: Network, edge_ids: Array, tags: str | Iterable[str]) -> None:
        self._network = network
        self.edge_ids = edge_ids
        self._tags = tag_columns(network, edge_ids, tags)
        self.notes = network.notes

    def __len__(self) -> int:
        return len(self.edge_ids)

    def _page(self) -> Page:
        network = self._network
        streets = network.streets
        edges, rows = np.unique(edge_of(self.edge_ids), return_index=True)
        check_room(len(edges), MAX_DRAWN_EDGES, "edges")
        ways = way_columns(network, self.edge_ids[rows])
        weighting = None if self._tags else network.weighting
        if weighting:
            key, values, value_of = _amount_classes(weighting, edges)
        else:
            key = next(iter(self._tags), "road_class")
            values, value_of = _distinct(self._tags[key][rows] if self._tags else ways[key], "not tagged")
        names, name_of = _distinct(ways["name"], "Unnamed way")
        lengths_km = np.bincount(value_of, streets.edges["length_cm"][edges]) / 100_000
        points = stop_points(streets.coordinates(streets.edges["first_point"][edges]), network)
        longest_first = np.argsort(-lengths_km, kind="stable")
        data = {
            "title": self._title,
            "summary": f"{lengths_km.sum():,.1f} km of streets, by {key}.",
            "notes": list(self.notes),
            "key": key,
            "values": values,
            "lengthsKm": lengths_km.round(1).tolist(),
            "isRising": weighting is not None,
            "coloured": list(range(len(values))) if weighting else longest_first[:MAX_COLOURS].tolist(),
            "names": names,
            "lines": pack_edges(streets, edges, name_of * len(values) + value_of, points[0, 1]),
        }
        return list_page(self._title, "edges.js", "showEdges", data, points, network)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} rows>"


def _distinct(column: Picked, absent: str) -> tuple[list[str], Array]:
    """Return the distinct texts of a column, and each row's position among them."""
    texts = np.array([value or absent for value in column.values], object)
    distinct, position_of = np.unique(texts, return_inverse=True)
    used, positions = np.unique(position_of[column.positions], return_inverse=True)
    return distinct[used].tolist(), positions


def _amount_classes(weighting: Weighting, edges: Array) -> tuple[str, list[str], Array]:
    """Return which of a scenario's amounts to draw, its classes in rising order, and each edge's class.

    An edge has the greater amount of its two directions.
    """
    has_factors = (weighting.factors != 1).any()
    key, neutral = ("factor", 1) if has_factors else ("penalty_s", 0)
    both_ways = (weighting.factors if has_factors else weighting.penalties_s).reshape(-1, 2)[edges]
    # A direction that has no amount must not hide a factor below 1 on the other.
    amounts = np.where(both_ways == neutral, both_ways[:, ::-1], both_ways).max(axis=1)
    classes = amounts
    if len(np.unique(amounts)) > AMOUNT_CLASSES:
        spaced = np.geomspace if has_factors else np.linspace
        starts = spaced(amounts.min(), amounts.max(), AMOUNT_CLASSES, endpoint=False)
        classes = starts.searchsorted(amounts, "right")
    class_of = np.unique(classes, return_inverse=True)[1]
    names = []
    for number in range(class_of.max() + 1):
        members = amounts[class_of == number]
        least, most = (f"{float(f'{amount:.3g}'):,g}" for amount in (members.min(), members.max()))
        names.append(least if least == most else f"{least} to {most}")
    return key, names, class_of


class Streets(_EdgeRows):
    """A row for each edge, in each direction that the profile may travel it.

    The columns are `edge_id`, `way_id`, `name`, `ref`, `road_class`, `direction`, `length_m`, `duration_s`
    and the tags. A line runs in the direction of travel. The map is coloured by the first tag. A scenario
    with its own costs adds each edge's `factor` and `penalty_s`, which colour the map if no tag does.

    Attributes:
        edge_ids: Each row's `edge_id`. An id holds for one prepared map and all its scenarios.
        notes: The changes of a scenario.
    """

    _title = "Streets"

    def __init__(self, network: Network, tags: str | Iterable[str]) -> None:
        """This is for the package's own use. Call `Router.streets` instead."""
        network.require_unchanged()
        super().__init__(network, np.flatnonzero(network.is_usable), tags)

    def _table(self) -> Table:
        network = self._network
        edge_ids = self.edge_ids
        columns: dict[str, Column] = {
            "edge_id": edge_ids,
            **way_columns(network, edge_ids),
            "direction": Picked(["forward", "backward"], is_against(edge_ids).astype(np.int8)),
            "length_m": network.streets.edges["length_cm"][edge_of(edge_ids)] / 100,
            "duration_s": network.turns.directed_edges["duration_ms"][edge_ids] / 1000,
        }
        if weighting := network.weighting:
            columns |= {"factor": weighting.factors[edge_ids], "penalty_s": weighting.penalties_s[edge_ids]}
        table = Table(columns, lambda rows: lines_of(*directed_shapes(network, edge_ids[rows])))
        return with_tags(table, self._tags).with_scenario(network.info.scenario.changes)


class TripEdges(_EdgeRows):
    """A row for each edge of each trip, in the order of travel.

    After your own columns come `pair`, which is the trip's position, and those of `Route.to_gdf`. A trip
    with no route has no rows.

    Attributes:
        edge_ids: Each row's `edge_id`.
        notes: The changes of a scenario.
    """

    _title = "Streets of the trips"

    def __init__(
        self, network: Network, pairs: Array, pieces: Array, given: Given, tags: str | Iterable[str]
    ) -> None:
        """This is for the package's own use. Call `Routes.edges` instead."""
        super().__init__(network, pieces["edge"], tags)
        self._pairs = pairs
        self._pieces = pieces
        self._given = given

    def _inputs(self) -> list[object]:
        return [self._given.file]

    def _table(self) -> Table:
        edges = edge_table(self._network, self._pieces, self._tags)
        table = Table({"pair": self._pairs}, edges.shapes).with_columns(edges.columns)
        return table.with_user_columns(self._given.sheet, self._pairs)
