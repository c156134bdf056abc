"""A map with everything precomputed for it: what a `.router` file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from router.core import store
from router.core.files import PathLike
from router.core.version import VERSION
from router.geocode.index import Addresses
from router.graph.network import Network
from router.search.ch.query import Hierarchy
from router.search.landmarks import Landmarks


@dataclass(frozen=True, eq=False)
class Prepared:
    network: Network
    addresses: Addresses
    landmarks: Landmarks
    hierarchy: Hierarchy | None = None
    guide: Hierarchy | None = None  # in a scenario, that of the map before its costs rose; never saved

    def write(self, path: PathLike) -> None:
        facts = self.network.facts | {
            "landmark_selection": self.landmarks.selection,
            "written_by": VERSION,
        }
        tables: store.Sections = {"addresses": self.addresses.arrays(), "landmarks": self.landmarks.arrays()}
        hierarchy = self.hierarchy.arrays() if self.hierarchy else {}
        store.write(path, facts, {**self.network.sections(), **tables, "hierarchy": hierarchy})

    @classmethod
    def read(cls, path: Path) -> "Prepared":
        file = store.Reader(path)
        network = Network.read(file)
        landmarks = Landmarks.read(file.section("landmarks"), network.turns.graph)
        vertex_count = network.turns.graph.vertex_count
        hierarchy = Hierarchy.read(file.section("hierarchy"), vertex_count) if file.has("hierarchy") else None
        return cls(network, Addresses.read(file.section("addresses")), landmarks, hierarchy)

    def changed(self, avoid: Any, closed: Any, speeds: Mapping[int, float], threads: int) -> "Prepared":
        """Return a scenario. The tables of this map still bound its costs, if those have only risen."""
        from router.engine.closures import edges_named
        from router.engine.scenario import change

        named = partial(edges_named, self.network, self.addresses.tables)
        network, landmarks = change(self.network, avoid, closed, speeds, named), self.landmarks
        rises = network.turns.graph.arcs["cost"] - self.network.turns.graph.arcs["cost"]
        if rises.min(initial=0) >= 0:
            return Prepared(network, self.addresses, landmarks, guide=self.hierarchy or self.guide)
        return Prepared(
            network, self.addresses, network.landmarks(len(landmarks.vertices), landmarks.selection, threads)
        )

    def describe(self) -> dict[str, Any]:
        streets, graph, facts = self.network.streets, self.network.turns.graph, self.network.facts
        return {
            **{name: facts[name] for name in ("source", "profile", "metric", "keeps_left")},
            "scenario": facts.get("scenario", []),
            "bounds": list(self.network.bounds),
            "streets_km": round(int(streets.edges["length_cm"].sum()) / 100_000, 1),
            "junctions": streets.junction_count,
            "edges": len(streets.edges),
            "vertices": graph.vertex_count,
            "arcs": len(graph.arcs) // 2,
            "addresses": len(self.addresses),
            "landmarks": len(self.landmarks.vertices),
            "landmark_selection": self.landmarks.selection,
            "hierarchy_arcs": len(self.hierarchy.upward.arcs) if self.hierarchy else None,
            **{name: facts[name] for name in ("restrictions_applied", "restrictions_dropped")},
        }
