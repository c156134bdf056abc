"""Steps and lifts, which a traveller is always told of, however straight the way."""

from collections.abc import Sequence

from router.route.directions.course import AFTER_LIFT, Stretch
from router.route.directions.maneuvers import Maneuver, modifier_of
from router.route.directions.tidying import FLICKER_M

STEPS, LIFT = "steps", "lift"
_OF_CLASS = {"steps": STEPS, "elevator": LIFT}


def climbs_of(leg: Sequence[Stretch]) -> dict[int, str]:
    """Return STEPS or LIFT for each stretch that is one, or that begins with one."""
    return {
        index: LIFT if index and stretch.marks & AFTER_LIFT else _OF_CLASS[stretch.road.road_class]
        for index, stretch in enumerate(leg)
        if stretch.road.road_class in _OF_CLASS or (index and stretch.marks & AFTER_LIFT)
    }


def with_climbs(leg: Sequence[Stretch], maneuvers: list[Maneuver], climbs: dict[int, str]) -> list[Maneuver]:
    """Add a maneuver where a climb begins with none, and where a long way follows it with none."""
    if not climbs:
        return maneuvers
    told = []
    for maneuver, end in zip(maneuvers, [*(each.at for each in maneuvers[1:]), len(leg)], strict=True):
        told.append(maneuver)
        last = None  # the stretch of the latest climb in this step
        for index in range(maneuver.at, end):
            here, is_free = leg[index], index > maneuver.onto
            if index in climbs:
                # Flights with short landings between them are one.
                is_announced = last is None and told[-1].road == here.road and climbs[index] == STEPS
                is_announced &= here.start_m - leg[told[-1].at].start_m < FLICKER_M
                if is_free and not is_announced and (last is None or climbs[last] != climbs[index]):
                    told.append(Maneuver(index, index, "notification", modifier_of(here.angle), here.road))
                last = index
            elif last is not None:
                after = next((at for at in range(index, end) if at in climbs), end)
                if leg[after - 1].end_m - here.start_m >= FLICKER_M:
                    if is_free and leg[last].road.road_class in _OF_CLASS:
                        kind = "new name" if (modifier := modifier_of(here.angle)) == "straight" else "turn"
                        told.append(Maneuver(index, index, kind, modifier, here.road))
                    last = None
    return told
