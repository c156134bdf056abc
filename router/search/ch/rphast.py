"""Best paths between many stops and many others, by sweeping a hierarchy in rank order (RPHAST).

One side's stops are taken LANES at a time, each in one lane of a vector register. They are carried up the
hierarchy together, then down the part of it that leads to the other side's stops. A *row* holds one rank's
cost, duration and length for every lane. There is no heap, and each step is the same for every lane, so it
takes a few vector instructions.

See Delling, Goldberg and Werneck, "Faster Batched Shortest Paths in Road Networks", 2011.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from router.core.arrays import Array, Record
from router.jit.kernels import (
    LANES,
    Lanes,
    add,
    allocating_kernel,
    filled,
    helper,
    inlined,
    load,
    signed,
    store,
    unsigned,
    where_less,
)
from router.search.ch.query import Hierarchy
from router.search.graph import MEASURED_SEED, NONE, UNREACHABLE, arc_range, slot_of, vertex_of
from router.storage.scratch import untouched

COST, DURATION, LENGTH = range(3)

Paths: TypeAlias = tuple[Lanes, Lanes, Lanes]  # one row's costs, durations and lengths, held in registers


class SweepSpace(NamedTuple):
    """One thread's scratch arrays. They take memory only where a sweep has written to them."""

    positions_plus_one: Array  # each rank's position in `order` plus one, or 0; all zero between uses
    order: Array
    stack: Array
    rows: Array  # the rows of a descent's vertices, and one more for the stop that is being finished


class Descent(NamedTuple):
    """The part of a hierarchy that leads down to some stops: its vertices from the top, then the stops."""

    ranks: Array
    rows: Array  # the row that each vertex writes to
    first: Array  # where the arcs into each vertex, and then into each stop, begin
    arcs: Array  # as MEASURED_SEED, whose `vertex` is the row of the vertex that the arc comes from


def new_space(vertex_count: int) -> SweepSpace:
    return SweepSpace(
        positions_plus_one=untouched((vertex_count,), np.int32),
        order=untouched((vertex_count,), np.uint32),
        stack=untouched((vertex_count,), np.uint32),
        rows=untouched((vertex_count + 1, 3, LANES), np.int32),
    )


@inlined
def _position(space: SweepSpace, rank: int) -> int:
    """Return where a rank stands in `order`, or NONE."""
    return signed(space.positions_plus_one[unsigned(rank)]) - 1


@helper
def _list_above(hierarchy: Hierarchy, seeds: Array, side: int, space: SweepSpace) -> int:
    """List the ranks that a side can climb to from the seeds, each after all above it; return their number.

    Depth first, so that a row is mostly read soon after it was written, while it is still in the cache.
    """
    upward = hierarchy.upward
    stack = space.stack
    count = 0
    for seed in seeds:
        stack[0] = hierarchy.ranks[seed.vertex]
        depth = 1
        while depth > 0 and _position(space, stack[0]) == NONE:
            rank = signed(stack[depth - 1])
            unlisted = NONE
            for arc in arc_range(upward, slot_of(rank, side)):
                if _position(space, vertex_of(upward.arcs[arc].to)) == NONE:
                    unlisted = vertex_of(upward.arcs[arc].to)
                    break
            if unlisted == NONE:
                space.positions_plus_one[rank] = count + 1
                space.order[count] = rank
                count += 1
                depth -= 1
            else:
                stack[depth] = unlisted
                depth += 1
    return count


def descent_to(
    hierarchy: Hierarchy, first_seed: Array, seeds: Array, side: int, space: SweepSpace
) -> Descent:
    """Select the descent to the stops that have these seeds on this side."""
    neighbours_together = seeds.take(np.argsort(seeds["vertex"]))
    ranks, first, arcs = _select(hierarchy, first_seed, seeds, neighbours_together, side, space)
    return Descent(ranks=ranks, rows=_share_rows(len(ranks), first, arcs), first=first, arcs=arcs)


@allocating_kernel
def _select(
    hierarchy: Hierarchy, first_seed: Array, seeds: Array, in_order: Array, side: int, space: SweepSpace
) -> tuple[Array, Array, Array]:
    """Return a Descent's `ranks`, `first` and `arcs`. The arcs still name positions in `ranks`."""
    upward = hierarchy.upward
    count = _list_above(hierarchy, in_order, side, space)
    ranks = np.empty(count, np.uint32)
    first = np.zeros(count + len(first_seed), np.int64)
    for number in range(count):
        ranks[number] = space.order[number]
        first[number + 1] = first[number] + len(arc_range(upward, slot_of(ranks[number], side)))
    for stop in range(len(first_seed)):
        first[count + stop] = first[count] + first_seed[stop]
    arcs = np.empty(first[-1], MEASURED_SEED)
    used = 0
    for rank in ranks:
        for index in arc_range(upward, slot_of(signed(rank), side)):
            arc = arcs[used]
            used += 1
            arc.vertex = _position(space, vertex_of(upward.arcs[index].to))
            arc.cost = upward.arcs[index].cost
            arc.duration_ms = hierarchy.measures[index].duration_ms
            arc.length_cm = hierarchy.measures[index].length_cm
    for index, seed in enumerate(seeds):
        arcs[used + index] = seed
        arcs[used + index].vertex = _position(space, hierarchy.ranks[seed.vertex])
    for rank in ranks:
        space.positions_plus_one[rank] = 0
    return ranks, first, arcs


@allocating_kernel
def _share_rows(count: int, first: Array, arcs: Array) -> Array:
    """Give each vertex a row, and point the arcs at rows instead of vertices.

    A row is used again once the last arc that reads it is done, so that those in use fit in a core's cache.
    """
    readers = np.zeros(count, np.int64)
    rows = np.empty(count, np.uint32)
    free = np.empty(count, np.uint32)
    for arc in arcs:
        readers[arc.vertex] += 1
    used = free_count = 0
    for number in range(len(first) - 1):
        for index in range(first[number], first[number + 1]):
            above = signed(arcs[index].vertex)
            arcs[index].vertex = rows[above]
            readers[above] -= 1
            free[free_count] = rows[above]
            free_count += readers[above] == 0
        if number < count and free_count:
            free_count -= 1
            rows[number] = free[free_count]
        elif number < count:
            rows[number] = used
            used += 1
    return rows


@inlined
def _no_paths() -> Paths:
    return filled(UNREACHABLE), filled(0), filled(0)


@inlined
def _read(rows: Array, row: int) -> Paths:
    return load(rows, 3 * row + COST), load(rows, 3 * row + DURATION), load(rows, 3 * row + LENGTH)


@inlined
def _write(rows: Array, row: int, paths: Paths) -> None:
    """Durations and lengths stop at UNREACHABLE, so that the next sum cannot overflow."""
    cost, duration, length = paths
    limit = filled(UNREACHABLE)
    store(rows, 3 * row + COST, cost)
    store(rows, 3 * row + DURATION, where_less(duration, limit, duration, limit))
    store(rows, 3 * row + LENGTH, where_less(length, limit, length, limit))


@inlined
def _better(best: Paths, before: Paths, arc_cost: int, measure: Record) -> Paths:
    """In each lane, return the cheaper of `best`, and `before` followed by an arc."""
    cost = add(before[COST], filled(arc_cost))
    duration = add(before[DURATION], filled(measure.duration_ms))
    length = add(before[LENGTH], filled(measure.length_cm))
    return (
        where_less(cost, best[COST], cost, best[COST]),
        where_less(cost, best[COST], duration, best[DURATION]),
        where_less(cost, best[COST], length, best[LENGTH]),
    )


@helper
def _climb(
    hierarchy: Hierarchy, first_seed: Array, seeds: Array, side: int, space: SweepSpace, rows: Array
) -> None:
    """Fill in a row for each rank that `space` lists, with a lane for each stop."""
    for row in range(len(rows)):
        _write(rows, row, _no_paths())
    for lane in range(len(first_seed) - 1):
        for seed in seeds[first_seed[lane] : first_seed[lane + 1]]:
            row = _position(space, hierarchy.ranks[seed.vertex])
            if seed.cost < rows[row, COST, lane]:
                rows[row, COST, lane] = seed.cost
                rows[row, DURATION, lane] = seed.duration_ms
                rows[row, LENGTH, lane] = seed.length_cm
    for row in range(len(rows) - 1, -1, -1):
        before = _read(rows, row)
        for index in arc_range(hierarchy.upward, slot_of(space.order[row], side)):
            arc = hierarchy.upward.arcs[index]
            above = _position(space, vertex_of(arc.to))
            _write(rows, above, _better(_read(rows, above), before, arc.cost, hierarchy.measures[index]))


@inlined
def _gather(descent: Descent, number: int, rows: Array, best: Paths) -> Paths:
    """Return `best`, improved by each arc that leads into the descent's vertex or stop of this number."""
    for index in range(descent.first[number], descent.first[number + 1]):
        arc = descent.arcs[unsigned(index)]
        best = _better(best, _read(rows, signed(arc.vertex)), arc.cost, arc)
    return best


@helper
def _descend(
    descent: Descent, space: SweepSpace, climbed: Array, measure: int, durations_s: Array, hundreds: Array
) -> None:
    """Carry the climbed rows down to the descent's stops, and fill in a row of both tables for each lane."""
    rows = space.rows
    spare = len(descent.ranks)  # No vertex uses this row, so each stop's result is put there in turn.
    for number in range(spare):
        position = _position(space, descent.ranks[number])
        from_below = _no_paths() if position == NONE else _read(climbed, position)
        _write(rows, signed(descent.rows[number]), _gather(descent, number, rows, from_below))
    for stop in range(durations_s.shape[1]):
        _write(rows, spare, _gather(descent, spare + stop, rows, _no_paths()))
        for lane in range(len(durations_s)):
            duration_ms = rows[spare, DURATION, lane]
            length_cm = rows[spare, LENGTH, lane]
            if rows[spare, COST, lane] == UNREACHABLE:
                durations_s[lane, stop] = hundreds[lane, stop] = np.inf
            else:
                durations_s[lane, stop] = (
                    duration_ms / 1000 if max(duration_ms, length_cm) < UNREACHABLE else np.nan
                )
                hundreds[lane, stop] = rows[spare, measure, lane] / 100


@allocating_kernel
def sweep(
    hierarchy: Hierarchy,
    first_seed: Array,
    seeds: Array,
    side: int,
    descent: Descent,
    space: SweepSpace,
    measure: int,
    durations_s: Array,
    hundreds: Array,
) -> None:
    """Fill in a row of both tables for each stop with these seeds, and a column for each of the descent's.

    The second table has a `measure` in hundreds: the LENGTH, which makes metres, or the COST.
    A duration is NaN where the path's duration or length is too great to add up here.
    """
    for start in range(0, len(durations_s), LANES):
        end = min(start + LANES, len(durations_s))
        count = _list_above(hierarchy, seeds[first_seed[start] : first_seed[end]], side, space)
        climbed = np.empty((count, 3, LANES), np.int32)
        _climb(hierarchy, first_seed[start : end + 1], seeds, side, space, climbed)
        _descend(descent, space, climbed, measure, durations_s[start:end], hundreds[start:end])
        for rank in space.order[:count]:
            space.positions_plus_one[rank] = 0
