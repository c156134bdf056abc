"""Joins the maneuvers that a traveller takes as one, and drops those that say nothing new."""

from router.core.arrays import Array, Record
from router.jit.kernels import helper, inlined, kernel
from router.route.directions.course import BY_STEPS, DRIVE, LEVEL
from router.route.directions.maneuvers import past_links
from router.route.directions.roads import ELEVATOR, MOTORWAY_LINK, STEPS, is_named, is_same
from router.route.directions.spellings import Spellings, is_respelling
from router.route.directions.vocabulary import (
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
    put,
)
from router.search.graph import NONE

FLICKER_M = 40  # a name that lasts no longer is a bridge's, a square's or a crossing street's
JOG_M = 10  # two turns this close are seen as one
CONNECTOR_M = 35  # the width of a dual carriageway
SLIP_M = 100  # a slip road that only cuts a corner


@kernel
def tidy(leg: Array, found: Array, spellings: Spellings) -> int:
    """Move the MANEUVERs that are kept to the front, and return their number."""
    count = 1
    # A name may drift from one spelling to the next, so the latest that was passed over counts as well.
    respelt_road = NONE
    latest_spelling = NONE
    for index in range(1, len(found)):
        maneuver = found[index]
        last = found[count - 1]
        start_m = leg[maneuver.at].start_m
        gap_m = start_m - leg[last.onto].start_m
        if maneuver.type == NEW_NAME:
            road = leg[maneuver.road]
            if is_respelling(spellings, road, leg[last.road]) or (
                respelt_road == last.road and is_respelling(spellings, road, leg[latest_spelling])
            ):
                respelt_road = last.road
                latest_spelling = maneuver.road
                continue
            if index + 1 < len(found) and leg[found[index + 1].at].start_m - start_m < FLICKER_M:
                continue
            if _may_be_renamed(leg, last, gap_m):
                last.road = maneuver.road
                if last.type == CONTINUE and last.modifier != U_TURN:
                    last.type = TURN
                continue
        if _are_one(leg, last, maneuver, gap_m):
            _join(leg, last, maneuver, found[count - 2])
            count -= last.type == NOTHING
        else:
            found[count] = maneuver
            count += 1
    for index in range(count):
        _recognise_u_turn(leg, found[index], found[index + 1].at if index + 1 < count else len(leg))
    return count


@inlined
def _is_choice(maneuver: Record) -> bool:
    return maneuver.type in (TURN, END_OF_ROAD, CONTINUE, FORK)


@inlined
def _may_be_renamed(leg: Array, maneuver: Record, gap_m: float) -> bool:
    """Tell whether a maneuver should be said to lead onto the road that follows so soon after it."""
    road = leg[maneuver.road]
    cuts_corner = maneuver.type == ROUNDABOUT and road.is_link and gap_m < SLIP_M
    has_sign = road.is_signed or road.is_ferry
    return (gap_m < FLICKER_M or cuts_corner) and maneuver.type != DEPART and not has_sign


@inlined
def _recognise_u_turn(leg: Array, maneuver: Record, end: int) -> None:
    """Recognise a slip road that leads round to the other carriageway, with no choice on the way."""
    at = maneuver.at
    if _is_choice(maneuver) and leg[at].is_link and not leg[at - 1].is_link:
        onto = past_links(leg, at, end)
        is_back = is_same(leg[onto], leg[at - 1]) and abs(angle_between(leg, at, onto)) > SHARP_DEG
        if is_back and leg[onto].start_m - leg[at].start_m < SLIP_M:
            maneuver.onto = maneuver.road = onto
            maneuver.type = CONTINUE
            maneuver.modifier = U_TURN


@helper
def _are_one(leg: Array, first: Record, second: Record, gap_m: float) -> bool:
    # Where a fast road ends at a crossing, its last few metres are drawn as a ramp but driven as a turn.
    is_corner = first.type == OFF_RAMP and leg[first.at].kind != MOTORWAY_LINK
    if not (_is_choice(first) or is_corner) or not (_is_choice(second) or second.type == NEW_NAME):
        return False
    if U_TURN in (first.modifier, second.modifier):
        return False
    # Measured from the first's beginning, or a string of short turns would melt into one.
    span_m = leg[second.at].start_m - leg[first.at].start_m
    if span_m < JOG_M:
        return True
    between = leg[first.road]
    onto = leg[second.road]
    one = angle_between(leg, first.at, first.onto)
    two = leg[second.at].angle
    if one * two > 0 and abs(one + two) > SHARP_DEG:
        return bool(span_m < CONNECTOR_M and is_same(onto, leg[first.at - 1]))
    if leg[first.at].mode != DRIVE or (second.type == FORK and onto.is_link):
        return False
    if between.is_link and not onto.is_link and gap_m < SLIP_M:
        return bool(one * two > 0 or second.type == NEW_NAME)
    is_gentle = min(abs(one), abs(two)) < SLIGHT_DEG
    return bool(span_m < CONNECTOR_M and is_gentle and (one * two > 0 or not is_named(between)))


@helper
def _join(leg: Array, first: Record, second: Record, previous: Record) -> None:
    """Make the first maneuver stand for both. Its type becomes NOTHING if they cancel out."""
    ahead = second.onto
    # A stub of a few metres says little of where the way goes.
    while (
        ahead + 1 < len(leg)
        and leg[ahead + 1].first_side == leg[ahead + 1].end_side
        and leg[ahead].end_m - leg[second.onto].start_m < JOG_M / 2
    ):
        ahead += 1
    angle = angle_between(leg, first.at, ahead)
    new = leg[second.road]
    stays = is_same(new, leg[first.at - 1])
    modifier = modifier_of(angle)
    first.road = second.road
    if modifier == STRAIGHT and first.type == OFF_RAMP:
        return
    first.onto = second.onto
    if stays and abs(angle) > SHARP_DEG:
        first.type = CONTINUE
        first.modifier = U_TURN
    elif modifier != STRAIGHT:
        first.type = CONTINUE if stays else END_OF_ROAD if first.type == END_OF_ROAD else TURN
        first.modifier = modifier
    elif first.type != FORK and second.type == FORK:
        first.type = FORK
        first.modifier = second.modifier
    elif first.type != FORK:
        first.type = NEW_NAME if is_named(new) and not is_same(new, leg[previous.road]) else NOTHING
        first.modifier = STRAIGHT


# Steps and lifts, which a traveller is always told of, however straight the way.


@kernel
def add_climbs(leg: Array, maneuvers: Array, told: Array) -> int:
    """Copy the MANEUVERs to `told`, and return how many it then holds.

    One is added where a climb begins between two maneuvers, and where a long level way follows it.
    """
    count = 0
    for number in range(len(maneuvers)):
        maneuver = maneuvers[number]
        end = maneuvers[number + 1].at if number + 1 < len(maneuvers) else len(leg)
        told[count] = maneuver
        count += 1
        last = NONE  # the stretch of the latest climb in this step
        for index in range(maneuver.at, end):
            here = leg[index]
            is_past_maneuver = index > maneuver.onto
            if here.climb != LEVEL:
                # Flights with short landings between them are one.
                is_told = (
                    _announces(leg, told[count - 1], here) if last == NONE else leg[last].climb == here.climb
                )
                if is_past_maneuver and not is_told:
                    put(told[count], index, NOTIFICATION, modifier_of(here.angle))
                    count += 1
                last = index
            elif last != NONE and _level_m(leg, index, end) >= FLICKER_M:
                if is_past_maneuver and (leg[last].kind == STEPS or leg[last].kind == ELEVATOR):
                    modifier = modifier_of(here.angle)
                    put(told[count], index, NEW_NAME if modifier == STRAIGHT else TURN, modifier)
                    count += 1
                last = NONE
    return count


@inlined
def _announces(leg: Array, maneuver: Record, here: Record) -> bool:
    """Tell whether a maneuver just before these steps is already named after them."""
    road = leg[maneuver.road]
    are_these = here.climb == BY_STEPS and road.kind == STEPS and road.name == here.name
    return bool(are_these and here.start_m - leg[maneuver.at].start_m < FLICKER_M)


@inlined
def _level_m(leg: Array, start: int, end: int) -> float:
    """Return how far it is from a stretch to the next climb, or else to `end`."""
    after = start
    while after < end and leg[after].climb == LEVEL:
        after += 1
    return float(leg[after - 1].end_m - leg[start].start_m)
