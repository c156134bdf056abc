"""Building a contraction hierarchy: removing vertices, least important first, and adding shortcuts.

A shortcut stands for a path through a removed vertex, so the costs between the remaining ones never change.
Geisberger, Sanders, Schultes and Delling, "Contraction Hierarchies: Faster and Simpler Hierarchical Routing
in Road Networks" (2008).

The work goes in rounds. Each round divides the remaining graph into cells, and contracts the vertices inside
them whose priority is below a limit. A cell sees only its own arcs and never contracts a vertex on its
border, so threads share nothing, and their number cannot change the result. The limit rises slowly and the
borders move, which keeps the order close to that of one queue for the whole graph.

Start reading at `contract`. The parts before it assemble its result and divide the graph.
"""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.errors import InputError
from router.core.progress import Progress
from router.core.threads import in_threads, thread_count
from router.jit.kernels import inlined, kernel, signed
from router.search.ch.contractor import (
    CONTRACTED,
    LOOSE_LINK,
    MAX_LINKS,
    TOO_DENSE,
    UNKNOWN,
    VERTEX,
    Remaining,
    both_slots,
    contract_below,
    link_range,
    renumbered,
)
from router.search.ch.query import HALVES, NO_HALF, Hierarchy
from router.search.graph import (
    ARC,
    BACKWARD,
    FORWARD,
    MEASURE,
    NONE,
    UNREACHABLE,
    Graph,
    arc_range,
    cheapest_arc,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)
from router.storage.scratch import give_back_memory

# Assembling the result: the links that each vertex had when it was contracted become its upward arcs.

SLOTS_PER_CALL = 1 << 18  # keeps each kernel call well under a second


def upward_graph(batches: list[Array], ranks: Array) -> tuple[Graph, Array]:
    """Return the graph between ranks, and each arc's middle vertex. To save memory, this empties `batches`.

    Each batch is an array of LOOSE_LINKs. The links of one slot lie side by side in one batch.
    """
    if (arc_count := sum(map(len, batches))) > MAX_LINKS:
        raise InputError(TOO_DENSE)
    first = np.zeros(2 * len(ranks) + 1, np.uint32)
    for batch in batches:
        _count_arcs(renumbered(batch, ranks), first[1:])
    upward = Graph(np.cumsum(first, out=first), np.empty(arc_count, ARC))
    middles = np.empty(arc_count, np.int32)
    while batches:
        _place_arcs(batches.pop(), upward, middles)
    return upward, middles


def measures_and_halves(
    graph: Graph, measures: Array, upward: Graph, middles: Array, ranks: Array, vertices: Array
) -> tuple[Array, Array]:
    """Return the MEASURE and the HALVES of each upward arc."""
    sums = np.empty(len(middles), MEASURE)
    halves = np.empty(len(middles), HALVES)
    for start in range(0, 2 * len(ranks), SLOTS_PER_CALL):
        end = min(start + SLOTS_PER_CALL, 2 * len(ranks))
        _describe_arcs(graph, measures, upward, middles, ranks, vertices, start, end, sums, halves)
    return sums, halves


@kernel
def _count_arcs(batch: Array, counts: Array) -> None:
    for link in batch:
        counts[link.slot] += 1


@kernel
def _place_arcs(batch: Array, upward: Graph, middles: Array) -> None:
    slot = index = NONE
    for link in batch:
        index = index + 1 if link.slot == slot else signed(upward.first[link.slot])
        slot = link.slot
        upward.arcs[index].to = link.to
        upward.arcs[index].cost = link.cost
        middles[index] = link.middle


@inlined
def _half(middles: Array, index: int, head: int) -> int:
    """Return how HALVES names an arc: a shortcut by its index, and an original arc as ~head."""
    return ~signed(head) if middles[index] == NONE else index


@kernel
def _describe_arcs(
    graph: Graph,
    measures: Array,
    upward: Graph,
    middles: Array,
    ranks: Array,
    vertices: Array,
    start: int,
    end: int,
    sums: Array,
    halves: Array,
) -> None:
    """Fill in the arcs of these slots. A shortcut's halves lie at a lower rank, so they are done already."""
    for slot in range(start, end):
        for index in arc_range(upward, slot):
            tail = vertex_of(slot)
            head = vertex_of(upward.arcs[index].to)
            if side_of(slot) == BACKWARD:
                tail, head = head, tail
            if middles[index] == NONE:
                arc = cheapest_arc(graph, slot_of(vertices[tail], FORWARD), slot_of(vertices[head], FORWARD))
                duration_ms = signed(measures[arc].duration_ms)
                length_cm = signed(measures[arc].length_cm)
                halves[index].first = _half(middles, index, vertices[head])
                halves[index].second = NO_HALF
            else:
                leaving = slot_of(ranks[middles[index]], FORWARD)
                into = cheapest_arc(upward, opposite(leaving), slot_of(tail, BACKWARD))
                out = cheapest_arc(upward, leaving, slot_of(head, FORWARD))
                duration_ms = sums[into].duration_ms + sums[out].duration_ms
                length_cm = sums[into].length_cm + sums[out].length_cm
                halves[index].first = _half(middles, into, middles[index])
                halves[index].second = _half(middles, out, vertices[head])
            sums[index].duration_ms = min(duration_ms, UNREACHABLE)
            sums[index].length_cm = min(length_cm, UNREACHABLE)


# Dividing a graph into compact cells: each vertex joins the cell whose centre is the fewest arcs away.


class Cells(NamedTuple):
    members: list[Array]  # the vertices of each cell, in ascending order
    cell_of: Array  # the cell of each vertex
    positions: Array  # each vertex's position among its cell's members
    on_border: Array  # whether each vertex has an arc to or from another cell


def divide(graph: Remaining, cell_size: int, random: np.random.Generator) -> Cells:
    """Return cells of about this many vertices. Each call puts their borders somewhere else.

    Vertices are numbered along a Hilbert curve, so centres at even steps of their numbers are evenly spread.
    """
    count = len(graph.lists) // 2
    cell_count = math.ceil(count / cell_size)
    centres = (np.arange(cell_count) * count + random.integers(count)) // cell_count
    cell_of = np.full(count, NONE, np.int32)
    on_border = np.zeros(count, np.bool_)
    positions = np.empty(count, np.int32)
    sizes = np.zeros(cell_count, np.int64)
    _grow_cells(graph, centres, cell_of, on_border, positions, sizes)
    by_cell = np.empty(count, np.int32)
    ends = sizes.cumsum()
    by_cell[(ends - sizes).astype(np.int32)[cell_of] + positions] = np.arange(count, dtype=np.int32)
    return Cells(np.split(by_cell, ends[:-1]), cell_of, positions, on_border)


@inlined
def _flood(graph: Remaining, cell_of: Array, on_border: Array, queue: Array, size: int) -> None:
    """Spread the cells of the queued vertices breadth first, along arcs in both directions."""
    position = 0
    while position < size:
        vertex = queue[position]
        position += 1
        for slot in both_slots(vertex):
            for index in link_range(graph, slot):
                neighbour = vertex_of(graph.links[index].to)
                if cell_of[neighbour] == NONE:
                    cell_of[neighbour] = cell_of[vertex]
                    queue[size] = neighbour
                    size += 1
                elif cell_of[neighbour] != cell_of[vertex]:
                    on_border[vertex] = True


@kernel
def _grow_cells(
    graph: Remaining, centres: Array, cell_of: Array, on_border: Array, positions: Array, sizes: Array
) -> None:
    queue = positions  # This array is not needed until every vertex has its cell, so borrow it.
    for cell in range(len(centres)):
        cell_of[centres[cell]] = cell
        queue[cell] = centres[cell]
    _flood(graph, cell_of, on_border, queue, len(centres))
    for vertex in range(len(cell_of)):
        # No centre reaches this vertex, so its whole island joins a cell of similar vertex numbers.
        if cell_of[vertex] == NONE:
            cell_of[vertex] = vertex * len(centres) // len(cell_of)
            queue[0] = vertex
            _flood(graph, cell_of, on_border, queue, 1)
    for vertex in range(len(cell_of)):
        positions[vertex] = sizes[cell_of[vertex]]
        sizes[cell_of[vertex]] += 1


# The rounds of contraction.

CELL_SIZE = 16_384  # Smaller cells occupy more threads, but hide more witnesses behind their borders.
MAX_BORDER_SHARE = 0.25
LIMIT_STEP = 600  # how far a round's limit lies above the last one, and above the median priority
# Each slot's list gets room for this many shortcuts before it must be moved.
SPARE_LINKS = 2
VERTICES_AT_ONCE = 1 << 14
LARGE_GRAPH_VERTICES = 250_000  # From this size on, memory that is freed is returned to the system.
RANDOM_SEED = 1
# For the progress bar: the share of the time spent on giving every vertex its first priority.
ESTIMATING_SHARE = 0.25


class _Outcome(NamedTuple):
    """What one round did to one cell. `finished` and `remaining` are arrays of LOOSE_LINKs."""

    finished: Array  # the links of the vertices that it contracted, by the whole graph's numbers
    remaining: Array  # the forward links of the others, by this round's numbers
    estimated: int  # how many vertices got their first priority
    contracted: int


def contract(graph: Graph, measured: Callable[[], Array], threads: int | None = None) -> Hierarchy:
    """Return the graph's hierarchy, which is the same for any number of threads (by default, all cores).

    `measured` gives a MEASURE for each entry of graph.arcs. It is called late, when memory is no longer
    short. Raises InputError if the graph is too dense.
    """
    with Progress("Building the hierarchy", 1) as progress:
        finished, levels = _contract_in_rounds(graph, thread_count(threads), progress)
    vertices = np.argsort(levels, kind="stable").astype(np.uint32)
    ranks = np.empty_like(vertices)
    ranks[vertices] = np.arange(len(vertices), dtype=np.uint32)
    upward, middles = upward_graph(finished, ranks)
    if graph.vertex_count > LARGE_GRAPH_VERTICES:
        give_back_memory()
    measures, halves = measures_and_halves(graph, measured(), upward, middles, ranks, vertices)
    del middles, vertices
    return Hierarchy.of(upward, measures, halves, ranks)


def _original_links(graph: Graph) -> Iterator[Array]:
    """Yield batches of forward links: the cheapest usable arc between each two different vertices."""
    for start in range(0, graph.vertex_count, VERTICES_AT_ONCE):
        indices, tails = graph.leaving(np.arange(start, min(start + VERTICES_AT_ONCE, graph.vertex_count)))
        arcs = graph.arcs.take(indices)
        slots = slot_of(start + tails, FORWARD)
        useful = np.flatnonzero((arcs["to"] != slots) & (arcs["cost"] < UNREACHABLE))
        useful = useful[np.argsort(arcs["cost"][useful], kind="stable")]
        pairs = slots[useful] * len(graph.first) + arcs["to"][useful]
        kept = useful[np.unique(pairs, return_index=True)[1]]
        to = arcs["to"][kept]
        costs = arcs["cost"][kept]
        yield records(LOOSE_LINK, len(kept), slot=slots[kept], to=to, cost=costs, middle=NONE, hops=1)


def _contract_in_rounds(graph: Graph, threads: int, progress: Progress) -> tuple[list[Array], Array]:
    """Return batches of the links that vertices had when they were contracted, and each vertex's level."""
    count = graph.vertex_count
    left = count
    vertices = records(VERTEX, count, number=np.arange(count))
    links = list(_original_links(graph))
    levels = np.empty(count, np.int32)
    finished = []
    random = np.random.default_rng(RANDOM_SEED)
    limit = 0
    while len(vertices):
        if count > LARGE_GRAPH_VERTICES:
            give_back_memory()
        limit = max(limit, int(np.median(vertices["priority"]))) + LIMIT_STEP
        outcomes = _round(Remaining.of(len(vertices), links), vertices, limit, random, threads)
        links = []
        with closing(outcomes):
            for outcome in outcomes:
                # Copying moves the arrays out of the worker's own malloc arena, which then stays small.
                finished.append(outcome.finished.copy())
                links.append(outcome.remaining.copy())
                progress.advance(_share_of_time(outcome, left, count))
                left -= outcome.contracted
        levels[vertices["number"]] = vertices["level"]
        stays = vertices["priority"] != CONTRACTED
        numbers = np.cumsum(stays, dtype=np.int32) - 1
        links = [renumbered(batch, numbers) for batch in links]
        vertices = vertices[stays]
    return finished, levels


def _share_of_time(outcome: _Outcome, left: int, count: int) -> float:
    """Estimate for the progress bar what share of the whole time an outcome took.

    `left` of `count` vertices remained before it. The last vertices are the slowest: on road maps, the time
    still needed grows as the square root of the number left.
    """
    contracting = math.sqrt(left / count) - math.sqrt((left - outcome.contracted) / count)
    return ESTIMATING_SHARE * outcome.estimated / count + (1 - ESTIMATING_SHARE) * contracting


def _round(
    graph: Remaining, vertices: Array, limit: int, random: np.random.Generator, threads: int
) -> Generator[_Outcome, None, None]:
    """Yield each cell's outcome in order, and update the VERTEX records in place."""
    cell_size = CELL_SIZE
    while (cells := divide(graph, cell_size, random)).on_border.mean() > MAX_BORDER_SHARE:
        cell_size *= 2

    def work(members: Array) -> _Outcome:
        return _contract_cell(graph, vertices, cells, members, limit)

    yield from in_threads(work, cells.members, min(threads, len(cells.members)))


def _contract_cell(graph: Remaining, vertices: Array, cells: Cells, members: Array, limit: int) -> _Outcome:
    """Copy one cell into a graph of its own, and contract those of its inner vertices that are due."""
    links = graph.loose_links(slot_of(members, FORWARD))
    is_inside = cells.cell_of[vertex_of(links["to"])] == cells.cell_of[members[0]]
    cell = Remaining.of(len(members), [renumbered(links.compress(is_inside), cells.positions)], SPARE_LINKS)
    crossing = links.compress(~is_inside)
    own = vertices.take(members)
    was_unknown = own["priority"] == UNKNOWN
    cell = contract_below(cell, own, np.flatnonzero(~cells.on_border[members]), limit)
    vertices[members] = own
    gone = np.flatnonzero(own["priority"] == CONTRACTED)
    kept = np.flatnonzero(own["priority"] != CONTRACTED)
    finished = cell.loose_links(np.concatenate(both_slots(gone)))
    remaining = renumbered(cell.loose_links(slot_of(kept, FORWARD)), members)
    return _Outcome(
        finished=renumbered(finished, own["number"].copy()),
        remaining=np.concatenate((remaining, crossing)),
        estimated=int((own["priority"][was_unknown] != UNKNOWN).sum()),
        contracted=len(gone),
    )
