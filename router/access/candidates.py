"""Which destinations may lie within some time of a group of origins.

A trip takes its cheapest route, which need not be its quickest. So a search by time alone never reaches a
destination later than the trip does, and leaves out none that matters.
"""

import numpy as np

from router.core.arrays import Array, ranges, records
from router.core.kernel import kernel, signed
from router.core.threads import Pool
from router.engine.engine import Engine
from router.graph.turns import TurnGraph, measure_turn
from router.search import heap
from router.search.graph import FORWARD, SEED, UNREACHABLE, arc_range, opposite, vertex_of
from router.search.local_trees import NO_CEILING, Frontier, clear
from router.search.workspace import SETTLED, Workspace, new_workspace, relax, settled_slots


class _Lookup:
    """The items that are filed under each key."""

    def __init__(self, keys: Array) -> None:
        self._items = np.argsort(keys)
        self._keys = keys[self._items].astype(np.int64)

    def under(self, keys: Array) -> tuple[Array, Array]:
        """Return the items under these keys, and how many each key has."""
        starts = self._keys.searchsorted(keys)
        counts = self._keys.searchsorted(keys, "right") - starts
        return self._items[ranges(starts, counts)], counts


class Candidates:
    """Any thread may ask. `side` is FORWARD if trips start at the origins."""

    def __init__(self, engine: Engine, destinations: Array, side: int) -> None:
        self._engine, self._side, self._count = engine, side, len(destinations)
        first, self.seeds = engine.seeds(destinations, opposite(side))
        self._owners = np.repeat(np.arange(len(destinations)), np.diff(first))
        self._seeds_at = _Lookup(self.seeds["vertex"])
        self._next_to = _Lookup(self._junctions_of(destinations))
        graph = engine.network.turns.graph
        self._workspaces = Pool(lambda: new_workspace(graph.vertex_count, len(graph.arcs)))

    def _junctions_of(self, stops: Array) -> Array:
        """Return the start of each stop's edge, and then the end of each."""
        edges = self._engine.network.streets.edges[stops["edge"]]
        return np.append(edges["start"], edges["end"]).astype(np.int64)

    def within(self, origins: Array, limits_s: Array) -> Array:
        """Return the rising positions of all destinations within any origin's limit, and of a few more."""
        if 1000 * limits_s.max() >= NO_CEILING - 1:
            return np.arange(self._count)
        network, limits_ms = self._engine.network, (1000 * limits_s).astype(np.int64) + 1
        first, seeds = self._engine.seeds(origins, self._side)
        # An origin with a shorter limit starts so much later, and one limit serves them all.
        longest_ms = int(limits_ms.max())
        start_ms = seeds["duration_ms"] + np.repeat(longest_ms - limits_ms, np.diff(first))
        starts = records(SEED, len(seeds), vertex=seeds["vertex"], cost=start_ms.clip(0, UNREACHABLE))
        with self._workspaces.borrowed() as work:
            clear(work, 0)
            size = Frontier(network.turns.graph, work, self._side, starts).size
            _flood_by_time(network.streets.edges, network.turns, work, self._side, size, longest_ms)
            slots = settled_slots(work)
            reached_ms = UNREACHABLE - work.labels["saving"][slots].astype(np.int64)
        ends, counts = self._seeds_at.under(vertex_of(slots).astype(np.int64))
        in_time = ends[reached_ms.repeat(counts) + self.seeds["duration_ms"][ends] <= longest_ms]
        # No search sees a trip that stays on one edge.
        neighbours, _ = self._next_to.under(np.unique(self._junctions_of(origins)))
        return np.union1d(self._owners[in_time], neighbours % self._count)


@kernel
def _flood_by_time(
    edges: Array, turns: TurnGraph, work: Workspace, side: int, size: int, limit_ms: int
) -> None:
    """Run Dijkstra's algorithm from the queued seeds, with durations in the place of costs."""
    queue = work.queues[side]
    while size > 0 and heap.key_of(queue[0]) <= limit_ms:
        so_far_ms, slot = heap.key_of(queue[0]), heap.item_of(queue[0])
        size = heap.pop(queue, size)
        if work.labels[slot].state == SETTLED:
            continue
        work.labels[slot].state = SETTLED
        for index in arc_range(turns.graph, slot):
            arc = turns.graph.arcs[index]
            if arc.cost < UNREACHABLE:
                tail = vertex_of(slot) if side == FORWARD else vertex_of(arc.to)
                duration_ms, _ = measure_turn(edges, turns, tail, index)
                size = relax(work, side, size, signed(arc.to), so_far_ms + duration_ms, slot)
