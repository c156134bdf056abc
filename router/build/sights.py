"""Marking on the streets what directions tell of, and no search needs."""

import numpy as np

from router.core.arrays import Array, Numbering
from router.graph.extract import Nodes, Ways, positions_in
from router.graph.streets import CLOSED_EXIT, LIFT_AT_END, LIFT_AT_START, ROUNDABOUT, Streets
from router.profiles.signs import SIGN_KEYS, looks_like_exit, signpost


def signposts(ways: Ways, nodes: Nodes | None, texts: Numbering) -> Array:
    """Return each way's `signposted` text, as a number in `texts`."""
    exit_numbers: dict[int, str] = {}
    if nodes is not None:
        exits = nodes.subset(nodes.tags.is_in("highway", ["motorway_junction"]))
        refs = exits.tags.column("ref")
        at = positions_in(exits.ids, ways.node_ids[ways.first[:-1]])
        exit_numbers = {row: exits.tags.texts[refs[at[row]]] for row in np.flatnonzero(at >= 0).tolist()}
    rows = np.union1d(np.flatnonzero(ways.tags.has(*SIGN_KEYS)), np.array(list(exit_numbers), np.int64))
    numbers = np.zeros(len(ways), np.uint32)
    for row, tags in zip(
        rows.tolist(), ways.tags.subset(rows).dicts((*SIGN_KEYS, "oneway", "ref")), strict=True
    ):
        exit_number = " ".join((tags.get("junction:ref") or exit_numbers.get(row, "")).split())
        lines = signpost(tags, "forward"), signpost(tags, "backward"), exit_number
        numbers[row] = texts["\n".join(lines).rstrip("\n")]
    return numbers


def closed_exits(all_ways: Ways, usable: Ways) -> Array:
    """Return the ids of the nodes at which a road that is not usable leaves a roundabout."""
    ring_ids = np.unique(usable.subset(usable.tags.is_in("junction", ["roundabout", "circular"])).node_ids)
    found = [ring_ids[:0]]
    is_closed = all_ways.tags.has("highway") & (positions_in(usable.ids, all_ways.ids) < 0)
    for ways in all_ways.in_blocks(is_closed):
        ways = ways.subset(ways.count_in_each(positions_in(ring_ids, ways.node_ids) >= 0) > 0)
        for row, tags in enumerate(ways.tags):
            if looks_like_exit(tags) and "junction" not in tags:
                # A one-way road leads nowhere from the node at which it ends.
                left_from = {"yes": slice(-1), "-1": slice(1, None)}.get(tags.get("oneway", ""), slice(None))
                found.append(ways.node_ids[ways.first[row] : ways.first[row + 1]][left_from])
    return np.intersect1d(np.concatenate(found), ring_ids)


def mark_junctions(streets: Streets, lift_ids: Array, closed_exit_ids: Array) -> None:
    """Flag the edges that begin or end at these nodes, whose ids are sorted."""
    flags = streets.edges["flags"]
    starts, ends = (streets.node_ids[streets.edges[point]] for point in ("first_point", "last_point"))
    flags[positions_in(lift_ids, starts) >= 0] |= LIFT_AT_START
    flags[positions_in(lift_ids, ends) >= 0] |= LIFT_AT_END
    flags[(positions_in(closed_exit_ids, starts) >= 0) & (flags & ROUNDABOUT > 0)] |= CLOSED_EXIT
