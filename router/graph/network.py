"""Streets and their turn graph, for one profile and metric."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.errors import InputError, OutsideMapError
from router.core.geometry import E7, cartesian_m
from router.core.store import Sections
from router.graph.access import Access
from router.graph.coverage import Coverage, box_rings
from router.graph.info import MapInfo
from router.graph.street_index import StreetIndex, index_streets
from router.graph.streets import WELL_CONNECTED, Streets
from router.graph.turns import TurnGraph, components
from router.graph.user_graph import UserGraph
from router.search.bounds import Bound, great_circle_bound
from router.search.graph import UNREACHABLE
from router.search.landmarks import Landmarks, build_landmarks

LARGE_COMPONENT_VERTICES = 1000


@dataclass(frozen=True, eq=False)
class Network:
    streets: Streets
    turns: TurnGraph
    info: MapInfo
    user_graph: UserGraph | None = None

    @classmethod
    def of(
        cls, streets: Streets, turns: TurnGraph, info: MapInfo, user_graph: UserGraph | None = None
    ) -> "Network":
        """Make a network of new streets, marking the edges from which one can get far and back."""
        network = cls(streets, turns, info, user_graph)
        labels, lengths = network._components(np.ones(turns.graph.vertex_count, np.bool_))
        sizes = np.bincount(labels)
        is_large = (sizes >= LARGE_COMPONENT_VERTICES) | ((lengths == lengths.max()) & (sizes > 1))
        streets.edges["flags"] &= ~np.uint32(WELL_CONNECTED)
        streets.edges["flags"][turns.vertex_edges[is_large[labels]] // 2] |= WELL_CONNECTED
        return network

    def _components(self, usable: Array) -> tuple[Array, Array]:
        """Return each vertex's strongly connected component, and each component's length (0 if lone)."""
        tails, heads, costs = self.turns.graph.arc_list()
        kept = usable[tails] & usable[heads] & (costs < UNREACHABLE)
        labels = components(self.turns.graph.vertex_count, tails[kept], heads[kept], "strong")
        lengths = np.bincount(labels, self.streets.edges["length_cm"][self.turns.vertex_edges // 2])
        return labels, lengths * (np.bincount(labels) > 1)

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """South, west, north and east."""
        lat, lon = self.streets.points["lat_e7"], self.streets.points["lon_e7"]
        return tuple(int(side) / E7 for side in (lat.min(), lon.min(), lat.max(), lon.max()))

    @cached_property
    def coverage(self) -> Coverage:
        """The area that the map was made of or, if it records none, its streets' box."""
        return Coverage.of(self.info.coverage or box_rings(self.bounds))

    @property
    def notes(self) -> list[str]:
        """What every result on this network must say."""
        changes = "; ".join(self.info.scenario)
        return [f"In this scenario: {changes}."] if changes else []

    def require_coordinates(self) -> None:
        if "coordinates" in self.info.lacks:
            raise InputError(
                "This graph's nodes have no x and y. Route on it with route_nodes, and read node_ids."
            )

    def node_names(self, points: Array) -> list[Any]:
        """Return the OSM ids of these points, or those of a user's nodes that are among them."""
        ids: list[int] = self.streets.node_ids[points].tolist()
        return [self.user_graph.nodes[index] for index in ids if index >= 0] if self.user_graph else ids

    @cached_property
    def vertex_weights(self) -> Array:
        """The user's own weight of each vertex's edge."""
        return self.user_graph.weights[self.turns.vertex_edges] if self.user_graph else np.empty(0)

    @cached_property
    def first_points(self) -> Array:
        """Where each edge's shape begins, in a form that can be searched without a copy."""
        return self.streets.edges["first_point"].astype(np.int64)

    @cached_property
    def _points_by_node(self) -> Array:
        return np.argsort(self.streets.node_ids, kind="stable")

    def point_of(self, node: Any) -> int:
        """Return a point that is this node."""
        ids, node_id = self.streets.node_ids, node
        if self.user_graph and isinstance(node, Hashable):
            node_id = self.user_graph.index_of.get(node)
        if isinstance(node_id, Integral) and abs(int(node_id)) < 1 << 63:
            position = min(int(np.searchsorted(ids, int(node_id), sorter=self._points_by_node)), len(ids) - 1)
            if ids[point := int(self._points_by_node[position])] == node_id:
                return point
        raise OutsideMapError(
            f"The node {node!r:.60} is on no street of {self.info.source}. Check its id and type."
        )

    @cached_property
    def index(self) -> StreetIndex:
        return index_streets(self.streets)

    @cached_property
    def great_circle(self) -> Bound:
        positions = cartesian_m(*self.vertex_coordinates(np.arange(self.turns.graph.vertex_count)).T)
        return great_circle_bound(self.turns.graph, positions)

    def vertex_coordinates(self, vertices: Array) -> Array:
        return self.streets.coordinates(self.streets.tail_points()[self.turns.vertex_edges[vertices]])

    def landmarks(self, count: int, selection: str, threads: int) -> Landmarks:
        """Choose among the largest network of public roads, or landmarks would hide behind gates."""
        turns, heads = self.turns, self.streets.tails()[self.turns.vertex_edges ^ 1]
        is_public = (turns.directed_edges["access"][turns.vertex_edges] == Access.OPEN) & (
            turns.junctions["access"][heads] == Access.OPEN
        )
        labels, lengths = self._components(is_public if is_public.any() else ~is_public)
        return build_landmarks(
            turns.graph, np.flatnonzero(labels == lengths.argmax()), count, selection, threads
        )

    def sections(self) -> Sections:
        user_graph = self.user_graph.arrays() if self.user_graph else {}
        return {"streets": self.streets.arrays(), "turns": self.turns.arrays(), "user_graph": user_graph}
