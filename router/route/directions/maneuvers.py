"""Where on a leg the traveller must be told something, judging one junction at a time.

A maneuver has a type and a modifier, in OSRM's words. Kernels know each word by its place in TYPES or
MODIFIERS. At a junction, `old` is the stretch that arrives, `new` the one that leaves, and `side_roads` are
the other roads. `stays` says that `old` and `new` are the same road.
"""

from typing import Any

import numpy as np

from router.core.arrays import Array, Record
from router.graph.streets import MINOR_RANK
from router.jit.kernels import helper, inlined, kernel
from router.route.directions.course import AFTER_CLOSED_EXIT, DRIVE, PUSH, WALK, Course, turn_deg
from router.route.directions.roads import FOOTWAY, STEPS, is_fast, is_named, is_same
from router.search.graph import NONE

TYPES = (
    *("", "depart", "arrive", "notification", "new name", "merge", "on ramp", "off ramp"),
    *("roundabout", "exit roundabout", "turn", "end of road", "continue", "fork"),
)
NOTHING, DEPART, ARRIVE, NOTIFICATION, NEW_NAME, MERGE, ON_RAMP, OFF_RAMP = range(8)
ROUNDABOUT, EXIT_ROUNDABOUT, TURN, END_OF_ROAD, CONTINUE, FORK = range(8, len(TYPES))

MODIFIERS = (
    None,
    "uturn",
    "sharp left",
    "left",
    "slight left",
    "straight",
    "slight right",
    "right",
    "sharp right",
)
UNMODIFIED, U_TURN, SHARP_LEFT, LEFT, SLIGHT_LEFT, STRAIGHT, SLIGHT_RIGHT, RIGHT, SHARP_RIGHT = range(9)
# A turn counts as straight below the first of these angles, as slight below the second, and as sharp above
# the third.
STRAIGHT_DEG = 25
SLIGHT_DEG = 50
SHARP_DEG = 140
CLEAR_DEG = 20  # a road that is this much straighter than another is the one that people follow

# `at`, `onto` and `road` are indices of stretches. The maneuver begins where `at` begins, is complete on
# reaching `onto`, and takes its name from `road`. They differ at a roundabout, and where several turns were
# joined into one. `exit` is the number of a roundabout's exit, or 0.
MANEUVER = np.dtype([(name, "<i8") for name in ("at", "onto", "road", "type", "modifier", "exit")])


@inlined
def put(maneuver: Record, at: int, kind: int, modifier: int) -> None:
    """Fill in a MANEUVER that is made at a single junction, where the stretch `at` begins."""
    maneuver.at = maneuver.onto = maneuver.road = at
    maneuver.type = kind
    maneuver.modifier = modifier
    maneuver.exit = 0


@helper
def modifier_of(angle: float) -> int:
    """Return the modifier for a turn through this angle. MODIFIERS runs from left to right round STRAIGHT."""
    if abs(angle) < STRAIGHT_DEG:
        sharpness = 0
    elif abs(angle) < SLIGHT_DEG:
        sharpness = 1
    elif abs(angle) <= SHARP_DEG:
        sharpness = 2
    else:
        sharpness = 3
    return STRAIGHT + (sharpness if angle > 0 else -sharpness)


@inlined
def angle_between(stretches: Array, at: int, onto: int) -> float:
    """Return the whole turn from just before the stretch `at` to the start of the stretch `onto`."""
    return turn_deg(stretches[at].bearing_before, stretches[onto].bearing_after)


@kernel
def find_maneuvers(course: Course, found: Array) -> int:
    """Write the departure and each later MANEUVER, and return their number."""
    stretches = course.stretches
    put(found[0], 0, DEPART, UNMODIFIED)
    count = index = 1
    while index < len(stretches):
        maneuver = found[count]
        if not _is_circling(stretches[index]):
            kind, modifier = _choose(
                stretches,
                index,
                course.side_roads[stretches[index].first_side_road : stretches[index].end_side_road],
            )
            put(maneuver, index, kind, modifier)
            if kind != NOTHING:
                count += 1
        elif not _is_circling(stretches[index - 1]):
            _roundabout(course, index, maneuver)
            count += 1
            # Skip to the exit. If the mode changes there, judge that junction too, since it needs a step.
            changes_mode = stretches[maneuver.onto].mode != stretches[index].mode
            index = maneuver.onto - 1 if changes_mode else maneuver.onto
        index += 1
    return count


@inlined
def _is_circling(stretch: Record) -> bool:
    """Tell whether a stretch is ridden round a roundabout.

    Walkers go either way round, and count no exits.
    """
    return bool(stretch.is_ring and stretch.mode != WALK and stretch.mode != PUSH)


@helper
def _roundabout(course: Course, entry: int, maneuver: Record) -> None:
    """Fill in the MANEUVER for the roundabout that begins at the stretch `entry`, counting its exits."""
    stretches = course.stretches
    put(maneuver, entry, ROUNDABOUT, modifier_of(stretches[entry].angle))
    out = entry + 1
    bend_deg = 0.0
    while out < len(stretches) and _is_circling(stretches[out]):
        bend_deg += stretches[out].angle
        out += 1
    if out == len(stretches):  # the leg ends on the roundabout
        maneuver.onto = out - 1
        return
    maneuver.onto = maneuver.road = out
    maneuver.modifier = modifier_of(angle_between(stretches, entry, out))
    maneuver.exit = 1
    for ring in stretches[entry + 1 : out]:
        if ring.marks & AFTER_CLOSED_EXIT:
            maneuver.exit += 1
        for side_road in course.side_roads[ring.first_side_road : ring.end_side_road]:
            leads_inward = (side_road.angle > ring.angle) == (bend_deg > 0)
            is_for_walkers = ring.mode != DRIVE and (side_road.kind == FOOTWAY or side_road.kind == STEPS)
            if side_road.is_open and not (side_road.is_ring or leads_inward or is_for_walkers):
                maneuver.exit += 1


@helper
def _choose(stretches: Array, index: int, side_roads: Array) -> tuple[int, int]:
    """Return the type and modifier of the maneuver into this stretch. NOTHING means that it needs none."""
    old = stretches[index - 1]
    new = stretches[index]
    modifier = modifier_of(new.angle)
    stays = is_same(new, old)
    if new.mode != old.mode or (new.is_ferry and is_named(new) and not stays):
        return NOTIFICATION, modifier
    if new.turns_back:
        return CONTINUE, U_TURN
    if new.is_ferry:
        return NOTHING, modifier
    if _is_circling(old):
        return EXIT_ROUNDABOUT, modifier
    if (old.is_square or new.is_square) and new.mode != DRIVE:
        return _on_square(old, new, stays)
    if new.mode == DRIVE and old.is_link != new.is_link:
        ramp = _merge(new, side_roads) if old.is_link else _ramp(stretches, index, side_roads)
        if ramp[0] != NOTHING:
            return ramp
    prong = _other_prong(old, new, stays, side_roads) if abs(new.angle) < SLIGHT_DEG else NONE
    if prong != NONE:
        return FORK, _side_to_keep(new, side_roads[prong])
    if not _is_turn(old, new, stays, side_roads):
        is_renamed = is_named(new) and (new.name != old.name or new.ref != old.ref)
        return NEW_NAME if is_renamed else NOTHING, STRAIGHT
    if stays:
        return CONTINUE, modifier
    return END_OF_ROAD if _road_ends(new, side_roads) else TURN, modifier


@inlined
def _is_rival(side_road: Record, old: Record, new: Record) -> bool:
    """Tell whether a side road is great enough to be mistaken for the way on.

    A driver on a main road will not take a driveway for it, but a walker may take any path.
    """
    return bool(side_road.is_open and (new.mode == WALK or side_road.rank <= max(old.rank, new.rank) + 1))


@helper
def _is_turn(old: Record, new: Record, stays: bool, side_roads: Array) -> bool:
    """Tell whether one who is told nothing might well go another way."""
    angle = abs(new.angle)
    if angle < STRAIGHT_DEG:
        return False
    if angle >= SLIGHT_DEG and not stays and (is_named(new) or is_named(old)):
        return len(side_roads) > 0
    for side_road in side_roads:
        is_rival = _is_rival(side_road, old, new)
        is_old_road = is_same(side_road, old)
        if angle < SLIGHT_DEG:
            if is_rival and (abs(side_road.angle) < angle or (is_old_road and not stays)):
                return True
        elif _leads_straight_on(side_road, angle):
            return True
        else:
            # With no name to follow, even a small road ahead looks like the way on.
            may_mislead = is_rival or not stays
            if may_mislead and (is_old_road or abs(side_road.angle) < angle + CLEAR_DEG):
                return True
    return False


@inlined
def _leads_straight_on(side_road: Record, corner_deg: float) -> bool:
    """Tell whether a street, however small, leads straight on where the road turns a corner."""
    return bool(
        side_road.rank < MINOR_RANK and abs(side_road.angle) < min(SLIGHT_DEG, corner_deg - 2 * CLEAR_DEG)
    )


@inlined
def _road_ends(new: Record, side_roads: Array) -> bool:
    """Tell whether roads lead both left and right, and none ahead."""
    leads_other_way = False
    for side_road in side_roads:
        if abs(side_road.angle) <= SLIGHT_DEG:
            return False
        leads_other_way |= side_road.angle * new.angle < 0
    return leads_other_way and abs(new.angle) > SLIGHT_DEG


@inlined
def _on_square(old: Record, new: Record, is_same_road: bool) -> tuple[int, int]:
    """Judge a junction on a square. Open ground has no forks or road ends, so only the angle matters."""
    stays = is_same_road or (old.is_square and new.is_square and not is_named(new))
    if abs(new.angle) >= (SLIGHT_DEG if stays else STRAIGHT_DEG):
        return CONTINUE if stays else TURN, modifier_of(new.angle)
    return NEW_NAME if is_named(new) and not stays else NOTHING, STRAIGHT


@inlined
def _merge(new: Record, side_roads: Array) -> tuple[int, int]:
    """Judge the end of a slip road.

    It is a merge if it runs into a fast road and there is no other way to go. One merges toward the side on
    which that road comes up from behind.
    """
    behind = 0.0
    for side_road in side_roads:
        if side_road.is_open:
            return NOTHING, UNMODIFIED
        if abs(side_road.angle) > abs(behind):
            behind = side_road.angle
    kind = MERGE if is_fast(new) and abs(new.angle) < SLIGHT_DEG and len(side_roads) > 0 else NOTHING
    is_on_right = new.keeps_left if abs(behind) == 180 else behind > 0
    return kind, SLIGHT_RIGHT if is_on_right else SLIGHT_LEFT


@inlined
def _ramp(stretches: Array, index: int, side_roads: Array) -> tuple[int, int]:
    """Judge the beginning of a slip road: an exit from a fast road, a ramp onto one, or neither."""
    new = stretches[index]
    ahead = NONE
    for other in range(len(side_roads)):
        if side_roads[other].is_open and (
            ahead == NONE or abs(side_roads[other].angle) < abs(side_roads[ahead].angle)
        ):
            ahead = other
    if ahead == NONE:
        return NOTHING, UNMODIFIED
    modifier = (
        _side_to_keep(new, side_roads[ahead]) if abs(new.angle) < SLIGHT_DEG else modifier_of(new.angle)
    )
    if is_fast(stretches[index - 1]):
        return OFF_RAMP, modifier
    joined = stretches[past_links(stretches, index, len(stretches))]
    return ON_RAMP if new.rank == 0 and joined.rank == 0 and not joined.is_ring else NOTHING, modifier


@inlined
def past_links(stretches: Any, start: int, end: int) -> int:
    """Return the first stretch from `start` to `end` that is not a slip road, or else `start`."""
    for index in range(start, end):
        if not stretches[index].is_link:
            return index
    return start


@helper
def _other_prong(old: Record, new: Record, stays: bool, side_roads: Array) -> int:
    """Return the index of the side road that makes this junction a fork, or NONE.

    That is the one, closest in angle to the route, that also leads ahead and could be mistaken for it.
    """
    prong = NONE
    nearest_deg = 360.0
    for index in range(len(side_roads)):
        side_road = side_roads[index]
        apart_deg = abs(side_road.angle - new.angle)
        is_ahead = abs(side_road.angle) < SLIGHT_DEG and apart_deg <= SLIGHT_DEG + CLEAR_DEG
        if (
            is_ahead
            and apart_deg < nearest_deg
            and _is_rival(side_road, old, new)
            and _misleads(side_road, old, new, stays)
        ):
            prong = index
            nearest_deg = apart_deg
    return prong


@inlined
def _misleads(side_road: Record, old: Record, new: Record, stays: bool) -> bool:
    """Tell whether a traveller who was told nothing might follow this side road, which leads ahead."""
    if (old.is_link and new.is_link) or (is_fast(old) and is_fast(new) and is_fast(side_road)):
        return True
    if abs(new.angle) >= STRAIGHT_DEG and abs(new.angle) - abs(side_road.angle) > CLEAR_DEG:
        return False  # the route clearly turns off here, which is a turn and not a fork
    is_old_road = is_same(side_road, old)
    is_lesser = (side_road.is_link and not new.is_link) or (
        side_road.rank > new.rank and new.rank <= old.rank
    )
    keeps_name = stays and not is_old_road and not new.is_link
    is_straighter = abs(side_road.angle) - abs(new.angle) > CLEAR_DEG
    return (is_old_road and not stays) or not (is_lesser or keeps_name or is_straighter)


@inlined
def _side_to_keep(new: Record, other: Record) -> int:
    return SLIGHT_RIGHT if new.angle > other.angle else SLIGHT_LEFT
