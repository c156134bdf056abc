"""A trip: the legs that a search found, and what lies along them.

The module has three parts: tracing a trip's shape, the `Trip` with its *pieces* (the parts of edges that it
travels), and the `TimedTrip`, which also knows when it passes each edge.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from router.core.arrays import Array, Record, offsets, ranges, records
from router.core.geometry import E7, wrapped
from router.engine.seeds import LEG, add_doors
from router.engine.stops import Stops
from router.engine.walk_graph import walking_ms
from router.graph.network import Network
from router.graph.streets import TIMED, edge_of, is_against, part_of_edge, reverse
from router.graph.turns import TurnGraph, prefetch_turns, turn_arc
from router.jit.kernels import helper, inlined, kernel, prefetch, signed, unsigned
from router.search.graph import NONE, vertex_of

USUAL_POINTS_PER_EDGE = 6
# Points are written in blocks of this fixed size. Most edges fit in one, which avoids mispredicted branches.
BLOCK = 8


def trace(edges: Array, points: Array, stops: Array, legs: Array, directed: Array) -> tuple[Array, Array]:
    """Return a route's (lat, lon) rows, and each row's index among the streets' points (NONE for a stop)."""
    room = len(stops) + 1 + BLOCK + USUAL_POINTS_PER_EDGE * len(directed)
    while True:
        coordinates = np.empty((room, 2))
        passed = np.empty(room, np.int64)
        count = trace_into(edges, points, stops, legs, coordinates, passed, directed)
        if count >= 0:
            return coordinates[:count], passed[:count]
        room = -count


@kernel
def trace_into(
    edges: Array, points: Array, stops: Array, legs: Array, coordinates: Array, passed: Array, directed: Array
) -> int:
    """Write what `trace` returns, and return the number of rows.

    If the arrays may be too small, write nothing, and return the negative of the number of rows needed.
    """
    room = len(stops) + 1 + BLOCK
    for leg in legs:
        for edge in directed[leg.first_edge : leg.first_edge + leg.edge_count]:
            record = edges[edge_of(edge)]
            room += signed(record.last_point) + 1 - record.first_point
            prefetch(points, record.first_point)
            prefetch(points, record.last_point)
    if room > len(passed):
        return -room
    count = _put_stop(stops[0], coordinates, passed, 0)
    for index, leg in enumerate(legs):
        count, ends_on_point = _put_leg(edges, points, leg, directed[leg.first_edge :], passed, count)
        if not ends_on_point and leg.length_cm > leg.off_road_cm:
            count = _put_stop(stops[index + 1], coordinates, passed, count)
    if count == 1:  # A line needs two points, even if it has no length.
        count = _put_stop(stops[0], coordinates, passed, count)
    for row in range(count):
        if passed[row] != NONE:
            point = points[unsigned(passed[row])]
            coordinates[row, 0] = point.lat_e7 / E7
            coordinates[row, 1] = point.lon_e7 / E7
    return count


@inlined
def _put_stop(stop: Record, coordinates: Array, passed: Array, count: int) -> int:
    coordinates[count, 0] = stop.road_lat
    coordinates[count, 1] = stop.road_lon
    passed[count] = NONE
    return count + 1


@helper
def _put_leg(
    edges: Array, points: Array, leg: Record, directed: Array, passed: Array, count: int
) -> tuple[int, bool]:
    """Append the points that a leg passes. Return the new count, and whether the leg ends on one."""
    ends_on_point = False
    for index in range(leg.edge_count):
        edge = edges[edge_of(directed[index])]
        is_backward = is_against(directed[index])
        remaining = signed(edge.last_point) - edge.first_point  # how many of the edge's points follow `at`
        at = edge.first_point + remaining * is_backward
        step = 1 - 2 * is_backward
        # In the direction of travel, a point lies abs(along_cm - origin_cm) from the edge's beginning.
        origin_cm = edge.length_cm * is_backward
        from_cm = leg.start_cm if index == 0 else 0
        while remaining > 0 and abs(points[at].along_cm - origin_cm) < from_cm:
            at = at + step
            remaining = remaining - 1
        if abs(points[at].along_cm - origin_cm) == from_cm:
            count -= 1  # The previous row is this same point, so write over it.
        if index == leg.edge_count - 1:
            while remaining >= 0 and abs(points[at + step * remaining].along_cm - origin_cm) > leg.end_cm:
                remaining -= 1
            ends_on_point = (
                remaining >= 0 and abs(points[at + step * remaining].along_cm - origin_cm) == leg.end_cm
            )
        for start in range(0, remaining + 1, BLOCK):
            for offset in range(BLOCK):
                passed[unsigned(count + start + offset)] = at + step * (start + offset)
        count += remaining + 1
    return count, ends_on_point


# The part of a directed edge that a trip covers. Its duration includes the turn at its end.
PIECE = np.dtype([(name, "<i8") for name in ("edge", "leg", "from_cm", "to_cm", "duration_ms")])


@dataclass(eq=False)
class Trip:
    """The legs between some stops, with the edges that they travel."""

    network: Network
    stops: Stops
    legs: Array  # a LEG from each stop to the next
    edges: Array  # the legs' directed edges, end to end
    algorithm: str

    @classmethod
    def along(cls, network: Network, ends: Stops, edges: Array, algorithm: str, **leg: int) -> "Trip":
        """Return a trip of one leg over these directed edges, with its duration and length measured.

        `leg` gives the LEG's other fields: at least `cost`, `start_cm` and `end_cm`.
        """
        trip = cls(network, ends, records(LEG, 1, edge_count=len(edges), **leg), edges, algorithm)
        pieces = trip._measured_edges()
        trip.legs["duration_ms"] = pieces["duration_ms"].sum()
        trip.legs["length_cm"] = (pieces["to_cm"] - pieces["from_cm"]).sum()
        add_doors(ends.records[0], ends.records[-1], trip.legs[0])
        return trip

    def leg(self, index: int) -> "Trip":
        """Return one leg as a trip of its own."""
        leg = self.legs[index : index + 1].copy()
        first = leg["first_edge"][0]
        count = leg["edge_count"][0]
        leg["first_edge"] = 0
        stops = self.stops[index : index + 2]
        edges = self.edges[first : first + count]
        return Trip(self.network, stops, leg, edges, self.algorithm)

    def shape(self) -> tuple[Array, Array]:
        """Return its (lat, lon) rows, and each row's index among the streets' points (NONE for a stop)."""
        self.network.require_unchanged()
        streets = self.network.streets
        return trace(streets.edges, streets.points, self.stops.records, self.legs, self.edges)

    @cached_property
    def pieces(self) -> Array:
        """A PIECE for each edge travelled. Together they equal the legs exactly, less the walks to doors."""
        pieces = self._measured_edges()
        return pieces[: _keep_travelled(self.legs, pieces)]

    @cached_property
    def timed_rules(self) -> list["RuleMet"]:
        """Its `rules_met`, which several of its notes need."""
        return rules_met(self)

    def piece_rows(self, passed: Array) -> Array:
        """For a trip of one leg, return the row of its `shape` where each piece begins, then the last row."""
        rows = np.empty(len(self.pieces) + 1, np.int64)
        _find_rows(self.network.streets.edges, self.pieces, passed, rows)
        return rows

    def _measured_edges(self) -> Array:
        """Return a PIECE for each of `edges`, even one of which nothing is travelled."""
        self.network.require_unchanged()
        pieces = np.empty(len(self.edges), PIECE)
        directed = self.edges.astype(np.uint32, copy=False)
        _measure(self.network.streets.edges, self.network.turns, self.legs, directed, pieces)
        if self.network.closed:
            rows = self._walked_rows()
            walked = pieces[rows]
            usual_ms = self.network.turns.directed_edges["duration_ms"][walked["edge"]].astype(np.int64)
            lengths_cm = self.network.streets.edges["length_cm"][edge_of(walked["edge"])]
            slower_ms = walking_ms(self.network, walked["edge"]) - usual_ms
            pieces["duration_ms"][rows] += slower_ms * (walked["to_cm"] - walked["from_cm"]) // lengths_cm
        return pieces

    def walked(self) -> Array:
        """Tell which `pieces` are closed, and are covered on foot to leave or reach a stop."""
        is_walked = np.zeros(len(self.pieces), np.bool_)
        if self.legs["walked_first"].any() or self.legs["walked_last"].any():
            measured = self._measured_edges()
            is_travelled = measured["to_cm"] > measured["from_cm"]
            is_walked[:] = np.isin(np.flatnonzero(is_travelled), self._walked_rows())
        return is_walked

    def _walked_rows(self) -> Array:
        """Return the positions among `edges` of those that are walked."""
        legs = self.legs
        starts = np.append(legs["first_edge"], legs["first_edge"] + legs["edge_count"] - legs["walked_last"])
        return ranges(starts, np.append(legs["walked_first"], legs["walked_last"]))


@kernel
def _measure(edges: Array, turns: TurnGraph, legs: Array, directed: Array, pieces: Array) -> None:
    prefetch_turns(turns, directed)
    for number, leg in enumerate(legs):
        last = leg.first_edge + leg.edge_count - 1
        for index in range(leg.first_edge, last + 1):
            piece = pieces[index]
            record = turns.directed_edges[directed[index]]
            piece.edge = directed[index]
            piece.leg = number
            length_cm = signed(edges[edge_of(piece.edge)].length_cm)
            whole_ms = signed(record.duration_ms)
            piece.from_cm = leg.start_cm if index == leg.first_edge else 0
            piece.to_cm = leg.end_cm if index == last else length_cm
            piece.duration_ms = part_of_edge(whole_ms, piece.from_cm, piece.to_cm, length_cm)
            arc = turn_arc(turns, piece.edge, signed(directed[index + 1])) if index < last else NONE
            if arc != NONE:
                piece.duration_ms += turns.delays_ms[turns.delays[arc]]


@kernel
def _keep_travelled(legs: Array, pieces: Array) -> int:
    """Move the pieces that have a length to the front, and return their number."""
    count = 0
    for leg in legs:
        first = count
        left_over_ms = leg.duration_ms - leg.off_road_ms
        for piece in pieces[leg.first_edge : leg.first_edge + leg.edge_count]:
            if piece.to_cm > piece.from_cm:
                left_over_ms -= piece.duration_ms
                pieces[count] = piece
                count += 1
        # A turn that is made exactly at a stop belongs to no piece, so the first piece takes its time.
        if count > first:
            pieces[first].duration_ms += left_over_ms
    return count


@kernel
def _find_rows(edges: Array, pieces: Array, passed: Array, rows: Array) -> None:
    """Each piece but the first begins at the row that passes its directed edge's first point."""
    rows[0] = 0
    rows[len(pieces)] = len(passed) - 1
    row = 0
    for index in range(1, len(pieces)):
        edge = edges[edge_of(pieces[index].edge)]
        point = edge.last_point if is_against(pieces[index].edge) else edge.first_point
        row = min(row + 1, len(passed) - 1)
        while row < len(passed) - 1 and passed[row] != point:
            row += 1
        rows[index] = row


def piece_shapes(network: Network, pieces: Array) -> tuple[Array, Array]:
    """Return the (lat, lon) rows of these pieces, end to end as travelled, and where each begins."""
    streets = network.streets
    edges = edge_of(pieces["edge"])
    backward = is_against(pieces["edge"])
    if not len(pieces):
        return np.empty((0, 2)), offsets([]).astype(np.int64)
    counts = streets.point_counts(edges)
    piece = np.repeat(np.arange(len(pieces)), counts)
    steps = ranges(np.zeros_like(counts), counts)
    edge = streets.edges[edges][piece]
    points = np.where(backward[piece], edge["last_point"] - steps, edge["first_point"] + steps)
    along_cm = streets.points["along_cm"][points].astype(np.int64)
    along_cm = np.where(backward[piece], edge["length_cm"] - along_cm, along_cm)
    # Lay the edges end to end, with gaps, as one line. Clipping each point's position to its piece then moves
    # the points outside the piece onto its ends, and one interpolation gives all the coordinates.
    start_cm = offsets(streets.edges["length_cm"][edges] + 1)[piece]
    kept_cm = start_cm + along_cm.clip(pieces["from_cm"][piece], pieces["to_cm"][piece])
    distinct = np.append(True, np.diff(kept_cm) > 0)
    lat, lon = streets.coordinates(points).T
    lat, lon = (
        np.interp(kept_cm[distinct], start_cm + along_cm, axis) for axis in (lat, np.unwrap(lon, period=360))
    )
    lon = np.where(np.abs(lon) > 180, wrapped(lon), lon)
    return np.column_stack((lat, lon)), offsets(np.bincount(piece[distinct]))


class RuleMet(NamedTuple):
    """A timed rule that lies on a trip."""

    piece: int  # the index of the trip's piece; a gate or a turn lies at that piece's end
    kind: str  # "road", "gate" or "turn"
    rule: Any  # a RULE of the network's `timed`


def rules_met(trip: Trip) -> list[RuleMet]:
    """Return the timed rules along a trip, in order."""
    network = trip.network
    directed = trip.pieces["edge"]
    legs = trip.pieces["leg"]
    if (timed := network.timed) is None:
        return []
    pieces = np.flatnonzero(network.streets.edges["flags"][edge_of(directed)] & TIMED)
    if not len(pieces):
        return []
    met = [RuleMet(piece, "road", rule) for piece, rule in _rules_at(timed.edges, pieces, directed[pieces])]

    # A gate or a turn is met only where the leg goes on.
    pieces = pieces[pieces + 1 < len(directed)]
    pieces = pieces[legs[pieces + 1] == legs[pieces]]
    through = pieces[directed[pieces + 1] != reverse(directed[pieces])]
    edges = network.streets.edges.take(edge_of(directed[through]))
    junctions = np.where(is_against(directed[through]), edges["start"], edges["end"])
    met += [RuleMet(piece, "gate", rule) for piece, rule in _rules_at(timed.gates, through, junctions)]

    left = network.turns.directed_edges.take(directed[pieces])
    vertices = left["first_vertex"]
    for row in np.flatnonzero(left["vertex_count"] > 1).tolist():
        vertices[row] = _vertex(network.turns, directed, pieces[row])
    met += [
        RuleMet(piece, "turn", rule)
        for piece, rule in _rules_at(timed.turns, pieces, vertices)
        if network.turns.vertex_edges[rule["to"]] == directed[piece + 1]
    ]
    return sorted(met, key=lambda each: each.piece)


def only_timed(trip: Trip, kind: str) -> list[int]:
    """Return the trip's directed edges ("road") or junctions ("gate") whose access is an untimed guess.

    Their rules never have that access at any actual time. They have it only because no time was given.
    """
    if (timed := trip.network.timed) is None:
        return []
    rules = {met.rule.item(): met.rule for met in trip.timed_rules if met.kind == kind}.values()  # each once
    return [
        int(rule["at"])
        for rule in rules
        if timed.untimed(rule)["access"] not in timed.timed_states(rule)["access"]
    ]


def _rules_at(rules: Array, pieces: Array, places: Array) -> Iterator[tuple[int, Any]]:
    """Pair each piece with each of the rules that are at its place."""
    at = rules["at"].astype(np.int64)
    first = at.searchsorted(places)
    counts = at.searchsorted(places, "right") - first
    return zip(pieces.repeat(counts).tolist(), rules.take(ranges(first, counts)), strict=True)


def _vertex(turns: TurnGraph, directed: Array, piece: int) -> int:
    """Return the vertex of a piece, by following the trip from the last edge before it that has no copies."""
    start = piece
    while start > 0 and turns.directed_edges["vertex_count"][directed[start]] > 1:
        start -= 1
    vertex = int(turns.directed_edges["first_vertex"][directed[start]])
    for edge in directed[start + 1 : piece + 1]:
        heads = vertex_of(turns.graph.arcs["to"][turns.graph.leaving(np.array([vertex]))[0]])
        heads = heads[turns.vertex_edges[heads] == edge]
        vertex = int(heads[0] if len(heads) else turns.directed_edges["first_vertex"][edge])
    return vertex


# How a timed trip passes one directed edge.
# `left_ms` is the Unix time at which it leaves the edge, and `wait_ms` how long it waited there.
# `access` and `gate` are the Permissions of the edge and of the junction before it, at that time.
# `pushed` is 1 if a bicycle is pushed.
PASSAGE = np.dtype([(name, "<i8") for name in ("edge", "left_ms", "wait_ms", "access", "gate", "pushed")])


class Early(NamedTuple):
    """By how much a trip arrives before the time asked for, and the timed rule that forces it to."""

    by_s: float
    met: RuleMet
    changes_at: datetime


@dataclass(eq=False)
class TimedTrip(Trip):
    """A trip that is made at a given time."""

    depart: datetime
    passages: Array  # one for each of `edges`
    durations_ms: Array  # the time spent on each of `edges`, including its turn and any wait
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
