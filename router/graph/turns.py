"""The turn graph: a vertex means "about to enter this directed edge", and an arc is a legal turn.

So the arc from e to f costs the whole of e plus the turn. An edge that lies inside a restriction over
several edges gets one more vertex for each way of arriving that matters.
"""

from typing import Literal, NamedTuple

import numpy as np

from router.core.arrays import Array, offsets
from router.core.store import Reader
from router.graph.access import Access
from router.graph.streets import Streets
from router.search.graph import MEASURE, UNREACHABLE, Graph

# One for each directed edge. Its vertices are consecutive, the plain one first; a closed edge has none.
DIRECTED_EDGE = np.dtype(
    [
        ("cost", "<i4"),
        ("duration_ms", "<i4"),
        ("entry_cost", "<i4"),  # the penalty for coming onto it from a public road
        ("first_vertex", "<u4"),
        ("vertex_count", "<i2"),
        ("access", "u1"),
        ("pushed", "u1"),
    ]
)
# Junctions on different islands have no street between them in any direction.
JUNCTION = np.dtype([("first_exit", "<u4"), ("exit_count", "<u4"), ("island", "<u4"), ("access", "<u4")])


class TurnGraph(NamedTuple):
    graph: Graph
    measures: Array  # the duration and length of each entry of graph.arcs
    vertex_edges: Array  # the directed edge of each vertex
    directed_edges: Array
    junctions: Array
    exits: Array  # the directed edges that leave each junction, closed ones too

    def arrays(self) -> dict[str, Array]:
        arrays = self._asdict()
        arrays["passages"] = arrays.pop("directed_edges")
        return arrays.pop("graph")._asdict() | arrays  # type: ignore[no-any-return]

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "TurnGraph":
        directed_count = 2 * len(streets.edges)
        limits = dict.fromkeys(("cost", "duration_ms", "entry_cost"), UNREACHABLE + 1)
        directed_edges = file.array(
            "passages",
            DIRECTED_EDGE,
            directed_count,
            below=limits | {"access": len(Access), "vertex_count": 1 << 15},
        )
        counts = directed_edges["vertex_count"]
        file.require(np.array_equal(directed_edges["first_vertex"], offsets(counts)[:-1]), "passages")
        vertex_edges = file.array("vertex_edges", "<u4", int(counts.sum()))
        file.require(
            np.array_equal(vertex_edges, np.repeat(np.arange(directed_count), counts)), "vertex_edges"
        )
        graph = Graph.read(file, len(vertex_edges))
        measures = file.array(
            "measures", MEASURE, len(graph.arcs), below=dict.fromkeys(MEASURE.names or (), 1 << 31)
        )
        junctions = file.array("junctions", JUNCTION, streets.junction_count, below={"access": len(Access)})
        exit_counts = junctions["exit_count"]
        file.require(np.array_equal(junctions["first_exit"], offsets(exit_counts)[:-1]), "junctions")
        exits = file.array("exits", "<u4", directed_count, below=directed_count)
        file.require(exit_counts.sum() == directed_count and np.bincount(exits).max() == 1, "exits")
        return cls(graph, measures, vertex_edges, directed_edges, junctions, exits)


def components(count: int, tails: Array, heads: Array, connection: Literal["weak", "strong"]) -> Array:
    """Label each of `count` nodes with its "weak" or "strong" component."""
    from scipy.sparse import csr_matrix  # slow to import, and not needed to open a prepared map
    from scipy.sparse.csgraph import connected_components

    links = csr_matrix((np.ones(len(tails)), (tails, heads)), shape=(count, count))
    labels: Array = connected_components(links, connection=connection)[1]
    return labels
