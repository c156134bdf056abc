"""Joining ways and houses of one name into streets, and finding where streets cross."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from router.core.arrays import Array, Numbering, offsets, ranges, records
from router.core.geometry import E7, METRES_PER_E7, great_circle_m, lon_scale
from router.geocode.index.records import FEATURE, Rank
from router.geocode.parse.tokens import name_spellings
from router.graph.extract import Ways, positions_in
from router.importer.addresses.objects import Objects, StreetWays
from router.importer.outlines import placed_ways
from router.storage.packed import PackedTexts
from router.storage.scratch import blocks, spilled

BATCH_PIECES = 1 << 14
# Pieces in the same or adjoining cells of a grid are one street. Within a village the cells are wider.
CELL_M = 120
VILLAGE_CELL_M = 400


class Pieces:
    """The pieces of streets, which are the named ways followed by the houses, and the street of each."""

    def __init__(self, objects: Objects, texts: PackedTexts, villages: Array) -> None:
        self._ways = objects.ways
        self._points = objects.points_e7
        self._way_count = way_count = len(objects.ways.names)
        self._items = spilled(np.concatenate((np.arange(way_count, dtype=np.int32), objects.house_items)))
        self._names = spilled(np.concatenate((objects.ways.names, objects.houses["street"])))
        self._street = self._joined(_spelling_numbers(texts, self._names), villages)
        self.street_of_way = self._street[:way_count]
        self.street_of_house = self._street[way_count:]

    def _shapes(self, pieces: Array) -> tuple[Array, Array]:
        """Return two arrays about all the points of these pieces: the position in `pieces`, and the point."""
        ways = np.flatnonzero(pieces < self._way_count)
        houses = np.flatnonzero(pieces >= self._way_count)
        starts = self._ways.first[pieces[ways]]
        counts = self._ways.first[pieces[ways] + 1] - starts
        points = self._ways.points_e7[ranges(starts, counts)], self._points[self._items[pieces[houses]]]
        return np.concatenate((ways.repeat(counts), houses)), np.concatenate(points)

    def _joined(self, spellings: Array, villages: Array) -> Array:
        """Return the street of each piece. Streets are numbered in the order of their first pieces."""
        first_piece = np.empty(len(spellings), np.int32)
        for pieces in _batches(spellings):
            names = spellings[pieces].astype(np.int64)
            street = join_pieces(*self._shapes(pieces), names - names[0], villages[self._items[pieces]])
            first_piece[pieces] = pieces[np.unique(street, return_index=True)[1]][street]
        is_first = np.zeros(len(spellings), bool)
        is_first[first_piece] = True
        return spilled(is_first.cumsum(dtype=np.int32)[first_piece] - 1)

    def streets(self, localities: Array) -> tuple[Array, Array, Array]:
        """Return the streets' FEATURE records, and the item and the street of each spot.

        A street has a *spot* in each locality that it passes: the piece there that is nearest to its middle.
        """
        tables = [np.empty(0, FEATURE)]
        spots = [np.empty(0, np.int64)]
        for pieces in _batches(self._street):
            street = (self._street[pieces] - self._street[pieces[0]]).astype(np.int64)
            items = self._items[pieces]
            lat, lon = self._points[items].T / E7
            mid_lat, mid_lon = (np.bincount(street, axis) / np.bincount(street) for axis in (lat, lon))
            off_centre_m = great_circle_m(lat, lon, mid_lat[street], mid_lon[street])
            order = np.lexsort((off_centre_m, pieces >= self._way_count, street))
            central = order[street[order].searchsorted(np.arange(len(mid_lat)))]
            owners, points = self._shapes(pieces)
            point_lat, point_lon = points.T / E7
            centres = central[street[owners]]
            radius_m = np.zeros(len(central))
            np.maximum.at(
                radius_m, street[owners], great_circle_m(point_lat, point_lon, lat[centres], lon[centres])
            )
            name = self._names[pieces[central]]
            tables.append(
                records(FEATURE, len(name), name=name, street=name, rank=Rank.STREET, radius_m=radius_m)
            )
            stretch = street[order] << 32 | localities[items[order]]
            spots.append(pieces[order[np.sort(np.unique(stretch, return_index=True)[1])]])
        chosen = np.concatenate(spots)
        return np.concatenate(tables), self._items[chosen], self._street[chosen]


def _spelling_numbers(texts: PackedTexts, names: Array) -> Array:
    """Return a number for each name, which those with the same first spelling share."""
    keys = Numbering()
    number_of = np.zeros(len(texts), np.int32)
    for name in np.unique(names).tolist():
        spellings = name_spellings(texts[name])
        number_of[name] = keys["".join(spellings[0]) if spellings else ""]
    numbers: Array = number_of[names]
    return numbers


def _batches(groups: Array) -> Iterator[Array]:
    """Yield the positions of all the values in order of value, in batches that never part equal ones."""
    order = groups.argsort(kind="stable")
    first = offsets(np.bincount(groups))
    cuts = first[first.searchsorted(np.arange(0, len(groups), BATCH_PIECES))]
    for start, end in pairwise(np.unique(np.append(cuts, len(groups))).tolist()):
        yield order[start:end]


def join_pieces(piece: Array, points: Array, names: Array, villages: Array) -> Array:
    """Return the street of each piece (a way or a house). Point i belongs to piece[i]."""
    local_names = np.unique(names << 32 | villages, return_inverse=True)[1]
    # A map may span many latitudes, so each name is flattened at its own, to the nearest degree.
    name = names[piece]
    degrees = points / E7
    middles = [np.rint(np.bincount(name, axis) / np.bincount(name).clip(1))[name] for axis in degrees.T]
    east = (degrees[:, 1] - middles[1]) * lon_scale(middles[0])
    flat_m = np.column_stack((degrees[:, 0], east)) * E7 * METRES_PER_E7
    links = np.hstack(
        [_links(piece, flat_m, names, CELL_M), _links(piece, flat_m, local_names, VILLAGE_CELL_M)]
    )
    graph = coo_matrix((np.ones(links.shape[1], bool), (links[0], links[1])), (len(names), len(names)))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _links(piece: Array, flat_m: Array, names: Array, cell_m: int) -> Array:
    """Return two rows of pieces, enough to connect all of one name that lie in adjoining cells."""
    places = np.floor(flat_m / cell_m).astype(np.int64)
    row, column = (places - places.min(axis=0)).T + 1
    width = column.max() + 2
    cell = (names[piece] * (row.max() + 2) + row) * width + column
    fresh = np.append(True, (np.diff(cell) != 0) | (np.diff(piece) != 0))
    cell = cell[fresh]
    piece = piece[fresh]
    cells, first, which = np.unique(cell, return_index=True, return_inverse=True)
    owner = piece[first]
    links = [np.stack((piece, owner[which]))]
    for step in (1, width - 1, width, width + 1):
        neighbour = cells.searchsorted(cells + step) % len(cells)
        found = cells[neighbour] == cells + step
        links.append(np.stack((owner[found], owner[neighbour[found]])))
    return np.hstack(links)


def crossing_entries(streets: StreetWays, street_of_way: Array, all_ways: Ways) -> tuple[Array, Array, Array]:
    """Return the entries of `streets` at which streets meet, their ways, and a number for each meeting."""
    nodes = streets.node_ids.copy()
    ring_nodes, stand_ins = _roundabouts(all_ways)
    for block in blocks(len(nodes)):
        position = positions_in(ring_nodes, nodes[block])
        nodes[block][position >= 0] = stand_ins[position[position >= 0]]
    ordered = np.sort(nodes)
    shared = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
    del ordered
    is_shared = [positions_in(shared, nodes[block]) >= 0 for block in blocks(len(nodes))]
    entries = np.flatnonzero(np.concatenate(is_shared))
    junction = shared.searchsorted(nodes[entries])
    ways = streets.first.searchsorted(entries, "right") - 1
    kept = np.unique(junction << 32 | street_of_way[ways], return_index=True)[1]
    kept = kept[np.bincount(junction[kept])[junction[kept]] > 1]
    return entries[kept], ways[kept], np.unique(junction[kept], return_inverse=True)[1]


def _roundabouts(ways: Ways) -> tuple[Array, Array]:
    """Return the nodes of roundabouts, and for each the one node that stands for its whole ring.

    Streets that enter one roundabout meet there, though they share no node.
    """
    rings = placed_ways(ways.subset(ways.tags.has("junction")))
    nodes, which = np.unique(rings.node_ids, return_inverse=True)
    starts = np.repeat(which[rings.first[:-1]], np.diff(rings.first))
    graph = coo_matrix((np.ones(len(which), bool), (which, starts)), (len(nodes), len(nodes)))
    ring = connected_components(graph, directed=False)[1]
    return nodes, nodes[np.unique(ring, return_index=True)[1]][ring]
