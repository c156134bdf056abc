"""Where on a leg the traveller must be told something, in OSRM's vocabulary."""

from collections.abc import Sequence
from dataclasses import dataclass

from router.core.geometry import wrapped
from router.graph.profile import DRIVING, WALKING
from router.graph.streets import MINOR_RANK
from router.route.directions.course import AFTER_CLOSED_EXIT, PUSHING, SideRoad, Stretch
from router.route.directions.roads import Road

STRAIGHT_DEG, SLIGHT_DEG, SHARP_DEG = 25, 50, 140
CLEAR_DEG = 20  # a road that is this much straighter than another is the one that people follow


@dataclass
class Maneuver:
    at: int  # the stretch with which it begins
    onto: int  # the stretch with which it is complete
    type: str
    modifier: str | None
    road: Road
    exit: int | None = None


def modifier_of(angle: float) -> str:
    if abs(angle) < STRAIGHT_DEG:
        return "straight"
    degree = "slight " if abs(angle) < SLIGHT_DEG else "sharp " if abs(angle) > SHARP_DEG else ""
    return degree + ("right" if angle > 0 else "left")


def angle_between(leg: Sequence[Stretch], at: int, onto: int) -> float:
    return float(wrapped(leg[onto].bearing_after - leg[at].bearing_before))


def find_maneuvers(leg: Sequence[Stretch]) -> list[Maneuver]:
    """Return the departure and each later maneuver, judging one junction at a time."""
    found = [Maneuver(0, 0, "depart", None, leg[0].road)]
    index = 1
    while index < len(leg):
        before, here = leg[index - 1], leg[index]
        if here.road == before.road and here.mode == before.mode and _is_plain(here):
            index += 1
            continue
        if _circles(here) and not _circles(before):
            found.append(_roundabout(leg, index))
            # A change of mode at the exit still needs a step of its own.
            index = found[-1].onto - (leg[found[-1].onto].mode != here.mode)
        elif not _circles(here) and (choice := _choose(leg, index)):
            found.append(Maneuver(index, index, *choice, here.road))
        index += 1
    return found


def _is_plain(stretch: Stretch) -> bool:
    """Tell whether the road goes straight on, and all others turn well off it. Most junctions are so."""
    if stretch.turns_back or abs(stretch.angle) >= STRAIGHT_DEG:
        return False
    return not [side for side in stretch.side_roads if side.is_open and abs(side.angle) < SLIGHT_DEG]


def _circles(stretch: Stretch) -> bool:
    """Walkers go either way round, so exits mean nothing to them."""
    return stretch.road.is_ring and stretch.mode not in (WALKING, PUSHING)


def _roundabout(leg: Sequence[Stretch], entry: int) -> Maneuver:
    out = next((index for index in range(entry + 1, len(leg)) if not _circles(leg[index])), None)
    if out is None:
        return Maneuver(entry, len(leg) - 1, "roundabout", modifier_of(leg[entry].angle), leg[entry].road)
    rings = leg[entry + 1 : out]
    clockwise = sum(ring.angle for ring in rings) > 0
    passed = sum(
        bool(ring.marks & AFTER_CLOSED_EXIT)
        + sum(_is_exit(side, ring, clockwise) for side in ring.side_roads)
        for ring in rings
    )
    modifier = modifier_of(angle_between(leg, entry, out))
    return Maneuver(entry, out, "roundabout", modifier, leg[out].road, passed + 1)


def _is_exit(side: SideRoad, ring: Stretch, clockwise: bool) -> bool:
    leads_inward = (side.angle > ring.angle) == clockwise
    is_for_walkers = ring.mode != DRIVING and side.road.road_class in ("footway", "steps")
    return side.is_open and not (side.road.is_ring or leads_inward or is_for_walkers)


def _choose(leg: Sequence[Stretch], index: int) -> tuple[str, str] | None:
    """Return the type and modifier of the maneuver into this stretch, if it needs one."""
    before, here = leg[index - 1], leg[index]
    old, new, angle = before.road, here.road, here.angle
    modifier = modifier_of(angle)
    if here.mode != before.mode or (new.is_ferry and new.is_named and not new.is_same(old)):
        return "notification", modifier
    if here.turns_back:
        return "continue", "uturn"
    if new.is_ferry:
        return None
    if _circles(before):
        return "exit roundabout", modifier
    if (old.is_square or new.is_square) and here.mode != DRIVING:
        return _on_square(old, here)

    options = [side for side in here.side_roads if side.is_open]
    if here.mode == DRIVING and (ramp := _ramp(leg, index, options)):
        return ramp
    stays = new.is_same(old)
    # A driveway is no rival to a main road, but a walker may take any path for the way on.
    rivals = [
        side for side in options if here.mode == WALKING or side.road.rank <= max(old.rank, new.rank) + 1
    ]
    if abs(angle) < SLIGHT_DEG:
        if prong := _other_prong(old, here, rivals):
            return "fork", _side(angle, prong)
        leaves_road = not stays and any(side.road.is_same(old) for side in rivals)
        is_turn = abs(angle) >= STRAIGHT_DEG and (
            leaves_road or any(abs(s.angle) < abs(angle) for s in rivals)
        )
    elif stays or not (new.is_named or old.is_named):
        if not stays:  # with no name to follow, any road ahead looks like the way on
            rivals = here.side_roads
        is_turn = any(abs(side.angle) < abs(angle) + CLEAR_DEG or side.road.is_same(old) for side in rivals)
        is_turn = is_turn or any(_goes_on(side, angle) for side in here.side_roads)
    else:
        is_turn = bool(here.side_roads)

    if not is_turn:
        return ("new name", "straight") if new.is_named and new[:2] != old[:2] else None
    if stays:
        return "continue", modifier
    across = [side.angle for side in here.side_roads]
    ends = all(abs(other) > SLIGHT_DEG for other in (angle, *across)) and any(a * angle < 0 for a in across)
    return "end of road" if ends else "turn", modifier


def _goes_on(side: SideRoad, corner: float) -> bool:
    """Tell whether a street, however small, leads straight on where the road turns a corner."""
    return side.road.rank < MINOR_RANK and abs(side.angle) < min(SLIGHT_DEG, abs(corner) - 2 * CLEAR_DEG)


def _on_square(old: Road, here: Stretch) -> tuple[str, str] | None:
    """Open ground has no forks and no ends, so only the direction matters."""
    new, angle = here.road, here.angle
    stays = new.is_same(old) or (old.is_square and new.is_square and not new.is_named)
    if abs(angle) >= (SLIGHT_DEG if stays else STRAIGHT_DEG):
        return "continue" if stays else "turn", modifier_of(angle)
    return ("new name", "straight") if new.is_named and not stays else None


def _ramp(leg: Sequence[Stretch], index: int, options: list[SideRoad]) -> tuple[str, str] | None:
    old, new, angle = leg[index - 1].road, leg[index].road, leg[index].angle
    if old.is_link and new.is_fast and abs(angle) < SLIGHT_DEG and not options and leg[index].side_roads:
        # Traffic comes from behind on the side toward which one merges.
        behind = max(leg[index].side_roads, key=lambda side: abs(side.angle))
        offset = wrapped(behind.angle - 180)
        return "merge", "slight right" if (offset < 0 if offset else new.keeps_left) else "slight left"
    if old.is_link or not new.is_link:
        return None
    ahead = min(options, key=lambda side: abs(side.angle), default=None)
    modifier = _side(angle, ahead) if ahead and abs(angle) < SLIGHT_DEG else modifier_of(angle)
    if old.is_fast:
        return ("off ramp", modifier) if ahead else None
    joined = next((leg[at].road for at in range(index, len(leg)) if not leg[at].road.is_link), new)
    if new.rank == 0 and joined.rank == 0 and not joined.is_ring:
        return ("on ramp", modifier) if ahead else None
    return None


def _other_prong(old: Road, here: Stretch, rivals: list[SideRoad]) -> SideRoad | None:
    """Return a road ahead that could be mistaken for the right one."""
    new = here.road
    for side in sorted(rivals, key=lambda side: abs(side.angle - here.angle)):
        if abs(side.angle) >= SLIGHT_DEG or abs(side.angle - here.angle) > SLIGHT_DEG + CLEAR_DEG:
            continue
        if (old.is_link and new.is_link) or (old.is_fast and new.is_fast and side.road.is_fast):
            return side
        is_lesser = (side.road.is_link and not new.is_link) or (side.road.rank > new.rank <= old.rank)
        keeps_name = new.is_same(old) and not side.road.is_same(old) and not new.is_link
        is_straighter = abs(side.angle) - abs(here.angle) > CLEAR_DEG
        turns_off = abs(here.angle) >= STRAIGHT_DEG and abs(here.angle) - abs(side.angle) > CLEAR_DEG
        leaves_road = side.road.is_same(old) and not new.is_same(old)
        if not turns_off and (leaves_road or not (is_lesser or keeps_name or is_straighter)):
            return side
    return None


def _side(angle: float, other: SideRoad) -> str:
    return "slight right" if angle > other.angle else "slight left"
