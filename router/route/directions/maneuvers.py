"""Where on a leg the traveller must be told something, judging one junction at a time.

`old` is the stretch that leads to a junction, `new` the one that leaves it, and `sides` its other roads.
"""

from typing import Any

from router.core.arrays import Array, Record
from router.graph.streets import MINOR_RANK
from router.jit.kernels import helper, inlined, kernel
from router.route.directions.course import AFTER_CLOSED_EXIT, DRIVE, PUSH, WALK, Course
from router.route.directions.roads import FOOTWAY, STEPS, is_fast, is_named, is_same
from router.route.directions.vocabulary import (
    CONTINUE,
    DEPART,
    END_OF_ROAD,
    EXIT_ROUNDABOUT,
    FORK,
    MERGE,
    NEW_NAME,
    NOTHING,
    NOTIFICATION,
    OFF_RAMP,
    ON_RAMP,
    ROUNDABOUT,
    SLIGHT_DEG,
    SLIGHT_LEFT,
    SLIGHT_RIGHT,
    STRAIGHT,
    STRAIGHT_DEG,
    TURN,
    U_TURN,
    UNMODIFIED,
    angle_between,
    modifier_of,
    put,
)
from router.search.graph import NONE

CLEAR_DEG = 20  # a road that is this much straighter than another is the one that people follow


@kernel
def find_maneuvers(course: Course, found: Array) -> int:
    """Write the departure and each later MANEUVER, and return their number."""
    leg = course.stretches
    put(found[0], 0, DEPART, UNMODIFIED)
    count = index = 1
    while index < len(leg):
        maneuver = found[count]
        if not _circles(leg[index]):
            kind, modifier = _choose(leg, index, course.sides[leg[index].first_side : leg[index].end_side])
            put(maneuver, index, kind, modifier)
            count += kind != NOTHING
        elif not _circles(leg[index - 1]):
            _roundabout(course, index, maneuver)
            count += 1
            # A change of mode at the exit still needs a step of its own.
            index = maneuver.onto - (leg[maneuver.onto].mode != leg[index].mode)
        index += 1
    return count


@inlined
def _circles(stretch: Record) -> bool:
    """Walkers go either way round, so exits mean nothing to them."""
    return bool(stretch.is_ring and stretch.mode != WALK and stretch.mode != PUSH)


@helper
def _roundabout(course: Course, entry: int, maneuver: Record) -> None:
    leg = course.stretches
    put(maneuver, entry, ROUNDABOUT, modifier_of(leg[entry].angle))
    out = entry + 1
    bend_deg = 0.0
    while out < len(leg) and _circles(leg[out]):
        bend_deg += leg[out].angle
        out += 1
    if out == len(leg):
        maneuver.onto = out - 1
        return
    maneuver.onto = maneuver.road = out
    maneuver.modifier = modifier_of(angle_between(leg, entry, out))
    maneuver.exit = 1
    for ring in leg[entry + 1 : out]:
        maneuver.exit += ring.marks & AFTER_CLOSED_EXIT != 0
        for side in course.sides[ring.first_side : ring.end_side]:
            leads_inward = (side.angle > ring.angle) == (bend_deg > 0)
            is_for_walkers = ring.mode != DRIVE and (side.kind == FOOTWAY or side.kind == STEPS)
            maneuver.exit += side.is_open and not (side.is_ring or leads_inward or is_for_walkers)


@helper
def _choose(leg: Array, index: int, sides: Array) -> tuple[int, int]:
    """Return the type and modifier of the maneuver into this stretch. NOTHING means that it needs none."""
    old = leg[index - 1]
    new = leg[index]
    modifier = modifier_of(new.angle)
    stays = is_same(new, old)
    if new.mode != old.mode or (new.is_ferry and is_named(new) and not stays):
        return NOTIFICATION, modifier
    if new.turns_back:
        return CONTINUE, U_TURN
    if new.is_ferry:
        return NOTHING, modifier
    if _circles(old):
        return EXIT_ROUNDABOUT, modifier
    if (old.is_square or new.is_square) and new.mode != DRIVE:
        return _on_square(old, new, stays)
    if new.mode == DRIVE and old.is_link != new.is_link:
        ramp = _merge(new, sides) if old.is_link else _ramp(leg, index, sides)
        if ramp[0] != NOTHING:
            return ramp
    prong = _other_prong(old, new, stays, sides) if abs(new.angle) < SLIGHT_DEG else NONE
    if prong != NONE:
        return FORK, _side_kept(new, sides[prong])
    if not _is_turn(old, new, stays, sides):
        is_renamed = is_named(new) and (new.name != old.name or new.ref != old.ref)
        return NEW_NAME if is_renamed else NOTHING, STRAIGHT
    return CONTINUE if stays else END_OF_ROAD if _road_ends(new, sides) else TURN, modifier


@inlined
def _is_rival(side: Record, old: Record, new: Record) -> bool:
    """A driveway is no rival to a main road, but a walker may take any path for the way on."""
    return bool(side.is_open and (new.mode == WALK or side.rank <= max(old.rank, new.rank) + 1))


@helper
def _is_turn(old: Record, new: Record, stays: bool, sides: Array) -> bool:
    """Tell whether one who is told nothing might well go another way."""
    angle = abs(new.angle)
    if angle < STRAIGHT_DEG:
        return False
    if angle >= SLIGHT_DEG and not stays and (is_named(new) or is_named(old)):
        return len(sides) > 0
    for side in sides:
        is_rival = _is_rival(side, old, new)
        is_old_road = is_same(side, old)
        if angle < SLIGHT_DEG:
            if is_rival and (abs(side.angle) < angle or (is_old_road and not stays)):
                return True
        elif _goes_on(side, angle) or (
            # With no name to follow, any road ahead looks like the way on.
            (is_rival or not stays) and (abs(side.angle) < angle + CLEAR_DEG or is_old_road)
        ):
            return True
    return False


@inlined
def _goes_on(side: Record, corner_deg: float) -> bool:
    """Tell whether a street, however small, leads straight on where the road turns a corner."""
    return bool(side.rank < MINOR_RANK and abs(side.angle) < min(SLIGHT_DEG, corner_deg - 2 * CLEAR_DEG))


@inlined
def _road_ends(new: Record, sides: Array) -> bool:
    """Tell whether roads lead both left and right, and none ahead."""
    leads_other_way = False
    for side in sides:
        if abs(side.angle) <= SLIGHT_DEG:
            return False
        leads_other_way |= side.angle * new.angle < 0
    return leads_other_way and abs(new.angle) > SLIGHT_DEG


@inlined
def _on_square(old: Record, new: Record, is_same_road: bool) -> tuple[int, int]:
    """Open ground has no forks and no ends, so only the direction matters."""
    stays = is_same_road or (old.is_square and new.is_square and not is_named(new))
    if abs(new.angle) >= (SLIGHT_DEG if stays else STRAIGHT_DEG):
        return CONTINUE if stays else TURN, modifier_of(new.angle)
    return NEW_NAME if is_named(new) and not stays else NOTHING, STRAIGHT


@inlined
def _merge(new: Record, sides: Array) -> tuple[int, int]:
    """Judge the end of a slip road. Traffic comes from behind on the side toward which one merges."""
    behind = 0.0
    for side in sides:
        if side.is_open:
            return NOTHING, UNMODIFIED
        if abs(side.angle) > abs(behind):
            behind = side.angle
    kind = MERGE if is_fast(new) and abs(new.angle) < SLIGHT_DEG and len(sides) > 0 else NOTHING
    is_on_right = new.keeps_left if abs(behind) == 180 else behind > 0
    return kind, SLIGHT_RIGHT if is_on_right else SLIGHT_LEFT


@inlined
def _ramp(leg: Array, index: int, sides: Array) -> tuple[int, int]:
    """Judge the beginning of a slip road."""
    new = leg[index]
    ahead = NONE
    for other in range(len(sides)):
        if sides[other].is_open and (ahead == NONE or abs(sides[other].angle) < abs(sides[ahead].angle)):
            ahead = other
    if ahead == NONE:
        return NOTHING, UNMODIFIED
    modifier = _side_kept(new, sides[ahead]) if abs(new.angle) < SLIGHT_DEG else modifier_of(new.angle)
    if is_fast(leg[index - 1]):
        return OFF_RAMP, modifier
    joined = leg[past_links(leg, index, len(leg))]
    return ON_RAMP if new.rank == 0 and joined.rank == 0 and not joined.is_ring else NOTHING, modifier


@inlined
def past_links(leg: Any, start: int, end: int) -> int:
    """Return the first of these stretches that is no slip road; or, if all are, the first."""
    for index in range(start, end):
        if not leg[index].is_link:
            return index
    return start


@helper
def _other_prong(old: Record, new: Record, stays: bool, sides: Array) -> int:
    """Return the nearest side road ahead that could be mistaken for the right one, or NONE."""
    prong = NONE
    least_deg = 360.0
    for index in range(len(sides)):
        side = sides[index]
        apart_deg = abs(side.angle - new.angle)
        is_ahead = abs(side.angle) < SLIGHT_DEG and apart_deg <= SLIGHT_DEG + CLEAR_DEG
        if (
            is_ahead
            and apart_deg < least_deg
            and _is_rival(side, old, new)
            and _misleads(side, old, new, stays)
        ):
            prong = index
            least_deg = apart_deg
    return prong


@inlined
def _misleads(side: Record, old: Record, new: Record, stays: bool) -> bool:
    if (old.is_link and new.is_link) or (is_fast(old) and is_fast(new) and is_fast(side)):
        return True
    if abs(new.angle) >= STRAIGHT_DEG and abs(new.angle) - abs(side.angle) > CLEAR_DEG:
        return False  # that is a turn off the road
    is_old_road = is_same(side, old)
    is_lesser = (side.is_link and not new.is_link) or (side.rank > new.rank <= old.rank)
    keeps_name = stays and not is_old_road and not new.is_link
    is_straighter = abs(side.angle) - abs(new.angle) > CLEAR_DEG
    return (is_old_road and not stays) or not (is_lesser or keeps_name or is_straighter)


@inlined
def _side_kept(new: Record, other: Record) -> int:
    return SLIGHT_RIGHT if new.angle > other.angle else SLIGHT_LEFT
