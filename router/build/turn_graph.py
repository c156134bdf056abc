"""Making the turn graph from the turns that are possible and the restrictions on them."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, offsets, ranges, records
from router.graph.access import Access
from router.graph.connectivity import components
from router.graph.streets import Streets
from router.graph.turns import JUNCTION, TurnGraph, tabulated_delays
from router.profiles.restrictions import Restrictions, Sequence
from router.search.graph import UNREACHABLE, build_graph


class Turns(NamedTuple):
    """Turns from one directed edge into another, sorted by arrival, with what each adds."""

    arrivals: Array
    departures: Array
    costs: Array
    durations_ms: Array


def possible_turns(streets: Streets, usable: Array) -> tuple[Array, Array]:
    """Return every pair of usable directed edges of which the second leaves where the first arrives."""
    tails, directed = streets.tails(), np.flatnonzero(usable)
    by_tail = directed[np.argsort(tails[directed], kind="stable")]
    leaving = np.bincount(tails[directed], minlength=streets.junction_count)
    heads = tails[directed ^ 1]
    return np.repeat(directed, leaving[heads]), by_tail[ranges(offsets(leaving)[heads], leaving[heads])]


def build_turn_graph(
    streets: Streets,
    directed_edges: Array,
    turns: Turns,
    restrictions: Restrictions,
    junction_access: Array,
    entry_costs: Array,
) -> TurnGraph:
    """Make the graph of these turns, less those that the restrictions forbid."""
    states = _States(turns, restrictions, len(directed_edges))
    from_states, to_states, turn_of_arc = states.arcs()

    exists = np.append(directed_edges["access"] != Access.CLOSED, np.ones(len(states.copies), np.bool_))
    by_edge = np.flatnonzero(exists)[np.argsort(states.edges[exists], kind="stable")]
    vertex_of_state = np.zeros(len(exists), np.int64)
    vertex_of_state[by_edge] = np.arange(len(by_edge))
    vertex_edges = states.edges[by_edge].astype(np.uint32)
    directed_edges = directed_edges.copy()
    directed_edges["vertex_count"] = np.bincount(vertex_edges, minlength=len(directed_edges))
    directed_edges["first_vertex"] = offsets(directed_edges["vertex_count"])[:-1]

    arrivals = turns.arrivals[turn_of_arc]
    costs = directed_edges["cost"][arrivals].astype(np.int64) + turns.costs[turn_of_arc]
    graph, origin = build_graph(len(by_edge), vertex_of_state[from_states], vertex_of_state[to_states], costs)
    delays = tabulated_delays(turns.durations_ms.clip(max=UNREACHABLE))
    delays["delays"] = delays["delays"][turn_of_arc][origin]
    junctions, exits = _junctions(streets, junction_access)
    return TurnGraph(
        graph=graph,
        vertex_edges=vertex_edges,
        directed_edges=directed_edges,
        entry_costs=np.minimum(entry_costs, UNREACHABLE).astype(np.int32),
        junctions=junctions,
        exits=exits,
        **delays,
    )


def _junctions(streets: Streets, access: Array) -> tuple[Array, Array]:
    tails, count = streets.tails(), streets.junction_count
    islands = components(count, tails[::2], tails[1::2], "weak")
    exit_counts = np.bincount(tails, minlength=count)
    columns = {"first_exit": offsets(exit_counts)[:-1], "exit_count": exit_counts, "island": islands}
    return records(JUNCTION, count, access=access, **columns), np.argsort(tails, kind="stable").astype(
        np.uint32
    )


class _States:
    """What a traveller must remember: the longest end of the trip so far that begins a banned sequence.

    State e, for each directed edge e, remembers that edge alone. The copies are numbered after those.
    """

    def __init__(self, turns: Turns, restrictions: Restrictions, directed_count: int) -> None:
        self.turns = turns
        self.first_turn = np.searchsorted(turns.arrivals, np.arange(directed_count + 1))
        self.banned = restrictions.banned | self.deviations(restrictions.compulsory)
        beginnings = sorted({banned[:length] for banned in self.banned for length in range(2, len(banned))})
        self.copies = {beginning: directed_count + index for index, beginning in enumerate(beginnings)}
        self.edges = np.append(np.arange(directed_count), np.array([b[-1] for b in beginnings], np.int64))

    def turns_after(self, edge: int) -> dict[int, int]:
        """Return the index of the turn into each directed edge that can follow this one."""
        indices = range(self.first_turn[edge], self.first_turn[edge + 1])
        return {int(self.turns.departures[index]): index for index in indices}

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

    def arcs(self) -> tuple[Array, Array, Array]:
        """Return each arc's two states and the index of its turn."""
        watched = {(banned[0],): banned[0] for banned in self.banned} | self.copies
        special = [
            (state, next_state, turn)
            for remembered, state in sorted(watched.items())
            for edge, turn in self.turns_after(remembered[-1]).items()
            if (next_state := self.after((*remembered, edge))) is not None
        ]
        plain = np.flatnonzero(~np.isin(self.turns.arrivals, list(watched.values())))
        ordinary = np.column_stack((self.turns.arrivals[plain], self.turns.departures[plain], plain))
        from_states, to_states, turns = np.concatenate(
            (ordinary, np.array(special, np.int64).reshape(-1, 3))
        ).T
        return from_states, to_states, turns
