"""Making the turn graph from the turns that are possible and the restrictions on them.

A restriction bans a sequence of directed edges, so a search must remember how much of such a sequence it has
just driven. As in matching many words at once (Aho and Corasick, "Efficient string matching", 1975), there is
a state for each beginning of a banned sequence, and each state is a vertex. A step that would complete a
banned sequence has no arc. If the sequence is banned only at times, the step keeps its arc, and the ban goes
into the `Timetable`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from router.core.arrays import Array, Strings, offsets, ranges, records
from router.core.units import MS_PER_CM_AT_1_KMH
from router.graph.connectivity import components
from router.graph.profile import TIME_METRICS
from router.graph.streets import TIMED, Streets, edge_of, reverse
from router.graph.turns import JUNCTION, RULE, STATE, Permission, TimedRules, TurnGraph, tabulated_delays
from router.profiles.conditions import Condition, Schedule
from router.profiles.hours import Locality, located
from router.profiles.restrictions import EdgeSequence, Restrictions
from router.profiles.travel import TRAVERSAL, UNTIMED, Traversal, cost_factor
from router.search.graph import UNREACHABLE, Graph, build_graph
from router.storage.scratch import Column, blocks, spilled

# A turn from one directed edge into another, with what it adds.
TURN = np.dtype([("arrival", "i4"), ("departure", "i4"), ("cost", "i4"), ("duration_ms", "i4")])


class Timetable:
    """Gathers the schedules of timed edges, gates and turns into a map's `TimedRules`.

    Each rule lists a state for every combination of its conditions, and then one for untimed trips. `penalty`
    is the cost of entering a road that is only for local traffic.
    """

    def __init__(self, streets: Streets, metric: str, penalty: int) -> None:
        self.streets = streets
        self.metric = metric
        self.penalty = penalty
        self.rules: dict[str, list[tuple[int, ...]]] = {"edges": [], "gates": [], "turns": []}
        self.conditions: dict[Condition, int] = {}
        self.listed: list[int] = []
        self.first_listed: dict[tuple[Condition, ...], int] = {}
        self.states: list[tuple[float, float, int, bool]] = []

    def add_edges(
        self, traversals: Array, schedules: Sequence[Schedule[Traversal]], directed_edges: Array
    ) -> None:
        """Add the timed directed edges.

        One that runs against a timed one-way also gets the penalty in its own cost. The usual penalty is paid
        on turning into an edge, so it would not stop a trip from starting the wrong way along one.
        """
        for directed in np.flatnonzero(traversals["schedule"] != UNTIMED).tolist():
            schedule = schedules[traversals["schedule"][directed]]
            _, states, untimed = schedule
            record = directed_edges[directed]
            length_cm = self.streets.edges["length_cm"][edge_of(directed)]
            if record["access"] == Permission.CLOSED:
                continue
            cost = int(record["cost"])
            duration_ms = int(record["duration_ms"])
            *factors, usual = cost_factor(np.array([*states, untimed], TRAVERSAL), self.metric).tolist()
            self._begin("edges", directed, 0, self._located(schedule, edge_of(directed), _strictness))
            for state, factor in zip(states, factors, strict=True):
                new_ms = _duration_ms(duration_ms, int(length_cm), untimed, state)
                new_cost = (
                    cost * (factor / usual) * (new_ms / duration_ms if self.metric in TIME_METRICS else 1)
                )
                new_cost = UNREACHABLE if state.access == Permission.CLOSED else new_cost
                self._add_state(new_cost, new_ms, state.access, state.pushed)
            is_ever_closed = any(state.access == Permission.CLOSED for state in states)
            if is_ever_closed and record["access"] > directed_edges["access"][reverse(directed)]:
                record["cost"] = min(cost + self.penalty, UNREACHABLE - 1)
            self._add_state(record["cost"], duration_ms, record["access"], record["pushed"])
            self.streets.edges["flags"][edge_of(directed)] |= TIMED

    def add_gates(self, schedules: dict[int, Schedule[Traversal]]) -> None:
        """Add the schedule of each of these junctions."""
        edges = self.streets.edges
        edge_at: dict[int, int] = {}
        for end in ("start", "end") if schedules else ():
            gated = np.flatnonzero(np.isin(edges[end], list(schedules)))
            edges["flags"][gated] |= TIMED
            edge_at.update(zip(edges[end][gated].tolist(), gated.tolist(), strict=True))
        for junction, schedule in sorted(schedules.items()):
            self._begin("gates", junction, 0, self._located(schedule, edge_at[junction], _strictness))
            for state in (*schedule.states, schedule.untimed):
                self._add_state(0, 0, state.access)

    def add_turns(self, arcs: list[tuple[int, int, Schedule[bool]]], vertex_edges: Array) -> None:
        """Add arcs, each as its two vertices and the schedule of whether it is banned."""
        for tail, head, schedule in sorted(arcs):
            _, bans, is_avoided = schedule
            edge = edge_of(int(vertex_edges[tail]))
            self._begin("turns", tail, head, self._located(schedule, edge, float))
            for is_banned in bans:
                self._add_state(0, 0, Permission.CLOSED if is_banned else Permission.OPEN)
            self._add_state(self.penalty * is_avoided, 0, Permission.OPEN)
            self.streets.edges["flags"][edge] |= TIMED

    def finish(self) -> TimedRules | None:
        if not self.states:
            return None
        return TimedRules(
            **{kind: np.array(rules, RULE) for kind, rules in self.rules.items()},
            listed=np.array(self.listed, "<u4"),
            states=np.array(self.states, STATE),
            texts=Strings.of(condition.text for condition in self.conditions),
            hours=Strings.of(condition.hours for condition in self.conditions),
        )

    def _located(
        self, schedule: Schedule[Any], edge: int, strictness: Callable[[Any], float]
    ) -> tuple[Condition, ...]:
        """Return a schedule's conditions, bound to the clock and the holidays at an edge."""
        (point,) = self.streets.coordinates(self.streets.edges["first_point"][[edge]]).tolist()
        locality = Locality.at(*point)
        return tuple(
            Condition(text, located(hours, locality, schedule.is_stricter_under(bit, strictness)))
            for bit, (text, hours) in enumerate(schedule.conditions)
        )

    def _begin(self, kind: str, at: int, to: int, conditions: tuple[Condition, ...]) -> None:
        if conditions not in self.first_listed:
            self.first_listed[conditions] = len(self.listed)
            self.listed += [self.conditions.setdefault(each, len(self.conditions)) for each in conditions]
        self.rules[kind].append((at, to, self.first_listed[conditions], len(conditions), len(self.states)))

    def _add_state(self, cost: float, duration_ms: float, access: int, pushed: bool = False) -> None:
        cost, duration_ms = (min(round(each), UNREACHABLE) for each in (cost, duration_ms))
        self.states.append((cost, duration_ms, access, pushed))


def _strictness(traversal: Traversal) -> float:
    """Return a number that grows as access narrows and, less so, as speed falls."""
    return traversal.access + 0.01 / traversal.speed_kmh


def _duration_ms(untimed_ms: int, length_cm: int, untimed: Traversal, state: Traversal) -> float:
    """Return an edge's duration in a timed state, given its untimed duration.

    Bends and slopes may already hold the traveller below a lower speed limit, which then changes nothing.
    """
    if state.access == Permission.CLOSED:
        return untimed_ms
    if state.speed_kmh >= untimed.speed_kmh:
        return untimed_ms * (untimed.speed_kmh / state.speed_kmh)
    return max(untimed_ms, length_cm * MS_PER_CM_AT_1_KMH / state.speed_kmh)


def possible_turns(streets: Streets, usable: Array) -> Iterator[tuple[Array, Array]]:
    """Yield every pair of usable directed edges of which the second leaves where the first arrives.

    They come in blocks, in order of arrival. All the turns from one directed edge are in the same block.
    """
    tails = streets.tails()
    directed = np.flatnonzero(usable)
    by_tail = directed[np.argsort(tails[directed], kind="stable")]
    leaving = np.bincount(tails[directed], minlength=streets.junction_count)
    first = offsets(leaving)
    for block in blocks(len(directed)):
        heads = tails[reverse(directed[block])]
        yield np.repeat(directed[block], leaving[heads]), by_tail[ranges(first[heads], leaving[heads])]


def build_turn_graph(
    streets: Streets,
    directed_edges: Array,
    turns: Array,
    restrictions: Restrictions,
    junction_access: Array,
    entry_costs: Array,
    timetable: Timetable | None = None,
) -> TurnGraph:
    """Make the graph of these TURN records, which are in order of arrival, less those that are forbidden.

    Those that are forbidden only at times are entered in the timetable.
    """
    states = _States(turns, restrictions, len(directed_edges))
    exists = np.append(directed_edges["access"] != Permission.CLOSED, np.ones(len(states.copies), np.bool_))
    by_edge = np.flatnonzero(exists)[np.argsort(states.edges[exists], kind="stable")]
    vertex_of_state = np.zeros(len(exists), np.int32)
    vertex_of_state[by_edge] = np.arange(len(by_edge))
    vertex_edges = spilled(states.edges[by_edge].astype(np.uint32))
    directed_edges = spilled(directed_edges)
    directed_edges["vertex_count"] = np.bincount(vertex_edges, minlength=len(directed_edges))
    directed_edges["first_vertex"] = offsets(directed_edges["vertex_count"])[:-1]

    tails, heads, costs, durations_ms = (Column(np.int32) for _ in range(4))
    for from_states, to_states, taken in states.arcs(timetable.penalty if timetable else 0):
        tails.append(vertex_of_state[from_states])
        heads.append(vertex_of_state[to_states])
        costs.append(directed_edges["cost"][taken["arrival"]] + taken["cost"])
        durations_ms.append(taken["duration_ms"])
    if timetable:
        timed = [
            (int(vertex_of_state[tail]), int(vertex_of_state[head]), when)
            for tail, head, when in states.timed_arcs
        ]
        timetable.add_turns(timed, vertex_edges)
    del states, by_edge, vertex_of_state
    delays = tabulated_delays(durations_ms.finish())
    graph, origin = build_graph(len(vertex_edges), tails.finish(), heads.finish(), costs.finish())
    graph = Graph(first=spilled(graph.first), arcs=spilled(graph.arcs))
    delays["delays"] = spilled(delays["delays"][origin])
    del origin
    junctions, exits = _junctions(streets, junction_access)
    return TurnGraph(
        graph=graph,
        vertex_edges=vertex_edges,
        directed_edges=directed_edges,
        entry_costs=np.minimum(entry_costs, UNREACHABLE).astype(np.int32),
        junctions=spilled(junctions),
        exits=spilled(exits),
        **delays,
    )


def _junctions(streets: Streets, access: Array) -> tuple[Array, Array]:
    """Return a JUNCTION record for each junction, and the directed edges in order of the one they leave."""
    tails = streets.tails()
    count = streets.junction_count
    islands = components(count, streets.edges["start"], streets.edges["end"], "weak")
    exit_counts = np.bincount(tails, minlength=count)
    columns = {"first_exit": offsets(exit_counts)[:-1], "exit_count": exit_counts, "island": islands}
    exits = np.argsort(tails, kind="stable").astype(np.uint32)
    return records(JUNCTION, count, access=access, **columns), exits


class _States:
    """What a search must remember: the longest end of the trip so far that begins a banned sequence.

    State e, for each directed edge e, remembers that edge alone. A state that remembers several edges is a
    *copy* of the last of them. Copies are numbered after the directed edges.
    """

    def __init__(self, turns: Array, restrictions: Restrictions, directed_count: int) -> None:
        self.turns = turns
        self.first_turn = offsets(np.bincount(turns["arrival"], minlength=directed_count))
        self.banned = restrictions.banned | self.deviations(restrictions.compulsory)
        self.timed: dict[EdgeSequence, list[Schedule[bool]]] = defaultdict(list)
        for sequences, is_compulsory, schedule in restrictions.timed:
            for banned in self.deviations(set(sequences)) if is_compulsory else sequences:
                self.timed[banned].append(schedule)
        self.timed_arcs: list[tuple[int, int, Schedule[bool]]] = []  # filled by `arcs`
        self.watched = self.banned | self.timed.keys()
        beginnings = sorted({banned[:length] for banned in self.watched for length in range(2, len(banned))})
        self.copies = {beginning: directed_count + index for index, beginning in enumerate(beginnings)}
        self.edges = np.append(np.arange(directed_count), np.array([b[-1] for b in beginnings], np.int64))

    def turns_after(self, edge: int) -> dict[int, int]:
        """Return the index of the turn into each directed edge that can follow this one."""
        indices = range(self.first_turn[edge], self.first_turn[edge + 1])
        return dict(zip(self.turns["departure"][indices.start : indices.stop].tolist(), indices, strict=True))

    def deviations(self, compulsory: set[EdgeSequence]) -> set[EdgeSequence]:
        """Rewrite "only this way" as a ban on each step that leaves it."""
        allowed: dict[EdgeSequence, set[int]] = defaultdict(set)
        for sequence in compulsory:
            for length in range(1, len(sequence)):
                allowed[sequence[:length]].add(sequence[length])
        return {
            (*so_far, edge)
            for so_far, wanted in allowed.items()
            for edge in self.turns_after(so_far[-1]).keys() - wanted
        }

    def after(self, trip: EdgeSequence) -> int | None:
        """Return the state at the end of these edges, or None if they end in a banned sequence."""
        endings = [trip[start:] for start in range(len(trip) - 1)]
        if any(ending in self.banned for ending in endings):
            return None
        return next((self.copies[ending] for ending in endings if ending in self.copies), trip[-1])

    def arcs(self, penalty: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield, in blocks, the two states and the TURN record of each arc.

        An arc costs `penalty` more for each timed ban that holds in working hours, so untimed trips avoid it.
        """
        # Most states are in no banned sequence, and their turns are copied in bulk. The rest are watched, and
        # are followed one turn at a time.
        watched = {(banned[0],): banned[0] for banned in self.watched} | self.copies
        is_watched = np.zeros(len(self.edges), np.bool_)
        is_watched[list(watched.values())] = True
        for block in blocks(len(self.turns)):
            plain = self.turns[block].compress(~is_watched[self.turns["arrival"][block]])
            yield plain["arrival"], plain["departure"], plain
        special = []
        for remembered, state in sorted(watched.items()):
            for edge, turn in self.turns_after(remembered[-1]).items():
                trip = (*remembered, edge)
                next_state = self.after(trip)
                if next_state is None:
                    continue
                bans = [ban for start in range(len(remembered)) for ban in self.timed.get(trip[start:], ())]
                self.timed_arcs += [(state, next_state, ban) for ban in bans]
                special.append((state, next_state, turn, sum(ban.untimed for ban in bans)))
        from_states, to_states, indices, ban_counts = np.array(special, np.int64).reshape(-1, 4).T
        taken = self.turns[indices]
        taken["cost"] = np.minimum(taken["cost"] + penalty * ban_counts, UNREACHABLE)
        yield from_states, to_states, taken
