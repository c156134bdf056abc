"""The scratch arrays of one search at a time, and the path that it leaves in them."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, records
from router.core.kernel import helper, inlined
from router.search import heap
from router.search.graph import BACKWARD, FORWARD, NONE, UNREACHABLE, slot_of, vertex_of

# `bound` is a lower bound on the cost still to come, or NONE while no search has looked at the slot.
LABEL = np.dtype([("cost", "<i4"), ("parent", "<i4"), ("bound", "<i4"), ("settled", "<i4")])


class Workspace(NamedTuple):
    labels: Array  # one for each slot
    touched: Array  # touched[0] counts the slots listed after it, so a reset costs only what was visited
    queues: Array  # a heap for each side
    path: Array


def most_seeds(vertex_count: int) -> int:
    """Return how many seeds one side of a search may be given."""
    return 2 * vertex_count


def new_workspace(vertex_count: int, arc_count: int) -> Workspace:
    labels = records(LABEL, 2 * vertex_count, cost=UNREACHABLE, parent=NONE, bound=NONE)
    # A slot is settled once, so a side pushes at most once for each arc and seed.
    queues = np.empty((2, arc_count + most_seeds(vertex_count) + heap.SPARE), np.int64)
    touched = np.zeros(2 * vertex_count + 1, np.uint32)
    path = np.empty(2 * vertex_count + 2, np.uint32)
    return Workspace(labels=labels, touched=touched, queues=queues, path=path)


@inlined
def touch(work: Workspace, slot: int) -> None:
    work.touched[0] += 1
    work.touched[work.touched[0]] = slot


@helper
def reset(work: Workspace) -> None:
    for index in range(work.touched[0]):
        label = work.labels[work.touched[index + 1]]
        label.cost, label.parent, label.bound, label.settled = UNREACHABLE, NONE, NONE, 0
    work.touched[0] = 0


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
    settled: Array = touched[work.labels["settled"][touched] > 0]
    return settled
