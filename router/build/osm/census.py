"""Telling that a file has lost its streets' nodes, though what is left of it reads without a fault."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from router.core.errors import MapFileError
from router.graph.extract import MISSING, Ways


class Census(NamedTuple):
    """How much of its streets a file gives a position. A node counts once for each street that passes it."""

    missing_nodes: int = 0
    nodes: int = 0
    missing_streets: int = 0  # those with no node at all
    streets: int = 0

    def counting(self, ways: Ways) -> "Census":
        """Return this census with more ways added."""
        is_street = ways.tags.has("highway")
        nodes = np.diff(ways.first)[is_street]
        placed = ways.count_in_each(ways.points_e7[:, 0] != MISSING)[is_street]
        return Census(
            missing_nodes=self.missing_nodes + int((nodes - placed).sum()),
            nodes=self.nodes + int(nodes.sum()),
            missing_streets=self.missing_streets + int((placed == 0).sum()),
            streets=self.streets + len(nodes),
        )

    def refuse_fragment(self, path: Path) -> None:
        """A clipped extract lacks the far ends of streets, however long, but holds part of every one."""
        lacks_most_nodes = 2 * self.missing_nodes > self.nodes
        if self.missing_streets > (0 if lacks_most_nodes else self.streets / 5):
            raise MapFileError(
                f"{path} is incomplete: it lacks {self.missing_nodes / self.nodes:.0%} of its streets' "
                f"nodes, and {self.missing_streets:,} of {self.streets:,} streets have none. If it was cut "
                "short, download it again, and if it was filtered, keep the nodes that ways refer to."
            )
