"""How a map comes by a hierarchy: by contraction, or by repairing that of the map that it was made from."""

import numpy as np

from router.core.arrays import Array
from router.core.threads import Lock
from router.graph.network import Network
from router.search.ch.contraction import contract
from router.search.ch.query import Hierarchy
from router.search.ch.repair import repair

# An effort is a time, as a share of that of a contraction. A repair takes the least if one arc has changed,
# and the most if all have. In between it grows about as the cube root of their number.
LEAST_EFFORT = 0.025
MOST_EFFORT = 0.3
SLIGHT_EFFORT = 0.05  # that of closing a few streets
MODEST_EFFORT = 0.12  # that of closing a district, or every motorway


class Basis:
    """A network and, once it is built, its hierarchy. All the scenarios of one map share that map's basis.

    Args:
        earlier: The basis of a network that has the same graph with other costs.
    """

    def __init__(self, network: Network, built: Hierarchy | None, earlier: "Basis | None") -> None:
        self._network = network
        self._built = built
        self._lock = Lock()
        self._earlier = None if built else earlier
        self._changed_share: float | None = None

    def for_scenarios(self) -> "Basis":
        """Return the basis for scenarios to repair. One much like an earlier one is not worth building.

        No more than two wait to be built in a row, so a long chain of scenarios holds only a few networks.
        """
        earlier = self._earlier
        if earlier and (earlier._earlier or self._repair_effort(earlier) < SLIGHT_EFFORT):
            return earlier
        return self

    def is_ready_within(self, effort: float) -> bool:
        """Tell whether `hierarchy` would take no more than this. A tiny effort is ruled out at no cost."""
        return self._built is not None or (effort >= LEAST_EFFORT and effort >= self._effort())

    def hierarchy(self, threads: int) -> Hierarchy:
        with self._lock:
            if self._built is None:
                self._built = self._build(threads)
                self._earlier = None
            return self._built

    def _build(self, threads: int) -> Hierarchy:
        graph = self._network.turns.graph
        earlier = self._earlier
        # If the earlier one must be contracted first, that costs a little more, and serves the next scenario.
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
        earlier = self._earlier
        if self._built:
            return 0
        return min(earlier._effort() + self._repair_effort(earlier), 1) if earlier else 1

    def _repair_effort(self, earlier: "Basis") -> float:
        if self._changed_share is None:
            changed = _differ(self._network.turns.graph.arcs, earlier._network.turns.graph.arcs)
            self._changed_share = np.count_nonzero(changed) / max(len(changed), 1)
        return LEAST_EFFORT + (MOST_EFFORT - LEAST_EFFORT) * float(np.cbrt(self._changed_share))


def _differ(some: Array, others: Array) -> Array:
    """Compare records of eight bytes, each as one number."""
    differ: Array = some.view(np.int64) != others.view(np.int64)
    return differ
