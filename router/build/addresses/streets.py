"""Joining ways and houses of one name into streets, and finding where streets cross."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from router.core.arrays import Array
from router.core.geometry import E7, METRES_PER_E7
from router.graph.extract import Ways

# Pieces in the same or adjoining cells of a grid are one street. Within a village the cells are wider.
CELL_M, VILLAGE_CELL_M = 120, 400


def join_pieces(piece: Array, points: Array, names: Array, villages: Array) -> Array:
    """Return the street of each piece (a way or a house). Point i belongs to piece[i]."""
    if not len(names):
        return names
    local_names = np.unique(names << 32 | villages, return_inverse=True)[1]
    narrowing = np.cos(np.radians(np.median(points[:, 0]) / E7))
    flat_m = (points - points.min(axis=0)) * (METRES_PER_E7, METRES_PER_E7 * narrowing)
    links = np.hstack(
        [_links(piece, flat_m, names, CELL_M), _links(piece, flat_m, local_names, VILLAGE_CELL_M)]
    )
    graph = coo_matrix((np.ones(links.shape[1], bool), (links[0], links[1])), (len(names), len(names)))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _links(piece: Array, flat_m: Array, names: Array, cell_m: int) -> Array:
    """Return two rows of pieces, enough to connect all of one name that lie in adjoining cells."""
    row, column = (flat_m / cell_m).astype(np.int64).T + 1
    width = column.max() + 2
    cell = (names[piece] * (row.max() + 2) + row) * width + column
    fresh = np.append(True, (np.diff(cell) != 0) | (np.diff(piece) != 0))
    cell, piece = cell[fresh], piece[fresh]
    cells, first, which = np.unique(cell, return_index=True, return_inverse=True)
    owner = piece[first]
    links = [np.stack((piece, owner[which]))]
    for step in (1, width - 1, width, width + 1):
        neighbour = cells.searchsorted(cells + step) % len(cells)
        found = cells[neighbour] == cells + step
        links.append(np.stack((owner[found], owner[neighbour[found]])))
    return np.hstack(links)


def crossing_entries(streets: Ways, street_of_entry: Array, all_ways: Ways) -> tuple[Array, Array]:
    """Return the entries of `streets.node_ids` at which streets meet, and a number for each meeting."""
    nodes = streets.node_ids
    # Streets that enter one roundabout meet there, though they share no node.
    rings = all_ways.subset(np.array([w for w, tags in enumerate(all_ways.tags) if "junction" in tags], int))
    if len(rings):
        ring_nodes, which = np.unique(rings.node_ids, return_inverse=True)
        starts = np.repeat(which[rings.first[:-1]], np.diff(rings.first))
        graph = coo_matrix((np.ones(len(which), bool), (which, starts)), (len(ring_nodes), len(ring_nodes)))
        ring = connected_components(graph, directed=False)[1]
        stand_in = ring_nodes[np.unique(ring, return_index=True)[1]][ring]
        position = ring_nodes.searchsorted(nodes) % len(ring_nodes)
        nodes = np.where(ring_nodes[position] == nodes, stand_in[position], nodes)
    junction = np.unique(nodes, return_inverse=True)[1]
    shared = np.flatnonzero(np.bincount(junction)[junction] > 1)
    entries = shared[np.unique(junction[shared] << 32 | street_of_entry[shared], return_index=True)[1]]
    entries = entries[np.bincount(junction[entries])[junction[entries]] > 1]
    return entries, junction[entries]
