"""Maneuvers in English."""

from collections.abc import Iterator
from typing import NamedTuple

from router.core.arrays import Array, Strings
from router.core.place import Stop
from router.core.units import format_distance
from router.profiles.countries import units_at
from router.route.directions.course import (
    BY_LIFT,
    BY_STEPS,
    DRIVE,
    HAS_FORD,
    HAS_TOLL,
    ON_FERRY,
    ON_TRAIN,
    PUSH,
    Course,
)
from router.route.directions.maneuvers import past_links
from router.route.directions.roads import is_named, is_same

# The roads of a course with their texts, for wording.


class Road(NamedTuple):
    """A ROAD whose texts have been read. The tests in `roads`, such as `is_same`, take it as well."""

    name: str
    ref: str
    road_class: str
    signposted: str  # in the direction of travel
    exit_number: str
    name_key: int
    numbers: Array
    number_count: int
    rank: int
    is_link: bool
    is_ring: bool
    is_ferry: bool
    is_square: bool
    mode: int


def listed(value: str) -> list[str]:
    """Split one of OSM's lists."""
    return [part for part in map(str.strip, value.split(";")) if part]


def shown_name(name: str) -> str:
    return " / ".join(listed(name)) if ";" in name else name


class Labelled:
    """A leg's stretches, each read when it is first asked for. Most never are."""

    def __init__(self, course: Course, texts: Strings) -> None:
        self._course = course
        self._texts = texts
        self._read = dict[int, Road]()
        self.marks: list[int] = course.stretches["marks"].tolist()
        self.climbs: list[int] = course.stretches["climb"].tolist()

    def __len__(self) -> int:
        return len(self.marks)

    def __getitem__(self, index: int) -> Road:
        if index not in self._read:
            self._read[index] = self._road(self._course.stretches, index)
        return self._read[index]

    def side_roads(self, index: int) -> Iterator[Road]:
        stretch = self._course.stretches[index]
        for side in range(stretch["first_side"], stretch["end_side"]):
            yield self._road(self._course.sides, side)

    def _road(self, roads: Array, index: int) -> Road:
        fields = dict(zip(roads.dtype.names or (), roads.item(index), strict=True))
        texts = self._texts
        signs = f"{texts[fields['signposted']]}\n\n".split("\n")
        fields.update(
            name=shown_name(texts[fields["name"]]),
            ref=texts[fields["ref"]],
            road_class=texts[fields["road_class"]],
            signposted=signs[fields["is_against"]],
            exit_number="" if fields["is_against"] else signs[2],
        )
        return Road._make(map(fields.__getitem__, Road._fields))


# Maneuvers in English.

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
CLIMBS = {BY_STEPS: "the steps", BY_LIFT: "the lift"}
MOST_DESTINATIONS = 3


class Maneuver(NamedTuple):
    """A MANEUVER with its words spelt out. Its step lasts until the stretch `end`."""

    at: int
    onto: int
    end: int
    road: Road
    type: str
    modifier: str
    exit: int
    heading: int


def instruction(leg: Labelled, maneuver: Maneuver) -> str:
    """Word a maneuver, and tell of what lies on the way."""
    at = maneuver.at
    end = maneuver.end
    road = maneuver.road
    words = _maneuver(leg, maneuver)
    if at and leg.climbs[at] and leg[at].mode == leg[at - 1].mode:
        if leg.climbs[at] == BY_LIFT:
            is_onward = road.road_class != "elevator"
            words = "Take the lift" + (f", then {words[0].lower()}{words[1:]}" if is_onward else "")
        elif maneuver.type in ("notification", "new name"):
            words = f"Take {_called(leg[at])}"
    met = [CLIMBS[climb] for climb in dict.fromkeys(leg.climbs[at:end]) if climb]
    words += "".join(f", by {climb}" for climb in met if climb not in words)
    marks = 0
    for each in leg.marks[at:end]:
        marks |= each
    if marks & HAS_FORD:
        words += ", through a ford"
    if marks & HAS_TOLL and not (at and leg.marks[at - 1] & HAS_TOLL) and not road.is_ferry:
        words += " (toll)"
    return words


def _maneuver(leg: Labelled, maneuver: Maneuver) -> str:
    here = leg[maneuver.at]
    road = maneuver.road
    modifier = maneuver.modifier
    what = _called(road)
    toward = _toward(leg, maneuver)
    compass = COMPASS[round(maneuver.heading / 45) % 8]
    if not (toward or is_named(road) or here.mode == DRIVE or maneuver.type == "depart"):
        toward = f", heading {compass}"  # among unnamed paths, nothing else tells one from another
    is_across = road.is_square and here.mode != DRIVE
    onto = f" {'across' if is_across else 'onto'} {what}{toward}" if what else toward
    side = modifier.rpartition(" ")[2]
    if here.mode in VESSELS:
        return f"Take {VESSELS[here.mode]} {_label(road)}".strip()
    match maneuver.type:
        case "depart":
            start = "Push your bicycle" if here.mode == PUSH else "Head"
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
            if maneuver.type == "off ramp" and here.exit_number:
                ramp = f"Take exit {' / '.join(listed(here.exit_number))}"
            where = " ahead" if side == "straight" else f" on the {side}"
            return ramp + where + (onto if is_named(road) else toward)
        case "merge":
            return f"Merge {side}{onto}"
        case "fork" if road.is_link and not is_named(road):
            return f"Keep {side}{toward}"
        case "fork":
            stays = is_same(road, leg[maneuver.at - 1])
            return f"Keep {side} to stay on {what}{toward}" if stays else f"Keep {side}{onto}"
        case "end of road":
            ending = "path" if leg[maneuver.at - 1].road_class in PATHS else "road"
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


def _change_of_mode(old: int, new: int, turn: str) -> str:
    turn = turn[0].lower() + turn[1:]
    if old in VESSELS:
        return f"Leave {VESSELS[old]} and {turn}" + (", pushing your bicycle" if new == PUSH else "")
    return f"Get off and push your bicycle: {turn}" if new == PUSH else f"Ride again: {turn}"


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


def _toward(leg: Labelled, maneuver: Maneuver) -> str:
    """Say what the signs say; or, of a road with no name, which named one it leads to."""
    road = maneuver.road
    start = maneuver.onto
    end = maneuver.end
    signs = [road.signposted] if road.is_link or maneuver.type in ("fork", "roundabout") else []
    if road.is_link:  # a ramp's sign is often mapped on a later part of it, but past a split it is another
        signs += [leg[at].signposted for at in range(start, end) if leg[at].is_link]
    if sign := next(filter(None, map(listed, signs)), None):
        return " toward " + ", ".join(sign[:MOST_DESTINATIONS])
    if is_named(road):
        return ""
    if end < len(leg) and leg[end].is_ferry:
        return f" toward {VESSELS[leg[end].mode]}"
    met = [leg[past_links(leg, start, len(leg))]] if road.is_link else _met_latest_first(leg, start, end)
    behind = leg[maneuver.at - 1] if maneuver.at else road
    named = (each for each in met if is_named(each) and each.road_class != "platform")  # "A" tells nothing
    goal = next((each for each in named if not is_same(each, behind)), None)
    return f" toward {_label(goal)}" if goal else ""


def _met_latest_first(leg: Labelled, start: int, end: int) -> Iterator[Road]:
    for at in range(min(end, len(leg) - 1), start, -1):
        yield leg[at]
        yield from leg.side_roads(at)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
