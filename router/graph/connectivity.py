"""Finding the edges of a *main network*: one in which a traveller can get far and come back.

A main network is a strongly connected component of the turn graph that has many vertices, or else the
greatest length. Its edges have the flag WELL_CONNECTED, and stops prefer them.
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
    """Return each vertex's component among the `usable` vertices, and each component's length in cm."""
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
    """Set WELL_CONNECTED on the edges of main networks, and clear it on all others."""
    labels, lengths = strong_components(streets, turns)
    streets.edges["flags"] &= ~np.uint32(WELL_CONNECTED)
    streets.edges["flags"][edge_of(turns.vertex_edges[are_main(labels, lengths)[labels]])] |= WELL_CONNECTED


def unmark_cut_off(streets: Streets, turns: TurnGraph, edges: Array) -> None:
    """After closures, clear WELL_CONNECTED on those of these sorted edges that have left the main network.

    Only these edges are examined. All other well-connected edges are assumed to stay so, and are merged into
    a single vertex, `beyond`.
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
        is_linked = is_near | (flags[edge_of(turns.vertex_edges[others])] & WELL_CONNECTED > 0)
        is_linked &= turns.graph.arcs["cost"][arcs] < UNREACHABLE
        ends = np.array([owners[is_linked], np.where(is_near, positions, beyond)[is_linked]])
        links.append(ends if side == FORWARD else ends[::-1])
    tails, heads = np.hstack(links)
    labels = components(beyond + 1, tails, heads, "strong")
    own_edges = edge_of(turns.vertex_edges[vertices])
    is_main = are_main(labels, _lengths(labels, np.append(streets.edges["length_cm"][own_edges], 0)))
    is_main[labels[beyond]] = True
    flags[np.setdiff1d(edges, own_edges[is_main[labels[:beyond]]])] &= ~np.uint32(WELL_CONNECTED)


def _lengths(labels: Array, lengths_cm: Array) -> Array:
    """Return each component's length. A single vertex counts as 0, since no trip can return to it."""
    lengths: Array = np.bincount(labels, lengths_cm) * (np.bincount(labels) > 1)
    return lengths


def are_main(labels: Array, lengths: Array) -> Array:
    """Tell which components are main networks."""
    is_large = np.bincount(labels) >= LARGE_COMPONENT_VERTICES
    is_longest = (lengths == lengths.max()) & (lengths > 0)
    is_main: Array = is_large | is_longest
    return is_main
