"""How long an edge and its turn take, and what they cost, when they are reached at a given moment.

Moments are Unix times in milliseconds. A FORWARD search knows when it enters an edge, and works out when it
leaves. A BACKWARD search does the reverse.

The search is exact only if entering later never means leaving earlier. Two rules ensure that: a speed limit
that changes applies to the rest of the edge, and a traveller may wait for a road that is about to open.
"""

import math
from typing import NamedTuple

from router.core.arrays import Array, Record
from router.graph.sections import kind_of, strength_of
from router.graph.streets import TIMED, edge_of, is_against, part_of_edge, reverse
from router.graph.turns import Permission, TurnGraph
from router.jit.kernels import helper, inlined, signed
from router.search.graph import FORWARD, NONE, UNREACHABLE

HOUR_MS = 3_600_000
LONGEST_WAIT_MS = HOUR_MS
# A backward search passes this long before a closure begins, so that rounding cannot make it late.
IN_TIME_MS = 100
BACKWARD_ROUNDS = 4  # how often a backward search corrects its guess of when an edge is entered
NUDGE_MS = 0.01  # To read the state just beyond a change, look this far past it.
CLOSED_PERMISSION = int(Permission.CLOSED)


class TimedRoads(NamedTuple):
    """A map's arrays for timed kernels: those of its Network, its Traffic and its TimedRules."""

    edges: Array
    turns: TurnGraph
    patterns: Array
    weeks: Array
    edge_rules: Array
    gate_rules: Array
    turn_rules: Array
    listed: Array
    states: Array
    is_unreadable: Array  # for each condition, whether its hours could not be read
    cost_per_ms: float  # what a further millisecond of travel costs
    wait_cost_per_ms: float
    scales: Array  # these two are those of a Weighting, or empty
    extras: Array


class Timetable(NamedTuple):
    """Some weeks of the calendar, as arrays: the hour of the week, and when each condition holds."""

    start_ms: float  # the first moment, which is half past an hour on the wall clock
    hours: Array  # the hour of the week at `start_ms`, and at each hour after it
    first_change: Array  # for each condition, the index in `changes_ms` at which its changes begin
    changes_ms: Array  # the moments at which a condition begins and ceases to hold, alternately


class EdgeState(NamedTuple):
    """A directed edge at some moment, in light traffic."""

    cost: int
    duration_ms: int
    access: int
    pushed: int


@inlined
def slowing(roads: TimedRoads, timetable: Timetable, directed: int, now_ms: float) -> float:
    """Return how many times as long as in light traffic a directed edge takes at this moment."""
    pattern = signed(roads.patterns[edge_of(directed)])
    since = min(max((now_ms - timetable.start_ms) * (1 / HOUR_MS), 0.0), len(timetable.hours) - 2.0)
    kind = kind_of(pattern)
    before = int(since)
    earlier = roads.weeks[kind, timetable.hours[before]]
    later = roads.weeks[kind, timetable.hours[before + 1]]
    return float(1 + strength_of(pattern) * (earlier + (later - earlier) * (since - before)))


@inlined
def rate_of(roads: TimedRoads, directed: int) -> float:
    """Return what a further millisecond costs on a directed edge."""
    return float(roads.cost_per_ms * roads.scales[directed] if len(roads.scales) else roads.cost_per_ms)


@inlined
def is_timed(roads: TimedRoads, directed: int) -> bool:
    return bool(len(roads.states) > 0 and roads.edges[edge_of(directed)].flags & TIMED != 0)


@helper
def _first_rule(rules: Array, at: int) -> int:
    """Return the index of the first rule whose `at` is this, or NONE. The rules are sorted by `at`."""
    low = 0
    high = len(rules)
    while low < high:
        middle = (low + high) // 2
        if rules[middle].at < at:
            low = middle + 1
        else:
            high = middle
    return low if low < len(rules) and rules[low].at == at else NONE


@inlined
def _untimed(rule: Record) -> int:
    """Return the index of a rule's untimed state."""
    return signed(rule.first_state) + (1 << signed(rule.condition_count))


@helper
def _state(roads: TimedRoads, timetable: Timetable, rule: Record, now_ms: float) -> tuple[int, float, float]:
    """Return the index of a rule's state at this moment, and from when until when it is sure to last."""
    combination = 0
    since_ms = -math.inf
    until_ms = math.inf
    for bit in range(signed(rule.condition_count)):
        condition = signed(roads.listed[signed(rule.first_listed) + bit])
        if roads.is_unreadable[condition]:
            return _untimed(rule), -math.inf, math.inf
        for change in range(timetable.first_change[condition], timetable.first_change[condition + 1]):
            if timetable.changes_ms[change] > now_ms:
                until_ms = min(until_ms, timetable.changes_ms[change])
                break
            combination ^= 1 << bit  # Each change that has passed switches the condition on or off.
            since_ms = max(since_ms, timetable.changes_ms[change])
    return signed(rule.first_state) + combination, since_ms, until_ms


@inlined
def _state_at(roads: TimedRoads, timetable: Timetable, rule: Record, now_ms: float) -> Record:
    """Return a rule's STATE at this moment."""
    index, _, _ = _state(roads, timetable, rule, now_ms)
    return roads.states[index]


@helper
def edge_state(roads: TimedRoads, timetable: Timetable, directed: int, now_ms: float) -> EdgeState:
    record = roads.turns.directed_edges[directed]
    index = _first_rule(roads.edge_rules, directed)
    if index == NONE or record.cost == UNREACHABLE:
        return EdgeState(
            signed(record.cost), signed(record.duration_ms), signed(record.access), signed(record.pushed)
        )
    rule = roads.edge_rules[index]
    state = _state_at(roads, timetable, rule, now_ms)
    cost = state.cost
    if state.access == CLOSED_PERMISSION:
        # A traveller who is on a closed edge entered it while it was open, so take its least open cost.
        for other in range(signed(rule.first_state), _untimed(rule)):
            cost = min(cost, roads.states[other].cost)
    # A scenario or learning may have changed the edge's duration. Its states change by the same factor.
    pace = record.duration_ms / max(roads.states[_untimed(rule)].duration_ms, 1)
    paced_cost = cost * (pace if roads.cost_per_ms else 1.0)
    if len(roads.scales):
        paced_cost = min(paced_cost * roads.scales[directed] + roads.extras[directed], UNREACHABLE - 1)
    return EdgeState(
        cost=int(paced_cost),
        duration_ms=int(state.duration_ms * pace),
        access=signed(state.access),
        pushed=signed(state.pushed),
    )


@inlined
def _junction_between(roads: TimedRoads, here: int, there: int) -> int:
    """Return the junction that is passed between two directed edges. Turning round passes none."""
    edge = roads.edges[edge_of(here)]
    return NONE if there == reverse(here) else signed(edge.start if is_against(here) else edge.end)


@helper
def gate_access(roads: TimedRoads, timetable: Timetable, here: int, there: int, now_ms: float) -> int:
    """Return the Permission, at this moment, of the junction between two directed edges."""
    junction = _junction_between(roads, here, there)
    if junction == NONE:
        return 0
    index = _first_rule(roads.gate_rules, junction)
    if index == NONE:
        return signed(roads.turns.junctions[junction].access)
    return signed(_state_at(roads, timetable, roads.gate_rules[index], now_ms).access)


@helper
def _past_closure(
    roads: TimedRoads, timetable: Timetable, rules: Array, at: int, to: int, now_ms: float, search_side: int
) -> float:
    """Return this moment if no rule closes the place, and otherwise the nearest at which it may be open.

    That moment is later for FORWARD, and earlier for BACKWARD.
    """
    first = _first_rule(rules, at)
    for index in range(len(rules) if first == NONE else first, len(rules)):
        if rules[index].at != at:
            break
        state, since_ms, until_ms = _state(roads, timetable, rules[index], now_ms)
        if rules[index].to == to and roads.states[state].access == CLOSED_PERMISSION:
            return until_ms if search_side == FORWARD else since_ms - IN_TIME_MS
    return now_ms


@helper
def when_open(
    roads: TimedRoads, timetable: Timetable, tail: int, head: int, now_ms: float, search_side: int
) -> float:
    """Return the nearest moment at which the arc from tail to head is open, or NaN if the wait is too long.

    The head's edge, the gate before it and the turn must all be open. If the tail is NONE, only the edge
    counts.
    """
    there = signed(roads.turns.vertex_edges[head])
    moment_ms = now_ms
    while abs(moment_ms - now_ms) <= LONGEST_WAIT_MS:
        next_ms = _past_closure(roads, timetable, roads.edge_rules, there, signed(0), moment_ms, search_side)
        if tail != NONE and next_ms == moment_ms:
            junction = _junction_between(roads, signed(roads.turns.vertex_edges[tail]), there)
            next_ms = _past_closure(
                roads, timetable, roads.gate_rules, junction, signed(0), moment_ms, search_side
            )
            next_ms = _past_closure(roads, timetable, roads.turn_rules, tail, head, next_ms, search_side)
        if next_ms == moment_ms:
            return moment_ms
        moment_ms = next_ms
    return math.nan


@helper
def opens_by(
    roads: TimedRoads, timetable: Timetable, tail: int, head: int, now_ms: float, by_ms: float
) -> bool:
    """Tell whether the arc from tail to head may be open at some time from one moment to a later one."""
    while math.isnan(when_open(roads, timetable, tail, head, now_ms, signed(FORWARD))):
        now_ms += LONGEST_WAIT_MS
        if now_ms >= by_ms:
            return False
    return True


@helper
def _under_limits(
    roads: TimedRoads,
    timetable: Timetable,
    rule: Record,
    directed: int,
    share: float,
    now_ms: float,
    search_side: int,
) -> float:
    """Return how long it takes to cover `share` times a timed edge's length, as its speed limit changes."""
    pace = roads.turns.directed_edges[directed].duration_ms / max(roads.states[_untimed(rule)].duration_ms, 1)
    taken_ms = 0.0
    while True:
        moment_ms = now_ms + taken_ms if search_side == FORWARD else now_ms - taken_ms
        state, since_ms, until_ms = _state(
            roads, timetable, rule, moment_ms + (NUDGE_MS if search_side == FORWARD else -NUDGE_MS)
        )
        whole_ms = roads.states[state].duration_ms * pace
        left_ms = until_ms - moment_ms if search_side == FORWARD else moment_ms - since_ms
        if share * whole_ms <= left_ms:
            return float(taken_ms + share * whole_ms)
        share = share - left_ms / whole_ms
        taken_ms = taken_ms + left_ms


@helper
def travel_edge(
    roads: TimedRoads,
    timetable: Timetable,
    directed: int,
    from_cm: int,
    to_cm: int,
    turn_ms: int,
    now_ms: float,
    search_side: int,
) -> tuple[int, float]:
    """Travel a part of an edge and a turn of `turn_ms`. Return the cost, and the moment at the other end.

    The cost includes what traffic adds to the turn, but not the turn's own cost in light traffic.
    """
    length_cm = roads.edges[edge_of(directed)].length_cm
    rule = _first_rule(roads.edge_rules, directed)
    entered_ms = now_ms
    taken_ms = 0.0
    cost = 0
    light_ms = 0
    # Traffic depends on the moment of entering, which a backward search does not know yet. So it guesses and
    # corrects. Traffic changes slowly, so a few rounds suffice.
    for _ in range(1 if search_side == FORWARD else BACKWARD_ROUNDS):
        factor = slowing(roads, timetable, directed, entered_ms)
        cost, whole_ms, _, _ = edge_state(roads, timetable, directed, entered_ms)
        light_ms = part_of_edge(whole_ms, from_cm, to_cm, length_cm)
        taken_ms = light_ms * factor
        if rule != NONE:
            share = factor * (to_cm - from_cm) / length_cm
            # Going backward, the turn comes first, so the edge itself is left that much earlier.
            end_ms = now_ms if search_side == FORWARD else now_ms - turn_ms * factor
            taken_ms = _under_limits(
                roads, timetable, roads.edge_rules[rule], directed, share, end_ms, search_side
            )
        taken_ms += turn_ms * factor
        entered_ms = now_ms - taken_ms
    cost = part_of_edge(cost, from_cm, to_cm, length_cm)
    cost += int(rate_of(roads, directed) * (taken_ms - light_ms - turn_ms))
    return max(cost, 0), now_ms + taken_ms if search_side == FORWARD else entered_ms


@helper
def _turn_cost(
    roads: TimedRoads, timetable: Timetable, tail: int, head: int, arc: int, entered_ms: float, turn_ms: float
) -> int:
    """Return the cost of an arc's turn and entry penalty, without that of its edge.

    The edge is entered at the moment `entered_ms`, and the turn is made at the moment `turn_ms`. As
    graph/turns.py explains, the terms of the untimed states are replaced by those of the states that then
    hold.
    """
    turns = roads.turns
    here = signed(turns.vertex_edges[tail])
    there = signed(turns.vertex_edges[head])
    cost = signed(turns.graph.arcs[arc].cost) - turns.directed_edges[here].cost
    junction = _junction_between(roads, here, there)
    ahead = signed(turns.directed_edges[there].access)
    ahead = ahead if junction == NONE else max(ahead, signed(turns.junctions[junction].access))
    cost -= turns.entry_costs[ahead] if ahead > turns.directed_edges[here].access else 0
    first = _first_rule(roads.turn_rules, tail)
    for rule in roads.turn_rules[len(roads.turn_rules) if first == NONE else first :]:
        if rule.at != tail:
            break
        if rule.to == head:
            cost += _state_at(roads, timetable, rule, turn_ms).cost - roads.states[_untimed(rule)].cost
    ahead = max(
        edge_state(roads, timetable, there, turn_ms).access,
        gate_access(roads, timetable, here, there, turn_ms),
    )
    is_entry = ahead > edge_state(roads, timetable, here, entered_ms).access
    return int(max(cost, 0) + (turns.entry_costs[ahead] if is_entry else 0))


@helper
def cross_arc(
    roads: TimedRoads,
    timetable: Timetable,
    tail: int,
    head: int,
    arc: int,
    from_cm: int,
    now_ms: float,
    search_side: int,
) -> tuple[int, float, float]:
    """Travel an arc from a point of its edge. Return the cost, the moment at its other end, and the wait."""
    turns = roads.turns
    here = signed(roads.turns.vertex_edges[tail])
    to_cm = signed(roads.edges[edge_of(here)].length_cm)
    turn_ms = signed(turns.delays_ms[turns.delays[arc]])
    if search_side == FORWARD:
        cost, ready_ms = travel_edge(roads, timetable, here, from_cm, to_cm, turn_ms, now_ms, search_side)
        entered_ms = now_ms
        turned_ms = when_open(roads, timetable, tail, head, ready_ms, search_side)
        other_ms = turned_ms
        wait_ms = turned_ms - ready_ms
    else:
        turned_ms = when_open(roads, timetable, tail, head, now_ms, search_side)
        if math.isnan(turned_ms):
            return UNREACHABLE, now_ms, 0.0
        cost, entered_ms = travel_edge(
            roads, timetable, here, from_cm, to_cm, turn_ms, turned_ms, search_side
        )
        other_ms = entered_ms
        wait_ms = now_ms - turned_ms
    if math.isnan(turned_ms) or turns.graph.arcs[arc].cost == UNREACHABLE:
        return UNREACHABLE, now_ms, 0.0
    cost += _turn_cost(roads, timetable, tail, head, arc, entered_ms, turned_ms)
    return cost + int(roads.wait_cost_per_ms * wait_ms), other_ms, wait_ms
