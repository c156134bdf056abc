"""From stops on streets to the seeds that a search starts and ends with.

A stop seldom lies on a vertex. So a search is given the vertices next to it as *seeds*, each with the cost of
the part of a street in between, and the graph needs no vertex for the stop itself. That part is the seed's
*stub*. The one trip that no search can find this way, along a single edge, is handled by `direct_leg`.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.engine.snapping import AGAINST, ALONG, EITHER, are_pulled_together
from router.graph.streets import directed_edge, edge_of, is_against, part_of_edge, reverse
from router.graph.turns import TurnGraph
from router.jit.kernels import allocating_kernel, helper, inlined, kernel, signed
from router.search.graph import (
    BACKWARD,
    FORWARD,
    MEASURED_SEED,
    NONE,
    SEED,
    UNREACHABLE,
    arc_range,
    slot_of,
    vertex_of,
)
from router.storage.scratch import untouched

# The part of a leg between a stop and a seed. The stop lies `offset_cm` along the directed `edge`.
STUB = np.dtype([("duration_ms", "<i4"), ("length_cm", "<i4"), ("edge", "<i4"), ("offset_cm", "<i4")])
# The way from one stop to the next. It runs along the trip's edges[first_edge : first_edge + edge_count],
# from `start_cm` on the first to `end_cm` on the last. Its duration and length include the parts off the
# road. `settled` counts the search's work. `turns_round` is 1 if it begins with a U-turn at its stop.
# Its first `walked_first` and last `walked_last` edges are closed, and are covered on foot: see walks.py.
LEG = np.dtype(
    [
        (name, "<i8")
        for name in (
            "cost",
            "duration_ms",
            "length_cm",
            "settled",
            "off_road_cm",
            "off_road_ms",
            "turns_round",
            "first_edge",
            "edge_count",
            "start_cm",
            "end_cm",
            "walked_first",
            "walked_last",
        )
    ]
)
TOTALS = struct.Struct("<5q")  # Reads a LEG's first five fields, in a tenth of NumPy's time.


def totals_of(legs: Any) -> tuple[int, ...]:
    """Return the cost, duration_ms, length_cm, settled and off_road_cm of some LEGs together."""
    if len(legs) == 1:
        return TOTALS.unpack_from(legs)
    return tuple(int(legs[name].sum()) for name in legs.dtype.names[:5])


class Seeds(NamedTuple):
    """Scratch arrays for the seeds of one stop."""

    seeds: Array
    stubs: Array  # one for each seed


def new_seeds(capacity: int) -> Seeds:
    return Seeds(untouched((capacity,), SEED), untouched((capacity,), STUB))


@inlined
def _offset_cm(edges: Array, stop: Record, directed: int) -> int:
    """Return how far a stop lies from the beginning of one of its edge's two directed edges."""
    return signed(edges[stop.edge].length_cm - stop.along_cm if is_against(directed) else stop.along_cm)


@inlined
def position_count(turns: TurnGraph, stop: Record) -> int:
    """Return by how many directed edges a stop can be left: two in mid-street, or a junction's exits."""
    return 2 if stop.junction == NONE else signed(turns.junctions[stop.junction].exit_count)


@inlined
def position(edges: Array, turns: TurnGraph, stop: Record, search_side: int, index: int) -> tuple[int, int]:
    """Return the nth directed edge by which a trip may leave the stop, and the stop's offset on it.

    For BACKWARD, it is an edge by which a trip may reach the stop.
    """
    if stop.junction == NONE:
        directed = directed_edge(stop.edge, index)
        return directed, _offset_cm(edges, stop, directed)
    leaving = signed(turns.exits[turns.junctions[stop.junction].first_exit + index])
    if search_side == FORWARD:
        return leaving, 0
    return reverse(leaving), signed(edges[edge_of(leaving)].length_cm)


@inlined
def may_pass(stop: Record, edge: int) -> bool:
    """Tell whether the stop may be passed on this directed edge."""
    return bool(stop.direction == EITHER or stop.direction == (AGAINST if is_against(edge) else ALONG))


@inlined
def leaving_vertex(stop: Record, record: Record) -> int:
    """Return the vertex on which a trip leaves the stop: the plain one, unless the stop names a copy."""
    return signed(record.first_vertex) + max(stop.copy - 1, 0)


@inlined
def _may_arrive(stop: Record, record: Record, vertex: int) -> bool:
    """Tell whether the stop may be reached on this vertex of a directed edge."""
    return bool(stop.copy == 0 or vertex == signed(record.first_vertex) + stop.copy - 1)


@inlined
def _add(
    out: Seeds,
    count: int,
    vertex: int,
    cost: int,
    duration_ms: int,
    length_cm: int,
    edge: int,
    offset_cm: int,
) -> int:
    """Append a seed and its stub, unless it is unreachable or there is no room. Return the new count."""
    if cost >= UNREACHABLE or count == len(out.seeds):
        return count
    seed = out.seeds[count]
    stub = out.stubs[count]
    seed.vertex = vertex
    seed.cost = cost
    stub.duration_ms = duration_ms
    stub.length_cm = length_cm
    stub.edge = edge
    stub.offset_cm = offset_cm
    return count + 1


@helper
def source_seeds(edges: Array, turns: TurnGraph, stop: Record, out: Seeds) -> int:
    """Write the seeds of a trip that starts at the stop, and return their number.

    From mid-street, the seeds are the vertices that follow the stop's edge, each with the cost of the rest of
    that edge and the turn. No seed is then negative, and going round the block to a point just behind the
    stop needs no special case.
    """
    count = 0
    least_entry_cost = UNREACHABLE
    for index in range(position_count(turns, stop)):
        edge, offset_cm = position(edges, turns, stop, FORWARD, index)
        record = turns.directed_edges[edge]
        length_cm = edges[edge_of(edge)].length_cm
        if record.vertex_count == 0 or not may_pass(stop, edge):
            continue
        if stop.junction != NONE:
            entry_cost = turns.entry_costs[record.access]
            if record.cost < UNREACHABLE:
                count = _add(out, count, record.first_vertex, entry_cost, 0, 0, edge, 0)
            least_entry_cost = min(least_entry_cost, entry_cost)
            continue
        for arc in arc_range(turns.graph, slot_of(leaving_vertex(stop, record), FORWARD)):
            cost = turns.graph.arcs[arc].cost - part_of_edge(record.cost, 0, offset_cm, length_cm)
            duration_ms = record.duration_ms + turns.delays_ms[turns.delays[arc]]
            duration_ms -= part_of_edge(record.duration_ms, 0, offset_cm, length_cm)
            if turns.graph.arcs[arc].cost < UNREACHABLE:
                vertex = vertex_of(turns.graph.arcs[arc].to)
                count = _add(
                    out, count, vertex, max(cost, 0), duration_ms, length_cm - offset_cm, edge, offset_cm
                )
    # A trip that starts among restricted roads is already inside, and pays no penalty to enter them.
    # Closed exits count here too, or closing the public one would take the penalty off the others.
    if stop.junction != NONE:
        for seed in out.seeds[:count]:
            seed.cost -= least_entry_cost
    return count


@helper
def target_seeds(edges: Array, turns: TurnGraph, stop: Record, out: Seeds) -> int:
    """Write the seeds of a trip that ends at the stop, and return their number.

    They are all the vertices of the stop's directed edges, each with the cost from there to the stop.
    """
    count = 0
    for index in range(position_count(turns, stop)):
        edge, offset_cm = position(edges, turns, stop, BACKWARD, index)
        record = turns.directed_edges[edge]
        if record.cost == UNREACHABLE:
            continue
        length_cm = edges[edge_of(edge)].length_cm
        cost = part_of_edge(record.cost, 0, offset_cm, length_cm)
        duration_ms = part_of_edge(record.duration_ms, 0, offset_cm, length_cm)
        for vertex in range(record.first_vertex, record.first_vertex + record.vertex_count):
            if may_pass(stop, edge) and _may_arrive(stop, record, vertex):
                count = _add(out, count, vertex, cost, duration_ms, offset_cm, edge, offset_cm)
    return count


@inlined
def _coincide(a: Record, b: Record) -> bool:
    """Tell whether two STOPs meet the street at the same point."""
    return bool(
        a.junction == b.junction and (a.junction != NONE or (a.edge == b.edge and a.along_cm == b.along_cm))
    )


@inlined
def share_door(a: Record, b: Record) -> bool:
    """Tell whether two STOPs were asked for at the very same point."""
    return bool(a["lat"] == b["lat"] and a["lon"] == b["lon"])


@inlined
def add_doors(source: Record, target: Record, leg: Record) -> None:
    """Add to a LEG the walks between its STOPs' doors and the street. Python and kernels both call this.

    A leg from a stop to itself never leaves the door, so it gets none.
    """
    if leg["length_cm"] > 0 or not share_door(source, target):
        leg["off_road_cm"] = source["off_road_cm"] + target["off_road_cm"]
        leg["off_road_ms"] = source["off_road_ms"] + target["off_road_ms"]
        leg["length_cm"] += leg["off_road_cm"]
        leg["duration_ms"] += leg["off_road_ms"]


@inlined
def may_be_joined(edges: Array, turns: TurnGraph, source: Record, target: Record) -> bool:
    """Tell, without a search, whether two stops could have a route.

    They have none if one is unplaced or they are on different islands. Nor do they if they are distinct
    places that merely ended up at one point, since a leg of 0 m would be a wrong answer.
    """
    if source.edge == NONE or target.edge == NONE:
        return False
    if source.stand_in != target.stand_in and share_door(source, target):
        return False
    if _coincide(source, target):
        return not are_pulled_together(source, target)
    return bool(
        turns.junctions[edges[source.edge].start].island == turns.junctions[edges[target.edge].start].island
    )


@helper
def direct_leg(edges: Array, turns: TurnGraph, source: Record, target: Record, leg: Record) -> int:
    """Fill in the best leg that stays on the source's edge, and return its directed edge.

    If there is none, return NONE and set the leg's cost to UNREACHABLE.
    """
    leg.cost = UNREACHABLE
    leg.duration_ms = 0
    leg.length_cm = 0
    found = NONE
    if _coincide(source, target) and source.direction == EITHER and target.copy == 0:
        leg.cost = 0
        leg.start_cm = source.along_cm
        leg.end_cm = source.along_cm
        return int(directed_edge(source.edge, 0))
    for index in range(position_count(turns, target) if source.junction == NONE else 0):
        edge, end_cm = position(edges, turns, target, BACKWARD, index)
        if edge_of(edge) != source.edge or not (may_pass(source, edge) and may_pass(target, edge)):
            continue
        record = turns.directed_edges[edge]
        length_cm = edges[edge_of(edge)].length_cm
        if record.cost == UNREACHABLE or not _may_arrive(target, record, leaving_vertex(source, record)):
            continue
        start_cm = _offset_cm(edges, source, edge)
        cost = part_of_edge(record.cost, start_cm, end_cm, length_cm)
        if record.vertex_count > 0 and start_cm <= end_cm and cost < leg.cost:
            found = edge
            leg.cost = cost
            leg.start_cm = start_cm
            leg.end_cm = end_cm
            leg.length_cm = end_cm - start_cm
            leg.duration_ms = part_of_edge(record.duration_ms, start_cm, end_cm, length_cm)
    return found


@allocating_kernel
def seeds_of_stops(
    edges: Array, turns: TurnGraph, stops: Array, search_side: int, scratch: Seeds
) -> tuple[Array, Array]:
    """Return where each stop's seeds begin, and all the seeds, measured from the doors.

    A stop that is not placed has none.
    """
    first = np.zeros(len(stops) + 1, np.int64)
    seeds = np.empty(0, MEASURED_SEED)
    for is_writing in (False, True):  # The first pass counts the seeds, and the second writes them.
        for index, stop in enumerate(stops):
            count = 0
            if stop.edge != NONE and search_side == FORWARD:
                count = source_seeds(edges, turns, stop, scratch)
            elif stop.edge != NONE:
                count = target_seeds(edges, turns, stop, scratch)
            first[index + 1] = first[index] + count
            if not is_writing:
                continue
            for offset in range(count):
                seed = scratch.seeds[offset]
                stub = scratch.stubs[offset]
                out = seeds[first[index] + offset]
                out.vertex = seed.vertex
                out.cost = seed.cost
                out.duration_ms = min(stub.duration_ms + stop.off_road_ms, UNREACHABLE)
                out.length_cm = min(stub.length_cm + stop.off_road_cm, UNREACHABLE)
        if not is_writing:
            seeds = np.empty(first[-1], MEASURED_SEED)
    return first, seeds


@kernel
def mark_neighbours(
    edges: Array, sources: Array, targets: Array, durations_s: Array, stride: tuple[int, int]
) -> None:
    """Put NaN in the cell of each pair that shares an edge or a door, so that it is found as a single route.

    A sweep or a tree knows nothing of `direct_leg` and `may_be_joined`, which may decide such a pair.
    `stride` gives the steps in `durations_s` from one source, and from one target, to the next.
    """
    for row, source in enumerate(sources):
        if source.edge == NONE:
            continue
        edge = source.edge
        start = edges[source.edge].start
        end = edges[source.edge].end
        for column, target in enumerate(targets):
            is_near = (target.edge == edge) | (target.junction == start) | (target.junction == end)
            if is_near | ((target.lat == source.lat) & (target.lon == source.lon)):
                durations_s[row * stride[0] + column * stride[1]] = np.nan
