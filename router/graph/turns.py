"""The turn graph: a vertex means "about to enter this directed edge", and an arc is a legal turn.

So the arc from e to f costs the whole of e plus the turn. An edge that lies inside a restriction over
several edges gets one more vertex for each way of arriving that matters.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Strings, offsets, records
from router.graph.streets import Streets, edge_of
from router.jit.kernels import inlined, kernel, signed
from router.search.dijkstra import LONGEST_MS, Timing
from router.search.graph import (
    FORWARD,
    MEASURE,
    NONE,
    UNREACHABLE,
    Graph,
    arc_range,
    side_of,
    slot_of,
    vertex_of,
)
from router.storage.store import Reader

# Who may use a road or pass a junction.


class Permission(IntEnum):
    OPEN = 0
    DESTINATION = 1  # at a trip's ends only
    PRIVATE = 2  # likewise, and more reluctantly
    CLOSED = 3


# The turn graph: a vertex means "about to enter this directed edge", and an arc is a legal turn.
#
# So the arc from e to f costs the whole of e plus the turn. An edge that lies inside a restriction over
# several edges gets one more vertex for each way of arriving that matters.

# One for each directed edge. Its vertices are consecutive, the plain one first; a closed edge has none.
DIRECTED_EDGE = np.dtype(
    [
        ("cost", "<i4"),
        ("duration_ms", "<i4"),
        ("first_vertex", "<u4"),
        ("vertex_count", "<i2"),
        ("access", "u1"),
        ("pushed", "u1"),
    ]
)
# Junctions on different islands have no street between them in any direction.
JUNCTION = np.dtype([("first_exit", "<u4"), ("exit_count", "<u4"), ("island", "<u4"), ("access", "<u4")])


class TurnGraph(NamedTuple):
    graph: Graph
    delays: Array  # for each entry of graph.arcs, where the time that its turn takes stands in `delays_ms`
    delays_ms: Array  # few of these differ, so each is stored once
    vertex_edges: Array  # the directed edge of each vertex
    directed_edges: Array
    entry_costs: Array  # by Access: the penalty for coming onto such a road from a public one
    junctions: Array
    exits: Array  # the directed edges that leave each junction, closed ones too

    def turn_ms(self, arcs: Any) -> Any:
        """Return how long the turns of these entries of graph.arcs take."""
        return self.delays_ms[self.delays[arcs]]

    def timing(self, limit_ms: float) -> Timing:
        """Return the arcs' durations, for a search that goes no further than this time."""
        limit_ms = int(min(limit_ms, LONGEST_MS))
        return Timing(self.directed_edges, self.vertex_edges, self.delays, self.delays_ms, limit_ms)

    def measures(self, edges: Array) -> Array:
        """Return the MEASURE of every entry of graph.arcs."""
        measures = np.empty(len(self.graph.arcs), MEASURE)
        _fill_measures(edges, self, measures)
        return measures

    def arrays(self) -> dict[str, Array]:
        arrays = self._asdict()
        return arrays.pop("graph")._asdict() | arrays  # type: ignore[no-any-return]

    @classmethod
    def read(cls, file: Reader, streets: Streets) -> "TurnGraph":
        limits = {"cost": UNREACHABLE + 1, "duration_ms": UNREACHABLE + 1}
        limits |= {"access": len(Permission), "vertex_count": 1 << 15}
        count = 2 * len(streets.edges)
        vertex_edges = file.array("vertex_edges", "<u4", below=count)
        graph = Graph.read(file, len(vertex_edges))
        if file.version == 1:
            costs = _costs_of_format_1(file, graph, vertex_edges, count, limits)
        else:
            delays_ms = file.array("delays_ms", "<i4", below=UNREACHABLE + 1)
            costs = {
                "delays_ms": delays_ms,
                "delays": file.array("delays", _index_type(delays_ms), len(graph.arcs), below=len(delays_ms)),
                "directed_edges": file.array("directed_edges", DIRECTED_EDGE, count, below=limits),
                "entry_costs": file.array("entry_costs", "<i4", len(Permission), below=UNREACHABLE + 1),
            }
        junctions = file.array("junctions", JUNCTION, below={"access": len(Permission)})
        exits = file.array("exits", "<u4", count, below=count)
        turns = cls(graph=graph, vertex_edges=vertex_edges, junctions=junctions, exits=exits, **costs)
        if file.is_new:
            turns._check(file, streets)
        return turns

    def _check(self, file: Reader, streets: Streets) -> None:
        counts = self.directed_edges["vertex_count"]
        exit_counts = self.junctions["exit_count"]
        file.require(
            np.array_equal(self.directed_edges["first_vertex"], offsets(counts)[:-1]), "directed_edges"
        )
        each_vertex = np.repeat(np.arange(len(counts), dtype=np.uint32), counts)
        file.require(np.array_equal(self.vertex_edges, each_vertex), "vertex_edges")
        file.require(len(self.junctions) == streets.junction_count, "junctions")
        file.require(np.array_equal(self.junctions["first_exit"], offsets(exit_counts)[:-1]), "junctions")
        file.require(exit_counts.sum() == len(self.exits) and np.bincount(self.exits).max() == 1, "exits")


def tabulated_delays(turns_ms: Array) -> dict[str, Array]:
    """Return a TurnGraph's `delays` and `delays_ms`, given how long each arc's turn takes."""
    distinct = np.unique(turns_ms)
    return {
        "delays": distinct.searchsorted(turns_ms).astype(_index_type(distinct)),
        "delays_ms": distinct.astype("<i4"),
    }


def _index_type(table: Array) -> str:
    return "<u2" if len(table) <= 1 << 16 else "<u4"


def _costs_of_format_1(
    file: Reader, graph: Graph, vertex_edges: Array, count: int, limits: dict[str, int]
) -> dict[str, Array]:
    """Format 1 repeats a penalty on each directed edge, and an edge's duration and length on each arc."""
    fields = DIRECTED_EDGE.descr
    wide = np.dtype([*fields[:2], ("entry_cost", "<i4"), *fields[2:]])
    old = file.array("passages", wide, count, below=limits | {"entry_cost": UNREACHABLE + 1})
    directed_edges = records(DIRECTED_EDGE, count, **{field[0]: old[field[0]] for field in fields})
    entry_costs = [
        old["entry_cost"][old["access"] == access].min(initial=UNREACHABLE) for access in Permission
    ]

    slots = graph.slots()
    tails = np.where(side_of(slots) == FORWARD, vertex_of(slots), vertex_of(graph.arcs["to"]))
    whole_ms = file.array("measures", MEASURE, len(slots))["duration_ms"].astype(np.int64)
    turns_ms = (whole_ms - old["duration_ms"][vertex_edges[tails]]).clip(0, UNREACHABLE)
    return {
        "directed_edges": directed_edges,
        "entry_costs": np.array(entry_costs, "<i4"),
        **tabulated_delays(turns_ms),
    }


@inlined
def turn_arc(turns: TurnGraph, directed: int, onto: int) -> int:
    """Return the arc from a directed edge's plain vertex onto another directed edge, or NONE."""
    for arc in arc_range(turns.graph, slot_of(signed(turns.directed_edges[directed].first_vertex), FORWARD)):
        if turns.vertex_edges[vertex_of(turns.graph.arcs[arc].to)] == onto:
            return arc
    return NONE


@inlined
def measure_turn(edges: Array, turns: TurnGraph, tail: int, arc: int) -> tuple[int, int]:
    """Return the duration and length of an arc that leaves `tail`: all of its edge, and then the turn."""
    directed = signed(turns.vertex_edges[tail])
    duration_ms = turns.directed_edges[directed].duration_ms + turns.delays_ms[turns.delays[arc]]
    return signed(duration_ms), signed(edges[edge_of(directed)].length_cm)


@kernel
def _fill_measures(edges: Array, turns: TurnGraph, measures: Array) -> None:
    for slot in range(len(turns.graph.first) - 1):
        for arc in arc_range(turns.graph, slot):
            tail = vertex_of(slot) if side_of(slot) == FORWARD else vertex_of(turns.graph.arcs[arc].to)
            measures[arc].duration_ms, measures[arc].length_cm = measure_turn(edges, turns, tail, arc)


# Timed rules: what becomes of an edge, a gate or a turn under each combination of its conditions.
#
# The turn graph holds all that is ever open, at its cost with no time given. There the arc from e to f costs
#
#     e's cost + the turn's own cost + a timed turn's cost + entry_costs[ahead] if ahead > e's access
#
# where `ahead` is the stricter of f's access and, unless the arc turns round, that of the junction between.
# So a search with a clock takes out the terms of each rule's `untimed` state, and puts in those of the state
# that holds. A speed limit's state holds its whole edge's duration, with no junction delay.

MAX_CONDITIONS = 5  # of one rule
NEVER = "off"  # the hours of a condition that no clock decides, such as snow
NO_TIMED_RULES = {"timed_rules": 0, "timed_rules_unreadable": 0, "unreadable_conditions": []}

# A rule is `at` a directed edge, a junction, or the vertex that a turn leaves for the vertex `to`. Its
# conditions are consecutive in `listed`. It has a state for each combination of them, and then its untimed
# one: in states[first_state + n], those conditions hold whose bits are set in n.
RULE = np.dtype([(name, "<u4") for name in ("at", "to", "first_listed", "condition_count", "first_state")])
# A gate has only an access. A turn has an access, OPEN or CLOSED, and in its untimed state a cost.
STATE = np.dtype([("cost", "<i4"), ("duration_ms", "<i4"), ("access", "u1"), ("pushed", "u1")])


@dataclass(frozen=True, eq=False)
class TimedRules:
    edges: Array  # RULE records, in order of `at`, as are the next two
    gates: Array
    turns: Array  # an arc may have several, and is closed if any is
    listed: Array  # conditions, as positions in `texts` and `hours`
    states: Array
    texts: Strings  # each condition as it was tagged
    hours: Strings  # the same in the syntax of `opening_hours`, or empty if it cannot be read

    def conditions(self, rule: Any) -> list[int]:
        conditions: list[int] = self.listed[rule["first_listed"] :][: rule["condition_count"]].tolist()
        return conditions

    def timed_states(self, rule: Any) -> Array:
        return self.states[rule["first_state"] :][: 1 << int(rule["condition_count"])]

    def untimed(self, rules: Array) -> Array:
        """Return the state of each rule that the turn graph holds."""
        states: Array = self.states[rules["first_state"] + (1 << rules["condition_count"])]
        return states

    def when(self, rules: Array, holds: Array) -> Array:
        """Return the state of each rule, given whether each condition holds.

        A rule with a condition that cannot be read keeps its untimed state, which is the cautious one.
        """
        combination = np.zeros(len(rules), np.int64)
        for bit in range(MAX_CONDITIONS):
            has_bit = np.flatnonzero(rules["condition_count"] > bit)
            combination[has_bit] |= holds[self.listed[rules["first_listed"][has_bit] + bit]] * (1 << bit)
        combination = np.where(self.are_unreadable(rules), 1 << rules["condition_count"], combination)
        states: Array = self.states[rules["first_state"] + combination]
        return states

    def are_unreadable(self, rules: Array) -> Array:
        """Tell which of these rules have a condition that cannot be read."""
        before = np.append(0, (np.diff(self.hours.first) == 0)[self.listed].cumsum())
        first = rules["first_listed"]
        found: Array = before[first + rules["condition_count"]] > before[first]
        return found

    def describe(self) -> dict[str, Any]:
        rules = np.concatenate((self.edges, self.gates, self.turns))
        pairs = zip(self.texts.tolist(), self.hours.tolist(), strict=True)
        return {
            "timed_rules": len(rules),
            "timed_rules_unreadable": int(self.are_unreadable(rules).sum()),
            "unreadable_conditions": [text for text, hours in pairs if not hours],
        }

    def arrays(self) -> dict[str, Array | Strings]:
        return dict(vars(self))

    @classmethod
    def read(cls, file: Reader, graph: TurnGraph) -> "TimedRules":
        texts = file.strings("texts")
        hours = file.strings("hours")
        file.require(len(texts) == len(hours), "hours")
        listed = file.array("listed", "<u4", below=len(texts))
        limits = {"cost": UNREACHABLE + 1, "duration_ms": UNREACHABLE + 1, "access": len(Permission)}
        states = file.array("states", STATE, below=limits)

        def rules(name: str, places: int) -> Array:
            limits = {"at": places, "to": places, "condition_count": MAX_CONDITIONS + 1}
            found = file.array(name, RULE, below=limits)
            if file.is_new:
                counts = found["condition_count"].astype(np.int64)
                file.require((found["at"][1:] >= found["at"][:-1]).all(), name)
                file.require((found["first_listed"] + counts <= len(listed)).all(), name)
                file.require((found["first_state"] + (1 << counts) < len(states)).all(), name)
            return found

        edges = rules("edges", len(graph.directed_edges))
        gates = rules("gates", len(graph.junctions))
        return cls(edges, gates, rules("turns", len(graph.vertex_edges)), listed, states, texts, hours)
