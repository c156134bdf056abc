"""Time-dependent A*: each arc is costed at the moment at which the best path so far reaches it.

The bound is that of landmarks on each arc's least cost (Nannicini, Delling, Liberti and Schultes,
"Bidirectional A* Search for Time-Dependent Fast Paths", 2008). A departure is searched FORWARD from the
source, and an arrival BACKWARD from the target. The path is then travelled forward once more, to time each
edge.

In busy hours that bound is poor, so a map may have a second table, for the week's *peak* delays. While every
road has at least some *share* of its peak delay, an arc costs at least that blend of its two costs. So the
same blend of the two bounds is a bound too, and one further table serves every hour.

A search for a stop that timed rules cut off would cover the whole map. So a departure with a *deadline* also
*looks back* from its goals, now and then, along all arcs that open before the deadline. If that comes to an
end without meeting the search, no route arrives in time.

Constants are passed as `signed(0)`, since numba would compile a function again for each literal value.
"""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.engine.seeds import Seeds, direct_leg, may_be_joined, source_seeds, target_seeds
from router.engine.trip import PASSAGE
from router.graph.streets import edge_of
from router.jit.kernels import Bundle, allocating_kernel, helper, inlined, prefetch, signed
from router.search import heap
from router.search.bounds import LandmarkTable, landmark_bounds, set_goal_rows
from router.search.graph import (
    BACKWARD,
    FORWARD,
    NONE,
    UNREACHABLE,
    arc_range,
    cheapest_arc,
    opposite,
    slot_of,
    vertex_of,
)
from router.search.workspace import BOUNDED, SETTLED, UNSEEN, Workspace, cost_of, reset, set_path, touch
from router.traffic.arc_costs import (
    HOUR_MS,
    TimedRoads,
    Timetable,
    cross_arc,
    edge_state,
    gate_access,
    is_timed,
    opens_by,
    rate_of,
    slowing,
    travel_edge,
    when_open,
)

FIRST_SEED = -2  # See `_reach`. NONE is -1.
LONG_ARC_MS = 10_000
LOOK_BACK_EVERY = 8  # how many vertices a search settles for each one that it looks back from
ROUNDING = 2  # Rounding may make an arc this much cheaper in a timed search than it exactly is.
MIN_SHARE = 0.1  # A lesser share of the peak delays counts as none.
# An arc's cost at the peak is lowered by this, so that even the least share of it allows for the rounding.
PEAK_MARGIN = round(ROUNDING / MIN_SHARE)
# A leg is expected to cost at most so many times its bound at the peak, and so much more, but not over a day.
EXPECTED_PER_BOUND = 2
EXPECTED_EXTRA_MS = 300_000
MAX_EXPECTED_MS = 24 * HOUR_MS


class Limits(NamedTuple):
    """Which legs are of no use to the caller. Such a leg may be reported as having no route."""

    cost: int = UNREACHABLE  # those that cost this or more
    deadline_ms: float = math.inf  # those that arrive later; only for FORWARD


class TimedState(NamedTuple):
    """All that one thread needs to find timed legs."""

    roads: TimedRoads
    landmarks: LandmarkTable  # with no rows, the search is Dijkstra's
    peak_landmarks: LandmarkTable  # with no rows, only `landmarks` are used
    peak_shares: Array  # for each hour of the week, the least share of its peak delay that any road has
    peak_goal_rows: Array  # as `work.goal_rows` are for `landmarks`
    work: Workspace
    moments_ms: Array  # when the best path so far enters each vertex
    sources: Seeds
    targets: Seeds
    goals: Array  # the SEEDs at which the search may end, each with a cost that is a bound at any time


@inlined
def _own_vertex(roads: TimedRoads, stop: Record, directed: int) -> int:
    """Return the vertex of a directed edge on which a trip leaves this stop."""
    return signed(roads.turns.directed_edges[directed].first_vertex) + max(signed(stop.copy) - 1, 0)


@helper
def _enter(
    roads: TimedRoads, timetable: Timetable, vertex: int, now_ms: float, search_side: int
) -> tuple[int, float]:
    """Return the cost of waiting until a leg may begin on this vertex, and the moment when it does."""
    open_ms = when_open(roads, timetable, signed(NONE), vertex, now_ms, search_side)
    if math.isnan(open_ms):
        return UNREACHABLE, now_ms
    return int(roads.wait_cost_per_ms * abs(open_ms - now_ms)), open_ms


@helper
def _from_source(
    roads: TimedRoads,
    timetable: Timetable,
    source: Record,
    seed: Record,
    stub: Record,
    now_ms: float,
    search_side: int,
) -> tuple[int, float, float]:
    """Travel between the source and one of its seeds. Return the same three values as `cross_arc`."""
    turns = roads.turns
    head = signed(seed.vertex)
    here = signed(stub.edge)
    if source.junction != NONE:
        cost, other_ms = _enter(roads, timetable, head, now_ms, search_side)
        usual = turns.directed_edges[here].access
        access = edge_state(roads, timetable, here, other_ms).access
        cost += max(seed.cost - turns.entry_costs[usual] + turns.entry_costs[access], 0)
        return cost, other_ms, abs(other_ms - now_ms)
    tail = _own_vertex(roads, source, here)
    has_length = stub.length_cm > 0
    arc = cheapest_arc(turns.graph, slot_of(tail, FORWARD), slot_of(head, FORWARD))
    # The source's own edge must be open when it is entered: before the arc, or for BACKWARD after it.
    first = last = 0
    ready_ms = now_ms
    if has_length and search_side == FORWARD:
        first, ready_ms = _enter(roads, timetable, tail, now_ms, search_side)
    from_cm = signed(stub.offset_cm)
    cost, far_ms, wait_ms = cross_arc(roads, timetable, tail, head, arc, from_cm, ready_ms, search_side)
    other_ms = far_ms
    if has_length and search_side != FORWARD:
        last, other_ms = _enter(roads, timetable, tail, far_ms, search_side)
    return first + cost + last, other_ms, wait_ms + (ready_ms - now_ms) + (far_ms - other_ms)


@helper
def _to_stop(
    state: TimedState,
    timetable: Timetable,
    source: Record,
    is_source: bool,
    index: int,
    now_ms: float,
    search_side: int,
) -> tuple[int, float]:
    """Travel between the nth seed of one end and its stop. Return the cost, and the moment at the far end."""
    if is_source:
        seed = state.sources.seeds[index]
        stub = state.sources.stubs[index]
        return _from_source(state.roads, timetable, source, seed, stub, now_ms, search_side)[:2]
    stub = state.targets.stubs[index]
    zero = signed(0)
    return travel_edge(
        state.roads, timetable, signed(stub.edge), zero, signed(stub.offset_cm), zero, now_ms, search_side
    )


@helper
def _along_one_edge(
    roads: TimedRoads, timetable: Timetable, directed: int, leg: Record, now_ms: float, search_side: int
) -> tuple[int, float]:
    """Travel a leg that stays on one edge. Return its cost, and the moment at its other end."""
    if leg.length_cm == 0:
        return 0, now_ms
    vertex = signed(roads.turns.directed_edges[directed].first_vertex)
    first, ready_ms = (
        _enter(roads, timetable, vertex, now_ms, search_side) if search_side == FORWARD else (0, now_ms)
    )
    cost, far_ms = travel_edge(
        roads, timetable, directed, leg.start_cm, leg.end_cm, signed(0), ready_ms, search_side
    )
    last, other_ms = (
        _enter(roads, timetable, vertex, far_ms, search_side) if search_side != FORWARD else (0, far_ms)
    )
    return first + cost + last, other_ms


@helper
def _least_share(state: TimedState, timetable: Timetable, first_ms: float, last_ms: float) -> float:
    """Return the share of its peak delay that every road has at all times between two moments."""
    first = (first_ms - timetable.start_ms) / HOUR_MS
    last = (last_ms - timetable.start_ms) / HOUR_MS
    least = 1.0
    # Delays are linear between hourly values, so an hour's least lies at an end of the part that is used.
    for hour in range(int(first), int(last) + 1):
        earlier = state.peak_shares[timetable.hours[hour]]
        later = state.peak_shares[timetable.hours[hour + 1]]
        lowest_at = max(first - hour, 0.0) if later > earlier else min(last - hour, 1.0)
        least = min(least, earlier + (later - earlier) * lowest_at)
    return least if least >= MIN_SHARE else 0.0


@helper
def _set_goals(state: TimedState, ends: Seeds, count: int) -> None:
    """Make one end's seeds the goals. Traffic only adds to a seed's cost, but a timed rule may lower it."""
    roads = state.roads
    for index in range(count):
        seed = ends.seeds[index]
        own = signed(roads.turns.vertex_edges[seed.vertex])
        has_rule = is_timed(roads, own) or is_timed(roads, signed(ends.stubs[index].edge))
        state.goals[index].vertex = seed.vertex
        state.goals[index].cost = 0 if has_rule else max(seed.cost - ROUNDING, 0)
    goals = state.goals[:count]
    set_goal_rows(state.landmarks, goals, goals, state.work.goal_rows)
    set_goal_rows(state.peak_landmarks, goals, goals, state.peak_goal_rows)


@inlined
def _bound(state: TimedState, search_side: int, share: float, vertex: int) -> int:
    """Bound the cost between a vertex and the far stop, while each road has this share of its peak delay."""
    if len(state.landmarks.rows) == 0:
        return 0
    bound = landmark_bounds(state.landmarks, state.work.goal_rows, vertex)[search_side]
    if share:
        at_peak = landmark_bounds(state.peak_landmarks, state.peak_goal_rows, vertex)[search_side]
        bound += math.floor(share * (at_peak - bound))
    return bound


@inlined
def _reach(
    state: TimedState,
    search_side: int,
    share: float,
    size: int,
    slot: int,
    cost: int,
    parent: int,
    now_ms: float,
) -> int:
    """Label and queue a slot if this cost is its best yet, and return the size of the queue.

    The label's `extra` holds its lower bound, which is worked out once. A seed has no parent slot, so the nth
    seed's parent is stored as FIRST_SEED - n.
    """
    label = state.work.labels[slot]
    vertex = vertex_of(slot)
    if cost >= cost_of(label) or label.state == SETTLED:
        return size
    if label.state == UNSEEN:
        touch(state.work, slot)
        label.state = BOUNDED
        label.extra = _bound(state, search_side, share, vertex)
    set_path(label, cost, parent)
    state.moments_ms[vertex] = now_ms
    prefetch(state.roads.turns.graph.arcs, state.roads.turns.graph.first[slot])
    return heap.push(state.work.queues[0], size, heap.entry(cost + label.extra, slot))


@inlined
def _stack(work: Workspace, count: int, slot: int) -> int:
    """Stack a BACKWARD slot to look back from, unless it has been seen. Return the stack's new size.

    A FORWARD search leaves the BACKWARD labels and queue free, so they hold the marks and the stack.
    """
    if work.labels[slot].state != UNSEEN:
        return count
    touch(work, slot)
    work.labels[slot].state = SETTLED
    work.queues[BACKWARD, count] = slot
    return count + 1


@inlined
def _look_back(state: TimedState, timetable: Timetable, count: int, now_ms: float, deadline_ms: float) -> int:
    """Look back from the stack's top slot. Return the stack's new size, or NONE on meeting the search."""
    roads = state.roads
    graph = roads.turns.graph
    count -= 1
    slot = state.work.queues[BACKWARD, count]
    if state.work.labels[opposite(slot)].state != UNSEEN:
        return NONE
    head = vertex_of(slot)
    has_rule = is_timed(roads, signed(roads.turns.vertex_edges[head]))
    for arc in arc_range(graph, slot):
        to = signed(graph.arcs[arc].to)
        is_open = graph.arcs[arc].cost < UNREACHABLE
        if is_open and (has_rule or is_timed(roads, signed(roads.turns.vertex_edges[vertex_of(to)]))):
            is_open = opens_by(roads, timetable, vertex_of(to), head, now_ms, deadline_ms)
        if is_open:
            count = _stack(state.work, count, to)
    return count


@helper
def _search(
    state: TimedState,
    timetable: Timetable,
    source: Record,
    starts: Array,
    goals: Array,
    now_ms: float,
    search_side: int,
    share: float,
    limits: Limits,
    leg: Record,
) -> tuple[int, float]:
    """Look for a path within the limits that is cheaper than the leg so far. Write its cost to the leg.

    Returns the index of the goal seed at which it ends, or NONE, and the moment at that end's stop.
    """
    roads = state.roads
    labels = state.work.labels
    queue = state.work.queues[0]
    turns = roads.turns
    graph = roads.turns.graph
    reset(state.work, 0)
    size = 0
    found = NONE
    found_ms = now_ms
    for index in range(len(starts)):
        cost, then_ms = _to_stop(state, timetable, source, search_side == FORWARD, index, now_ms, search_side)
        slot = slot_of(signed(starts[index].vertex), search_side)
        size = _reach(state, search_side, share, size, slot, cost, FIRST_SEED - index, then_ms)
    start_ms = now_ms
    stacked = NONE  # how many slots there are to look back from, or NONE while it does not look back
    if len(roads.states) and limits.deadline_ms < math.inf and leg.cost == UNREACHABLE:
        stacked = 0
        for goal in goals:
            stacked = _stack(state.work, stacked, slot_of(signed(goal.vertex), BACKWARD))
    while size > 0 and stacked != 0 and heap.key_of(queue[0]) < min(leg.cost, limits.cost):
        slot = heap.item_of(queue[0])
        for arc in arc_range(graph, slot):  # Start these loads now, so that they overlap with the pop.
            prefetch(labels, graph.arcs[arc].to)
            prefetch(state.landmarks.rows, vertex_of(graph.arcs[arc].to))
            prefetch(state.peak_landmarks.rows, vertex_of(graph.arcs[arc].to))
        size = heap.pop(queue, size)
        if labels[slot].state == SETTLED:
            continue
        labels[slot].state = SETTLED
        leg.settled += 1
        if stacked != NONE and leg.settled % LOOK_BACK_EVERY == 0:
            stacked = _look_back(state, timetable, stacked, start_ms, limits.deadline_ms)
        vertex = vertex_of(slot)
        so_far = cost_of(labels[slot])
        now_ms = state.moments_ms[vertex]
        own = signed(turns.vertex_edges[vertex])
        for index in range(len(goals)):
            if goals[index].vertex == vertex:
                cost, then_ms = _to_stop(
                    state, timetable, source, search_side != FORWARD, index, now_ms, search_side
                )
                if so_far + cost < min(leg.cost, limits.cost):
                    leg.cost = so_far + cost
                    found = index
                    found_ms = then_ms
                    stacked = NONE
        factor = slowing(roads, timetable, own, now_ms) if search_side == FORWARD else 1.0
        for arc in arc_range(graph, slot):
            to = signed(graph.arcs[arc].to)
            if labels[to].state == SETTLED:
                continue
            next_to = signed(turns.vertex_edges[vertex_of(to)])
            if is_timed(roads, own) or is_timed(roads, next_to):
                tail, head = (vertex, vertex_of(to)) if search_side == FORWARD else (vertex_of(to), vertex)
                cost, then_ms, _ = cross_arc(
                    roads, timetable, tail, head, arc, signed(0), now_ms, search_side
                )
            else:  # No rule applies, so only traffic matters. This is a quicker form of `cross_arc`.
                along = own if search_side == FORWARD else next_to
                light_ms = turns.directed_edges[along].duration_ms
                light_ms += turns.delays_ms[turns.delays[arc]]
                if search_side == FORWARD:
                    then_ms = now_ms + light_ms * factor
                else:  # Guess the moment of entering and correct it, as `travel_edge` does.
                    then_ms = now_ms
                    for _ in range(4 if light_ms > LONG_ARC_MS else 2):
                        then_ms = now_ms - light_ms * slowing(roads, timetable, next_to, then_ms)
                delay_ms = abs(then_ms - now_ms) - light_ms
                cost = graph.arcs[arc].cost + int(rate_of(roads, along) * delay_ms)
            size = _reach(state, search_side, share, size, to, so_far + cost, slot, then_ms)
    return found, found_ms


@helper
def _search_with_best_bound(
    state: TimedState,
    timetable: Timetable,
    source: Record,
    starts: Array,
    goals: Array,
    now_ms: float,
    search_side: int,
    limits: Limits,
    leg: Record,
) -> tuple[int, float]:
    """Call `_search` with the share that holds for as long as the leg is expected to take.

    A map has peak landmarks only if nothing on it costs less than its duration. So a search that is limited
    to a cost stays within as many milliseconds. If the leg costs more, it is searched again with no share.
    """
    share = 0.0
    tried = limits
    if len(state.peak_landmarks.rows) and len(starts):
        at_peak = starts[0].cost + _bound(state, search_side, 1.0, signed(starts[0].vertex))
        span_ms = min(EXPECTED_PER_BOUND * at_peak + EXPECTED_EXTRA_MS, MAX_EXPECTED_MS)
        first_ms = now_ms if search_side == FORWARD else now_ms - span_ms
        share = _least_share(state, timetable, first_ms, first_ms + span_ms)
        if share:
            tried = Limits(min(span_ms, limits.cost), limits.deadline_ms)
    while True:
        found = _search(state, timetable, source, starts, goals, now_ms, search_side, share, tried, leg)
        if leg.cost <= tried.cost or tried.cost == limits.cost:
            return found
        share = 0.0
        tried = limits


@helper
def _trace(work: Workspace, goal: int, search_side: int) -> tuple[int, int]:
    """Write the path in the order of travel. Return its length, and the seed that the search began from."""
    length = 0
    slot = slot_of(goal, search_side)
    while slot >= 0:
        work.path[length] = vertex_of(slot)
        length = length + 1
        slot = work.labels[slot].parent
    for index in range(length // 2 if search_side == FORWARD else 0):
        work.path[index], work.path[length - 1 - index] = work.path[length - 1 - index], work.path[index]
    return length, FIRST_SEED - slot


@helper
def _record_passage(
    roads: TimedRoads, timetable: Timetable, passage: Record, directed: int, entered_ms: float, left_ms: float
) -> None:
    """Fill in the PASSAGE of a directed edge that is entered and left at these moments."""
    _, _, passage.access, passage.pushed = edge_state(roads, timetable, directed, entered_ms)
    passage.edge = directed
    passage.left_ms = round(left_ms)


@helper
def _travel(
    state: TimedState,
    timetable: Timetable,
    source: Record,
    ends: tuple[int, int],
    now_ms: float,
    leg: Record,
    out: Array,
) -> None:
    """Travel the path between these two seeds, and fill in the leg's length and a PASSAGE for each edge."""
    roads = state.roads
    path = state.work.path
    turns = state.roads.turns
    first = state.sources.stubs[ends[0]]
    last = state.targets.stubs[ends[1]]
    forward = signed(FORWARD)
    leg.start_cm = first.offset_cm
    leg.end_cm = last.offset_cm
    leg.length_cm = first.length_cm + last.length_cm
    _, then_ms, wait_ms = _from_source(
        roads, timetable, source, state.sources.seeds[ends[0]], first, now_ms, forward
    )
    out[0].wait_ms = round(wait_ms)
    # From mid-street, the first passage is the rest of the source's edge, which is not on the path.
    skipped = int(source.junction == NONE)
    if skipped:
        _record_passage(roads, timetable, out[0], signed(first.edge), now_ms, then_ms)
    for step in range(len(out) - skipped):
        now_ms = then_ms
        tail = signed(path[step])
        passage = out[step + skipped]
        here = signed(turns.vertex_edges[tail])
        if step + skipped == len(out) - 1:
            then_ms = _to_stop(state, timetable, source, False, ends[1], now_ms, forward)[1]
        else:
            head = signed(path[step + 1])
            arc = cheapest_arc(turns.graph, slot_of(tail, FORWARD), slot_of(head, FORWARD))
            _, then_ms, wait_ms = cross_arc(roads, timetable, tail, head, arc, signed(0), now_ms, forward)
            passage.wait_ms += round(wait_ms)
            leg.length_cm += roads.edges[edge_of(here)].length_cm
        _record_passage(roads, timetable, passage, here, now_ms, then_ms)
        if step + skipped:
            passage.gate = gate_access(roads, timetable, signed(out[step + skipped - 1].edge), here, now_ms)


@allocating_kernel
def find_timed_leg(
    bundled: Bundle[TimedState],
    timetable: Timetable,
    sources: Array,
    targets: Array,
    now_ms: float,
    search_side: int,
    limits: Limits,
    legs: Array,
) -> tuple[float, Array]:
    """Fill in the cost, length and ends of a LEG between two STOPs, from street to street.

    Each array has one record. Return when the leg leaves, and its PASSAGEs. A leg with no route costs
    UNREACHABLE.
    """
    state = bundled.contents
    source = sources[0]
    target = targets[0]
    leg = legs[0]
    roads = state.roads
    edges = state.roads.edges
    turns = state.roads.turns
    leg.cost = UNREACHABLE
    leaves_ms = now_ms
    if not may_be_joined(edges, turns, source, target):
        return now_ms, np.zeros(0, PASSAGE)
    direct = direct_leg(edges, turns, source, target, leg)
    if direct != NONE:
        cost, other_ms = _along_one_edge(roads, timetable, direct, leg, now_ms, search_side)
        leg.cost = min(cost, UNREACHABLE)
        leaves_ms = min(now_ms, other_ms)
    source_count = source_seeds(edges, turns, source, state.sources)
    target_count = target_seeds(edges, turns, target, state.targets)
    if search_side == FORWARD:
        starts = state.sources.seeds[:source_count]
        goals = state.goals[:target_count]
        _set_goals(state, state.targets, target_count)
    else:
        starts = state.targets.seeds[:target_count]
        goals = state.goals[:source_count]
        _set_goals(state, state.sources, source_count)
    goal, other_ms = _search_with_best_bound(
        state, timetable, source, starts, goals, now_ms, search_side, limits, leg
    )
    if goal != NONE:
        length, start = _trace(state.work, signed(goals[goal].vertex), search_side)
        passages = np.zeros(length + (source.junction == NONE), PASSAGE)
        leaves_ms = min(now_ms, other_ms)
        _travel(
            state,
            timetable,
            source,
            (start, goal) if search_side == FORWARD else (goal, start),
            leaves_ms,
            leg,
            passages,
        )
        return leaves_ms, passages
    # The search found nothing better, so the leg stays on one edge or has no route.
    passages = np.zeros(int(leg.cost < UNREACHABLE), PASSAGE)
    if len(passages):
        vertex = signed(turns.directed_edges[direct].first_vertex)
        forward = signed(FORWARD)
        entered_ms = _enter(roads, timetable, vertex, leaves_ms, forward)[1] if leg.length_cm else leaves_ms
        left_ms = _along_one_edge(roads, timetable, direct, leg, leaves_ms, forward)[1]
        _record_passage(roads, timetable, passages[0], direct, entered_ms, left_ms)
        passages[0].wait_ms = round(entered_ms - leaves_ms)
    return leaves_ms, passages
