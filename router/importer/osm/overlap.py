"""Mending the overlap of several files, where taking each object's latest version is not enough.

One file may hold less of a road than another, because it was trimmed at the file's rim or has been split
since. And an older file may hold what has been deleted since. A file does not say what it leaves out, so a
road is taken for deleted only where the newer file plainly covers the ground.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np

from router.core.arrays import Array, offsets
from router.graph.extract import KINDS, Extract, Nodes, Relations, Ways, positions_in
from router.importer.osm.batches import Gatherer, gathered
from router.importer.osm.inventory import Inventory, OsmFile
from router.storage.scratch import blocks

CELL_E7 = 25_000  # about 280 m from south to north
_ROW = 1 << 32  # what a step north adds to a cell's number


def reconciled(extract: Extract, inventory: Inventory, spares: dict[OsmFile, Ways]) -> Extract:
    """Return the extract with its roads at full length, and without what a newer file shows to be deleted.

    `spares` has each file's copies of the roads of which another file's copy counts.
    """
    ways = extract.ways
    relations = extract.relations
    for one, other in combinations(inventory.files, 2):
        if age := _compare_dates(one, other):
            newer, older = (one, other) if age > 0 else (other, one)
            if len(gone := _deleted_roads(ways, newer, older)):
                ways = gathered(ways, np.delete(np.arange(len(ways)), gone))
            relations = relations.subset(~_are_deleted_restrictions(relations, newer, older))
    for file, copies in spares.items():
        ways = _lengthened(ways, copies, file, inventory)
    return replace(extract, ways=ways, relations=relations)


def _compare_dates(one: OsmFile, other: OsmFile) -> int:
    """Return a positive number if the first file is the newer, a negative one if the other is, or else 0.

    Without timestamps, the newer file is the one that has the higher version of more shared objects.
    """
    if one.timestamp_s and other.timestamp_s:
        return one.timestamp_s - other.timestamp_s
    lead = 0
    for kind, listing in one.listings.items():
        for block in blocks(len(listing.ids)):
            is_shared = other.holds(kind, listing.ids[block])
            own = listing.versions[block][is_shared]
            others = other.versions(kind, listing.ids[block][is_shared])
            lead += int(np.sign(own - others)[(own > 0) & (others > 0)].sum())
    return lead


def _deleted_roads(ways: Ways, newer: OsmFile, older: OsmFile) -> Array:
    """Return the positions of the older file's roads that have since been deleted or replaced.

    Of the roads that the newer file lacks, one is deleted if the newer file's roads lie all round it. It is
    replaced if the newer file's roads run over every one of its segments.
    """
    road_classes = ways.tags.column("highway")
    is_current = (road_classes > 0) & newer.holds(Ways, ways.ids)
    # A file that was filtered says nothing of the classes of road that it has none of.
    is_unknown = (
        np.isin(road_classes, road_classes[is_current]) & ~is_current & _are_published(older, Ways, ways.ids)
    )
    cells = np.unique(np.concatenate([np.unique(_cells(some)) for some in ways.in_blocks(is_current)]))
    shifted_cells = [cells + north * _ROW + east for north, east in product((-1, 0, 1), repeat=2)]
    inner_cells = cells[np.all([positions_in(cells, beside) >= 0 for beside in shifted_cells], axis=0)]

    surrounded = []
    overlaid = []
    for some in ways.in_blocks(is_unknown):
        surrounded.append(some.ids[some.count_in_each(positions_in(inner_cells, _cells(some)) < 0) == 0])
        overlaid.append(some.ids[some.count_in_each(~newer.holds(Nodes, some.node_ids)) == 0])

    # Keep a surrounded road that joins another which the newer file lacks. Both may lie in an enclave that
    # the newer file leaves out.
    enclosed = ways.subset(ways.ids.searchsorted(np.concatenate(surrounded)))
    leads_on = (_uses(ways, is_unknown, enclosed.node_ids) > 1) & ~newer.holds(Nodes, enclosed.node_ids)

    duplicates = ways.subset(ways.ids.searchsorted(np.concatenate(overlaid)))
    current_segments: set[frozenset[int]] = set()
    for some in ways.in_blocks(is_current):
        nearby = some.subset(some.count_in_each(np.isin(some.node_ids, duplicates.node_ids)) > 1)
        current_segments.update(*_segments(nearby))
    is_replaced = np.array([segments <= current_segments for segments in _segments(duplicates)], np.bool_)
    return ways.ids.searchsorted(
        np.union1d(enclosed.ids[enclosed.count_in_each(leads_on) == 0], duplicates.ids[is_replaced])
    )


def _are_published(file: OsmFile, kind: type, ids: Array) -> Array:
    """Tell which objects a file holds as OSM had them. What its user drew or changed is never outdated."""
    is_published: Array = file.holds(kind, ids) & (ids >= 0) & ~file.has_edited(kind, ids)
    return is_published


def _cells(ways: Ways) -> Array:
    """Return a number for the cell of a grid in which each point lies. All missing points share one."""
    rows, columns = (ways.points_e7.astype(np.int64) // CELL_E7).T
    cells: Array = rows * _ROW + columns
    return cells


def _segments(ways: Ways) -> Iterator[set[frozenset[int]]]:
    for start, end in pairwise(ways.first.tolist()):
        yield set(map(frozenset, pairwise(ways.node_ids[start:end].tolist())))


def _uses(ways: Ways, chosen: Array, node_ids: Array) -> Array:
    """Return how often the chosen ways pass each of these nodes."""
    distinct, which = np.unique(node_ids, return_inverse=True)
    uses = np.zeros(len(distinct), np.int64)
    for some in ways.in_blocks(chosen):
        positions = positions_in(distinct, some.node_ids)
        np.add.at(uses, positions[positions >= 0], 1)
    return uses[which]


def _are_deleted_restrictions(relations: Relations, newer: OsmFile, older: OsmFile) -> Array:
    """Tell which of the older file's restrictions the newer file lacks, although it holds all their ways.

    A newer file with no restrictions at all was filtered, and is no evidence.
    """
    is_restriction = relations.are_restrictions()
    is_current = newer.holds(Relations, relations.ids)
    members = relations.members
    is_unknown_way = (members["kind"] == KINDS.index("w")) & ~newer.holds(Ways, members["id"])
    has_all_ways = np.diff(offsets(is_unknown_way)[relations.first]) == 0
    is_deleted: Array = is_restriction & ~is_current & has_all_ways
    is_deleted &= _are_published(older, Relations, relations.ids)
    return is_deleted & (is_restriction & is_current).any()


def _lengthened(ways: Ways, copies: Ways, file: OsmFile, inventory: Inventory) -> Ways:
    """Return the ways, each extended by any ends that only this file's copy of it has."""
    is_kept = positions_in(ways.ids, copies.ids) >= 0
    own = ways.ids.searchsorted(copies.ids[is_kept])
    spare = np.flatnonzero(is_kept)
    differs = (_ends(ways, own) != _ends(copies, spare)).any(axis=1)
    differs |= np.diff(ways.first)[own] != np.diff(copies.first)[spare]
    if not differs.any():
        return ways
    own = own[differs]
    spare = spare[differs]
    far_ends = _ends(copies, spare).ravel()
    junctions = set(far_ends[_uses(ways, ways.tags.has("highway", "route"), far_ends) > 0].tolist())
    result = Gatherer(Ways)
    for index in range(len(own)):
        way = ways.subset(own[[index]])
        copy = copies.subset(spare[[index]])
        owner = inventory.files[inventory.best(Ways, way.ids)[0][0]]
        parts = _overhangs(way.node_ids, copy.node_ids)
        if owner.versions(Ways, way.ids) != file.versions(Ways, way.ids):
            parts = [
                part if _leads_out(copy.node_ids[part], owner, junctions) else part[:0] for part in parts
            ]
        elif set(way.node_ids.tolist()) < set(copy.node_ids.tolist()):
            result.add(replace(copy, tags=way.tags))
            continue
        before, after = parts
        node_ids = np.concatenate((copy.node_ids[before], way.node_ids, copy.node_ids[after]))
        points_e7 = np.concatenate((copy.points_e7[before], way.points_e7, copy.points_e7[after]))
        result.add(replace(way, first=offsets([len(node_ids)]), node_ids=node_ids, points_e7=points_e7))
    for some in ways.in_blocks(np.delete(np.arange(len(ways)), own)):
        result.add(some)
    return result.finish(ways.tags.keys, ways.tags.texts)


def _leads_out(node_ids: Array, newer: OsmFile, junctions: set[int]) -> bool:
    """Tell whether a piece of an earlier version runs to another road, over ground that the newer file lacks.

    Such a piece was split off as a way of its own, and was not demolished.
    """
    return not junctions.isdisjoint(node_ids.tolist()) and not newer.holds(Nodes, node_ids).any()


def _ends(ways: Ways, chosen: Array) -> Array:
    return np.column_stack((ways.node_ids[ways.first[chosen]], ways.node_ids[ways.first[chosen + 1] - 1]))


def _overhangs(node_ids: Array, copy_ids: Array) -> list[Array]:
    """Return the entries of a copy that lead up to a way's first node, and those that go on from its last."""
    entries = np.arange(len(copy_ids))
    shared = entries[np.isin(copy_ids, node_ids)]
    if not len(shared):
        return [entries[:0], entries[:0]]
    before = entries[: shared[0]] if copy_ids[shared[0]] == node_ids[0] else entries[:0]
    after = entries[shared[-1] + 1 :] if copy_ids[shared[-1]] == node_ids[-1] else entries[:0]
    return [before, after]
