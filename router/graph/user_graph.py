"""What is kept of a user's own graph beside the streets made from it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np

from router.core.arrays import Array, Strings
from router.core.errors import InputError
from router.core.store import Reader
from router.graph.streets import Streets


@dataclass(frozen=True, eq=False)
class UserGraph:
    nodes: Sequence[Hashable]  # Streets.node_ids are indices into this; those between nodes are negative
    weights: Array  # of each directed edge, as given
    cost_per_weight: float  # an edge's cost is its weight times this, rounded down

    @cached_property
    def index_of(self) -> dict[Hashable, int]:
        return {node: index for index, node in enumerate(self.nodes)}

    def arrays(self) -> dict[str, Array | Strings]:
        numbers: dict[str, Array | Strings] = {
            "weights": self.weights,
            "scale": np.array([self.cost_per_weight]),
        }
        if all(isinstance(node, Integral) and abs(int(node)) < 1 << 63 for node in self.nodes):
            return numbers | {"nodes": np.array(self.nodes, np.int64)}
        if all(isinstance(node, str) for node in self.nodes):
            return numbers | {"names": Strings.of(map(str, self.nodes))}
        raise InputError(
            "Only a graph whose nodes are all integers or all strings can be saved. "
            "Relabel it with networkx.convert_node_labels_to_integers."
        )

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "UserGraph":
        nodes = (file.strings("names") if file.has("names") else file.array("nodes", "<i8")).tolist()
        weights, scale = file.array("weights", "<f8", 2 * len(streets.edges)), file.array("scale", "<f8", 1)
        if file.is_new:
            file.require(np.asarray(streets.node_ids).max() < len(nodes), "nodes")
            file.require((weights >= 0).all() and 0 < scale[0] < np.inf, "weights")
        return cls(nodes, weights, float(scale[0]))
