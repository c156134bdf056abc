"""A 4-ary min-heap in a plain array. The caller keeps the size.

An entry packs its key above its item, so one comparison orders two entries. Keys are never lowered:
a better one is pushed as well, and the caller skips the stale entry when it comes out.
"""

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import inlined, unsigned

EMPTY = np.iinfo(np.int64).max
SPARE = 8  # An array needs this many places beyond the most entries that it will hold.


def of(keys: Array, items: Array) -> Array:
    """Return a heap of these entries. A sorted array is already a valid heap."""
    return np.pad(np.sort(keys.astype(np.int64) << 32 | items), (0, SPARE))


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
def push(heap: Array, size: int, packed: int, wins_ties: bool = False) -> int:
    """Add an entry, and return the new size.

    Entries with equal keys come out in the order of their items. With `wins_ties`, this one comes out first.
    """
    hole = size
    order = entry(key_of(packed), 0) if wins_ties else packed
    while hole > 0:
        parent = (hole - 1) >> 2
        if heap[unsigned(parent)] < order:
            break
        heap[unsigned(hole)] = heap[unsigned(parent)]
        hole = parent
    heap[unsigned(hole)] = packed
    return size + 1


@inlined
def pop(heap: Array, size: int) -> int:
    """Remove heap[0], and return the new size."""
    replace(heap, size - 1, heap[unsigned(size - 1)], False)
    return size - 1


@inlined
def replace(heap: Array, size: int, packed: int, wins_ties: bool) -> None:
    """Remove heap[0] and add an entry. For a low key, that is much quicker than a pop and a push."""
    # Padding the end with EMPTY gives every node four children, so the least is found without branches.
    heap[unsigned(size)] = heap[unsigned(size + 1)] = heap[unsigned(size + 2)] = EMPTY
    hole = 0
    child = 1
    order = entry(key_of(packed), 0) if wins_ties else packed
    while child < size:
        a = heap[unsigned(child)]
        b = heap[unsigned(child + 1)]
        c = heap[unsigned(child + 2)]
        d = heap[unsigned(child + 3)]
        left = min(a, b)
        right = min(c, d)
        least = min(left, right)
        if order <= least:
            break
        heap[unsigned(hole)] = least
        least_child = 2 + (d < c) if right < left else 0 + (b < a)  # 0 to 3, for a to d
        hole = child + least_child
        child = 4 * hole + 1
    heap[unsigned(hole)] = packed
