"""Streets and their turn graph, for one profile and metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from router.core.arrays import Array
from router.core.geometry import E7, cartesian_m
from router.core.store import Reader, Sections
from router.graph.snap import StreetIndex, index_streets
from router.graph.streets import WELL_CONNECTED, Streets
from router.graph.turns import TurnGraph, components
from router.search.bounds import Bound, great_circle_bound
from router.search.landmarks import Landmarks, choose_landmarks, tabulate

METRICS = ("time", "distance")
LARGE_COMPONENT_VERTICES = 1000


@dataclass(frozen=True, eq=False)
class Network:
    streets: Streets
    turns: TurnGraph
    facts: dict[str, Any]  # its source, profile and metric, and what the import dropped

    @classmethod
    def of(cls, streets: Streets, turns: TurnGraph, facts: dict[str, Any]) -> "Network":
        """Make a network of new streets, marking the edges from which one can get far and back."""
        network = cls(streets, turns, facts)
        labels, lengths = network._components
        sizes = np.bincount(labels)
        is_large = (sizes >= LARGE_COMPONENT_VERTICES) | ((lengths == lengths.max()) & (sizes > 1))
        streets.edges["flags"] &= ~np.uint32(WELL_CONNECTED)
        streets.edges["flags"][turns.vertex_edges[is_large[labels]] // 2] |= WELL_CONNECTED
        return network

    @cached_property
    def _components(self) -> tuple[Array, Array]:
        """Return each vertex's strongly connected component, and each component's length (0 if lone)."""
        tails, heads, _ = self.turns.graph.arc_list()
        labels = components(self.turns.graph.vertex_count, tails, heads, "strong")
        lengths = np.bincount(labels, self.streets.edges["length_cm"][self.turns.vertex_edges // 2])
        return labels, lengths * (np.bincount(labels) > 1)

    @cached_property
    def bounds(self) -> tuple[float, ...]:
        """South, west, north and east."""
        lat, lon = self.streets.points["lat_e7"], self.streets.points["lon_e7"]
        return tuple(int(side) / E7 for side in (lat.min(), lon.min(), lat.max(), lon.max()))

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
        """Choose landmarks without penalties, or they would hide behind gates; tabulate the real costs."""
        graph = self.turns.graph
        labels, lengths = self._components
        measure = "length_cm" if self.facts["metric"] == "distance" else "duration_ms"
        plain = graph.with_costs(self.turns.measures[measure])
        vertices = choose_landmarks(
            plain, np.flatnonzero(labels == lengths.argmax()), count, selection, threads
        )
        return tabulate(graph, vertices, selection, threads)

    def sections(self) -> Sections:
        return {"streets": self.streets.arrays(), "turns": self.turns.arrays()}

    @classmethod
    def read(cls, file: Reader) -> "Network":
        streets = Streets.read(file.section("streets"))
        if not all(isinstance(file.facts.get(fact), str) for fact in ("source", "profile", "metric")):
            raise file.damaged("it does not say what it holds")
        return cls(streets, TurnGraph.read(file.section("turns"), streets), file.facts)
