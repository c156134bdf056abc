"""Maneuvers in words. This file chooses the sentence, and phrases/ holds it in each language."""

import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from router.core.arrays import Array, Strings
from router.core.language import asked_language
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
    WALK,
    Course,
)
from router.route.directions.maneuvers import past_links
from router.route.directions.roads import is_named, is_same

COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
PATHS = ("footway", "path", "cycleway", "bridleway", "steps", "corridor", "platform")
# The classes of road that the phrases have words for.
KINDS = (*PATHS, "elevator", "track", "pedestrian", "service", "motorway")
VESSELS = {ON_FERRY: "ferry", ON_TRAIN: "train"}
CLIMBS = {BY_STEPS: "steps", BY_LIFT: "lift"}
MAX_DESTINATIONS = 3
PHRASES = Path(__file__).parent / "phrases"


@cache
def phrases_of(language: str) -> dict[str, Any]:
    return tomllib.loads((PHRASES / f"{language}.toml").read_text("utf-8"))


def _say(group: str, key: str, **slots: object) -> str:
    """Return a phrase of the language that is asked for, with its slots filled."""
    return str(phrases_of(asked_language())[group][key].format_map(slots))


def _around(group: str, key: str, sentence: str, **slots: object) -> str:
    """Return a phrase that holds another sentence."""
    return _say(group, key, sentence=sentence, clause=sentence[0].lower() + sentence[1:], **slots)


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

    def __init__(self, course: Course, texts: Strings, is_driven: bool) -> None:
        self.is_driven = is_driven  # if so, only a closure makes the traveller walk a stretch
        self._course = course
        self._texts = texts
        self._read: dict[int, Road] = {}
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
    later_roads: Sequence[Road]  # those that the step goes on along, with no maneuver


def instruction(course: NamedCourse, maneuver: Maneuver) -> str:
    """Return the words for a maneuver, with any new names, steps, lift, ford or toll before the next one."""
    at = maneuver.at
    road = maneuver.road
    words = _maneuver_words(course, maneuver)
    told_climbs = {"steps": {BY_STEPS}, "elevator": {BY_LIFT}}.get(road.road_class, set())
    if at and course.climbs[at] and course[at].mode == course[at - 1].mode:
        if course.climbs[at] == BY_LIFT:
            words = _around("take", "lift" if road.road_class == "elevator" else "lift_then", words)
            told_climbs.add(BY_LIFT)
        elif maneuver.type in ("notification", "new name"):
            words = _say("take", "steps", name=_in_brackets(course[at].name))
            told_climbs = {BY_STEPS}
    words = _with_later_roads(words, maneuver)
    for climb in dict.fromkeys(course.climbs[at : maneuver.end]):
        if climb and climb not in told_climbs:
            words = _around("ahead", CLIMBS[climb], words)
    marks = 0
    for each in course.marks[at : maneuver.end]:
        marks |= each
    if marks & HAS_FORD:
        words = _around("ahead", "ford", words)
    was_on_toll_road = at > 0 and course.marks[at - 1] & HAS_TOLL
    if marks & HAS_TOLL and not was_on_toll_road and not road.is_ferry:
        words = _around("ahead", "toll", words)
    return words


def _with_later_roads(words: str, maneuver: Maneuver) -> str:
    """Add the names that the road takes later. Its number is not repeated."""
    ref = maneuver.road.ref
    names = (road.name if road.name and road.ref == ref else _label(road) for road in maneuver.later_roads)
    if not (distinct := list(dict.fromkeys(names))):
        return words
    *earlier, last = distinct
    return _around("ahead", "roads" if earlier else "road", words, roads=", ".join(earlier), road=last)


def _maneuver_words(course: NamedCourse, maneuver: Maneuver) -> str:
    here = course[maneuver.at]
    road = maneuver.road
    if here.mode in VESSELS:
        return _say("take", VESSELS[here.mode], name=f" {_label(road)}".rstrip())
    compass = _say("compass", COMPASS[round(maneuver.heading / 45) % 8])
    toward = _toward(course, maneuver)
    if not (toward or is_named(road) or here.mode == DRIVE or maneuver.type == "depart"):
        # Among unnamed paths, nothing else tells one from another.
        toward = _say("parts", "heading", compass=compass)
    is_across = road.is_square and here.mode != DRIVE
    onto, on = _road_parts(road, is_across)
    onto_named = onto if is_named(road) else ""
    modifier = maneuver.modifier.replace(" ", "_")
    side = modifier.rpartition("_")[2]
    if maneuver.type == "depart":
        key = "push" if here.mode == PUSH else "travel"
        words = _say("depart", key, compass=compass, on=on, toward=toward)
        return _around("vehicle", "leave", words) if course.is_driven and here.mode == WALK else words
    behind = course[maneuver.at - 1]
    turn = _say("turn", modifier, onto=onto, toward=toward)
    match maneuver.type:
        case "notification" if behind.mode != here.mode:
            return _change_of_mode(behind.mode, here.mode, turn)
        case "roundabout" if maneuver.exit:
            return _say("roundabout", "exit", ordinal=_ordinal(maneuver.exit), onto=onto, toward=toward)
        case "roundabout":
            return _say("roundabout", "enter")
        case "exit roundabout":
            return _say("roundabout", "leave", onto=onto, toward=toward)
        case "off ramp" if here.exit_number:
            number = " / ".join(listed(here.exit_number))
            return _say("numbered_exit", side, number=number, onto=onto_named, toward=toward)
        case "off ramp":
            return _say("off_ramp", side, onto=onto_named, toward=toward)
        case "on ramp":
            return _say("on_ramp", side, onto=onto_named, toward=toward)
        case "merge":
            return _say("merge", side, onto=onto, toward=toward)
        case "fork" if is_same(road, behind) and not is_across:
            return _say("fork", f"stay_{side}", on=on, toward=toward)
        case "fork":
            return _say("fork", side, onto=onto_named if road.is_link else onto, toward=toward)
        case "end of road":
            return _around("end_of", "path" if behind.road_class in PATHS else "road", turn)
        case "continue" if modifier != "uturn" and on and not is_across:
            return _say("stay", modifier, on=on)
        case _:
            return turn


def standing_start() -> str:
    return _say("depart", "nowhere")


def turning_round(departure: str) -> str:
    return _around("depart", "turn_round", departure)


def walk(stop: Stop, goal: str) -> str:
    distance = distance_words(stop.snap_m, stop.lat, stop.lon)
    return _say("walk", "named" if goal else "street", distance=distance, goal=goal)


def arrival(label: str, side: str | None) -> str:
    words = _say("arrive", "named" if label else "unnamed", goal=label)
    return _around("arrive", side, words) if side else words


def distance_words(metres: float, lat: float, lon: float) -> str:
    """Return a distance in the units of a place, with the language's own separators."""
    numbers = phrases_of(asked_language())["numbers"]
    separators = {ord("."): numbers["decimal"], ord(","): numbers["thousands"]}
    return format_distance(metres, units_at(lat, lon)).translate(separators)


def _change_of_mode(old: int, new: int, turn: str) -> str:
    if {old, new} == {DRIVE, WALK}:
        return _around("vehicle", "leave" if new == WALK else "drive", turn)
    if old not in VESSELS:
        return _around("bicycle", "push" if new == PUSH else "ride", turn)
    words = _around("leave", VESSELS[old], turn)
    return _around("bicycle", "pushing", words) if new == PUSH else words


def _label(road: Road) -> str:
    """Return a road's name and number as they are printed, or "" if it has neither."""
    ref = " / ".join(listed(road.ref))
    if ref.isdigit() and not road.name:
        return _say("parts", "numbered_road", number=ref)
    return f"{road.name} ({ref})" if road.name and ref and ref != road.name else road.name or ref


def _in_brackets(name: str) -> str:
    return f" ({name})" if name else ""


def _road_parts(road: Road, is_across: bool) -> tuple[str, str]:
    """Return the words for going onto a road and for being on it. An unnamed street has none."""
    label = _label(road)
    if is_across:
        across = _say("parts", "across" if label else "across_square", road=label)
        return across, across
    if not (kind := _kind(road, label)):
        return "", ""
    forms = phrases_of(asked_language())["roads"][kind]
    slots = {"road": label, "name": _in_brackets(road.name)}
    return forms["onto"].format_map(slots), forms["on"].format_map(slots)


def _kind(road: Road, label: str) -> str:
    """Return a road's key among the phrases' roads, or "" for a plain street with no name."""
    if road.road_class == "steps":
        return "steps"
    if label:
        return "named"
    if road.is_square and road.road_class in ("pedestrian", "footway"):
        return "square"
    if road.is_ring:
        return "roundabout"
    if road.is_link:
        return "link"
    return road.road_class if road.road_class in KINDS else ""


def _toward(course: NamedCourse, maneuver: Maneuver) -> str:
    """Return " toward …" with the destinations on the signs, or the named road that an unnamed one meets."""
    road = maneuver.road
    start = maneuver.onto
    end = maneuver.end
    signs = [road.signposted] if road.is_link or maneuver.type in ("fork", "roundabout") else []
    # A ramp's sign is often mapped on a later part of it. Signs past the next maneuver belong to that one.
    if road.is_link:
        signs += [course[at].signposted for at in range(start, end) if course[at].is_link]
    if sign := next(filter(None, map(listed, signs)), None):
        return _say("parts", "toward", goal=", ".join(sign[:MAX_DESTINATIONS]))
    if is_named(road) or maneuver.later_roads:
        return ""
    if end < len(course) and course[end].is_ferry:
        return _say("parts", f"toward_{VESSELS[course[end].mode]}")
    met = (
        [course[past_links(course, start, len(course))]]
        if road.is_link
        else _met_latest_first(course, start, end)
    )
    behind = course[maneuver.at - 1] if maneuver.at else road
    # A platform's name, such as "A", would not help anyone find the way.
    named = (each for each in met if is_named(each) and each.road_class != "platform")
    goal = next((each for each in named if not is_same(each, behind)), None)
    return _say("parts", "toward", goal=_label(goal)) if goal else ""


def _met_latest_first(course: NamedCourse, start: int, end: int) -> Iterator[Road]:
    """Yield the roads and side roads that a step meets, from its end back toward its start."""
    for at in range(min(end, len(course) - 1), start, -1):
        yield course[at]
        yield from course.side_roads(at)


def _ordinal(number: int) -> str:
    irregular = phrases_of(asked_language())["numbers"]["irregular_ordinals"]
    return str(irregular.get(str(number)) or _say("numbers", "ordinal", number=number))
