"""The turn graph, which searches run on, and the timed rules that change it with the clock.

A vertex means "about to enter this directed edge", and an arc is a legal turn. So the arc from e to f costs
the whole of e plus the turn.

Every open directed edge has one *plain* vertex. An edge inside a restriction over several edges also has
*copies*: one more vertex for each way of arriving that restricts where one may go next.
"""

from dataclasses import dataclass
from enum import IntEnum
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Strings, offsets
from router.graph.streets import Streets, edge_of
from router.jit.kernels import inlined, kernel, prefetch, signed
from router.search.dijkstra import MAX_SPENT, Budget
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


class Permission(IntEnum):
    """Who may use a road or pass a junction. A higher value is stricter. Records call this field `access`."""

    OPEN = 0
    DESTINATION = 1  # only to reach or leave a stop there
    PRIVATE = 2  # the same, with a higher penalty
    CLOSED = 3


# A record for each directed edge. Its vertices are consecutive, the plain one first, and an edge that is
# never open has none. `pushed` is 1 where a bicycle must be pushed.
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
    delays: Array  # for each entry of graph.arcs, the index in `delays_ms` of the time that its turn takes
    delays_ms: Array  # the distinct times that turns take, which are few
    vertex_edges: Array  # the directed edge of each vertex
    directed_edges: Array
    entry_costs: Array  # for each Permission, the penalty for entering such a road from a less strict one
    junctions: Array
    exits: Array  # the directed edges that leave each junction, closed ones too

    def turn_ms(self, arcs: Any) -> Any:
        """Return how long the turns of these entries of graph.arcs take."""
        return self.delays_ms[self.delays[arcs]]

    def budget(self, edges: Array, limit: float, is_length: bool) -> Budget:
        """Return the budget of a search that goes no further than so many milliseconds or centimetres."""
        return Budget(
            items=self.directed_edges,
            item_pairs=edges,
            vertex_items=self.vertex_edges,
            delays=self.delays,
            delays_ms=self.delays_ms,
            is_length=is_length,
            limit=int(min(limit, MAX_SPENT)),
        )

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
        count = 2 * len(streets.edges)
        vertex_edges = file.array("vertex_edges", "<u4", below=count)
        graph = Graph.read(file, len(vertex_edges))
        delays_ms = file.array("delays_ms", "<i4", below=UNREACHABLE + 1)
        limits = {
            "cost": UNREACHABLE + 1,
            "duration_ms": UNREACHABLE + 1,
            "access": len(Permission),
            "vertex_count": 1 << 15,
        }
        turns = cls(
            graph=graph,
            delays=file.array("delays", _index_type(delays_ms), len(graph.arcs), below=len(delays_ms)),
            delays_ms=delays_ms,
            vertex_edges=vertex_edges,
            directed_edges=file.array("directed_edges", DIRECTED_EDGE, count, below=limits),
            entry_costs=file.array("entry_costs", "<i4", len(Permission), below=UNREACHABLE + 1),
            junctions=file.array("junctions", JUNCTION, below={"access": len(Permission)}),
            exits=file.array("exits", "<u4", count, below=count),
        )
        if file.needs_check:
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
    """Return the smallest dtype that can index this table."""
    return "<u2" if len(table) <= 1 << 16 else "<u4"


@inlined
def turn_arc(turns: TurnGraph, directed: int, onto: int) -> int:
    """Return the arc from a directed edge's plain vertex onto another directed edge, or NONE."""
    for arc in arc_range(turns.graph, slot_of(signed(turns.directed_edges[directed].first_vertex), FORWARD)):
        if turns.vertex_edges[vertex_of(turns.graph.arcs[arc].to)] == onto:
            return arc
    return NONE


@inlined
def prefetch_turns(turns: TurnGraph, directed: Array) -> None:
    """Ask at once for the arcs that leave these directed edges, so that the waits for memory overlap."""
    for edge in directed:
        prefetch(turns.directed_edges, edge)
    for edge in directed:
        prefetch(turns.graph.first, slot_of(signed(turns.directed_edges[edge].first_vertex), FORWARD))
        prefetch(turns.vertex_edges, turns.directed_edges[edge].first_vertex)
    for edge in directed:
        arc = turns.graph.first[slot_of(signed(turns.directed_edges[edge].first_vertex), FORWARD)]
        prefetch(turns.graph.arcs, arc)
        prefetch(turns.delays, arc)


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


# Timed rules say what becomes of an edge, a gate or a turn under each combination of its conditions.
#
# The turn graph contains all that is ever open. Its costs are those of each rule's *untimed* state, which
# applies when no time is given. There the arc from e to f costs
#
#     e's cost + the turn's own cost + a timed turn's cost + (entry_costs[ahead] if ahead > e's access)
#
# where `ahead` is the stricter of f's access and, unless the arc is a U-turn, that of the junction between
# them. A search with a clock subtracts the terms of the untimed state, and adds those of the state that
# holds. The state of a speed limit holds its whole edge's duration, with no junction delay.

MAX_CONDITIONS = 5  # how many conditions one rule may have
NEVER = "off"  # the `hours` of a condition that does not depend on the clock, such as snow
NO_TIMED_RULES = {"timed_rules": 0, "timed_rules_unreadable": 0, "unreadable_conditions": []}

# `at` is the directed edge or junction that a rule is about. For a turn, it is the vertex left, and `to` the
# vertex entered. The rule's conditions are listed[first_listed : first_listed + condition_count].
#
# states[first_state + n] applies while exactly those conditions hold whose bits are set in n. The rule's
# untimed state follows the last combination.
RULE = np.dtype([(name, "<u4") for name in ("at", "to", "first_listed", "condition_count", "first_state")])
# An edge's state uses every field, and a gate's only `access`. A turn's `access` is OPEN or CLOSED, and only
# its untimed state has a cost.
STATE = np.dtype([("cost", "<i4"), ("duration_ms", "<i4"), ("access", "u1"), ("pushed", "u1")])


@dataclass(frozen=True, eq=False)
class TimedRules:
    edges: Array  # RULE records, sorted by `at`; so are `gates` and `turns`
    gates: Array
    turns: Array  # A turn may have several rules, and is closed if any of them closes it.
    listed: Array  # conditions, as positions in `texts` and `hours`
    states: Array
    texts: Strings  # each condition as it was tagged
    hours: Strings  # the same as profiles/hours.py stores it, or empty if it cannot be read

    def conditions(self, rule: Any) -> list[int]:
        conditions: list[int] = self.listed[rule["first_listed"] :][: rule["condition_count"]].tolist()
        return conditions

    def timed_states(self, rule: Any) -> Array:
        """Return a rule's state for each combination of its conditions."""
        return self.states[rule["first_state"] :][: 1 << int(rule["condition_count"])]

    def untimed(self, rules: Array) -> Array:
        """Return each rule's untimed state, which is the one whose costs the turn graph holds."""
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
        return self._have_any(rules, np.diff(self.hours.first) == 0)

    def _have_any(self, rules: Array, is_chosen: Array) -> Array:
        """Tell which of these rules have any of the chosen conditions."""
        before = np.append(0, is_chosen[self.listed].cumsum())
        first = rules["first_listed"]
        found: Array = before[first + rules["condition_count"]] > before[first]
        return found

    def describe(self) -> dict[str, Any]:
        rules = np.concatenate((self.edges, self.gates, self.turns))
        # The dates of school holidays are not known, so hours that name them cannot be judged either.
        is_unknown = np.array(
            [not hours or "SH" in hours.partition("\t")[0] for hours in self.hours.tolist()]
        )
        return {
            "timed_rules": len(rules),
            "timed_rules_unreadable": int(self._have_any(rules, is_unknown).sum()),
            "unreadable_conditions": list(dict.fromkeys(compress(self.texts.tolist(), is_unknown))),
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
            if file.needs_check:
                counts = found["condition_count"].astype(np.int64)
                file.require((found["at"][1:] >= found["at"][:-1]).all(), name)
                file.require((found["first_listed"] + counts <= len(listed)).all(), name)
                file.require((found["first_state"] + (1 << counts) < len(states)).all(), name)
            return found

        edges = rules("edges", len(graph.directed_edges))
        gates = rules("gates", len(graph.junctions))
        return cls(edges, gates, rules("turns", len(graph.vertex_edges)), listed, states, texts, hours)
