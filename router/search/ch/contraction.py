"""Building a contraction hierarchy: removing vertices, least important first, and adding shortcuts.

A shortcut stands for a path through a removed vertex, so the costs between the remaining ones never change.
Geisberger, Sanders, Schultes and Delling, "Contraction Hierarchies: Faster and Simpler Hierarchical Routing
in Road Networks" (2008).

The work goes in rounds. Each divides what remains into cells, and contracts the vertices inside them whose
priority is below a limit. A cell sees only its own arcs and keeps its border, so threads share nothing, and
their number cannot change the result. The limit rises slowly and the borders move, which keeps the order
close to that of one queue for the whole graph.
"""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.progress import Progress
from router.core.scratch import give_back_memory
from router.core.threads import in_threads, thread_count
from router.search.ch.assembly import measures_and_halves, upward_graph
from router.search.ch.cells import Cells, divide
from router.search.ch.contractor import CONTRACTED, UNKNOWN, VERTEX, contract_below
from router.search.ch.query import Hierarchy
from router.search.ch.remaining import LOOSE_LINK, Remaining, both_slots, renumbered
from router.search.graph import FORWARD, NONE, UNREACHABLE, Graph, slot_of, vertex_of

CELL_SIZE = 16_384  # Smaller cells occupy more threads, but hide more witnesses behind their borders.
MAX_BORDER_SHARE = 0.25
LIMIT_STEP = 600  # how far a round's limit lies above the last one, and above the median priority
SPARE_LINKS = 2
VERTICES_AT_ONCE = 1 << 14
LARGE_GRAPH_VERTICES = 250_000  # from which the memory that is freed on the way is worth giving back
RANDOM_SEED = 1
ESTIMATING_SHARE = 0.25  # of the time, which goes on giving every vertex its first priority


class _Outcome(NamedTuple):
    """What a round leaves of one cell. Both batches are of LOOSE_LINKs."""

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
        arcs, slots = graph.arcs.take(indices), slot_of(start + tails, FORWARD)
        useful = np.flatnonzero((arcs["to"] != slots) & (arcs["cost"] < UNREACHABLE))
        useful = useful[np.argsort(arcs["cost"][useful], kind="stable")]
        pairs = slots[useful] * len(graph.first) + arcs["to"][useful]
        kept = useful[np.unique(pairs, return_index=True)[1]]
        to, costs = arcs["to"][kept], arcs["cost"][kept]
        yield records(LOOSE_LINK, len(kept), slot=slots[kept], to=to, cost=costs, middle=NONE, hops=1)


def _contract_in_rounds(graph: Graph, threads: int, progress: Progress) -> tuple[list[Array], Array]:
    """Return batches of the links that vertices had when they were contracted, and each vertex's level."""
    count = left = graph.vertex_count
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
                # Copies, so that each thread's own heap stays as small as one cell's work.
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
    """Return how much of the whole an outcome took, when `left` of `count` vertices remained before it.

    The last vertices are the slowest: on road maps, the time to go is as the square root of their number.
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
    links = graph.loose_links(slot_of(members, FORWARD))
    is_inside = cells.cell_of[vertex_of(links["to"])] == cells.cell_of[members[0]]
    cell = Remaining.of(len(members), [renumbered(links.compress(is_inside), cells.places)], SPARE_LINKS)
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
