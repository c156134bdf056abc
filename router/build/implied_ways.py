"""Ways that a map implies but does not draw: lines across squares, and ferries tagged on relations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from router.build.osm.columns import Gatherer
from router.build.squares import crossings
from router.core.arrays import Array, offsets
from router.core.progress import Progress
from router.graph.extract import MISSING, Extract, Ways, positions_in
from router.graph.profile import DRIVING, Profile
from router.graph.tags import TAG, Tags, TagTable
from router.profiles.ferries import lines_among, tags_on_lines, way_ids_of
from router.profiles.signs import AREA_KEYS, SQUARE_KEYS, is_square


class _Way(NamedTuple):
    id: int
    pairs: Array  # its TAG records
    node_ids: Array
    points_e7: Array


class _Square(NamedTuple):
    id: int
    pairs: Array
    outlines: Ways
    is_rim: Array  # for each outline, whether it is walked along as a part of the square
    is_outer: Array


def with_implied_ways(extract: Extract, profile: Profile) -> Extract:
    """Return the extract with these ways, each in the place of any that has its id."""
    made = [*_ferry_ways(extract), *(_crossed_squares(extract) if profile.mode != DRIVING else ())]
    if not made:
        return extract
    ways, gatherer = extract.ways, Gatherer(Ways)
    ids, pairs, node_ids, points_e7 = zip(*made, strict=True)
    counts = np.array([len(each) for each in pairs], np.int32)
    tags = replace(ways.tags, starts=offsets(counts)[:-1], counts=counts, pairs=np.concatenate(pairs))
    first = offsets([len(each) for each in node_ids])
    gatherer.add(Ways(np.array(ids), tags, first, np.concatenate(node_ids), np.concatenate(points_e7)))
    is_building = ways.tags.has("building") & ~ways.tags.has(*AREA_KEYS)
    for block in ways.in_blocks((positions_in(np.sort(ids), ways.ids) < 0) & ~is_building):
        gatherer.add(block)
    return replace(extract, ways=gatherer.finish(ways.tags.keys, ways.tags.texts))


def _pairs(tags: TagTable, index: int) -> Array:
    return tags.pairs[tags.starts[index] : tags.starts[index] + tags.counts[index]]


def _ferry_ways(extract: Extract) -> Iterator[_Way]:
    """Yield the ways to whose tags their lines' relations have something to add."""
    ways, lines = extract.ways, lines_among(extract.relations)
    lines_of: dict[int, list[Tags]] = defaultdict(list)
    numbers: dict[tuple[str, str], tuple[int, int]] = {}

    def note_numbers(tags: TagTable, index: int) -> None:
        pairs = _pairs(tags, index).tolist()
        numbers.update({(tags.keys[key], tags.texts[value]): (key, value) for key, value in pairs})

    for index, line in enumerate(lines):
        note_numbers(lines.tags, index)
        for row in positions_in(ways.ids, np.array(list(way_ids_of(line)), np.int64)).tolist():
            lines_of[row].append(line.tags)
    lines_of.pop(-1, None)
    for row, of_lines in lines_of.items():
        note_numbers(ways.tags, row)
        if (tags := tags_on_lines(ways.tags[row], of_lines)) != ways.tags[row]:
            nodes = slice(*ways.first[row : row + 2])
            pairs = np.array([numbers[tag] for tag in tags.items()], TAG)
            yield _Way(int(ways.ids[row]), pairs, ways.node_ids[nodes], ways.points_e7[nodes])


def _are_squares(tags: TagTable) -> Array:
    rows = np.flatnonzero(tags.has("area", "type"))
    sets, set_of = tags.subset(rows).distinct(SQUARE_KEYS)
    return rows[np.array([is_square(each) for each in sets], np.bool_)[set_of]]


def _squares(extract: Extract, is_road: Array) -> Iterator[_Square]:
    ways, relations = extract.ways, extract.relations.subset(_are_squares(extract.relations.tags))
    whole = np.ones(1, np.bool_)
    for row in _are_squares(ways.tags).tolist():
        yield _Square(int(ways.ids[row]), _pairs(ways.tags, row), ways.subset(np.array([row])), whole, whole)
    taken: set[int] = set()
    for index, relation in enumerate(relations):
        roles = {member.id: member.role for member in relation.members if member.kind == "w"}
        rows = positions_in(ways.ids, np.array(list(roles), np.int64))
        if len(rows) and (rows >= 0).all():
            # A multipolygon goes by the id of an outline that is no road, or else by minus its own.
            free = (way_id for way_id in ways.ids[rows[~is_road[rows]]].tolist() if way_id not in taken)
            taken.add(way_id := next(free, -relation.id))
            is_outer = np.array([role != "inner" for role in roles.values()])
            pairs = _pairs(relations.tags, index)
            yield _Square(way_id, pairs, ways.subset(rows), is_outer & ~is_road[rows], is_outer)


def _crossed_squares(extract: Extract) -> Iterator[_Way]:
    """Yield each square as one way: its rim, and the lines across it, with a missing node after each."""
    is_road = extract.ways.tags.has(*AREA_KEYS, "route")
    if not (squares := list(_squares(extract, is_road))):
        return
    own_ids = [np.unique(square.outlines.node_ids) for square in squares]
    all_ids, square_counts = np.unique(np.concatenate(own_ids), return_counts=True)
    is_met = square_counts > 1
    is_other = is_road & ~np.isin(extract.ways.ids, [square.id for square in squares])
    for block in extract.ways.in_blocks(is_other):
        rows = positions_in(all_ids, block.node_ids)
        is_met[rows[rows >= 0]] = True
    with Progress("Crossing squares", len(squares)) as progress:
        for square in squares:
            progress.advance()
            if way := _crossed(square, all_ids, is_met):
                yield way


def _crossed(square: _Square, all_ids: Array, is_met: Array) -> _Way | None:
    outlines = square.outlines
    node_ids, entries, numbers = np.unique(outlines.node_ids, return_index=True, return_inverse=True)
    is_entrance, points_e7 = is_met[all_ids.searchsorted(node_ids)], outlines.points_e7[entries]
    if is_entrance.sum() < 2:
        return None
    lines = np.split(numbers, outlines.first[1:-1])
    parts = [line for line, is_rim in zip(lines, square.is_rim, strict=True) if is_rim]
    if (points_e7 != MISSING).all() and min(map(len, lines)) > 1:
        outer = [line for line, is_outer in zip(lines, square.is_outer, strict=True) if is_outer]
        parts += crossings(lines, points_e7, is_entrance, outer)
    if not parts:
        return None
    passed = np.concatenate([np.append(part, -1) for part in parts])[:-1]
    points_e7 = np.vstack((points_e7, (MISSING, MISSING)))
    return _Way(square.id, square.pairs, np.append(node_ids, 0)[passed], points_e7[passed])
