"""Our hierarchy on plain arrays, with the same calls as `RoutingKitPeer`. Importing this loads numba."""

from typing import NamedTuple

import numba
import numpy as np

from benchmarks.bare_graphs import BareGraph
from router.core.arrays import Array
from router.jit.kernels import OPTIONS, Bundle
from router.search.ch.contraction import contract
from router.search.ch.query import Hierarchy, search_hierarchy
from router.search.ch.transit import transit_table
from router.search.graph import MEASURE, SEED, UNREACHABLE, build_graph
from router.search.workspace import Workspace, new_workspace


class Parts(NamedTuple):
    hierarchy: Hierarchy
    transit: Array
    work: Workspace
    sources: Array
    targets: Array


@numba.njit
def _bundle(parts: Parts) -> Bundle[Parts]:
    """Bundle the parts. Router's own `bundle` would put this script's type into the users' cache on disk."""
    return Bundle(parts)


@numba.njit(**OPTIONS | {"_nrt": True})  # opening a bundle needs the runtime
def _search(bundled: Bundle[Parts], source: int, target: int) -> tuple[int, int]:
    parts = bundled.contents
    parts.sources[0].vertex = source
    parts.targets[0].vertex = target
    found = search_hierarchy(
        parts.hierarchy, parts.transit, parts.work, parts.sources, parts.targets, np.int64(UNREACHABLE)
    )
    return found[0], found[1]


class BareSearch:
    def __init__(self, arrays: BareGraph) -> None:
        graph, _ = build_graph(len(arrays.points), arrays.tails, arrays.heads, arrays.costs)
        hierarchy = contract(graph, lambda: np.zeros(len(graph.arcs), MEASURE))
        work = new_workspace(graph.vertex_count, max(len(graph.arcs), len(hierarchy.upward.arcs)))
        self.parts = Parts(
            hierarchy, transit_table(hierarchy.upward), work, np.zeros(1, SEED), np.zeros(1, SEED)
        )
        self.bundled = _bundle(self.parts)
        self.vertices = work.path

    def path(self, source: int, target: int) -> tuple[int, list[int]]:
        """Return the cost and the vertices, as a list since RoutingKit pays for making one."""
        cost, length = _search(self.bundled, source, target)
        return cost, self.vertices[:length].tolist()
