"""Durations and lengths along trees of cheapest paths, from any number of MEASURED_SEEDs.

The time to a vertex is that of its cheapest route, which need not be its quickest. So finding all that lies
within a time takes two steps. `candidates` lists the vertices that might, each with a ceiling on its cost.
`best_paths` then finds their true cheapest routes. The same holds for a distance.
"""

from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.errors import InputError
from router.graph.info import MapInfo
from router.graph.turns import TurnGraph, measure_turn
from router.jit.kernels import allocating_kernel, inlined, kernel, signed
from router.search.dijkstra import Budget, Frontier, clear, grow_to
from router.search.graph import (
    FORWARD,
    NONE,
    SEED,
    UNREACHABLE,
    cheapest_arc,
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import SETTLED, Workspace, cost_of, settled_slots

# The cheapest path between a vertex and any seed, and that seed's index. With no path, the cost is
# UNREACHABLE.
PATH = np.dtype([(name, "<i8") for name in ("cost", "duration_ms", "length_cm", "seed")])


class Measure(NamedTuple):
    """What a user's limit is set on: the duration of the best route, or its length."""

    is_length: bool
    argument: str  # the name of the argument that gives the limit
    unit: str  # that argument's unit, as it is shown
    unit_size: int  # that unit, in seconds or metres
    field: str  # the field of a PATH or a MEASURED_SEED
    scale: int  # how many of the field's units make a second or a metre

    def require(self, info: MapInfo) -> None:
        """Raise InputError if the map is of a user's graph that lacks this measure."""
        if not self.is_length:
            info.require_times()
        elif "distance_m" in info.lacks:
            raise InputError("This graph has no lengths. Give its edges a `length` in metres.")


DURATION = Measure(False, "minutes", "min", unit_size=60, field="duration_ms", scale=1000)
LENGTH = Measure(True, "metres", "m", unit_size=1, field="length_cm", scale=100)


def chosen_limit(minutes: Any, metres: Any, default_minutes: Any) -> tuple[Measure, Any]:
    """Return which of these two arguments a user gave, and its value, which is not yet checked."""
    if metres is None:
        return DURATION, default_minutes if minutes is None else minutes
    if minutes is not None:
        raise InputError("Give minutes or metres, not both.")
    return LENGTH, metres


def candidates(turns: TurnGraph, work: Workspace, seeds: Array, search_side: int, budget: Budget) -> Array:
    """Return as SEEDs every vertex whose cheapest path is within the budget, and some more.

    The search extends no path beyond the limit. So each cost is that of some path, and may not be the least.
    """
    clear(work, 0)
    Frontier(turns.graph, work, search_side, seeds).settle_within(budget, seeds)
    slots = settled_slots(work)
    return records(SEED, len(slots), vertex=vertex_of(slots), cost=UNREACHABLE - work.labels["saving"][slots])


def best_paths(
    edges: Array,
    turns: TurnGraph,
    work: Workspace,
    seeds: Array,
    search_side: int,
    goals: Array,
    ceilings: Array,
) -> Array:
    """Return the PATH of each goal vertex. One that costs more than its ceiling may get no path."""
    grow_to(turns.graph, work, seeds, search_side, goals, ceilings)
    return _measure(edges, turns, work, seeds, search_side, goals.astype(np.int64))


def cheapest_of_each(groups: Array, costs: Array) -> Array:
    """Return the index of the least cost in each numbered group, where that is below UNREACHABLE."""
    best = np.full(int(groups.max(initial=NONE)) + 1, NONE)
    _keep_cheapest(groups.astype(np.int64), costs.astype(np.int64), best)
    return best.compress(best != NONE)


@kernel
def _keep_cheapest(groups: Array, costs: Array, best: Array) -> None:
    for index, group in enumerate(groups):
        if costs[index] < (UNREACHABLE if best[group] == NONE else costs[best[group]]):
            best[group] = index


@inlined
def _measure_arc(edges: Array, turns: TurnGraph, slot: int, arc: int) -> tuple[int, int]:
    """Return the duration and length of one of a slot's arcs, on either side."""
    tail = vertex_of(slot) if side_of(slot) == FORWARD else vertex_of(turns.graph.arcs[arc].to)
    return measure_turn(edges, turns, tail, arc)


@allocating_kernel
def _measure(
    edges: Array, turns: TurnGraph, work: Workspace, seeds: Array, search_side: int, goals: Array
) -> Array:
    """Return the PATH of each goal in a grown tree, measuring each arc only once.

    `known` collects the paths measured so far, and each label's `extra` is its row there. Row 0 means no
    path.
    """
    labels = work.labels
    stack = work.path
    known = np.empty(work.touched[0] + 1, PATH)
    no_path = known[0]
    no_path.cost = UNREACHABLE
    no_path.duration_ms = 0
    no_path.length_cm = 0
    no_path.seed = NONE
    count = 1
    for index, seed in enumerate(seeds):
        label = labels[slot_of(seed.vertex, search_side)]
        if label.state == SETTLED and label.extra == 0 and seed.cost == cost_of(label):
            path = known[count]
            path.cost = seed.cost
            path.duration_ms = seed.duration_ms
            path.length_cm = seed.length_cm
            path.seed = index
            label.extra = count
            count += 1

    paths = np.empty(len(goals), PATH)
    for index, goal in enumerate(goals):
        # Climb toward the seeds until a measured slot is met, then measure the arcs on the way back down.
        slot = slot_of(goal, search_side)
        depth = 0
        while labels[slot].state == SETTLED and labels[slot].extra == 0:
            stack[depth] = slot
            depth += 1
            slot = labels[slot].parent
        for child in stack[:depth][::-1]:
            duration_ms, length_cm = _measure_arc(edges, turns, slot, cheapest_arc(turns.graph, slot, child))
            before = known[labels[slot].extra]
            path = known[count]
            path.cost = cost_of(labels[child])
            path.duration_ms = before.duration_ms + duration_ms
            path.length_cm = before.length_cm + length_cm
            path.seed = before.seed
            labels[child].extra = count
            count += 1
            slot = signed(child)
        paths[index] = known[labels[slot].extra]
    return paths
