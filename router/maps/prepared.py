"""A map with everything precomputed for it, which is what a `.router` file holds.

The hierarchy is optional. `LazyHierarchy` builds one when it is needed: by contraction or, for a scenario, by
repairing the hierarchy of the map that the scenario was made from.
"""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from router.core.arrays import Array
from router.core.files import PathLike
from router.core.threads import Lock
from router.core.version import VERSION
from router.geocode.geocoder import Geocoder
from router.geocode.index.tables import Tables
from router.graph.info import MapInfo
from router.graph.land import Land
from router.graph.network import Network
from router.graph.obstacles import NO_OBSTACLES, Obstacles
from router.graph.recosting import landmarks_for_any_time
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
from router.graph.streets import Streets, read_boxes
from router.graph.turns import NO_TIMED_RULES, TimedRules, TurnGraph
from router.search.ch.query import Hierarchy
from router.search.landmarks import Landmarks, check_landmark_options, default_landmark_count
from router.storage import store

Section = TypeVar("Section")

# An *effort* is the time that getting a hierarchy takes, as a share of the time of a contraction. A repair
# takes MIN_EFFORT if one arc has changed and MAX_EFFORT if all have. In between, it grows about as the cube
# root of their number.
MIN_EFFORT = 0.025
MAX_EFFORT = 0.3
SLIGHT_EFFORT = 0.05  # a repair after closing a few streets
MODEST_EFFORT = 0.12  # a repair after closing a district, or every motorway


class LazyHierarchy:
    """A network and, once it is built, its hierarchy. All the scenarios of one map share that map's.

    Args:
        built: The hierarchy, if there is one already.
        earlier: That of a network with the same graph and other costs, which this one can be repaired from.
    """

    def __init__(self, network: Network, built: Hierarchy | None, earlier: "LazyHierarchy | None") -> None:
        self._network = network
        self._built = built
        self._lock = Lock()
        self._earlier = None if built else earlier
        self._changed_share: float | None = None

    def for_scenarios(self) -> "LazyHierarchy":
        """Return the hierarchy that new scenarios should repair: the earlier one if this one barely differs.

        The earlier one is also chosen if it is itself still unbuilt and waits on another. So a long chain of
        scenarios keeps at most two unbuilt ancestors in memory.
        """
        earlier = self._earlier
        if earlier and (earlier._earlier or self._repair_effort(earlier) < SLIGHT_EFFORT):
            return earlier
        return self

    def is_ready_within(self, effort: float) -> bool:
        """Tell whether getting the hierarchy would take no more than this effort.

        An effort below MIN_EFFORT is refused at once, without comparing the graphs.
        """
        return self._built is not None or (effort >= MIN_EFFORT and effort >= self._effort())

    def hierarchy(self, threads: int) -> Hierarchy:
        with self._lock:
            if self._built is None:
                self._built = self._build(threads)
                self._earlier = None
            return self._built

    def _build(self, threads: int) -> Hierarchy:
        from router.search.ch.contraction import contract
        from router.search.ch.repair import repair

        graph = self._network.turns.graph
        earlier = self._earlier
        # Repair even if the earlier map must be contracted first. For a modest change that takes only a
        # little longer, and the earlier hierarchy then serves further scenarios too.
        if earlier and (self._effort() < 1 or self._repair_effort(earlier) < MODEST_EFFORT):
            old = earlier.hierarchy(threads)
            old_graph = earlier._network.turns.graph
            measures = self._measures()
            changed = _differ(graph.arcs, old_graph.arcs) | _differ(measures, earlier._measures())
            if repaired := repair(old, old_graph, graph, measures, np.flatnonzero(changed)):
                return repaired
        return contract(graph, self._measures, threads)

    def _measures(self) -> Array:
        return self._network.turns.measures(self._network.streets.edges)

    def _effort(self) -> float:
        """Return the effort of the quicker way to a hierarchy: repair, or contraction."""
        earlier = self._earlier
        if self._built:
            return 0
        return min(earlier._effort() + self._repair_effort(earlier), 1) if earlier else 1

    def _repair_effort(self, earlier: "LazyHierarchy") -> float:
        if self._changed_share is None:
            changed = _differ(self._network.turns.graph.arcs, earlier._network.turns.graph.arcs)
            self._changed_share = np.count_nonzero(changed) / max(len(changed), 1)
        return MIN_EFFORT + (MAX_EFFORT - MIN_EFFORT) * float(np.cbrt(self._changed_share))


def _differ(some: Array, others: Array) -> Array:
    """Tell which records of two arrays differ. Each has eight bytes, and is compared as one number."""
    differ: Array = some.view(np.int64) != others.view(np.int64)
    return differ


@dataclass(frozen=True, eq=False)
class Prepared:
    """A network with its address index, its landmarks and perhaps a hierarchy."""

    network: Network
    addresses: Geocoder
    landmarks: Landmarks
    hierarchy: Hierarchy | None = None
    # In a scenario whose costs only rose, the earlier map's hierarchy, which A* uses as a bound. Never saved.
    guide: Hierarchy | None = None
    # In a scenario, the hierarchy that its own is repaired from. Never saved.
    repair_from: LazyHierarchy | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without `repair_from`, which would add a whole second map."""
        return Prepared, (self.network, self.addresses, self.landmarks, self.hierarchy, self.guide)

    def write(self, path: PathLike, cache_dir: PathLike | None = None) -> None:
        with self.writing(path, cache_dir):
            pass

    @contextmanager
    def writing(self, path: PathLike, cache_dir: PathLike | None = None) -> Iterator[store.Writer]:
        """Write this map, and yield the writer, so that further sections can follow."""
        self.network.require_unchanged()
        facts = self.network.info.as_dict()
        facts |= {"landmark_selection": self.landmarks.selection, "written_by": VERSION}
        tables: dict[str, Any] = {
            "addresses": self.addresses,
            "landmarks": self.landmarks,
            "hierarchy": self.hierarchy,
        }
        with store.writing(path, facts, cache_dir) as writer:
            writer.add(self.network.sections())
            writer.add({name: table.arrays() for name, table in tables.items() if table is not None})
            # Drop these references, so that the caller can free the arrays and map them from the file
            # instead.
            del self, tables
            yield writer

    @classmethod
    def read(cls, path: Path, cache_dir: PathLike | None = None) -> "Prepared":
        with store.reading(path, cache_dir) as file:
            return cls.of_file(file)

    @classmethod
    def of_file(cls, file: store.Reader) -> "Prepared":
        if file.version == 1:
            from router.maps import format_1

            file = format_1.as_format_2(file)
        streets = Streets.read(file.section("streets"))
        turns = TurnGraph.read(file.section("turns"), streets)
        index = file.section("addresses")
        addresses = format_1.geocoder(index) if file.version == 1 else Geocoder(Tables.read(index))

        def optional(name: str, read: Callable[..., Section], *context: Any) -> Section | None:
            return read(file.section(name), *context) if file.has(name) else None

        # Asking for the address tables would pack those of format 1, which has no places.
        text_count = len(addresses.tables.texts) if file.has("places") else 0
        network = Network(
            streets=streets,
            turns=turns,
            info=MapInfo.read(file),
            boxes=read_boxes(file.section("index"), len(streets.edges)),
            user_graph=optional("user_graph", UserGraph.read, streets),
            file=file.mapped,
            land=optional("land", Land.read),
            closed=optional("closed", ClosedStreets.read, streets, turns),
            timed=optional("timed", TimedRules.read, turns),
            heights=optional("heights", Heights.read, streets),
            places=optional("places", PlaceTable.read, text_count),
            tags=optional("tags", WayTags.read, streets),
            weighting=optional("weighting", Weighting.read, streets),
            obstacles=optional("obstacles", Obstacles.read) or NO_OBSTACLES,
            entrances=optional("entrances", Entrances.read),
            traffic=optional("traffic", Traffic.read, streets),
        )
        landmarks = Landmarks.read(file.section("landmarks"), turns.graph)
        hierarchy = optional("hierarchy", Hierarchy.read, turns.graph.vertex_count)
        return cls(network, addresses, landmarks, hierarchy)

    def with_landmarks(self, count: int | None, selection: str, threads: int) -> "Prepared":
        """Return this map with these landmark options, choosing anew only if its own differ."""
        if count is None:
            count = default_landmark_count(self.network.turns.graph.vertex_count)
        check_landmark_options(count, selection)
        if (len(self.landmarks.vertices), self.landmarks.selection) == (count, selection):
            return self
        return dataclasses.replace(
            self, landmarks=landmarks_for_any_time(self.network, count, selection, threads)
        )

    def recosted(self, network: Network, landmarks: Landmarks | None = None) -> "Prepared":
        """Return the map of a network that has this one's graph with other costs.

        If costs have only risen, this map's landmarks and hierarchy still give valid bounds. If any has
        fallen, the caller must pass new landmarks.
        """
        guide = None if landmarks else self.hierarchy or self.guide
        repair_from = self._lazy_hierarchy.for_scenarios()
        return Prepared(
            network, self.addresses, landmarks or self.landmarks, guide=guide, repair_from=repair_from
        )

    def new_hierarchy(self, threads: int) -> Hierarchy:
        return self._lazy_hierarchy.hierarchy(threads)

    def hierarchy_pays(self, contractions: float) -> bool:
        """Tell whether a hierarchy is worth getting for a job as long as so many contractions."""
        return self._lazy_hierarchy.is_ready_within(contractions)

    @cached_property
    def _lazy_hierarchy(self) -> LazyHierarchy:
        return LazyHierarchy(self.network, self.hierarchy, self.repair_from)

    def describe(self) -> dict[str, Any]:
        """Return the facts that `Router.info` gives."""
        streets = self.network.streets
        turns = self.network.turns
        info = self.network.info
        self.network.require_unchanged()
        return {
            "source": info.source,
            "profile": info.profile.name,
            "metric": info.metric,
            "keeps_left": info.keeps_left,
            "scenario": info.scenario.changes,
            "learnt": info.learnt and dict(info.learnt),
            "elevation": self.network.heights.source[0] if self.network.heights else None,
            "bounds": list(self.network.bounds),
            "streets_km": round(int(streets.edges["length_cm"].sum()) / 100_000, 1),
            "junctions": len(turns.junctions),
            "edges": len(streets.edges),
            "vertices": turns.graph.vertex_count,
            "arcs": len(turns.graph.arcs) // 2,  # Each arc is stored at both its ends.
            "addresses": len(self.addresses),
            "landmarks": len(self.landmarks.vertices),
            "landmark_selection": self.landmarks.selection,
            "hierarchy_arcs": len(self.hierarchy.upward.arcs) if self.hierarchy else None,
            "restrictions_applied": info.restrictions_applied,
            "restrictions_dropped": {
                why: list(map(int, ids)) for why, ids in info.restrictions_dropped.items()
            },
            "unreadable_limits": dict(info.unreadable_limits),
            "unmatched_rules": list(info.unmatched_rules),
            **(self.network.timed.describe() if self.network.timed else NO_TIMED_RULES),
        }
