"""A 4-ary min-heap in a plain array. The caller keeps the size.

An entry packs its key above its item, so one comparison orders two entries. Keys are never lowered:
a better one is pushed as well, and the caller skips the stale entry when it comes out.
"""

import numpy as np

from router.core.arrays import Array
from router.core.kernel import inlined
from router.core.kernel import unsigned as at

EMPTY = np.iinfo(np.int64).max
SPARE = 8  # entries that an array needs beyond the most that it will hold


@inlined
def entry(key: int, item: int) -> int:
    return key << 32 | item


@inlined
def key_of(packed: int) -> int:
    return packed >> 32


@inlined
def item_of(packed: int) -> int:
    return packed & 0xFFFF_FFFF


@inlined
def push(heap: Array, size: int, packed: int) -> int:
    """Add an entry, and return the new size."""
    hole = size
    while hole > 0:
        parent = (hole - 1) >> 2
        if heap[at(parent)] <= packed:
            break
        heap[at(hole)] = heap[at(parent)]
        hole = parent
    heap[at(hole)] = packed
    return size + 1


@inlined
def pop(heap: Array, size: int) -> int:
    """Remove heap[0], and return the new size."""
    size -= 1
    last = heap[at(size)]
    # With EMPTY past the end every node has four children, and the least is found without branches.
    heap[at(size)] = heap[at(size + 1)] = heap[at(size + 2)] = EMPTY
    hole, child = 0, 1
    while child < size:
        a, b, c, d = heap[at(child)], heap[at(child + 1)], heap[at(child + 2)], heap[at(child + 3)]
        left, right = min(a, b), min(c, d)
        least = min(left, right)
        if last <= least:
            break
        heap[at(hole)] = least
        hole = child + (2 + (d < c) if right < left else 0 + (b < a))
        child = 4 * hole + 1
    heap[at(hole)] = last
    return size
