"""Making the turn graph from the turns that are possible and the restrictions on them.

A restriction bans a sequence of directed edges. As in matching many words at once (Aho and Corasick,
"Efficient string matching", 1975), a state is kept for each beginning of a banned sequence, and a step
that would complete one has no arc. Each state is a vertex. A step that completes a sequence which is banned
only at times keeps its arc.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from router.build.timing import Timetable
from router.core.arrays import Array, offsets, ranges, records
from router.core.spill import Column, blocks, spilled
from router.graph.access import Access
from router.graph.connectivity import components
from router.graph.directed import reverse
from router.graph.streets import Streets
from router.graph.turns import JUNCTION, TurnGraph, tabulated_delays
from router.profiles.restrictions import Restrictions, Sequence
from router.profiles.schedules import Schedule
from router.search.graph import UNREACHABLE, Graph, build_graph

# A turn from one directed edge into another, with what it adds.
TURN = np.dtype([("arrival", "i4"), ("departure", "i4"), ("cost", "i4"), ("duration_ms", "i4")])


def possible_turns(streets: Streets, usable: Array) -> Iterator[tuple[Array, Array]]:
    """Yield every pair of usable directed edges of which the second leaves where the first arrives.

    They come in blocks, in order of arrival. All the turns from one directed edge are in the same block.
    """
    tails, directed = streets.tails(), np.flatnonzero(usable)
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
    exists = np.append(directed_edges["access"] != Access.CLOSED, np.ones(len(states.copies), np.bool_))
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
    tails, count = streets.tails(), streets.junction_count
    islands = components(count, streets.edges["start"], streets.edges["end"], "weak")
    exit_counts = np.bincount(tails, minlength=count)
    columns = {"first_exit": offsets(exit_counts)[:-1], "exit_count": exit_counts, "island": islands}
    exits = np.argsort(tails, kind="stable").astype(np.uint32)
    return records(JUNCTION, count, access=access, **columns), exits


class _States:
    """What a traveller must remember: the longest end of the trip so far that begins a banned sequence.

    State e, for each directed edge e, remembers that edge alone. The copies are numbered after those.
    """

    def __init__(self, turns: Array, restrictions: Restrictions, directed_count: int) -> None:
        self.turns = turns
        self.first_turn = offsets(np.bincount(turns["arrival"], minlength=directed_count))
        self.banned = restrictions.banned | self.deviations(restrictions.compulsory)
        self.timed: dict[Sequence, list[Schedule[bool]]] = defaultdict(list)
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

    def deviations(self, compulsory: set[Sequence]) -> set[Sequence]:
        """Rewrite "only this way" as a ban on each step that leaves it."""
        allowed: dict[Sequence, set[int]] = defaultdict(set)
        for sequence in compulsory:
            for length in range(1, len(sequence)):
                allowed[sequence[:length]].add(sequence[length])
        return {
            (*so_far, edge)
            for so_far, wanted in allowed.items()
            for edge in self.turns_after(so_far[-1]).keys() - wanted
        }

    def after(self, trip: Sequence) -> int | None:
        """Return the state at the end of these edges, or None if they end in a banned sequence."""
        endings = [trip[start:] for start in range(len(trip) - 1)]
        if any(ending in self.banned for ending in endings):
            return None
        return next((self.copies[ending] for ending in endings if ending in self.copies), trip[-1])

    def arcs(self, penalty: int) -> Iterator[tuple[Array, Array, Array]]:
        """Yield, in blocks, each arc's two states and its TURN record, penalised for each ban by day."""
        watched = {(banned[0],): banned[0] for banned in self.watched} | self.copies
        is_watched = np.zeros(len(self.edges), np.bool_)
        is_watched[list(watched.values())] = True
        for block in blocks(len(self.turns)):
            plain = self.turns[block].compress(~is_watched[self.turns["arrival"][block]])
            yield plain["arrival"], plain["departure"], plain
        special = []
        for remembered, state in sorted(watched.items()):
            for edge, turn in self.turns_after(remembered[-1]).items():
                if (next_state := self.after(trip := (*remembered, edge))) is not None:
                    bans = [
                        ban for start in range(len(remembered)) for ban in self.timed.get(trip[start:], ())
                    ]
                    self.timed_arcs += [(state, next_state, ban) for ban in bans]
                    special.append((state, next_state, turn, sum(ban.untimed for ban in bans)))
        from_states, to_states, indices, ban_counts = np.array(special, np.int64).reshape(-1, 4).T
        taken = self.turns[indices]
        taken["cost"] = np.minimum(taken["cost"] + penalty * ban_counts, UNREACHABLE)
        yield from_states, to_states, taken
