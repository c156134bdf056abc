"""Joins the maneuvers that a traveller takes as one, and drops those that say nothing new."""

from collections.abc import Sequence
from dataclasses import replace

from router.graph.profile import DRIVING
from router.route.directions.course import Stretch
from router.route.directions.maneuvers import SHARP_DEG, SLIGHT_DEG, Maneuver, angle_between, modifier_of

FLICKER_M = 40  # a name that lasts no longer is a bridge's, a square's or a crossing street's
JOG_M = 10  # two turns this close are seen as one
CONNECTOR_M = 35  # the width of a dual carriageway
SLIP_M = 100  # a slip road that only cuts a corner
TURNS = ("turn", "end of road", "continue", "fork")


def tidy(leg: Sequence[Stretch], found: list[Maneuver]) -> list[Maneuver]:
    kept, spellings = found[:1], [found[0].road]
    ends_m = [leg[maneuver.at].start_m for maneuver in found[2:]] + [leg[-1].end_m]
    for index, (maneuver, end_m) in enumerate(zip(found[1:], ends_m, strict=False), 1):
        last, start_m = kept[-1], leg[maneuver.at].start_m
        gap_m = start_m - leg[last.onto].start_m
        if maneuver.type == "new name":
            following = found[index + 1] if index + 1 < len(found) else None
            spellings = spellings if spellings[0] is last.road else [last.road]
            if any(maneuver.road.is_same(road) or maneuver.road.is_respelling(road) for road in spellings):
                spellings.append(maneuver.road)
                continue
            if following and end_m - start_m < FLICKER_M:
                continue
            cuts_corner = last.type == "roundabout" and last.road.is_link and gap_m < SLIP_M
            if (gap_m < FLICKER_M or cuts_corner) and last.type != "depart" and not _is_signed(last):
                last.road = maneuver.road
                if last.type == "continue" and last.modifier != "uturn":
                    last.type = "turn"
                continue
        if _are_one(leg, last, maneuver, gap_m):
            kept.pop()
            if joined := _joined(leg, last, maneuver, kept[-1]):
                kept.append(joined)
        else:
            kept.append(maneuver)
    ends = [maneuver.at for maneuver in kept[1:]] + [len(leg)]
    return [_as_u_turn(leg, maneuver, end) for maneuver, end in zip(kept, ends, strict=True)]


def _as_u_turn(leg: Sequence[Stretch], maneuver: Maneuver, end: int) -> Maneuver:
    """Recognise a slip road that leads round to the other carriageway, with no choice on the way."""
    at = maneuver.at
    if maneuver.type not in TURNS or not leg[at].road.is_link or leg[at - 1].road.is_link:
        return maneuver
    onto = next((index for index in range(at, end) if not leg[index].road.is_link), at)
    is_back = leg[onto].road.is_same(leg[at - 1].road) and abs(angle_between(leg, at, onto)) > SHARP_DEG
    if is_back and leg[onto].start_m - leg[at].start_m < SLIP_M:
        return Maneuver(at, onto, "continue", "uturn", leg[onto].road)
    return maneuver


def _is_signed(maneuver: Maneuver) -> bool:
    return bool(maneuver.road.signposted) or maneuver.road.is_ferry


def _are_one(leg: Sequence[Stretch], first: Maneuver, second: Maneuver, gap_m: float) -> bool:
    # Where a fast road ends at a crossing, its last few metres are drawn as a ramp but driven as a turn.
    is_corner = first.type == "off ramp" and leg[first.at].road.road_class != "motorway_link"
    if (first.type not in TURNS and not is_corner) or second.type not in (*TURNS, "new name"):
        return False
    if "uturn" in (first.modifier, second.modifier):
        return False
    # Measured from the first's beginning, or a string of short turns would melt into one.
    span_m = leg[second.at].start_m - leg[first.at].start_m
    if span_m < JOG_M:
        return True
    one, two = angle_between(leg, first.at, first.onto), leg[second.at].angle
    if one * two > 0 and abs(one + two) > SHARP_DEG:
        return span_m < CONNECTOR_M and second.road.is_same(leg[first.at - 1].road)
    if leg[first.at].mode != DRIVING or (second.type == "fork" and second.road.is_link):
        return False
    if first.road.is_link and not second.road.is_link and gap_m < SLIP_M:
        return one * two > 0 or second.type == "new name"
    return (
        span_m < CONNECTOR_M
        and min(abs(one), abs(two)) < SLIGHT_DEG
        and (one * two > 0 or not first.road.is_named)
    )


def _joined(leg: Sequence[Stretch], first: Maneuver, second: Maneuver, previous: Maneuver) -> Maneuver | None:
    onto = second.onto
    # A stub of a few metres says little of where the way goes.
    while (
        onto + 1 < len(leg)
        and not leg[onto + 1].side_roads
        and leg[onto].end_m - leg[second.onto].start_m < JOG_M / 2
    ):
        onto += 1
    angle = angle_between(leg, first.at, onto)
    old, new = leg[first.at - 1].road, second.road
    stays, modifier = new.is_same(old), modifier_of(angle)
    joined = replace(second, at=first.at, modifier=modifier)
    if stays and abs(angle) > SHARP_DEG:
        return replace(joined, type="continue", modifier="uturn")
    if modifier != "straight":
        kind = "end of road" if first.type == "end of road" else "turn"
        return replace(joined, type="continue" if stays else kind)
    if first.type == "off ramp":
        return replace(first, road=new)
    if fork := next((each for each in (first, second) if each.type == "fork"), None):
        return replace(joined, type="fork", modifier=fork.modifier)
    return replace(joined, type="new name") if new.is_named and not new.is_same(previous.road) else None
