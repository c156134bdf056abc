"""One step of Viterbi's algorithm: the best way to each candidate of a fix, from all earlier states at once.

The cost of a way is a sum over its edges, so one A* towards the fix, seeded with each earlier state at its
own score, does the work of a search between every pair of candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, records
from router.core.geometry import E7
from router.engine.snapping import STOP, nearest_edges, new_queue
from router.features.matching.model import (
    ENTERING_RESTRICTED,
    LEAVING_OUT,
    TURNING_AT_DEAD_END,
    TURNING_ROUND,
    Model,
    apart_m,
    emission,
    haste,
    least_s,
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

MOST_EDGES = 12  # near one fix; each is a candidate in both directions
MOST_LABELS = 400_000  # in one search
KEYS_PER_COST = 1024

# Where the traveller may have been at a fix, and the best way there: from the state `parent`, perhaps by
# turning round on the spot, and through the vertices that `link` leads back along.
STATE = np.dtype(
    [
        ("score", "<f8"),
        ("fix", "<i4"),
        ("vertex", "<i4"),
        ("offset_cm", "<i4"),
        ("parent", "<i4"),
        ("link", "<i4"),
        ("turns_round", "?"),
        ("begins", "?"),  # a stretch, so that no way leads here from `parent`
    ],
    align=True,
)
LINK = np.dtype([("vertex", "<i4"), ("previous", "<i4")])
# A way that the search has found to a vertex. `spare_s` is the time left for getting to the fix.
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
SEARCH = np.dtype(
    [(name, "<f8") for name in ("lat", "lon", "narrowing", "beta_m", "base", "least_end")]
    + [(name, "<f8") for name in ("best", "beam", "limit", "allowed_s")]
    + [(name, "<i8") for name in ("edge_count", "label_count", "heap_size")]
)


class Workspace(NamedTuple):
    """The map, which threads share, and one thread's scratch arrays."""

    index: StreetIndex  # type: ignore[assignment]  # it hides the tuple's method, which nothing calls
    turns: TurnGraph
    model: Model
    queue: Array
    near: Array  # a STOP on each edge near the fix
    arrivals: (
        Array  # a STATE for each of those, numbered as directed edges are. Its `link` is at first a label
    )
    near_of: Array  # for each edge, its place in `near`, counting from 1
    labels: Array
    label_of: Array  # for each vertex. An entry counts only if that label is in use and names the vertex
    heap: Array
    search: Array  # one SEARCH


def new_workspace(network: Network, model: Model) -> Workspace:
    return Workspace(
        index=network.index,
        turns=network.turns,
        model=model,
        queue=new_queue(network.index),
        near=records(STOP, MOST_EDGES + 1),
        arrivals=records(STATE, 2 * MOST_EDGES),
        near_of=untouched((len(network.streets.edges),), np.uint8),
        labels=untouched((MOST_LABELS,), LABEL),
        label_of=untouched((network.turns.graph.vertex_count,), np.int32),
        heap=untouched((MOST_LABELS + heap.SPARE,), np.int64),
        search=records(SEARCH, 1),
    )


@inlined
def is_open(turns: TurnGraph, directed: int) -> bool:
    record = turns.directed_edges[directed]
    return bool(record.vertex_count > 0 and record.cost < UNREACHABLE)


@helper
def find_candidates(work: Workspace, fix: Record) -> int:
    """Put the edges near a fix in `near`, and return how many there are."""
    trial = work.near[MOST_EDGES]
    trial.lat = fix.lat
    trial.lon = fix.lon
    count = nearest_edges(work.index, work.queue, work.near, reach_m(fix))
    while count and emission(fix, work.near[count - 1].snap_m) > (
        emission(fix, work.near[0].snap_m) + LEAVING_OUT
    ):
        count -= 1
    return count


@helper
def begin_search(
    work: Workspace, fix: Record, edge_count: int, beta_m: float, base: float, allowed_s: float, beam: float
) -> None:
    """Get ready for `seed`. `base` is the best score so far, and `allowed_s` the time since then."""
    search = work.search[0]
    search.lat = fix.lat
    search.lon = fix.lon
    search.narrowing = math.cos(math.radians(fix.lat))
    search.beta_m = beta_m
    search.base = base
    search.least_end = np.inf
    search.edge_count = edge_count
    search.label_count = 0
    search.heap_size = 0
    search.best = np.inf
    search.beam = beam + work.model.beam_m / beta_m
    search.limit = np.inf
    search.allowed_s = allowed_s
    for place in range(edge_count):
        stop = work.near[place]
        work.near_of[stop.edge] = place + 1
        for against in range(2):
            work.arrivals[directed_edge(place, against)].score = np.inf
        end = emission(fix, stop.snap_m) - work.model.least_per_m * stop.snap_m / beta_m
        search.least_end = min(search.least_end, end)


@inlined
def _offset_cm(work: Workspace, stop: Record, directed: int) -> int:
    length_cm = work.index.edges[stop.edge].length_cm
    return signed(length_cm - stop.along_cm if is_against(directed) else stop.along_cm)


@inlined
def _offer(
    work: Workspace,
    way: int,
    score: float,
    vertex: int,
    offset_cm: int,
    parent: int,
    label: int,
    turns: bool,
) -> bool:
    """Keep this way to a candidate if it is the best so far, and tell whether it is."""
    search = work.search[0]
    arrival = work.arrivals[way]
    if score >= arrival.score:
        return False
    arrival.score = score
    arrival.vertex = vertex
    arrival.offset_cm = offset_cm
    arrival.parent = parent
    arrival.link = label
    arrival.turns_round = turns
    arrival.begins = False
    search.best = min(search.best, score)
    search.limit = min(search.limit, score + search.beam)
    return True


@helper
def offer_beginnings(work: Workspace, fix: Record, score: float, parent: int) -> None:
    """Let a stretch begin at each candidate."""
    for way in range(2 * work.search[0].edge_count):
        stop = work.near[edge_of(way)]
        directed = directed_edge(signed(stop.edge), is_against(way))
        if is_open(work.turns, directed):
            vertex = signed(work.turns.directed_edges[directed].first_vertex)
            total = score + emission(fix, stop.snap_m)
            offset_cm = _offset_cm(work, stop, directed)
            if _offer(work, way, total, vertex, offset_cm, parent, NONE, False):
                work.arrivals[way].begins = True
    work.search[0].limit = work.search[0].best


@inlined
def _follow(
    work: Workspace,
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
    s_per_cm = least_s(model, edge.length_cm, record.duration_ms) / edge.length_cm
    place = signed(work.near_of[edge_of(directed)]) - 1
    if place != NONE:
        stop = work.near[place]
        ahead_cm = _offset_cm(work, stop, directed) - from_cm
        # A fix that falls behind is of one who stood still, so nobody creeps backwards along a street.
        off_m = stop.snap_m if ahead_cm >= 0 else math.sqrt(stop.snap_m**2 + (ahead_cm / 100) ** 2)
        ahead_cm = max(ahead_cm, 0)
        if ahead_cm * s_per_cm <= spare_s and off_m <= reach_m(fix):
            total = score + ahead_cm * cost_per_cm
            way = directed_edge(place, is_against(directed))
            total += haste(total - search.base, spare_s - ahead_cm * s_per_cm, search.allowed_s)
            total += emission(fix, off_m)
            _offer(work, way, total, vertex, from_cm + ahead_cm, state, label, turns_round)

    score += (edge.length_cm - from_cm) * cost_per_cm
    spare_s -= (edge.length_cm - from_cm) * s_per_cm
    end = work.index.points[edge.first_point if is_against(directed) else edge.last_point]
    to_go_m = apart_m(end.lat_e7 / E7, end.lon_e7 / E7, search.lat, search.lon, search.narrowing)
    to_go = model.least_per_m * to_go_m / search.beta_m + search.least_end
    if score + to_go >= search.limit or to_go_m - reach_m(fix) > spare_s * model.top_m_s or spare_s < 0:
        return
    for arc in arc_range(turns.graph, slot_of(vertex, FORWARD)):
        head = vertex_of(turns.graph.arcs[arc].to)
        cost = turns.graph.arcs[arc].cost
        if turns.vertex_edges[head] == reverse(directed):
            is_dead_end = len(arc_range(turns.graph, slot_of(vertex, FORWARD))) == 1
            reached = score + (TURNING_AT_DEAD_END if is_dead_end else TURNING_ROUND)
        else:
            reached = score + weight_m(model, 0, turns.delays_ms[turns.delays[arc]]) / search.beta_m
            if 0 < turns.entry_costs[Permission.DESTINATION.value] <= cost - record.cost:
                reached += ENTERING_RESTRICTED
        if cost >= UNREACHABLE or reached + to_go >= search.limit or search.label_count == MOST_LABELS:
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
def seed(work: Workspace, fix: Record, states: Array, number: int, score: float, spare_s: float) -> None:
    """Let the way start from an earlier state, straight on or by turning round there."""
    vertex = signed(states[number].vertex)
    from_cm = signed(states[number].offset_cm)
    back = reverse(signed(work.turns.vertex_edges[vertex]))
    for way in range(1 + is_open(work.turns, back)):
        if way:
            vertex = signed(work.turns.directed_edges[back].first_vertex)
            score = score + TURNING_ROUND
            from_cm = work.index.edges[edge_of(back)].length_cm - from_cm
        if from_cm > 0 or not way:  # at a junction, the turn graph says whether one may turn round
            _follow(work, fix, vertex, from_cm, score, spare_s, number, NONE, way == 1)


@helper
def finish_search(work: Workspace, fix: Record) -> None:
    """Search until no candidate can be reached within the beam of the best."""
    search = work.search[0]
    while search.heap_size and heap.key_of(work.heap[0]) < (search.limit - search.base) * KEYS_PER_COST:
        number = heap.item_of(work.heap[0])
        search.heap_size = heap.pop(work.heap, search.heap_size)
        label = work.labels[number]
        if work.label_of[label.vertex] == number:
            vertex = signed(label.vertex)
            spare_s = np.float64(label.spare_s)
            _follow(
                work, fix, vertex, 0, label.score, spare_s, signed(label.state), number, label.turns_round
            )
    for place in range(search.edge_count):
        work.near_of[work.near[place].edge] = 0


@helper
def keep_way(work: Workspace, label: int, links: Array, count: int) -> int:
    """Give a label, and those before it, links that outlast the search. Return the new count of links."""
    first_new = count
    while label != NONE and work.labels[label].link == NONE:
        links[count].vertex = work.labels[label].vertex
        links[count].previous = count + 1
        work.labels[label].link = count
        label = work.labels[label].previous
        count = count + 1
    if count > first_new:
        links[count - 1].previous = NONE if label == NONE else work.labels[label].link
    return count
