"""Joins the maneuvers that a traveller takes as one, drops those that say nothing new, and adds climbs.

A *climb* is a flight of steps or a lift. A traveller is always told of one, however straight the way.
"""

from router.core.arrays import Array, Record
from router.jit.kernels import helper, inlined, kernel
from router.route.directions.course import BY_STEPS, DRIVE, LEVEL
from router.route.directions.maneuvers import (
    CONTINUE,
    DEPART,
    END_OF_ROAD,
    FORK,
    NEW_NAME,
    NOTHING,
    NOTIFICATION,
    OFF_RAMP,
    ROUNDABOUT,
    SHARP_DEG,
    SLIGHT_DEG,
    STRAIGHT,
    TURN,
    U_TURN,
    angle_between,
    modifier_of,
    past_links,
    put,
)
from router.route.directions.roads import ELEVATOR, MOTORWAY_LINK, STEPS, is_named, is_same
from router.route.directions.spellings import Spellings, is_respelling
from router.search.graph import NONE

FLICKER_M = 40  # a name that lasts less than this belongs to a bridge, a square or a crossing street
JOG_M = 10  # two turns this close are seen as one
CONNECTOR_M = 35  # two turns this close may just cross the middle of a dual carriageway
SLIP_M = 100  # a slip road shorter than this only cuts a corner


@kernel
def tidy(stretches: Array, found: Array, spellings: Spellings) -> int:
    """Move the MANEUVERs that are kept to the front, and return their number."""
    count = 1
    # A street's name may drift through several spellings. So a new name is compared both with the road of the
    # last maneuver that was kept, and with the latest respelling of that road.
    respelt_road = NONE
    latest_spelling = NONE
    for index in range(1, len(found)):
        maneuver = found[index]
        last = found[count - 1]
        start_m = stretches[maneuver.at].start_m
        gap_m = start_m - stretches[last.onto].start_m
        if maneuver.type == NEW_NAME:
            road = stretches[maneuver.road]
            if is_respelling(spellings, road, stretches[last.road]) or (
                respelt_road == last.road and is_respelling(spellings, road, stretches[latest_spelling])
            ):
                respelt_road = last.road
                latest_spelling = maneuver.road
                continue
            if index + 1 < len(found) and stretches[found[index + 1].at].start_m - start_m < FLICKER_M:
                continue
            if _takes_next_name(stretches, last, gap_m):
                last.road = maneuver.road
                if last.type == CONTINUE and last.modifier != U_TURN:
                    last.type = TURN
                continue
        if _are_one(stretches, last, maneuver, gap_m):
            _join(stretches, last, maneuver, found[count - 2])
            if last.type == NOTHING:
                count -= 1
        else:
            found[count] = maneuver
            count += 1
    for index in range(count):
        _follow_slip_road(
            stretches, found[index], found[index + 1].at if index + 1 < count else len(stretches)
        )
    return count


@inlined
def _is_turn_or_fork(maneuver: Record) -> bool:
    return maneuver.type in (TURN, END_OF_ROAD, CONTINUE, FORK)


@inlined
def _takes_next_name(stretches: Array, maneuver: Record, gap_m: float) -> bool:
    """Tell whether a maneuver should be said to lead onto the road that follows so soon after it."""
    road = stretches[maneuver.road]
    cuts_corner = maneuver.type == ROUNDABOUT and road.is_link and gap_m < SLIP_M
    has_sign = road.is_signed or road.is_ferry
    return (gap_m < FLICKER_M or cuts_corner) and maneuver.type != DEPART and not has_sign


@inlined
def _follow_slip_road(stretches: Array, maneuver: Record, end: int) -> None:
    """Tell a turn by a short slip road, with no choice on the way, by its whole angle and its end.

    A slip road leaves at a slight angle, however far round it then leads.
    """
    at = maneuver.at
    if not _is_turn_or_fork(maneuver) or maneuver.modifier == U_TURN:
        return
    onto = past_links(stretches, maneuver.onto, end)
    if onto == maneuver.onto or stretches[onto].start_m - stretches[at].start_m >= SLIP_M:
        return
    angle = angle_between(stretches, at, onto)
    stays = is_same(stretches[onto], stretches[at - 1])
    if stays and abs(angle) > SHARP_DEG and not stretches[at - 1].is_link:
        maneuver.onto = maneuver.road = onto
        maneuver.type = CONTINUE
        maneuver.modifier = U_TURN
    # One that leaves to the right and swings left is still told by the side on which it leaves.
    elif abs(angle) >= SLIGHT_DEG and angle * (maneuver.modifier - STRAIGHT) > 0:
        maneuver.modifier = modifier_of(angle)
        if maneuver.type != END_OF_ROAD:
            maneuver.type = CONTINUE if stays else TURN
        if not stretches[maneuver.road].is_signed:  # a sign says more than a name
            maneuver.onto = onto
            maneuver.road = max(maneuver.road, onto)


@helper
def _are_one(stretches: Array, first: Record, second: Record, gap_m: float) -> bool:
    """Tell whether two successive maneuvers, with `gap_m` of road between them, are taken as a single one."""
    # Where a fast road ends at a crossing, its last few metres are drawn as a ramp but driven as a turn.
    is_corner = first.type == OFF_RAMP and stretches[first.at].kind != MOTORWAY_LINK
    if not (_is_turn_or_fork(first) or is_corner) or not (
        _is_turn_or_fork(second) or second.type == NEW_NAME
    ):
        return False
    if U_TURN in (first.modifier, second.modifier):
        return False
    # Measure from where the first begins, not where it ends, or a string of short turns would all be joined.
    span_m = stretches[second.at].start_m - stretches[first.at].start_m
    if span_m < JOG_M:
        return True
    between = stretches[first.road]
    onto = stretches[second.road]
    first_deg = angle_between(stretches, first.at, first.onto)
    second_deg = stretches[second.at].angle
    turn_the_same_way = first_deg * second_deg > 0
    if turn_the_same_way and abs(first_deg + second_deg) > SHARP_DEG:  # a U-turn to the other carriageway
        return bool(span_m < CONNECTOR_M and is_same(onto, stretches[first.at - 1]))
    if stretches[first.at].mode != DRIVE or (second.type == FORK and onto.is_link):
        return False
    if between.is_link and not onto.is_link and gap_m < SLIP_M:
        return bool(turn_the_same_way or second.type == NEW_NAME)
    is_gentle = min(abs(first_deg), abs(second_deg)) < SLIGHT_DEG
    return bool(span_m < CONNECTOR_M and is_gentle and (turn_the_same_way or not is_named(between)))


@helper
def _join(stretches: Array, first: Record, second: Record, previous: Record) -> None:
    """Make the first maneuver stand for both. Its type becomes NOTHING if they cancel out."""
    ahead = second.onto
    # Take the final direction from past any stub of a few metres, whose own bearing says little.
    while (
        ahead + 1 < len(stretches)
        and stretches[ahead + 1].first_side_road == stretches[ahead + 1].end_side_road
        and stretches[ahead].end_m - stretches[second.onto].start_m < JOG_M / 2
    ):
        ahead += 1
    angle = angle_between(stretches, first.at, ahead)
    new = stretches[second.road]
    stays = is_same(new, stretches[first.at - 1])
    modifier = modifier_of(angle)
    first.road = second.road
    if modifier == STRAIGHT and first.type == OFF_RAMP:
        return
    first.onto = second.onto
    if stays and abs(angle) > SHARP_DEG:
        first.type = CONTINUE
        first.modifier = U_TURN
    elif modifier != STRAIGHT:
        if stays:
            first.type = CONTINUE
        elif first.type != END_OF_ROAD:
            first.type = TURN
        first.modifier = modifier
    elif first.type != FORK and second.type == FORK:
        first.type = FORK
        first.modifier = second.modifier
    elif first.type != FORK:
        first.type = NEW_NAME if is_named(new) and not is_same(new, stretches[previous.road]) else NOTHING
        first.modifier = STRAIGHT


@kernel
def add_climbs(stretches: Array, maneuvers: Array, told: Array) -> int:
    """Copy the MANEUVERs to `told`, and return how many it then holds.

    One is added where a climb begins between two maneuvers, and where a long level way follows it.
    """
    count = 0
    for number in range(len(maneuvers)):
        maneuver = maneuvers[number]
        end = maneuvers[number + 1].at if number + 1 < len(maneuvers) else len(stretches)
        told[count] = maneuver
        count += 1
        last = NONE  # the stretch of the latest climb in this step
        for index in range(maneuver.at, end):
            here = stretches[index]
            is_past_maneuver = index > maneuver.onto
            if here.climb != LEVEL:
                if last == NONE:
                    is_told = _announces(stretches, told[count - 1], here)
                else:  # flights with short landings between them count as one
                    is_told = stretches[last].climb == here.climb
                if is_past_maneuver and not is_told:
                    put(told[count], index, NOTIFICATION, modifier_of(here.angle))
                    count += 1
                last = index
            elif last != NONE and _level_m(stretches, index, end) >= FLICKER_M:
                if is_past_maneuver and (stretches[last].kind == STEPS or stretches[last].kind == ELEVATOR):
                    modifier = modifier_of(here.angle)
                    put(told[count], index, NEW_NAME if modifier == STRAIGHT else TURN, modifier)
                    count += 1
                last = NONE
    return count


@inlined
def _announces(stretches: Array, maneuver: Record, here: Record) -> bool:
    """Tell whether a maneuver just before these steps is already named after them."""
    road = stretches[maneuver.road]
    are_these = here.climb == BY_STEPS and road.kind == STEPS and road.name == here.name
    return bool(are_these and here.start_m - stretches[maneuver.at].start_m < FLICKER_M)


@inlined
def _level_m(stretches: Array, start: int, end: int) -> float:
    """Return how far it is from a stretch to the next climb, or else to `end`."""
    after = start
    while after < end and stretches[after].climb == LEVEL:
        after += 1
    return float(stretches[after - 1].end_m - stretches[start].start_m)
