"""Cutting ways into edges at their junctions, and noting on the edges what directions will mention.

The ways' nodes lie end to end in flat arrays. An *entry* is a position in those: one node of one way.
"""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Numbering, Strings, offsets, ranges, records
from router.core.errors import MapFileError
from router.core.geometry import E7, great_circle_m, hilbert_order
from router.core.text import name_key
from router.graph.extract import MISSING, Nodes, Tags, Ways, positions_in
from router.graph.streets import (
    BRIDGE,
    CLOSED_EXIT,
    EDGE,
    FERRY,
    LIFT_AT_END,
    LIFT_AT_START,
    MOTORWAY,
    POINT,
    ROUNDABOUT,
    SQUARE,
    TOLL,
    TRAIN,
    TUNNEL,
    WAY,
    Streets,
)
from router.profiles.ferries import LINE_KEYS, is_train
from router.profiles.kinds import (
    KIND_KEYS,
    SIGN_KEYS,
    SQUARE_KEYS,
    are_walkways,
    is_square,
    kind_flags,
    looks_like_exit,
    road_class_of,
    signed_numbers,
    signpost,
)
from router.profiles.travel import is_ferry
from router.search.graph import UNREACHABLE
from router.storage.scratch import Column, blocks, spilled

# All the keys that `flags_of` reads.
_FLAG_KEYS = (
    *("highway", "tunnel", "bridge", "toll", "toll:motorcar", "junction"),
    *KIND_KEYS,
    *LINE_KEYS,
    *SQUARE_KEYS,
)
SEAM_E7 = 10  # a node this near the 180th meridian counts as on it, since some editors stop just short


class Cut(NamedTuple):
    streets: Streets
    way_order: Array  # the edges, way by way and in their order along each


def cut_ways(ways: Ways, nodes: Nodes, also_at: Array, closed_exits: Array) -> Cut | None:
    """Cut where ways meet or end, at the nodes `also_at`, at lifts and exits, and where a node is missing.

    Returns None if no two nodes are left to join.
    """
    way_of = np.repeat(np.arange(len(ways), dtype=np.int32), np.diff(ways.first))
    node_ids = _joined_at_180(ways)
    points_e7 = ways.points_e7
    is_repeat = np.append(False, (way_of[1:] == way_of[:-1]) & (node_ids[1:] == node_ids[:-1]))
    if is_repeat.any():
        way_of = way_of[~is_repeat]
        node_ids = spilled(node_ids[~is_repeat])
        points_e7 = spilled(points_e7[~is_repeat])
    present = points_e7[:, 0] != MISSING
    # goes_on[i] says that a segment joins entries i and i + 1. None leads to or from a missing node.
    goes_on = np.append((way_of[1:] == way_of[:-1]) & present[:-1] & present[1:], False)
    if not goes_on.any():
        return None
    continues = np.append(False, goes_on[:-1])
    lifts = nodes.ids[nodes.tags.is_in("highway", ["elevator"])]
    is_junction = _is_shared(node_ids, np.concatenate((also_at, lifts, closed_exits))) | ~goes_on | ~continues
    starts = np.flatnonzero(is_junction & goes_on)
    ends = np.flatnonzero(is_junction & continues)
    cut = assemble(ways, way_of[starts], starts, ends, node_ids, points_e7, nodes)
    mark_junctions(cut.streets, lifts, closed_exits)
    return cut


def _joined_at_180(ways: Ways) -> Array:
    """Return the ways' node ids, with roads joined up across the 180th meridian.

    OSM splits a way there, with one node at longitude -180 and another at +180. The first takes the second's
    id.
    """
    lat_e7, lon_e7 = ways.points_e7.T
    west = np.flatnonzero(lon_e7 <= SEAM_E7 - 180 * E7)
    east = np.flatnonzero((lon_e7 >= 180 * E7 - SEAM_E7) & (lon_e7 != MISSING))
    if not (len(west) and len(east)):
        return ways.node_ids
    node_ids = spilled(ways.node_ids)
    for entry in west.tolist():
        gaps_e7 = np.abs(lat_e7[east] - lat_e7[entry])
        if gaps_e7.min() <= SEAM_E7:
            node_ids[entry] = node_ids[east[gaps_e7.argmin()]]
    return node_ids


def _is_shared(node_ids: Array, others: Array) -> Array:
    """Tell which of these ids occur twice, or are among the others."""
    in_order = np.sort(node_ids)
    shared = np.union1d(in_order[1:][in_order[1:] == in_order[:-1]], others)
    return np.concatenate([positions_in(shared, node_ids[block]) >= 0 for block in blocks(len(node_ids))])


def assemble(
    ways: Ways,
    way_of_edge: Array,
    starts: Array,
    ends: Array,
    node_ids: Array,
    points_e7: Array,
    nodes: Nodes | None = None,
) -> Cut:
    """Make streets of the edges that run from each entry in `starts` to the one in `ends`."""
    order = hilbert_order(*(points_e7[(starts + ends) // 2] / E7).T)
    starts = starts[order]
    ends = ends[order]
    way_of_edge = way_of_edge[order]
    first = offsets(ends - starts + 1)
    points = Column(POINT)
    point_node_ids = Column(np.int64)
    length_cm = np.empty(len(order), np.int64)
    for block in blocks(len(order)):
        counts = ends[block] - starts[block] + 1
        entries = ranges(starts[block], counts)
        lat_e7, lon_e7 = points_e7.take(entries, axis=0).T
        along_cm = _along_cm(lat_e7 / E7, lon_e7 / E7, offsets(counts))
        length_cm[block] = along_cm[counts.cumsum() - 1]
        points.append(records(POINT, len(entries), lat_e7=lat_e7, lon_e7=lon_e7, along_cm=along_cm))
        point_node_ids.append(node_ids[entries])
    if length_cm.max() >= UNREACHABLE:
        way_id = ways.ids[way_of_edge[length_cm.argmax()]]
        raise MapFileError(f"Way {way_id} runs over 10,000 km without a junction. Check its nodes.")

    # Junctions are numbered as the edges first meet them, which keeps neighbours close in memory too.
    end_nodes = np.column_stack((node_ids[starts], node_ids[ends])).ravel()
    _, first_met, node_of_end = np.unique(end_nodes, return_index=True, return_inverse=True)
    junctions = np.argsort(np.argsort(first_met))[node_of_end].reshape(-1, 2)

    way_table, texts = _describe(ways)
    way_table["signposted"] = signposts(ways, nodes, texts)
    name_keys = np.array([name_key(text) for text in texts], np.uint32)
    sets, set_of = ways.tags.distinct(_FLAG_KEYS)
    way_flags = np.array([flags_of(tags) for tags in sets], np.uint32)[set_of]
    edges = records(
        EDGE,
        len(order),
        first_point=first[:-1],
        last_point=first[1:] - 1,
        start=junctions[:, 0],
        end=junctions[:, 1],
        way=way_of_edge,
        length_cm=length_cm,
        name_key=name_keys[way_table["name"][way_of_edge]],
        flags=way_flags[way_of_edge],
    )
    streets = Streets(
        edges=spilled(edges),
        points=points.finish(),
        node_ids=point_node_ids.finish(),
        ways=spilled(way_table),
        texts=Strings.of(texts),
    )
    return Cut(streets=streets, way_order=np.argsort(order))


def _along_cm(lat: Array, lon: Array, first: Array) -> Array:
    """Return each point's distance from the start of its edge. No edge is shorter than 1 cm."""
    step_m = np.append(0, great_circle_m(lat[:-1], lon[:-1], lat[1:], lon[1:]))
    step_m[first[:-1]] = 0
    total_m = np.cumsum(step_m)
    edge_start_m = np.repeat(total_m[first[:-1]], np.diff(first))
    along_cm: Array = np.rint(100 * (total_m - edge_start_m)).astype(np.int64)
    along_cm[first[1:] - 1] = np.maximum(along_cm[first[1:] - 1], 1)
    return along_cm


def _describe(ways: Ways) -> tuple[Array, Numbering]:
    """Return a WAY record for each way, and the texts that those refer to."""
    texts = Numbering()
    table = records(WAY, len(ways), id=ways.ids)
    for field, key in {"road_class": "highway", "name": "name", "ref": "ref"}.items():
        values, first_use, value_of = np.unique(ways.tags.column(key), return_index=True, return_inverse=True)
        absent = "ferry" if key == "highway" else ""
        numbers = np.zeros(len(values), np.uint32)
        for index in first_use.argsort().tolist():
            numbers[index] = texts[ways.tags.texts[values[index]] or absent]
        table[field] = numbers[value_of]
    # Piers and platforms also lack a `highway` tag, so the loop above took them for ferries.
    walkways = np.flatnonzero(are_walkways(ways.tags) & ~ways.tags.has("highway"))
    for row, tags in zip(walkways.tolist(), ways.tags.subset(walkways), strict=True):
        table["road_class"][row] = texts["ferry" if is_ferry(tags) else road_class_of(tags)]
    return table, texts


def flags_of(tags: Tags) -> int:
    """Return the flags that a way's tags give to each of its edges."""
    applies = {
        FERRY: is_ferry(tags),
        MOTORWAY: tags.get("highway") in ("motorway", "motorway_link"),
        TUNNEL: tags.get("tunnel", "no") not in ("no", "building_passage"),
        BRIDGE: tags.get("bridge", "no") != "no",
        TOLL: tags.get("toll:motorcar", tags.get("toll", "no")) != "no",
        ROUNDABOUT: tags.get("junction") in ("roundabout", "circular"),
        TRAIN: is_ferry(tags) and is_train(tags),
        SQUARE: is_square(tags),
    }
    return sum(flag for flag in applies if applies[flag]) | kind_flags(tags)


def signposts(ways: Ways, nodes: Nodes | None, texts: Numbering) -> Array:
    """Return each way's `signposted` text, as a number in `texts`.

    The text has up to five lines: the sign along the way, the sign against it, the number of the motorway
    exit at which the way begins, and the road numbers on each of the two signs.
    """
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
        lines = [signpost(tags, "forward"), signpost(tags, "backward"), exit_number]
        lines += [" / ".join(signed_numbers(tags, direction)) for direction in ("forward", "backward")]
        numbers[row] = texts["\n".join(lines).rstrip("\n")]
    return numbers


def closed_exits(all_ways: Ways, usable: Ways) -> Array:
    """Return the ids of the nodes at which a road that this profile cannot use leaves a roundabout.

    Such a road is not on the map, but a driver still counts it in "take the third exit".
    """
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
    """Flag the edges that begin or end at a lift, or begin at a closed exit. The ids must be sorted."""
    flags = streets.edges["flags"]
    starts, ends = (streets.node_ids[streets.edges[point]] for point in ("first_point", "last_point"))
    flags[positions_in(lift_ids, starts) >= 0] |= LIFT_AT_START
    flags[positions_in(lift_ids, ends) >= 0] |= LIFT_AT_END
    flags[(positions_in(closed_exit_ids, starts) >= 0) & (flags & ROUNDABOUT > 0)] |= CLOSED_EXIT
