"""A leg's steps as numbers: each a maneuver, and the travel from there to the next. No wording is needed."""

from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record, Strings, records
from router.engine.stops import Stops
from router.engine.trip import Trip
from router.graph.streets import reverse
from router.jit.kernels import helper, inlined, kernel
from router.route.directions.course import MODES, Course, bearing_of, course_of, put_on_foot, turn_deg
from router.route.directions.maneuvers import (
    ARRIVE,
    DEPART,
    LEFT,
    MANEUVER,
    RIGHT,
    ROUNDABOUT,
    U_TURN,
    UNMODIFIED,
    find_maneuvers,
)
from router.route.directions.roads import ROAD
from router.route.directions.spellings import Spellings
from router.route.directions.tidying import add_climbs, tidy
from router.search.graph import NONE

BESIDE_M = 4  # a stop that is nearer to the road's middle is on neither side


class Cue(NamedTuple):
    """One step. Its words are given by their places in TYPES, MODIFIERS, MODES and the map's texts."""

    type: int
    modifier: int
    exit: int  # 0 for none
    name: int
    ref: int
    mode: int
    keeps_left: int
    length_cm: int
    duration_ms: int
    bearing_before: int
    bearing_after: int
    first_row: int  # of the leg's shape
    last_row: int


CUE = np.dtype([(name, "<i8") for name in Cue._fields])


class Guidance(NamedTuple):
    cues: Array  # a CUE for each maneuver, and one for the arrival
    maneuvers: Array  # none where the leg goes nowhere, and then the cues are a departure and an arrival
    course: Course


def guidance_of(leg: Trip, line: Array, passed: Array) -> Guidance:
    """Return the guidance for a trip of one leg. `line` and `passed` are what its `shape()` returns."""
    network = leg.network
    pieces = leg.pieces
    totals = leg.legs[0]
    if len(pieces):
        course = course_of(network, pieces)
        if totals["walked_first"] or totals["walked_last"]:
            put_on_foot(course, leg.walked())
        told = _maneuvers(course, network.streets.texts)
        ends = leg.stops.records
        cues = np.zeros(len(told) + 1, CUE)
        _measure(pieces, line, leg.piece_rows(passed), ends, course.stretches, told, cues)
        guidance = Guidance(cues, told, course)
    else:
        cues = records(CUE, 2, type=(DEPART, ARRIVE), mode=MODES.index(network.info.profile.mode))
        cues["duration_ms"][0] = totals["duration_ms"] - totals["off_road_ms"]
        guidance = Guidance(cues, np.empty(0, MANEUVER), Course(np.empty(0, ROAD), np.empty(0, ROAD)))
    if totals["turns_round"]:
        cues["modifier"][0] = U_TURN
    return guidance


def _maneuvers(course: Course, texts: Strings) -> Array:
    """Return the tidied MANEUVERs of a course.

    Only Python can compare spellings, so the kernels run again whenever two names prove to be one street's.
    """
    stretches = course.stretches
    found = np.empty(len(stretches), MANEUVER)
    # `tidy` asks at most twice for each maneuver.
    spellings: Spellings | None = Spellings.unknown(2 * len(stretches))
    while spellings:
        untidy = found[: find_maneuvers(course, found)]
        kept = found[: tidy(stretches, untidy, spellings)]
        spellings = spellings.answered(texts)
    if not np.count_nonzero(stretches["climb"]):
        return kept
    told = np.empty(len(stretches), MANEUVER)
    return told[: add_climbs(stretches, kept, told)]


@helper
def _bearing_between(line: Array, start: int, lat: float, lon: float) -> float:
    return bearing_of(line[start, 0], lat - line[start, 0], turn_deg(0.0, lon - line[start, 1]))


@inlined
def _next_point(line: Array, row: int, step: int) -> int:
    """Return the nearest row, going by `step`, that has another point than this row, or else the end."""
    other = row + step
    while 0 < other < len(line) - 1 and line[other, 0] == line[row, 0] and line[other, 1] == line[row, 1]:
        other += step
    return other


@inlined
def _whole_degrees(bearing: float) -> int:
    return int(bearing + 0.5) % 360


@inlined
def _describe(cue: Record, road: Record, travelled: Record) -> None:
    """Give a cue the name of `road`, and the mode and driving side of the stretch `travelled`."""
    cue.name = road.name
    cue.ref = road.ref
    cue.mode = travelled.mode
    cue.keeps_left = travelled.keeps_left


@kernel
def _measure(
    pieces: Array, line: Array, rows: Array, ends: Array, stretches: Array, maneuvers: Array, cues: Array
) -> None:
    """Fill in zeroed CUEs. `rows` says where each piece begins, and `ends` are the leg's STOPs."""
    for number in range(len(maneuvers)):
        maneuver = maneuvers[number]
        cue = cues[number]
        cue.type = maneuver.type
        cue.modifier = maneuver.modifier
        cue.exit = maneuver.exit
        _describe(cue, stretches[maneuver.road], stretches[maneuver.at])
        # After a roundabout the traveller still faces into the ring, as in OSRM.
        facing = stretches[maneuver.at if maneuver.type == ROUNDABOUT else maneuver.onto]
        cue.bearing_before = _whole_degrees(stretches[maneuver.at].bearing_before)
        cue.bearing_after = _whole_degrees(facing.bearing_after)
        end = maneuvers[number + 1].at if number + 1 < len(maneuvers) else len(stretches)
        cue.first_row = rows[maneuver.at]
        cue.last_row = rows[end]
        for piece in pieces[maneuver.at : end]:
            cue.length_cm += piece.to_cm - piece.from_cm
            cue.duration_ms += piece.duration_ms

    ahead = _next_point(line, 0, 1)
    cues[0].bearing_after = _whole_degrees(_bearing_between(line, 0, line[ahead, 0], line[ahead, 1]))
    arrival = cues[len(maneuvers)]
    stop = ends[1]
    last_row = len(line) - 1
    _describe(arrival, stretches[len(stretches) - 1], stretches[len(stretches) - 1])
    heading = _bearing_between(line, _next_point(line, last_row, -1), line[last_row, 0], line[last_row, 1])
    arrival.type = ARRIVE
    arrival.bearing_before = _whole_degrees(heading)
    arrival.first_row = arrival.last_row = last_row
    angle = turn_deg(heading, _bearing_between(line, last_row, stop.lat, stop.lon))
    is_beside = stop.snap_m >= BESIDE_M and 30 < abs(angle) < 150
    arrival.modifier = (RIGHT if angle > 0 else LEFT) if is_beside else UNMODIFIED


def runs_through(legs: list[Trip]) -> list[Trip]:
    """Join consecutive legs into trips of one leg, for directions that pass the stops without arriving.

    A turn or a roundabout at such a stop is then told like any other. One leg cannot turn round in
    mid-street, so a new trip, or *run*, begins wherever the route does that.
    """
    runs: list[list[Trip]] = [[]]
    # Legs of no length go with the leg after them, since they may hold the time for turning round.
    standing: list[Trip] = []
    last_edge = NONE
    for leg in legs:
        if not (edges := leg.pieces["edge"].tolist()):
            standing.append(leg)
            continue
        if reverse(edges[0]) == last_edge:
            runs.append([])
        runs[-1] += [*standing, leg]
        standing = []
        last_edge = edges[-1]
    runs[-1] += standing
    return list(map(_as_one_leg, runs))


def _as_one_leg(legs: list[Trip]) -> Trip:
    """Return one leg with the edges and the total time of these consecutive legs."""
    if len(legs) == 1 or not len(pieces := np.concatenate([leg.pieces for leg in legs])):
        return legs[-1]
    first = legs[0]
    last = legs[-1]
    totals = np.concatenate([leg.legs for leg in legs])
    # A piece that begins in mid-street carries on along the edge of the piece before it.
    starts = np.flatnonzero(np.append(True, pieces["from_cm"][1:] == 0))
    ends = Stops(first.network, np.concatenate((first.stops.records[:1], last.stops.records[1:])))
    whole = {
        "cost": totals["cost"].sum(),
        "turns_round": totals["turns_round"][0],
        "start_cm": pieces["from_cm"][0],
        "end_cm": pieces["to_cm"][-1],
    }
    edges = pieces["edge"][starts].astype(first.edges.dtype)
    trip = Trip.along(first.network, ends, edges, first.algorithm, **whole)
    # The legs' own times hold what the edges do not: turns at stops, and the traffic of the hour.
    pieces["duration_ms"][0] += totals["duration_ms"].sum() - pieces["duration_ms"].sum()
    trip.pieces["duration_ms"] = np.add.reduceat(pieces["duration_ms"], starts)
    trip.legs["duration_ms"] = totals["duration_ms"].sum()
    return trip
