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
MAX_DESTINATIONS = 3


class Road(NamedTuple):
    """A ROAD record with its texts looked up.

    The functions in roads.py, such as `is_same`, also accept it.
    """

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


class NamedCourse:
    """A course whose stretches are given as `Road`s. Each is looked up on first use, since most never are."""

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
        for position in range(stretch["first_side_road"], stretch["end_side_road"]):
            yield self._road(self._course.side_roads, position)

    def _road(self, roads: Array, index: int) -> Road:
        fields = dict(zip(roads.dtype.names or (), roads.item(index), strict=True))
        texts = self._texts
        # The text has up to three lines: the sign along the way, the sign against it, and an exit's number.
        signs = f"{texts[fields['signposted']]}\n\n".split("\n")
        fields.update(
            name=shown_name(texts[fields["name"]]),
            ref=texts[fields["ref"]],
            road_class=texts[fields["road_class"]],
            signposted=signs[fields["is_against"]],
            exit_number="" if fields["is_against"] else signs[2],
        )
        return Road._make(map(fields.__getitem__, Road._fields))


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


def instruction(course: NamedCourse, maneuver: Maneuver) -> str:
    """Return the words for a maneuver, with any steps, lift, ford or toll before the next one."""
    at = maneuver.at
    end = maneuver.end
    road = maneuver.road
    words = _maneuver_words(course, maneuver)
    if at and course.climbs[at] and course[at].mode == course[at - 1].mode:
        if course.climbs[at] == BY_LIFT:
            is_onward = road.road_class != "elevator"
            words = "Take the lift" + (f", then {words[0].lower()}{words[1:]}" if is_onward else "")
        elif maneuver.type in ("notification", "new name"):
            words = f"Take {_description(course[at])}"
    met = [CLIMBS[climb] for climb in dict.fromkeys(course.climbs[at:end]) if climb]
    words += "".join(f", by {climb}" for climb in met if climb not in words)  # unless already mentioned
    marks = 0
    for each in course.marks[at:end]:
        marks |= each
    if marks & HAS_FORD:
        words += ", through a ford"
    was_on_toll_road = at > 0 and course.marks[at - 1] & HAS_TOLL
    if marks & HAS_TOLL and not was_on_toll_road and not road.is_ferry:
        words += " (toll)"
    return words


def _maneuver_words(course: NamedCourse, maneuver: Maneuver) -> str:
    here = course[maneuver.at]
    road = maneuver.road
    modifier = maneuver.modifier
    what = _description(road)
    toward = _toward(course, maneuver)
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
            where = f" {on} {what}" if what else ""
            return f"{start} {compass}{where}{toward}"
        case "notification" if course[maneuver.at - 1].mode != here.mode:
            return _change_of_mode(course[maneuver.at - 1].mode, here.mode, _turn(modifier) + onto)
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
            stays = is_same(road, course[maneuver.at - 1])
            return f"Keep {side} to stay on {what}{toward}" if stays else f"Keep {side}{onto}"
        case "end of road":
            ending = "path" if course[maneuver.at - 1].road_class in PATHS else "road"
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
    """Return a road's name and number as they are printed, or "" if it has neither."""
    ref = " / ".join(listed(road.ref))
    if ref.isdigit() and not road.name:
        return f"road {ref}"
    return f"{road.name} ({ref})" if road.name and ref and ref != road.name else road.name or ref


def _description(road: Road) -> str:
    """Return what to call a road: its label, or else its kind, such as "the footpath". It may be empty."""
    if road.road_class == "steps" and road.name:
        return f"the steps ({road.name})"
    if label := _label(road):
        return label
    if road.is_square and road.road_class in ("pedestrian", "footway"):
        return "the square"
    if road.is_ring:
        return "the roundabout"
    if road.is_link:
        return "the slip road"
    return UNNAMED.get(road.road_class, "")


def _toward(course: NamedCourse, maneuver: Maneuver) -> str:
    """Return " toward …" with the destinations on the signs, or with the named road that an unnamed one
    meets.
    """
    road = maneuver.road
    start = maneuver.onto
    end = maneuver.end
    signs = [road.signposted] if road.is_link or maneuver.type in ("fork", "roundabout") else []
    # A ramp's sign is often mapped on a later part of it. Signs past the next maneuver belong to that one.
    if road.is_link:
        signs += [course[at].signposted for at in range(start, end) if course[at].is_link]
    if sign := next(filter(None, map(listed, signs)), None):
        return " toward " + ", ".join(sign[:MAX_DESTINATIONS])
    if is_named(road):
        return ""
    if end < len(course) and course[end].is_ferry:
        return f" toward {VESSELS[course[end].mode]}"
    met = (
        [course[past_links(course, start, len(course))]]
        if road.is_link
        else _met_latest_first(course, start, end)
    )
    behind = course[maneuver.at - 1] if maneuver.at else road
    # A platform's name, such as "A", would not help anyone find the way.
    named = (each for each in met if is_named(each) and each.road_class != "platform")
    goal = next((each for each in named if not is_same(each, behind)), None)
    return f" toward {_label(goal)}" if goal else ""


def _met_latest_first(course: NamedCourse, start: int, end: int) -> Iterator[Road]:
    """Yield the roads and side roads that a step meets, from its end back toward its start."""
    for at in range(min(end, len(course) - 1), start, -1):
        yield course[at]
        yield from course.side_roads(at)


def _ordinal(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    return str(number) + {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
