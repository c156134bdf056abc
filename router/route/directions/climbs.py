"""Steps and lifts, which a traveller is always told of, however straight the way."""

from router.core.arrays import Array, Record
from router.core.kernel import inlined, kernel
from router.route.directions.course import BY_STEPS, LEVEL
from router.route.directions.roads import ELEVATOR, STEPS
from router.route.directions.tidying import FLICKER_M
from router.route.directions.vocabulary import NEW_NAME, NOTIFICATION, STRAIGHT, TURN, modifier_of, put
from router.search.graph import NONE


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
            here, is_past_maneuver = leg[index], index > maneuver.onto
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
