"""A trip that is made at a given time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.engine.trip import Trip
from router.graph.streets import TIMED, edge_of, is_against, reverse
from router.graph.turns import TurnGraph
from router.search.graph import vertex_of

# The timed rules that a trip meets.


class Met(NamedTuple):
    piece: int  # of the trip. A gate or a turn lies at its end.
    kind: str  # "road", "gate" or "turn"
    rule: Any  # a RULE of the network's `timed`


def rules_met(trip: Trip) -> list[Met]:
    """Return the timed rules along a trip, in order."""
    network = trip.network
    directed = trip.pieces["edge"]
    legs = trip.pieces["leg"]
    if (timed := network.timed) is None:
        return []
    met = []
    for piece in np.flatnonzero(network.streets.edges["flags"][edge_of(directed)] & TIMED).tolist():
        here = int(directed[piece])
        met += [Met(piece, "road", rule) for rule in _rules_at(timed.edges, here)]
        if piece + 1 == len(directed) or legs[piece + 1] != legs[piece]:
            continue
        if (after := int(directed[piece + 1])) != reverse(here):
            junction = network.streets.edges["start" if is_against(here) else "end"][edge_of(here)]
            met += [Met(piece, "gate", rule) for rule in _rules_at(timed.gates, junction)]
        met += [
            Met(piece, "turn", rule)
            for rule in _rules_at(timed.turns, _vertex(network.turns, directed, piece))
            if network.turns.vertex_edges[rule["to"]] == after
        ]
    return met


def only_timed(trip: Trip, kind: str) -> list[int]:
    """Return its directed edges ("road") or junctions ("gate") restricted only for want of a time."""
    if (timed := trip.network.timed) is None:
        return []
    rules = [met.rule for met in rules_met(trip) if met.kind == kind]
    return [
        int(rule["at"])
        for rule in rules
        if timed.untimed(rule)["access"] not in timed.timed_states(rule)["access"]
    ]


def _rules_at(rules: Array, at: int) -> Iterator[Any]:
    # NumPy's own search would copy the whole column.
    return iter(rules[bisect_left(rules["at"], at) : bisect_right(rules["at"], at)])


def _vertex(turns: TurnGraph, directed: Array, piece: int) -> int:
    """Return the vertex of a piece, by following the trip from the last edge that has but one."""
    start = piece
    while start > 0 and turns.directed_edges["vertex_count"][directed[start]] > 1:
        start -= 1
    vertex = int(turns.directed_edges["first_vertex"][directed[start]])
    for edge in directed[start + 1 : piece + 1]:
        heads = vertex_of(turns.graph.arcs["to"][turns.graph.leaving(np.array([vertex]))[0]])
        heads = heads[turns.vertex_edges[heads] == edge]
        vertex = int(heads[0] if len(heads) else turns.directed_edges["first_vertex"][edge])
    return vertex


# A trip that is made at a given time.

# How a directed edge is passed: the Unix time at which it is left, how much of its time is spent waiting, the
# Access of the edge and of the junction before it, and whether a bicycle is pushed.
PASSAGE = np.dtype([(name, "<i8") for name in ("edge", "left_ms", "wait_ms", "access", "gate", "pushed")])


class Early(NamedTuple):
    """How much sooner a trip arrives than it was asked to, and the rule that it must get ahead of."""

    by_s: float
    met: Met
    changes_at: datetime


@dataclass(eq=False)
class TimedTrip(Trip):
    depart: datetime
    passages: Array  # one for each of `edges`
    durations_ms: Array  # likewise, with the turns and waits
    early: Early | None = field(default=None, kw_only=True)

    def after(self, seconds: float) -> datetime:
        """Return the time so long after the departure, even if the clocks change in between."""
        return (self.depart.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(self.depart.tzinfo)

    def leg(self, index: int) -> "TimedTrip":
        leg = super().leg(index)
        first = self.legs["first_edge"][index]
        own = slice(first, first + len(leg.edges))
        depart = self.after(int(self.legs["duration_ms"][:index].sum()) / 1000)
        return TimedTrip(
            self.network,
            leg.stops,
            leg.legs,
            leg.edges,
            self.algorithm,
            depart,
            self.passages[own],
            self.durations_ms[own],
        )

    def _measured_edges(self) -> Array:
        pieces = super()._measured_edges()
        pieces["duration_ms"] = self.durations_ms
        return pieces
