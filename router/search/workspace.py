"""The scratch arrays of one search at a time, and the path that it leaves in them.

A label of all zeros is one that no search has reached. So a new workspace needs no filling, and takes memory
only where searches have been.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, aligned
from router.jit.kernels import helper, inlined, signed, unsigned
from router.search import heap
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, slot_of, vertex_of
from router.storage.scratch import untouched

# `saving` is how far the cost lies below UNREACHABLE: see `cost_of`. `parent` is a slot, or NONE at a seed.
# `note` is the search's own: the timed A* keeps there its lower bound on the cost still to come.
LABEL = np.dtype([("saving", "<i4"), ("parent", "<i4"), ("extra", "<i4"), ("state", "<i4")])
UNSEEN, BOUNDED, SETTLED = range(3)  # only it has the middle state, for a slot whose bound it knows
MAX_LANDMARKS = 64


class Workspace(NamedTuple):
    labels: Array  # one for each slot
    touched: Array  # touched[0] counts the slots listed after it, so a reset costs only what was visited
    queues: Array  # a heap for each side
    path: Array
    goal_rows: Array  # for each side, the landmarks' row of the seeds that it is heading for


def max_seeds(vertex_count: int) -> int:
    """Return how many seeds one side of a search may be given."""
    return 2 * vertex_count


def new_workspace(vertex_count: int, arc_count: int) -> Workspace:
    slot_count = 2 * vertex_count
    return Workspace(
        labels=untouched((slot_count,), LABEL),
        touched=untouched((slot_count + 2,), np.uint32),  # a search may write one past those that it counts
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
    """Forget all slots but the first `kept` that were touched."""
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
