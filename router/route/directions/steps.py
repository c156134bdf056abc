"""A route's steps: each a maneuver, and the travel from there to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import pairwise
from typing import Any

import numpy as np

from router.core.arrays import Array, Record
from router.core.geometry import bearing_deg
from router.core.place import Stop
from router.engine.stops import FAR_M
from router.engine.trip import Trip
from router.graph.profile import DRIVING, WALKING
from router.route.directions.course import MODES
from router.route.directions.guidance import Cue, Guidance, guidance_of
from router.route.directions.maneuvers import MODIFIERS, NEW_NAME, TYPES, U_TURN
from router.route.directions.roads import is_named
from router.route.directions.wording import (
    Maneuver,
    NamedCourse,
    Road,
    arrival,
    distance_words,
    instruction,
    shown_name,
    standing_start,
    turning_round,
    walk,
)

MAX_LATER_ROADS = 3  # how many of a road's later names an instruction gives


@dataclass(frozen=True, kw_only=True)
class Step:
    """One instruction. The attributes that are not listed here mean what they do in OSRM.

    Attributes:
        name, ref: Of the road that it leads onto; empty where the map has none.
        distance_m, duration_s, coordinates: From the maneuver to the next one.
        leg: The index of its leg.
        location: The (lat, lon) of the maneuver.
        time: When the maneuver is made, on a route with a time of departure or arrival.
    """

    instruction: str
    type: str
    modifier: str | None = None
    exit: int | None = None
    name: str = ""
    ref: str = ""
    mode: str
    driving_side: str = "right"
    distance_m: float = 0.0
    duration_s: float = 0.0
    leg: int
    location: tuple[float, float]
    bearing_before: int = 0
    bearing_after: int = 0
    time: datetime | None = None
    coordinates: Array = field(repr=False, compare=False)
    _states_distance: bool = field(default=False, repr=False, compare=False)  # in its instruction

    @property
    def distance_label(self) -> str:
        """The distance to print beside the instruction; empty where there is none, or the words give it."""
        if self.type == "arrive" or self._states_distance:
            return ""
        return distance_words(self.distance_m, *self.location)

    def _line(self) -> str:
        return f"{self.instruction} ({self.distance_label})" if self.distance_label else self.instruction

    def as_dict(self) -> dict[str, Any]:
        """Return the step's attributes as plain values, ready for JSON."""
        plain = dict(vars(self))
        del plain["_states_distance"]
        plain["location"] = list(self.location)
        plain["coordinates"] = self.coordinates.tolist()
        plain["time"] = self.time and self.time.isoformat(timespec="seconds")
        return plain


def trip_steps(trip: Trip, stops: Sequence[Stop]) -> list[Step]:
    """Return the steps of all legs, each from a departure to an arrival."""
    trip.network.require_coordinates()
    steps: list[Step] = []
    for index in range(len(trip.legs)):
        leg = trip.leg(index) if len(trip.legs) > 1 else trip
        own = list(_on_streets(leg, index, stops[index + 1]))
        if leg.legs["off_road_cm"][0]:
            own = _to_door(own, stops[index + 1], leg.stops.records[1])
            own = _from_door(own, stops[index], leg.stops.records[0])
        steps += own
    unknown: dict[str, Any] = dict.fromkeys(trip.network.info.lacks, math.nan)
    return [replace(step, **unknown) for step in steps] if unknown else steps


def _on_streets(leg: Trip, index: int, goal: Stop) -> Iterator[Step]:
    """Yield the steps of one leg, from where it joins the streets to where it leaves them."""
    line, passed = leg.shape()
    texts = leg.network.streets.texts
    guidance = guidance_of(leg, line, passed)
    course = NamedCourse(guidance.course, texts, is_driven=leg.network.info.profile.mode == DRIVING)
    *travelled, arriving = map(Cue._make, guidance.cues.tolist())
    if len(course):
        folded = list(_folded(guidance, travelled, course))
        cues = [*(cue for cue, _ in folded), arriving]
        words = [instruction(course, maneuver) for _, maneuver in folded]
    else:
        cues = [*travelled, arriving]
        words = [standing_start()]
    if cues[0].modifier == U_TURN:
        words[0] = turning_round(words[0])
    words.append(arrival(goal.label, MODIFIERS[arriving.modifier]))
    for cue, said in zip(cues, words, strict=True):
        own = line[cue.first_row : cue.last_row + 1]
        yield Step(
            instruction=said,
            type=TYPES[cue.type],
            modifier=MODIFIERS[cue.modifier],
            exit=cue.exit or None,
            name=shown_name(texts[cue.name]),
            ref=texts[cue.ref],
            mode=MODES[cue.mode],
            driving_side="left" if cue.keeps_left else "right",
            distance_m=cue.length_cm / 100,
            duration_s=cue.duration_ms / 1000,
            leg=index,
            location=(own.item(0), own.item(1)),
            bearing_before=cue.bearing_before,
            bearing_after=cue.bearing_after,
            coordinates=own if len(own) > 1 else own.repeat(2, axis=0),
        )


def _folded(guidance: Guidance, cues: list[Cue], course: NamedCourse) -> Iterator[tuple[Cue, Maneuver]]:
    """Yield each maneuver that asks for something, with a cue that lasts until the next such one.

    A mere change of name asks for nothing, and becomes part of the step before it.
    """
    starts, ontos, roads = (guidance.maneuvers[name].tolist() for name in ("at", "onto", "road"))
    starts.append(len(course))
    told = [
        index
        for index, cue in enumerate(cues)
        # Where steps or a lift begin or end, the traveller is told even if the way leads straight on.
        if cue.type != NEW_NAME or course.climbs[starts[index]] or course.climbs[starts[index] - 1]
    ]
    for first, end in pairwise([*told, len(cues)]):
        cue = cues[first]
        if end > first + 1:
            cue = cue._replace(
                length_cm=sum(each.length_cm for each in cues[first:end]),
                duration_ms=sum(each.duration_ms for each in cues[first:end]),
                last_row=cues[end - 1].last_row,
            )
        renamed = [(course[roads[index]], cues[index].length_cm) for index in range(first + 1, end)]
        maneuver = Maneuver(
            at=starts[first],
            onto=ontos[first],
            end=starts[end],
            road=course[roads[first]],
            type=TYPES[cue.type],
            modifier=MODIFIERS[cue.modifier] or "",
            exit=cue.exit,
            heading=cue.bearing_after,
            later_roads=_worth_naming(renamed),
        )
        yield cue, maneuver


def _worth_naming(renamed: list[tuple[Road, int]]) -> list[Road]:
    """Choose among roads with their lengths: the longest, and the last, on which the next maneuver is met."""
    named = [(road, length_cm) for road, length_cm in renamed if is_named(road)]
    longest = sorted(range(len(named) - 1), key=lambda index: -named[index][1])[: MAX_LATER_ROADS - 1]
    return [road for index, (road, _) in enumerate(named) if index in longest or index == len(named) - 1]


def _from_door(steps: list[Step], stop: Stop, snapped: Record) -> list[Step]:
    """Add the walk from a leg's start to the street.

    A long one is a step; a short one joins the first step.
    """
    first, *rest = steps
    if stop.snap_m <= FAR_M:
        return [_lengthened(first, snapped), *rest]
    line = np.array([(stop.lat, stop.lon), first.location])
    walking = _walk(walk(stop, first.name or first.ref), "depart", first.leg, line)
    onward = (
        [replace(first, type="notification", modifier=first.modifier or "straight")]
        if first.distance_m or first.duration_s
        else []
    )
    return [_lengthened(walking, snapped), *onward, *rest]


def _to_door(steps: list[Step], stop: Stop, snapped: Record) -> list[Step]:
    """Add the walk from the street to a leg's end.

    A long one is a step; a short one joins the last travel.
    """
    *earlier, last, arriving = steps
    if stop.snap_m <= FAR_M:
        return [*earlier, _lengthened(last, snapped), arriving]
    door = stop.lat, stop.lon
    walking = _walk(walk(stop, stop.label), "notification", last.leg, np.array([arriving.location, door]))
    at_door = replace(
        arriving,
        instruction=arrival(stop.label, None),
        modifier=None,
        mode=WALKING,
        location=door,
        bearing_before=walking.bearing_after,
        coordinates=np.array([door, door]),
    )
    return [*earlier, last, _lengthened(walking, snapped), at_door]


def _walk(words: str, kind: str, leg: int, line: Array) -> Step:
    return Step(
        instruction=words,
        type=kind,
        modifier=None if kind == "depart" else "straight",
        mode=WALKING,
        leg=leg,
        location=(float(line[0, 0]), float(line[0, 1])),
        bearing_after=round(bearing_deg(*line[0], *line[1])) % 360,
        coordinates=line,
        _states_distance=True,
    )


def _lengthened(step: Step, snapped: Record) -> Step:
    """Return a step with the distance and time between a stop's door and its street added."""
    return replace(
        step,
        distance_m=step.distance_m + int(snapped["off_road_cm"]) / 100,
        duration_s=step.duration_s + int(snapped["off_road_ms"]) / 1000,
    )
