"""The timed rules that a trip meets."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array
from router.engine.trip import Trip
from router.graph.directed import edge_of, is_against, reverse
from router.graph.streets import TIMED
from router.graph.turns import TurnGraph
from router.search.graph import vertex_of


class Met(NamedTuple):
    piece: int  # of the trip. A gate or a turn lies at its end.
    kind: str  # "road", "gate" or "turn"
    rule: Any  # a RULE of the network's `timed`


def rules_met(trip: Trip) -> list[Met]:
    """Return the timed rules along a trip, in order."""
    network, directed, legs = trip.network, trip.pieces["edge"], trip.pieces["leg"]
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
