"""Maneuvers in English."""

from collections.abc import Sequence

from router.core.place import Stop
from router.core.units import format_distance
from router.graph.profile import DRIVING
from router.profiles.units import units_at
from router.route.directions.climbs import LIFT
from router.route.directions.course import HAS_FORD, HAS_TOLL, ON_FERRY, ON_TRAIN, PUSHING, Stretch
from router.route.directions.maneuvers import Maneuver
from router.route.directions.roads import Road, listed

COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
UNNAMED = {
    "footway": "the footpath",
    "path": "the path",
    "cycleway": "the cycle path",
    "bridleway": "the bridleway",
    "steps": "the steps",
    "elevator": "the lift",
    "track": "the track",
    "pedestrian": "the pedestrian street",
    "service": "the service road",
    "corridor": "the corridor",
    "platform": "the platform",
    "motorway": "the motorway",
}
PATHS = ("footway", "path", "cycleway", "bridleway", "steps", "corridor", "platform")
VESSELS = {ON_FERRY: "the ferry", ON_TRAIN: "the car train"}
MOST_DESTINATIONS = 3


def instruction(
    leg: Sequence[Stretch], maneuver: Maneuver, end: int, heading: float, climbs: dict[int, str]
) -> str:
    """Word a maneuver whose step lasts until the stretch `end`, and tell of what lies on the way."""
    at, road = maneuver.at, maneuver.road
    words = _maneuver(leg, maneuver, end, heading)
    if at and (climb := climbs.get(at)) and leg[at].mode == leg[at - 1].mode:
        if climb == LIFT:
            is_onward = road.road_class != "elevator"
            words = "Take the lift" + (f", then {words[0].lower()}{words[1:]}" if is_onward else "")
        elif maneuver.type in ("notification", "new name"):
            words = f"Take {_called(leg[at].road)}"
    met = dict.fromkeys(climb for index, climb in climbs.items() if at <= index < end)
    words += "".join(f", by the {climb}" for climb in met if f"the {climb}" not in words)
    marks = 0
    for stretch in leg[at:end]:
        marks |= stretch.marks
    if marks & HAS_FORD:
        words += ", through a ford"
    if marks & HAS_TOLL and not (at and leg[at - 1].marks & HAS_TOLL) and not road.is_ferry:
        words += " (toll)"
    return words


def _maneuver(leg: Sequence[Stretch], maneuver: Maneuver, end: int, heading: float) -> str:
    here, road, modifier = leg[maneuver.at], maneuver.road, maneuver.modifier or ""
    what, toward = _called(road), _toward(leg, maneuver, end)
    compass = COMPASS[round(heading / 45) % 8]
    if not (toward or road.is_named or here.mode == DRIVING or maneuver.type == "depart"):
        toward = f", heading {compass}"  # among unnamed paths, nothing else tells one from another
    is_across = road.is_square and here.mode != DRIVING
    onto = f" {'across' if is_across else 'onto'} {what}{toward}" if what else toward
    side = modifier.rpartition(" ")[2]
    if here.mode in VESSELS:
        return f"Take {VESSELS[here.mode]} {_label(road)}".strip()
    match maneuver.type:
        case "depart":
            start = "Push your bicycle" if here.mode == PUSHING else "Head"
            on = "across" if is_across else "on"
            return f"{start} {compass}{f' {on} {what}' if what else ''}{toward}"
        case "notification" if leg[maneuver.at - 1].mode != here.mode:
            return _change_of_mode(leg[maneuver.at - 1].mode, here.mode, _turn(modifier) + onto)
        case "roundabout" if maneuver.exit:
            return f"At the roundabout, take the {_ordinal(maneuver.exit)} exit{onto}"
        case "roundabout":
            return "Enter the roundabout"
        case "exit roundabout":
            return f"Leave the roundabout{onto}"
        case "on ramp" | "off ramp":
            ramp = "Take the ramp" if maneuver.type == "on ramp" else "Take the exit"
            if maneuver.type == "off ramp" and here.road.exit_number:
                ramp = f"Take exit {' / '.join(listed(here.road.exit_number))}"
            where = " ahead" if side == "straight" else f" on the {side}"
            return ramp + where + (onto if road.is_named else toward)
        case "merge":
            return f"Merge {side}{onto}"
        case "fork" if road.is_link and not road.is_named:
            return f"Keep {side}{toward}"
        case "fork":
            stays = road.is_same(leg[maneuver.at - 1].road)
            return f"Keep {side} to stay on {what}{toward}" if stays else f"Keep {side}{onto}"
        case "end of road":
            ending = "path" if leg[maneuver.at - 1].road.road_class in PATHS else "road"
            return f"At the end of the {ending}, {_turn(modifier).lower()}{onto}"
        case "continue" if modifier != "uturn" and what and not is_across:
            return f"{_turn(modifier)} to stay on {what}"
        case _:
            return _turn(modifier) + onto


def turning_round(departure: str) -> str:
    return f"Make a U-turn and {departure[0].lower()}{departure[1:]}"


def walk(stop: Stop, goal: str) -> str:
    return f"Walk {format_distance(stop.snap_m, units_at(stop.lat, stop.lon))} to {goal or 'the street'}"


def arrival(label: str, side: str | None) -> str:
    return f"Arrive at {label or 'your stop'}" + (f", on the {side}" if side else "")


def _turn(modifier: str) -> str:
    if modifier.startswith("slight"):
        return modifier.replace("slight", "Bear")
    return {"straight": "Continue", "uturn": "Make a U-turn"}.get(modifier, f"Turn {modifier}")


def _change_of_mode(old: str, new: str, turn: str) -> str:
    turn = turn[0].lower() + turn[1:]
    if old in VESSELS:
        return f"Leave {VESSELS[old]} and {turn}" + (", pushing your bicycle" if new == PUSHING else "")
    return f"Get off and push your bicycle: {turn}" if new == PUSHING else f"Ride again: {turn}"


def _label(road: Road) -> str:
    ref = " / ".join(listed(road.ref))
    if ref.isdigit() and not road.name:
        return f"road {ref}"
    return f"{road.name} ({ref})" if road.name and ref and ref != road.name else road.name or ref


def _called(road: Road) -> str:
    kind = "the roundabout" if road.is_ring else "the slip road" if road.is_link else ""
    if road.is_square and road.road_class in ("pedestrian", "footway"):
        kind = "the square"
    if road.road_class == "steps" and road.name:
        return f"the steps ({road.name})"
    return _label(road) or kind or UNNAMED.get(road.road_class, "")


def _toward(leg: Sequence[Stretch], maneuver: Maneuver, end: int) -> str:
    """Say what the signs say; or, of a road with no name, which named one it leads to."""
    road, start = maneuver.road, maneuver.onto
    # A ramp's sign is often mapped on a later part of it. Past a split it would be another sign.
    signs = [road.signposted] if road.is_link or maneuver.type in ("fork", "roundabout") else []
    signs += [stretch.road.signposted for stretch in leg[start:end] if road.is_link and stretch.road.is_link]
    if sign := next(filter(None, map(listed, signs)), None):
        return " toward " + ", ".join(sign[:MOST_DESTINATIONS])
    if road.is_named:
        return ""
    if end < len(leg) and leg[end].road.is_ferry:
        return f" toward {VESSELS[leg[end].mode]}"
    if road.is_link:
        met = [next((leg[at].road for at in range(start, len(leg)) if not leg[at].road.is_link), road)]
    else:
        ahead = leg[start + 1 : end + 1]
        met = [each for s in reversed(ahead) for each in (s.road, *(side.road for side in s.side_roads))]
    behind = leg[maneuver.at - 1].road if maneuver.at else road
    named = (each for each in met if each.is_named and each.road_class != "platform")  # "A" tells nothing
    goal = next((each for each in named if not each.is_same(behind)), None)
    return f" toward {_label(goal)}" if goal else ""


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
