"""The scratch arrays of one search at a time, and the path that it leaves in them.

Each slot has a *label*, which holds the best path found to it so far. A label of all zeros is one that no
search has reached. So a new workspace needs no filling, and takes memory only where searches have been.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, aligned
from router.jit.kernels import helper, inlined, signed, unsigned
from router.search import heap
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, slot_of, vertex_of
from router.storage.scratch import untouched

# `saving` is UNREACHABLE minus the path's cost, so that zero means "not reached". Read it with `cost_of`.
# `parent` is the slot before this one on the path, or NONE at a seed.
# `extra` is free for each search to use. Those that do so say what they keep there.
LABEL = np.dtype([("saving", "<i4"), ("parent", "<i4"), ("extra", "<i4"), ("state", "<i4")])
# The states of a label. Only the timed A* uses BOUNDED: it means that `extra` holds the slot's lower bound.
UNSEEN, BOUNDED, SETTLED = range(3)
MAX_LANDMARKS = 64


class Workspace(NamedTuple):
    labels: Array  # one for each slot
    # The slots that have labels, from index 1 on; touched[0] is their number. A reset visits only these.
    touched: Array
    queues: Array  # a heap for each side
    path: Array
    goal_rows: Array  # For each side, one landmark row that stands for all of its goals: see `set_goal_rows`.


def max_seeds(vertex_count: int) -> int:
    """Return how many seeds one side of a search may be given."""
    return 2 * vertex_count


def new_workspace(vertex_count: int, arc_count: int) -> Workspace:
    slot_count = 2 * vertex_count
    return Workspace(
        labels=untouched((slot_count,), LABEL),
        # There is one spare place, since the hierarchy's search writes a slot before it decides to count it.
        touched=untouched((slot_count + 2,), np.uint32),
        # A slot is settled once, so a side pushes at most once for each arc and seed.
        queues=untouched((2, arc_count + max_seeds(vertex_count) + heap.SPARE), np.int64),
        path=untouched((slot_count + 2,), np.uint32),
        goal_rows=aligned((2, 2 * MAX_LANDMARKS), np.int32),
    )


@inlined
def cost_of(label: Record) -> int:
    """Return the cost of the best path found so far, or UNREACHABLE."""
    return UNREACHABLE - signed(label.saving)


@inlined
def set_path(label: Record, cost: int, parent: int) -> None:
    label.saving = UNREACHABLE - cost
    label.parent = parent


@inlined
def touch(work: Workspace, slot: int) -> None:
    """Record that a slot has a label, so that `reset` clears it."""
    work.touched[0] += 1
    work.touched[work.touched[0]] = slot


@inlined
def relax(work: Workspace, side: int, size: int, slot: int, cost: int, parent: int) -> int:
    """Label and queue the slot if this cost is its best yet, and return the queue's size."""
    label = work.labels[unsigned(slot)]
    if cost >= cost_of(label):
        return size
    if label.saving == 0:
        touch(work, slot)
    set_path(label, cost, parent)
    return heap.push(work.queues[side], size, heap.entry(cost, slot))


@helper
def reset(work: Workspace, kept: int) -> None:
    """Clear the labels of all touched slots, except the first `kept`."""
    for index in range(kept, signed(work.touched[0])):
        label = work.labels[work.touched[index + 1]]
        label.saving = label.parent = label.extra = label.state = 0
    work.touched[0] = kept


@helper
def trace_path(work: Workspace, meeting: int, path: Array) -> int:
    """Write the vertices from a source through `meeting` to a target, and return how many there are."""
    length = 0
    slot = slot_of(meeting, FORWARD)
    while slot != NONE:
        path[length] = vertex_of(slot)
        length += 1
        slot = work.labels[slot].parent
    for index in range(length // 2):
        path[index], path[length - 1 - index] = path[length - 1 - index], path[index]
    slot = work.labels[slot_of(meeting, BACKWARD)].parent
    while slot != NONE:
        path[length] = vertex_of(slot)
        length += 1
        slot = work.labels[slot].parent
    return length


def settled_slots(work: Workspace) -> Array:
    """Return the slots that the last search settled."""
    touched = work.touched[1 : 1 + work.touched[0]]
    settled: Array = touched[work.labels["state"][touched] == SETTLED]
    return settled
