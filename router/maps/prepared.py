"""A map with everything precomputed for it: what a `.router` file holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from router.core import store
from router.core.files import PathLike
from router.core.version import VERSION
from router.geocode.index import Addresses
from router.graph.info import MapInfo
from router.graph.network import Network
from router.graph.streets import Streets
from router.graph.turns import TurnGraph
from router.graph.user_graph import UserGraph
from router.maps import format_1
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
        info = self.network.info.as_dict()
        facts = info | {
            "profile": self.network.info.profile.name,
            "rules": info["profile"],
            "landmark_selection": self.landmarks.selection,
            "written_by": VERSION,
        }
        tables: store.Sections = {"addresses": self.addresses.arrays(), "landmarks": self.landmarks.arrays()}
        hierarchy = self.hierarchy.arrays() if self.hierarchy else {}
        store.write(path, facts, {**self.network.sections(), **tables, "hierarchy": hierarchy})

    @classmethod
    def read(cls, path: Path) -> "Prepared":
        file = store.Reader(path)
        streets = Streets.read(file.section("streets"))
        turns = TurnGraph.read(file.section("turns"), streets)
        try:
            info = MapInfo.from_dict(format_1.info_fields(file.facts, streets, turns))
        except ValueError as error:
            raise file.damaged("what it states of itself is impossible") from error
        user_graph = UserGraph.read(file.section("user_graph"), streets) if file.has("user_graph") else None
        network = Network(streets, turns, info, user_graph)
        landmarks = Landmarks.read(file.section("landmarks"), network.turns.graph)
        vertex_count = network.turns.graph.vertex_count
        hierarchy = Hierarchy.read(file.section("hierarchy"), vertex_count) if file.has("hierarchy") else None
        return cls(network, Addresses.read(file.section("addresses")), landmarks, hierarchy)

    def describe(self) -> dict[str, Any]:
        streets, graph, info = self.network.streets, self.network.turns.graph, self.network.info
        return {
            "source": info.source,
            "profile": info.profile.name,
            "metric": info.metric,
            "keeps_left": info.keeps_left,
            "scenario": info.scenario,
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
            "restrictions_applied": info.restrictions_applied,
            "restrictions_dropped": info.restrictions_dropped,
        }
