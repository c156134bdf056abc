"""Which edges belong to a main network: one from which a traveller can get far and back.

That is a strongly connected component of the turn graph which is large, or else the longest that there is.
"""

from typing import Literal

import numpy as np

from router.core.arrays import Array, ranges
from router.graph.streets import WELL_CONNECTED, Streets, directed_edge, edge_of
from router.graph.turns import TurnGraph
from router.search.graph import BACKWARD, FORWARD, UNREACHABLE, side_of, slot_of, vertex_of

LARGE_COMPONENT_VERTICES = 1000


def components(count: int, tails: Array, heads: Array, connection: Literal["weak", "strong"]) -> Array:
    """Label each of `count` nodes with its "weak" or "strong" component."""
    from scipy.sparse import csr_matrix  # slow to import, and not needed to open a prepared map
    from scipy.sparse.csgraph import connected_components

    links = csr_matrix((np.ones(len(tails)), (tails, heads)), shape=(count, count))
    labels: Array = connected_components(links, connection=connection)[1]
    return labels


def strong_components(streets: Streets, turns: TurnGraph, usable: Array | None = None) -> tuple[Array, Array]:
    """Return each vertex's component among the usable ones, and each component's length (0 if lone)."""
    graph = turns.graph
    slots = np.repeat(np.arange(len(graph.first) - 1, dtype=np.int32), np.diff(graph.first))
    kept = (side_of(slots) == FORWARD) & (graph.arcs["cost"] < UNREACHABLE)
    tails, heads = (vertex_of(ends[kept]).astype(np.int32) for ends in (slots, graph.arcs["to"]))
    del slots, kept
    if usable is not None:
        kept = usable[tails] & usable[heads]
        tails = tails[kept]
        heads = heads[kept]
    labels = components(graph.vertex_count, tails, heads, "strong")
    return labels, _lengths(labels, streets.edges["length_cm"][edge_of(turns.vertex_edges)])


def mark_main_networks(streets: Streets, turns: TurnGraph) -> None:
    labels, lengths = strong_components(streets, turns)
    streets.edges["flags"] &= ~np.uint32(WELL_CONNECTED)
    streets.edges["flags"][edge_of(turns.vertex_edges[_is_main(labels, lengths)[labels]])] |= WELL_CONNECTED


def unmark_cut_off(streets: Streets, turns: TurnGraph, edges: Array) -> None:
    """After closures, unmark those of these edges (in order) that are no longer of a main network.

    Every marked edge that is not among them is taken to be so still, and all those count as one vertex.
    """
    flags = streets.edges["flags"]
    directed = turns.directed_edges[directed_edge(edges[:, None], np.arange(2)).ravel()]
    vertices = ranges(directed["first_vertex"], directed["vertex_count"])
    beyond = len(vertices)
    links = []
    for side in (FORWARD, BACKWARD):
        arcs, owners = turns.graph.arcs_of(slot_of(vertices, side))
        others = vertex_of(turns.graph.arcs["to"][arcs])
        positions = vertices.searchsorted(others)
        is_near = vertices.take(positions, mode="clip") == others
        counts = is_near | (flags[edge_of(turns.vertex_edges[others])] & WELL_CONNECTED > 0)
        counts &= turns.graph.arcs["cost"][arcs] < UNREACHABLE
        ends = np.array([owners[counts], np.where(is_near, positions, beyond)[counts]])
        links.append(ends if side == FORWARD else ends[::-1])
    tails, heads = np.hstack(links)
    labels = components(beyond + 1, tails, heads, "strong")
    own_edges = edge_of(turns.vertex_edges[vertices])
    is_main = _is_main(labels, _lengths(labels, np.append(streets.edges["length_cm"][own_edges], 0)))
    is_main[labels[beyond]] = True
    flags[np.setdiff1d(edges, own_edges[is_main[labels[:beyond]]])] &= ~np.uint32(WELL_CONNECTED)


def _lengths(labels: Array, lengths_cm: Array) -> Array:
    lengths: Array = np.bincount(labels, lengths_cm) * (np.bincount(labels) > 1)
    return lengths


def _is_main(labels: Array, lengths: Array) -> Array:
    is_main: Array = (np.bincount(labels) >= LARGE_COMPONENT_VERTICES) | (
        (lengths == lengths.max()) & (lengths > 0)
    )
    return is_main
