"""Building a contraction hierarchy: removing vertices, least important first, and adding shortcuts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from router.core.arrays import Array, Record, offsets, ranges, records
from router.core.errors import InputError
from router.core.kernel import helper, inlined, kernel, signed
from router.core.progress import Progress
from router.search import heap
from router.search.ch.query import HALVES, NO_HALF, Hierarchy
from router.search.ch.witness import (
    LINK,
    LIST,
    MAX_DEGREE,
    Remaining,
    Witnesses,
    find_link,
    find_shortcuts,
    link_range,
    remove_link,
)
from router.search.graph import ARC, BACKWARD, FORWARD, MEASURE, NONE, UNREACHABLE, Graph, build_graph

# A shortcut names the two arcs that it joins. An original arc has NONE, and then its head.
PART = np.dtype([(name, "<i4") for name in ("first", "second", "duration_ms", "length_cm")])
COUNTS = np.dtype([(name, "<i8") for name in ("queued", "links", "parts", "pairs_wanted", "links_wanted")])

PAIRS_PER_CALL = 20_000  # keeps each kernel call well under a second, so that Ctrl-C acts soon
PRIORITY_UNIT = 1000
LEVEL_WEIGHT = 0.4  # more gives a shallower hierarchy with more shortcuts
SLACK = 100  # a vertex this close to the least priority is not worth working out again
TOO_DENSE = "This graph is too densely connected for a hierarchy. Use the ALT algorithms."


class _State(NamedTuple):
    graph: Remaining
    witnesses: Witnesses
    parts: Array  # one for each arc number
    levels: Array  # one more than the highest neighbour contracted so far
    queue: Array
    counts: Array  # one record: what is in use, and what the next vertex needs


def contract(graph: Graph, measures: Array) -> Hierarchy:
    state = _initial_state(graph, measures)
    counts = state.counts[0]
    with Progress("Building the hierarchy", graph.vertex_count) as progress:
        while (before := int(counts["queued"])) > 0:
            _contract_some(state)
            state = _with_room(state)
            progress.advance(before - int(counts["queued"]))
    return _assemble(state)


def _initial_state(graph: Graph, measures: Array) -> _State:
    count, (tails, heads, costs) = graph.vertex_count, graph.arc_list()
    useful = np.flatnonzero((tails != heads) & (costs < UNREACHABLE))
    useful = useful[np.argsort(costs[useful], kind="stable")]
    kept = useful[np.unique(tails[useful] * count + heads[useful], return_index=True)[1]]  # one arc a pair
    simple, arc_numbers = build_graph(count, tails[kept], heads[kept], costs[kept])
    degrees = np.diff(simple.first).astype(np.int64)
    if degrees.max() > MAX_DEGREE:
        raise InputError(TOO_DENSE)
    first = offsets(degrees + 2)
    links = np.empty(3 * first[-1], LINK)
    columns: dict[str, ArrayLike] = {
        "to": simple.arcs["to"],
        "cost": simple.arcs["cost"],
        "arc": arc_numbers,
        "hops": 1,
    }
    links[ranges(first[:-1], degrees)] = records(LINK, len(arc_numbers), **columns)
    lists = records(LIST, 2 * count, first=first[:-1], count=degrees, capacity=degrees + 2)

    measured = measures[graph.slots() % 2 == FORWARD][kept]
    parts = np.empty(4 * len(kept) + 1, PART)
    capped = {name: measured[name].clip(max=UNREACHABLE) for name in ("duration_ms", "length_cm")}
    parts[: len(kept)] = records(PART, len(kept), first=NONE, second=heads[kept], **capped)
    witnesses = Witnesses(
        costs=np.full(count, UNREACHABLE, np.int32),
        touched=np.empty(count + 1, np.uint32),
        queue=np.empty(1 << 16, np.int64),
        last_arc_costs=np.empty(MAX_DEGREE, np.int64),
        needed=np.empty((1024, 2), np.int64),
    )
    queue = np.arange(count + heap.SPARE)  # every priority starts at 0, so each is worked out in its turn
    counts = records(COUNTS, 1, queued=count, links=first[-1], parts=len(kept))
    return _State(Remaining(lists, links), witnesses, parts, np.zeros(count, np.int32), queue, counts)


def _with_room(state: _State) -> _State:
    """Enlarge whichever arrays the next vertex would overflow."""

    def grown(array: Array, used: int, wanted: int) -> Array:
        if used + wanted <= len(array):
            return array
        larger = np.empty((used + wanted + len(array) // 2, *array.shape[1:]), array.dtype)
        larger[:used] = array[:used]
        return larger

    _, links, parts, pairs_wanted, links_wanted = state.counts[0].tolist()
    if links_wanted == NONE or links + links_wanted >= 1 << 31:
        raise InputError(TOO_DENSE)
    return state._replace(
        graph=state.graph._replace(links=grown(state.graph.links, links, links_wanted)),
        witnesses=state.witnesses._replace(needed=grown(state.witnesses.needed, 0, pairs_wanted)),
        parts=grown(state.parts, parts, pairs_wanted),
    )


@inlined
def _has_room(state: _State, vertex: int) -> bool:
    graph, counts = state.graph, state.counts[0]
    counts.pairs_wanted, counts.links_wanted = (
        graph.lists[2 * vertex].count * graph.lists[2 * vertex + 1].count,
        0,
    )
    for slot in (2 * vertex + FORWARD, 2 * vertex + BACKWARD):
        for index in link_range(graph, slot):
            longest = graph.lists[graph.links[index].to ^ 1].count + graph.lists[slot ^ 1].count
            if longest > MAX_DEGREE:
                counts.links_wanted = NONE
                return False
            counts.links_wanted += 4 * longest + 8  # a list that doubles leaves as much again behind
    room_for_pairs = min(len(state.witnesses.needed), len(state.parts) - counts.parts)
    return bool(
        counts.pairs_wanted <= room_for_pairs and counts.links + counts.links_wanted <= len(graph.links)
    )


@inlined
def _priority(state: _State, vertex: int, shortcuts: int) -> int:
    """Low for a vertex whose removal thins the graph, and which keeps the hierarchy shallow."""
    links, needed = state.graph.links, state.witnesses.needed
    arcs_removed, hops_removed, hops_added = 1, 1, 0
    for slot in (2 * vertex + FORWARD, 2 * vertex + BACKWARD):
        for index in link_range(state.graph, slot):
            arcs_removed, hops_removed = arcs_removed + 1, hops_removed + links[index].hops
    for pair in range(shortcuts):
        hops_added += links[needed[pair, 0]].hops + links[needed[pair, 1]].hops
    growth = 2 * shortcuts / arcs_removed + hops_added / hops_removed
    return 1 + int(PRIORITY_UNIT * min(LEVEL_WEIGHT * state.levels[vertex] + growth, 1e6))


@helper
def _set_link(state: _State, slot: int, to: int, cost: int, hops: int) -> None:
    """Make the newest arc the slot's link to `to`, moving a full list to the end of the pool."""
    graph, counts = state.graph, state.counts[0]
    held, index = graph.lists[slot], find_link(graph, slot, to)
    if index == NONE:
        if held.count == held.capacity:
            for offset in range(held.count):
                graph.links[counts.links + offset] = graph.links[held.first + offset]
            held.first, held.capacity = counts.links, 2 * held.count
            counts.links += held.capacity
        index = held.first + held.count
        held.count += 1
    link = graph.links[index]
    link.to, link.cost, link.arc, link.hops = to, cost, counts.parts, hops


@inlined
def _add_shortcut(state: _State, into: Record, out: Record) -> None:
    part, first, second = state.parts[state.counts[0].parts], state.parts[into.arc], state.parts[out.arc]
    part.first, part.second = into.arc, out.arc
    part.duration_ms = min(first.duration_ms + second.duration_ms, UNREACHABLE)
    part.length_cm = min(first.length_cm + second.length_cm, UNREACHABLE)
    tail, head = signed(into.to) ^ 1, signed(out.to)
    existing, cost, hops = (
        find_link(state.graph, tail, head),
        into.cost + out.cost,
        min(into.hops + out.hops, 1 << 20),
    )
    if existing == NONE or cost < state.graph.links[existing].cost:
        _set_link(state, tail, head, cost, hops)
        _set_link(state, head ^ 1, tail ^ 1, cost, hops)
        state.counts[0].parts += 1


@kernel
def _contract_some(state: _State) -> None:
    """Contract vertices until none is left, an array is full, or it is time to report back.

    Priorities are updated lazily: the least is worked out afresh, and goes back if it is no longer least.
    """
    graph, queue, counts, pairs = state.graph, state.queue, state.counts[0], 0
    while counts.queued > 0 and pairs < PAIRS_PER_CALL and _has_room(state, heap.item_of(queue[0])):
        vertex = heap.item_of(queue[0])
        counts.queued = heap.pop(queue, counts.queued)
        pairs += counts.pairs_wanted + 1
        shortcuts = find_shortcuts(graph, state.witnesses, vertex)
        priority = _priority(state, vertex, shortcuts)
        if counts.queued > 0 and priority > heap.key_of(queue[0]) + SLACK:
            counts.queued = heap.push(queue, counts.queued, heap.entry(priority, vertex))
            continue
        for slot in (2 * vertex + FORWARD, 2 * vertex + BACKWARD):
            for index in link_range(graph, slot):
                other_end = signed(graph.links[index].to) ^ 1
                remove_link(graph, other_end, find_link(graph, other_end, slot ^ 1))
                state.levels[other_end >> 1] = max(state.levels[other_end >> 1], state.levels[vertex] + 1)
        for pair in range(shortcuts):
            into, out = state.witnesses.needed[pair, 0], state.witnesses.needed[pair, 1]
            _add_shortcut(state, graph.links[into], graph.links[out])


def _assemble(state: _State) -> Hierarchy:
    """Number the vertices by level, and gather the links that each had when it was contracted."""
    vertices = np.argsort(state.levels, kind="stable")
    ranks = np.empty(len(vertices), np.uint32)
    ranks[vertices] = np.arange(len(vertices))
    lists = state.graph.lists.reshape(-1, 2)[vertices].ravel()
    links = state.graph.links.take(ranges(lists["first"], lists["count"]))
    arcs = records(ARC, len(links), to=2 * ranks[links["to"] >> 1] + (links["to"] & 1), cost=links["cost"])

    # What a half says of each arc: a shortcut's place in `arcs`, or an original's head, inverted.
    all_parts = state.parts[: state.counts["parts"][0]]
    half_of = ~all_parts["second"]
    parts = all_parts.take(links["arc"])
    shortcuts = np.flatnonzero(parts["first"] != NONE)
    half_of[links["arc"][shortcuts]] = shortcuts
    halves = records(HALVES, len(links), first=~parts["second"], second=NO_HALF)
    for name in ("first", "second"):
        halves[name][shortcuts] = half_of[parts[name][shortcuts]]
    measures = records(MEASURE, len(links), duration_ms=parts["duration_ms"], length_cm=parts["length_cm"])
    upward = Graph(offsets(lists["count"]).astype(np.uint32), arcs)
    return Hierarchy.of(upward, measures, halves, ranks)
