"""Ways that a map implies but does not draw: ferries that are tagged on relations, and lines across squares.

A square is mapped as an outline, but people walk straight across it between its *entrances*, the points where
other ways meet it. The shortest way across bends only at corners that jut into the square, so it lies in the
visibility graph of those corners and the entrances. All of that graph would swell the map, so only a greedy
spanner is kept (Althöfer and others, 1993): a path is added only where those added before it leave too long a
detour. No line crosses a wall or steps.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path
from shapely.geometry.base import BaseGeometry

from router.core.arrays import Array, offsets
from router.core.geometry import E7, METRES_PER_E7, lon_scale
from router.core.progress import Progress
from router.graph.extract import MISSING, TAG, Extract, Tags, TagTable, Ways, positions_in
from router.graph.obstacles import STEPS_HALF_WIDTH_M
from router.graph.profile import DRIVING, Profile
from router.importer.osm.batches import Gatherer
from router.importer.outlines import unbroken_lines
from router.profiles.doors import WALLS, are_on_the_ground
from router.profiles.ferries import lines_among, tags_on_lines, way_ids_of
from router.profiles.kinds import AREA_KEYS, SQUARE_KEYS, is_square

# The detour that is tolerated, as a share of the shortest way. It grows with the number of entrances, since
# the pairs to be joined grow with the square of that.
DETOUR_PER_ENTRANCE = 0.005
MAX_DETOUR = 0.12
SLACK_M = 1
MAX_CORNERS = 500  # counting entrances. A square with more gets no lines, and is walked round its outline.
GRAZING_M = 0.05  # a line along the outline may lie this far outside it, by rounding
RIM_M = 0.3  # a wall that is this near to the outline is the square's border
WALL_HALF_WIDTH_M = 0.1


class Hurdle(NamedTuple):
    """A wall or a flight of steps."""

    points_e7: Array
    half_width_m: float


class _Way(NamedTuple):
    id: int
    pairs: Array  # its TAG records
    node_ids: Array
    points_e7: Array


class _Square(NamedTuple):
    id: int
    pairs: Array  # its TAG records
    outlines: Ways
    is_rim: Array  # for each outline, whether it becomes part of the square's way; a road stays its own way
    is_outer: Array


def with_implied_ways(extract: Extract, profile: Profile) -> Extract:
    """Return the extract with the implied ways added. Each replaces any drawn way that has its id."""
    made = [*_ferry_ways(extract), *(_crossed_squares(extract) if profile.mode != DRIVING else ())]
    if not made:
        return extract
    ways = extract.ways
    gatherer = Gatherer(Ways)
    ids, pairs, node_ids, points_e7 = zip(*made, strict=True)
    counts = np.array([len(each) for each in pairs], np.int32)
    tags = replace(ways.tags, starts=offsets(counts)[:-1], counts=counts, pairs=np.concatenate(pairs))
    first = offsets([len(each) for each in node_ids])
    gatherer.add(Ways(np.array(ids), tags, first, np.concatenate(node_ids), np.concatenate(points_e7)))
    # Buildings are not needed for the network, so they are not copied.
    is_building = ways.tags.has("building") & ~ways.tags.has(*AREA_KEYS)
    for block in ways.in_blocks((positions_in(np.sort(ids), ways.ids) < 0) & ~is_building):
        gatherer.add(block)
    return replace(extract, ways=gatherer.finish(ways.tags.keys, ways.tags.texts))


def _pairs(tags: TagTable, index: int) -> Array:
    return tags.pairs[tags.starts[index] : tags.starts[index] + tags.counts[index]]


def _ferry_ways(extract: Extract) -> Iterator[_Way]:
    """Yield each way that inherits tags from the relation of a ferry line, with those tags added."""
    ways = extract.ways
    lines = lines_among(extract.relations)
    lines_of: dict[int, list[Tags]] = defaultdict(list)
    numbers: dict[tuple[str, str], tuple[int, int]] = {}  # each (key, value) as a TAG record holds it

    def note_numbers(tags: TagTable, index: int) -> None:
        pairs = _pairs(tags, index).tolist()
        numbers.update({(tags.keys[key], tags.texts[value]): (key, value) for key, value in pairs})

    for index, line in enumerate(lines):
        note_numbers(lines.tags, index)
        for row in positions_in(ways.ids, np.array(list(way_ids_of(line)), np.int64)).tolist():
            lines_of[row].append(line.tags)
    lines_of.pop(-1, None)  # the members that are not in the extract
    for row, of_lines in lines_of.items():
        note_numbers(ways.tags, row)
        if (tags := tags_on_lines(ways.tags[row], of_lines)) != ways.tags[row]:
            nodes = slice(*ways.first[row : row + 2])
            pairs = np.array([numbers[tag] for tag in tags.items()], TAG)
            yield _Way(int(ways.ids[row]), pairs, ways.node_ids[nodes], ways.points_e7[nodes])


def _square_rows(tags: TagTable) -> Array:
    rows = np.flatnonzero(tags.has("area", "type"))
    sets, set_of = tags.subset(rows).distinct(SQUARE_KEYS)
    return rows[np.array([is_square(each) for each in sets], np.bool_)[set_of]]


def _squares(extract: Extract, is_road: Array) -> Iterator[_Square]:
    ways = extract.ways
    relations = extract.relations.subset(_square_rows(extract.relations.tags))
    whole = np.ones(1, np.bool_)
    for row in _square_rows(ways.tags).tolist():
        yield _Square(int(ways.ids[row]), _pairs(ways.tags, row), ways.subset(np.array([row])), whole, whole)
    taken: set[int] = set()
    for index, relation in enumerate(relations):
        roles = {member.id: member.role for member in relation.members if member.kind == "w"}
        rows = positions_in(ways.ids, np.array(list(roles), np.int64))
        if len(rows) and (rows >= 0).all():
            # The way that stands for a multipolygon needs an id. It takes that of an outline which is not
            # itself a road, or else the negative of the relation's id.
            free = (way_id for way_id in ways.ids[rows[~is_road[rows]]].tolist() if way_id not in taken)
            taken.add(way_id := next(free, -relation.id))
            is_outer = np.array([role != "inner" for role in roles.values()])
            pairs = _pairs(relations.tags, index)
            yield _Square(way_id, pairs, ways.subset(rows), is_outer & ~is_road[rows], is_outer)


def _crossed_squares(extract: Extract) -> Iterator[_Way]:
    """Yield each square as one way that holds its rim and all the lines across it.

    A missing node parts each line from the next, since `cut_ways` makes no edge across one.
    """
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
        for square, hurdles in zip(squares, _hurdles_near(squares, extract.ways), strict=True):
            progress.advance()
            if way := _way_across(square, all_ids, is_met, hurdles):
                yield way


def _hurdles_near(squares: list[_Square], ways: Ways) -> list[list[Hurdle]]:
    """Return the walls and steps that touch the box of each square."""
    corners_e7 = [square.outlines.points_e7 for square in squares]
    boxes = shapely.STRtree([shapely.multipoints(some[some[:, 0] != MISSING]) for some in corners_e7])
    found: list[list[Hurdle]] = [[] for _ in squares]
    for some in ways.in_blocks(ways.tags.is_in("barrier", WALLS) | ways.tags.is_in("highway", ["steps"])):
        some = some.subset(are_on_the_ground(some.tags))
        lines, owners = unbroken_lines(some, some.points_e7)
        half_widths_m = np.where(some.tags.is_in("highway", ["steps"]), STEPS_HALF_WIDTH_M, WALL_HALF_WIDTH_M)
        for line, square in boxes.query(lines).T.tolist():
            found[square].append(Hurdle(shapely.get_coordinates(lines[line]), half_widths_m[owners[line]]))
    return found


def _way_across(square: _Square, all_ids: Array, is_met: Array, hurdles: Sequence[Hurdle]) -> _Way | None:
    """Return the way for one square, if it needs one. `is_met` marks which of `all_ids` are entrances."""
    outlines = square.outlines
    node_ids, entries, numbers = np.unique(outlines.node_ids, return_index=True, return_inverse=True)
    is_entrance = is_met[all_ids.searchsorted(node_ids)]
    points_e7 = outlines.points_e7[entries]
    if is_entrance.sum() < 2:
        return None
    lines = np.split(numbers, outlines.first[1:-1])
    parts = [line for line, is_rim in zip(lines, square.is_rim, strict=True) if is_rim]
    if (points_e7 != MISSING).all() and min(map(len, lines)) > 1:
        outer = [line for line, is_outer in zip(lines, square.is_outer, strict=True) if is_outer]
        parts += lines_across(lines, points_e7, is_entrance, outer, hurdles)
    if not parts:
        return None
    passed = np.concatenate([np.append(part, -1) for part in parts])[:-1]
    points_e7 = np.vstack((points_e7, (MISSING, MISSING)))
    return _Way(square.id, square.pairs, np.append(node_ids, 0)[passed], points_e7[passed])


def lines_across(
    outlines: list[Array],
    points_e7: Array,
    is_entrance: Array,
    rims: list[Array],
    hurdles: Sequence[Hurdle] = (),
) -> list[Array]:
    """Return the pairs of points to join with straight lines.

    Points are given as positions in `points_e7`. `outlines` include those of any holes, and `rims` are the
    outlines that can already be walked along.
    """
    xy = _metres_from(points_e7[0], points_e7)
    ground = shapely.build_area(shapely.MultiLineString([xy[line] for line in outlines]))
    if ground.is_empty or not ground.is_valid:
        return []
    before, after, juts = _corners(ground, xy)
    kept = np.concatenate((np.flatnonzero(is_entrance), np.flatnonzero(juts & ~is_entrance)))
    if len(kept) > MAX_CORNERS:
        return []
    entrance_count = int(is_entrance.sum())
    sight_m = _sight_lines(ground, xy[kept], before[kept], after[kept], entrance_count)
    if hurdles:
        _drop_lines_over(_covered_by(hurdles, ground, points_e7[0]), xy[kept], sight_m)
    walked_m = _along_rims(rims, xy, kept)
    return [kept[list(pair)] for pair in _spanner(sight_m, walked_m, entrance_count)]


def _metres_from(origin_e7: Array, points_e7: Array) -> Array:
    """Return how far east and north of an origin some points lie."""
    away_e7 = (points_e7.astype(np.int64) - origin_e7 + 180 * E7) % (360 * E7) - 180 * E7
    xy: Array = away_e7[:, ::-1] * (lon_scale(origin_e7[0] / E7), 1) * METRES_PER_E7
    return xy


def _covered_by(hurdles: Sequence[Hurdle], ground: BaseGeometry, origin_e7: Array) -> Array:
    """Return what each hurdle covers, which is nothing if it only borders the square or leads off it."""
    lines = [shapely.LineString(_metres_from(origin_e7, hurdle.points_e7)) for hurdle in hurdles]
    inside = shapely.intersection(lines, ground.buffer(-RIM_M))
    return np.asarray(shapely.buffer(inside, [hurdle.half_width_m for hurdle in hurdles], cap_style="flat"))


def _drop_lines_over(shapes: Array, xy: Array, sight_m: Array) -> None:
    """Set to 0 the length of each sight line that touches one of the shapes."""
    ones, others = np.nonzero(np.triu(sight_m))
    lines = np.asarray(shapely.linestrings(np.stack((xy[ones], xy[others]), axis=1)))
    _, blocked = shapely.STRtree(lines).query(shapes, "intersects")
    sight_m[ones[blocked], others[blocked]] = 0
    sight_m[others[blocked], ones[blocked]] = 0


def _cross(a: Array, b: Array) -> Array:
    product: Array = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def _corners(ground: BaseGeometry, xy: Array) -> tuple[Array, Array, Array]:
    """Return the steps from each point to its two neighbours, and whether it juts into the square."""
    position = {point: index for index, point in enumerate(map(tuple, xy.tolist()))}
    before = np.zeros_like(xy)
    after = np.zeros_like(xy)
    # In normal form, every ring has the ground on its right.
    for ring in shapely.get_rings(shapely.get_parts(shapely.normalize(ground))):
        line = shapely.get_coordinates(ring)
        points = [position[point] for point in map(tuple, line[:-1].tolist())]
        after[points] = steps = line[1:] - line[:-1]
        before[points] = -np.roll(steps, 1, axis=0)
    return before, after, _cross(after, before) > 0


def _sight_lines(ground: BaseGeometry, xy: Array, before: Array, after: Array, entrances: int) -> Array:
    """Return the length of each line that stays on the ground and could be part of a shortest way, else 0."""
    steps = xy - xy[:, None]
    # A shortest way can only graze a corner, so both of the corner's walls lie on one side of the line.
    touches = _cross(steps, before[:, None]) * _cross(steps, after[:, None]) >= 0
    touches[:entrances] = True
    ones, others = np.nonzero(np.triu(touches & touches.T, 1))
    roomy = ground.buffer(GRAZING_M, join_style="mitre")
    shapely.prepare(roomy)
    is_clear = shapely.contains_properly(roomy, shapely.linestrings(np.stack((xy[ones], xy[others]), axis=1)))
    ones = ones[is_clear]
    others = others[is_clear]
    sight_m = np.zeros(touches.shape)
    sight_m[ones, others] = sight_m[others, ones] = np.hypot(*steps[ones, others].T)
    return sight_m


def _along_rims(rims: list[Array], xy: Array, kept: Array) -> Array:
    """Return the distance between each two of the kept points along the rims."""
    is_kept = np.zeros(len(xy), np.bool_)
    is_kept[[*kept, *(line[end] for line in rims for end in (0, -1))]] = True
    number = is_kept.cumsum() - 1
    lengths_m = np.full((number[-1] + 1,) * 2, np.inf)
    for line in rims:
        along_m = np.append(0, np.hypot(*np.diff(xy[line], axis=0).T).cumsum())[is_kept[line]]
        stops = number[line[is_kept[line]]]
        np.minimum.at(lengths_m, (stops[:-1], stops[1:]), np.diff(along_m))
    walked_m: Array = shortest_path(lengths_m, "D", directed=False, indices=number[kept])[:, number[kept]]
    return walked_m


def _spanner(sight_m: Array, walked_m: Array, entrances: int) -> list[tuple[int, int]]:
    """Return the sight lines to add, so that no way between two entrances is much longer than the shortest.

    The first `entrances` points are the entrances. `walked_m` holds the distances so far, and is updated in
    place.
    """
    best_m, parents = shortest_path(sight_m, "D", indices=range(entrances), return_predecessors=True)
    allowed_m = best_m * (1 + min(DETOUR_PER_ENTRANCE * entrances, MAX_DETOUR)) + SLACK_M
    starts, ends = np.nonzero(np.triu(walked_m[:entrances, :entrances] > allowed_m[:, :entrances]))
    order = best_m[starts, ends].argsort(kind="stable")
    added = []
    for start, end in zip(starts[order].tolist(), ends[order].tolist(), strict=True):
        if walked_m[start, end] <= allowed_m[start, end]:
            continue
        path = [end]
        while path[-1] != start:
            path.append(int(parents[start, path[-1]]))
        for one, other in pairwise(path):
            if walked_m[one, other] > sight_m[one, other] + GRAZING_M:
                added.append((one, other))
                through_m = walked_m[one, :, None] + sight_m[one, other] + walked_m[other]
                np.minimum(walked_m, np.minimum(through_m, through_m.T), out=walked_m)
    return added
