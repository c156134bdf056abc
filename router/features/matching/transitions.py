"""One step of Viterbi's algorithm: the best path to each candidate of a fix, from all earlier states.

The cost of a path is a sum over its edges, so one A* towards the fix, seeded with each earlier state at its
own score, does the work of a search between every pair of candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, records
from router.core.geometry import E7, flat_distance_m
from router.engine.snapping import STOP, nearest_edges, new_queue
from router.features.matching.model import (
    DEAD_END_TURN_COST,
    LEAVE_OUT_COST,
    RESTRICTED_ENTRY_COST,
    U_TURN_COST,
    Model,
    emission_cost,
    haste_cost,
    min_time_s,
    reach_m,
    road_weight_m,
    weight_m,
)
from router.graph.network import Network
from router.graph.streets import StreetIndex, directed_edge, edge_of, is_against, reverse
from router.graph.turns import Permission, TurnGraph
from router.jit.kernels import helper, inlined, signed
from router.search import heap
from router.search.graph import FORWARD, NONE, UNREACHABLE, arc_range, slot_of, vertex_of
from router.storage.scratch import untouched

MAX_NEAR_EDGES = 12  # for one fix. Each is two candidates, one for each direction
MAX_LABELS = 400_000  # in one search
KEYS_PER_COST = 1024  # the heap takes whole numbers

# Where the traveller may have been at a fix: `offset_cm` along the edge of `vertex`. The best path there
# starts at the state `parent`, turns round there if `turns_round`, and passes the vertices of the LINKs that
# lead back from `link`.
STATE = np.dtype(
    [
        ("score", "<f8"),
        ("fix", "<i4"),
        ("vertex", "<i4"),
        ("offset_cm", "<i4"),
        ("parent", "<i4"),
        ("link", "<i4"),
        ("turns_round", "?"),
        ("begins", "?"),  # whether a stretch begins here; then `parent` ends the one before
    ],
    align=True,
)
LINK = np.dtype([("vertex", "<i4"), ("previous", "<i4")])
# A path that the search has found from the earlier `state` to a vertex, through the label `previous`.
# `spare_s` is the time that would be left for getting to the fix if one had gone at top speed.
LABEL = np.dtype(
    [
        ("score", "<f8"),
        ("spare_s", "<f4"),
        ("vertex", "<i4"),
        ("previous", "<i4"),
        ("state", "<i4"),
        ("link", "<i4"),
        ("turns_round", "?"),
    ],
    align=True,
)
# The variables of one search.
SEARCH = np.dtype(
    [
        ("lat", "<f8"),  # of the fix
        ("lon", "<f8"),
        ("beta_m", "<f8"),
        ("base", "<f8"),  # the best score before this fix
        ("min_end_cost", "<f8"),  # a lower bound on what ending at a candidate adds to a path's score
        ("best", "<f8"),  # the best score of any candidate so far
        ("beam", "<f8"),
        ("limit", "<f8"),  # a path that cannot score less than this is given up
        ("allowed_s", "<f8"),  # the time since the last step
        ("edge_count", "<i8"),
        ("label_count", "<i8"),
        ("heap_size", "<i8"),
    ]
)


class MatchWorkspace(NamedTuple):
    """The map, which threads share, and one thread's scratch arrays."""

    index: StreetIndex  # type: ignore[assignment]  # this name hides tuple.index, which nothing calls
    turns: TurnGraph
    model: Model
    queue: Array  # scratch for `nearest_edges`
    near: Array  # a STOP on each edge near the fix
    # The best STATE of each candidate. Candidates are numbered from `near` as directed edges are from edges.
    # During the search, a state's `link` holds a label; `link_labels` then makes a lasting LINK of it.
    arrivals: Array
    near_of: Array  # for each edge, its position in `near` plus 1, or 0 if it is not near
    labels: Array
    # For each vertex, its label. It is never cleared: an entry counts only if that label is in use and has
    # this vertex.
    label_of: Array
    heap: Array
    search: Array  # one SEARCH


def new_match_workspace(network: Network, model: Model) -> MatchWorkspace:
    return MatchWorkspace(
        index=network.open_index,
        turns=network.turns,
        model=model,
        queue=new_queue(network.index),
        near=records(STOP, MAX_NEAR_EDGES + 1),
        arrivals=records(STATE, 2 * MAX_NEAR_EDGES),
        near_of=untouched((len(network.streets.edges),), np.uint8),
        labels=untouched((MAX_LABELS,), LABEL),
        label_of=untouched((network.turns.graph.vertex_count,), np.int32),
        heap=untouched((MAX_LABELS + heap.SPARE,), np.int64),
        search=records(SEARCH, 1),
    )


@inlined
def is_open(turns: TurnGraph, directed: int) -> bool:
    record = turns.directed_edges[directed]
    return bool(record.vertex_count > 0 and record.cost < UNREACHABLE)


@helper
def find_candidates(work: MatchWorkspace, fix: Record) -> int:
    """Put the edges near a fix in `near`, the nearest first, and return how many there are."""
    trial = work.near[MAX_NEAR_EDGES]  # `nearest_edges` takes its point from the last record
    trial.lat = fix.lat
    trial.lon = fix.lon
    count = nearest_edges(work.index, work.queue, work.near, reach_m(fix))
    # Drop each edge that is so much further than the nearest that leaving the fix out would cost less.
    while count and emission_cost(fix, work.near[count - 1].snap_m) > (
        emission_cost(fix, work.near[0].snap_m) + LEAVE_OUT_COST
    ):
        count -= 1
    return count


@helper
def begin_search(
    work: MatchWorkspace,
    fix: Record,
    edge_count: int,
    beta_m: float,
    base: float,
    allowed_s: float,
    beam: float,
) -> None:
    """Reset the search and the candidates for a new fix. SEARCH says what the arguments mean."""
    search = work.search[0]
    search.lat = fix.lat
    search.lon = fix.lon
    search.beta_m = beta_m
    search.base = base
    search.min_end_cost = np.inf
    search.edge_count = edge_count
    search.label_count = 0
    search.heap_size = 0
    search.best = np.inf
    search.beam = beam + work.model.beam_m / beta_m
    search.limit = np.inf
    search.allowed_s = allowed_s
    for position in range(edge_count):
        stop = work.near[position]
        work.near_of[stop.edge] = position + 1
        for against in range(2):
            work.arrivals[directed_edge(position, against)].score = np.inf
        end = emission_cost(fix, stop.snap_m) - work.model.min_weight_per_m * stop.snap_m / beta_m
        search.min_end_cost = min(search.min_end_cost, end)


@inlined
def _offset_cm(work: MatchWorkspace, stop: Record, directed: int) -> int:
    length_cm = work.index.edges[stop.edge].length_cm
    return signed(length_cm - stop.along_cm if is_against(directed) else stop.along_cm)


@inlined
def _offer(
    work: MatchWorkspace,
    candidate: int,
    score: float,
    vertex: int,
    offset_cm: int,
    parent: int,
    label: int,
    turns_round: bool,
) -> bool:
    """Keep this path to a candidate if it is the best so far, and tell whether it is."""
    search = work.search[0]
    arrival = work.arrivals[candidate]
    if score >= arrival.score:
        return False
    arrival.score = score
    arrival.vertex = vertex
    arrival.offset_cm = offset_cm
    arrival.parent = parent
    arrival.link = label
    arrival.turns_round = turns_round
    arrival.begins = False
    search.best = min(search.best, score)
    search.limit = min(search.limit, score + search.beam)
    return True


@helper
def offer_stretch_starts(work: MatchWorkspace, fix: Record, score: float, parent: int) -> None:
    """Let a stretch begin at each candidate."""
    for candidate in range(2 * work.search[0].edge_count):
        stop = work.near[edge_of(candidate)]
        directed = directed_edge(signed(stop.edge), is_against(candidate))
        if is_open(work.turns, directed):
            vertex = signed(work.turns.directed_edges[directed].first_vertex)
            total = score + emission_cost(fix, stop.snap_m)
            offset_cm = _offset_cm(work, stop, directed)
            if _offer(work, candidate, total, vertex, offset_cm, parent, NONE, False):
                work.arrivals[candidate].begins = True
    work.search[0].limit = work.search[0].best


@inlined
def _follow(
    work: MatchWorkspace,
    fix: Record,
    vertex: int,
    from_cm: int,
    score: float,
    spare_s: float,
    state: int,
    label: int,
    turns_round: bool,
) -> None:
    """Go on from a point of a vertex's edge: to any candidate on it, and into each turn at its end."""
    turns = work.turns
    model = work.model
    search = work.search[0]
    directed = signed(turns.vertex_edges[vertex])
    edge = work.index.edges[edge_of(directed)]
    record = turns.directed_edges[directed]
    cost_per_cm = road_weight_m(model, edge.length_cm, record.duration_ms) / (edge.length_cm * search.beta_m)
    s_per_cm = min_time_s(model, edge.length_cm, record.duration_ms) / edge.length_cm
    position = signed(work.near_of[edge_of(directed)]) - 1
    if position != NONE:
        stop = work.near[position]
        ahead_cm = _offset_cm(work, stop, directed) - from_cm
        # If the fix lies behind, the traveller stood still and the gap is error. Nobody moves backwards.
        off_m = stop.snap_m if ahead_cm >= 0 else math.sqrt(stop.snap_m**2 + (ahead_cm / 100) ** 2)
        ahead_cm = max(ahead_cm, 0)
        if ahead_cm * s_per_cm <= spare_s and off_m <= reach_m(fix):
            total = score + ahead_cm * cost_per_cm
            candidate = directed_edge(position, is_against(directed))
            total += haste_cost(total - search.base, spare_s - ahead_cm * s_per_cm, search.allowed_s)
            total += emission_cost(fix, off_m)
            _offer(work, candidate, total, vertex, from_cm + ahead_cm, state, label, turns_round)

    score += (edge.length_cm - from_cm) * cost_per_cm
    spare_s -= (edge.length_cm - from_cm) * s_per_cm
    end = work.index.points[edge.first_point if is_against(directed) else edge.last_point]
    to_go_m = flat_distance_m(search.lat, search.lon, end.lat_e7 / E7, end.lon_e7 / E7)
    to_go = model.min_weight_per_m * to_go_m / search.beta_m + search.min_end_cost
    is_out_of_time = spare_s < 0 or to_go_m - reach_m(fix) > spare_s * model.top_m_s
    if score + to_go >= search.limit or is_out_of_time:
        return
    for arc in arc_range(turns.graph, slot_of(vertex, FORWARD)):
        head = vertex_of(turns.graph.arcs[arc].to)
        cost = turns.graph.arcs[arc].cost
        if turns.vertex_edges[head] == reverse(directed):
            is_dead_end = len(arc_range(turns.graph, slot_of(vertex, FORWARD))) == 1
            reached = score + (DEAD_END_TURN_COST if is_dead_end else U_TURN_COST)
        else:
            reached = score + weight_m(model, 0, turns.delays_ms[turns.delays[arc]]) / search.beta_m
            # An arc that costs this much more than its edge carries the penalty for a restricted road.
            if 0 < turns.entry_costs[Permission.DESTINATION.value] <= cost - record.cost:
                reached += RESTRICTED_ENTRY_COST
        if cost >= UNREACHABLE or reached + to_go >= search.limit or search.label_count == MAX_LABELS:
            continue
        known = work.label_of[head]
        is_known = known < search.label_count and work.labels[known].vertex == head
        if is_known and work.labels[known].score <= reached:
            continue
        new = work.labels[search.label_count]
        new.score = reached
        new.spare_s = spare_s
        new.vertex = head
        new.previous = label
        new.state = state
        new.link = NONE
        new.turns_round = turns_round
        key = int((reached + to_go - search.base) * KEYS_PER_COST)
        search.heap_size = heap.push(work.heap, search.heap_size, heap.entry(key, search.label_count))
        work.label_of[head] = search.label_count
        search.label_count += 1


@helper
def seed(work: MatchWorkspace, fix: Record, states: Array, number: int, score: float, spare_s: float) -> None:
    """Let the path start from an earlier state, straight on or by turning round there."""
    vertex = signed(states[number].vertex)
    from_cm = signed(states[number].offset_cm)
    back = reverse(signed(work.turns.vertex_edges[vertex]))
    for turns_round in range(2 if is_open(work.turns, back) else 1):
        if turns_round:
            vertex = signed(work.turns.directed_edges[back].first_vertex)
            score += U_TURN_COST
            from_cm = work.index.edges[edge_of(back)].length_cm - from_cm
        # Turning round right at a junction is left to the turn graph, which knows whether it is allowed.
        if from_cm > 0 or not turns_round:
            _follow(work, fix, vertex, from_cm, score, spare_s, number, NONE, turns_round == 1)


@helper
def finish_search(work: MatchWorkspace, fix: Record) -> None:
    """Search until no candidate can be reached within the beam of the best."""
    search = work.search[0]
    while search.heap_size and heap.key_of(work.heap[0]) < (search.limit - search.base) * KEYS_PER_COST:
        number = heap.item_of(work.heap[0])
        search.heap_size = heap.pop(work.heap, search.heap_size)
        label = work.labels[number]
        if work.label_of[label.vertex] == number:  # else a better label has replaced it
            vertex = signed(label.vertex)
            spare_s = np.float64(label.spare_s)
            _follow(
                work, fix, vertex, 0, label.score, spare_s, signed(label.state), number, label.turns_round
            )
    for position in range(search.edge_count):
        work.near_of[work.near[position].edge] = 0


@helper
def link_labels(work: MatchWorkspace, label: int, links: Array, count: int) -> int:
    """Copy a label and those before it into `links`, which outlast the search. Return the new count.

    Paths that begin alike share their links, since copying stops at the first label that already has one.
    """
    first_new = count
    while label != NONE and work.labels[label].link == NONE:
        links[count].vertex = work.labels[label].vertex
        links[count].previous = count + 1
        work.labels[label].link = count
        label = work.labels[label].previous
        count += 1
    if count > first_new:
        links[count - 1].previous = NONE if label == NONE else work.labels[label].link
    return count
