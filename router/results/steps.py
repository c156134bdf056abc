"""A route's steps: each a maneuver, and the travel from there to the next."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from router.core.arrays import Array, offsets
from router.core.geometry import bearing_deg, wrapped
from router.core.place import Stop
from router.graph.trip import Trip, piece_shapes
from router.results.directions.course import Stretch, course, travel_mode
from router.results.directions.maneuvers import find_maneuvers
from router.results.directions.tidying import tidy
from router.results.directions.wording import arrival, instruction

BESIDE_M = 4  # a stop that is nearer to the road's middle is on neither side


@dataclass(frozen=True, kw_only=True)
class Step:
    """One instruction. `type`, `modifier`, `exit`, the bearings and `mode` mean what they do in OSRM.

    Attributes:
        name, ref: Of the road that it leads onto; empty where the map has none.
        distance_m, duration_s, coordinates: From the maneuver to the next one.
        leg: The index of its leg.
        location: The (lat, lon) of the maneuver.
    """

    instruction: str
    type: str
    modifier: str | None = None
    exit: int | None = None
    name: str = ""
    ref: str = ""
    mode: str
    distance_m: float = 0.0
    duration_s: float = 0.0
    leg: int
    location: tuple[float, float]
    bearing_before: int = 0
    bearing_after: int = 0
    coordinates: Array = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"location": list(self.location), "coordinates": self.coordinates.tolist()}


def trip_steps(trip: Trip, pieces: Array, stops: Sequence[Stop]) -> list[Step]:
    """Return the steps of all legs, each from a departure to an arrival."""
    network = trip.network
    network.require_coordinates()
    stretches = course(network, pieces)
    line, first_row = piece_shapes(network, pieces)
    bounds = np.searchsorted(pieces["leg"], np.arange(len(trip.legs) + 1)).tolist()
    steps: list[Step] = []
    for index, (_, duration_ms, *_) in enumerate(trip.legs.tolist()):
        start, end = bounds[index : index + 2]
        if start == end:
            steps += _standing(stops[index + 1], index, travel_mode(network), duration_ms)
            continue
        firsts = first_row[start : end + 1] - first_row[start]
        # A piece begins with the point that the one before it ends with.
        shape = np.delete(line[first_row[start] : first_row[end]], firsts[1:-1], axis=0)
        rows = (firsts - np.maximum(np.arange(len(firsts)), 1)).clip(0).tolist()
        keeps_left = bool(network.facts.get("keeps_left"))
        steps += _moving(stretches[start:end], pieces[start:end], shape, rows, duration_ms, keeps_left)
        steps.append(_arriving(stops[index + 1], stretches[end - 1], steps[-1]))
    unknown: dict[str, Any] = dict.fromkeys(network.lacks, math.nan)
    return [replace(step, **unknown) for step in steps] if unknown else steps


def _moving(
    leg: list[Stretch], pieces: Array, shape: Array, rows: list[int], duration_ms: int, keeps_left: bool
) -> Iterator[Step]:
    """Each piece runs from its own of `rows` in the shape to the next."""
    maneuvers = tidy(leg, find_maneuvers(leg, keeps_left))
    along_cm = offsets(pieces["to_cm"] - pieces["from_cm"]).tolist()
    along_ms = [*offsets(pieces["duration_ms"])[:-1].tolist(), duration_ms]
    for maneuver, end in zip(maneuvers, [*(each.at for each in maneuvers[1:]), len(leg)], strict=True):
        at = maneuver.at
        line = shape[rows[at] : rows[end] + 1]
        # After a roundabout the traveller still faces into the ring, as in OSRM.
        facing = leg[at if maneuver.type == "roundabout" else maneuver.onto]
        heading = facing.bearing_after if at else float(bearing_deg(*line[0], *line[1]))
        yield Step(
            instruction=instruction(leg, maneuver, end, heading),
            type=maneuver.type,
            modifier=maneuver.modifier,
            exit=maneuver.exit,
            name=maneuver.road.name,
            ref=maneuver.road.ref,
            mode=leg[at].mode,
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
        leg=last.leg,
        location=(end[0], end[1]),
        bearing_before=round(heading) % 360,
        coordinates=np.array([end, end]),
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
