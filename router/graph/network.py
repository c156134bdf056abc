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
from router.core.notes import Note
from router.graph.connectivity import mark_main_networks, strong_components
from router.graph.info import Coverage, MapInfo, box_rings
from router.graph.land import Land
from router.graph.obstacles import NO_OBSTACLES, Obstacles
from router.graph.profile import DRIVING, TIME_METRICS
from router.graph.sections import (
    ClosedStreets,
    Entrances,
    Heights,
    PlaceTable,
    Traffic,
    UserGraph,
    WayTags,
    Weighting,
)
from router.graph.streets import (
    CLOSED,
    MINOR_RANK,
    StreetIndex,
    Streets,
    build_boxes,
    edge_of,
    edges_in,
    is_against,
)
from router.graph.turns import Permission, TimedRules, TurnGraph
from router.search.bounds import Bound, great_circle_bound
from router.search.landmarks import Landmarks, build_landmarks
from router.storage.mapping import MappedFile
from router.storage.store import Sections


@dataclass(frozen=True, eq=False)
class Network:
    """All that is known of one map's streets, for one profile. Fields after `boxes` are optional."""

    streets: Streets
    turns: TurnGraph
    info: MapInfo
    boxes: Array  # the R-tree of the edges
    user_graph: UserGraph | None = None
    file: MappedFile | None = None  # the file, if the arrays are mapped from one
    land: Land | None = None
    closed: ClosedStreets | None = None
    timed: TimedRules | None = None
    heights: Heights | None = None
    places: PlaceTable | None = None
    tags: WayTags | None = None
    weighting: Weighting | None = None
    obstacles: Obstacles = NO_OBSTACLES
    entrances: Entrances | None = None
    traffic: Traffic | None = None  # learnt traffic; with None, the built-in week applies

    @classmethod
    def of(
        cls, streets: Streets, turns: TurnGraph, info: MapInfo, user_graph: UserGraph | None = None
    ) -> "Network":
        """Make a network of newly built streets: mark its main networks, and build its R-tree."""
        mark_main_networks(streets, turns)
        return cls(streets, turns, info, build_boxes(streets), user_graph)

    def require_unchanged(self) -> None:
        """Raise if the mapped file has been written over. Call this before handing arrays to a kernel."""
        if self.file is not None:
            self.file.require_unchanged()

    def copy_of(self, array: Array) -> Array:
        """Return a copy of one of this network's arrays, as cheaply as can be."""
        return array.copy() if self.file is None else self.file.copy_of(array)

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """South, west, north and east."""
        return tuple(int(self.boxes[field][-1]) / E7 for field in ("south", "west", "north", "east"))

    def edges_in(
        self, south: float, west: float, north: float, east: float, max_rank: int = MINOR_RANK
    ) -> Array:
        """Return the sorted edges that touch this box and whose `road_rank` is at most `max_rank`."""
        self.require_unchanged()
        return edges_in(self.boxes, self.streets, (south, west, north, east), max_rank)

    @cached_property
    def coverage(self) -> Coverage:
        """The area that the map was made of or, if it records none, its streets' box."""
        return Coverage.of(self.info.coverage or box_rings(self.bounds))

    @property
    def notes(self) -> list[Note]:
        """The notes that every result on this network carries: on its scenario, heights and profile."""
        notes = []
        if scenario := self.info.scenario:
            notes.append(Note("scenario", f"In this scenario: {'; '.join(scenario.changes)}."))
        if self.heights and self.info.profile.mode != DRIVING:
            notes += self.heights.notes
        if self.heights:
            notes += self.heights.credits
        if unmatched := self.info.unmatched_rules:
            text = f"Nothing on this map meets these rules of the profile: {', '.join(unmatched)}."
            notes.append(Note("profile", text))
        return notes

    @property
    def terrain_suffix(self) -> str:
        """Words to follow a duration on foot or by bicycle, if the map has no elevation. Else empty."""
        is_level = self.heights is None and self.user_graph is None and self.info.profile.mode != DRIVING
        return " on level ground" if is_level else ""

    @property
    def traffic_suffix(self) -> str:
        """Words to follow a driving duration, if no time of day was given. Else empty."""
        is_light = self.info.profile.mode == DRIVING and not (self.user_graph or self.info.scenario.moment)
        return " in light traffic" if is_light else ""

    @property
    def cost_per_ms(self) -> float:
        """What a further millisecond of travel costs, before any factor."""
        if self.info.metric not in TIME_METRICS:
            return 0.0
        return self.user_graph.cost_per_weight / 1000 if self.user_graph else 1.0

    def rates(self, directed: Array | slice) -> Array | float:
        """Return what a further millisecond costs on these directed edges, or at the turns after them."""
        return self.cost_per_ms * self.weighting.scales[directed] if self.weighting else self.cost_per_ms

    @cached_property
    def is_usable(self) -> Array:
        """For each directed edge, whether the profile may ever travel it on the unchanged map."""
        is_open = (self.index.edges["flags"] & CLOSED == 0).repeat(2)
        is_usable: Array = is_open & (self.turns.directed_edges["vertex_count"] > 0)
        return is_usable

    def require_coordinates(self) -> None:
        if "coordinates" in self.info.lacks:
            raise InputError(
                "This graph's nodes have no x and y. Route on it with route_nodes, and read node_ids."
            )

    def node_names(self, points: Array | slice) -> list[Any]:
        """Return these points' OSM ids or, on a user's graph, the nodes that are among them."""
        ids: list[int] = self.streets.node_ids[points].tolist()
        return [self.user_graph.nodes[index] for index in ids if index >= 0] if self.user_graph else ids

    @cached_property
    def vertex_weights(self) -> Array:
        """The user's own weight of each vertex's edge."""
        return self.user_graph.weights[self.turns.vertex_edges] if self.user_graph else np.empty(0)

    @cached_property
    def first_points(self) -> Array:
        """Each edge's `first_point` as a contiguous array, which `searchsorted` need not copy."""
        return self.streets.edges["first_point"].astype(np.int64)

    @cached_property
    def _sorted_nodes(self) -> tuple[Array, Array]:
        """The id of every point, and the order that sorts them."""
        ids = np.asarray(self.streets.node_ids)
        return ids, np.argsort(ids, kind="stable")

    def point_of(self, node: Any) -> int:
        """Return the index of a point at this node, which is an OSM id or a node of a user's graph."""
        ids, order = self._sorted_nodes
        node_id = node
        if self.user_graph and isinstance(node, Hashable):
            node_id = self.user_graph.index_of.get(node)
        if isinstance(node_id, Integral) and abs(int(node_id)) < 1 << 63:
            position = min(int(np.searchsorted(ids, int(node_id), sorter=order)), len(ids) - 1)
            if ids[point := int(order[position])] == node_id:
                return point
        raise OutsideMapError(
            f"The node {node!r:.60} is on no street of {self.info.source}. Check its id and type."
        )

    @cached_property
    def index(self) -> StreetIndex:
        """The index of the unchanged map, on which a stop finds the same door in every scenario."""
        return self.open_index._replace(edges=self.closed.unchanged_edges) if self.closed else self.open_index

    @cached_property
    def open_index(self) -> StreetIndex:
        """The index whose flags show what a scenario has closed or cut off."""
        return StreetIndex(self.boxes, self.streets.edges, self.streets.points, *self.obstacles)

    @cached_property
    def great_circle(self) -> Bound:
        positions = cartesian_m(*self.vertex_coordinates(np.arange(self.turns.graph.vertex_count)).T)
        return great_circle_bound(self.turns.graph, positions)

    def vertex_coordinates(self, vertices: Array) -> Array:
        """Return the (lat, lon) at which each vertex's edge begins."""
        directed = self.turns.vertex_edges[vertices]
        edges = self.streets.edges[edge_of(directed)]
        return self.streets.coordinates(
            np.where(is_against(directed), edges["last_point"], edges["first_point"])
        )

    def landmarks(self, count: int, selection: str, threads: int) -> Landmarks:
        """Choose and tabulate landmarks, on the largest network of public roads.

        A landmark behind a gate would add the gate's penalty to every cost, and bound little.
        """
        self.require_unchanged()
        turns = self.turns
        edges = self.streets.edges
        heads = np.column_stack((edges["end"], edges["start"])).ravel()
        is_open_edge = turns.directed_edges["access"] == Permission.OPEN
        is_open_junction = turns.junctions["access"] == Permission.OPEN
        is_open = is_open_edge & is_open_junction[heads]
        is_public = is_open[turns.vertex_edges]
        labels, lengths = strong_components(self.streets, turns, is_public if is_public.any() else None)
        return build_landmarks(
            turns.graph, np.flatnonzero(labels == lengths.argmax()), count, selection, threads
        )

    def sections(self) -> Sections:
        """Return the arrays that a file holds of this network, by section."""
        return {
            "streets": self.streets.arrays(),
            "turns": self.turns.arrays(),
            "index": {"boxes": self.boxes},
            "user_graph": self.user_graph.arrays() if self.user_graph else {},
            "closed": self.closed.arrays(self.streets) if self.closed else {},
            "timed": self.timed.arrays() if self.timed else {},
            "traffic": self.traffic.arrays() if self.traffic else {},
            "heights": self.heights.arrays() if self.heights else {},
            "land": self.land.arrays() if self.land else {},
            "places": self.places.arrays() if self.places else {},
            "tags": self.tags.arrays() if self.tags else {},
            "weighting": self.weighting.arrays() if self.weighting else {},
            "obstacles": self.obstacles.arrays(),
            "entrances": self.entrances.arrays() if self.entrances else {},
            **self.info.sections(),
        }
