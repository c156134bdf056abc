"""A route's steps: each a maneuver, and the travel from there to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import numpy as np

from router.core.arrays import Array, Record, offsets
from router.core.geometry import bearing_deg, wrapped
from router.core.place import Stop
from router.core.units import format_distance
from router.engine.doors import FAR_M
from router.engine.trip import Trip, piece_shapes
from router.graph.profile import WALKING
from router.profiles.units import units_at
from router.route.directions.climbs import climbs_of, with_climbs
from router.route.directions.course import Stretch, course
from router.route.directions.maneuvers import find_maneuvers
from router.route.directions.tidying import tidy
from router.route.directions.wording import arrival, instruction, turning_round, walk

BESIDE_M = 4  # a stop that is nearer to the road's middle is on neither side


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

    @property
    def distance_label(self) -> str:
        """The distance to print beside the instruction; empty where there is none, or the words give it."""
        is_silent = self.type == "arrive" or self.instruction.startswith("Walk ")
        return "" if is_silent else format_distance(self.distance_m, units_at(*self.location))

    def as_dict(self) -> dict[str, Any]:
        """Return the step's attributes as plain values, ready for JSON."""
        plain = {"location": list(self.location), "coordinates": self.coordinates.tolist()}
        return vars(self) | plain | {"time": self.time and self.time.isoformat(timespec="seconds")}


def trip_steps(trip: Trip, stops: Sequence[Stop]) -> list[Step]:
    """Return the steps of all legs, each from a departure to an arrival."""
    network, pieces = trip.network, trip.pieces
    network.require_coordinates()
    stretches = course(network, pieces)
    line, first_row = piece_shapes(network, pieces)
    bounds = np.searchsorted(pieces["leg"], np.arange(len(trip.legs) + 1)).tolist()
    steps: list[Step] = []
    for index, leg in enumerate(trip.legs):
        start, end = bounds[index : index + 2]
        duration_ms = int(leg["duration_ms"] - leg["off_road_ms"])
        if start == end:
            own = _standing(stops[index + 1], index, network.info.profile.mode, duration_ms)
        else:
            firsts = first_row[start : end + 1] - first_row[start]
            # A piece begins with the point that the one before it ends with.
            shape = np.delete(line[first_row[start] : first_row[end]], firsts[1:-1], axis=0)
            rows = (firsts - np.maximum(np.arange(len(firsts)), 1)).clip(0).tolist()
            own = list(_moving(stretches[start:end], pieces[start:end], shape, rows, duration_ms))
            own.append(_arriving(stops[index + 1], stretches[end - 1], own[-1]))
        if leg["turns_round"]:
            own[0] = replace(own[0], instruction=turning_round(own[0].instruction), modifier="uturn")
        if leg["off_road_cm"]:
            own = _to_door(own, stops[index + 1], trip.stops.records[index + 1])
            own = _from_door(own, stops[index], trip.stops.records[index])
        steps += own
    unknown: dict[str, Any] = dict.fromkeys(network.info.lacks, math.nan)
    return [replace(step, **unknown) for step in steps] if unknown else steps


def _moving(
    leg: list[Stretch], pieces: Array, shape: Array, rows: list[int], duration_ms: int
) -> Iterator[Step]:
    """Each piece runs from its own of `rows` in the shape to the next."""
    climbs = climbs_of(leg)
    maneuvers = with_climbs(leg, tidy(leg, find_maneuvers(leg)), climbs)
    along_cm = offsets(pieces["to_cm"] - pieces["from_cm"]).tolist()
    along_ms = [*offsets(pieces["duration_ms"])[:-1].tolist(), duration_ms]
    for maneuver, end in zip(maneuvers, [*(each.at for each in maneuvers[1:]), len(leg)], strict=True):
        at = maneuver.at
        line = shape[rows[at] : rows[end] + 1]
        # After a roundabout the traveller still faces into the ring, as in OSRM.
        facing = leg[at if maneuver.type == "roundabout" else maneuver.onto]
        heading = facing.bearing_after if at else float(bearing_deg(*line[0], *line[1]))
        yield Step(
            instruction=instruction(leg, maneuver, end, heading, climbs),
            type=maneuver.type,
            modifier=maneuver.modifier,
            exit=maneuver.exit,
            name=maneuver.road.name,
            ref=maneuver.road.ref,
            mode=leg[at].mode,
            driving_side="left" if leg[at].road.keeps_left else "right",
            distance_m=(along_cm[end] - along_cm[at]) / 100,
            duration_s=(along_ms[end] - along_ms[at]) / 1000,
            leg=int(pieces["leg"][0]),
            location=(float(line[0, 0]), float(line[0, 1])),
            bearing_before=round(leg[at].bearing_before) % 360 if at else 0,
            bearing_after=round(heading) % 360,
            coordinates=line,
        )


def _arriving(stop: Stop, stretch: Stretch, last: Step) -> Step:
    before, end = last.coordinates[-2:].tolist()
    heading = float(bearing_deg(*before, *end))
    angle = wrapped(bearing_deg(end[0], end[1], stop.lat, stop.lon) - heading)
    is_beside = stop.snap_m >= BESIDE_M and 30 < abs(angle) < 150
    side = ("right" if angle > 0 else "left") if is_beside else None
    return Step(
        instruction=arrival(stop.label, side),
        type="arrive",
        modifier=side,
        name=stretch.road.name,
        ref=stretch.road.ref,
        mode=stretch.mode,
        driving_side=last.driving_side,
        leg=last.leg,
        location=(end[0], end[1]),
        bearing_before=round(heading) % 360,
        coordinates=np.array([end, end]),
    )


def _from_door(steps: list[Step], stop: Stop, snapped: Record) -> list[Step]:
    """Add the way from a leg's first door: as a step if it is far, else to the first step."""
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
    """Add the way to a leg's last door: as a step if it is far, else to the step before the arrival."""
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
    )


def _lengthened(step: Step, snapped: Record) -> Step:
    return replace(
        step,
        distance_m=step.distance_m + int(snapped["off_road_cm"]) / 100,
        duration_s=step.duration_s + int(snapped["off_road_ms"]) / 1000,
    )


def _standing(stop: Stop, leg: int, mode: str, duration_ms: int) -> list[Step]:
    at = float(stop.road_lat), float(stop.road_lon)
    start = Step(
        instruction="Start here",
        type="depart",
        mode=mode,
        leg=leg,
        location=at,
        coordinates=np.array([at, at]),
    )
    return [
        replace(start, duration_s=duration_ms / 1000),
        replace(start, instruction=arrival(stop.label, None), type="arrive"),
    ]
