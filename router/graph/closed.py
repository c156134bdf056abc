"""What a scenario remembers of the streets that it closes, so that a stop on one can keep its door.

In a scenario's turn graph, closed edges and the turns on and off them cost UNREACHABLE, so no search passes.
A trip that begins or ends there still has to walk along them (see engine/walks.py), at no less than their old
cost. So their old costs are kept here.
"""

from dataclasses import dataclass

import numpy as np

from router.core.arrays import Array, records
from router.graph.streets import Streets
from router.graph.turns import TurnGraph
from router.storage.store import Reader

# `at` is a directed edge, or for a turn an entry of graph.arcs in a FORWARD slot. `penalty` is its old cost
# less the cost of its old duration, which stays true when traffic later changes that duration.
PENALTY = np.dtype([("at", "<u4"), ("penalty", "<i8")])
_OLD_FLAGS = np.dtype([("at", "<u4"), ("flags", "<u4")])


@dataclass(frozen=True, eq=False)
class ClosedStreets:
    unchanged_edges: Array  # the streets' EDGEs with the flags that they had before any closure
    walkable: Array  # a PENALTY for each directed edge that may be walked, sorted
    turns: Array  # a PENALTY for each turn from or onto those edges, sorted

    def with_more(self, walkable: Array, turns: Array) -> "ClosedStreets":
        """Return these closures with further PENALTYs. An edge or a turn keeps the first that it got."""
        return ClosedStreets(
            self.unchanged_edges, _merged(self.walkable, walkable), _merged(self.turns, turns)
        )

    @classmethod
    def none(cls, streets: Streets) -> "ClosedStreets":
        return cls(streets.edges, np.empty(0, PENALTY), np.empty(0, PENALTY))

    def arrays(self, streets: Streets) -> dict[str, Array]:
        flags = self.unchanged_edges["flags"]
        changed = np.flatnonzero(flags != streets.edges["flags"])
        old_flags = records(_OLD_FLAGS, len(changed), at=changed, flags=flags[changed])
        return {"old_flags": old_flags, "walkable": self.walkable, "turns": self.turns}

    @classmethod
    def read(cls, file: Reader, streets: Streets, turns: TurnGraph) -> "ClosedStreets":
        old_flags = file.array("old_flags", _OLD_FLAGS, below={"at": len(streets.edges)})
        unchanged_edges = streets.edges.copy()
        unchanged_edges["flags"][old_flags["at"]] = old_flags["flags"]
        return cls(unchanged_edges, np.empty(0, PENALTY), np.empty(0, PENALTY)).with_more(
            file.array("walkable", PENALTY, below={"at": len(turns.directed_edges)}),
            file.array("turns", PENALTY, below={"at": len(turns.graph.arcs)}),
        )


def _merged(earlier: Array, later: Array) -> Array:
    both = np.concatenate((earlier, later))
    merged: Array = both[np.unique(both["at"], return_index=True)[1]]
    return merged
