"""What a traveller meets along a leg: each stretch of road, and the side roads where it begins."""

import math
from typing import NamedTuple

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import E7, lon_scale
from router.graph.network import Network
from router.graph.profile import CYCLING, DRIVING, WALKING
from router.graph.streets import (
    CLOSED_EXIT,
    FERRY,
    FORD,
    LIFT_AT_END,
    LIFT_AT_START,
    TOLL,
    TRAIN,
    edge_of,
    is_against,
    reverse,
)
from router.graph.turns import Permission, TurnGraph, turn_arc
from router.jit.kernels import allocating_kernel, helper, inlined, prefetch, signed
from router.route.directions.roads import ELEVATOR, ROAD, STEPS, read_road
from router.search.graph import NONE, UNREACHABLE

SIGHT_CM = 2_000  # a road's direction is taken this far from the junction, past the flare of its mouth
MODES = (DRIVING, CYCLING, WALKING, "pushing bike", "ferry", "train")
DRIVE, CYCLE, WALK, PUSH, ON_FERRY, ON_TRAIN = range(len(MODES))
# A stretch's `climb` says whether it is a flight of steps, or is a lift or begins at one.
LEVEL, BY_STEPS, BY_LIFT = range(3)
# The bits of a stretch's `marks`. AFTER_CLOSED_EXIT means that the stretch is on a roundabout, and begins at
# an exit which this profile cannot use.
HAS_TOLL = TOLL
HAS_FORD = FORD
AFTER_CLOSED_EXIT = CLOSED_EXIT
_PRIVATE = int(Permission.PRIVATE)


class Course(NamedTuple):
    """Two arrays of ROADs. The first stretch has no side roads, and its `bearing_before` means nothing."""

    stretches: Array  # one for each of the leg's pieces
    side_roads: Array  # a stretch's are side_roads[first_side_road:end_side_road]


def course_of(network: Network, pieces: Array) -> Course:
    streets = network.streets
    mode = MODES.index(network.info.profile.mode)
    texts = streets.texts.first, streets.texts.utf8
    roads = _survey(streets.edges, streets.points, streets.ways, *texts, network.turns, mode, pieces)
    return Course(roads[: len(pieces)], roads[len(pieces) :])


def put_on_foot(course: Course, is_walked: Array) -> None:
    """Change the mode of the stretches that a closure makes a driver or a cyclist walk."""
    modes = course.stretches["mode"]
    modes[is_walked & (modes == DRIVE)] = WALK
    modes[is_walked & (modes == CYCLE)] = PUSH


@inlined
def turn_deg(before: float, after: float) -> float:
    """Return the angle from one bearing to another, from -180 to 180."""
    return after - before - 360 * math.floor((after - before + 180) / 360)


@helper
def bearing_of(lat: float, north: float, east: float) -> float:
    """Return the direction of a short step of so many degrees, from 0 to 360."""
    bearing = math.degrees(math.atan2(east * lon_scale(lat), north))
    return bearing + 360 if bearing < 0 else bearing


@helper
def _leaving_bearing(edge: Record, directed: int, points: Array) -> float:
    """Return the direction from the beginning of a directed edge to the point on it at SIGHT_CM."""
    at = signed(edge.last_point) if is_against(directed) else signed(edge.first_point)
    step = -1 if is_against(directed) else 1
    start = points[at]
    reach_cm = min(SIGHT_CM, signed(edge.length_cm))
    while step * (points[at + step].along_cm - start.along_cm) < reach_cm:
        at += step
    near = points[at]
    far = points[at + step]
    share = (step * reach_cm + start.along_cm - near.along_cm) / (far.along_cm - near.along_cm)
    north = (near.lat_e7 - start.lat_e7 + share * (far.lat_e7 - near.lat_e7)) / E7
    east = turn_deg(0.0, (near.lon_e7 - start.lon_e7) / E7)
    east += share * turn_deg(0.0, (far.lon_e7 - near.lon_e7) / E7)
    return bearing_of(start.lat_e7 / E7, north, east)


@inlined
def _exits_before(edges: Array, turns: TurnGraph, directed: int) -> range:
    """Return the positions in `turns.exits` of the junction at which a directed edge begins."""
    edge = edges[edge_of(directed)]
    junction = turns.junctions[edge.end if is_against(directed) else edge.start]
    return range(signed(junction.first_exit), signed(junction.first_exit) + junction.exit_count)


@inlined
def _may_turn(turns: TurnGraph, arrival: int, leaving: int, on_ring: bool) -> bool:
    """Tell whether the public may turn from one directed edge into another.

    On a roundabout, an exit that a scenario has closed still counts, since the driver still passes it.
    """
    record = turns.directed_edges[leaving]
    if record.access >= _PRIVATE or record.pushed:
        return False
    arc = turn_arc(turns, arrival, leaving)
    return bool(arc != NONE and (turns.graph.arcs[arc].cost < UNREACHABLE or on_ring))


@inlined
def _describe_travel(flags: int, mode: int, is_first: bool, stretch: Record) -> None:
    """Fill in a stretch's mode, marks and climb from its edge's flags."""
    stretch.mode = mode
    if flags & FERRY:
        stretch.mode = ON_TRAIN if flags & TRAIN else ON_FERRY
    stretch.marks = flags & (HAS_TOLL | HAS_FORD | AFTER_CLOSED_EXIT)
    after_lift = not is_first and flags & (LIFT_AT_END if stretch.is_against else LIFT_AT_START) != 0
    if after_lift or stretch.kind == ELEVATOR:
        stretch.climb = BY_LIFT
    elif stretch.kind == STEPS:
        stretch.climb = BY_STEPS


@inlined
def _prefetch_junctions(edges: Array, points: Array, ways: Array, turns: TurnGraph, pieces: Array) -> None:
    """Ask at once for the roads that leave each piece's first junction, so that the waits overlap."""
    for piece in pieces:
        for position in _exits_before(edges, turns, piece.edge):
            prefetch(edges, edge_of(turns.exits[position]))
            prefetch(turns.directed_edges, turns.exits[position])
    for piece in pieces:
        for position in _exits_before(edges, turns, piece.edge):
            leaving = turns.exits[position]
            edge = edges[edge_of(leaving)]
            prefetch(ways, edge.way)
            prefetch(points, edge.last_point if is_against(leaving) else edge.first_point)


@allocating_kernel
def _survey(
    edges: Array,
    points: Array,
    ways: Array,
    first_byte: Array,
    utf8: Array,
    turns: TurnGraph,
    mode: int,
    pieces: Array,
) -> Array:
    """Return a ROAD for each of a leg's pieces, followed by their side roads."""
    room = len(pieces)
    for piece in pieces:
        room += len(_exits_before(edges, turns, piece.edge))
    _prefetch_junctions(edges, points, ways, turns, pieces)
    roads = np.zeros(room, ROAD)
    used = len(pieces)
    along_cm = 0
    for index in range(len(pieces)):
        taken = pieces[index].edge
        here = roads[index]
        edge = edges[edge_of(taken)]
        read_road(edge, taken, ways, first_byte, utf8, here)
        _describe_travel(edge.flags, PUSH if turns.directed_edges[taken].pushed else mode, index == 0, here)
        here.start_m = along_cm / 100
        along_cm += pieces[index].to_cm - pieces[index].from_cm
        here.end_m = along_cm / 100
        here.bearing_after = _leaving_bearing(edge, taken, points)
        if index == 0:
            continue
        arrival = pieces[index - 1].edge
        behind = _leaving_bearing(edges[edge_of(arrival)], reverse(arrival), points)
        here.bearing_before = behind + (180 if behind < 180 else -180)
        here.angle = turn_deg(here.bearing_before, here.bearing_after)
        here.turns_back = taken == reverse(arrival)
        here.first_side_road = used - len(pieces)
        for position in _exits_before(edges, turns, taken):
            other = signed(turns.exits[position])
            if other != taken and other != reverse(arrival):
                side_road = roads[used]
                edge = edges[edge_of(other)]
                read_road(edge, other, ways, first_byte, utf8, side_road)
                side_road.angle = turn_deg(here.bearing_before, _leaving_bearing(edge, other, points))
                side_road.is_open = not side_road.is_square and _may_turn(turns, arrival, other, here.is_ring)
                used += 1
        here.end_side_road = used - len(pieces)
    return roads[:used]
