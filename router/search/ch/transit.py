"""A table of the costs between all the highest ranks of a hierarchy, so that no search climbs among them.

Most of what a search would settle lies at the top, since every long path passes there. These highest ranks
are the *transit ranks*. With the table, a search stops at the first of them that it reaches on each way up:
its *access ranks*. See Arz, Luxen and Sanders, "Transit Node Routing Reconsidered", 2013.
"""

import numpy as np

from router.core.arrays import Array
from router.jit.kernels import helper, inlined, kernel, prefetch, signed, unsigned
from router.search import heap
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    UNREACHABLE,
    Graph,
    arc_range,
    opposite,
    side_of,
    slot_of,
    vertex_of,
)
from router.search.workspace import UNSEEN, Workspace, cost_of, touch

TRANSIT_SHARE = 1 / 32  # the share of all ranks that are transit ranks
MAX_TRANSIT_RANKS = 1400  # The table then takes 8 MB, and a few milliseconds to fill.
NO_TRANSIT = np.empty((0, 0), np.int32)


def transit_table(upward: Graph) -> Array:
    """Return the cost from each transit rank (a row) to each (a column), the lowest first."""
    count = min(int(TRANSIT_SHARE * upward.vertex_count), MAX_TRANSIT_RANKS)
    table = np.empty((count, count), np.int32)
    _fill(upward, table)
    return table


@kernel
def _fill(upward: Graph, table: Array) -> None:
    """Fill in the table by two sweeps from the top rank down, since a best path climbs and then descends."""
    # First, each row gets the costs of descending to its rank from each higher one.
    for row in range(len(table) - 1, -1, -1):
        for column in range(len(table)):
            table[row, column] = 0 if column == row else UNREACHABLE
        _extend_row(upward, table, row, signed(BACKWARD))
    # Then each row starts from its own column, the costs of descending from it, and adds the paths that climb
    # first.
    for row in range(len(table) - 1, -1, -1):
        for column in range(len(table)):
            table[row, column] = table[column, row] if column <= row else UNREACHABLE
        _extend_row(upward, table, row, signed(FORWARD))


@helper
def _extend_row(upward: Graph, table: Array, row: int, side: int) -> None:
    """Improve a row by each upward arc of its rank on one side, plus the row that the arc leads to."""
    lowest = lowest_transit_rank(upward, table)
    start = row if side == BACKWARD else 0  # no descent comes from a lower rank
    own = table[row, start:]
    for index in arc_range(upward, slot_of(lowest + row, side)):
        cost = upward.arcs[index].cost
        above = table[vertex_of(upward.arcs[index].to) - lowest, start:]
        for column in range(len(own)):
            own[column] = min(own[column], np.int32(above[column] + cost))


@inlined
def lowest_transit_rank(upward: Graph, table: Array) -> int:
    return len(upward.first) // 2 - len(table)


@inlined
def is_stalled(upward: Graph, work: Workspace, slot: int, cost: int) -> bool:
    """Stall on demand: if coming down from a higher vertex is cheaper, no best path climbs through here."""
    cheapest = cost
    for index in arc_range(upward, opposite(slot)):
        arc = upward.arcs[unsigned(index)]
        cheapest = min(cheapest, cost_of(work.labels[unsigned(opposite(arc.to))]) + arc.cost)
    return cheapest < cost


@inlined
def _list_access(upward: Graph, work: Workspace, lowest: int, side: int, found: Array) -> int:
    """Write one side's access ranks to `found` as heap entries of cost and row, and count them."""
    reached = 0
    for slot in work.touched[1 : work.touched[0] + 1]:
        found[unsigned(reached)] = slot
        reached += (vertex_of(slot) >= lowest) & (side_of(slot) == side)
    # Leaving out the stalled ones spares many reads of the table, which is too large for a core's cache.
    count = 0
    for slot in found[:reached]:
        cost = cost_of(work.labels[unsigned(slot)])
        found[unsigned(count)] = heap.entry(cost, vertex_of(slot) - lowest)
        count += not is_stalled(upward, work, slot, cost)
    return count


@helper
def cross_transit(upward: Graph, table: Array, work: Workspace, best: int) -> tuple[int, int]:
    """Look for a path between the two sides' access ranks that costs less than `best`.

    Returns its cost and its highest rank, from which the labels' parents then lead back to both ends. If
    there is none, returns `best` and NONE.
    """
    lowest = lowest_transit_rank(upward, table)
    start = end = NONE
    entries = work.queues[FORWARD]  # The search has finished, so its queues can be reused.
    exits = work.queues[BACKWARD]
    exits = exits[: _list_access(upward, work, lowest, signed(BACKWARD), exits)]
    entries = entries[: _list_access(upward, work, lowest, signed(FORWARD), entries)]
    for entry in entries:
        for exit in exits:
            prefetch(table[heap.item_of(entry)], heap.item_of(exit))
    for entry in entries:
        costs = table[heap.item_of(entry)]
        least = heap.entry(UNREACHABLE, 0)
        for exit in exits:
            least = min(least, exit + heap.entry(signed(costs[unsigned(heap.item_of(exit))]), 0))
        if heap.key_of(entry) + heap.key_of(least) < best:
            best = heap.key_of(entry) + heap.key_of(least)
            start = heap.item_of(entry)
            end = heap.item_of(least)
    return best, NONE if start == NONE else lowest + _join(upward, table, work, start, end)


@inlined
def _join(upward: Graph, table: Array, work: Workspace, start: int, end: int) -> int:
    """Set the labels' parents along the best path between two rows of the table. Return its highest row.

    The lower end always has an upward arc on such a path, so the two ends climb until they meet.
    """
    lowest = lowest_transit_rank(upward, table)
    while start != end:
        side = FORWARD if start < end else BACKWARD
        slot = slot_of(lowest + min(start, end), side)
        whole = table[start, end]
        for index in arc_range(upward, slot):
            arc = upward.arcs[index]
            above = vertex_of(arc.to) - lowest
            row, column = (above, end) if side == FORWARD else (start, above)
            if arc.cost + table[unsigned(row), unsigned(column)] == whole:
                start = row
                end = column
                if work.labels[arc.to].state == UNSEEN:
                    touch(work, arc.to)
                work.labels[arc.to].parent = slot
                break
    return start
