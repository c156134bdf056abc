"""Contracting the vertices of one small graph, least priority first, up to a limit.

Removing a vertex v breaks each path u -> v -> w. Such a path needs a shortcut unless a *witness* exists: a
path from u to w that avoids v and costs no more.

The module has three parts: the graph that remains, the search for witnesses, and the contraction itself.
"""

from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record, ranges, records
from router.core.errors import InputError
from router.jit.kernels import helper, inlined, kernel, pasted, signed, unsigned
from router.search import heap
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, opposite, side_of, slot_of, vertex_of

# The graph that remains. Each slot has a list of *links*, which can shrink and grow.

# Each arc is stored as two links, one at each of its ends. `middle` is the vertex that a shortcut skips, or
# NONE for an original arc. `hops` counts the original arcs that it stands for.
LINK = np.dtype([("to", "<u4"), ("cost", "<i4"), ("middle", "<i4"), ("hops", "<i4")])
# A link outside the graph, as in a batch that is to be added. `slot` says whose list it belongs in.
LOOSE_LINK = np.dtype([("slot", "<u4"), *LINK.descr])
LIST = np.dtype([("first", "<u4"), ("count", "<i2"), ("capacity", "<i2")])
MAX_DEGREE = (1 << 14) - 1
MAX_LINKS = (1 << 31) - 1
TOO_DENSE = "This graph is too densely connected for a hierarchy. Use the ALT algorithms."


class Remaining(NamedTuple):
    lists: Array  # where each slot's links lie; those of a contracted vertex are left as they were
    links: Array

    @classmethod
    def of(cls, vertex_count: int, batches: list[Array], spare: int = 0) -> "Remaining":
        """Return the graph of these batches of forward LOOSE_LINKs, with `spare` places in each list."""
        link_count = 2 * (sum(map(len, batches)) + spare * vertex_count)
        graph = cls(np.zeros(2 * vertex_count, LIST), np.empty(link_count, LINK))
        if link_count > MAX_LINKS or not all(_count_links(graph.lists, batch) for batch in batches):
            raise InputError(TOO_DENSE)
        graph.lists["capacity"] += spare
        graph.lists["first"][1:] = np.cumsum(graph.lists["capacity"][:-1], dtype=np.uint32)
        for batch in batches:
            _append_links(graph, batch)
        return graph

    def loose_links(self, slots: Array) -> Array:
        """Return a LOOSE_LINK for each link of these slots."""
        lists = self.lists.take(slots)
        links = self.links.take(ranges(lists["first"], lists["count"]))
        columns = {name: links[name] for name in ("to", "cost", "middle", "hops")}
        return records(LOOSE_LINK, len(links), slot=slots.repeat(lists["count"]), **columns)


def renumbered(links: Array, numbers: Array) -> Array:
    """Replace the vertex v at each end of these LOOSE_LINKs by numbers[v], in place, and return the links."""
    _renumber(links, numbers)
    return links


@kernel
def _renumber(links: Array, numbers: Array) -> None:
    for link in links:
        side = side_of(link.slot)
        link.slot = slot_of(numbers[vertex_of(link.slot)], side)
        link.to = slot_of(numbers[vertex_of(link.to)], side)


@kernel
def _count_links(lists: Array, batch: Array) -> bool:
    """Add these arcs to the capacities at their ends, and tell whether all stay within MAX_DEGREE."""
    for link in batch:
        for slot in (signed(link.slot), opposite(signed(link.to))):
            if lists[slot].capacity == MAX_DEGREE:
                return False
            lists[slot].capacity += 1
    return True


@kernel
def _append_links(graph: Remaining, batch: Array) -> None:
    for loose in batch:
        tail = signed(loose.slot)
        head = signed(loose.to)
        for slot, to in ((tail, head), (opposite(head), opposite(tail))):
            held = graph.lists[slot]
            link = graph.links[held.first + held.count]
            link.to = to
            link.cost = loose.cost
            link.middle = loose.middle
            link.hops = loose.hops
            held.count += 1


@inlined
def both_slots(vertex: Any) -> tuple[Any, Any]:
    return slot_of(vertex, FORWARD), slot_of(vertex, BACKWARD)


@inlined
def link_range(graph: Remaining, slot: int) -> range:
    held = graph.lists[unsigned(slot)]
    # The mask changes nothing, but tells the compiler that the count is not negative.
    count = held.count & MAX_DEGREE
    return range(signed(held.first), signed(held.first) + count)


@inlined
def find_link(graph: Remaining, slot: int, to: int) -> int:
    for index in link_range(graph, slot):
        if graph.links[index].to == to:
            return index
    return NONE


@inlined
def remove_link(graph: Remaining, slot: int, index: int) -> None:
    """Remove a link by moving the slot's last link into its place."""
    held = graph.lists[slot]
    held.count -= 1
    graph.links[index] = graph.links[held.first + held.count]


# The search for witnesses. One small Dijkstra search from each u looks for those to every w.


class Witnesses(NamedTuple):
    """The scratch arrays of witness searches."""

    costs: Array  # the cost of reaching each vertex; all UNREACHABLE between searches
    touched: Array
    queue: Array
    last_arc_costs: Array  # for each link that leaves the vertex, the cheapest other way into its head
    # Each row names a link into the vertex and a link out of it, which together need a shortcut.
    needed: Array


@inlined
def _search_radius(graph: Remaining, work: Witnesses, slot: int, into: Record) -> int:
    """Return the cost beyond which the search can no longer find a witness that is still missing.

    A witness to w ends in some other arc into w, so the cheapest such arc is subtracted. Otherwise a penalty
    on entering w would send the search across the whole map. If w has no other way in, no search is needed.
    """
    radius = -1
    first = graph.lists[slot].first
    for index in link_range(graph, slot):
        through = into.cost + graph.links[index].cost
        if work.costs[vertex_of(graph.links[index].to)] > through:
            radius = max(radius, through - work.last_arc_costs[index - first])
    return radius


@pasted
def _search(graph: Remaining, work: Witnesses, slot: int, into: Record, max_settled: int) -> int:
    """Search from the tail of the link `into`, avoiding the slot's vertex. Return how many it touched.

    The search stops when the queue is empty, when `max_settled` vertices are settled, or past its radius.
    """
    costs = work.costs
    start = vertex_of(into.to)
    costs[start] = 0
    work.touched[0] = start
    touched = 1
    # Give the vertex itself a cost that no path can beat, so that the search avoids it.
    costs[vertex_of(slot)] = 0
    size = heap.push(work.queue, 0, heap.entry(0, start))
    radius = _search_radius(graph, work, slot, into)
    settled = 0
    while size > 0 and settled < max_settled:
        cost_so_far = heap.key_of(work.queue[0])
        vertex = heap.item_of(work.queue[0])
        # The radius shrinks as witnesses are found. It is costly to work out, so do that every fourth vertex.
        if settled & 3 == 1:
            radius = _search_radius(graph, work, slot, into)
        if cost_so_far > radius:
            break
        size = heap.pop(work.queue, size)
        if cost_so_far > costs[vertex]:
            continue
        settled += 1
        for index in link_range(graph, slot_of(vertex, FORWARD)):
            cost = cost_so_far + graph.links[index].cost
            head = vertex_of(graph.links[index].to)
            if cost < costs[head]:
                work.touched[touched] = head
                touched += costs[head] == UNREACHABLE
                costs[head] = cost
                if cost <= radius and size + heap.SPARE < len(work.queue):
                    size = heap.push(work.queue, size, heap.entry(cost, head))
    costs[vertex_of(slot)] = UNREACHABLE
    return touched


@inlined
def _drop_beaten_arcs(graph: Remaining, costs: Array, tail: int) -> None:
    """Remove each arc of the tail whose head the search reached more cheaply, as no best path uses it."""
    slot = slot_of(tail, FORWARD)
    first = signed(graph.lists[slot].first)
    for index in range(first + graph.lists[slot].count - 1, first - 1, -1):
        to = signed(graph.links[index].to)
        if costs[vertex_of(to)] < graph.links[index].cost:
            remove_link(graph, slot, index)
            remove_link(graph, opposite(to), find_link(graph, opposite(to), opposite(slot)))


@helper
def find_shortcuts(graph: Remaining, work: Witnesses, vertex: int, max_settled: int) -> int:
    """Fill work.needed with the paths through the vertex that have no witness, and return their number."""
    leaving = slot_of(vertex, FORWARD)
    count = 0
    for index in link_range(graph, leaving):
        cheapest = 2 * UNREACHABLE + 1
        for other in link_range(graph, opposite(graph.links[index].to)):
            if graph.links[other].to != opposite(leaving):
                cheapest = min(cheapest, graph.links[other].cost)
        work.last_arc_costs[index - graph.lists[leaving].first] = cheapest
    for entering in link_range(graph, slot_of(vertex, BACKWARD)):
        into = graph.links[entering]
        touched = _search(graph, work, leaving, into, max_settled)
        for index in link_range(graph, leaving):
            if into.cost + graph.links[index].cost < work.costs[vertex_of(graph.links[index].to)]:
                work.needed[count, 0] = entering
                work.needed[count, 1] = index
                count += 1
        _drop_beaten_arcs(graph, work.costs, vertex_of(into.to))
        for index in range(touched):
            work.costs[work.touched[index]] = UNREACHABLE
    return count


# The contraction.

# `number` is the vertex's number in the whole graph.
# `level` is one more than the highest level among its contracted neighbours.
# `priority` is the value last worked out for it, or else UNKNOWN or CONTRACTED.
VERTEX = np.dtype([("number", "<i4"), ("level", "<i4"), ("priority", "<i4")])
UNKNOWN = 0
CONTRACTED = -1
COUNTS = np.dtype(
    [(name, "<i8") for name in ("queued", "links", "pairs_tried", "pairs_wanted", "links_wanted")]
)

# One call tries at most this many pairs of links through a vertex, so that Ctrl-C acts soon.
MAX_PAIRS = 400_000
PRIORITY_UNIT = 1000
LEVEL_WEIGHT = 0.4  # A higher weight gives a shallower hierarchy with more shortcuts.
# A vertex whose priority is within this of the least is contracted at once, and not queued again.
SLACK = 100
MAX_HOPS = 1 << 20
# How many vertices a witness search may settle. Giving up early only adds a shortcut that is not needed, so a
# lower limit prepares sooner, and a higher one makes a smaller, quicker hierarchy. A vertex's first priority
# is only an estimate, so that search gets a lower limit.
MAX_SETTLED = 400
MAX_SETTLED_AT_FIRST = 20


class _State(NamedTuple):
    graph: Remaining
    vertices: Array
    witnesses: Witnesses
    queue: Array
    counts: Array  # one COUNTS record: how much of each array is in use, and how much the next vertex needs


def contract_below(graph: Remaining, vertices: Array, free: Array, limit: int) -> Remaining:
    """Contract those of the `free` vertices whose priority is below the limit, until MAX_PAIRS is reached.

    Updates the VERTEX records in place, and returns the graph, whose links may have moved.
    """
    due = free[vertices["priority"][free] < limit]
    witnesses = Witnesses(
        costs=np.full(len(vertices), UNREACHABLE, np.int32),
        touched=np.empty(len(vertices) + 1, np.uint32),
        queue=np.empty(1 << 16, np.int64),
        last_arc_costs=np.empty(MAX_DEGREE, np.int64),
        needed=np.empty((1024, 2), np.int64),
    )
    state = _State(
        graph=graph,
        vertices=vertices,
        witnesses=witnesses,
        queue=heap.of(vertices["priority"][due], due),
        counts=records(COUNTS, 1, queued=len(due), links=len(graph.links)),
    )
    while not _contract_some(state, limit):
        state = _with_room(state)
    return state.graph


def _with_room(state: _State) -> _State:
    """Enlarge whichever arrays the next vertex would overflow."""

    def grown(array: Array, used: int, wanted: int) -> Array:
        if used + wanted <= len(array):
            return array
        larger = np.empty((used + wanted + len(array) // 2, *array.shape[1:]), array.dtype)
        larger[:used].view(np.uint8)[:] = array[:used].view(np.uint8)  # records are copied far more slowly
        return larger

    counts = state.counts[0]
    if counts["links_wanted"] == NONE or counts["links"] + counts["links_wanted"] > MAX_LINKS:
        raise InputError(TOO_DENSE)
    return state._replace(
        graph=state.graph._replace(links=grown(state.graph.links, counts["links"], counts["links_wanted"])),
        witnesses=state.witnesses._replace(needed=grown(state.witnesses.needed, 0, counts["pairs_wanted"])),
    )


@inlined
def _has_room(state: _State, vertex: int) -> bool:
    """Note in state.counts the most that contracting the vertex could need, and tell whether it fits."""
    graph = state.graph
    counts = state.counts[0]
    leaving, entering = both_slots(vertex)
    counts.pairs_wanted = graph.lists[leaving].count * graph.lists[entering].count
    counts.links_wanted = 0
    for slot in (leaving, entering):
        for index in link_range(graph, slot):
            longest = graph.lists[opposite(graph.links[index].to)].count + graph.lists[opposite(slot)].count
            if longest > MAX_DEGREE:
                counts.links_wanted = NONE
                return False
            # A full list moves to a place twice its size, and its old place is not reused.
            counts.links_wanted += 4 * longest + 8
    pairs_fit = counts.pairs_wanted <= len(state.witnesses.needed)
    return bool(pairs_fit and counts.links + counts.links_wanted <= len(graph.links))


@inlined
def _priority(state: _State, vertex: int, shortcuts: int) -> int:
    """Return a low number for a vertex whose removal thins the graph and keeps the hierarchy shallow."""
    links = state.graph.links
    needed = state.witnesses.needed
    arcs_removed = hops_removed = 1
    for slot in both_slots(vertex):
        for index in link_range(state.graph, slot):
            arcs_removed += 1
            hops_removed += links[index].hops
    hops_added = 0
    for pair in range(shortcuts):
        hops_added += links[needed[pair, 0]].hops + links[needed[pair, 1]].hops
    growth = 2 * shortcuts / arcs_removed + hops_added / hops_removed
    return 1 + int(PRIORITY_UNIT * min(LEVEL_WEIGHT * state.vertices[vertex].level + growth, 1e6))


@helper
def _set_link(state: _State, slot: int, to: int, cost: int, middle: int, hops: int) -> None:
    """Add or replace the slot's link to `to`, moving a full list to the end of the links."""
    graph = state.graph
    counts = state.counts[0]
    held = graph.lists[slot]
    index = find_link(graph, slot, to)
    if index == NONE:
        if held.count == held.capacity:
            for offset in range(held.count):
                graph.links[counts.links + offset] = graph.links[held.first + offset]
            held.first = counts.links
            held.capacity = 2 * held.count
            counts.links += held.capacity
        index = held.first + held.count
        held.count += 1
    link = graph.links[index]
    link.to = to
    link.cost = cost
    link.middle = middle
    link.hops = hops


@inlined
def _add_shortcut(state: _State, into: Record, middle: int, out: Record) -> None:
    """Join two links through `middle` by a shortcut, unless their ends already have a link as cheap."""
    tail = opposite(signed(into.to))
    head = signed(out.to)
    cost = into.cost + out.cost
    existing = find_link(state.graph, tail, head)
    if existing == NONE or cost < state.graph.links[existing].cost:
        hops = min(into.hops + out.hops, MAX_HOPS)
        _set_link(state, tail, head, cost, middle, hops)
        _set_link(state, opposite(head), opposite(tail), cost, middle, hops)


@inlined
def _contract_vertex(state: _State, vertex: int, shortcuts: int) -> None:
    """Take the vertex out of its neighbours' lists, and add the shortcuts just found for it."""
    graph = state.graph
    needed = state.witnesses.needed
    removed = state.vertices[vertex]
    removed.priority = CONTRACTED
    for slot in both_slots(vertex):
        for index in link_range(graph, slot):
            other_end = opposite(signed(graph.links[index].to))
            remove_link(graph, other_end, find_link(graph, other_end, opposite(slot)))
            neighbour = state.vertices[vertex_of(other_end)]
            neighbour.level = max(neighbour.level, removed.level + 1)
    for pair in range(shortcuts):
        _add_shortcut(state, graph.links[needed[pair, 0]], removed.number, graph.links[needed[pair, 1]])


@kernel
def _contract_some(state: _State, limit: int) -> bool:
    """Contract the queued vertices. Return False if an array must grow before that can go on.

    Priorities are updated lazily. The vertex at the top of the queue gets its priority worked out afresh, and
    is queued again if another vertex is now clearly lower.
    """
    queue = state.queue
    counts = state.counts[0]
    while counts.queued > 0 and counts.pairs_tried < MAX_PAIRS:
        vertex = heap.item_of(queue[0])
        if not _has_room(state, vertex):
            return False
        counts.queued = heap.pop(queue, counts.queued)
        counts.pairs_tried += counts.pairs_wanted + 1
        is_first = state.vertices[vertex].priority == UNKNOWN
        max_settled = MAX_SETTLED_AT_FIRST if is_first else MAX_SETTLED
        shortcuts = find_shortcuts(state.graph, state.witnesses, vertex, max_settled)
        priority = _priority(state, vertex, shortcuts)
        if not is_first and priority <= (heap.key_of(queue[0]) if counts.queued > 0 else limit) + SLACK:
            _contract_vertex(state, vertex, shortcuts)
            continue
        state.vertices[vertex].priority = priority
        if priority < limit:
            counts.queued = heap.push(queue, counts.queued, heap.entry(priority, vertex))
    return True
